//! What the commands that talk to Kubernetes share: finding the cluster as kubectl does, and reading a test.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client, Config,
    api::{ApiResource, DynamicObject},
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::{
    api::{KafkaTest, PastRun, Report, Status},
    operator::archive::Archive,
};

pub const POLL: Duration = Duration::from_millis(500);
/// Failed reads in a row that a wait outlasts, such as those of an API server that is being upgraded.
const READ_RETRIES: u32 = 240;
/// How long a verdict is held back for a clean-up Job. One whose pod cannot start would otherwise hold it for minutes.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, clap::Args)]
pub struct Place {
    /// The namespace [default: the context's]
    #[arg(long, short, value_name = "NAME")]
    pub namespace: Option<String>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig [default: KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl Place {
    pub async fn client(&self) -> anyhow::Result<Client> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let mut config = match (&self.kubeconfig, &self.context) {
            (Some(file), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &options).await?,
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer().await.context("found no Kubernetes cluster; set KUBECONFIG")?,
        };
        config.default_namespace = self.namespace.clone().unwrap_or(config.default_namespace);
        let is_label = config.default_namespace.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        anyhow::ensure!(is_label, "{:?} is not the name of a namespace", config.default_namespace);
        config.read_timeout = Some(Duration::from_secs(30));
        Ok(Client::try_from(config)?)
    }
}

pub fn tests(client: &Client, namespace: &str) -> Api<DynamicObject> {
    Api::namespaced_with(client.clone(), namespace, &ApiResource::erase::<KafkaTest>(&()))
}

/// The API server's own words, without the client's wrapping.
pub fn plainly(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow::anyhow!(status.message),
        other => other.into(),
    }
}

/// Whether to try a read again, after so many that failed in a row.
pub fn may_pass(error: &kube::Error, failures: u32) -> bool {
    failures < READ_RETRIES && !matches!(error, kube::Error::Api(it) if matches!(it.code, 401 | 403 | 404))
}

pub fn status_of(test: &DynamicObject) -> Status {
    serde_json::from_value(test.data["status"].clone()).unwrap_or_default()
}

/// A test as it was when it was last read.
pub struct Handle {
    pub api: Api<DynamicObject>,
    pub name: String,
    pub resource: DynamicObject,
}

impl Handle {
    pub async fn open(place: &Place, name: &str) -> anyhow::Result<Self> {
        let client = place.client().await?;
        let api = tests(&client, client.default_namespace());
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
        let name = ["kafkatest/", "kt/"].iter().find_map(|kind| name.strip_prefix(kind)).unwrap_or(name);
        anyhow::ensure!(is_name(name), "{name:?} is not the name of a KafkaTest");
        Ok(Self { resource: api.get(name).await.map_err(plainly)?, api, name: name.to_owned() })
    }

    pub fn status(&self) -> Status {
        status_of(&self.resource)
    }

    pub fn archives(&self) -> Api<ConfigMap> {
        Api::namespaced(self.api.clone().into_client(), self.resource.metadata.namespace.as_deref().unwrap_or_default())
    }

    /// By default the latest that has finished.
    pub fn past(&self, number: Option<u32>) -> anyhow::Result<PastRun> {
        let history = self.status().history;
        let kept: Vec<_> = history.iter().map(|past| past.number).collect();
        history.into_iter().find(|past| number.is_none_or(|number| number == past.number)).with_context(|| match number
        {
            Some(number) if !kept.is_empty() => {
                format!("{} has no finished run {number}; its history has {kept:?}", self.name)
            }
            _ => format!("no run of {0} has finished yet; kafkatest attach {0} follows one", self.name),
        })
    }

    /// A run that was refused has only its status, and so has one for a reader who may not read ConfigMaps.
    pub async fn report(&self, number: Option<u32>) -> anyhow::Result<Report> {
        let (past, status) = (self.past(number)?, self.status());
        let stored = match &past.report {
            Some(name) => self
                .archives()
                .get(name)
                .await
                .map_err(plainly)
                .and_then(|map| Archive::report_in(&map)?.context("it is empty")),
            None => Err(anyhow::anyhow!("it ended as {} before it began", past.reason)),
        };
        let shown = Report::of_status(&self.name, Some(self.resource.data["spec"].clone()), status)
            .filter(|it| it.run.number == past.number);
        let report = match (stored, shown) {
            (Err(error), Some(shown)) => {
                past.report.inspect(|_| {
                    super::print_stderr(&format!(
                        "note: this is only the status, since the report cannot be read: {error}"
                    ))
                });
                Ok(shown)
            }
            (stored, _) => stored.with_context(|| format!("run {} of {} has no report", past.number, self.name)),
        };
        let mut report = report?;
        report.update_leftovers(&self.status());
        Ok(report)
    }

    /// Waits for the run's clean-up Job, if it has one, so that the report lists only what stays in Kafka.
    pub async fn await_cleanup(&mut self, report: &mut Report) {
        if !report.needs_cleanup() || !report.is_cleanup_pending() {
            return;
        }
        let number = report.run.number;
        let is_over =
            |status: &Status| status.run.as_ref().is_none_or(|run| run.number != number || run.has_finished_cleanup());
        // If the wait fails, the verdict still stands, and the report says that the clean-up is pending.
        if let Ok(Ok(status)) = tokio::time::timeout(CLEANUP_TIMEOUT, self.wait(is_over)).await {
            report.update_leftovers(&status);
        }
    }

    /// Waits for a status of the present spec. It fails if the spec changes, since the answer would be another test's.
    pub async fn wait(&mut self, holds: impl Fn(&Status) -> bool) -> anyhow::Result<Status> {
        let (uid, mut identity, mut failures) = (self.resource.metadata.uid.clone(), None, 0);
        let generation = self.resource.metadata.generation;
        loop {
            let (status, now) = (self.status(), &self.resource.metadata);
            anyhow::ensure!(now.uid == uid, "{} was deleted and made again", self.name);
            if Some(status.observed_generation) == now.generation {
                let hash = status.scheduling.as_ref().map(|agenda| agenda.spec_hash.clone());
                identity = identity.or(hash.clone().filter(|_| now.generation == generation));
                anyhow::ensure!(identity == hash, "{} was edited meanwhile", self.name);
                if holds(&status) {
                    return Ok(status);
                }
            }
            tokio::time::sleep(POLL).await;
            match self.api.get(&self.name).await {
                Ok(resource) => (self.resource, failures) = (resource, 0),
                Err(kube::Error::Api(status)) if status.is_not_found() => anyhow::bail!("{} was deleted", self.name),
                Err(error) if may_pass(&error, failures) => failures += 1,
                Err(error) => return Err(plainly(error)),
            }
        }
    }
}
