//! What stages and the types add to a run's figures.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::{Goal, Latencies, Percentiles, Throughput};

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct StageFigures {
    /// The name of the stage or trial.
    pub name: String,
    /// When the stage began, in seconds from the first stage's start.
    pub at_seconds: f64,
    /// How many seconds the stage took, until its last acknowledgement.
    pub seconds: f64,
    /// True if the stage is a warm-up, and is left out of the run's figures.
    pub warm_up: Option<bool>,
    /// The records a second that the stage asked for, on average.
    pub rate: Option<f64>,
    /// How many of the records scheduled in the stage were acknowledged.
    pub acked: u64,
    /// The stage's throughput, with the same fields as `status.throughput`.
    pub throughput: Option<Throughput>,
    /// The stage's latency, with the same fields as `status.latency`.
    pub latency: Option<Latencies>,
    /// Why a trial of Stress or Capacity failed at its rate.
    pub distress: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Capacity {
    /// The highest rate that the cluster sustained, in records a second.
    pub records_per_second: u64,
    /// The highest rate that the cluster sustained, in bytes of record values a second.
    pub bytes_per_second: u64,
    /// True when something other than the cluster ended the search, so the cluster may take more.
    pub at_least: Option<bool>,
    /// What ended the search.
    pub limited_by: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tuning {
    /// What the combinations are ranked by.
    pub goal: Goal,
    /// The combinations of settings, best first.
    pub ranking: Vec<Ranked>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Ranked {
    /// The combination's rank, from 1. Combinations that tie share a rank.
    pub rank: u32,
    /// The combination's settings, such as `linger.ms=20 compression.type=lz4`.
    pub settings: String,
    /// The median of the combination's repeats, in records a second or milliseconds.
    pub score: f64,
    /// The lowest score among the combination's repeats.
    pub low: f64,
    /// The highest score among the combination's repeats.
    pub high: f64,
    /// A threshold that the combination missed. It then ranks after all that met the thresholds.
    pub missed: Option<String>,
    /// True when the runner, and not Kafka, limited the combination's speed.
    pub generator_limited: Option<bool>,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Spike {
    /// The seconds from the burst's end until latency and backlog were back at their levels before it. It is absent if
    /// they never were.
    pub recovery_seconds: Option<f64>,
    /// The most records that were sent and not yet read.
    pub peak_backlog: u64,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Drift {
    /// The change in throughput from the run's first tenth to its last, in percent.
    pub throughput_percent: f64,
    /// The change in the p99 of ack latency from the run's first tenth to its last, in percent.
    pub ack_p99_percent: Option<f64>,
    /// The change in the p99 of end-to-end latency from the run's first tenth to its last, in percent.
    pub end_to_end_p99_percent: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CatchUp {
    /// The number of records that were waiting when the consumer resumed.
    pub backlog: u64,
    /// How many seconds the consumer took to reach the end of the log.
    pub seconds: f64,
    /// The records read a second while catching up, in all groups. If that took under a second, this is a lower bound.
    pub records_per_second: u64,
    /// The bytes of record values read a second while catching up, in all groups.
    pub bytes_per_second: u64,
}

/// A broker's share of the load, or a partition's.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PlaceFigures {
    /// The broker's id, or the partition's number.
    pub id: i32,
    /// The number of records that the broker or partition acknowledged.
    pub acked: u64,
    /// The number of sends to the broker or partition that failed.
    pub errors: u64,
    /// The time from when the client took each record until its send ended, to within 7%. A wait counts against the
    /// broker that caused it, even if another broker acknowledged the records in the end.
    pub latency: Option<Percentiles>,
    /// The total throttle time that the broker reported to the producers, in milliseconds.
    pub write_throttle_ms: Option<u64>,
    /// The total throttle time that the broker reported to the consumers, in milliseconds.
    pub read_throttle_ms: Option<u64>,
}

/// What is too large for a status, and only in the report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Details {
    /// The spec with every default filled in.
    pub plan: Value,
    /// What a lone runner used, from its start to its verdict.
    pub cpu_seconds: Option<f64>,
    /// When a lone runner's load began, by its clock.
    pub began_at: Option<jiff::Timestamp>,
    /// Whether every speed threshold that has no violation was met.
    pub is_speed_decided: bool,
    /// Whether the regression gate had a complete baseline to compare the run with.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_baseline: bool,
    pub partitions: Vec<PlaceFigures>,
    /// The length of each sample.
    pub sample_seconds: f64,
    pub series: Vec<Sample>,
    /// For `ack` and `endToEnd`: pairs of a quantile and its latency in milliseconds.
    pub curves: BTreeMap<String, Vec<(f64, f64)>>,
}

/// What happened in one interval of the load.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Sample {
    pub at_seconds: f64,
    pub sent: u64,
    pub acked: u64,
    pub delivered: u64,
    pub errors: u64,
    /// The records that were acknowledged and not yet read at the sample's end.
    pub lag: u64,
    pub ack: Option<Percentiles>,
    pub end_to_end: Option<Percentiles>,
    /// Acknowledgements by their latency. Band `n` begins at 2^(n/2) microseconds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bands: Vec<(u32, u64)>,
}
