//! Set arithmetic on ranges of sequences and offsets.

use std::ops::Range;

use rangemap::RangeSet;

pub type Sequences = RangeSet<u64>;
pub type Offsets = RangeSet<i64>;

const RANGES_SHOWN: usize = 5;

pub fn count(sequences: &Sequences) -> u64 {
    sequences.iter().map(|range| range.end - range.start).sum()
}

pub fn count_offsets(offsets: &Offsets) -> u64 {
    offsets.iter().map(|range| range.end.abs_diff(range.start)).sum()
}

pub fn minus<T: Ord + Clone>(set: &RangeSet<T>, others: &RangeSet<T>) -> RangeSet<T> {
    set.iter().flat_map(|range| others.gaps(range)).collect()
}

/// The parts of `range` that are in the set.
pub fn within<'a, T: Ord + Copy>(set: &'a RangeSet<T>, range: &'a Range<T>) -> impl Iterator<Item = Range<T>> + 'a {
    set.overlapping(range).map(|found| overlap(found, range))
}

pub fn overlap<T: Ord + Copy>(a: &Range<T>, b: &Range<T>) -> Range<T> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// `3, 10-19 and 4 more ranges`.
pub fn describe(offsets: &Offsets) -> String {
    let one = |range: &Range<i64>| match range.end - 1 {
        last if last == range.start => last.to_string(),
        last => format!("{}-{last}", range.start),
    };
    let shown = offsets.iter().take(RANGES_SHOWN).map(one).collect::<Vec<_>>().join(", ");
    match offsets.len().saturating_sub(RANGES_SHOWN) {
        0 => shown,
        more => format!("{shown} and {}", crate::api::text::counted(more as u64, "more range")),
    }
}
