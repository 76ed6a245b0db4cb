//! What differs between two polls of a topic's metadata.
//!
//! A reassignment shows in the metadata alone, so it needs no ACL on the cluster. Kafka first adds the new replicas to
//! the partition's list, outside the ISR. When they have caught up, it removes the old ones.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::change::{Change, Changes};
use crate::{
    api::EventKind,
    kafka::{PartitionFacts, TopicFacts},
};

/// A topic and its cluster, as the last poll showed them.
pub struct TopicState {
    pub seen_at: Timestamp,
    leader_epochs: u64,
    live_brokers: BTreeSet<i32>,
    absent_brokers: BTreeSet<i32>,
    partitions: Vec<PartitionState>,
}

struct PartitionState {
    facts: PartitionFacts,
    reassignment: Option<Reassignment>,
}

struct Reassignment {
    /// The last poll before it.
    since: Timestamp,
    old_replicas: Vec<i32>,
}

/// The changes of one poll.
struct Diff {
    since: Timestamp,
    now: Timestamp,
    changes: Changes,
}

impl Diff {
    fn of(&mut self, kind: EventKind) -> &mut Change {
        self.changes.entry(kind).or_insert_with(|| Change::new(self.since, self.now))
    }

    fn add(&mut self, kind: EventKind, partition: i32, from: &[i32], to: &[i32]) -> &mut Change {
        let change = self.of(kind);
        change.partitions.insert(partition);
        change.from.extend(from);
        change.to.extend(to);
        change
    }
}

fn without(all: &[i32], others: &[i32]) -> Vec<i32> {
    all.iter().copied().filter(|broker| !others.contains(broker)).collect()
}

impl TopicState {
    pub fn new(facts: &TopicFacts, now: Timestamp) -> Self {
        let live_brokers = BTreeSet::from_iter(facts.brokers.iter().copied());
        let holders = facts.partitions.iter().flat_map(|partition| &partition.replicas).copied();
        Self {
            seen_at: now,
            leader_epochs: facts.leader_epochs,
            absent_brokers: holders.filter(|broker| !live_brokers.contains(broker)).collect(),
            live_brokers,
            partitions: facts.partitions.iter().map(PartitionState::new).collect(),
        }
    }

    pub fn advance(&mut self, facts: &TopicFacts, now: Timestamp) -> Changes {
        if self.is_newer_than(facts) {
            return Changes::new();
        }
        let mut diff = Diff { since: self.seen_at, now, changes: Changes::new() };
        self.seen_at = now;
        let has_new_epoch = std::mem::replace(&mut self.leader_epochs, facts.leader_epochs) < facts.leader_epochs;
        self.see_brokers(&facts.brokers, &mut diff);
        for (number, partition) in (0..).zip(&facts.partitions) {
            match self.partitions.get_mut(number as usize) {
                Some(known) if known.facts == *partition => {}
                // A cancellation raises the leader epoch, so this broker has not yet heard of the reassignment.
                Some(known) if !has_new_epoch && known.had_before_reassignment(&partition.replicas) => {}
                Some(known) => known.advance(number, partition, &mut diff),
                None => {
                    diff.add(EventKind::PartitionsAdded, number, &[], &[]);
                    self.partitions.push(PartitionState::new(partition));
                }
            }
        }
        diff.changes
    }

    /// A broker that is cut off from the controller goes on serving old metadata, which would seem to undo each change.
    fn is_newer_than(&self, facts: &TopicFacts) -> bool {
        facts.leader_epochs < self.leader_epochs
            || facts.partitions.len() < self.partitions.len()
            || facts.described_by.is_some_and(|broker| self.absent_brokers.contains(&broker))
                && facts.leader_epochs == self.leader_epochs
    }

    fn see_brokers(&mut self, listed: &[i32], diff: &mut Diff) {
        let live = BTreeSet::from_iter(listed.iter().copied());
        for &broker in self.live_brokers.difference(&live) {
            self.absent_brokers.insert(broker);
            diff.of(EventKind::BrokerAbsent).from.insert(broker);
        }
        for &broker in live.difference(&self.live_brokers) {
            let was_absent = self.absent_brokers.remove(&broker);
            diff.of(if was_absent { EventKind::BrokerReturned } else { EventKind::BrokerAdded }).to.insert(broker);
        }
        self.live_brokers = live;
    }
}

impl PartitionState {
    fn new(facts: &PartitionFacts) -> Self {
        Self { facts: facts.clone(), reassignment: None }
    }

    fn had_before_reassignment(&self, replicas: &[i32]) -> bool {
        self.reassignment.as_ref().is_some_and(|going_on| going_on.old_replicas == replicas)
    }

    fn advance(&mut self, number: i32, now: &PartitionFacts, diff: &mut Diff) {
        let before = std::mem::replace(&mut self.facts, now.clone());
        match (before.leader, now.leader) {
            (Some(old), None) => _ = diff.add(EventKind::LeadersLost, number, &[old], &[]),
            (None, Some(new)) => _ = diff.add(EventKind::LeadersRestored, number, &[], &[new]),
            (Some(old), Some(new)) if old != new => _ = diff.add(EventKind::LeadersMoved, number, &[old], &[new]),
            _ => {}
        }

        // The replicas that a reassignment adds and removes also enter and leave the ISR, which is no news.
        let old_replicas = self.reassignment.as_ref().map_or(&before.replicas, |going_on| &going_on.old_replicas);
        let mut left = without(&before.in_sync, &now.in_sync);
        left.retain(|broker| now.replicas.contains(broker));
        if !left.is_empty() {
            diff.add(EventKind::IsrShrank, number, &left, &[]);
        }
        let mut rejoined = without(&now.in_sync, &before.in_sync);
        rejoined.retain(|broker| old_replicas.contains(broker));
        if !rejoined.is_empty() {
            diff.add(EventKind::IsrExpanded, number, &[], &rejoined);
        }

        if self.reassignment.is_some() || before.replicas != now.replicas {
            self.follow_reassignment(number, before.replicas, diff);
        }
    }

    fn follow_reassignment(&mut self, number: i32, previous_replicas: Vec<i32>, diff: &mut Diff) {
        let was_going_on = self.reassignment.is_some();
        let reassignment =
            self.reassignment.take().unwrap_or(Reassignment { since: diff.since, old_replicas: previous_replicas });
        let added = without(&self.facts.replicas, &reassignment.old_replicas);
        let removed = without(&reassignment.old_replicas, &self.facts.replicas);
        if removed.is_empty() && !without(&added, &self.facts.in_sync).is_empty() {
            if !was_going_on {
                diff.add(EventKind::ReassignmentStarted, number, &[], &added);
            }
            self.reassignment = Some(reassignment);
            return;
        }
        let kind = match (added.is_empty() && removed.is_empty(), was_going_on) {
            (false, _) => EventKind::ReassignmentFinished,
            (true, true) => EventKind::ReassignmentCancelled,
            (true, false) => EventKind::ReplicasReordered,
        };
        let change = diff.add(kind, number, &removed, &added);
        change.since = change.since.min(reassignment.since);
    }
}
