//! The backend for `Command` steps. It sees Kafka through a health probe on the test's own connection.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::{ChildStdin, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use jiff::Timestamp;

use super::executor::{Job, SUBCOMMAND};
use crate::{
    api::{Assignment, Cause, CommandRun, TargetBroker, survey::ClusterSnapshot},
    disruption::{Backend, Effect, Limits},
    engine::{ProbeThread, disruptions::LocalBackend},
    plan::{Plan, disruptions::Disruption},
};

/// What the person who starts the run allows. A manifest cannot allow any of it.
#[derive(clap::Args)]
pub struct Permissions {
    /// Run the programs that a test's Command steps name, as you and on this machine
    #[arg(long)]
    pub allow_commands: bool,
    /// How many brokers Command steps may hit at one time
    #[arg(long, value_name = "N", default_value_t = 1, requires = "allow_commands", value_parser = clap::value_parser!(u16).range(1..))]
    max_brokers: u16,
    /// Let a Command step take a partition below its min ISR, or leave the controllers without a quorum
    #[arg(long, requires = "allow_commands")]
    allow_outage: bool,
}

pub struct CommandBackend<'a> {
    plan: &'a Plan,
    permissions: &'a Permissions,
    probe: ProbeThread,
    executors: Vec<Executor>,
}

/// This process's side of an [executor](super::executor).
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

impl<'a> CommandBackend<'a> {
    pub fn start(plan: &'a Plan, assignment: &Assignment, permissions: &'a Permissions) -> Result<Self, Cause> {
        Ok(Self { plan, permissions, probe: ProbeThread::start(plan, assignment)?, executors: Vec::new() })
    }

    fn job(&self, step: &Disruption, target: &TargetBroker) -> Option<Job> {
        let node = self.probe.last()?.node(target.broker)?;
        Some(Job {
            commands: step.commands.clone()?,
            duration: step.duration,
            broker: node.id,
            host: node.host.clone(),
            rack: node.rack.clone().unwrap_or_default(),
        })
    }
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

impl Backend for CommandBackend<'_> {
    fn limits(&self) -> Limits<'_> {
        Limits {
            cluster: &self.plan.connection.servers,
            max_brokers: self.permissions.max_brokers.into(),
            allow_outage: self.permissions.allow_outage,
            max_brokers_name: "--max-brokers",
            allow_outage_advice: "give --allow-outage",
        }
    }

    fn snapshot(&self) -> Result<&ClusterSnapshot, String> {
        self.probe.recent()
    }

    fn is_holding(&self, number: usize, target: &TargetBroker) -> bool {
        self.executors
            .iter()
            .any(|executor| executor.number == number && executor.broker == target.broker && executor.is_running)
    }

    fn commands(&self, number: usize) -> Vec<CommandRun> {
        let executors = self.executors.iter().filter(|executor| executor.number == number);
        let mut runs: Vec<_> = executors.flat_map(|executor| executor.runs.lock().unwrap().clone()).collect();
        runs.sort_by_key(|run| (run.is_undo, run.broker));
        runs
    }
}

impl LocalBackend for CommandBackend<'_> {
    fn observe(&mut self) {
        self.probe.observe();
        for executor in &mut self.executors {
            executor.is_running = executor.reader.as_ref().is_some_and(|reader| !reader.is_finished());
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match (effect, &self.plan.disruptions) {
            (Effect::Inject { number, step, targets, .. }, Some(plan)) => {
                let jobs: Vec<_> = targets.iter().filter_map(|target| self.job(&plan.steps[step], target)).collect();
                self.executors.extend(jobs.iter().map(|job| Executor::start(number, job)));
            }
            (Effect::Undo { number, .. }, _) => {
                self.executors
                    .iter_mut()
                    .filter(|executor| executor.number == number)
                    .for_each(|executor| executor.input = None);
            }
            _ => {}
        }
    }

    fn await_undone(&mut self) {
        for reader in self.executors.iter_mut().filter_map(|executor| executor.reader.take()) {
            _ = reader.join();
        }
    }
}
