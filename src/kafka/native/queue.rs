//! One partition's batches, from their first record until a broker has them once and in order. Pure.
//!
//! A broker remembers a producer's last five batches, and takes any sequence from a producer that it does not know.
//! So batches follow one another unanswered only after one has been taken, and a retry travels alone.

use std::{collections::VecDeque, ops::Range, time::Instant};

use bytes::Bytes;
use kafka_protocol::ResponseError;

use super::batch::{self, Headers, Stamp};
use crate::kafka::Outgoing;

/// The most that one batch holds.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub bytes: usize,
    pub records: u64,
}

pub struct Batch {
    pub tokens: Range<u64>,
    pub born: Instant,
    pub born_ms: i64,
    /// Its records, until it is first sent.
    pub plain: Vec<u8>,
    pub sealed: Option<Bytes>,
    /// What it counts for in the producer's memory.
    pub bytes: usize,
    sequence: Option<i32>,
    tries: u64,
    /// The tries that count against `retries`.
    pub failures: u64,
    /// The error that began a new epoch after this batch had been sent under the old one.
    pub new_epoch: Option<ResponseError>,
    is_flying: bool,
}

impl Batch {
    pub fn records(&self) -> u64 {
        self.tokens.end - self.tokens.start
    }
}

#[derive(Default)]
pub struct Queue {
    batches: VecDeque<Batch>,
    flying: usize,
    /// Where those are, or were last.
    pub broker: Option<i32>,
    epoch: i16,
    next_sequence: i32,
    is_known: bool,
    pub quiet_until: Option<Instant>,
}

impl Queue {
    /// Returns the bytes that they take.
    pub fn append(
        &mut self,
        mut token: u64,
        mut records: &[Outgoing],
        headers: &Headers,
        most: Capacity,
        now: Instant,
        spares: &mut Vec<Vec<u8>>,
    ) -> usize {
        let size = |it: &Outgoing| {
            it.key.len() + it.value.map_or(0, <[u8]>::len) + headers.encoded.len() + batch::FRAMING_BYTES
        };
        let mut added = 0;
        while let Some(first) = records.first() {
            let fits = |batch: &Batch, record| {
                batch.records() < most.records && batch::HEAD_BYTES + batch.plain.len() + size(record) <= most.bytes
            };
            if !self
                .batches
                .back()
                .is_some_and(|last| last.sealed.is_none() && last.tokens.end == token && fits(last, first))
            {
                let (tokens, born_ms) = (token..token, jiff::Timestamp::now().as_millisecond());
                let (plain, sealed, sequence) = Default::default();
                self.batches.push_back(Batch {
                    tokens,
                    born: now,
                    born_ms,
                    plain,
                    sealed,
                    bytes: 0,
                    sequence,
                    tries: 0,
                    failures: 0,
                    new_epoch: None,
                    is_flying: false,
                });
            }
            let batch = self.batches.back_mut().expect("just made");
            // A batch that is offered this much will probably fill, and growing would copy it.
            let offered = size(first) * records.len();
            let room = most.bytes.saturating_sub(batch.plain.len());
            let will_fill = offered > most.bytes / 4;
            if will_fill && batch.plain.capacity() < most.bytes {
                let start = std::mem::replace(&mut batch.plain, spares.pop().unwrap_or_default());
                batch.plain.clear();
                batch.plain.reserve_exact(most.bytes);
                batch.plain.extend_from_slice(&start);
            }
            batch.plain.reserve(offered.min(room));
            let mut taken = 0;
            while let Some(record) = records.get(taken).filter(|record| taken == 0 || fits(batch, record)) {
                let index = batch.records();
                batch::put_record(&mut batch.plain, index, record, headers);
                (batch.tokens.end, taken) = (batch.tokens.end + 1, taken + 1);
            }
            added += batch.plain.len() - std::mem::replace(&mut batch.bytes, batch.plain.len());
            (token, records) = (batch.tokens.end, &records[taken..]);
        }
        added
    }

    pub fn has_unsent(&self) -> bool {
        self.flying < self.batches.len()
    }

    /// The batch that may go to this broker now, and whether another has begun behind it.
    pub fn next(&self, broker: i32, idempotent: bool, now: Instant) -> Option<(&Batch, bool)> {
        let (first, next) = (self.batches.front()?, self.batches.get(self.flying)?);
        let may_follow = self.broker == Some(broker)
            && first.is_flying
            && first.tries == 1
            && next.tries == 0
            && (self.is_known || !idempotent);
        ((self.flying == 0 || may_follow) && self.quiet_until <= Some(now))
            .then_some((next, self.flying + 1 < self.batches.len()))
    }

    /// Sends the batch that [`Self::next`] gave.
    pub fn launch(&mut self, broker: i32, producer: Option<i64>) -> (&mut Batch, Stamp) {
        let batch = &mut self.batches[self.flying];
        (batch.is_flying, batch.tries, self.flying, self.broker) =
            (true, batch.tries + 1, self.flying + 1, Some(broker));
        let after = self.next_sequence.wrapping_add(batch.records() as i32) & i32::MAX;
        let sequence = *batch.sequence.get_or_insert_with(|| std::mem::replace(&mut self.next_sequence, after));
        (batch, producer.map_or(Stamp::NONE, |producer| Stamp { producer, epoch: self.epoch, sequence }))
    }

    /// The oldest batch in flight has its answer. Returns it if that is its end, which `may_retry` decides of an error.
    pub fn land(&mut self, error: Option<ResponseError>, may_retry: impl FnOnce(&Batch) -> bool) -> Option<Batch> {
        let index = self.batches.iter().position(|batch| batch.is_flying)?;
        (self.batches[index].is_flying, self.flying) = (false, self.flying - 1);
        self.is_known |= error.is_none();
        let is_gap = matches!(error, Some(ResponseError::OutOfOrderSequenceNumber | ResponseError::UnknownProducerId));
        let is_moved = error == Some(ResponseError::NotLeaderOrFollower);
        self.batches[index].failures += u64::from(!is_moved && !is_gap);
        // The broker lacks something that came before, and nothing will fill that gap. It should have none of these
        // batches, but one that has forgotten the producer may have stored an earlier try.
        if is_gap && index == 0 && self.flying == 0 {
            (self.epoch, self.next_sequence, self.is_known) = (self.epoch.saturating_add(1), 0, false);
            for batch in self.batches.iter_mut().filter(|batch| batch.tries > 0) {
                batch.sequence = None;
                batch.new_epoch = error;
            }
        }
        if error.is_some() && may_retry(&self.batches[index]) { None } else { self.batches.remove(index) }
    }

    pub fn oldest(&self) -> Option<&Batch> {
        self.batches.front()
    }

    /// `None` while it is in flight.
    pub fn give_up_oldest(&mut self) -> Option<Batch> {
        self.batches.pop_front_if(|batch| !batch.is_flying)
    }
}
