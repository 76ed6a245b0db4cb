//! A reader's position in one partition, and the records that a fetch response holds from there on. Pure.

use std::{collections::BTreeSet, io, ops::Range};

use kafka_protocol::messages::fetch_response::PartitionData;

use super::{
    batch::{Crc, FetchedBatch, Headers},
    codec::Decompressor,
};
use crate::kafka::types::{DamagedBatch, Record};

/// Records are passed on this many at a time, while they are still in the CPU's cache.
const RECORDS_PER_SLICE: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cursor {
    pub offset: i64,
    /// The epoch of the leader that wrote the last batch read. A broker uses it to detect that its log has diverged.
    pub epoch: i32,
}

impl Cursor {
    /// The position after this response.
    pub fn after(mut self, response: &PartitionData) -> Self {
        let mut bytes = response.records.as_deref().unwrap_or_default();
        while let Ok(Some(batch)) = FetchedBatch::next(&mut bytes) {
            self.advance_past(&batch);
        }
        self
    }

    fn advance_past(&mut self, batch: &FetchedBatch) {
        if batch.offsets.end > self.offset {
            *self = Self { offset: batch.offsets.end, epoch: batch.leader_epoch };
        }
    }

    /// Passes on the records from here on, except those of transactions that the response lists as aborted. At a
    /// batch that cannot be read, the cursor stops just after the last record that was passed on.
    pub fn read(
        &mut self,
        response: &PartitionData,
        crc: Crc,
        decompressor: &mut Decompressor,
        headers: &Headers,
        on_records: &mut dyn FnMut(&[Record]),
    ) -> Result<(), Unreadable> {
        let aborted = response.aborted_transactions.iter().flatten();
        let mut upcoming_aborts: Vec<_> =
            aborted.map(|aborted| (aborted.first_offset, aborted.producer_id.0)).collect();
        upcoming_aborts.sort_by(|a, b| b.cmp(a));
        let mut aborted_producers = BTreeSet::new();
        let mut bytes = response.records.as_deref().unwrap_or_default();
        while let Some(batch) = FetchedBatch::next(&mut bytes).map_err(|error| Unreadable { error, damaged: None })? {
            while let Some((_, producer_id)) = upcoming_aborts.pop_if(|(first, _)| *first < batch.offsets.end) {
                aborted_producers.insert(producer_id);
            }
            let result = batch.verify(crc).and_then(|codec| {
                if batch.is_control {
                    aborted_producers.remove(&batch.producer_id);
                } else if !(batch.is_transactional && aborted_producers.contains(&batch.producer_id)) {
                    self.read_records(&batch, decompressor.decompress(codec, batch.body)?, headers, on_records)?;
                }
                Ok(())
            });
            if let Err(error) = result {
                // The batch's own last offset may be what is damaged, so the next batch sets a bound.
                let following = FetchedBatch::next(&mut bytes).ok().flatten().map(|next| next.offsets.start);
                let end = batch.offsets.end.min(following.unwrap_or(response.high_watermark));
                let start = self.offset.max(batch.offsets.start);
                let is_our_limit = error.kind() == io::ErrorKind::FileTooLarge;
                return Err(Unreadable { error, damaged: (!is_our_limit).then(|| start..end.max(start + 1)) });
            }
            self.advance_past(&batch);
        }
        Ok(())
    }

    /// `body` is the batch's body, decompressed.
    fn read_records(
        &mut self,
        batch: &FetchedBatch,
        body: &[u8],
        headers: &Headers,
        on_records: &mut dyn FnMut(&[Record]),
    ) -> io::Result<()> {
        let from = self.offset;
        let mut records = batch.records(body);
        let mut buffer = vec![Record::default(); records.remaining().min(RECORDS_PER_SLICE)];
        while records.remaining() > 0 {
            let decoded = records.decode(&mut buffer, headers)?;
            // A fetch from the middle of a batch returns all of the batch.
            let unread = &decoded[decoded.iter().take_while(|record| record.offset < from).count()..];
            if let Some(last) = unread.last() {
                self.offset = self.offset.max(last.offset + 1);
                on_records(unread);
            }
        }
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

/// Counts failed reads of one batch, to tell damage in the log from damage in transit.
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
