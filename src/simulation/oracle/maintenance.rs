//! What maintenance steps add: the reasons for which one may not be completed, and what a pass says of them.

use super::history::History;
use crate::{
    api::{Action, Outcome, Reason},
    kafka::fake::{Event, Replicas, Settings},
    plan::disruptions::Disruption,
};

/// How many times the plan carries out steps that are like this.
fn injections(history: &History, is_like: impl Fn(&Disruption) -> bool) -> u64 {
    let steps = history.plan.disruptions.iter().flat_map(|plan| &plan.steps);
    steps.filter(|step| is_like(step)).map(|step| u64::from(step.repeat)).sum()
}

pub fn has(history: &History, action: Action) -> bool {
    injections(history, |step| step.action == action) > 0
}

/// Each of these is possible, and none is certain.
pub fn causes(history: &History, settings: &Settings) -> Vec<Reason> {
    let plan = history.plan;
    let Some(steps) = &plan.disruptions else { return Vec::new() };
    let has_lost_broker = history.lost_brokers() > 0;
    // The in-memory Kafka never elects a replica that it has made differ from its leader.
    let has_unelectable_replica = (has(history, Action::MoveLeaders) || has(history, Action::Reassign))
        && history.has_event(|event| {
            use Event::{CorruptBatch, CorruptValue, DropBatch, ExposeAborted};
            matches!(event, DropBatch(on) | CorruptValue(on) | CorruptBatch(on) | ExposeAborted(on) if *on == Replicas::OneFollower)
        });
    let is_blocked =
        has_lost_broker || has_unelectable_replica || history.has_event(|event| *event == Event::HangTransaction);
    let has_failed_sends = history.load.iter().any(|&id| history.record(id).has_failed)
        || history.cluster.journal.transactions.iter().any(|transaction| transaction.has_timed_out);
    let may_end_early = !steps.ends_load || history.was_finished || has_failed_sends;
    let has_one_replica = plan.topic.replication_factor == Some(1);
    let has_nowhere_to_move = has(history, Action::MoveLeaders) && (settings.brokers == 1 || has_one_replica)
        || has(history, Action::Reassign) && settings.brokers == 1;
    let has_few_keys = plan.load.record.keys.is_some_and(|keys| keys.count < 100);
    let possible = [
        (Reason::DisruptionIneffective, may_end_early || is_blocked),
        (Reason::DisruptionRefused, has_nowhere_to_move || has_lost_broker),
        (Reason::NotRecovered, is_blocked),
        (Reason::InvalidSpec, has(history, Action::AddPartitions) && has_few_keys && history.load.is_empty()),
    ];
    possible.into_iter().filter_map(|(reason, is_possible)| is_possible.then_some(reason)).collect()
}

/// A pass says that every step happened, and that the load used each new partition.
pub fn objections_to_pass(history: &History, outcome: &Outcome) -> Vec<String> {
    let (plan, journal) = (history.plan, &history.cluster.journal);
    let of = |action| injections(history, |step| step.action == action);
    let members = u64::from(plan.consumer.groups * plan.consumer.count * plan.load.workers);
    let restarts = of(Action::RestartConsumers);
    let crashes = injections(history, |step| step.action == Action::RestartConsumers && !step.clean);
    let mut objections = Vec::new();
    for (what, actual, least) in [
        ("joins", journal.joins, if restarts > 0 { members * (restarts + 1) } else { 0 }),
        ("crashes of members", journal.crashes, members * crashes),
        ("elections", journal.elections, of(Action::MoveLeaders)),
        ("reassignments", journal.reassignments, of(Action::Reassign)),
    ] {
        if actual < least {
            objections.push(format!("it passed after {actual} {what}, and its steps need {least}"));
        }
    }

    let steps = plan.disruptions.iter().flat_map(|plan| &plan.steps);
    let added: usize = steps.map(|step| (step.count * step.repeat) as usize).sum();
    if added == 0 {
        return objections;
    }
    let all = history.partitions.len();
    let listed: Vec<_> = outcome.figures.offsets.iter().map(|offsets| offsets.partition).collect();
    let has_grown = plan.topic.partitions.is_none_or(|first| first as usize + added == all);
    if !has_grown || !listed.iter().copied().eq(0..all as i32) {
        objections.push(format!("it was to add {added} partitions, the topic has {all}, and it lists {listed:?}"));
    }
    for partition in all.saturating_sub(added) as i32..all as i32 {
        if history.acked().all(|id| history.record(id).partition != partition) {
            objections.push(format!("it passed with no acknowledged record in new partition {partition}"));
        }
    }
    if outcome.figures.not_ruled_out.as_ref().is_some_and(|text| text.contains("not tested")) {
        objections.push("it calls the partitions that it added untested".to_owned());
    }
    objections
}
