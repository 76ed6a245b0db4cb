//! Evidence and thresholds become the next step, or a verdict. Pure.
//!
//! Failed needs proof against Kafka, and Passed needs every record accounted for. All else is Inconclusive.

mod assess;
mod bottleneck;
mod breakdown;
mod evidence;
pub mod health;
pub mod noise;
pub mod regression;
mod search;
mod shapes;
mod speed;
pub mod strikes;
#[cfg(test)]
mod tests;
mod thresholds;
mod timings;
#[cfg(test)]
mod trial_tests;
mod tune;

use std::time::Duration;

use assess::Assessment;
pub use breakdown::Breakdown;
pub use evidence::{CaughtUp, Evidence, Measured, Proof, Stretch};
use jiff::Timestamp;
pub use speed::{Speed, Stall, Strain, Throttle};
use thresholds::Miss;

use crate::{
    api::{
        Cause, Figures, Order, Outcome, Reason, Records, Span, Step, Thresholds, Verdict, Violation,
        text::{count, counted},
    },
    plan::{Acks, Plan, Trials, trials::QUOTA_REST},
};

/// Workers whose loads began further apart than this did not load the cluster together.
const MAX_SKEW: Duration = Duration::from_secs(1);
/// How long an order may take to reach the workers, and they to connect; and more for each of them.
const LEAD: (Duration, Duration) = (Duration::from_secs(4), Duration::from_millis(50));

/// `None` when the run is ready to be judged.
pub fn next_order(plan: &Plan, evidence: &Evidence, now: Timestamp) -> Option<Order> {
    let lead = if plan.load.workers > 1 { LEAD.0 + LEAD.1 * plan.load.workers } else { Duration::ZERO };
    let rest = evidence.steps.last().filter(|last| last.throttled).map_or(Duration::ZERO, |_| QUOTA_REST);
    let (number, start_at) = (evidence.steps.len() + 1, now + lead.max(rest));
    Some(Order { number, step: next_step(plan, evidence)?, issued_at: now, start_at })
}

fn next_step(plan: &Plan, evidence: &Evidence) -> Option<Step> {
    let is_settled = integrity_failure(&plan.thresholds, &evidence.proof.violations, &[]).is_some()
        || unfinished(evidence).is_some()
        || evidence.live_halt.is_some()
        || evidence.finished_early()
        || evidence.total().failed > plan.thresholds.max_unacknowledged.unwrap_or(0);
    match &plan.trials {
        _ if is_settled => None,
        None => evidence.steps.is_empty().then_some(Step::Whole),
        Some(Trials::Search { confirms }) => search::Search::new(plan, *confirms, evidence).next(),
        Some(Trials::Tune(settings)) => tune::next(plan, settings, evidence),
    }
}

pub fn judge(plan: &Plan, evidence: &Evidence) -> Outcome {
    let Evidence { cluster, offsets, faults, transactions, model, proof, not_ruled_out, .. } = evidence.clone();
    let mut figures = Figures {
        client: Some(plan.client.kind),
        finished_early: evidence.finished_early().then_some(true),
        cluster,
        offsets,
        faults,
        transactions,
        model,
        not_ruled_out,
        ..Figures::default()
    };
    if evidence.steps.is_empty() {
        let cause =
            evidence.halt.clone().unwrap_or_else(|| Reason::NothingAcknowledged.because("the load never began"));
        return Outcome { figures, ..cause.into() };
    }
    let assessment = assess::assess(plan, evidence, &mut figures);
    if let Some(changed) = evidence.halt.as_ref().filter(|halt| halt.reason == Reason::TopicChanged) {
        // What the reads met was another topic.
        figures.offsets.iter_mut().for_each(|offsets| offsets.verified = 0);
        return Outcome {
            figures: Figures { records: Some(evidence.total().records()), ..figures },
            ..changed.clone().into()
        };
    }
    (figures.records, figures.violations) = (Some(proof.records), proof.violations);
    let is_clients = |it: &Violation| it.invariant == Reason::Duplicates && evidence.new_epoch.is_some();
    let (clients, kafkas): (Vec<_>, Vec<_>) = figures.violations.iter().cloned().partition(is_clients);
    let cause = integrity_failure(&plan.thresholds, &kafkas, &evidence.weak_settings)
        .or_else(|| unfinished(evidence))
        .unwrap_or_else(|| judge_service(plan, evidence, assessment, &mut figures));
    let repeats = integrity_failure(&plan.thresholds, &clients, &[]).zip(evidence.new_epoch.as_ref());
    let cause = match repeats.filter(|_| cause.reason.verdict() != Verdict::Failed) {
        Some((repeats, why)) => Reason::ClientResent.because(format!(
            "{}; but the client had begun a new producer epoch ({why}), and Kafka cannot recognise what it then sends again",
            repeats.message
        )),
        None => cause,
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
pub fn integrity_failure(thresholds: &Thresholds, violations: &[Violation], weak_settings: &[String]) -> Option<Cause> {
    violations.chunk_by(|a, b| a.invariant == b.invariant).find_map(|violations| {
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
fn unfinished(evidence: &Evidence) -> Option<Cause> {
    let Proof { missing, overflowed, records: Records { expired, .. }, .. } = evidence.proof;
    Some(match &evidence.halt {
        _ if overflowed => {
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
fn judge_service(plan: &Plan, evidence: &Evidence, assessment: Assessment, figures: &mut Figures) -> Cause {
    let (records, violations) = (&evidence.proof.records, &mut figures.violations);
    if plan.producer.acks == Acks::None {
        let sent = counted(records.sent, "record");
        return Reason::NothingAcknowledged.because(format!("{sent} sent with acks=0, which promises nothing"));
    }
    let first_new = violations.len();
    let allowed = plan.thresholds.max_unacknowledged.unwrap_or(0);
    let Speed { failed, failure, .. } = evidence.total();
    if failed > allowed {
        let mut actual = format!("{} of {} got no acknowledgement", count(failed), counted(records.sent, "record"));
        actual.extend(failure.map(|failure| format!(" ({failure})")));
        let violation =
            Violation::new(Reason::Unavailable, format!("at most {} unacknowledged", count(allowed)), actual);
        violations.push(Violation { count: Some(failed), ..violation });
    }
    let mut doubt =
        evidence.live_halt.clone().or(evidence.unfired.as_ref().map(|what| Reason::FaultNotFired.because(what)));
    let judges_speed = plan.trials.is_some() || plan.thresholds.speed_limits() > 0 || plan.baseline.is_some();
    let straggler = straggler(plan, evidence).filter(|_| judges_speed);
    let out_of_step = straggler.is_some();
    doubt = doubt.or(straggler);
    if let Some(details) = &mut figures.details {
        details.is_speed_decided = !out_of_step && assessment.misses.iter().all(|miss| matches!(miss, Miss::Kafkas(_)));
    }
    for miss in assessment.misses.into_iter().filter(|_| !out_of_step) {
        let words = miss.words();
        match miss {
            Miss::Kafkas(violation) => violations.push(violation),
            Miss::Generators(_) => {
                let message = format!("{words}; but the limit was {}", bottleneck::runner(plan, &assessment.speed));
                doubt.get_or_insert(Reason::GeneratorLimited.because(message));
            }
            Miss::Unmeasured(cause) => _ = doubt.get_or_insert(cause),
        }
    }
    if let Some(excuse) = evidence.excuse.as_ref().filter(|_| violations.len() > first_new) {
        let gravest = violations.split_off(first_new)[0].cause();
        figures.details.iter_mut().for_each(|details| details.is_speed_decided = false);
        return excuse.reason.because(format!("{}; but there was {}", gravest.message, excuse.message));
    }
    match (violations.get(first_new), doubt) {
        (Some(gravest), _) => {
            let mut cause = gravest.cause();
            let found = figures.capacity.as_ref().or(figures.knee.as_ref()).map(|found| &found.limited_by);
            cause.message.extend(found.or(figures.bottleneck.as_ref()).map(|limit| format!("; the limit: {limit}")));
            cause
        }
        (None, Some(doubt)) => doubt,
        _ if records.acked == 0 => Reason::NothingAcknowledged.because("no record was acknowledged"),
        _ => {
            let message = [pass_message(plan, evidence, failed)].into_iter().chain(assessment.remarks);
            Reason::Verified.because(message.collect::<Vec<_>>().join("; "))
        }
    }
}

/// Workers that did not load the cluster together measured a lighter load than the one asked for.
fn straggler(plan: &Plan, evidence: &Evidence) -> Option<Cause> {
    let skew = Span(Duration::from_millis(evidence.skew.as_millis() as u64));
    let words = if evidence.skew > MAX_SKEW {
        format!("a worker began its load {skew} from the time agreed")
    } else if evidence.steps[0].workers < plan.load.workers {
        "the load was finished before a worker had begun its part".to_owned()
    } else {
        return None;
    };
    Some(Reason::WorkersOutOfStep.because(words))
}

fn pass_message(plan: &Plan, evidence: &Evidence, failed: u64) -> String {
    let Proof { records, violations: allowed, .. } = &evidence.proof;
    let mut message = match evidence.model {
        Some(model) => format!(
            "the topic matched the model after {}, and compaction {}",
            counted(model.operations, "operation"),
            if model.compaction_ran { "ran" } else { "did not run" }
        ),
        None => format!("{} acknowledged and found intact", counted(records.verified, "record")),
    };
    if !allowed.is_empty() || failed > 0 {
        let Records { lost, duplicated, reordered, corrupted, .. } = *records;
        let kinds = [(lost, "lost"), (duplicated, "duplicated"), (reordered, "reordered"), (corrupted, "corrupted")];
        let kinds = kinds.into_iter().chain([(failed, "unacknowledged")]).filter(|&(number, _)| number > 0);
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
    if limits > 0 && !plan.is_search() {
        message += &format!("; {} met", counted(limits, "speed threshold"));
    }
    if evidence.finished_early() {
        message += "; the load was finished early";
    }
    message
}
