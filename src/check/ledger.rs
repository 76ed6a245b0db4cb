//! What became of every send: acknowledged, aborted or unknown. A send that the client refused was never sent.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{
    Bounds,
    examine::located_in,
    placement::Placement,
    ranges::Sequences,
    record::{Stream, WriterId},
};

/// Who acknowledged a record, and when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AckInfo {
    pub broker: i32,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SendOutcome {
    /// It must be in the log. In a transaction: committed.
    Acked,
    /// It must never be read.
    Aborted,
    Unknown,
}

/// The records of one transaction.
pub type Parts = Vec<(Stream, Range<u64>)>;

#[derive(Debug, Default)]
pub(super) struct StreamLedger {
    /// Sequences below this were handed to the client.
    pub sent: u64,
    pub acked: Sequences,
    pub aborted: Sequences,
    pub placement: Placement,
    /// In flight when their producer began a new epoch, so that the client itself may have written them twice.
    pub resent: Sequences,
    /// Each covers the sequences from its own to the next one's.
    receipts: Vec<(u64, AckInfo)>,
    receipt_spacing: SignedDuration,
}

impl StreamLedger {
    pub fn receipt(&self, sequence: u64) -> Option<AckInfo> {
        let after = self.receipts.partition_point(|&(first, _)| first <= sequence);
        self.receipts.get(after.saturating_sub(1)).map(|&(_, receipt)| receipt)
    }

    fn keep_receipt(&mut self, sequence: u64, receipt: AckInfo, cap: usize) {
        let adds = |last: &AckInfo, next: &AckInfo, spacing| {
            last.broker != next.broker || next.at.duration_since(last.at) > spacing
        };
        let spacing = self.receipt_spacing;
        if self.receipts.last().is_none_or(|(first, last)| sequence > *first && adds(last, &receipt, spacing)) {
            self.receipts.push((sequence, receipt));
        }
        if self.receipts.len() > cap {
            let spacing = (spacing * 2).max(SignedDuration::from_millis(10));
            self.receipts.dedup_by(|(_, next), (_, last)| !adds(last, next, spacing));
            self.receipts.truncate(cap);
            self.receipt_spacing = spacing.min(SignedDuration::from_hours(24));
        }
    }
}

#[derive(Debug)]
pub struct Ledger {
    bounds: Bounds,
    /// For each partition, its lanes.
    pub(super) partitions: Vec<BTreeMap<WriterId, StreamLedger>>,
    /// Transactions whose outcome is unknown.
    pub(super) in_doubt: Vec<Parts>,
    /// Why a producer first began a new epoch with records in flight.
    pub(super) new_epoch: Option<Arc<str>>,
    overflowed: bool,
}

impl Ledger {
    pub fn new(partitions: usize, bounds: Bounds) -> Self {
        Self {
            bounds,
            partitions: (0..partitions).map(|_| BTreeMap::new()).collect(),
            in_doubt: Vec::new(),
            new_epoch: None,
            overflowed: false,
        }
    }

    fn account(&mut self, stream: Stream) -> &mut StreamLedger {
        self.partitions[stream.partition as usize].entry(stream.writer_id).or_default()
    }

    pub fn next_sequence(&mut self, stream: Stream) -> u64 {
        self.account(stream).sent
    }

    /// The client took the stream's next `count` records. They are unknown until they are acknowledged.
    pub fn sent(&mut self, stream: Stream, count: u64) {
        self.account(stream).sent += count;
    }

    /// A broker took these, at consecutive offsets from `first_offset` if it said where.
    pub fn placed(&mut self, stream: Stream, sequences: Range<u64>, first_offset: Option<i64>, receipt: AckInfo) {
        let spans = self.bounds.spans;
        let account = self.account(stream);
        account.keep_receipt(sequences.start, receipt, spans.min(1_000));
        if let Some(offset) = first_offset {
            account.placement.insert(sequences, offset, spans);
        }
    }

    pub fn settle(&mut self, stream: Stream, sequences: Range<u64>, fate: SendOutcome) {
        let account = self.account(stream);
        match fate {
            SendOutcome::Acked => account.acked.insert(sequences),
            SendOutcome::Aborted => account.aborted.insert(sequences),
            SendOutcome::Unknown => {}
        }
        let kept = account.acked.len() + account.aborted.len() + account.resent.len() + self.in_doubt.len();
        self.overflowed |= kept > self.bounds.anomalies;
    }

    /// These records were in flight when their producer began a new epoch.
    pub fn resent(&mut self, stream: Stream, sequences: Range<u64>, why: &Arc<str>) {
        self.account(stream).resent.insert(sequences);
        self.new_epoch.get_or_insert_with(|| why.clone());
    }

    /// These records must be in the log together or not at all.
    pub fn doubt(&mut self, transaction: Parts) {
        self.in_doubt.push(transaction);
    }

    pub fn fate(&self, stream: Stream, sequence: u64) -> SendOutcome {
        match self.partitions[stream.partition as usize].get(&stream.writer_id) {
            Some(account) if account.acked.contains(&sequence) => SendOutcome::Acked,
            Some(account) if account.aborted.contains(&sequence) => SendOutcome::Aborted,
            _ => SendOutcome::Unknown,
        }
    }

    /// The ledger is still exact, but whoever writes to it must stop.
    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    /// How many records were sent to the partition.
    pub fn sent_to(&self, partition: i32) -> u64 {
        self.partitions[partition as usize].values().map(|account| account.sent).sum()
    }

    /// About when the newest record below this offset was acknowledged, and not later.
    pub fn acked_below(&self, partition: i32, offset: i64) -> Option<Timestamp> {
        let below = std::iter::once(0..offset.max(1)).collect();
        let newest = |account: &StreamLedger| {
            let sequences = located_in(&account.acked, &account.placement, &below);
            Some(account.receipt(sequences.last()?.end - 1)?.at)
        };
        self.partitions[partition as usize].values().filter_map(newest).max()
    }

    /// After a truncation this may lie below the run's start.
    pub fn lowest_offset(&self, partition: i32) -> Option<i64> {
        self.partitions[partition as usize].values().filter_map(|account| account.placement.lowest_offset()).min()
    }
}
