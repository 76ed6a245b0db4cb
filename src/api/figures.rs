//! What a run measured and found.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    Capacity, CatchUp, Cause, Details, DisruptionImpact, Drift, FaultFigures, Latencies, ModelFigures, PlaceFigures,
    Reason, Spike, StageFigures, ThresholdRow, Throughput, Tuning,
};

const STATUS_ROWS: usize = 64;
pub const STATUS_VIOLATIONS: usize = 20;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Figures {
    /// The Kafka cluster that the run connected to.
    pub cluster: Option<ClusterFacts>,
    /// The Kafka that the run started for itself, if it did. Its speed says nothing about a cluster's.
    pub sandbox: Option<super::SandboxFacts>,
    /// The replicas of the topic that the audit read.
    pub replication: Option<Replication>,
    /// The client that ran: `Librdkafka` or `Native`.
    pub client: Option<super::Client>,
    /// True if the finish annotation ended the load.
    pub finished_early: Option<bool>,
    /// What became of the run's records.
    pub records: Option<Records>,
    /// How the run's transactions ended.
    pub transactions: Option<Transactions>,
    /// What a Model test did.
    pub model: Option<ModelFigures>,
    /// The seed, and the faults that fired.
    pub faults: Option<FaultFigures>,
    /// Each partition's offsets and counts of records. The status holds 64 partitions, those with violations first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offsets: Vec<PartitionOffsets>,
    /// The number of partitions that are left out of `offsets`, and are only in the report.
    pub offsets_omitted: Option<usize>,
    /// The throughput that the run reached. While the load runs, it covers the last 5 to 10 seconds.
    pub throughput: Option<Throughput>,
    /// The run's latencies, counted from each record's scheduled send time. While the load runs, they cover the last 5
    /// to 10 seconds, and include the records that are still waiting.
    pub latency: Option<Latencies>,
    /// What limited the run's speed, if the figures point to a quota, the runner or a slow broker.
    pub bottleneck: Option<String>,
    /// Each broker's share of the load, slowest broker first. The status holds 64.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub brokers: Vec<PlaceFigures>,
    /// The figures of each stage or trial, if there are several. The status holds 64.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<StageFigures>,
    /// The highest rate that a Capacity test found. The run's throughput and latency are those of the trial that
    /// confirmed it.
    pub capacity: Option<Capacity>,
    /// The highest rate that a Stress test found. The run's throughput and latency are those of the trial at that rate.
    pub knee: Option<Capacity>,
    /// The ranking that a Tune test found. The run's throughput and latency are those of the best combination.
    pub tune: Option<Tuning>,
    /// How the cluster recovered from the burst of a Spike test.
    pub spike: Option<Spike>,
    /// How the speed changed over an Endurance test.
    pub drift: Option<Drift>,
    /// How the consumer caught up after it was paused.
    pub catch_up: Option<CatchUp>,
    /// Each time that a step of `spec.disruptions` was carried out, and its impact. The status holds 64.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disruptions: Vec<super::Injection>,
    /// Each threshold that the spec sets, beside the value that the run measured. The status holds 64, missed ones first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub thresholds: Vec<ThresholdRow>,
    #[schemars(skip)]
    pub details: Option<Box<Details>>,
    #[schemars(skip)]
    pub timeline: Option<Box<super::Timeline>>,
    /// What the run could not look at, and so could not rule out.
    pub not_ruled_out: Option<String>,
    /// What went wrong, most severe first, even where a limit allowed it. The status holds 20.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<Violation>,
    /// The number of violations that are left out of `violations`, and are only in the report.
    pub violations_omitted: Option<usize>,
}

impl Figures {
    /// The most that any disruption cost, by one measure.
    pub fn worst_impact(&self, of: fn(&DisruptionImpact) -> Option<f64>) -> Option<f64> {
        self.disruptions.iter().filter_map(|injection| of(&injection.impact)).reduce(f64::max)
    }

    pub fn for_status(mut self) -> Self {
        if let Some(sandbox) = &mut self.sandbox {
            sandbox.warnings.clear();
        }
        Self { details: None, timeline: None, ..self }.cut_to(STATUS_ROWS, STATUS_VIOLATIONS)
    }

    /// Small enough for a termination message.
    pub fn brief(&self) -> Self {
        Self { details: None, timeline: None, tune: None, bottleneck: None, sandbox: None, ..self.clone() }.cut_to(0, 1)
    }

    pub fn cut_to(mut self, rows: usize, violations: usize) -> Self {
        self.stages.truncate(rows);
        self.brokers.truncate(rows);
        self.disruptions.truncate(rows);
        if self.thresholds.len() > rows {
            self.thresholds.sort_by_key(|row| row.result);
            self.thresholds.truncate(rows);
        }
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
    /// The number of brokers at the start of the run.
    pub brokers: usize,
    /// What the brokers' responses told of their Kafka version at the start of the run, such as `metadata.version
    /// 4.1-IV1`. The protocol does not give the exact release.
    pub version: Option<String>,
    /// True when the run used the in-process broker of `--embedded`, which says nothing about a real cluster.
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
    /// The fewest replicas, the leader included, that the audit read of any partition. It is 0 if the audit did not
    /// finish.
    pub replicas_read: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, derive_more::AddAssign, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Records {
    /// The records that were handed to the client.
    pub sent: u64,
    /// The records that Kafka acknowledged and, in a transaction, committed.
    pub acked: u64,
    /// The records whose send ended without an acknowledgement. They may or may not be in the log.
    pub unknown: u64,
    /// The records in transactions that were aborted, on purpose or not. They must never be read.
    pub aborted: u64,
    /// The distinct acknowledged records that the audit found intact.
    pub verified: u64,
    /// The acknowledged records that are proved missing. It is absent, and not 0, until the audit has accounted for
    /// every acknowledged record.
    pub lost: u64,
    /// The extra copies of records in the log.
    pub duplicated: u64,
    /// The records that were found after a record that was sent later.
    pub reordered: u64,
    /// The records that were found damaged. They are not also counted as lost.
    pub corrupted: u64,
    /// The deletes of a Model test, and the values that compaction removed after a newer write.
    pub superseded: u64,
    /// The records that retention removed before the audit read them.
    pub expired: u64,
    /// The records of other writers that arrived during the run, and were skipped.
    pub foreign: u64,
}

impl Records {
    /// The acknowledged records that the audit has not reached.
    pub fn unaudited(&self) -> u64 {
        self.acked.saturating_sub(self.verified + self.superseded + self.lost + self.corrupted + self.expired)
    }

    /// Whether there are acknowledged records, and the audit knows what became of each.
    pub fn is_audit_complete(&self) -> bool {
        self.acked > 0 && self.verified + self.superseded + self.lost + self.corrupted >= self.acked
    }

    /// `None` if no loss is proved and none is ruled out, so that 0 would read as good news.
    pub fn known_lost(&self) -> Option<u64> {
        (self.lost > 0 || self.is_audit_complete()).then_some(self.lost)
    }
}

impl Serialize for Records {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            sent,
            acked,
            unknown,
            aborted,
            verified,
            lost: _,
            duplicated,
            reordered,
            corrupted,
            superseded,
            expired,
            foreign,
        } = *self;
        let fields = [
            ("sent", Some(sent)),
            ("acked", Some(acked)),
            ("unknown", Some(unknown)),
            ("aborted", Some(aborted)),
            ("verified", Some(verified)),
            ("lost", self.known_lost()),
            ("duplicated", Some(duplicated)),
            ("reordered", Some(reordered)),
            ("corrupted", Some(corrupted)),
            ("superseded", Some(superseded)),
            ("expired", Some(expired)),
            ("foreign", Some(foreign)),
        ];
        serializer.collect_map(fields.into_iter().filter_map(|(name, count)| Some((name, count?))))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, derive_more::AddAssign, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Transactions {
    /// The transactions whose commit Kafka confirmed.
    pub committed: u64,
    /// The transactions that were aborted on purpose, by a fault, or after an error.
    pub aborted: u64,
    /// The transactions whose commit was requested and never confirmed. Each must be in the log whole or not at all.
    pub unknown: u64,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PartitionOffsets {
    /// The partition's number.
    pub partition: i32,
    /// The partition's end offset before the first send.
    pub start: i64,
    /// The partition's end offset at the audit, before any marker.
    pub end: Option<i64>,
    /// The records that the partition acknowledged.
    pub acked: u64,
    /// The acknowledged records that the audit found intact in the partition.
    pub verified: u64,
    /// The committed offset that a named group resumed from.
    pub resumed_from: Option<i64>,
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
    /// The number of the disruption, counted from 1 in `status.disruptions`, that exceeded its threshold.
    #[serde(rename = "strike")]
    pub disruption: Option<usize>,
    /// The partition, if the violation concerns only one.
    pub partition: Option<i32>,
    /// The first few ranges of offsets affected, such as `88100-89303`. If only their bounds are known, the text starts
    /// with `within`.
    pub offsets: Option<String>,
    /// The key that has the wrong value, in a Model test.
    pub key: Option<String>,
    /// The number of records affected.
    pub count: Option<u64>,
    /// What should have happened.
    pub expected: String,
    /// What happened instead of `expected`.
    pub actual: String,
    /// The broker at fault, where that is known. With `ackedAt`, it is the broker that acknowledged the first of the
    /// affected records.
    pub broker: Option<i32>,
    /// About when the first of the affected records was acknowledged, by the runner's clock.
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
        Self {
            invariant,
            threshold: None,
            disruption: None,
            partition: None,
            offsets: None,
            key: None,
            count: None,
            expected: expected.into(),
            actual: actual.into(),
            broker: None,
            acked_at: None,
        }
    }
}

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {}", self.invariant, self.actual)?;
        if let Some(partition) = self.partition
            && self.count.is_some()
        {
            write!(f, " in partition {partition}")?;
        }
        if let Some(offsets) = &self.offsets {
            write!(f, ", offsets {offsets}")?;
        }
        if let Some((broker, at)) = self.broker.zip(self.acked_at) {
            write!(f, ", from broker {broker} at {at:.3}")?;
        }
        write!(f, " (expected: {})", self.expected)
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
