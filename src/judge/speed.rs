//! The speed thresholds. A miss counts against Kafka only where the runner cannot have caused it.

use std::time::Duration;

use super::{
    Evidence,
    timings::{Timings, millis},
};
use crate::api::{LatencyLimits, Reason, Span, Thresholds, Violation, text::count};

pub enum Miss {
    Kafkas(Violation),
    /// The runner's own slowness is enough to explain it.
    Generators(Violation),
    Unmeasured(&'static str),
}

impl Miss {
    fn new(violation: Violation, by_generator: bool) -> Self {
        if by_generator { Self::Generators(violation) } else { Self::Kafkas(violation) }
    }
}

/// Gravest first.
pub fn misses(thresholds: &Thresholds, evidence: &Evidence) -> Vec<Miss> {
    let Evidence { sending, receiving, .. } = evidence;
    let lateness = |quantile| sending.lateness.at(quantile).unwrap_or_default();
    let mut misses = Vec::new();

    let stall = sending.stall.max(receiving.stall);
    if let Some(limit) = thresholds.max_stall.filter(|limit| stall.length > limit.0) {
        let verb = if stall == sending.stall { "acknowledged" } else { "delivered" };
        let actual = format!("partition {} {verb} nothing for {}", stall.partition, shown(stall.length));
        let violation = Violation::new(Reason::StallTooLong, format!("no stall above {limit}"), actual);
        let violation = Violation { partition: Some(stall.partition), ..violation };
        misses.push(Miss::new(violation, stall.length <= limit.0 + lateness(1.0)));
    }

    match (thresholds.min_throughput, sending.records_per_second()) {
        (Some(least), Some(reached)) if reached < least as f64 => {
            let expected = format!("at least {} records a second", count(least));
            let actual = format!("throughput was {} records a second", count(reached as u64));
            misses
                .push(Miss::new(Violation::new(Reason::ThroughputTooLow, expected, actual), sending.generator_limited));
        }
        (Some(_), None) => misses.push(Miss::Unmeasured("throughput")),
        _ => {}
    }

    let mut latency = |reason, what, limits: &Option<LatencyLimits>, timings: &Timings| {
        for (name, quantile, Span(limit)) in limits.iter().flat_map(LatencyLimits::quantiles) {
            match timings.at(quantile) {
                Some(actual) if actual > limit => {
                    let expected = format!("{name} of at most {}", Span(limit));
                    let violation = Violation::new(reason, expected, format!("{what} {name} was {}", shown(actual)));
                    // At an unlimited rate a saturated runner's own queue is part of every record's wait.
                    misses
                        .push(Miss::new(violation, actual <= limit + lateness(quantile) || sending.generator_limited));
                }
                Some(_) => {}
                None => misses.push(Miss::Unmeasured(what)),
            }
        }
    };
    latency(Reason::AckLatencyTooHigh, "ack latency", &thresholds.max_ack_latency, &sending.latency);
    let limits = &thresholds.max_end_to_end_latency;
    latency(Reason::EndToEndLatencyTooHigh, "end-to-end latency", limits, &receiving.latency);
    misses
}

fn shown(time: Duration) -> String {
    format!("{}ms", millis(time))
}
