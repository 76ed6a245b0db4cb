//! All that a run learned, before anyone has judged it.

use std::time::Duration;

use super::timings::{Timings, millis};
use crate::{
    api::{Cause, FaultFigures, Figures, Latencies, ModelFigures, PartitionOffsets, Records, Throughput, Transactions},
    check::Findings,
};

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// Settings under which Kafka promises less, such as `acks=1`.
    pub weak_settings: Vec<String>,
    pub offsets: Vec<PartitionOffsets>,
    /// Absent if the load never began.
    pub findings: Option<Findings>,
    pub sending: Sending,
    pub receiving: Receiving,
    pub transactions: Option<Transactions>,
    pub model: Option<ModelFigures>,
    pub faults: Option<FaultFigures>,
    /// A fault that was asked for and did not happen.
    pub unfired: Option<String>,
    /// Whether the user ended the load before its planned end.
    pub finished_early: bool,
    /// Why the run could not finish its audit.
    pub halt: Option<Cause>,
    /// Why the live read did not get every record that the audit did.
    pub live_halt: Option<Cause>,
}

/// The longest time that a partition with records due went without progress.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stall {
    pub length: Duration,
    pub partition: i32,
}

#[derive(Clone, Debug, Default)]
pub struct Sending {
    pub sent: u64,
    pub unknown: u64,
    pub aborted: u64,
    /// Those unknown or aborted that neither the plan nor our own faults account for.
    pub failed: u64,
    /// Why the last of them did.
    pub failure: Option<String>,
    /// One entry for each acknowledged record.
    pub latency: Timings,
    /// How late each record was handed to the client, where that was not Kafka's doing.
    pub lateness: Timings,
    /// From the first record's due time to the last acknowledgement, or to the end of the schedule if that is later.
    pub elapsed: Duration,
    pub stall: Stall,
    /// Whether the runner, and not Kafka, set the pace.
    pub generator_limited: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Receiving {
    /// One entry for each of the run's records, at its first delivery.
    pub latency: Timings,
    /// From the first record's due time to the last delivery.
    pub elapsed: Duration,
    pub stall: Stall,
}

fn per_second(timings: &Timings, elapsed: Duration) -> Option<f64> {
    (timings.count() > 0).then(|| timings.count() as f64 / elapsed.as_secs_f64().max(1e-6))
}

impl Sending {
    /// Adds a writer that ran beside this one.
    pub fn merge(&mut self, other: &Self) {
        self.sent += other.sent;
        self.unknown += other.unknown;
        self.aborted += other.aborted;
        self.failed += other.failed;
        self.failure = self.failure.take().or_else(|| other.failure.clone());
        self.latency.merge(&other.latency);
        self.lateness.merge(&other.lateness);
        self.elapsed = self.elapsed.max(other.elapsed);
        self.stall = self.stall.max(other.stall);
        self.generator_limited |= other.generator_limited;
    }

    /// Sends that have not ended.
    pub fn waiting(&self) -> u64 {
        self.sent - self.latency.count() - self.unknown - self.aborted
    }

    pub fn records_per_second(&self) -> Option<f64> {
        per_second(&self.latency, self.elapsed)
    }
}

/// The figures that are known before the audit.
pub fn speed_figures(sending: &Sending, receiving: &Receiving, record_size: usize) -> Figures {
    let throughput = sending.records_per_second().map(|rate| Throughput {
        records_per_second: rate as u64,
        bytes_per_second: (rate * record_size as f64).round() as u64,
        consumed_records_per_second: per_second(&receiving.latency, receiving.elapsed.max(sending.elapsed))
            .map(|rate| rate as u64),
        generator_limited: sending.generator_limited.then_some(true),
    });
    let latency = Latencies {
        ack: sending.latency.percentiles(),
        end_to_end: receiving.latency.percentiles(),
        longest_stall_ms: Some(millis(sending.stall.max(receiving.stall).length)),
    };
    let acked = sending.latency.count();
    Figures {
        records: Some(Records {
            sent: sending.sent,
            acked,
            unknown: sending.unknown,
            aborted: sending.aborted,
            ..Records::default()
        }),
        latency: (sending.sent > 0).then_some(latency),
        throughput,
        ..Figures::default()
    }
}
