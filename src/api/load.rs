//! The fields that shape a load.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, HumanDuration, Properties, Rate, RecordSize, Scalar, values::ListedRate};

pub const MAX_RECORDS: u64 = 1_000_000_000_000_000;
pub const MAX_WORKERS: u32 = 100;
pub const MAX_STAGES: usize = 50;
pub const MAX_RECORD_KEYS: u32 = 1_000_000;
pub const MAX_HEADERS: usize = 16;
pub const MAX_REPEATS: u32 = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LoadSpec {
    /// How many records to send. With neither `records` nor `duration`, the test's type decides.
    #[schemars(range(min = 1, max = MAX_RECORDS))]
    pub records: Option<u64>,
    /// How long to send for, up to 30 days. For Stress, Capacity and Tune it is the length of each trial.
    pub duration: Option<HumanDuration>,
    /// A number or a string: the rate of the whole run, as records a second, bytes a second such as `10MiB/s`, or
    /// `unlimited`. For Stress and Capacity it is the first trial's rate, and for Spike the rate outside the burst.
    /// Default: the rate of the test's type, lowered in proportion for larger records.
    pub rate: Option<Rate>,
    /// A number or a string: the highest rate that Stress and Capacity try. For Spike it is the rate of the burst, by
    /// default ten times `rate`.
    pub max_rate: Option<Rate>,
    /// A number or a string: the most bytes of record values to write, such as `10Gi`. Default: the limit of the test's
    /// type, unless `records` or `duration` says where to stop. Stress, Capacity and Tune always have a limit, as does
    /// an unlimited rate that lasts as long as the disruptions.
    pub max_bytes: Option<Bytes>,
    /// A load of any shape, as up to 50 stages that follow one another.
    #[schemars(length(min = 1, max = MAX_STAGES))]
    pub stages: Option<Vec<StageSpec>>,
    /// A number or a string: the size of each record's value in bytes, from 48 to 100Mi, as a number or with `k`, `Ki`,
    /// `M` or `Mi`. Default: 1Ki, and 100Ki for Volume.
    pub record_size: Option<RecordSize>,
    /// A number or a string: the size of the largest value. If it is set, sizes are spread evenly from `recordSize` up
    /// to it.
    pub max_record_size: Option<RecordSize>,
    /// The share of each value that the producer's compression removes, from 0 to 1. Default: 0, which is random bytes.
    #[schemars(range(min = 0, max = 1))]
    pub compressibility: Option<f64>,
    /// Gives each record a key, and sends it to the partition that the Java client would choose. Default: no keys, and
    /// records go to each partition in turn.
    pub keys: Option<KeysSpec>,
    /// Up to 16 headers, which every record carries and must still have when it is read.
    #[serde(default)]
    #[schemars(extend("maxProperties" = MAX_HEADERS))]
    pub headers: Properties,
    /// The number of runner pods, up to 100. Each writes, reads and audits a share of the partitions. Default: 1.
    #[schemars(range(min = 1, max = MAX_WORKERS))]
    pub workers: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StageSpec {
    /// The stage's name in the report. Default: its number.
    #[schemars(length(min = 1, max = 63))]
    pub name: Option<String>,
    /// How long the stage lasts.
    pub duration: HumanDuration,
    /// A number or a string: the stage's rate, as records a second, bytes a second such as `10MiB/s`, or `unlimited`.
    #[schemars(with = "ListedRate")]
    pub rate: Rate,
    /// A number or a string: the rate at the stage's end. The rate changes linearly from `rate` to this one.
    #[schemars(with = "Option<ListedRate>")]
    pub ramp_to: Option<Rate>,
    /// If true, the stage's records are checked, but it is left out of the run's figures and thresholds. Only the first
    /// stages may be warm-ups.
    #[serde(default)]
    pub warm_up: bool,
    /// If true, the consumer is paused during this stage, to build a backlog. Records that it reads before it has
    /// caught up count in no latency.
    #[serde(default)]
    pub pause_consumers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "fields such as {count: 100}")]
pub struct KeysSpec {
    /// The number of different keys, up to 1,000,000.
    #[schemars(range(min = 1, max = MAX_RECORD_KEYS))]
    pub count: u32,
    /// How often each key is used: `Uniform`, the default, or `Skewed`, where the nth key is used 1/n as often as the
    /// first.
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
    /// Producer properties, each with a list of values to try. Every combination runs, up to 32. With no property here
    /// or under `consumer`, the test tries `linger.ms: [0, 20]` and `compression.type: [none, lz4]`.
    #[serde(default)]
    pub producer: BTreeMap<String, Vec<Scalar>>,
    /// Consumer properties, each with a list of values to try. They are combined with those under `producer`.
    #[serde(default)]
    pub consumer: BTreeMap<String, Vec<Scalar>>,
    /// How many times each combination runs. Default: 3.
    #[schemars(range(min = 2, max = MAX_REPEATS))]
    pub repeats: Option<u32>,
    /// What the combinations are ranked by: `Throughput`, or the p99 of `AckLatency` or `EndToEndLatency`. Default:
    /// Throughput at an unlimited rate, and otherwise EndToEndLatency.
    pub goal: Option<Goal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Goal {
    Throughput,
    AckLatency,
    EndToEndLatency,
}
