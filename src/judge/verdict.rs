//! The verdict on a load, or on a series of trials. The first of these that holds decides it:
//!
//! 1. An integrity violation over its limit: Failed.
//! 2. A degraded cluster: Failed, unless a failed `Command` may be why.
//! 3. An audit that does not account for every acknowledged record: Inconclusive.
//! 4. Availability and speed, in [`service`](super::service).

use super::{
    assess,
    changes::{self, TopicChange},
    disruptions,
    evidence::{AuditResult, Evidence},
    integrity::{integrity_failure, over_limit},
    miss::Miss,
    service::{self, is_overload},
};
use crate::{
    api::{Cause, Figures, Outcome, Reason, Verdict, Violation, text::counted},
    plan::Plan,
};

/// Whether no further step could change the verdict.
pub fn is_decided(plan: &Plan, evidence: &Evidence) -> bool {
    let allowed_failures = plan.thresholds.max_unacknowledged.unwrap_or(0);
    let is_unavailable = evidence.total().failed > allowed_failures && !is_overload(plan, evidence);
    integrity_failure(&plan.thresholds, &evidence.audit.violations).is_some()
        || evidence.degraded.is_some()
        || unfinished_audit(evidence).is_some()
        || evidence.consumer_error.is_some()
        || evidence.finished_early()
        || is_unavailable
}

pub(super) fn judge_load(plan: &Plan, evidence: &Evidence) -> Outcome {
    let mut figures = Figures {
        client: Some(plan.client.kind),
        finished_early: evidence.finished_early().then_some(true),
        cluster: evidence.cluster.clone(),
        offsets: evidence.offsets.clone(),
        faults: evidence.faults.as_ref().map(|faults| faults.figures()),
        transactions: evidence.transactions,
        model: evidence.model,
        replication: evidence.replication,
        not_ruled_out: not_ruled_out(evidence),
        disruptions: evidence.disruptions.iter().flat_map(|status| status.injections.clone()).collect(),
        ..Figures::default()
    };
    let cause = cause(plan, evidence, &mut figures);
    let cause = disruptions::explain(cause, evidence.disruptions.as_ref(), &figures);
    let mut outcome = Outcome { figures, ..cause.into() };
    explain_early_end(plan, evidence, &mut outcome);
    outcome
}

/// A request that came late is the likely cause of wrong records, and of sends that failed.
fn with_delayed_requests(mut cause: Cause, evidence: &Evidence) -> Cause {
    if cause.reason.is_integrity() || cause.reason == Reason::Unavailable {
        for delay in evidence.faults.iter().flat_map(|faults| faults.delivered_delays()) {
            cause.message += &format!(". {delay}");
        }
    }
    cause
}

/// Failed sends stop the load, but a more severe failure gives the reason. The outcome must still show both.
fn explain_early_end(plan: &Plan, evidence: &Evidence, Outcome { cause, figures, .. }: &mut Outcome) {
    let is_listed = figures.violations.iter().any(|violation| violation.invariant == Reason::Unavailable);
    let is_explained = evidence.changes.iter().any(|change| change.explains(Reason::Unavailable));
    if cause.reason.verdict() == Verdict::Failed
        && !is_listed
        && !is_explained
        && !is_overload(plan, evidence)
        && let Some(Miss::Cluster(violation)) = service::unacknowledged(plan, evidence, figures).misses.pop()
    {
        figures.violations.push(violation);
    }
    if let Some(why) = &evidence.load_stopped {
        cause.message += &format!("; {why}");
    }
}

fn cause(plan: &Plan, evidence: &Evidence, figures: &mut Figures) -> Cause {
    let degraded = evidence.degraded.as_ref().map(Violation::cause);
    if evidence.steps.is_empty() {
        figures.violations.extend(evidence.degraded.clone());
        let never_began = || Reason::NothingAcknowledged.because("the load never began");
        return degraded.or(evidence.error.clone()).unwrap_or_else(never_began);
    }
    let assessment = assess::assess(plan, evidence, figures);
    if let Some(error) = evidence.error.as_ref().filter(|error| error.reason == Reason::TopicChanged) {
        // What was read came from another topic.
        figures.offsets.iter_mut().for_each(|offsets| offsets.verified = 0);
        figures.records = Some(evidence.total().records());
        return error.clone();
    }
    let is_explained =
        |violation: &Violation| evidence.changes.iter().any(|change| change.explains(violation.invariant));
    let (explained, proved): (Vec<_>, Vec<_>) = evidence.audit.violations.iter().cloned().partition(is_explained);
    figures.records = Some(evidence.audit.records);
    figures.violations = proved;
    figures.violations.extend(evidence.degraded.clone());
    let cause = integrity_failure(&plan.thresholds, &figures.violations)
        .map(|cause| with_delayed_requests(cause, evidence))
        .map(|cause| with_unsafe_settings(cause, &evidence.unsafe_settings))
        .map(|cause| with_mirror_advice(cause, plan))
        .or(disruptions::failed_command(evidence.disruptions.as_ref()))
        .or(degraded)
        .or_else(|| integrity_failure(&plan.thresholds, &explained))
        .or_else(|| unfinished_audit(evidence))
        .unwrap_or_else(|| with_delayed_requests(service::judge(plan, evidence, assessment, figures), evidence));
    let cause = changes::excuse(&evidence.changes, cause);
    figures.violations.retain(|violation| !is_explained(violation));
    figures.violations.sort_by_key(|violation| violation.invariant == Reason::ClientResent);

    // A client whose sends time out begins a new epoch, which a search causes on purpose.
    if cause.reason.verdict() == Verdict::Failed || is_overload(plan, evidence) {
        return cause;
    }
    over_limit(&plan.thresholds, &figures.violations, Reason::ClientResent).unwrap_or(cause)
}

pub fn not_ruled_out(evidence: &Evidence) -> Option<String> {
    let added = evidence.changes.iter().filter(|change| matches!(change, TopicChange::PartitionsAdded { .. }));
    let all: Vec<_> = evidence.not_ruled_out.iter().cloned().chain(added.map(ToString::to_string)).collect();
    (!all.is_empty()).then(|| all.join("; "))
}

fn with_unsafe_settings(mut cause: Cause, unsafe_settings: &[String]) -> Cause {
    use Reason::{AbortedRead, CommittedOffsetWrong, Corruption, NotFenced, PhantomRecords, UncommittedRead};
    // No setting allows these, so naming one would point away from the cause.
    let is_unrelated = matches!(
        cause.reason,
        AbortedRead | UncommittedRead | NotFenced | CommittedOffsetWrong | Corruption | PhantomRecords
    );
    if !unsafe_settings.is_empty() && !is_unrelated {
        cause.message += &format!(". Kafka's guarantees are weaker with {}", unsafe_settings.join(", "));
    }
    cause
}

fn with_mirror_advice(mut cause: Cause, plan: &Plan) -> Cause {
    if cause.reason == Reason::AbortedRead && plan.read_from().is_some() {
        cause.message += ". A mirror copies aborted records unless its consumer has isolation.level=read_committed";
    }
    cause
}

/// Why the audit does not account for every acknowledged record.
fn unfinished_audit(evidence: &Evidence) -> Option<Cause> {
    let AuditResult { missing, overflowed, records, .. } = evidence.audit;
    if overflowed {
        Some(Reason::TooManyAnomalies.because("the records are broken up in more places than the checker can keep"))
    } else if evidence.error.is_some() {
        evidence.error.clone()
    } else if records.expired > 0 {
        let expired = counted(records.expired, "record");
        Some(Reason::RecordsExpired.because(format!("retention removed {expired} before the audit read them")))
    } else if missing > 0 {
        Some(Reason::AuditIncomplete.because(format!("{} not found yet", counted(missing, "record"))))
    } else {
        None
    }
}
