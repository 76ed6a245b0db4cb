//! What one partition has acknowledged, and how much of that the audit has judged. Pure.
//!
//! A partition's records are one series of sequence numbers. They are audited once soon after their acknowledgement,
//! and stay here for [`HORIZON`] longer, so that a loss which reaches back past the last audit is counted whole.

use std::{collections::VecDeque, ops::Range, sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};

use crate::check::{AckInfo, Ledger, SendOutcome, record::Stream};

/// How long a verified record is remembered at least, and how often all remembered records are read again.
pub const HORIZON: Duration = Duration::from_secs(3_600);
/// Acknowledgements are merged over at most this long, so a violation's time is this exact.
const MERGE_TIME: SignedDuration = SignedDuration::from_secs(10);
/// While no audit succeeds, the oldest sends beyond this many are given up.
const MAX_SENDS: usize = 4_096;

/// Consecutive records whose sends ended alike.
#[derive(Clone, Debug, PartialEq)]
pub struct Sends {
    pub sequences: Range<u64>,
    /// The partition's leader when the records were sent.
    pub leader: i32,
    /// The broker that responded, and when.
    pub ack: AckInfo,
    pub is_acked: bool,
    pub first_offset: Option<i64>,
    /// Why the client may have written the records twice, if it may have.
    pub new_epoch: Option<Arc<str>>,
}

impl Sends {
    fn count(&self) -> u64 {
        self.sequences.end - self.sequences.start
    }

    fn end_offset(&self) -> Option<i64> {
        Some(self.first_offset? + self.count() as i64)
    }

    fn is_continued_by(&self, next: &Self) -> bool {
        let outcome = |sends: &Self| (sends.leader, sends.ack.broker, sends.is_acked, sends.new_epoch.is_some());
        outcome(self) == outcome(next)
            && (self.sequences.end, self.end_offset()) == (next.sequences.start, next.first_offset)
            && next.ack.at.duration_since(self.ack.at) < MERGE_TIME
    }

    fn within(&self, bounds: &Range<u64>) -> Option<Self> {
        let sequences = self.sequences.start.max(bounds.start)..self.sequences.end.min(bounds.end);
        let first_offset = self.first_offset.map(|offset| offset + (sequences.start - self.sequences.start) as i64);
        (!sequences.is_empty()).then(|| Self { sequences, first_offset, ..self.clone() })
    }
}

#[derive(Debug, Default)]
pub struct History {
    /// In the order of their sequence numbers.
    sends: VecDeque<Sends>,
    audited_below: u64,
    audited_at: Option<Timestamp>,
}

impl History {
    /// Returns how many acknowledged records had to be given up without an audit, to make room.
    pub fn add(&mut self, sends: Sends) -> u64 {
        // A record that failed may or may not be in the log. It matters only if it may be there twice.
        if !sends.is_acked && sends.new_epoch.is_none() {
            return 0;
        }
        let place = self.sends.partition_point(|earlier| earlier.sequences.start < sends.sequences.start);
        match place.checked_sub(1).map(|before| &mut self.sends[before]) {
            Some(before) if before.is_continued_by(&sends) => before.sequences.end = sends.sequences.end,
            _ => self.sends.insert(place, sends),
        }
        if self.sends.len() <= MAX_SENDS {
            return 0;
        }
        let oldest = self.sends.pop_front().filter(|oldest| oldest.is_acked);
        oldest.and_then(|oldest| oldest.within(&(self.audited_below..u64::MAX))).map_or(0, |given_up| given_up.count())
    }

    /// The records since the last audit, or `None` if none was acknowledged. Every send below `settled` has ended.
    ///
    /// The window begins with the last record that was verified. A truncation removes a log's newest records, so if it
    /// has removed any verified record, it has removed that one.
    pub fn recent(&self, settled: u64) -> Option<Window> {
        let mut verified = self.acked().filter_map(|sends| sends.within(&(0..self.audited_below)));
        let start = verified.next_back().map_or(self.audited_below, |last| last.sequences.end - 1);
        self.window(start..settled).filter(|window| window.unaudited().next().is_some())
    }

    /// All the records that are remembered.
    pub fn whole(&self, settled: u64) -> Option<Window> {
        self.window(self.sends.front()?.sequences.start..settled)
    }

    fn window(&self, sequences: Range<u64>) -> Option<Window> {
        let sends: Vec<_> = self.sends.iter().filter_map(|sends| sends.within(&sequences)).collect();
        let has_acked = sends.iter().any(|sends| sends.is_acked);
        has_acked.then_some(Window { sequences, audited_below: self.audited_below, sends })
    }

    fn acked(&self) -> impl DoubleEndedIterator<Item = &Sends> {
        self.sends.iter().filter(|sends| sends.is_acked)
    }

    /// About when the oldest record that awaits its audit was acknowledged, and how many records await theirs.
    pub fn unaudited(&self) -> (Option<Timestamp>, u64) {
        let unaudited = || self.acked().filter_map(|sends| sends.within(&(self.audited_below..u64::MAX)));
        // The time of merged sends is that of their first record, which may have been audited.
        let oldest = self.acked().find(|sends| sends.sequences.end > self.audited_below);
        let time = |sends: &Sends| {
            if sends.sequences.start < self.audited_below { self.audited_at } else { Some(sends.ack.at) }
        };
        (oldest.and_then(time), unaudited().map(|sends| sends.count()).sum())
    }

    pub fn mark_audited(&mut self, window: &Window, now: Timestamp) {
        self.audited_below = window.sequences.end;
        self.audited_at = Some(now);
    }

    /// Forgets a window that has been judged, so that no violation in it is reported twice.
    pub fn forget(&mut self, window: &Window) {
        let later = window.sequences.end..u64::MAX;
        self.sends = self.sends.iter().filter_map(|sends| sends.within(&later)).collect();
    }

    /// Forgets the verified records that have passed the horizon.
    pub fn forget_old(&mut self, now: Timestamp) {
        let is_old = |sends: &mut Sends| sends.sequences.end <= self.audited_below && sends.ack.at + HORIZON < now;
        while self.sends.pop_front_if(is_old).is_some() {}
    }
}

/// The part of a history that one audit judges. It has at least one acknowledged record.
#[derive(Debug)]
pub struct Window {
    pub sequences: Range<u64>,
    audited_below: u64,
    sends: Vec<Sends>,
}

impl Window {
    fn acked(&self) -> impl Iterator<Item = &Sends> {
        self.sends.iter().filter(|sends| sends.is_acked)
    }

    /// The acknowledged records that no audit has seen yet.
    pub fn unaudited(&self) -> impl Iterator<Item = Sends> {
        self.acked().filter_map(|sends| sends.within(&(self.audited_below..u64::MAX)))
    }

    /// Where the acknowledgements say that the records are. A record with no offset may be anywhere before the end.
    pub fn offsets(&self) -> Range<i64> {
        let start = self.acked().map(|sends| sends.first_offset.unwrap_or(0)).min();
        start.unwrap_or(0)..self.acked().filter_map(Sends::end_offset).max().unwrap_or(0)
    }

    /// When the newest record below this offset was acknowledged, or slightly earlier.
    pub fn acked_below(&self, offset: i64) -> Option<Timestamp> {
        let is_below = |sends: &&Sends| sends.first_offset.is_some_and(|first| first < offset);
        self.acked().filter(is_below).map(|sends| sends.ack.at).max()
    }

    pub fn enter_in(&self, ledger: &mut Ledger, stream: Stream) {
        ledger.sent(stream, self.sequences.end);
        for sends in &self.sends {
            if let Some(why) = &sends.new_epoch {
                ledger.resent(stream, sends.sequences.clone(), why);
            }
            if sends.is_acked {
                ledger.placed(stream, sends.sequences.clone(), sends.first_offset, sends.ack);
                ledger.settle(stream, sends.sequences.clone(), SendOutcome::Acked);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: u64) -> Timestamp {
        Timestamp::UNIX_EPOCH + Duration::from_secs(second)
    }

    /// One record a second.
    fn acked(sequence: u64, offset: i64) -> Sends {
        Sends {
            sequences: sequence..sequence + 1,
            leader: 1,
            ack: AckInfo { broker: 1, at: at(sequence) },
            is_acked: true,
            first_offset: Some(offset),
            new_epoch: None,
        }
    }

    fn history_of(records: u64) -> History {
        let mut history = History::default();
        (0..records).for_each(|sequence| _ = history.add(acked(sequence, 100 + sequence as i64)));
        history
    }

    #[test]
    fn a_window_begins_with_the_last_verified_record_and_ends_before_any_send_in_flight() {
        let mut history = history_of(30);
        history.mark_audited(&history.recent(15).unwrap(), at(15));
        assert!(history.recent(15).is_none());
        let window = history.recent(25).unwrap();
        assert_eq!((window.offsets(), &window.sequences), (114..125, &(14..25)));
        assert_eq!(window.unaudited().map(|sends| sends.count()).sum::<u64>(), 10);
        assert_eq!(history.whole(25).unwrap().offsets(), 100..125);

        history.mark_audited(&window, at(25));
        history.forget(&window);
        assert_eq!(history.whole(30).unwrap().offsets(), 125..130);
    }

    #[test]
    fn only_verified_records_are_forgotten_with_age() {
        let mut history = history_of(30);
        history.mark_audited(&history.recent(15).unwrap(), at(15));
        history.forget_old(at(20));
        assert_eq!(history.whole(30).unwrap().sequences, 0..30);
        history.forget_old(at(1_000_000));
        assert_eq!((history.whole(30).unwrap().sequences, history.unaudited()), (10..30, (Some(at(15)), 15)));
    }

    #[test]
    fn a_history_that_is_never_audited_stays_bounded_and_counts_what_it_gives_up() {
        let mut history = History::default();
        let given_up: u64 = (0..10_000).map(|sequence| history.add(acked(sequence, 2 * sequence as i64))).sum();
        assert_eq!((history.sends.len(), given_up), (MAX_SENDS, 10_000 - MAX_SENDS as u64));
    }
}
