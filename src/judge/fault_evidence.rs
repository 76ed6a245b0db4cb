//! The client-side faults that really fired.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    api::{FaultFigures, FiredFault},
    plan::{
        faults::{FaultPlan, InjectionPoint},
        sweep::{Actor, TraceEvent},
    },
};

pub const FAULT_LOG_LIMIT: usize = 1_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FaultEvidence {
    pub seed: u32,
    pub fired: u64,
    /// The first of them.
    pub log: Vec<FiredFault>,
    /// The injection points of `faults.once` at which the fault has fired.
    pub fired_once: BTreeSet<InjectionPoint>,
    pub has_fired_by_rate: bool,
    /// For a fault sweep: the operations that began and the faults that fired, in order.
    pub trace: Vec<(Actor, TraceEvent)>,
}

impl FaultEvidence {
    pub fn merge(&mut self, other: Self) {
        self.seed = other.seed;
        self.fired += other.fired;
        self.log.extend(other.log);
        self.log.sort_by_key(|fired| fired.at);
        self.log.truncate(FAULT_LOG_LIMIT);
        self.fired_once.extend(other.fired_once);
        self.has_fired_by_rate |= other.has_fired_by_rate;
        self.trace.extend(other.trace);
    }

    pub fn figures(&self) -> FaultFigures {
        FaultFigures { seed: self.seed, fired: self.fired, log: self.log.clone(), sweep: None }
    }

    /// What the plan asked for and did not happen.
    pub fn unfired(&self, plan: &FaultPlan) -> Option<String> {
        if let Some(fault) = plan.once.iter().find(|fault| !self.fired_once.contains(&fault.point)) {
            return Some(format!("{fault} never fired"));
        }
        (!plan.rates.is_empty() && !self.has_fired_by_rate).then(|| "no fault fired at these rates".to_owned())
    }
}
