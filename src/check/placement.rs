//! At which offsets a stream's records lie: exactly up to a cap, and within bounds past it.

use std::ops::Range;

use rangemap::RangeMap;

use super::ranges::{Sequences, overlap};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    /// Offset minus sequence. Neighbours with the same shift are one span.
    Shifted(i64),
    Within(i64, i64),
}

/// Consecutive sequences, at exactly these offsets or somewhere within them.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub sequences: Range<u64>,
    pub offsets: Range<i64>,
    pub exact: bool,
}

impl Piece {
    fn new(sequences: Range<u64>, place: Place) -> Self {
        let (offsets, exact) = match place {
            Place::Shifted(shift) => (sequences.start as i64 + shift..sequences.end as i64 + shift, true),
            Place::Within(start, end) => (start..end, false),
        };
        Self { sequences, offsets, exact }
    }

    /// The sequences at some of an exact piece's offsets.
    pub fn sequences_at(&self, offsets: Range<i64>) -> Range<u64> {
        let sequence = |offset: i64| self.sequences.start + offset.abs_diff(self.offsets.start);
        sequence(offsets.start)..sequence(offsets.end)
    }

    /// The offsets of some of an exact piece's sequences.
    pub fn offsets_of(&self, sequences: Range<u64>) -> Range<i64> {
        let offset = |sequence: u64| self.offsets.start + (sequence - self.sequences.start) as i64;
        offset(sequences.start)..offset(sequences.end)
    }

    /// Whether the same records cannot be at both places.
    pub fn contradicts(&self, other: &Piece) -> bool {
        match self.exact && other.exact {
            true => self.offsets != other.offsets,
            false => overlap(&self.offsets, &other.offsets).is_empty(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Placement(RangeMap<u64, Place>);

impl Placement {
    pub fn insert(&mut self, sequences: Range<u64>, first_offset: i64, cap: usize) {
        let shift = first_offset - sequences.start as i64;
        self.0.insert(sequences, Place::Shifted(shift));
        if self.0.len() > cap {
            self.halve();
        }
    }

    /// Where these records lie. Those with no known offset are left out.
    pub fn locate<'a>(&'a self, sequences: &'a Sequences) -> impl Iterator<Item = Piece> + 'a {
        sequences.iter().flat_map(|range| self.pieces(range.clone()))
    }

    pub fn pieces(&self, sequences: Range<u64>) -> impl Iterator<Item = Piece> + '_ {
        let spans = self.0.overlapping(sequences.clone());
        spans.map(move |(span, place)| Piece::new(overlap(span, &sequences), *place))
    }

    pub fn lowest_offset(&self) -> Option<i64> {
        self.pieces(0..u64::MAX).map(|piece| piece.offsets.start).min()
    }

    /// Merges neighbours. Never across a gap, since what lies in a gap has no known offset.
    fn halve(&mut self) {
        let pieces: Vec<_> = self.pieces(0..u64::MAX).collect();
        for pair in pieces.chunks_exact(2).filter(|pair| pair[0].sequences.end == pair[1].sequences.start) {
            let (a, b) = (&pair[0].offsets, &pair[1].offsets);
            let place = Place::Within(a.start.min(b.start), a.end.max(b.end));
            self.0.insert(pair[0].sequences.start..pair[1].sequences.end, place);
        }
        // Gaps can keep the number up. Forgetting offsets loses evidence, but cannot accuse anyone.
        if self.0.len() > pieces.len() * 3 / 4 {
            self.0.remove(pieces[pieces.len() / 2].sequences.start..u64::MAX);
        }
    }
}
