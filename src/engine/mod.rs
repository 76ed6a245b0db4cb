//! One run, from plan to outcome: prepare, produce and read live, audit, judge, clean up.
//!
//! Every wait has a limit and heeds [`Control`]. Trouble becomes a [`Cause`], which the judge weighs; it is never
//! taken for loss.

mod attempt;
mod audit;
mod books;
pub mod cleanup;
mod context;
mod faults;
mod flight;
mod group;
mod link;
mod live;
mod operations;
mod pace;
mod payload;
mod processor;
mod send;
mod site;
mod sweep;
mod topic;

use context::Context;
pub use context::Control;
use site::Site;

use crate::{
    api::{Assignment, Cause, Figures, Outcome, Reason},
    judge,
    kafka::Admin,
    plan::Plan,
};

/// Whether the cluster is real, or the in-process broker, whose topic exists already and which has no administration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Real,
    Embedded,
}

pub fn run(plan: &Plan, assignment: &Assignment, target: Target, control: &Control) -> Outcome {
    let context = Context::new(plan, assignment, target, control);
    let mut admin = Admin::new(&context.cluster);
    let cluster = site::reach(&context, &mut admin);
    let tested = cluster.clone().and_then(|cluster| test(&context, &mut admin, cluster.brokers));
    let outcome = tested.unwrap_or_else(Outcome::from);
    let mut outcome = Outcome { figures: Figures { cluster: cluster.ok(), ..outcome.figures }, ..outcome };
    if target == Target::Real {
        control.show(Reason::CleaningUp, "removing the run's topic and group");
        outcome.leftovers = cleanup::after_run(&context, &mut admin, &outcome);
    }
    outcome
}

fn test(context: &Context, admin: &mut Admin, brokers: usize) -> Result<Outcome, Cause> {
    let site = Site::prepare(context, admin, brokers)?;
    Ok(match context.plan.faults.sweep {
        true => sweep::run(context, admin, site),
        false => judge::judge(context.plan, &attempt::run(context, admin, &site)),
    })
}
