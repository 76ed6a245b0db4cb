//! `Crash` kills one broker with SIGKILL.

use super::behavior::{Behavior, Hit};
use crate::{
    disruption::backend::{Operation, TargetState},
    plan::disruptions::Disruption,
};

/// A JVM exits with 143 after it has handled SIGTERM.
const CLEAN_EXIT_CODES: [i32; 2] = [0, 143];

pub struct Crash;

impl Behavior for Crash {
    fn operation(&self, _step: &Disruption) -> Operation {
        Operation::Kill
    }

    fn confirm(&self, hit: &Hit) -> Result<String, String> {
        let name = hit.target.name();
        match hit.state() {
            TargetState::Exited { code } if CLEAN_EXIT_CODES.contains(&code) => {
                Err(format!("{name} shut down cleanly, so it did not crash"))
            }
            TargetState::Exited { code } => Ok(format!("{name} exited with code {code}")),
            TargetState::Restarted => Ok(format!("{name} was restarted after the signal")),
            TargetState::Running | TargetState::Replaced | TargetState::Unknown => {
                Err(format!("{name} was not seen to be killed"))
            }
        }
    }
}
