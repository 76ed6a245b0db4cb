//! A consumer group: the eager rebalance protocol with the range assignor, static members, and committed offsets.

use std::{collections::BTreeMap, time::Duration};

use crate::kafka::{GroupFacts, MemberFacts, Rebalance};

/// How long the coordinator waits for more members before it ends a rebalance.
const JOIN_WINDOW: Duration = Duration::from_millis(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Committed {
    pub offset: i64,
    /// Whether the group confirmed another offset than this.
    pub is_wrong: bool,
}

#[derive(Debug)]
pub struct Member {
    /// The client that holds this place in the group.
    pub client: usize,
    pub client_id: String,
    pub instance_id: Option<String>,
    pub session_timeout: Duration,
    /// Set once the client has stopped its heartbeats.
    pub expires_at: Option<Duration>,
    /// The client's share of the partitions, while it holds them.
    pub assigned: Option<Vec<i32>>,
}

#[derive(Debug, Default)]
pub struct Group {
    /// In the assignor's order: static members by their instance ids, and then the others as they joined.
    pub(super) members: Vec<Member>,
    /// Set during a rebalance: the earliest that it can end.
    rebalance_ends_at: Option<Duration>,
    /// How many partitions the topic had at a member's last poll.
    partitions: Option<usize>,
    /// By topic and partition.
    pub offsets: BTreeMap<(String, i32), Committed>,
}

impl Group {
    /// A static member that is known takes its old place, with no rebalance.
    pub(super) fn join(&mut self, member: Member, now: Duration) {
        let is_same = |known: &&mut Member| known.instance_id.is_some() && known.instance_id == member.instance_id;
        if let Some(known) = self.members.iter_mut().find(is_same) {
            *known = member;
            return;
        }
        self.members.push(member);
        self.members.sort_by_key(|member| (member.instance_id.is_none(), member.instance_id.clone()));
        self.rebalance(now);
    }

    pub(super) fn rebalance(&mut self, now: Duration) {
        self.rebalance_ends_at = Some(now + JOIN_WINDOW);
    }

    /// A static member does not tell the coordinator that it leaves.
    pub(super) fn leave(&mut self, client: usize, now: Duration) {
        if let Some(member) = self.members.iter_mut().find(|member| member.client == client) {
            let delay = if member.instance_id.is_some() { member.session_timeout } else { Duration::ZERO };
            member.expires_at = Some(now + delay);
        }
        self.expire_members(now);
    }

    pub(super) fn stop_heartbeats(&mut self, client: usize, now: Duration) {
        if let Some(member) = self.members.iter_mut().find(|member| member.client == client) {
            member.expires_at.get_or_insert(now + member.session_timeout);
        }
    }

    pub(super) fn expire_members(&mut self, now: Duration) {
        let before = self.members.len();
        self.members.retain(|member| member.expires_at.is_none_or(|expiry| now < expiry));
        if self.members.len() < before {
            self.rebalance(now);
        }
    }

    /// Whether the client is a member of the current generation.
    pub(super) fn accepts_commit_of(&self, client: usize) -> bool {
        self.members.iter().any(|member| member.client == client && member.assigned.is_some())
    }

    pub(super) fn describe(&self) -> GroupFacts {
        let members = self.members.iter().map(|member| MemberFacts {
            id: member.client.to_string(),
            client_id: member.client_id.clone(),
            instance_id: member.instance_id.clone(),
            partitions: member.assigned.clone().unwrap_or_default(),
        });
        GroupFacts {
            is_stable: self.rebalance_ends_at.is_none() && !self.members.is_empty(),
            members: members.collect(),
        }
    }

    /// What the client must do next, given the partitions that it holds and how many the topic has.
    pub(super) fn poll(&mut self, client: usize, held: &[i32], partitions: usize, now: Duration) -> Option<Rebalance> {
        let index = self.members.iter().position(|member| member.client == client)?;
        if self.partitions.replace(partitions).is_some_and(|before| before != partitions) {
            self.rebalance(now);
        }
        if let Some(ends_at) = self.rebalance_ends_at {
            if self.members[index].assigned.take().is_some() {
                return Some(Rebalance::Revoked(held.to_vec()));
            }
            let has_rejoined = |member: &Member| member.assigned.is_none() && member.expires_at.is_none();
            if now < ends_at || !self.members.iter().all(has_rejoined) {
                return None;
            }
            self.rebalance_ends_at = None;
        }
        if self.members[index].assigned.is_some() {
            return None;
        }
        let (each, extra) = (partitions / self.members.len(), partitions % self.members.len());
        let first_of = |index: usize| (index * each + index.min(extra)) as i32;
        let share: Vec<_> = (first_of(index)..first_of(index + 1)).collect();
        self.members[index].assigned = Some(share.clone());
        Some(Rebalance::Assigned(share))
    }
}
