//! A partition's replicas: replication, the ISR, the high watermark, elections and reassignments.
//!
//! Replication takes no time unless a follower lags, and only a follower that has the whole log takes over from a
//! leader that is down. A planned election takes any in-sync replica, as Kafka's does, so it loses what a lagging
//! follower has not fetched. No other record is lost here unless a test asks for that.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use super::{
    event::Replicas,
    log::{Batch, Log, Origin},
};

/// `replica.lag.time.max.ms`
const MAX_LAG: Duration = Duration::from_secs(2);
/// A follower learns of a new high watermark with its next fetch.
const FOLLOWER_DELAY: Duration = Duration::from_millis(30);
/// How long a reassignment's new replica takes to copy the log.
const COPY_TIME: Duration = Duration::from_millis(500);

/// Each field is the time until which that state lasts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Broker {
    pub down_until: Duration,
    pub lags_until: Duration,
    pub refuses_until: Duration,
}

impl Broker {
    pub fn is_up(&self, now: Duration) -> bool {
        now >= self.down_until
    }
}

pub type Brokers = BTreeMap<i32, Broker>;

#[derive(Debug, Default)]
pub struct Replica {
    pub broker: i32,
    pub log: Log,
    pub is_in_sync: bool,
    behind_since: Option<Duration>,
    has_diverged: bool,
    /// Until a new replica has copied the log, the earliest that it will have.
    copies_until: Option<Duration>,
}

/// The brokers that a reassignment in progress adds and removes.
#[derive(Debug)]
pub(super) struct Moving {
    pub adding: Vec<i32>,
    pub removing: Vec<i32>,
}

#[derive(Debug, Default)]
pub struct Partition {
    pub replicas: Vec<Replica>,
    /// An index into `replicas`. While no replica can be elected, it is the last leader's.
    leader: usize,
    pub(super) is_online: bool,
    pub(super) leader_epoch: u32,
    pub(super) high_watermark: i64,
    /// The high watermark before this one, and when it was replaced.
    previous_watermark: (i64, Duration),
    min_in_sync: usize,
    /// Each offset that the log was truncated to. Readers notice these as they would by leader epochs.
    pub(super) truncations: Vec<i64>,
    pub(super) reassignment: Option<Moving>,
    /// Those that are not yet in the journal's list of the same name.
    pub(super) lost_in_elections: Vec<usize>,
}

impl Partition {
    pub(super) fn new(brokers: impl Iterator<Item = i32>, min_in_sync: usize) -> Self {
        let replicas: Vec<_> =
            brokers.map(|broker| Replica { broker, is_in_sync: true, ..Replica::default() }).collect();
        Self { min_in_sync: min_in_sync.min(replicas.len()), replicas, ..Self::default() }
    }

    pub fn leader(&self) -> &Replica {
        &self.replicas[self.leader]
    }

    pub(super) fn online_leader(&self) -> Option<i32> {
        self.is_online.then(|| self.leader().broker)
    }

    /// Those with a replica, the preferred leader first.
    pub fn brokers(&self) -> Vec<i32> {
        self.replicas.iter().map(|replica| replica.broker).collect()
    }

    /// The brokers that have a replica once any reassignment is complete.
    pub(super) fn target(&self) -> Vec<i32> {
        let is_leaving =
            |broker: &i32| self.reassignment.as_ref().is_some_and(|moving| moving.removing.contains(broker));
        self.brokers().into_iter().filter(|broker| !is_leaving(broker)).collect()
    }

    fn index_of(&self, broker: i32) -> Option<usize> {
        self.replicas.iter().position(|replica| replica.broker == broker)
    }

    pub(super) fn in_sync(&self) -> Vec<i32> {
        self.replicas.iter().filter(|replica| replica.is_in_sync).map(|replica| replica.broker).collect()
    }

    pub(super) fn has_min_in_sync(&self) -> bool {
        self.replicas.iter().filter(|replica| replica.is_in_sync).count() >= self.min_in_sync.min(self.replicas.len())
    }

    /// Whether it takes writes with `acks=all`.
    pub fn is_writable(&self) -> bool {
        self.is_online && self.has_min_in_sync()
    }

    pub(super) fn watermark_on(&self, replica: &Replica, now: Duration) -> i64 {
        let (previous, replaced_at) = self.previous_watermark;
        let has_heard = replica.broker == self.leader().broker || now >= replaced_at + FOLLOWER_DELAY;
        replica.log.end().min(if has_heard { self.high_watermark } else { previous })
    }

    /// Writes to the leader, and to the followers that keep up.
    pub(super) fn append(&mut self, batch: Batch, brokers: &Brokers, now: Duration) -> Range<i64> {
        let offsets = self.replicas[self.leader].log.append(Batch { written_at: now, ..batch });
        self.replicate(brokers, now);
        offsets
    }

    /// Brings the leader, the followers, the ISR and the high watermark up to date with the brokers' states.
    pub(super) fn replicate(&mut self, brokers: &Brokers, now: Duration) {
        if !brokers[&self.leader().broker].is_up(now) {
            self.move_leader(brokers, now);
        }
        self.is_online = brokers[&self.leader().broker].is_up(now);
        if !self.is_online {
            return;
        }
        let end = self.leader().log.end();
        let mut replicated = end;
        for index in (0..self.replicas.len()).filter(|&index| index != self.leader) {
            let [leader, follower] = self.replicas.get_disjoint_mut([self.leader, index]).expect("they differ");
            let broker = brokers[&follower.broker];
            if !broker.is_up(now) {
                follower.is_in_sync = false;
            } else if now >= broker.lags_until.max(follower.copies_until.unwrap_or_default()) {
                if follower.copies_until.take().is_some() {
                    follower.log = leader.log.clone();
                }
                if follower.log.end() < end {
                    for batch in leader.log.batches_from(follower.log.end()) {
                        follower.log.append(batch.clone());
                    }
                }
                follower.is_in_sync = true;
                follower.behind_since = None;
            } else if follower.log.end() < end && now > *follower.behind_since.get_or_insert(now) + MAX_LAG {
                follower.is_in_sync = false;
            }
            if follower.is_in_sync {
                replicated = replicated.min(follower.log.end());
            }
        }
        if replicated > self.high_watermark && self.has_min_in_sync() {
            self.previous_watermark = (self.high_watermark, now);
            self.high_watermark = replicated;
        }
    }

    pub(super) fn move_leader(&mut self, brokers: &Brokers, now: Duration) {
        let is_eligible = |replica: &Replica| !replica.has_diverged && brokers[&replica.broker].is_up(now);
        let successor = self.caught_up_followers().find(|&index| is_eligible(&self.replicas[index]));
        if let Some(successor) = successor {
            self.leader = successor;
            self.leader_epoch += 1;
        }
    }

    /// A planned election. Returns false unless the broker leads afterwards.
    pub(super) fn elect(&mut self, broker: i32, brokers: &Brokers, now: Duration) -> bool {
        let Some(index) = self.index_of(broker) else { return false };
        let successor = &self.replicas[index];
        if !successor.is_in_sync || successor.has_diverged || !brokers[&broker].is_up(now) {
            return false;
        }
        if index != self.leader {
            self.hand_over(index);
        }
        true
    }

    /// Every replica truncates to the new leader's log. Markers are written again, since a coordinator retries each
    /// one until it is replicated.
    fn hand_over(&mut self, successor: usize) {
        let end = self.replicas[successor].log.end();
        let tail = self.leader().log.batches_from(end).to_vec();
        self.leader = successor;
        if tail.is_empty() {
            self.leader_epoch += 1;
            return;
        }
        self.truncate(end);
        for batch in tail {
            for record in &batch.records {
                if let Origin::Sent(id) = record.origin {
                    self.lost_in_elections.push(id);
                }
            }
            if batch.marker.is_some() {
                self.replicas[successor].log.append(batch);
            }
        }
    }

    /// Replaces any reassignment in progress. The replicas to be removed come last until it is complete.
    pub(super) fn reassign(&mut self, target: &[i32], now: Duration) {
        let was_adding = self.reassignment.take().map(|moving| moving.adding).unwrap_or_default();
        let present = self.brokers();
        let is_new = |broker: &i32| !present.contains(broker) || was_adding.contains(broker);
        let adding: Vec<_> = target.iter().copied().filter(is_new).collect();
        let removing: Vec<_> = present.iter().copied().filter(|broker| !target.contains(broker)).collect();
        for &broker in target.iter().filter(|broker| !present.contains(broker)) {
            self.replicas.push(Replica { broker, copies_until: Some(now + COPY_TIME), ..Replica::default() });
        }
        self.keep_only(&[target, &removing].concat());
        self.reassignment = (adding.len() + removing.len() > 0).then_some(Moving { adding, removing });
    }

    /// Completes the reassignment if its new replicas are in sync.
    pub(super) fn advance_reassignment(&mut self, brokers: &Brokers, now: Duration) {
        let Some(moving) = &self.reassignment else { return };
        let (in_sync, target) = (self.in_sync(), self.target());
        if !moving.adding.iter().all(|broker| in_sync.contains(broker)) {
            return;
        }
        if target.contains(&self.leader().broker) || target.iter().any(|&broker| self.elect(broker, brokers, now)) {
            self.reassignment = None;
            self.keep_only(&target);
            self.replicate(brokers, now);
        }
    }

    /// As in KRaft, the old replicas stay in the order that the reassignment gave them.
    pub(super) fn cancel_reassignment(&mut self) {
        let Some(moving) = &self.reassignment else { return };
        let old: Vec<_> = self.brokers().into_iter().filter(|broker| !moving.adding.contains(broker)).collect();
        if !old.contains(&self.leader().broker) {
            let is_successor = |replica: &Replica| replica.is_in_sync && old.contains(&replica.broker);
            let Some(successor) = self.replicas.iter().position(is_successor) else { return };
            self.hand_over(successor);
        }
        self.reassignment = None;
        self.keep_only(&old);
    }

    /// Keeps these brokers' replicas, in this order. The leader must be among them.
    fn keep_only(&mut self, brokers: &[i32]) {
        let leader = self.leader().broker;
        self.replicas.retain(|replica| brokers.contains(&replica.broker));
        self.replicas.sort_by_key(|replica| brokers.iter().position(|&broker| broker == replica.broker));
        self.leader = self.index_of(leader).expect("the leader is kept");
    }

    /// Their indexes, from the one after the leader's.
    fn caught_up_followers(&self) -> impl Iterator<Item = usize> {
        let followers = (1..self.replicas.len()).map(|step| (self.leader + step) % self.replicas.len());
        followers.filter(|&index| {
            self.replicas[index].is_in_sync && self.replicas[index].log.end() == self.leader().log.end()
        })
    }

    /// Changes these replicas' logs in place. Returns false, and changes none, unless all have the leader's whole log.
    pub(super) fn tamper(&mut self, replicas: Replicas, change: impl Fn(&mut Log)) -> bool {
        let followers: Vec<_> = self.caught_up_followers().collect();
        match (replicas, followers.first()) {
            (Replicas::All, _) if followers.len() + 1 == self.replicas.len() => self.logs_mut().for_each(change),
            (Replicas::OneFollower, Some(&index)) => {
                self.replicas[index].has_diverged = true;
                change(&mut self.replicas[index].log);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn logs_mut(&mut self) -> impl Iterator<Item = &mut Log> {
        self.replicas.iter_mut().map(|replica| &mut replica.log)
    }

    pub(super) fn truncate(&mut self, offset: i64) {
        self.logs_mut().for_each(|log| log.truncate(offset));
        self.high_watermark = self.high_watermark.min(offset);
        self.previous_watermark.0 = self.previous_watermark.0.min(offset);
        self.truncations.push(offset);
        self.leader_epoch += 1;
    }
}
