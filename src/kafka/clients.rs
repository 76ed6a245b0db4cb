//! The traits through which the engine gets every Kafka client.
//!
//! [`super::Cluster`] implements them for a real cluster, on librdkafka and the Native client. The in-memory Kafka
//! implements them for tests. A call that takes a `timeout` makes one attempt, and retries are the engine's.

use std::{collections::BTreeMap, fmt::Debug, io, sync::Arc, time::Duration};

use super::types::{
    BrokerFacts, CommitResult, CommittedOffset, DamagedBatch, Error, GroupFacts, OffsetSpec, Producer, Reader,
    Reassignment, Record, RequestGate, RequestInterceptor, Throttled, TopicFacts,
};
use crate::{
    api::{Cause, Client, ClusterFacts, Coordinator},
    check::{
        hanging::{CoordinatorState, OpenTransaction},
        metadata::Layout,
    },
    plan::{ClientProperties, Isolation},
};

/// Creates the clients of one cluster.
pub trait Clients: Send + Sync + Debug {
    fn producer(
        &self,
        topic: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn Producer>, Error>;

    /// Reads these partitions from these offsets, in no group. A partition that does not exist yet is read within a few
    /// seconds of its creation.
    fn reader(
        &self,
        topic: &str,
        from: &[(i32, i64)],
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn Reader>, Error>;

    /// Subscribes to the topic as a member of the group.
    fn group_member(
        &self,
        topic: &str,
        group: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn GroupMember>, Error>;

    /// Reads the replicas on one broker, given as its id and address. `None` if the broker is too old to serve reads
    /// as a follower.
    fn replica_reader(
        &self,
        broker: (i32, &str),
        topic: &str,
        isolation: Isolation,
        options: &ClientOptions,
    ) -> io::Result<Option<Box<dyn ReplicaReader>>>;

    /// It connects at its first call.
    fn admin(&self) -> Box<dyn Admin>;

    fn broker_admin(&self, address: &str) -> io::Result<Box<dyn BrokerAdmin>>;

    /// The throttles that the clients have met since the last call.
    fn take_throttles(&self) -> Vec<Throttled>;

    /// The last error that any client has met and retried, unless it is old.
    fn latest_error(&self) -> Option<String>;

    /// Fetches a token, if the login needs one. The error is the token provider's.
    fn check_token(&self) -> Result<(), String> {
        Ok(())
    }

    /// Why there is no valid token now, if there was one before.
    fn token_outage(&self) -> Option<String> {
        None
    }

    /// Removes any credential from a broker's or a client's message.
    fn redact(&self, message: &str) -> String {
        message.to_owned()
    }
}

#[derive(Clone, Debug)]
pub struct ClientOptions {
    /// For producers and readers. Group members always use librdkafka.
    pub client: Client,
    /// Producers put these on every record, and readers check for them.
    pub headers: Arc<BTreeMap<String, String>>,
    /// How many times larger the records are than their compressed batches. librdkafka decompresses a whole fetch at
    /// once, so its readers fetch less of records that compress well.
    pub compression_ratio: f64,
    /// Only librdkafka supports one.
    pub interceptor: Option<Arc<dyn RequestInterceptor>>,
    /// Only librdkafka supports one, together with an interceptor.
    pub gate: Option<Arc<dyn RequestGate>>,
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self {
            client: Client::Librdkafka,
            headers: Arc::default(),
            compression_ratio: 1.0,
            interceptor: None,
            gate: None,
        }
    }
}

/// The group's decision, which the member must follow with [`GroupMember::assign`] or [`GroupMember::unassign`].
#[derive(Debug)]
pub enum Rebalance {
    Assigned(Vec<i32>),
    Revoked(Vec<i32>),
}

pub trait GroupMember: Reader {
    /// The rebalances that polls have brought since the last call.
    fn rebalances(&mut self) -> Vec<Rebalance>;
    /// Starts to read these partitions from these offsets.
    fn assign(&mut self, from: &[(i32, i64)]);
    fn unassign(&mut self, partitions: &[i32]);
    /// Commits with [`super::COMMIT_METADATA`], and does not wait for the response.
    fn commit(&mut self, positions: &[(i32, i64)]);
    /// The results of commits that have come since the last call.
    fn commit_results(&mut self) -> Vec<CommitResult>;
    /// Finishes its commits and leaves the group, if that can be done in time. A static member stays in the group.
    fn leave(&mut self, timeout: Duration);
    /// Stops as a killed process would, and tells the coordinator nothing.
    fn crash(self: Box<Self>);
}

#[derive(Clone, Debug)]
pub enum ReplicaRead<'a> {
    Records(&'a [Record<'a>]),
    Damaged(&'a DamagedBatch),
    /// Ends each partition's part of a response. Every record below `offset` has been handed over.
    Position {
        offset: i64,
        high_watermark: i64,
        stable_offset: i64,
    },
    /// The replica's log starts here, above the position asked for.
    LogStart(i64),
    /// The broker refuses the read, with this message.
    Refused(String),
    /// The broker says that its log is corrupt here.
    Corrupt(String),
    /// The broker fails with no reason, or serves bytes that are not a batch in a format that this client reads.
    Failed(String),
}

pub trait ReplicaReader: Send {
    /// Fetches from these offsets, by partition, unless a fetch is under way, and waits up to `timeout` for the
    /// response. After an error the reader must be replaced.
    fn poll(
        &mut self,
        positions: BTreeMap<i32, i64>,
        timeout: Duration,
        on_read: &mut dyn FnMut(i32, ReplicaRead),
    ) -> io::Result<()>;
}

pub struct NewTopic<'a> {
    pub name: &'a str,
    pub partitions: u32,
    /// `None` for the cluster's default.
    pub replication_factor: Option<u32>,
    /// Each partition's replicas, the preferred leader first. If it is empty, the cluster places them.
    pub replicas: &'a [Vec<i32>],
    pub config: &'a BTreeMap<String, String>,
    pub validate_only: bool,
}

pub trait Admin: Send {
    /// Makes the next call start with any broker, and not with one that has served this client before.
    fn reconnect(&mut self);

    /// The first contact: reaches a bootstrap broker and every advertised listener. The error names the layer that
    /// failed, such as DNS, TLS or the login.
    fn check_connection(&mut self) -> Result<ClusterFacts, Cause>;
    /// An advertised address that leads to another broker, as far as this topic's leaders show it.
    fn misdirected_listener(&mut self, topic: &str, timeout: Duration) -> Result<Option<Cause>, Error>;
    /// A setting of any one broker.
    fn broker_setting(&mut self, name: &str, timeout: Duration) -> Result<Option<String>, Error>;
    /// What a broker responds, if it names no coordinator for this group or transactional id.
    fn coordinator_error(&mut self, kind: Coordinator, key: &str, timeout: Duration) -> Result<Option<Error>, Error>;

    /// The live brokers. From now on, clients ask only these for metadata, since a former broker's address may come to
    /// be another cluster's. After an error they also ask the bootstrap addresses.
    fn refresh_brokers(&mut self, timeout: Duration) -> Result<Vec<BrokerFacts>, Error>;
    /// Opens a new connection to each address at the same time, logs in and asks for metadata. Returns how long each
    /// took, in the same order.
    fn probe(&mut self, addresses: &[String], timeout: Duration) -> Vec<Result<Duration, Error>>;
    /// Each live broker's id and advertised address.
    fn brokers(&mut self, timeout: Duration) -> Result<Vec<(i32, String)>, Error>;
    /// The live brokers, also with their addresses, and the replicas of every topic that the run may describe.
    fn layout(&mut self, timeout: Duration) -> Result<(Layout, Vec<(i32, String)>), Error>;

    fn topics(&mut self, timeout: Duration) -> Result<Vec<String>, Error>;
    fn describe_topic(&mut self, topic: &str, timeout: Duration) -> Result<TopicFacts, Error>;
    /// Every setting in force, including the cluster's defaults.
    fn topic_config(&mut self, topic: &str, timeout: Duration) -> Result<BTreeMap<String, String>, Error>;
    fn create_topic(&mut self, topic: &NewTopic, timeout: Duration) -> Result<(), Error>;
    fn delete_topic(&mut self, topic: &str, timeout: Duration) -> Result<(), Error>;
    /// One offset for each of these partitions, in their order.
    fn offsets(
        &mut self,
        topic: &str,
        partitions: &[i32],
        spec: OffsetSpec,
        timeout: Duration,
    ) -> Result<Vec<i64>, Error>;

    /// Grows the topic to `total` partitions. It is rejected if the topic has that many already, as it may have after
    /// an attempt that timed out.
    fn create_partitions(&mut self, topic: &str, total: u32, timeout: Duration) -> Result<(), Error>;
    /// Starts to give each of these partitions these replicas. A new order of the same replicas takes effect at once,
    /// and moves no leader. After an error, other partitions may still have been accepted. It is safe to repeat.
    fn reassign(&mut self, topic: &str, replicas: &BTreeMap<i32, Vec<i32>>, timeout: Duration) -> Result<(), Error>;
    /// A partition with no reassignment in progress is no error.
    fn cancel_reassignments(&mut self, topic: &str, partitions: &[i32], timeout: Duration) -> Result<(), Error>;
    /// The reassignments in progress, of every topic.
    fn reassignments(&mut self, timeout: Duration) -> Result<Vec<Reassignment>, Error>;
    /// Makes each partition's first replica its leader. A partition that has that leader already is no error. A first
    /// replica that is not in sync is a transient one, and the other partitions still get their elections.
    fn elect_preferred_leaders(&mut self, topic: &str, partitions: &[i32], timeout: Duration) -> Result<(), Error>;
    /// Gives each partition that has no leader any live replica, in sync or not. Having none is a transient error.
    fn elect_unclean_leaders(&mut self, topic: &str, partitions: &[i32], timeout: Duration) -> Result<(), Error>;

    fn groups(&mut self, timeout: Duration) -> Result<Vec<String>, Error>;
    fn describe_group(&mut self, group: &str, timeout: Duration) -> Result<GroupFacts, Error>;
    /// The group's offsets on these partitions of a topic, or else on every topic. It fails while a transaction that
    /// would move any of them is undecided. Without `only`, Kafka does not check partitions that have no committed
    /// offset yet, so a first offset can be missing just after its transaction has committed. A partition with no
    /// committed offset is left out.
    fn group_offsets(
        &mut self,
        group: &str,
        only: Option<(&str, &[i32])>,
        timeout: Duration,
    ) -> Result<Vec<CommittedOffset>, Error>;
    /// Commits these offsets, by partition, for a group that has no members.
    fn commit(&mut self, group: &str, topic: &str, offsets: &[(i32, i64)], timeout: Duration) -> Result<(), Error>;
    fn delete_group(&mut self, group: &str, timeout: Duration) -> Result<(), Error>;
}

/// Requests to one chosen broker.
pub trait BrokerAdmin {
    /// Every registered broker, with whether it is fenced. `None` if the cluster does not say, as before Kafka 4.0.
    fn registered_brokers(&mut self) -> io::Result<Option<BTreeMap<i32, bool>>>;
    /// The transactions that this broker's replicas of these partitions hold open.
    fn open_transactions(&mut self, topic: &str, partitions: &[i32]) -> io::Result<Vec<OpenTransaction>>;
    /// The state of each of these transactional ids that this broker coordinates.
    fn transaction_states(&mut self, ids: &[String]) -> io::Result<Vec<CoordinatorState>>;
}
