//! Chooses a run's next step from its evidence so far: the load, a trial, or a case of a fault sweep.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    api::{Order, Step},
    judge::{self, Evidence},
    plan::{Plan, Steps, faults::FaultPlan, trials::QUOTA_REST},
};

/// How long an order may take to reach the workers, and they to connect.
const LEAD: Duration = Duration::from_secs(4);
const LEAD_FOR_EACH_WORKER: Duration = Duration::from_millis(50);
/// A new group waits 3 s for more members, and again when one has come. A later member costs another heartbeat.
const LEAD_FOR_A_SHARED_GROUP: Duration = Duration::from_secs(10);

/// `None` when the run is ready to be judged.
pub fn next_order(plan: &Plan, evidence: &Evidence, now: Timestamp) -> Option<Order> {
    let mut lead = Duration::ZERO;
    if plan.load.workers > 1 {
        lead += LEAD + LEAD_FOR_EACH_WORKER * plan.load.workers;
    }
    if plan.shares_group() {
        lead += LEAD_FOR_A_SHARED_GROUP;
    }
    if plan.trials().is_some() && evidence.steps.last().is_some_and(|last| last.throttled) {
        lead = lead.max(QUOTA_REST);
    }
    let number = evidence.steps.len() + evidence.sweep_cases.len() + 1;
    Some(Order { number, step: next_step(plan, evidence)?, issued_at: now, start_at: now + lead })
}

pub fn next_step(plan: &Plan, evidence: &Evidence) -> Option<Step> {
    if judge::is_decided(plan, evidence) {
        return None;
    }
    match &plan.steps {
        Steps::Trials(trials) => judge::next_trial(plan, trials, evidence),
        Steps::SingleLoad | Steps::FaultSweep if evidence.steps.is_empty() => Some(Step::Whole),
        Steps::SingleLoad => None,
        Steps::FaultSweep => judge::sweep::next_case(plan, evidence).map(Step::SweepCase),
    }
}

/// Whether a worker with this evidence of its own should wait for another order.
pub fn may_continue(plan: &Plan, evidence: &Evidence) -> bool {
    evidence.error.is_none() && (evidence.steps.is_empty() || plan.trials().is_some())
}

/// The faults to inject in this step.
pub fn faults_of(plan: &Plan, step: Step, evidence: &Evidence) -> FaultPlan {
    match step {
        Step::SweepCase(index) => judge::sweep::faults_of_case(evidence, index),
        Step::Whole | Step::Probe(_) | Step::Confirm(_) | Step::Combination(_) => plan.faults.clone(),
    }
}
