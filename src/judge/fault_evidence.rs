//! The client-side faults that really fired.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

use crate::{
    api::{FaultFigures, FiredFault},
    plan::{
        faults::{FaultPlan, InjectionPoint},
        sweep::{Actor, TraceEvent},
    },
};

pub const FAULT_LOG_LIMIT: usize = 1_000;
/// How many delayed requests a message describes.
const DELAYS_DESCRIBED: usize = 3;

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
    /// One for each `DelayedRequest` that has held a request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delays: Vec<DelayNote>,
}

/// What became of a held request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DelayNote {
    pub point: InjectionPoint,
    /// What the fault did, as in "held its request and delivered it after later batches".
    pub done: String,
    /// How the transaction ended into which the request was delivered.
    pub effect: Option<String>,
}

impl fmt::Display for DelayNote {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "DelayedRequest at {} {}", self.point, self.done)?;
        self.effect.iter().try_for_each(|effect| write!(f, "; {effect}"))
    }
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
        self.delays.extend(other.delays);
    }

    pub fn figures(&self) -> FaultFigures {
        FaultFigures { seed: self.seed, fired: self.fired, log: self.log.clone(), sweep: None }
    }

    /// A sentence for each of the first delayed requests that were delivered.
    pub fn delivered_delays(&self) -> impl Iterator<Item = String> {
        let delivered = self.delays.iter().filter(|delay| self.fired_once.contains(&delay.point));
        delivered.take(DELAYS_DESCRIBED).map(ToString::to_string)
    }

    /// What the plan asked for and did not happen.
    pub fn unfired(&self, plan: &FaultPlan) -> Option<String> {
        if let Some(fault) = plan.once.iter().find(|fault| !self.fired_once.contains(&fault.point)) {
            return Some(match self.delays.iter().find(|delay| delay.point == fault.point) {
                Some(delay) => format!("{fault} never fired: it {}", delay.done),
                None => format!("{fault} never fired"),
            });
        }
        (!plan.rates.is_empty() && !self.has_fired_by_rate).then(|| "no fault fired at these rates".to_owned())
    }
}
