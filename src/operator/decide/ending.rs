//! Whether a run is over, and how. The runner's own result comes before anything that Kubernetes says.

use std::time::Duration;

use k8s_openapi::api::core::v1::ContainerStateTerminated;
use kube::ResourceExt;

use super::Step;
use crate::{
    api::{Cause, Command, HumanDuration, Leftover, LeftoverKind, Outcome, Reason, events::progress_interval, text},
    operator::{
        Role,
        archive::Archive,
        job,
        observe::{Log, Refusal, since},
        runner::{self, Runner},
    },
    plan::names,
};

/// How long to keep trying for the whole result, before settling for the termination message.
pub(super) const LOG_PATIENCE: Duration = Duration::from_secs(20);

impl Step<'_> {
    pub(super) fn ending(&mut self, result: Option<Outcome>, archive: &Archive) -> Option<Outcome> {
        let ended = match self.observed.pod.as_ref().map(runner::state) {
            Some(Runner::Ended(ended)) if self.observed.crew.is_empty() => Some(ended),
            _ => None,
        };
        let result = match (result, ended.and_then(|ended| brief(ended).zip(Some(ended)))) {
            (Some(result), _) => Some(result),
            (None, Some((_, ended))) if self.may_yet_read_log(ended) => return None,
            (None, brief) => brief.map(|(brief, _)| brief),
        };
        if let Some(result) = result {
            let cause = match result.cause.reason {
                Reason::Interrupted => self.removal(),
                Reason::Cancelled => self.cancellation(),
                _ => None,
            };
            // A runner that panicked outside its run has not said what it left.
            let is_bare = result.cause.reason == Reason::RunnerFailed && result.figures.cluster.is_none();
            let leftovers = if is_bare { self.possible_leftovers() } else { result.leftovers };
            return Some(Outcome { cause: cause.unwrap_or(result.cause), leftovers, ..result });
        }
        let cause = self.removal().or_else(|| ended.map(crash)).or_else(|| self.non_start()).or_else(|| self.reap())?;
        let figures = archive.latest_progress().map(|progress| progress.figures.clone()).unwrap_or_default();
        Some(Outcome { cause, figures, leftovers: self.possible_leftovers() })
    }

    fn may_yet_read_log(&self, ended: &ContainerStateTerminated) -> bool {
        let waited = ended.finished_at.as_ref().map_or(LOG_PATIENCE, |time| since(Some(time.0), self.now));
        matches!(self.observed.log, Log::Unreadable(_)) && waited < LOG_PATIENCE && self.removal().is_none()
    }

    fn cancellation(&self) -> Option<Cause> {
        let how =
            if self.run.superseded.is_some() { "the test changed" } else { "the cancel annotation named this run" };
        (self.wanted() == Some(Command::Cancel)).then(|| Reason::Cancelled.because(how))
    }

    /// Someone, or Kubernetes, has taken the Job or its pod away.
    fn removal(&self) -> Option<Cause> {
        let uid = self.run.job_uid.as_ref()?;
        let job = self
            .observed
            .job
            .as_ref()
            .filter(|job| job.uid().as_ref() == Some(uid) && job.metadata.deletion_timestamp.is_none());
        let Some(job) = job else { return Some(Reason::JobDeleted.because("the run's Job was deleted")) };
        if job::condition(job, &["FailureTarget", "Failed"]) == Some("DeadlineExceeded") {
            return Some(
                self.hindrance().unwrap_or_else(|| Reason::DeadlineExceeded.because("the Job passed its deadline")),
            );
        }
        let gone = "the runner's pod is gone".to_owned();
        let words = match &self.observed.pod {
            _ if !self.observed.crew.is_empty() => None,
            Some(pod) if pod.metadata.name != self.run.pod => Some(gone),
            Some(pod) => runner::removal(pod),
            None => (self.run.pod.is_some() || job::condition(job, &["Complete", "FailureTarget", "Failed"]).is_some())
                .then_some(gone),
        };
        words.map(|words| Reason::PodDeleted.because(words))
    }

    /// The runner has not started, and now will not.
    fn non_start(&self) -> Option<Cause> {
        let observed = self.observed;
        match (observed.pod.as_ref().map(runner::state), &observed.refusal) {
            (Some(Runner::Rejected(_)), _) if !observed.crew.is_empty() => None,
            (Some(Runner::Rejected(words)), _) if self.run.started_at.is_some() => {
                Some(Reason::RunnerFailed.because(words))
            }
            (Some(Runner::Rejected(words)), _) => Some(Reason::ContainerNotStarted.because(words)),
            (Some(Runner::Running | Runner::Ended(_)), _) => None,
            (_, Some(Refusal::Invalid(words))) => Some(Reason::InvalidSpec.because(format!("spec.pod: {words}"))),
            _ => self.cancellation().or_else(|| {
                // The install's settings may have changed since the run was recorded.
                let invalid = self.run.job_uid.is_none().then(|| self.plan().err())??;
                Some(Reason::InvalidSpec.because(invalid.0))
            }),
        }
    }

    fn reap(&mut self) -> Option<Cause> {
        let stuck = self.stuck().filter(|_| self.role == Role::Reaper);
        self.decision.reaped = stuck.is_some();
        stuck
    }

    fn stuck(&self) -> Option<Cause> {
        let (observed, run, settings) = (self.observed, &self.run, self.settings);
        if since(run.awaits_kafka_since, self.now) > settings.kafka_timeout {
            let why = run.message.as_ref().or(observed.test.status.message.as_ref())?;
            return Some(
                Reason::KafkaNotReady.because(format!("after {}, {why}", HumanDuration(settings.kafka_timeout))),
            );
        }
        if run.started_at.is_none() {
            // From the release, so that time that the operator was away does not count.
            let released_at = observed.job.as_ref().map(job::released_at);
            let waited = since(released_at.unwrap_or(run.admitted_at), self.now);
            let status = &observed.test.status;
            let shown = run
                .reason
                .zip(run.message.as_ref())
                .or(status.reason.zip(status.message.as_ref()).filter(|_| run.scheduled.is_none()));
            let refused =
                shown.filter(|(reason, _)| *reason == Reason::NoPod).map(|(reason, words)| reason.because(words));
            let Cause { reason, message } = match self.hindrance().or(refused) {
                Some(cause) => cause,
                None => released_at.map(|_| Reason::NoPod.because("the Job has made no pod"))?,
            };
            let message =
                format!("the runner did not start within {}: {message}", HumanDuration(settings.start_timeout));
            return (waited > settings.start_timeout).then(|| reason.because(message));
        }
        let (age, timeout) =
            (since(run.started_at, self.now), Duration::from_secs(run.timeout_seconds.unwrap_or_default()));
        let silence_limit = settings.silence_timeout + progress_interval(age) * 2;
        // A log that cannot be read is not silence.
        if matches!(observed.log, Log::Read(_)) && since(run.heard_at, self.now) > silence_limit {
            let message =
                format!("the runner has said nothing for more than {}", HumanDuration(settings.silence_timeout));
            return Some(Reason::RunnerSilent.because(message));
        }
        let mut message = format!("the runner has not ended, well past the timeout of {}", HumanDuration(timeout));
        if let Log::Unreadable(why) = &observed.log {
            message += &format!("; its log cannot be read: {why}");
        }
        (age > timeout + job::WIND_DOWN * 2).then(|| Reason::DeadlineExceeded.because(message))
    }

    /// With no word from the runner, all that it inherited or may have made counts as left.
    pub(super) fn possible_leftovers(&self) -> Vec<Leftover> {
        let (observed, run) = (self.observed, &self.run);
        let inherited = observed
            .test
            .status
            .leftovers
            .iter()
            .filter(|leftover| leftover.bootstrap_servers == run.bootstrap_servers);
        let may_have_run = match (&observed.pod, &observed.job) {
            _ if run.started_at.is_some() => true,
            (Some(_), _) => observed
                .crew
                .iter()
                .any(|member| member.pod.as_ref().is_none_or(|pod| runner::started_at(pod).is_some())),
            (None, Some(job)) => {
                run.pod.is_some() || job::condition(job, &["Complete", "FailureTarget", "Failed"]).is_some()
            }
            (None, None) => run.job_uid.is_some(),
        };
        let groups = run.groups().chain(&run.input).map(|name| (LeftoverKind::Group, name));
        let topics = run.topic.iter().chain(&run.input).map(|name| (LeftoverKind::Topic, name));
        let own = groups.chain(topics).filter_map(|(kind, name)| {
            let name = Some(name.clone()).filter(|name| may_have_run && names::expiry(name).is_some())?;
            Some(Leftover { kind, name, bootstrap_servers: None, evidence: false })
        });
        inherited.cloned().chain(own).collect()
    }
}

/// The copy of the result that survives the log.
fn brief(ended: &ContainerStateTerminated) -> Option<Outcome> {
    serde_json::from_str(ended.message.as_ref()?).ok()
}

pub(super) fn crash(ended: &ContainerStateTerminated) -> Cause {
    if ended.reason.as_deref() == Some("OOMKilled") {
        return Reason::OutOfMemory
            .because("the runner passed its memory limit: raise spec.pod.resources.limits.memory");
    }
    let lines = ended.message.iter().flat_map(|message| message.lines()).filter(|line| !line.starts_with('@'));
    let lines: Vec<_> = lines.collect();
    let last_words = text::line(&lines[lines.len().saturating_sub(3)..].join(" "), 600);
    let message = format!("the runner ended with exit code {} and no result: {last_words}", ended.exit_code);
    Reason::RunnerFailed.because(message.trim_end_matches([':', ' ']))
}
