//! What `MoveLeaders` and `Reassign` share: which topics they move, how they take turns, and how they retry.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use super::task::Task;
use crate::{
    api::{Action, Cause, Reason},
    engine::{
        reassignments::{self, PARTITIONS_PER_REQUEST},
        setup::topic::Topic,
    },
    kafka::{Admin, Error},
    plan::acls::{AclOperation, Resource, needs},
};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// `Err` if the action can change nothing about this topic, on a cluster of this many brokers.
pub fn check_possible(action: Action, topic: &Topic, brokers: usize) -> Result<(), Cause> {
    let problem = match topic.replicas {
        0 => "the cluster lists no replicas",
        1 if brokers == 1 => "the cluster has one broker",
        1 if action == Action::MoveLeaders => {
            "the topic has one replica, so there is no follower to elect: raise spec.topic.replicationFactor, or use \
             Reassign"
        }
        _ => return Ok(()),
    };
    Err(Reason::DisruptionRefused.because(format!("{action:?} is not possible: {problem}")))
}

pub fn reassign(admin: &mut dyn Admin, topic: &str, replicas: &BTreeMap<i32, Vec<i32>>) -> Result<(), Error> {
    for chunk in Vec::from_iter(replicas.clone()).chunks(PARTITIONS_PER_REQUEST) {
        admin.reassign(topic, &chunk.iter().cloned().collect(), REQUEST_TIMEOUT)?;
    }
    Ok(())
}

/// One injection's sole right to move the run's replicas. A new assignment replaces a reassignment in progress, and
/// metadata lists both the old replicas and the new until that is complete. So a second move at the same time would
/// raise the replication factor for good.
pub struct Mover<'a> {
    task: &'a Task<'a>,
    pub admin: Box<dyn Admin>,
    pub topics: Vec<&'a Topic>,
    is_moving: &'a AtomicBool,
}

impl<'a> Mover<'a> {
    /// Waits for any earlier move to end, whether it is the run's or anyone else's.
    pub fn begin(task: &'a Task<'a>) -> Result<Self, Cause> {
        let (context, is_moving) = (task.load.context, &task.load.topics.is_moving);
        task.wait_until("an earlier step to finish moving replicas", || {
            Ok((!is_moving.swap(true, Ordering::Acquire)).then_some(()))
        })?;
        let topics = task.load.topics.own(context).collect();
        let mut mover = Self { task, admin: context.cluster.admin(), topics, is_moving };
        let brokers = mover.retry("the list of brokers", |admin| admin.brokers(REQUEST_TIMEOUT).map(Some))?;
        for topic in &mover.topics {
            check_possible(task.step.action, topic, brokers.len())?;
        }
        mover.await_no_reassignment("a reassignment that the run did not start to complete")?;
        Ok(mover)
    }

    pub fn topic_names(&self) -> Vec<&'a str> {
        self.topics.iter().map(|topic| topic.name.as_str()).collect()
    }

    pub fn await_no_reassignment(&mut self, what: &str) -> Result<(), Cause> {
        let names = self.topic_names();
        self.retry(what, |admin| Ok(reassignments::pending(admin, &names, REQUEST_TIMEOUT)?.is_empty().then_some(())))
    }

    /// As [`Task::retry`].
    pub fn retry<T>(
        &mut self,
        what: &str,
        attempt: impl FnMut(&mut dyn Admin) -> Result<Option<T>, Error>,
    ) -> Result<T, Cause> {
        self.task.retry(self.admin.as_mut(), what, &needs(AclOperation::Alter, Resource::Cluster, ""), attempt)
    }
}

impl Drop for Mover<'_> {
    fn drop(&mut self) {
        self.is_moving.store(false, Ordering::Release);
    }
}
