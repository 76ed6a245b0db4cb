//! The topics that a run writes and reads, this worker's partitions of them, and where the run starts in each.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Mutex, atomic::AtomicBool},
};

use super::{create, group, growth::Growth, topic::Topic};
use crate::{
    api::{Cause, PartitionOffsets},
    check::Ledger,
    engine::{admins::Admins, context::Context},
    judge::{changes::TopicChange, degraded::BrokerHealth},
    plan::{
        TopicPlan,
        acls::{AclOperation, Resource, needs},
    },
};

pub struct RunTopics {
    /// What the consumers and the audit read.
    pub read: Topic,
    source: Source,
    /// The partitions that this worker writes, and how the load falls on them.
    pub growth: Growth,
    /// The partitions that this worker reads from the start: those that it writes, or all of a mirror's destination.
    pub first_partitions: Range<i32>,
    /// Those, and its share of the partitions that the run is to add.
    pub planned_partitions: Vec<i32>,
    /// Whether a `MoveLeaders` or a `Reassign` is under way.
    pub is_moving: AtomicBool,
    /// A named group's offsets before the run.
    committed: BTreeMap<i32, i64>,
}

/// How records get into the topic that is read.
enum Source {
    /// The load is written to it.
    Direct,
    /// The load is written to this topic, and the user's mirror copies it, to any partitions.
    Mirror(Topic),
    /// The load is written to this topic, and the run's processor copies it, partition by partition.
    Processor(Topic),
}

impl RunTopics {
    /// `None` if a check has found that a named topic can be created, and has not created it.
    pub fn prepare(context: &Context, admins: &mut Admins, brokers: &BrokerHealth) -> Result<Option<Self>, Cause> {
        let plan = context.plan;
        let committed = group::claim(context, admins.of(context.cluster))?;
        let committed = committed.into_iter().map(|entry| (entry.partition, entry.offset)).collect();
        let Some(mut topic) = create::prepare(context, admins, brokers, &context.assignment.topic, &plan.topic)? else {
            return Ok(None);
        };
        let partitions = topic.starts.len();
        let growth = Growth::new(plan, context.worker, partitions)?;
        let planned_count = partitions + plan.added_partitions() as usize;
        topic.starts.resize(planned_count, 0);
        let mut first_partitions = plan.partitions_of(context.worker, partitions);
        let mut planned_partitions = growth.planned.clone();
        let (read, source) = if let Some(mirror) = plan.read_from() {
            let destination = create::open_mirrored(context, admins, &mirror.topic)?;
            first_partitions = destination.partitions();
            planned_partitions = destination.partitions().collect();
            (destination, Source::Mirror(topic))
        } else if let Some(name) = &context.assignment.input {
            let alike = TopicPlan { name: None, partitions: Some(partitions as u32), ..plan.topic.clone() };
            let Some(mut input) = create::prepare(context, admins, brokers, name, &alike)? else { return Ok(None) };
            input.starts.resize(planned_count, 0);
            (topic, Source::Processor(input))
        } else {
            (topic, Source::Direct)
        };
        Ok(Some(Self {
            read,
            source,
            growth,
            first_partitions,
            planned_partitions,
            is_moving: AtomicBool::default(),
            committed,
        }))
    }

    /// The partitions that this worker reads now.
    pub fn read_partitions(&self) -> Vec<i32> {
        let in_use = self.read.partitions();
        self.planned_partitions.iter().copied().filter(|partition| in_use.contains(partition)).collect()
    }

    pub fn written(&self) -> &Topic {
        self.input().unwrap_or(&self.read)
    }

    fn input(&self) -> Option<&Topic> {
        match &self.source {
            Source::Direct => None,
            Source::Mirror(input) | Source::Processor(input) => Some(input),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Topic> {
        [&self.read].into_iter().chain(self.input())
    }

    /// All but a mirror's destination.
    pub fn own(&self, context: &Context) -> impl Iterator<Item = &Topic> {
        self.all().filter(|topic| context.assignment.topics().any(|name| name == topic.name))
    }

    /// Whether the offsets and partitions that are read have nothing to do with those that were written.
    pub fn is_mirrored(&self) -> bool {
        matches!(self.source, Source::Mirror(_))
    }

    /// What the run cannot see: unsafe settings for lack of an ACL, and the followers of a service that lists none.
    pub fn not_ruled_out(&self) -> impl Iterator<Item = String> {
        let unread = self.input().into_iter().chain([&self.read]).filter(|topic| topic.config.is_none());
        let acls: Vec<_> =
            unread.map(|topic| needs(AclOperation::DescribeConfigs, Resource::Topic, &topic.name)).collect();
        let settings = "a low min.insync.replicas, unclean leader election and short retention";
        let settings = (!acls.is_empty()).then(|| format!("{settings}; to see those {}", acls.join(", and ")));
        let followers = "a replica that differs from its leader or is down, since the cluster lists no replicas";
        settings.into_iter().chain((!self.read.lists_replicas()).then(|| followers.to_owned()))
    }

    pub fn ceiling_bytes(&self) -> Option<u64> {
        self.all().filter_map(|topic| topic.ceiling_bytes).min()
    }

    pub fn refresh(&self, context: &Context, admins: &mut Admins) {
        self.all().for_each(|topic| topic.refresh(context, admins));
    }

    pub fn changes(&self) -> Vec<TopicChange> {
        let written = self.growth.written_count();
        let tested = if self.is_mirrored() { self.read.partitions().len() } else { written };
        let mut changes = self.read.history().changes(&self.read.name, tested, self.is_mirrored());
        if let Some(input) = self.input() {
            changes.extend(input.history().changes(&input.name, written, false));
        }
        changes
    }

    pub fn check_not_replaced(&self, context: &Context, admins: &mut Admins) -> Result<(), Cause> {
        self.all().try_for_each(|topic| topic.check_not_replaced(context, admins.of(&topic.cluster)))
    }

    /// Where a read of the run's records starts. After a truncation, they may lie below the run's start.
    pub fn first_offset(&self, ledger: &Mutex<Ledger>, partition: i32) -> i64 {
        let start = self.read.starts[partition as usize];
        if self.is_mirrored() {
            return start;
        }
        ledger.lock().unwrap().lowest_offset(partition).map_or(start, |lowest| lowest.min(start))
    }

    /// Moves the start to the present, for another load.
    pub fn start_again(&mut self, context: &Context, admins: &mut Admins) -> Result<(), Cause> {
        self.committed.clear();
        self.read.start_here(context, admins)?;
        match &mut self.source {
            Source::Direct => Ok(()),
            Source::Mirror(input) | Source::Processor(input) => input.start_here(context, admins),
        }
    }

    /// Where the run starts in each of this worker's partitions, and where its group resumes.
    pub fn offsets(&self) -> Vec<PartitionOffsets> {
        let topic = if self.is_mirrored() { self.written() } else { &self.read };
        let offsets = |partition: i32| {
            let start = topic.starts[partition as usize];
            // An offset past the end belongs to an earlier topic of this name.
            let resumed_from = self.committed.get(&partition).copied().filter(|offset| (0..=start).contains(offset));
            PartitionOffsets { partition, start, resumed_from, ..PartitionOffsets::default() }
        };
        self.growth.spread().partitions.iter().copied().map(offsets).collect()
    }
}
