//! The record of a run's disruptions: each injection, its impact, and the phases into which they divide the load.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Action, Cause, Latencies, Reason};

/// One time that a step was carried out.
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
    /// When the disruption was seen to have taken effect.
    pub confirmed_at: Option<Timestamp>,
    /// True if the disruption began while an earlier step was held by `overlap`. The two then have the same figures.
    pub overlapping: Option<bool>,
    /// When the undoing of the disruption began, if its `duration` did not end it.
    pub undone_at: Option<Timestamp>,
    /// What a `Command` ran. A resource never has any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub commands: Vec<CommandRun>,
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
    /// True if the target was selected as the active controller.
    pub active_controller: Option<bool>,
    /// True if the target is a controller and no broker.
    pub controller_only: Option<bool>,
    /// The broker's pod.
    pub pod: String,
    /// The pod's uid, so that a replacement pod is never hit.
    pub uid: String,
    /// The container's id, or in a sandbox the number of the node's start, so that a later process is never hit.
    pub container: String,
    /// Milliseconds that the broker had been out of sync earlier in the run.
    pub out_ms: u64,
}

impl TargetBroker {
    /// Such as `broker 1` or `controller 9`.
    pub fn name(&self) -> String {
        format!("{} {}", if self.controller_only.is_some() { "controller" } else { "broker" }, self.broker)
    }
}

/// One run of a step's `command` or `undo`.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CommandRun {
    pub broker: i32,
    pub is_undo: bool,
    pub started_at: Timestamp,
    pub seconds: f64,
    /// Why it counts as failed, such as `exited with code 1`.
    pub failure: Option<String>,
    /// The end of its standard output and standard error.
    pub output: String,
}

impl CommandRun {
    /// The last line of its output that is not blank.
    pub fn last_line(&self) -> &str {
        self.output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default()
    }

    /// The step's field that it came from.
    pub fn field(&self) -> &'static str {
        if self.is_undo { "undo" } else { "command" }
    }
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
        let describe = |target: &TargetBroker| {
            let role = target.active_controller.map(|_| "active controller".to_owned());
            let pod = (!target.pod.is_empty()).then(|| format!("pod {}", target.pod));
            let details: Vec<_> = role.into_iter().chain(pod).collect();
            if details.is_empty() { target.name() } else { format!("{} ({})", target.name(), details.join(", ")) }
        };
        let targets: Vec<_> = self.targets.iter().map(describe).collect();
        if targets.is_empty() {
            return format!("{:?}", self.action);
        }
        format!("{:?} of {}", self.action, targets.join(" and "))
    }
}

/// The progress of a run's disruptions.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct DisruptionStatus {
    /// The cluster that the run disrupts, by its name in the chart's `disruptions`. Empty if no step needs pods.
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
    /// How many disrupted phases the injections make up.
    pub fn disrupted_phases(&self) -> usize {
        disrupted_phases(&self.injections)
    }

    pub fn is_complete(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| ending.reason == Reason::Verified)
    }
}

/// How many disrupted phases these injections make up. Injections that overlap share one.
pub fn disrupted_phases(injections: &[Injection]) -> usize {
    injections.iter().filter(|injection| injection.overlapping.is_none()).count()
}

/// A part of a disrupted load. Steady and disrupted phases alternate, and earlier phases compare as less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DisruptionPhase {
    /// The load runs undisturbed, after this many disrupted phases.
    Steady { completed: usize },
    /// From just before an injection until the cluster has recovered from it, and from all that overlap with it.
    /// `number` counts from 1.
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
    /// The number of an injection of that step, if it is maintenance that the runner must now carry out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maintenance: Option<usize>,
}

impl Mark {
    pub fn new(phase: DisruptionPhase, step: usize) -> Self {
        Self { phase_index: phase.index(), step, maintenance: None }
    }

    pub fn phase(self) -> DisruptionPhase {
        DisruptionPhase::from_index(self.phase_index)
    }
}

/// How far a runner has come with an injection of maintenance.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MaintenanceReport {
    /// The injection's number.
    pub number: usize,
    pub stage: MaintenanceStage,
    /// What the runner is waiting for, in words that follow "waiting for".
    pub awaiting: String,
    /// How Kafka has shown that the operation is complete.
    pub proof: Option<String>,
    pub failure: Option<Cause>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MaintenanceStage {
    /// The runner waits for every replica of its topic to be in sync.
    #[default]
    Waiting,
    Begun,
    /// Kafka has accepted the operation.
    Accepted,
    Complete,
    /// Every replica of the run's topic is in sync again.
    Recovered,
}
