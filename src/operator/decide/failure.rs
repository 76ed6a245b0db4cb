//! What Kubernetes says about a run that has given no result: why its Job or a pod ended, or has not started.

use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use kube::ResourceExt;

use super::draft::Draft;
use crate::{
    api::{Cause, Command, Reason, time::since},
    operator::{
        observe::{Log, Observed, Rejection, Runner},
        pod_refusal::PodRefusal,
        pod_status::{self, ContainerState},
        resources::{job, run_jobs},
    },
};

/// How long to keep trying to read the log of a container that has exited.
const LAST_LOG_TIMEOUT: Duration = Duration::from_secs(20);

/// The Job has been deleted, or has passed its deadline.
pub fn of_job(draft: &Draft) -> Option<Cause> {
    let uid = draft.run.job_uid.as_ref()?;
    let is_live = |job: &&Job| job.uid().as_ref() == Some(uid) && job.metadata.deletion_timestamp.is_none();
    let Some(job) = draft.observed.job.as_ref().filter(is_live) else {
        return Some(Reason::JobDeleted.because("the run's Job was deleted"));
    };
    if !has_passed_deadline(job) {
        return None;
    }
    start_blocker(draft.observed).or(Some(Reason::DeadlineExceeded.because("the Job passed its deadline")))
}

/// Why a runner whose log holds no result will not give one. `None` while it still may.
pub fn of_runner(draft: &Draft, runner: &Runner) -> Option<Cause> {
    if let Some(cause) = pod_removal(draft, runner) {
        return Some(cause);
    }
    match runner.state()? {
        ContainerState::Exited(exit) if !awaits_last_log(draft, runner) => {
            let summary = format!("the runner ended with exit code {} and no result", exit.exit_code);
            Some(pod_status::crash(exit, summary))
        }
        ContainerState::PodFailed(why) if draft.run.started_at.is_some() => Some(Reason::RunnerFailed.because(why)),
        ContainerState::PodFailed(why) => Some(Reason::ContainerNotStarted.because(why)),
        ContainerState::Exited(_) | ContainerState::Waiting(_) | ContainerState::Running => None,
    }
}

/// The runner's pod is being deleted or evicted, or is gone.
pub fn pod_removal(draft: &Draft, runner: &Runner) -> Option<Cause> {
    let run = &draft.run;
    let gone = || "the runner's pod is gone".to_owned();
    let why = match &runner.pod {
        Some(pod) if run.pod.is_some() && pod.metadata.name != run.pod => Some(gone()),
        Some(pod) => pod_status::removal(pod),
        None => {
            let job_had_pods =
                draft.observed.job.as_ref().is_some_and(|job| has_ended_pods(job) && !has_passed_deadline(job));
            (run.pod.is_some() || run.started_at.is_some() || job_had_pods).then(gone)
        }
    };
    why.map(|why| Reason::PodDeleted.because(why))
}

/// The kubelet stops a pod whose `emptyDir` is too large, and says why only after the runner has given its result.
pub fn possible_disk_eviction(draft: &Draft, interruption: &Cause) -> Option<Cause> {
    draft.run.sandbox?;
    Some(interruption.reason.because(format!(
        "{}; the kubelet does that to a sandbox that exceeds the chart's sandbox.diskLimit, {}: see the pod's Events",
        interruption.message,
        bytesize::ByteSize(draft.settings.sandbox.disk_limit_bytes)
    )))
}

/// Whether the runner has just exited, and its log, which may hold its result, could not be read yet.
pub fn awaits_last_log(draft: &Draft, runner: &Runner) -> bool {
    let Some(ContainerState::Exited(exit)) = runner.state() else { return false };
    let is_recent = exit.finished_at.as_ref().is_some_and(|time| since(Some(time.0), draft.now) < LAST_LOG_TIMEOUT);
    is_recent && !matches!(runner.log, Log::Read(_)) && of_job(draft).is_none() && pod_removal(draft, runner).is_none()
}

/// Why a run that still waits for a pod to start must end now.
pub fn before_start(draft: &Draft) -> Option<Cause> {
    let state = draft.observed.least_advanced_pod().map(pod_status::state);
    if !matches!(state, None | Some(ContainerState::Waiting(_))) {
        return None;
    }
    if let Some(Rejection::JobInvalid(why)) = &draft.observed.rejection {
        return Some(Reason::InvalidSpec.because(format!("spec.pod: {why}")));
    }
    if let Some(cause) = cancellation(draft) {
        return Some(cause);
    }
    if let Some(refusal) = draft.observed.pod_refusal.as_ref().filter(|refusal| refusal.is_permanent()) {
        return Some(no_pod(refusal));
    }
    if draft.observed.job.as_ref().is_some_and(|job| run_jobs::released_at(job).is_none() && job::retries(job)) {
        return Some(Reason::NoPod.because(
            "the Job was not started, because it would run the load again after a failure: a policy has changed its \
             backoffLimit, or Kubernetes has the feature gate JobBackoffLimitPerIndex off",
        ));
    }
    if draft.run.job_uid.is_some() {
        return None;
    }
    // The install's settings may have changed since the run was recorded.
    draft.plan().err().map(|invalid| Reason::InvalidSpec.because(invalid.0))
}

pub fn cancellation(draft: &Draft) -> Option<Cause> {
    let how = if draft.run.superseded.is_some() { "the test changed" } else { "the cancel annotation named this run" };
    (draft.user_command() == Some(Command::Cancel)).then(|| Reason::Cancelled.because(how))
}

/// What keeps a runner from starting. If it lasts, the reaper ends the run with this cause.
pub fn start_blocker(observed: &Observed) -> Option<Cause> {
    match (observed.least_advanced_pod().map(pod_status::state), &observed.rejection) {
        (Some(ContainerState::Waiting(cause)), _) => Some(cause),
        (None, Some(Rejection::JobNotAdmitted(why) | Rejection::JobInvalid(why))) => {
            Some(Reason::NoPod.because(format!("the Job was refused: {why}")))
        }
        _ => observed.pod_refusal.as_ref().map(no_pod),
    }
}

fn no_pod(refusal: &PodRefusal) -> Cause {
    Reason::NoPod.because(refusal.explain("spec.pod.resources"))
}

/// Whether the Job's status says that it, or any of its pods, has ended.
pub fn has_ended_pods(job: &Job) -> bool {
    let counts_any = job.status.as_ref().is_some_and(|status| status.failed > Some(0) || status.succeeded > Some(0));
    counts_any || job::condition(job, &["Complete", "FailureTarget", "Failed"]).is_some()
}

fn has_passed_deadline(job: &Job) -> bool {
    job::condition(job, &["FailureTarget", "Failed"]) == Some("DeadlineExceeded")
}
