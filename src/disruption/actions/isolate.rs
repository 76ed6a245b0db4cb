//! `Isolate` stops all traffic between one node and its chosen peers.

use super::network::NetworkAction;
use crate::{
    api::{
        network::{AgentReport, ReportSource},
        text,
    },
    plan::disruptions::NetworkFault,
};

pub struct Isolate;

impl NetworkAction for Isolate {
    fn effect(&self, _fault: NetworkFault, report: &AgentReport) -> Result<String, String> {
        let verb = match report.source {
            ReportSource::Agent => "dropped",
            ReportSource::Proxy => "held back",
        };
        Ok(format!("{verb} all {}", text::counted(report.dropped, report.source.unit())))
    }

    /// The controllers replace a leader only when its heartbeats stop.
    fn milder_fault(&self, fault: NetworkFault) -> Option<&'static str> {
        (!fault.from.controllers).then_some("add Controllers to from")
    }
}
