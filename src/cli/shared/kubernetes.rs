//! Connects to the Kubernetes API server as kubectl does, and classifies its errors.

use std::{path::PathBuf, time::Duration};

use anyhow::ensure;
use kube::{
    Api, Client, Config,
    api::{ApiResource, DynamicObject},
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::api::{KafkaTest, Status};

pub const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A wait survives this many failed reads in a row: two minutes, enough for an API server to be upgraded.
const MAX_READ_FAILURES: u32 = 240;
const READ_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, clap::Args)]
pub struct KubeOptions {
    /// The namespace [default: that of the context]
    #[arg(long, short, value_name = "NAME")]
    pub namespace: Option<String>,
    /// The kubeconfig context [default: the current context]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig file [default: KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl KubeOptions {
    pub async fn client(&self) -> anyhow::Result<Client> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let mut config = match (&self.kubeconfig, &self.context) {
            (Some(file), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &options).await?,
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer()
                .await
                .map_err(|error| anyhow::anyhow!("found no Kubernetes cluster; set KUBECONFIG ({error})"))?,
        };
        if let Some(namespace) = &self.namespace {
            config.default_namespace.clone_from(namespace);
        }
        let namespace = &config.default_namespace;
        let is_valid = namespace.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        ensure!(is_valid, "{namespace:?} is not a valid namespace");
        config.read_timeout = Some(READ_TIMEOUT);
        Ok(Client::try_from(config)?)
    }
}

/// The KafkaTests of a namespace. They are untyped, so that a test with an invalid spec can still be read.
pub fn tests_api(client: &Client, namespace: &str) -> Api<DynamicObject> {
    Api::namespaced_with(client.clone(), namespace, &ApiResource::erase::<KafkaTest>(&()))
}

pub fn status_of(test: &DynamicObject) -> Status {
    serde_json::from_value(test.data["status"].clone()).unwrap_or_default()
}

/// Reduces an API error to the server's message.
pub fn readable_error(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow::anyhow!(status.message),
        other => other.into(),
    }
}

/// Whether to retry a read that has already failed `failures` times in a row.
pub fn should_retry(error: &kube::Error, failures: u32) -> bool {
    let is_permanent = matches!(error, kube::Error::Api(status) if matches!(status.code, 401 | 403 | 404));
    !is_permanent && failures < MAX_READ_FAILURES
}
