//! The thresholds that a chart draws, as dashed lines.

use serde_json::Value;

use super::axis::Axis;
use crate::api::{
    DisruptionThresholds, Figures, LatencyLimits, Thresholds,
    text::{count, duration},
};

/// Half the width of a limit's line in the chart of percentiles, as a share of the chart's width.
const PERCENTILE_REACH: f64 = 0.04;

pub struct Limit {
    /// The index of the chart's line that the limit is for, whose colour it takes.
    pub line: usize,
    pub value: f64,
    /// Where on the horizontal axis it begins and ends.
    pub span: (f64, f64),
    pub label: String,
}

/// The run's thresholds, from its plan.
pub struct Limits {
    run: Thresholds,
    record_size: f64,
    steps: Vec<DisruptionThresholds>,
}

impl Limits {
    pub fn of(plan: &Value) -> Self {
        let steps = plan["disruptions"].as_array().into_iter().flatten();
        let min_size = plan["load"]["recordSize"].as_f64().unwrap_or(1.0);
        Self {
            record_size: min_size.midpoint(plan["load"]["maxRecordSize"].as_f64().unwrap_or(min_size)),
            run: serde_json::from_value(plan["thresholds"].clone()).unwrap_or_default(),
            steps: steps.map(|step| serde_json::from_value(step["thresholds"].clone()).unwrap_or_default()).collect(),
        }
    }

    /// For a chart whose first line is the rate of acknowledgements.
    pub fn throughput(&self, time: &Axis) -> Vec<Limit> {
        let limit = |minimum| Limit {
            line: 0,
            value: minimum as f64,
            span: (0.0, time.high),
            label: format!("the load's mean must reach {}", count(minimum)),
        };
        self.run.min_records_per_second(self.record_size).map(limit).into_iter().collect()
    }

    /// For a chart whose lines are ack p99, end-to-end p99 and ack p50. A disruption's limits span only its periods.
    pub fn latency_over_time(&self, figures: &Figures, time: &Axis) -> Vec<Limit> {
        let mut all = Vec::new();
        let mut add = |line, name: &str, percentile, limits: &Option<LatencyLimits>, span, when: &str| {
            let mut limits = limits.iter().flat_map(LatencyLimits::quantiles);
            if let Some((_, _, limit)) = limits.find(|(name, ..)| *name == percentile) {
                let label = format!("{name} {percentile} limit {}{when}", duration(limit.0));
                all.push(Limit { line, value: limit.0.as_secs_f64() * 1e3, span, label });
            }
        };
        let whole = (0.0, time.high);
        add(0, "ack", "p99", &self.run.max_ack_latency, whole, "");
        add(1, "end-to-end", "p99", &self.run.max_end_to_end_latency, whole, "");
        add(2, "ack", "p50", &self.run.max_ack_latency, whole, "");
        for (index, injection) in figures.disruptions.iter().enumerate() {
            let (Some(step), Some(start)) = (self.steps.get(injection.step), injection.impact.at_seconds) else {
                continue;
            };
            let recovered = injection.impact.seconds.map_or(time.high, |seconds| start + seconds);
            let next = figures.disruptions.get(index + 1).and_then(|next| next.impact.at_seconds).unwrap_or(time.high);
            for (line, percentile) in [(0, "p99"), (2, "p50")] {
                add(line, "ack", percentile, &step.max_latency_during, (start, recovered), " during a disruption");
                add(line, "ack", percentile, &step.max_latency_after, (recovered, next), " after a disruption");
            }
        }
        all
    }

    /// For a chart whose lines are ack and end-to-end latency. `position` places a quantile on `percentiles`.
    pub fn latency_by_percentile(&self, percentiles: &Axis, position: impl Fn(f64) -> f64) -> Vec<Limit> {
        let reach = percentiles.high * PERCENTILE_REACH;
        let lines = [("ack", &self.run.max_ack_latency), ("end-to-end", &self.run.max_end_to_end_latency)];
        let mut all = Vec::new();
        for (line, (name, limits)) in lines.into_iter().enumerate() {
            for (percentile, quantile, limit) in limits.iter().flat_map(LatencyLimits::quantiles) {
                all.push(Limit {
                    line,
                    value: limit.0.as_secs_f64() * 1e3,
                    span: (position(quantile) - reach, position(quantile) + reach),
                    label: format!("{name} {percentile} limit {}", duration(limit.0)),
                });
            }
        }
        all
    }
}
