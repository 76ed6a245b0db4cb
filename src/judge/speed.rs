//! The measurements of one stage of a load: counts, latencies, stalls and throttle times.
//!
//! A record belongs to the stage that contains its scheduled send time. The same merge combines stages and workers.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    excuses::Excused,
    stall::Stall,
    timings::{Timings, millis},
};
use crate::{
    api::{Latencies, Records, Throughput},
    plan::RecordPlan,
};

/// The throttle time that a broker reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, derive_more::AddAssign, Serialize, Deserialize)]
pub struct Throttle {
    pub writes: Duration,
    pub reads: Duration,
}

/// How close the runner was to its own limits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Saturation {
    /// Whether the runner, and not Kafka, limited the rate.
    pub limited: bool,
    /// The fraction of its CPUs that it used.
    pub cpu: f64,
    /// The fraction of scheduling periods in which its cgroup was throttled.
    pub throttled: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LoadStats {
    pub sent: u64,
    pub acked: u64,
    pub unknown: u64,
    pub aborted: u64,
    /// The unknown or aborted sends that neither the plan nor an injected fault explains.
    pub failed: u64,
    /// The error of the first failed send.
    pub failure: Option<String>,
    /// Records that were scheduled, but had not been sent when the load ended.
    pub unsent: u64,
    /// Records consumed, summed over all groups. Redeliveries are not counted.
    pub delivered: u64,
    pub ack: Timings,
    pub end_to_end: Timings,
    /// How long after its scheduled send time each record reached the client, unless Kafka caused the delay.
    pub lateness: Timings,
    /// The first scheduled send time, from the step's start. `None` for a stage that never began.
    pub began: Option<Duration>,
    /// The last acknowledgement, or the end of the schedule if that is later.
    pub ended: Duration,
    pub last_delivery: Duration,
    pub ack_stall: Stall,
    pub delivery_stall: Stall,
    /// By broker.
    pub throttles: BTreeMap<i32, Throttle>,
    pub strain: Saturation,
    /// `None` if the runner caused no delay.
    pub excused: Option<Box<Excused>>,
}

impl LoadStats {
    pub fn merged<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        parts.into_iter().for_each(|part| all.merge(part));
        all
    }

    pub fn merge(&mut self, other: &Self) {
        self.sent += other.sent;
        self.acked += other.acked;
        self.unknown += other.unknown;
        self.aborted += other.aborted;
        self.failed += other.failed;
        self.unsent += other.unsent;
        self.delivered += other.delivered;
        self.failure = self.failure.take().or_else(|| other.failure.clone());
        self.ack.merge(&other.ack);
        self.end_to_end.merge(&other.end_to_end);
        self.lateness.merge(&other.lateness);
        self.began = self.began.into_iter().chain(other.began).min();
        self.ended = self.ended.max(other.ended);
        self.last_delivery = self.last_delivery.max(other.last_delivery);
        self.ack_stall = self.ack_stall.max(other.ack_stall);
        self.delivery_stall = self.delivery_stall.max(other.delivery_stall);
        for (&broker, &throttle) in &other.throttles {
            *self.throttles.entry(broker).or_default() += throttle;
        }
        self.strain.merge(other.strain);
        if let Some(excused) = &other.excused {
            self.excused.get_or_insert_default().merge(excused);
        }
    }

    /// What was measured since `earlier`, an older copy of these stats. Only counts and latencies are kept.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            sent: self.sent,
            acked: self.acked - earlier.acked,
            delivered: self.delivered - earlier.delivered,
            ack: self.ack.since(&earlier.ack),
            end_to_end: self.end_to_end.since(&earlier.end_to_end),
            ..Self::default()
        }
    }

    pub fn unexcused_failures(&self) -> u64 {
        self.failed.saturating_sub(self.excused.as_ref().map_or(0, |excused| excused.failed))
    }

    /// Whether the runner limited the rate, or delayed its sends for long enough to explain that `records` records
    /// did not reach `rate`.
    pub fn runner_explains_rate_below(&self, records: u64, rate: f64) -> bool {
        let delay = self.excused.as_ref().map_or(Duration::ZERO, |excused| excused.write_time);
        let net_rate = per_second(records, self.elapsed().saturating_sub(delay));
        self.strain.limited || (!delay.is_zero() && net_rate.is_some_and(|net_rate| net_rate >= rate))
    }

    /// How many sends have an outcome.
    pub fn settled(&self) -> u64 {
        self.acked + self.unknown + self.aborted
    }

    pub fn elapsed(&self) -> Duration {
        self.ended.saturating_sub(self.began.unwrap_or_default())
    }

    /// The longest stall of writes or reads.
    pub fn stall(&self) -> Stall {
        self.ack_stall.max(self.delivery_stall)
    }

    pub fn records_per_second(&self) -> Option<f64> {
        per_second(self.acked, self.elapsed())
    }

    pub fn records(&self) -> Records {
        Records {
            sent: self.sent,
            acked: self.acked,
            unknown: self.unknown,
            aborted: self.aborted,
            ..Records::default()
        }
    }

    pub fn throughput(&self, record: &RecordPlan) -> Option<Throughput> {
        let consuming_time = self.last_delivery.max(self.ended).saturating_sub(self.began.unwrap_or_default());
        self.records_per_second().map(|rate| Throughput {
            records_per_second: whole(rate),
            bytes_per_second: record.bytes(rate),
            consumed_records_per_second: per_second(self.delivered, consuming_time).map(whole),
            generator_limited: self.strain.limited.then_some(true),
            unsent_records: Some(self.unsent).filter(|&unsent| unsent > 0),
        })
    }

    pub fn latency(&self) -> Option<Latencies> {
        (self.sent > 0).then(|| Latencies {
            ack: self.ack.percentiles(),
            end_to_end: self.end_to_end.percentiles(),
            longest_stall_ms: Some(millis(self.stall().length)),
        })
    }
}

impl Saturation {
    pub fn merge(&mut self, other: Self) {
        self.limited |= other.limited;
        self.cpu = self.cpu.max(other.cpu);
        self.throttled = self.throttled.max(other.throttled);
    }
}

pub fn per_second(records: u64, elapsed: Duration) -> Option<f64> {
    (records > 0).then(|| records as f64 / elapsed.as_secs_f64().max(1e-6))
}

/// Rounds a rate. The same rounded rate is reported and compared with thresholds.
pub fn whole(rate: f64) -> u64 {
    rate.round() as u64
}
