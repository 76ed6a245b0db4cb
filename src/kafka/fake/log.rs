//! One replica's log. Retention and compaction only hide records, so that a test can still see what was there.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::Range,
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;

use crate::{kafka::Record, plan::Isolation};

/// What a record's framing adds to its size.
const RECORD_OVERHEAD: u64 = 70;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// With its index in the journal.
    Sent(usize),
    Forged,
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Removal {
    Compacted,
    Expired,
    /// Nothing in Kafka's contract allows it.
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Commit,
    Abort,
}

#[derive(Clone, Debug)]
pub struct Stored {
    pub origin: Origin,
    pub key: Bytes,
    pub value: Option<Bytes>,
    pub headers: Arc<BTreeMap<String, String>>,
    pub is_damaged: bool,
    pub removal: Option<Removal>,
}

impl Stored {
    pub fn new(origin: Origin, key: Bytes, value: Option<Bytes>) -> Self {
        Self { origin, key, value, headers: Arc::default(), is_damaged: false, removal: None }
    }

    /// As a reader sees it that expects these headers.
    pub(super) fn as_record(&self, offset: i64, expected: &BTreeMap<String, String>) -> Record<'_> {
        let stripped = expected.iter().any(|(name, value)| self.headers.get(name) != Some(value));
        Record { offset, key: &self.key, value: self.value.as_deref(), stripped }
    }
}

/// What a broker recognises a retry by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sequence {
    pub epoch: u32,
    pub number: u64,
}

/// Records, or a transaction's marker.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub offset: i64,
    pub written_at: Duration,
    pub records: Vec<Stored>,
    pub producer: Option<usize>,
    /// Only an idempotent producer's batches have one.
    pub sequence: Option<Sequence>,
    pub transaction: Option<usize>,
    pub marker: Option<Ending>,
    pub fails_crc: bool,
}

impl Batch {
    pub fn offsets(&self) -> Range<i64> {
        self.offset..self.offset + self.records.len().max(1) as i64
    }

    /// The records that are still there, from this offset on.
    pub(super) fn records_from(&self, from: i64) -> Vec<(i64, Stored)> {
        let records = (self.offset..).zip(&self.records);
        let present = records.filter(|(offset, record)| *offset >= from && record.removal.is_none());
        present.map(|(offset, record)| (offset, record.clone())).collect()
    }

    pub(super) fn remove(&mut self, removal: Removal) {
        for record in &mut self.records {
            record.removal.get_or_insert(removal);
        }
    }

    fn size(&self) -> u64 {
        let size = |record: &Stored| (record.key.len() + record.value.as_ref().map_or(0, Bytes::len)) as u64;
        self.records.iter().map(|record| size(record) + RECORD_OVERHEAD).sum()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    pub batches: Vec<Batch>,
    pub start: i64,
    /// The offsets that each transaction spans, up to its marker. An open one has no end.
    spans: BTreeMap<usize, Range<i64>>,
    aborted: BTreeSet<usize>,
}

impl Log {
    pub fn end(&self) -> i64 {
        self.batches.last().map_or(0, |batch| batch.offsets().end)
    }

    /// Returns the batch's offsets.
    pub(super) fn append(&mut self, batch: Batch) -> Range<i64> {
        let batch = Batch { offset: self.end(), ..batch };
        let offsets = batch.offsets();
        if let Some(transaction) = batch.transaction {
            let span = self.spans.entry(transaction).or_insert(batch.offset..i64::MAX);
            if batch.marker.is_some() {
                span.end = offsets.end;
            }
            if batch.marker == Some(Ending::Abort) {
                self.aborted.insert(transaction);
            }
        }
        self.batches.push(batch);
        offsets
    }

    /// `offset` is where a batch starts, and any marker above it will be appended again.
    pub(super) fn truncate(&mut self, offset: i64) {
        self.batches.retain(|batch| batch.offset < offset);
        self.spans.retain(|_, span| span.start < offset);
    }

    pub(super) fn forget_abort(&mut self, transaction: usize) {
        self.aborted.remove(&transaction);
    }

    /// Whether a record is at this offset now.
    pub fn holds(&self, offset: i64) -> bool {
        let next = self.batches_from(offset).first().map(|batch| batch.records_from(offset));
        next.is_some_and(|records| records.first().is_some_and(|&(first, _)| first == offset))
    }

    pub fn is_aborted(&self, batch: &Batch) -> bool {
        batch.transaction.is_some_and(|transaction| self.aborted.contains(&transaction))
    }

    /// Each transaction that has no marker here, with its first offset.
    pub fn open_transactions(&self) -> impl Iterator<Item = (usize, i64)> {
        self.spans.iter().filter(|(_, span)| span.end == i64::MAX).map(|(&transaction, span)| (transaction, span.start))
    }

    pub(super) fn last_stable(&self, high_watermark: i64) -> i64 {
        let undecided = self.spans.values().filter(|span| span.end > high_watermark);
        undecided.map(|span| span.start.max(self.start)).fold(high_watermark, i64::min)
    }

    /// The offset below which a reader may read.
    pub(super) fn readable_end(&self, isolation: Isolation, high_watermark: i64) -> i64 {
        match isolation {
            Isolation::Committed => self.last_stable(high_watermark),
            Isolation::Uncommitted => high_watermark,
        }
    }

    /// The batches that hold this offset or a later one.
    pub(super) fn batches_from(&self, offset: i64) -> &[Batch] {
        &self.batches[self.batches.partition_point(|batch| batch.offsets().end <= offset)..]
    }

    /// The batches of records in these offsets that a reader is given.
    pub(super) fn read(&self, offsets: Range<i64>, isolation: Isolation) -> impl Iterator<Item = &Batch> {
        let batches = self.batches_from(offsets.start).iter().take_while(move |batch| batch.offset < offsets.end);
        batches.filter(move |batch| {
            batch.marker.is_none() && (isolation == Isolation::Uncommitted || !self.is_aborted(batch))
        })
    }

    pub(super) fn delete_below(&mut self, offset: i64, removal: Removal) {
        let deleted = self.batches.len() - self.batches_from(self.start).len();
        self.start = self.start.max(offset);
        let below = self.batches[deleted..].iter_mut().take_while(|batch| batch.offset < offset);
        below.for_each(|batch| batch.remove(removal));
    }

    /// Frees the batches below the log's start, and makes the others nobody's in the journal.
    pub(super) fn forget_past(&mut self) {
        let deleted = self.batches.len() - self.batches_from(self.start).len();
        // The last batch says where the log ends.
        self.batches.drain(..deleted.min(self.batches.len().saturating_sub(1)));
        let records = self.batches.iter_mut().flat_map(|batch| &mut batch.records);
        records.for_each(|record| record.origin = Origin::Foreign);
    }

    /// Each batch counts as a segment. The size includes what lies above the high watermark, which is never deleted.
    pub(super) fn apply_retention(&mut self, written_before: Duration, bytes: Option<u64>, high_watermark: i64) {
        let kept = self.batches_from(self.start);
        let mut size: u64 = bytes.map_or(u64::MAX, |_| kept.iter().map(Batch::size).sum());
        let mut start = self.start;
        for batch in kept.iter().take_while(|batch| batch.offsets().end <= high_watermark) {
            size -= batch.size();
            if batch.written_at >= written_before && bytes.is_none_or(|bytes| size < bytes) {
                break;
            }
            start = batch.offsets().end;
        }
        self.delete_below(start, Removal::Expired);
    }

    /// Removes aborted records, and values that a later record of the same key has replaced. Tombstones stay.
    pub(super) fn compact(&mut self, written_before: Duration, high_watermark: i64) {
        let stable = self.last_stable(high_watermark);
        let is_cleanable = |batch: &Batch| batch.offset < stable && batch.written_at < written_before;
        let cleanable = self.batches.iter().take_while(|batch| is_cleanable(batch) && !batch.fails_crc).count();
        let mut newer_keys = BTreeSet::new();
        for batch in self.batches[..cleanable].iter_mut().rev() {
            if batch.transaction.is_some_and(|transaction| self.aborted.contains(&transaction)) {
                batch.remove(Removal::Compacted);
            }
            for record in batch.records.iter_mut().rev().filter(|record| record.removal.is_none()) {
                if !newer_keys.insert(record.key.clone()) {
                    record.removal = Some(Removal::Compacted);
                }
            }
        }
    }
}

/// Each offset with its record's origin, and what has happened to it.
impl fmt::Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for batch in &self.batches {
            if let Some(ending) = batch.marker {
                write!(f, " {}={ending:?}", batch.offset)?;
            }
            for (offset, record) in (batch.offset..).zip(&batch.records) {
                let damage = if batch.fails_crc || record.is_damaged { "/Damaged" } else { "" };
                let removal = record.removal.map(|removal| format!("/{removal:?}")).unwrap_or_default();
                write!(f, " {offset}={:?}{damage}{removal}", record.origin)?;
            }
        }
        Ok(())
    }
}
