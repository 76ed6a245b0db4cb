//! What a host asks of the sequence: its next step, and whether the load must end.

use jiff::Timestamp;

use super::{
    backend::{Backend, Effect},
    disrupted,
    pass::{Flow, Load, Pass},
    steady,
};
use crate::{api::DisruptionStatus, plan::disruptions::DisruptionPlan};

#[derive(Debug, Default, PartialEq)]
pub struct Advance {
    /// To be carried out before the status is stored.
    pub effects: Vec<Effect>,
    /// What the sequence is doing, for people. `None` once it has ended.
    pub activity: Option<String>,
}

/// Takes the next step that the observations allow, and records it in `status`.
pub fn advance(
    plan: &DisruptionPlan,
    status: &mut DisruptionStatus,
    backend: &dyn Backend,
    load: Load,
    now: Timestamp,
) -> Advance {
    if status.ending.is_some() {
        return Advance::default();
    }
    let mut effects = Vec::new();
    let pass = Pass { plan, backend, load, now };
    let flow = if status.injections.last().is_some_and(|last| last.recovered_at.is_none()) {
        disrupted::advance(pass, &mut status.injections, &mut effects)
    } else {
        steady::advance(pass, status, &mut effects)
    };
    match flow {
        Flow::Continue(activity) => Advance { effects, activity: Some(activity) },
        Flow::Stop(ending) => {
            status.ending = Some(ending);
            Advance { effects, activity: None }
        }
    }
}

/// Whether the host must finish the load. `status` must be the stored one, so that no load ends without a reason on
/// record. After the last recovery, a load with an end of its own runs on.
pub fn must_finish_load(plan: &DisruptionPlan, status: &DisruptionStatus) -> bool {
    status.ending.is_some() && (plan.ends_load || !status.is_complete())
}

/// Each injection and each recovery so far, with its time.
pub fn timeline(status: &DisruptionStatus) -> Vec<(Timestamp, String)> {
    let mut entries = Vec::new();
    for (number, injection) in (1..).zip(&status.injections) {
        if let Some(at) = injection.injected_at {
            entries.push((at, format!("disruption {number}: {}", injection.title())));
        }
        if let Some(at) = injection.undone_at {
            entries.push((at, format!("disruption {number}: ending it early")));
        }
        if let (Some(at), Some(proof)) = (injection.recovered_at, &injection.proof) {
            entries.push((at, format!("disruption {number}: recovered; {proof}")));
        }
    }
    entries.sort_by_key(|(at, _)| *at);
    entries
}
