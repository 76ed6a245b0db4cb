//! The limits that a run must meet to pass.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{HumanDuration, MinRate, RegressionSpec};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Thresholds {
    /// A number or a string: the lowest throughput that passes, as acknowledged records a second, or bytes a second
    /// such as `2MiB/s`. It is measured from the first scheduled send time to the last acknowledgement, and must be
    /// below the load's rate. For Capacity and Stress it is the lowest rate that the search must find.
    pub min_throughput: Option<MinRate>,
    /// Limits on the time from a record's scheduled send time until its acknowledgement.
    pub max_ack_latency: Option<LatencyLimits>,
    /// Limits on the time from a record's scheduled send time until the consumer receives it.
    pub max_end_to_end_latency: Option<LatencyLimits>,
    /// The longest time that any partition may acknowledge or deliver nothing while records are waiting.
    pub max_stall: Option<HumanDuration>,
    /// Fails a run that is slower than earlier runs of the same workload. `{}` takes the defaults.
    pub regression: Option<RegressionSpec>,
    /// The number of records that may be missing although they were acknowledged, or read by the consumer. Default: 0.
    pub max_lost: Option<u64>,
    /// The number of extra copies of records that the log may hold. Default: 0.
    pub max_duplicated: Option<u64>,
    /// The number of records that may lie in the log after a record that was sent later. Default: 0.
    pub max_reordered: Option<u64>,
    /// The number of records that may be damaged. Default: 0.
    pub max_corrupted: Option<u64>,
    /// The number of sends that may end without an acknowledgement, not counting those that the test's own faults
    /// interrupt. Past this number the load stops. In a search, such sends only mean that the rate was too high.
    /// Default: 0.
    pub max_unacknowledged: Option<u64>,
    /// The number of brokers that may be down before the load and after the audit. A broker is down if it holds a
    /// replica and is absent, or is out of sync for the run's topic. Default: 0.
    pub max_brokers_down: Option<u32>,
    /// The number of brokers that must be up before the load and after the audit.
    #[schemars(range(min = 1))]
    pub min_brokers: Option<u32>,
}

impl Thresholds {
    /// `minThroughput` in records a second, for records of this mean size.
    pub fn min_records_per_second(&self, record_size: f64) -> Option<u64> {
        self.min_throughput.map(|minimum| match minimum {
            MinRate::Records(records) => records,
            MinRate::Bytes(bytes) => (bytes as f64 / record_size).ceil() as u64,
        })
    }

    /// How many limits on speed are set.
    pub fn speed_limits(&self) -> usize {
        let latencies =
            self.max_ack_latency.iter().chain(&self.max_end_to_end_latency).flat_map(LatencyLimits::quantiles);
        latencies.count() + self.min_throughput.iter().len() + self.max_stall.iter().len()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "percentiles and their limits, such as {p99: 100ms}")]
#[schemars(extend("minProperties" = 1))]
pub struct LatencyLimits {
    /// The limit on the median latency.
    pub p50: Option<HumanDuration>,
    /// The limit on the 95th percentile of latency.
    pub p95: Option<HumanDuration>,
    /// The limit on the 99th percentile of latency.
    pub p99: Option<HumanDuration>,
    /// The limit on the 99.9th percentile of latency.
    pub p999: Option<HumanDuration>,
    /// The limit on the latency of the slowest record.
    pub max: Option<HumanDuration>,
}

impl LatencyLimits {
    /// The name, quantile and limit of each that is set.
    pub fn quantiles(&self) -> impl Iterator<Item = (&'static str, f64, HumanDuration)> {
        let Self { p50, p95, p99, p999, max } = *self;
        [("p50", 0.5, p50), ("p95", 0.95, p95), ("p99", 0.99, p99), ("p999", 0.999, p999), ("max", 1.0, max)]
            .into_iter()
            .filter_map(|(name, quantile, limit)| Some((name, quantile, limit?)))
    }
}

/// A threshold beside the value that the run measured.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThresholdRow {
    /// The field of the spec that set the limit, such as `thresholds.maxAckLatency.p99`.
    pub threshold: String,
    /// For a disruption's threshold, the number of the disruption, counted from 1 in `status.disruptions`.
    pub disruption: Option<usize>,
    /// For `thresholds.regression`, which of the baseline's limits this is, such as `maxAckLatency.p99`.
    pub of: Option<String>,
    /// The unit of `limit` and `measured`: `Milliseconds`, `RecordsPerSecond`, `Records` or `Brokers`.
    pub unit: ThresholdUnit,
    /// The threshold's value.
    pub limit: f64,
    /// The value that the run measured. Absent if it measured none.
    pub measured: Option<f64>,
    /// `Met`, `Missed`, or `NotJudged` if the run proved neither.
    pub result: ThresholdResult,
    /// Why the threshold was not judged.
    pub why: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum ThresholdUnit {
    Milliseconds,
    RecordsPerSecond,
    Records,
    Brokers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum ThresholdResult {
    Missed,
    NotJudged,
    Met,
}
