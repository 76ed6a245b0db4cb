//! The one boundary between the engine and Kafka. Everything crosses it in batches: a run of records goes out, a
//! range is acknowledged, a slice of records comes in.

pub mod access;
mod clients;
mod cluster;
#[doc(hidden)]
pub mod fake;
#[allow(unsafe_code)]
mod librdkafka;
mod native;
mod preflight;
pub mod probe;
#[allow(unsafe_code)]
mod system;
mod tls;
mod tokens;
mod troubles;

use std::{ops::Range, sync::Arc, time::Duration};

pub use clients::*;
pub use cluster::Cluster;
pub use librdkafka::EmbeddedBroker;
pub use native::BrokerClient;
pub use system::exit_now;

use crate::plan::acls::{AclOperation, Resource};

/// The metadata on each offset that we commit. It tells our groups from an application's.
pub const COMMIT_METADATA: &str = "kafkatest";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{text}")]
pub struct Error {
    pub kind: ErrorKind,
    pub text: String,
}

impl Error {
    /// Whether the same request would get the same answer, from any client.
    pub fn is_final(&self) -> bool {
        matches!(self.kind, ErrorKind::Denied | ErrorKind::Rejected)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    /// The cluster did not answer, or was not ready.
    Transient,
    NotFound,
    Exists,
    Denied,
    /// The request itself is wrong, and would be wrong again.
    Rejected,
    /// The transaction must be aborted.
    Abortable,
    /// The client can do nothing more.
    Fatal,
}

/// What became of consecutive records of one partition.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub partition: i32,
    pub tokens: Range<u64>,
    /// Negative if they never got as far as one.
    pub broker: i32,
    /// The first one's offset, if Kafka said. A failure does not prove that the records are absent.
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

    /// Queues as many of the records as there is room for, from the first, and returns how many. Each comes back in
    /// a [`Delivery`] under its token; they count up from `first_token`.
    fn send(&mut self, partition: i32, first_token: u64, records: &[Outgoing]) -> Result<usize, Error>;
    /// Waits up to `wait` for a delivery, and hands over all that have come.
    fn poll(&mut self, wait: Duration, on: &mut dyn FnMut(Delivery));
    /// Gives up on all that is queued or in flight. Each comes back as failed.
    fn abandon(&mut self);
    /// Takes a step of a transaction, with no send outstanding. After a transient error the step is still under way,
    /// and must be taken again.
    fn transact(&mut self, step: Transact, wait: Duration) -> Result<(), Error>;
}

#[derive(Clone, Copy, Debug)]
pub struct Outgoing<'a> {
    /// Empty for none.
    pub key: &'a [u8],
    /// `None` is a tombstone.
    pub value: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Transact<'a> {
    /// Takes the transactional id, which fences its last holder and ends what that one left open.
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

/// The requests that a [`RequestInterceptor`] can cut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Produce,
    EndTransaction,
    Fetch,
}

/// Sits on a client's sockets, below any TLS.
pub trait RequestInterceptor: Send + Sync + std::fmt::Debug {
    /// Called when a request has just been sent. `cut` closes its connection with the answer unread. For a write it
    /// first waits until the broker has answered, and returns whether it did.
    fn sent(&self, request: Request, broker: i32, cut: &dyn Fn() -> bool);
}

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub offset: i64,
    /// Empty for none.
    pub key: &'a [u8],
    pub value: Option<&'a [u8]>,
    /// Whether it lacks one of the run's headers.
    pub stripped: bool,
}

#[derive(Debug)]
pub enum Read<'a> {
    Records(&'a [Record<'a>]),
    /// Nothing more is visible below this offset. That is not proof that the log ends here.
    End(i64),
    /// The reader has no right to read the topic, or its group.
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

/// What became of one partition's part of an offset commit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommitResult {
    pub partition: i32,
    pub offset: i64,
    pub is_confirmed: bool,
}

/// Reads from one topic.
pub trait Reader: Send {
    /// Waits up to `wait` for something to read, and hands over what has come, with its partition.
    fn poll(&mut self, wait: Duration, on: &mut dyn FnMut(i32, Read));
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopicFacts {
    /// Changes when the topic is deleted and made again.
    pub id: String,
    pub partitions: Vec<PartitionFacts>,
    /// Of Read and Write, those that the broker says are not allowed.
    pub denied: Vec<AclOperation>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionFacts {
    pub leader: Option<i32>,
    pub replicas: usize,
    pub in_sync: Vec<i32>,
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

#[derive(Clone, Debug, PartialEq)]
pub struct CommittedOffset {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    /// Whether it bears [`COMMIT_METADATA`].
    pub marked: bool,
}

fn address(host: &str, port: i32) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
