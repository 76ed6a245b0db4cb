//! `Isolate` drops every packet between one pod and its chosen peers.

use super::behavior::{Behavior, Hit};
use crate::{disruption::backend::Operation, plan::disruptions::Disruption};

pub struct Isolate;

impl Behavior for Isolate {
    fn operation(&self, step: &Disruption) -> Operation {
        Operation::Network(step.network.expect("the plan gives each network action its fault"))
    }

    fn confirm(&self, hit: &Hit) -> Result<String, String> {
        Err(format!("no packet of {} was seen to be affected", hit.target.name()))
    }

    fn is_temporary(&self) -> bool {
        true
    }
}
