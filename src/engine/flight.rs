//! Records that were sent and have not come back, and the times of those that do. Pure.

use std::{collections::VecDeque, ops::Range, time::Duration};

use super::pace::Due;
use crate::judge::{Stall, Timings};

/// Finds the longest time that a partition with records due made no progress.
#[derive(Clone, Copy, Debug, Default)]
pub struct StallWatch {
    last_us: u64,
    /// When the oldest record that failed since then was due.
    failed_since_us: Option<u64>,
}

impl StallWatch {
    /// The stall until now, when a record that was due at `due_us` came back. Only a success ends it.
    pub fn progress(&mut self, partition: i32, due_us: u64, now_us: u64, success: bool) -> Stall {
        let since_us = self.last_us.max(*self.failed_since_us.get_or_insert(due_us));
        if success {
            *self = Self { last_us: now_us, failed_since_us: None };
        }
        Stall { length: Duration::from_micros(now_us.saturating_sub(since_us)), partition }
    }
}

struct Chunk {
    first_token: u64,
    due: Due,
    waiting: u64,
}

/// One partition's records in flight, in the order of their tokens.
#[derive(Default)]
pub struct Flight {
    chunks: VecDeque<Chunk>,
    pub stall: StallWatch,
}

impl Flight {
    pub fn depart(&mut self, first_token: u64, due: Due) {
        self.chunks.push_back(Chunk { first_token, due, waiting: due.count });
    }

    pub fn clear(&mut self) {
        self.chunks.clear();
    }

    /// Takes these records out of flight, entering the time of each in `timings`. Returns when the first was due.
    pub fn land(&mut self, tokens: Range<u64>, now_us: u64, mut timings: Option<&mut Timings>) -> Option<u64> {
        let first = self.chunks.partition_point(|chunk| chunk.first_token + chunk.due.count <= tokens.start);
        let mut first_due_us = None;
        for chunk in self.chunks.range_mut(first..).take_while(|chunk| chunk.first_token < tokens.end) {
            let indexes =
                tokens.start.saturating_sub(chunk.first_token)..chunk.due.count.min(tokens.end - chunk.first_token);
            let count = indexes.end - indexes.start;
            chunk.waiting -= count;
            first_due_us.get_or_insert(chunk.due.time_of(indexes.start));
            let waited = |index| now_us.saturating_sub(chunk.due.time_of(index));
            match &mut timings {
                Some(timings) if chunk.due.step_us == 0.0 => timings.record(waited(0), count),
                Some(timings) => indexes.for_each(|index| timings.record(waited(index), 1)),
                None => {}
            }
        }
        while self.chunks.pop_front_if(|chunk| chunk.waiting == 0).is_some() {}
        first_due_us
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_that_land_out_of_order_are_each_timed_from_their_own_due_time() {
        let (mut flight, mut timings) = (Flight::default(), Timings::default());
        flight.depart(0, Due { partition: 0, count: 3, first_us: 0, step_us: 100.0 });
        flight.depart(3, Due { partition: 0, count: 3, first_us: 300, step_us: 100.0 });
        assert_eq!(flight.land(2..5, 1_000, Some(&mut timings)), Some(200));
        assert_eq!(
            (timings.count(), timings.at(0.0), timings.at(1.0)),
            (3, Some(Duration::from_micros(600)), Some(Duration::from_micros(800)))
        );
        assert_eq!((flight.land(0..2, 1_000, None), flight.chunks.len()), (Some(0), 1));
    }

    #[test]
    fn a_pause_with_nothing_due_is_no_stall_and_a_failure_ends_none() {
        let mut watch = StallWatch::default();
        assert_eq!(watch.progress(0, 9_000, 9_500, true).length.as_micros(), 500);
        assert_eq!(watch.progress(0, 9_100, 20_000, false).length.as_micros(), 10_500);
        assert_eq!(watch.progress(0, 25_000, 30_000, true).length.as_micros(), 20_500);
    }
}
