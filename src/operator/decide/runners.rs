//! Takes in what a run's pods report: their start, their events, and their result.

use kube::ResourceExt;

use super::{draft::Draft, failure, workers};
use crate::{
    api::{Outcome, events::Body},
    operator::{
        archive::Archive,
        observe::{Log, Runner},
        pod_status::ContainerState,
    },
};

/// Copies new events into the archive. Returns the run's result, once there is one.
pub fn take_in_events(draft: &mut Draft, archive: &mut Archive) -> Option<Outcome> {
    note_start(draft);
    if draft.run.workers.is_some() {
        return workers::coordinate(draft, archive);
    }
    let runner = draft.observed.runners.first()?;
    copy_events(draft, runner, archive).or_else(|| termination_message(draft, runner))
}

/// A run has started when each of its runners has started or failed.
fn note_start(draft: &mut Draft) {
    let runners = &draft.observed.runners;
    if let [Runner { pod: Some(pod), .. }] = &runners[..] {
        draft.run.pod.get_or_insert_with(|| pod.name_any());
    }
    let is_pending = |runner: &Runner| runner.started_at().is_none() && failure::of_runner(draft, runner).is_none();
    if draft.run.started_at.is_none() && !runners.iter().any(is_pending) {
        draft.run.started_at = runners.iter().filter_map(Runner::started_at).max();
    }
}

fn copy_events(draft: &mut Draft, runner: &Runner, archive: &mut Archive) -> Option<Outcome> {
    let Log::Read(events) = &runner.log else { return None };
    let cursor = archive.cursors.first().copied().unwrap_or(0);
    let mut result = None;
    draft.run.last_event_at.get_or_insert(draft.now);
    for event in events.iter().filter(|event| event.seq > cursor) {
        archive.cursors = vec![event.seq];
        draft.run.last_event_at = Some(draft.now);
        match &event.body {
            Body::Result(outcome) => result = Some(outcome.clone()),
            body => archive.push(event.at, body.clone()),
        }
    }
    result
}

/// The brief copy of a lone runner's result, for when its log is lost.
fn termination_message(draft: &Draft, runner: &Runner) -> Option<Outcome> {
    match runner.state()? {
        ContainerState::Exited(exit) if !failure::awaits_last_log(draft, runner) => {
            serde_json::from_str(exit.message.as_ref()?).ok()
        }
        _ => None,
    }
}
