//! Reads all that a decision needs. Reads go to the API server and not to a cache, and a read that fails ends the
//! reconcile: it is never taken for absence.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Context;
use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{ConfigMap, Pod},
    events::v1::Event,
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, LogParams, ObjectMeta},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Role, Settings, TestName,
    archive::Archive,
    disrupt::{Rebuff, Scene},
    job,
    peers::Peer,
    runner,
};
use crate::api::{
    Command, KafkaTest, Run, Status,
    events::{self, Body},
};
use crate::plan::Plan;

/// Progress reaches the status no more often than this.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);
const MARK_INTERVAL: Duration = Duration::from_secs(1);
const LOG_TIMEOUT: Duration = Duration::from_secs(10);
const LOG_LIMIT_BYTES: i64 = 16 << 20;
const LOGS_AT_ONCE: usize = 4;

/// A KafkaTest whose spec is not decoded yet, so that one that does not decode can be told so.
#[derive(Clone, Debug, Default, Resource, Serialize, Deserialize)]
#[resource(inherit = KafkaTest)]
#[serde(rename_all = "camelCase", default)]
pub struct Test {
    pub api_version: String,
    pub kind: String,
    pub metadata: ObjectMeta,
    pub spec: Value,
    pub status: Status,
}

impl Test {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn full_name(&self) -> TestName {
        TestName { namespace: self.namespace().to_owned(), name: self.name().to_owned() }
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Log {
    #[default]
    NotRead,
    Unreadable(String),
    Read(String),
}

/// Why the API server would not create the Job, or store the report.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    Invalid(String),
    ForNow(String),
    Archive(String),
}

/// One of several workers.
#[derive(Clone, Debug, Default)]
pub struct Member {
    pub pod: Option<Pod>,
    /// Its latest progress, and all its other events. `None` if its log was not read.
    pub events: Option<Vec<events::Event>>,
}

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub test: Test,
    pub job: Option<Job>,
    /// Of several, the one that is least far along.
    pub pod: Option<Pod>,
    /// By index. Empty for a run with one worker.
    pub crew: Vec<Member>,
    pub cleanup_job: Option<Job>,
    pub cleanup_pod: Option<Pod>,
    pub archive: Archive,
    pub log: Log,
    /// The Job controller's words on why there is no pod.
    pub no_pod: Option<String>,
    pub refusal: Option<Refusal>,
    /// The brokers' namespace, for a run that disrupts; or why it could not be read.
    pub scene: Option<Result<Scene, String>>,
    pub rebuff: Option<Rebuff>,
    /// Strimzi's resources, by kind and name. Read only before a run has its turn.
    pub strimzi: BTreeMap<(&'static str, String), Value>,
    /// Other tests' runs that hold or await a turn. Filled in only when this one may need one.
    pub peers: Vec<Peer>,
}

/// How often a running runner's log is read.
pub fn log_interval(run: &Run, now: Timestamp) -> Duration {
    events::progress_interval(since(run.started_at, now)).max(PROGRESS_INTERVAL)
}

/// Zero for a time that is absent or still to come.
pub fn since(time: Option<Timestamp>, now: Timestamp) -> Duration {
    time.and_then(|time| now.duration_since(time).try_into().ok()).unwrap_or_default()
}

/// `None` if the test is gone or going; its Jobs and reports go with it.
pub(super) async fn observe(
    client: &Client,
    settings: &Settings,
    name: &TestName,
    role: Role,
    now: Timestamp,
) -> anyhow::Result<Option<Observed>> {
    let test = Api::<Test>::namespaced(client.clone(), &name.namespace).get_opt(&name.name).await?;
    let Some(test) = test.filter(|test| test.metadata.deletion_timestamp.is_none()) else { return Ok(None) };
    let mut observed = Observed { test, ..Observed::default() };
    if let Some(run) = observed.test.status.run.clone().filter(|run| run.settled.is_none()) {
        let reads = Reads { client, namespace: &name.namespace, run: &run };
        if run.admitted_at.is_some() {
            reads.children(&mut observed).await?;
        }
        if run.finished_at.is_none() {
            reads.news(&mut observed, role, now).await?;
        }
        if let Some(grant) =
            run.campaign.as_ref().filter(|it| it.released.is_none()).and_then(|it| settings.grant(&it.cluster))
        {
            observed.scene = Some(Scene::read(client, grant, run.started_at.and(Some(&run))).await);
        }
    }
    if observed.test.status.run.as_ref().is_none_or(|run| run.admitted_at.is_none() || run.settled.is_some()) {
        for plan in
            Plan::new(&observed.test.spec).iter().flat_map(Plan::connections).filter_map(|it| it.strimzi.as_ref())
        {
            for (kind, resource) in
                [("Kafka", &plan.kafka)].into_iter().chain(plan.user.iter().map(|user| ("KafkaUser", user)))
            {
                observed.strimzi.extend(
                    strimzi(client, &name.namespace, kind, resource).await?.map(|it| ((kind, resource.clone()), it)),
                );
            }
        }
    }
    Ok(Some(observed))
}

/// In whichever version is served. Strimzi that is not installed looks like a resource that is missing.
async fn strimzi(client: &Client, namespace: &str, kind: &str, name: &str) -> kube::Result<Option<Value>> {
    for version in ["v1", "v1beta2"] {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("kafka.strimzi.io", version, kind));
        match Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource).get(name).await {
            Err(kube::Error::Api(status)) if status.code == 404 => {}
            found => return found.map(|found| Some(serde_json::json!(found))),
        }
    }
    Ok(None)
}

struct Reads<'a> {
    client: &'a Client,
    namespace: &'a str,
    run: &'a Run,
}

impl Reads<'_> {
    fn api<K: Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), self.namespace)
    }

    async fn children(&self, observed: &mut Observed) -> kube::Result<()> {
        let (run, test_uid) = (self.run, &observed.test.metadata.uid);
        let of_run = ListParams::default().labels(&format!("{}={}", job::RUN_LABEL, run.id));
        // Jobs first: a pod that their status counts is then certain to be in the list, unless it is gone.
        let mut jobs = self.api::<Job>().list(&of_run).await?.items;
        let mut pods = self.api::<Pod>().list(&of_run).await?.items;
        if !jobs.is_empty() && (pods.is_empty() || pods.iter().any(|pod| pod.metadata.deletion_timestamp.is_some())) {
            // A Job that was deleted between the two reads is why its pod is going.
            let later = self.api::<Job>().list(&of_run).await?.items;
            jobs.retain_mut(|job| {
                let same = later.iter().find(|it| it.uid() == job.uid());
                same.map(|same| job.metadata.deletion_timestamp.clone_from(&same.metadata.deletion_timestamp)).is_some()
            });
        }
        jobs.retain(|job| job.owner_references().iter().any(|owner| Some(&owner.uid) == test_uid.as_ref()));
        pods.sort_by_key(|pod| (pod.metadata.name != run.pod, pod.creation_timestamp()));

        let job_named = |name: Option<String>| jobs.iter().find(|job| job.metadata.name == name).cloned();
        let pods_of = |uid: Option<String>| {
            pods.iter().filter(move |pod| {
                uid.is_some() && pod.labels().get("batch.kubernetes.io/controller-uid") == uid.as_ref()
            })
        };
        observed.job = job_named(run.job.clone());
        observed.pod = pods_of(run.job_uid.clone()).next().cloned();
        observed.cleanup_job = job_named(run.job.as_deref().map(job::cleanup_name));
        observed.cleanup_pod = pods_of(observed.cleanup_job.as_ref().and_then(Job::uid)).next().cloned();
        if let Some(workers) = run.workers {
            let member = |index| Member {
                pod: pods_of(run.job_uid.clone()).find(|pod| job::index_of(pod) == Some(index)).cloned(),
                events: None,
            };
            observed.crew = (0..workers).map(member).collect();
            observed.pod = pods_of(run.job_uid.clone()).min_by_key(|pod| runner::state(pod).progress()).cloned();
        }
        Ok(())
    }

    async fn news(&self, observed: &mut Observed, role: Role, now: Timestamp) -> anyhow::Result<()> {
        let name = self.run.report.as_deref().unwrap_or_default();
        if let Some(map) = self.api::<ConfigMap>().get_opt(name).await? {
            observed.archive = match map.labels().get(job::RUN_LABEL) == Some(&self.run.id) {
                true => Archive::from_config_map(&map).with_context(|| format!("ConfigMap {name} cannot be read"))?,
                // Another run's, from before the status was wiped. It gives no verdict, and is written over.
                false => Archive { resource_version: map.resource_version(), ..Archive::default() },
            };
        }
        match (&observed.pod, &observed.job) {
            (Some(_), _) if !observed.crew.is_empty() => observed.log = self.crew_logs(&mut observed.crew).await,
            (Some(pod), _) => observed.log = self.log(pod, &observed.archive, role, now).await,
            (None, Some(job)) if job::released_at(job).is_some() => observed.no_pod = self.failed_create(job).await?,
            (None, _) => {}
        }
        if let Some(job) =
            observed.job.as_ref().filter(|_| observed.pod.is_some() && observed.crew.iter().any(|it| it.pod.is_none()))
        {
            observed.no_pod = self.failed_create(job).await?;
        }
        Ok(())
    }

    async fn log(&self, pod: &Pod, archive: &Archive, role: Role, now: Timestamp) -> Log {
        let due = self.run.heard_at.is_none() || since(self.run.heard_at, now) >= log_interval(self.run, now);
        // The next strike waits for the runner to confirm its mark.
        let marked = if let Some(Command::Mark(mark)) = job::command_of(pod) { mark.stretch } else { 0 };
        let awaits_mark =
            self.run.campaign.is_some() && archive.latest_progress().and_then(|it| it.stretch) < Some(marked);
        let due = due || awaits_mark && since(self.run.heard_at, now) >= MARK_INTERVAL;
        match runner::state(pod) {
            runner::Runner::Ended(_) => {}
            runner::Runner::Running if due || role == Role::Reaper || runner::removal(pod).is_some() => {}
            _ => return Log::NotRead,
        }
        self.read_log(pod).await
    }

    /// Fills in their events. The result has no text, and says only whether all could be read.
    async fn crew_logs(&self, crew: &mut [Member]) -> Log {
        let reads: Vec<_> = crew.iter_mut().map(|member| self.member_log(member)).collect();
        let unreadable: Vec<_> = futures::stream::iter(reads).buffer_unordered(LOGS_AT_ONCE).collect().await;
        unreadable.into_iter().flatten().next().map_or(Log::Read(String::new()), Log::Unreadable)
    }

    /// Returns why it could not be read.
    async fn member_log(&self, member: &mut Member) -> Option<String> {
        let pod = member.pod.as_ref().filter(|pod| runner::started_at(pod).is_some())?;
        match self.read_log(pod).await {
            Log::Read(log) => {
                let mut events = events::read_log(&log, 0);
                let is_progress = |event: &events::Event| matches!(event.body, Body::Progress(_));
                let latest = events.iter().rfind(|event| is_progress(event)).map(|event| event.seq);
                events.retain(|event| !is_progress(event) || Some(event.seq) == latest);
                member.events = Some(events);
                None
            }
            Log::Unreadable(why) => Some(why),
            Log::NotRead => None,
        }
    }

    async fn read_log(&self, pod: &Pod) -> Log {
        let container = Some(job::CONTAINER.to_owned());
        let params = LogParams { container, limit_bytes: Some(LOG_LIMIT_BYTES), ..LogParams::default() };
        match tokio::time::timeout(LOG_TIMEOUT, self.api::<Pod>().logs(&pod.name_any(), &params)).await {
            Ok(Ok(log)) => Log::Read(log),
            Ok(Err(error)) => Log::Unreadable(error.to_string()),
            Err(_) => Log::Unreadable("the kubelet did not answer".to_owned()),
        }
    }

    async fn failed_create(&self, job: &Job) -> kube::Result<Option<String>> {
        let about_job = format!("regarding.uid={},reason=FailedCreate", job.uid().unwrap_or_default());
        let events = self.api::<Event>().list(&ListParams::default().fields(&about_job)).await?.items;
        // The first, since each later one names another pod and would rewrite the status.
        Ok(events.into_iter().next().and_then(|event| event.note))
    }
}
