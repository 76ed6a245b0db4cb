//! The network agent's commands and reports. The agent runs in a broker's pod, and disturbs its traffic.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::Peer;

/// The lines that the operator writes to the agent's standard input.
pub const BEGIN: &str = "begin";
pub const END: &str = "end";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum AgentStage {
    /// It waits for [`BEGIN`], and touches no packet.
    #[default]
    Ready,
    InForce,
    /// The network is as it was.
    Ended,
}

/// What disturbs the traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ReportSource {
    #[default]
    Agent,
    /// A sandbox's proxy. It counts Kafka's frames in place of packets.
    Proxy,
}

impl ReportSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Proxy => "proxy",
        }
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Agent => "packet",
            Self::Proxy => "frame",
        }
    }
}

/// What the agent has measured since it began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentReport {
    #[serde(skip)]
    pub source: ReportSource,
    pub stage: AgentStage,
    pub lasted: Duration,
    /// The packets that were exchanged with the roles in `from`, in the given direction.
    pub selected: u64,
    /// Those of them that carried data, by role. A TCP probe of the kubelet sends none.
    pub with_data: BTreeMap<Peer, u64>,
    pub dropped: u64,
    pub delayed: u64,
    /// The time that the delayed packets were held, in all.
    pub total_delay: Duration,
    /// The packets that passed with no delay, because the agent did not keep up.
    pub missed: u64,
}
