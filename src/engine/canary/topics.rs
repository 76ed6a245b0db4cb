//! Keeps one topic in use: opens it, and replaces it when the brokers change.
//!
//! The name of a topic of the canary's own says when it expires, as a test's does. So the topic of a canary that was
//! killed is removed by a later test or canary, and a running canary moves to a new topic well before then.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    context::{Canary, REQUEST_TIMEOUT},
    coverage::{Brokers, Coverage},
    creation::Opener,
    metrics::Replacement,
    state::Activity,
    topic::Topic,
    traffic,
};
use crate::{
    api::Cause,
    clock::{self, Threads},
    engine::cleanup,
    kafka::{Admin, Clients},
    plan::{
        acls::{AclOperation, Resource, needs},
        names,
    },
};

/// A topic expires this long after its creation, and is replaced when half of that has passed.
const LIFETIME: Duration = Duration::from_secs(2 * names::KEEP.as_secs());
const TICK: Duration = Duration::from_millis(500);
/// The pause after a topic could not be opened.
const BACKOFF: Duration = Duration::from_secs(5);

/// Returns once the canary is stopped.
pub fn manage(canary: &Canary, cluster: &dyn Clients) {
    clock::scope(&*canary.clock, |threads| {
        let mut manager = Manager {
            canary,
            cluster,
            threads,
            admin: cluster.admin(),
            current: None,
            next_name: None,
            last_expiry: None,
            retry_at: Duration::ZERO,
            commit_at: Duration::ZERO,
            has_warned_of_commits: false,
        };
        canary.repeat(TICK, &canary.stop, || manager.tick());
    });
}

struct Manager<'a, 'scope, 'env> {
    canary: &'scope Canary,
    cluster: &'scope dyn Clients,
    threads: &'a Threads<'scope, 'env>,
    admin: Box<dyn Admin>,
    current: Option<(Arc<Topic>, Coverage)>,
    /// A creation that timed out may have succeeded, so the next attempt uses the same name.
    next_name: Option<String>,
    last_expiry: Option<Timestamp>,
    retry_at: Duration,
    commit_at: Duration,
    has_warned_of_commits: bool,
}

impl Drop for Manager<'_, '_, '_> {
    fn drop(&mut self) {
        self.current.iter().for_each(|(topic, _)| topic.retired.raise());
    }
}

impl Manager<'_, '_, '_> {
    fn tick(&mut self) {
        let canary = self.canary;
        let Some(brokers) = canary.brokers.lock().unwrap().clone() else { return };
        if let Some((topic, _)) = self.current.take_if(|(topic, _)| topic.deleted.is_raised()) {
            tracing::warn!("topic {} was deleted, so its last records cannot be verified", topic.name);
            topic.retired.raise();
            self.publish(None);
            canary.metrics.replaced(Replacement::Deleted);
        }
        let replacement = self.why_replace(&brokers);
        if (self.current.is_none() || replacement.is_some()) && canary.clock.now() >= self.retry_at {
            let problem = self.open(&brokers).err();
            match (&problem, replacement) {
                (Some(_), _) => {
                    self.admin.reconnect();
                    self.retry_at = canary.clock.now() + BACKOFF;
                }
                (None, Some((reason, why))) => {
                    tracing::info!("the topic was replaced, since {why}");
                    canary.metrics.replaced(reason);
                }
                (None, None) => {}
            }
            canary.state.set_problem(Activity::OpeningTopic, problem);
        } else if self.current.is_some() && replacement.is_none() {
            canary.state.set_problem(Activity::OpeningTopic, None);
        }
        if canary.clock.now() >= self.commit_at {
            self.commit_at = canary.clock.now() + canary.plan.probe_interval;
            self.commit();
        }
    }

    fn why_replace(&mut self, brokers: &Brokers) -> Option<(Replacement, String)> {
        let (topic, coverage) = self.current.as_mut().filter(|(topic, _)| topic.is_own)?;
        let (facts, now) = (topic.facts(), self.canary.clock.now());
        if let Some(lack) = coverage.lack(brokers, &facts, now) {
            return Some((Replacement::BrokersChanged, lack));
        }
        let is_old = names::expiry(&topic.name) < Some(self.canary.clock.wall_time() + LIFETIME / 2);
        (is_old && coverage.is_settled(&facts, now)).then(|| (Replacement::Age, "it was a week old".to_owned()))
    }

    fn open(&mut self, brokers: &Brokers) -> Result<(), Cause> {
        let Self { canary, cluster, .. } = *self;
        let own_name = self.next_name.take().unwrap_or_else(|| self.choose_name());
        let name = canary.plan.topic.name.as_ref().unwrap_or(&own_name);
        let opened = Opener { canary, cluster, admin: self.admin.as_mut(), name }.open(brokers, &own_name);
        let (topic, is_new) = opened.inspect_err(|_| self.next_name = Some(own_name.clone()))?;
        tracing::info!("writing to topic {name}");

        let topic = Arc::new(topic);
        let coverage = Coverage::new(brokers, is_new, canary.clock.now());
        if let Some((replaced, _)) = self.current.replace((topic.clone(), coverage)) {
            replaced.retired.raise();
        }
        self.publish(Some(topic.clone()));
        canary.spawn(self.threads, "audit", move || traffic::run(canary, cluster, &topic));
        cleanup::delete_expired(&*canary.clock, self.admin.as_mut(), &canary.plan.prefix);
        Ok(())
    }

    /// At the start, this is the topic that an earlier process has left, if there is one.
    fn choose_name(&mut self) -> String {
        let Canary { stem, clock, .. } = self.canary;
        let now = clock.wall_time();
        let topics = if self.last_expiry.is_none() { self.admin.topics(REQUEST_TIMEOUT).ok() } else { None };
        let own = topics.into_iter().flatten().filter(|name| name.starts_with(stem));
        let left = own.filter_map(|name| Some((names::expiry(&name)?, name))).max();
        if let Some((expiry, name)) = left {
            self.last_expiry = Some(expiry);
            // A topic that is kept as evidence has no group.
            let is_evidence =
                self.admin.group_offsets(&name, None, REQUEST_TIMEOUT).is_ok_and(|offsets| offsets.is_empty());
            if !is_evidence && expiry > now + Duration::from_secs(3_600) {
                return name;
            }
        }
        // A name is exact to the minute, and must differ from the last one.
        let expiry = (now + LIFETIME).max(self.last_expiry.map_or(now, |last| last + Duration::from_secs(60)));
        self.last_expiry = Some(expiry);
        names::with_expiry(stem, expiry)
    }

    fn publish(&self, topic: Option<Arc<Topic>>) {
        self.canary.state.set_topic(topic.as_ref().map(|topic| topic.name.as_str()));
        self.canary.metrics.partitions.set(topic.as_ref().map_or(0, |topic| topic.partitions().len() as i64));
        *self.canary.topic.lock().unwrap() = topic;
    }

    /// Commits the reader's positions, only to measure the group coordinator.
    fn commit(&mut self) {
        let Some((topic, _)) = &self.current else { return };
        let positions: Vec<_> = (0..)
            .zip(topic.partitions().iter())
            .filter_map(|(number, partition)| Some((number, partition.read_position?)))
            .collect();
        if !positions.is_empty() {
            let began = self.canary.clock.now();
            let result = self.admin.commit(&topic.group, &topic.name, &positions, REQUEST_TIMEOUT);
            self.canary.metrics.committed(result.is_ok().then(|| self.canary.clock.now() - began));
            if let Err(error) = result
                && error.is_final()
                && !std::mem::replace(&mut self.has_warned_of_commits, true)
            {
                tracing::warn!(
                    "offset commits fail: {error}; {}",
                    needs(AclOperation::Read, Resource::Group, &topic.group)
                );
            }
        }
    }
}
