//! Finds the nodes that a step's `target` names in a cluster snapshot.

use super::backend::Obstacle;
use crate::api::{
    Coordinator, TargetSpec,
    survey::{BrokerSnapshot, ClusterSnapshot},
};

/// At least one node. `done` counts the step's earlier injections, so that each repeat of a random target is a new draw.
pub fn select<'a>(
    target: &TargetSpec,
    done: usize,
    snapshot: &'a ClusterSnapshot,
) -> Result<Vec<&'a BrokerSnapshot>, Obstacle> {
    match &target.brokers {
        Some(ids) => ids.iter().map(|&id| broker(id, &snapshot.brokers)).collect(),
        None => Ok(vec![select_one(target, done, snapshot)?]),
    }
}

fn broker(id: u32, brokers: &[BrokerSnapshot]) -> Result<&BrokerSnapshot, Obstacle> {
    let found = brokers.iter().find(|broker| i64::from(broker.id) == i64::from(id));
    found.ok_or_else(|| missing(&format!("broker {id}"), brokers))
}

fn select_one<'a>(
    target: &TargetSpec,
    done: usize,
    snapshot: &'a ClusterSnapshot,
) -> Result<&'a BrokerSnapshot, Obstacle> {
    let brokers = &snapshot.brokers;
    let with_id = |id: Option<i32>| brokers.iter().find(|broker| Some(broker.id) == id);

    if let Some(partition) = target.leader_of.or(target.follower_of) {
        let leader = snapshot.leaders.iter().find(|(index, _)| *index == partition).map(|(_, leader)| *leader);
        let leader = leader.ok_or_else(|| missing(&format!("partition {partition} in the run's topic"), brokers))?;
        if target.follower_of.is_some() {
            return follower(partition, leader, snapshot);
        }
        return with_id(Some(leader))
            .ok_or_else(|| Obstacle::Temporary(format!("partition {partition} has no leader")));
    }
    if let Some(kind) = target.coordinator {
        let coordinator = match kind {
            Coordinator::Group => snapshot.group_coordinator,
            Coordinator::Transaction => snapshot.transaction_coordinator,
        };
        return with_id(coordinator).ok_or_else(|| {
            Obstacle::Temporary(format!("the health probe finds no {kind:?} coordinator, or lacks the ACL to find it"))
        });
    }
    if let Some(id) = target.broker {
        return broker(id, brokers);
    }
    if target.controller.is_some() {
        let id = snapshot.active_controller.ok_or(Obstacle::Permanent("the cluster shows no KRaft quorum".into()))?;
        return snapshot.node(id).ok_or(Obstacle::Temporary("the quorum has no leader".into()));
    }
    if let Some(seed) = target.random {
        let mut random = fastrand::Rng::with_seed(u64::from(seed) << 32 | done as u64);
        return random.choice(brokers).ok_or_else(|| missing("broker", brokers));
    }
    let in_zone = brokers.iter().find(|broker| broker.rack == target.zone);
    in_zone.ok_or_else(|| missing(&format!("broker in zone {:?}", target.zone.as_deref().unwrap_or_default()), brokers))
}

/// The loss of a coordinator would be a second disruption, so other followers come first.
fn follower(partition: u32, leader: i32, snapshot: &ClusterSnapshot) -> Result<&BrokerSnapshot, Obstacle> {
    let isr = snapshot.isr(partition).unwrap_or_default();
    let followers = snapshot.brokers.iter().filter(|broker| broker.id != leader && isr.contains(&broker.id));
    let objections = |broker: &&BrokerSnapshot| {
        let id = Some(broker.id);
        (broker.is_out_of_sync, id == snapshot.transaction_coordinator, id == snapshot.group_coordinator)
    };
    let none = || Obstacle::Permanent(format!("partition {partition} has no follower in sync"));
    followers.min_by_key(objections).ok_or_else(none)
}

fn missing(what: &str, brokers: &[BrokerSnapshot]) -> Obstacle {
    let describe = |broker: &BrokerSnapshot| match &broker.rack {
        Some(rack) => format!("{} in {rack}", broker.id),
        None => broker.id.to_string(),
    };
    let known: Vec<_> = brokers.iter().map(describe).collect();
    Obstacle::Permanent(format!("there is no {what}; the brokers are {}", known.join(", ")))
}
