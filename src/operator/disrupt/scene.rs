//! What the operator sees in the brokers' namespace.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::{
    batch::v1::Job,
    coordination::v1::Lease,
    core::v1::{ContainerStatus, Pod},
};
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, LogParams},
};

use super::{Grant, LABEL, LEASE, jobs};
use crate::{
    api::{
        Run,
        events::{self, Body},
        survey::ClusterSnapshot,
    },
    operator::{
        job,
        observe::since,
        runner::{self, Runner},
    },
};

/// By the clock of the probe's node.
const FRESH_SECONDS: i64 = 3;
const READ_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub lease: Option<Lease>,
    /// All that the grant's selector matches.
    pub brokers: Vec<Pod>,
    pub has_probe: bool,
    /// Those of the probe and of the signals.
    pub helpers: Vec<Pod>,
    /// The probe's latest, if it is fresh.
    pub sighting: Option<ClusterSnapshot>,
}

/// The state of a probe that has not ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProbeState {
    /// Its pod has not started, or has no recent report in its log.
    NotReporting,
    /// `age` is the time since its container started.
    Reporting { age: Duration },
}

impl Scene {
    /// An error is words for the status: it must not stop the run from being followed and ended.
    pub async fn read(client: &Client, grant: &Grant, run: Option<&Run>) -> Result<Self, String> {
        let read = tokio::time::timeout(READ_TIMEOUT, Self::try_read(client, grant, run)).await;
        let read = read.map_err(|error| error.to_string()).and_then(|read| read.map_err(super::act::words));
        read.map_err(|words| format!("the operator cannot read namespace {}: {words}", grant.namespace))
    }

    async fn try_read(client: &Client, grant: &Grant, run: Option<&Run>) -> kube::Result<Self> {
        let lease = Api::<Lease>::namespaced(client.clone(), &grant.namespace).get_opt(LEASE).await?;
        let Some(run) = run else { return Ok(Self { lease, ..Self::default() }) };
        let pods = Api::<Pod>::namespaced(client.clone(), &grant.namespace);
        let helpers = pods.list(&ListParams::default().labels(&format!("{LABEL}={}", run.id))).await?.items;
        let has_probe =
            Api::<Job>::namespaced(client.clone(), &grant.namespace).get_opt(&jobs::probe_name(run)).await?.is_some();
        let mut scene = Self { lease, has_probe, helpers, ..Self::default() };
        if let Some(probe) = scene.pod_of(&jobs::probe_name(run)).filter(|pod| runner::state(pod) == Runner::Running) {
            let recent = LogParams {
                container: Some(job::CONTAINER.into()),
                since_seconds: Some(FRESH_SECONDS),
                ..LogParams::default()
            };
            // A node that does not answer must not keep the Lease from being renewed, or a broker from being thawed.
            let log = tokio::time::timeout(READ_TIMEOUT / 2, pods.logs(&probe.name_any(), &recent)).await;
            let mut events = events::read_log(&log.ok().and_then(Result::ok).unwrap_or_default(), 0);
            scene.sighting =
                events.pop().and_then(|event| if let Body::ClusterSnapshot(it) = event.body { Some(it) } else { None });
        }
        scene.brokers = pods.list(&ListParams::default().labels(&grant.selector)).await?.items;
        Ok(scene)
    }

    fn pod_of(&self, job: &str) -> Option<&Pod> {
        self.helpers.iter().find(|pod| pod.labels().get("batch.kubernetes.io/job-name").is_some_and(|name| name == job))
    }

    /// The probe's latest, or why there is none.
    pub fn sighting(&self, run: &Run) -> Result<&ClusterSnapshot, String> {
        self.sighting.as_ref().ok_or_else(|| {
            format!(
                "the probe has no news: {}",
                self.fate_of(&jobs::probe_name(run)).unwrap_or("it is silent, or its log cannot be read".into())
            )
        })
    }

    /// `None` once the probe has ended.
    pub fn probe_state(&self, run: &Run, now: Timestamp) -> Option<ProbeState> {
        let pod = self.pod_of(&jobs::probe_name(run));
        match pod.map(runner::state) {
            Some(Runner::Ended(_) | Runner::Rejected(_)) => None,
            _ if self.sighting.is_none() => Some(ProbeState::NotReporting),
            _ => Some(ProbeState::Reporting { age: since(Some(runner::started_at(pod?)?), now) }),
        }
    }

    /// What keeps the pod on a victim's node from signalling it.
    pub fn signal_trouble(&self, run: &Run, strike: usize, broker: i32) -> Option<String> {
        self.fate_of(&jobs::signal_name(run, strike, broker))
            .map(|fate| format!("the pod on the node of broker {broker} failed: {fate}"))
    }

    pub fn is_signalling(&self, run: &Run) -> bool {
        let is_running = |pod: &&Pod| runner::state(pod) == Runner::Running;
        self.helpers.iter().filter(is_running).any(|pod| Some(pod) != self.pod_of(&jobs::probe_name(run)))
    }

    /// `None` for a helper that runs, or has ended well.
    fn fate_of(&self, job: &str) -> Option<String> {
        let Some(pod) = self.pod_of(job) else { return Some(format!("Job {job} has no pod")) };
        let last = container_of(pod, Some(job::CONTAINER)).and_then(|it| it.last_state.as_ref()?.terminated.as_ref());
        match (last, runner::state(pod)) {
            (Some(ended), _) | (_, Runner::Ended(ended)) => ended.message.clone().filter(|_| ended.exit_code != 0),
            (_, Runner::Waiting(cause)) => Some(cause.message),
            (_, Runner::Rejected(words)) => Some(words),
            (_, Runner::Running) => None,
        }
    }
}

/// The one of this name, or else `kafka`, or else the first.
pub fn container_of<'a>(pod: &'a Pod, name: Option<&str>) -> Option<&'a ContainerStatus> {
    let named = |name: &str| pod.status.as_ref()?.container_statuses.as_ref()?.iter().find(|it| it.name == name);
    name.map_or_else(|| named("kafka").or_else(|| named(&pod.spec.as_ref()?.containers.first()?.name)), named)
}

/// Who has it, and how long ago they renewed it. `None` if it has expired.
pub fn lease_holder(lease: &Lease, now: Timestamp) -> Option<(&str, Duration)> {
    let spec = lease.spec.as_ref()?;
    let age = since(Some(spec.renew_time.as_ref()?.0), now);
    (age.as_secs() < spec.lease_duration_seconds?.unsigned_abs().into())
        .then_some((spec.holder_identity.as_deref()?, age))
}
