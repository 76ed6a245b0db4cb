//! Evidence and thresholds become a verdict. Pure.
//!
//! Failed needs proof against Kafka, and Passed needs every record accounted for. All else is Inconclusive.

mod evidence;
mod speed;
#[cfg(test)]
mod tests;
mod timings;

pub use evidence::{Evidence, Receiving, Sending, Stall, speed_figures};
use speed::Miss;
pub use timings::Timings;

use crate::{
    api::{
        Cause, Figures, Outcome, PartitionOffsets, Reason, Records, Thresholds, Violation,
        text::{count, counted},
    },
    check::Findings,
    plan::{Acks, Plan},
};

/// Below this share of the rate asked, a pass says so.
const RATE_MET: f64 = 0.9;

pub fn judge(plan: &Plan, evidence: &Evidence) -> Outcome {
    let (offsets, faults) = (evidence.offsets.clone(), evidence.faults.clone());
    let mut figures =
        Figures { offsets, faults, transactions: evidence.transactions, model: evidence.model, ..Figures::default() };
    let Some(findings) = &evidence.findings else {
        let cause =
            evidence.halt.clone().unwrap_or_else(|| Reason::NothingAcknowledged.because("the load never began"));
        return Outcome { figures, ..cause.into() };
    };
    let speed = speed_figures(&evidence.sending, &evidence.receiving, plan.load.record_size);
    (figures.throughput, figures.latency) = (speed.throughput, speed.latency);
    if let Some(changed) = evidence.halt.as_ref().filter(|halt| halt.reason == Reason::TopicChanged) {
        // What the reads met was another topic.
        return Outcome { figures: Figures { records: speed.records, ..figures }, ..changed.clone().into() };
    }
    figures.records = Some(findings.records);
    figures.violations = findings.violations.clone();
    for (offsets, found) in figures.offsets.iter_mut().zip(&findings.partitions) {
        *offsets = PartitionOffsets { acked: found.acked, verified: found.verified, ..offsets.clone() };
    }
    let cause = match integrity_failure(&plan.thresholds, findings, &evidence.weak_settings) {
        Some(failure) => failure,
        None => unfinished(evidence, findings)
            .unwrap_or_else(|| judge_service(plan, evidence, &findings.records, &mut figures.violations)),
    };
    Outcome { figures, ..cause.into() }
}

fn limit(thresholds: &Thresholds, invariant: Reason) -> u64 {
    let limit = match invariant {
        Reason::DataLoss | Reason::VanishedRecords => thresholds.max_lost,
        Reason::Corruption => thresholds.max_corrupted,
        Reason::Duplicates => thresholds.max_duplicated,
        Reason::Reordering => thresholds.max_reordered,
        _ => None,
    };
    limit.unwrap_or(0)
}

/// The gravest invariant that was violated more often than its limit allows.
pub fn integrity_failure(thresholds: &Thresholds, findings: &Findings, weak_settings: &[String]) -> Option<Cause> {
    findings.violations.chunk_by(|a, b| a.invariant == b.invariant).find_map(|violations| {
        let (first, total) = (&violations[0], violations.iter().filter_map(|violation| violation.count).sum::<u64>());
        let limit = limit(thresholds, first.invariant);
        let mut message = first.actual.clone();
        message.extend(first.partition.map(|partition| format!(" in partition {partition}")));
        message.extend(first.offsets.as_ref().map(|offsets| format!(", offsets {offsets}")));
        message.extend(first.key.as_ref().map(|_| format!("; expected {}", first.expected)));
        if violations.len() > 1 {
            message += &format!("; {} in all", count(total));
        }
        if limit > 0 {
            message += &format!("; the limit is {}", count(limit));
        }
        if !weak_settings.is_empty() {
            message += &format!(". Kafka promises less with {}", weak_settings.join(", "));
        }
        (total > limit).then(|| first.invariant.because(message))
    })
}

/// Why the audit does not account for every acknowledged record.
fn unfinished(evidence: &Evidence, findings: &Findings) -> Option<Cause> {
    let missing: u64 = findings.partitions.iter().map(|partition| partition.missing).sum();
    let expired = findings.records.expired;
    Some(match &evidence.halt {
        _ if findings.overflowed => {
            Reason::TooManyAnomalies.because("the records are broken up in more places than the checker can keep")
        }
        Some(halt) => halt.clone(),
        None if expired > 0 => Reason::RecordsExpired
            .because(format!("retention removed {} before the audit read them", counted(expired, "record"))),
        None if missing > 0 => Reason::AuditIncomplete.because(format!("{} not found yet", counted(missing, "record"))),
        None => return None,
    })
}

/// Judges availability and speed, for a run whose records are all accounted for.
fn judge_service(plan: &Plan, evidence: &Evidence, records: &Records, violations: &mut Vec<Violation>) -> Cause {
    if plan.producer.acks == Acks::None {
        let sent = counted(records.sent, "record");
        return Reason::NothingAcknowledged.because(format!("{sent} sent with acks=0, which promises nothing"));
    }
    let first_new = violations.len();
    let allowed = plan.thresholds.max_unacknowledged.unwrap_or(0);
    let failed = evidence.sending.failed;
    if failed > allowed {
        let mut actual = format!("{} of {} got no acknowledgement", count(failed), counted(records.sent, "record"));
        actual.extend(evidence.sending.failure.as_ref().map(|failure| format!(" ({failure})")));
        let violation =
            Violation::new(Reason::Unavailable, format!("at most {} unacknowledged", count(allowed)), actual);
        violations.push(Violation { count: Some(failed), ..violation });
    }
    let mut doubt =
        evidence.live_halt.clone().or(evidence.unfired.as_ref().map(|what| Reason::FaultNotFired.because(what)));
    for miss in speed::misses(&plan.thresholds, evidence) {
        let cause = match miss {
            Miss::Kafkas(violation) => {
                violations.push(violation);
                continue;
            }
            Miss::Generators(Violation { expected, actual, .. }) => Reason::GeneratorLimited.because(format!(
                "{actual}, expected {expected}; but the runner could not keep up, so give it more CPU"
            )),
            Miss::Unmeasured(what) => Reason::NothingAcknowledged.because(format!("{what} could not be measured")),
        };
        doubt.get_or_insert(cause);
    }
    match (violations.get(first_new), doubt) {
        (Some(gravest), _) => gravest.invariant.because(format!("{}, expected {}", gravest.actual, gravest.expected)),
        (None, Some(doubt)) => doubt,
        _ if records.acked == 0 => Reason::NothingAcknowledged.because("no record was acknowledged"),
        _ => Reason::Verified.because(pass_message(plan, evidence, records, violations)),
    }
}

fn pass_message(plan: &Plan, evidence: &Evidence, records: &Records, allowed: &[Violation]) -> String {
    let mut message = match evidence.model {
        Some(model) => format!(
            "the topic matched the model after {}, and compaction {}",
            counted(model.operations, "operation"),
            if model.compaction_ran { "ran" } else { "did not run" }
        ),
        None => format!("{} acknowledged and found intact", counted(records.verified, "record")),
    };
    if !allowed.is_empty() || evidence.sending.failed > 0 {
        let Records { lost, duplicated, reordered, corrupted, .. } = *records;
        let kinds = [(lost, "lost"), (duplicated, "duplicated"), (reordered, "reordered"), (corrupted, "corrupted")];
        let kinds =
            kinds.into_iter().chain([(evidence.sending.failed, "unacknowledged")]).filter(|&(number, _)| number > 0);
        message.extend(kinds.map(|(number, kind)| format!(", {} {kind}", count(number))));
        message += ", which is within the limits set";
    }
    message.extend(
        evidence
            .faults
            .iter()
            .filter(|faults| faults.fired > 0)
            .map(|faults| format!(", under {}", counted(faults.fired, "fault"))),
    );
    let limits = plan.thresholds.speed_limits() as u64;
    if limits > 0 {
        message += &format!("; {} met", counted(limits, "speed threshold"));
    }
    if evidence.finished_early {
        message += "; the load was finished early";
    }
    // In a short run the last acknowledgement's wait is a large part of the whole.
    if let Some((asked, reached)) =
        plan.load.rate.zip(Some(records.sent as f64 / evidence.sending.elapsed.as_secs_f64()))
        && reached < asked as f64 * RATE_MET
        && evidence.sending.elapsed.as_secs() >= 2
        && plan.faults.is_empty()
    {
        let limit = if evidence.sending.generator_limited { "the runner" } else { "Kafka" };
        message +=
            &format!("; {limit} held the rate to {} of the {} a second asked", count(reached as u64), count(asked));
    }
    message
}
