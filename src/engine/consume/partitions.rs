//! What one consumer group has read of each partition.
//!
//! Positions are kept here and not in Kafka, so a rebalance neither repeats nor skips a record.

use std::sync::{Mutex, MutexGuard};

use crate::{
    check::{Bounds, Scan},
    engine::{
        context::Context,
        metrics::recorder::Recorder,
        produce::{in_flight::StallWatch, pace::Times},
        setup::run_topics::RunTopics,
    },
    kafka::{Read, Record},
    plan::Isolation,
};

pub struct Partition {
    pub scan: Scan,
    stall: StallWatch,
    /// Whether a fetch has had a response, so that the next record will come at once.
    pub is_fetching: bool,
    /// The member that was assigned the partition last. An evicted member may go on reading for a while, which is legal.
    pub owner: Option<usize>,
}

/// One entry for each partition of the topic that is read.
pub struct Partitions<'a> {
    context: &'a Context<'a>,
    recorder: &'a Recorder<'a>,
    partitions: Vec<Mutex<Partition>>,
}

/// Passes a record to a scan. For one of the run's own that is new to the scan, returns its scheduled send time.
#[inline(always)]
pub fn observe(scan: &mut Scan, &Record { offset, key, value, stripped }: &Record) -> Option<u64> {
    if stripped { scan.observe_stripped(offset, key, value) } else { scan.observe(offset, key, value) }
}

impl<'a> Partitions<'a> {
    pub fn new(context: &'a Context<'a>, topics: &RunTopics, recorder: &'a Recorder<'a>, from: &[i64]) -> Self {
        let plan = context.plan;
        // A mirror copies records into transactions of its own, or into none.
        let awaits_commits = plan.load_transactions().is_some()
            && plan.consumer.isolation == Isolation::Committed
            && !topics.is_mirrored();
        let partition = |&from| {
            let mut scan =
                Scan::new(context.expected_identity(), from, Bounds::shared_by(topics.read_partitions.len()));
            if awaits_commits {
                scan.require_commit();
            }
            Mutex::new(Partition { scan, stall: StallWatch::default(), is_fetching: false, owner: None })
        };
        Self { context, recorder, partitions: from.iter().map(partition).collect() }
    }

    pub fn get(&self, partition: i32) -> MutexGuard<'_, Partition> {
        self.partitions[partition as usize].lock().unwrap()
    }

    pub fn positions<'p>(&self, partitions: impl IntoIterator<Item = &'p i32>) -> Vec<(i32, i64)> {
        partitions.into_iter().map(|&partition| (partition, self.get(partition).scan.position())).collect()
    }

    /// Checks and times what a member has read. `send_times` is a buffer.
    pub fn receive(&self, member: usize, number: i32, read: Read, send_times: &mut Times) {
        let now_us = self.context.now_us();
        let mut partition = self.get(number);
        if partition.owner.is_some_and(|owner| owner != member) {
            return;
        }
        partition.is_fetching = true;
        send_times.clear();
        match read {
            Read::Records(records) => {
                for due_us in records.iter().filter_map(|record| observe(&mut partition.scan, record)) {
                    match send_times.last_mut() {
                        Some((last_us, count)) if *last_us == due_us => *count += 1,
                        _ => send_times.push((due_us, 1)),
                    }
                }
            }
            Read::End(offset) => partition.scan.reach(offset),
            Read::Damaged(batch) => {
                partition.scan.observe_unreadable(batch.offsets.clone(), batch.broker, &batch.problem);
            }
            // The audit meets the same undecodable batch, and can tell its offsets.
            Read::OffsetOutOfRange | Read::Denied(_) | Read::Undecodable => {}
        }
        if let Some(&(first_due_us, _)) = send_times.first() {
            let stall = partition.stall.progress(number, first_due_us, now_us, true);
            self.recorder.delivered(send_times, stall, now_us);
        }
    }
}
