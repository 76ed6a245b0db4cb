//! What has happened to a topic since the run opened it: changed settings, added partitions and ISR departures. Pure.

use std::collections::BTreeMap;

use crate::engine::metrics::blame::{Departure, Departures};
use crate::{check::retention::Retention, judge::changes::TopicChange, kafka::TopicFacts};

/// The most departures kept for each partition. Waits are charged within a minute, so older departures are of no use.
const MAX_DEPARTURES: usize = 8;

#[derive(Debug, Default)]
pub struct History {
    first_settings: BTreeMap<String, String>,
    /// The first other value that each setting was seen to have.
    changed_settings: BTreeMap<String, String>,
    /// The shortest retention that the topic was seen to have. `None` if the run may not read the topic's settings.
    pub retention: Option<Retention>,
    /// Each partition's ISR at the last poll, and the time of that poll.
    in_sync: Vec<Vec<i32>>,
    seen_at_us: u64,
    pub departures: Departures,
}

impl History {
    pub fn new(facts: &TopicFacts, settings: Option<&BTreeMap<String, String>>, now_us: u64) -> Self {
        let mut history = Self {
            first_settings: settings.cloned().unwrap_or_default(),
            retention: settings.and_then(Retention::of),
            ..Self::default()
        };
        history.see_partitions(facts, now_us);
        history
    }

    pub fn see_settings(&mut self, settings: &BTreeMap<String, String>) {
        self.retention = self.retention.map(|so_far| so_far.tightest(Retention::of(settings).unwrap_or_default()));
        // A reassignment sets and clears its throttles.
        for (name, value) in settings.iter().filter(|(name, _)| !name.ends_with(".throttled.replicas")) {
            if self.first_settings.get(name).is_some_and(|first| first != value) {
                self.changed_settings.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
    }

    pub fn see_partitions(&mut self, facts: &TopicFacts, now_us: u64) {
        self.in_sync.resize(self.in_sync.len().max(facts.partitions.len()), Vec::new());
        for (partition, (before, now)) in (0..).zip(self.in_sync.iter_mut().zip(&facts.partitions)) {
            // Nobody has waited for a replica that a reassignment removed.
            let has_dropped_out = |broker: &&i32| !now.in_sync.contains(broker) && now.replicas.contains(broker);
            for &broker in before.iter().filter(has_dropped_out) {
                let departures = self.departures.entry(partition).or_default();
                departures.push(Departure { broker, between_us: self.seen_at_us..now_us });
                departures.drain(..departures.len().saturating_sub(MAX_DEPARTURES));
            }
            before.clone_from(&now.in_sync);
        }
        self.seen_at_us = now_us;
    }

    /// `tested` counts the partitions that the run has used, with those that it added itself.
    pub fn changes(&self, topic: &str, tested: usize, behind_mirror: bool) -> Vec<TopicChange> {
        let setting = |(name, to): (&String, &String)| TopicChange::Setting {
            topic: topic.to_owned(),
            name: name.clone(),
            from: self.first_settings[name].clone(),
            to: to.clone(),
        };
        let from = tested;
        let to = self.in_sync.len();
        let added =
            (to > from).then(|| TopicChange::PartitionsAdded { topic: topic.to_owned(), from, to, behind_mirror });
        self.changed_settings.iter().map(setting).chain(added).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::kafka::PartitionFacts;

    fn facts(in_sync: &[&[i32]]) -> TopicFacts {
        let partition =
            |in_sync: &&[i32]| PartitionFacts { leader: Some(1), replicas: vec![1, 2], in_sync: in_sync.to_vec() };
        TopicFacts { partitions: in_sync.iter().map(partition).collect(), ..TopicFacts::default() }
    }

    #[test]
    fn a_replica_that_was_reassigned_has_not_dropped_out() {
        let mut history = History::new(&facts(&[&[1, 2, 3]]), None, 10);
        history.see_partitions(&facts(&[&[1, 2]]), 20);
        assert_eq!(history.departures, [].into());
    }

    #[test]
    fn a_change_is_remembered_after_it_has_been_undone() {
        let keeping = |ms: &str| BTreeMap::from([("retention.ms".to_owned(), ms.to_owned())]);
        let mut history = History::new(&facts(&[&[1, 2]]), Some(&keeping("-1")), 10);
        assert_eq!((history.changes("t", 1, false), history.retention), (vec![], Some(Retention::default())));
        history.see_settings(&keeping("1000"));
        history.see_partitions(&facts(&[&[1], &[1]]), 20);
        history.see_settings(&keeping("-1"));
        history.see_partitions(&facts(&[&[1, 2], &[1]]), 30);
        let changes: Vec<_> = history.changes("t", 1, false).iter().map(ToString::to_string).collect();
        assert!(changes[0].contains("from -1 to 1000") && changes[1].starts_with("partition 1 "), "{changes:?}");
        assert_eq!(history.retention.unwrap().time, Some(Duration::from_secs(1)));
        assert_eq!(history.departures, [(0, vec![Departure { broker: 2, between_us: 10..20 }])].into());
    }
}
