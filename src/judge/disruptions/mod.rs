//! The impact of each disruption, and its thresholds. The workers measure the load's side, and the record of the
//! disruptions has the cluster's.

mod rpo;
#[cfg(test)]
mod tests;

use std::time::Duration;

use super::{
    comparisons::{Comparisons, Reading},
    evidence::{Evidence, LoadPhase},
    miss::{Miss, Period},
    thresholds::{Latency, Stalled, compare_latency, stalled},
    timings::{millis, seconds},
};
use crate::{
    api::{
        Cause, DisruptionImpact, DisruptionPhase, DisruptionStatus, DisruptionThresholds, Figures, Injection, Outcome,
        Reason, ThresholdResult, ThresholdRow, ThresholdUnit, Verdict, Violation, disrupted_phases,
        text::{self, count, counted},
    },
    plan::Plan,
};

const MAX_LAG: &str = "thresholds.maxLag";

/// Fills in the impact of each injection, and compares it with the thresholds of its step.
///
/// A worker may have been told of a disruption that the safety check then refused. What it measured then is no evidence.
pub(super) fn measure(plan: &Plan, evidence: &Evidence, injections: &mut [Injection]) -> Comparisons {
    let mut all = Comparisons::default();
    for number in 1..=injections.len() {
        let phase = disrupted_phases(&injections[..number]);
        let injection = &mut injections[number - 1];
        let Some(limits) = thresholds_of(plan, injection).filter(|_| injection.injected_at.is_some()) else { continue };
        let index = DisruptionPhase::Disrupted { number: phase }.index();
        let mut of_during = Comparisons::default();
        let mut of_after = Comparisons::default();
        if let Some(during) = evidence.phases.get(index) {
            let after = evidence.phases.get(index + 1);
            let rpo = rpo::of_disruption(plan, evidence, phase);
            injection.impact = impact(&evidence.phases[index - 1], during, after, rpo);
            of_during = compare_during(limits, during, &injection.impact);
            of_during.misses.extend(diluted_percentiles(limits, injection));
            of_during.append(compare_rpo(limits, rpo));
            of_during.append(compare_lag(plan, limits, during, after));
            of_after = after.map(|after| compare_after(limits, after)).unwrap_or_default();
        }
        of_during.append(compare_recovery(limits, injection));
        for (period, Comparisons { rows, misses }) in [(Period::During, of_during), (Period::After, of_after)] {
            all.rows.extend(rows.into_iter().map(|row| row_of_step(row, injection.step, Some(number))));
            all.misses.extend(misses.into_iter().map(|miss| miss.of_disruption(period, number, injection.step)));
        }
    }
    all.rows.extend(rows_of_unreached_steps(plan, injections));
    all
}

fn row_of_step(row: ThresholdRow, step: usize, disruption: Option<usize>) -> ThresholdRow {
    ThresholdRow { threshold: format!("disruptions[{step}].{}", row.threshold), disruption, ..row }
}

/// The thresholds of the steps that were never carried out, with nothing measured.
fn rows_of_unreached_steps(plan: &Plan, injections: &[Injection]) -> Vec<ThresholdRow> {
    let nothing = LoadPhase::default();
    let mut rows = Vec::new();
    for (index, step) in plan.disruptions.iter().flat_map(|disruptions| &disruptions.steps).enumerate() {
        if injections.iter().any(|injection| injection.step == index && injection.injected_at.is_some()) {
            continue;
        }
        let limits = &step.thresholds;
        let comparisons = Comparisons::from_iter([
            compare_during(limits, &nothing, &DisruptionImpact::default()),
            compare_rpo(limits, None),
            compare_lag(plan, limits, &nothing, None),
            compare_recovery(limits, &Injection::default()),
            compare_after(limits, &nothing),
        ]);
        let unjudged = |row| ThresholdRow { result: ThresholdResult::NotJudged, ..row_of_step(row, index, None) };
        rows.extend(comparisons.rows.into_iter().map(unjudged));
    }
    rows
}

fn thresholds_of<'a>(plan: &'a Plan, injection: &Injection) -> Option<&'a DisruptionThresholds> {
    Some(&plan.disruptions.as_ref()?.steps.get(injection.step)?.thresholds)
}

fn impact(
    before: &LoadPhase,
    during: &LoadPhase,
    after: Option<&LoadPhase>,
    rpo: Option<Duration>,
) -> DisruptionImpact {
    let stats = &during.stats;
    DisruptionImpact {
        at_seconds: Some(seconds(during.at)),
        seconds: after.map(|after| seconds(after.at.saturating_sub(during.at))),
        produce_stall_ms: (stats.ack.count() > 0).then(|| millis(stats.ack_stall.length)),
        consume_stall_ms: (stats.end_to_end.count() > 0).then(|| millis(stats.delivery_stall.length)),
        rpo_ms: rpo.map(millis),
        peak_lag: peak_lag(during, after),
        before: before.stats.latency(),
        during: stats.latency(),
        after: after.and_then(|after| after.stats.latency()),
    }
}

/// Consumers can stall for longer than the cluster does, so the phase after the disruption counts too.
fn peak_lag(during: &LoadPhase, after: Option<&LoadPhase>) -> Option<u64> {
    during.peak_lag.map(|lag| lag.max(after.and_then(|after| after.peak_lag).unwrap_or(0)))
}

fn compare_during(limits: &DisruptionThresholds, during: &LoadPhase, impact: &DisruptionImpact) -> Comparisons {
    let stats = &during.stats;
    let mut all = compare_latency(("thresholds.maxLatencyDuring", &limits.max_latency_during), Latency::Ack, stats);
    for (field, limit, what, stall_ms) in [
        ("thresholds.maxProduceStall", limits.max_produce_stall, Stalled::Acks, impact.produce_stall_ms),
        ("thresholds.maxConsumeStall", limits.max_consume_stall, Stalled::Deliveries, impact.consume_stall_ms),
    ] {
        let Some(limit) = limit else { continue };
        let mut misses = Vec::from_iter(stalled((field, Some(limit)), what, stats));
        if stall_ms.is_none() {
            misses.push(Miss::unmeasured("a stall"));
        }
        let measured = stall_ms.map(|_| what.measured(stats).length);
        all.append(Comparisons::of(field, Reading::time(limit.0, measured), misses));
    }
    all
}

fn compare_after(limits: &DisruptionThresholds, after: &LoadPhase) -> Comparisons {
    compare_latency(("thresholds.maxLatencyAfter", &limits.max_latency_after), Latency::Ack, &after.stats)
}

/// The records that are sent while a restart waits for Strimzi make the percentiles look better than they were.
fn diluted_percentiles(limits: &DisruptionThresholds, injection: &Injection) -> Option<Miss> {
    let has_percentile = limits.max_latency_during.as_ref()?.quantiles().any(|(_, quantile, _)| quantile < 1.0);
    let message = "latency percentiles could not be measured, since the restart waited for Strimzi: limit max or the \
                   stalls instead";
    (has_percentile && injection.deferred.is_some()).then(|| Miss::Unmeasured(Reason::NotMeasured.because(message)))
}

fn compare_rpo(limits: &DisruptionThresholds, rpo: Option<Duration>) -> Comparisons {
    const FIELD: &str = "thresholds.maxRpo";
    let Some(limit) = limits.max_rpo else { return Comparisons::default() };
    let miss = rpo.filter(|&rpo| rpo > limit.0).map(|rpo| {
        let actual = format!("the RPO was {}", text::duration(rpo));
        Miss::Cluster(Violation::new(Reason::RpoTooHigh, format!("at most {limit}"), actual).of_threshold(FIELD))
    });
    Comparisons::of(FIELD, Reading::time(limit.0, rpo), miss)
}

fn compare_lag(
    plan: &Plan,
    limits: &DisruptionThresholds,
    during: &LoadPhase,
    after: Option<&LoadPhase>,
) -> Comparisons {
    let Some(limit) = limits.max_lag else { return Comparisons::default() };
    let reading = Reading::number(ThresholdUnit::Records, limit, peak_lag(during, after));
    Comparisons::of(MAX_LAG, reading, lag_miss(plan, limit, during, after))
}

fn lag_miss(plan: &Plan, limit: u64, during: &LoadPhase, after: Option<&LoadPhase>) -> Option<Miss> {
    let Some(lag) = peak_lag(during, after) else { return Some(Miss::unmeasured("the lag")) };
    if lag <= limit {
        return None;
    }
    let actual = format!("the lag reached {}", counted(lag, "record"));
    let violation = Violation::new(Reason::LagTooHigh, format!("at most {}", count(limit)), actual);
    // Records pile up at the load's rate while the runner does not read. An unlimited load has no rate to go by.
    let excuses = [during].into_iter().chain(after).filter_map(|phase| phase.stats.excused.as_ref());
    let unread_for: Duration = excuses.map(|excused| excused.read_time).sum();
    let rates = plan.load.stages.iter().map(|stage| stage.rates.map_or(f64::INFINITY, |(from, to)| from.max(to)));
    let runners_part = if unread_for.is_zero() { 0.0 } else { unread_for.as_secs_f64() * rates.fold(0.0, f64::max) };
    Some(Miss::new(violation.of_threshold(MAX_LAG), (lag - limit) as f64 <= runners_part))
}

fn compare_recovery(limits: &DisruptionThresholds, injection: &Injection) -> Comparisons {
    const FIELD: &str = "thresholds.maxIsrRecovery";
    let Some(limit) = limits.max_isr_recovery else { return Comparisons::default() };
    let took = injection.isr_recovery_ms.map(Duration::from_millis);
    let miss = took.filter(|&took| took > limit.0).map(|took| {
        let actual = format!("a broker was out of sync for {}", text::duration(took));
        Miss::Cluster(Violation::new(Reason::RecoveryTooSlow, format!("at most {limit}"), actual).of_threshold(FIELD))
    });
    Comparisons::of(FIELD, Reading::time(limit.0, took), miss)
}

/// A run with disruptions can pass only if each of them took effect and was recovered from. This is why that is not so.
pub(super) fn unfinished(status: Option<&DisruptionStatus>) -> Option<Cause> {
    match status.and_then(|status| status.ending.as_ref()) {
        Some(ending) if ending.reason == Reason::Verified => None,
        Some(ending) => Some(ending.clone()),
        None if status.and_then(|status| status.injections.last()).is_some_and(|last| last.recovered_at.is_some()) => {
            let message = "the load ended before the next step was due, or within the last step's after";
            Some(Reason::DisruptionIneffective.because(message))
        }
        None => Some(Reason::DisruptionIneffective.because("the load ended before the last disruption had recovered")),
    }
}

/// A failed command may have left a broker down, which is then no fault of Kafka's.
pub(super) fn failed_command(status: Option<&DisruptionStatus>) -> Option<Cause> {
    status?.ending.clone().filter(|ending| ending.reason == Reason::CommandFailed)
}

/// Adds what the disruptions came to. The reason stays.
pub(super) fn explain(mut cause: Cause, status: Option<&DisruptionStatus>, figures: &Figures) -> Cause {
    let Some(status) = status else { return cause };
    let worst = |of| figures.worst_impact(of).map(|ms| Duration::from_secs_f64(ms / 1e3));
    match (cause.reason.verdict(), &status.ending) {
        (Verdict::Failed, _) => {
            if let Some(rpo) = worst(|impact| impact.rpo_ms).filter(|rpo| !rpo.is_zero()) {
                cause.message += &format!("; the RPO was {}", text::duration(rpo));
            }
        }
        (Verdict::Passed, Some(ending)) => {
            cause.message += &format!("; {}", ending.message);
            if let Some(stall) = worst(|impact| impact.produce_stall_ms) {
                cause.message += &format!(", and writes stalled for at most {}", text::duration(stall));
            }
        }
        (Verdict::Inconclusive, Some(ending)) if !status.is_complete() && *ending != cause => {
            cause.message += &format!("; {}", ending.message);
        }
        (Verdict::Passed | Verdict::Inconclusive, _) => {}
    }
    cause
}

/// For an outcome that was reached without the record of the disruptions: one from a runner of release 0.1.0, which
/// judged its own load, or one for a run that was cancelled or whose runner died.
pub fn complete(plan: Option<&Plan>, status: &DisruptionStatus, outcome: Outcome) -> Outcome {
    let Outcome { cause, mut figures, leftovers } = outcome;
    let mut impacts = std::mem::take(&mut figures.disruptions).into_iter().map(|measured| measured.impact);
    let injected = status.injections.iter().filter(|injection| injection.injected_at.is_some()).count();
    let is_of_refused = |violation: &Violation| violation.disruption > Some(injected);
    let only_of_refused = !figures.violations.is_empty() && figures.violations.iter().all(is_of_refused);
    figures.violations.retain(|violation| !is_of_refused(violation));
    let mut slow = Vec::new();
    for (number, injection) in (1..).zip(&status.injections) {
        let impact = impacts.next().filter(|_| injection.injected_at.is_some()).unwrap_or_default();
        figures.disruptions.push(Injection { impact, ..injection.clone() });
        let miss = plan.and_then(|plan| compare_recovery(thresholds_of(plan, injection)?, injection).misses.pop());
        if let Some(Miss::Cluster(violation)) =
            miss.map(|miss| miss.of_disruption(Period::During, number, injection.step))
        {
            slow.push(violation);
        }
    }
    let cause = match slow.first().map(Violation::cause).or_else(|| unfinished(Some(status))) {
        Some(objection) if cause.reason == Reason::Verified || only_of_refused => objection,
        _ => cause,
    };
    figures.violations.extend(slow);
    Outcome { cause: explain(cause, Some(status), &figures), figures, leftovers }
}
