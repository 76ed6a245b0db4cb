//! `Evict` has one broker shut down gracefully and replaced.

use super::behavior::{Behavior, Hit};
use crate::{
    disruption::backend::{Operation, TargetState},
    plan::disruptions::Disruption,
};

pub struct Evict;

impl Behavior for Evict {
    fn operation(&self, _step: &Disruption) -> Operation {
        Operation::Restart
    }

    fn confirm(&self, hit: &Hit) -> Result<String, String> {
        let name = hit.target.name();
        if hit.state() == TargetState::Replaced {
            Ok(format!("{name} was shut down and replaced"))
        } else {
            Err(format!("{name} has not been replaced"))
        }
    }
}
