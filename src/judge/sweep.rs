//! A fault sweep: the load once with no fault, and then once for each fault at each of its injection points. The first
//! case that does not pass ends the sweep.

use super::{
    evidence::{Evidence, add_later_offsets},
    integrity::integrity_failure,
    verdict::judge_load,
};
use crate::{
    api::{Cause, Outcome, Reason, SweepFigures, Violation, text::counted},
    plan::{
        Plan,
        faults::{FaultPlan, ScheduledFault},
        sweep::{self, MAX_CASES, Trace},
    },
};

fn trace(evidence: &Evidence) -> &Trace {
    evidence.faults.as_ref().map_or(&[], |faults| &faults.trace)
}

fn only(fault: &ScheduledFault) -> FaultPlan {
    FaultPlan { once: vec![fault.clone()], ..FaultPlan::default() }
}

pub fn faults_of_case(evidence: &Evidence, index: usize) -> FaultPlan {
    only(&sweep::cases(trace(evidence))[index])
}

/// The index of the next case, unless the last one has decided the sweep.
pub fn next_case(plan: &Plan, evidence: &Evidence) -> Option<usize> {
    let faults = sweep::cases(trace(evidence));
    let done = evidence.sweep_cases.len();
    let has_passed = match evidence.sweep_cases.last() {
        None => judge_load(plan, evidence).cause.reason == Reason::Verified,
        Some(case) => {
            let loads = [evidence].into_iter().chain(&evidence.sweep_cases);
            let violations: Vec<_> = loads.flat_map(|load| load.audit.violations.clone()).collect();
            let outcome = judge_case(plan, &faults[done - 1], case);
            check_case(plan, evidence, &faults[done - 1], (case, &outcome), &violations).is_ok()
        }
    };
    (has_passed && done < faults.len() && faults.len() <= MAX_CASES).then_some(done)
}

/// Counts add up over all cases. Speeds are those of the load with no fault.
pub(super) fn judge(plan: &Plan, evidence: &Evidence) -> Outcome {
    let Outcome { cause, mut figures, .. } = judge_load(plan, evidence);
    if cause.reason != Reason::Verified {
        let has_only_baseline = !evidence.steps.is_empty() && evidence.sweep_cases.is_empty();
        let when = if has_only_baseline { "before any fault: " } else { "" };
        return Outcome { figures, ..cause.reason.because(format!("{when}{}", cause.message)).into() };
    }
    let faults = sweep::cases(trace(evidence));
    let mut all_fired = evidence.faults.clone().unwrap_or_default();
    let mut recovered = Vec::new();
    let mut failure = (faults.len() > MAX_CASES).then(|| {
        let problem = format!("the load needs more than the limit of {MAX_CASES} cases: lower spec.load.records");
        Reason::SweepUnsound.because(problem)
    });
    for (fault, case) in faults.iter().zip(&evidence.sweep_cases) {
        let outcome = judge_case(plan, fault, case);
        *figures.records.get_or_insert_default() += outcome.figures.records.unwrap_or_default();
        if let (Some(all), Some(more)) = (&mut figures.transactions, outcome.figures.transactions) {
            *all += more;
        }
        add_later_offsets(&mut figures.offsets, outcome.figures.offsets.clone());
        figures.violations.extend(outcome.figures.violations.clone());
        if let Some(fired) = case.faults.clone() {
            all_fired.merge(fired);
        }
        match check_case(plan, evidence, fault, (case, &outcome), &figures.violations) {
            Ok(()) => recovered.push(fault.clone()),
            Err(cause) => {
                failure = Some(cause.reason.because(format!("with {fault}: {}", cause.message)));
                break;
            }
        }
    }
    let gap = sweep::check_coverage(trace(evidence), &recovered).err().map(|gap| Reason::SweepUnsound.because(gap));
    let passed =
        Reason::Verified.because(format!("the load recovered from each of {}", counted(faults.len() as u64, "fault")));
    figures.faults.insert(all_fired.figures()).sweep = Some(SweepFigures {
        operations: sweep::operations(trace(evidence)),
        cuts: faults.len() as u64,
        recovered: recovered.len() as u64,
    });
    Outcome { figures, ..failure.or(gap).unwrap_or(passed).into() }
}

fn judge_case(plan: &Plan, fault: &ScheduledFault, case: &Evidence) -> Outcome {
    judge_load(&Plan { faults: only(fault), ..plan.clone() }, case)
}

/// `violations` are those of the whole sweep so far, since a limit such as `maxLost` is for all of it.
fn check_case(
    plan: &Plan,
    baseline: &Evidence,
    fault: &ScheduledFault,
    (case, outcome): (&Evidence, &Outcome),
    violations: &[Violation],
) -> Result<(), Cause> {
    // A fault may abort the only transaction that was to commit. The audit has then shown that none of it is visible.
    let is_all_aborted = outcome.cause.reason == Reason::NothingAcknowledged
        && outcome.figures.records.is_some_and(|records| records.aborted == records.sent);
    if outcome.cause.reason != Reason::Verified && !is_all_aborted {
        return Err(outcome.cause.clone());
    }
    sweep::check_case(trace(baseline), fault.point, trace(case))
        .map_err(|problem| Reason::SweepUnsound.because(problem))?;
    integrity_failure(&plan.thresholds, violations).map_or(Ok(()), Err)
}
