//! All of a load's consumer groups. Each of them reads the whole load.

use std::time::Duration;

use super::group::ConsumerGroup;
use crate::{
    api::{Cause, Violation},
    check::Scan,
    clock::{RaiseOnDrop, Threads},
    engine::{
        admins::Admins, context::Context, metrics::recorder::Recorder, produce::in_flight::SentRange,
        setup::run_topics::RunTopics,
    },
};

/// With no delivery for this long, the audit does not wait for the consumers any more.
const QUIET: Duration = Duration::from_secs(1);

pub struct Consumers<'a> {
    context: &'a Context<'a>,
    topics: &'a RunTopics,
    recorder: &'a Recorder<'a>,
    groups: Vec<ConsumerGroup<'a>>,
}

impl<'a> Consumers<'a> {
    pub fn new(context: &'a Context<'a>, topics: &'a RunTopics, recorder: &'a Recorder<'a>) -> Self {
        let name = |index: u32| context.assignment.groups.get(index as usize).map(String::as_str);
        let groups =
            (0..context.plan.consumer.groups).map(|index| ConsumerGroup::new(context, topics, recorder, name(index)));
        Self { context, topics, recorder, groups: groups.collect() }
    }

    /// The consumers read until the result is dropped.
    pub fn start<'scope>(&'scope self, threads: &Threads<'scope, '_>) -> Vec<RaiseOnDrop> {
        self.groups.iter().map(|group| group.start(threads)).collect()
    }

    pub fn await_ready(&self) -> Result<(), Cause> {
        self.groups.iter().try_for_each(ConsumerGroup::await_ready)
    }

    pub fn groups(&self) -> &[ConsumerGroup<'a>] {
        &self.groups
    }

    pub fn not_ruled_out(&self) -> Option<String> {
        let group = self.groups.iter().find_map(ConsumerGroup::without_confirmed_commit)?;
        Some(format!("wrong committed offsets, since Kafka confirmed no commit of group {group}"))
    }

    /// Once the consumers have stopped: whether Kafka has stored the offsets that each group committed.
    pub fn check_commits(&self, admins: &mut Admins) -> Result<Vec<Violation>, Cause> {
        let by_group = self.groups.iter().map(|group| group.check_commits(admins));
        Ok(by_group.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// The commit of these records is about to be requested, so `read_committed` consumers may now receive them.
    pub fn expect_commit(&self, range: &SentRange) {
        if self.topics.is_mirrored() {
            return;
        }
        for group in &self.groups {
            group.partitions().get(range.stream.partition).scan.commit_requested(range.stream, range.sequences().end);
        }
    }

    /// Makes each scan remember what it has seen so far. Only those records must be in a log that is read after this.
    pub fn snapshot_seen(&self) {
        for group in &self.groups {
            self.topics
                .read
                .planned_partitions()
                .for_each(|partition| group.partitions().get(partition).scan.snapshot_seen());
        }
    }

    /// For each group, a copy of its scan of each partition.
    pub fn scans(&self) -> impl Iterator<Item = Vec<Scan>> {
        self.groups.iter().map(|group| {
            self.topics
                .read
                .planned_partitions()
                .map(|partition| group.partitions().get(partition).scan.clone())
                .collect()
        })
    }

    /// Waits until each group has received so many records, or deliveries have paused.
    pub fn await_deliveries(&self, records: u64) {
        let mut deadline = self.context.deadline(QUIET);
        loop {
            let delivered = self.recorder.count(|stats| stats.delivered);
            let has_all = delivered >= records * self.groups.len() as u64;
            if has_all || deadline.has_passed_without(delivered) || self.context.is_cancelled() {
                return;
            }
            self.context.clock.sleep(Duration::from_millis(2));
        }
    }

    /// Waits until every group has read this far in each partition.
    pub fn await_positions(&self, positions: &[i64], timeout: Duration) -> Result<(), Cause> {
        self.groups.iter().try_for_each(|group| group.await_positions(positions, timeout))
    }
}
