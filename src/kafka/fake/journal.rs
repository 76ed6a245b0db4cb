//! What the in-memory Kafka's clients asked of it, and what they were told.

use std::{collections::BTreeSet, fmt, time::Duration};

use bytes::Bytes;

use super::{event::Event, log::Ending};

#[derive(Debug, Default)]
pub struct Journal {
    /// A record's index here is its identity, in every log that holds a copy.
    pub records: Vec<SentRecord>,
    pub transactions: Vec<Transaction>,
    /// Those that have taken effect.
    pub events: Vec<Event>,
    /// Records that a consumer was not given, although it passed their offsets.
    pub skipped: Vec<usize>,
    /// Records that were truncated because a planned election chose a replica that had not fetched them. With `acks=1`
    /// they may have been acknowledged.
    pub lost_in_elections: Vec<usize>,
    /// How many records a consumer was given twice in a row.
    pub repeated: u64,
    /// Write responses and fetches that an interceptor has cut off.
    pub cut_writes: u64,
    pub cut_fetches: u64,
    /// How many times a group stored another offset than the one it confirmed.
    pub wrong_commits: u64,
    /// How many clients have joined a group, and how many of them have crashed.
    pub joins: u64,
    pub crashes: u64,
    /// How many times a partition was given other replicas or another order of them, and how many times a preferred
    /// election gave one another leader.
    pub reassignments: u64,
    pub elections: u64,
}

/// A record that a producer took.
#[derive(Debug)]
pub struct SentRecord {
    pub topic: String,
    pub partition: i32,
    pub producer: usize,
    pub transaction: Option<usize>,
    pub key: Bytes,
    pub value: Option<Bytes>,
    pub sent_at: Duration,
    /// When the producer reported its success or its failure.
    pub reported_at: Option<Duration>,
    pub has_failed: bool,
    /// The offset that a broker acknowledged. There is none with `acks=0`.
    pub acked_offset: Option<i64>,
    /// Whether it was in flight when its producer began a new epoch.
    pub was_resent: bool,
    /// Whether a mirror has passed it. One that retention took first is not copied.
    pub was_mirrored: bool,
    /// Each time that a consumer was given it.
    pub consumed: Vec<Consumed>,
    /// The brokers that served it to any other reader.
    pub read_from: BTreeSet<i32>,
}

impl fmt::Display for SentRecord {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { partition, producer, transaction, key, sent_at, reported_at, acked_offset, .. } = self;
        let kind = if self.value.is_some() { "value" } else { "tombstone" };
        write!(
            f,
            "{kind} of key {key:?} for partition {partition}, producer {producer}, transaction {transaction:?}, "
        )?;
        write!(f, "sent at {sent_at:?}, reported at {reported_at:?} with offset {acked_offset:?}, ")?;
        write!(f, "{:?}, read from {:?}", self.consumed, self.read_from)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Consumed {
    pub at: Duration,
    pub offset: i64,
}

#[derive(Debug, Default)]
pub struct Transaction {
    pub transactional_id: String,
    pub timeout: Duration,
    /// When the coordinator first heard of it.
    pub started_at: Option<Duration>,
    pub partitions: BTreeSet<(String, i32)>,
    /// Each as its group, topic, partition and offset.
    pub offsets: Vec<(String, String, i32, i64)>,
    pub commit_requested_at: Option<Duration>,
    /// The coordinator's decision.
    pub ending: Option<Ending>,
    /// Whether the producer was told that it committed.
    pub is_confirmed: bool,
    /// When the producer last heard of its commit or abort, or gave up waiting.
    pub reported_at: Option<Duration>,
    pub was_fenced: bool,
    pub has_expired: bool,
    /// Whether one of its sends or requests timed out.
    pub has_timed_out: bool,
    /// Whether the coordinator withholds its response to the commit.
    pub is_unanswered: bool,
}

impl Transaction {
    pub fn is_open(&self) -> bool {
        self.started_at.is_some() && self.ending.is_none()
    }
}
