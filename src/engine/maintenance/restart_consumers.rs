//! Replaces this worker's members of each of the run's groups, and has the group's coordinator confirm that.

use std::{collections::BTreeSet, time::Duration};

use super::task::Task;
use crate::{
    api::{Cause, text::counted},
    engine::{
        admins::Admins,
        consume::{group::ConsumerGroup, member::Shutdown},
        load::Load,
    },
    kafka::GroupFacts,
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

pub fn carry_out(task: &Task) -> Result<String, Cause> {
    let Load { topics, consumers, .. } = task.load;
    let shutdown = if task.step.clean { Shutdown::Clean } else { Shutdown::Unclean };
    let mut admins = Admins::default();
    let mut restarted = Vec::new();
    for group in consumers.groups() {
        let old_ids = task.wait_until("the group's coordinator to list its members", || {
            let ids = describe(task, &mut admins, group).map(|facts| own_member_ids(group, &facts));
            Ok(ids.filter(|ids| !ids.is_empty()))
        })?;
        group.restart(&mut admins, shutdown)?;
        restarted.push((group, old_ids));
    }
    task.took_effect();

    let mut redelivered = 0;
    for (group, old_ids) in restarted {
        task.wait_until("the group to be stable again, with new members that fetch from every partition", || {
            let is_back = group.is_following(&topics.read_partitions())?
                && describe(task, &mut admins, group)
                    .is_some_and(|facts| has_new_members(task, group, &facts, &old_ids));
            Ok(is_back.then_some(()))
        })?;
        redelivered += group.redelivered();
    }
    Ok(proof(task, shutdown, redelivered))
}

/// `None` if the coordinator does not respond.
fn describe(task: &Task, admins: &mut Admins, group: &ConsumerGroup) -> Option<GroupFacts> {
    let name = group.name().expect("RestartConsumers is refused for a test with no group");
    let admin = admins.of(&task.load.topics.read.cluster);
    admin.describe_group(name, REQUEST_TIMEOUT).inspect_err(|_| admin.reconnect()).ok()
}

fn own_member_ids(group: &ConsumerGroup, facts: &GroupFacts) -> BTreeSet<String> {
    facts.members.iter().filter(|member| group.has_member(member)).map(|member| member.id.clone()).collect()
}

/// Whether the group is stable with every partition assigned, and each of this worker's members has a new id.
fn has_new_members(task: &Task, group: &ConsumerGroup, facts: &GroupFacts, old_ids: &BTreeSet<String>) -> bool {
    let Load { context, topics, .. } = task.load;
    let ids = own_member_ids(group, facts);
    let assigned: BTreeSet<_> = facts.members.iter().flat_map(|member| &member.partitions).collect();
    facts.is_stable
        && ids.len() == context.plan.consumer.count as usize
        && ids.is_disjoint(old_ids)
        && topics.read.partitions().all(|partition| assigned.contains(&partition))
}

fn proof(task: &Task, shutdown: Shutdown, redelivered: u64) -> String {
    let plan = task.load.context.plan;
    let consumers = counted((plan.consumer.count * plan.consumer.groups).into(), "consumer");
    let whose = if plan.shares_group() { " of each worker" } else { "" };
    let stopped = match shutdown {
        Shutdown::Clean => "committed and stopped",
        Shutdown::Unclean => "stopped with no commit",
    };
    let mut proof = format!("{consumers}{whose} {stopped}, and new members resumed from the committed offsets");
    // Each worker knows only its own count.
    if !plan.shares_group() {
        proof += &format!(", which repeated {}", counted(redelivered, "record"));
    }
    proof
}
