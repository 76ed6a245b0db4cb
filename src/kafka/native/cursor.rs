//! A reader's place in one partition, and what an answer to a fetch holds for it. Pure.

use std::{collections::BTreeSet, io};

use kafka_protocol::messages::fetch_response::PartitionData;

use super::{
    batch::{Fetched, Headers},
    codec::Unpacker,
};
use crate::kafka::Record;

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
        unpacker: &mut Unpacker,
        headers: &Headers,
        on: &mut dyn FnMut(&[Record]),
    ) -> io::Result<()> {
        let mut ahead: Vec<_> =
            answer.aborted_transactions.iter().flatten().map(|it| (it.first_offset, it.producer_id.0)).collect();
        ahead.sort_by(|a, b| b.cmp(a));
        let (from, mut aborting, mut bytes) =
            (self.offset, BTreeSet::new(), answer.records.as_deref().unwrap_or_default());
        while let Some(batch) = Fetched::next(&mut bytes)? {
            while let Some((_, producer)) = ahead.pop_if(|(first, _)| *first < batch.offsets.end) {
                aborting.insert(producer);
            }
            if batch.is_control {
                aborting.remove(&batch.producer);
            } else if !(batch.is_transactional && aborting.contains(&batch.producer)) {
                let plain = unpacker.unpack(batch.codec, batch.body)?;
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
            }
            self.pass(&batch);
        }
        Ok(())
    }
}
