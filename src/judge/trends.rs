//! Figures that come from a run's time series: the recovery after a spike, and the drift during an Endurance test.
//!
//! They are only reported, and decide no verdict. Warm-up stages and the load's last, partial interval are left out.

use std::{ops::Range, time::Duration};

use super::{
    breakdown::{Interval, IntervalStats},
    timings::{CoarseTimings, seconds},
};
use crate::{
    api::{Drift, Spike},
    plan::LoadPlan,
};

/// An interval is back to normal if its latency and backlog are within twice those before the burst, plus this margin.
const MARGIN: Duration = Duration::from_millis(20);
/// A run has recovered once it stays normal for this long, or until the load ends.
const STABLE_FOR: Duration = Duration::from_secs(3);

/// `width` is the length of each interval, and `ended` is when the load ended.
pub fn spike(load: &LoadPlan, intervals: &[Interval], width: Duration, ended: Duration) -> Option<Spike> {
    let burst = load.burst()?;
    let starts = load.starts();
    let burst_end = starts[burst + 1];
    let load_end = ended.min(load.length()?);
    if load_end <= burst_end {
        return None;
    }

    // The baseline comes from the intervals that end before the burst starts.
    let last_start = starts[burst].saturating_sub(width);
    let before = starting_in(intervals, warm_up_end(load)..last_start + Duration::from_nanos(1));
    let baseline = sum(before);
    let records_in_margin = (load.stages[burst + 1].mean_rate()? * MARGIN.as_secs_f64()) as u64;
    let normal_backlog = 2 * peak_backlog(before)? + 1 + records_in_margin;
    let is_normal = |Interval { stats, backlog, .. }: &Interval| {
        *backlog <= normal_backlog
            && is_normal_latency(&stats.ack, &baseline.ack)
            && is_normal_latency(&stats.end_to_end, &baseline.end_to_end)
    };
    let stays_normal =
        |from: &&Interval| starting_in(intervals, from.at..load_end.min(from.at + STABLE_FOR)).iter().all(is_normal);
    // In the last interval the load itself stops, which is not a recovery.
    let recovered = starting_in(intervals, burst_end..load_end.saturating_sub(width)).iter().find(stays_normal);
    Some(Spike {
        recovery_seconds: recovered.map(|interval| seconds(interval.at - burst_end)),
        peak_backlog: peak_backlog(intervals).unwrap_or_default(),
    })
}

/// Compares the last tenth of the load with the first tenth.
pub fn drift(load: &LoadPlan, intervals: &[Interval], width: Duration, ended: Duration) -> Option<Drift> {
    let measured = starting_in(intervals, warm_up_end(load)..ended.saturating_sub(width));
    let tenth = measured.len() / 10;
    let first = sum(&measured[..tenth]);
    let last = sum(&measured[measured.len() - tenth..]);
    let p99_change = |first: &CoarseTimings, last: &CoarseTimings| {
        percent_change(first.at(0.99)?.as_secs_f64(), last.at(0.99)?.as_secs_f64())
    };
    Some(Drift {
        throughput_percent: percent_change(first.ack.count() as f64, last.ack.count() as f64)?,
        ack_p99_percent: p99_change(&first.ack, &last.ack),
        end_to_end_p99_percent: p99_change(&first.end_to_end, &last.end_to_end),
    })
}

fn starting_in(intervals: &[Interval], times: Range<Duration>) -> &[Interval] {
    let index = |time| intervals.partition_point(|interval| interval.at < time);
    &intervals[index(times.start)..index(times.end.max(times.start))]
}

fn sum(intervals: &[Interval]) -> IntervalStats {
    let mut total = IntervalStats::default();
    intervals.iter().for_each(|interval| total.merge(&interval.stats));
    total
}

fn peak_backlog(intervals: &[Interval]) -> Option<u64> {
    intervals.iter().map(|interval| interval.backlog).max()
}

fn warm_up_end(load: &LoadPlan) -> Duration {
    load.starts()[load.stages.iter().take_while(|stage| stage.warm_up).count()]
}

fn is_normal_latency(latency: &CoarseTimings, baseline: &CoarseTimings) -> bool {
    match (latency.at(0.95), baseline.at(0.99)) {
        (Some(p95), Some(baseline_p99)) => p95 <= baseline_p99 * 2 + MARGIN,
        _ => true,
    }
}

/// Rounded to one decimal.
fn percent_change(from: f64, to: f64) -> Option<f64> {
    // Adding zero turns -0.0 into 0.0.
    (from > 0.0).then(|| ((to / from - 1.0) * 1e3).round() / 10.0 + 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{judge::Breakdown, plan::tests::plan};

    const MINUTE: Duration = Duration::from_secs(60);

    /// A minute of 100 records in each interval, with the latency in milliseconds that `latency` gives for each second.
    fn series(latency: impl Fn(u64) -> u64) -> (Vec<Interval>, Duration) {
        let mut series = Breakdown::default().series;
        for quarter in 0..240 {
            let slot = series.slot(Duration::from_millis(250 * quarter));
            slot.sent = 100;
            slot.delivered = 100;
            slot.ack.record(1_000 * latency(quarter / 4), 100);
        }
        (series.moments(1), series.width())
    }

    #[test]
    fn recovery_is_when_latency_returns_to_normal_and_stays_there() {
        let recovery = |latency: fn(u64) -> u64| {
            let (intervals, width) = series(latency);
            spike(&plan("type: Spike").load, &intervals, width, MINUTE).unwrap().recovery_seconds
        };
        assert_eq!(recovery(|_| 5), Some(0.0));
        assert_eq!(recovery(|second| if (20..34).contains(&second) || second == 36 { 900 } else { 5 }), Some(7.0));
        assert_eq!(recovery(|second| if second >= 20 { 900 } else { 5 }), None);
    }

    #[test]
    fn drift_compares_the_last_tenth_with_the_first() {
        let (intervals, width) = series(|second| if second < 30 { 16 } else { 32 });
        let drift = drift(&plan("type: Endurance").load, &intervals, width, MINUTE).unwrap();
        assert_eq!((drift.throughput_percent, drift.ack_p99_percent), (0.0, Some(100.0)));
    }
}
