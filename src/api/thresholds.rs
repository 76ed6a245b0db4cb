//! The limits that a run must meet to pass.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HumanDuration, RegressionSpec};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Thresholds {
    /// The fewest acknowledged records a second that pass, measured from the first scheduled send time to the last
    /// acknowledgement. It must be below the load's rate. For Capacity and Stress it is the lowest rate that the search
    /// must find.
    #[schemars(range(min = 1))]
    pub min_throughput: Option<u64>,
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
