//! All that the in-memory cluster holds, and the creation and deletion of topics.

use std::{collections::BTreeMap, time::Duration};

use super::{
    event::Event,
    group::Group,
    journal::Journal,
    log::Log,
    partition::{Broker, Brokers, Partition},
};
use crate::{
    clock::Signal,
    kafka::{Error, ErrorKind, NewTopic},
};

const TOPIC_DEFAULTS: [(&str, &str); 7] = [
    ("cleanup.policy", "delete"),
    ("compression.type", "producer"),
    ("max.message.bytes", "1048588"),
    ("min.insync.replicas", "1"),
    ("retention.bytes", "-1"),
    ("retention.ms", "604800000"),
    ("unclean.leader.election.enable", "false"),
];

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Their ids count from 1.
    pub brokers: i32,
    /// Of a request.
    pub latency: Duration,
    /// The most that the whole cluster writes.
    pub records_per_second: u32,
    /// Makes the value of a record that nobody sent from the key and value of one that was.
    pub forge: fn(&[u8], &[u8]) -> Vec<u8>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            brokers: 3,
            latency: Duration::from_millis(2),
            records_per_second: 100_000,
            forge: |_, value| value.to_vec(),
        }
    }
}

#[derive(Debug)]
pub struct Topic {
    pub(super) id: usize,
    pub config: BTreeMap<String, String>,
    pub partitions: Vec<Partition>,
    pub(super) records_written: u64,
}

impl Topic {
    fn add_partition(&mut self, replicas: impl Iterator<Item = i32>, brokers: &Brokers, now: Duration) {
        let mut partition = Partition::new(replicas, self.number("min.insync.replicas").unwrap_or(1) as usize);
        partition.replicate(brokers, now);
        self.partitions.push(partition);
    }

    /// `None` also for -1, which is no limit.
    pub(super) fn number(&self, setting: &str) -> Option<u64> {
        self.config.get(setting)?.parse().ok()
    }
}

/// Copies one topic's committed records to another. Partitions are kept if both topics have as many.
#[derive(Clone, Debug)]
pub struct Mirror {
    pub source: String,
    pub destination: String,
    pub delay: Duration,
}

#[derive(Debug, Default)]
pub struct Cluster {
    pub topics: BTreeMap<String, Topic>,
    /// As they were when they were deleted.
    pub deleted_topics: BTreeMap<String, Topic>,
    pub groups: BTreeMap<String, Group>,
    pub deleted_groups: BTreeMap<String, Group>,
    pub journal: Journal,
    /// If set, the response to every request for chosen replicas, new partitions, a reassignment or an election.
    pub maintenance_refusal: Option<Error>,
    pub(super) settings: Settings,
    pub(super) brokers: Brokers,
    pub(super) now: Duration,
    pub(super) next_tick: Duration,
    /// Raised, and replaced, when readers may have something new to read.
    pub(super) changed: Signal,
    /// Each with the next offset to copy, by partition.
    pub(super) mirrors: Vec<(Mirror, BTreeMap<i32, i64>)>,
    /// Each transactional id's producer id, and the client that holds it.
    pub(super) transactional_ids: BTreeMap<String, (i64, usize)>,
    /// Each with its topic, and the number of records that are written to it first.
    pub(super) scheduled: Vec<(String, u64, Event)>,
    /// Those that wait for their chance, each with its topic.
    pub(super) armed: Vec<(String, Event)>,
    pub(super) writes_stalled_until: Duration,
    pub(super) reads_stalled_until: Duration,
    /// When the writes that have been accepted so far are done.
    pub(super) busy_until: Duration,
    last_id: usize,
}

pub(super) fn error(kind: ErrorKind, text: impl Into<String>) -> Error {
    Error { kind, text: text.into() }
}

impl Cluster {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            settings,
            brokers: (1..=settings.brokers).map(|id| (id, Broker::default())).collect(),
            ..Self::default()
        }
    }

    /// For a client or a topic.
    pub(super) fn new_id(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn is_up(&self, broker: i32) -> bool {
        self.brokers.get(&broker).is_some_and(|broker| broker.is_up(self.now))
    }

    pub fn live_brokers(&self) -> Vec<i32> {
        self.brokers.keys().copied().filter(|&broker| self.is_up(broker)).collect()
    }

    /// The broker that coordinates every group and transaction.
    pub(super) fn coordinator(&self) -> Option<i32> {
        self.brokers.keys().copied().find(|&broker| self.is_up(broker))
    }

    pub(super) fn notify_readers(&mut self) {
        std::mem::take(&mut self.changed).raise();
    }

    pub(super) fn topic(&self, name: &str) -> Result<&Topic, Error> {
        self.topics.get(name).ok_or_else(|| error(ErrorKind::NotFound, format!("there is no topic {name}")))
    }

    pub(super) fn partition(&self, topic: &str, partition: i32) -> Option<&Partition> {
        self.topics.get(topic)?.partitions.get(partition as usize)
    }

    pub(super) fn partition_mut(&mut self, topic: &str, partition: i32) -> Option<&mut Partition> {
        self.topics.get_mut(topic)?.partitions.get_mut(partition as usize)
    }

    pub fn create_topic(&mut self, new: &NewTopic) -> Result<(), Error> {
        let factor = new.replication_factor.unwrap_or(1) as usize;
        if self.topics.contains_key(new.name) {
            return Err(error(ErrorKind::Exists, format!("topic {} exists already", new.name)));
        }
        if factor > self.brokers.len() {
            return Err(error(ErrorKind::Rejected, "the replication factor is above the number of brokers"));
        }
        if let Some(refusal) = self.maintenance_refusal.as_ref().filter(|_| !new.replicas.is_empty()) {
            return Err(refusal.clone());
        }
        if new.validate_only {
            return Ok(());
        }
        let mut config: BTreeMap<_, _> = TOPIC_DEFAULTS.map(|(name, value)| (name.into(), value.into())).into();
        config.extend(new.config.clone());
        let mut topic = Topic { id: self.new_id(), config, partitions: Vec::new(), records_written: 0 };
        for brokers in new.replicas {
            topic.add_partition(brokers.iter().copied(), &self.brokers, self.now);
        }
        self.topics.insert(new.name.to_owned(), topic);
        self.grow(new.name, new.partitions as usize, factor);
        Ok(())
    }

    /// Adds partitions up to `total`. Replicas go to brokers that are down only if there are too few others.
    pub(super) fn grow(&mut self, name: &str, total: usize, factor: usize) {
        let live = self.live_brokers();
        let down = self.brokers.keys().filter(|broker| !live.contains(broker));
        let topic = self.topics.get_mut(name).expect("the topic exists");
        for number in topic.partitions.len()..total {
            let rotated = live.iter().cycle().skip(number).take(live.len());
            topic.add_partition(rotated.chain(down.clone()).copied().take(factor), &self.brokers, self.now);
        }
    }

    pub(super) fn delete_topic(&mut self, name: &str) -> Result<(), Error> {
        self.topic(name)?;
        self.deleted_topics.extend(self.topics.remove_entry(name));
        Ok(())
    }

    pub(super) fn replace_topic(&mut self, name: &str) {
        let Some(Topic { config, partitions, .. }) = self.topics.remove(name) else { return };
        let (replication_factor, partitions) = (Some(partitions[0].target().len() as u32), partitions.len() as u32);
        let new =
            NewTopic { name, partitions, replication_factor, config: &config, replicas: &[], validate_only: false };
        self.create_topic(&new).expect("the cluster has had such a topic");
    }

    /// Frees what is kept only for a test to inspect, so that a long simulation needs no more memory than a short one.
    /// No send may be in flight.
    pub fn forget_past(&mut self) {
        assert!(self.journal.records.iter().all(|record| record.reported_at.is_some()), "a send is in flight");
        self.journal = Journal::default();
        self.deleted_topics.clear();
        self.deleted_groups.clear();
        let partitions = self.topics.values_mut().flat_map(|topic| &mut topic.partitions);
        partitions.flat_map(Partition::logs_mut).for_each(Log::forget_past);
    }

    pub(super) fn is_armed(&self, topic: &str, event: Event) -> bool {
        self.armed.iter().any(|armed| armed.1 == event && armed.0 == topic)
    }

    /// Whether the event was waiting for its chance on this topic. If so, it has now happened.
    pub(super) fn fire(&mut self, topic: &str, event: Event) -> bool {
        let index = self.armed.iter().position(|armed| armed.1 == event && armed.0 == topic);
        if let Some(index) = index {
            self.armed.remove(index);
            self.journal.events.push(event);
        }
        index.is_some()
    }
}
