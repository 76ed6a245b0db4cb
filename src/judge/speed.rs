//! What was measured of the records that were due in one stage. Stages and workers merge alike.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Excused,
    timings::{Timings, millis},
};
use crate::{
    api::{Latencies, Records, Throughput},
    plan::RecordPlan,
};

/// The longest time that a partition with records due went without progress.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stall {
    pub length: Duration,
    pub partition: i32,
}

/// The throttle time that a broker reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, derive_more::AddAssign, Serialize, Deserialize)]
pub struct Throttle {
    pub writes: Duration,
    pub reads: Duration,
}

/// How hard the runner worked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Saturation {
    /// Whether the runner, and not Kafka, set the pace.
    pub limited: bool,
    /// The share of its CPUs that it used.
    pub cpu: f64,
    /// The share of scheduling periods in which its cgroup was throttled.
    pub throttled: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LoadStats {
    pub sent: u64,
    pub acked: u64,
    pub unknown: u64,
    pub aborted: u64,
    /// Those unknown or aborted that neither the plan nor our own faults account for.
    pub failed: u64,
    /// Why the first of them did.
    pub failure: Option<String>,
    /// Due, and not sent when the load ended.
    pub unsent: u64,
    /// First deliveries, in all groups.
    pub delivered: u64,
    pub ack: Timings,
    pub end_to_end: Timings,
    /// How late each record was handed to the client, where that was not Kafka's doing.
    pub lateness: Timings,
    /// When the first record was due, from the step's start. `None` for a stage that never began.
    pub began: Option<Duration>,
    /// The last acknowledgement, or the end of the schedule if that is later.
    pub ended: Duration,
    pub last_delivery: Duration,
    pub ack_stall: Stall,
    pub delivery_stall: Stall,
    pub throttles: BTreeMap<i32, Throttle>,
    pub strain: Saturation,
    /// `None` where nothing is excused.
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
        other.throttles.iter().for_each(|(&broker, &more)| *self.throttles.entry(broker).or_default() += more);
        self.strain.merge(other.strain);
        if let Some(excused) = &other.excused {
            self.excused.get_or_insert_default().merge(excused);
        }
    }

    /// What was measured since `earlier`, which is a copy of this from before. Only counts and latencies are kept.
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

    /// Whether the runner set the pace, or held back its sends for long enough to explain a rate below this.
    pub fn runner_explains_rate_below(&self, records: u64, rate: f64) -> bool {
        let held_back = self.excused.as_ref().map_or(Duration::ZERO, |excused| excused.write_time);
        let net_rate = per_second(records, self.elapsed().saturating_sub(held_back));
        self.strain.limited || !held_back.is_zero() && net_rate.is_some_and(|net_rate| net_rate >= rate)
    }

    /// Sends that have ended, in any way.
    pub fn settled(&self) -> u64 {
        self.acked + self.unknown + self.aborted
    }

    pub fn elapsed(&self) -> Duration {
        self.ended.saturating_sub(self.began.unwrap_or_default())
    }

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
        let reading = self.last_delivery.max(self.ended).saturating_sub(self.began.unwrap_or_default());
        self.records_per_second().map(|rate| Throughput {
            records_per_second: whole(rate),
            bytes_per_second: record.bytes(rate),
            consumed_records_per_second: per_second(self.delivered, reading).map(whole),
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
        (self.cpu, self.throttled) = (self.cpu.max(other.cpu), self.throttled.max(other.throttled));
    }
}

pub fn per_second(records: u64, elapsed: Duration) -> Option<f64> {
    (records > 0).then(|| records as f64 / elapsed.as_secs_f64().max(1e-6))
}

/// As it is shown, and as it is held against a threshold.
pub fn whole(rate: f64) -> u64 {
    rate.round() as u64
}
