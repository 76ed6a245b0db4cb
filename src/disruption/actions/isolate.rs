//! `Isolate` drops every packet between one pod and its chosen peers.

use super::network::NetworkAction;
use crate::{
    api::{network::AgentReport, text},
    plan::disruptions::NetworkFault,
};

pub struct Isolate;

impl NetworkAction for Isolate {
    fn effect(&self, _fault: NetworkFault, report: &AgentReport) -> Result<String, String> {
        Ok(format!("dropped all {}", text::counted(report.dropped, "packet")))
    }

    /// The controllers replace a leader only when its heartbeats stop.
    fn milder_fault(&self, fault: NetworkFault) -> Option<&'static str> {
        (!fault.from.controllers).then_some("add Controllers to from")
    }
}
