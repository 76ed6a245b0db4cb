//! Breaking brokers: the administrator's grants, and the reads and writes in the brokers' namespace.
//!
//! What to do next is decided in `decide::campaign`, and whether it is safe in [`guard`].

mod act;
pub mod guard;
mod jobs;
mod scene;
pub mod victim;

pub use act::{Act, Rebuff};
pub use jobs::{probe, signal};
use scene::container_of;
pub use scene::{ProbeState, Scene, lease_holder};
use serde::Deserialize;

use crate::{
    api::{Cause, ClusterSpec, Reason},
    plan::Connection,
};

/// On the Jobs and pods of a run's disruptions, with its id.
const LABEL: &str = "kafkatest.dev/disruption";

/// One for the brokers' namespace, so that no two ways to name a cluster can hold it at once.
const LEASE: &str = "kafkatest-disruption";

/// An administrator's leave to disrupt one Kafka cluster.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Grant {
    pub name: String,
    /// Where its pods are.
    pub namespace: String,
    /// It must match the brokers' pods, and no others.
    pub selector: String,
    /// The namespaces whose tests may disrupt it.
    pub from: Vec<String>,
    /// For the probe, whose Secrets are in `namespace`.
    pub cluster: ClusterSpec,
    #[serde(default)]
    pub signals: Signals,
    /// Default: `kafka`, or else the first.
    pub container: Option<String>,
    /// How many one strike may hit. Default: 1.
    pub max_brokers: Option<usize>,
    /// Allows a strike that takes a partition below its minimum, or the controllers below their quorum.
    #[serde(default)]
    pub allow_outage: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Signals {
    #[default]
    Exec,
    Node,
}

impl std::str::FromStr for Grant {
    type Err = String;

    fn from_str(json: &str) -> Result<Self, String> {
        let grant: Self = serde_json::from_str(json).map_err(|error| error.to_string())?;
        match Connection::new("cluster", &grant.cluster).map_err(|invalid| invalid.0)? {
            connection if connection.servers.is_empty() => Err("cluster: needs bootstrapServers".into()),
            _ if grant.selector.trim().is_empty() => Err("selector: must not be empty".into()),
            _ => Ok(grant),
        }
    }
}

impl Grant {
    pub fn allows(&self, namespace: &str) -> bool {
        self.from.iter().any(|from| from == namespace)
    }

    /// The one that a test in this namespace means.
    pub fn choose<'a>(grants: &'a [Self], namespace: &str, name: Option<&String>) -> Result<&'a Self, Cause> {
        let open: Vec<_> = grants.iter().filter(|it| it.allows(namespace)).collect();
        let names: Vec<_> = open.iter().map(|it| &it.name).collect();
        match (name, &open[..]) {
            (None, [grant]) => Ok(grant),
            (_, []) => Err(Reason::DisruptionRefused.because(format!(
                "tests in namespace {namespace} may not disrupt any cluster: an administrator must add it to the install's disruptions"
            ))),
            (None, _) => Err(Reason::InvalidSpec.because(format!("spec.disruptionOptions.cluster: must be one of {names:?}"))),
            (Some(name), _) => open.iter().copied().find(|it| it.name == *name).ok_or_else(|| {
                Reason::DisruptionRefused.because(format!("tests in namespace {namespace} may not disrupt cluster {name:?}, only {names:?}"))
            }),
        }
    }
}
