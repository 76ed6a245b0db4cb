//! Watches a load from outside its writers: shows its progress, and ends it when it is in trouble.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use super::{context::Patience, recent::Recent, send::Shared};
use crate::{
    api::{
        Figures, HumanDuration, LatencyLimits, Reason,
        events::Subject,
        text::{self, count, counted},
    },
    judge::{self, LoadStats, Stall},
    kafka::Admin,
    plan::Stage,
};

const TICK: Duration = Duration::from_millis(50);
/// How often the run's topics are looked at.
const TOPIC_INTERVAL: Duration = Duration::from_secs(2);
/// By then, the metadata shows any ISR change that ended a wait.
const CHARGE_AFTER_US: u64 = 15_000_000;
/// A shorter stall is not shown.
const STALL: Duration = Duration::from_secs(2);
/// A miss is shown once it has lasted this long. Until then it may turn out to be the runner's.
const MISS: Duration = Duration::from_secs(1);

/// Keeps the history of the run's topics until `over` is raised and the thread is unparked.
pub fn topics(Shared { context, site, meter, .. }: Shared, over: &AtomicBool) {
    let (mut admin, mut next) = (LazyCell::new(|| Admin::new(&context.cluster)), Patience::new(TOPIC_INTERVAL));
    while !over.load(Relaxed) {
        thread::park_timeout(next.left());
        if next.is_over() {
            site.topics().for_each(|topic| topic.look(context, &mut admin));
            let before_us = context.now_us().saturating_sub(CHARGE_AFTER_US);
            meter.charge_long_waits(&site.written().history().departures, before_us);
            next = Patience::new(TOPIC_INTERVAL);
        }
    }
}

/// The thresholds that the load has missed so far.
#[derive(Default)]
struct Misses {
    /// By field.
    lasting: BTreeMap<Option<String>, Patience>,
    announced: BTreeSet<Option<String>>,
}

impl Misses {
    /// Announces each new one, and returns the gravest.
    fn update(&mut self, Shared { context, meter, .. }: Shared, stall: Stall) -> Option<String> {
        let plan = context.plan;
        if plan.trials().is_some() || plan.thresholds.speed_limits() == 0 {
            return None;
        }
        let mut speed = meter.judged();
        if !plan.load.stages[meter.stage_at(context.now_us())].warm_up {
            speed.ack_stall = speed.ack_stall.max(stall);
            speed.excused.iter_mut().for_each(|excused| excused.ack_stall = excused.ack_stall.max(stall));
        }
        let missed = judge::missed_so_far(&plan.thresholds, &speed);
        self.lasting.retain(|field, _| missed.iter().any(|violation| violation.threshold == *field));
        let mut gravest = None;
        for violation in missed {
            if self.lasting.entry(violation.threshold.clone()).or_insert_with(|| Patience::new(MISS)).is_over() {
                let words = format!("so far, {}", violation.cause().message);
                if self.announced.insert(violation.threshold) {
                    tracing::warn!("{words}");
                    context.control.notice(Subject::Violation, words.clone());
                }
                gravest.get_or_insert(words);
            }
        }
        gravest
    }
}

/// Returns once `is_done` holds. Unparking the thread makes it look at once.
pub fn until(shared: Shared, is_done: impl Fn() -> bool) {
    let Shared { context, meter, enough, .. } = shared;
    let plan = context.plan;
    let (mut quiet, mut shown) = (Patience::new(Duration::from_secs(2)), Patience::new(Duration::ZERO));
    let (mut announced, mut misses, mut is_stalled) = (None, Misses::default(), false);
    let elapsed = || context.since_load_began(context.now_us());
    let mut recent = Recent::new(meter.total(), elapsed());
    while !is_done() {
        context.control.show_stretch(meter.stretch());
        thread::park_timeout(TICK);
        let stage = meter.stage_at(context.now_us());
        if announced.replace(stage) != Some(stage) && (plan.load.stages.len() > 1 || plan.trials().is_some()) {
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
        // Percentiles take time to compute, and the operator reads progress at most once a second.
        shown = Patience::new(elapsed().clamp(Duration::from_millis(200), Duration::from_secs(1)));
        let (speed, stage) = (meter.total(), &plan.load.stages[stage]);
        let faults = plan.is_seeded().then(|| context.faults.figures());
        let mut window = recent.window(&speed, elapsed());
        let stall = meter.add_waiting(&mut window);
        window.ack_stall = speed.stall().max(stall);
        let throughput = Some(window.throughput(&plan.load.record).unwrap_or_default()).filter(|_| speed.acked > 0);
        let (records, latency) = (Some(speed.records()), window.latency());
        context
            .control
            .show_figures(Figures { faults, records, throughput, latency, ..Figures::default() }.cut_to(0, 0));
        let linger = Duration::from_millis(plan.producer.properties.number("linger.ms").unwrap_or(0));
        let stalled = (stall.length >= STALL + linger).then(|| {
            format!("partition {} has acknowledged nothing for {}", stall.partition, text::duration(stall.length))
        });
        if let Some(stalled) = stalled.as_ref().filter(|_| !is_stalled) {
            tracing::info!("{stalled}");
        }
        is_stalled = stalled.is_some();
        let warning = stalled.or(misses.update(shared, stall));
        let mut message = format!("{} acknowledged", counted(speed.acked, "record"));
        match stage.mean_rate() {
            Some(rate) if plan.is_search() => message = format!("trying {} a second: {message}", count(rate as u64)),
            _ if plan.load.stages.len() > 1 => message = format!("{}: {message}", stage.name),
            _ => {}
        }
        message.extend(warning.as_ref().map(|warning| format!("; {warning}")));
        context.control.show_warning(warning);
        if speed.sent != speed.settled() && quiet.is_over_at(speed.acked) {
            message = context.explain(format!("{message}; no partition is acknowledging"));
        }
        context.control.show(Reason::Producing, message);
    }
    context.control.show_stretch(None);
    context.control.show_warning(None);
    meter.note_throttles();
}

/// A trial that is twice its latency limit behind cannot hold, and going on would only hurt the cluster.
fn is_far_behind(Shared { context, site, meter, .. }: Shared) -> bool {
    let (plan, stage) = (context.plan, &context.plan.load.stages[0]);
    let limits = plan.thresholds.max_ack_latency.iter().flat_map(LatencyLimits::quantiles);
    let patience =
        limits.map(|(.., HumanDuration(limit))| limit).fold(Duration::from_secs(1), Duration::max).saturating_mul(2);
    let elapsed = context.since_load_began(context.now_us()).saturating_sub(patience);
    let due = elapsed.as_secs_f64() * stage.mean_rate().unwrap_or_default() * site.spread.share();
    meter.count(LoadStats::settled) < (due as u64).min(site.spread.part_of(stage.planned_records().unwrap_or_default()))
}
