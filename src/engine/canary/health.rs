//! In rounds: reads the metadata, probes every broker, and publishes which brokers are down.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{
    blame::{Blame, STALL},
    context::{Canary, REQUEST_TIMEOUT},
    coverage::Brokers,
    membership::{self, Membership},
    state::Activity,
    topic::Topic,
};
use crate::{
    api::{Cause, Reason, text},
    engine::context::denied,
    kafka::{Admin, BrokerFacts, Clients, ErrorKind, TopicFacts},
    plan::acls::{AclOperation, Resource},
};

/// One broker's metadata may be behind, so a missing topic or an older leader epoch counts only after this many rounds.
const ROUNDS_TO_BELIEVE: u32 = 3;
/// Metadata is read at least this often, however seldom the brokers are probed.
const MAX_ROUND_INTERVAL: Duration = Duration::from_secs(5);
/// How often to ask whether an absent broker has been removed, and why Kafka is unreachable.
const INQUIRY_INTERVAL: Duration = Duration::from_secs(20);
/// A reader or an audit that is behind by this much, besides its interval, is a problem.
const OVERDUE: Duration = Duration::from_secs(120);

/// Returns once the canary is stopped.
pub fn watch(canary: &Canary, cluster: &dyn Clients) {
    let mut health = Health {
        canary,
        cluster,
        admin: cluster.admin(),
        membership: Membership::new(canary.plan.ignored_brokers.clone()),
        blame: Blame::default(),
        racks: BTreeMap::new(),
        has_read_layout: false,
        expected_topic: None,
        doubtful_rounds: 0,
        inquire_at: Duration::ZERO,
        probe_at: Duration::ZERO,
        passed_probe: BTreeSet::new(),
    };
    canary.repeat(canary.plan.probe_interval.min(MAX_ROUND_INTERVAL), &canary.stop, || {
        *canary.probed_at.lock().unwrap() = Some(canary.clock.now());
        health.round();
    });
}

struct Health<'a> {
    canary: &'a Canary,
    cluster: &'a dyn Clients,
    admin: Box<dyn Admin>,
    membership: Membership,
    blame: Blame,
    /// The brokers that have series, each with its `rack` label.
    racks: BTreeMap<i32, String>,
    has_read_layout: bool,
    /// The id of the last topic whose replicas were entered in the membership.
    expected_topic: Option<String>,
    /// For how many rounds in a row the topic has been missing, or has had older metadata than before.
    doubtful_rounds: u32,
    inquire_at: Duration,
    probe_at: Duration,
    /// The brokers that need no probe before `probe_at`.
    passed_probe: BTreeSet<i32>,
}

impl Health<'_> {
    fn round(&mut self) {
        let topic = self.canary.current_topic();
        // A broker that is cut off from the controller must not be the only one that is ever asked.
        self.admin.reconnect();
        if let Ok(live) = self.admin.refresh_brokers(REQUEST_TIMEOUT) {
            let were_absent = self.membership.absent();
            self.update_membership(live, topic.as_deref());
            let absent = self.membership.absent();
            // A broker that was removed before the canary started must not count as down even once.
            if !absent.is_empty() && (self.may_inquire() || !absent.is_subset(&were_absent)) {
                self.forget_removed_brokers();
            }
        }
        let mut failures = self.probe();
        let is_reachable = failures.len() < self.membership.members.len();
        self.publish_placement(&failures, is_reachable);
        self.add_stalled_leaders(topic.as_deref(), &mut failures);
        self.publish_brokers(topic.as_deref(), &failures);
        self.publish_backlogs(topic.as_deref());
        if is_reachable {
            self.canary.state.set_problem(Activity::Connecting, None);
        } else if !self.canary.stop.is_raised() {
            self.explain_outage(&failures);
        }
    }

    fn may_inquire(&mut self) -> bool {
        let now = self.canary.clock.now();
        let is_due = now >= self.inquire_at;
        if is_due {
            self.inquire_at = now + INQUIRY_INTERVAL;
        }
        is_due
    }

    fn update_membership(&mut self, live: Vec<BrokerFacts>, topic: Option<&Topic>) {
        if !self.has_read_layout
            && let Ok((layout, _)) = self.admin.layout(3 * REQUEST_TIMEOUT)
        {
            self.has_read_layout = true;
            let holders = membership::replica_holders(&layout, self.canary.plan.topic.name.as_ref());
            self.membership.expect(holders.clone());
            self.membership.see_holders(&holders);
            // Where replicas cannot be seen, a fenced broker may be dead and may have been drained.
            if holders.is_empty() {
                let registered = self.registered_brokers(live.iter().map(|broker| broker.address.clone()).collect());
                self.membership.expect(registered.unwrap_or_default().into_keys());
            }
        }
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
            Ok(facts) if doubts > 10 * ROUNDS_TO_BELIEVE => return Some(facts),
            Err(error) if error.kind != ErrorKind::NotFound => {}
            Err(_) if doubts >= ROUNDS_TO_BELIEVE => topic.deleted.raise(),
            _ => self.doubtful_rounds = doubts,
        }
        None
    }

    /// Why each broker that is absent, or that fails two probes in a row, is down.
    fn probe(&mut self) -> BTreeMap<i32, String> {
        let mut failures = BTreeMap::new();
        let mut to_probe = BTreeMap::new();
        for (&id, member) in &self.membership.members {
            match member.address.clone().filter(|_| member.is_live) {
                Some(address) => _ = to_probe.insert(id, address),
                None => _ = failures.insert(id, "it is missing from the cluster's metadata".to_owned()),
            }
        }
        // Rounds do not begin at exact times.
        let (now, interval) = (self.canary.clock.now(), self.canary.plan.probe_interval);
        if now >= self.probe_at {
            self.probe_at = now + interval - interval.min(MAX_ROUND_INTERVAL) / 2;
            self.passed_probe.clear();
        }
        to_probe.retain(|id, _| !self.passed_probe.contains(id));
        for is_last_attempt in [false, true] {
            let addresses: Vec<_> = to_probe.values().cloned().collect();
            for ((id, address), result) in
                to_probe.clone().into_iter().zip(self.admin.probe(&addresses, REQUEST_TIMEOUT))
            {
                self.canary.metrics.probed(id, result.as_ref().ok().copied());
                match result {
                    Ok(_) => _ = to_probe.remove(&id),
                    Err(error) if is_last_attempt => {
                        _ = failures.insert(id, format!("a new connection to {address} failed: {error}"))
                    }
                    Err(_) => {}
                }
            }
        }
        self.passed_probe = self.membership.members.keys().copied().filter(|id| !failures.contains_key(id)).collect();
        failures
    }

    fn publish_placement(&self, failures: &BTreeMap<i32, String>, is_reachable: bool) {
        let mut brokers = Brokers::default();
        for (&id, member) in &self.membership.members {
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

    fn add_stalled_leaders(&mut self, topic: Option<&Topic>, failures: &mut BTreeMap<i32, String>) {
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
        let is_excused = self.doubtful_rounds > 0 || self.canary.state.has_problem(Activity::Writing);
        let partitions = topic.filter(|_| !is_excused).map(|topic| topic.facts().partitions).unwrap_or_default();
        let min_in_sync = topic.and_then(|topic| topic.settings().min_in_sync);
        let unresponsive: BTreeSet<_> = failures.keys().copied().collect();
        for (leader, partition) in self.blame.leaders(&partitions, &waits, &unresponsive, min_in_sync, now) {
            failures
                .entry(leader)
                .or_insert(format!("it acknowledges no writes to partition {partition}, which it leads"));
        }
    }

    fn publish_brokers(&mut self, topic: Option<&Topic>, failures: &BTreeMap<i32, String>) {
        let Canary { metrics, state, clock, .. } = self.canary;
        let members = &self.membership.members;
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
    fn publish_backlogs(&self, topic: Option<&Topic>) {
        let Canary { metrics, state, clock, plan, .. } = self.canary;
        let (mut unseen, mut unverified) = (Duration::ZERO, Duration::ZERO);
        for partition in topic.map(Topic::partitions).iter().flat_map(|partitions| partitions.iter()) {
            unseen = unseen.max(partition.unseen.front().map_or(Duration::ZERO, |oldest| clock.now() - oldest.sent.at));
            let age = |acked_at| Duration::try_from(clock.wall_time().duration_since(acked_at)).ok();
            unverified = unverified.max(partition.history.unaudited().0.and_then(age).unwrap_or_default());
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
            && let Ok((layout, _)) = self.admin.layout(REQUEST_TIMEOUT)
        {
            self.membership.remove_drained(&membership::replica_holders(&layout, self.canary.plan.topic.name.as_ref()));
        }
    }

    /// The outage is reported at once, and then with the layer that fails, such as DNS, TLS or the login.
    fn explain_outage(&mut self, failures: &BTreeMap<i32, String>) {
        let Canary { state, plan, .. } = self.canary;
        let is_new = !state.has_problem(Activity::Connecting);
        if is_new && let Some((id, failure)) = failures.first_key_value() {
            let message =
                format!("no broker at {} takes a new connection; broker {id}: {failure}", plan.connection.servers);
            state.set_problem(Activity::Connecting, Some(Reason::Unreachable.because(message)));
        }
        if self.may_inquire() || is_new {
            let token = self.cluster.check_token().map_err(|problem| Reason::AuthenticationFailed.because(problem));
            let cause = token.and_then(|()| self.admin.check_connection().map(drop)).err();
            let is_all_ignored = self.membership.members.is_empty() && !plan.ignored_brokers.is_empty();
            let all_ignored = || Reason::InvalidSpec.because("spec.ignoreBrokers: lists every broker; remove some");
            if let Some(cause) = cause.or_else(|| is_all_ignored.then(all_ignored)) {
                state.set_problem(Activity::Connecting, Some(cause));
            }
        }
    }
}
