//! Shows a load's progress, and ends a search's trial that cannot hold its rate.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::recent::Recent;
use crate::{
    api::{
        Figures, LatencyLimits,
        events::Subject,
        text::{self, count, counted},
    },
    clock::{Deadline, Signal},
    engine::load::Load,
    judge::{self, LoadStats, Stall},
};

const TICK: Duration = Duration::from_millis(50);
/// A shorter stall is not shown.
const SHORTEST_STALL: Duration = Duration::from_secs(2);
/// A missed threshold is shown once it has lasted this long. Until then the runner may turn out to be its cause.
const SHORTEST_MISS: Duration = Duration::from_secs(1);

/// Returns once every one of the signals is raised.
pub fn show_until(load: Load, writers_ended: &[Signal]) {
    let Load { context, recorder, stop_early, .. } = load;
    let mut display = Display::new(load);
    let mut next_update = context.deadline(Duration::ZERO);
    while let Some(running) = writers_ended.iter().find(|ended| !ended.is_raised()) {
        context.control.show_phase(recorder.follow_mark());
        context.clock.wait(running, TICK);
        display.announce_stage();
        context.announce_faults();
        let is_throttled = recorder.note_throttles();
        if context.plan.is_search() && (is_throttled || is_far_behind(load)) {
            stop_early.raise();
        }
        if next_update.has_passed() {
            // Percentiles take time to compute, and the operator reads progress at most once a second.
            next_update = context.deadline(elapsed(load).clamp(Duration::from_millis(200), Duration::from_secs(1)));
            display.update();
        }
    }
    context.control.show_phase(None);
    context.control.show_warning(None);
    recorder.note_throttles();
}

fn elapsed(load: Load) -> Duration {
    load.context.since_load_began(load.context.now_us())
}

/// A trial that is twice its latency limit behind cannot hold, and going on would only hurt the cluster.
fn is_far_behind(load: Load) -> bool {
    let Load { context, topics, recorder, .. } = load;
    let stage = &context.plan.load.stages[0];
    let limits = context.plan.thresholds.max_ack_latency.iter().flat_map(LatencyLimits::quantiles);
    let longest_limit = limits.map(|(.., limit)| limit.0).fold(Duration::from_secs(1), Duration::max);
    let seconds = elapsed(load).saturating_sub(longest_limit.saturating_mul(2)).as_secs_f64();
    let overdue = (seconds * stage.mean_rate().unwrap_or_default() * topics.growth.spread().share()) as u64;
    let planned = topics.growth.spread().part_of(stage.planned_records().unwrap_or_default());
    recorder.count(LoadStats::settled) < overdue.min(planned)
}

struct Display<'a> {
    load: Load<'a>,
    recent: Recent,
    announced_stage: Option<usize>,
    is_stalled: bool,
    /// Passes when no partition has acknowledged anything for a while.
    no_acks: Deadline<'a>,
    /// By threshold: passes when its miss has lasted long enough to show.
    misses: BTreeMap<Option<String>, Deadline<'a>>,
    announced_misses: BTreeSet<Option<String>>,
}

impl<'a> Display<'a> {
    fn new(load: Load<'a>) -> Self {
        Self {
            load,
            recent: Recent::new(load.recorder.total(), elapsed(load)),
            announced_stage: None,
            is_stalled: false,
            no_acks: load.context.deadline(SHORTEST_STALL),
            misses: BTreeMap::new(),
            announced_misses: BTreeSet::new(),
        }
    }

    fn announce_stage(&mut self) {
        let Load { context, recorder, .. } = self.load;
        let plan = context.plan;
        let index = recorder.stage_at(context.now_us());
        let has_stages = plan.load.stages.len() > 1 || plan.trials().is_some();
        if self.announced_stage.replace(index) != Some(index) && has_stages {
            let stage = &plan.load.stages[index];
            let rate = stage.mean_rate().map(|rate| format!(", at {} a second", counted(rate as u64, "record")));
            context.control.notice(Subject::Stage, format!("{}{}", stage.name, rate.unwrap_or_default()));
        }
    }

    fn update(&mut self) {
        let Load { context, recorder, .. } = self.load;
        let plan = context.plan;
        let total = recorder.total();
        let mut window = self.recent.window(&total, elapsed(self.load));
        let stall = recorder.add_waiting(&mut window);
        window.ack_stall = total.stall().max(stall);
        let figures = Figures {
            faults: plan.is_seeded().then(|| context.faults.evidence().figures()),
            records: Some(total.records()),
            throughput: (total.acked > 0).then(|| window.throughput(&plan.load.record).unwrap_or_default()),
            latency: window.latency(),
            ..Figures::default()
        };
        context.control.show_figures(figures.cut_to(0, 0));

        let missed = self.most_severe_miss(stall);
        let warning = self.stall_warning(stall).or(missed);
        let mut message = format!("{} acknowledged", counted(total.acked, "record"));
        if let Some(warning) = &warning {
            message += &format!("; {warning}");
        }
        context.control.show_warning(warning);
        if total.sent != total.settled() && self.no_acks.has_passed_without(total.acked) {
            message = context.with_last_error(format!("{message}; no partition is acknowledging"));
        }
        let stage = &plan.load.stages[recorder.stage_at(context.now_us())];
        let label = match stage.mean_rate() {
            Some(rate) if plan.is_search() => Some(format!("trying {} a second", count(rate as u64))),
            _ => (plan.load.stages.len() > 1).then(|| stage.name.clone()),
        };
        context.control.show_load(label, message);
    }

    fn stall_warning(&mut self, stall: Stall) -> Option<String> {
        let linger = Duration::from_millis(self.load.context.plan.producer.properties.number("linger.ms").unwrap_or(0));
        let was_stalled = std::mem::replace(&mut self.is_stalled, stall.length >= SHORTEST_STALL + linger);
        if !self.is_stalled {
            return None;
        }
        let warning =
            format!("partition {} has acknowledged nothing for {}", stall.partition, text::duration(stall.length));
        if !was_stalled {
            tracing::info!("{warning}");
        }
        Some(warning)
    }

    /// Of the thresholds that the load has missed so far. Each is announced once. `stall` is going on now.
    fn most_severe_miss(&mut self, stall: Stall) -> Option<String> {
        let Load { context, recorder, .. } = self.load;
        let plan = context.plan;
        if plan.trials().is_some() || plan.thresholds.speed_limits() == 0 {
            return None;
        }
        let mut stats = recorder.after_warm_up();
        if !plan.load.stages[recorder.stage_at(context.now_us())].warm_up {
            stats.ack_stall = stats.ack_stall.max(stall);
            if let Some(excused) = &mut stats.excused {
                excused.ack_stall = excused.ack_stall.max(stall);
            }
        }
        let missed = judge::missed_so_far(&plan.thresholds, &stats);
        self.misses.retain(|threshold, _| missed.iter().any(|violation| violation.threshold == *threshold));
        let mut most_severe = None;
        for violation in missed {
            let lasting = self.misses.entry(violation.threshold.clone()).or_insert(context.deadline(SHORTEST_MISS));
            if lasting.has_passed() {
                let message = format!("so far, {}", violation.cause().message);
                if self.announced_misses.insert(violation.threshold) {
                    tracing::warn!("{message}");
                    context.control.notice(Subject::Violation, message.clone());
                }
                most_severe.get_or_insert(message);
            }
        }
        most_severe
    }
}
