//! `Crash` kills one broker with SIGKILL.

use super::behavior::Behavior;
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

    fn confirm(&self, broker: i32, state: TargetState) -> Result<String, String> {
        match state {
            TargetState::Exited { code } if CLEAN_EXIT_CODES.contains(&code) => {
                Err(format!("broker {broker} shut down cleanly, so it did not crash"))
            }
            TargetState::Exited { code } => Ok(format!("broker {broker} exited with code {code}")),
            TargetState::Restarted => Ok(format!("broker {broker} was restarted after the signal")),
            TargetState::Running | TargetState::Replaced | TargetState::Unknown => {
                Err(format!("broker {broker} was not seen to be killed"))
            }
        }
    }
}
