//! Hosts [`crate::coordinator`]: reads each worker's state from its log and its pod, and delivers the commands.

use std::time::Duration;

use super::{draft::Draft, failure, leftovers};
use crate::{
    api::{Outcome, Reason, events::Body},
    coordinator::{self, WorkerState, wire},
    operator::{observe::Runner, pod_status, resources::run_jobs},
    plan::Plan,
};

/// How often to look while workers may be waiting for an order.
const ORDER_INTERVAL: Duration = Duration::from_secs(1);

/// Returns the outcome once every worker has ended.
pub fn coordinate(draft: &mut Draft) -> Option<Outcome> {
    let workers = &draft.observed.runners;
    // The only runner of a run needs no orders. If it dies, there is no evidence to judge.
    if draft.run.workers.is_none() && workers.first().and_then(final_evidence).is_none() {
        return None;
    }
    let plan = run_jobs::plan_of(draft.observed.job.as_ref()?)?;
    let states: Vec<_> = workers.iter().map(|worker| state(draft, worker)).collect();
    if states.iter().any(|state| matches!(state, WorkerState::Running { .. })) {
        give_orders(draft, &plan, &states);
        return None;
    }

    let evidence = states.into_iter().filter_map(|state| match state {
        WorkerState::Ended(evidence) => Some(*evidence),
        WorkerState::Running { .. } => None,
    });
    let outcome = coordinator::verdict(&plan, evidence.collect(), draft.run.disruptions.as_ref());
    let topic = draft.run.topic.as_deref().unwrap_or_default();
    Some(Outcome { leftovers: coordinator::leftovers(&plan, topic, leftovers::possible(draft), &outcome), ..outcome })
}

/// A worker's last event, still encoded.
pub fn final_evidence(worker: &Runner) -> Option<&serde_json::Value> {
    worker
        .events()
        .iter()
        .find_map(|event| if let Body::Evidence(evidence) = &event.body { Some(evidence) } else { None })
}

fn state(draft: &Draft, worker: &Runner) -> WorkerState {
    if let Some(encoded) = final_evidence(worker) {
        let mut evidence = wire::decode(encoded);
        // The worker knows only that it got a signal.
        if evidence.error.as_ref().is_some_and(|error| error.reason == Reason::Interrupted) {
            evidence.error = failure::of_job(draft).or(failure::pod_removal(draft, worker)).or(evidence.error);
        }
        return WorkerState::Ended(Box::new(evidence));
    }
    if let Some(cause) = failure::of_runner(draft, worker) {
        return WorkerState::Ended(Box::new(cause.into()));
    }
    let reports = worker.events().iter().filter_map(|event| match &event.body {
        Body::Ready(report) => Some(wire::decode(report)),
        _ => None,
    });
    WorkerState::Running { reports: reports.collect(), last_command: worker.pod.as_ref().and_then(pod_status::command) }
}

fn give_orders(draft: &mut Draft, plan: &Plan, states: &[WorkerState]) {
    // The user's command goes to every worker, and must not be overwritten.
    if draft.user_command().is_some() {
        return;
    }
    let awaits_first_order = |state: &WorkerState| matches!(state, WorkerState::Running { last_command: None, .. });
    if plan.trials().is_some() || states.iter().any(awaits_first_order) {
        draft.requeue_within(ORDER_INTERVAL);
    }
    for (index, command) in coordinator::next_commands(plan, states, draft.now) {
        if let Some(pod) = &draft.observed.runners[index].pod {
            draft.command(pod, command);
        }
    }
}
