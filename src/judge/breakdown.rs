//! A run's measurements by time, by broker and by partition.
//!
//! The time series has a fixed maximum number of intervals, so its memory does not grow with the run's length.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::timings::{CoarseTimings, seconds};
use crate::api::{PlaceFigures, Sample};

const MIN_WIDTH: Duration = Duration::from_millis(250);
/// When a series would need more intervals than this, their width doubles.
const MAX_INTERVALS: u32 = 600;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Breakdown {
    pub series: Series,
    pub brokers: BTreeMap<i32, WriteStats>,
    pub partitions: BTreeMap<i32, WriteStats>,
}

impl Breakdown {
    /// The broker that this partition's sends waited for, if that wait covers at least half of a stall this long.
    pub fn broker_behind(&self, partition: i32, stall: Duration) -> Option<i32> {
        let (wait, broker) = self.partitions.get(&partition)?.longest_wait?;
        (wait * 2 >= stall).then_some(broker)
    }

    pub fn merge(&mut self, other: Self) {
        self.series.merge(other.series);
        for (broker, writes) in other.brokers {
            self.brokers.entry(broker).or_default().merge(&writes);
        }
        for (partition, writes) in other.partitions {
            self.partitions.entry(partition).or_default().merge(&writes);
        }
    }
}

/// The writes to one broker or one partition.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WriteStats {
    pub acked: u64,
    pub errors: u64,
    /// Only for a partition: the longest wait that was attributed to a broker, and that broker.
    pub longest_wait: Option<(Duration, i32)>,
    /// Measured from when the client accepted the record. Measured from the scheduled send time, one slow broker would
    /// fill the client's queue and make all brokers look slow.
    pub latency: CoarseTimings,
}

impl WriteStats {
    fn merge(&mut self, other: &Self) {
        self.acked += other.acked;
        self.errors += other.errors;
        self.longest_wait = self.longest_wait.max(other.longest_wait);
        self.latency.merge(&other.latency);
    }

    pub fn figures(&self, id: i32) -> PlaceFigures {
        let latency = self.latency.percentiles();
        PlaceFigures { id, acked: self.acked, errors: self.errors, latency, ..PlaceFigures::default() }
    }
}

/// What happened in one interval of time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct IntervalStats {
    pub sent: u64,
    /// Sends that ended without an acknowledgement, including those that were aborted on purpose.
    pub dropped: u64,
    pub errors: u64,
    pub delivered: u64,
    pub ack: CoarseTimings,
    pub end_to_end: CoarseTimings,
}

impl IntervalStats {
    pub fn merge(&mut self, other: &Self) {
        self.sent += other.sent;
        self.dropped += other.dropped;
        self.errors += other.errors;
        self.delivered += other.delivered;
        self.ack.merge(&other.ack);
        self.end_to_end.merge(&other.end_to_end);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Series {
    /// How often the width of the intervals has doubled.
    doublings: u32,
    /// By interval number. An interval in which nothing happened has no entry.
    slots: BTreeMap<u32, IntervalStats>,
}

/// One interval of a series, with the lag and the backlog at its end.
pub struct Interval {
    /// When the interval starts.
    pub at: Duration,
    pub stats: IntervalStats,
    /// Records that are acknowledged and not yet consumed, averaged over the consumer groups.
    pub lag: u64,
    /// The lag plus the records in flight.
    pub backlog: u64,
}

impl Series {
    /// The length of each interval.
    pub fn width(&self) -> Duration {
        MIN_WIDTH * (1 << self.doublings)
    }

    /// The measurements of the interval that contains this time.
    pub fn slot(&mut self, at: Duration) -> &mut IntervalStats {
        while at >= self.width() * MAX_INTERVALS {
            self.double_width();
        }
        self.slots.entry((at.as_micros() / self.width().as_micros()) as u32).or_default()
    }

    fn double_width(&mut self) {
        self.doublings += 1;
        for (index, stats) in std::mem::take(&mut self.slots) {
            self.slots.entry(index / 2).or_default().merge(&stats);
        }
    }

    fn merge(&mut self, other: Self) {
        while self.doublings < other.doublings {
            self.double_width();
        }
        for (&index, stats) in &other.slots {
            self.slot(other.width() * index).merge(stats);
        }
    }

    /// Every interval from the start, including those in which nothing happened.
    pub fn moments(&self, consumer_groups: u32) -> Vec<Interval> {
        let mut in_flight = 0;
        let mut acked: u64 = 0;
        let mut delivered = 0;
        let mut intervals = Vec::new();
        for index in 0..self.slots.last_key_value().map_or(0, |(last, _)| last + 1) {
            let stats = self.slots.get(&index).cloned().unwrap_or_default();
            in_flight = (in_flight + stats.sent).saturating_sub(stats.ack.count() + stats.dropped);
            acked += stats.ack.count();
            delivered += stats.delivered;
            let lag = acked.saturating_sub(delivered / u64::from(consumer_groups));
            intervals.push(Interval { at: self.width() * index, stats, lag, backlog: lag + in_flight });
        }
        intervals
    }
}

impl Interval {
    /// The interval as a report stores it.
    pub fn sample(&self) -> Sample {
        let IntervalStats { sent, errors, delivered, ack, end_to_end, .. } = &self.stats;
        Sample {
            at_seconds: seconds(self.at),
            sent: *sent,
            acked: ack.count(),
            delivered: *delivered,
            errors: *errors,
            lag: self.lag,
            ack: ack.percentiles(),
            end_to_end: end_to_end.percentiles(),
            bands: ack.bands(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_and_a_minute_merge_into_few_intervals_and_lose_no_record() {
        let series = |seconds: u64, step| {
            let mut series = Series::default();
            (0..seconds).step_by(step).for_each(|second| series.slot(Duration::from_secs(second)).sent += 1);
            series
        };
        let mut all = series(60, 1);
        all.merge(series(30 * 24 * 3600, 600));
        let intervals = all.moments(1);
        assert!((300..=600).contains(&intervals.len()));
        assert_eq!(intervals.last().unwrap().backlog, 60 + 4_320);
    }
}
