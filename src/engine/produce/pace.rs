//! Each record's scheduled send time and partition. Pure.
//!
//! The load is open loop: a scheduled send time does not move when the cluster stalls, so a stall shows in the latency
//! of every record that it held up. Partitions take turns, and neither turns nor transactions depend on timing.

use std::sync::Arc;

use crate::plan::{Plan, seconds_for, spread::Spread};

/// The most that one partition gets before the next partition's turn. Brokers handle large batches cheaply, and this
/// many bytes, with their framing, just fit in a batch of the default maximum size.
const TURN_BYTES: u64 = 880_000;
const TURN_RECORDS: u64 = 8192;
/// At a steady rate, a turn is this share of a second.
const TURNS_A_SECOND: f64 = 200.0;
const TURNS_A_TRANSACTION: u64 = 3;
const MODEL_TURN: u64 = 10;

/// A steady load may finish this late, so that its count does not depend on the last wake-up.
pub const GRACE_US: u64 = 1_000_000;
/// A load that ends no further behind than this has left nothing out.
const ON_TIME_US: u64 = 100_000;

/// A record that is no later than this has only waited for its thread to wake.
pub const WAKING_US: u64 = 5_000;

/// Times in microseconds, each with the number of records that have that time.
pub type Times = Vec<(u64, u64)>;

/// One writer's part of a stage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    pub records: u64,
    pub began_us: u64,
    /// Nothing is sent from this time on.
    pub ends_us: u64,
    /// The rate at the start in records a second, and the change in the rate each second.
    pub rate: Option<(f64, f64)>,
}

impl Share {
    /// The scheduled send time of the record with this number, from `began_us`.
    fn due_us(&self, number: u64) -> f64 {
        let seconds = match self.rate {
            Some((rate, slope)) if number > 0 => seconds_for(number as f64, rate, slope),
            _ => 0.0,
        };
        seconds * 1e6 + 1e-3
    }
}

/// Records that are due, for one partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Due {
    pub partition: i32,
    pub count: u64,
    pub first_us: u64,
    /// The time between one record and the next.
    pub step_us: f64,
}

impl Due {
    #[inline]
    pub fn time_of(&self, index: u64) -> u64 {
        self.first_us + (index as f64 * self.step_us) as u64
    }

    pub fn part(&self, first: u64, count: u64) -> Self {
        Self { count, first_us: self.time_of(first), ..*self }
    }
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Send(Due),
    WaitUntil(u64),
    Done,
}

#[derive(Debug)]
pub struct Pace {
    share: Share,
    pub spread: Arc<Spread>,
    turn: u64,
    /// Records in a transaction.
    block: u64,
    sent: u64,
    pub turns: u64,
}

impl Pace {
    /// `turns` is the number of turns that the writer has taken in earlier stages.
    pub fn new(plan: &Plan, share: Share, spread: Arc<Spread>, turns: u64) -> Self {
        let block = plan.load_transactions().map(|transactions| transactions.records);
        let by_rate = if share.rate.is_some() {
            (share.records as f64 * 1e6 / share.due_us(share.records) / TURNS_A_SECOND + 1e-3) as u64
        } else {
            u64::MAX
        };
        // Several turns each, so that a small load reaches every partition evenly; and more to follow keys' weights.
        let turns_each = if plan.load.record.keys.is_some() { 64 } else { 8 };
        let turn = match block {
            _ if plan.model().is_some() => MODEL_TURN,
            Some(block) => block.div_ceil(TURNS_A_TRANSACTION),
            None => by_rate.min(share.records / (turns_each * spread.partitions.len() as u64)),
        };
        let turn = turn.min(plan.load.record.fitting(TURN_BYTES)).clamp(1, TURN_RECORDS);
        Self { share, spread, turn, block: block.unwrap_or(u64::MAX), sent: 0, turns }
    }

    pub fn next(&self, now_us: u64) -> Next {
        if self.sent >= self.share.records || now_us >= self.share.ends_us {
            return Next::Done;
        }
        let first_us = self.scheduled_us();
        let Some(late_us) = now_us.checked_sub(first_us) else { return Next::WaitUntil(first_us) };
        let partition = self.spread.partition(self.turns);
        let in_block = self.sent % self.block;
        let room = (self.turn - in_block % self.turn).min(self.block - in_block).min(self.share.records - self.sent);
        let step_us = match self.share.rate {
            None => return Next::Send(Due { partition, count: room, first_us: now_us, step_us: 0.0 }),
            Some((rate, 0.0)) => 1e6 / rate,
            Some(_) => self.share.due_us(self.sent + 1) - self.share.due_us(self.sent),
        };
        Next::Send(Due {
            partition,
            count: room.min(((late_us as f64 / step_us) as u64).saturating_add(1)),
            first_us,
            step_us,
        })
    }

    /// When the next record is due, or would be.
    pub fn scheduled_us(&self) -> u64 {
        self.share.began_us + self.share.due_us(self.sent) as u64
    }

    /// Until when the load was offered, if sending ends now. An unlimited load counts even while the client is full.
    pub fn offered_until_us(&self, now_us: u64) -> u64 {
        if self.share.rate.is_some() { self.scheduled_us() } else { now_us.min(self.share.ends_us) }
    }

    /// How long the records that are due and not sent have waited, in up to a thousand groups.
    pub fn overdue(&self, now_us: u64) -> Times {
        if self.share.rate.is_none() || now_us < self.scheduled_us() + ON_TIME_US {
            return Times::new();
        }
        let waited = |number| now_us.checked_sub(self.share.began_us + self.share.due_us(number) as u64);
        let mut due = self.sent;
        let mut undue = self.share.records;
        while due < undue {
            let middle = due.midpoint(undue);
            if waited(middle).is_some() { due = middle + 1 } else { undue = middle }
        }
        let size = (due - self.sent).div_ceil(1_000).max(1);
        let group = |first: u64| Some((waited((first + size).min(due) - 1)?, size.min(due - first)));
        (self.sent..due).step_by(size as usize).filter_map(group).collect()
    }

    pub fn advance(&mut self, count: u64) {
        self.sent += count;
        self.turns += u64::from(self.between_turns());
    }

    pub fn sent(&self) -> u64 {
        self.sent
    }

    pub fn between_turns(&self) -> bool {
        (self.sent % self.block).is_multiple_of(self.turn)
    }

    pub fn between_blocks(&self) -> bool {
        self.sent.is_multiple_of(self.block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::tests::plan;

    fn share(plan: &Plan) -> Share {
        let stage = &plan.load.stages[0];
        let rate = stage.rates.map(|(from, to)| (from, (to - from) / stage.length().unwrap().as_secs_f64()));
        Share { records: stage.planned_records().unwrap(), began_us: 0, ends_us: u64::MAX, rate }
    }

    /// Each record's partition and due time, for a sender that wakes when `wake` says.
    fn schedule(yaml: &str, wake: impl Fn(u64) -> u64) -> Vec<(i32, u64)> {
        let plan = plan(yaml);
        let spread = Spread::new(None, 4, 0..4);
        let share = share(&plan);
        let mut pace = Pace::new(&plan, share, spread.into(), 0);
        let mut now = 0;
        let mut records = Vec::new();
        loop {
            match pace.next(now) {
                Next::Send(due) => {
                    records.extend((0..due.count).map(|index| (due.partition, due.time_of(index))));
                    assert!(records.last().unwrap().1 <= now, "sent early");
                    pace.advance(due.count);
                }
                Next::WaitUntil(time) => now = wake(time),
                Next::Done => return records,
            }
        }
    }

    fn partitions(yaml: &str) -> Vec<i32> {
        schedule(yaml, |time| time).iter().map(|record| record.0).collect()
    }

    #[test]
    fn a_stall_moves_no_due_time_and_no_record() {
        let load = "load: {rate: 1000, duration: 3s}";
        let prompt = schedule(load, |time| time);
        assert_eq!((prompt.len(), prompt[2_999].1), (3_000, 2_999_000));
        assert_eq!(schedule(load, |time| if time < 2_000_000 { 2_000_000 } else { time }), prompt);
    }

    #[test]
    fn a_ramp_up_or_down_sends_what_lies_under_its_line() {
        for (from, to, first_half) in [(100, 1_900, 1_100), (1_900, 100, 2_900)] {
            let due =
                schedule(&format!("load: {{stages: [{{rate: {from}, rampTo: {to}, duration: 4s}}]}}"), |time| time);
            assert_eq!((due.len(), due.iter().filter(|record| record.1 < 2_000_000).count()), (4_000, first_half));
            assert!(due[3_999].1 < 4_000_000);
        }
    }

    #[test]
    fn records_that_were_never_sent_have_waited_since_they_were_due() {
        let plan = plan("load: {rate: 1000, duration: 10s}");
        let spread = Spread::new(None, 4, 0..4);
        let mut pace = Pace::new(&plan, share(&plan), spread.into(), 0);
        pace.advance(9_000);
        let waits = pace.overdue(80_000_000);
        assert_eq!((waits.len(), waits[0], waits[999]), (1_000, (71_000_000, 1), (70_001_000, 1)));
        assert_eq!((pace.overdue(9_500_000).len(), pace.overdue(9_050_000).len()), (501, 0));
    }

    #[test]
    fn a_small_load_reaches_every_partition_and_a_transaction_several() {
        assert_eq!(partitions("load: {rate: unlimited, records: 5}"), [0, 1, 2, 3, 0]);
        assert_eq!(
            partitions("load: {records: 10}\nproducer: {transactions: {records: 5}}"),
            [0, 0, 1, 1, 2, 3, 3, 0, 0, 1]
        );
    }
}
