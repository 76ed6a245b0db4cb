//! What a test can make the in-memory Kafka do.

use std::time::Duration;

/// The `client.id` of the readers that the cluster lies to. The journal tells them from all other readers.
pub const CONSUMER_ID: &str = "consumer";

/// Which replicas of a partition are affected.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replicas {
    All,
    /// One in-sync follower. It is never elected afterwards, so the damage stays a follower's.
    OneFollower,
}

/// The first group takes effect at once. Each of the others waits for its chance, and happens once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// Every partition gets another leader, if a follower has its whole log.
    MoveLeaders,
    /// A controlled shutdown of this broker, for this long. `Duration::MAX` loses the broker.
    StopBroker(i32, Duration),
    /// The broker stops replicating, which holds back high watermarks until it has left the ISR.
    LagFollower(i32, Duration),
    /// The broker refuses to serve reads as a follower.
    RefuseFollowerReads(i32, Duration),
    StallWrites(Duration),
    StallReads(Duration),
    /// Every group rebalances.
    Rebalance,
    StopMirrors,
    /// The topic is deleted, and created again with the same settings.
    ReplaceTopic,

    /// The next client that sends a record panics.
    PanicInSend,
    /// Another application's record is written before the next batch.
    WriteForeignRecord,
    /// The next batch is written and its response is lost, so the producer retries.
    LoseResponse,
    /// The same, and an idempotent producer retries under a new epoch, so the batch is written twice.
    ResendUnderNewEpoch,

    /// The next batch is acknowledged, and its offsets stay empty.
    DropBatch(Replicas),
    /// The next tombstone is dropped, which brings its key's older value back.
    DropTombstone,
    /// As in an unclean election, the log loses up to this many of its last batches before the next is written.
    Truncate(usize),
    /// As with DeleteRecords, the log start moves up to the high watermark.
    DeleteEarly,
    /// The next batch is readable and never acknowledged, and is dropped once its producer has given up.
    DropUnacknowledged,
    Duplicate,
    /// The next batch is held back, and later ones overtake it.
    Reorder,
    /// A bit flips in the next value, in a batch whose CRC is right.
    CorruptValue(Replicas),
    /// The next batch fails its CRC.
    CorruptBatch(Replicas),
    /// The next batch goes to another partition.
    Misroute,
    /// A record that nobody sent is written, made by [`super::Settings::forge`].
    Forge,
    /// The next batch is acknowledged with offsets that it does not have.
    AcknowledgeWrongOffset,

    /// The next aborted transaction is marked as committed in one partition.
    ExposeAborted(Replicas),
    /// The next commit aborts in one partition, and gets no response.
    TearTransaction,
    /// One partition never gets the marker of the next transaction.
    HangTransaction,
    /// The next open transaction whose id a new producer takes is left open, and can still be committed.
    SkipFencing,
    /// The next transaction that commits offsets leaves the group's offsets as they were.
    DropTransactionOffsets,
    /// From now on, a member's commit is confirmed and another offset is stored.
    StoreWrongOffsets,

    /// A consumer is not given the next batch.
    SkipRead,
    /// A consumer is given the next batch twice.
    RepeatRead,
    /// A `read_committed` consumer is given the next batch of an open transaction.
    ReadUncommitted,
}
