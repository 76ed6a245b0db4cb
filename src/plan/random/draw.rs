//! Draws one step, or two that overlap.
//!
//! Whatever is drawn must be survived by three replicas with `min.insync.replicas=2` and `acks=all`: at most one broker
//! fails at a time, the controllers keep their quorum unless there is only one, and no controller loses its disk. It
//! must also be certain to show an effect, so that a healthy Kafka passes.

use std::{ops::RangeInclusive, time::Duration};

use crate::{
    api::{
        Action::{self, *},
        ControllerRole, Coordinator, Direction, DisruptionSpec, HumanDuration, Peer, Spec, TargetSpec, rules,
    },
    plan::sandbox::{CHECKPOINT_INTERVAL, SandboxPlan, rack},
};

pub(super) const ACTIONS: [Action; 13] = [
    Crash,
    CrashZone,
    Freeze,
    Evict,
    Roll,
    Isolate,
    Delay,
    PowerLoss,
    WipeDisk,
    MoveLeaders,
    Reassign,
    AddPartitions,
    RestartConsumers,
];

const REPLICAS: u32 = 3;
/// A topic whose partitions the spec leaves open has at least this many.
const FEWEST_PARTITIONS: u32 = 6;
/// With fewer keys, a new partition might get none of them.
const KEYS_FOR_NEW_PARTITIONS: u32 = 10_000;
/// A step lasts at most 10 minutes, so it could not outlast a longer session.
const MAX_SESSION_SECONDS: u64 = 590;

/// What a step disturbs, which decides what it may overlap with.
#[derive(Clone, Copy, PartialEq)]
enum Impact {
    BrokerFailure,
    ControllerFailure,
    Latency,
    Maintenance,
}

impl Impact {
    fn of(step: &DisruptionSpec) -> Self {
        match step.action {
            Delay => Self::Latency,
            action if action.is_maintenance() => Self::Maintenance,
            _ if step.target.as_ref().is_some_and(|target| target.controller.is_some()) => Self::ControllerFailure,
            _ => Self::BrokerFailure,
        }
    }
}

pub(super) struct Draw<'a> {
    spec: &'a Spec,
    sandbox: &'a SandboxPlan,
    /// Those that the test has.
    coordinators: Vec<Coordinator>,
    random: fastrand::Rng,
}

impl<'a> Draw<'a> {
    pub fn new(spec: &'a Spec, sandbox: &'a SandboxPlan, seed: u32) -> Self {
        let exists = |&coordinator: &Coordinator| {
            let target = TargetSpec { coordinator: Some(coordinator), ..TargetSpec::default() };
            check_rules(spec, DisruptionSpec { target: Some(target), ..DisruptionSpec::default() }).is_ok()
        };
        let coordinators = [Coordinator::Group, Coordinator::Transaction].into_iter().filter(exists).collect();
        Self { spec, sandbox, coordinators, random: fastrand::Rng::with_seed(seed.into()) }
    }

    /// Says why the action cannot be drawn for this test.
    pub fn check(&self, action: Action) -> Result<(), String> {
        let has_few_keys = self.spec.load.keys.is_some_and(|keys| keys.count < KEYS_FOR_NEW_PARTITIONS);
        let why = match action {
            _ if !ACTIONS.contains(&action) => "it is never drawn",
            CrashZone if self.zones_of_one_broker().is_empty() => "each zone has several brokers",
            PowerLoss if self.sandbox.config.contains_key(CHECKPOINT_INTERVAL) => {
                return Err(format!("cluster.sandbox.config sets {CHECKPOINT_INTERVAL}"));
            }
            MoveLeaders if self.replicas() == 1 => "the topic has no followers",
            AddPartitions if has_few_keys => "with fewer than 10,000 keys, a new partition might get none",
            _ if action.is_maintenance() => {
                return check_rules(self.spec, DisruptionSpec { action, ..DisruptionSpec::default() });
            }
            _ => return Ok(()),
        };
        Err(why.into())
    }

    /// One step, or a held step and the one that it overlaps.
    pub fn steps(&mut self, actions: &[Action]) -> Vec<DisruptionSpec> {
        let (first, second) = (self.step(actions), self.step(actions));
        if !(self.random.bool() && self.may_overlap(&first, &second)) {
            return vec![first];
        }
        // Which peers a target has traffic with is not known once another step is in force.
        let with_all_peers = |step| DisruptionSpec { from: None, direction: None, ..step };
        vec![with_all_peers(DisruptionSpec { overlap: true, duration: None, ..first }), with_all_peers(second)]
    }

    pub fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.u32(..choices.len() as u32) as usize].clone()
    }

    fn may_overlap(&self, held: &DisruptionSpec, next: &DisruptionSpec) -> bool {
        use Impact::*;
        // A new controller may fence healthy brokers, and leave the one that loses its disk as the last in an ISR.
        let keeps_disks = [held, next].iter().all(|step| !matches!(step.action, PowerLoss | WipeDisk));
        match (Impact::of(held), Impact::of(next)) {
            _ if held.action == Roll => false,
            (BrokerFailure, Maintenance) | (Maintenance, BrokerFailure) => true,
            (Latency, BrokerFailure | ControllerFailure | Maintenance) => true,
            (BrokerFailure, ControllerFailure) => keeps_disks,
            // Without a controller, nothing would notice the broker's failure.
            (ControllerFailure, BrokerFailure) => keeps_disks && self.sandbox.controllers > 1,
            _ => false,
        }
    }

    fn step(&mut self, actions: &[Action]) -> DisruptionSpec {
        let action = self.one_of(actions);
        let target = action.has_target().then(|| self.target(action));
        let mut step = DisruptionSpec { action, target, after: Some(self.seconds(2..=4)), ..DisruptionSpec::default() };
        let session = self.sandbox.session_timeout().as_secs().min(MAX_SESSION_SECONDS);
        match action {
            Freeze | Isolate => step.duration = Some(self.seconds(session + 3..=session + 6)),
            Delay => {
                step.duration = Some(self.seconds(4..=8));
                step.delay = Some(HumanDuration(Duration::from_millis(self.one_of(&[100, 200, 300]))));
            }
            AddPartitions => step.count = Some(self.random.u32(1..=2)),
            RestartConsumers => step.clean = Some(self.random.bool()),
            // A node comes back at once, or before or after its session has expired.
            _ if Action::STOPS.contains(&action) && self.random.bool() => {
                step.duration = Some(self.seconds(1..=session + 3));
            }
            _ => {}
        }
        if action.is_network() {
            step.from = step.target.as_ref().and_then(|target| self.peers(target));
            step.direction = Some(self.one_of(&[Direction::Both, Direction::Both, Direction::In, Direction::Out]));
        }
        step
    }

    fn target(&mut self, action: Action) -> TargetSpec {
        let none = TargetSpec::default;
        if action == CrashZone {
            return TargetSpec { zone: Some(self.one_of(&self.zones_of_one_broker()).into()), ..none() };
        }
        let partition = Some(self.random.u32(..self.spec.topic.partitions.unwrap_or(FEWEST_PARTITIONS).max(1)));
        // A leader's failure is the likeliest to lose records, so a leader is drawn twice as often.
        let mut targets = vec![TargetSpec { leader_of: partition, ..none() }; 2];
        if self.replicas() > 1 {
            targets.push(TargetSpec { follower_of: partition, ..none() });
        }
        // A broker that holds no replica would leave no ISR.
        if self.replicas() >= self.sandbox.brokers {
            targets.push(TargetSpec { broker: Some(self.random.u32(1..=self.sandbox.brokers)), ..none() });
        }
        targets.extend(self.coordinators.iter().map(|&kind| TargetSpec { coordinator: Some(kind), ..none() }));
        let costs_the_quorum = self.sandbox.controllers == 2 && action != Delay;
        if !costs_the_quorum && !matches!(action, PowerLoss | WipeDisk) {
            targets.push(TargetSpec { controller: Some(ControllerRole::Active), ..none() });
        }
        self.one_of(&targets)
    }

    /// `None` is all peers. A peer that is named must have traffic with the target, and only a leader is sure of clients.
    fn peers(&mut self, target: &TargetSpec) -> Option<Vec<Peer>> {
        let has_traffic = [
            (Peer::Brokers, target.controller.is_none() && self.replicas() > 1),
            (Peer::Controllers, target.controller.is_none()),
            (Peer::Clients, target.leader_of.is_some()),
        ];
        let chosen = has_traffic.into_iter().filter(|&(_, has_traffic)| has_traffic && self.random.bool());
        Some(chosen.map(|(peer, _)| peer).collect::<Vec<_>>()).filter(|peers| !peers.is_empty())
    }

    fn zones_of_one_broker(&self) -> Vec<&'static str> {
        let zones: Vec<_> = self.sandbox.broker_ids().map(rack).collect();
        let is_single = |zone: &&str| zones.iter().filter(|other| *other == zone).count() == 1;
        zones.iter().copied().filter(is_single).collect()
    }

    fn replicas(&self) -> u32 {
        self.spec.topic.replication_factor.unwrap_or(REPLICAS)
    }

    fn seconds(&mut self, range: RangeInclusive<u64>) -> HumanDuration {
        HumanDuration(Duration::from_secs(self.random.u64(range)))
    }
}

/// Whether a person could write this step in this spec.
fn check_rules(spec: &Spec, step: DisruptionSpec) -> Result<(), String> {
    rules::check(&Spec { disruptions: vec![step], ..spec.clone() })
}
