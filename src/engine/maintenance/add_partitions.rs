//! Grows the run's topic, and spreads the load over the new partitions.
//!
//! The consumers get the new partitions before the writers do. A client takes seconds to notice a new partition, and
//! that wait would otherwise count as Kafka's latency.

use std::{ops::Range, sync::atomic::Ordering::SeqCst, time::Duration};

use super::task::Task;
use crate::{
    api::{Cause, Reason},
    engine::{load::Load, setup::topic::Topic},
    kafka::{Admin, Error, ErrorKind, OffsetSpec},
    plan::{
        Acks,
        acls::{AclOperation, Resource, needs},
    },
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

pub fn carry_out(task: &Task) -> Result<String, Cause> {
    let Load { context, topics, .. } = task.load;
    let added = topics.growth.request(task.step.count as usize);
    let mut admin = context.cluster.admin();
    // An exactly-once test has two topics, and its processor copies each partition to the one with the same number.
    if context.worker.index == 0 {
        topics.all().try_for_each(|topic| create(task, admin.as_mut(), topic, &added))?;
    }
    topics.all().try_for_each(|topic| await_leaders(task, admin.as_mut(), topic, &added))?;
    for topic in topics.all() {
        topic.partition_count.fetch_max(added.end as usize, SeqCst);
    }
    task.took_effect();

    let own: Vec<_> = topics.growth.planned.iter().copied().filter(|own| added.contains(own)).collect();
    await_consumers(task, &own)?;
    task.load.recorder.open_partitions(added.start);
    topics.growth.write_to(added.end as usize, context.clock.wall_time());
    await_records(task, &own)?;
    Ok(format!("the topic grew from {} to {} partitions, and the load uses the new ones", added.start, added.end))
}

fn create(task: &Task, admin: &mut dyn Admin, topic: &Topic, added: &Range<i32>) -> Result<(), Cause> {
    let acl = needs(AclOperation::Alter, Resource::Topic, &topic.name);
    let count = |admin: &mut dyn Admin| Ok(admin.describe_topic(&topic.name, REQUEST_TIMEOUT)?.partitions.len() as i32);
    let present = task.retry(admin, "the topic's metadata", &acl, |admin| count(admin).map(Some))?;
    if present > added.start {
        return Err(Reason::DisruptionRefused.because(format!(
            "AddPartitions is not possible: topic {} has {present} partitions and not {}, so someone else has added some",
            topic.name, added.start
        )));
    }
    // An attempt that gets no response may still add the partitions, and Kafka then rejects the next attempt.
    let mut may_have_added = false;
    task.retry(admin, "Kafka to add the partitions", &acl, |admin| {
        if may_have_added && count(admin)? >= added.end {
            return Ok(Some(()));
        }
        match admin.create_partitions(&topic.name, added.end as u32, REQUEST_TIMEOUT) {
            Ok(()) => Ok(Some(())),
            Err(error) if error.kind == ErrorKind::Rejected && may_have_added => {
                Err(Error { kind: ErrorKind::Transient, ..error })
            }
            Err(error) => {
                may_have_added = true;
                Err(error)
            }
        }
    })
}

fn await_leaders(task: &Task, admin: &mut dyn Admin, topic: &Topic, added: &Range<i32>) -> Result<(), Cause> {
    let acl = needs(AclOperation::Describe, Resource::Topic, &topic.name);
    let partitions: Vec<_> = added.clone().collect();
    task.retry(admin, "the leaders of the new partitions to respond", &acl, |admin| {
        admin.offsets(&topic.name, &partitions, OffsetSpec::HighWatermark, REQUEST_TIMEOUT).map(|_| Some(()))
    })
}

/// Consumers that the plan has paused are not waited for, since their deliveries are not timed.
fn await_consumers(task: &Task, partitions: &[i32]) -> Result<(), Cause> {
    let Load { consumers, recorder, .. } = task.load;
    consumers.groups().iter().try_for_each(|group| {
        task.wait_until("the consumers to fetch from the new partitions", || {
            Ok((group.is_following(partitions)? || recorder.pauses_consumers()).then_some(()))
        })
    })
}

fn await_records(task: &Task, partitions: &[i32]) -> Result<(), Cause> {
    let Load { context, ledger, .. } = task.load;
    task.wait_until("each new partition to acknowledge a record", || {
        let ledger = ledger.lock().unwrap();
        let has_record = |&partition: &i32| match context.plan.producer.acks {
            Acks::None => ledger.sent_to(partition) > 0,
            _ => ledger.has_acked(partition),
        };
        Ok(partitions.iter().all(has_record).then_some(()))
    })
}
