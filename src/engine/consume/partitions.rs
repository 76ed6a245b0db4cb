//! What one consumer group has read of each partition.
//!
//! Positions are kept here and not in Kafka, so a rebalance neither repeats nor skips a record. Only members that
//! are restarted resume from the group's committed offsets, and the records that they get again are not checked again.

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
    /// The next offset to fetch, while a restarted member reads again what the scan has passed.
    rereading_from: Option<i64>,
    /// How many records were delivered again in that way since the last restart.
    pub redelivered: u64,
}

impl Partition {
    pub fn resume_from(&mut self, offset: i64) {
        self.rereading_from = Some(offset).filter(|&offset| offset < self.scan.position());
        self.redelivered = 0;
    }

    /// Goes on from the scan's position. Returns whether it had been reading again.
    pub fn stop_rereading(&mut self) -> bool {
        self.rereading_from.take().is_some()
    }

    /// Whether the next record that is fetched will be new, and will come at once.
    pub fn is_following(&self) -> bool {
        self.is_fetching && self.rereading_from.is_none()
    }

    /// Leaves out the records that are delivered again after a restart.
    fn without_redelivered<'r>(&mut self, read: Read<'r>) -> Read<'r> {
        let Some(from) = self.rereading_from else { return read };
        let position = self.scan.position();
        let (next, rest) = match read {
            // Reading again only goes forward too, so these are for the scan to report.
            Read::Records([first, ..]) if first.offset < from => (from, read),
            Read::Records(records) => {
                let repeated = records.iter().take_while(|record| record.offset < position).count();
                self.redelivered += repeated as u64;
                let next = if repeated < records.len() {
                    position
                } else {
                    records.last().map_or(from, |last| last.offset + 1)
                };
                (next, Read::Records(&records[repeated..]))
            }
            Read::End(offset) => (offset, read),
            other => (from, other),
        };
        self.rereading_from = (next < position).then_some(next);
        rest
    }
}

/// One entry for each planned partition of the topic that is read.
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
                Scan::new(context.expected_identity(), from, Bounds::shared_by(topics.planned_partitions.len()));
            if awaits_commits {
                scan.require_commit();
            }
            Mutex::new(Partition {
                scan,
                stall: StallWatch::default(),
                is_fetching: false,
                owner: None,
                rereading_from: None,
                redelivered: 0,
            })
        };
        Self { context, recorder, partitions: from.iter().map(partition).collect() }
    }

    pub fn get(&self, partition: i32) -> MutexGuard<'_, Partition> {
        self.partitions[partition as usize].lock().unwrap()
    }

    /// The next offset to fetch from each.
    pub fn positions<'p>(&self, partitions: impl IntoIterator<Item = &'p i32>) -> Vec<(i32, i64)> {
        let position = |&number: &i32| {
            let partition = self.get(number);
            (number, partition.rereading_from.unwrap_or(partition.scan.position()))
        };
        partitions.into_iter().map(position).collect()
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
        match partition.without_redelivered(read) {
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
            partition.stall.begin(|| self.recorder.opened_us(number));
            let stall = partition.stall.progress(number, first_due_us, now_us, true);
            self.recorder.delivered(send_times, stall, now_us);
        }
    }
}
