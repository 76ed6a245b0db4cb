//! Compares a load's measurements with the thresholds on stalls, throughput and latency.
//!
//! A miss counts against the cluster only if the runner cannot have caused it. A threshold that could not be measured
//! is a miss too, so it never passes silently.

use std::time::Duration;

use super::{
    comparisons::{Comparisons, Reading},
    miss::Miss,
    speed::{LoadStats, whole},
    stall::Stall,
};
use crate::api::{
    HumanDuration, LatencyLimits, Reason, ThresholdUnit, Thresholds, Violation,
    text::{count, duration},
};

pub const MIN_THROUGHPUT: &str = "thresholds.minThroughput";

/// Compares a load with every threshold on speed. `min_throughput` is in records a second.
pub fn compare(min_throughput: Option<u64>, thresholds: &Thresholds, stats: &LoadStats) -> Comparisons {
    let ack = ("thresholds.maxAckLatency", &thresholds.max_ack_latency);
    let end_to_end = ("thresholds.maxEndToEndLatency", &thresholds.max_end_to_end_latency);
    Comparisons::from_iter([
        compare_stall(thresholds, stats),
        compare_throughput(min_throughput, stats),
        compare_latency(ack, Latency::Ack, stats),
        compare_latency(end_to_end, Latency::EndToEnd, stats),
    ])
}

/// The latency and stall thresholds that the cluster has missed in a load that is still running.
pub fn missed_so_far(thresholds: &Thresholds, stats: &LoadStats) -> Vec<Violation> {
    let misses = compare(None, thresholds, stats).misses;
    let by_cluster = |miss| match miss {
        Miss::Cluster(violation) => Some(violation),
        Miss::Runner(_) | Miss::Unmeasured(_) => None,
    };
    misses.into_iter().filter_map(by_cluster).collect()
}

/// `maxStall` covers writes and reads. If both miss it, this prefers the cluster's stall, and then the longer stall.
fn compare_stall(thresholds: &Thresholds, stats: &LoadStats) -> Comparisons {
    const FIELD: &str = "thresholds.maxStall";
    let Some(limit) = thresholds.max_stall else { return Comparisons::default() };
    let missed = [Stalled::Deliveries, Stalled::Acks].into_iter().filter_map(|what| {
        let miss = stalled((FIELD, Some(limit)), what, stats)?;
        Some((miss, what.measured(stats)))
    });
    let worst = missed.max_by_key(|(miss, stall)| (miss.is_by_cluster(), *stall));
    let mut misses = Vec::from_iter(worst.map(|(miss, _)| miss));
    let measured = (stats.sent > 0).then(|| stats.stall().length);
    if measured.is_none() {
        misses.push(Miss::unmeasured("a stall"));
    }
    Comparisons::of(FIELD, Reading::time(limit.0, measured), misses)
}

fn compare_throughput(minimum: Option<u64>, stats: &LoadStats) -> Comparisons {
    let Some(minimum) = minimum else { return Comparisons::default() };
    let reached = stats.records_per_second().map(whole);
    let miss = match reached {
        None => Some(Miss::unmeasured("throughput")),
        Some(reached) if reached >= minimum => None,
        Some(reached) => {
            let by_runner = stats.runner_explains_rate_below(stats.acked, minimum as f64);
            Some(Miss::new(too_slow("throughput", reached, minimum), by_runner))
        }
    };
    Comparisons::of(MIN_THROUGHPUT, Reading::number(ThresholdUnit::RecordsPerSecond, minimum, reached), miss)
}

pub fn too_slow(what: &str, reached: u64, minimum: u64) -> Violation {
    let expected = format!("at least {} records a second", count(minimum));
    Violation::new(Reason::ThroughputTooLow, expected, format!("{what} was {} records a second", count(reached)))
        .of_threshold(MIN_THROUGHPUT)
}

#[derive(Clone, Copy)]
pub enum Latency {
    Ack,
    EndToEnd,
}

/// Compares each percentile that has a limit. `field` is the spec's path to `limits`.
pub fn compare_latency(
    (field, limits): (&str, &Option<LatencyLimits>),
    latency: Latency,
    stats: &LoadStats,
) -> Comparisons {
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
    let compare = |(percentile, quantile, HumanDuration(limit))| {
        let field = format!("{field}.{percentile}");
        let measured = timings.at(quantile);
        let miss = match measured {
            Some(measured) if measured > limit => {
                let expected = format!("{percentile} of at most {}", duration(limit));
                let actual = format!("{what} {percentile} was {}", above_limit(measured, limit));
                let by_runner = discount.is_some_and(|discount| discount.explains(timings, quantile, limit));
                Some(Miss::new(Violation::new(reason, expected, actual).of_threshold(&field), by_runner))
            }
            Some(_) => None,
            None => Some(Miss::unmeasured(what)),
        };
        Comparisons::of(&field, Reading::time(limit, measured), miss)
    };
    limits.iter().flat_map(LatencyLimits::quantiles).map(compare).collect()
}

/// What made no progress during a stall.
#[derive(Clone, Copy)]
pub enum Stalled {
    Acks,
    Deliveries,
}

impl Stalled {
    /// The longest stall of this kind.
    pub fn measured(self, stats: &LoadStats) -> Stall {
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
    use crate::judge::miss::Period;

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
        let miss = compare_latency(("thresholds.maxLatencyAfter", &limits), Latency::Ack, &stats).misses.remove(0);
        let Miss::Cluster(violation) = miss.of_disruption(Period::After, 2, 1) else {
            panic!("not the cluster's miss")
        };
        assert_eq!(violation.threshold.unwrap(), "disruptions[1].thresholds.maxLatencyAfter.p99");
        assert_eq!(violation.actual, "after disruption 2, ack latency p99 was 5 ms");
    }
}
