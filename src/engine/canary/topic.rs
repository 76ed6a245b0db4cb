//! One topic of the canary: what its writer, its reader and its audit share.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Mutex, MutexGuard, atomic::AtomicBool},
    time::Duration,
};

use super::{history::History, settings::Settings};
use crate::{
    check::record::{RunIdentity, Stream, WriterId},
    clock::Signal,
    kafka::{Admin, TopicFacts},
};

pub struct Topic {
    pub name: String,
    /// The consumer group that the canary commits for.
    pub group: String,
    /// Changes when a topic is deleted and created again.
    pub id: String,
    /// Whether the canary may replace and delete the topic.
    pub is_own: bool,
    /// Is new with each process and topic, so the records of an earlier process are nobody's concern.
    pub identity: RunIdentity,
    /// The newest metadata.
    pub facts: Mutex<TopicFacts>,
    settings: Mutex<Settings>,
    partitions: Mutex<Vec<Partition>>,
    /// Raised to end the writes. The last records are then audited.
    pub retired: Signal,
    /// Raised once someone else has deleted the topic. Nothing is judged after that.
    pub deleted: Signal,
    /// Whether the topic holds the evidence of a violation.
    pub is_evidence: AtomicBool,
}

#[derive(Clone, Copy, Debug)]
pub struct Sent {
    pub at: Duration,
    /// The partition's leader at that time. The record's figures count for this broker.
    pub leader: i32,
}

/// An acknowledged record that has not been read back.
#[derive(Clone, Copy, Debug)]
pub struct Unseen {
    pub sequence: u64,
    pub offset: Option<i64>,
    pub sent: Sent,
}

#[derive(Debug, Default)]
pub struct Partition {
    pub next_sequence: u64,
    pub in_flight: BTreeMap<u64, Sent>,
    /// When the first record since the last acknowledgement was sent.
    pub waits_since: Option<Duration>,
    pub history: History,
    /// The oldest first.
    pub unseen: VecDeque<Unseen>,
    /// One more than the highest sequence number that was read back.
    pub seen_below: u64,
    /// The offset that the reader goes on from, once that is known.
    pub read_position: Option<i64>,
    /// Set when an unseen record was acknowledged at an offset that the reader had passed, as after a truncation.
    pub rewind_to: Option<i64>,
}

impl Partition {
    /// Every send below this sequence number has ended.
    pub fn settled_below(&self) -> u64 {
        self.in_flight.keys().next().copied().unwrap_or(self.next_sequence)
    }
}

pub fn stream(partition: i32) -> Stream {
    Stream { writer_id: WriterId::of(0), partition }
}

impl Topic {
    /// `ends` has each partition's end offset, where that is known.
    pub fn new(name: String, group: String, run: u64, facts: TopicFacts, ends: Vec<Option<i64>>) -> Self {
        let partitions = ends.into_iter().map(|read_position| Partition { read_position, ..Partition::default() });
        Self {
            is_own: name == group,
            name,
            group,
            id: facts.id.clone(),
            identity: RunIdentity { run, incarnation: fastrand::u32(..) },
            facts: Mutex::new(facts),
            partitions: Mutex::new(partitions.collect()),
            settings: Mutex::default(),
            retired: Signal::default(),
            deleted: Signal::default(),
            is_evidence: AtomicBool::new(false),
        }
    }

    pub fn facts(&self) -> TopicFacts {
        self.facts.lock().unwrap().clone()
    }

    pub fn settings(&self) -> Settings {
        *self.settings.lock().unwrap()
    }

    pub fn read_settings(&self, admin: &mut dyn Admin, timeout: Duration) {
        if let Ok(config) = admin.topic_config(&self.name, timeout) {
            self.settings.lock().unwrap().see(&config);
        }
    }

    /// By their numbers. Do not wait on the clock while holding them.
    pub fn partitions(&self) -> MutexGuard<'_, Vec<Partition>> {
        self.partitions.lock().unwrap()
    }
}
