//! The end of a run: its outcome, its report, and the copy of both in the status.
//!
//! The runners' own result comes before anything that Kubernetes says. Storing the report makes the verdict final.

use jiff::Timestamp;

use super::{disruptions, draft::Draft, failure, leftovers, reaper};
use crate::{
    api::{
        Cause, Outcome, PastRun, Reason, Report, Run, STATUS_VIOLATIONS, Verdict,
        events::{Body, Subject},
    },
    judge::regression,
    operator::{
        archive::Archive,
        observe::{Role, Runner},
    },
    plan::{Invalid, Plan},
    timeline,
};

/// Ends the run with the report that an earlier reconcile stored, if there is one. Returns whether there is.
pub fn adopt_stored_report(draft: &mut Draft) -> bool {
    let Some(report) = &draft.observed.archive.report else { return false };
    draft.run.started_at = report.run.started_at;
    record_outcome(draft, &report.outcome, report.run.finished_at.unwrap_or(draft.now));
    true
}

/// Ends the run if the runners have given a `result`, or never will. Returns whether the run has ended.
pub fn end_if_over(draft: &mut Draft, archive: &Archive, result: Option<Outcome>) -> bool {
    let outcome = match result {
        Some(result) => with_context(draft, result),
        None => {
            let Some(cause) = cause_without_result(draft) else { return false };
            let figures = archive.latest_progress().map(|progress| progress.figures.clone()).unwrap_or_default();
            disruptions::complete(draft, Outcome { cause, figures, leftovers: leftovers::possible(draft) })
        }
    };
    store_report(draft, archive.clone(), outcome);
    true
}

/// Adds what the runner could not know: who stopped it, and what it left if it panicked outside its run.
fn with_context(draft: &Draft, mut result: Outcome) -> Outcome {
    let cause = match result.cause.reason {
        Reason::Interrupted => failure::of_job(draft)
            .or_else(|| failure::pod_removal(draft, only_runner(draft)?))
            .or_else(|| failure::possible_disk_eviction(draft, &result.cause)),
        Reason::Cancelled => failure::cancellation(draft),
        Reason::RunnerFailed if result.figures.cluster.is_none() => {
            result.leftovers = leftovers::possible(draft);
            None
        }
        _ => None,
    };
    Outcome { cause: cause.unwrap_or(result.cause), ..result }
}

fn cause_without_result(draft: &mut Draft) -> Option<Cause> {
    let runner = only_runner(draft);
    if runner.is_some_and(|runner| failure::awaits_last_log(draft, runner)) {
        return None;
    }
    let cause =
        failure::of_job(draft).or_else(|| failure::of_runner(draft, runner?)).or_else(|| failure::before_start(draft));
    if cause.is_some() || draft.role != Role::Reaper {
        return cause;
    }
    let cause = reaper::stuck(draft)?;
    draft.decision.reaped = true;
    Some(cause)
}

/// The failure of one of several workers does not end the run. It goes to the coordinator, as that worker's evidence.
fn only_runner<'a>(draft: &Draft<'a>) -> Option<&'a Runner> {
    if draft.run.workers.is_some() { None } else { draft.observed.runners.first() }
}

fn store_report(draft: &mut Draft, mut archive: Archive, mut outcome: Outcome) {
    let test = &draft.observed.test;
    if let Some(why) = draft.archive_rejection() {
        outcome.cause.message += &format!("; the report was not stored: {why}");
    }
    for violation in outcome.figures.violations.iter().take(STATUS_VIOLATIONS) {
        archive.note(draft.now, Subject::Violation, violation.to_string());
    }
    outcome.figures.timeline = timeline::build(archive.timeline_events().cloned(), &outcome.figures);
    archive.push(draft.now, Body::Result(outcome.brief()));
    archive.report = Some(Report {
        test: test.name().to_owned(),
        run: Run { finished_at: Some(draft.now), ..draft.run.clone() },
        verdict: outcome.verdict(),
        outcome: outcome.clone(),
        spec: draft.run.superseded.is_none().then(|| test.spec.clone()),
    });
    draft.store_archive(&archive);
    record_outcome(draft, &outcome, draft.now);
}

/// Copies a run's final outcome into the status.
pub fn record_outcome(draft: &mut Draft, outcome: &Outcome, finished_at: Timestamp) {
    draft.run.finished_at = Some(finished_at);
    draft.run.reason = None;
    draft.run.message = None;

    let status = &mut draft.decision.status;
    if draft.run.superseded.is_none() {
        status.show_outcome(outcome, draft.now);
        match outcome.verdict() {
            Verdict::Passed => {
                status.last_passed_at = Some(finished_at);
                status.consecutive_failures = None;
                status.consecutive_inconclusive = None;
            }
            Verdict::Failed => {
                *status.consecutive_failures.get_or_insert(0) += 1;
                status.consecutive_inconclusive = None;
            }
            Verdict::Inconclusive => *status.consecutive_inconclusive.get_or_insert(0) += 1,
        }
    }
    status.history.insert(0, PastRun::new(&draft.run, outcome, finished_at));
    leftovers::replace(draft, &outcome.leftovers);

    // The status then shows the limits that the next run will be held to. That run reports any error.
    if let Ok(plan) = draft.plan() {
        _ = update_baseline(draft, &plan);
    }
}

pub fn update_baseline(draft: &mut Draft, plan: &Plan) -> Result<(), Invalid> {
    let status = &mut draft.decision.status;
    status.baseline = regression::learn(plan, status.baseline.as_ref(), &status.history)?;
    Ok(())
}
