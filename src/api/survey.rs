//! The health probe's request, and the cluster snapshots that it reports for the safety check of disruptions.

use serde::{Deserialize, Serialize};

use super::ClusterSpec;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeRequest {
    /// The administrator's connection settings, not the test's.
    pub cluster: ClusterSpec,
    pub topic: String,
    pub group: Option<String>,
    pub transactional_id: Option<String>,
    /// The partitions of the topic whose leaders are targets.
    pub partitions: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterSnapshot {
    pub cluster_id: String,
    pub has_topic: bool,
    /// Why the cluster is not healthy, or could not be read.
    #[serde(rename = "trouble")]
    pub problem: Option<String>,
    /// Every broker that any metadata has named so far, in order of id.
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
    /// Whether the broker is missing from the metadata or from an ISR.
    #[serde(rename = "is_out")]
    pub is_out_of_sync: bool,
    /// The total time that `is_out_of_sync` has been true, by the probe's clock.
    pub out_ms: u64,
    /// The outage that losing this broker would cause, worded to follow "it would".
    #[serde(rename = "harm")]
    pub outage: Option<String>,
    /// The outage that losing the broker's whole rack would cause.
    #[serde(rename = "rack_harm")]
    pub rack_outage: Option<String>,
}
