//! Set arithmetic on ranges of sequence numbers and offsets.

use std::ops::Range;

use rangemap::RangeSet;

use crate::api::text::counted;

pub type Sequences = RangeSet<u64>;
pub type Offsets = RangeSet<i64>;

/// How many ranges a message lists.
const RANGES_SHOWN: usize = 5;

pub fn count(sequences: &Sequences) -> u64 {
    sequences.iter().map(|range| range.end - range.start).sum()
}

pub fn count_offsets(offsets: &Offsets) -> u64 {
    offsets.iter().map(|range| range.end.abs_diff(range.start)).sum()
}

/// The set that holds just this range, which may be empty.
pub fn set_of<T: Ord + Clone>(range: Range<T>) -> RangeSet<T> {
    let mut set = RangeSet::new();
    if !range.is_empty() {
        set.insert(range);
    }
    set
}

pub fn minus<T: Ord + Clone>(set: &RangeSet<T>, removed: &RangeSet<T>) -> RangeSet<T> {
    set.iter().flat_map(|range| removed.gaps(range)).collect()
}

/// The parts of `range` that are in the set.
pub fn within<'a, T: Ord + Copy>(set: &'a RangeSet<T>, range: &'a Range<T>) -> impl Iterator<Item = Range<T>> + 'a {
    set.overlapping(range).map(|found| overlap(found, range))
}

pub fn overlap<T: Ord + Copy>(a: &Range<T>, b: &Range<T>) -> Range<T> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// Such as `3, 10-19 and 4 more ranges`.
pub fn describe(offsets: &Offsets) -> String {
    let shown = offsets.iter().take(RANGES_SHOWN).map(describe_range).collect::<Vec<_>>().join(", ");
    match offsets.len().saturating_sub(RANGES_SHOWN) {
        0 => shown,
        more => format!("{shown} and {}", counted(more as u64, "more range")),
    }
}

fn describe_range(range: &Range<i64>) -> String {
    let last = range.end - 1;
    if last == range.start { last.to_string() } else { format!("{}-{last}", range.start) }
}
