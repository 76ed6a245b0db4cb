//! Which brokers the cluster should have. Pure.
//!
//! A broker that is restarting, dead or removed is simply absent from the metadata. So an absent broker counts as down
//! until something shows that it was removed on purpose: its replicas were moved away, or it was unregistered.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::{
    check::metadata::Layout,
    kafka::{BrokerFacts, TopicFacts},
    plan::names,
};

/// How long the canary places no replica on a broker from which someone has moved one of the canary's. That broker
/// may be about to be removed, and a new replica would block that.
const DRAIN_TIME: Duration = Duration::from_secs(6 * 3_600);

#[derive(Clone, Debug, Default)]
pub struct Member {
    /// `None` if the broker has never been live.
    pub address: Option<String>,
    pub rack: String,
    pub is_live: bool,
    /// The id of the canary's topic when the broker last had replicas of it, and how many it had.
    replicas: Option<(String, usize)>,
    /// When someone last moved one of those replicas away.
    drained_at: Option<Duration>,
    /// Whether the broker was seen to hold a replica of another topic.
    has_held_others: bool,
}

impl Member {
    pub fn is_draining(&self, now: Duration) -> bool {
        self.drained_at.is_some_and(|at| now < at + DRAIN_TIME)
    }
}

pub struct Membership {
    pub members: BTreeMap<i32, Member>,
    ignored: BTreeSet<i32>,
}

/// The brokers with a replica of an application's topic or of one of Kafka's own, as far as the canary may describe those.
pub fn replica_holders(layout: &Layout, named_topic: Option<&String>) -> BTreeSet<i32> {
    let is_other = |name: &String| names::expiry(name).is_none() && Some(name) != named_topic;
    let others = layout.partitions().filter(|(topic, _)| is_other(&topic.name));
    others.flat_map(|(_, replicas)| replicas.all.iter().copied()).collect()
}

impl Membership {
    pub fn new(ignored: BTreeSet<i32>) -> Self {
        Self { members: BTreeMap::new(), ignored }
    }

    /// For brokers that hold replicas, and may be down since before the canary started.
    pub fn expect(&mut self, brokers: impl IntoIterator<Item = i32>) {
        for id in brokers.into_iter().filter(|id| !self.ignored.contains(id)) {
            self.members.entry(id).or_default();
        }
    }

    pub fn see_live(&mut self, live: &[BrokerFacts]) {
        self.expect(live.iter().map(|broker| broker.id));
        for (id, member) in &mut self.members {
            let found = live.iter().find(|broker| broker.id == *id);
            member.is_live = found.is_some();
            if let Some(broker) = found {
                member.address = Some(broker.address.clone());
                member.rack = broker.rack.clone().unwrap_or_default();
            }
        }
    }

    /// For the canary's current topic. A broker that is absent when a topic is replaced still counts as holding replicas.
    pub fn see_topic(&mut self, topic: &TopicFacts, now: Duration) {
        for (id, member) in &mut self.members {
            let count = topic.partitions.iter().filter(|partition| partition.replicas.contains(id)).count();
            let in_this_topic = member.replicas.as_ref().filter(|(topic_id, _)| *topic_id == topic.id);
            if in_this_topic.is_some_and(|(_, before)| count < *before) {
                member.drained_at = Some(now);
            }
            if count > 0 || member.is_live || in_this_topic.is_some() {
                member.replicas = (count > 0).then(|| (topic.id.clone(), count));
            }
        }
    }

    pub fn absent(&self) -> BTreeSet<i32> {
        self.members.iter().filter(|(_, member)| !member.is_live).map(|(&id, _)| id).collect()
    }

    /// Whether an absent broker has no replica of the canary's topic, so that the other topics decide about it.
    pub fn needs_replica_holders(&self) -> bool {
        self.members.values().any(|member| !member.is_live && member.replicas.is_none())
    }

    /// Forgets the absent brokers that are not among the cluster's registered ones.
    pub fn remove_unregistered(&mut self, registered: &BTreeMap<i32, bool>) {
        self.members.retain(|id, member| member.is_live || registered.contains_key(id));
    }

    /// `holders` is from [`replica_holders`].
    pub fn see_holders(&mut self, holders: &BTreeSet<i32>) {
        self.members.iter_mut().for_each(|(id, member)| member.has_held_others |= holders.contains(id));
    }

    /// Forgets the absent brokers that held replicas and hold none now. One that was never seen to hold any may have
    /// replicas of topics that the canary may not describe.
    pub fn remove_drained(&mut self, holders: &BTreeSet<i32>) {
        self.see_holders(holders);
        self.members.retain(|id, member| {
            let was_drained = member.drained_at.is_some() || member.has_held_others;
            member.is_live || member.replicas.is_some() || holders.contains(id) || !was_drained
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kafka::PartitionFacts;

    /// Brokers 1 to 3, each with a replica of topic `a`. Broker 4 is ignored.
    fn membership() -> Membership {
        let mut membership = Membership::new([4].into());
        see(&mut membership, &[1, 2, 3, 4], "a", &[1, 2, 3]);
        membership
    }

    fn see(membership: &mut Membership, live: &[i32], topic: &str, replicas: &[i32]) {
        let live: Vec<_> = live.iter().map(|&id| BrokerFacts { id, address: id.to_string(), rack: None }).collect();
        membership.see_live(&live);
        let partitions = vec![PartitionFacts { leader: Some(1), replicas: replicas.into(), in_sync: Vec::new() }];
        membership.see_topic(&TopicFacts { id: topic.into(), partitions, ..TopicFacts::default() }, Duration::ZERO);
    }

    fn remaining(mut membership: Membership, holders: &[i32]) -> Vec<i32> {
        membership.remove_drained(&holders.iter().copied().collect());
        membership.members.into_keys().collect()
    }

    #[test]
    fn an_absent_broker_stays_expected_even_if_the_topic_is_replaced_without_it() {
        let mut membership = membership();
        see(&mut membership, &[1, 2], "a", &[1, 2, 3]);
        see(&mut membership, &[1, 2], "b", &[1, 2]);
        see(&mut membership, &[1, 2], "b", &[1, 2]);
        assert_eq!(remaining(membership, &[1, 2]), [1, 2, 3]);
    }

    #[test]
    fn an_absent_broker_is_forgotten_once_it_holds_no_replica() {
        let drained = |is_live_meanwhile: bool| {
            let mut membership = membership();
            see(&mut membership, if is_live_meanwhile { &[1, 2, 3] } else { &[1, 2] }, "a", &[1, 2]);
            assert!(membership.members[&3].is_draining(Duration::ZERO));
            assert!(!membership.members[&3].is_draining(DRAIN_TIME));
            see(&mut membership, &[1, 2], "a", &[1, 2]);
            membership
        };
        for is_live_meanwhile in [true, false] {
            assert_eq!(remaining(drained(is_live_meanwhile), &[]), [1, 2]);
            assert_eq!(remaining(drained(is_live_meanwhile), &[1, 2]), [1, 2]);
            assert_eq!(remaining(drained(is_live_meanwhile), &[3]), [1, 2, 3]);
        }
    }

    #[test]
    fn a_broker_that_never_had_a_replica_stays_expected_since_other_topics_may_be_hidden() {
        let mut membership = membership();
        see(&mut membership, &[1, 2, 3, 5, 6], "a", &[1, 2, 3]);
        membership.see_holders(&[1, 6].into());
        see(&mut membership, &[1, 2, 3], "a", &[1, 2, 3]);
        assert_eq!(remaining(membership, &[1]), [1, 2, 3, 5]);
    }

    #[test]
    fn an_unregistered_broker_is_forgotten_whatever_it_holds() {
        let mut membership = membership();
        see(&mut membership, &[1], "a", &[1, 2, 3]);
        membership.remove_unregistered(&[(1, false), (2, true)].into());
        assert_eq!(remaining(membership, &[1, 2, 3]), [1, 2]);
    }
}
