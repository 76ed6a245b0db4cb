//! Evidence and thresholds become the next step, or a verdict. Pure.
//!
//! Failed needs proof against Kafka, and Passed needs every record accounted for. All else is Inconclusive.

mod assess;
mod bottleneck;
mod breakdown;
pub mod changes;
pub mod compare;
pub mod degraded;
pub mod disruptions;
mod evidence;
mod excuses;
mod integrity;
pub mod regression;
mod search;
mod speed;
mod stall;
#[cfg(test)]
mod tests;
mod thresholds;
mod timings;
mod trends;
mod trial;
#[cfg(test)]
mod trial_tests;
mod tune;

use std::time::Duration;

use assess::Assessment;
pub use breakdown::Breakdown;
pub use evidence::{CaughtUp, Evidence, LoadPhase, Measured, Proof};
pub use excuses::{Discount, Excused};
pub use integrity::{integrity_failure, over_limit};
use jiff::Timestamp;
pub use speed::{LoadStats, Saturation, Throttle};
pub use stall::Stall;
use thresholds::Miss;
pub use thresholds::missed_so_far;

use crate::{
    api::{
        Cause, Figures, HumanDuration, Order, Outcome, Reason, Records, Step, Verdict, Violation,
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
    let is_unavailable =
        evidence.total().failed > plan.thresholds.max_unacknowledged.unwrap_or(0) && !is_overload(plan, evidence);
    let is_settled = integrity_failure(&plan.thresholds, &evidence.proof.violations).is_some()
        || evidence.degraded.is_some()
        || unfinished(evidence).is_some()
        || evidence.live_halt.is_some()
        || evidence.finished_early()
        || is_unavailable;
    match plan.trials() {
        _ if is_settled => None,
        None => evidence.steps.is_empty().then_some(Step::Whole),
        Some(Trials::Search { confirms }) => search::Search::new(plan, *confirms, evidence).next(),
        Some(Trials::Tune(settings)) => tune::next(plan, settings, evidence),
    }
}

/// Whether sends failed only in trials of a search that also had records acknowledged. A search overloads the cluster
/// on purpose, and backs off from that. A trial in which the cluster took nothing shows an outage.
fn is_overload(plan: &Plan, evidence: &Evidence) -> bool {
    let mut failing = evidence.steps.iter().flat_map(|step| &step.stages).filter(|speed| speed.failed > 0).peekable();
    plan.is_search() && failing.peek().is_some() && failing.all(|speed| speed.acked > 0)
}

pub fn judge(plan: &Plan, evidence: &Evidence) -> Outcome {
    let Evidence { cluster, replication, offsets, faults, transactions, model, proof, .. } = evidence.clone();
    let mut figures = Figures {
        client: Some(plan.client.kind),
        finished_early: evidence.finished_early().then_some(true),
        cluster,
        offsets,
        faults,
        transactions,
        model,
        replication,
        not_ruled_out: not_ruled_out(evidence),
        ..Figures::default()
    };
    if evidence.steps.is_empty() {
        let cause = evidence.degraded.as_ref().map(Violation::cause).or(evidence.halt.clone());
        let cause = cause.unwrap_or_else(|| Reason::NothingAcknowledged.because("the load never began"));
        figures.violations.extend(evidence.degraded.clone());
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
    let is_explained = |it: &Violation| evidence.changes.iter().any(|change| change.explains(it.invariant));
    let (explained, proved): (Vec<_>, Vec<_>) = proof.violations.into_iter().partition(is_explained);
    (figures.records, figures.violations) = (Some(proof.records), proved);
    figures.violations.extend(evidence.degraded.clone());
    let cause = integrity_failure(&plan.thresholds, &figures.violations)
        .map(|cause| with_unsafe_settings(cause, &evidence.unsafe_settings))
        .or_else(|| evidence.degraded.as_ref().map(Violation::cause))
        .or_else(|| integrity_failure(&plan.thresholds, &explained))
        .or_else(|| unfinished(evidence))
        .unwrap_or_else(|| judge_service(plan, evidence, assessment, &mut figures));
    let cause = changes::excuse(&evidence.changes, cause);
    figures.violations.retain(|violation| !is_explained(violation));

    // A client whose sends time out begins a new epoch.
    let resent = over_limit(&plan.thresholds, &figures.violations, Reason::ClientResent);
    let resent = resent.filter(|_| cause.reason.verdict() != Verdict::Failed && !is_overload(plan, evidence));
    figures.violations.sort_by_key(|violation| violation.invariant == Reason::ClientResent);
    Outcome { figures, ..resent.unwrap_or(cause).into() }
}

fn not_ruled_out(evidence: &Evidence) -> Option<String> {
    let added = evidence.changes.iter().filter(|change| matches!(change, changes::TopicChange::PartitionsAdded { .. }));
    let all: Vec<_> = evidence.not_ruled_out.iter().cloned().chain(added.map(ToString::to_string)).collect();
    (!all.is_empty()).then(|| all.join("; "))
}

fn with_unsafe_settings(mut cause: Cause, unsafe_settings: &[String]) -> Cause {
    if !unsafe_settings.is_empty() {
        cause.message += &format!(". Kafka promises less with {}", unsafe_settings.join(", "));
    }
    cause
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
    let (mut misses, total) = (assessment.misses, evidence.total());
    let mut doubt =
        evidence.live_halt.clone().or(evidence.unfired.as_ref().map(|what| Reason::FaultNotFired.because(what)));
    // In a search that found a rate, failed sends only show that a higher rate did not hold.
    let has_found_rate = figures.capacity.is_some() || figures.knee.is_some();
    let failed = if has_found_rate && is_overload(plan, evidence) { 0 } else { total.failed };
    let allowed = plan.thresholds.max_unacknowledged.unwrap_or(0);
    if failed > allowed {
        let mut actual = format!("{} of {} got no acknowledgement", count(failed), counted(records.sent, "record"));
        actual.extend(total.failure.as_ref().map(|failure| format!(" ({failure})")));
        let violation =
            Violation::new(Reason::Unavailable, format!("at most {} unacknowledged", count(allowed)), actual);
        if total.unexcused_failures() > allowed {
            violations.push(Violation { count: Some(failed), ..violation });
        } else {
            // The load was stopped for these failures, so its speed says nothing either.
            misses = vec![Miss::Runner(violation)];
        }
    }
    let straggler = straggler(plan, evidence).filter(|_| plan.judges_speed());
    let out_of_step = straggler.is_some();
    doubt = doubt.or(straggler);
    if let Some(details) = &mut figures.details {
        details.is_speed_decided = !out_of_step && misses.iter().all(|miss| matches!(miss, Miss::Cluster(_)));
        details.has_baseline = plan.baseline.as_ref().is_some_and(|baseline| baseline.min_throughput.is_some());
    }
    for miss in misses {
        let words = miss.words();
        match miss {
            Miss::Cluster(_) if out_of_step => {}
            Miss::Cluster(violation) => violations.push(violation),
            Miss::Runner(_) => {
                doubt.get_or_insert(match total.excused.as_ref().and_then(|it| it.token_outage.as_ref()) {
                    Some(error) => Reason::AuthenticationFailed.because(format!("{words}; but there was {error}")),
                    None => Reason::GeneratorLimited.because(format!(
                        "{words}; but the bottleneck was {}",
                        bottleneck::runner(plan, &assessment.speed)
                    )),
                });
            }
            Miss::Unmeasured(cause) => _ = doubt.get_or_insert(cause),
        }
    }
    match (violations.get(first_new), doubt) {
        (Some(gravest), _) => {
            let mut cause = gravest.cause();
            let found = figures.capacity.as_ref().or(figures.knee.as_ref()).map(|found| &found.limited_by);
            cause.message.extend(found.or(figures.bottleneck.as_ref()).map(|limit| format!("; bottleneck: {limit}")));
            cause
        }
        (None, Some(doubt)) => doubt,
        _ if records.acked == 0 => Reason::NothingAcknowledged.because("no record was acknowledged"),
        _ => {
            let message = [pass_message(plan, evidence, failed)].into_iter().chain(assessment.remarks);
            let message =
                message.chain(evidence.remarks.clone()).chain(evidence.changes.iter().map(ToString::to_string));
            Reason::Verified.because(message.collect::<Vec<_>>().join("; "))
        }
    }
}

/// Workers that did not load the cluster together measured a lighter load than the one asked for.
fn straggler(plan: &Plan, evidence: &Evidence) -> Option<Cause> {
    let skew = HumanDuration(Duration::from_millis(evidence.skew.as_millis() as u64));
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
    let replicas = evidence.replication.map(|it| it.replicas_read).filter(|&read| read > 1);
    let replicas = replicas.map(|read| format!(" on {read} replicas")).unwrap_or_default();
    let mut message = match evidence.model {
        Some(model) => format!(
            "the topic matched the model{replicas} after {}, and compaction {}",
            counted(model.operations, "operation"),
            if model.compaction_ran { "ran" } else { "was not seen to run" }
        ),
        None => format!("{} acknowledged and found intact{replicas}", counted(records.verified, "record")),
    };
    let total_of = |invariant| allowed.iter().filter(|it| it.invariant == invariant).filter_map(|it| it.count).sum();
    let kinds = [
        (records.lost, "lost"),
        (total_of(Reason::VanishedRecords), "read and then gone"),
        (if is_overload(plan, evidence) { total_of(Reason::Duplicates) } else { records.duplicated }, "duplicated"),
        (records.reordered, "reordered"),
        (records.corrupted, "corrupted"),
        (failed, "unacknowledged"),
    ];
    let kinds = kinds.into_iter().filter(|&(number, _)| number > 0);
    let kinds: String = kinds.map(|(number, kind)| format!(", {} {kind}", count(number))).collect();
    if !kinds.is_empty() {
        message += &format!("{kinds}, which is within the limits set");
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
