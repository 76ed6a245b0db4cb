//! The end of a run: its one call to the judge, and what is left to clean up.

use crate::{
    api::{DisruptionStatus, Figures, Leftover, LeftoverKind, Outcome, Reason},
    judge::{self, Evidence},
    plan::Plan,
};

/// From each worker's whole evidence, in the order of their indexes, and the record of the run's disruptions.
pub fn verdict(plan: &Plan, workers: Vec<Evidence>, disruptions: Option<&DisruptionStatus>) -> Outcome {
    let names_workers = workers.len() > 1;
    let mut all = Evidence { disruptions: disruptions.cloned(), ..Evidence::default() };
    for (index, mut evidence) in workers.into_iter().enumerate() {
        if names_workers {
            for error in evidence.error.iter_mut().chain(&mut evidence.consumer_error) {
                error.message = format!("worker {index}: {}", error.message);
            }
        }
        all.add_worker(evidence);
    }
    judge::judge(plan, &all)
}

/// The result of `kafkatest check`, which runs no load.
pub fn readiness(evidence: Evidence) -> Outcome {
    let not_ruled_out = judge::not_ruled_out(&evidence);
    let cause = evidence.error.unwrap_or_else(|| {
        let checked = if evidence.offsets.is_empty() {
            "Connection and login OK"
        } else {
            "Connection, login, topic and ACLs OK"
        };
        let parts: Vec<_> = [checked.to_owned()].into_iter().chain(evidence.remarks).collect();
        Reason::Verified.because(parts.join("; "))
    });
    let violations = evidence.degraded.into_iter().collect();
    Outcome {
        figures: Figures { cluster: evidence.cluster, not_ruled_out, violations, ..Figures::default() },
        ..cause.into()
    }
}

/// What a clean-up Job must deal with after a run of workers, which delete nothing: none of them knows the verdict, or
/// when the others have finished. `possible` is all that this run may have created and earlier ones have left.
pub fn leftovers(plan: &Plan, topic: &str, mut possible: Vec<Leftover>, outcome: &Outcome) -> Vec<Leftover> {
    let is_run_topic = |leftover: &Leftover| leftover.kind == LeftoverKind::Topic && leftover.name == topic;
    let has_loaded = outcome.figures.records.is_some();
    if outcome.needs_topic_as_evidence() && plan.topic.name.is_none() && has_loaded {
        for leftover in &mut possible {
            leftover.evidence = is_run_topic(leftover);
        }
    }
    let never_connected = outcome.figures.cluster.is_none() && outcome.cause.reason.connection_depth().is_some();
    if never_connected {
        possible.retain(|leftover| !is_run_topic(leftover));
    }
    possible
}
