//! The backend for `Command` steps. It sees Kafka through a health probe on the test's own connection.

use crate::{
    api::{Assignment, Cause, CommandRun, TargetBroker, survey::ClusterSnapshot},
    command::Executors,
    disruption::{Backend, Effect, Limits},
    engine::{ProbeThread, disruptions::LocalBackend},
    plan::Plan,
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
    executors: Executors,
}

impl<'a> CommandBackend<'a> {
    pub fn start(plan: &'a Plan, assignment: &Assignment, permissions: &'a Permissions) -> Result<Self, Cause> {
        Ok(Self { plan, permissions, probe: ProbeThread::start(plan, assignment)?, executors: Executors::default() })
    }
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
        self.executors.is_running(number, target.broker)
    }

    fn commands(&self, number: usize) -> Vec<CommandRun> {
        self.executors.runs(number)
    }
}

impl LocalBackend for CommandBackend<'_> {
    fn observe(&mut self) {
        self.probe.observe();
        self.executors.observe();
    }

    fn carry_out(&mut self, effect: Effect) {
        match (effect, &self.plan.disruptions) {
            (Effect::Inject { number, step, targets, .. }, Some(plan)) => {
                for node in targets.iter().filter_map(|target| self.probe.last()?.node(target.broker)) {
                    self.executors.start(number, &plan.steps[step], node, None);
                }
            }
            (Effect::Undo { number, .. }, _) => self.executors.undo(number),
            _ => {}
        }
    }

    fn await_undone(&mut self) {
        self.executors.await_end();
    }
}
