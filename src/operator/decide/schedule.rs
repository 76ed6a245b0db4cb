//! When a run is due: after an edit of the spec, or by the schedule.

use super::draft::Draft;
use crate::{
    api::{Figures, Phase, Reason, SCHEDULING_FIELDS, events::digest},
    operator::{observe::Role, run_state::RunState},
    plan::schedule::Scheduling,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SpecChange {
    /// Nothing has changed but, at most, the scheduling fields.
    None,
    Edited,
}

/// What makes a run due.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    Edit,
    Schedule,
}

/// Brings the status up to date with the spec. An edit clears the verdict and supersedes a run that has not settled.
pub fn take_in_spec(draft: &mut Draft) -> SpecChange {
    update_schedule(draft);
    let hash = spec_hash(&draft.observed.test.spec);
    let change = if hash == draft.schedule_status.spec_hash { SpecChange::None } else { SpecChange::Edited };
    if change == SpecChange::Edited {
        take_in_edit(draft, hash);
    }
    if draft.decision.status.verdict.is_none() {
        await_verdict(draft);
    }
    change
}

/// The trigger of a run that is to begin now. However many scheduled times have been missed, they make one run.
pub fn take_due_run(draft: &mut Draft) -> Option<Trigger> {
    if draft.scheduling.suspend {
        return None;
    }
    let trigger = if draft.schedule_status.due.take().is_some() {
        Trigger::Edit
    } else if draft.role == Role::Scheduler && is_time(draft) {
        Trigger::Schedule
    } else {
        return None;
    };
    skip_missed_times(draft);
    Some(trigger)
}

pub fn skip_missed_times(draft: &mut Draft) {
    if is_time(draft) {
        let schedule = draft.scheduling.schedule.as_ref();
        draft.schedule_status.next_run_at = schedule.and_then(|schedule| schedule.next_after(draft.now));
    }
}

fn is_time(draft: &Draft) -> bool {
    draft.schedule_status.next_run_at.is_some_and(|next| next <= draft.now)
}

/// Scheduling fields count only while they are invalid, so that the mistake gets a verdict and its fix clears that.
fn spec_hash(spec: &serde_json::Value) -> String {
    let mut hashed = spec.clone();
    if Scheduling::new(spec).is_ok()
        && let Some(fields) = hashed.as_object_mut()
    {
        fields.retain(|field, _| !SCHEDULING_FIELDS.contains(&field.as_str()));
    }
    hashed.sort_all_objects();
    digest(&hashed.to_string())
}

/// The times that pass while a test is suspended are not made up for.
fn update_schedule(draft: &mut Draft) {
    let schedule = if draft.scheduling.suspend { None } else { draft.scheduling.schedule.as_ref() };
    let description = schedule.map(ToString::to_string);
    if description != draft.schedule_status.schedule {
        draft.schedule_status.next_run_at = schedule.and_then(|schedule| schedule.next_after(draft.now));
        draft.schedule_status.schedule = description;
    }
}

/// A scheduled test runs at once only for a new `rerun`, for an invalid spec, or to replace a run that an edit began.
fn take_in_edit(draft: &mut Draft, hash: String) {
    let spec = &draft.observed.test.spec;
    let state = draft.state();
    let status = &mut draft.schedule_status;
    let is_new_test = status.spec_hash.is_empty();
    let is_valid = draft.settings.allowed_plan(spec).is_ok();
    let rerun = spec.get("rerun").map(|rerun| digest(&rerun.to_string()));

    let asks_for_rerun = !is_new_test && rerun != status.rerun;
    let replaces_requested_run = state.is_in_progress() && draft.run.scheduled.is_none();
    if asks_for_rerun || replaces_requested_run || !is_valid {
        status.due = Some(true);
    }
    // A rerun that comes with a mistake is still due once the mistake is fixed.
    if is_valid || is_new_test {
        status.rerun = rerun;
    }
    status.spec_hash = hash;

    draft.decision.status.verdict = None;
    draft.decision.status.figures = Figures::default();
    if state != RunState::Settled {
        draft.run.superseded = Some(true);
    }
}

/// A test without a verdict and without a schedule is a gate: it must run, and is not Ready until it has passed.
fn await_verdict(draft: &mut Draft) {
    let is_gate = draft.scheduling.schedule.is_none();
    let run_will_give_verdict = draft.state().is_in_progress() && draft.run.superseded.is_none();
    if !run_will_give_verdict {
        if is_gate {
            draft.schedule_status.due = Some(true);
        }
        show_waiting(draft);
    } else if is_gate {
        // The schedule may have been removed while a run that it began is in progress.
        draft.run.scheduled = None;
        draft.run.reason = None;
        draft.run.message = None;
    }
}

fn show_waiting(draft: &mut Draft) {
    let is_due = draft.schedule_status.due.is_some();
    let cause = if draft.scheduling.suspend {
        Reason::Suspended.because("spec.suspend is true")
    } else if is_due {
        Reason::Starting.because(format!("the test has changed; waiting for run {} to stop", draft.run.number))
    } else {
        let next = draft.schedule_status.next_run_at.unwrap_or_default();
        Reason::Scheduled.because(format!("the next run is at {next}"))
    };
    if is_due {
        draft.decision.status.show_unfinished(Phase::Pending, &cause, draft.now);
    } else {
        draft.decision.status.show_idle(&cause, draft.now);
    }
}
