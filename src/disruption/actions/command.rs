//! `Command` runs a program that the test's author chose, and another to undo it.

use super::behavior::{Behavior, Hit};
use crate::{disruption::backend::Operation, plan::disruptions::Disruption};

pub struct Command;

impl Behavior for Command {
    fn operation(&self, _step: &Disruption) -> Operation {
        Operation::Command
    }

    fn confirm(&self, hit: &Hit) -> Result<String, String> {
        let name = hit.target.name();
        let runs = hit.backend.commands(hit.number);
        if runs.iter().any(|run| run.broker == hit.target.broker && !run.is_undo && run.failure.is_none()) {
            Ok(format!("the command for {name} succeeded"))
        } else {
            Err(format!("the command for {name} has not ended"))
        }
    }

    fn is_temporary(&self) -> bool {
        true
    }

    fn hint_if_unnoticed(&self) -> Option<&'static str> {
        Some(
            "the command must stop or cut off its target, for longer than broker.session.timeout.ms unless it restarts it",
        )
    }
}
