//! A partition's replicas: replication, the ISR, the high watermark and elections.
//!
//! Replication takes no time unless a follower lags, and only a follower that has the whole log is elected. So no
//! record is lost here unless a test asks for that.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use super::{
    event::Replicas,
    log::{Batch, Log},
};

/// `replica.lag.time.max.ms`
const MAX_LAG: Duration = Duration::from_secs(2);
/// A follower learns of a new high watermark with its next fetch.
const FOLLOWER_DELAY: Duration = Duration::from_millis(30);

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

    pub(super) fn in_sync(&self) -> Vec<i32> {
        self.replicas.iter().filter(|replica| replica.is_in_sync).map(|replica| replica.broker).collect()
    }

    pub(super) fn has_min_in_sync(&self) -> bool {
        self.replicas.iter().filter(|replica| replica.is_in_sync).count() >= self.min_in_sync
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
            } else if now >= broker.lags_until {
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
