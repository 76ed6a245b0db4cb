//! `DropPackets` drops a share of the packets between one pod and its chosen peers.

use super::network::NetworkAction;
use crate::{
    api::{network::AgentReport, text},
    plan::disruptions::{Impairment, NetworkFault},
};

/// With more loss, TCP can stall replication for long while the broker's small heartbeats still get through.
const MAX_HARMLESS_PERCENT: f64 = 10.0;

pub struct DropPackets;

impl NetworkAction for DropPackets {
    fn effect(&self, _fault: NetworkFault, report: &AgentReport) -> Result<String, String> {
        let all = text::counted(report.selected, "packet");
        if report.dropped == 0 {
            return Err(format!("dropped none of {all}: raise percent or duration"));
        }
        let percent = 100.0 * report.dropped as f64 / report.selected.max(report.dropped) as f64;
        Ok(format!("dropped {} of {all} ({percent:.2}%)", text::count(report.dropped)))
    }

    fn milder_fault(&self, fault: NetworkFault) -> Option<&'static str> {
        let is_severe = matches!(fault.impairment, Impairment::Drop { percent } if percent > MAX_HARMLESS_PERCENT);
        is_severe.then_some("lower percent to 10")
    }
}
