//! The safety check: whether the cluster is healthy, and whether it can lose a step's targets. Whatever cannot be
//! observed counts as unsafe.

use std::collections::BTreeSet;

use super::{
    actions::Behavior,
    backend::{Backend, Obstacle},
};
use crate::{
    api::{
        Action, TargetBroker,
        survey::{BrokerSnapshot, ClusterSnapshot},
    },
    plan::disruptions::Disruption,
};

pub struct SafetyCheck<'a> {
    backend: &'a dyn Backend,
    snapshot: &'a ClusterSnapshot,
    /// The targets of the steps that `overlap` holds. They need not be healthy, and count as lost.
    held: &'a [TargetBroker],
}

impl<'a> SafetyCheck<'a> {
    /// Fails, with the reason, if the backend has no recent snapshot.
    pub fn new(backend: &'a dyn Backend, held: &'a [TargetBroker]) -> Result<Self, String> {
        Ok(Self { backend, snapshot: backend.snapshot()?, held })
    }

    /// The targets of the step's next injection, if it is safe. `done` counts the step's earlier injections, and
    /// `cluster_id` is that of the cluster under load.
    pub fn approve(
        &self,
        step: &Disruption,
        action: &dyn Behavior,
        done: usize,
        cluster_id: &str,
    ) -> Result<Vec<TargetBroker>, Obstacle> {
        self.check_cluster(cluster_id)?;
        let nodes = action.select(step, done, self.snapshot)?;
        self.check_limits(step, action, &nodes)?;
        if action.is_temporary()
            && action.must_leave_isr(step)
            && let Some(node) = nodes.iter().find(|node| node.is_out_of_sync && is_among(node, self.held))
        {
            return Err(Obstacle::Permanent(format!(
                "a held step has taken broker {} out of service, so Kafka could not show this step's effect on it",
                node.id
            )));
        }
        for later in action.later_targets(self.snapshot) {
            self.check_limits(step, action, &[later])?;
        }
        let identify = |node: &BrokerSnapshot| {
            Ok(TargetBroker {
                active_controller: step
                    .target
                    .controller
                    .filter(|_| self.snapshot.active_controller == Some(node.id))
                    .map(|_| true),
                controller_only: self.snapshot.controllers.contains(node).then_some(true),
                ..self.backend.identify(node).map_err(Obstacle::Permanent)?
            })
        };
        let targets: Vec<_> = nodes.into_iter().map(identify).collect::<Result<_, _>>()?;
        match targets.iter().find_map(|target| self.backend.refusal(action.operation(step), target)) {
            Some(refusal) => Err(Obstacle::Permanent(refusal)),
            None => Ok(targets),
        }
    }

    /// The outage that an injection on these targets would cause now, unless the cluster's owner allows one.
    pub fn outage(&self, step: &Disruption, action: &dyn Behavior, targets: &[TargetBroker]) -> Option<String> {
        let nodes: Vec<_> = targets.iter().filter_map(|target| self.snapshot.node(target.broker)).collect();
        self.outage_of(step, action, &nodes).map(|outage| format!("it would {outage}"))
    }

    /// Whether the next injection must wait for a healthy cluster.
    pub fn needs_health(&self) -> bool {
        self.held.is_empty() || !self.backend.is_disposable()
    }

    /// Why the cluster is not healthy, apart from the held targets.
    pub fn health_problem(&self) -> Option<String> {
        let is_about_held_target = !self.held.is_empty() && self.snapshot.is_complete;
        let problem = self.snapshot.problem.clone().filter(|_| !is_about_held_target);
        problem
            .or_else(|| self.problem_apart_from(&[]))
            .or_else(|| self.backend.scope_problem(self.snapshot).filter(|_| self.held.is_empty()))
    }

    /// Why a broker other than these and the held targets is not healthy.
    pub fn problem_apart_from(&self, targets: &[TargetBroker]) -> Option<String> {
        let mut others =
            self.snapshot.brokers.iter().filter(|broker| !is_among(broker, targets) && !is_among(broker, self.held));
        others.find_map(|broker| {
            if broker.is_out_of_sync {
                Some(format!("broker {} is down or out of sync", broker.id))
            } else if broker.is_silent {
                Some(format!("broker {} does not answer the probe", broker.id))
            } else {
                self.backend.broker_problem(broker)
            }
        })
    }

    /// For how many milliseconds the target has been down or out of sync since it was selected.
    pub fn out_of_sync_ms(&self, target: &TargetBroker) -> u64 {
        self.snapshot.node(target.broker).map_or(0, |node| node.out_ms.saturating_sub(target.out_ms))
    }

    pub fn is_in_sync(&self, target: &TargetBroker) -> bool {
        self.snapshot.node(target.broker).is_some_and(|node| !node.is_out_of_sync)
    }

    /// The backend's cluster must be the one under load, and healthy.
    fn check_cluster(&self, cluster_id: &str) -> Result<(), Obstacle> {
        let name = self.backend.limits().cluster;
        let probed_id = &self.snapshot.cluster_id;
        if !probed_id.is_empty() && probed_id != cluster_id {
            return Err(Obstacle::Permanent(format!(
                "the test loads Kafka cluster {cluster_id}, but {name:?} is another cluster, {probed_id}"
            )));
        }
        if let Some(problem) = self.health_problem().filter(|_| self.needs_health()) {
            return Err(Obstacle::Temporary(problem));
        }
        if !self.snapshot.has_topic {
            return Err(Obstacle::Temporary(format!("the health probe does not find the run's topic in {name:?}")));
        }
        Ok(())
    }

    fn check_limits(
        &self,
        step: &Disruption,
        action: &dyn Behavior,
        nodes: &[&BrokerSnapshot],
    ) -> Result<(), Obstacle> {
        let limits = self.backend.limits();
        let lost = self.lost(nodes);
        let ids = lost.iter().map(i32::to_string).collect::<Vec<_>>().join(" and ");
        if lost.len() > limits.max_brokers {
            let held = if self.held.is_empty() { "" } else { " with the held steps" };
            return Err(Obstacle::Permanent(format!(
                "it would hit brokers {ids}{held}, and {} is {}",
                limits.max_brokers_name, limits.max_brokers
            )));
        }
        if let Some(advice) = action.stall_advice(step).filter(|_| !limits.allow_outage)
            && let Some(broker) = nodes.iter().find(|node| !self.snapshot.controllers.contains(node))
        {
            return Err(Obstacle::Permanent(format!(
                "broker {} would stay a leader, and its partitions of every topic could stall; {advice}, or {}",
                broker.id, limits.allow_outage_advice
            )));
        }
        let Some(outage) = self.outage_of(step, action, nodes) else { return Ok(()) };
        let noun =
            if nodes.iter().all(|node| self.snapshot.controllers.contains(node)) { "controller" } else { "broker" };
        Err(Obstacle::Permanent(format!(
            "losing {noun} {ids} would {outage}; add replicas, or {}",
            limits.allow_outage_advice
        )))
    }

    /// These nodes and the held targets.
    fn lost(&self, nodes: &[&BrokerSnapshot]) -> Vec<i32> {
        let held = self.held.iter().map(|target| target.broker);
        BTreeSet::from_iter(nodes.iter().map(|node| node.id).chain(held)).into_iter().collect()
    }

    fn outage_of(&self, step: &Disruption, action: &dyn Behavior, nodes: &[&BrokerSnapshot]) -> Option<String> {
        if self.backend.limits().allow_outage {
            return None;
        }
        if self.held.is_empty() && (nodes.len() == 1 || step.action == Action::CrashZone) {
            return nodes.iter().find_map(|node| action.outage(node)).map(str::to_owned);
        }
        match &self.snapshot.redundancy {
            Some(redundancy) => redundancy.outage_risk(&self.lost(nodes)),
            None => Some(
                "risk an outage, which the health probe cannot rule out for a cluster with so many different ISRs"
                    .into(),
            ),
        }
    }
}

fn is_among(broker: &BrokerSnapshot, targets: &[TargetBroker]) -> bool {
    targets.iter().any(|target| target.broker == broker.id)
}
