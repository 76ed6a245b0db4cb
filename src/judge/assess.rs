//! Turns a run's measurements into its figures, and finds the thresholds that the run missed.

use std::time::Duration;

use super::{
    Evidence, LoadStats, StepResult, bottleneck,
    comparisons::Comparisons,
    miss::Miss,
    regression,
    search::Search,
    speed::{per_second, whole},
    thresholds,
    timings::seconds,
    trends,
    trial::TrialFailure,
    tune,
};
use crate::{
    api::{
        CatchUp, Details, Figures, Reason, StageFigures, Step, TestType, Violation,
        text::{self, count, counted},
    },
    plan::{Plan, Trials},
};

/// If the load reaches less than this share of the requested rate, the message of a pass says so.
const RATE_MET: f64 = 0.9;
/// A shorter catch-up measures only what the client had fetched already.
const SHORTEST_CATCH_UP: Duration = Duration::from_secs(1);

pub struct Assessment {
    /// What the run's throughput and latency are taken from.
    pub stats: LoadStats,
    pub comparisons: Comparisons,
    /// Additions to the message of a pass.
    pub remarks: Vec<String>,
}

/// Fills in the performance figures.
pub fn assess(plan: &Plan, evidence: &Evidence, figures: &mut Figures) -> Assessment {
    let Assessment { stats, mut comparisons, mut remarks } = match plan.trials() {
        None => assess_load(plan, evidence),
        Some(Trials::Search { confirms }) => assess_search(plan, evidence, *confirms, figures),
        Some(Trials::Tune(settings)) => match tune::rank(plan, settings, evidence) {
            Some((tuning, best)) => {
                let remarks = vec![tune::remark(&tuning)];
                figures.tune = Some(tuning);
                let comparisons = thresholds::compare(plan.min_throughput(), &plan.thresholds, best);
                Assessment { stats: best.clone(), comparisons, remarks }
            }
            None => {
                let miss = Miss::Unmeasured(Reason::SearchUnfinished.because("not every combination was measured"));
                Assessment { stats: LoadStats::default(), comparisons: miss.into(), remarks: Vec::new() }
            }
        },
    };
    if is_partial(plan, evidence) && plan.thresholds.regression.is_some() {
        comparisons.misses.push(cut_short("the regression gate compares whole loads".into()));
    } else {
        let is_lower_bound = figures.capacity.iter().chain(&figures.knee).any(|found| found.at_least.is_some());
        let (regressions, remark) = regression::compare(plan, &stats, is_lower_bound);
        comparisons.append(regressions);
        remarks.extend(remark);
    }
    comparisons.append(super::disruptions::measure(plan, evidence, &mut figures.disruptions));
    name_stalled_brokers(evidence, &stats, &mut comparisons.misses);
    figures.thresholds = std::mem::take(&mut comparisons.rows);
    fill_summary(plan, evidence, &stats, figures);
    fill_time_series(plan, evidence, &stats, figures);
    remarks.extend(remarks_on(plan, figures));
    Assessment { stats, comparisons, remarks }
}

/// Whether a load with several rates was finished early, so that its faster stages may never have run.
fn is_partial(plan: &Plan, evidence: &Evidence) -> bool {
    plan.trials().is_none() && evidence.finished_early() && plan.load.varies()
}

/// Assesses a run that has one load and no trials.
fn assess_load(plan: &Plan, evidence: &Evidence) -> Assessment {
    let stages = evidence.steps.iter().flat_map(|step| step.stages.iter().zip(&plan.load.stages));
    let stats = LoadStats::merged(stages.filter(|(_, stage)| !stage.warm_up).map(|(stats, _)| stats));
    let mut comparisons = thresholds::compare(plan.min_throughput(), &plan.thresholds, &stats);
    let misses = &mut comparisons.misses;
    let is_too_slow =
        |miss: &&mut Miss| matches!(miss, Miss::Cluster(Violation { invariant: Reason::ThroughputTooLow, .. }));
    if is_partial(plan, evidence)
        && let Some(miss) = misses.iter_mut().find(is_too_slow)
    {
        *miss = cut_short(miss.message());
    }
    if let Some(miss) = stage_left_out(plan, evidence) {
        misses.insert(0, miss);
    }
    let mut remarks = Vec::from_iter(shortfall(plan, &stats));
    if plan.load.is_shortened {
        remarks.push("the load was shortened to fit load.maxBytes".to_owned());
    }
    Assessment { stats, comparisons, remarks }
}

/// A search that confirms its result finds the capacity. Any other search finds the knee.
fn assess_search(plan: &Plan, evidence: &Evidence, confirms: bool, figures: &mut Figures) -> Assessment {
    let found = Search::new(plan, confirms, evidence).found();
    let mut remarks = Vec::new();
    if let Some(capacity) = &found.capacity {
        let name = if confirms { "capacity" } else { "knee" };
        let at_least = if capacity.at_least.is_some() { "at least " } else { "" };
        let records = counted(capacity.records_per_second, "record");
        remarks.push(format!("the {name} is {at_least}{records} a second; limited by: {}", capacity.limited_by));
    }
    if confirms {
        figures.capacity = found.capacity;
    } else {
        figures.knee = found.capacity;
    }
    Assessment { stats: found.speed.cloned().unwrap_or_default(), comparisons: found.comparisons, remarks }
}

/// Adds the broker that was waited for to each stall that is not a disruption's own.
fn name_stalled_brokers(evidence: &Evidence, stats: &LoadStats, misses: &mut [Miss]) {
    for miss in misses {
        if let Miss::Cluster(stall @ Violation { invariant: Reason::StallTooLong, disruption: None, .. }) = miss {
            stall.broker =
                stall.partition.and_then(|partition| evidence.breakdown.broker_behind(partition, stats.stall().length));
            if let Some(broker) = stall.broker {
                stall.actual += &format!(" while waiting for broker {broker}");
            }
        }
    }
}

fn fill_summary(plan: &Plan, evidence: &Evidence, stats: &LoadStats, figures: &mut Figures) {
    let breakdown = &evidence.breakdown;
    let total = evidence.total();
    figures.throughput = stats.throughput(&plan.load.record);
    figures.latency = stats.latency();
    figures.bottleneck = bottleneck::find(plan, stats, breakdown).or_else(|| bottleneck::quota(plan, &total));
    figures.brokers = bottleneck::brokers(breakdown, &total);
    if plan.trials().is_some() || plan.load.stages.len() > 1 {
        figures.stages = evidence.steps.iter().flat_map(|step| stages(plan, step)).collect();
    }
    figures.catch_up = evidence.steps[0].catch_up.map(|caught_up| {
        let rate = per_second(caught_up.read, caught_up.took.max(SHORTEST_CATCH_UP)).unwrap_or_default();
        CatchUp {
            backlog: caught_up.backlog / u64::from(plan.consumer.groups),
            seconds: seconds(caught_up.took),
            records_per_second: whole(rate),
            bytes_per_second: plan.load.record.bytes(rate),
        }
    });
}

/// Fills in the details, and the trends that their time series shows.
fn fill_time_series(plan: &Plan, evidence: &Evidence, stats: &LoadStats, figures: &mut Figures) {
    let breakdown = &evidence.breakdown;
    let moments = breakdown.series.moments(plan.consumer.groups);
    let width = breakdown.series.width();
    match plan.test_type {
        TestType::Spike => figures.spike = trends::spike(&plan.load, &moments, width, stats.ended),
        TestType::Endurance => figures.drift = trends::drift(&plan.load, &moments, width, stats.ended),
        _ => {}
    }
    figures.details = Some(Box::new(Details {
        plan: plan.describe(),
        partitions: breakdown.partitions.iter().map(|(&id, place)| place.figures(id)).collect(),
        sample_seconds: seconds(width),
        series: moments.iter().map(|moment| moment.sample()).collect(),
        curves: [("ack".into(), stats.ack.curve()), ("endToEnd".into(), stats.end_to_end.curve())].into(),
        began_at: evidence.began_at,
        cpu_seconds: evidence.cpu_time.map(|time| time.as_secs_f64()),
        ..Details::default()
    }));
}

/// The remarks on a mirror's lag, on the recovery from a spike, and on the consumers' catch-up.
fn remarks_on(plan: &Plan, figures: &Figures) -> Vec<String> {
    let mut remarks = Vec::new();
    if plan.read_from().is_some()
        && let Some(lag) = figures.latency.and_then(|latency| latency.end_to_end)
    {
        let readable = |ms: f64| text::duration(Duration::from_secs_f64(ms / 1e3));
        let median = readable(lag.p50_ms);
        let p99 = readable(lag.p99_ms);
        remarks.push(format!("the mirror's lag was {median} at the median and {p99} at p99"));
    }
    if let Some(spike) = figures.spike {
        remarks.push(match spike.recovery_seconds {
            Some(seconds) => format!("recovered {seconds} s after the burst"),
            None => "not recovered from the burst when the load ended".to_owned(),
        });
    }
    if let Some(catch_up) = figures.catch_up {
        if catch_up.seconds < SHORTEST_CATCH_UP.as_secs_f64() {
            remarks.push("caught up within a second".to_owned());
        } else {
            remarks.push(format!("caught up at {} a second", counted(catch_up.records_per_second, "record")));
        }
    }
    remarks
}

/// The thresholds are about the whole load, so a load that was finished before its peak has not met them.
fn stage_left_out(plan: &Plan, evidence: &Evidence) -> Option<Miss> {
    let has_begun = |index: usize| evidence.steps[0].stages.get(index).is_some_and(|stats| stats.began.is_some());
    let (_, stage) = plan.load.stages.iter().enumerate().find(|(index, stage)| !stage.warm_up && !has_begun(*index))?;
    let message = format!("the load was finished before stage {:?} began: let it run longer", stage.name);
    (evidence.finished_early() && plan.thresholds.speed_limits() > 0)
        .then(|| Miss::Unmeasured(Reason::NotMeasured.because(message)))
}

fn cut_short(message: String) -> Miss {
    Miss::Unmeasured(
        Reason::NotMeasured.because(format!("{message}; but the load was finished before all of its rates")),
    )
}

fn stages(plan: &Plan, step: &StepResult) -> Vec<StageFigures> {
    let is_search = matches!(step.step, Step::Probe(_) | Step::Confirm(_)) && step.is_whole(plan.load.workers);
    let stages = plan.for_step(step.step).load.stages.into_iter().zip(&step.stages);
    let shown = stages.filter(|(stage, _)| !stage.warm_up || plan.trials().is_none());
    shown
        .filter_map(|(stage, stats)| {
            Some(StageFigures {
                at_seconds: seconds(step.at + stats.began?),
                seconds: seconds(stats.elapsed()),
                warm_up: stage.warm_up.then_some(true),
                rate: stage.mean_rate(),
                acked: stats.acked,
                throughput: stats.throughput(&plan.load.record),
                latency: stats.latency(),
                distress: is_search.then(|| TrialFailure::of(plan, step)).flatten().map(|failure| failure.message),
                name: stage.name,
            })
        })
        .collect()
}

fn shortfall(plan: &Plan, stats: &LoadStats) -> Option<String> {
    let asked = plan.load.rate()?;
    let reached = stats.sent as f64 / stats.elapsed().as_secs_f64();
    // In a short run the last acknowledgement's wait is a large part of the whole.
    let is_meaningful = stats.elapsed().as_secs() >= 2
        && stats.elapsed() > plan.load.length()? + Duration::from_secs(1)
        && plan.faults.is_empty();
    (is_meaningful && reached < asked * RATE_MET).then(|| {
        let limit = if stats.strain.limited { "the runner" } else { "Kafka" };
        let hint = match plan.load_transactions() {
            Some(_) => " (a producer waits for each commit, so larger producer.transactions.records allow more)",
            None => "",
        };
        format!(
            "{limit} held the rate to {} of the {} a second asked{hint}",
            count(whole(reached)),
            count(whole(asked))
        )
    })
}
