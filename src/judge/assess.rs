//! What a run's measures say, for its type: its figures, and the thresholds that it missed.

use super::{
    Evidence, LoadStats, StepResult, bottleneck, regression,
    search::Search,
    speed::{per_second, whole},
    thresholds::{self, Miss},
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

/// Below this share of the rate asked, a pass says so.
const RATE_MET: f64 = 0.9;
/// A quicker one times only what the client had fetched already.
const SHORTEST_CATCH_UP: std::time::Duration = std::time::Duration::from_secs(1);

pub struct Assessment {
    /// What the run's throughput and latency are taken from.
    pub stats: LoadStats,
    pub misses: Vec<Miss>,
    /// What a pass should say besides.
    pub remarks: Vec<String>,
}

/// Fills in the figures of speed.
pub fn assess(plan: &Plan, evidence: &Evidence, figures: &mut Figures) -> Assessment {
    let (mut misses, mut remarks) = (Vec::new(), Vec::new());
    // Its faster stages may never have been offered.
    let is_partial = plan.trials().is_none() && evidence.finished_early() && plan.load.varies();
    let stats = match plan.trials() {
        None => {
            let stages = evidence.steps.iter().flat_map(|step| step.stages.iter().zip(&plan.load.stages));
            let stats = LoadStats::merged(stages.filter(|(_, stage)| !stage.warm_up).map(|(stats, _)| stats));
            misses = thresholds::misses(&plan.thresholds, &stats);
            let is_too_slow =
                |miss: &&mut Miss| matches!(miss, Miss::Cluster(it) if it.invariant == Reason::ThroughputTooLow);
            if let Some(miss) = misses.iter_mut().find(is_too_slow).filter(|_| is_partial) {
                *miss = cut_short(miss.message());
            }
            misses.splice(..0, stage_left_out(plan, evidence));
            remarks.extend(shortfall(plan, &stats));
            remarks.extend(plan.load.is_shortened.then(|| "the load was shortened to fit load.maxBytes".to_owned()));
            stats
        }
        Some(Trials::Search { confirms }) => {
            let found = Search::new(plan, *confirms, evidence).found();
            misses.extend(found.miss);
            remarks.extend(found.capacity.as_ref().map(|it| {
                let (what, least) =
                    (if *confirms { "capacity" } else { "knee" }, it.at_least.map_or("", |_| "at least "));
                format!(
                    "the {what} is {least}{} a second; limited by: {}",
                    counted(it.records_per_second, "record"),
                    it.limited_by
                )
            }));
            *(if *confirms { &mut figures.capacity } else { &mut figures.knee }) = found.capacity;
            found.speed.cloned().unwrap_or_default()
        }
        Some(Trials::Tune(settings)) => match tune::rank(plan, settings, evidence) {
            Some((tuning, best)) => {
                misses = thresholds::misses(&plan.thresholds, best);
                remarks.push(tune::remark(&tuning));
                figures.tune = Some(tuning);
                best.clone()
            }
            None => {
                misses.push(Miss::Unmeasured(Reason::SearchUnfinished.because("not every combination was measured")));
                LoadStats::default()
            }
        },
    };
    let at_least = figures.capacity.iter().chain(&figures.knee).any(|found| found.at_least.is_some());
    if is_partial && plan.thresholds.regression.is_some() {
        misses.push(cut_short("the regression gate compares whole loads".into()));
    } else {
        let (regressions, remark) = regression::compare(plan, &stats, at_least);
        misses.extend(regressions);
        remarks.extend(remark);
    }
    misses.extend(super::disruptions::measure(plan, evidence, &mut figures.disruptions));
    let (breakdown, total) = (&evidence.breakdown, evidence.total());
    for miss in &mut misses {
        if let Miss::Cluster(stall @ Violation { invariant: Reason::StallTooLong, strike: None, .. }) = miss {
            stall.broker =
                stall.partition.and_then(|partition| breakdown.broker_behind(partition, stats.stall().length));
            stall.actual.extend(stall.broker.map(|broker| format!(" while waiting for broker {broker}")));
        }
    }
    (figures.throughput, figures.latency) = (stats.throughput(&plan.load.record), stats.latency());
    figures.bottleneck = bottleneck::find(plan, &stats, breakdown).or_else(|| bottleneck::quota(plan, &total));
    figures.brokers = bottleneck::brokers(breakdown, &total);
    if plan.trials().is_some() || plan.load.stages.len() > 1 {
        figures.stages = evidence.steps.iter().flat_map(|step| stages(plan, step)).collect();
    }

    let (moments, width) = (breakdown.series.moments(plan.consumer.groups), breakdown.series.width());
    match plan.test_type {
        TestType::Spike => figures.spike = trends::spike(&plan.load, &moments, width, stats.ended),
        TestType::Endurance => figures.drift = trends::drift(&plan.load, &moments, width, stats.ended),
        _ => {}
    }
    figures.catch_up = evidence.steps[0].catch_up.map(|it| {
        let rate = per_second(it.read, it.took.max(SHORTEST_CATCH_UP)).unwrap_or_default();
        let (records_per_second, bytes_per_second) = (whole(rate), plan.load.record.bytes(rate));
        CatchUp {
            backlog: it.backlog / u64::from(plan.consumer.groups),
            seconds: seconds(it.took),
            records_per_second,
            bytes_per_second,
        }
    });
    let lag = figures.latency.and_then(|latency| latency.end_to_end).filter(|_| plan.read_from().is_some());
    remarks.extend(lag.map(|lag| {
        let [median, p99] =
            [lag.p50_ms, lag.p99_ms].map(|ms| text::duration(std::time::Duration::from_secs_f64(ms / 1e3)));
        format!("replication lag was {median} at the median and {p99} at p99")
    }));
    remarks.extend(figures.spike.map(|spike| match spike.recovery_seconds {
        Some(seconds) => format!("back at the baseline {seconds} s after the burst"),
        None => "not back at the baseline when the load ended".to_owned(),
    }));
    remarks.extend(figures.catch_up.map(|it| match it.seconds < SHORTEST_CATCH_UP.as_secs_f64() {
        true => "caught up within a second".to_owned(),
        false => format!("caught up at {} a second", counted(it.records_per_second, "record")),
    }));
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
    Assessment { stats, misses, remarks }
}

/// The thresholds are about the whole load, so one that was finished before its peak has not met them.
fn stage_left_out(plan: &Plan, evidence: &Evidence) -> Option<Miss> {
    let has_begun = |index: usize| evidence.steps[0].stages.get(index).is_some_and(|stats| stats.began.is_some());
    let (_, stage) = plan.load.stages.iter().enumerate().find(|(index, stage)| !stage.warm_up && !has_begun(*index))?;
    let words = format!("the load was finished before stage {:?} began: let it run longer", stage.name);
    (evidence.finished_early() && plan.thresholds.speed_limits() > 0)
        .then(|| Miss::Unmeasured(Reason::NotMeasured.because(words)))
}

fn cut_short(words: String) -> Miss {
    Miss::Unmeasured(Reason::NotMeasured.because(format!("{words}; but the load was finished before all of its rates")))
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
    let (asked, reached) = (plan.load.rate()?, stats.sent as f64 / stats.elapsed().as_secs_f64());
    // In a short run the last acknowledgement's wait is a large part of the whole.
    let is_telling = stats.elapsed().as_secs() >= 2
        && stats.elapsed() > plan.load.length()? + std::time::Duration::from_secs(1)
        && plan.faults.is_empty();
    (is_telling && reached < asked * RATE_MET).then(|| {
        let limit = if stats.strain.limited { "the runner" } else { "Kafka" };
        format!("{limit} held the rate to {} of the {} a second asked", count(whole(reached)), count(whole(asked)))
    })
}
