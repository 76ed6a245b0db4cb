//! Where a run takes place: its cluster, its topics and its group, and where it starts in them.

use std::{collections::BTreeMap, ops::Range, sync::Mutex};

use super::{context::Context, group, setup, topic::Topic};
use crate::{
    api::{Cause, PartitionOffsets},
    check::Ledger,
    judge::{changes::TopicChange, degraded::BrokerHealth},
    kafka::Admin,
    plan::{
        TopicPlan,
        acls::{AclOperation, Resource, needs},
        spread::Spread,
    },
};

pub struct Site {
    /// What the live read and the audit read.
    pub topic: Topic,
    /// What the load is written to, where that is not the same.
    pub input: Option<Topic>,
    /// The partitions that this worker writes, and how the load falls on them.
    pub spread: Spread,
    /// Those that it reads. They are the same, except behind a mirror.
    pub read: Range<i32>,
    is_mirrored: bool,
    /// A named group's offsets.
    committed: BTreeMap<i32, i64>,
}

impl Site {
    pub fn prepare(context: &Context, admin: &mut Admin, brokers: &BrokerHealth) -> Result<Self, Cause> {
        let committed =
            group::claim(context, admin)?.into_iter().map(|entry| (entry.partition, entry.offset)).collect();
        let topic = setup::prepare(context, admin, brokers, &context.assignment.topic, &context.plan.topic)?;
        let spread = Spread::new(context.plan.load.record.keys, topic.starts.len(), context.worker);
        if let Some(mirror) = context.plan.read_from() {
            let copy = setup::open_mirrored(context, admin, &mirror.topic)?;
            return Ok(Self {
                read: copy.partitions(),
                topic: copy,
                input: Some(topic),
                spread,
                is_mirrored: true,
                committed,
            });
        }
        let alike = TopicPlan { name: None, partitions: Some(topic.starts.len() as u32), ..context.plan.topic.clone() };
        let input = context.assignment.input.as_ref().map(|name| setup::prepare(context, admin, brokers, name, &alike));
        Ok(Self {
            topic,
            input: input.transpose()?,
            read: spread.partitions.clone(),
            spread,
            is_mirrored: false,
            committed,
        })
    }

    /// What it could not look at, and what may therefore be so.
    pub fn not_ruled_out(&self) -> Option<String> {
        let unread: Vec<_> = self.input.iter().chain([&self.topic]).filter(|topic| topic.config.is_none()).collect();
        let needs: Vec<_> =
            unread.iter().map(|topic| needs(AclOperation::DescribeConfigs, Resource::Topic, &topic.name)).collect();
        (!needs.is_empty()).then(|| {
            format!(
                "a low min.insync.replicas, unclean leader election and short retention; to see those {}",
                needs.join(", and ")
            )
        })
    }

    pub fn topics(&self) -> impl Iterator<Item = &Topic> {
        [&self.topic].into_iter().chain(&self.input)
    }

    pub fn changes(&self) -> Vec<TopicChange> {
        let of_input = self.input.iter().flat_map(|input| input.history().changes(&input.name, false));
        let of_topic = self.topic.history().changes(&self.topic.name, self.is_mirrored);
        of_topic.into_iter().chain(of_input).collect()
    }

    /// Where a read of the run's records starts. After a truncation, they may lie below the run's start.
    pub fn first_offset(&self, ledger: &Mutex<Ledger>, partition: i32) -> i64 {
        let start = self.topic.starts[partition as usize];
        let acknowledged_at = (!self.is_mirrored).then(|| ledger.lock().unwrap().lowest_offset(partition)).flatten();
        acknowledged_at.unwrap_or(start).min(start)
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
            let start = if self.is_mirrored { self.written() } else { &self.topic }.starts[partition as usize];
            // An offset past the end belongs to an earlier topic of this name.
            let resumed_from = self.committed.get(&partition).copied().filter(|offset| (0..=start).contains(offset));
            PartitionOffsets { partition, start, resumed_from, ..PartitionOffsets::default() }
        };
        self.spread.partitions.clone().map(offsets).collect()
    }

    pub fn check_unchanged(&self, admin: &mut Admin) -> Result<(), Cause> {
        self.topics().try_for_each(|topic| topic.check_unchanged(admin))
    }
}
