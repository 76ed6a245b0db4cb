//! What one read of one partition found of one stream.
//!
//! It only records facts. Whether a repeated or late record is a violation is decided later, against the ledger.

use std::ops::Range;

use super::{
    placement::{PlacedRange, Placement},
    ranges::{self, Sequences, minus},
};

#[derive(Clone, Debug, Default)]
pub(super) struct StreamScan {
    pub seen: Sequences,
    /// A copy of `seen`, taken before the audit wrote its markers.
    pub seen_before_marker: Sequences,
    /// Where each record was first seen.
    pub placement: Placement,
    /// Records that were seen more than once. For a consumer that was rewound, this is only redelivery.
    pub repeated: Sequences,
    /// The extra copies of those records, with their offsets.
    pub copies: Vec<PlacedRange>,
    /// Records that were first seen after a higher sequence number.
    pub late: Sequences,
    /// The sequence numbers in the headers of damaged records.
    pub damaged: Sequences,
    /// Records that were seen before their commit was requested.
    pub premature: Sequences,
    /// A commit has been requested for all sequence numbers below this.
    pub commit_requested_below: u64,
    /// One more than the highest sequence number seen, ignoring records that were never sent.
    pub next_sequence: u64,
}

impl StreamScan {
    /// Adds records that were read at consecutive offsets from `first_offset`. No more than `sent` were sent.
    pub fn add(&mut self, sequences: &Range<u64>, first_offset: i64, sent: u64, max_spans: usize) {
        let offset_of = |sequence: u64| first_offset + (sequence - sequences.start) as i64;
        for repeated in ranges::within(&self.seen, sequences) {
            let offsets = offset_of(repeated.start)..offset_of(repeated.end);
            match self.copies.last_mut() {
                Some(last) if last.sequences.end == repeated.start && last.offsets.end == offsets.start => {
                    last.sequences.end = repeated.end;
                    last.offsets.end = offsets.end;
                }
                _ => self.copies.push(PlacedRange { sequences: repeated.clone(), offsets, exact: true }),
            }
            self.repeated.insert(repeated);
        }
        for new in self.seen.gaps(sequences).collect::<Vec<_>>() {
            if new.start < self.next_sequence {
                self.late.insert(new.start..new.end.min(self.next_sequence));
            }
            self.placement.insert(new.clone(), offset_of(new.start), max_spans);
            self.seen.insert(new);
        }
        if sequences.start < sent {
            self.next_sequence = self.next_sequence.max(sequences.end.min(sent));
        }
    }

    /// Notes which of these records were read before their commit was requested.
    pub fn note_premature(&mut self, sequences: &Range<u64>) {
        if sequences.end > self.commit_requested_below {
            self.premature.insert(sequences.start.max(self.commit_requested_below)..sequences.end);
        }
    }

    /// The records that have exactly one offset in this read.
    pub fn seen_once(&self) -> Sequences {
        minus(&self.seen, &self.repeated)
    }

    /// How many ranges count toward the limit on anomalies.
    pub fn stored_ranges(&self) -> usize {
        self.seen.len() + self.copies.len() + self.late.len() + self.damaged.len() + self.premature.len()
    }
}
