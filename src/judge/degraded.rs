//! Decides which brokers are down, and whether the thresholds allow that.
//!
//! A broker is down if it holds a replica and is absent from the metadata, or if it is out of sync for the run's topic.
//! Only an outage that lasts fails a run, so a rolling restart does not.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    api::{Reason, Thresholds, Violation, text::counted},
    check::metadata::Layout,
};

/// The replication factor of a topic that the run creates, where there are enough brokers.
pub const DEFAULT_REPLICAS: usize = 3;

/// What a cluster reported about its brokers and replicas at one moment.
#[derive(Debug, Default)]
pub struct Snapshot {
    pub layout: Layout,
    /// Brokers that are registered and fenced.
    pub fenced: BTreeSet<i32>,
    /// The replicas that reassignments are adding, each as its topic, partition and broker.
    pub adding: BTreeSet<(String, i32, i32)>,
}

/// What the run needs of a cluster.
#[derive(Debug, Default)]
pub struct Needs {
    /// The run's topics, each with its replication factor at the start of the run if that is known yet.
    pub topics: BTreeMap<String, Option<usize>>,
    /// Whether the run is about to create a topic with the default replication factor.
    pub default_replicas: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BrokerHealth {
    /// How many brokers the metadata lists.
    pub listed: usize,
    /// How many of the listed brokers are not down.
    pub up: usize,
    /// The brokers that are down, each with its symptom, such as "is out of sync for partition 0 of orders".
    pub down: BTreeMap<i32, String>,
    /// Brokers that are registered and absent, and hold no replica. They may have been removed on purpose.
    pub unused: BTreeSet<i32>,
}

impl BrokerHealth {
    pub fn new(Snapshot { layout, fenced, adding }: &Snapshot, needs: &Needs) -> Self {
        let mut down = BTreeMap::new();
        for (topic, replicas) in layout.partitions() {
            let partition = || format!("partition {} of {}", replicas.partition, topic.name);
            // During a reassignment a partition lists more replicas than it needs, so the ISR is compared with the
            // original replication factor.
            let lacks_replicas = needs
                .topics
                .get(&topic.name)
                .is_some_and(|factor| factor.is_none_or(|factor| replicas.in_sync.len() < factor));
            for &broker in &replicas.all {
                if !layout.brokers.contains_key(&broker) {
                    down.entry(broker).or_insert_with(|| format!("is absent and holds a replica of {}", partition()));
                } else if lacks_replicas
                    && !replicas.in_sync.contains(&broker)
                    && !adding.contains(&(topic.name.clone(), replicas.partition, broker))
                {
                    down.entry(broker).or_insert_with(|| format!("is out of sync for {}", partition()));
                }
            }
        }

        let listed = layout.brokers.len();
        let is_unused = |broker: &&i32| !down.contains_key(broker) && !layout.brokers.contains_key(broker);
        let mut unused: BTreeSet<_> = fenced.iter().filter(is_unused).copied().collect();
        while needs.default_replicas
            && listed + down.len() < DEFAULT_REPLICAS
            && let Some(broker) = unused.pop_first()
        {
            down.insert(broker, "is registered and absent, so the topic would have fewer replicas".to_owned());
        }
        let up = layout.brokers.keys().filter(|broker| !down.contains_key(broker)).count();
        Self { listed, up, down, unused }
    }

    /// How many brokers can be given a replica.
    pub fn registered(&self) -> usize {
        self.up + self.down.len()
    }

    /// The threshold that this state misses, if any. `when` starts the message, as in "before the load".
    pub fn violation(&self, thresholds: &Thresholds, when: &str) -> Option<Violation> {
        let allowed = thresholds.max_brokers_down.unwrap_or(0);
        let violation = |expected: String, actual: String| Violation {
            broker: self.down.keys().next().copied(),
            ..Violation::new(Reason::ClusterDegraded, expected, format!("{when}, {actual}"))
        };
        if self.down.len() > allowed as usize {
            let expected = format!("at most {} down (thresholds.maxBrokersDown)", counted(allowed.into(), "broker"));
            return Some(violation(expected, self.describe_down()).of_threshold("thresholds.maxBrokersDown"));
        }
        let minimum = thresholds.min_brokers.filter(|&minimum| self.up < minimum as usize)?;
        let mut actual = format!("the cluster had {} up", counted(self.up as u64, "broker"));
        if !self.down.is_empty() {
            actual += &format!(" ({})", self.describe_down());
        }
        let expected = format!("at least {minimum} (thresholds.minBrokers)");
        Some(violation(expected, actual).of_threshold("thresholds.minBrokers"))
    }

    /// What the message should mention if the thresholds allow this state.
    pub fn remarks(&self) -> Vec<String> {
        let down = self.down.keys().map(|broker| format!("broker {broker} was down, which maxBrokersDown allows"));
        let unused = self.unused.iter().map(|broker| format!("broker {broker} is absent and holds no replica"));
        down.chain(unused).collect()
    }

    fn describe_down(&self) -> String {
        self.down
            .iter()
            .map(|(broker, symptom)| format!("broker {broker} {symptom}"))
            .collect::<Vec<_>>()
            .join(", and ")
    }
}

/// The worst that a run's checks of the brokers have ended with.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct BrokerCounts {
    pub fewest_up: Option<usize>,
    pub most_down: Option<usize>,
    /// Whether the check after the audit was made too.
    pub is_complete: bool,
}

impl BrokerCounts {
    /// `thresholds` has no `minBrokers` for a cluster that the limit is not about.
    pub fn add(&mut self, health: &BrokerHealth, thresholds: &Thresholds) {
        let fewest_up = thresholds.min_brokers.map(|_| health.up);
        self.merge(Self { fewest_up, most_down: Some(health.down.len()), is_complete: false });
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.fewest_up = self.fewest_up.into_iter().chain(other.fewest_up).min();
        self.most_down = self.most_down.max(other.most_down);
        self.is_complete |= other.is_complete;
    }
}

/// Since when each broker has been down, measured from the first health check.
#[derive(Debug, Default)]
pub struct Outages(BTreeMap<i32, Duration>);

impl Outages {
    /// Adds a health check that began at `now`. Returns whether the thresholds are missed, counting only brokers that
    /// have been down for all of `timeout`. In a rolling restart some broker is always down, but none for long.
    pub fn have_lasted(
        &mut self,
        health: &BrokerHealth,
        thresholds: &Thresholds,
        now: Duration,
        timeout: Duration,
    ) -> bool {
        self.0 = health.down.keys().map(|broker| (*broker, self.0.get(broker).copied().unwrap_or(now))).collect();
        let mut lasting = health.clone();
        lasting.down.retain(|broker, _| now >= self.0[broker] + timeout);
        lasting.up += health.down.len() - lasting.down.len();
        now >= timeout && lasting.violation(thresholds, "").is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::metadata::{Replicas, TopicLayout};

    /// A cluster with one partition, of topic `t`.
    fn snapshot(listed: &[i32], all: &[i32], in_sync: &[i32]) -> Snapshot {
        let partitions = vec![Replicas { partition: 0, leader: 1, all: all.into(), in_sync: in_sync.into() }];
        let layout = Layout {
            brokers: listed.iter().map(|&broker| (broker, Default::default())).collect(),
            topics: vec![TopicLayout { name: "t".into(), min_isr: 0, partitions }],
            ..Layout::default()
        };
        Snapshot { layout, ..Snapshot::default() }
    }

    fn down(snapshot: &Snapshot, topic: &str, factor: Option<usize>) -> Vec<i32> {
        let needs = Needs { topics: [(topic.to_owned(), factor)].into(), default_replicas: false };
        BrokerHealth::new(snapshot, &needs).down.into_keys().collect()
    }

    #[test]
    fn a_broker_is_down_if_it_is_absent_for_any_topic_or_out_of_sync_for_the_runs() {
        assert_eq!(down(&snapshot(&[1, 2], &[1, 2, 3], &[1, 2]), "other", None), [3]);
        let lagging = snapshot(&[1, 2, 3], &[1, 2, 3], &[1, 2]);
        assert_eq!((down(&lagging, "t", Some(3)), down(&lagging, "other", Some(3))), (vec![3], vec![]));
    }

    #[test]
    fn a_replica_that_a_reassignment_adds_is_not_down() {
        let mut moving = snapshot(&[1, 2, 3], &[1, 2, 3], &[1, 2]);
        assert_eq!((down(&moving, "t", Some(2)), down(&moving, "t", None)), (vec![], vec![3]));
        moving.adding.insert(("t".into(), 0, 3));
        assert!(down(&moving, "t", None).is_empty());
    }

    #[test]
    fn a_broker_with_no_replica_is_down_only_if_the_default_topic_would_shrink() {
        let health = |listed: &[i32], default_replicas| {
            let snapshot = Snapshot { fenced: [9].into(), ..snapshot(listed, &[1], &[1]) };
            let health = BrokerHealth::new(&snapshot, &Needs { default_replicas, ..Needs::default() });
            (health.down.len(), health.unused.len())
        };
        assert_eq!([health(&[1, 2], true), health(&[1, 2], false), health(&[1, 2, 3], true)], [(1, 0), (0, 1), (0, 1)]);
    }

    #[test]
    fn a_rolling_restart_may_take_longer_than_any_one_broker_may() {
        let fails_at = |down_at: fn(u64) -> i32| {
            let mut outages = Outages::default();
            (0..300).find(|&second| {
                let health =
                    BrokerHealth { down: [(down_at(second), String::new())].into(), ..BrokerHealth::default() };
                outages.have_lasted(
                    &health,
                    &Thresholds::default(),
                    Duration::from_secs(second),
                    Duration::from_secs(120),
                )
            })
        };
        assert_eq!(fails_at(|second| second as i32 / 100), None);
        assert_eq!(fails_at(|second| i32::from(second >= 50)), Some(170));
    }

    #[test]
    fn each_threshold_passes_on_one_side_and_fails_on_the_other() {
        let health = BrokerHealth::new(&snapshot(&[1, 2], &[1, 2, 3], &[1, 2]), &Needs::default());
        let missed = |max_brokers_down, min_brokers| {
            health.violation(&Thresholds { max_brokers_down, min_brokers, ..Thresholds::default() }, "then")
        };
        assert_eq!(missed(None, None).unwrap().broker, Some(3));
        assert_eq!(missed(Some(1), Some(2)), None);
        assert_eq!(missed(Some(1), Some(3)).unwrap().threshold.unwrap(), "thresholds.minBrokers");
    }
}
