//! The network agents in the brokers' pods: the writes that add and command them, and what they show. Pure.
//!
//! ```text
//! add the container ─> store the injection ─> it reports Ready ─> begin ─> its duration passes, or: end
//! ```

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerState, Pod};
use kube::ResourceExt;

use super::{
    backend::PodsBackend,
    peer_map::{self, Surroundings},
    writes::BrokerWrite,
};
use crate::{
    api::{
        Injection, TargetBroker,
        network::{AgentReport, AgentStage, BEGIN, END},
        text,
    },
    disruption::AgentState,
    operator::{
        grant::NO_NETWORK,
        pod_status,
        resources::{disruption_jobs::probe_name, network_agent},
    },
    plan::{disruptions::NetworkFault, network_agent::AgentRequest},
};

impl<'a> PodsBackend<'a> {
    /// Why no agent may run in the target's pod.
    pub(super) fn agent_refusal(&self, target: &TargetBroker) -> Option<String> {
        if self.grant.network.is_none() {
            return Some(NO_NETWORK.into());
        }
        let uses_host_network = self.pod_of_target(target)?.spec.as_ref()?.host_network == Some(true);
        uses_host_network.then(|| format!("pod {} has hostNetwork, so the action would hit its whole node", target.pod))
    }

    /// `None` if the pod has this injection's agent already.
    pub(super) fn add_agent(
        &self,
        number: usize,
        fault: NetworkFault,
        target: &TargetBroker,
        not_after: Timestamp,
    ) -> Option<BrokerWrite> {
        let (namespace, pod) = (self.namespace.as_ref().ok()?, self.pod_of_target(target)?);
        let name = network_agent::name(self.run, number);
        let mut present = pod.spec.iter().flat_map(|spec| spec.ephemeral_containers.iter().flatten());
        if present.any(|container| container.name == name) {
            return None;
        }

        let snapshot = namespace.snapshot.as_ref()?;
        let voters = snapshot.brokers.iter().filter(|broker| snapshot.voters.contains(&broker.id));
        let combined_brokers: Vec<_> = voters.filter_map(|broker| self.pod_of_broker(broker)).collect();
        let surroundings = Surroundings {
            plain_brokers: namespace.brokers.iter().filter(|pod| !combined_brokers.contains(pod)).collect(),
            combined_brokers,
            health_probe: namespace.pod_of_job(&probe_name(self.run)),
            controller_port: self.grant.network.as_ref()?.controller_port,
        };
        let request = AgentRequest { name, fault, not_after, peers: peer_map::of(pod, &surroundings) };
        let container = Box::new(network_agent::container(&request, self.settings));
        Some(BrokerWrite::AddAgent { pod: target.pod.clone(), uid: target.uid.clone(), container })
    }

    /// The writes that begin the latest stored injection. They wait for all of its agents, so that those begin together.
    pub fn begin_agents(&self) -> Vec<BrokerWrite> {
        let injections = self.injections();
        let Some(latest) = injections.last().filter(|it| it.injected_at.is_some() && it.undone_at.is_none()) else {
            return Vec::new();
        };
        let number = injections.len();
        let stage = |target| self.agent_report(number, target).map(|report| report.stage);
        if latest.targets.iter().any(|target| stage(target).is_none()) {
            return Vec::new();
        }
        let waiting = latest.targets.iter().filter(|target| stage(target) == Some(AgentStage::Ready));
        waiting.filter_map(|target| self.command_agent(number, target, BEGIN)).collect()
    }

    /// An agent that is not yet running needs no such write, since it will never be told to begin.
    pub(super) fn end_agent(&self, number: usize, target: &TargetBroker) -> Option<BrokerWrite> {
        if self.has_agent_ended(number, target) { None } else { self.command_agent(number, target, END) }
    }

    /// Only its last report shows that, so no injection is over before its final figures have been read.
    pub(super) fn has_agent_ended(&self, number: usize, target: &TargetBroker) -> bool {
        self.agent_report(number, target).is_some_and(|report| report.stage == AgentStage::Ended)
    }

    pub(super) fn is_network_injection(&self, number: usize) -> bool {
        self.injections().get(number - 1).is_some_and(|injection| injection.action.is_network())
    }

    fn injections(&self) -> &'a [Injection] {
        self.run.disruptions.as_ref().map_or(&[], |status| &status.injections)
    }

    fn command_agent(&self, number: usize, target: &TargetBroker, command: &'static str) -> Option<BrokerWrite> {
        let container = network_agent::name(self.run, number);
        agent_container(self.pod_of_target(target)?, &container)?.running.as_ref()?;
        Some(BrokerWrite::CommandAgent { pod: target.pod.clone(), container, command })
    }

    pub(super) fn state_of_agent(&self, number: usize, target: &TargetBroker) -> AgentState<'a> {
        if self.namespace.is_err() {
            return AgentState::Unknown;
        }
        let Some(pod) = self.pod_of_target(target) else {
            return AgentState::Died(format!("pod {} was replaced", target.pod));
        };
        let agent = format!("the network agent in pod {}", pod.name_any());
        let Some(container) = agent_container(pod, &network_agent::name(self.run, number)) else {
            return AgentState::Starting(format!("{agent} has not started"));
        };
        let report = self.agent_report(number, target);
        let failure = container.terminated.as_ref().filter(|exit| exit.exit_code != 0);
        match (report, failure, &container.waiting) {
            (Some(report), ..) if report.stage == AgentStage::Ended => AgentState::Begun(report),
            (_, Some(exit), _) => match exit.message.iter().flat_map(|log| log.lines()).find_map(error_message) {
                Some(error) if report.is_none_or(|report| report.stage == AgentStage::Ready) => {
                    AgentState::Refused(format!("{agent} gave up: {error}"))
                }
                Some(error) => AgentState::Died(format!("{agent} failed: {error}")),
                None => AgentState::Died(format!("{agent} ended with code {}", exit.exit_code)),
            },
            (Some(report), ..) if report.stage == AgentStage::InForce => AgentState::Begun(report),
            (Some(_), ..) => {
                let why = self.failed_write.map(|obstacle| format!(": {}", obstacle.message())).unwrap_or_default();
                AgentState::Starting(format!("{agent} has not been told to begin{why}"))
            }
            (None, _, Some(waiting)) => {
                let why = pod_status::describe(&waiting.reason, &waiting.message);
                AgentState::Starting(format!("{agent} has not started: {why}"))
            }
            (None, ..) => AgentState::Unknown,
        }
    }

    fn agent_report(&self, number: usize, target: &TargetBroker) -> Option<&'a AgentReport> {
        self.namespace.as_ref().ok()?.agent_reports.get(&(number, target.broker))
    }
}

fn agent_container<'a>(pod: &'a Pod, name: &str) -> Option<&'a ContainerState> {
    let containers = pod.status.as_ref()?.ephemeral_container_statuses.as_ref()?;
    containers.iter().find(|container| container.name == name)?.state.as_ref()
}

fn error_message(line: &str) -> Option<String> {
    Some(text::line(line.strip_prefix("error: ")?, 300))
}
