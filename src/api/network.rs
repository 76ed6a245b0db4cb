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

/// What the agent has measured since it began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentReport {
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
