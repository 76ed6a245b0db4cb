//! Finds what limited a run's speed: a quota, the runner, or one broker, in that order.
//!
//! Each description is a noun phrase, so that it can follow "the bottleneck was".

use std::time::Duration;

use super::{
    breakdown::{Breakdown, WriteStats},
    speed::{LoadStats, Throttle},
};
use crate::{
    api::{PlaceFigures, properties::CLIENT_ID, text::duration},
    plan::Plan,
};

/// A broker is slow if its latency is this many times the median of the other brokers, and also a margin above it.
const SLOW_FACTOR: u32 = 3;
const P95_MARGIN: Duration = Duration::from_millis(50);
/// The maximum is compared too, because in a long run a stall affects too few records to show in the p95.
const MAX_MARGIN: Duration = Duration::from_secs(2);

pub fn find(plan: &Plan, stats: &LoadStats, breakdown: &Breakdown) -> Option<String> {
    if let Some(quota) = quota(plan, stats) {
        return Some(quota);
    }
    if stats.strain.limited {
        return Some(runner(plan, stats));
    }
    // A broker that was disrupted on purpose is expected to be slow.
    if plan.disruptions.is_some() {
        return None;
    }
    slow_broker(breakdown, "p95", 0.95, P95_MARGIN).or_else(|| slow_broker(breakdown, "maximum", 1.0, MAX_MARGIN))
}

/// Describes the quota that throttled the run most, if any did.
pub fn quota(plan: &Plan, stats: &LoadStats) -> Option<String> {
    let (broker, Throttle { writes, reads }) =
        stats.throttles.iter().max_by_key(|(_, throttle)| throttle.writes.max(throttle.reads))?;
    let (quota, requests, properties) = if writes >= reads {
        ("producer_byte_rate", "writes", &plan.producer.properties)
    } else {
        ("consumer_byte_rate", "reads", &plan.consumer.properties)
    };
    let time = duration(*writes.max(reads));
    let client_id = properties.get("client.id").unwrap_or(CLIENT_ID);
    Some(format!(
        "a quota: broker {broker} throttled {requests} for a total of {time}; look for a {quota} or request_percentage on this user or on client.id {client_id}"
    ))
}

/// Describes how the runner limited the run, and the fix.
pub fn runner(plan: &Plan, stats: &LoadStats) -> String {
    let throttled_percent = stats.strain.throttled * 100.0;
    let interrupted = stats.excused.as_ref().map_or(Duration::ZERO, |excused| excused.read_time);
    let mut message = if throttled_percent >= 1.0 {
        format!(
            "the runner: its CPU limit throttled it in {throttled_percent:.0}% of scheduling periods; raise spec.pod.resources.limits.cpu or spec.load.workers"
        )
    } else if !stats.strain.limited && !interrupted.is_zero() {
        format!(
            "the runner: it was paused or short of CPU for {}; give it more CPU, or a less busy node",
            duration(interrupted)
        )
    } else {
        let cpu_percent = stats.strain.cpu * 100.0;
        let late = duration(stats.lateness.at(0.99).unwrap_or_default());
        format!(
            "the runner: it used {cpu_percent:.0}% of its CPUs, and sent records up to {late} late; give it more CPU, or raise spec.producer.count or spec.load.workers"
        )
    };
    if let Some(field) = &plan.client.kept_by {
        message += &format!("; spec.{field} rules out the faster spec.client: Native");
    }
    message
}

/// Describes the slowest broker at this quantile, if it is much slower than the others.
fn slow_broker(breakdown: &Breakdown, name: &str, quantile: f64, margin: Duration) -> Option<String> {
    let mut latencies: Vec<_> =
        breakdown.brokers.iter().filter_map(|(id, writes)| Some((writes.latency.at(quantile)?, id))).collect();
    latencies.sort();
    let (slowest, broker) = latencies.pop()?;
    let &(median, _) = latencies.get(latencies.len() / 2)?;
    if slowest <= median * SLOW_FACTOR || slowest <= median + margin {
        return None;
    }
    Some(format!(
        "broker {broker}: its {name} ack latency is {}, against {} for the other brokers",
        duration(slowest),
        duration(median)
    ))
}

/// Each broker's figures, slowest first. The order is by mean latency, which even a single long stall raises.
pub fn brokers(breakdown: &Breakdown, total: &LoadStats) -> Vec<PlaceFigures> {
    let mean = |writes: &WriteStats| if writes.latency.count() == 0 { f64::MAX } else { writes.latency.mean_micros() };
    let mut brokers: Vec<_> = breakdown.brokers.iter().collect();
    brokers.sort_by(|(_, a), (_, b)| mean(b).total_cmp(&mean(a)));

    let nonzero_millis = |time: Duration| Some(time.as_millis() as u64).filter(|&millis| millis > 0);
    let figures = |(&id, writes): (&i32, &WriteStats)| {
        let throttle = total.throttles.get(&id).copied().unwrap_or_default();
        PlaceFigures {
            write_throttle_ms: nonzero_millis(throttle.writes),
            read_throttle_ms: nonzero_millis(throttle.reads),
            ..writes.figures(id)
        }
    };
    brokers.into_iter().map(figures).collect()
}
