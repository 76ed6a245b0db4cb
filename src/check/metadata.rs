//! A cluster's metadata, and two questions about it: is the cluster healthy, and is it safe to stop some brokers?
//!
//! Stopping brokers is safe if the controllers keep their quorum and no partition drops below its min ISR.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::survey::{PartitionRedundancy, Redundancy};

/// A cluster's metadata at one moment.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub cluster_id: String,
    /// The live brokers, each with its host and rack.
    pub brokers: BTreeMap<i32, (String, Option<String>)>,
    pub topics: Vec<TopicLayout>,
    /// The controllers, each with whether it is caught up with the quorum's leader. `None` if they were not read,
    /// or the cluster shows no KRaft quorum.
    pub voters: Option<Vec<(i32, bool)>>,
}

/// The KRaft controllers at one moment.
#[derive(Clone, Debug, Default)]
pub struct Quorum {
    pub leader: i32,
    pub epoch: i32,
    /// Each with whether it is caught up with the leader.
    pub voters: Vec<(i32, bool)>,
    /// Empty before Kafka 3.9.
    pub hosts: BTreeMap<i32, String>,
}

#[derive(Clone, Debug, Default)]
pub struct TopicLayout {
    pub name: String,
    pub min_isr: usize,
    pub partitions: Vec<Replicas>,
}

/// The brokers that hold one partition.
#[derive(Clone, Debug, Default)]
pub struct Replicas {
    pub partition: i32,
    /// Negative if the partition has no leader.
    pub leader: i32,
    pub all: Vec<i32>,
    pub in_sync: Vec<i32>,
}

impl Layout {
    pub fn partitions(&self) -> impl Iterator<Item = (&TopicLayout, &Replicas)> {
        self.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |replicas| (topic, replicas)))
    }

    /// The brokers that hold a replica and are absent or out of sync, each with a message that names one partition.
    pub fn out_of_sync(&self) -> BTreeMap<i32, String> {
        let mut out_of_sync = BTreeMap::new();
        for (topic, replicas) in self.partitions() {
            for broker in &replicas.all {
                if !replicas.in_sync.contains(broker) || !self.brokers.contains_key(broker) {
                    out_of_sync.entry(*broker).or_insert_with(|| {
                        format!("broker {broker} is not in sync for partition {} of {}", replicas.partition, topic.name)
                    });
                }
            }
        }
        out_of_sync
    }

    /// Why the cluster is not healthy, if it is not.
    pub fn health_problem(&self) -> Option<String> {
        if let Some(message) = self.out_of_sync().into_values().next() {
            return Some(message);
        }
        if let Some((topic, replicas)) = self.partitions().find(|(_, replicas)| replicas.leader < 0) {
            return Some(format!("partition {} of {} has no leader", replicas.partition, topic.name));
        }
        let voters = self.voters.as_ref()?;
        if let Some((id, _)) = voters.iter().find(|(_, is_caught_up)| !is_caught_up) {
            return Some(format!("controller {id} is not keeping up with the quorum"));
        }
        voters.is_empty().then(|| "no controller is known".to_owned())
    }

    pub fn redundancy(&self) -> Redundancy {
        let mut seen = BTreeSet::new();
        let mut partitions = Vec::new();
        for (topic, replicas) in self.partitions() {
            let mut in_sync = replicas.in_sync.clone();
            in_sync.sort_unstable();
            if seen.insert((in_sync.clone(), topic.min_isr)) {
                let (partition, min_isr) = (replicas.partition, topic.min_isr);
                partitions.push(PartitionRedundancy { topic: topic.name.clone(), partition, in_sync, min_isr });
            }
        }
        Redundancy { voters: self.voters.clone(), partitions }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(min_isr: usize, all: &[i32], in_sync: &[i32], voters: &[i32]) -> Layout {
        let partitions = vec![Replicas { partition: 0, leader: in_sync[0], all: all.into(), in_sync: in_sync.into() }];
        Layout {
            brokers: (1..=4).map(|id| (id, Default::default())).collect(),
            topics: vec![TopicLayout { name: "t".into(), min_isr, partitions }],
            voters: Some(voters.iter().map(|&id| (id, true)).collect()),
            ..Layout::default()
        }
    }

    #[test]
    fn an_outage_risk_is_a_partition_below_its_minimum_or_a_lost_quorum() {
        let sound = layout(2, &[1, 2, 3], &[1, 2, 3], &[9]);
        assert_eq!(
            (sound.health_problem(), sound.redundancy().outage_risk(&[1]), sound.redundancy().outage_risk(&[1, 4])),
            (None, None, None)
        );
        assert!(sound.redundancy().outage_risk(&[1, 2]).unwrap().contains("with 1 in sync"));
        assert!(layout(1, &[4], &[4], &[9]).redundancy().outage_risk(&[4]).unwrap().contains("with 0 in sync"));
        let combined = layout(1, &[1, 2, 3], &[1, 2, 3], &[1, 2, 3]);
        assert!(
            combined.redundancy().outage_risk(&[1]).is_none()
                && combined.redundancy().outage_risk(&[1, 2]).unwrap().contains("no quorum")
        );
    }

    #[test]
    fn a_replica_or_a_controller_that_lags_is_a_health_problem() {
        assert!(layout(2, &[1, 2, 3], &[1, 3], &[9]).health_problem().unwrap().starts_with("broker 2"));
        assert!(layout(1, &[5], &[5], &[9]).health_problem().unwrap().starts_with("broker 5"));
        let lagging = Layout { voters: Some(vec![(7, true), (8, true), (9, false)]), ..layout(1, &[1], &[1], &[]) };
        assert!(lagging.health_problem().unwrap().starts_with("controller 9"));
    }
}
