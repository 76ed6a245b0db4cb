//! The safety check: whether the cluster is healthy, and whether it can lose a step's targets. Whatever cannot be
//! observed counts as unsafe.

use super::{
    actions::behavior,
    backend::{Backend, Obstacle},
};
use crate::{
    api::{
        Injection, TargetBroker,
        survey::{BrokerSnapshot, ClusterSnapshot},
    },
    plan::disruptions::Disruption,
};

pub struct SafetyCheck<'a> {
    backend: &'a dyn Backend,
    snapshot: &'a ClusterSnapshot,
}

impl<'a> SafetyCheck<'a> {
    /// Fails, with the reason, if the backend has no recent snapshot.
    pub fn new(backend: &'a dyn Backend) -> Result<Self, String> {
        Ok(Self { backend, snapshot: backend.snapshot()? })
    }

    /// The targets of the step's next injection, if it is safe. `done` counts the step's earlier injections, and
    /// `cluster_id` is that of the cluster under load.
    pub fn approve(&self, step: &Disruption, done: usize, cluster_id: &str) -> Result<Vec<TargetBroker>, Obstacle> {
        self.check_cluster(cluster_id)?;
        let brokers = behavior(step.action).select(step, done, self.snapshot)?;
        self.check_limits(step, &brokers)?;
        brokers.into_iter().map(|broker| self.backend.identify(broker).map_err(Obstacle::Permanent)).collect()
    }

    /// Why an injection that was approved, and has not been carried out, is no longer safe.
    pub fn objection(&self, injection: &Injection) -> Option<String> {
        self.health_problem().or_else(|| self.outage(injection))
    }

    /// The outage that the injection would cause now, unless the cluster's owner allows one.
    pub fn outage(&self, injection: &Injection) -> Option<String> {
        if self.backend.limits().allow_outage {
            return None;
        }
        let mut targets = self.snapshot.brokers.iter().filter(|broker| is_among(broker, &injection.targets));
        let outage = targets.find_map(|broker| behavior(injection.action).outage(broker))?;
        Some(format!("it would {outage}"))
    }

    /// Why the cluster is not healthy.
    pub fn health_problem(&self) -> Option<String> {
        let problem = self.snapshot.problem.clone();
        problem.or_else(|| self.problem_apart_from(&[])).or_else(|| self.backend.scope_problem(self.snapshot))
    }

    /// Why a broker other than these is not healthy.
    pub fn problem_apart_from(&self, targets: &[TargetBroker]) -> Option<String> {
        let mut others = self.snapshot.brokers.iter().filter(|broker| !is_among(broker, targets));
        others.find_map(|broker| {
            if broker.is_out_of_sync {
                Some(format!("broker {} is down or out of sync", broker.id))
            } else {
                self.backend.broker_problem(broker)
            }
        })
    }

    /// For how many milliseconds the target has been down or out of sync since it was selected.
    pub fn out_of_sync_ms(&self, target: &TargetBroker) -> u64 {
        let broker = self.snapshot.brokers.iter().find(|broker| broker.id == target.broker);
        broker.map_or(0, |broker| broker.out_ms.saturating_sub(target.out_ms))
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
        if let Some(problem) = self.health_problem() {
            return Err(Obstacle::Temporary(problem));
        }
        if !self.snapshot.has_topic {
            return Err(Obstacle::Temporary(format!("the health probe does not find the run's topic in {name:?}")));
        }
        Ok(())
    }

    fn check_limits(&self, step: &Disruption, brokers: &[&BrokerSnapshot]) -> Result<(), Obstacle> {
        let limits = self.backend.limits();
        let action = behavior(step.action);
        let ids = brokers.iter().map(|broker| broker.id.to_string()).collect::<Vec<_>>().join(" and ");
        if brokers.len() > limits.max_brokers {
            return Err(Obstacle::Permanent(format!(
                "it would hit brokers {ids}, and the install's maxBrokers is {}",
                limits.max_brokers
            )));
        }
        if limits.allow_outage {
            return Ok(());
        }

        let refuse = |ids: &str, outage: &str| {
            Err(Obstacle::Permanent(format!(
                "losing broker {ids} would {outage}; add replicas, or have the install set allowOutage"
            )))
        };
        if let Some(outage) = brokers.iter().find_map(|broker| action.outage(broker)) {
            return refuse(&ids, outage);
        }
        for broker in action.later_targets(self.snapshot) {
            if let Some(outage) = action.outage(broker) {
                return refuse(&broker.id.to_string(), outage);
            }
        }
        Ok(())
    }
}

fn is_among(broker: &BrokerSnapshot, targets: &[TargetBroker]) -> bool {
    targets.iter().any(|target| target.broker == broker.id)
}
