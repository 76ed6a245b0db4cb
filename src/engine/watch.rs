//! Watches a load from outside its writers: shows its progress, and ends it when it is in trouble.

use std::{sync::atomic::Ordering::Relaxed, thread, time::Duration};

use super::{context::Patience, send::Shared};
use crate::{
    api::{
        Figures, LatencyLimits, Reason,
        events::Subject,
        text::{count, counted},
    },
    judge::Speed,
    kafka::Admin,
    plan::Stage,
};

pub fn until(shared: Shared, admin: &mut Admin, is_done: impl Fn() -> bool) {
    let Shared { context, site, meter, enough, .. } = shared;
    let plan = context.plan;
    let (mut quiet, mut shown) = (Patience::new(Duration::from_secs(2)), Patience::new(Duration::ZERO));
    let mut announced = None;
    while !is_done() {
        context.control.show_stretch(meter.stretch());
        thread::sleep(Duration::from_millis(10));
        let stage = meter.stage_at(context.now_us());
        if announced.replace(stage) != Some(stage) && (plan.load.stages.len() > 1 || plan.trials.is_some()) {
            let Stage { name, .. } = &plan.load.stages[stage];
            let rate = plan.load.stages[stage]
                .mean_rate()
                .map(|rate| format!(", at {} a second", counted(rate as u64, "record")));
            context.control.notice(Subject::Stage, format!("{name}{}", rate.unwrap_or_default()));
        }
        context.announce_faults();
        let throttled = meter.note_throttles();
        if plan.is_search() && (throttled || is_far_behind(shared)) {
            enough.store(true, Relaxed);
        }
        if !shown.is_over() {
            continue;
        }
        shown = Patience::new(Duration::from_millis(200));
        let (speed, stage) = (meter.total(), &plan.load.stages[stage]);
        let faults = plan.is_seeded().then(|| context.faults.figures());
        context.control.show_figures(Figures { faults, ..speed.figures(&plan.load.record) }.cut_to(0, 0));
        let mut message = format!("{} acknowledged", counted(speed.acked, "record"));
        match stage.mean_rate() {
            Some(rate) if plan.is_search() => message = format!("trying {} a second: {message}", count(rate as u64)),
            _ if plan.load.stages.len() > 1 => message = format!("{}: {message}", stage.name),
            _ => {}
        }
        // No client notices soon that its topic was deleted.
        if speed.sent == speed.settled() || !quiet.is_over_at(speed.acked) {
            context.control.show(Reason::Producing, message);
        } else if let Err(changed) = site.check_unchanged(admin) {
            context.control.stop(changed);
        } else {
            context.control.show(Reason::Producing, context.explain(format!("{message}, and no more for now")));
            shown = Patience::new(Duration::from_secs(1));
        }
    }
    context.control.show_stretch(None);
    meter.note_throttles();
}

/// A trial that is twice its latency limit behind cannot hold, and going on would only hurt the cluster.
fn is_far_behind(Shared { context, site, meter, .. }: Shared) -> bool {
    let (plan, stage) = (context.plan, &context.plan.load.stages[0]);
    let limits = plan.thresholds.max_ack_latency.iter().flat_map(LatencyLimits::quantiles);
    let patience = 2 * limits.map(|(.., limit)| limit.0).fold(Duration::from_secs(1), Duration::max);
    let elapsed = context.since_load_began(context.now_us()).saturating_sub(patience);
    let due = elapsed.as_secs_f64() * stage.mean_rate().unwrap_or_default() * site.spread.share();
    meter.count(Speed::settled) < (due as u64).min(site.spread.part_of(stage.planned_records().unwrap_or_default()))
}
