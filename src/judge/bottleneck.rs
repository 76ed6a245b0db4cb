//! Where the time went: a quota, the runner, or one broker.

use std::time::Duration;

use super::{
    Breakdown, LoadStats,
    breakdown::Place,
    speed::Throttle,
    timings::{millis, seconds},
};
use crate::{
    api::{PlaceFigures, text},
    plan::Plan,
};

/// A broker is slow when its p95 is this many times the median of the others', and this much above it.
const SLOW_FACTOR: u32 = 3;
const SLOW_MARGIN: Duration = Duration::from_millis(50);
/// The same margin for the longest wait. In a long run, a stall does not reach the p95.
const STALL_MARGIN: Duration = Duration::from_secs(2);

pub fn find(plan: &Plan, speed: &LoadStats, breakdown: &Breakdown) -> Option<String> {
    // A broker that was disrupted on purpose is no bottleneck.
    let slow_broker = || slow_broker(breakdown).filter(|_| plan.disruptions.is_none());
    quota(plan, speed).or_else(|| speed.strain.limited.then(|| runner(plan, speed))).or_else(slow_broker)
}

pub fn quota(plan: &Plan, speed: &LoadStats) -> Option<String> {
    let (broker, Throttle { writes, reads }) = speed.throttles.iter().max_by_key(|(_, it)| it.writes.max(it.reads))?;
    let (quota, client, properties) = match writes >= reads {
        true => ("producer_byte_rate", "writes", &plan.producer.properties),
        false => ("consumer_byte_rate", "reads", &plan.consumer.properties),
    };
    Some(format!(
        "a quota: broker {broker} throttled {client} for {} s in all; look for a {quota} or request_percentage on this user or on client.id {}",
        seconds(*writes.max(reads)),
        properties.get("client.id").unwrap_or(crate::api::properties::CLIENT_ID)
    ))
}

/// What shows that the runner was the limit, and the cure.
pub fn runner(plan: &Plan, speed: &LoadStats) -> String {
    let (cpu, throttled) = (speed.strain.cpu * 100.0, speed.strain.throttled * 100.0);
    let late = millis(speed.lateness.at(0.99).unwrap_or_default());
    let client = plan
        .client
        .kept_by
        .iter()
        .map(|field| format!("; spec.{field} kept the run from the faster spec.client: Native"))
        .collect::<String>();
    let interrupted = speed.excused.as_ref().map_or(Duration::ZERO, |excused| excused.read_time);
    match throttled >= 1.0 {
        false if !speed.strain.limited && !interrupted.is_zero() => format!(
            "the runner: it was paused or short of CPU for {}; give it more CPU, or a quieter node{client}",
            text::duration(interrupted)
        ),
        true => format!(
            "the runner: its CPU limit held it back in {throttled:.0}% of periods; raise spec.pod.resources.limits.cpu or spec.load.workers{client}"
        ),
        false => format!(
            "the runner: it used {cpu:.0}% of its CPUs, and sent up to {late}ms late; give it more CPU, or raise spec.producer.count or spec.load.workers{client}"
        ),
    }
}

fn slow_broker(breakdown: &Breakdown) -> Option<String> {
    outlier(breakdown, ("p95", 0.95), SLOW_MARGIN).or_else(|| outlier(breakdown, ("longest wait", 1.0), STALL_MARGIN))
}

fn outlier(breakdown: &Breakdown, (name, quantile): (&str, f64), margin: Duration) -> Option<String> {
    let mut times: Vec<_> =
        breakdown.brokers.iter().filter_map(|(id, place)| Some((place.latency.at(quantile)?, id))).collect();
    times.sort();
    let (slowest, broker) = times.pop()?;
    let &(usual, _) = times.get(times.len() / 2)?;
    (slowest > usual * SLOW_FACTOR && slowest > usual + margin).then(|| {
        format!("broker {broker}: its {name} is {}ms, against {}ms for the others", millis(slowest), millis(usual))
    })
}

/// Slowest first, by the mean, which one long stall raises too.
pub fn brokers(breakdown: &Breakdown, total: &LoadStats) -> Vec<PlaceFigures> {
    let figures = |(&id, place): (&i32, &Place)| {
        let Throttle { writes, reads } = total.throttles.get(&id).copied().unwrap_or_default();
        let ms = |time: Duration| Some(time.as_millis() as u64).filter(|&ms| ms > 0);
        PlaceFigures { write_throttle_ms: ms(writes), read_throttle_ms: ms(reads), ..place.figures(id) }
    };
    let mean = |place: &Place| if place.latency.count() == 0 { f64::MAX } else { place.latency.mean_micros() };
    let mut brokers: Vec<_> = breakdown.brokers.iter().collect();
    brokers.sort_by(|(_, a), (_, b)| mean(b).total_cmp(&mean(a)));
    brokers.into_iter().map(figures).collect()
}
