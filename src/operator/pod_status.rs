//! What a pod's status says about our container. The Job's completion says little, because sidecars outlive it.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod};
use kube::ResourceExt;

use super::resources::pod::CONTAINER;
use crate::api::{COMMAND_ANNOTATION, Cause, Command, Reason, text};

#[derive(Clone, Debug, PartialEq)]
pub enum ContainerState<'a> {
    /// With the cause that the run is given if the container never starts.
    Waiting(Cause),
    Running,
    Exited(&'a ContainerStateTerminated),
    /// The pod failed without an exit code for the container, such as when the kubelet rejects it.
    PodFailed(String),
}

impl ContainerState<'_> {
    pub fn has_ended(&self) -> bool {
        matches!(self, Self::Exited(_) | Self::PodFailed(_))
    }
}

pub fn container<'a>(pod: &'a Pod, name: &str) -> Option<&'a ContainerStatus> {
    pod.status.as_ref()?.container_statuses.as_ref()?.iter().find(|container| container.name == name)
}

/// The status of our own container.
pub fn runner(pod: &Pod) -> Option<&ContainerStatus> {
    container(pod, CONTAINER)
}

/// How our container ended before its latest restart.
pub fn last_exit(pod: &Pod) -> Option<&ContainerStateTerminated> {
    runner(pod)?.last_state.as_ref()?.terminated.as_ref()
}

pub fn state(pod: &Pod) -> ContainerState<'_> {
    let waiting_for = |reason: Reason, message: String| ContainerState::Waiting(reason.because(message));
    let Some(status) = &pod.status else { return waiting_for(Reason::ContainerNotStarted, "the pod is new".into()) };
    let container = runner(pod).and_then(|container| container.state.as_ref());
    if let Some(terminated) = container.and_then(|state| state.terminated.as_ref()) {
        return ContainerState::Exited(terminated);
    }
    if status.phase.as_deref() == Some("Failed") {
        return ContainerState::PodFailed(describe(&status.reason, &status.message));
    }
    if container.is_some_and(|state| state.running.is_some()) {
        return ContainerState::Running;
    }
    if let Some(waiting) = container.and_then(|state| state.waiting.as_ref()) {
        let is_about_image = waiting.reason.as_ref().is_some_and(|reason| reason.contains("Image"));
        let reason = if is_about_image { Reason::ImageUnavailable } else { Reason::ContainerNotStarted };
        return waiting_for(reason, describe(&waiting.reason, &waiting.message));
    }
    let mut conditions = status.conditions.iter().flatten();
    match conditions.find(|condition| condition.type_ == "PodScheduled" && condition.status == "False") {
        Some(condition) => waiting_for(Reason::Unschedulable, condition.message.clone().unwrap_or_default()),
        None => waiting_for(Reason::ContainerNotStarted, "the pod is starting".into()),
    }
}

/// Why a container ended before its work was done. `summary` says how, unless the cause is a lack of memory.
pub fn crash(exit: &ContainerStateTerminated, summary: String) -> Cause {
    if exit.reason.as_deref() == Some("OOMKilled") {
        return Reason::OutOfMemory
            .because("the runner exceeded its memory limit: raise spec.pod.resources.limits.memory");
    }
    let mut message = summary;
    // After a failure the termination message is the end of the log, where the lines of events start with `@`.
    let log = exit.message.as_deref().unwrap_or_default();
    let lines: Vec<_> = log.lines().filter(|line| !line.starts_with('@')).collect();
    let last_lines = text::line(&lines[lines.len().saturating_sub(3)..].join(" "), 600);
    if !last_lines.is_empty() {
        message += &format!(": {last_lines}");
    }
    Reason::RunnerFailed.because(message)
}

pub fn describe(reason: &Option<String>, message: &Option<String>) -> String {
    reason.iter().chain(message).map(String::as_str).collect::<Vec<_>>().join(": ")
}

pub fn started_at(pod: &Pod) -> Option<Timestamp> {
    let state = runner(pod)?.state.as_ref()?;
    let running = state.running.as_ref().and_then(|running| running.started_at.as_ref());
    running.or_else(|| state.terminated.as_ref()?.started_at.as_ref()).map(|time| time.0)
}

/// Why Kubernetes is removing the pod, if it is.
pub fn removal(pod: &Pod) -> Option<String> {
    let status = pod.status.as_ref();
    let mut conditions = status.into_iter().flat_map(|status| status.conditions.iter().flatten());
    let disruption = conditions.find(|condition| condition.type_ == "DisruptionTarget" && condition.status == "True");
    let eviction = status.filter(|status| status.reason.as_deref() == Some("Evicted"));
    match disruption.map(|condition| &condition.message).or(eviction.map(|status| &status.message)) {
        Some(why) => Some(format!("the runner's pod was evicted: {}", why.as_deref().unwrap_or("no reason given"))),
        None => pod.metadata.deletion_timestamp.as_ref().map(|_| "the runner's pod was deleted".to_owned()),
    }
}

/// The latest command that the operator has given the pod.
pub fn command(pod: &Pod) -> Option<Command> {
    Command::from_text(pod.annotations().get(COMMAND_ANNOTATION)?)
}

pub fn worker_index(pod: &Pod) -> Option<u32> {
    pod.annotations().get("batch.kubernetes.io/job-completion-index")?.parse().ok()
}
