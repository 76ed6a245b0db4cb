//! How Kafka is now as far as the canary's pod tells, or why the pod tells nothing. Pure.

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;

use super::{
    deployment,
    observed::{Observed, ObservedPod},
};
use crate::{
    api::{CanaryState, Cause, Reason, text, time::since},
    operator::{
        pod_refusal::PodRefusal,
        pod_status::{self, ContainerState},
        settings::Settings,
    },
};

pub const HEALTHY: &str = "Healthy";
pub const BROKER_DOWN: &str = "BrokerDown";
const PARTITIONS_UNAVAILABLE: &str = "PartitionsUnavailable";

/// After the kubelet rotates a log, the new file has no state for up to a minute.
const EMPTY_LOG_TIMEOUT: Duration = Duration::from_secs(70);
const UNREADABLE_LOG_TIMEOUT: Duration = Duration::from_secs(15);
/// By this age a container has passed its first readiness probe.
const FIRST_PROBE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_NAMED_IDS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    /// Every broker is up, and records come back.
    Healthy,
    /// The canary runs, and sees a problem.
    Unhealthy,
    /// The canary is on its way to running.
    Starting,
    /// The canary does not run, or says nothing.
    NotWatching,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Health {
    pub level: Level,
    pub reason: String,
    pub message: String,
}

impl Health {
    pub fn new(level: Level, cause: Cause) -> Self {
        Self { level, reason: cause.reason.to_string(), message: cause.message }
    }

    fn starting(message: &str) -> Self {
        Self::new(Level::Starting, Reason::Starting.because(message))
    }
}

/// What the status can say of Kafka.
#[derive(Debug)]
pub enum Knowledge<'a> {
    /// The running pod has reported this.
    Reported(&'a CanaryState),
    /// The same process has reported lately, so the status stands.
    Unchanged,
    /// Nothing, for this reason.
    Nothing(Health),
}

/// The pod that runs the Deployment's present spec, or that is about to.
pub fn current_pod(observed: &Observed) -> Option<&ObservedPod> {
    let stored = observed.deployment.as_ref()?;
    let is_live = |it: &&ObservedPod| pod_status::removal(&it.pod).is_none() && deployment::is_current(&it.pod, stored);
    observed.pods.iter().rfind(is_live)
}

pub fn reported_state(observed: &Observed) -> Option<&CanaryState> {
    current_pod(observed)?.state.as_ref().ok()?.as_ref()
}

pub fn restarts(observed: &ObservedPod) -> Option<i32> {
    Some(pod_status::runner(&observed.pod)?.restart_count)
}

/// Whether the canary's container runs, and its log gives no state.
pub fn is_silent(observed: &Observed) -> bool {
    current_pod(observed)
        .is_some_and(|it| pod_status::state(&it.pod) == ContainerState::Running && !matches!(it.state, Ok(Some(_))))
}

pub fn knowledge<'a>(observed: &'a Observed, settings: &Settings, now: Timestamp) -> Knowledge<'a> {
    let Some(current) = current_pod(observed) else { return Knowledge::Nothing(without_pod(observed)) };
    let pod = &current.pod;
    let not_watching = |cause| Knowledge::Nothing(Health::new(Level::NotWatching, cause));
    match (pod_status::state(pod), pod_status::last_exit(pod)) {
        (ContainerState::Running, _) => of_running(observed, current, now),
        (ContainerState::Exited(exit), _) | (ContainerState::Waiting(_), Some(exit)) => {
            let summary = format!("the canary ended with exit code {}", exit.exit_code);
            not_watching(pod_status::crash(exit, summary))
        }
        (ContainerState::PodFailed(why), _) => not_watching(Reason::ContainerNotStarted.because(why)),
        (ContainerState::Waiting(cause), None) => {
            let is_overdue = since(pod.creation_timestamp().map(|time| time.0), now) >= settings.start_timeout;
            if is_overdue || cause.reason == Reason::ImageUnavailable {
                return not_watching(cause);
            }
            Knowledge::Nothing(Health::new(Level::Starting, cause))
        }
    }
}

fn without_pod(observed: &Observed) -> Health {
    let status = observed.deployment.as_ref().and_then(|deployment| deployment.status.as_ref());
    let mut conditions = status.into_iter().flat_map(|status| status.conditions.iter().flatten());
    if let Some(failure) = conditions.find(|it| it.type_ == "ReplicaFailure" && it.status == "True") {
        let refusal = PodRefusal(failure.message.clone().unwrap_or_default());
        return Health::new(Level::NotWatching, Reason::NoPod.because(refusal.explain("spec.pod.resources")));
    }
    Health::starting("waiting for a new pod")
}

fn of_running<'a>(observed: &Observed, current: &'a ObservedPod, now: Timestamp) -> Knowledge<'a> {
    let pod = &current.pod;
    let silent = |why: String| Knowledge::Nothing(Health::new(Level::NotWatching, Reason::RunnerSilent.because(why)));
    let is_ready = pod_status::runner(pod).is_some_and(|container| container.ready);
    if !is_ready && since(pod_status::started_at(pod), now) >= FIRST_PROBE_TIMEOUT {
        return silent(format!("pod {} fails its readiness probe", pod.name_any()));
    }
    let status = &observed.canary.status;
    match &current.state {
        Ok(Some(state)) => Knowledge::Reported(state),
        Ok(None) if observed.silence >= EMPTY_LOG_TIMEOUT => {
            silent(format!("pod {} has stopped logging its state", pod.name_any()))
        }
        Err(why) if observed.silence >= UNREADABLE_LOG_TIMEOUT => {
            silent(format!("the log of pod {} cannot be read: {why}", pod.name_any()))
        }
        _ if status.pod == pod.metadata.name && status.restarts == restarts(current) => Knowledge::Unchanged,
        _ => Knowledge::Nothing(Health::starting("the canary is starting")),
    }
}

pub fn of_state(state: &CanaryState) -> Health {
    let unhealthy = |reason: &str, message| Health { level: Level::Unhealthy, reason: reason.to_owned(), message };
    let down: Vec<_> = state.down_brokers.iter().map(|broker| broker.id).collect();
    let are_some_up = down.len() < state.brokers.len();
    match (&state.problem, state.down_brokers.first()) {
        (Some(problem), first_down) if first_down.is_none() || !are_some_up => {
            Health::new(Level::Unhealthy, problem.clone())
        }
        (problem, Some(first)) => {
            let mut message = format!("{} down", named("broker", &down));
            if down.len() == 1 {
                message += &format!(": {}", first.message);
            }
            if let Some(problem) = problem {
                message += &format!("; {}", problem.message);
            }
            unhealthy(BROKER_DOWN, message)
        }
        _ if !state.unavailable_partitions.is_empty() => {
            let partitions = named("partition", &state.unavailable_partitions);
            unhealthy(PARTITIONS_UNAVAILABLE, format!("{partitions} not acknowledging writes"))
        }
        _ if !state.has_started => Health::starting("waiting for the first record to come back"),
        _ => {
            let brokers = text::counted(state.brokers.len() as u64, "broker");
            Health { level: Level::Healthy, reason: HEALTHY.into(), message: format!("{brokers} up") }
        }
    }
}

/// `broker 2 is`, `brokers 2, 3 are`.
fn named(noun: &str, ids: &[i32]) -> String {
    let listed: Vec<_> = ids.iter().take(MAX_NAMED_IDS).map(i32::to_string).collect();
    let listed = listed.join(", ");
    match ids.len() {
        1 => format!("{noun} {listed} is"),
        ..=MAX_NAMED_IDS => format!("{noun}s {listed} are"),
        count => format!("{noun}s {listed} and {} more are", count - MAX_NAMED_IDS),
    }
}
