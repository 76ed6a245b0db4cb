//! The speed thresholds. A miss counts against Kafka only where the runner cannot have caused it.

use std::time::Duration;

use super::{
    speed::{Speed, Stall, whole},
    timings::{Timings, millis},
};
use crate::api::{Cause, LatencyLimits, Reason, Span, Thresholds, Violation, text::count};

pub enum Miss {
    Kafkas(Violation),
    /// The runner's own slowness is enough to explain it.
    Generators(Violation),
    Unmeasured(Cause),
}

impl Miss {
    pub fn new(violation: Violation, by_generator: bool) -> Self {
        if by_generator { Self::Generators(violation) } else { Self::Kafkas(violation) }
    }

    pub fn unmeasured(what: &str) -> Self {
        Self::Unmeasured(Reason::NotMeasured.because(format!("{what} could not be measured")))
    }

    /// Makes it a strike's: says when it happened, and puts `field` in place of `thresholds.maxAckLatency`.
    pub fn of_strike(mut self, (when, strike): (&str, usize), step: usize, field: &str) -> Self {
        match &mut self {
            Self::Kafkas(violation) | Self::Generators(violation) => {
                violation.strike = Some(strike);
                violation.threshold = violation
                    .threshold
                    .take()
                    .map(|it| format!("disruptions[{step}].{}", it.replace("maxAckLatency", field)));
                &mut violation.actual
            }
            Self::Unmeasured(cause) => &mut cause.message,
        }
        .insert_str(0, &format!("{when} strike {strike}, "));
        self
    }

    pub fn words(&self) -> String {
        match self {
            Self::Kafkas(violation) | Self::Generators(violation) => violation.cause().message,
            Self::Unmeasured(cause) => cause.message.clone(),
        }
    }
}

/// Gravest first.
pub fn misses(thresholds: &Thresholds, speed: &Speed) -> Vec<Miss> {
    let lateness = |quantile| speed.lateness.at(quantile).unwrap_or_default();
    let mut misses = Vec::new();

    let verb = if speed.stall() == speed.ack_stall { "acknowledged" } else { "delivered" };
    misses.extend(stalled(("thresholds.maxStall", thresholds.max_stall), speed.stall(), verb, speed));
    misses.extend(thresholds.max_stall.filter(|_| speed.sent == 0).map(|_| Miss::unmeasured("a stall")));

    match (thresholds.min_throughput, speed.records_per_second().map(whole)) {
        (Some(least), Some(reached)) if reached < least => {
            misses.push(Miss::new(too_slow("throughput", reached, least), speed.strain.limited));
        }
        (Some(_), None) => misses.push(Miss::unmeasured("throughput")),
        _ => {}
    }

    let mut latency = |reason, (what, field), limits: &Option<LatencyLimits>, timings: &Timings| {
        for (name, quantile, Span(limit)) in limits.iter().flat_map(LatencyLimits::quantiles) {
            match timings.at(quantile) {
                Some(actual) if actual > limit => {
                    let expected = format!("{name} of at most {}", Span(limit));
                    let violation = Violation::new(reason, expected, format!("{what} {name} was {}", shown(actual)))
                        .of_threshold(format!("thresholds.{field}.{name}"));
                    // At an unlimited rate a saturated runner's own queue is part of every record's wait.
                    misses.push(Miss::new(violation, actual <= limit + lateness(quantile) || speed.strain.limited));
                }
                Some(_) => {}
                None => misses.push(Miss::unmeasured(what)),
            }
        }
    };
    latency(Reason::AckLatencyTooHigh, ("ack latency", "maxAckLatency"), &thresholds.max_ack_latency, &speed.ack);
    let limits = &thresholds.max_end_to_end_latency;
    latency(Reason::EndToEndLatencyTooHigh, ("end-to-end latency", "maxEndToEndLatency"), limits, &speed.end_to_end);
    misses
}

pub fn stalled((field, limit): (&str, Option<Span>), stall: Stall, verb: &str, speed: &Speed) -> Option<Miss> {
    let limit = limit.filter(|limit| stall.length > limit.0)?;
    let actual = format!("partition {} {verb} nothing for {}", stall.partition, shown(stall.length));
    let violation = Violation::new(Reason::StallTooLong, format!("no stall above {limit}"), actual);
    let violation = Violation { partition: Some(stall.partition), ..violation }.of_threshold(field);
    Some(Miss::new(violation, stall.length <= limit.0 + speed.lateness.at(1.0).unwrap_or_default()))
}

pub fn too_slow(what: &str, reached: u64, least: u64) -> Violation {
    let expected = format!("at least {} records a second", count(least));
    Violation::new(Reason::ThroughputTooLow, expected, format!("{what} was {} records a second", count(reached)))
        .of_threshold("thresholds.minThroughput")
}

fn shown(time: Duration) -> String {
    format!("{}ms", millis(time))
}
