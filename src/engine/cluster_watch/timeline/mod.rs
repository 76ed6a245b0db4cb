//! Turns polls of the run's topics into events for the timeline. Pure.
//!
//! [`diff`] compares each poll with the one before. A change that goes on over several polls, such as a broker that
//! rejoins 10,000 ISRs, becomes one event. [`allowance`] limits how many events a run has.

mod allowance;
mod change;
mod diff;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use self::{
    allowance::Allowance,
    change::{Change, Changes},
    diff::TopicState,
};
use crate::{
    api::{EventKind, TimelineEvent, text},
    kafka::TopicFacts,
};

/// A change that goes on for longer than this is reported in parts.
const LONGEST_EVENT: SignedDuration = SignedDuration::from_secs(30);
/// One failed poll may be the runner's own pause.
const FAILURES_TO_REPORT: u32 = 2;

#[derive(Default)]
pub struct Watch {
    topics: Vec<WatchedTopic>,
    allowance: Allowance,
}

/// Which of the run's topics, since a mirror's source and destination may have the same name.
#[derive(Clone, Copy, PartialEq)]
pub struct TopicKey<'a> {
    pub name: &'a str,
    /// Whether it is in `readFrom.cluster`.
    pub is_remote: bool,
}

struct WatchedTopic {
    name: String,
    is_remote: bool,
    /// Of several topics in one cluster, only the first reports on the cluster itself.
    reports_cluster: bool,
    state: TopicState,
    /// The changes that the last poll showed, and that the next may continue.
    pending: Changes,
    failures: u32,
    failing_since: Option<Timestamp>,
}

impl Watch {
    /// The first poll of a topic is what later polls are compared with. Returns the events that are now complete.
    pub fn see(&mut self, key: TopicKey, poll: Result<&TopicFacts, String>, now: Timestamp) -> Vec<TimelineEvent> {
        let Some(index) = self.topics.iter().position(|topic| topic.key() == key) else {
            let reports_cluster = self.topics.iter().all(|topic| topic.is_remote != key.is_remote);
            self.topics.extend(poll.ok().map(|facts| WatchedTopic::new(key, reports_cluster, facts, now)));
            return Vec::new();
        };
        let is_one_of_several = self.topics.len() > 1;
        let events = self.topics[index].see(poll, now, is_one_of_several);
        events.into_iter().filter_map(|event| self.allowance.admit(event)).collect()
    }

    /// At the end of a run: the changes that were still going on, and the count of what was left out.
    pub fn finish(&mut self, now: Timestamp) -> Vec<TimelineEvent> {
        let is_one_of_several = self.topics.len() > 1;
        let mut events = Vec::new();
        for topic in &mut self.topics {
            let pending = std::mem::take(&mut topic.pending);
            events.extend(topic.events(pending, is_one_of_several).filter_map(|event| self.allowance.admit(event)));
        }
        events.extend(self.allowance.totals(now));
        events
    }
}

impl WatchedTopic {
    fn new(key: TopicKey, reports_cluster: bool, facts: &TopicFacts, now: Timestamp) -> Self {
        Self {
            name: key.name.to_owned(),
            is_remote: key.is_remote,
            reports_cluster,
            state: TopicState::new(facts, now),
            pending: BTreeMap::new(),
            failures: 0,
            failing_since: None,
        }
    }

    fn key(&self) -> TopicKey<'_> {
        TopicKey { name: &self.name, is_remote: self.is_remote }
    }

    fn see(&mut self, poll: Result<&TopicFacts, String>, now: Timestamp, names_topic: bool) -> Vec<TimelineEvent> {
        let mut changes = Changes::new();
        changes.extend(self.availability(poll.as_ref().err(), now));
        if let Ok(facts) = poll {
            changes.extend(self.state.advance(facts, now));
        }
        let continued: BTreeSet<_> = changes.keys().copied().collect();
        for (kind, change) in changes {
            match self.pending.get_mut(&kind) {
                Some(earlier) => earlier.merge(change),
                None => _ = self.pending.insert(kind, change),
            }
        }
        let is_complete = |kind: &EventKind, change: &mut Change| {
            is_about_cluster(*kind) || !continued.contains(kind) || now.duration_since(change.at) >= LONGEST_EVENT
        };
        let complete = self.pending.extract_if(.., is_complete).collect();
        self.events(complete, names_topic).collect()
    }

    /// The start or the end of a time in which polls fail.
    fn availability(&mut self, error: Option<&String>, now: Timestamp) -> Option<(EventKind, Change)> {
        let Some(error) = error else {
            let since = self.failing_since.take()?;
            let was_reported = std::mem::take(&mut self.failures) >= FAILURES_TO_REPORT;
            return was_reported.then(|| (EventKind::MetadataAvailable, Change::new(since, now)));
        };
        self.failures += 1;
        let at = *self.failing_since.get_or_insert(now);
        let change = Change { error: text::line(error, 150), ..Change::new(self.state.seen_at, at) };
        (self.failures == FAILURES_TO_REPORT).then_some((EventKind::MetadataUnavailable, change))
    }

    fn events(&self, changes: Changes, names_topic: bool) -> impl Iterator<Item = TimelineEvent> {
        let reported = changes.into_iter().filter(|(kind, _)| self.reports_cluster || !is_about_cluster(*kind));
        reported.map(move |(kind, change)| {
            let mut event = change.event(kind);
            if names_topic && !is_about_cluster(kind) {
                event.message += &format!(", in topic {}", self.name);
            }
            if self.is_remote {
                event.message += " (readFrom.cluster)";
            }
            event
        })
    }
}

fn is_about_cluster(kind: EventKind) -> bool {
    use EventKind::{BrokerAbsent, BrokerAdded, BrokerReturned, MetadataAvailable, MetadataUnavailable};
    matches!(kind, BrokerAbsent | BrokerReturned | BrokerAdded | MetadataUnavailable | MetadataAvailable)
}
