//! When each record is due, and where it goes. Pure.
//!
//! The load is open loop: a record's due time does not move when the cluster stalls, so a stall shows in the latency
//! of every record that it held up. Partitions take turns, and neither turns nor transactions depend on timing.

use std::time::Duration;

use crate::plan::Plan;

/// The most that one partition gets before the next one's turn. Large batches are what a broker handles cheaply.
const TURN_BYTES: u64 = 512 << 10;
const TURN_RECORDS: u64 = 4096;
/// At a steady rate, a turn is this share of a second.
const TURNS_A_SECOND: f64 = 200.0;
const TURNS_A_TRANSACTION: u64 = 3;
const MODEL_TURN: u64 = 10;

/// One writer's part of a load.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    pub records: u64,
    pub duration: Option<Duration>,
    pub rate: Option<f64>,
}

/// Records that are due, for one partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Due {
    pub partition: i32,
    pub count: u64,
    pub first_us: u64,
    /// The time between one and the next.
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
    began_us: u64,
    ends_us: u64,
    partitions: u64,
    turn: u64,
    /// Records in a transaction.
    block: u64,
    sent: u64,
    turns: u64,
}

impl Pace {
    pub fn new(plan: &Plan, share: Share, partitions: usize, began_us: u64) -> Self {
        let partitions = partitions as u64;
        let block = plan.load_transactions().map(|transactions| transactions.records);
        let by_rate = share.rate.map_or(u64::MAX, |rate| (rate / TURNS_A_SECOND) as u64);
        let turn = match block {
            _ if plan.model.is_some() => MODEL_TURN,
            Some(block) => block.div_ceil(TURNS_A_TRANSACTION),
            // Several turns each, so that a small load reaches every partition evenly.
            None => by_rate.min(share.records / (8 * partitions)),
        };
        let turn = turn.min(TURN_BYTES / plan.load.record_size as u64).clamp(1, TURN_RECORDS);
        // A steady load may finish a moment late, so that its count does not depend on the last wake-up.
        let grace_us = if share.rate.is_some() { 1_000_000 } else { 0 };
        let ends_us = share.duration.map_or(u64::MAX, |duration| began_us + duration.as_micros() as u64 + grace_us);
        Self { share, began_us, ends_us, partitions, turn, block: block.unwrap_or(u64::MAX), sent: 0, turns: 0 }
    }

    pub fn next(&self, now_us: u64) -> Next {
        if self.sent >= self.share.records || now_us >= self.ends_us {
            return Next::Done;
        }
        let (partition, in_block) = ((self.turns % self.partitions) as i32, self.sent % self.block);
        let room = (self.turn - in_block % self.turn).min(self.block - in_block).min(self.share.records - self.sent);
        let Some(rate) = self.share.rate else {
            return Next::Send(Due { partition, count: room, first_us: now_us, step_us: 0.0 });
        };
        let (first_us, step_us) = (self.scheduled_us(), 1e6 / rate);
        match now_us.checked_sub(first_us) {
            Some(late_us) => {
                Next::Send(Due { partition, count: room.min((late_us as f64 / step_us) as u64 + 1), first_us, step_us })
            }
            None => Next::WaitUntil(first_us),
        }
    }

    /// When the next record is due, or would be.
    pub fn scheduled_us(&self) -> u64 {
        self.began_us + self.share.rate.map_or(0, |rate| (self.sent as f64 * 1e6 / rate) as u64)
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

    /// Each record's partition and due time, for a sender that wakes when `wake` says.
    fn schedule(yaml: &str, wake: impl Fn(u64) -> u64) -> Vec<(i32, u64)> {
        let plan = plan(yaml);
        let (duration, rate) = (plan.load.duration, plan.load.rate.map(|rate| rate as f64));
        let share = Share { records: plan.load.planned_records().unwrap(), duration, rate };
        let (mut pace, mut now, mut records) = (Pace::new(&plan, share, 4, 0), 0, Vec::new());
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
    fn a_small_load_reaches_every_partition_and_a_transaction_several() {
        assert_eq!(partitions("load: {rate: unlimited, records: 5}"), [0, 1, 2, 3, 0]);
        assert_eq!(
            partitions("load: {records: 10}\nproducer: {transactions: {records: 5}}"),
            [0, 0, 1, 1, 2, 3, 3, 0, 0, 1]
        );
    }
}
