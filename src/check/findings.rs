//! The result of comparing the ledger with the reads.
//!
//! Every violation here is proved, even if the audit did not finish. Records that may only be late are `missing`.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::api::{Reason, Records, Violation};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    pub records: Records,
    /// Indexed by partition number.
    pub partitions: Vec<PartitionFindings>,
    /// The most severe first.
    pub violations: Vec<Violation>,
    pub losses: Vec<Loss>,
    /// How many values compaction has removed. Tombstones are not counted.
    pub compacted_away: u64,
    /// There were too many anomalies to store, so no record is proved to be absent.
    pub overflowed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PartitionFindings {
    pub acked: u64,
    pub verified: u64,
    /// Records that should be in the log and were not found. Until the audit reads a marker, they may only be late.
    pub missing: u64,
}

/// A range of consecutive lost records.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loss {
    pub partition: i32,
    pub count: u64,
    /// When the first of them was acknowledged, or slightly earlier.
    pub at: Timestamp,
}

impl Findings {
    /// Adds the findings of the same audit and another consumer group. A violation that both have counts once.
    pub fn or(mut self, other: Self) -> Self {
        self.violations.extend(other.violations);
        self.violations
            .sort_by_key(|violation| (violation.invariant.severity(), violation.partition, Reverse(violation.count)));
        self.violations.dedup_by_key(|violation| (violation.invariant, violation.partition));

        let corruption = self.violations.iter().filter(|violation| violation.invariant == Reason::Corruption);
        self.records.corrupted = corruption.filter_map(|violation| violation.count).sum();

        for (index, theirs) in other.partitions.into_iter().enumerate() {
            match self.partitions.get_mut(index) {
                Some(ours) => ours.missing = ours.missing.max(theirs.missing),
                None => self.partitions.push(theirs),
            }
        }
        self.overflowed |= other.overflowed;
        self
    }
}
