//! `Roll` evicts every broker, one after another.

use super::{
    behavior::{Behavior, Hit},
    evict::Evict,
};
use crate::{
    api::survey::{BrokerSnapshot, ClusterSnapshot},
    disruption::backend::{Obstacle, Operation},
    plan::disruptions::Disruption,
};

pub struct Roll;

impl Behavior for Roll {
    fn operation(&self, step: &Disruption) -> Operation {
        Evict.operation(step)
    }

    fn confirm(&self, hit: &Hit) -> Result<String, String> {
        Evict.confirm(hit)
    }

    fn select<'a>(
        &self,
        _step: &Disruption,
        done: usize,
        snapshot: &'a ClusterSnapshot,
    ) -> Result<Vec<&'a BrokerSnapshot>, Obstacle> {
        match snapshot.brokers.iter().cycle().nth(done) {
            Some(broker) => Ok(vec![broker]),
            None => Err(Obstacle::Temporary("the health probe finds no broker".into())),
        }
    }

    fn later_targets<'a>(&self, snapshot: &'a ClusterSnapshot) -> &'a [BrokerSnapshot] {
        &snapshot.brokers
    }

    fn injections_per_repeat(&self, brokers: usize, _controllers: usize) -> usize {
        brokers
    }
}
