//! The records in flight, and the latencies of completed sends. Pure.

use std::{collections::VecDeque, ops::Range, time::Duration};

use super::pace::{Due, Times};
use crate::{check::record::Stream, judge::Stall};

/// Finds the longest time that a partition with records due made no progress.
#[derive(Clone, Copy, Debug, Default)]
pub struct StallWatch {
    last_us: u64,
    /// The scheduled send time of the oldest record that has failed since `last_us`.
    failed_since_us: Option<u64>,
}

impl StallWatch {
    /// A partition that the run has added cannot stall before the load uses it, however late its first record is.
    pub fn begin(&mut self, opened_us: impl FnOnce() -> u64) {
        if self.last_us == 0 {
            self.last_us = opened_us();
        }
    }

    /// Returns the stall so far, when a record scheduled for `due_us` completes. Only a success ends the stall.
    pub fn progress(&mut self, partition: i32, due_us: u64, now_us: u64, success: bool) -> Stall {
        let since_us = self.last_us.max(*self.failed_since_us.get_or_insert(due_us));
        if success {
            *self = Self { last_us: now_us, failed_since_us: None };
        }
        Stall { length: Duration::from_micros(now_us.saturating_sub(since_us)), partition }
    }
}

/// Consecutive records of one stream, with their scheduled send times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SentRange {
    pub stream: Stream,
    pub first_sequence: u64,
    pub due: Due,
    /// When the client accepted the records.
    pub sent_us: u64,
}

impl SentRange {
    pub fn sequences(&self) -> Range<u64> {
        self.first_sequence..self.first_sequence + self.due.count
    }

    /// How long each record has waited since its scheduled send time.
    pub fn waits(&self, now_us: u64, into: &mut Times) {
        let waited = |index| now_us.saturating_sub(self.due.time_of(index));
        into.clear();
        if self.due.step_us == 0.0 {
            into.push((waited(0), self.due.count));
        } else {
            into.extend((0..self.due.count).map(|index| (waited(index), 1)));
        }
    }
}

struct Chunk {
    first_token: u64,
    range: SentRange,
    waiting: u64,
}

/// One partition's records in flight, in the order of their tokens.
#[derive(Default)]
pub struct InFlight {
    chunks: VecDeque<Chunk>,
    pub next_token: u64,
    pub stall: StallWatch,
}

impl InFlight {
    pub fn push(&mut self, range: SentRange) {
        self.chunks.push_back(Chunk { first_token: self.next_token, range, waiting: range.due.count });
        self.next_token += range.due.count;
    }

    /// Removes all that is still in flight. Of a range that was completed in part, only the count is right.
    pub fn clear(&mut self) -> Vec<SentRange> {
        let left = self.chunks.drain(..).filter(|chunk| chunk.waiting > 0);
        left.map(|Chunk { range, waiting, .. }| SentRange { due: range.due.part(0, waiting), ..range }).collect()
    }

    /// Removes these records, and returns them in order.
    pub fn complete(&mut self, tokens: Range<u64>) -> Vec<SentRange> {
        let first = self.chunks.partition_point(|chunk| chunk.first_token + chunk.range.due.count <= tokens.start);
        let complete = |chunk: &mut Chunk| {
            let SentRange { stream, first_sequence, due, sent_us } = chunk.range;
            let skipped = tokens.start.saturating_sub(chunk.first_token);
            let count = due.count.min(tokens.end - chunk.first_token) - skipped;
            chunk.waiting -= count;
            SentRange { stream, first_sequence: first_sequence + skipped, due: due.part(skipped, count), sent_us }
        };
        let completed =
            self.chunks.range_mut(first..).take_while(|chunk| chunk.first_token < tokens.end).map(complete).collect();
        while self.chunks.pop_front_if(|chunk| chunk.waiting == 0).is_some() {}
        completed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::record::WriterId;

    fn range(first_sequence: u64, count: u64, first_us: u64) -> SentRange {
        let due = Due { partition: 0, count, first_us, step_us: 100.0 };
        SentRange { stream: Stream { writer_id: WriterId::of(0), partition: 0 }, first_sequence, due, sent_us: 0 }
    }

    #[test]
    fn records_that_complete_out_of_order_keep_their_own_sequences_and_due_times() {
        let mut in_flight = InFlight::default();
        in_flight.push(range(10, 3, 0));
        in_flight.push(range(50, 3, 300));
        assert_eq!(in_flight.complete(2..5), [range(12, 1, 200), range(50, 2, 300)]);
        assert_eq!((in_flight.complete(0..2), in_flight.chunks.len()), (vec![range(10, 2, 0)], 1));
    }

    #[test]
    fn a_new_partition_does_not_stall_before_the_load_uses_it() {
        let mut watch = StallWatch::default();
        watch.begin(|| 20_000);
        assert_eq!(watch.progress(0, 1_000, 20_500, true).length.as_micros(), 500);
    }

    #[test]
    fn a_pause_with_nothing_due_is_no_stall_and_a_failure_ends_none() {
        let mut watch = StallWatch::default();
        assert_eq!(watch.progress(0, 9_000, 9_500, true).length.as_micros(), 500);
        assert_eq!(watch.progress(0, 9_100, 20_000, false).length.as_micros(), 10_500);
        assert_eq!(watch.progress(0, 25_000, 30_000, true).length.as_micros(), 20_500);
    }
}
