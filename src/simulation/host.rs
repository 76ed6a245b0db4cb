//! Sets a scenario's cluster up, and runs the engine on it.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::{
    brokers::{Fault, SimulatedBrokers},
    scenario::Scenario,
};
use crate::{
    api::{Assignment, Leftover, LeftoverKind, Outcome, Run},
    clock::{
        self, Clock, Signal, Task,
        simulated::{Hang, Limits, SimulatedClock},
    },
    coordinator::{self, WorkerState},
    engine::{self, Control, Environment, Machine, Target},
    judge::Evidence,
    kafka::{
        Clients, NewTopic,
        fake::{FakeKafka, Mirror},
    },
    plan::{Plan, names, spread::Worker},
};

/// Another application's topic, with a replica on every broker.
pub const BYSTANDER_TOPIC: &str = "orders";

/// How often the workers' reports are read.
const RECONCILE_INTERVAL: Duration = Duration::from_millis(100);

pub struct Finished {
    pub scenario: Scenario,
    pub plan: Plan,
    pub assignment: Assignment,
    pub kafka: FakeKafka,
    pub outcome: Result<Outcome, Hang>,
    pub steps: u64,
    /// What the disruptions did to brokers.
    pub faults: Vec<Fault>,
    pub ended_at: Duration,
}

#[derive(Debug)]
struct IdleMachine;

impl Machine for IdleMachine {}

/// A run of one worker is hosted as the CLI hosts it, and any other as the operator does.
pub fn run(scenario: Scenario) -> Finished {
    simulate(scenario, |plan, assignment, environment, brokers, controls| match controls {
        [only] => engine::run_disrupted(plan, assignment, environment, brokers, only),
        _ => operate(plan, assignment, environment, brokers, controls, |_| {}),
    })
}

/// Each worker's evidence is changed before it is judged.
pub fn run_and_edit(scenario: Scenario, edit: impl Fn(&mut Evidence)) -> Finished {
    simulate(scenario, |plan, assignment, environment, brokers, controls| {
        operate(plan, assignment, environment, brokers, controls, edit)
    })
}

fn simulate(
    scenario: Scenario,
    host: impl FnOnce(&Plan, &Assignment, &Environment, &mut SimulatedBrokers, &[Control]) -> Outcome,
) -> Finished {
    fastrand::seed(scenario.seed);
    let clock = SimulatedClock::new(scenario.seed, Limits::default());
    scenario.pause.clone().into_iter().for_each(|span| clock.pause(span));
    let plan = Plan { baseline: scenario.baseline.clone(), ..Plan::new(&scenario.spec).unwrap() };
    let run = Run { number: 1, id: format!("{:016x}", fastrand::u64(..)), ..Run::default() };
    let run = names::name_run(run, &plan, "simulated", clock.wall_time());
    let assignment = Assignment::new(&run, &scenario.spec, Vec::new());
    let kafka = FakeKafka::new(clock.clone(), scenario.settings);
    set_up(&kafka, &scenario, &plan, &assignment);

    let clients: Arc<dyn Clients> = Arc::new(kafka.clone());
    let environment = Environment {
        clock: clock.clone(),
        machine: Arc::new(IdleMachine),
        target: Target::Real,
        cluster: clients.clone(),
        read_cluster: clients,
    };
    let controls: Vec<_> = (0..plan.load.workers).map(|_| Control::default()).collect();
    let ended = Signal::default();
    let mut brokers = SimulatedBrokers::new(&kafka, clock.clone(), &plan, &assignment.topic, scenario.settings.brokers);
    let outcome = clock.run(|| {
        clock::scope(&*clock, |threads| {
            let _ended = ended.raise_on_drop();
            if let Some((time, command)) = scenario.command {
                let (clock, ended, controls) = (&clock, &ended, &controls);
                threads.spawn("user", move || {
                    clock.wait(ended, time);
                    controls.iter().for_each(|control| control.command(command));
                });
            }
            host(&plan, &assignment, &environment, &mut brokers, &controls)
        })
    });
    Finished {
        scenario,
        plan,
        assignment,
        kafka,
        outcome,
        steps: clock.steps(),
        faults: brokers.faults,
        ended_at: clock.now(),
    }
}

fn set_up(kafka: &FakeKafka, scenario: &Scenario, plan: &Plan, assignment: &Assignment) {
    let (mut cluster, config, brokers) = (kafka.cluster(), BTreeMap::new(), scenario.settings.brokers as u32);
    let bystander = NewTopic {
        name: BYSTANDER_TOPIC,
        partitions: 1,
        replication_factor: Some(brokers),
        config: &config,
        replicas: &[],
        validate_only: false,
    };
    cluster.create_topic(&bystander).unwrap();
    let mut audited = &assignment.topic;
    if let Some(read_from) = plan.read_from() {
        let (partitions, delay) = scenario.mirror;
        audited = &read_from.topic;
        cluster.create_topic(&NewTopic { name: audited, partitions, ..bystander }).unwrap();
        cluster.add_mirror(Mirror { source: assignment.topic.clone(), destination: audited.clone(), delay });
    }
    for &(after_records, event) in &scenario.events {
        match after_records {
            Some(records) => cluster.schedule(audited, records, event),
            None => cluster.start(audited, event),
        }
    }
}

/// Runs the workers, judges their evidence as it comes off the wire, and cleans up.
fn operate(
    plan: &Plan,
    assignment: &Assignment,
    environment: &Environment,
    brokers: &mut SimulatedBrokers,
    controls: &[Control],
    edit: impl Fn(&mut Evidence),
) -> Outcome {
    let (clock, workers_ended) = (&*environment.clock, &Signal::default());
    let (mut evidence, disruptions) = clock::scope(clock, |threads| {
        let _ended = workers_ended.raise_on_drop();
        let disruptions = plan.disruptions.as_ref().map(|steps| {
            threads.spawn("disruptions", move || {
                engine::disruptions::host(steps, brokers, &Vec::from_iter(controls), clock, workers_ended)
            })
        });
        let start = |(index, control)| {
            let (worker, seed) = (Worker { index, of: plan.load.workers }, fastrand::u64(..));
            Some(threads.spawn("worker", move || {
                fastrand::seed(seed);
                let evidence = engine::work(plan, assignment, worker, environment, control);
                coordinator::wire::decode(&coordinator::wire::encode(&evidence))
            }))
        };
        let evidence = coordinate(plan, clock, controls, (0..).zip(controls).map(start).collect());
        workers_ended.raise();
        (evidence, disruptions.map(|host| host.join().unwrap()))
    });
    evidence.iter_mut().for_each(edit);
    let outcome = coordinator::verdict(plan, evidence, disruptions.as_ref());

    let topics = [&assignment.topic].into_iter().chain(&assignment.input).map(|name| (LeftoverKind::Topic, name));
    let groups = assignment.groups.iter().chain(&assignment.input).map(|name| (LeftoverKind::Group, name));
    let own = topics.chain(groups).filter(|(_, name)| names::expiry(name).is_some());
    let possible = own.map(|(kind, name)| Leftover::new(kind, name.clone()));
    let leftovers = coordinator::leftovers(plan, &assignment.topic, possible.collect(), &outcome);
    let leftovers = engine::cleanup::after_workers(plan, &Assignment { leftovers, ..assignment.clone() }, environment);
    Outcome { leftovers, ..outcome }
}

/// Delivers the coordinator's commands until every worker has ended.
fn coordinate(
    plan: &Plan,
    clock: &dyn Clock,
    controls: &[Control],
    mut tasks: Vec<Option<Task<Evidence>>>,
) -> Vec<Evidence> {
    let mut states = vec![WorkerState::Running { reports: Vec::new(), last_command: None }; controls.len()];
    while tasks.iter().any(Option::is_some) {
        clock.sleep(RECONCILE_INTERVAL);
        for ((state, task), control) in states.iter_mut().zip(&mut tasks).zip(controls) {
            if let Some(ended) = task.take_if(|task| task.ended.is_raised()) {
                *state = WorkerState::Ended(Box::new(ended.join().unwrap()));
            } else if let WorkerState::Running { reports, .. } = state {
                reports.extend(control.take_report());
            }
        }
        for (index, command) in coordinator::next_commands(plan, &states, clock.wall_time()) {
            controls[index].command(command);
            if let WorkerState::Running { last_command, .. } = &mut states[index] {
                *last_command = Some(command);
            }
        }
    }
    let evidence = |state| if let WorkerState::Ended(evidence) = state { Some(*evidence) } else { None };
    states.into_iter().filter_map(evidence).collect()
}
