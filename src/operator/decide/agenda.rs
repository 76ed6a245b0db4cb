//! When a run is due: after a change of the test, or by its schedule.

use super::Step;
use crate::{
    api::{Figures, Phase, Reason, SCHEDULING_FIELDS, events::digest},
    operator::Role,
    plan::schedule::Scheduling,
};

/// Scheduling fields count only while they are wrong, so that the mistake gets a verdict and its cure clears that.
fn identity(spec: &serde_json::Value) -> String {
    let mut identity = spec.clone();
    if let Some(fields) = identity.as_object_mut().filter(|_| Scheduling::new(spec).is_ok()) {
        fields.retain(|field, _| !SCHEDULING_FIELDS.contains(&field.as_str()));
    }
    identity.sort_all_objects();
    digest(&identity.to_string())
}

impl Step<'_> {
    /// Notes what has changed in the spec. Returns whether that has just superseded a run.
    pub(super) fn take_in_spec(&mut self) -> bool {
        let (spec, schedule) = (&self.observed.test.spec, self.scheduling.schedule.as_ref());
        let (hash, is_new) = (identity(spec), self.agenda.spec_hash.is_empty());
        let (changed, in_progress) =
            (hash != self.agenda.spec_hash, self.run.settled.is_none() && self.run.finished_at.is_none());

        // A suspended schedule misses its times for good.
        let shown = schedule.filter(|_| !self.scheduling.suspend).map(ToString::to_string);
        if shown != self.agenda.schedule {
            self.agenda.next_run_at =
                schedule.filter(|_| shown.is_some()).and_then(|schedule| schedule.next_after(self.now));
            self.agenda.schedule = shown;
        }
        if changed {
            let (rerun, is_valid) =
                (spec.get("rerun").map(|rerun| digest(&rerun.to_string())), self.allowed(spec).is_ok());
            let was_asked_for = !is_new && rerun != self.agenda.rerun || in_progress && self.run.scheduled.is_none();
            if was_asked_for || !is_valid {
                self.agenda.due = Some(true);
            }
            // A rerun that comes with a mistake is still owed when that is mended.
            if is_valid || is_new {
                self.agenda.rerun = rerun;
            }
            self.agenda.spec_hash = hash;
            (self.decision.status.verdict, self.decision.status.figures) = (None, Figures::default());
            self.run.superseded = self.run.settled.is_none().then_some(true).or(self.run.superseded);
        }
        let speaks = in_progress && self.run.superseded.is_none();
        if self.decision.status.verdict.is_none() && !speaks {
            self.agenda.due = self.agenda.due.or(self.scheduling.schedule.is_none().then_some(true));
            self.show_waiting();
        } else if self.decision.status.verdict.is_none() && self.scheduling.schedule.is_none() {
            // With its schedule gone, the test is a gate again, and must not be Ready before a verdict.
            (self.run.scheduled, self.run.reason, self.run.message) = (None, None, None);
        }
        changed && self.run.settled.is_none()
    }

    fn show_waiting(&mut self) {
        let cause = match (self.agenda.due, self.agenda.next_run_at) {
            _ if self.scheduling.suspend => Reason::Suspended.because("spec.suspend is true"),
            (None, next) => Reason::Scheduled.because(format!("the next run is at {}", next.unwrap_or_default())),
            (Some(_), _) => {
                Reason::Starting.because(format!("the test has changed; waiting for run {} to stop", self.run.number))
            }
        };
        match self.agenda.due {
            Some(_) => self.decision.status.show_unfinished(Phase::Pending, &cause, self.now),
            None => self.decision.status.show_idle(&cause, self.now),
        }
    }

    /// However many times have been missed, they make one run.
    pub(super) fn begin_if_due(&mut self) {
        let is_time = self.role == Role::Scheduler && self.agenda.next_run_at.is_some_and(|next| next <= self.now);
        if !self.scheduling.suspend && (self.agenda.due.is_some() || is_time) {
            let scheduled = self.agenda.due.take().is_none();
            self.pass_missed_times();
            self.begin(scheduled);
        }
    }

    /// Times that come while a run is under way are skipped.
    pub(super) fn pass_missed_times(&mut self) {
        if self.agenda.next_run_at.is_some_and(|next| next <= self.now) {
            self.agenda.next_run_at =
                self.scheduling.schedule.as_ref().and_then(|schedule| schedule.next_after(self.now));
        }
    }
}
