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
    /// The stage's name, or the trial's.
    pub name: String,
    /// When it began, in seconds from the first stage's start.
    pub at_seconds: f64,
    /// How long it took, until its last acknowledgement.
    pub seconds: f64,
    /// True if it is left out of the run's figures.
    pub warm_up: Option<bool>,
    /// The records a second that it asked for, on average.
    pub rate: Option<f64>,
    /// Of the records that were due in it, those acknowledged.
    pub acked: u64,
    /// As in the status.
    pub throughput: Option<Throughput>,
    /// As in the status.
    pub latency: Option<Latencies>,
    /// Why a trial of Stress or Capacity did not hold its rate.
    pub distress: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Capacity {
    /// The highest rate that held.
    pub records_per_second: u64,
    /// The same, in bytes of values.
    pub bytes_per_second: u64,
    /// True when something other than the cluster ended the search, so the cluster may take more.
    pub at_least: Option<bool>,
    /// What ended the search.
    pub limited_by: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tuning {
    /// What they are ranked by.
    pub goal: Goal,
    /// The combinations, best first.
    pub ranking: Vec<Ranked>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Ranked {
    /// From 1. Combinations that tie share a rank.
    pub rank: u32,
    /// Such as `linger.ms=20 compression.type=lz4`.
    pub settings: String,
    /// The median of its repeats, in records a second or milliseconds.
    pub score: f64,
    /// Its lowest.
    pub low: f64,
    /// Its highest.
    pub high: f64,
    /// A threshold that it missed, which ranks it after all that met them.
    pub missed: Option<String>,
    /// True when the runner, and not Kafka, set its pace.
    pub generator_limited: Option<bool>,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Spike {
    /// From the burst's end until latency and backlog were back at the baseline's. Absent if they never were.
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
    /// The same for the p99 of ack latency.
    pub ack_p99_percent: Option<f64>,
    /// The same for the p99 of end-to-end latency.
    pub end_to_end_p99_percent: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CatchUp {
    /// The records that waited when the live read resumed.
    pub backlog: u64,
    /// How long it took to reach the log's end.
    pub seconds: f64,
    /// Records read a second meanwhile, in all groups. If it took under a second, this is a lower bound.
    pub records_per_second: u64,
    /// The same, in bytes of values.
    pub bytes_per_second: u64,
}

/// A broker's share of the load, or a partition's.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PlaceFigures {
    /// Its number.
    pub id: i32,
    /// Records that it acknowledged.
    pub acked: u64,
    /// Sends to it that failed.
    pub errors: u64,
    /// From the time that the client took each record until its send ended, to within 7%. A broker has the waits that
    /// it caused, also where another broker acknowledged the records in the end.
    pub latency: Option<Percentiles>,
    /// The throttle time that it reported to the producers, in all.
    pub write_throttle_ms: Option<u64>,
    /// The same for the live read.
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

/// What happened in one stretch of time.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Sample {
    pub at_seconds: f64,
    pub sent: u64,
    pub acked: u64,
    pub delivered: u64,
    pub errors: u64,
    /// Acknowledged and not yet read, at its end.
    pub lag: u64,
    pub ack: Option<Percentiles>,
    pub end_to_end: Option<Percentiles>,
    /// Acknowledgements by their latency. Band `n` begins at 2^(n/2) microseconds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bands: Vec<(u32, u64)>,
}
