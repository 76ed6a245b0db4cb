//! A reader's place in one partition, and what an answer to a fetch holds for it. Pure.

use std::{collections::BTreeSet, io, ops::Range};

use kafka_protocol::messages::fetch_response::PartitionData;

use super::{
    batch::{Crc, Fetched, Headers},
    codec::Unpacker,
};
use crate::kafka::{DamagedBatch, Record};

/// Records are handed over so many at a time, while they are still in the processor's cache.
const SLICE: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cursor {
    pub offset: i64,
    /// Of the leader that wrote the last batch read. By this a broker tells that its log has another history.
    pub epoch: i32,
}

impl Cursor {
    /// Where it is after this answer.
    pub fn after(mut self, answer: &PartitionData) -> Self {
        let mut bytes = answer.records.as_deref().unwrap_or_default();
        while let Ok(Some(batch)) = Fetched::next(&mut bytes) {
            self.pass(&batch);
        }
        self
    }

    fn pass(&mut self, batch: &Fetched) {
        if batch.offsets.end > self.offset {
            *self = Self { offset: batch.offsets.end, epoch: batch.leader_epoch };
        }
    }

    /// Hands over the records from here on, but for those of transactions that the answer lists as aborted. At a batch
    /// that cannot be read it stops, just after the last record handed over.
    pub fn read(
        &mut self,
        answer: &PartitionData,
        crc: Crc,
        unpacker: &mut Unpacker,
        headers: &Headers,
        on: &mut dyn FnMut(&[Record]),
    ) -> Result<(), Unreadable> {
        let mut ahead: Vec<_> =
            answer.aborted_transactions.iter().flatten().map(|it| (it.first_offset, it.producer_id.0)).collect();
        ahead.sort_by(|a, b| b.cmp(a));
        let mut aborting = BTreeSet::new();
        let mut bytes = answer.records.as_deref().unwrap_or_default();
        while let Some(batch) = Fetched::next(&mut bytes).map_err(|error| Unreadable { error, damaged: None })? {
            while let Some((_, producer)) = ahead.pop_if(|(first, _)| *first < batch.offsets.end) {
                aborting.insert(producer);
            }
            let read = batch.verify(crc).and_then(|codec| {
                if batch.is_control {
                    aborting.remove(&batch.producer);
                } else if !(batch.is_transactional && aborting.contains(&batch.producer)) {
                    self.read_records(&batch, unpacker.unpack(codec, batch.body)?, headers, on)?;
                }
                Ok(())
            });
            if let Err(error) = read {
                // The batch's own last offset may be what is damaged, so what follows it sets a bound.
                let following = Fetched::next(&mut bytes).ok().flatten().map(|next| next.offsets.start);
                let end = batch.offsets.end.min(following.unwrap_or(answer.high_watermark));
                let start = self.offset.max(batch.offsets.start);
                let is_our_limit = error.kind() == io::ErrorKind::FileTooLarge;
                return Err(Unreadable { error, damaged: (!is_our_limit).then(|| start..end.max(start + 1)) });
            }
            self.pass(&batch);
        }
        Ok(())
    }

    /// `plain` is the batch's body, unpacked.
    fn read_records(
        &mut self,
        batch: &Fetched,
        plain: &[u8],
        headers: &Headers,
        on: &mut dyn FnMut(&[Record]),
    ) -> io::Result<()> {
        let from = self.offset;
        let mut slice = Vec::with_capacity(SLICE);
        let mut hand_over = |slice: &mut Vec<Record>| {
            if let Some(last) = slice.last() {
                self.offset = self.offset.max(last.offset + 1);
                on(slice);
            }
            slice.clear();
        };
        batch.each_record(plain, headers, |record| {
            if record.offset >= from {
                slice.push(record);
            }
            if slice.len() == SLICE {
                hand_over(&mut slice);
            }
        })?;
        hand_over(&mut slice);
        self.epoch = batch.leader_epoch;
        Ok(())
    }
}

/// Why a read stopped short.
#[derive(Debug)]
pub struct Unreadable {
    pub error: io::Error,
    /// The unread offsets of the batch, if the batch is at fault and not a limit of this client.
    pub damaged: Option<Range<i64>>,
}

/// Counts failed reads of one batch, to tell damage in the log from damage on the way.
#[derive(Default)]
pub struct FailedReads {
    offset: i64,
    count: u32,
}

impl FailedReads {
    const BEFORE_GIVING_UP: u32 = 3;

    /// Returns the batch once it has been unreadable several times in a row.
    pub fn add(&mut self, unreadable: &Unreadable, broker: i32) -> Option<DamagedBatch> {
        let offsets = unreadable.damaged.clone()?;
        self.count = if self.offset == offsets.start { self.count + 1 } else { 1 };
        self.offset = offsets.start;
        (self.count >= Self::BEFORE_GIVING_UP).then(|| DamagedBatch {
            offsets,
            broker,
            problem: unreadable.error.to_string(),
        })
    }
}
