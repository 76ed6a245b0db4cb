//! Completes an outcome's table of thresholds, once its verdict is known.
//!
//! A row says Missed only if the outcome has its violation, and Met only if the run got far enough to show that.

use super::{comparisons::Reading, evidence::Evidence, integrity, service};
use crate::{
    api::{DisruptionStatus, Outcome, ThresholdResult, ThresholdRow, ThresholdUnit, Verdict},
    plan::Plan,
};

pub(super) fn settle(plan: &Plan, evidence: &Evidence, outcome: &mut Outcome) {
    let is_speed_judged = was_speed_judged(outcome, evidence.disruptions.as_ref());
    let is_audited = outcome.figures.records.is_some_and(|records| records.is_audit_complete());
    let doubt = doubt(outcome, evidence);
    let figures = &mut outcome.figures;
    let mut rows = std::mem::take(&mut figures.thresholds);
    let settle_row = |row: &mut ThresholdRow, may_be_met: bool| {
        let has_violation = figures.violations.iter().any(|violation| {
            violation.threshold.as_ref() == Some(&row.threshold) && violation.disruption == row.disruption
        });
        row.result = match row.result {
            ThresholdResult::Missed if has_violation => ThresholdResult::Missed,
            ThresholdResult::Met if may_be_met => ThresholdResult::Met,
            _ => ThresholdResult::NotJudged,
        };
    };
    rows.iter_mut().for_each(|row| settle_row(row, is_speed_judged));
    if plan.thresholds.max_unacknowledged.is_some() && !evidence.steps.is_empty() {
        // In a fault sweep the limit is for each load.
        let loads = [evidence].into_iter().chain(&evidence.sweep_cases);
        let of_loads = loads.flat_map(|load| service::unacknowledged(plan, load, figures).rows);
        if let Some(mut row) = of_loads.max_by_key(|row| row.measured.map(|records| records as u64)) {
            settle_row(&mut row, is_audited);
            rows.push(row);
        }
    }
    rows.extend(integrity::rows(&plan.thresholds, &figures.violations, is_audited));
    rows.extend(broker_rows(plan, evidence));
    for row in rows.iter_mut().filter(|row| row.result == ThresholdResult::NotJudged && row.why.is_none()) {
        row.why = Some(if row.measured.is_none() { "it was not measured".to_owned() } else { doubt.clone() });
    }
    figures.thresholds = rows;
}

/// Why the run proves nothing about a threshold that it measured.
fn doubt(outcome: &Outcome, evidence: &Evidence) -> String {
    let reason = outcome.cause.reason;
    if outcome.verdict() == Verdict::Inconclusive {
        "the run is Inconclusive".to_owned()
    } else if !reason.is_speed() {
        format!("{reason} decided the verdict")
    } else if evidence.disruptions.as_ref().is_some_and(|status| !status.is_complete()) {
        "the disruptions did not finish".to_owned()
    } else {
        "part of the run's speed is in doubt".to_owned()
    }
}

/// Whether every speed threshold that has no violation was measured and met.
pub fn was_speed_judged(outcome: &Outcome, disruptions: Option<&DisruptionStatus>) -> bool {
    match outcome.verdict() {
        Verdict::Passed => true,
        Verdict::Failed => {
            disruptions.is_none_or(DisruptionStatus::is_complete)
                && outcome.figures.details.as_ref().is_some_and(|details| details.is_speed_decided)
        }
        Verdict::Inconclusive => false,
    }
}

/// The brokers are counted before the load and after the audit, and a limit is met only if both counts meet it.
fn broker_rows(plan: &Plan, evidence: &Evidence) -> Vec<ThresholdRow> {
    let counts = evidence.broker_counts;
    let degraded = evidence.degraded.as_ref();
    let limits = [
        ("thresholds.maxBrokersDown", plan.thresholds.max_brokers_down, counts.most_down),
        ("thresholds.minBrokers", plan.thresholds.min_brokers, counts.fewest_up),
    ];
    let row = |(field, limit, measured): (&str, Option<u32>, Option<usize>)| {
        let result = match degraded {
            Some(violation) if violation.threshold.as_deref() == Some(field) => ThresholdResult::Missed,
            None if counts.is_complete => ThresholdResult::Met,
            _ => ThresholdResult::NotJudged,
        };
        let measured = measured.map(|brokers| brokers as u64);
        Some(Reading::number(ThresholdUnit::Brokers, limit?.into(), measured).row(field, result))
    };
    limits.into_iter().filter_map(row).collect()
}
