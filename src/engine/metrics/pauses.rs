//! When the runner itself held records up, and how much of a wait that explains. Pure.
//!
//! A long interruption excuses its overlap with a wait. Short waits for a CPU do not add up, since a record that is
//! waiting for Kafka loses nothing by them: only the longest wait counts.

use std::{collections::VecDeque, ops::Range, time::Duration};

use rangemap::RangeSet;

use crate::judge::Discount;

/// Past this many entries of a kind, the oldest are forgotten. That is at least a quarter of an hour.
const MAX_KEPT: usize = 20_000;
/// Records with different scheduled send times are discounted in at most this many groups.
const GROUPS: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interruption {
    /// The process did not run, or had no token. This alone can make a send time out.
    Stopped,
    /// A thread that sends was waiting for a CPU, or could not keep up.
    Writes,
    /// A consumer's thread was waiting for a CPU, or could not keep up.
    Reads,
}

/// What a wait ended with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Awaited {
    Ack,
    Delivery,
}

/// Records that were due at even steps over a span of time, and whose wait has ended.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub first_due_us: u64,
    pub last_due_us: u64,
    pub count: u64,
    pub ended_us: u64,
}

#[derive(Debug, Default)]
struct Delays {
    long: RangeSet<u64>,
    /// Spans of time in order, each with the longest that a thread waited for a CPU in it.
    short: VecDeque<(Range<u64>, u64)>,
}

#[derive(Debug, Default)]
pub struct Pauses {
    stopped: Delays,
    acks: Delays,
    deliveries: Delays,
}

impl Delays {
    fn overlap_us(&self, span: &Range<u64>) -> u64 {
        if span.is_empty() {
            return 0;
        }
        self.long.overlapping(span).map(|long| long.end.min(span.end) - long.start.max(span.start)).sum()
    }

    fn part_of(&self, span: Range<u64>) -> u64 {
        let first = self.short.partition_point(|(during, _)| during.end <= span.start);
        let short = self.short.range(first..).take_while(|(during, _)| during.start < span.end);
        let longest_short = short.map(|&(_, waited_us)| waited_us).max().unwrap_or(0);
        (self.overlap_us(&span) + longest_short).min(span.end.saturating_sub(span.start))
    }
}

impl Pauses {
    fn affected_by(&mut self, interruption: Interruption) -> impl Iterator<Item = &mut Delays> {
        let unaffected = match interruption {
            Interruption::Stopped => 0,
            Interruption::Writes => 1,
            Interruption::Reads => 2,
        };
        [&mut self.stopped, &mut self.acks, &mut self.deliveries].into_iter().skip(unaffected)
    }

    fn before(&self, awaited: Awaited) -> &Delays {
        match awaited {
            Awaited::Ack => &self.acks,
            Awaited::Delivery => &self.deliveries,
        }
    }

    pub fn add_long(&mut self, interruption: Interruption, span: Range<u64>) {
        if span.is_empty() {
            return;
        }
        for Delays { long, .. } in self.affected_by(interruption) {
            long.insert(span.clone());
            if long.len() > MAX_KEPT
                && let Some(oldest) = long.first().cloned()
            {
                long.remove(oldest);
            }
        }
    }

    /// A thread waited this long for a CPU at some time in `during`. Calls come in the order of `during`.
    pub fn add_short(&mut self, interruption: Interruption, during: Range<u64>, waited_us: u64) {
        for Delays { short, .. } in self.affected_by(interruption) {
            match short.back_mut() {
                Some((last, longest_us)) if *last == during => *longest_us = waited_us.max(*longest_us),
                _ => short.push_back((during.clone(), waited_us)),
            }
            if short.len() > MAX_KEPT {
                short.pop_front();
            }
        }
    }

    /// For how long in this span the runner was interrupted.
    pub fn interrupted(&self, awaited: Awaited, span: Range<u64>) -> Duration {
        Duration::from_micros(self.before(awaited).overlap_us(&span))
    }

    /// What remains of a stall without the runner's part.
    pub fn net_stall(&self, awaited: Awaited, length: Duration, ended_us: u64) -> Duration {
        let span = ended_us.saturating_sub(length.as_micros() as u64)..ended_us;
        length.saturating_sub(Duration::from_micros(self.before(awaited).part_of(span)))
    }

    /// Whether the runner was stopped for at least half of the time that a failed send had.
    pub fn explains_failure(&self, span: Range<u64>) -> bool {
        let stopped_us = self.stopped.overlap_us(&span);
        stopped_us > 0 && 2 * stopped_us >= span.end - span.start
    }

    /// If the runner had a part in the wait, records the latencies with and without that part.
    pub fn discount(&self, awaited: Awaited, wait: Wait, into: &mut Discount) {
        let delays = self.before(awaited);
        let groups = wait.count.min(GROUPS);
        if delays.part_of(wait.first_due_us..wait.ended_us) == 0 {
            return;
        }
        for group in 0..groups {
            let first = wait.count * group / groups;
            let end = wait.count * (group + 1) / groups;
            let due_us = wait.first_due_us
                + wait.last_due_us.saturating_sub(wait.first_due_us) * first / (wait.count - 1).max(1);
            let waited_us = wait.ended_us.saturating_sub(due_us);
            into.measured.record(waited_us, end - first);
            into.net.record(waited_us - delays.part_of(due_us..wait.ended_us), end - first);
        }
    }
}

/// After a stop, the runner works off the records scheduled during the stop. That wait is not Kafka's either.
#[derive(Clone, Copy, Debug)]
pub struct Recovery {
    /// The recovery ends between these two times, however the backlog develops.
    earliest_end_us: u64,
    latest_end_us: u64,
    /// Records that were waiting before the stop, and the most that have been since.
    backlog_before: u64,
    peak_backlog: u64,
}

impl Recovery {
    /// The backlog builds up only once the writers run again.
    const SHORTEST_US: u64 = 250_000;

    pub fn new(now_us: u64, longest_us: u64, backlog_before: u64) -> Self {
        Self {
            earliest_end_us: now_us + longest_us.min(Self::SHORTEST_US),
            latest_end_us: now_us + longest_us,
            backlog_before,
            peak_backlog: backlog_before,
        }
    }

    /// Another stop has come before the recovery ended.
    pub fn extend(self, now_us: u64, longest_us: u64) -> Self {
        let later = Self::new(now_us, longest_us, self.backlog_before);
        Self {
            earliest_end_us: later.earliest_end_us,
            latest_end_us: later.latest_end_us.max(self.latest_end_us),
            ..self
        }
    }

    /// The recovery is over once nine tenths of the extra backlog are gone.
    pub fn goes_on(&mut self, now_us: u64, backlog: u64) -> bool {
        self.peak_backlog = self.peak_backlog.max(backlog);
        let is_behind = backlog > self.backlog_before + (self.peak_backlog - self.backlog_before) / 10;
        let end_us = if is_behind { self.latest_end_us } else { self.earliest_end_us };
        now_us < end_us
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn net_us(pauses: &Pauses, awaited: Awaited, span: Range<u64>) -> u128 {
        pauses.net_stall(awaited, Duration::from_micros(span.end - span.start), span.end).as_micros()
    }

    #[test]
    fn an_interruption_excuses_only_its_own_time_and_a_slow_reader_no_acknowledgement() {
        let mut pauses = Pauses::default();
        pauses.add_long(Interruption::Writes, 100..200);
        pauses.add_long(Interruption::Reads, 150..400);
        assert_eq!([0..300, 300..500].map(|span| net_us(&pauses, Awaited::Ack, span)), [200, 200]);
        assert_eq!([0..300, 300..500].map(|span| net_us(&pauses, Awaited::Delivery, span)), [100, 100]);
    }

    #[test]
    fn catching_up_ends_with_the_backlog_and_takes_no_longer_than_the_stop() {
        let seconds_with = |backlog: fn(u64) -> u64| {
            let mut catch_up = Recovery::new(0, 7_000_000, 5);
            (0..).find(|&second| !catch_up.goes_on(second * 1_000_000, backlog(second))).unwrap()
        };
        assert_eq!(
            [seconds_with(|_| 5), seconds_with(|second| 1_000 >> (2 * second)), seconds_with(|_| 1_000)],
            [1, 2, 7]
        );
    }

    #[test]
    fn short_waits_for_a_cpu_do_not_add_up() {
        let mut pauses = Pauses::default();
        (0..100).for_each(|tick| pauses.add_short(Interruption::Writes, 100 * tick..100 * (tick + 1), 30));
        assert_eq!(
            [0..10_000, 50..70, 10_000..10_100].map(|span| net_us(&pauses, Awaited::Ack, span)),
            [9_970, 0, 100]
        );
    }

    #[test]
    fn a_failed_send_is_excused_only_by_a_stop_of_half_its_time() {
        let mut pauses = Pauses::default();
        pauses.add_long(Interruption::Writes, 0..1_000);
        pauses.add_long(Interruption::Stopped, 0..100);
        assert!(pauses.explains_failure(0..200) && !pauses.explains_failure(0..201));
    }

    #[test]
    fn each_record_is_discounted_from_its_own_due_time() {
        let mut pauses = Pauses::default();
        let mut discount = Discount::default();
        pauses.add_long(Interruption::Stopped, 0..500);
        pauses.discount(
            Awaited::Ack,
            Wait { first_due_us: 600, last_due_us: 600, count: 9, ended_us: 900 },
            &mut discount,
        );
        assert_eq!(discount.measured.count(), 0);
        pauses.discount(
            Awaited::Ack,
            Wait { first_due_us: 0, last_due_us: 800, count: 3, ended_us: 900 },
            &mut discount,
        );
        let above = |micros| discount.net.count_above(Duration::from_micros(micros));
        assert_eq!((discount.measured.count(), above(399), above(400)), (3, 2, 0));
    }
}
