//! What the network actions have in common. Each is confirmed by what its agent has counted.

use super::behavior::{Behavior, Hit, Review};
use crate::{
    api::{
        Peer, Reason,
        network::{AgentReport, AgentStage},
        text,
    },
    disruption::backend::{AgentState, Operation},
    plan::disruptions::{Disruption, Impairment, NetworkFault},
};

pub trait NetworkAction {
    /// What the report shows was done to the packets, worded to follow "the agent"; or why that is not enough.
    fn effect(&self, fault: NetworkFault, report: &AgentReport) -> Result<String, String>;

    /// If the fault can stall a leader that stays in office: how to avoid that, as an instruction.
    fn milder_fault(&self, fault: NetworkFault) -> Option<&'static str>;
}

impl<T: NetworkAction> Behavior for T {
    fn operation(&self, step: &Disruption) -> Operation {
        Operation::Network(fault(step))
    }

    fn confirm(&self, hit: &Hit) -> Result<String, String> {
        match hit.backend.agent_state(hit.number, hit.target) {
            AgentState::Begun(report) => proof(self, hit, report),
            AgentState::Starting(why) | AgentState::Refused(why) | AgentState::Died(why) => Err(why),
            AgentState::Unknown => Err("the network agent's log cannot be read".into()),
        }
    }

    fn review(&self, hit: &Hit) -> Review {
        let ineffective = |why| Review::Failed(Reason::DisruptionIneffective.because(why));
        match hit.backend.agent_state(hit.number, hit.target) {
            AgentState::Starting(why) => Review::NotBegun(why),
            AgentState::Refused(why) => Review::Failed(Reason::DisruptionRefused.because(why)),
            AgentState::Died(why) => ineffective(format!("{why}, which healed the network early")),
            AgentState::Begun(report) if report.stage == AgentStage::Ended => {
                proof(self, hit, report).map_or_else(ineffective, Review::Over)
            }
            AgentState::Begun(_) | AgentState::Unknown => Review::Open,
        }
    }

    /// A held cut from the controllers stands for a lost broker, so the next step waits until Kafka has noticed it.
    fn must_leave_isr(&self, step: &Disruption) -> bool {
        let fault = fault(step);
        step.overlap && fault.impairment == Impairment::Cut && fault.from.controllers
    }

    fn stall_advice(&self, step: &Disruption) -> Option<&'static str> {
        let fault = fault(step);
        self.milder_fault(fault).filter(|_| fault.from.brokers || fault.from.clients)
    }

    fn is_temporary(&self) -> bool {
        true
    }
}

fn fault(step: &Disruption) -> NetworkFault {
    step.network.expect("the plan gives each network action its fault")
}

/// Each role that the step names must have had traffic. With all three, which is the default, one is enough: a controller
/// has no clients.
fn proof(action: &impl NetworkAction, hit: &Hit, report: &AgentReport) -> Result<String, String> {
    let (fault, target) = (fault(hit.step), hit.target.name());
    let has_traffic = |role: &Peer| report.with_data.get(role).is_some_and(|&packets| packets > 0);
    let (hit_roles, missed_roles): (Vec<_>, Vec<_>) = fault.from.roles().partition(has_traffic);
    let is_default = fault.from.roles().count() == 3;
    let lasted = text::duration(report.lasted);
    if hit_roles.is_empty() || !(is_default || missed_roles.is_empty()) {
        return Err(format!("in {lasted}, {target} exchanged no data with {}", list(&missed_roles, " or ")));
    }
    let source = report.source.name();
    let effect = action.effect(fault, report).map_err(|why| format!("the network {source} of {target} {why}"))?;
    Ok(format!("in {lasted} of traffic between {target} and {}, the {source} {effect}", list(&hit_roles, " and ")))
}

fn list(roles: &[Peer], conjunction: &str) -> String {
    let mut names: Vec<_> = roles.iter().map(|role| format!("{role:?}")).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{}{conjunction}{last}", names.join(", ")) }
}
