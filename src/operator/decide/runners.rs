//! Takes in what a run's pods report: their start, their events, and their result.
//!
//! A lone runner judges its own run, and reports a result. Workers report evidence, which goes to the coordinator
//! ([`workers`]).

use kube::ResourceExt;

use super::{disruptions, draft::Draft, failure, workers};
use crate::{
    api::{
        Outcome, Progress,
        events::{Body, Event, Notice, Subject},
        time::since,
    },
    coordinator,
    operator::{
        archive::Archive,
        observe::{Log, Runner, log_interval},
        pod_status::ContainerState,
    },
};

/// Copies new events into the archive. Returns the run's result, once there is one.
pub fn take_in_events(draft: &mut Draft, archive: &mut Archive) -> Option<Outcome> {
    note_start(draft);
    copy_events(draft, archive);
    if let [only] = &draft.observed.runners[..]
        && let Some(result) = own_result(draft, only)
    {
        // A runner of release 0.1.0 judges its own load even in a run with disruptions.
        return Some(disruptions::complete(draft, result));
    }
    workers::coordinate(draft)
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

/// If the log is lost, the termination message has a brief copy of the result.
fn own_result(draft: &Draft, runner: &Runner) -> Option<Outcome> {
    for event in runner.events() {
        if let Body::Result(outcome) = &event.body {
            return Some(outcome.clone());
        }
    }
    match runner.state()? {
        ContainerState::Exited(exit) if !failure::awaits_last_log(draft, runner) => {
            serde_json::from_str(exit.message.as_ref()?).ok()
        }
        _ => None,
    }
}

fn copy_events(draft: &mut Draft, archive: &mut Archive) {
    let runners = &draft.observed.runners;
    if draft.run.started_at.is_some() && runners.iter().any(|runner| matches!(runner.log, Log::Read(_))) {
        draft.run.last_event_at.get_or_insert(draft.now);
    }
    let cursor = |index: usize| archive.cursors.get(index).copied().unwrap_or(0);
    let new_events: Vec<_> =
        runners.iter().enumerate().map(|(index, runner)| runner.events_after(cursor(index))).collect();
    if new_events.iter().all(|events| events.is_empty()) {
        return;
    }
    // One silent worker makes the whole run silent.
    let all_reported =
        runners.iter().zip(&new_events).all(|(runner, events)| !events.is_empty() || has_stopped(runner));

    let combined = (runners.len() > 1).then(|| combined_progress(runners));
    if let Some(combined) = &combined
        && !is_worth_storing(draft, archive, combined, all_reported)
    {
        return;
    }

    archive.cursors.resize(runners.len(), 0);
    for (index, events) in new_events.into_iter().enumerate() {
        for Event { seq, at, body } in events {
            archive.cursors[index] = *seq;
            match body {
                Body::Progress(_) | Body::Notice(_) if runners.len() == 1 => archive.push(*at, body.clone()),
                // Every worker sees the same cluster.
                Body::Timeline(event) if index == 0 => archive.push(event.at, body.clone()),
                Body::Notice(notice) => {
                    if let Some(notice) = worker_notice(index, notice) {
                        archive.push(*at, Body::Notice(notice));
                    }
                }
                _ => {}
            }
        }
    }
    if let Some(combined) = combined {
        archive.push(draft.now, Body::Progress(combined));
    }
    if all_reported {
        draft.run.last_event_at = Some(draft.now);
    }
}

fn has_stopped(runner: &Runner) -> bool {
    !runner.is_running() && !matches!(runner.state(), Some(ContainerState::Waiting(_)))
}

fn combined_progress(workers: &[Runner]) -> Progress {
    let latest: Vec<_> = workers.iter().map(Runner::latest_progress).collect();
    coordinator::combined_progress(&latest)
}

/// Workers' logs can be read far more often than their progress needs storing.
fn is_worth_storing(draft: &Draft, archive: &Archive, combined: &Progress, all_reported: bool) -> bool {
    let workers = &draft.observed.runners;
    if workers.iter().all(|worker| !worker.is_running() || workers::final_evidence(worker).is_some()) {
        return true;
    }
    // Progress that lacks a worker would show counts that go down.
    if workers.iter().any(|worker| worker.is_running() && worker.latest_progress().is_none()) {
        return false;
    }
    let Some(stored) = archive.latest_progress() else { return all_reported };
    let is_due = since(draft.run.last_event_at, draft.now) >= log_interval(&draft.run, draft.now);
    (all_reported && is_due) || combined.has_advanced_from(stored)
}

/// All workers go through the same stages and disruptions, so the first worker's notices of those stand for all.
fn worker_notice(index: usize, notice: &Notice) -> Option<Notice> {
    match notice.about {
        Subject::Violation | Subject::Fault => {
            Some(Notice { about: notice.about, message: format!("worker {index}: {}", notice.message) })
        }
        Subject::Stage | Subject::Disruption => (index == 0).then(|| notice.clone()),
    }
}
