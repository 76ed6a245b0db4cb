//! The figures of a load in progress: the last few seconds, and the records that are still waiting. Pure.
//!
//! Figures of the whole run would hardly move in an outage, and figures of acknowledged records alone would improve.

use std::time::Duration;

use crate::judge::{LoadStats, Stall};

/// The figures cover between one and two windows.
const WINDOW: Duration = Duration::from_secs(5);
/// A partition's waiting records enter the latencies in this many groups.
const GROUPS: u64 = 10;

/// A partition's sends that have not ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waiting {
    count: u64,
    /// Since when the partition has acknowledged nothing.
    since_us: u64,
}

impl Waiting {
    pub fn add(&mut self, count: u64, sent_us: u64) {
        if self.count == 0 {
            self.since_us = sent_us;
        }
        self.count += count;
    }

    pub fn remove(&mut self, count: u64, is_acknowledged: bool, now_us: u64) {
        self.count = self.count.saturating_sub(count);
        if is_acknowledged {
            self.since_us = now_us;
        }
    }
}

/// Adds the least that the waiting records will have waited, and returns the longest stall that is going on.
pub fn add_waiting(stats: &mut LoadStats, partitions: &[Waiting], now_us: u64) -> Stall {
    for waiting in partitions.iter().filter(|waiting| waiting.count > 0) {
        let waited_us = now_us.saturating_sub(waiting.since_us);
        let groups = waiting.count.min(GROUPS);
        for group in 0..groups {
            let count = waiting.count * (group + 1) / groups - waiting.count * group / groups;
            stats.ack.record(waited_us * (groups - group) / groups, count);
            stats.end_to_end.record(waited_us * (groups - group) / groups, count);
        }
    }
    longest_stall(partitions, now_us)
}

/// The longest stall that is going on.
pub fn longest_stall(partitions: &[Waiting], now_us: u64) -> Stall {
    let stalled = (0..).zip(partitions).filter(|(_, waiting)| waiting.count > 0);
    let stalls = stalled.map(|(partition, waiting)| Stall {
        length: Duration::from_micros(now_us.saturating_sub(waiting.since_us)),
        partition,
    });
    stalls.fold(Stall::default(), Stall::max)
}

/// Copies of the load's totals from earlier, each with its time from the load's start.
#[derive(Default)]
pub struct Recent {
    older: (Duration, LoadStats),
    newer: (Duration, LoadStats),
}

impl Recent {
    /// Starts with what was measured before now.
    pub fn new(total: LoadStats, now: Duration) -> Self {
        Self { older: (now, total.clone()), newer: (now, total) }
    }

    pub fn window(&mut self, total: &LoadStats, now: Duration) -> LoadStats {
        if now >= self.newer.0 + WINDOW {
            self.older = std::mem::replace(&mut self.newer, (now, total.clone()));
        }
        LoadStats { began: Some(self.older.0), ended: now, ..total.since(&self.older.1) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_of_one_partition_shows_after_an_hour_of_health() {
        let mut total = LoadStats::default();
        let mut recent = Recent::default();
        let mut window = LoadStats::default();
        for second in 1..=3_610 {
            let acked = if second <= 3_600 { 100 } else { 50 };
            total.acked += acked;
            total.ack.record(1_000, acked);
            window = recent.window(&total, Duration::from_secs(second));
        }
        let mut waiting = [Waiting::default(); 2];
        waiting[1].add(500, 3_600_000_000);
        let stall = add_waiting(&mut window, &waiting, 3_610_000_000);
        assert_eq!(stall, Stall { length: Duration::from_secs(10), partition: 1 });
        assert_eq!((window.records_per_second(), window.ack.at(0.99).unwrap().as_secs()), (Some(50.0), 10));
    }
}
