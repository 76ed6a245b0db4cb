//! Evidence and thresholds become a verdict. Pure.
//!
//! Failed needs proof against Kafka, and Passed needs every record accounted for. All else is Inconclusive.

mod assess;
mod bottleneck;
mod breakdown;
pub mod changes;
pub mod compare;
mod comparisons;
pub mod degraded;
pub mod disruptions;
mod evidence;
mod excuses;
mod fault_evidence;
mod integrity;
mod miss;
pub mod regression;
mod search;
mod service;
mod settle;
mod speed;
mod stall;
pub mod sweep;
#[cfg(test)]
pub(crate) mod tests;
mod thresholds;
mod timings;
mod trends;
mod trial;
#[cfg(test)]
mod trial_tests;
mod tune;
mod verdict;

pub use breakdown::Breakdown;
pub use evidence::{AuditResult, CaughtUp, Evidence, LoadPhase, LostRecords, StepResult};
pub use excuses::{Discount, Excused};
pub use fault_evidence::{DelayNote, FAULT_LOG_LIMIT, FaultEvidence};
pub use integrity::{integrity_failure, over_limit};
pub use settle::was_speed_judged;
pub use speed::{LoadStats, Saturation, Throttle};
pub use stall::Stall;
pub use thresholds::missed_so_far;
pub use verdict::{is_decided, not_ruled_out};

use crate::{
    api::{Outcome, Step},
    plan::{Plan, Trials},
};

pub fn judge(plan: &Plan, evidence: &Evidence) -> Outcome {
    let mut outcome = if plan.is_sweep() { sweep::judge(plan, evidence) } else { verdict::judge_load(plan, evidence) };
    settle::settle(plan, evidence, &mut outcome);
    outcome
}

/// `None` once the trials have an answer.
pub fn next_trial(plan: &Plan, trials: &Trials, evidence: &Evidence) -> Option<Step> {
    match trials {
        Trials::Search { confirms } => search::Search::new(plan, *confirms, evidence).next(),
        Trials::Tune(settings) => tune::next(plan, settings, evidence),
    }
}
