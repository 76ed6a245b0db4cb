//! The Kubernetes Event, and the log line, for each change of a run's state.

use kube::{
    Resource,
    runtime::events::{Event, EventType, Recorder},
};

use super::{run_state::RunState, test_object::Test};
use crate::api::{Status, Verdict};

/// `test` still has the status from before the write.
pub async fn publish(recorder: &Recorder, test: &Test, written: &Status) {
    let Some(event) = transition(&test.status, written) else { return };
    let note = event.note.as_deref().unwrap_or_default();
    tracing::info!(namespace = test.namespace(), test = test.name(), event = event.reason, "{note}");
    if let Err(error) = recorder.publish(&event, &test.object_ref(&())).await {
        tracing::warn!(namespace = test.namespace(), test = test.name(), "an Event was not recorded: {error}");
    }
}

fn transition(old: &Status, new: &Status) -> Option<Event> {
    let run = new.run.as_ref()?;
    let event = |type_, reason: &str, note: &str| {
        // The recorder merges Events that differ only in their note, so the action carries the run's number.
        let action = format!("Run{}", run.number);
        let note = Some(format!("Run {}: {note}", run.number));
        Some(Event { type_, reason: reason.to_owned(), note, action, secondary: None })
    };

    let state = RunState::of(run);
    if let Some(before) = old.run.as_ref().filter(|before| before.number == run.number) {
        let state_before = RunState::of(before);
        if !state_before.is_in_progress() || before.superseded.is_some() {
            return None;
        }
        if run.superseded.is_some() {
            return event(EventType::Normal, "Superseded", "the spec was edited, so the run is being cancelled");
        }
        if state == state_before {
            return None;
        }
    }
    match state {
        RunState::Queued => {
            let reason = run.reason.or(new.reason)?;
            event(EventType::Normal, &reason.to_string(), run.message.as_ref().or(new.message.as_ref())?)
        }
        RunState::Starting => event(EventType::Normal, "Created", &format!("creating Job {}", run.job.as_ref()?)),
        RunState::Running => event(EventType::Normal, "Started", &format!("writing to topic {}", run.topic.as_ref()?)),
        RunState::CleaningUp | RunState::Settled => {
            let verdict = new.verdict?;
            let type_ = if verdict == Verdict::Passed { EventType::Normal } else { EventType::Warning };
            event(type_, &verdict.to_string(), &format!("{}: {}", new.reason?, new.message.as_ref()?))
        }
    }
}
