//! What a Job's pod runs. Events go to standard output, and lines for people to standard error.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Context;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::{LogFormat, supervise::Supervisor};
use crate::{
    api::{
        ASSIGNMENT_VARIABLE, Assignment, COMMAND_FILE, COMMAND_FOLDER, Command, Outcome,
        events::{Body, Event, progress_interval},
    },
    coordinator::wire,
    engine::{self, Control, Environment, Target, cleanup},
    judge::Evidence,
    plan::{Plan, spread::Worker},
};

const TERMINATION_MESSAGE: &str = "/dev/termination-log";
/// Keeps the log small enough that the kubelet never rotates it.
const MAX_NOTICES: usize = 1_500;

pub fn assigned() -> anyhow::Result<String> {
    std::env::var(ASSIGNMENT_VARIABLE).context("only the operator's Jobs run this command")
}

fn assignment() -> anyhow::Result<(Assignment, Plan)> {
    super::start_logging(LogFormat::Text, "info");
    let assignment: Assignment = serde_json::from_str(&assigned()?)?;
    let plan = Plan::assigned(&assignment)?;
    Ok((assignment, plan))
}

/// Exits 0 whatever the verdict: a failed test is not a failed pod.
pub fn run() -> anyhow::Result<u8> {
    let mut supervisor = Supervisor::new()?;
    let (assignment, plan) = assignment()?;
    let mut events = EventWriter::new();
    let environment = Environment::new(&plan, &assignment, Target::Real);
    if plan.is_coordinated() {
        let worker = Worker { index: worker_index(&plan)?, of: plan.load.workers };
        let evidence = environment.map_or_else(Evidence::from, |environment| {
            let work = |control: &Control| engine::work(&plan, &assignment, worker, &environment, control);
            supervisor.run(work, |control| events.serve(control))
        });
        return events.emit(Body::Evidence(wire::encode(&evidence))).map(|()| 0);
    }
    let outcome = environment.map_or_else(Outcome::from, |environment| {
        supervisor
            .run(|control| engine::run(&plan, &assignment, &environment, control), |control| events.serve(control))
    });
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

/// Writes a pod's events to its log, and passes the operator's commands on to the engine.
pub struct EventWriter {
    seq: u64,
    began: Instant,
    next_progress: Duration,
    stretch: Option<usize>,
    notices: usize,
}

impl EventWriter {
    pub fn new() -> Self {
        Self { seq: 0, began: Instant::now(), next_progress: Duration::ZERO, stretch: None, notices: 0 }
    }

    pub fn emit(&mut self, body: Body) -> anyhow::Result<()> {
        self.seq += 1;
        Event { seq: self.seq, at: Timestamp::now(), body }.to_lines().iter().try_for_each(|line| super::print(line))
    }

    fn serve(&mut self, control: &Control) {
        let annotation = fs::read_to_string(Path::new(COMMAND_FOLDER).join(COMMAND_FILE)).unwrap_or_default();
        if let Some(command) = Command::from_text(&annotation) {
            control.command(command);
        }
        self.pass_on_notices(control);
        if let Some(evidence) = control.take_report() {
            _ = self.emit(Body::Ready(wire::encode(&evidence)));
        }
        let (age, progress) = (self.began.elapsed(), control.progress());
        if std::mem::replace(&mut self.stretch, progress.stretch) != progress.stretch || age >= self.next_progress {
            self.next_progress = age + progress_interval(age);
            _ = self.emit(Body::Progress(progress));
        }
    }

    fn pass_on_notices(&mut self, control: &Control) {
        for notice in control.take_notices().into_iter().take(MAX_NOTICES - self.notices) {
            self.notices += 1;
            _ = self.emit(Body::Notice(notice));
        }
    }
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
