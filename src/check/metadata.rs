//! Whether a cluster is healthy, and what it would cost to lose some of its brokers.

use std::collections::BTreeMap;

/// A cluster at one moment.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub cluster_id: String,
    /// Those that are alive, with their hosts and racks.
    pub brokers: BTreeMap<i32, (String, Option<String>)>,
    pub topics: Vec<TopicLayout>,
    /// The controllers, each with whether it keeps up with their leader.
    pub voters: Vec<(i32, bool)>,
}

#[derive(Clone, Debug, Default)]
pub struct TopicLayout {
    pub name: String,
    pub min_isr: usize,
    pub partitions: Vec<Replicas>,
}

#[derive(Clone, Debug, Default)]
pub struct Replicas {
    pub partition: i32,
    pub leader: i32,
    pub all: Vec<i32>,
    pub in_sync: Vec<i32>,
}

impl Layout {
    pub fn partitions(&self) -> impl Iterator<Item = (&TopicLayout, &Replicas)> {
        self.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |replicas| (topic, replicas)))
    }

    /// Each broker that holds a replica and is gone or behind, with one such partition.
    pub fn out(&self) -> BTreeMap<i32, String> {
        let mut out = BTreeMap::new();
        for (topic, it) in self.partitions() {
            for &id in it.all.iter().filter(|id| !it.in_sync.contains(id) || !self.brokers.contains_key(id)) {
                out.entry(id).or_insert_with(|| {
                    format!("broker {id} is not in sync for partition {} of {}", it.partition, topic.name)
                });
            }
        }
        out
    }

    pub fn trouble(&self) -> Option<String> {
        let leaderless = self.partitions().find(|(_, it)| it.leader < 0);
        let behind = self.voters.iter().find(|(_, keeps_up)| !keeps_up);
        (self.out().into_values().next())
            .or(leaderless.map(|(topic, it)| format!("partition {} of {} has no leader", it.partition, topic.name)))
            .or(behind.map(|(id, _)| format!("controller {id} is not keeping up with the quorum")))
            .or(self.voters.is_empty().then(|| "no controller is known".to_owned()))
    }

    pub fn harm(&self, victims: &[i32]) -> Option<String> {
        let left = self.voters.iter().filter(|(id, keeps_up)| *keeps_up && !victims.contains(id)).count();
        if 2 * left <= self.voters.len() {
            return Some(format!("leave {left} of {} controllers, which is no quorum", self.voters.len()));
        }
        self.partitions().find_map(|(TopicLayout { name, min_isr, .. }, it)| {
            let left = it.in_sync.iter().filter(|id| !victims.contains(id)).count();
            (left < it.in_sync.len() && left < (*min_isr).max(1)).then(|| {
                format!(
                    "leave partition {} of {name} with {left} in sync, below its min.insync.replicas of {min_isr}",
                    it.partition
                )
            })
        })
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
            voters: voters.iter().map(|&id| (id, true)).collect(),
            ..Layout::default()
        }
    }

    #[test]
    fn harm_is_a_partition_below_its_minimum_or_a_lost_quorum() {
        let sound = layout(2, &[1, 2, 3], &[1, 2, 3], &[9]);
        assert_eq!((sound.trouble(), sound.harm(&[1]), sound.harm(&[1, 4])), (None, None, None));
        assert!(sound.harm(&[1, 2]).unwrap().contains("with 1 in sync"));
        assert!(layout(1, &[4], &[4], &[9]).harm(&[4]).unwrap().contains("with 0 in sync"));
        let combined = layout(1, &[1, 2, 3], &[1, 2, 3], &[1, 2, 3]);
        assert!(combined.harm(&[1]).is_none() && combined.harm(&[1, 2]).unwrap().contains("no quorum"));
    }

    #[test]
    fn a_replica_or_a_controller_that_lags_is_trouble() {
        assert!(layout(2, &[1, 2, 3], &[1, 3], &[9]).trouble().unwrap().starts_with("broker 2"));
        assert!(layout(1, &[5], &[5], &[9]).trouble().unwrap().starts_with("broker 5"));
        let lagging = Layout { voters: vec![(7, true), (8, true), (9, false)], ..layout(1, &[1], &[1], &[]) };
        assert!(lagging.trouble().unwrap().starts_with("controller 9"));
    }
}
