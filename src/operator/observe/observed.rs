//! The input of a decision.

use std::collections::BTreeMap;

use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{ConfigMap, Pod},
};
use kube::ResourceExt;

use crate::{
    api::{
        Progress, Run,
        events::{Body, Event},
    },
    disruption::Obstacle,
    operator::{
        archive::Archive,
        broker_pods::BrokerNamespace,
        cache::QueuedRun,
        pod_refusal::PodRefusal,
        pod_status::{self, ContainerState},
        resources::metadata::RUN_LABEL,
        test_object::Test,
    },
};

/// Who reconciles. Only the reaper ends a run for taking too long, and only the scheduler begins a scheduled run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Controller,
    Reaper,
    Scheduler,
}

/// By kind and name.
pub type StrimziResources = BTreeMap<(&'static str, String), serde_json::Value>;

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub test: Test,
    pub job: Option<Job>,
    /// The run's only runner, or each worker by its index. Empty until the run has been admitted.
    pub runners: Vec<Runner>,
    pub cleanup_job: Option<Job>,
    pub cleanup_pod: Option<Pod>,
    pub archive: Archive,
    /// Why the archive's ConfigMap did not decode. `archive` then holds only what could be salvaged.
    pub archive_error: Option<String>,
    /// Why a runner has no pod.
    pub pod_refusal: Option<PodRefusal>,
    /// For a run with disruptions: the brokers' namespace, or why it could not be read.
    pub broker_namespace: Option<Result<BrokerNamespace, String>>,
    /// Read only when a run may be admitted.
    pub strimzi: StrimziResources,
    /// The runs that hold or await a turn. Filled in only when a run may be admitted.
    pub queue: Vec<QueuedRun>,
    /// The result of a write earlier in this reconcile, in the test's namespace.
    pub rejection: Option<Rejection>,
    /// The result of a write earlier in this reconcile, in the brokers' namespace.
    pub failed_broker_write: Option<Obstacle>,
}

#[derive(Clone, Debug, Default)]
pub struct Runner {
    pub pod: Option<Pod>,
    pub log: Log,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Log {
    #[default]
    NotRead,
    Unreadable(String),
    Read(Vec<Event>),
}

/// A write that the API server rejected, with its message.
#[derive(Clone, Debug, PartialEq)]
pub enum Rejection {
    /// Terminal: the run ends.
    JobInvalid(String),
    /// Such as by a quota. The run waits, and tries again until the reaper ends it.
    JobNotAdmitted(String),
    /// The run goes on without an archive.
    Archive(String),
}

impl Observed {
    pub fn set_archive(&mut self, map: &ConfigMap, run: &Run) {
        if map.labels().get(RUN_LABEL) != Some(&run.id) {
            // It is another run's, from before the status was wiped. It gives no verdict, and is overwritten.
            self.archive = Archive { resource_version: map.resource_version(), ..Archive::default() };
            return;
        }
        (self.archive, self.archive_error) = match Archive::from_config_map(map) {
            Ok(archive) => (archive, None),
            Err(error) => (Archive::salvage(map), Some(format!("{error:#}"))),
        };
    }

    pub fn pods(&self) -> impl Iterator<Item = &Pod> {
        self.runners.iter().filter_map(|runner| runner.pod.as_ref())
    }

    /// The first pod that is waiting to start, or else the first that is running, or else the first.
    pub fn least_advanced_pod(&self) -> Option<&Pod> {
        self.pods().min_by_key(|pod| match pod_status::state(pod) {
            ContainerState::Waiting(_) => 0,
            ContainerState::Running => 1,
            ContainerState::Exited(_) | ContainerState::PodFailed(_) => 2,
        })
    }
}

impl Runner {
    /// Empty if the log was not read.
    pub fn events(&self) -> &[Event] {
        if let Log::Read(events) = &self.log { events } else { &[] }
    }

    pub fn events_after(&self, cursor: u64) -> &[Event] {
        let events = self.events();
        &events[events.partition_point(|event| event.seq <= cursor)..]
    }

    pub fn latest_progress(&self) -> Option<&Progress> {
        self.events().iter().rev().find_map(|event| match &event.body {
            Body::Progress(progress) => Some(progress),
            _ => None,
        })
    }

    /// Whether its container runs, in a pod that is not being removed.
    pub fn is_running(&self) -> bool {
        let pod = self.pod.as_ref();
        pod.is_some_and(|pod| pod_status::state(pod) == ContainerState::Running && pod_status::removal(pod).is_none())
    }

    pub fn state(&self) -> Option<ContainerState<'_>> {
        self.pod.as_ref().map(pod_status::state)
    }

    pub fn started_at(&self) -> Option<jiff::Timestamp> {
        pod_status::started_at(self.pod.as_ref()?)
    }
}
