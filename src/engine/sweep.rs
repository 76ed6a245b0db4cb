//! A sweep: the load once with no fault, and then once for each cut. The first run that does not pass ends it.

use super::{attempt, context::Context, faults::LOG_LIMIT, site::Site};
use crate::{
    api::{Cause, Figures, Outcome, Reason, SweepFigures, text::counted},
    judge::{integrity_failure, judge},
    kafka::Admin,
    plan::{
        faults::{FaultPlan, ScheduledFault},
        sweep::{self, MAX_CUTS, Trace},
    },
};

pub fn run(context: &Context, admin: &mut Admin, mut site: Site) -> Outcome {
    let mut outcome = judge(context.plan, &attempt::run(context, admin, &site, None));
    if outcome.cause.reason != Reason::Verified {
        outcome.cause.message.insert_str(0, "before any cut: ");
        return outcome;
    }
    let baseline = context.faults.trace();
    let (cuts, mut recovered) = (sweep::cuts(&baseline), Vec::new());
    let swept = match cuts.len() {
        ..=MAX_CUTS => cuts.iter().try_for_each(|shot| {
            let made = cut(context, admin, &mut site, &baseline, shot, &mut outcome.figures);
            // A limit such as maxLost is for the whole sweep.
            let made = made.and_then(|()| {
                integrity_failure(&context.plan.thresholds, &outcome.figures.violations).map_or(Ok(()), Err)
            });
            made.map(|()| recovered.push(shot.clone()))
                .map_err(|cause| cause.reason.because(format!("with {shot}: {}", cause.message)))
        }),
        _ => Err(Reason::SweepUnsound
            .because(format!("the load needs more than the limit of {MAX_CUTS} cuts: lower spec.load.records"))),
    };
    let covered = swept
        .and_then(|()| sweep::check_coverage(&baseline, &recovered).map_err(|gap| Reason::SweepUnsound.because(gap)));
    let figures = SweepFigures {
        operations: sweep::operations(&baseline),
        cuts: cuts.len() as u64,
        recovered: recovered.len() as u64,
    };
    let passed =
        || Reason::Verified.because(format!("the load recovered from each of {}", counted(figures.cuts, "cut")));
    outcome.cause = covered.err().unwrap_or_else(passed);
    outcome.figures.faults.get_or_insert_default().sweep = Some(figures);
    outcome
}

fn cut(
    context: &Context,
    admin: &mut Admin,
    site: &mut Site,
    baseline: &Trace,
    shot: &ScheduledFault,
    total: &mut Figures,
) -> Result<(), Cause> {
    let context = context.again(context.plan).under(FaultPlan { once: vec![shot.clone()], ..FaultPlan::default() });
    site.start_again(&context, admin)?;
    let Outcome { cause, figures, .. } = judge(context.plan, &attempt::run(&context, admin, site, None));
    // A cut may abort the only transaction that was to commit. The audit has then shown that none of it is read.
    let is_all_aborted =
        cause.reason == Reason::NothingAcknowledged && figures.records.is_some_and(|it| it.aborted == it.sent);
    add(total, figures);
    if cause.reason != Reason::Verified && !is_all_aborted {
        return Err(cause);
    }
    sweep::check_cut(baseline, shot.point, &context.faults.trace())
        .map_err(|problem| Reason::SweepUnsound.because(problem))
}

/// Counts add up. Speeds stay those of the run with no fault.
fn add(total: &mut Figures, run: Figures) {
    *total.records.get_or_insert_default() += run.records.unwrap_or_default();
    if let Some((total, run)) = total.transactions.as_mut().zip(run.transactions) {
        *total += run;
    }
    if let Some((total, run)) = total.faults.as_mut().zip(run.faults) {
        total.fired += run.fired;
        total.log.extend(run.log);
        total.log.truncate(LOG_LIMIT);
    }
    for (total, run) in total.offsets.iter_mut().zip(run.offsets) {
        (total.end, total.acked, total.verified) = (run.end, total.acked + run.acked, total.verified + run.verified);
    }
    total.violations.extend(run.violations);
}
