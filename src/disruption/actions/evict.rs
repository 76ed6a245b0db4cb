//! `Evict` has one broker shut down gracefully and replaced.

use super::behavior::Behavior;
use crate::{
    disruption::backend::{Operation, TargetState},
    plan::disruptions::Disruption,
};

pub struct Evict;

impl Behavior for Evict {
    fn operation(&self, _step: &Disruption) -> Operation {
        Operation::Restart
    }

    fn confirm(&self, broker: i32, state: TargetState) -> Result<String, String> {
        if state == TargetState::Replaced {
            Ok(format!("broker {broker} was shut down and replaced"))
        } else {
            Err(format!("broker {broker} has not been replaced"))
        }
    }
}
