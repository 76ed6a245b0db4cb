//! Turns what a round has found into the canary's gauges and its state.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{
    blame::{Blame, STALL},
    membership::Membership,
    probes::Failures,
};
use crate::{
    api::{Cause, Reason, text, time},
    engine::{
        canary::{context::Canary, coverage::Brokers, state::Activity, topic::Topic},
        context::denied,
    },
    kafka::Clients,
    plan::acls::{AclOperation, Resource},
};

/// A reader or an audit that is behind by this much, besides its interval, is a problem.
const OVERDUE: Duration = Duration::from_secs(120);

pub struct Publisher<'a> {
    canary: &'a Canary,
    cluster: &'a dyn Clients,
    blame: Blame,
    /// The brokers that have series, each with its `rack` label.
    racks: BTreeMap<i32, String>,
}

impl<'a> Publisher<'a> {
    pub fn new(canary: &'a Canary, cluster: &'a dyn Clients) -> Self {
        Self { canary, cluster, blame: Blame::default(), racks: BTreeMap::new() }
    }

    /// For the thread that manages the topic.
    pub fn publish_placement(&self, membership: &Membership, failures: &Failures, is_reachable: bool) {
        let mut brokers = Brokers::default();
        for (&id, member) in &membership.members {
            if failures.contains_key(&id) {
                brokers.down.insert(id);
            } else if member.is_draining(self.canary.clock.now()) {
                brokers.draining.insert(id);
            } else {
                brokers.leaders.insert(id, member.rack.clone());
            }
        }
        *self.canary.brokers.lock().unwrap() = is_reachable.then_some(brokers);
        self.canary.metrics.reachable.set(is_reachable.into());
    }

    pub fn add_stalled_leaders(&mut self, topic: Option<&Topic>, is_in_doubt: bool, failures: &mut Failures) {
        let now = self.canary.clock.now();
        let (mut unavailable, mut waits) = (Vec::new(), Vec::new());
        for (number, partition) in
            (0..).zip(topic.map(Topic::partitions).iter().flat_map(|partitions| partitions.iter()))
        {
            let wait = partition.waits_since.map_or(Duration::ZERO, |since| now.saturating_sub(since));
            unavailable.extend((wait >= STALL).then_some(number));
            // A leader that has come back cannot show that before it is sent something.
            waits.push(if partition.in_flight.is_empty() { Duration::ZERO } else { wait });
        }
        self.canary.metrics.unavailable_partitions.set(unavailable.len() as i64);
        self.canary.state.set_unavailable_partitions(unavailable);

        // No broker is at fault for a topic that is being deleted, or for an ACL that the canary lacks.
        let is_excused = is_in_doubt || self.canary.state.has_problem(Activity::Writing);
        let partitions = topic.filter(|_| !is_excused).map(|topic| topic.facts().partitions).unwrap_or_default();
        let min_in_sync = topic.and_then(|topic| topic.settings().min_in_sync);
        let unresponsive: BTreeSet<_> = failures.keys().copied().collect();
        for (leader, partition) in self.blame.leaders(&partitions, &waits, &unresponsive, min_in_sync, now) {
            failures
                .entry(leader)
                .or_insert(format!("it acknowledges no writes to partition {partition}, which it leads"));
        }
    }

    pub fn publish_brokers(&mut self, membership: &Membership, topic: Option<&Topic>, failures: &Failures) {
        let Canary { metrics, state, clock, .. } = self.canary;
        let members = &membership.members;
        for (id, rack) in std::mem::take(&mut self.racks) {
            match members.get(&id) {
                None => {
                    tracing::info!("broker {id} has been removed from the cluster");
                    metrics.remove_broker(id, &rack);
                }
                Some(member) if member.rack != rack => metrics.remove_rack(id, &rack),
                Some(_) => {}
            }
        }
        let facts = topic.map(Topic::facts).unwrap_or_default();
        let mut unseen_since = BTreeMap::new();
        for partition in topic.map(Topic::partitions).iter().flat_map(|partitions| partitions.iter()) {
            if let Some(oldest) = partition.unseen.front() {
                let since = unseen_since.entry(oldest.sent.leader).or_insert(oldest.sent.at);
                *since = oldest.sent.at.min(*since);
            }
        }
        for (&id, member) in members {
            let led = facts.partitions.iter().filter(|partition| partition.leader == Some(id)).count();
            let unseen = unseen_since.get(&id).map_or(Duration::ZERO, |&since| clock.now() - since);
            metrics.set_broker(id, &member.rack, !failures.contains_key(&id), led, unseen);
            self.racks.insert(id, member.rack.clone());
        }
        metrics.partitions.set(facts.partitions.len() as i64);
        state.set_brokers(&members.keys().map(|id| (*id, failures.get(id).cloned())).collect());
    }

    /// Says whether the reader or the audit has fallen behind.
    pub fn publish_backlogs(&self, topic: Option<&Topic>) {
        let Canary { metrics, state, clock, plan, .. } = self.canary;
        let (mut unseen, mut unverified) = (Duration::ZERO, Duration::ZERO);
        for partition in topic.map(Topic::partitions).iter().flat_map(|partitions| partitions.iter()) {
            unseen = unseen.max(partition.unseen.front().map_or(Duration::ZERO, |oldest| clock.now() - oldest.sent.at));
            unverified = unverified.max(time::since(partition.history.unaudited().0, clock.wall_time()));
        }
        metrics.oldest_unverified.set(unverified.as_secs_f64());
        let overdue = |reason: Reason, what: &str, age: Duration, limit: Duration| -> Option<Cause> {
            let topic = topic.filter(|_| age > limit)?;
            let error = self.cluster.latest_error().map(|error| format!("; last error: {error}")).unwrap_or_default();
            Some(reason.because(format!(
                "records of topic {} have not been {what} for {}{error}",
                topic.name,
                text::duration(limit)
            )))
        };
        let may_not_read = topic.filter(|topic| unseen > STALL && topic.facts().denied.contains(&AclOperation::Read));
        let may_not_read = may_not_read.map(|topic| denied(AclOperation::Read, Resource::Topic, &topic.name));
        let unread = || overdue(Reason::LiveReadIncomplete, "read back", unseen, OVERDUE);
        state.set_problem(Activity::Reading, may_not_read.or_else(unread));
        state.set_problem(
            Activity::Auditing,
            overdue(Reason::AuditIncomplete, "audited", unverified, OVERDUE + plan.audit_interval),
        );
    }
}
