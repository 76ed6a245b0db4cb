//! The fields that shape a load.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, HumanDuration, Properties, Rate, RecordSize, Scalar};

pub const MAX_RECORDS: u64 = 1_000_000_000_000_000;
pub const MAX_WORKERS: u32 = 100;
pub const MAX_STAGES: usize = 50;
pub const MAX_RECORD_KEYS: u32 = 1_000_000;
pub const MAX_HEADERS: usize = 16;
pub const MAX_REPEATS: u32 = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.stages) || !(has(self.records) || has(self.duration) || has(self.rate) || has(self.maxRate) \
             || has(self.maxBytes))",
    "message": "stages give the whole load: remove records, duration, rate, maxRate and maxBytes",
}]))]
pub struct LoadSpec {
    /// How many records to send. With neither this nor `duration`, the type decides.
    #[schemars(range(min = 1, max = MAX_RECORDS))]
    pub records: Option<u64>,
    /// How long to send for, up to 30 days. For Stress, Capacity and Tune: the length of each trial.
    pub duration: Option<HumanDuration>,
    /// Records a second for the whole run, bytes a second such as `10MiB/s`, or `unlimited`. For Stress and Capacity:
    /// the first trial's. For Spike: the baseline. Default: the type's, less in proportion for larger records.
    pub rate: Option<Rate>,
    /// For Stress and Capacity: the highest rate to try. For Spike: the burst's, by default ten times the baseline.
    pub max_rate: Option<Rate>,
    /// The most bytes of values to write, such as `10Gi`. Default: the type's, unless `records` or `duration` says
    /// where to stop. Stress, Capacity and Tune always have one.
    pub max_bytes: Option<Bytes>,
    /// Any shape of load, as up to 50 stages that follow one another.
    #[schemars(length(min = 1, max = MAX_STAGES))]
    pub stages: Option<Vec<StageSpec>>,
    /// Bytes of each record's value, from 48 to 100Mi, as a number or with `k`, `Ki`, `M` or `Mi`. Default: 1Ki, and
    /// 100Ki for Volume.
    pub record_size: Option<RecordSize>,
    /// With this, sizes are spread evenly from `recordSize` up to here.
    pub max_record_size: Option<RecordSize>,
    /// The share of each value that the producer's codec removes. Default: 0, random bytes.
    #[schemars(range(min = 0, max = 1))]
    pub compressibility: Option<f64>,
    /// Give each record a key, and send it to the partition that the Java client would. Default: no keys, and
    /// partitions take turns.
    pub keys: Option<KeysSpec>,
    /// Up to 16 headers, which every record carries and must still have when it is read.
    #[serde(default)]
    #[schemars(extend("maxProperties" = MAX_HEADERS))]
    pub headers: Properties,
    /// Runner pods, up to 100. Each writes, reads and audits a share of the partitions. Default: 1.
    #[schemars(range(min = 1, max = MAX_WORKERS))]
    pub workers: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StageSpec {
    /// For the report. Default: its number.
    #[schemars(length(min = 1, max = 63))]
    pub name: Option<String>,
    /// How long it lasts.
    pub duration: HumanDuration,
    /// As `load.rate`.
    pub rate: Rate,
    /// The rate at its end, reached in a straight line.
    pub ramp_to: Option<Rate>,
    /// Check its records, but leave it out of the run's figures and thresholds. Only the first stages may be.
    #[serde(default)]
    pub warm_up: bool,
    /// Stop the live read for this stage, to build a backlog. What is read until it has caught up enters no latency.
    #[serde(default)]
    pub pause_consumers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "fields such as {count: 100}")]
pub struct KeysSpec {
    /// How many different keys, up to 1,000,000.
    #[schemars(range(min = 1, max = MAX_RECORD_KEYS))]
    pub count: u32,
    /// `Uniform`, the default, or `Skewed`: the nth key is used 1/n as often as the first.
    #[serde(default)]
    pub distribution: Distribution,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Distribution {
    #[default]
    Uniform,
    Skewed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TuneSpec {
    /// Producer properties, each with a list of values. Every combination runs, up to 32. With none here or under
    /// `consumer`: `linger.ms: [0, 20]` and `compression.type: [none, lz4]`.
    #[serde(default)]
    pub producer: BTreeMap<String, Vec<Scalar>>,
    /// The same, for the live read.
    #[serde(default)]
    pub consumer: BTreeMap<String, Vec<Scalar>>,
    /// How often each combination runs. Default: 3.
    #[schemars(range(min = 2, max = MAX_REPEATS))]
    pub repeats: Option<u32>,
    /// What to rank by: `Throughput`, or the p99 of `AckLatency` or `EndToEndLatency`. Default: Throughput at an
    /// unlimited rate, and otherwise EndToEndLatency.
    pub goal: Option<Goal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Goal {
    Throughput,
    AckLatency,
    EndToEndLatency,
}
