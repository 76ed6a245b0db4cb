//! An admitted run: starting its Job, storing its events, passing on commands, and showing its progress.

use std::time::Duration;

use kube::ResourceExt;

use super::{
    disruptions,
    draft::{Draft, Effect},
    ending, failure, runners,
};
use crate::{
    api::{CANCEL_ANNOTATION, Cause, FINISH_ANNOTATION, Phase, Reason, events::Subject, time::since},
    operator::{archive::Archive, observe::log_interval, resources::run_jobs, run_state::RunState},
    timeline::notes,
};

/// How often to look at a run that is starting, in case it waits for something that no watch reports.
const STARTING_INTERVAL: Duration = Duration::from_secs(3);
/// Until then, the states that every pod passes through on its way up are not worth a status write.
const SLOW_START: Duration = Duration::from_secs(9);

pub fn follow(draft: &mut Draft) {
    if ending::adopt_stored_report(draft) {
        return;
    }
    let observed = draft.observed;
    let mut archive = observed.archive.clone();
    if let Some(error) = &observed.archive_error {
        let notice = format!("the report's ConfigMap could not be read, and was rebuilt from the log: {error}");
        archive.note(draft.now, Subject::Stage, notice);
    }

    let result = runners::take_in_events(draft, &mut archive);
    archive.add_user_notes(notes::read(observed.test.annotations(), &draft.run.id));
    if ending::end_if_over(draft, &archive, result) {
        return;
    }
    let disruption_activity = disruptions::advance(draft, &mut archive);
    if archive != observed.archive {
        draft.store_archive(&archive);
    }
    start_job(draft);
    if let Some(command) = draft.user_command() {
        draft.command_all(command);
    }
    show_progress(draft, &archive, disruption_activity);
}

/// The Job is created suspended, its uid is stored, and only then is it released. So a Job that someone deletes is never
/// created again, and the load runs at most once.
fn start_job(draft: &mut Draft) {
    let observed = draft.observed;
    match (&observed.job, draft.run.job_uid.clone()) {
        (None, None) if observed.rejection.is_none() => {
            if let Ok(plan) = draft.plan() {
                let job = run_jobs::runner(&observed.test, &draft.run, &plan, draft.settings);
                draft.add_effect(Effect::CreateJob(Box::new(job)));
            }
        }
        (Some(job), None) => draft.run.job_uid = job.uid(),
        (Some(job), Some(uid)) if run_jobs::released_at(job).is_none() => {
            draft.add_effect(Effect::ReleaseJob { name: job.name_any(), uid, at: draft.now });
        }
        _ => {}
    }
}

fn show_progress(draft: &mut Draft, archive: &Archive, disruption_activity: Option<String>) {
    let progress = archive.latest_progress();
    let (phase, mut cause) = if draft.state() == RunState::Running {
        draft.requeue_within(time_to_next_log_read(draft));
        let connecting = Reason::Preparing.because("connecting");
        (Phase::Running, progress.map_or(connecting, |progress| progress.cause.clone()))
    } else {
        draft.requeue_within(STARTING_INTERVAL);
        (Phase::Pending, starting_cause(draft))
    };
    if let Some(activity) = disruption_activity {
        cause.message += &format!("; {activity}");
    }
    for key in [CANCEL_ANNOTATION, FINISH_ANNOTATION] {
        if draft.observed.test.annotations().get(key).is_some_and(|value| !could_name_a_run(value)) {
            cause.message += &format!("; {key} must name a run, and this run is {}", draft.run.number);
        }
    }
    let figures = progress.map(|progress| progress.figures.clone().for_status());
    draft.show_run(phase, cause, figures.unwrap_or_default());
}

fn time_to_next_log_read(draft: &Draft) -> Duration {
    let interval = log_interval(&draft.run, draft.now);
    let remaining = interval.saturating_sub(since(draft.run.last_event_at, draft.now));
    if remaining.is_zero() { interval } else { remaining }
}

fn starting_cause(draft: &Draft) -> Cause {
    let is_slow = since(draft.run.admitted_at, draft.now) > SLOW_START;
    match failure::start_blocker(draft.observed) {
        Some(cause) if is_slow || cause.reason != Reason::ContainerNotStarted => cause,
        _ => Reason::Starting.because("starting the runner"),
    }
}

/// A run is named by its number or by its id, which is hexadecimal.
fn could_name_a_run(annotation: &str) -> bool {
    !annotation.is_empty() && annotation.trim().bytes().all(|byte| byte.is_ascii_hexdigit())
}
