//! A topic's threads, from its first record to its last audit and its removal.

use std::{sync::atomic::Ordering, time::Duration};

use super::{
    audit::Auditor,
    context::{Canary, REQUEST_TIMEOUT},
    reader,
    topic::Topic,
    writer,
};
use crate::{
    api::{Leftover, LeftoverKind, text::counted},
    clock::{self, Deadline, Signal},
    engine::cleanup,
    kafka::Clients,
};

/// For how long the last audit of a replaced topic is retried, and how often.
const LAST_AUDIT_TIMEOUT: Duration = Duration::from_secs(600);
const BACKOFF: Duration = Duration::from_secs(5);

/// Writes, reads and audits until the topic is retired, and then audits it once more and removes it.
pub fn run(canary: &Canary, cluster: &dyn Clients, topic: &Topic) {
    let clock = &*canary.clock;
    let stop_reading = Signal::default();
    let is_judged = clock::scope(clock, |threads| {
        let _reading = stop_reading.raise_on_drop();
        let mut auditor = Auditor::new(canary, cluster, topic);
        canary.spawn(threads, "reader", || reader::run(canary, cluster, topic, &stop_reading));
        clock::scope(clock, |threads| {
            let _writing = topic.retired.raise_on_drop();
            canary.spawn(threads, "writer", || writer::run(canary, cluster, topic));
            canary.repeat(canary.plan.audit_interval, &topic.retired, || _ = auditor.audit());
        });
        auditor.read_whole_next();
        let deadline = Deadline::new(clock, LAST_AUDIT_TIMEOUT);
        loop {
            let is_judged = !topic.deleted.is_raised() && canary.is_reachable() && auditor.audit();
            if is_judged || topic.deleted.is_raised() || canary.stop.is_raised() || deadline.has_passed() {
                return is_judged;
            }
            clock.wait(&canary.stop, BACKOFF);
        }
    });
    if !is_judged {
        let unaudited = topic.partitions().iter().map(|partition| partition.history.unaudited().1).sum();
        tracing::warn!(
            "the last audit of topic {} could not finish, and leaves {} unverified",
            topic.name,
            counted(unaudited, "record")
        );
        canary.metrics.unverified.inc_by(unaudited);
        canary.has_given_up_an_audit.store(true, Ordering::Relaxed);
    }
    remove(canary, cluster, topic);
}

fn remove(canary: &Canary, cluster: &dyn Clients, topic: &Topic) {
    let mut leftovers = vec![Leftover::new(LeftoverKind::Group, topic.group.clone())];
    if topic.is_own && !topic.deleted.is_raised() {
        if topic.is_evidence.load(Ordering::Relaxed) {
            tracing::info!("topic {} is kept as evidence, and may be deleted at any time", topic.name);
        } else if canary.stop.is_raised() && !canary.state().down_brokers.is_empty() {
            return tracing::info!(
                "topic {} and its group are kept, to tell the next start which brokers are down",
                topic.name
            );
        } else {
            leftovers.insert(0, Leftover::new(LeftoverKind::Topic, topic.name.clone()));
        }
    }
    if canary.is_reachable() {
        for left in cleanup::delete(&*canary.clock, cluster.admin().as_mut(), leftovers, 2 * REQUEST_TIMEOUT) {
            tracing::warn!("{} is left until it expires: {}", left.name, left.error.unwrap_or_default());
        }
    }
}
