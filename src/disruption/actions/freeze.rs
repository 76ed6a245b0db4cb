//! `Freeze` pauses one broker's process for a while. To its peers, that looks like a network partition.

use super::behavior::{Behavior, Hit};
use crate::{disruption::backend::Operation, plan::disruptions::Disruption};

pub struct Freeze;

impl Behavior for Freeze {
    fn operation(&self, step: &Disruption) -> Operation {
        Operation::Pause(step.duration)
    }

    /// A paused process still counts as running, so only Kafka can confirm a freeze.
    fn confirm(&self, hit: &Hit) -> Result<String, String> {
        Ok(format!("{} was paused", hit.target.name()))
    }

    fn is_temporary(&self) -> bool {
        true
    }

    fn hint_if_unnoticed(&self) -> Option<&'static str> {
        Some("a freeze must outlast broker.session.timeout.ms")
    }
}
