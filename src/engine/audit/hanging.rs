//! Asks the partition leaders and the transaction coordinators whether one of the run's transactions hangs.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    api::Violation,
    check::hanging::{self, OpenTransaction},
    engine::{admins::Admins, context::Context, setup::topic::Topic},
    kafka::BrokerAdmin,
    plan::names,
};

const TIMEOUT: Duration = Duration::from_secs(2);
/// The check is made twice, this far apart, since a broker that has just become a leader may respond from old state.
const INTERVAL: Duration = Duration::from_secs(1);

/// Empty also if the cluster does not respond.
pub fn find(context: &Context, admins: &mut Admins, topic: &Topic) -> Vec<Violation> {
    let first = check(context, admins, topic).unwrap_or_default();
    if first.is_empty() {
        return first;
    }
    context.clock.sleep(INTERVAL);
    let mut second = check(context, admins, topic).unwrap_or_default();
    second.retain(|violation| first.contains(violation));
    second
}

fn check(context: &Context, admins: &mut Admins, topic: &Topic) -> Option<Vec<Violation>> {
    let admin = admins.of(&topic.cluster);
    let mut partitions_by_leader = BTreeMap::<_, Vec<_>>::new();
    for (partition, facts) in (0..).zip(admin.describe_topic(&topic.name, TIMEOUT).ok()?.partitions) {
        partitions_by_leader.entry(facts.leader).or_default().push(partition);
    }
    let connect = |(id, address): (i32, String)| Some((id, topic.cluster.broker_admin(&address).ok()?));
    let mut brokers: Vec<_> = admin.brokers(TIMEOUT).ok()?.into_iter().filter_map(connect).collect();
    let open_transactions = |brokers: &mut [(i32, Box<dyn BrokerAdmin>)]| -> Vec<OpenTransaction> {
        let by_leader = brokers.iter_mut().filter_map(|(id, broker)| {
            broker.open_transactions(&topic.name, partitions_by_leader.get(&Some(*id))?).ok()
        });
        by_leader.flatten().collect()
    };

    let id = |writer| names::transactional_id(context.plan, &context.assignment.run_id, context.worker.index, writer);
    let ids: Vec<_> = (0..context.plan.writers()).map(id).collect();
    let before = open_transactions(&mut brokers);
    let states = brokers.iter_mut().filter_map(|(_, broker)| broker.transaction_states(&ids).ok());
    let states: Vec<_> = states.flatten().collect();
    Some(hanging::violations(&before, &states, &open_transactions(&mut brokers)))
}
