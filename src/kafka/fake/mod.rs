//! An in-memory Kafka for tests, with replicas, transactions, groups, retention, compaction and mirrors.
//!
//! It can be told to misbehave ([`Event`]), and it records what it did ([`Journal`]), so a test knows which verdict
//! is right. It has no thread of its own: each client call first brings the cluster up to the clock's time.
//! [`contract`] holds it and real Kafka to the same behaviour.
//!
//! ```text
//! admin  producer  reader  member  replica_reader      the clients
//! connection                                           the lock and the clock
//! writes  transactions  mirror  timeline  maintenance  what the cluster does
//! cluster  group  partition  log  journal  event       what it holds
//! ```

mod admin;
mod cluster;
mod connection;
pub mod contract;
mod event;
mod group;
mod journal;
mod log;
mod maintenance;
mod member;
mod mirror;
mod partition;
mod producer;
mod reader;
mod replica_reader;
mod timeline;
mod transactions;
mod writes;

use std::{
    io,
    sync::{Arc, MutexGuard},
};

pub use cluster::{Cluster, Mirror, Settings, Topic};
pub use event::{CONSUMER_ID, Event, Replicas};
pub use journal::{Journal, SentRecord, Transaction};
pub use log::{Batch, Ending, Log, Origin, Removal, Stored};
pub use partition::Partition;

use self::connection::Connection;
use super::{
    Admin, BrokerAdmin, ClientOptions, Clients, Error, GroupMember, Producer, Reader, ReplicaReader, Throttled,
};
use crate::{
    clock::Clock,
    plan::{ClientProperties, Isolation},
};

/// Clones share one cluster.
#[derive(Clone, Debug)]
pub struct FakeKafka(Connection);

impl FakeKafka {
    pub fn new(clock: Arc<dyn Clock>, settings: Settings) -> Self {
        Self(Connection::new(clock, Cluster::new(settings)))
    }

    /// For setting the cluster up and for inspecting it. Do not wait on the clock while holding it.
    pub fn cluster(&self) -> MutexGuard<'_, Cluster> {
        self.0.cluster()
    }
}

impl Clients for FakeKafka {
    fn producer(
        &self,
        topic: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn Producer>, Error> {
        Ok(Box::new(producer::FakeProducer::new(&self.0, topic, properties, options)))
    }

    fn reader(
        &self,
        topic: &str,
        from: &[(i32, i64)],
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn Reader>, Error> {
        let mut reader = reader::FakeReader::new(&self.0, topic, properties, options);
        reader.assign(from);
        Ok(Box::new(reader))
    }

    fn group_member(
        &self,
        topic: &str,
        group: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn GroupMember>, Error> {
        Ok(Box::new(member::FakeMember::join(&self.0, topic, group, properties, options)))
    }

    fn replica_reader(
        &self,
        (broker, _): (i32, &str),
        topic: &str,
        isolation: Isolation,
        options: &ClientOptions,
    ) -> io::Result<Option<Box<dyn ReplicaReader>>> {
        Ok(Some(Box::new(replica_reader::FakeReplicaReader::open(&self.0, broker, topic, isolation, options)?)))
    }

    fn admin(&self) -> Box<dyn Admin> {
        Box::new(admin::FakeAdmin(self.0.clone()))
    }

    fn broker_admin(&self, address: &str) -> io::Result<Box<dyn BrokerAdmin>> {
        Ok(Box::new(admin::FakeBrokerAdmin::open(&self.0, address)?))
    }

    fn take_throttles(&self) -> Vec<Throttled> {
        Vec::new()
    }

    fn latest_error(&self) -> Option<String> {
        None
    }
}
