//! Regression gates: what a user asks for, and the baseline that runs are held against.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Latencies, Throughput};

pub const MAX_BASELINE_RUNS: u32 = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.pinnedRun) || !(has(self.runs) || has(self.acceptRun))",
    "message": "pinnedRun is the whole baseline: remove runs and acceptRun",
}]))]
pub struct RegressionSpec {
    /// How many Passed runs make the baseline, from 3 to 20. It then stays as it is. Default: 5.
    #[schemars(range(min = 3, max = MAX_BASELINE_RUNS))]
    pub runs: Option<u32>,
    /// Accept a new level: learn the baseline again from this run on, even if it failed this gate.
    #[schemars(range(min = 1))]
    pub accept_run: Option<u32>,
    /// Compare with this one run instead, which must be in `status.history` when this is set.
    #[schemars(range(min = 1))]
    pub pinned_run: Option<u32>,
    /// A fall in throughput up to this is never a regression, however steady the baseline. Default: 10.
    #[schemars(range(min = 1, max = 100))]
    pub throughput_percent: Option<u32>,
    /// The same for a rise in ack or end-to-end latency, which may always rise by 2 ms. Default: 50.
    #[schemars(range(min = 1, max = 10_000))]
    pub latency_percent: Option<u32>,
    /// Which latency to compare: `p50`, `p95` or `p99`. Default: p50, which is the least noisy.
    pub percentile: Option<Percentile>,
}

impl RegressionSpec {
    /// For throughput, and for latency.
    pub fn percents(&self) -> (u32, u32) {
        (self.throughput_percent.unwrap_or(10), self.latency_percent.unwrap_or(50))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Percentile {
    #[default]
    P50,
    P95,
    P99,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Baseline {
    /// Identifies the workload, and the way that it was measured.
    pub workload: String,
    /// The spec's `acceptRun` or `pinnedRun`, as it was when this was learned.
    pub from_run: Option<u32>,
    /// Its runs. They stay here when they leave the history.
    pub runs: Vec<BaselineRun>,
    /// The least records a second that pass. Absent while it is learning.
    pub min_throughput: Option<u64>,
    /// The highest ack latency that passes.
    pub max_ack_ms: Option<f64>,
    /// The highest end-to-end latency that passes.
    pub max_end_to_end_ms: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BaselineRun {
    /// The run's number.
    pub number: u32,
    /// As in the status.
    pub throughput: Throughput,
    /// As in the status.
    pub latency: Latencies,
}
