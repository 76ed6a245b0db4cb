//! Judges availability and speed, for a run whose records are all accounted for.

use std::time::Duration;

use super::{
    assess::Assessment,
    bottleneck,
    comparisons::{Comparisons, Reading},
    disruptions,
    evidence::{AuditResult, Evidence},
    miss::Miss,
};
use crate::{
    api::{
        Cause, Figures, Reason, ThresholdUnit, Violation,
        text::{self, count, counted},
    },
    plan::{Acks, Plan},
};

const MAX_NAMED_THRESHOLDS: usize = 4;
/// Workers whose loads began further apart than this did not load the cluster together.
const MAX_SKEW: Duration = Duration::from_secs(1);

/// Whether sends failed only in trials of a search that also had records acknowledged. A search overloads the cluster
/// on purpose, and backs off from that. A trial in which the cluster accepted nothing shows an outage.
pub(super) fn is_overload(plan: &Plan, evidence: &Evidence) -> bool {
    let mut failing = evidence.steps.iter().flat_map(|step| &step.stages).filter(|stats| stats.failed > 0).peekable();
    plan.is_search() && failing.peek().is_some() && failing.all(|stats| stats.acked > 0)
}

/// The failed sends that count toward `maxUnacknowledged`.
fn failed_sends(plan: &Plan, evidence: &Evidence, figures: &Figures) -> u64 {
    // In a search that found a rate, failed sends only show that a higher rate did not hold.
    let has_found_rate = figures.capacity.is_some() || figures.knee.is_some();
    if has_found_rate && is_overload(plan, evidence) { 0 } else { evidence.total().failed }
}

pub(super) fn unacknowledged(plan: &Plan, evidence: &Evidence, figures: &Figures) -> Comparisons {
    const FIELD: &str = "thresholds.maxUnacknowledged";
    let total = evidence.total();
    let failed = failed_sends(plan, evidence, figures);
    let allowed = plan.thresholds.max_unacknowledged.unwrap_or(0);
    let miss = (failed > allowed).then(|| {
        let sent = counted(evidence.audit.records.sent, "record");
        let mut actual = format!("{} of {sent} got no acknowledgement", count(failed));
        if let Some(failure) = &total.failure {
            actual += &format!(" ({failure})");
        }
        let expected = format!("at most {} unacknowledged", count(allowed));
        let violation = Violation { count: Some(failed), ..Violation::new(Reason::Unavailable, expected, actual) };
        Miss::new(violation.of_threshold(FIELD), total.unexcused_failures() <= allowed)
    });
    Comparisons::of(FIELD, Reading::number(ThresholdUnit::Records, allowed, Some(failed)), miss)
}

/// Names the thresholds that the message would otherwise leave out. `violations` has the most severe first.
fn also_missed(violations: &[Violation]) -> String {
    let Some((first, others)) = violations.split_first() else { return String::new() };
    let mut fields = Vec::new();
    for field in others.iter().filter_map(|violation| violation.threshold.as_deref()) {
        if Some(field) != first.threshold.as_deref() && !fields.contains(&field) {
            fields.push(field);
        }
    }
    if fields.is_empty() {
        return String::new();
    }
    let unnamed = fields.split_off(fields.len().min(MAX_NAMED_THRESHOLDS)).len();
    let rest = if unnamed > 0 { format!(" and {unnamed} more") } else { String::new() };
    format!("; also missed: {}{rest}", fields.join(", "))
}

/// Adds the violations that count against the cluster to `figures`.
pub(super) fn judge(plan: &Plan, evidence: &Evidence, assessment: Assessment, figures: &mut Figures) -> Cause {
    let records = &evidence.audit.records;
    if plan.producer.acks == Acks::None {
        let sent = counted(records.sent, "record");
        return Reason::NothingAcknowledged.because(format!("{sent} sent with acks=0, which promises nothing"));
    }
    let total = evidence.total();
    let mut misses = assessment.comparisons.misses;
    let mut violations = Vec::new();
    let found_rate = figures.capacity.as_ref().or(figures.knee.as_ref());
    match unacknowledged(plan, evidence, figures).misses.pop() {
        Some(Miss::Cluster(violation)) => violations.push(violation),
        // The load was stopped for these failures, so its speed says nothing either.
        Some(miss) => misses = vec![miss],
        None => {}
    }

    let out_of_step = if plan.judges_speed() { out_of_step(plan, evidence) } else { None };
    if let Some(details) = &mut figures.details {
        details.has_baseline = plan.baseline.as_ref().is_some_and(|baseline| baseline.min_throughput.is_some());
        details.is_speed_decided = out_of_step.is_none() && misses.iter().all(Miss::is_by_cluster);
    }
    let unfired = evidence.faults.clone().unwrap_or_default().unfired(&plan.faults);
    let mut doubts = Vec::new();
    doubts.extend(evidence.consumer_error.clone());
    doubts.extend(unfired.map(|what| Reason::FaultNotFired.because(what)));
    doubts.extend(out_of_step.clone());
    for miss in misses {
        let missed = miss.message();
        match miss {
            Miss::Cluster(_) if out_of_step.is_some() => {}
            Miss::Cluster(violation) => violations.push(violation),
            Miss::Runner(_) => {
                doubts.push(match total.excused.as_ref().and_then(|excused| excused.token_outage.as_ref()) {
                    Some(error) => Reason::AuthenticationFailed.because(format!("{missed}; but there was {error}")),
                    None => {
                        let bottleneck = bottleneck::runner(plan, &assessment.stats);
                        Reason::GeneratorLimited.because(format!("{missed}; but the bottleneck was {bottleneck}"))
                    }
                })
            }
            Miss::Unmeasured(cause) => doubts.push(cause),
        }
    }
    if records.acked == 0 {
        doubts.push(Reason::NothingAcknowledged.because("no record was acknowledged"));
    }
    if plan.disruptions.is_some() {
        // A step that went wrong has finished the load, and so is the reason that something was not measured.
        if evidence.disruptions.as_ref().is_some_and(|status| status.ending.is_some() && !status.is_complete()) {
            doubts.retain(|doubt| doubt.reason != Reason::NotMeasured);
        }
        doubts.extend(disruptions::unfinished(evidence.disruptions.as_ref()));
    }

    if let Some(most_severe) = violations.first() {
        let mut cause = most_severe.cause();
        cause.message += &also_missed(&violations);
        if let Some(bottleneck) = found_rate.map(|found| &found.limited_by).or(figures.bottleneck.as_ref()) {
            cause.message += &format!("; bottleneck: {bottleneck}");
        }
        figures.violations.extend(violations);
        return cause;
    }
    doubts.into_iter().next().unwrap_or_else(|| {
        let mut parts = vec![pass_message(plan, evidence, failed_sends(plan, evidence, figures))];
        parts.extend(assessment.remarks);
        parts.extend(evidence.remarks.clone());
        parts.extend(evidence.changes.iter().map(ToString::to_string));
        Reason::Verified.because(parts.join("; "))
    })
}

/// Workers that did not load the cluster together measured a lighter load than the one asked for.
fn out_of_step(plan: &Plan, evidence: &Evidence) -> Option<Cause> {
    let message = if evidence.skew > MAX_SKEW {
        format!("a worker began its load {} from the time agreed", text::duration(evidence.skew))
    } else if evidence.steps[0].workers < plan.load.workers {
        "the load was finished before a worker had begun its part".to_owned()
    } else {
        return None;
    };
    Some(Reason::WorkersOutOfStep.because(message))
}

fn pass_message(plan: &Plan, evidence: &Evidence, unacknowledged: u64) -> String {
    let AuditResult { records, violations, .. } = &evidence.audit;
    let replicas = match evidence.replication {
        Some(replication) if replication.replicas_read > 1 => format!(" on {} replicas", replication.replicas_read),
        _ => String::new(),
    };
    let mut message = match evidence.model {
        Some(model) => format!(
            "the topic matched the model{replicas} after {}, and compaction {}",
            counted(model.operations, "operation"),
            if model.compaction_ran { "ran" } else { "was not seen to run" }
        ),
        None => format!("{} acknowledged and found intact{replicas}", counted(records.verified, "record")),
    };
    let total_of = |invariant| -> u64 {
        violations
            .iter()
            .filter(|violation| violation.invariant == invariant)
            .filter_map(|violation| violation.count)
            .sum()
    };
    let tolerated = [
        (records.lost, "lost"),
        (total_of(Reason::VanishedRecords), "read and then gone"),
        (if is_overload(plan, evidence) { total_of(Reason::Duplicates) } else { records.duplicated }, "duplicated"),
        (records.reordered, "reordered"),
        (records.corrupted, "corrupted"),
        (unacknowledged, "unacknowledged"),
    ];
    let tolerated = tolerated.into_iter().filter(|&(number, _)| number > 0);
    let tolerated: String = tolerated.map(|(number, kind)| format!(", {} {kind}", count(number))).collect();
    if !tolerated.is_empty() {
        message += &format!("{tolerated}, which is within the limits set");
    }
    if let Some(faults) = evidence.faults.as_ref().filter(|faults| faults.fired > 0) {
        message += &format!(", under {}", counted(faults.fired, "fault"));
    }
    let limits = plan.thresholds.speed_limits() as u64;
    if limits > 0 && !plan.is_search() {
        message += &format!("; {} met", counted(limits, "speed threshold"));
    }
    if evidence.finished_early() {
        message += "; the load was finished early, on request";
    }
    message
}
