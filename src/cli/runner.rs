//! What a Job's pod runs. Events go to standard output, and lines for people to standard error.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Context;
use jiff::Timestamp;
use serde::Serialize;

use super::{LogFormat, supervise::Supervisor};
use crate::{
    api::{
        ASSIGNMENT_VARIABLE, Assignment, COMMAND_FILE, COMMAND_FOLDER, Command, Reason,
        events::{Body, Event, progress_interval},
    },
    engine::{self, Target, cleanup},
    plan::Plan,
};

const TERMINATION_MESSAGE: &str = "/dev/termination-log";

fn assignment() -> anyhow::Result<(Assignment, Plan)> {
    super::start_logging(LogFormat::Text, "info");
    let json = std::env::var(ASSIGNMENT_VARIABLE).context("only the operator's Jobs run this command")?;
    let assignment: Assignment = serde_json::from_str(&json)?;
    let plan = Plan::new(&assignment.spec)?;
    Ok((assignment, plan))
}

/// Exits 0 whatever the verdict: a failed test is not a failed pod.
pub fn run() -> anyhow::Result<u8> {
    let mut supervisor = Supervisor::new()?;
    let (assignment, plan) = assignment()?;
    let mut seq = 0;
    let mut emit = |body| {
        seq += 1;
        Event { seq, at: Timestamp::now(), body }.to_lines().iter().try_for_each(|line| super::print(line))
    };
    let (began, command_file) = (Instant::now(), Path::new(COMMAND_FOLDER).join(COMMAND_FILE));
    let mut next_event = Duration::ZERO;
    let outcome = supervisor.run(
        |control| engine::run(&plan, &assignment, Target::Real, control),
        |control| {
            match Command::from_word(&fs::read_to_string(&command_file).unwrap_or_default()) {
                Some(Command::Cancel) => control.stop(Reason::Cancelled.because("the run was cancelled")),
                Some(Command::Finish) => control.finish(),
                None => {}
            }
            let age = began.elapsed();
            if age >= next_event {
                next_event = age + progress_interval(age);
                _ = emit(Body::Progress(control.progress()));
            }
        },
    );
    tracing::info!("{} ({}): {}", outcome.verdict(), outcome.cause.reason, outcome.cause.message);
    leave_message(&outcome.brief());
    emit(Body::Result(outcome)).map(|()| 0)
}

pub fn clean_up() -> anyhow::Result<u8> {
    let (assignment, plan) = assignment()?;
    leave_message(&cleanup::after_crash(&plan, &assignment));
    Ok(0)
}

fn leave_message(message: &impl Serialize) {
    if let Err(error) = fs::write(TERMINATION_MESSAGE, serde_json::json!(message).to_string()) {
        tracing::warn!("no termination message was written: {error}");
    }
}
