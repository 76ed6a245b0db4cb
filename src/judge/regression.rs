//! Regression gates: learning a baseline from earlier runs, and holding a run against it.
//!
//! A baseline that has its runs never takes another. A moving one would follow a slow decline all the way down.

use std::time::Duration;

use super::{
    LoadStats,
    thresholds::{self, Miss},
};
use crate::{
    api::{
        Baseline, BaselineRun, HumanDuration, LatencyLimits, PastRun, Percentile, Percentiles, Reason, RegressionSpec,
        Thresholds, Verdict, Violation,
    },
    plan::{Invalid, Plan},
};

/// The band's half-width, in standard deviations. With five runs, one in a hundred unchanged runs lies beyond it on
/// noise alone, and the percentages then let most of those pass.
const DEVIATIONS: f64 = 4.0;
const LATENCY_FLOOR_MS: f64 = 2.0;

fn wanted(gate: &RegressionSpec) -> usize {
    if gate.pinned_run.is_some() { 1 } else { gate.runs.unwrap_or(5) as usize }
}

/// The baseline for the next run of this plan, from the one so far and the history, which is newest first.
pub fn learn(plan: &Plan, so_far: Option<&Baseline>, history: &[PastRun]) -> Result<Option<Baseline>, Invalid> {
    let Some(gate) = plan.thresholds.regression else { return Ok(None) };
    let (workload, from_run) = (plan.workload(), gate.pinned_run.or(gate.accept_run));
    let so_far = so_far.filter(|it| it.workload == workload && it.from_run == from_run);
    let mut runs = so_far.map(|it| it.runs.clone()).unwrap_or_default();
    for past in history.iter().rev().filter(|past| past.workload.as_ref() == Some(&workload)) {
        let is_named = Some(past.number) == from_run;
        let is_fit = past.verdict == Verdict::Passed || is_named && past.reason == Reason::Regression;
        let is_new = Some(past.number) > runs.last().map(|run| run.number)
            && (is_named || gate.pinned_run.is_none() && Some(past.number) > from_run);
        let figures = past.throughput.zip(past.latency).filter(|_| is_fit && is_new);
        runs.extend(figures.map(|(throughput, latency)| BaselineRun { number: past.number, throughput, latency }));
    }
    runs.truncate(wanted(&gate));
    let next = history.first().map_or(1, |latest| latest.number + 1);
    match (gate.pinned_run, gate.accept_run) {
        (Some(run), _) if runs.is_empty() => {
            return Err(Invalid(format!(
                "spec.thresholds.regression.pinnedRun: status.history has no Passed run {run} of this workload; pin another, or remove the pin"
            )));
        }
        // A number that is far ahead would switch the gate off in silence.
        (_, Some(run)) if run > next => {
            return Err(Invalid(format!("spec.thresholds.regression.acceptRun: there is no run {run} yet")));
        }
        _ => {}
    }
    let mut baseline = Baseline { workload, from_run, runs, ..Baseline::default() };
    if baseline.runs.len() == wanted(&gate) {
        set_limits(&mut baseline, &gate);
    }
    Ok(Some(baseline))
}

/// The lowest and the highest throughput that these runs make usual.
pub(super) fn throughput_band(values: Vec<f64>, gate: &RegressionSpec) -> Option<(f64, f64)> {
    band(values, gate.percents().0, 0.0)
}

/// The same, of a latency in milliseconds.
pub(super) fn latency_band(values: Vec<f64>, gate: &RegressionSpec) -> Option<(f64, f64)> {
    band(values, gate.percents().1, LATENCY_FLOOR_MS)
}

/// Around the mean, as far as the noise, the percentage or the floor reaches.
fn band(values: Vec<f64>, percent: u32, floor: f64) -> Option<(f64, f64)> {
    let count = Some(values.len() as f64).filter(|&count| count > 0.0)?;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
    let reach = (DEVIATIONS * variance.sqrt()).max(mean * f64::from(percent) / 100.0).max(floor);
    Some(((mean - reach).max(0.0), mean + reach))
}

fn set_limits(baseline: &mut Baseline, gate: &RegressionSpec) {
    let runs = &baseline.runs;
    let rates = runs.iter().map(|run| run.throughput.records_per_second as f64).collect();
    let at = |latency: Percentiles| match gate.percentile.unwrap_or_default() {
        Percentile::P50 => latency.p50_ms,
        Percentile::P95 => latency.p95_ms,
        Percentile::P99 => latency.p99_ms,
    };
    let highest = |latency: fn(&BaselineRun) -> Option<Percentiles>| {
        let (_, high) = latency_band(runs.iter().filter_map(latency).map(at).collect(), gate)?;
        Some((high * 10.0).ceil() / 10.0)
    };
    baseline.min_throughput = throughput_band(rates, gate).map(|(low, _)| low as u64);
    baseline.max_ack_ms = highest(|run| run.latency.ack);
    baseline.max_end_to_end_ms = highest(|run| run.latency.end_to_end);
}

/// What the run missed, or else what a pass should say. With `at_least`, its throughput is only a lower bound.
pub fn compare(plan: &Plan, speed: &LoadStats, at_least: bool) -> (Vec<Miss>, Option<String>) {
    let Some((gate, baseline)) = plan.thresholds.regression.zip(plan.baseline.as_ref()) else {
        return (Vec::new(), None);
    };
    if baseline.min_throughput.is_none() {
        let remark =
            format!("the regression gate is learning, and had {} of its {} runs", baseline.runs.len(), wanted(&gate));
        return (Vec::new(), Some(remark));
    }
    // What a search finds is a rate. Its latency is only whatever its limits allowed.
    let limit = |ms: Option<f64>| {
        let (limit, none) = (
            Some(HumanDuration(Duration::from_micros((ms.filter(|_| !plan.is_search())? * 1e3).round() as u64))),
            LatencyLimits::default(),
        );
        Some(match gate.percentile.unwrap_or_default() {
            Percentile::P50 => LatencyLimits { p50: limit, ..none },
            Percentile::P95 => LatencyLimits { p95: limit, ..none },
            Percentile::P99 => LatencyLimits { p99: limit, ..none },
        })
    };
    let limits = Thresholds {
        min_throughput: baseline.min_throughput,
        max_ack_latency: limit(baseline.max_ack_ms),
        max_end_to_end_latency: limit(baseline.max_end_to_end_ms),
        ..Thresholds::default()
    };
    let numbers: Vec<_> = baseline.runs.iter().map(|run| run.number.to_string()).collect();
    let source = format!("the baseline of run{} {}", if numbers.len() == 1 { "" } else { "s" }, numbers.join(", "));
    let regressed = |it: Violation| Violation {
        invariant: Reason::Regression,
        threshold: Some("thresholds.regression".into()),
        expected: format!("{}, by {source}", it.expected),
        ..it
    };
    let misses = thresholds::misses(&limits, speed).into_iter().map(|miss| match miss {
        Miss::Cluster(violation) => Miss::new(regressed(violation), at_least),
        Miss::Runner(violation) => Miss::Runner(regressed(violation)),
        unmeasured => unmeasured,
    });
    (misses.collect(), Some(format!("within {source}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::Step,
        judge::{judge, tests::step},
        plan::tests::plan,
    };

    /// A test's runs, of which the history keeps two.
    #[derive(Default)]
    struct Runs {
        baseline: Option<Baseline>,
        history: Vec<PastRun>,
    }

    impl Runs {
        fn run(&mut self, spec: &str, rate: u64) -> (Reason, String) {
            let mut plan = plan(spec);
            self.baseline = learn(&plan, self.baseline.as_ref(), &self.history).unwrap();
            plan.baseline = self.baseline.clone();
            let outcome = judge(&plan, &step(Step::Whole, rate, Duration::from_secs(1)));
            let past = PastRun {
                number: self.history.first().map_or(1, |latest| latest.number + 1),
                verdict: outcome.verdict(),
                reason: outcome.cause.reason,
                finished_at: jiff::Timestamp::UNIX_EPOCH,
                workload: Some(plan.workload()),
                report: None,
                records: None,
                throughput: outcome.figures.throughput,
                latency: outcome.figures.latency,
                produce_stall_ms: None,
            };
            self.history.insert(0, past);
            self.history.truncate(2);
            (outcome.cause.reason, outcome.cause.message)
        }
    }

    const GATE: &str = "thresholds: {regression: {}}";

    #[test]
    fn a_slow_decline_is_caught_and_a_person_can_accept_it() {
        let mut runs = Runs::default();
        assert!((0..5).all(|run| runs.run(&format!("{GATE}\nrerun: {run}"), 1_000).1.contains("learning")));
        let declining: Vec<_> = [970, 940, 910, 880].into_iter().map(|rate| runs.run(GATE, rate).0).collect();
        assert_eq!(declining, [Reason::Verified, Reason::Verified, Reason::Verified, Reason::Regression]);
        let accepted = "thresholds: {regression: {acceptRun: 9, runs: 3}}";
        assert!(runs.run(accepted, 880).1.contains("had 1 of its 3 runs"));
        runs.run(accepted, 880);
        assert!(runs.run(accepted, 800).1.contains("within the baseline of runs 9, 10, 11"));
        assert_eq!(runs.run(accepted, 780).0, Reason::Regression);
    }

    #[test]
    fn noise_widens_the_band_and_another_workload_starts_afresh() {
        let mut runs = Runs::default();
        [1_000, 900, 1_100, 950, 1_050].into_iter().for_each(|rate| drop(runs.run(GATE, rate)));
        assert_eq!((runs.run(GATE, 700).0, runs.run(GATE, 680).0), (Reason::Verified, Reason::Regression));
        assert!(runs.run(&format!("{GATE}\nload: {{recordSize: 2Ki}}"), 10).1.contains("had 0 of"));
    }

    #[test]
    fn a_pinned_run_outlives_the_history_and_must_exist() {
        let (mut runs, pinned) = (Runs::default(), "thresholds: {regression: {pinnedRun: 1}}");
        assert!(
            learn(&plan(pinned), None, &[]).is_err()
                && learn(&plan("thresholds: {regression: {acceptRun: 2}}"), None, &[]).is_err()
        );
        runs.run("", 1_000);
        assert!((0..4).all(|_| runs.run(pinned, 2_000).0 == Reason::Verified));
        assert_eq!((runs.run(pinned, 901).0, runs.run(pinned, 899).0), (Reason::Verified, Reason::Regression));
    }
}
