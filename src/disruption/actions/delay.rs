//! `Delay` holds back the traffic between one node and its chosen peers.

use std::time::Duration;

use super::network::NetworkAction;
use crate::{
    api::{network::AgentReport, text},
    plan::disruptions::{Impairment, NetworkFault},
};

/// A longer delay can hold up replication and requests until they time out.
const MAX_HARMLESS_DELAY: Duration = Duration::from_secs(1);
/// The mean delay may exceed the one asked for by this share of it, and by the time that it takes to wake the agent.
const TOLERANCE: f64 = 0.2;
const WAKE_UP: Duration = Duration::from_millis(2);
/// The share of packets that may pass with no delay.
const MAX_MISSED: f64 = 0.01;

pub struct Delay;

impl NetworkAction for Delay {
    fn effect(&self, fault: NetworkFault, report: &AgentReport) -> Result<String, String> {
        let unit = report.source.unit();
        if report.delayed == 0 {
            return Err(format!("held no {unit} for the whole delay"));
        }
        if report.missed as f64 > MAX_MISSED * report.selected as f64 {
            let (missed, all) = (text::count(report.missed), text::count(report.selected));
            return Err(format!("did not keep up, and {missed} of {all} packets passed with no delay"));
        }
        let mean = report.total_delay.div_f64(report.delayed as f64);
        let held = format!("held {} for {} on average", text::counted(report.delayed, unit), text::duration(mean));
        if mean > delay(fault).mul_f64(1.0 + TOLERANCE) + WAKE_UP {
            return Err(format!("was short of CPU, and {held}"));
        }
        Ok(held)
    }

    fn milder_fault(&self, fault: NetworkFault) -> Option<&'static str> {
        (delay(fault) > MAX_HARMLESS_DELAY).then_some("lower delay to 1s")
    }
}

fn delay(fault: NetworkFault) -> Duration {
    if let Impairment::Delay(delay) = fault.impairment { delay } else { Duration::ZERO }
}
