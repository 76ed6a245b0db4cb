//! Disruptions of the cluster: the steps that a test asks for, their progress, and the impact of each injection.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Cause, HumanDuration, Latencies, LatencyLimits, Reason};

pub const MAX_DISRUPTIONS: usize = 16;
pub const MAX_STEP_REPEATS: u32 = 10;
/// The most injections in a run. A roll makes one for each broker.
pub const MAX_INJECTIONS: usize = 100;

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DisruptionSpec {
    /// `Crash` kills a broker's process with SIGKILL. `Freeze` pauses the process for a while, which looks like a
    /// network partition to its peers. `Evict` has the broker's pod replaced gracefully. `Roll` evicts each broker in
    /// turn. `CrashZone` crashes all brokers that share the target's `broker.rack`.
    pub action: Action,
    /// The broker to disrupt, which is selected just before the disruption. Default: the leader of partition 0.
    pub target: Option<TargetSpec>,
    /// How long the load runs undisturbed before each of this step's disruptions. The last step's value also applies
    /// after the last disruption. Default: 15s.
    pub after: Option<HumanDuration>,
    /// How long a `Freeze` lasts, up to 10m. Kafka notices only after `broker.session.timeout.ms`, 9s by default.
    pub duration: Option<HumanDuration>,
    /// How many times to carry out the step, up to 10. The target is selected again each time. Default: 1.
    #[schemars(range(min = 1, max = MAX_STEP_REPEATS))]
    pub repeat: Option<u32>,
    /// Limits on the impact of each of this step's disruptions.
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

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DisruptionOptions {
    /// The cluster to disrupt, by its name in the chart's `disruptions`. Needed only if several of those allow the test's namespace.
    #[schemars(length(min = 1, max = 40))]
    pub cluster: Option<String>,
    /// List the brokers that each step would hit, and whether the safety check allows it. No broker is touched, and the
    /// run is Inconclusive.
    #[serde(default)]
    pub dry_run: bool,
    /// How long to wait for a healthy cluster, before each disruption and after it. Default: 5m.
    pub patience: Option<HumanDuration>,
}

/// One disruption of one broker or zone.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Injection {
    /// The index of the disruption's step in `spec.disruptions`.
    pub step: usize,
    /// The step's action.
    pub action: Action,
    /// The brokers that the disruption hit, or in a dry run would hit.
    #[serde(rename = "victims")]
    pub targets: Vec<TargetBroker>,
    /// When the targets were selected and passed the safety check. This is stored before any broker is touched.
    #[serde(rename = "aimedAt")]
    pub selected_at: Option<Timestamp>,
    /// When the disruption was carried out.
    #[serde(rename = "struckAt")]
    pub injected_at: Option<Timestamp>,
    /// True if the restart waited for Strimzi to roll the pod. The `during` latencies include that wait.
    pub deferred: Option<bool>,
    /// When the cluster was seen healthy again.
    pub recovered_at: Option<Timestamp>,
    /// How the disruption is known to have taken effect.
    pub proof: Option<String>,
    /// Milliseconds from when a target last responded, or left an ISR, until it had rejoined every ISR.
    pub isr_recovery_ms: Option<u64>,
    #[serde(flatten)]
    pub impact: DisruptionImpact,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TargetBroker {
    /// The broker's id.
    pub broker: i32,
    /// The broker's pod.
    pub pod: String,
    /// The pod's uid, so that a replacement pod is never hit.
    pub uid: String,
    /// The container's id, so that a restarted container is never hit.
    pub container: String,
    /// Milliseconds that the broker had been out of sync earlier in the run.
    pub out_ms: u64,
}

/// What the runner measured around one disruption, on its own clock.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct DisruptionImpact {
    /// When the runner was told of the disruption, in seconds from the start of the load.
    pub at_seconds: Option<f64>,
    /// Seconds from when the runner was told of the disruption until it was told of the recovery.
    pub seconds: Option<f64>,
    /// The longest stall of writes to any partition, in milliseconds.
    pub produce_stall_ms: Option<f64>,
    /// The longest stall of reads from any partition, in milliseconds.
    pub consume_stall_ms: Option<f64>,
    /// The most that any partition lost, in milliseconds of its load. 0 if no record was lost.
    pub rpo_ms: Option<f64>,
    /// The most records that were acknowledged and not yet consumed.
    pub peak_lag: Option<u64>,
    /// Latency before the disruption.
    pub before: Option<Latencies>,
    /// Latency from the disruption until the recovery.
    pub during: Option<Latencies>,
    /// Latency after the recovery.
    pub after: Option<Latencies>,
}

impl Injection {
    /// Such as `Crash of broker 1 (pod kafka-1)`.
    pub fn title(&self) -> String {
        let describe = |target: &TargetBroker| match target.pod.as_str() {
            "" => format!("broker {}", target.broker),
            pod => format!("broker {} (pod {pod})", target.broker),
        };
        let targets: Vec<_> = self.targets.iter().map(describe).collect();
        format!("{:?} of {}", self.action, targets.join(" and "))
    }
}

/// The progress of a run's disruptions.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct DisruptionStatus {
    /// The cluster that the run disrupts, by its name in the chart's `disruptions`.
    pub cluster: String,
    /// The disruptions so far.
    #[serde(rename = "strikes", skip_serializing_if = "Vec::is_empty")]
    pub injections: Vec<Injection>,
    /// Since when the operator has been unable to read or write the cluster's Lease.
    #[serde(rename = "obstructedSince")]
    pub lease_blocked_since: Option<Timestamp>,
    /// Since when the load has run undisturbed.
    #[serde(rename = "calmSince")]
    pub steady_since: Option<Timestamp>,
    /// Why there will be no more disruptions. The reason is `Verified` if the cluster recovered from all of them.
    pub ending: Option<Cause>,
    /// True once any freeze is undone, the health probe is deleted, and the Lease is released.
    pub released: Option<bool>,
}

impl DisruptionStatus {
    pub fn is_complete(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| ending.reason == Reason::Verified)
    }
}

/// A part of a disrupted load. Steady and disrupted phases alternate, and earlier phases compare as less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DisruptionPhase {
    /// The load runs undisturbed, after this many injections.
    Steady { completed: usize },
    /// From just before the injection with this number, which counts from 1, until the cluster has recovered from it.
    Disrupted { number: usize },
}

impl DisruptionPhase {
    /// The phase's position in the load, from 0. This is its wire form, `stretch` in a [`Mark`] and in progress events.
    pub fn index(self) -> usize {
        match self {
            Self::Steady { completed } => 2 * completed,
            Self::Disrupted { number } => 2 * number - 1,
        }
    }

    pub fn from_index(index: usize) -> Self {
        if index.is_multiple_of(2) {
            Self::Steady { completed: index / 2 }
        } else {
            Self::Disrupted { number: index.div_ceil(2) }
        }
    }
}

impl PartialOrd for DisruptionPhase {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.index().cmp(&other.index()))
    }
}

/// Tells a runner that a new phase of its load begins. Runners of earlier releases read this too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// The phase's [`DisruptionPhase::index`].
    #[serde(rename = "stretch")]
    pub phase_index: usize,
    /// The index in `spec.disruptions` of the step that the phase belongs to, or follows.
    pub step: usize,
}

impl Mark {
    pub fn new(phase: DisruptionPhase, step: usize) -> Self {
        Self { phase_index: phase.index(), step }
    }

    pub fn phase(self) -> DisruptionPhase {
        DisruptionPhase::from_index(self.phase_index)
    }
}
