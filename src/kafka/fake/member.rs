//! A member of a consumer group. Its heartbeats go on until it is dropped.

use std::time::Duration;

use super::{
    connection::Connection,
    event::Event,
    group::{Committed, Member},
    reader::FakeReader,
};
use crate::{
    api::{Client, properties::CLIENT_ID},
    kafka::{ClientOptions, CommitResult, GroupMember, Read, Reader, Rebalance},
    plan::ClientProperties,
};

/// How far [`Event::StoreWrongOffsets`] moves a commit.
const OFFSET_ERROR: i64 = 1_000;

pub struct FakeMember {
    connection: Connection,
    id: usize,
    topic: String,
    group: String,
    reader: FakeReader,
    /// The partitions that the group last gave it.
    held: Vec<i32>,
    rebalances: Vec<Rebalance>,
    commit_results: Vec<CommitResult>,
}

impl FakeMember {
    pub fn join(
        connection: &Connection,
        topic: &str,
        group: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Self {
        let options = ClientOptions { client: Client::Librdkafka, ..options.clone() };
        let reader = FakeReader::new(connection, topic, properties, &options);
        let mut cluster = connection.cluster();
        let (id, now) = (cluster.new_id(), cluster.now);
        let member = Member {
            client: id,
            client_id: properties.get("client.id").unwrap_or(CLIENT_ID).to_owned(),
            instance_id: properties.get("group.instance.id").map(str::to_owned),
            session_timeout: Duration::from_millis(properties.number("session.timeout.ms").unwrap_or(45_000)),
            expires_at: None,
            assigned: None,
        };
        cluster.groups.entry(group.to_owned()).or_default().join(member, now);
        cluster.journal.joins += 1;
        Self {
            connection: connection.clone(),
            id,
            topic: topic.to_owned(),
            group: group.to_owned(),
            reader,
            held: Vec::new(),
            rebalances: Vec::new(),
            commit_results: Vec::new(),
        }
    }

    fn next_rebalance(&self) -> Option<Rebalance> {
        let mut cluster = self.connection.cluster();
        let now = cluster.now;
        let partitions = cluster.topics.get(&self.topic)?.partitions.len();
        cluster.coordinator()?;
        cluster.groups.get_mut(&self.group)?.poll(self.id, &self.held, partitions, now)
    }
}

impl Reader for FakeMember {
    fn poll(&mut self, wait: Duration, on_read: &mut dyn FnMut(i32, Read)) {
        let Some(rebalance) = self.next_rebalance() else { return self.reader.poll(wait, on_read) };
        self.held = match &rebalance {
            Rebalance::Assigned(partitions) => partitions.clone(),
            Rebalance::Revoked(_) => Vec::new(),
        };
        self.rebalances.push(rebalance);
    }
}

impl GroupMember for FakeMember {
    fn rebalances(&mut self) -> Vec<Rebalance> {
        std::mem::take(&mut self.rebalances)
    }

    fn assign(&mut self, from: &[(i32, i64)]) {
        self.reader.assign(from);
    }

    fn unassign(&mut self, partitions: &[i32]) {
        self.reader.unassign(partitions);
    }

    fn commit(&mut self, positions: &[(i32, i64)]) {
        let cluster = &mut *self.connection.cluster();
        let is_wrong = cluster.is_armed(&self.topic, Event::StoreWrongOffsets);
        let has_coordinator = cluster.coordinator().is_some();
        let group = cluster.groups.get_mut(&self.group);
        let mut group = group.filter(|group| has_coordinator && group.accepts_commit_of(self.id));
        for &(partition, offset) in positions {
            if let Some(group) = &mut group {
                let stored = Committed { offset: if is_wrong { offset + OFFSET_ERROR } else { offset }, is_wrong };
                group.offsets.insert((self.topic.clone(), partition), stored);
                cluster.journal.wrong_commits += u64::from(is_wrong);
            }
            self.commit_results.push(CommitResult { partition, offset, is_confirmed: group.is_some() });
        }
    }

    fn commit_results(&mut self) -> Vec<CommitResult> {
        std::mem::take(&mut self.commit_results)
    }

    fn leave(&mut self, timeout: Duration) {
        if let Ok(mut cluster) = self.connection.request(timeout) {
            let now = cluster.now;
            cluster.groups.get_mut(&self.group).into_iter().for_each(|group| group.leave(self.id, now));
        }
    }

    /// Its heartbeats stop as it is dropped.
    fn crash(self: Box<Self>) {
        self.connection.cluster().journal.crashes += 1;
    }
}

impl Drop for FakeMember {
    fn drop(&mut self) {
        let mut cluster = self.connection.cluster();
        let now = cluster.now;
        cluster.groups.get_mut(&self.group).into_iter().for_each(|group| group.stop_heartbeats(self.id, now));
    }
}
