//! Maps a stream's sequence numbers to offsets.
//!
//! Offsets are exact until the map reaches its size limit. It then keeps only a lower and an upper bound for some
//! records, and forgets the offsets of others. That can hide evidence, but it never yields a wrong offset.

use std::ops::Range;

use rangemap::RangeMap;

use super::ranges::{self, Offsets, Sequences, overlap};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mapping {
    /// The offset is the sequence number plus `shift`. Neighbours with the same shift merge into one entry.
    Exact { shift: i64 },
    /// The offset is somewhere in `start..end`.
    Bounded { start: i64, end: i64 },
}

/// Consecutive sequence numbers and their offsets.
#[derive(Clone, Debug, PartialEq)]
pub struct PlacedRange {
    pub sequences: Range<u64>,
    pub offsets: Range<i64>,
    /// If false, the records are only known to be somewhere within `offsets`.
    pub exact: bool,
}

impl PlacedRange {
    fn new(sequences: Range<u64>, mapping: Mapping) -> Self {
        match mapping {
            Mapping::Exact { shift } => {
                let offsets = sequences.start as i64 + shift..sequences.end as i64 + shift;
                Self { sequences, offsets, exact: true }
            }
            Mapping::Bounded { start, end } => Self { sequences, offsets: start..end, exact: false },
        }
    }

    /// The sequence numbers at some of its offsets. The range must be exact.
    fn sequences_at(&self, offsets: Range<i64>) -> Range<u64> {
        let sequence = |offset: i64| self.sequences.start + offset.abs_diff(self.offsets.start);
        sequence(offsets.start)..sequence(offsets.end)
    }

    /// The offsets of some of its sequence numbers. The range must be exact.
    pub fn offsets_of(&self, sequences: Range<u64>) -> Range<i64> {
        let offset = |sequence: u64| self.offsets.start + (sequence - self.sequences.start) as i64;
        offset(sequences.start)..offset(sequences.end)
    }

    /// Whether it is impossible that both describe the same records.
    fn contradicts(&self, other: &Self) -> bool {
        if self.exact && other.exact {
            self.offsets != other.offsets
        } else {
            overlap(&self.offsets, &other.offsets).is_empty()
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Placement(RangeMap<u64, Mapping>);

impl Placement {
    /// Notes that these records are at consecutive offsets from `first_offset`.
    pub fn insert(&mut self, sequences: Range<u64>, first_offset: i64, max_entries: usize) {
        let shift = first_offset - sequences.start as i64;
        self.0.insert(sequences, Mapping::Exact { shift });
        if self.0.len() > max_entries {
            self.shrink();
        }
    }

    /// Where these records are. Records with no known offset are left out.
    pub fn locate<'a>(&'a self, records: &'a Sequences) -> impl Iterator<Item = PlacedRange> + 'a {
        records.iter().flat_map(|sequences| self.locate_range(sequences.clone()))
    }

    fn locate_range(&self, sequences: Range<u64>) -> impl Iterator<Item = PlacedRange> + '_ {
        let entries = self.0.overlapping(sequences.clone());
        entries.map(move |(entry, mapping)| PlacedRange::new(overlap(entry, &sequences), *mapping))
    }

    /// The subset of `records` that is certain to be at these offsets.
    pub fn located_in(&self, records: &Sequences, offsets: &Offsets) -> Sequences {
        let mut located = Sequences::new();
        for placed in self.locate(records) {
            if placed.exact {
                located.extend(ranges::within(offsets, &placed.offsets).map(|part| placed.sequences_at(part)));
            } else if offsets.gaps(&placed.offsets).next().is_none() {
                located.insert(placed.sequences);
            }
        }
        located
    }

    /// The subset of `records` that is certain to be at other offsets here than in `earlier`.
    pub fn moved_from(&self, earlier: &Self, records: &Sequences) -> Sequences {
        let mut moved = Sequences::new();
        for before in self.locate(records).flat_map(|placed| earlier.locate_range(placed.sequences)) {
            let now = self.locate_range(before.sequences.clone());
            moved.extend(now.filter(|now| before.contradicts(now)).map(|now| now.sequences));
        }
        moved
    }

    pub fn lowest_offset(&self) -> Option<i64> {
        self.locate_range(0..u64::MAX).map(|placed| placed.offsets.start).min()
    }

    /// Merges pairs of neighbours. It never merges across a gap, because the records in a gap have no known offset.
    fn shrink(&mut self) {
        let entries: Vec<_> = self.locate_range(0..u64::MAX).collect();
        for [first, second] in entries.as_chunks::<2>().0 {
            if first.sequences.end == second.sequences.start {
                let start = first.offsets.start.min(second.offsets.start);
                let end = first.offsets.end.max(second.offsets.end);
                self.0.insert(first.sequences.start..second.sequences.end, Mapping::Bounded { start, end });
            }
        }
        // With many gaps, merging frees too little. Forget the offsets of the newer half.
        if self.0.len() > entries.len() * 3 / 4 {
            self.0.remove(entries[entries.len() / 2].sequences.start..u64::MAX);
        }
    }
}
