//! `Reassign`: moves the run's replicas to other brokers, or changes their order where there are no others.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    moves::{self, Mover, REQUEST_TIMEOUT},
    placement::{self, Racks},
    task::Task,
};
use crate::{
    api::{Cause, Reason, text::counted},
    engine::reassignments,
    kafka::{Admin, Error, PartitionFacts},
};

pub fn carry_out(task: &Task) -> Result<String, Cause> {
    let mut mover = Mover::begin(task)?;
    let topics = mover.topic_names();
    let plans = mover.retry("the brokers' racks and the topic's replicas", |admin| plan(admin, &topics).map(Some))?;
    let proof = proof(&plans)?;
    let completed = complete(task, &mut mover, &plans);
    // The clean-up tries again, and reports it if it cannot cancel them either.
    if completed.is_err()
        && let Err(error) = reassignments::cancel(task.load.context.clock, mover.admin.as_mut(), &topics)
    {
        tracing::warn!("could not cancel the run's reassignments yet: {error}");
    }
    completed.map(|()| proof)
}

struct TopicPlan<'a> {
    topic: &'a str,
    before: Vec<PartitionFacts>,
    /// By partition.
    targets: BTreeMap<i32, Vec<i32>>,
}

impl TopicPlan<'_> {
    /// Each partition that changes, with its replicas before and after.
    fn changes(&self) -> impl Iterator<Item = (i32, &[i32], &[i32])> {
        self.targets.iter().map(|(&number, target)| (number, &self.before[number as usize].replicas[..], &target[..]))
    }

    /// Not every service keeps the requested order when it moves replicas.
    fn is_shown_by(&self, partitions: &[PartitionFacts]) -> bool {
        self.changes().all(|(number, before, target)| {
            partitions.get(number as usize).is_some_and(|PartitionFacts { replicas, .. }| {
                replicas != before && BTreeSet::from_iter(replicas) == BTreeSet::from_iter(target)
            })
        })
    }
}

fn plan<'a>(admin: &mut dyn Admin, topics: &[&'a str]) -> Result<Vec<TopicPlan<'a>>, Error> {
    let (layout, _) = admin.layout(REQUEST_TIMEOUT)?;
    let racks: Racks = layout.brokers.into_iter().map(|(id, (_, rack))| (id, rack)).collect();
    let mut plans = Vec::new();
    for topic in topics {
        let before = admin.describe_topic(topic, REQUEST_TIMEOUT)?.partitions;
        plans.push(TopicPlan { topic, targets: placement::reassigned(&before, &racks), before });
    }
    Ok(plans)
}

fn complete(task: &Task, mover: &mut Mover, plans: &[TopicPlan]) -> Result<(), Cause> {
    for plan in plans {
        mover.retry("Kafka to accept the reassignment", |admin| {
            moves::reassign(admin, plan.topic, &plan.targets).map(Some)
        })?;
    }
    task.took_effect();
    mover.await_no_reassignment("the reassignment to complete")?;
    for plan in plans {
        mover.retry("the metadata to show the new replicas", |admin| {
            Ok(plan.is_shown_by(&admin.describe_topic(plan.topic, REQUEST_TIMEOUT)?.partitions).then_some(()))
        })?;
    }
    Ok(())
}

/// What will be true once the plans are complete.
fn proof(plans: &[TopicPlan]) -> Result<String, Cause> {
    let added = |before: &[i32], target: &[i32]| target.iter().filter(|broker| !before.contains(broker)).count();
    let changes = plans.iter().flat_map(TopicPlan::changes);
    let (moved, reordered): (Vec<_>, Vec<_>) = changes.partition(|(_, before, target)| added(before, target) > 0);
    let Some((number, before, target)) = moved.first().or(reordered.first()) else {
        return Err(Reason::DisruptionIneffective.because("no other broker was up and in sync to take a replica"));
    };
    let mut parts = Vec::new();
    if !moved.is_empty() {
        let replicas: usize = moved.iter().map(|(_, before, target)| added(before, target)).sum();
        let (replicas, partitions) = (counted(replicas as u64, "replica"), counted(moved.len() as u64, "partition"));
        parts.push(format!("{replicas} of {partitions} moved to other brokers"));
    }
    if !reordered.is_empty() {
        let partitions = counted(reordered.len() as u64, "partition");
        parts.push(format!("the replicas of {partitions} only changed order, as no other broker could take them"));
    }
    Ok(format!("{} (partition {number} went from {before:?} to {target:?})", parts.join(", and ")))
}
