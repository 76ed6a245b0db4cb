//! Reads all that a decision needs. Reads go to the API server and not to a cache. A read that fails ends the
//! reconcile, and is never taken to mean that the object is absent.

mod logs;
mod observed;

use jiff::Timestamp;
use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{ConfigMap, Pod},
};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
};
pub use logs::log_interval;
pub use observed::{Log, Observed, Rejection, Role, Runner, StrimziResources};

use super::{
    broker_pods::BrokerNamespace,
    pod_refusal::PodRefusal,
    pod_status,
    resources::{metadata::RUN_LABEL, run_jobs},
    run_state::RunState,
    settings::Settings,
    test_object::{Test, TestName},
};
use crate::{
    api::{Run, StrimziSpec},
    plan::Plan,
};

/// `None` if the test is deleted or being deleted. Its Jobs and reports are then garbage collected.
pub async fn observe(
    client: &Client,
    settings: &Settings,
    name: &TestName,
    role: Role,
    now: Timestamp,
) -> kube::Result<Option<Observed>> {
    let test = Api::<Test>::namespaced(client.clone(), &name.namespace).get_opt(&name.name).await?;
    let Some(test) = test.filter(|test| test.metadata.deletion_timestamp.is_none()) else { return Ok(None) };
    let run = test.status.run.clone().unwrap_or_default();
    let state = RunState::of(&run);
    let mut observed = Observed { test, ..Observed::default() };

    if state.holds_turn() || state == RunState::CleaningUp {
        read_jobs_and_pods(client, &run, &mut observed).await?;
    }
    if state.is_in_progress() {
        read_archive(client, &run, &mut observed).await?;
        logs::read(client, &run, &mut observed, role, now).await;
        observed.pod_refusal = read_pod_refusal(client, &observed).await?;
    }
    if state != RunState::Settled
        && let Some(disruptions) = &run.disruptions
        && disruptions.released.is_none()
        && let Some(grant) = settings.grant(&disruptions.cluster)
    {
        observed.broker_namespace = Some(BrokerNamespace::read(client, grant, &run).await);
    }
    if state.may_admit()
        && let Ok(plan) = Plan::new(&observed.test.spec)
    {
        let references: Vec<_> = plan.connections().filter_map(|connection| connection.strimzi.as_ref()).collect();
        observed.strimzi = read_strimzi(client, observed.test.namespace(), references).await?;
    }
    Ok(Some(observed))
}

async fn read_jobs_and_pods(client: &Client, run: &Run, observed: &mut Observed) -> kube::Result<()> {
    let job_api = Api::<Job>::namespaced(client.clone(), observed.test.namespace());
    let pod_api = Api::<Pod>::namespaced(client.clone(), observed.test.namespace());
    let of_run = ListParams::default().labels(&format!("{RUN_LABEL}={}", run.id));

    // Jobs first: a pod that their status counts is then certain to be in the list, unless it is gone.
    let mut jobs = job_api.list(&of_run).await?.items;
    let mut pods = pod_api.list(&of_run).await?.items;
    if !jobs.is_empty() && (pods.is_empty() || pods.iter().any(|pod| pod.metadata.deletion_timestamp.is_some())) {
        // A pod may be going because its Job was deleted between the two reads.
        let later = job_api.list(&of_run).await?.items;
        jobs.retain_mut(|job| {
            let Some(same) = later.iter().find(|later| later.uid() == job.uid()) else { return false };
            job.metadata.deletion_timestamp = same.metadata.deletion_timestamp.clone();
            true
        });
    }
    let test_uid = observed.test.metadata.uid.as_ref();
    jobs.retain(|job| job.owner_references().iter().any(|owner| Some(&owner.uid) == test_uid));
    // If there are several candidates, the pod that the status names is used, or else the oldest.
    pods.sort_by_key(|pod| (pod.metadata.name != run.pod, pod.creation_timestamp()));

    let job_named = |name: Option<String>| jobs.iter().find(|job| job.metadata.name == name).cloned();
    let pod_of = |job_uid: Option<String>, worker: Option<u32>| {
        let job_uid = job_uid?;
        let is_of_job = |pod: &Pod| pod.labels().get("batch.kubernetes.io/controller-uid") == Some(&job_uid);
        pods.iter().find(|pod| is_of_job(pod) && pod_status::worker_index(pod) == worker).cloned()
    };
    let runner = |worker| Runner { pod: pod_of(run.job_uid.clone(), worker), log: Log::NotRead };
    observed.job = job_named(run.job.clone());
    observed.runners = match run.workers {
        Some(workers) => (0..workers).map(|index| runner(Some(index))).collect(),
        None => vec![runner(None)],
    };
    observed.cleanup_job = job_named(run.job.as_deref().map(run_jobs::cleanup_name));
    observed.cleanup_pod = pod_of(observed.cleanup_job.as_ref().and_then(Job::uid), None);
    Ok(())
}

async fn read_archive(client: &Client, run: &Run, observed: &mut Observed) -> kube::Result<()> {
    let name = run.report.as_deref().unwrap_or_default();
    let config_maps = Api::<ConfigMap>::namespaced(client.clone(), observed.test.namespace());
    if let Some(map) = config_maps.get_opt(name).await? {
        observed.set_archive(&map, run);
    }
    Ok(())
}

async fn read_pod_refusal(client: &Client, observed: &Observed) -> kube::Result<Option<PodRefusal>> {
    let Some(job) = &observed.job else { return Ok(None) };
    if run_jobs::released_at(job).is_none() || observed.runners.iter().all(|runner| runner.pod.is_some()) {
        return Ok(None);
    }
    let about_job = format!("regarding.uid={}", job.uid().unwrap_or_default());
    PodRefusal::read(client, observed.test.namespace(), &about_job).await
}

pub async fn read_strimzi<'a>(
    client: &Client,
    namespace: &str,
    references: impl IntoIterator<Item = &'a StrimziSpec>,
) -> kube::Result<StrimziResources> {
    let mut resources = StrimziResources::new();
    for strimzi in references {
        for (kind, name) in [("Kafka", Some(&strimzi.kafka)), ("KafkaUser", strimzi.user.as_ref())] {
            if let Some(name) = name
                && let Some(resource) = get_strimzi_resource(client, namespace, kind, name).await?
            {
                resources.insert((kind, name.clone()), serde_json::json!(resource));
            }
        }
    }
    Ok(resources)
}

/// Tries each API version. If Strimzi is not installed, the resource looks missing.
async fn get_strimzi_resource(
    client: &Client,
    namespace: &str,
    kind: &str,
    name: &str,
) -> kube::Result<Option<DynamicObject>> {
    for version in ["v1", "v1beta2"] {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("kafka.strimzi.io", version, kind));
        match Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource).get(name).await {
            Err(kube::Error::Api(status)) if status.code == 404 => {}
            found => return found.map(Some),
        }
    }
    Ok(None)
}
