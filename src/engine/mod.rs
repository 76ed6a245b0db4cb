//! One run, from plan to outcome: prepare, produce and read live, audit, judge, clean up.
//!
//! Every wait has a limit and heeds [`Control`]. Trouble becomes a [`Cause`], which the judge weighs; it is never
//! taken for loss.

mod attempt;
mod audit;
mod backlog;
mod blame;
mod books;
mod brokers;
pub mod cleanup;
mod context;
mod control;
mod expiry;
mod faults;
mod flight;
mod follower;
mod group;
mod hanging;
mod history;
mod link;
mod live;
pub mod lookout;
mod markers;
mod meter;
mod monitor;
mod offsets;
mod operations;
mod pace;
mod pauses;
mod payload;
mod preflight;
mod processor;
mod recent;
mod replicas;
mod send;
mod setup;
mod site;
mod starvation;
mod stretches;
mod sweep;
mod threads;
mod topic;
mod usage;
mod watch;
mod windows;

use std::{
    panic::{self, AssertUnwindSafe},
    thread,
    time::Duration,
};

use context::Context;
pub use control::Control;
use jiff::Timestamp;
use site::Site;
pub use threads::panicked;

use crate::{
    api::{Assignment, Cause, Figures, Order, Outcome, Reason},
    judge::{self, Evidence},
    kafka::Admin,
    plan::{Plan, spread::Worker},
};

/// Whether the cluster is real, or the in-process broker, whose topic exists already and which has no administration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Real,
    Embedded,
}

/// The whole of a run that has one worker.
pub fn run(plan: &Plan, assignment: &Assignment, target: Target, control: &Control) -> Outcome {
    Context::new(plan, assignment, target, Worker::LONE, control).map_or_else(Outcome::from, run_alone)
}

/// Does all that a run does before its load, and cleans up.
pub fn check(plan: &Plan, assignment: &Assignment, control: &Control) -> Outcome {
    let context = Context::new(plan, assignment, Target::Real, Worker::LONE, control);
    context.map_or_else(Outcome::from, |mut context| {
        context.only_checks = true;
        run_alone(context)
    })
}

fn run_alone(context: Context) -> Outcome {
    let (target, control, began) = (context.target, context.control, usage::Usage::now());
    let (mut admin, mut evidence) = (Admin::new(&context.cluster), Evidence::default());
    // A panic must not skip the clean-up.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| run_to_verdict(&context, &mut admin, &mut evidence)));
    let mut outcome = outcome.unwrap_or_else(|_| panicked().into());
    outcome.figures.cluster = evidence.cluster;
    if let Some(details) = &mut outcome.figures.details {
        details.began_at = context.first_load_at();
        details.cpu_seconds = Some(usage::Usage::now().cpu.saturating_sub(began.cpu).as_secs_f64());
    }
    if target == Target::Real {
        control.show(Reason::CleaningUp, "removing the run's topic and group");
        cleanup::after_run(&context, &mut admin, &mut outcome);
    }
    outcome
}

fn run_to_verdict(context: &Context, admin: &mut Admin, evidence: &mut Evidence) -> Outcome {
    let plan = context.plan;
    match prepare(context, admin, evidence) {
        Err(cause) => {
            let violations = evidence.degraded.take().into_iter().collect();
            Outcome { figures: Figures { violations, ..Figures::default() }, ..cause.into() }
        }
        Ok(site) if context.only_checks => {
            let halt = attempt::run(context, admin, &site, None).halt;
            let cause =
                halt.unwrap_or(Reason::Verified.because("it connects, logs in, and has its topic and its rights"));
            Outcome { figures: Figures { not_ruled_out: site.not_ruled_out(), ..Figures::default() }, ..cause.into() }
        }
        Ok(site) if plan.is_sweep() => sweep::run(context, admin, site),
        Ok(mut site) => {
            while let Some(order) = judge::next_order(plan, evidence, Timestamp::now()) {
                evidence.then(carry_out(context, admin, &mut site, order));
            }
            judge::judge(plan, evidence)
        }
    }
}

/// One of several workers. The operator steers it through `control`, judges, and cleans up.
pub fn work(plan: &Plan, assignment: &Assignment, worker: Worker, control: &Control) -> Evidence {
    let context = match Context::new(plan, assignment, Target::Real, worker, control) {
        Ok(context) => context,
        Err(cause) => return cause.into(),
    };
    let (mut admin, mut evidence) = (Admin::new(&context.cluster), Evidence::default());
    let worked = prepare(&context, &mut admin, &mut evidence).and_then(|mut site| {
        control.report_ready(Evidence::default());
        while let Some(order) = await_order(&context, evidence.steps.len() + 1)? {
            let step = carry_out(&context, &mut admin, &mut site, order);
            let brief = step.brief();
            evidence.then(step);
            if plan.trials().is_none() || evidence.halt.is_some() {
                break;
            }
            control.report_ready(brief);
        }
        Ok(())
    });
    Evidence { halt: evidence.halt.take().or(worked.err()), ..evidence }
}

fn prepare(context: &Context, admin: &mut Admin, evidence: &mut Evidence) -> Result<Site, Cause> {
    let mut cluster = evidence.cluster.insert(preflight::reach(context, admin, &context.cluster)?).clone();
    context.control.show_figures(Figures { cluster: evidence.cluster.clone(), ..Figures::default() });
    if context.plan.read_from().is_some() {
        preflight::reach(context, admin, &context.read_cluster)?;
    }
    let health = brokers::before_load(context, admin, evidence)?.health;
    // A broker may have come back in the meantime.
    cluster.brokers = cluster.brokers.max(health.listed);
    evidence.cluster = Some(cluster);
    Site::prepare(context, admin, &health)
}

fn carry_out(context: &Context, admin: &mut Admin, site: &mut Site, order: Order) -> Evidence {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let plan = context.plan.for_step(order.step).on_cores(cores, site.read.len());
    let context = context.again(&plan);
    match (order.number > 1).then(|| site.start_again(&context, admin)) {
        Some(Err(cause)) => cause.into(),
        _ => attempt::run(&context, admin, site, Some(order)),
    }
}

/// `None` if there will be no more.
fn await_order(context: &Context, number: usize) -> Result<Option<Order>, Cause> {
    context.control.show(Reason::Preparing, "waiting for the other workers");
    while !context.control.should_finish() {
        context.go_on("waiting for the other workers")?;
        match context.control.latest_order() {
            Some(order) if order.number == number => return Ok(Some(order)),
            _ => thread::sleep(Duration::from_millis(20)),
        }
    }
    Ok(None)
}
