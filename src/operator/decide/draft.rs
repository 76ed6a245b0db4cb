//! A decision, and the draft of it that the other files of `decide` fill in.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{ConfigMap, Pod},
};
use kube::ResourceExt;

use crate::{
    api::{CANCEL_ANNOTATION, Cause, Command, FINISH_ANNOTATION, Figures, Phase, Run, ScheduleStatus, Status, text},
    operator::{
        archive::Archive,
        broker_pods::BrokerWrite,
        observe::{Observed, Rejection, Role},
        pod_status,
        resources::metadata,
        run_state::RunState,
        settings::Settings,
    },
    plan::{Invalid, Plan, schedule::Scheduling},
};

/// A write in the test's namespace.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    CreateJob(Box<Job>),
    ReleaseJob { name: String, uid: String, at: Timestamp },
    DeleteJob(String),
    Command { pod: String, command: Command },
    StoreArchive(Box<ConfigMap>),
    DeleteArchive(String),
}

/// The writes are made in the order of these fields.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    pub broker_writes: Vec<BrokerWrite>,
    pub effects: Vec<Effect>,
    pub status: Status,
    /// When to reconcile again, even if nothing changes.
    pub requeue_after: Option<Duration>,
    /// Whether the reaper has ended the run.
    pub reaped: bool,
}

pub struct Draft<'a> {
    pub observed: &'a Observed,
    pub settings: &'a Settings,
    pub role: Role,
    pub now: Timestamp,
    /// The spec's scheduling fields.
    pub scheduling: Scheduling,
    /// This becomes `status.scheduling`.
    pub schedule_status: ScheduleStatus,
    /// This becomes `status.run`. Its number is 0 if the test has had no run.
    pub run: Run,
    pub decision: Decision,
}

impl<'a> Draft<'a> {
    pub fn new(observed: &'a Observed, settings: &'a Settings, role: Role, now: Timestamp) -> Self {
        let test = &observed.test;
        let mut status = test.status.clone();
        status.observe(test.metadata.generation.unwrap_or_default());
        // A mistake in the scheduling fields must not cost any history.
        let keep_all = Scheduling { history_limit: usize::MAX, ..Scheduling::default() };
        Self {
            observed,
            settings,
            role,
            now,
            scheduling: Scheduling::new(&test.spec).unwrap_or(keep_all),
            schedule_status: status.scheduling.take().unwrap_or_default(),
            run: status.run.take().unwrap_or_default(),
            decision: Decision { status, ..Decision::default() },
        }
    }

    pub fn finish(mut self) -> Decision {
        self.decision.status.scheduling = Some(self.schedule_status);
        self.decision.status.run = (self.run.number > 0).then_some(self.run);
        self.decision
    }

    pub fn state(&self) -> RunState {
        RunState::of(&self.run)
    }

    /// The plan of the test's present spec. While the run is of that spec, it has the run's settings from Strimzi.
    pub fn plan(&self) -> Result<Plan, Invalid> {
        let spec = &self.observed.test.spec;
        if self.run.superseded.is_some() || self.state() == RunState::Settled {
            self.settings.allowed_plan(spec)
        } else {
            self.settings.allowed_plan(&self.run.resolve(spec))
        }
    }

    /// What the user has asked of this run, by an annotation or by editing the spec.
    pub fn user_command(&self) -> Option<Command> {
        let names_this_run = |key: &str| {
            let value = self.observed.test.annotations().get(key).map(|value| value.trim());
            value.is_some_and(|value| value == self.run.number.to_string() || value == self.run.id)
        };
        if self.run.superseded.is_some() || names_this_run(CANCEL_ANNOTATION) {
            return Some(Command::Cancel);
        }
        names_this_run(FINISH_ANNOTATION).then_some(Command::Finish)
    }

    /// Why the API server would not store the archive.
    pub fn archive_rejection(&self) -> Option<&'a str> {
        if let Some(Rejection::Archive(message)) = &self.observed.rejection { Some(message) } else { None }
    }

    pub fn add_effect(&mut self, effect: Effect) {
        self.decision.effects.push(effect);
    }

    pub fn requeue_within(&mut self, time: Duration) {
        self.decision.requeue_after = Some(self.decision.requeue_after.map_or(time, |other| other.min(time)));
    }

    /// A quota or a policy must not hold a run for ever. Without an archive, the whole log is read each time.
    pub fn store_archive(&mut self, archive: &Archive) {
        if self.archive_rejection().is_none() {
            let name = self.run.report.as_deref().unwrap_or_default();
            let map = archive.to_config_map(metadata::owned(&self.observed.test, &self.run, name));
            self.add_effect(Effect::StoreArchive(Box::new(map)));
        }
    }

    /// Gives the command to a pod, unless the pod has it already or has ended.
    pub fn command(&mut self, pod: &Pod, command: Command) {
        if pod_status::command(pod) != Some(command) && !pod_status::state(pod).has_ended() {
            self.add_effect(Effect::Command { pod: pod.name_any(), command });
        }
    }

    pub fn command_all(&mut self, command: Command) {
        for pod in self.observed.pods() {
            self.command(pod, command);
        }
    }

    /// Shows a run that has not ended. A scheduled run leaves the last verdict in place.
    pub fn show_run(&mut self, phase: Phase, cause: Cause, figures: Figures) {
        let status = &mut self.decision.status;
        if self.run.superseded.is_some() {
            return;
        }
        if self.run.scheduled.is_some() {
            // With no verdict to keep, the status would go on saying when this run is due.
            if status.verdict.is_none() {
                status.figures = figures;
                status.show_idle(&cause, self.now);
            }
            status.phase = Some(phase);
            self.run.reason = Some(cause.reason);
            self.run.message = Some(text::line(&cause.message, text::MESSAGE_LIMIT));
        } else {
            status.figures = figures;
            status.show_unfinished(phase, &cause, self.now);
        }
    }
}
