//! The reads in the brokers' namespace.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::api::{batch::v1::Job, coordination::v1::Lease, core::v1::Pod};
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, LogParams},
};

use super::{agent_calls, lease, writes::obstacle};
use crate::{
    api::{
        Run,
        events::{self, Body},
        network::AgentReport,
        survey::ClusterSnapshot,
    },
    operator::{
        grant::{Grant, Signals},
        pod_refusal::PodRefusal,
        pod_status::{self, ContainerState},
        resources::{
            disruption_jobs::{probe_name, signal_name},
            metadata::DISRUPTION_LABEL,
            pod::CONTAINER,
        },
    },
};

/// An older snapshot is ignored. Its age is measured by the clock of the probe's node.
const MAX_SNAPSHOT_AGE_SECONDS: i64 = 3;
const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Until the runner has started, only `lease` is read.
#[derive(Clone, Debug, Default)]
pub struct BrokerNamespace {
    pub lease: Option<Lease>,
    /// The pods that the grant's selector matches.
    pub brokers: Vec<Pod>,
    /// The other pods that its `controllerSelector` matches.
    pub controllers: Vec<Pod>,
    pub has_probe_job: bool,
    /// The pods of the run's health probe and signal Jobs.
    pub job_pods: Vec<Pod>,
    /// For each of those Jobs whose pod was refused, by the Job's name.
    pub pod_refusals: BTreeMap<String, PodRefusal>,
    /// The health probe's latest snapshot, if it is recent.
    pub snapshot: Option<ClusterSnapshot>,
    /// The network agents' latest reports, by injection number and node id.
    pub agent_reports: BTreeMap<(usize, i32), AgentReport>,
}

impl BrokerNamespace {
    /// An error is a message for the status. It must not stop the run from being followed and ended.
    pub async fn read(client: &Client, grant: &Grant, run: &Run) -> Result<Self, String> {
        let why = match tokio::time::timeout(READ_TIMEOUT, Self::try_read(client, grant, run)).await {
            Ok(Ok(namespace)) => return Ok(namespace),
            Ok(Err(error)) => obstacle(error).message().to_owned(),
            Err(_) => "the API server did not respond in time".to_owned(),
        };
        Err(format!("the operator cannot read namespace {}: {why}", grant.namespace))
    }

    async fn try_read(client: &Client, grant: &Grant, run: &Run) -> kube::Result<Self> {
        let leases = Api::<Lease>::namespaced(client.clone(), &grant.namespace);
        let jobs = Api::<Job>::namespaced(client.clone(), &grant.namespace);
        let pods = Api::<Pod>::namespaced(client.clone(), &grant.namespace);

        let mut namespace = Self { lease: leases.get_opt(lease::NAME).await?, ..Self::default() };
        if run.started_at.is_none() {
            return Ok(namespace);
        }
        let of_run = ListParams::default().labels(&format!("{DISRUPTION_LABEL}={}", run.id));
        namespace.job_pods = pods.list(&of_run).await?.items;
        namespace.has_probe_job = jobs.get_opt(&probe_name(run)).await?.is_some();
        for job in expected_jobs(grant, run) {
            if namespace.has_probe_job && namespace.pod_of_job(&job).is_none() {
                let refusal = PodRefusal::read(client, &grant.namespace, &format!("regarding.name={job}")).await?;
                namespace.pod_refusals.extend(refusal.map(|refusal| (job, refusal)));
            }
        }
        if let Some(probe) = namespace.pod_of_job(&probe_name(run))
            && pod_status::state(probe) == ContainerState::Running
        {
            namespace.snapshot = latest_snapshot(&pods, probe).await;
        }
        namespace.agent_reports = agent_calls::read_reports(&pods, run).await;
        namespace.brokers = pods.list(&ListParams::default().labels(&grant.selector)).await?.items;
        if let Some(selector) = &grant.controller_selector {
            namespace.controllers = pods.list(&ListParams::default().labels(selector)).await?.items;
            namespace.controllers.retain(|pod| namespace.brokers.iter().all(|broker| broker.uid() != pod.uid()));
        }
        Ok(namespace)
    }

    /// Why one of the run's Jobs will never have a pod.
    pub fn permanent_refusal(&self) -> Option<String> {
        let refusal = self.pod_refusals.values().find(|refusal| refusal.is_permanent())?;
        Some(refusal.explain("pod.resources of the install's disruptions"))
    }

    pub fn pod_of_job(&self, job: &str) -> Option<&Pod> {
        self.job_pods
            .iter()
            .find(|pod| pod.labels().get("batch.kubernetes.io/job-name").is_some_and(|name| name == job))
    }
}

/// The names of the health probe's Job, and of the signal Jobs that an unconfirmed injection may have.
fn expected_jobs(grant: &Grant, run: &Run) -> Vec<String> {
    let mut jobs = vec![probe_name(run)];
    let injections = run.disruptions.as_ref().map_or(&[][..], |status| &status.injections);
    if grant.signals == Signals::Node
        && let Some(last) = injections.last().filter(|last| last.proof.is_none())
    {
        jobs.extend(last.targets.iter().map(|target| signal_name(run, injections.len(), target.broker)));
    }
    jobs
}

async fn latest_snapshot(pods: &Api<Pod>, probe: &Pod) -> Option<ClusterSnapshot> {
    let recent = LogParams {
        container: Some(CONTAINER.into()),
        since_seconds: Some(MAX_SNAPSHOT_AGE_SECONDS),
        ..LogParams::default()
    };
    // An unresponsive node must not keep the Lease from being renewed, or a frozen broker from being resumed.
    let log = tokio::time::timeout(READ_TIMEOUT / 2, pods.logs(&probe.name_any(), &recent)).await.ok()?.ok()?;
    match events::read_log(&log, 0).pop()?.body {
        Body::ClusterSnapshot(snapshot) => Some(snapshot),
        _ => None,
    }
}
