//! The pods of a run's Job and of its clean-up Job. Events go to standard output, and lines for people to standard error.

use std::fs;

use anyhow::Context;
use serde::Serialize;
use serde_json::json;

use super::events::{self, EventWriter};
use crate::{
    api::{Assignment, Outcome, events::Body},
    cli::shared::{
        process::{LogFormat, start_logging},
        supervise::Supervisor,
    },
    coordinator::wire,
    engine::{self, Control, Environment, Target, cleanup},
    judge::Evidence,
    plan::{Plan, spread::Worker},
    sandbox::{self, Installation},
};

const TERMINATION_MESSAGE: &str = "/dev/termination-log";

fn assignment() -> anyhow::Result<(Assignment, Plan)> {
    start_logging(LogFormat::Text, "info");
    let assignment = events::assignment()?;
    let plan = Plan::assigned(&assignment)?;
    Ok((assignment, plan))
}

/// Exits 0 whatever the verdict: a failed test is not a failed pod.
pub fn run() -> anyhow::Result<u8> {
    let mut supervisor = Supervisor::new()?;
    let (assignment, plan) = assignment()?;
    let mut events = EventWriter::new();
    let environment = || Environment::new(&plan, &assignment, Target::Real);
    if plan.is_coordinated() {
        let worker = Worker { index: worker_index(&plan)?, of: plan.load.workers };
        let evidence = environment().map_or_else(Evidence::from, |environment| {
            let work = |control: &Control| engine::work(&plan, &assignment, worker, &environment, control);
            supervisor.run(work, |control| events.exchange(control))
        });
        return events.emit(Body::Evidence(wire::encode(&evidence))).map(|()| 0);
    }
    let run = |control: &Control| match plan.sandbox {
        Some(_) => sandbox::run(&plan, &assignment, &Installation::image(), control),
        None => environment()
            .map_or_else(Outcome::from, |environment| engine::run(&plan, &assignment, &environment, control)),
    };
    let outcome = supervisor.run(run, |control| events.exchange(control));
    tracing::info!("{} ({}): {}", outcome.verdict(), outcome.cause.reason, outcome.cause.message);
    leave_message(&outcome.brief());
    events.emit(Body::Result(outcome)).map(|()| 0)
}

fn worker_index(plan: &Plan) -> anyhow::Result<u32> {
    if plan.load.workers == 1 {
        return Ok(0);
    }
    Ok(std::env::var("JOB_COMPLETION_INDEX").context("a worker needs its index")?.parse()?)
}

pub fn clean_up() -> anyhow::Result<u8> {
    let (assignment, plan) = assignment()?;
    let remaining = match Environment::new(&plan, &assignment, Target::Real) {
        Ok(environment) => cleanup::after_workers(&plan, &assignment, &environment),
        Err(_) => assignment.leftovers,
    };
    leave_message(&remaining);
    Ok(0)
}

fn leave_message(message: &impl Serialize) {
    if let Err(error) = fs::write(TERMINATION_MESSAGE, json!(message).to_string()) {
        tracing::warn!("no termination message was written: {error}");
    }
}
