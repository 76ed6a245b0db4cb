//! One kind of change, summed over any number of partitions and brokers, and its words.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::api::{
    EventKind, TimelineEvent,
    text::{count, counted},
};

/// A longer list of ids gives way to a count.
const MAX_LISTED: usize = 5;

pub type Changes = BTreeMap<EventKind, Change>;

#[derive(Debug, Default)]
pub struct Change {
    /// The last poll that showed none of it.
    pub since: Timestamp,
    /// The first poll that showed it, and the last.
    pub at: Timestamp,
    pub until: Timestamp,
    pub partitions: BTreeSet<i32>,
    /// The brokers that lost something: a leader, a replica, or their place in an ISR or in the cluster.
    pub from: BTreeSet<i32>,
    /// The brokers that gained it.
    pub to: BTreeSet<i32>,
    /// Why polls fail.
    pub error: String,
}

impl Change {
    pub fn new(since: Timestamp, at: Timestamp) -> Self {
        Self { since, at, until: at, ..Self::default() }
    }

    pub fn merge(&mut self, later: Self) {
        self.since = self.since.min(later.since);
        self.until = later.until;
        self.partitions.extend(later.partitions);
        self.from.extend(later.from);
        self.to.extend(later.to);
    }

    pub fn event(&self, kind: EventKind) -> TimelineEvent {
        TimelineEvent {
            since: Some(self.since),
            until: (self.until > self.at).then_some(self.until),
            ..TimelineEvent::new(kind, self.at, self.message(kind))
        }
    }

    fn message(&self, kind: EventKind) -> String {
        let partitions = named("partition", &self.partitions);
        let from = named("broker", &self.from);
        let to = named("broker", &self.to);
        let leaders = if self.partitions.len() == 1 { "the leader" } else { "leaders" };
        let is = |ids: &BTreeSet<i32>| if ids.len() == 1 { "is" } else { "are" };
        match kind {
            EventKind::MetadataUnavailable => format!("the runner cannot read the cluster's metadata: {}", self.error),
            EventKind::MetadataAvailable => "the runner can read the cluster's metadata again".to_owned(),
            EventKind::BrokerAbsent => format!("{from} {} absent from the cluster", is(&self.from)),
            EventKind::BrokerReturned => format!("{to} {} back", is(&self.to)),
            EventKind::BrokerAdded => format!("{to} joined the cluster"),
            EventKind::PartitionsAdded => {
                let total = self.partitions.last().map_or(0, |&last| last as u64 + 1);
                format!(
                    "the topic grew from {} to {}",
                    count(total - self.partitions.len() as u64),
                    counted(total, "partition")
                )
            }
            EventKind::ReassignmentStarted => format!("a reassignment of {partitions} started, copying to {to}"),
            EventKind::ReassignmentFinished => {
                let result = match (self.from.is_empty(), self.to.is_empty()) {
                    (true, _) => format!("added on {to}"),
                    (_, true) => format!("removed from {from}"),
                    _ => format!("moved {}", self.movement()),
                };
                format!("a reassignment of {partitions} finished: replicas {result}")
            }
            EventKind::ReassignmentCancelled => format!("a reassignment of {partitions} was cancelled"),
            EventKind::ReplicasReordered => format!("a reassignment changed the replica order of {partitions}"),
            EventKind::LeadersLost => format!("no leader for {partitions}, last led by {from}"),
            EventKind::LeadersRestored => format!("a leader again for {partitions}, on {to}"),
            EventKind::LeadersMoved => format!("{leaders} of {partitions} moved {}", self.movement()),
            EventKind::IsrShrank => format!("{from} left the ISR of {partitions}"),
            EventKind::IsrExpanded => format!("{to} rejoined the ISR of {partitions}"),
            EventKind::Note | EventKind::Disruption => unreachable!("no poll shows these"),
        }
    }

    fn movement(&self) -> String {
        if self.from.is_disjoint(&self.to) {
            format!("from {} to {}", named("broker", &self.from), named("broker", &self.to))
        } else {
            format!("among {}", named("broker", &(&self.from | &self.to)))
        }
    }
}

/// `broker 2`, `brokers 1, 2 and 3`, `3,334 partitions`.
fn named(noun: &str, ids: &BTreeSet<i32>) -> String {
    if ids.is_empty() || ids.len() > MAX_LISTED {
        return counted(ids.len() as u64, noun);
    }
    let mut ids: Vec<_> = ids.iter().map(i32::to_string).collect();
    let last = ids.remove(ids.len() - 1);
    if ids.is_empty() { format!("{noun} {last}") } else { format!("{noun}s {} and {last}", ids.join(", ")) }
}
