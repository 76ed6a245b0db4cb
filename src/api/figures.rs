//! What a run measured and found.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    Capacity, CatchUp, Cause, Details, DisruptionImpact, Drift, FaultFigures, ModelFigures, PlaceFigures, Reason,
    Spike, StageFigures, Tuning,
};

const STATUS_ROWS: usize = 64;
pub const STATUS_VIOLATIONS: usize = 20;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Figures {
    /// The cluster that answered.
    pub cluster: Option<ClusterFacts>,
    /// The replicas of the topic that the audit read.
    pub replication: Option<Replication>,
    /// The client that ran: `Librdkafka` or `Native`.
    pub client: Option<super::Client>,
    /// True if the finish annotation ended the load.
    pub finished_early: Option<bool>,
    /// What became of the run's records.
    pub records: Option<Records>,
    /// How its transactions ended.
    pub transactions: Option<Transactions>,
    /// What a Model test did.
    pub model: Option<ModelFigures>,
    /// The seed, and the faults that fired.
    pub faults: Option<FaultFigures>,
    /// Each partition's share. The status holds 64, those with violations first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offsets: Vec<PartitionOffsets>,
    /// Partitions that are only in the report.
    pub offsets_omitted: Option<usize>,
    /// The speed reached. While the load runs, that of the last 5 to 10 seconds.
    pub throughput: Option<Throughput>,
    /// Times, counted from when each record was due to be sent. While the load runs, those of the last 5 to 10
    /// seconds, with the records that are still waiting.
    pub latency: Option<Latencies>,
    /// A quota, the runner or a slow broker, if the figures point to one.
    pub bottleneck: Option<String>,
    /// Each broker's share, slowest first. The status holds 64.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub brokers: Vec<PlaceFigures>,
    /// Each stage or trial, if there are several. The status holds 64.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<StageFigures>,
    /// What a Capacity test found. The run's throughput and latency are those of the trial that confirmed it.
    pub capacity: Option<Capacity>,
    /// What a Stress test found. The run's throughput and latency are those of that trial.
    pub knee: Option<Capacity>,
    /// What a Tune test found. The run's throughput and latency are those of the best combination.
    pub tune: Option<Tuning>,
    /// What a Spike test found.
    pub spike: Option<Spike>,
    /// What an Endurance test found.
    pub drift: Option<Drift>,
    /// How the live read caught up after it was paused.
    pub catch_up: Option<CatchUp>,
    /// Each strike of `spec.disruptions`, and what it cost. The status holds 64.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disruptions: Vec<super::Injection>,
    #[schemars(skip)]
    pub details: Option<Box<Details>>,
    /// What the run could not look at, and so could not rule out.
    pub not_ruled_out: Option<String>,
    /// What went wrong, gravest first, also where a limit allowed it. The status holds 20.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<Violation>,
    /// Violations that are only in the report.
    pub violations_omitted: Option<usize>,
}

impl Figures {
    /// The most that any strike cost, by one measure.
    pub fn worst_cost(&self, of: fn(&DisruptionImpact) -> Option<f64>) -> Option<f64> {
        self.disruptions.iter().filter_map(|strike| of(&strike.cost)).reduce(f64::max)
    }

    pub fn for_status(self) -> Self {
        Self { details: None, ..self }.cut_to(STATUS_ROWS, STATUS_VIOLATIONS)
    }

    /// Small enough for a termination message.
    pub fn brief(&self) -> Self {
        Self { details: None, tune: None, bottleneck: None, ..self.clone() }.cut_to(0, 1)
    }

    pub fn cut_to(mut self, rows: usize, violations: usize) -> Self {
        self.stages.truncate(rows);
        self.brokers.truncate(rows);
        self.disruptions.truncate(rows);
        if self.offsets.len() > rows {
            let offending: BTreeSet<_> = self.violations.iter().filter_map(|violation| violation.partition).collect();
            self.offsets.sort_by_key(|offsets| (!offending.contains(&offsets.partition), offsets.partition));
            *self.offsets_omitted.get_or_insert(0) += self.offsets.split_off(rows).len();
        }
        if self.violations.len() > violations {
            *self.violations_omitted.get_or_insert(0) += self.violations.split_off(violations).len();
        }
        if let Some(faults) = &mut self.faults {
            faults.log.truncate(violations);
        }
        self
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClusterFacts {
    /// Kafka's cluster id.
    pub id: String,
    /// Brokers at the start of the run.
    pub brokers: usize,
    /// True when this was the in-process broker of `--embedded`, which says nothing about a real cluster.
    pub embedded: Option<bool>,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Replication {
    /// The topic's replication factor at the start of the run.
    pub factor: usize,
    /// The topic's `min.insync.replicas`, if the run may read its settings.
    pub min_in_sync_replicas: Option<usize>,
    /// The fewest replicas, the leader included, that the audit read of any partition. 0 if it did not finish.
    pub replicas_read: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, derive_more::AddAssign, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Records {
    /// Handed to the client.
    pub sent: u64,
    /// Acknowledged by Kafka and, in a transaction, committed.
    pub acked: u64,
    /// Sent, and ended without an acknowledgement. These may or may not be in the log.
    pub unknown: u64,
    /// In transactions that were aborted, on purpose or not. These must never be read.
    pub aborted: u64,
    /// Distinct acknowledged records that the audit found intact.
    pub verified: u64,
    /// Acknowledged, and proved missing. Records that an unfinished audit did not reach are neither verified nor lost.
    pub lost: u64,
    /// Extra copies in the log.
    pub duplicated: u64,
    /// Found after a record that was sent later.
    pub reordered: u64,
    /// Found damaged. These are not also lost.
    pub corrupted: u64,
    /// In a Model test: deletes, and values that compaction removed after a newer write.
    pub superseded: u64,
    /// Removed by retention before the audit read them.
    pub expired: u64,
    /// Other writers' records, which arrived during the run and were skipped.
    pub foreign: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, derive_more::AddAssign, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Transactions {
    /// Kafka confirmed the commit.
    pub committed: u64,
    /// On purpose, by a fault, or after an error.
    pub aborted: u64,
    /// The commit was asked for and never confirmed. Each must be in the log whole or not at all.
    pub unknown: u64,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PartitionOffsets {
    /// The partition's number.
    pub partition: i32,
    /// The log's end before the first send.
    pub start: i64,
    /// The log's end at the audit, before any marker.
    pub end: Option<i64>,
    /// Records acknowledged.
    pub acked: u64,
    /// Of those, found intact.
    pub verified: u64,
    /// The committed offset that a named group resumed from.
    pub resumed_from: Option<i64>,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Throughput {
    /// Acknowledged records a second.
    pub records_per_second: u64,
    /// Bytes of their values a second, before compression.
    pub bytes_per_second: u64,
    /// The run's own records that the live read received a second, in all its groups.
    pub consumed_records_per_second: Option<u64>,
    /// True when the runner, and not Kafka, set the pace.
    pub generator_limited: Option<bool>,
    /// Records that were due but not sent when the load ended. Their wait until then is in the latencies.
    pub unsent_records: Option<u64>,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Latencies {
    /// Until the acknowledgement, or until the send failed.
    pub ack: Option<Percentiles>,
    /// Until the live read received the record.
    pub end_to_end: Option<Percentiles>,
    /// The longest time that any partition, with records due, acknowledged or delivered nothing.
    pub longest_stall_ms: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Percentiles {
    /// The median, in milliseconds.
    pub p50_ms: f64,
    /// The 95th percentile.
    pub p95_ms: f64,
    /// The 99th percentile.
    pub p99_ms: f64,
    /// The 99.9th percentile.
    pub p999_ms: f64,
    /// The slowest record.
    pub max_ms: f64,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Violation {
    /// What was violated: one of the reasons for Failed, or `ClientResent`.
    #[schemars(with = "String")]
    pub invariant: Reason,
    /// The field of the spec that set the limit, such as `thresholds.maxAckLatency.p99`.
    pub threshold: Option<String>,
    /// The number of the strike that passed a disruption's threshold.
    pub strike: Option<usize>,
    /// Where, if it concerns one partition.
    pub partition: Option<i32>,
    /// The first few ranges of offsets, such as `88100-89303`. Bounds start with `within`.
    pub offsets: Option<String>,
    /// The key, in a Model test.
    pub key: Option<String>,
    /// How many records.
    pub count: Option<u64>,
    /// What should have happened.
    pub expected: String,
    /// What did.
    pub actual: String,
    /// The broker at fault, where that is known. With `ackedAt`, the one that acknowledged the first of these records.
    pub broker: Option<i32>,
    /// About when it did, by the runner's clock.
    pub acked_at: Option<Timestamp>,
}

impl Violation {
    /// For a missed threshold: what was measured, and its limit.
    pub fn cause(&self) -> Cause {
        self.invariant.because(format!("{}, expected {}", self.actual, self.expected))
    }

    pub fn of_threshold(self, field: impl Into<String>) -> Self {
        Self { threshold: Some(field.into()), ..self }
    }

    pub fn new(invariant: Reason, expected: impl Into<String>, actual: impl Into<String>) -> Self {
        let (expected, actual) = (expected.into(), actual.into());
        Self {
            invariant,
            threshold: None,
            strike: None,
            partition: None,
            offsets: None,
            key: None,
            count: None,
            expected,
            actual,
            broker: None,
            acked_at: None,
        }
    }
}

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut line = format!("{}: {}", self.invariant, self.actual);
        line.extend(
            self.partition.filter(|_| self.count.is_some()).map(|partition| format!(" in partition {partition}")),
        );
        line.extend(self.offsets.as_ref().map(|offsets| format!(", offsets {offsets}")));
        line.extend(self.broker.zip(self.acked_at).map(|(broker, at)| format!(", from broker {broker} at {at:.3}")));
        write!(f, "{line} (expected: {})", self.expected)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_keeps_offending_partitions_and_counts_what_it_cut() {
        let figures = Figures {
            offsets: (0..1000).map(|partition| PartitionOffsets { partition, ..Default::default() }).collect(),
            violations: (900..930)
                .map(|partition| Violation { partition: Some(partition), ..Violation::new(Reason::DataLoss, "", "") })
                .collect(),
            ..Default::default()
        }
        .for_status();
        assert_eq!((figures.offsets[0].partition, figures.offsets[30].partition), (900, 0));
        assert_eq!((figures.offsets_omitted, figures.violations_omitted), (Some(936), Some(10)));
    }
}
