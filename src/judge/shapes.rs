//! What a run's series shows: the recovery from a spike, and the drift of a soak.

use std::time::Duration;

use super::{
    breakdown::{Moment, Slot},
    timings::{Sketch, seconds},
};
use crate::{
    api::{Drift, Spike},
    plan::LoadPlan,
};

/// Back at the baseline means within twice its p99 and its peak backlog, plus this much time.
const MARGIN: Duration = Duration::from_millis(20);
/// It must stay there this long, or until the load ends.
const STAYS: Duration = Duration::from_secs(3);

fn during(moments: &[Moment], span: std::ops::Range<Duration>) -> &[Moment] {
    let index = |time| moments.partition_point(|moment| moment.at < time);
    &moments[index(span.start)..index(span.end.max(span.start))]
}

fn sum(moments: &[Moment]) -> Slot {
    let mut all = Slot::default();
    moments.iter().for_each(|moment| all.merge(&moment.slot));
    all
}

fn first_counted(load: &LoadPlan) -> Duration {
    load.starts()[load.stages.iter().take_while(|stage| stage.warm_up).count()]
}

/// `width` is that of a moment, and `ended` the end of the load.
pub fn spike(load: &LoadPlan, moments: &[Moment], width: Duration, ended: Duration) -> Option<Spike> {
    let (burst, starts) = (load.burst()?, load.starts());
    let before = during(moments, first_counted(load)..starts[burst].saturating_sub(width) + Duration::from_nanos(1));
    let (baseline, most) = (sum(before), before.iter().map(|moment| moment.backlog).max()?);
    let allowed = 2 * most + 1 + (load.stages[burst + 1].mean_rate()? * MARGIN.as_secs_f64()) as u64;
    let is_like = |now: &Sketch, then: &Sketch| {
        now.at(0.95).zip(then.at(0.99)).is_none_or(|(now, then)| now <= then * 2 + MARGIN)
    };
    let is_normal = |Moment { slot, backlog, .. }: &Moment| {
        *backlog <= allowed && is_like(&slot.ack, &baseline.ack) && is_like(&slot.end_to_end, &baseline.end_to_end)
    };
    let (over, end) = (starts[burst + 1], ended.min(load.length()?));
    // In the last moment the load itself stops, which is no recovery.
    let mut after = during(moments, over..end.saturating_sub(width)).iter();
    let recovered = after.find(|moment| during(moments, moment.at..end.min(moment.at + STAYS)).iter().all(is_normal));
    (end > over).then(|| Spike {
        recovery_seconds: recovered.map(|moment| seconds(moment.at - over)),
        peak_backlog: moments.iter().map(|moment| moment.backlog).max().unwrap_or_default(),
    })
}

pub fn drift(load: &LoadPlan, moments: &[Moment], width: Duration, ended: Duration) -> Option<Drift> {
    let whole = during(moments, first_counted(load)..ended.saturating_sub(width));
    let tenth = whole.len() / 10;
    let (first, last) = (sum(&whole[..tenth]), sum(&whole[whole.len() - tenth..]));
    let percent = |first: f64, last: f64| (first > 0.0).then(|| ((last / first - 1.0) * 1e3).round() / 10.0 + 0.0);
    let p99 = |first: &Sketch, last: &Sketch| percent(first.at(0.99)?.as_secs_f64(), last.at(0.99)?.as_secs_f64());
    Some(Drift {
        throughput_percent: percent(first.ack.count() as f64, last.ack.count() as f64)?,
        ack_p99_percent: p99(&first.ack, &last.ack),
        end_to_end_p99_percent: p99(&first.end_to_end, &last.end_to_end),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{judge::Breakdown, plan::tests::plan};

    const MINUTE: Duration = Duration::from_secs(60);

    /// A minute of 100 records in each slot, with the latency in milliseconds that `latency` gives for each second.
    fn series(latency: impl Fn(u64) -> u64) -> (Vec<Moment>, Duration) {
        let mut series = Breakdown::default().series;
        for quarter in 0..240 {
            let slot = series.slot(Duration::from_millis(250 * quarter));
            (slot.sent, slot.delivered) = (100, 100);
            slot.ack.record(1_000 * latency(quarter / 4), 100);
        }
        (series.moments(1), series.width())
    }

    #[test]
    fn recovery_is_when_latency_is_back_for_good() {
        let recovery = |latency: fn(u64) -> u64| {
            let (moments, width) = series(latency);
            spike(&plan("type: Spike").load, &moments, width, MINUTE).unwrap().recovery_seconds
        };
        assert_eq!(recovery(|_| 5), Some(0.0));
        assert_eq!(recovery(|second| if (20..34).contains(&second) || second == 36 { 900 } else { 5 }), Some(7.0));
        assert_eq!(recovery(|second| if second >= 20 { 900 } else { 5 }), None);
    }

    #[test]
    fn drift_compares_the_last_tenth_with_the_first() {
        let (moments, width) = series(|second| if second < 30 { 16 } else { 32 });
        let drift = drift(&plan("type: Endurance").load, &moments, width, MINUTE).unwrap();
        assert_eq!((drift.throughput_percent, drift.ack_p99_percent), (0.0, Some(100.0)));
    }
}
