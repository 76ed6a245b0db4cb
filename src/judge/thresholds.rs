//! The speed thresholds. A miss counts against Kafka only where the runner cannot have caused it.

use std::time::Duration;

use super::{
    Discount,
    speed::{LoadStats, Stall, whole},
    timings::{Timings, millis},
};
use crate::api::{Cause, HumanDuration, LatencyLimits, Reason, Thresholds, Violation, text::count};

pub enum Miss {
    Cluster(Violation),
    /// The runner's own slowness is enough to explain it.
    Runner(Violation),
    Unmeasured(Cause),
}

impl Miss {
    pub fn new(violation: Violation, by_generator: bool) -> Self {
        if by_generator { Self::Runner(violation) } else { Self::Cluster(violation) }
    }

    pub fn unmeasured(what: &str) -> Self {
        Self::Unmeasured(Reason::NotMeasured.because(format!("{what} could not be measured")))
    }

    /// Makes it a strike's: says when it happened, and puts `field` in place of `thresholds.maxAckLatency`.
    pub fn of_strike(mut self, (when, strike): (&str, usize), step: usize, field: &str) -> Self {
        match &mut self {
            Self::Cluster(violation) | Self::Runner(violation) => {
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
            Self::Cluster(violation) | Self::Runner(violation) => violation.cause().message,
            Self::Unmeasured(cause) => cause.message.clone(),
        }
    }
}

/// Gravest first.
pub fn misses(thresholds: &Thresholds, speed: &LoadStats) -> Vec<Miss> {
    let mut misses = Vec::new();

    let stalls = [Stalled::Deliveries, Stalled::Acks]
        .map(|what| stalled(("thresholds.maxStall", thresholds.max_stall), what, speed).zip(Some(what)));
    let gravest =
        stalls.into_iter().flatten().max_by_key(|(miss, what)| (matches!(miss, Miss::Cluster(_)), what.of(speed).0));
    misses.extend(gravest.map(|(miss, _)| miss));
    misses.extend(thresholds.max_stall.filter(|_| speed.sent == 0).map(|_| Miss::unmeasured("a stall")));

    match (thresholds.min_throughput, speed.records_per_second().map(whole)) {
        (Some(least), Some(reached)) if reached < least => {
            let by_runner = speed.runner_explains_rate_below(speed.acked, least as f64);
            misses.push(Miss::new(too_slow("throughput", reached, least), by_runner));
        }
        (Some(_), None) => misses.push(Miss::unmeasured("throughput")),
        _ => {}
    }

    let mut latency = |reason,
                       (what, field),
                       limits: &Option<LatencyLimits>,
                       timings: &Timings,
                       discount: Option<&Discount>| {
        for (name, quantile, HumanDuration(limit)) in limits.iter().flat_map(LatencyLimits::quantiles) {
            match timings.at(quantile) {
                Some(actual) if actual > limit => {
                    let expected = format!("{name} of at most {}", HumanDuration(limit));
                    let violation = Violation::new(reason, expected, format!("{what} {name} was {}", shown(actual)))
                        .of_threshold(format!("thresholds.{field}.{name}"));
                    misses.push(Miss::new(violation, discount.is_some_and(|it| it.explains(timings, quantile, limit))));
                }
                Some(_) => {}
                None => misses.push(Miss::unmeasured(what)),
            }
        }
    };
    let (ack, end_to_end) = speed.excused.as_ref().map(|excused| (&excused.ack, &excused.end_to_end)).unzip();
    latency(Reason::AckLatencyTooHigh, ("ack latency", "maxAckLatency"), &thresholds.max_ack_latency, &speed.ack, ack);
    let limits = &thresholds.max_end_to_end_latency;
    latency(
        Reason::EndToEndLatencyTooHigh,
        ("end-to-end latency", "maxEndToEndLatency"),
        limits,
        &speed.end_to_end,
        end_to_end,
    );
    misses
}

/// The latency and stall thresholds that Kafka has missed in a load that is still going on.
pub fn missed_so_far(thresholds: &Thresholds, speed: &LoadStats) -> Vec<Violation> {
    let misses = misses(&Thresholds { min_throughput: None, ..thresholds.clone() }, speed).into_iter();
    misses.filter_map(|miss| if let Miss::Cluster(violation) = miss { Some(violation) } else { None }).collect()
}

#[derive(Clone, Copy)]
pub enum Stalled {
    Acks,
    Deliveries,
}

impl Stalled {
    /// The longest such stall, and the longest without the runner's part.
    fn of(self, speed: &LoadStats) -> (Stall, Stall) {
        let excused = speed.excused.as_ref();
        match self {
            Self::Acks => (speed.ack_stall, excused.map_or(speed.ack_stall, |it| it.ack_stall)),
            Self::Deliveries => (speed.delivery_stall, excused.map_or(speed.delivery_stall, |it| it.delivery_stall)),
        }
    }
}

pub fn stalled((field, limit): (&str, Option<HumanDuration>), what: Stalled, speed: &LoadStats) -> Option<Miss> {
    let (measured, net) = what.of(speed);
    let limit = limit.filter(|limit| measured.length > limit.0)?;
    let is_kafkas = net.length > limit.0;
    // The longest stall may be the runner's, and a shorter one Kafka's.
    let stall = if is_kafkas && measured.length.saturating_sub(net.length) > limit.0 { net } else { measured };
    let verb = match what {
        Stalled::Acks => "acknowledged",
        Stalled::Deliveries => "delivered",
    };
    let actual = format!("partition {} {verb} nothing for {}", stall.partition, shown(stall.length));
    let violation = Violation::new(Reason::StallTooLong, format!("no stall above {limit}"), actual);
    let violation = Violation { partition: Some(stall.partition), ..violation }.of_threshold(field);
    Some(Miss::new(violation, !is_kafkas))
}

pub fn too_slow(what: &str, reached: u64, least: u64) -> Violation {
    let expected = format!("at least {} records a second", count(least));
    Violation::new(Reason::ThroughputTooLow, expected, format!("{what} was {} records a second", count(reached)))
        .of_threshold("thresholds.minThroughput")
}

fn shown(time: Duration) -> String {
    format!("{}ms", millis(time))
}
