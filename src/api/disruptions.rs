//! Breaking the cluster's side: what a test asks for, and what each blow cost.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Cause, HumanDuration, Latencies, LatencyLimits, Reason};

pub const MAX_DISRUPTIONS: usize = 16;
pub const MAX_STEP_REPEATS: u32 = 10;
/// A roll makes one for each broker.
pub const MAX_INJECTIONS: usize = 100;

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.duration) == (self.action == 'Freeze')",
    "message": "Freeze needs a duration, and no other action takes one",
}, {
    "rule": "!has(self.target) || self.action != 'Roll'",
    "message": "Roll restarts every broker: remove target",
}]))]
pub struct DisruptionSpec {
    /// `Crash` kills a broker's process with SIGKILL. `Freeze` stops it for a while, which to its peers is a network
    /// partition. `Evict` has its pod replaced gracefully. `Roll` evicts each broker in turn. `CrashZone` crashes all
    /// that share the target's `broker.rack`.
    pub action: Action,
    /// Which broker, found when the step fires. Default: the leader of partition 0.
    pub target: Option<TargetSpec>,
    /// Undisturbed load before each strike, and after the last. Default: 15s.
    pub after: Option<HumanDuration>,
    /// For `Freeze`: how long, up to 10m. Kafka notices only after `broker.session.timeout.ms`, 9s by default.
    pub duration: Option<HumanDuration>,
    /// How many times, up to 10. The target is found anew each time. Default: 1.
    #[schemars(range(min = 1, max = MAX_STEP_REPEATS))]
    pub repeat: Option<u32>,
    /// What each of its strikes may cost.
    #[serde(default)]
    pub thresholds: DisruptionThresholds,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Action {
    #[default]
    Crash,
    Freeze,
    Evict,
    Roll,
    CrashZone,
}

impl Action {
    pub fn evicts(self) -> bool {
        matches!(self, Self::Evict | Self::Roll)
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
pub struct TargetSpec {
    /// The leader of this partition of the run's topic.
    pub leader_of: Option<u32>,
    /// The coordinator of the run's `Group`, or of its first producer's `Transaction`.
    pub coordinator: Option<Coordinator>,
    /// The broker with this id.
    pub broker: Option<u32>,
    /// Any broker, picked with this seed.
    pub random: Option<u32>,
    /// For `CrashZone`: this `broker.rack`.
    #[schemars(length(min = 1, max = 255))]
    pub zone: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Coordinator {
    Group,
    Transaction,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DisruptionThresholds {
    /// The longest that any partition may acknowledge nothing.
    pub max_produce_stall: Option<HumanDuration>,
    /// The longest that any partition may deliver nothing.
    pub max_consume_stall: Option<HumanDuration>,
    /// The age of the oldest lost record. It matters only where `thresholds.maxLost` allows a loss.
    pub max_rpo: Option<HumanDuration>,
    /// How long the broker may take to be back in every in-sync set.
    pub max_isr_recovery: Option<HumanDuration>,
    /// The most records that may be acknowledged and not yet read.
    pub max_lag: Option<u64>,
    /// Ack latency from the strike until the cluster has recovered.
    pub max_latency_during: Option<LatencyLimits>,
    /// Ack latency from then until the next strike.
    pub max_latency_after: Option<LatencyLimits>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DisruptionOptions {
    /// One of the install's `disruptions`, by name. Needed only if several allow the test's namespace.
    #[schemars(length(min = 1, max = 40))]
    pub cluster: Option<String>,
    /// List what each step would hit, and whether the guard allows it. No broker is touched, and the run is Inconclusive.
    #[serde(default)]
    pub dry_run: bool,
    /// How long to wait for a healthy cluster, before a strike and after it. Default: 5m.
    pub patience: Option<HumanDuration>,
}

/// One blow to one broker or zone.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Injection {
    /// Its step's index in `spec.disruptions`.
    pub step: usize,
    /// That step's action.
    pub action: Action,
    /// What it hit, or in a dry run would hit.
    pub victims: Vec<TargetBroker>,
    /// When the guard allowed it. This is recorded before anything is touched.
    pub aimed_at: Option<Timestamp>,
    /// When it was carried out.
    pub struck_at: Option<Timestamp>,
    /// When the cluster was seen healthy again.
    pub recovered_at: Option<Timestamp>,
    /// How it is known to have taken effect.
    pub proof: Option<String>,
    /// From when a victim last answered, or left an in-sync set, until it was back in all of them.
    pub isr_recovery_ms: Option<u64>,
    #[serde(flatten)]
    pub cost: DisruptionImpact,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TargetBroker {
    /// The broker's id.
    pub broker: i32,
    /// Its pod.
    pub pod: String,
    /// That pod's uid, so that its successor is never hit.
    pub uid: String,
    /// Its container's id, for the same reason.
    pub container: String,
    /// How long it had been out of in-sync sets in this run before.
    pub out_ms: u64,
}

/// What the runner measured around a strike, on its own clock.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct DisruptionImpact {
    /// When the runner was told of it, in seconds from the load's start.
    pub at_seconds: Option<f64>,
    /// From then until it was told of the recovery.
    pub seconds: Option<f64>,
    /// The longest that any partition acknowledged nothing.
    pub produce_stall_ms: Option<f64>,
    /// The longest that any partition delivered nothing.
    pub consume_stall_ms: Option<f64>,
    /// The age of the oldest lost record: how much of one partition's load is gone, as time. 0 if none is.
    pub rpo_ms: Option<f64>,
    /// The most records that were acknowledged and not yet read.
    pub peak_lag: Option<u64>,
    /// Latency before it.
    pub before: Option<Latencies>,
    /// Latency until the recovery.
    pub during: Option<Latencies>,
    /// Latency after that.
    pub after: Option<Latencies>,
}

impl Injection {
    /// Such as `Crash of broker 1 (pod kafka-1)`.
    pub fn title(&self) -> String {
        let victims: Vec<_> = self.victims.iter().map(|it| format!("broker {} (pod {})", it.broker, it.pod)).collect();
        format!("{:?} of {}", self.action, victims.join(" and "))
    }
}

/// Where a run's disruptions stand.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct DisruptionStatus {
    /// Which of the install's `disruptions` it breaks.
    pub cluster: String,
    /// Those so far.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub strikes: Vec<Injection>,
    /// Since when the Lease could not be read or written.
    pub obstructed_since: Option<Timestamp>,
    /// Since when the load has run undisturbed.
    pub calm_since: Option<Timestamp>,
    /// Why there will be no more strikes: `Verified` if all are done.
    pub ending: Option<Cause>,
    /// True once any freeze is undone, and the probe and the Lease are given up.
    pub released: Option<bool>,
}

impl DisruptionStatus {
    pub fn is_complete(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| ending.reason == Reason::Verified)
    }
}

/// Tells the runner that a new stretch of the load begins. Odd ones are strikes, and even ones the calm around them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub stretch: usize,
    pub step: usize,
}
