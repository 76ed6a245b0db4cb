//! Connects to the Kubernetes API server as kubectl does, and classifies its errors.

use std::{path::PathBuf, time::Duration};

use anyhow::{anyhow, ensure};
use kube::{
    Api, Client, Config,
    api::{ApiResource, DynamicObject},
    config::Kubeconfig,
};

use super::kubeconfig;
use crate::api::{KafkaTest, Status};

pub const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A wait survives this many failed reads in a row: two minutes, enough for an API server to be upgraded.
const MAX_READ_FAILURES: u32 = 240;
const READ_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Default, clap::Args)]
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
        let mut config = self.config().await?;
        if let Some(namespace) = &self.namespace {
            config.default_namespace.clone_from(namespace);
        }
        let namespace = &config.default_namespace;
        let is_valid = namespace.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        ensure!(is_valid, "{namespace:?} is not a valid namespace");
        config.read_timeout = Some(READ_TIMEOUT);
        Ok(Client::try_from(config)?)
    }

    /// With no options and no current context, this is the pod's service account.
    pub async fn config(&self) -> anyhow::Result<Config> {
        let found = match (&self.kubeconfig, &self.context) {
            (Some(file), _) => Kubeconfig::read_from(file)?,
            (None, Some(_)) => Kubeconfig::read()?,
            (None, None) => match Kubeconfig::read() {
                Ok(found) if found.current_context.as_ref().is_some_and(|name| !name.is_empty()) => found,
                unusable => {
                    let why = unusable.map_or_else(|error| error.to_string(), |_| "no current context".into());
                    return Config::incluster().map_err(|error| {
                        anyhow!("found no Kubernetes cluster; set KUBECONFIG ({why}; in a pod: {error})")
                    });
                }
            },
        };
        kubeconfig::load(found, self.context.as_ref()).await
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
        kube::Error::Api(status) => anyhow!(status.message),
        other => other.into(),
    }
}

/// Whether to retry a read that has already failed `failures` times in a row.
pub fn should_retry(error: &kube::Error, failures: u32) -> bool {
    let is_permanent = matches!(error, kube::Error::Api(status) if matches!(status.code, 401 | 403 | 404));
    !is_permanent && failures < MAX_READ_FAILURES
}
