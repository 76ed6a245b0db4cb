//! The outcome of every send: acknowledged, aborted or unknown.
//!
//! A record is unknown from the moment that the client accepts it, and a record that the client refused is not in the
//! ledger. A partition is added by the first send to it, so a topic may grow during a run.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{
    bounds::Bounds,
    placement::Placement,
    ranges::{Sequences, set_of},
    record::{Stream, WriterId},
};

const MAX_ACK_SAMPLES: usize = 1_000;

/// How many records each stream has sent. The scans of all partitions share it.
pub type SentCounts = Arc<BTreeMap<Stream, u64>>;

/// Which broker acknowledged a record, and when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AckInfo {
    pub broker: i32,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SendOutcome {
    /// The record must be in the log. In a transaction, this means that it was committed.
    Acked,
    /// The record must never be read.
    Aborted,
    /// The record may or may not be in the log.
    Unknown,
}

/// The records of one transaction.
pub type Transaction = Vec<(Stream, Range<u64>)>;

/// The sends of one stream.
#[derive(Debug, Default)]
pub(super) struct StreamLedger {
    /// The client has accepted all sequence numbers below this.
    pub sent: u64,
    pub acked: Sequences,
    pub aborted: Sequences,
    /// The offsets that the brokers reported.
    pub placement: Placement,
    /// Records that were in flight when their producer began a new epoch. The client may have written them twice.
    pub resent: Sequences,
    /// A sample of the acknowledgements, by sequence number. Each stands for all records up to the next sample.
    ack_samples: Vec<(u64, AckInfo)>,
    /// The least time between two samples from the same broker. It doubles whenever there are too many samples.
    sample_interval: SignedDuration,
}

impl StreamLedger {
    pub fn sent_sequences(&self) -> Sequences {
        set_of(0..self.sent)
    }

    /// The acknowledgement of this record, or of one shortly before it.
    pub fn ack_info(&self, sequence: u64) -> Option<AckInfo> {
        let next_sample = self.ack_samples.partition_point(|&(first, _)| first <= sequence);
        self.ack_samples.get(next_sample.saturating_sub(1)).map(|&(_, ack)| ack)
    }

    fn sample_ack(&mut self, sequence: u64, ack: AckInfo, max_samples: usize) {
        let differs = |last: &AckInfo, next: &AckInfo, interval| {
            last.broker != next.broker || next.at.duration_since(last.at) > interval
        };
        let last_sample = self.ack_samples.last();
        if last_sample.is_none_or(|(first, last)| sequence > *first && differs(last, &ack, self.sample_interval)) {
            self.ack_samples.push((sequence, ack));
        }
        if self.ack_samples.len() > max_samples {
            let interval = (self.sample_interval * 2).max(SignedDuration::from_millis(10));
            self.ack_samples.dedup_by(|(_, next), (_, last)| !differs(last, next, interval));
            self.ack_samples.truncate(max_samples);
            self.sample_interval = interval.min(SignedDuration::from_hours(24));
        }
    }
}

#[derive(Debug)]
pub struct Ledger {
    bounds: Bounds,
    partitions: BTreeMap<i32, BTreeMap<WriterId, StreamLedger>>,
    /// Transactions whose outcome is unknown.
    pub(super) in_doubt: Vec<Transaction>,
    /// Why a producer first began a new epoch with records in flight.
    pub(super) new_epoch: Option<Arc<str>>,
    overflowed: bool,
}

impl Ledger {
    /// The findings list at least `initial_partitions` partitions, even if nothing is sent to them. It is no limit.
    pub fn new(initial_partitions: usize, bounds: Bounds) -> Self {
        Self {
            bounds,
            partitions: (0..initial_partitions as i32).map(|partition| (partition, BTreeMap::new())).collect(),
            in_doubt: Vec::new(),
            new_epoch: None,
            overflowed: false,
        }
    }

    /// One more than the highest partition number that the ledger knows.
    pub fn partition_count(&self) -> usize {
        self.partitions.last_key_value().map_or(0, |(&highest, _)| highest as usize + 1)
    }

    /// The streams that were sent to this partition.
    pub(super) fn streams(&self, partition: i32) -> impl Iterator<Item = (Stream, &StreamLedger)> {
        let writers = self.partitions.get(&partition).into_iter().flatten();
        writers.map(move |(&writer_id, sends)| (Stream { writer_id, partition }, sends))
    }

    pub(super) fn stream(&self, stream: Stream) -> Option<&StreamLedger> {
        self.partitions.get(&stream.partition)?.get(&stream.writer_id)
    }

    fn stream_mut(&mut self, stream: Stream) -> &mut StreamLedger {
        self.partitions.entry(stream.partition).or_default().entry(stream.writer_id).or_default()
    }

    pub fn next_sequence(&mut self, stream: Stream) -> u64 {
        self.stream_mut(stream).sent
    }

    /// Notes that the client accepted the stream's next `count` records.
    pub fn sent(&mut self, stream: Stream, count: u64) {
        self.stream_mut(stream).sent += count;
    }

    /// Notes that a broker appended these records, at consecutive offsets from `first_offset` if it reported one.
    pub fn placed(&mut self, stream: Stream, sequences: Range<u64>, first_offset: Option<i64>, ack: AckInfo) {
        let max_spans = self.bounds.spans;
        let sends = self.stream_mut(stream);
        sends.sample_ack(sequences.start, ack, max_spans.min(MAX_ACK_SAMPLES));
        if let Some(offset) = first_offset {
            sends.placement.insert(sequences, offset, max_spans);
        }
    }

    /// Notes the final outcome of these records.
    pub fn settle(&mut self, stream: Stream, sequences: Range<u64>, outcome: SendOutcome) {
        let sends = self.stream_mut(stream);
        match outcome {
            SendOutcome::Acked => sends.acked.insert(sequences),
            SendOutcome::Aborted => sends.aborted.insert(sequences),
            SendOutcome::Unknown => {}
        }
        let stored = sends.acked.len() + sends.aborted.len() + sends.resent.len() + self.in_doubt.len();
        self.overflowed |= stored > self.bounds.anomalies;
    }

    /// Notes that these records were in flight when their producer began a new epoch.
    pub fn resent(&mut self, stream: Stream, sequences: Range<u64>, why: &Arc<str>) {
        self.stream_mut(stream).resent.insert(sequences);
        self.new_epoch.get_or_insert_with(|| why.clone());
    }

    /// Notes a transaction whose outcome is unknown. Either all of its records must be in the log, or none.
    pub fn add_in_doubt(&mut self, transaction: Transaction) {
        self.in_doubt.push(transaction);
    }

    pub fn outcome(&self, stream: Stream, sequence: u64) -> SendOutcome {
        match self.stream(stream) {
            Some(sends) if sends.acked.contains(&sequence) => SendOutcome::Acked,
            Some(sends) if sends.aborted.contains(&sequence) => SendOutcome::Aborted,
            _ => SendOutcome::Unknown,
        }
    }

    pub fn sent_counts(&self) -> SentCounts {
        let streams = (0..self.partition_count() as i32).flat_map(|partition| self.streams(partition));
        Arc::new(streams.map(|(stream, sends)| (stream, sends.sent)).collect())
    }

    /// Whether the ledger has exceeded its bounds. It is still exact, but the load must stop.
    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    /// How many records were sent to the partition.
    pub fn sent_to(&self, partition: i32) -> u64 {
        self.streams(partition).map(|(_, sends)| sends.sent).sum()
    }

    pub fn has_acked(&self, partition: i32) -> bool {
        self.streams(partition).any(|(_, sends)| !sends.acked.is_empty())
    }

    pub fn has_aborted(&self, partition: i32) -> bool {
        self.streams(partition).any(|(_, sends)| !sends.aborted.is_empty())
    }

    /// When the newest record below this offset was acknowledged, or slightly earlier.
    pub fn acked_below(&self, partition: i32, offset: i64) -> Option<Timestamp> {
        let below = set_of(0..offset.max(1));
        let newest_ack = |sends: &StreamLedger| {
            let newest = sends.placement.located_in(&sends.acked, &below).last()?.end - 1;
            Some(sends.ack_info(newest)?.at)
        };
        self.streams(partition).filter_map(|(_, sends)| newest_ack(sends)).max()
    }

    /// The lowest offset that a broker reported. After a truncation, it may be below the run's start offset.
    pub fn lowest_offset(&self, partition: i32) -> Option<i64> {
        self.streams(partition).filter_map(|(_, sends)| sends.placement.lowest_offset()).min()
    }
}
