//! Starts and follows the executors of `Command` steps.
//!
//! Each target of an injection gets an executor: a second `kafkatest` process, in a session of its own, that runs the
//! step's `command` and then its `undo`. The executor undoes at once when its standard input closes. So one mechanism
//! serves a released `overlap`, Ctrl-C, a closed terminal, a panic, and SIGKILL of the run.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::{ChildStdin, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::Duration,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    api::{CommandRun, survey::BrokerSnapshot},
    plan::disruptions::{Commands, Disruption},
};

/// The hidden subcommand that starts an executor.
pub const SUBCOMMAND: &str = "execute-step";

/// What an executor reads.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub commands: Commands,
    /// The time from the end of `command` to the start of `undo`.
    pub duration: Duration,
    pub broker: i32,
    pub host: String,
    pub rack: String,
    /// The process of a sandbox's node.
    pub pid: Option<i32>,
}

#[derive(Default)]
pub struct Executors(Vec<Executor>);

impl Executors {
    /// Does nothing for a step with no commands.
    pub fn start(&mut self, number: usize, step: &Disruption, node: &BrokerSnapshot, pid: Option<i32>) {
        let Some(commands) = step.commands.clone() else { return };
        let (host, rack) = (node.host.clone(), node.rack.clone().unwrap_or_default());
        self.0.push(Executor::start(
            number,
            &Job { commands, duration: step.duration, broker: node.id, host, rack, pid },
        ));
    }

    pub fn observe(&mut self) {
        for executor in &mut self.0 {
            executor.is_running = executor.reader.as_ref().is_some_and(|reader| !reader.is_finished());
        }
    }

    pub fn is_running(&self, number: usize, broker: i32) -> bool {
        self.0.iter().any(|executor| executor.number == number && executor.broker == broker && executor.is_running)
    }

    /// The commands of this injection that have ended.
    pub fn runs(&self, number: usize) -> Vec<CommandRun> {
        let executors = self.0.iter().filter(|executor| executor.number == number);
        let mut runs: Vec<_> = executors.flat_map(|executor| executor.runs.lock().unwrap().clone()).collect();
        runs.sort_by_key(|run| (run.is_undo, run.broker));
        runs
    }

    pub fn undo(&mut self, number: usize) {
        self.0.iter_mut().filter(|executor| executor.number == number).for_each(|executor| executor.input = None);
    }

    pub fn await_end(&mut self) {
        for reader in self.0.iter_mut().filter_map(|executor| executor.reader.take()) {
            _ = reader.join();
        }
    }
}

/// This process's side of an executor.
struct Executor {
    number: usize,
    broker: i32,
    /// Dropping it has the executor undo its command.
    input: Option<ChildStdin>,
    runs: Arc<Mutex<Vec<CommandRun>>>,
    /// Reads the executor's reports until the executor has ended.
    reader: Option<JoinHandle<()>>,
    /// Whether it was running at the last observation.
    is_running: bool,
}

impl Executor {
    fn start(number: usize, job: &Job) -> Self {
        let mut executor =
            Self { number, broker: job.broker, input: None, runs: Arc::default(), reader: None, is_running: true };
        if let Err(error) = executor.spawn(job) {
            executor.runs.lock().unwrap().push(failed(job.broker, false, format!("could not start: {error}")));
        }
        executor
    }

    fn spawn(&mut self, job: &Job) -> io::Result<()> {
        let mut command = Command::new(std::env::current_exe()?);
        let mut child = command.arg(SUBCOMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().expect("its output is piped"));
        let input = self.input.insert(child.stdin.take().expect("its input is piped"));
        let (runs, broker, has_undo) = (self.runs.clone(), job.broker, job.commands.undo.is_some());
        self.reader = Some(thread::spawn(move || {
            for run in output.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
                runs.lock().unwrap().push(run);
            }
            if !child.wait().is_ok_and(|status| status.success()) {
                runs.lock().unwrap().push(failed(
                    broker,
                    has_undo,
                    "did not finish, since the process that runs it was killed".into(),
                ));
            }
        }));
        writeln!(input, "{}", serde_json::json!(job))
    }
}

fn failed(broker: i32, is_undo: bool, failure: String) -> CommandRun {
    CommandRun { broker, is_undo, started_at: Timestamp::now(), failure: Some(failure), ..CommandRun::default() }
}
