//! One partition's batches, from their first record until a broker has stored each once and in order. Pure.
//!
//! A broker remembers a producer's last five batches, and accepts any sequence number from a producer that it does not
//! know. So batches are pipelined only after one has been acknowledged, and a retry is sent alone.

use std::{collections::VecDeque, ops::Range, time::Instant};

use bytes::Bytes;
use kafka_protocol::ResponseError;

use super::batch::{self, Headers, ProducerIdAndSequence};
use crate::kafka::types::Outgoing;

#[derive(Clone, Copy)]
pub struct BatchLimits {
    pub bytes: usize,
    pub records: u64,
}

pub struct Batch {
    pub tokens: Range<u64>,
    pub created_at: Instant,
    pub timestamp_ms: i64,
    /// The encoded records, until the batch is first sent.
    pub uncompressed: Vec<u8>,
    /// The batch's body, once it has been sent.
    pub sealed: Option<Bytes>,
    /// How much of the producer's memory limit the batch takes.
    pub bytes: usize,
    sequence: Option<i32>,
    attempts: u64,
    /// The attempts that count against `retries`.
    pub failures: u64,
    /// The error that began a new epoch after this batch had been sent under the old one.
    pub new_epoch: Option<ResponseError>,
    is_in_flight: bool,
}

impl Batch {
    fn new(first_token: u64, now: Instant) -> Self {
        Self {
            tokens: first_token..first_token,
            created_at: now,
            timestamp_ms: jiff::Timestamp::now().as_millisecond(),
            uncompressed: Vec::new(),
            sealed: None,
            bytes: 0,
            sequence: None,
            attempts: 0,
            failures: 0,
            new_epoch: None,
            is_in_flight: false,
        }
    }

    pub fn records(&self) -> u64 {
        self.tokens.end - self.tokens.start
    }
}

#[derive(Default)]
pub struct Queue {
    batches: VecDeque<Batch>,
    in_flight: usize,
    /// The broker to which the latest batch was sent.
    pub broker: Option<i32>,
    epoch: i16,
    next_sequence: i32,
    /// Whether a batch of this epoch has been acknowledged.
    is_producer_known: bool,
    pub backoff_until: Option<Instant>,
}

impl Queue {
    /// Returns how many bytes the records take.
    pub fn append(
        &mut self,
        mut token: u64,
        mut records: &[Outgoing],
        headers: &Headers,
        limits: BatchLimits,
        now: Instant,
        free_buffers: &mut Vec<Vec<u8>>,
    ) -> usize {
        let size = |record: &Outgoing| {
            record.key.len() + record.value.map_or(0, <[u8]>::len) + headers.encoded.len() + batch::MAX_RECORD_OVERHEAD
        };
        let fits = |batch: &Batch, record: &Outgoing| {
            batch.records() < limits.records
                && batch::HEADER_BYTES + batch.uncompressed.len() + size(record) <= limits.bytes
        };
        let mut added_bytes = 0;
        while let Some(first) = records.first() {
            let is_open = |last: &Batch| last.sealed.is_none() && last.tokens.end == token && fits(last, first);
            if !self.batches.back().is_some_and(is_open) {
                self.batches.push_back(Batch::new(token, now));
            }
            let batch = self.batches.back_mut().expect("the queue has an open batch");
            let offered_bytes = size(first) * records.len();
            let room = limits.bytes.saturating_sub(batch.uncompressed.len());
            // A batch that is offered this much will probably fill up, and growing its buffer would copy it.
            if offered_bytes > limits.bytes / 4 && batch.uncompressed.capacity() < limits.bytes {
                let written = std::mem::replace(&mut batch.uncompressed, free_buffers.pop().unwrap_or_default());
                batch.uncompressed.clear();
                batch.uncompressed.reserve_exact(limits.bytes);
                batch.uncompressed.extend_from_slice(&written);
            }
            batch.uncompressed.reserve(offered_bytes.min(room));
            let mut taken = 0;
            while let Some(record) = records.get(taken).filter(|record| taken == 0 || fits(batch, record)) {
                let index = batch.records();
                batch::put_record(&mut batch.uncompressed, index, record, headers);
                batch.tokens.end += 1;
                taken += 1;
            }
            added_bytes += batch.uncompressed.len() - batch.bytes;
            batch.bytes = batch.uncompressed.len();
            token = batch.tokens.end;
            records = &records[taken..];
        }
        added_bytes
    }

    pub fn has_unsent(&self) -> bool {
        self.in_flight < self.batches.len()
    }

    /// The batch that may be sent to this broker now, and whether a later batch has been started.
    pub fn next_to_send(&self, broker: i32, is_idempotent: bool, now: Instant) -> Option<(&Batch, bool)> {
        let oldest = self.batches.front()?;
        let next = self.batches.get(self.in_flight)?;
        let may_pipeline = self.broker == Some(broker)
            && oldest.is_in_flight
            && oldest.attempts == 1
            && next.attempts == 0
            && (self.is_producer_known || !is_idempotent);
        let may_send = (self.in_flight == 0 || may_pipeline) && self.backoff_until <= Some(now);
        may_send.then_some((next, self.in_flight + 1 < self.batches.len()))
    }

    /// For the batch that [`Self::next_to_send`] has returned.
    pub fn mark_sent(&mut self, broker: i32, producer_id: Option<i64>) -> (&mut Batch, ProducerIdAndSequence) {
        let batch = &mut self.batches[self.in_flight];
        batch.is_in_flight = true;
        batch.attempts += 1;
        self.in_flight += 1;
        self.broker = Some(broker);
        let following = self.next_sequence.wrapping_add(batch.records() as i32) & i32::MAX;
        let sequence = *batch.sequence.get_or_insert_with(|| std::mem::replace(&mut self.next_sequence, following));
        match producer_id {
            Some(producer_id) => (batch, ProducerIdAndSequence { producer_id, epoch: self.epoch, sequence }),
            None => (batch, ProducerIdAndSequence::NONE),
        }
    }

    /// Records the result of the oldest batch in flight. Returns the batch, unless it failed and `may_retry` keeps it.
    pub fn complete(&mut self, error: Option<ResponseError>, may_retry: impl FnOnce(&Batch) -> bool) -> Option<Batch> {
        let index = self.batches.iter().position(|batch| batch.is_in_flight)?;
        self.batches[index].is_in_flight = false;
        self.in_flight -= 1;
        self.is_producer_known |= error.is_none();
        let is_gap = matches!(error, Some(ResponseError::OutOfOrderSequenceNumber | ResponseError::UnknownProducerId));
        if !is_gap && error != Some(ResponseError::NotLeaderOrFollower) {
            self.batches[index].failures += 1;
        }
        // The broker lacks an earlier sequence number, and no batch is left to fill that gap. It should have none of
        // the queued batches, but a broker that has forgotten the producer may have stored an earlier attempt.
        if is_gap && index == 0 && self.in_flight == 0 {
            self.epoch = self.epoch.saturating_add(1);
            self.next_sequence = 0;
            self.is_producer_known = false;
            for batch in self.batches.iter_mut().filter(|batch| batch.attempts > 0) {
                batch.sequence = None;
                batch.new_epoch = error;
            }
        }
        if error.is_some() && may_retry(&self.batches[index]) { None } else { self.batches.remove(index) }
    }

    pub fn oldest(&self) -> Option<&Batch> {
        self.batches.front()
    }

    /// `None` while the oldest batch is in flight.
    pub fn remove_oldest(&mut self) -> Option<Batch> {
        self.batches.pop_front_if(|batch| !batch.is_in_flight)
    }
}
