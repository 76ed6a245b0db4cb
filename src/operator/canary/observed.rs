//! All that the decisions about one canary rest on.

use std::time::Duration;

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Pod};
use kube::{Resource, api::ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    api::{CanaryState, CanaryStatus, KafkaCanary},
    operator::observe::StrimziResources,
};

/// The spec is left undecoded, so that a canary whose spec does not decode can still be given a status that says why.
#[derive(Clone, Debug, Default, Resource, Serialize, Deserialize)]
#[resource(inherit = KafkaCanary)]
#[serde(rename_all = "camelCase", default)]
pub struct Canary {
    pub api_version: String,
    pub kind: String,
    pub metadata: ObjectMeta,
    pub spec: Value,
    pub status: CanaryStatus,
}

impl Canary {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub struct Observed {
    pub canary: Canary,
    /// The error is why Strimzi's resources could not be read.
    pub strimzi: Result<StrimziResources, String>,
    /// The Deployment with the name of the canary's, whoever owns it.
    pub deployment: Option<Deployment>,
    /// The Deployment's newest pods, the oldest first.
    pub pods: Vec<ObservedPod>,
    /// For how long the running pod's log has given no state.
    pub silence: Duration,
}

#[derive(Clone, Debug)]
pub struct ObservedPod {
    pub pod: Pod,
    /// The newest state in the container's log. The error is why the log could not be read.
    pub state: Result<Option<CanaryState>, String>,
    /// The last state of the container before its latest restart.
    pub state_before_restart: Option<CanaryState>,
}

impl Observed {
    /// The last state of each process whose log could be read, the oldest process first.
    pub fn states(&self) -> impl Iterator<Item = &CanaryState> {
        self.pods.iter().flat_map(|pod| pod.state_before_restart.iter().chain(pod.state.iter().flatten()))
    }
}
