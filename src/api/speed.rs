//! Throughput and latency, as a run, a stage and a baseline all report them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Throughput {
    /// The records that were acknowledged each second.
    pub records_per_second: u64,
    /// The bytes of record values that were acknowledged each second, before compression.
    pub bytes_per_second: u64,
    /// The run's own records that the consumer received each second, in all groups.
    pub consumed_records_per_second: Option<u64>,
    /// True when the runner, and not Kafka, limited the speed.
    pub generator_limited: Option<bool>,
    /// The records that were scheduled but not yet sent when the load ended. Their wait until then counts in the
    /// latencies.
    pub unsent_records: Option<u64>,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Latencies {
    /// The time from a record's scheduled send time until it was acknowledged, or its send failed.
    pub ack: Option<Percentiles>,
    /// The time from a record's scheduled send time until the consumer received it.
    pub end_to_end: Option<Percentiles>,
    /// The longest time that any partition acknowledged or delivered nothing while records were waiting, in
    /// milliseconds.
    pub longest_stall_ms: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Percentiles {
    /// The median latency, in milliseconds.
    pub p50_ms: f64,
    /// The 95th percentile of latency, in milliseconds.
    pub p95_ms: f64,
    /// The 99th percentile of latency, in milliseconds.
    pub p99_ms: f64,
    /// The 99.9th percentile of latency, in milliseconds.
    pub p999_ms: f64,
    /// The latency of the slowest record, in milliseconds.
    pub max_ms: f64,
}
