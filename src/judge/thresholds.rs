//! Compares a load's measurements with the thresholds on stalls, throughput and latency.
//!
//! A miss counts against the cluster only if the runner cannot have caused it. A threshold that could not be measured
//! is a miss too, so it never passes silently.

use std::time::Duration;

use super::{
    speed::{LoadStats, whole},
    stall::Stall,
};
use crate::api::{
    Cause, HumanDuration, LatencyLimits, Reason, Thresholds, Violation,
    text::{count, duration},
};

/// A threshold that was not met.
pub enum Miss {
    Cluster(Violation),
    /// The runner's own slowness is enough to explain the miss.
    Runner(Violation),
    Unmeasured(Cause),
}

/// When, relative to a disruption, a threshold was missed.
#[derive(Clone, Copy)]
pub enum Period {
    During,
    After,
}

impl Miss {
    pub fn new(violation: Violation, by_runner: bool) -> Self {
        if by_runner { Self::Runner(violation) } else { Self::Cluster(violation) }
    }

    pub fn unmeasured(what: &str) -> Self {
        Self::Unmeasured(Reason::NotMeasured.because(format!("{what} could not be measured")))
    }

    /// Attributes the miss to injection `number`, which counts from 1, of entry `step` in `spec.disruptions`.
    pub fn of_disruption(mut self, period: Period, number: usize, step: usize) -> Self {
        let when = match period {
            Period::During => format!("during disruption {number}"),
            Period::After => format!("after disruption {number}"),
        };
        match &mut self {
            Self::Cluster(violation) | Self::Runner(violation) => {
                violation.disruption = Some(number);
                violation.actual = format!("{when}, {}", violation.actual);
                if let Some(field) = &mut violation.threshold {
                    *field = format!("disruptions[{step}].{field}");
                }
            }
            Self::Unmeasured(cause) => cause.message = format!("{when}, {}", cause.message),
        }
        self
    }

    pub fn message(&self) -> String {
        match self {
            Self::Cluster(violation) | Self::Runner(violation) => violation.cause().message,
            Self::Unmeasured(cause) => cause.message.clone(),
        }
    }

    pub fn is_by_cluster(&self) -> bool {
        matches!(self, Self::Cluster(_))
    }
}

/// The thresholds that this load missed, the most severe first.
pub fn misses(thresholds: &Thresholds, stats: &LoadStats) -> Vec<Miss> {
    let mut misses = Vec::new();
    misses.extend(stall_miss(thresholds, stats));
    misses.extend(throughput_miss(thresholds, stats));
    misses.extend(latency_misses(("thresholds.maxAckLatency", &thresholds.max_ack_latency), Latency::Ack, stats));
    let end_to_end = ("thresholds.maxEndToEndLatency", &thresholds.max_end_to_end_latency);
    misses.extend(latency_misses(end_to_end, Latency::EndToEnd, stats));
    misses
}

/// The latency and stall thresholds that the cluster has missed in a load that is still running.
pub fn missed_so_far(thresholds: &Thresholds, stats: &LoadStats) -> Vec<Violation> {
    let misses = misses(&Thresholds { min_throughput: None, ..thresholds.clone() }, stats);
    let by_cluster = |miss| match miss {
        Miss::Cluster(violation) => Some(violation),
        Miss::Runner(_) | Miss::Unmeasured(_) => None,
    };
    misses.into_iter().filter_map(by_cluster).collect()
}

/// `maxStall` covers writes and reads. If both miss it, this prefers the cluster's stall, and then the longer stall.
fn stall_miss(thresholds: &Thresholds, stats: &LoadStats) -> Vec<Miss> {
    let missed = [Stalled::Deliveries, Stalled::Acks].into_iter().filter_map(|what| {
        let miss = stalled(("thresholds.maxStall", thresholds.max_stall), what, stats)?;
        Some((miss, what.measured(stats)))
    });
    let worst = missed.max_by_key(|(miss, stall)| (miss.is_by_cluster(), *stall));
    let mut misses = Vec::from_iter(worst.map(|(miss, _)| miss));
    if thresholds.max_stall.is_some() && stats.sent == 0 {
        misses.push(Miss::unmeasured("a stall"));
    }
    misses
}

fn throughput_miss(thresholds: &Thresholds, stats: &LoadStats) -> Option<Miss> {
    let minimum = thresholds.min_throughput?;
    let Some(reached) = stats.records_per_second().map(whole) else { return Some(Miss::unmeasured("throughput")) };
    if reached >= minimum {
        return None;
    }
    let by_runner = stats.runner_explains_rate_below(stats.acked, minimum as f64);
    Some(Miss::new(too_slow("throughput", reached, minimum), by_runner))
}

pub fn too_slow(what: &str, reached: u64, minimum: u64) -> Violation {
    let expected = format!("at least {} records a second", count(minimum));
    Violation::new(Reason::ThroughputTooLow, expected, format!("{what} was {} records a second", count(reached)))
        .of_threshold("thresholds.minThroughput")
}

#[derive(Clone, Copy)]
pub enum Latency {
    Ack,
    EndToEnd,
}

/// A miss for each percentile that is above its limit. `field` is the spec's path to `limits`.
pub fn latency_misses(
    (field, limits): (&str, &Option<LatencyLimits>),
    latency: Latency,
    stats: &LoadStats,
) -> Vec<Miss> {
    let excused = stats.excused.as_ref();
    let (reason, what, timings, discount) = match latency {
        Latency::Ack => (Reason::AckLatencyTooHigh, "ack latency", &stats.ack, excused.map(|excused| &excused.ack)),
        Latency::EndToEnd => (
            Reason::EndToEndLatencyTooHigh,
            "end-to-end latency",
            &stats.end_to_end,
            excused.map(|excused| &excused.end_to_end),
        ),
    };
    let mut misses = Vec::new();
    for (percentile, quantile, HumanDuration(limit)) in limits.iter().flat_map(LatencyLimits::quantiles) {
        match timings.at(quantile) {
            Some(measured) if measured > limit => {
                let expected = format!("{percentile} of at most {}", duration(limit));
                let actual = format!("{what} {percentile} was {}", above_limit(measured, limit));
                let violation = Violation::new(reason, expected, actual).of_threshold(format!("{field}.{percentile}"));
                let by_runner = discount.is_some_and(|discount| discount.explains(timings, quantile, limit));
                misses.push(Miss::new(violation, by_runner));
            }
            Some(_) => {}
            None => misses.push(Miss::unmeasured(what)),
        }
    }
    misses
}

/// What made no progress during a stall.
#[derive(Clone, Copy)]
pub enum Stalled {
    Acks,
    Deliveries,
}

impl Stalled {
    /// The longest stall of this kind.
    fn measured(self, stats: &LoadStats) -> Stall {
        match self {
            Self::Acks => stats.ack_stall,
            Self::Deliveries => stats.delivery_stall,
        }
    }

    /// The longest stall of this kind, without the time that the runner caused.
    fn net(self, stats: &LoadStats) -> Stall {
        match (&stats.excused, self) {
            (None, _) => self.measured(stats),
            (Some(excused), Self::Acks) => excused.ack_stall,
            (Some(excused), Self::Deliveries) => excused.delivery_stall,
        }
    }
}

/// The miss, if a stall was longer than `limit`. `field` is the spec's path to `limit`.
pub fn stalled((field, limit): (&str, Option<HumanDuration>), what: Stalled, stats: &LoadStats) -> Option<Miss> {
    let HumanDuration(limit) = limit?;
    let measured = what.measured(stats);
    if measured.length <= limit {
        return None;
    }
    let net = what.net(stats);
    let by_cluster = net.length > limit;
    // The runner may have caused the longest stall, and the cluster a shorter one that is also above the limit.
    let Stall { length, partition } =
        if by_cluster && measured.length.saturating_sub(net.length) > limit { net } else { measured };
    let subject = match what {
        Stalled::Acks => "writes to",
        Stalled::Deliveries => "reads from",
    };
    let actual = format!("{subject} partition {partition} stalled for {}", above_limit(length, limit));
    let violation = Violation::new(Reason::StallTooLong, format!("no stall above {}", duration(limit)), actual);
    Some(Miss::new(Violation { partition: Some(partition), ..violation }.of_threshold(field), !by_cluster))
}

/// Formats a time that is above its limit, so that rounding cannot make the two look equal.
fn above_limit(time: Duration, limit: Duration) -> String {
    let text = duration(time);
    if text == duration(limit) { format!("just over {text}") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_is_worded_so_that_it_never_looks_equal_to_its_limit() {
        let message = |millis| {
            let ack_stall = Stall { length: Duration::from_millis(millis), partition: 2 };
            let limit = ("thresholds.maxStall", Some(HumanDuration(Duration::from_secs(3))));
            stalled(limit, Stalled::Acks, &LoadStats { ack_stall, ..LoadStats::default() }).map(|miss| miss.message())
        };
        assert_eq!(message(60_871).unwrap(), "writes to partition 2 stalled for 60.9 s, expected no stall above 3 s");
        assert!(message(3_001).unwrap().contains("stalled for just over 3 s"));
        assert_eq!(message(3_000), None);
    }

    #[test]
    fn a_disruptions_miss_names_the_field_that_set_its_limit() {
        let mut stats = LoadStats::default();
        stats.ack.record(5_000, 1);
        let limits = Some(LatencyLimits { p99: Some(HumanDuration(Duration::from_millis(4))), ..Default::default() });
        let miss = latency_misses(("thresholds.maxLatencyAfter", &limits), Latency::Ack, &stats).remove(0);
        let Miss::Cluster(violation) = miss.of_disruption(Period::After, 2, 1) else {
            panic!("not the cluster's miss")
        };
        assert_eq!(violation.threshold.unwrap(), "disruptions[1].thresholds.maxLatencyAfter.p99");
        assert_eq!(violation.actual, "after disruption 2, ack latency p99 was 5 ms");
    }
}
