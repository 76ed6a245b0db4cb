//! Disruptions of the cluster: the steps that a test asks for.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_with::skip_serializing_none;

use super::{HumanDuration, KafkaVersion, LatencyLimits};

pub const MAX_DISRUPTIONS: usize = 16;
pub const MAX_STEP_REPEATS: u32 = 10;
/// The most injections in a run. A roll makes one for each broker.
pub const MAX_INJECTIONS: usize = 100;
pub const MAX_ADDED_PARTITIONS: u32 = 1_000;
pub const MAX_LISTED_BROKERS: usize = 16;
pub const MAX_ARGUMENTS: usize = 64;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "fields such as {action: MoveLeaders}")]
pub struct DisruptionSpec {
    /// On any Kafka: `MoveLeaders` gives each partition of the run's topic another leader, `Reassign` moves its
    /// replicas, `AddPartitions` grows it, and `RestartConsumers` restarts the run's group members. On brokers in pods:
    /// `Crash` kills a broker's process with SIGKILL, `CrashZone` crashes all that share its `broker.rack`, `Freeze`
    /// pauses the process, `Evict` has its pod replaced gracefully, and `Roll` evicts each broker in turn. The network
    /// actions `Isolate`, `Delay` and `DropPackets` cut, slow or thin out a pod's traffic. `Command` runs a program, and
    /// only in `kafkatest run --allow-commands`. A sandbox has all of these but `DropPackets`, and three more: `PowerLoss`
    /// kills a node and removes its recent unflushed log writes, `WipeDisk` kills a node and empties its disk, and `Upgrade`
    /// restarts each node in turn into another `version`.
    pub action: Action,
    /// The broker to disrupt, which is selected just before the disruption. Default: the leader of partition 0.
    pub target: Option<TargetSpec>,
    /// How long the load runs undisturbed before each of this step's disruptions. The last step's value also applies
    /// after the last disruption. Default: 15s.
    pub after: Option<HumanDuration>,
    /// What else the step waits for, after `after` or after the held step before it.
    pub when: Option<Trigger>,
    /// How long a `Freeze` or a network action lasts, when a `Command` is undone, or how long a sandbox's stopped node
    /// stays down, up to 10m. Kafka notices a silent broker only after `broker.session.timeout.ms`, 9s by default. With
    /// `overlap` it is an upper limit, 10m by default.
    pub duration: Option<HumanDuration>,
    /// If true, this step stays in force, and the next step begins as soon as this one has taken effect. It is undone
    /// once the first later step without `overlap` has been carried out.
    #[serde(default)]
    pub overlap: bool,
    /// For `AddPartitions`: how many partitions to add. Default: 1.
    #[schemars(range(min = 1, max = MAX_ADDED_PARTITIONS))]
    pub count: Option<u32>,
    /// For `RestartConsumers`: if true, the members commit and leave their group. If false, they stop without a word,
    /// and their sessions must expire. For `MoveLeaders`: if false, the partitions that have lost their leader get an
    /// unclean election, which only a sandbox allows. Default: true.
    pub clean: Option<bool>,
    /// For `Command`: the program and its arguments. No shell reads them. The environment has `KAFKATEST_BROKER_ID`,
    /// `KAFKATEST_BROKER_HOST` and `KAFKATEST_BROKER_RACK`.
    #[schemars(length(min = 1, max = MAX_ARGUMENTS))]
    #[serde(default, deserialize_with = "arguments")]
    pub command: Option<Vec<String>>,
    /// For `Command`: the program that reverses `command`, and its arguments. It runs after `duration`, and at once if
    /// the run fails or is stopped.
    #[schemars(length(min = 1, max = MAX_ARGUMENTS))]
    #[serde(default, deserialize_with = "arguments")]
    pub undo: Option<Vec<String>>,
    /// For `Command`: how long `command` and `undo` may each take, up to 1h. Default: 1m.
    pub timeout: Option<HumanDuration>,
    /// For a network action: whose traffic with the target it applies to. Default: all three.
    #[schemars(length(min = 1, max = 3))]
    pub from: Option<Vec<Peer>>,
    /// For a network action: whether it applies to the packets that the target receives (`In`), sends (`Out`), or
    /// `Both`, the default.
    pub direction: Option<Direction>,
    /// For `Delay`: the time to add, from 1ms to 10s.
    pub delay: Option<HumanDuration>,
    /// For `DropPackets`: the share of packets to drop, from 0.01 to 100.
    #[schemars(range(min = 0.01, max = 100))]
    pub percent: Option<f64>,
    /// For `Upgrade`: the version of Kafka to restart into, such as 4.4.0.
    pub version: Option<KafkaVersion>,
    /// How many times to carry out the step, up to 10. The target is selected again each time. Default: 1.
    #[schemars(range(min = 1, max = MAX_STEP_REPEATS))]
    pub repeat: Option<u32>,
    /// Limits on the impact of each of this step's disruptions.
    #[serde(default)]
    pub thresholds: DisruptionThresholds,
}

/// The conditions of a step. All that are set must hold.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "fields such as {acknowledged: 1000}")]
pub struct Trigger {
    /// The run has at least this many records that were acknowledged and, in a transaction, committed.
    pub acknowledged: Option<u64>,
    /// After a held step: this much time has passed since that step took effect.
    pub elapsed: Option<HumanDuration>,
    /// In a sandbox, after a held step: the ISR of partition 0 of the run's topic has at most this many replicas.
    pub in_sync: Option<u32>,
    /// In a sandbox: once the other conditions hold, the client sends a `produce`, `commit` or `abort` request. That
    /// request is held back until the step has taken effect.
    pub request: Option<RequestKind>,
}

/// A number is refused and not converted, since YAML has by then lost how it was typed, as in `007`.
fn arguments<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    let advice = "must be a list of strings, with any number in quotes, such as [docker, kill, -s, '9', kafka-1]; for a \
                  shell, use [sh, -c, SCRIPT]";
    Option::deserialize(deserializer).map_err(|_| de::Error::custom(advice))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Action {
    #[default]
    Crash,
    Freeze,
    Evict,
    Roll,
    CrashZone,
    MoveLeaders,
    Reassign,
    AddPartitions,
    RestartConsumers,
    Command,
    Isolate,
    Delay,
    DropPackets,
    PowerLoss,
    WipeDisk,
    Upgrade,
}

impl Action {
    /// The runner carries these out itself, on its own topic and group.
    pub const MAINTENANCE: [Self; 4] = [Self::MoveLeaders, Self::Reassign, Self::AddPartitions, Self::RestartConsumers];
    pub const NETWORK: [Self; 3] = [Self::Isolate, Self::Delay, Self::DropPackets];
    pub const SANDBOX_ONLY: [Self; 3] = [Self::PowerLoss, Self::WipeDisk, Self::Upgrade];
    /// These end their targets' processes. A sandbox keeps those down for the step's `duration`.
    pub const STOPS: [Self; 5] = [Self::Crash, Self::CrashZone, Self::Evict, Self::PowerLoss, Self::WipeDisk];
    /// These restart one node after another, and have no `target`.
    pub const ROLLING: [Self; 2] = [Self::Roll, Self::Upgrade];

    pub fn is_maintenance(self) -> bool {
        Self::MAINTENANCE.contains(&self)
    }

    pub fn is_network(self) -> bool {
        Self::NETWORK.contains(&self)
    }

    /// Whether, outside a sandbox, only the operator can carry it out.
    pub fn needs_pods(self) -> bool {
        !self.is_maintenance() && self != Self::Command
    }

    /// Whether the step's `target` says whom it hits.
    pub fn has_target(self) -> bool {
        !self.is_maintenance() && !Self::ROLLING.contains(&self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RequestKind {
    Produce,
    Commit,
    Abort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Peer {
    Brokers,
    Controllers,
    Clients,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Direction {
    #[default]
    Both,
    In,
    Out,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a field such as {broker: 1}")]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
pub struct TargetSpec {
    /// The leader of this partition of the run's topic.
    pub leader_of: Option<u32>,
    /// An in-sync follower of this partition of the run's topic: if possible, one that is no coordinator of the run.
    pub follower_of: Option<u32>,
    /// The coordinator of the run's `Group`, or of its first producer's `Transaction`.
    pub coordinator: Option<Coordinator>,
    /// The broker with this id.
    pub broker: Option<u32>,
    /// The brokers with these ids, all at once.
    #[schemars(length(min = 1, max = MAX_LISTED_BROKERS))]
    pub brokers: Option<Vec<u32>>,
    /// `Active`: the leader of the KRaft quorum, whether or not it is also a broker.
    pub controller: Option<ControllerRole>,
    /// A broker picked at random, with this seed.
    pub random: Option<u32>,
    /// For `CrashZone`: the brokers with this `broker.rack`.
    #[schemars(length(min = 1, max = 255))]
    pub zone: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Coordinator {
    Group,
    Transaction,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum ControllerRole {
    Active,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DisruptionThresholds {
    /// The longest that writes to any partition may stall.
    pub max_produce_stall: Option<HumanDuration>,
    /// The longest that reads from any partition may stall.
    pub max_consume_stall: Option<HumanDuration>,
    /// The recovery point objective: how much of a partition's load may be lost, as time. It matters only where `thresholds.maxLost` allows a loss.
    pub max_rpo: Option<HumanDuration>,
    /// How long the broker may take to rejoin every ISR.
    pub max_isr_recovery: Option<HumanDuration>,
    /// The most records that may be acknowledged and not yet consumed.
    pub max_lag: Option<u64>,
    /// Limits on ack latency from the disruption until the cluster has recovered.
    pub max_latency_during: Option<LatencyLimits>,
    /// Limits on ack latency from the recovery until the next disruption.
    pub max_latency_after: Option<LatencyLimits>,
}
