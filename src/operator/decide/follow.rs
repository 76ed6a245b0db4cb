//! A run in progress: starting its Job, steering its runner, and storing what it says.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::{Effect, Step};
use crate::{
    api::{
        CANCEL_ANNOTATION, Cause, Command, FINISH_ANNOTATION, Outcome, Phase, Reason, Report, Run, STATUS_VIOLATIONS,
        events::{self, Body, Subject},
    },
    judge::disruptions,
    operator::{
        archive::Archive,
        job,
        observe::{Log, Observed, Refusal, log_interval, since},
        runner::{self, Runner},
    },
};

/// How often to look at a run that waits for something that no watch reports.
const PENDING_INTERVAL: Duration = Duration::from_secs(3);

impl Step<'_> {
    pub(super) fn follow(&mut self) {
        let observed = self.observed;
        if let Some(report) = &observed.archive.report {
            self.run.started_at = report.run.started_at;
            return self.conclude(&report.outcome, report.run.finished_at.unwrap_or(self.now));
        }
        if let Some(pod) = observed.pod.as_ref().filter(|_| observed.crew.is_empty()) {
            self.run.pod.get_or_insert_with(|| pod.name_any());
            self.run.started_at = self.run.started_at.or(runner::started_at(pod));
        }
        let mut archive = observed.archive.clone();
        let result =
            if observed.crew.is_empty() { self.take_in_events(&mut archive) } else { self.lead_crew(&mut archive) };
        if let Some(outcome) = self.ending(result, &archive) {
            return self.store_report(archive, outcome);
        }
        if self.run.admitted_at.is_none() {
            return self.await_turn(None);
        }
        let doing = self.disrupt(&mut archive);
        if archive != observed.archive {
            self.store(&archive);
        }
        self.start_job();
        self.steer();
        self.show_progress(&archive, doing);
    }

    /// Returns the runner's result, if it has come.
    fn take_in_events(&mut self, archive: &mut Archive) -> Option<Outcome> {
        let Log::Read(log) = &self.observed.log else { return None };
        let mut result = None;
        self.run.heard_at.get_or_insert(self.now);
        for event in events::read_log(log, archive.cursors.first().copied().unwrap_or(0)) {
            (archive.cursors, self.run.heard_at) = (vec![event.seq], Some(self.now));
            match event.body {
                Body::Result(outcome) => result = Some(outcome),
                progress => archive.push(event.at, progress),
            }
        }
        result
    }

    /// A quota or a policy must not hold a run for ever. Its events are then read afresh from its log each time.
    fn archive_refusal(&self) -> Option<&str> {
        if let Some(Refusal::Archive(words)) = &self.observed.refusal { Some(words) } else { None }
    }

    fn store(&mut self, archive: &Archive) {
        if self.archive_refusal().is_some() {
            return;
        }
        let metadata =
            job::child_metadata(&self.observed.test, &self.run, self.run.report.as_deref().unwrap_or_default());
        self.effect(Effect::StoreArchive(Box::new(archive.to_config_map(metadata))));
    }

    fn store_report(&mut self, mut archive: Archive, outcome: Outcome) {
        let test = &self.observed.test;
        let mut outcome = match &self.run.campaign {
            Some(campaign) => disruptions::conclude(
                self.observed.job.as_ref().and_then(job::plan_of).or(self.plan().ok()).as_ref(),
                campaign,
                outcome,
            ),
            None => outcome,
        };
        if let Some(words) = self.archive_refusal() {
            outcome.cause.message += &format!("; the report was not stored: {words}");
        }
        for violation in outcome.figures.violations.iter().take(STATUS_VIOLATIONS) {
            archive.note(self.now, Subject::Violation, violation.to_string());
        }
        archive.push(self.now, Body::Result(outcome.brief()));
        archive.report = Some(Report {
            test: test.name().to_owned(),
            run: Run { finished_at: Some(self.now), ..self.run.clone() },
            verdict: outcome.verdict(),
            outcome: outcome.clone(),
            spec: self.run.superseded.is_none().then(|| test.spec.clone()),
        });
        self.store(&archive);
        self.conclude(&outcome, self.now);
    }

    fn start_job(&mut self) {
        match (&self.observed.job, self.run.job_uid.clone()) {
            (None, None) if self.observed.refusal.is_none() => {
                if let Ok(plan) = self.plan() {
                    self.effect(Effect::CreateJob(Box::new(job::runner(
                        &self.observed.test,
                        &self.run,
                        &plan,
                        self.settings,
                    ))));
                }
            }
            (Some(job), None) => self.run.job_uid = job.uid(),
            (Some(job), Some(uid)) if job::released_at(job).is_none() => {
                self.effect(Effect::ReleaseJob { name: job.name_any(), uid, at: self.now });
            }
            _ => {}
        }
    }

    /// What the user wants of this run.
    pub(super) fn wanted(&self) -> Option<Command> {
        let annotations = self.observed.test.annotations();
        let names_run = |key| {
            annotations
                .get(key)
                .is_some_and(|run| [&self.run.number.to_string(), &self.run.id].iter().any(|name| *name == run.trim()))
        };
        if self.run.superseded.is_some() || names_run(CANCEL_ANNOTATION) {
            return Some(Command::Cancel);
        }
        names_run(FINISH_ANNOTATION).then_some(Command::Finish)
    }

    fn steer(&mut self) {
        if let Some(command) = self.wanted() {
            self.command(command);
        }
    }

    /// Tells every worker that can still hear.
    pub(super) fn command(&mut self, command: Command) {
        let Observed { pod, crew, .. } = self.observed;
        for pod in pod.iter().filter(|_| crew.is_empty()).chain(crew.iter().filter_map(|member| member.pod.as_ref())) {
            self.command_one(pod, command);
        }
    }

    pub(super) fn command_one(&mut self, pod: &Pod, command: Command) {
        if job::command_of(pod) != Some(command) && matches!(runner::state(pod), Runner::Waiting(_) | Runner::Running) {
            self.effect(Effect::Command { pod: pod.name_any(), command });
        }
    }

    /// What keeps the runner from starting: the cause that it would be reaped for.
    pub(super) fn hindrance(&self) -> Option<Cause> {
        let observed = self.observed;
        match (observed.pod.as_ref().map(runner::state), &observed.refusal, &observed.no_pod) {
            (Some(Runner::Waiting(cause)), ..) => Some(cause),
            (Some(_), _, None) => None,
            (None, Some(Refusal::ForNow(words) | Refusal::Invalid(words)), _) => {
                Some(Reason::NoPod.because(format!("the Job was refused: {words}")))
            }
            (_, _, words) => words.as_ref().map(|words| Reason::NoPod.because(words)),
        }
    }

    fn show_progress(&mut self, archive: &Archive, disruption: Option<String>) {
        let (phase, mut cause) = if self.run.started_at.is_some() {
            let interval = log_interval(&self.run, self.now);
            let wait = interval.saturating_sub(since(self.run.heard_at, self.now));
            self.wake_within(if wait.is_zero() { interval } else { wait });
            let progress = archive.latest_progress();
            (
                Phase::Running,
                progress.map_or(Reason::Preparing.because("connecting"), |progress| progress.cause.clone()),
            )
        } else {
            self.wake_within(PENDING_INTERVAL);
            // A pod on its way up passes through states that are not worth a write.
            let is_slow = since(self.run.admitted_at, self.now) > PENDING_INTERVAL * 3;
            let hindrance = self.hindrance().filter(|cause| is_slow || cause.reason != Reason::ContainerNotStarted);
            (Phase::Pending, hindrance.unwrap_or(Reason::Starting.because("starting the runner")))
        };
        cause.message.extend(disruption.map(|doing| format!("; {doing}")));
        let is_no_run = |run: &&String| !run.trim().bytes().all(|byte| byte.is_ascii_hexdigit()) || run.is_empty();
        for key in [CANCEL_ANNOTATION, FINISH_ANNOTATION] {
            if self.observed.test.annotations().get(key).filter(is_no_run).is_some() {
                cause.message += &format!("; {key} names no run: this one is {}", self.run.number);
            }
        }
        let figures = archive.latest_progress().map(|progress| progress.figures.clone().for_status());
        self.show_run(phase, cause, figures.unwrap_or_default());
    }
}
