//! The steps that break the cluster, checked.

use std::{collections::BTreeSet, ops::RangeInclusive, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Invalid, invalid, within};
use crate::api::{
    Action, Direction, DisruptionOptions, DisruptionSpec, DisruptionThresholds, HumanDuration, KafkaVersion,
    MAX_ADDED_PARTITIONS, MAX_ARGUMENTS, MAX_DISRUPTIONS, MAX_LISTED_BROKERS, MAX_STEP_REPEATS, Peer, Spec, TargetSpec,
    TestType, Trigger,
};

const DEFAULT_AFTER: Duration = Duration::from_secs(15);
const DEFAULT_PATIENCE: Duration = Duration::from_secs(300);
const MAX_DURATION: Duration = Duration::from_secs(600);
const DEFAULT_COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_COMMAND_TIMEOUT: Duration = Duration::from_secs(3600);
const DELAYS: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_secs(10);
const MAX_WAIT: Duration = Duration::from_secs(24 * 3600);
/// How many brokers a Roll is taken to restart, for the default limit on the load.
const ROLL_INJECTIONS: u32 = 10;

#[derive(Clone, Debug)]
pub struct Disruption {
    /// The step's index in `spec.disruptions`.
    pub index: usize,
    pub action: Action,
    pub target: TargetSpec,
    pub after: Duration,
    pub when: Trigger,
    /// When the step is undone, or with `overlap` the latest time for that. Zero for a step that needs no undoing.
    pub duration: Duration,
    pub overlap: bool,
    /// Whether the step before this one has `overlap`.
    pub follows_held_step: bool,
    /// How many partitions `AddPartitions` adds. Zero for any other action.
    pub count: u32,
    /// Whether `RestartConsumers` has the members commit and leave, or `MoveLeaders` elects only in-sync replicas.
    pub clean: bool,
    pub commands: Option<Commands>,
    pub network: Option<NetworkFault>,
    /// The version that an `Upgrade` restarts into.
    pub version: Option<KafkaVersion>,
    pub repeat: u32,
    pub thresholds: DisruptionThresholds,
}

/// What a `Command` step runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commands {
    pub command: Vec<String>,
    pub undo: Option<Vec<String>>,
    /// For each of the two.
    pub timeout: Duration,
}

/// What a network action does to its target's packets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkFault {
    pub impairment: Impairment,
    pub from: Peers,
    pub direction: Direction,
    /// The network heals by itself after this long.
    pub duration: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Impairment {
    Cut,
    Delay(Duration),
    Drop { percent: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peers {
    pub brokers: bool,
    pub controllers: bool,
    pub clients: bool,
}

impl Peers {
    pub fn has(self, role: Peer) -> bool {
        match role {
            Peer::Brokers => self.brokers,
            Peer::Controllers => self.controllers,
            Peer::Clients => self.clients,
        }
    }

    pub fn roles(self) -> impl Iterator<Item = Peer> {
        [Peer::Brokers, Peer::Controllers, Peer::Clients].into_iter().filter(move |&role| self.has(role))
    }
}

impl Disruption {
    /// The fields that only some actions have, as the spec spells them. Each is null for the other actions.
    pub(super) fn action_fields(&self) -> Value {
        let commands = self.commands.as_ref();
        let impairment = self.network.map(|network| network.impairment);
        json!({
            "when": self.when,
            "version": self.version,
            "overlap": self.overlap.then_some(true),
            "count": (self.count > 0).then_some(self.count),
            "clean": (self.action == Action::RestartConsumers || !self.clean).then_some(self.clean),
            "command": commands.map(|commands| &commands.command),
            "undo": commands.map(|commands| &commands.undo),
            "timeout": commands.map(|commands| HumanDuration(commands.timeout)),
            "from": self.network.map(|network| network.from.roles().collect::<Vec<_>>()),
            "direction": self.network.map(|network| network.direction),
            "delay": if let Some(Impairment::Delay(delay)) = impairment { json!(HumanDuration(delay)) } else { Value::Null },
            "percent": if let Some(Impairment::Drop { percent }) = impairment { json!(percent) } else { Value::Null },
        })
    }

    /// How long the step waits after the held step before it.
    pub fn elapsed(&self) -> Duration {
        self.when.elapsed.map_or(Duration::ZERO, |elapsed| elapsed.0)
    }

    /// The longest that the step can be in force.
    pub fn longest(&self) -> Duration {
        self.duration + self.commands.as_ref().map_or(Duration::ZERO, |commands| 2 * commands.timeout)
    }
}

#[derive(Clone, Debug)]
pub struct DisruptionPlan {
    pub steps: Vec<Disruption>,
    pub cluster: Option<String>,
    pub dry_run: bool,
    pub patience: Duration,
    /// True if the load is steady and open-ended, and ends once the last disruption has recovered. False if it has an
    /// end of its own (stages, `load.records`, or a type with a shape or a length), and runs as specified.
    pub ends_load: bool,
}

impl DisruptionPlan {
    pub(super) fn new(spec: &Spec) -> Result<Option<Self>, Invalid> {
        if spec.disruptions.is_empty() {
            return Ok(None);
        }
        within("disruptions", Some(spec.disruptions.len()), 1..=MAX_DISRUPTIONS)?;
        let steps = (0..spec.disruptions.len()).map(|index| step(spec, index)).collect::<Result<Vec<_>, _>>()?;
        let DisruptionOptions { cluster, dry_run, patience, .. } = spec.disruption_options.clone().unwrap_or_default();
        let patience = patience.map_or(DEFAULT_PATIENCE, |timeout| timeout.0);
        if patience > MAX_WAIT {
            return invalid("disruptionOptions.patience", "must be at most 24h");
        }
        let load = &spec.load;
        let is_steady = matches!(spec.test_type, TestType::Integrity | TestType::Load) && load.stages.is_none();
        let ends_load = is_steady && load.records.is_none();
        Ok(Some(Self { steps, cluster, dry_run, patience, ends_load }))
    }

    /// How long the disruptions take if each one takes effect, and is recovered from, at once.
    pub(super) fn shortest(&self) -> Duration {
        let mut total = Duration::ZERO;
        for step in &self.steps {
            let after = if step.follows_held_step { step.elapsed() } else { step.after };
            let duration = if step.overlap { Duration::ZERO } else { step.duration };
            total += (after + duration) * step.repeat;
        }
        total
    }

    /// The first step whose action is like this, with its index.
    pub fn find(&self, is_like: impl Fn(Action) -> bool) -> Option<(usize, Action)> {
        self.steps.iter().map(|step| step.action).enumerate().find(|&(_, action)| is_like(action))
    }

    /// Whether any step needs the operator's access to the brokers' pods.
    pub fn needs_pods(&self) -> bool {
        self.find(Action::needs_pods).is_some()
    }

    /// Where the load stops by itself, if nothing ends it sooner.
    pub(super) fn longest(&self) -> Duration {
        let injections =
            |step: &Disruption| step.repeat * if Action::ROLLING.contains(&step.action) { ROLL_INJECTIONS } else { 1 };
        let all = self
            .steps
            .iter()
            .map(|step| (step.after + step.elapsed() + step.longest() + self.patience) * injections(step));
        all.sum::<Duration>() + self.steps[self.steps.len() - 1].after + self.patience + Duration::from_secs(60)
    }
}

fn step(spec: &Spec, index: usize) -> Result<Disruption, Invalid> {
    let step = &spec.disruptions[index];
    let field = |name: &str| format!("disruptions[{index}].{name}");
    let target = step.target.clone().unwrap_or(TargetSpec { leader_of: Some(0), ..TargetSpec::default() });
    let selectors = [
        target.leader_of.is_some(),
        target.follower_of.is_some(),
        target.coordinator.is_some(),
        target.broker.is_some(),
        target.brokers.is_some(),
        target.controller.is_some(),
        target.random.is_some(),
        target.zone.is_some(),
    ];
    if selectors.into_iter().filter(|&is_set| is_set).count() != 1 {
        return invalid(
            &field("target"),
            "needs exactly one of leaderOf, followerOf, coordinator, broker, brokers, controller, random and zone",
        );
    }
    if let Some(brokers) = &target.brokers
        && (!(1..=MAX_LISTED_BROKERS).contains(&brokers.len()) || BTreeSet::from_iter(brokers).len() < brokers.len())
    {
        return invalid(&field("target.brokers"), format!("needs 1 to {MAX_LISTED_BROKERS} ids, each of them once"));
    }
    let after = step.after.map_or(DEFAULT_AFTER, |after| after.0);
    if after > MAX_WAIT {
        return invalid(&field("after"), "must be at most 24h");
    }
    let follows_held_step = spec.disruptions[..index].last().is_some_and(|before| before.overlap);
    let when = step.when.unwrap_or_default();
    if !follows_held_step && (when.elapsed.is_some() || when.in_sync.is_some()) {
        return invalid(&field("when"), "elapsed and inSync are only for a step that follows one with overlap");
    }
    if step.action == Action::MoveLeaders && step.clean == Some(false) && !follows_held_step {
        return invalid(
            &field("clean"),
            "needs a partition with no leader: stop its ISR in earlier steps with overlap",
        );
    }
    if when.elapsed.is_some_and(|elapsed| elapsed.0 > MAX_DURATION) {
        return invalid(&field("when.elapsed"), "must be at most 10m");
    }
    let stays_down = step.overlap && spec.cluster.sandbox.is_some() && Action::STOPS.contains(&step.action);
    let lasts = step.action == Action::Freeze || step.action.is_network() || step.undo.is_some() || stays_down;
    let duration = step.duration.map_or(if lasts { MAX_DURATION } else { Duration::ZERO }, |duration| duration.0);
    if duration > MAX_DURATION {
        return invalid(&field("duration"), "must be at most 10m");
    }
    within(&field("repeat"), step.repeat, 1..=MAX_STEP_REPEATS)?;
    within(&field("count"), step.count, 1..=MAX_ADDED_PARTITIONS)?;
    Ok(Disruption {
        index,
        action: step.action,
        target,
        after,
        when,
        duration,
        overlap: step.overlap,
        follows_held_step,
        count: step.count.unwrap_or(u32::from(step.action == Action::AddPartitions)),
        clean: step.clean.unwrap_or(true),
        commands: (step.action == Action::Command).then(|| commands(step, &field)).transpose()?,
        network: step.action.is_network().then(|| network_fault(step, duration, &field)).transpose()?,
        version: step.version,
        repeat: step.repeat.unwrap_or(1),
        thresholds: step.thresholds.clone(),
    })
}

fn commands(step: &DisruptionSpec, field: &dyn Fn(&str) -> String) -> Result<Commands, Invalid> {
    let command = step.command.clone().unwrap_or_default();
    for (name, arguments) in [("command", Some(&command)), ("undo", step.undo.as_ref())] {
        let Some(arguments) = arguments else { continue };
        if arguments.first().is_none_or(|program| program.is_empty()) || arguments.len() > MAX_ARGUMENTS {
            let problem =
                format!("needs a program and its arguments, {MAX_ARGUMENTS} at most, such as [docker, kill, kafka-1]");
            return invalid(&field(name), problem);
        }
        if let Some(variable) =
            arguments.iter().find(|argument| argument.starts_with("$KAFKATEST_") && !argument.contains(' '))
        {
            return invalid(&field(name), format!("no shell expands {variable}: use [sh, -c, SCRIPT]"));
        }
    }
    let timeout = step.timeout.map_or(DEFAULT_COMMAND_TIMEOUT, |timeout| timeout.0);
    if timeout > MAX_COMMAND_TIMEOUT {
        return invalid(&field("timeout"), "must be at most 1h");
    }
    Ok(Commands { command, undo: step.undo.clone(), timeout })
}

fn network_fault(
    step: &DisruptionSpec,
    duration: Duration,
    field: &dyn Fn(&str) -> String,
) -> Result<NetworkFault, Invalid> {
    let impairment = match (step.delay, step.percent) {
        (Some(delay), _) if DELAYS.contains(&delay.0) => Impairment::Delay(delay.0),
        (Some(_), _) => return invalid(&field("delay"), "must be from 1ms to 10s"),
        (None, Some(percent)) if (0.01..=100.0).contains(&percent) => Impairment::Drop { percent },
        (None, Some(_)) => return invalid(&field("percent"), "must be from 0.01 to 100"),
        (None, None) => Impairment::Cut,
    };
    if step.from.as_ref().is_some_and(|peers| !(1..=3).contains(&peers.len())) {
        return invalid(&field("from"), "needs one to three of Brokers, Controllers and Clients");
    }
    let has = |peer| step.from.as_ref().is_none_or(|peers| peers.contains(&peer));
    let from = Peers { brokers: has(Peer::Brokers), controllers: has(Peer::Controllers), clients: has(Peer::Clients) };
    Ok(NetworkFault { impairment, from, direction: step.direction.unwrap_or_default(), duration })
}
