//! Asks the partition leaders and the transaction coordinators whether one of the run's transactions hangs.

use std::{collections::BTreeMap, thread, time::Duration};

use super::{context::Context, topic::Topic};
use crate::{
    api::Violation,
    check::hanging::{self, OpenTransaction},
    kafka::{Admin, Survey},
    plan::names,
};

const WAIT: Duration = Duration::from_secs(2);
/// The proof is taken twice, this far apart, since a broker that has just become a leader may answer from old state.
const INTERVAL: Duration = Duration::from_secs(1);

/// Empty also if the cluster does not answer.
pub fn find(context: &Context, admin: &mut Admin, topic: &Topic) -> Vec<Violation> {
    let first = ask(context, admin, topic).unwrap_or_default();
    if first.is_empty() {
        return first;
    }
    thread::sleep(INTERVAL);
    ask(context, admin, topic).unwrap_or_default().into_iter().filter(|again| first.contains(again)).collect()
}

fn ask(context: &Context, admin: &mut Admin, topic: &Topic) -> Option<Vec<Violation>> {
    let admin = admin.at(&topic.cluster);
    let mut led = BTreeMap::<_, Vec<_>>::new();
    for (partition, facts) in (0..).zip(admin.describe_topic(&topic.name, WAIT).ok()?.partitions) {
        led.entry(facts.leader).or_default().push(partition);
    }
    let connect =
        |(broker, address): (i32, String)| Some((broker, Survey::open(&topic.cluster.access, &address).ok()?));
    let mut brokers: Vec<_> = admin.advertised(&topic.name, WAIT).ok()?.into_iter().filter_map(connect).collect();
    let open_transactions = |brokers: &mut [(i32, Survey)]| -> Vec<OpenTransaction> {
        let of_leader =
            |(broker, survey): &mut (i32, Survey)| survey.open_transactions(&topic.name, led.get(&Some(*broker))?).ok();
        brokers.iter_mut().filter_map(of_leader).flatten().collect()
    };

    let id = |writer| names::transactional_id(context.plan, &context.assignment.run_id, context.worker.index, writer);
    let ids: Vec<_> = (0..context.plan.writers()).map(id).collect();
    let before = open_transactions(&mut brokers);
    let states = brokers.iter_mut().filter_map(|(_, survey)| survey.transaction_states(&ids).ok());
    let states: Vec<_> = states.flatten().collect();
    Some(hanging::violations(&before, &states, &open_transactions(&mut brokers)))
}
