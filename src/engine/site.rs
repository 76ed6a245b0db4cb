//! Where a run takes place: its cluster, its topics and its group, and where it starts in them.

use std::{collections::BTreeMap, time::Duration};

use super::{Target, context::Context, group, topic::Topic};
use crate::{
    api::{Cause, ClusterFacts, PartitionOffsets, Reason},
    kafka::Admin,
    plan::{TopicPlan, spread::Spread},
};

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);

pub struct Site {
    /// What the live read and the audit read.
    pub topic: Topic,
    /// What the load is written to, where that is not the same.
    pub input: Option<Topic>,
    /// This worker's partitions, and how the load falls on them.
    pub spread: Spread,
    /// A named group's offsets.
    committed: BTreeMap<i32, i64>,
}

pub fn reach(context: &Context, admin: &mut Admin) -> Result<ClusterFacts, Cause> {
    let limit = (Reason::Unreachable, CONNECT_PATIENCE);
    let cluster = context.ask(admin, limit, "reach any broker", Admin::describe_cluster)?;
    Ok(ClusterFacts { embedded: (context.target == Target::Embedded).then_some(true), ..cluster })
}

impl Site {
    pub fn prepare(context: &Context, admin: &mut Admin, brokers: usize) -> Result<Self, Cause> {
        let committed =
            group::claim(context, admin)?.into_iter().map(|entry| (entry.partition, entry.offset)).collect();
        let topic = Topic::prepare(context, admin, brokers, &context.assignment.topic, &context.plan.topic)?;
        let alike = TopicPlan { name: None, partitions: Some(topic.starts.len() as u32), ..context.plan.topic.clone() };
        let input = context.assignment.input.as_ref().map(|name| Topic::prepare(context, admin, brokers, name, &alike));
        let spread = Spread::new(context.plan.load.record.keys, topic.starts.len(), context.worker);
        Ok(Self { topic, input: input.transpose()?, spread, committed })
    }

    pub fn written(&self) -> &Topic {
        self.input.as_ref().unwrap_or(&self.topic)
    }

    /// Moves the start to the present, for another load.
    pub fn start_again(&mut self, context: &Context, admin: &mut Admin) -> Result<(), Cause> {
        self.committed.clear();
        [&mut self.topic].into_iter().chain(&mut self.input).try_for_each(|topic| topic.start_here(context, admin))
    }

    /// Where the run starts in each of its partitions, and where its group does.
    pub fn offsets(&self) -> Vec<PartitionOffsets> {
        let offsets = |partition: i32| {
            let start = self.topic.starts[partition as usize];
            // An offset past the end belongs to an earlier topic of this name.
            let resumed_from = self.committed.get(&partition).copied().filter(|offset| (0..=start).contains(offset));
            PartitionOffsets { partition, start, resumed_from, ..PartitionOffsets::default() }
        };
        self.spread.partitions.clone().map(offsets).collect()
    }

    pub fn check_unchanged(&self, admin: &mut Admin) -> Result<(), Cause> {
        [&self.topic].into_iter().chain(&self.input).try_for_each(|topic| topic.check_unchanged(admin))
    }
}
