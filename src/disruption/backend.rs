//! What the sequence asks of a backend, and what it tells its host to do.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    api::{
        Action, Cause, CommandRun, KafkaVersion, Mark, RequestKind, TargetBroker,
        network::AgentReport,
        survey::{BrokerSnapshot, ClusterSnapshot},
    },
    plan::disruptions::NetworkFault,
};

/// One way to reach a cluster's brokers, such as through their pods. Each method only reports what the host has already
/// observed: none does any I/O.
///
/// The defaults suit a backend that knows nothing beyond what Kafka says, and whose effects act at once.
pub trait Backend {
    fn limits(&self) -> Limits<'_>;

    /// A recent cluster snapshot, or why nothing can be observed or done at the moment.
    fn snapshot(&self) -> Result<&ClusterSnapshot, String>;

    /// Identifies the broker's present process, so that no later process is hit in its place.
    fn identify(&self, broker: &BrokerSnapshot) -> Result<TargetBroker, String> {
        Ok(TargetBroker { broker: broker.id, out_ms: broker.out_ms, ..TargetBroker::default() })
    }

    /// What has become of the process that [`Self::identify`] found.
    fn target_state(&self, _target: &TargetBroker) -> TargetState {
        TargetState::Running
    }

    /// Why the effects of the previous call of `advance` were not carried out, or may not have been. The host discards
    /// that call's status, and calls again with this set.
    fn failed_effect(&self) -> Option<&Obstacle> {
        None
    }

    /// The state of a health probe that takes time to start. `None` if there is none, or it has ended.
    fn probe_state(&self) -> Option<ProbeState> {
        None
    }

    /// Why the backend cannot reach this broker, or finds it unhealthy.
    fn broker_problem(&self, _broker: &BrokerSnapshot) -> Option<String> {
        None
    }

    /// Why the backend's reach does not match the cluster, such as that it includes something that is no broker.
    fn scope_problem(&self, _snapshot: &ClusterSnapshot) -> Option<String> {
        None
    }

    /// Why an injection that the backend accepted has not reached its target.
    fn delivery_problem(&self, _number: usize, _operation: Operation, _target: &TargetBroker) -> Option<String> {
        None
    }

    /// If something else has accepted the target's restart and has not yet begun it: who will, and when.
    fn deferred_restart(&self, _target: &TargetBroker) -> Option<String> {
        None
    }

    /// Whether the backend is known to still hold this injection in force on the target.
    fn is_holding(&self, _number: usize, _target: &TargetBroker) -> bool {
        false
    }

    /// Why the backend will not carry out this operation on this target.
    fn refusal(&self, _operation: Operation, _target: &TargetBroker) -> Option<String> {
        None
    }

    /// What has become of the agent that carries out this network injection on the target.
    fn agent_state(&self, _number: usize, _target: &TargetBroker) -> AgentState<'_> {
        AgentState::Unknown
    }

    /// The commands of this injection that have ended.
    fn commands(&self, _number: usize) -> Vec<CommandRun> {
        Vec::new()
    }

    /// Whether the cluster is the run's own to destroy, so that a step may follow a held one whatever state it is in.
    fn is_disposable(&self) -> bool {
        false
    }

    /// Whether enough of the cluster is left to take this target out of service, and to tell the probe so.
    fn can_notice(&self, _target: &TargetBroker) -> bool {
        true
    }

    /// How far this injection has come, if the backend itself stops and starts the target's process.
    fn restart(&self, _number: usize, _target: &TargetBroker) -> Option<&Restart> {
        None
    }

    /// Whether a request is held back for [`Effect::HoldRequest`].
    fn is_holding_request(&self) -> bool {
        false
    }
}

/// The backend of a run whose steps are all maintenance.
pub struct NoBrokers;

impl Backend for NoBrokers {
    fn limits(&self) -> Limits<'_> {
        Limits { cluster: "", max_brokers: 0, allow_outage: false, max_brokers_name: "", allow_outage_advice: "" }
    }

    fn snapshot(&self) -> Result<&ClusterSnapshot, String> {
        Err("this run has no way to reach a broker's process".into())
    }
}

/// What the cluster's owner allows.
#[derive(Clone, Copy, Debug)]
pub struct Limits<'a> {
    /// The owner's name for the cluster.
    pub cluster: &'a str,
    /// The most brokers that may be hit at one time.
    pub max_brokers: usize,
    /// Whether a partition may fall below `min.insync.replicas`, or the controllers below their quorum.
    pub allow_outage: bool,
    /// What a message calls the setting behind `max_brokers`.
    pub max_brokers_name: &'a str,
    /// How the owner allows an outage, as an instruction.
    pub allow_outage_advice: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TargetState {
    Running,
    Exited {
        code: i32,
    },
    /// Another process has taken its place, and its exit code is no longer known.
    Restarted,
    /// What hosted the process, such as its pod, is gone.
    Replaced,
    /// It is shutting down, or its end was not observed.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Restart {
    /// What was done to the node's disk while it was down, worded to follow "and".
    pub disk: Option<String>,
    /// The version that the new process has logged, once it serves.
    pub serving_version: Option<KafkaVersion>,
    /// Whether the node has been started, and cannot join the cluster until held steps are undone.
    pub is_blocked: bool,
    pub failure: Option<Cause>,
}

/// Each text says why.
#[derive(Clone, Debug, PartialEq)]
pub enum AgentState<'a> {
    Starting(String),
    /// The fault is in force, or has ended as planned.
    Begun(&'a AgentReport),
    /// It gave up before it had begun.
    Refused(String),
    Died(String),
    /// It cannot be observed at the moment.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProbeState {
    /// It has not started, or has no recent snapshot. It gets `timeout` to report.
    NotReporting { timeout: Duration },
    /// `age` is the time since it started.
    Reporting { age: Duration },
}

/// Why something cannot be done.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// Waiting may remove it.
    Temporary(String),
    Permanent(String),
}

impl Obstacle {
    pub fn message(&self) -> &str {
        match self {
            Self::Temporary(message) | Self::Permanent(message) => message,
        }
    }
}

/// What a backend does to a target. Several actions share one operation, and differ in their targets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    /// SIGKILL.
    Kill,
    /// SIGSTOP, and SIGCONT after this long.
    Pause(Duration),
    /// A controlled shutdown, and a new start.
    Restart,
    Network(NetworkFault),
    /// The step's commands.
    Command,
    /// SIGKILL, and the loss of log writes that were not flushed.
    PowerLoss,
    /// SIGKILL, and a start with an empty disk.
    WipeDisk,
    /// A controlled shutdown, and a start of the step's version.
    Upgrade,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Tell every worker that a new phase of the load begins, or to carry out maintenance.
    Mark(Mark),
    /// Carry out the injection with this number, unless that has been done. After `not_after`, its safety check is too
    /// old to act on.
    Inject { number: usize, step: usize, operation: Operation, targets: Vec<TargetBroker>, not_after: Timestamp },
    /// End a temporary injection early.
    Undo { number: usize, action: Action, targets: Vec<TargetBroker> },
    /// Take back a deferred restart.
    Withdraw { targets: Vec<TargetBroker> },
    /// Hold back the clients' requests of this kind, unless that is being done.
    HoldRequest(RequestKind),
    /// Let the held requests go on, and hold no more.
    ReleaseRequest,
}
