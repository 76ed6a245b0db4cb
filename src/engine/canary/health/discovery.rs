//! Reads the metadata: which brokers there are, which have been removed, and what has become of the canary's topic.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::membership::{self, Membership};
use crate::{
    clock::Deadline,
    engine::canary::{
        context::{Canary, REQUEST_TIMEOUT},
        topic::Topic,
    },
    kafka::{Admin, BrokerFacts, Clients, ErrorKind, TopicFacts},
};

/// One broker's metadata may be behind, so a topic counts as deleted only when it is missing in this many rounds in a row.
const ROUNDS_UNTIL_DELETED: u32 = 3;
/// Leader epochs that stay lower for this many rounds have been reset, as by a restore of the metadata.
const ROUNDS_UNTIL_RESET: u32 = 30;
/// How often to ask whether an absent broker has been removed.
const INQUIRY_INTERVAL: Duration = Duration::from_secs(20);

pub struct Discovery<'a> {
    canary: &'a Canary,
    cluster: &'a dyn Clients,
    admin: Box<dyn Admin>,
    pub membership: Membership,
    has_read_layout: bool,
    /// The id of the last topic whose replicas were entered in the membership.
    expected_topic: Option<String>,
    /// For how many rounds in a row the topic has been missing, or has had older metadata than before.
    doubtful_rounds: u32,
    next_inquiry: Deadline<'a>,
}

impl<'a> Discovery<'a> {
    pub fn new(canary: &'a Canary, cluster: &'a dyn Clients) -> Self {
        Self {
            canary,
            cluster,
            admin: cluster.admin(),
            membership: Membership::new(canary.plan.ignored_brokers.clone()),
            has_read_layout: false,
            expected_topic: None,
            doubtful_rounds: 0,
            next_inquiry: Deadline::new(&*canary.clock, Duration::ZERO),
        }
    }

    /// If no broker responds, all stays as it was.
    pub fn refresh(&mut self, topic: Option<&Topic>) {
        // A broker that is cut off from the controller must not be the only one that is ever asked.
        self.admin.reconnect();
        let Ok(live) = self.admin.refresh_brokers(REQUEST_TIMEOUT) else { return };
        let were_absent = self.membership.absent();
        if !self.has_read_layout {
            self.expect_absent_brokers(&live);
        }
        self.update_membership(live, topic);
        let absent = self.membership.absent();
        // A broker that was removed before the canary started must not count as down even once.
        if !absent.is_empty() && (self.next_inquiry.has_passed() || !absent.is_subset(&were_absent)) {
            self.next_inquiry = Deadline::new(&*self.canary.clock, INQUIRY_INTERVAL);
            self.forget_removed_brokers();
        }
    }

    /// Whether the topic's last known metadata may be wrong.
    pub fn is_in_doubt(&self) -> bool {
        self.doubtful_rounds > 0
    }

    fn replica_holders(&mut self, timeout: Duration) -> Option<BTreeSet<i32>> {
        let (layout, _) = self.admin.layout(timeout).ok()?;
        Some(membership::replica_holders(&layout, self.canary.plan.topic.name.as_ref()))
    }

    /// At the start, looks for brokers that are down already.
    fn expect_absent_brokers(&mut self, live: &[BrokerFacts]) {
        let Some(holders) = self.replica_holders(3 * REQUEST_TIMEOUT) else { return };
        self.has_read_layout = true;
        self.membership.expect(holders.clone());
        self.membership.see_holders(&holders);
        // Where no replica can be seen, nothing shows that a fenced broker was drained.
        if holders.is_empty() {
            let registered = self.registered_brokers(live.iter().map(|broker| broker.address.clone()).collect());
            self.membership.expect(registered.unwrap_or_default().into_keys());
        }
    }

    fn update_membership(&mut self, live: Vec<BrokerFacts>, topic: Option<&Topic>) {
        let Some(topic) = topic else { return self.membership.see_live(&live) };
        let Some(facts) = self.describe(topic) else {
            // The broker that listed the others may be as far behind as the one that described the topic.
            if self.doubtful_rounds == 0 {
                self.membership.see_live(&live);
            }
            return;
        };
        if self.expected_topic.replace(facts.id.clone()).as_ref() != Some(&facts.id) {
            self.membership.expect(facts.partitions.iter().flat_map(|partition| partition.replicas.clone()));
        }
        self.membership.see_live(&Vec::from_iter(live.into_iter().filter(|broker| facts.brokers.contains(&broker.id))));
        self.membership.see_topic(&facts, self.canary.clock.now());
        *topic.facts.lock().unwrap() = facts;
        topic.read_settings(self.admin.as_mut(), REQUEST_TIMEOUT);
    }

    /// `None` unless the response is of the same topic, and at least as new as the last.
    fn describe(&mut self, topic: &Topic) -> Option<TopicFacts> {
        let doubts = std::mem::take(&mut self.doubtful_rounds) + 1;
        match self.admin.describe_topic(&topic.name, REQUEST_TIMEOUT) {
            Ok(facts) if facts.id != topic.id => topic.deleted.raise(),
            Ok(facts) if facts.leader_epochs >= topic.facts().leader_epochs => return Some(facts),
            Ok(facts) if doubts > ROUNDS_UNTIL_RESET => return Some(facts),
            Err(error) if error.kind != ErrorKind::NotFound => {}
            Err(_) if doubts >= ROUNDS_UNTIL_DELETED => topic.deleted.raise(),
            _ => self.doubtful_rounds = doubts,
        }
        None
    }

    /// As the broker at one of these addresses knows them.
    fn registered_brokers(&self, addresses: Vec<String>) -> Option<BTreeMap<i32, bool>> {
        self.cluster.broker_admin(&fastrand::choice(addresses)?).ok()?.registered_brokers().ok()?
    }

    fn forget_removed_brokers(&mut self) {
        let live = self.membership.members.values().filter(|member| member.is_live);
        if let Some(registered) = self.registered_brokers(live.filter_map(|member| member.address.clone()).collect()) {
            self.membership.remove_unregistered(&registered);
        }
        if self.membership.needs_replica_holders()
            && let Some(holders) = self.replica_holders(REQUEST_TIMEOUT)
        {
            self.membership.remove_drained(&holders);
        }
    }
}
