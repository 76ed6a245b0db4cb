//! `Upgrade` restarts a sandbox's controllers and then its brokers into another version, one after another.

use super::behavior::{Behavior, Hit};
use crate::{
    api::survey::{BrokerSnapshot, ClusterSnapshot},
    disruption::backend::{Obstacle, Operation},
    plan::disruptions::Disruption,
};

pub struct Upgrade;

impl Behavior for Upgrade {
    fn operation(&self, _step: &Disruption) -> Operation {
        Operation::Upgrade
    }

    fn confirm(&self, hit: &Hit) -> Result<String, String> {
        let name = hit.target.name();
        match hit.restart().and_then(|restart| restart.serving_version.as_ref()) {
            Some(version) if Some(version) == hit.step.version.as_ref() => {
                Ok(format!("{name} was shut down, and now runs Kafka {version}"))
            }
            Some(version) => Err(format!("{name} runs Kafka {version}")),
            None => Err(format!("{name} has not started again")),
        }
    }

    fn select<'a>(
        &self,
        _step: &Disruption,
        done: usize,
        snapshot: &'a ClusterSnapshot,
    ) -> Result<Vec<&'a BrokerSnapshot>, Obstacle> {
        let node = snapshot.controllers.iter().chain(&snapshot.brokers).cycle().nth(done);
        node.map(|node| vec![node]).ok_or(Obstacle::Temporary("the health probe finds no broker".into()))
    }

    fn injections_per_repeat(&self, brokers: usize, controllers: usize) -> usize {
        brokers + controllers
    }
}
