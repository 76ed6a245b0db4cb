//! Answers the disruption sequence's questions from the brokers' pods, and turns its effects into writes. Pure.

use std::{net::IpAddr, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::ResourceExt;

use super::{
    namespace::BrokerNamespace,
    writes::{BrokerWrite, ROLL_ANNOTATION},
};
use crate::{
    api::{
        Action, Run, TargetBroker,
        survey::{BrokerSnapshot, ClusterSnapshot},
        time::since,
    },
    disruption::{AgentState, Backend, Limits, Obstacle, Operation, ProbeState, TargetState},
    operator::{
        grant::{Grant, Signals},
        pod_status::{self, ContainerState},
        resources::{
            disruption_jobs::{self, Signal, probe_name, signal_name},
            pod::CONTAINER,
        },
        settings::Settings,
    },
};

pub struct PodsBackend<'a> {
    pub settings: &'a Settings,
    pub grant: &'a Grant,
    pub run: &'a Run,
    /// Or why the run may not use it: it could not be read, or the run does not hold the Lease.
    pub namespace: Result<&'a BrokerNamespace, String>,
    pub failed_write: Option<&'a Obstacle>,
    /// How long the health probe may take to start and report.
    pub probe_timeout: Duration,
    pub now: Timestamp,
}

impl Backend for PodsBackend<'_> {
    fn limits(&self) -> Limits<'_> {
        let Grant { name, max_brokers, allow_outage, .. } = self.grant;
        Limits {
            cluster: name,
            max_brokers: max_brokers.unwrap_or(1),
            allow_outage: *allow_outage,
            max_brokers_name: "the install's maxBrokers",
            allow_outage_advice: "have the install set allowOutage",
        }
    }

    fn snapshot(&self) -> Result<&ClusterSnapshot, String> {
        if let Some(snapshot) = &self.namespace.clone()?.snapshot {
            return Ok(snapshot);
        }
        // The write that failed may be the one that creates the probe.
        if let Some(obstacle) = self.failed_write {
            return Err(obstacle.message().to_owned());
        }
        let why = self.job_problem(&probe_name(self.run)).unwrap_or("it is silent, or its log cannot be read".into());
        Err(format!("the health probe has not reported: {why}"))
    }

    fn identify(&self, broker: &BrokerSnapshot) -> Result<TargetBroker, String> {
        let missing = || format!("the pod of broker {} lacks the container that the install names", broker.id);
        let pod = self.pod_of_broker(broker).ok_or_else(|| self.why_no_controller_pod(broker))?;
        let container =
            self.broker_container(pod).and_then(|status| status.container_id.clone()).ok_or_else(missing)?;
        let uid = pod.uid().unwrap_or_default();
        Ok(TargetBroker {
            broker: broker.id,
            pod: pod.name_any(),
            uid,
            container,
            out_ms: broker.out_ms,
            ..TargetBroker::default()
        })
    }

    fn target_state(&self, target: &TargetBroker) -> TargetState {
        if self.namespace.is_err() {
            return TargetState::Unknown;
        }
        let Some(pod) = self.pod_of_target(target) else { return TargetState::Replaced };
        let Some(container) = self.broker_container(pod) else { return TargetState::Unknown };
        let is_target = |id: &Option<String>| id.as_ref() == Some(&target.container);

        let states = [&container.state, &container.last_state];
        let mut exits = states.into_iter().filter_map(|state| state.as_ref()?.terminated.as_ref());
        if let Some(exit) = exits.find(|exit| is_target(&exit.container_id)) {
            return TargetState::Exited { code: exit.exit_code };
        }
        // The kubelet forgets an exit when it removes the dead container, or after one more restart.
        if container.container_id.is_some() && !is_target(&container.container_id) {
            return TargetState::Restarted;
        }
        let is_running = container.state.as_ref().is_some_and(|state| state.running.is_some());
        if is_running && is_target(&container.container_id) && pod.metadata.deletion_timestamp.is_none() {
            TargetState::Running
        } else {
            TargetState::Unknown
        }
    }

    fn failed_effect(&self) -> Option<&Obstacle> {
        self.failed_write
    }

    fn probe_state(&self) -> Option<ProbeState> {
        let not_reporting = ProbeState::NotReporting { timeout: self.probe_timeout };
        let namespace = self.namespace.as_ref().ok()?;
        let Some(pod) = namespace.pod_of_job(&probe_name(self.run)) else { return Some(not_reporting) };
        if pod_status::state(pod).has_ended() {
            None
        } else if namespace.snapshot.is_none() {
            Some(not_reporting)
        } else {
            Some(ProbeState::Reporting { age: since(Some(pod_status::started_at(pod)?), self.now) })
        }
    }

    fn broker_problem(&self, broker: &BrokerSnapshot) -> Option<String> {
        let BrokerSnapshot { id, host, .. } = broker;
        match self.pod_of_broker(broker) {
            None => Some(format!("broker {id} at {host} is not one of the pods that {} selects", self.grant.selector)),
            Some(pod) if !is_ready(pod) => Some(format!("pod {} is not Ready", pod.name_any())),
            Some(pod) if awaits_roll(pod) => Some(format!("Strimzi is about to roll pod {}", pod.name_any())),
            Some(_) => None,
        }
    }

    fn scope_problem(&self, snapshot: &ClusterSnapshot) -> Option<String> {
        let is_broker = |pod: &Pod| snapshot.brokers.iter().any(|broker| has_host(pod, &broker.host));
        if let Some(pod) = self.controller_pods().iter().find(|pod| !is_ready(pod)) {
            return Some(format!("pod {} is not Ready", pod.name_any()));
        }
        let other = self.broker_pods().iter().find(|pod| !is_broker(pod))?.name_any();
        Some(format!("{} selects pod {other}, which is not a broker of this cluster", self.grant.selector))
    }

    fn delivery_problem(&self, number: usize, operation: Operation, target: &TargetBroker) -> Option<String> {
        if self.grant.signals != Signals::Node || !matches!(operation, Operation::Kill | Operation::Pause(_)) {
            return None;
        }
        let problem = self.job_problem(&signal_name(self.run, number, target.broker))?;
        Some(format!("the pod on the node of broker {} failed: {problem}", target.broker))
    }

    fn deferred_restart(&self, target: &TargetBroker) -> Option<String> {
        let is_deferred = awaits_roll(self.pod_of_target(target)?);
        is_deferred.then(|| "Strimzi rolls the pod at its next reconciliation".into())
    }

    fn refusal(&self, operation: Operation, target: &TargetBroker) -> Option<String> {
        self.agent_refusal(target).filter(|_| matches!(operation, Operation::Network(_)))
    }

    fn agent_state(&self, number: usize, target: &TargetBroker) -> AgentState<'_> {
        self.state_of_agent(number, target)
    }

    /// A signal Job runs for as long as its freeze lasts.
    fn is_holding(&self, number: usize, target: &TargetBroker) -> bool {
        if self.is_network_injection(number) {
            return !self.has_agent_ended(number, target);
        }
        let Ok(namespace) = self.namespace else { return false };
        let pod = namespace.pod_of_job(&signal_name(self.run, number, target.broker));
        pod.is_some_and(|pod| pod_status::state(pod) == ContainerState::Running)
    }
}

impl<'a> PodsBackend<'a> {
    /// The write that carries out an injection on one running target.
    pub fn inject(
        &self,
        number: usize,
        operation: Operation,
        target: &TargetBroker,
        not_after: Timestamp,
    ) -> Option<BrokerWrite> {
        let pause = match operation {
            Operation::Restart => return Some(BrokerWrite::Evict { pod: target.pod.clone(), uid: target.uid.clone() }),
            Operation::Network(fault) => return self.add_agent(number, fault, target, not_after),
            Operation::Command | Operation::PowerLoss | Operation::WipeDisk | Operation::Upgrade => return None,
            Operation::Kill => None,
            Operation::Pause(duration) => Some(duration),
        };
        match self.grant.signals {
            Signals::Node => {
                let node = self.pod_of_target(target)?.spec.as_ref().and_then(|spec| spec.node_name.as_deref());
                let signal = Signal { injection: number, target, node: node.unwrap_or_default(), pause, not_after };
                Some(BrokerWrite::CreateJob(Box::new(disruption_jobs::signal(
                    self.grant,
                    self.run,
                    signal,
                    self.settings,
                ))))
            }
            Signals::Exec => {
                let signal = if pause.is_some() { "STOP" } else { "KILL" };
                let name = format!("kafkatest-{}-{number}", self.run.id);
                let seconds = pause.unwrap_or_default().as_millis().div_ceil(1_000);
                self.exec(target, vec![signal.into(), name, seconds.to_string()])
            }
        }
    }

    /// The write that heals the network, or resumes a frozen target. A signal Job resumes its target when it is deleted.
    pub fn undo(&self, number: usize, action: Action, target: &TargetBroker) -> Option<BrokerWrite> {
        match self.grant.signals {
            _ if action.is_network() => self.end_agent(number, target),
            _ if action != Action::Freeze => None,
            Signals::Node => Some(BrokerWrite::DeleteJob { name: signal_name(self.run, number, target.broker) }),
            Signals::Exec => self.exec(target, vec!["CONT".into(), "thaw".into()]),
        }
    }

    fn exec(&self, target: &TargetBroker, arguments: Vec<String>) -> Option<BrokerWrite> {
        let container = self.broker_container(self.pod_of_target(target)?)?.name.clone();
        Some(BrokerWrite::Exec { pod: target.pod.clone(), container, arguments })
    }

    fn broker_pods(&self) -> &'a [Pod] {
        self.namespace.as_ref().map_or(&[], |namespace| &namespace.brokers)
    }

    fn controller_pods(&self) -> &'a [Pod] {
        self.namespace.as_ref().map_or(&[], |namespace| &namespace.controllers)
    }

    fn all_pods(&self) -> impl Iterator<Item = &'a Pod> + use<'a> {
        self.broker_pods().iter().chain(self.controller_pods())
    }

    /// The safety check has found a pod for every broker.
    fn why_no_controller_pod(&self, BrokerSnapshot { id, host, .. }: &BrokerSnapshot) -> String {
        match &self.grant.controller_selector {
            None => format!("controller {id} is no broker, and the install's disruptions have no controllerSelector"),
            Some(_) if host.is_empty() => {
                format!("the cluster names no host for controller {id}, which needs Kafka 3.9")
            }
            Some(selector) => format!("controller {id} at {host} is not one of the pods that {selector} selects"),
        }
    }

    /// `None` also if the broker's advertised host could be either of two pods.
    pub(super) fn pod_of_broker(&self, broker: &BrokerSnapshot) -> Option<&'a Pod> {
        let pods: Vec<_> = self.all_pods().filter(|pod| has_host(pod, &broker.host)).collect();
        if let [pod] = pods[..] { Some(pod) } else { None }
    }

    pub(super) fn pod_of_target(&self, target: &TargetBroker) -> Option<&'a Pod> {
        self.all_pods().find(|pod| pod.metadata.uid.as_ref() == Some(&target.uid))
    }

    /// The container that the grant names, or else `kafka`, or else the pod's first.
    fn broker_container(&self, pod: &'a Pod) -> Option<&'a ContainerStatus> {
        if let Some(name) = &self.grant.container {
            return pod_status::container(pod, name);
        }
        pod_status::container(pod, "kafka")
            .or_else(|| pod_status::container(pod, &pod.spec.as_ref()?.containers.first()?.name))
    }

    /// `None` for a Job whose pod is running, or has succeeded.
    fn job_problem(&self, job: &str) -> Option<String> {
        let namespace = self.namespace.as_ref().ok()?;
        let Some(pod) = namespace.pod_of_job(job) else {
            let refusal = namespace.pod_refusals.get(job).map(|refusal| format!(": {}", refusal.0));
            return Some(format!("Job {job} has no pod{}", refusal.unwrap_or_default()));
        };
        let last_state = pod_status::container(pod, CONTAINER).and_then(|container| container.last_state.as_ref());
        match (last_state.and_then(|state| state.terminated.as_ref()), pod_status::state(pod)) {
            (Some(exit), _) | (None, ContainerState::Exited(exit)) => {
                if exit.exit_code == 0 {
                    None
                } else {
                    exit.message.clone()
                }
            }
            (None, ContainerState::Waiting(cause)) => Some(cause.message),
            (None, ContainerState::PodFailed(why)) => Some(why),
            (None, ContainerState::Running) => None,
        }
    }
}

/// Whether `host` is one of the pod's IP addresses, or agrees with `POD.SERVICE.NAMESPACE` in as many labels as both have.
fn has_host(pod: &Pod, host: &str) -> bool {
    // An IPv6 address has several spellings, and a dual-stack pod has an address of each family.
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        let mut addresses = pod.status.iter().flat_map(|status| status.pod_ips.iter().flatten());
        return addresses.any(|own| own.ip.parse() == Ok(address));
    }
    let subdomain = pod.spec.as_ref().and_then(|spec| spec.subdomain.as_deref());
    let labels = [pod.metadata.name.as_deref(), subdomain, pod.metadata.namespace.as_deref()];
    host.split('.').zip(labels).all(|(label, expected)| Some(label) == expected)
}

/// Strimzi's Drain Cleaner annotates a pod whose eviction is requested. The eviction itself is then refused: by Drain
/// Cleaner, or in its legacy mode by the disruption budget.
fn awaits_roll(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_none()
        && pod.annotations().get(ROLL_ANNOTATION).is_some_and(|value| value == "true")
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    pod.metadata.deletion_timestamp.is_none()
        && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}
