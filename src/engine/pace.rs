//! When each record is due, and where it goes. Pure.
//!
//! The load is open loop: a record's due time does not move when the cluster stalls, so a stall shows in the latency
//! of every record that it held up.

use crate::plan::LoadPlan;

/// The most that one partition gets before the next one's turn. Large batches are what a broker handles cheaply.
const TURN_BYTES: u64 = 512 << 10;
const TURN_RECORDS: u64 = 4096;
/// At a steady rate, a turn is this share of a second.
const TURNS_A_SECOND: u64 = 200;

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
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Send(Due),
    WaitUntil(u64),
    Done,
}

#[derive(Debug)]
pub struct Pace {
    began_us: u64,
    rate: Option<u64>,
    total: u64,
    ends_us: u64,
    partitions: u64,
    turn: u64,
    sent: u64,
}

impl Pace {
    pub fn new(load: &LoadPlan, partitions: usize, began_us: u64) -> Self {
        let (total, partitions) = (load.planned_records().unwrap_or(u64::MAX), partitions as u64);
        let by_rate = load.rate.map_or(u64::MAX, |rate| rate / TURNS_A_SECOND);
        // Several turns each, so that a small load reaches every partition evenly.
        let turn =
            (TURN_BYTES / load.record_size as u64).min(by_rate).min(total / (8 * partitions)).clamp(1, TURN_RECORDS);
        // A steady load may finish a moment late, so that its count does not depend on the last wake-up.
        let grace_us = if load.rate.is_some() { 1_000_000 } else { 0 };
        let ends_us = load.duration.map_or(u64::MAX, |duration| began_us + duration.as_micros() as u64 + grace_us);
        Self { began_us, rate: load.rate, total, ends_us, partitions, turn, sent: 0 }
    }

    pub fn next(&self, now_us: u64) -> Next {
        if self.sent >= self.total || now_us >= self.ends_us {
            return Next::Done;
        }
        let partition = (self.sent / self.turn % self.partitions) as i32;
        let room = (self.turn - self.sent % self.turn).min(self.total - self.sent);
        let Some(rate) = self.rate else {
            return Next::Send(Due { partition, count: room, first_us: now_us, step_us: 0.0 });
        };
        let first_us = self.began_us + (u128::from(self.sent) * 1_000_000 / u128::from(rate)) as u64;
        let step_us = 1e6 / rate as f64;
        match now_us.checked_sub(first_us) {
            Some(late_us) => {
                Next::Send(Due { partition, count: room.min((late_us as f64 / step_us) as u64 + 1), first_us, step_us })
            }
            None => Next::WaitUntil(first_us),
        }
    }

    pub fn advance(&mut self, count: u64) {
        self.sent += count;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::tests::plan;

    /// Each record's partition and due time, for a sender that wakes when `wake` says.
    fn schedule(yaml: &str, wake: impl Fn(u64) -> u64) -> Vec<(i32, u64)> {
        let (mut pace, mut now, mut records) = (Pace::new(&plan(yaml).load, 3, 0), 0, Vec::new());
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

    #[test]
    fn a_stall_moves_no_due_time_and_no_record() {
        let load = "load: {rate: 1000, duration: 3s}";
        let prompt = schedule(load, |time| time);
        assert_eq!((prompt.len(), prompt[2_999].1), (3_000, 2_999_000));
        assert_eq!(schedule(load, |time| if time < 2_000_000 { 2_000_000 } else { time }), prompt);
    }

    #[test]
    fn a_small_load_reaches_every_partition() {
        let partitions: Vec<_> =
            schedule("load: {rate: unlimited, records: 4}", |time| time).iter().map(|record| record.0).collect();
        assert_eq!(partitions, [0, 1, 2, 0]);
    }
}
