//! The values that cross the boundary with Kafka, and the traits of producers and readers.

use std::{ops::Range, sync::Arc, time::Duration};

use crate::plan::acls::{AclOperation, Resource};

/// The metadata on each offset that we commit. It tells our groups apart from an application's.
pub const COMMIT_METADATA: &str = "kafkatest";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{text}")]
pub struct Error {
    pub kind: ErrorKind,
    pub text: String,
}

impl Error {
    pub fn new(kind: ErrorKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into() }
    }

    /// Whether the same request would fail in the same way, from any client.
    pub fn is_final(&self) -> bool {
        matches!(self.kind, ErrorKind::Denied | ErrorKind::Rejected)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    /// The cluster did not respond, or was not ready.
    Transient,
    NotFound,
    Exists,
    Denied,
    /// The request itself is invalid.
    Rejected,
    /// The transaction must be aborted.
    Abortable,
    /// The client is unusable.
    Fatal,
}

/// The result of sending consecutive records to one partition.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub partition: i32,
    pub tokens: Range<u64>,
    /// Negative if the records never reached a broker.
    pub broker: i32,
    /// The first record's offset, if Kafka gave one. A failure does not prove that the records are absent.
    pub result: Result<Option<i64>, Error>,
    /// Why the producer began a new epoch while these records were in flight, if it did. A broker cannot recognise
    /// what is sent again under a new epoch.
    pub new_epoch: Option<Arc<str>>,
}

/// A broker asked a client to wait.
#[derive(Clone, Copy, Debug)]
pub struct Throttled {
    pub broker: i32,
    pub writing: bool,
    pub time: Duration,
}

/// Writes to one topic.
pub trait Producer: Send {
    /// Whether a send would leave at once, with no handshake to count in its latency.
    fn is_ready(&self) -> bool;
    /// False if it is known that a send would take nothing.
    fn has_room(&self) -> bool {
        true
    }

    /// Whether it knows that the topic has this many partitions. If not, it asks for metadata, and does not wait. A
    /// send to a partition that the producer does not know may fail.
    fn knows_partitions(&mut self, count: usize) -> bool;

    /// Queues as many of the records as there is room for, from the first, and returns how many. Each record is
    /// reported in a [`Delivery`] under its token. Tokens count up from `first_token`.
    fn send(&mut self, partition: i32, first_token: u64, records: &[Outgoing]) -> Result<usize, Error>;
    /// Waits up to `timeout` for a delivery, and reports all that have arrived.
    fn poll(&mut self, timeout: Duration, on_delivery: &mut dyn FnMut(Delivery));
    /// Gives up on every record that is queued or in flight. Each is reported as failed.
    fn abandon(&mut self);
    /// Takes a step of a transaction, with no send outstanding. After a transient error the step is still under way,
    /// and must be taken again.
    fn transact(&mut self, step: Transact, timeout: Duration) -> Result<(), Error>;
}

#[derive(Clone, Copy, Debug)]
pub struct Outgoing<'a> {
    /// Empty if the record has no key.
    pub key: &'a [u8],
    /// `None` is a tombstone.
    pub value: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Transact<'a> {
    /// Takes the transactional id, which fences its last holder and ends that holder's open transaction.
    Init,
    Begin,
    /// Makes these positions of a group on a topic part of the transaction.
    Offsets {
        group: &'a str,
        topic: &'a str,
        positions: &'a [(i32, i64)],
    },
    Commit,
    Abort,
}

/// The requests that a [`RequestInterceptor`] and a [`RequestGate`] are told of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Produce,
    EndTransaction,
    Fetch,
}

/// Sits on a client's sockets, below any TLS.
pub trait RequestInterceptor: Send + Sync + std::fmt::Debug {
    /// Called when a request has just been sent. `drop_response` closes its connection with the response unread. For
    /// a write, it first waits for the broker to respond, and returns whether the broker did.
    fn sent(&self, request: Request, broker: i32, drop_response: &dyn Fn() -> bool);
}

/// Sits between a client and its connections, below any TLS.
pub trait RequestGate: Send + Sync {
    /// Called when a request is about to leave. It does leave, unless `hold` is called, which may be done once.
    fn leaving(&self, request: Request, hold: &mut dyn FnMut(Hold) -> Box<dyn HeldRequest>);
}

impl std::fmt::Debug for dyn RequestGate {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("RequestGate")
    }
}

/// When the client sees its connection close. It gets no response before that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    AndDisconnect,
    /// Once the broker has responded to the client's next produce request, or soon if the client sends none.
    UntilOvertaken,
}

/// Whether a later request has reached the broker on a held request's connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overtaking {
    /// None has, and none will.
    None,
    Awaited,
    UnderWay,
    Happened,
}

/// A request that the client has sent and the broker has not received. If it is dropped, the broker never will.
pub trait HeldRequest: Send {
    fn overtaking(&self) -> Overtaking;
    /// Waits until the broker has handled the request, and returns whether the broker responded.
    fn deliver(self: Box<Self>) -> bool;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Record<'a> {
    pub offset: i64,
    /// Empty if the record has no key.
    pub key: &'a [u8],
    pub value: Option<&'a [u8]>,
    /// Whether the record lacks one of the run's headers.
    pub stripped: bool,
}

#[derive(Debug)]
pub enum Read<'a> {
    Records(&'a [Record<'a>]),
    /// Nothing more is visible below this offset. That is not proof that the log ends here.
    End(i64),
    /// The reader lacks an ACL on the topic or on its group.
    Denied(Resource),
    /// The reader's position is no longer in the log, and it has stopped reading the partition.
    OffsetOutOfRange,
    /// The same batch was unreadable several times in a row. The reader goes on after it.
    Damaged(&'a DamagedBatch),
    /// librdkafka cannot read the next batch, and cannot tell where it ends. What it delivers after this is unreliable.
    Undecodable,
}

/// A batch that fails its CRC or cannot be decoded.
#[derive(Clone, Debug, PartialEq)]
pub struct DamagedBatch {
    pub offsets: Range<i64>,
    /// The broker that served it.
    pub broker: i32,
    pub problem: String,
}

/// The result of an offset commit for one partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommitResult {
    pub partition: i32,
    pub offset: i64,
    pub is_confirmed: bool,
}

/// Reads from one topic.
pub trait Reader: Send {
    /// Waits up to `timeout` for something to read, and reports what has arrived, with its partition.
    fn poll(&mut self, timeout: Duration, on_read: &mut dyn FnMut(i32, Read));
}

/// A live broker, as metadata lists it.
#[derive(Clone, Debug, PartialEq)]
pub struct BrokerFacts {
    pub id: i32,
    pub address: String,
    pub rack: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TopicFacts {
    /// Changes when the topic is deleted and created again.
    pub id: String,
    pub partitions: Vec<PartitionFacts>,
    /// Of Read and Write, those that the broker says are not allowed.
    pub denied: Vec<AclOperation>,
    /// The live brokers, from the same response.
    pub brokers: Vec<i32>,
    /// The broker that responded, if it was asked at its advertised address.
    pub described_by: Option<i32>,
    /// The sum of the partitions' leader epochs, so it is lower in older metadata. 0 if the service reports none.
    pub leader_epochs: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionFacts {
    pub leader: Option<i32>,
    /// The preferred leader comes first. During a reassignment it has both the old replicas and the new.
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
}

impl PartitionFacts {
    /// Why partition `number` takes no writes with `acks=all`, if metadata shows it. Some services list no replicas.
    pub fn why_unwritable(&self, number: usize, min_in_sync: usize) -> Option<String> {
        if self.leader.is_none() {
            return Some(format!("partition {number} has no leader"));
        }
        let (in_sync, replicas) = (self.in_sync.len(), self.replicas.len());
        (replicas > 0 && in_sync < min_in_sync).then(|| {
            format!("partition {number} has {in_sync} of {replicas} replicas in sync, below min.insync.replicas={min_in_sync}")
        })
    }
}

/// A partition whose replicas are moving between brokers.
#[derive(Clone, Debug, PartialEq)]
pub struct Reassignment {
    pub topic: String,
    pub partition: i32,
    pub adding: Vec<i32>,
    pub removing: Vec<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OffsetSpec {
    /// The oldest offset kept.
    Earliest,
    /// The high watermark, whatever transactions are open.
    HighWatermark,
    /// Where the oldest open transaction begins, or else the high watermark.
    LastStable,
}

/// A consumer group as its coordinator describes it. A group that does not exist has no members.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupFacts {
    /// Whether it has members, and no rebalance is under way.
    pub is_stable: bool,
    pub members: Vec<MemberFacts>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemberFacts {
    /// Each client that joins gets a new one, also in the place of a static member.
    pub id: String,
    pub client_id: String,
    /// Only a static member has one.
    pub instance_id: Option<String>,
    /// Its partitions, of any topic. They are certain only in a stable group.
    pub partitions: Vec<i32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommittedOffset {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    /// Whether the offset was committed with [`COMMIT_METADATA`].
    pub marked: bool,
}
