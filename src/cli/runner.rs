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
        ASSIGNMENT_VARIABLE, Assignment, COMMAND_FILE, COMMAND_FOLDER, Command, Reason, SECRETS_FOLDER,
        events::{Body, Event, progress_interval},
        survey::Inquiry,
    },
    engine::{self, Control, Target, cleanup, lookout::Lookout},
    kafka::access::Access,
    plan::{Connection, Plan, spread::Worker},
};

const TERMINATION_MESSAGE: &str = "/dev/termination-log";
/// Keeps the log small enough that the kubelet never rotates it.
const MAX_NOTICES: usize = 1_500;
const PROBE_PATIENCE: Duration = Duration::from_secs(120);

fn assigned() -> anyhow::Result<String> {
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
    let mut line = Line::new();
    if plan.load.workers > 1 {
        let index = std::env::var("JOB_COMPLETION_INDEX").context("a worker needs its index")?.parse()?;
        let worker = Worker { index, of: plan.load.workers };
        let evidence =
            supervisor.run(|control| engine::work(&plan, &assignment, worker, control), |control| line.serve(control));
        return line.emit(Body::Evidence(json!(evidence))).map(|()| 0);
    }
    let outcome =
        supervisor.run(|control| engine::run(&plan, &assignment, Target::Real, control), |control| line.serve(control));
    tracing::info!("{} ({}): {}", outcome.verdict(), outcome.cause.reason, outcome.cause.message);
    leave_message(&outcome.brief());
    line.emit(Body::Result(outcome)).map(|()| 0)
}

/// The runner's end of its line to the operator.
struct Line {
    seq: u64,
    began: Instant,
    next_progress: Duration,
    stretch: Option<usize>,
    notices: usize,
}

impl Line {
    fn new() -> Self {
        Self { seq: 0, began: Instant::now(), next_progress: Duration::ZERO, stretch: None, notices: 0 }
    }

    fn emit(&mut self, body: Body) -> anyhow::Result<()> {
        self.seq += 1;
        Event { seq: self.seq, at: Timestamp::now(), body }.to_lines().iter().try_for_each(|line| super::print(line))
    }

    fn serve(&mut self, control: &Control) {
        match Command::from_text(&fs::read_to_string(Path::new(COMMAND_FOLDER).join(COMMAND_FILE)).unwrap_or_default())
        {
            Some(Command::Cancel) => control.stop(Reason::Cancelled.because("the run was cancelled")),
            Some(Command::Finish) => control.finish(),
            Some(Command::Step(order)) => control.order(order),
            Some(Command::Mark(mark)) => control.mark(mark),
            None => {}
        }
        self.pass_on_notices(control);
        if let Some(evidence) = control.take_ready() {
            _ = self.emit(Body::Ready(json!(evidence)));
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

/// What the guard's probe runs. It ends when the run's topic has gone, which is how it learns of a deleted test.
pub fn survey() -> anyhow::Result<u8> {
    let inquiry: Inquiry = serde_json::from_str(&assigned()?)?;
    let access = Access::load(&Connection::new("cluster", &inquiry.cluster)?, Some(SECRETS_FOLDER.as_ref()));
    let (mut lookout, mut line) = (Lookout::new(inquiry, access.map_err(anyhow::Error::msg)?), Line::new());
    let watch = |control: &Control| {
        let mut topic_seen_at = Instant::now();
        while control.stopped().is_none() && topic_seen_at.elapsed() < PROBE_PATIENCE {
            let (began, sighting) = (Instant::now(), lookout.look());
            if sighting.has_topic {
                topic_seen_at = began;
            }
            _ = line.emit(Body::Sighting(sighting));
            // Describing a large cluster is work for its brokers.
            std::thread::sleep((began.elapsed() * 4).clamp(Duration::from_millis(250), Duration::from_secs(1)));
        }
        Reason::Cancelled.because("the run is over")
    };
    Supervisor::new()?.run(watch, |_| {});
    Ok(0)
}

pub fn clean_up() -> anyhow::Result<u8> {
    let (assignment, plan) = assignment()?;
    leave_message(&cleanup::after_crash(&plan, &assignment));
    Ok(0)
}

fn leave_message(message: &impl Serialize) {
    if let Err(error) = fs::write(TERMINATION_MESSAGE, json!(message).to_string()) {
        tracing::warn!("no termination message was written: {error}");
    }
}
