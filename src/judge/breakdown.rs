//! A run's measures by time, by broker and by partition.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::timings::{Sketch, seconds};
use crate::api::{PlaceFigures, Sample};

const NARROWEST: Duration = Duration::from_millis(250);
/// Past this many slots their width doubles, so memory stays flat.
const MAX_SLOTS: u32 = 600;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Breakdown {
    pub series: Series,
    pub brokers: BTreeMap<i32, Place>,
    pub partitions: BTreeMap<i32, Place>,
}

impl Breakdown {
    /// The broker that this partition's sends waited for, if they waited for most of a stall this long.
    pub fn broker_behind(&self, partition: i32, stall: Duration) -> Option<i32> {
        let (wait, broker) = self.partitions.get(&partition)?.longest_wait?;
        (wait * 2 >= stall).then_some(broker)
    }

    pub fn merge(&mut self, other: Self) {
        self.series.merge(other.series);
        for (mine, theirs) in [(&mut self.brokers, other.brokers), (&mut self.partitions, other.partitions)] {
            for (id, place) in theirs {
                let sum = mine.entry(id).or_default();
                sum.acked += place.acked;
                sum.errors += place.errors;
                sum.longest_wait = sum.longest_wait.max(place.longest_wait);
                sum.latency.merge(&place.latency);
            }
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Place {
    pub acked: u64,
    pub errors: u64,
    /// For a partition: its longest wait that was charged to a broker, and that broker.
    pub longest_wait: Option<(Duration, i32)>,
    /// From the hand-over to the client. By due time, one slow broker would fill the queue and make all look slow.
    pub latency: Sketch,
}

impl Place {
    pub fn figures(&self, id: i32) -> PlaceFigures {
        let latency = self.latency.percentiles();
        PlaceFigures { id, acked: self.acked, errors: self.errors, latency, ..PlaceFigures::default() }
    }
}

/// What happened in one stretch of time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Slot {
    pub sent: u64,
    /// Sends that ended with no acknowledgement, as planned or not.
    pub dropped: u64,
    pub errors: u64,
    pub delivered: u64,
    pub ack: Sketch,
    pub end_to_end: Sketch,
}

impl Slot {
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
    doublings: u32,
    slots: BTreeMap<u32, Slot>,
}

/// A slot, with how things stood at its end.
pub struct Moment {
    pub at: Duration,
    pub slot: Slot,
    /// Acknowledged and not yet read, in the average group.
    pub lag: u64,
    /// The same, with sends that have not ended.
    pub backlog: u64,
}

impl Series {
    pub fn width(&self) -> Duration {
        NARROWEST * (1 << self.doublings)
    }

    pub fn slot(&mut self, at: Duration) -> &mut Slot {
        while at >= self.width() * MAX_SLOTS {
            self.double();
        }
        self.slots.entry((at.as_micros() / self.width().as_micros()) as u32).or_default()
    }

    fn double(&mut self) {
        self.doublings += 1;
        for (index, slot) in std::mem::take(&mut self.slots) {
            self.slots.entry(index / 2).or_default().merge(&slot);
        }
    }

    fn merge(&mut self, other: Self) {
        while self.doublings < other.doublings {
            self.double();
        }
        other.slots.iter().for_each(|(&index, slot)| self.slot(other.width() * index).merge(slot));
    }

    /// Every slot from the start, also those in which nothing happened.
    pub fn moments(&self, groups: u32) -> Vec<Moment> {
        let (mut open, mut acked, mut delivered) = (0, 0, 0);
        let moment = |index| {
            let slot = self.slots.get(&index).cloned().unwrap_or_default();
            open = (open + slot.sent).saturating_sub(slot.ack.count() + slot.dropped);
            (acked, delivered) = (acked + slot.ack.count(), delivered + slot.delivered);
            let lag = u64::saturating_sub(acked, delivered / u64::from(groups));
            Moment { at: self.width() * index, slot, lag, backlog: lag + open }
        };
        (0..self.slots.last_key_value().map_or(0, |(last, _)| last + 1)).map(moment).collect()
    }
}

impl Moment {
    pub fn sample(&self) -> Sample {
        let Slot { sent, errors, delivered, ack, end_to_end, .. } = &self.slot;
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
    fn a_month_and_a_minute_merge_into_few_slots_and_lose_no_record() {
        let series = |seconds: u64, step| {
            let mut series = Series::default();
            (0..seconds).step_by(step).for_each(|second| series.slot(Duration::from_secs(second)).sent += 1);
            series
        };
        let mut all = series(60, 1);
        all.merge(series(30 * 24 * 3600, 600));
        let moments = all.moments(1);
        assert!((300..=600).contains(&moments.len()));
        assert_eq!(moments.last().unwrap().backlog, 60 + 4_320);
    }
}
