//! What the guard's probe is asked, and what it sees of a cluster.

use serde::{Deserialize, Serialize};

use super::ClusterSpec;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeRequest {
    /// The administrator's own.
    pub cluster: ClusterSpec,
    pub topic: String,
    pub group: Option<String>,
    pub transactional_id: Option<String>,
    /// Those of the topic whose leaders matter.
    pub partitions: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterSnapshot {
    pub cluster_id: String,
    pub has_topic: bool,
    /// Why the cluster is not healthy, or could not be read.
    pub trouble: Option<String>,
    /// Every one that the probe has seen or heard of, by id.
    pub brokers: Vec<BrokerSnapshot>,
    /// Partitions and their leaders.
    pub leaders: Vec<(u32, i32)>,
    pub group_coordinator: Option<i32>,
    pub transaction_coordinator: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BrokerSnapshot {
    pub id: i32,
    pub host: String,
    pub rack: Option<String>,
    /// Whether it is not listed, or is missing from an in-sync set.
    pub is_out: bool,
    /// For how long in all it has been, by the probe's clock.
    pub out_ms: u64,
    /// What its loss would cost.
    pub harm: Option<String>,
    /// The same for its whole rack.
    pub rack_harm: Option<String>,
}
