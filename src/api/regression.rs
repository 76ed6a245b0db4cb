//! Regression gates: what a user asks for, and the baseline that runs are held against.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Latencies, Throughput};

pub const MAX_BASELINE_RUNS: u32 = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RegressionSpec {
    /// How many Passed runs make the baseline, from 3 to 20. Later runs do not change the baseline. Default: 5.
    #[schemars(range(min = 3, max = MAX_BASELINE_RUNS))]
    pub runs: Option<u32>,
    /// The number of a run whose speed is accepted as the new level. The baseline is learned again from that run on,
    /// even if it failed as a regression.
    #[schemars(range(min = 1))]
    pub accept_run: Option<u32>,
    /// The number of one run to compare with, in place of a learned baseline. The run must be in `status.history` when
    /// this is set.
    #[schemars(range(min = 1))]
    pub pinned_run: Option<u32>,
    /// A fall in throughput of up to this percentage is never a regression, however steady the baseline. Default: 10.
    #[schemars(range(min = 1, max = 100))]
    pub throughput_percent: Option<u32>,
    /// A rise in ack or end-to-end latency of up to this percentage, or of up to 2 ms, is never a regression. Default:
    /// 50.
    #[schemars(range(min = 1, max = 10_000))]
    pub latency_percent: Option<u32>,
    /// The percentile of latency to compare: `p50`, `p95` or `p99`. Default: p50, which is the least noisy.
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
    /// A hash that identifies the workload, and the way that it was measured.
    pub workload: String,
    /// The spec's `acceptRun` or `pinnedRun`, as it was when the baseline was learned.
    pub from_run: Option<u32>,
    /// The runs that make the baseline. They stay here when they leave the history.
    pub runs: Vec<BaselineRun>,
    /// The fewest records a second that pass. It is absent while the baseline is being learned.
    pub min_throughput: Option<u64>,
    /// The highest ack latency that passes, in milliseconds.
    pub max_ack_ms: Option<f64>,
    /// The highest end-to-end latency that passes, in milliseconds.
    pub max_end_to_end_ms: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BaselineRun {
    /// The run's number.
    pub number: u32,
    /// The throughput that the run reached, with the same fields as `status.throughput`.
    pub throughput: Throughput,
    /// The latency that the run measured, with the same fields as `status.latency`.
    pub latency: Latencies,
}
