//! Whether a run is stuck. Only the reaper acts on this.

use std::time::Duration;

use super::{draft::Draft, failure};
use crate::{
    api::{Cause, Reason, events::progress_interval, text, time::since},
    operator::{
        observe::Log,
        resources::{job::WIND_DOWN, run_jobs},
        run_state::RunState,
    },
};

pub fn stuck(draft: &Draft) -> Option<Cause> {
    match draft.state() {
        RunState::Queued => kafka_not_ready(draft),
        RunState::Starting => not_started(draft),
        RunState::Running => silent(draft).or_else(|| overdue(draft)),
        RunState::CleaningUp | RunState::Settled => None,
    }
}

fn kafka_not_ready(draft: &Draft) -> Option<Cause> {
    let timeout = draft.settings.kafka_timeout;
    if since(draft.run.awaits_kafka_since, draft.now) <= timeout {
        return None;
    }
    let why = shown_cause(draft)?.message;
    Some(Reason::KafkaNotReady.because(format!("after {}, {why}", text::duration(timeout))))
}

fn not_started(draft: &Draft) -> Option<Cause> {
    let job = draft.observed.job.as_ref();
    let timeout = draft.settings.start_timeout;
    // The wait counts from the Job's release, so that the time that the operator was down does not count.
    let waiting_since = job.map_or(draft.run.admitted_at, run_jobs::released_at);
    if since(waiting_since, draft.now) <= timeout {
        return None;
    }
    // The reaper does not try to create the Job, so only the status knows that it was rejected.
    let rejection = shown_cause(draft).filter(|cause| cause.reason == Reason::NoPod);
    let no_pod = job.map(|_| Reason::NoPod.because("the Job has created no pod"));
    let Cause { reason, message } = failure::start_blocker(draft.observed).or(rejection).or(no_pod)?;
    Some(reason.because(format!("the runner did not start within {}: {message}", text::duration(timeout))))
}

fn silent(draft: &Draft) -> Option<Cause> {
    let timeout = draft.settings.silence_timeout;
    let limit = timeout + progress_interval(since(draft.run.started_at, draft.now)) * 2;
    // A log that cannot be read is not silence.
    let was_read = draft.observed.runners.iter().any(|runner| matches!(runner.log, Log::Read(_)));
    if !was_read || log_error(draft).is_some() || since(draft.run.last_event_at, draft.now) <= limit {
        return None;
    }
    Some(
        Reason::RunnerSilent
            .because(format!("the runner has reported nothing for more than {}", text::duration(timeout))),
    )
}

fn overdue(draft: &Draft) -> Option<Cause> {
    let timeout = Duration::from_secs(draft.run.timeout_seconds.unwrap_or_default());
    if since(draft.run.started_at, draft.now) <= timeout + WIND_DOWN * 2 {
        return None;
    }
    let mut message = format!("the runner has not ended, well past the timeout of {}", text::duration(timeout));
    if let Some(why) = log_error(draft) {
        message += &format!("; its log cannot be read: {why}");
    }
    Some(Reason::DeadlineExceeded.because(message))
}

fn log_error<'a>(draft: &Draft<'a>) -> Option<&'a str> {
    let mut logs = draft.observed.runners.iter().map(|runner| &runner.log);
    logs.find_map(|log| if let Log::Unreadable(why) = log { Some(why.as_str()) } else { None })
}

/// What the stored status says that the run is waiting for.
fn shown_cause(draft: &Draft) -> Option<Cause> {
    let status = &draft.observed.test.status;
    if draft.run.scheduled.is_some() {
        Some(draft.run.reason?.because(draft.run.message.as_ref()?))
    } else {
        Some(status.reason?.because(status.message.as_ref()?))
    }
}
