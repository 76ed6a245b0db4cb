//! A backend for the steps that hit brokers. It stands in for commands and network agents, acts on the in-memory
//! Kafka, and records what it did.

use std::{collections::BTreeMap, ops::Range, sync::Arc, time::Duration};

use crate::{
    api::{
        CommandRun, Peer, TargetBroker,
        network::{AgentReport, AgentStage},
        survey::{BrokerSnapshot, ClusterSnapshot},
    },
    clock::Clock,
    disruption::{AgentState, Backend, Effect, Limits, Operation},
    engine::disruptions::LocalBackend,
    kafka::fake::{Event, FakeKafka},
    plan::{
        Plan,
        disruptions::{Disruption, Impairment},
    },
};

pub const MAX_BROKERS: usize = 2;
/// The programs that a simulated `Command` can name. Only the first has an effect.
pub const STOP: &str = "stop";
pub const DO_NOTHING: &str = "do-nothing";
pub const FAIL: &str = "fail";
/// A fault in force is renewed at each observation, for this long.
const RENEWAL: Duration = Duration::from_millis(150);

/// One injection on one broker.
#[derive(Clone, Debug)]
pub struct Fault {
    pub number: usize,
    pub broker: i32,
    pub operation: Operation,
    /// When it was in force.
    pub span: Range<Duration>,
    /// For a command.
    program: Option<String>,
    report: AgentReport,
}

/// No simulated packet goes to a controller, so a network action on those alone has no effect.
pub fn has_no_effect(step: &Disruption) -> bool {
    step.commands.as_ref().is_some_and(|commands| commands.command[0] != STOP)
        || step.network.is_some_and(|network| !network.from.brokers && !network.from.clients)
}

pub struct SimulatedBrokers {
    kafka: FakeKafka,
    clock: Arc<dyn Clock>,
    steps: Vec<Disruption>,
    topic: String,
    snapshot: ClusterSnapshot,
    observed_at: Duration,
    pub faults: Vec<Fault>,
}

impl SimulatedBrokers {
    pub fn new(kafka: &FakeKafka, clock: Arc<dyn Clock>, plan: &Plan, topic: &str, brokers: i32) -> Self {
        let brokers = (1..=brokers).map(|id| BrokerSnapshot { id, ..BrokerSnapshot::default() }).collect();
        Self {
            kafka: kafka.clone(),
            clock,
            steps: plan.disruptions.iter().flat_map(|plan| plan.steps.clone()).collect(),
            topic: topic.to_owned(),
            snapshot: ClusterSnapshot { brokers, is_complete: true, active_controller: Some(1), ..Default::default() },
            observed_at: Duration::ZERO,
            faults: Vec::new(),
        }
    }

    fn fault(&self, number: usize, target: &TargetBroker) -> Option<&Fault> {
        self.faults.iter().find(|fault| fault.number == number && fault.broker == target.broker)
    }
}

impl Fault {
    /// What the in-memory Kafka does for it, until the next observation.
    fn event(&self) -> Option<Event> {
        let Operation::Network(network) = self.operation else {
            return (self.program.as_deref() == Some(STOP)).then_some(Event::StopBroker(self.broker, RENEWAL));
        };
        Some(match (network.impairment, network.from.brokers, network.from.clients) {
            (_, false, false) => return None,
            (Impairment::Cut, true, _) if network.from.controllers => Event::StopBroker(self.broker, RENEWAL),
            (Impairment::Cut, _, true) => Event::StallWrites(RENEWAL),
            (Impairment::Cut, _, false) => Event::LagFollower(self.broker, RENEWAL),
            (Impairment::Delay(delay), ..) => Event::StallWrites(delay),
            (Impairment::Drop { .. }, ..) => Event::StallReads(RENEWAL / 3),
        })
    }

    /// Counts one more packet for each role.
    fn count(&mut self) {
        let Operation::Network(network) = self.operation else { return };
        let report = &mut self.report;
        report.with_data = BTreeMap::from_iter(network.from.roles().map(|role: Peer| (role, 1)));
        report.selected += 1;
        match network.impairment {
            Impairment::Delay(delay) => {
                (report.delayed, report.total_delay) = (report.selected, report.total_delay + delay)
            }
            Impairment::Cut | Impairment::Drop { .. } => report.dropped += 1,
        }
    }
}

impl LocalBackend for SimulatedBrokers {
    fn observe(&mut self) {
        let now = self.clock.now();
        let since = now - std::mem::replace(&mut self.observed_at, now);
        let mut cluster = self.kafka.cluster();
        for fault in &mut self.faults {
            if !fault.span.contains(&now) {
                fault.report.stage = AgentStage::Ended;
            } else if let Some(event) = fault.event() {
                cluster.start(&self.topic, event);
                fault.count();
            }
        }

        let live = cluster.live_brokers();
        for broker in &mut self.snapshot.brokers {
            broker.is_out_of_sync = !live.contains(&broker.id);
            broker.out_ms += if broker.is_out_of_sync { since.as_millis().max(1) as u64 } else { 0 };
        }
        let partitions = cluster.topics.get(&self.topic).map_or(&[][..], |topic| &topic.partitions);
        self.snapshot.has_topic = !partitions.is_empty();
        self.snapshot.leaders = (0..).zip(partitions.iter().map(|partition| partition.leader().broker)).collect();
    }

    fn carry_out(&mut self, effect: Effect) {
        let now = self.clock.now();
        match effect {
            Effect::Inject { number, step, operation, targets, .. } => {
                let (duration, program) = match operation {
                    Operation::Network(network) => (network.duration, None),
                    Operation::Command => {
                        let step = &self.steps[step];
                        (step.duration, step.commands.as_ref().map(|commands| commands.command[0].clone()))
                    }
                    other => panic!("the simulation has no {other:?}"),
                };
                let report = AgentReport { stage: AgentStage::InForce, ..AgentReport::default() };
                let fault = Fault { number, broker: 0, operation, span: now..now + duration, program, report };
                self.faults.extend(targets.iter().map(|target| Fault { broker: target.broker, ..fault.clone() }));
            }
            Effect::Undo { number, .. } => {
                for fault in self.faults.iter_mut().filter(|fault| fault.number == number) {
                    fault.span.end = fault.span.end.min(now);
                }
            }
            Effect::Mark(_) | Effect::Withdraw { .. } | Effect::HoldRequest(_) | Effect::ReleaseRequest => {}
        }
    }
}

impl Backend for SimulatedBrokers {
    fn limits(&self) -> Limits<'_> {
        let (max_brokers_name, allow_outage_advice) = ("the limit", "");
        Limits {
            cluster: "simulated",
            max_brokers: MAX_BROKERS,
            allow_outage: true,
            max_brokers_name,
            allow_outage_advice,
        }
    }

    fn snapshot(&self) -> Result<&ClusterSnapshot, String> {
        Ok(&self.snapshot)
    }

    fn is_holding(&self, number: usize, target: &TargetBroker) -> bool {
        self.fault(number, target).is_some_and(|fault| fault.report.stage == AgentStage::InForce)
    }

    fn agent_state(&self, number: usize, target: &TargetBroker) -> AgentState<'_> {
        self.fault(number, target).map_or(AgentState::Unknown, |fault| AgentState::Begun(&fault.report))
    }

    fn commands(&self, number: usize) -> Vec<CommandRun> {
        let run = |fault: &Fault| {
            let failure = (fault.program.as_ref()? == FAIL).then(|| "exited with code 1".to_owned());
            Some(CommandRun { broker: fault.broker, failure, ..CommandRun::default() })
        };
        self.faults.iter().filter(|fault| fault.number == number).filter_map(run).collect()
    }
}
