//! What a pod's status says about our container. The Job's completion says little, since sidecars outlive it.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStateTerminated, Pod};

use super::job::CONTAINER;
use crate::api::{Cause, Reason};

#[derive(Clone, Debug, PartialEq)]
pub enum Runner<'a> {
    /// With what the run would be reaped for.
    Waiting(Cause),
    Running,
    Ended(&'a ContainerStateTerminated),
    /// The pod failed before its container started.
    Rejected(String),
}

impl Runner<'_> {
    /// Rises as it goes from waiting to ended.
    pub fn progress(&self) -> u8 {
        match self {
            Self::Waiting(_) => 0,
            Self::Running => 1,
            Self::Ended(_) | Self::Rejected(_) => 2,
        }
    }
}

pub fn state(pod: &Pod) -> Runner<'_> {
    let words = |reason: &Option<String>, message: &Option<String>| {
        reason.iter().chain(message).map(String::as_str).collect::<Vec<_>>().join(": ")
    };
    let starting = |message: String| Runner::Waiting(Reason::ContainerNotStarted.because(message));
    let Some(status) = &pod.status else { return starting("the pod is new".into()) };
    let container = status.container_statuses.iter().flatten().find(|container| container.name == CONTAINER);
    let container = container.and_then(|container| container.state.as_ref());
    if let Some(terminated) = container.and_then(|state| state.terminated.as_ref()) {
        return Runner::Ended(terminated);
    }
    if status.phase.as_deref() == Some("Failed") {
        return Runner::Rejected(words(&status.reason, &status.message));
    }
    if container.is_some_and(|state| state.running.is_some()) {
        return Runner::Running;
    }
    if let Some(waiting) = container.and_then(|state| state.waiting.as_ref()) {
        let message = words(&waiting.reason, &waiting.message);
        return match waiting.reason.as_deref() {
            Some(reason) if reason.contains("Image") => Runner::Waiting(Reason::ImageUnavailable.because(message)),
            _ => starting(message),
        };
    }
    match status
        .conditions
        .iter()
        .flatten()
        .find(|condition| condition.type_ == "PodScheduled" && condition.status == "False")
    {
        Some(condition) => Runner::Waiting(Reason::Unschedulable.because(words(&None, &condition.message))),
        None => starting("the pod is starting".into()),
    }
}

pub fn started_at(pod: &Pod) -> Option<Timestamp> {
    let container =
        pod.status.as_ref()?.container_statuses.as_ref()?.iter().find(|container| container.name == CONTAINER)?;
    let state = container.state.as_ref()?;
    let running = state.running.as_ref().and_then(|running| running.started_at.as_ref());
    running.or_else(|| state.terminated.as_ref()?.started_at.as_ref()).map(|time| time.0)
}

/// Why Kubernetes is taking the pod away, if it is.
pub fn removal(pod: &Pod) -> Option<String> {
    let status = pod.status.as_ref();
    let mut conditions = status.into_iter().flat_map(|status| status.conditions.iter().flatten());
    let disruption = conditions.find(|condition| condition.type_ == "DisruptionTarget" && condition.status == "True");
    let eviction = status.filter(|status| status.reason.as_deref() == Some("Evicted"));
    let words = disruption.map(|condition| &condition.message).or(eviction.map(|status| &status.message));
    match words {
        Some(words) => Some(format!("the runner's pod was evicted: {}", words.as_deref().unwrap_or("no reason given"))),
        None => pod.metadata.deletion_timestamp.as_ref().map(|_| "the runner's pod was deleted".to_owned()),
    }
}
