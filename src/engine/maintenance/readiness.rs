//! What `kafkatest check` does in place of maintenance: it makes each kind of request once, on its temporary topic.

use std::{collections::BTreeMap, time::Duration};

use super::moves;
use crate::{
    api::{Action, Cause, Reason},
    engine::{
        context::{Context, RetryLimit, needing},
        setup::topic::Topic,
    },
    kafka::{Admin, Error},
    plan::acls::{AclOperation, Resource},
};

const RETRY: RetryLimit = RetryLimit { timeout: Duration::from_secs(15), reason: Reason::DisruptionRefused };

pub fn check(context: &Context, admin: &mut dyn Admin, topic: &Topic) -> Result<(), Cause> {
    let actions = [Action::MoveLeaders, Action::Reassign, Action::AddPartitions];
    for action in actions.into_iter().filter(|&action| context.plan.has_action(action)) {
        let what = format!("make the requests of {action:?}");
        if action == Action::AddPartitions {
            context
                .retry(admin, RETRY, &what, |admin, timeout| add_partition(admin, &topic.name, timeout))
                .map_err(needing(AclOperation::Alter, Resource::Topic, &topic.name))?;
        } else {
            let brokers = context.retry(admin, RETRY, "list the brokers", |admin, timeout| admin.brokers(timeout))?;
            moves::check_possible(action, topic, brokers.len())?;
            context
                .retry(admin, RETRY, &what, |admin, timeout| move_nothing(admin, action, &topic.name, timeout))
                .map_err(needing(AclOperation::Alter, Resource::Cluster, ""))?;
        }
    }
    Ok(())
}

fn add_partition(admin: &mut dyn Admin, topic: &str, timeout: Duration) -> Result<(), Error> {
    let partitions = admin.describe_topic(topic, timeout)?.partitions.len() as u32;
    admin.create_partitions(topic, partitions + 1, timeout)
}

/// Asks for the replicas and the leader that partition 0 has already.
fn move_nothing(admin: &mut dyn Admin, action: Action, topic: &str, timeout: Duration) -> Result<(), Error> {
    let first = (0..).zip(admin.describe_topic(topic, timeout)?.partitions).take(1);
    let replicas: BTreeMap<_, _> = first.map(|(number, partition)| (number, partition.replicas)).collect();
    admin.reassign(topic, &replicas, timeout)?;
    if action == Action::MoveLeaders {
        admin.elect_preferred_leaders(topic, &[0], timeout)?;
    }
    admin.reassignments(timeout).map(drop)
}
