//! An administrator's permission to disrupt one Kafka cluster: an entry of the chart's `disruptions`.

use serde::Deserialize;

use crate::{
    api::{Cause, ClusterSpec, PodOptions, Reason},
    plan::Connection,
};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Grant {
    pub name: String,
    /// The namespace of the brokers' pods.
    pub namespace: String,
    /// A label selector that matches the brokers' pods, and no others.
    pub selector: String,
    /// A label selector for the pods that are only controllers. Without it, no step can target them.
    pub controller_selector: Option<String>,
    /// The namespaces whose tests may disrupt the cluster.
    pub from: Vec<String>,
    /// How the health probe connects. Its Secrets are in `namespace`.
    pub cluster: ClusterSpec,
    #[serde(default)]
    pub signals: Signals,
    /// The broker's container. Default: `kafka`, or else the pod's first.
    pub container: Option<String>,
    /// How many brokers may be hit at one time. Default: 1.
    pub max_brokers: Option<usize>,
    /// Allows taking a partition below `min.insync.replicas`, or the controllers below their quorum.
    #[serde(default)]
    pub allow_outage: bool,
    /// Allows the network actions.
    pub network: Option<NetworkGrant>,
    /// Options for the health probe's pod. A signal pod takes all but those that choose a node.
    #[serde(default)]
    pub pod: PodOptions,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NetworkGrant {
    /// The port of the controllers' listener, which tells their traffic from the brokers'.
    pub controller_port: u16,
}

pub const NO_NETWORK: &str =
    "the install does not allow network actions: an administrator must set network.controllerPort in its disruptions";

/// How a signal reaches a broker's process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Signals {
    /// From a shell in the broker's container.
    #[default]
    Exec,
    /// From a Job on the broker's node.
    Node,
}

impl std::str::FromStr for Grant {
    type Err = String;

    fn from_str(json: &str) -> Result<Self, String> {
        let grant: Self = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let connection = Connection::new("cluster", &grant.cluster).map_err(|invalid| invalid.0)?;
        if connection.servers.is_empty() {
            return Err("cluster: needs bootstrapServers".into());
        }
        if grant.selector.trim().is_empty() {
            return Err("selector: must not be empty".into());
        }
        if grant.controller_selector.as_ref().is_some_and(|selector| selector.trim().is_empty()) {
            return Err("controllerSelector: must not be empty".into());
        }
        Ok(grant)
    }
}

impl Grant {
    pub fn allows(&self, namespace: &str) -> bool {
        self.from.iter().any(|from| from == namespace)
    }

    /// The grant that a test in this namespace means. `name` is its `disruptionOptions.cluster`.
    pub fn choose<'a>(grants: &'a [Self], namespace: &str, name: Option<&String>) -> Result<&'a Self, Cause> {
        let allowed: Vec<_> = grants.iter().filter(|grant| grant.allows(namespace)).collect();
        let names: Vec<_> = allowed.iter().map(|grant| &grant.name).collect();
        let refused = |what: &str| {
            Reason::DisruptionRefused.because(format!("tests in namespace {namespace} may not disrupt {what}"))
        };
        match (name, &allowed[..]) {
            (_, []) => {
                Err(refused("any cluster: an administrator must add the namespace to the install's disruptions"))
            }
            (None, [grant]) => Ok(grant),
            (None, _) => {
                Err(Reason::InvalidSpec.because(format!("spec.disruptionOptions.cluster: must be one of {names:?}")))
            }
            (Some(name), _) => {
                let named = allowed.iter().copied().find(|grant| grant.name == *name);
                named.ok_or_else(|| refused(&format!("cluster {name:?}, only {names:?}")))
            }
        }
    }
}
