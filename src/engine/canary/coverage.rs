//! Where the replicas of the canary's topic go, and when a new topic must take its place. Pure.
//!
//! The canary never reassigns a partition or forces an election. Some services refuse both, and either would disturb
//! a rolling restart. A new topic needs no right that the first did not.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::kafka::TopicFacts;

/// How long a whole and healthy cluster must stay as it is before a new broker counts as scaling.
const SETTLE_TIME: Duration = Duration::from_secs(20);
/// The same where a rolling restart may be under way. It is also twice Kafka's interval for giving a restarted broker
/// its partitions back.
const LONG_SETTLE_TIME: Duration = Duration::from_secs(600);
/// How long a topic stays if it was made for these very brokers, and the cluster has placed it otherwise.
const RETRY_TIME: Duration = Duration::from_secs(3_600);

/// The brokers, as a round of probes has found them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Brokers {
    /// Those that should each lead a partition, with their racks.
    pub leaders: BTreeMap<i32, String>,
    /// Those that are expected, and are absent or fail their probe.
    pub down: BTreeSet<i32>,
    /// Those that are up, and from which someone is moving replicas away.
    pub draining: BTreeSet<i32>,
}

impl Brokers {
    /// One partition for each leader. Brokers that are down or draining hold replicas only if too few others can.
    pub fn place(&self, replication_factor: usize) -> Vec<Vec<i32>> {
        let ids: Vec<_> = self.leaders.keys().copied().collect();
        let replicas_of = |index: usize| {
            let ring = ids[index..].iter().chain(&ids[..index]);
            let mut racks = BTreeSet::new();
            let (in_new_rack, others): (Vec<i32>, Vec<i32>) = ring.partition(|id| racks.insert(&self.leaders[id]));
            let spare = self.down.iter().chain(&self.draining).copied();
            in_new_rack.into_iter().chain(others).chain(spare).take(replication_factor).collect()
        };
        (0..ids.len()).map(replicas_of).collect()
    }

    fn contains(&self, id: &i32) -> bool {
        self.leaders.contains_key(id) || self.down.contains(id) || self.draining.contains(id)
    }
}

/// For one topic.
pub struct Coverage {
    /// The brokers that the topic was made for, and when. `None` for a topic of an earlier process.
    made_for: Option<(Brokers, Duration)>,
    /// The brokers as they have been, and since when.
    steady: (Brokers, Duration),
    lacking_since: Option<Duration>,
}

impl Coverage {
    pub fn new(brokers: &Brokers, is_new_topic: bool, now: Duration) -> Self {
        Self {
            made_for: is_new_topic.then(|| (brokers.clone(), now)),
            steady: (brokers.clone(), now),
            lacking_since: None,
        }
    }

    /// Whether the brokers have stayed as they are for long enough to make a topic for them.
    pub fn is_settled(&self, topic: &TopicFacts, now: Duration) -> bool {
        let (brokers, since) = &self.steady;
        let is_in_sync = topic.partitions.iter().all(|partition| {
            partition.replicas.iter().all(|replica| partition.in_sync.contains(replica) || !brokers.contains(replica))
        });
        now - *since >= if brokers.down.is_empty() && is_in_sync { SETTLE_TIME } else { LONG_SETTLE_TIME }
    }

    /// Why the topic should be replaced now, if it should.
    pub fn lack(&mut self, brokers: &Brokers, topic: &TopicFacts, now: Duration) -> Option<String> {
        if self.steady.0 != *brokers {
            self.steady = (brokers.clone(), now);
            self.lacking_since = None;
        }
        let partitions = || topic.partitions.iter();
        let removed = partitions().flat_map(|partition| &partition.replicas).find(|id| !brokers.contains(id));
        let idle = || brokers.leaders.keys().filter(|&&id| partitions().all(|partition| partition.leader != Some(id)));
        let new = idle().find(|id| partitions().all(|partition| partition.replicas.first() != Some(id)));
        let (lack, patience) = match (new, removed, idle().next()) {
            (Some(id), ..) => (format!("broker {id} has no partition to lead"), Duration::ZERO),
            (_, Some(id), _) => (format!("broker {id} is no longer watched"), Duration::ZERO),
            (.., Some(id)) => (format!("broker {id} has not got its partition back"), LONG_SETTLE_TIME),
            _ => {
                self.lacking_since = None;
                return None;
            }
        };
        let has_lasted = now - *self.lacking_since.get_or_insert(now) >= patience;
        let was_just_tried =
            self.made_for.as_ref().is_some_and(|(earlier, at)| earlier == brokers && now < *at + RETRY_TIME);
        (has_lasted && !was_just_tried && self.is_settled(topic, now)).then_some(lack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kafka::PartitionFacts;

    fn brokers(up: &[i32], down: &[i32]) -> Brokers {
        let leaders = up.iter().map(|&id| (id, String::new())).collect();
        Brokers { leaders, down: down.iter().copied().collect(), ..Brokers::default() }
    }

    /// After how many seconds a topic that was made for brokers 1 to 3 is replaced.
    fn replaced_after(now: Brokers, leaders: [i32; 3], made_at: u64) -> Option<u64> {
        let first = brokers(&[1, 2, 3], &[]);
        let partitions = first.place(3).into_iter().zip(leaders).map(|(replicas, leader)| PartitionFacts {
            leader: Some(leader),
            in_sync: replicas.iter().copied().filter(|id| now.leaders.contains_key(id)).collect(),
            replicas,
        });
        let topic = TopicFacts { partitions: partitions.collect(), ..TopicFacts::default() };
        let mut coverage = Coverage::new(&first, true, Duration::from_secs(made_at));
        (0..10_000).find(|second| coverage.lack(&now, &topic, Duration::from_secs(10_000 + second)).is_some())
    }

    #[test]
    fn scaling_replaces_the_topic_soon_and_a_restart_does_not() {
        assert_eq!(replaced_after(brokers(&[1, 2, 3], &[]), [1, 2, 3], 0), None);
        assert_eq!(replaced_after(brokers(&[1, 2, 3, 4], &[]), [1, 2, 3], 0), Some(20));
        assert_eq!(replaced_after(brokers(&[1, 2], &[]), [1, 2, 1], 0), Some(20));
        assert_eq!(replaced_after(brokers(&[1, 2], &[3]), [1, 2, 1], 0), None);
        assert_eq!(replaced_after(brokers(&[1, 2, 4], &[3]), [1, 2, 1], 0), Some(600));
    }

    #[test]
    fn a_broker_that_never_gets_its_partition_back_gets_a_new_one_at_most_once_an_hour() {
        assert_eq!(replaced_after(brokers(&[1, 2, 3], &[]), [1, 2, 1], 0), Some(600));
        assert_eq!(replaced_after(brokers(&[1, 2, 3], &[]), [1, 2, 1], 10_000), Some(3_600));
    }

    #[test]
    fn each_broker_leads_once_and_replicas_span_the_racks() {
        let leaders = (1..).zip(["a", "a", "a", "b", "c"].map(str::to_owned)).collect();
        let placed = Brokers { leaders, ..Brokers::default() }.place(3);
        assert_eq!(placed, [[1, 4, 5], [2, 4, 5], [3, 4, 5], [4, 5, 1], [5, 1, 4]]);
        assert_eq!(brokers(&[1, 3], &[2]).place(3), [[1, 3, 2], [3, 1, 2]]);
    }
}
