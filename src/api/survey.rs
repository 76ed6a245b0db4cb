//! The health probe's request, and the cluster snapshots that it reports for the safety check of disruptions.

use serde::{Deserialize, Serialize};

use super::ClusterSpec;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeRequest {
    /// The administrator's connection settings, not the test's.
    pub cluster: ClusterSpec,
    #[serde(flatten)]
    pub subject: ProbeSubject,
}

/// What the probe looks up for one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeSubject {
    pub topic: String,
    pub group: Option<String>,
    pub transactional_id: Option<String>,
    /// The partitions of the topic whose leaders and ISRs the steps depend on.
    pub partitions: Vec<u32>,
    /// Whether several brokers may be hit together, so that snapshots need their [`Redundancy`].
    pub has_several_targets: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterSnapshot {
    pub cluster_id: String,
    pub has_topic: bool,
    /// Why the cluster is not healthy, or could not be read.
    #[serde(rename = "trouble")]
    pub problem: Option<String>,
    /// Whether the probe could read all that it asked for. If not, some of the snapshot is old.
    #[serde(default)]
    pub is_complete: bool,
    /// Every broker that any metadata has named so far, in order of id.
    pub brokers: Vec<BrokerSnapshot>,
    /// Partitions and their leaders.
    pub leaders: Vec<(u32, i32)>,
    /// The same partitions, and their ISRs.
    #[serde(default)]
    pub in_sync: Vec<(u32, Vec<i32>)>,
    pub group_coordinator: Option<i32>,
    pub transaction_coordinator: Option<i32>,
    /// `None` if the cluster shows no KRaft quorum.
    pub active_controller: Option<i32>,
    /// The ids of all controllers, including those that are also brokers.
    #[serde(default)]
    pub voters: Vec<i32>,
    /// The controllers that are not brokers. Before Kafka 3.9, their hosts are empty.
    #[serde(default)]
    pub controllers: Vec<BrokerSnapshot>,
    /// Only if the request asks for it, and it is small enough.
    pub redundancy: Option<Redundancy>,
}

impl ClusterSnapshot {
    pub fn isr(&self, partition: u32) -> Option<&[i32]> {
        self.in_sync.iter().find(|(index, _)| *index == partition).map(|(_, isr)| isr.as_slice())
    }

    /// The broker or controller with this id.
    pub fn node(&self, id: i32) -> Option<&BrokerSnapshot> {
        self.brokers.iter().chain(&self.controllers).find(|node| node.id == id)
    }
}

/// What a cluster needs of its nodes to stay available: a quorum of controllers, and each partition's min ISR.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Redundancy {
    /// The controllers, each with whether it is caught up. `None` if the cluster shows no KRaft quorum.
    pub voters: Option<Vec<(i32, bool)>>,
    /// One partition for each distinct ISR and min ISR.
    pub partitions: Vec<PartitionRedundancy>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PartitionRedundancy {
    pub topic: String,
    pub partition: i32,
    pub in_sync: Vec<i32>,
    pub min_isr: usize,
}

impl Redundancy {
    /// Why it is unsafe to stop these nodes, if it is. The text completes "stopping them would ...".
    pub fn outage_risk(&self, targets: &[i32]) -> Option<String> {
        if let Some(voters) = &self.voters {
            let left = voters.iter().filter(|(id, is_caught_up)| *is_caught_up && !targets.contains(id)).count();
            if 2 * left <= voters.len() {
                return Some(format!("leave {left} of {} controllers, which is no quorum", voters.len()));
            }
        }
        for PartitionRedundancy { topic, partition, in_sync, min_isr } in &self.partitions {
            let left = in_sync.iter().filter(|broker| !targets.contains(broker)).count();
            if left < in_sync.len() && left < (*min_isr).max(1) {
                return Some(format!(
                    "leave partition {partition} of {topic} with {left} in sync, below its min.insync.replicas of {min_isr}"
                ));
            }
        }
        None
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BrokerSnapshot {
    pub id: i32,
    pub host: String,
    pub rack: Option<String>,
    /// Whether the broker is missing from the metadata or from an ISR.
    #[serde(rename = "is_out")]
    pub is_out_of_sync: bool,
    /// Whether the broker has stopped answering the probe, which Kafka notices only later.
    #[serde(default)]
    pub is_silent: bool,
    /// The total time that `is_out_of_sync` has been true, by the probe's clock.
    pub out_ms: u64,
    /// The outage that losing this broker would cause, worded to follow "it would".
    #[serde(rename = "harm")]
    pub outage: Option<String>,
    /// The outage that losing the broker's whole rack would cause.
    #[serde(rename = "rack_harm")]
    pub rack_outage: Option<String>,
}
