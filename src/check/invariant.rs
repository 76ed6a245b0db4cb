//! The guarantees about records that the checker verifies, each with its [`Reason`] and its texts.
//!
//! Every match here is exhaustive, so a new invariant does not compile until it has all three.

use crate::api::{Reason, Violation};

/// Each variant is named for its violation, as the matching [`Reason`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Invariant {
    DataLoss,
    Corruption,
    TornTransaction,
    AbortedRead,
    UncommittedRead,
    VanishedRecords,
    PhantomRecords,
    WrongPartition,
    Duplicates,
    Reordering,
    InconsistentOffsets,
    SkippedRecords,
    ReadWentBack,
    ReplicaDiverged,
    /// Duplicates that the client wrote, and that Kafka is therefore not blamed for.
    ClientResent,
}

impl Invariant {
    pub fn reason(self) -> Reason {
        match self {
            Self::DataLoss => Reason::DataLoss,
            Self::Corruption => Reason::Corruption,
            Self::TornTransaction => Reason::TornTransaction,
            Self::AbortedRead => Reason::AbortedRead,
            Self::UncommittedRead => Reason::UncommittedRead,
            Self::VanishedRecords => Reason::VanishedRecords,
            Self::PhantomRecords => Reason::PhantomRecords,
            Self::WrongPartition => Reason::WrongPartition,
            Self::Duplicates => Reason::Duplicates,
            Self::Reordering => Reason::Reordering,
            Self::InconsistentOffsets => Reason::InconsistentOffsets,
            Self::SkippedRecords => Reason::SkippedRecords,
            Self::ReadWentBack => Reason::ReadWentBack,
            Self::ReplicaDiverged => Reason::ReplicaDiverged,
            Self::ClientResent => Reason::ClientResent,
        }
    }

    /// The guarantee, as a sentence.
    fn expected(self) -> &'static str {
        match self {
            Self::DataLoss => "every acknowledged record is in the log",
            Self::Corruption => "every record has the bytes that were sent",
            Self::TornTransaction => "a transaction is in the log completely or not at all",
            Self::AbortedRead => "aborted records are never read",
            Self::UncommittedRead => "records are read only after they are committed",
            Self::VanishedRecords => "a record that was consumed stays in the log",
            Self::PhantomRecords => "every record with the run's id was sent by the run",
            Self::WrongPartition => "a record is in the partition that it was sent to",
            Self::Duplicates | Self::ClientResent => "each record is in the log once",
            Self::Reordering => "records are in the order in which they were sent",
            Self::InconsistentOffsets => "a record stays at the offset where it was acknowledged or consumed",
            Self::SkippedRecords => "a consumer receives every record below its position",
            Self::ReadWentBack => "a consumer's offsets only increase",
            Self::ReplicaDiverged => "every in-sync replica serves the same records",
        }
    }

    /// What is wrong with the records that violate it. The text follows their count, as in "3 records corrupted".
    pub(super) fn symptom(self) -> &'static str {
        match self {
            Self::DataLoss => "acknowledged but missing",
            Self::Corruption => "corrupted",
            Self::TornTransaction => "missing from a transaction that is partly in the log",
            Self::AbortedRead => "aborted but read",
            Self::UncommittedRead => "read before the commit",
            Self::VanishedRecords => "consumed but no longer in the log",
            Self::PhantomRecords => "read but never sent",
            Self::WrongPartition => "sent to another partition but found",
            Self::Duplicates | Self::ClientResent => "duplicated",
            Self::Reordering => "out of order",
            Self::InconsistentOffsets => "found at a different offset",
            Self::SkippedRecords => "skipped by the consumer",
            Self::ReadWentBack => "delivered at an offset that was already passed",
            Self::ReplicaDiverged => "not the same on every replica",
        }
    }

    /// A violation of this invariant, with no location yet.
    pub(super) fn violation(self, actual: String) -> Violation {
        Violation::new(self.reason(), self.expected(), actual)
    }
}
