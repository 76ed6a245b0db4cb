//! `CrashZone` crashes every broker that shares the target's `broker.rack`.

use super::{
    behavior::{Behavior, Hit},
    crash::Crash,
};
use crate::{
    api::survey::{BrokerSnapshot, ClusterSnapshot},
    disruption::{
        backend::{Obstacle, Operation},
        target,
    },
    plan::disruptions::Disruption,
};

pub struct CrashZone;

impl Behavior for CrashZone {
    fn operation(&self, step: &Disruption) -> Operation {
        Crash.operation(step)
    }

    fn confirm(&self, hit: &Hit) -> Result<String, String> {
        Crash.confirm(hit)
    }

    fn select<'a>(
        &self,
        step: &Disruption,
        done: usize,
        snapshot: &'a ClusterSnapshot,
    ) -> Result<Vec<&'a BrokerSnapshot>, Obstacle> {
        let target = target::select(&step.target, done, snapshot)?[0];
        if target.rack.is_none() {
            return Err(Obstacle::Permanent(format!("broker {} has no broker.rack, so it is in no zone", target.id)));
        }
        Ok(snapshot.brokers.iter().filter(|broker| broker.rack == target.rack).collect())
    }

    fn outage<'a>(&self, broker: &'a BrokerSnapshot) -> Option<&'a str> {
        broker.rack_outage.as_deref()
    }
}
