//! The regression gate: learns a baseline from earlier runs, and compares a run with it.
//!
//! A complete baseline never takes in another run, because a moving baseline would not detect a slow decline.

use std::time::Duration;

use super::{comparisons::Comparisons, miss::Miss, speed::LoadStats, thresholds};
use crate::{
    api::{
        Baseline, BaselineRun, HumanDuration, LatencyLimits, PastRun, Percentile, Percentiles, Reason, RegressionSpec,
        Thresholds, Verdict, Violation,
    },
    plan::{Invalid, Plan},
};

const FIELD: &str = "thresholds.regression";
/// The band's half-width, in standard deviations. With a baseline of five runs, about one unchanged run in a hundred
/// falls outside it by chance, and the gate's percentages let most of those pass.
const DEVIATIONS: f64 = 4.0;
/// The least half-width of a latency band.
const MIN_LATENCY_MARGIN_MS: f64 = 2.0;

/// How many runs a complete baseline has.
fn runs_needed(gate: &RegressionSpec) -> usize {
    if gate.pinned_run.is_some() { 1 } else { gate.runs.unwrap_or(5) as usize }
}

/// The baseline for the plan's next run, from the current baseline and the history. `history` is newest first.
pub fn learn(plan: &Plan, current: Option<&Baseline>, history: &[PastRun]) -> Result<Option<Baseline>, Invalid> {
    let Some(gate) = plan.thresholds.regression else { return Ok(None) };
    let workload = plan.workload_key();
    let from_run = gate.pinned_run.or(gate.accept_run);
    let mut runs = match current {
        Some(current) if current.workload == workload && current.from_run == from_run => current.runs.clone(),
        _ => Vec::new(),
    };
    for past in history.iter().rev().filter(|past| past.workload.as_ref() == Some(&workload)) {
        let is_new = runs.last().is_none_or(|last| past.number > last.number);
        if is_new
            && belongs_in_baseline(past, &gate)
            && let (Some(throughput), Some(latency)) = (past.throughput, past.latency)
        {
            runs.push(BaselineRun { number: past.number, throughput, latency });
        }
    }
    runs.truncate(runs_needed(&gate));

    if let Some(pinned) = gate.pinned_run
        && runs.is_empty()
    {
        return Err(Invalid(format!(
            "spec.thresholds.regression.pinnedRun: status.history has no Passed run {pinned} of this workload; pin another, or remove the pin"
        )));
    }
    // A run number in the future would silently turn the gate off until then.
    let next_run = history.first().map_or(1, |latest| latest.number + 1);
    if let Some(accepted) = gate.accept_run
        && accepted > next_run
    {
        return Err(Invalid(format!("spec.thresholds.regression.acceptRun: there is no run {accepted} yet")));
    }

    let mut baseline = Baseline { workload, from_run, runs, ..Baseline::default() };
    if baseline.runs.len() == runs_needed(&gate) {
        set_limits(&mut baseline, &gate);
    }
    Ok(Some(baseline))
}

fn belongs_in_baseline(past: &PastRun, gate: &RegressionSpec) -> bool {
    let passed = past.verdict == Verdict::Passed;
    match gate.pinned_run.or(gate.accept_run) {
        // The user may name a run that failed only this gate.
        Some(named) if named == past.number => passed || past.reason == Reason::Regression,
        Some(named) => passed && gate.pinned_run.is_none() && past.number > named,
        None => passed,
    }
}

/// The lowest and the highest throughput that is normal, given these runs' throughputs.
pub(super) fn throughput_band(values: &[f64], gate: &RegressionSpec) -> Option<(f64, f64)> {
    let (percent, _) = gate.percents();
    band(values, percent, 0.0)
}

/// The lowest and the highest latency that is normal, given these runs' latencies in milliseconds.
pub(super) fn latency_band(values: &[f64], gate: &RegressionSpec) -> Option<(f64, f64)> {
    let (_, percent) = gate.percents();
    band(values, percent, MIN_LATENCY_MARGIN_MS)
}

/// The mean, plus and minus the largest of three margins: [`DEVIATIONS`], `percent` of the mean, and `min_margin`.
fn band(values: &[f64], percent: u32, min_margin: f64) -> Option<(f64, f64)> {
    if values.is_empty() {
        return None;
    }
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
    let margin = (DEVIATIONS * variance.sqrt()).max(mean * f64::from(percent) / 100.0).max(min_margin);
    Some(((mean - margin).max(0.0), mean + margin))
}

fn set_limits(baseline: &mut Baseline, gate: &RegressionSpec) {
    let runs = &baseline.runs;
    let gated_percentile = |latency: Percentiles| match gate.percentile.unwrap_or_default() {
        Percentile::P50 => latency.p50_ms,
        Percentile::P95 => latency.p95_ms,
        Percentile::P99 => latency.p99_ms,
    };
    let latency_limit = |select: fn(&BaselineRun) -> Option<Percentiles>| {
        let values: Vec<_> = runs.iter().filter_map(select).map(gated_percentile).collect();
        let (_, high) = latency_band(&values, gate)?;
        Some((high * 10.0).ceil() / 10.0)
    };
    let rates: Vec<_> = runs.iter().map(|run| run.throughput.records_per_second as f64).collect();
    baseline.min_throughput = throughput_band(&rates, gate).map(|(low, _)| low as u64);
    baseline.max_ack_ms = latency_limit(|run| run.latency.ack);
    baseline.max_end_to_end_ms = latency_limit(|run| run.latency.end_to_end);
}

/// Compares the run with the baseline's limits, and gives a remark for the message if the run passes. `is_lower_bound` says
/// that the cluster may be faster than the run measured.
pub fn compare(plan: &Plan, stats: &LoadStats, is_lower_bound: bool) -> (Comparisons, Option<String>) {
    let (Some(gate), Some(baseline)) = (plan.thresholds.regression, &plan.baseline) else {
        return (Comparisons::default(), None);
    };
    if baseline.min_throughput.is_none() {
        let needed = runs_needed(&gate);
        let remark = format!("the regression gate is learning, and had {} of its {needed} runs", baseline.runs.len());
        return (Comparisons::default(), Some(remark));
    }
    let mut limits = Thresholds::default();
    // A search raises the rate until latency reaches its threshold, so only the rate can regress.
    if !plan.is_search() {
        let percentile = gate.percentile.unwrap_or_default();
        limits.max_ack_latency = baseline.max_ack_ms.map(|ms| latency_limits(percentile, ms));
        limits.max_end_to_end_latency = baseline.max_end_to_end_ms.map(|ms| latency_limits(percentile, ms));
    }

    let numbers: Vec<_> = baseline.runs.iter().map(|run| run.number.to_string()).collect();
    let source = format!("the baseline of run{} {}", if numbers.len() == 1 { "" } else { "s" }, numbers.join(", "));
    let as_regression = |violation: Violation| Violation {
        invariant: Reason::Regression,
        threshold: Some(FIELD.into()),
        expected: format!("{}, from {source}", violation.expected),
        ..violation
    };
    let Comparisons { mut rows, misses } = thresholds::compare(baseline.min_throughput, &limits, stats);
    for row in &mut rows {
        let own_field = std::mem::replace(&mut row.threshold, FIELD.into());
        row.of = own_field.strip_prefix("thresholds.").map(str::to_owned);
    }
    let misses = misses.into_iter().map(|miss| match miss {
        Miss::Cluster(violation) => Miss::new(as_regression(violation), is_lower_bound),
        Miss::Runner(violation) => Miss::Runner(as_regression(violation)),
        unmeasured => unmeasured,
    });
    (Comparisons { rows, misses: misses.collect() }, Some(format!("within {source}")))
}

fn latency_limits(percentile: Percentile, milliseconds: f64) -> LatencyLimits {
    let limit = Some(HumanDuration(Duration::from_micros((milliseconds * 1e3).round() as u64)));
    match percentile {
        Percentile::P50 => LatencyLimits { p50: limit, ..LatencyLimits::default() },
        Percentile::P95 => LatencyLimits { p95: limit, ..LatencyLimits::default() },
        Percentile::P99 => LatencyLimits { p99: limit, ..LatencyLimits::default() },
    }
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
            let is_learning = outcome.cause.message.contains("learning");
            let has_baseline = outcome.figures.details.as_ref().unwrap().has_baseline;
            assert_eq!(has_baseline, plan.thresholds.regression.is_some() && !is_learning);
            let past = PastRun {
                number: self.history.first().map_or(1, |latest| latest.number + 1),
                verdict: outcome.verdict(),
                reason: outcome.cause.reason,
                finished_at: jiff::Timestamp::UNIX_EPOCH,
                rerun: None,
                kafka_version: None,
                workload: Some(plan.workload_key()),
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
