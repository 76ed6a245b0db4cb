//! The live read: a consumer group that follows the load, as an application would.
//!
//! Positions are kept here and not in the group, so a rebalance neither repeats nor skips a record.

use std::{
    collections::BTreeSet,
    sync::{
        Mutex, MutexGuard, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, Scope},
    time::Duration,
};

use super::{
    context::{Context, OUTAGE_PATIENCE, Patience, RaiseOnDrop, SETUP_PATIENCE},
    flight::{Parcel, StallWatch},
    topic::Topic,
};
use crate::{
    api::{Cause, LeftoverKind, PartitionOffsets, Reason},
    check::{Bounds, Scan},
    judge::Receiving,
    kafka::{Admin, Edge, Member, Read, Reader, Rebalance},
    plan::Isolation,
};

const POLL: Duration = Duration::from_millis(20);
const COMMIT_INTERVAL: Duration = Duration::from_secs(5);
const LEAVE_PATIENCE: Duration = Duration::from_secs(3);
const LULL: Duration = Duration::from_secs(1);

struct Partition {
    scan: Scan,
    stall: StallWatch,
    /// Whether a fetch has been answered, so that the next record will come at once.
    answering: bool,
}

pub struct Live<'a> {
    context: &'a Context<'a>,
    topic: &'a Topic,
    partitions: Vec<Mutex<Partition>>,
    /// How many partitions each member holds.
    shares: Vec<AtomicUsize>,
    measures: Mutex<Receiving>,
    failure: OnceLock<Cause>,
    stop: AtomicBool,
}

impl<'a> Live<'a> {
    pub fn new(context: &'a Context<'a>, topic: &'a Topic, offsets: &[PartitionOffsets]) -> Self {
        let partition = |entry: &PartitionOffsets| {
            let from = entry.resumed_from.unwrap_or(entry.start);
            let mut scan = Scan::new(context.expected_author(), from, Bounds::shared_by(offsets.len()));
            if context.plan.load_transactions().is_some() && context.plan.consumer.isolation == Isolation::Committed {
                scan.gate();
            }
            Mutex::new(Partition { scan, stall: StallWatch::default(), answering: false })
        };
        Self {
            context,
            topic,
            partitions: offsets.iter().map(partition).collect(),
            shares: (0..context.plan.consumer.count).map(|_| AtomicUsize::new(0)).collect(),
            measures: Mutex::default(),
            failure: OnceLock::new(),
            stop: AtomicBool::new(false),
        }
    }

    /// The members read until the result is dropped.
    pub fn start<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> RaiseOnDrop<'scope> {
        if self.context.plan.consumer.group.is_none() {
            self.context.may_have_made(LeftoverKind::Group, &self.context.assignment.group);
        }
        for share in &self.shares {
            scope.spawn(move || {
                while !self.stop.load(Relaxed) && self.failure.get().is_none() {
                    if let Err(cause) = self.take_part(share) {
                        self.failure.get_or_init(|| cause);
                    }
                }
            });
        }
        RaiseOnDrop(&self.stop)
    }

    /// The commit of these records is about to be asked for.
    pub fn release(&self, parcel: &Parcel) {
        self.partition(parcel.stream.partition).scan.release(parcel.stream, parcel.sequences().end);
    }

    pub fn measures(&self) -> Receiving {
        self.measures.lock().unwrap().clone()
    }

    /// Copies of the scans as they stand. With `witness`, the scans first note what they have seen.
    pub fn scans(&self, witness: bool) -> Vec<Scan> {
        let scan = |partition| {
            let scan = &mut self.partition(partition).scan;
            if witness {
                scan.witness();
            }
            scan.clone()
        };
        self.topic.partitions().map(scan).collect()
    }

    /// Waits until the group holds every partition and has caught up with the run's start.
    pub fn await_ready(&self) -> Result<(), Cause> {
        self.context.control.show(Reason::Preparing, format!("joining group {}", self.context.assignment.group));
        self.wait("joining the group", SETUP_PATIENCE, |number, partition| {
            partition.answering && partition.scan.position() >= self.topic.starts[number] && self.holds_all()
        })
    }

    /// Waits until `records` have been delivered, or deliveries have paused.
    pub fn await_lull(&self, records: u64) {
        let mut patience = Patience::new(LULL);
        loop {
            let delivered = self.measures.lock().unwrap().latency.count();
            if delivered >= records || patience.is_over_at(delivered) || self.context.go_on("").is_err() {
                return;
            }
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// Waits until the read has come this far in each partition. Only briefly, unless `patiently`.
    pub fn await_positions(&self, positions: &[i64], patiently: bool) -> Result<(), Cause> {
        let patience = if patiently { OUTAGE_PATIENCE } else { LULL };
        self.wait("catching up", patience, |number, partition| partition.scan.position() >= positions[number])
    }

    fn wait(&self, doing: &str, patience: Duration, done: impl Fn(usize, &Partition) -> bool) -> Result<(), Cause> {
        let mut patience = Patience::new(patience);
        loop {
            let (mut progress, mut waiting_for) = (0u64, None);
            for (number, partition) in self.partitions.iter().enumerate() {
                let partition = partition.lock().unwrap();
                if !done(number, &partition) {
                    progress = progress.wrapping_add(partition.scan.position() as u64);
                    waiting_for.get_or_insert((number, partition.scan.position()));
                }
            }
            let Some((number, position)) = waiting_for else { return Ok(()) };
            self.failure.get().cloned().map_or(Ok(()), Err)?;
            self.context.go_on(&format!("the live read was {doing}"))?;
            if patience.is_over_at(progress) {
                return Err(self.stuck(doing, number, position));
            }
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn stuck(&self, doing: &str, partition: usize, position: i64) -> Cause {
        let (group, held) = (&self.context.assignment.group, self.held());
        if (1..self.partitions.len()).contains(&held) {
            return Reason::GroupInUse.because(format!("someone else has joined group {group} and taken partitions"));
        }
        let message = format!("the live read got stuck while {doing}, at offset {position} of partition {partition}");
        Reason::LiveReadIncomplete.because(self.context.explain(message))
    }

    fn held(&self) -> usize {
        self.shares.iter().map(|share| share.load(Relaxed)).sum()
    }

    fn holds_all(&self) -> bool {
        self.shares.iter().all(|share| share.load(Relaxed) > 0) && self.held() == self.partitions.len()
    }

    fn partition(&self, partition: i32) -> MutexGuard<'_, Partition> {
        self.partitions[partition as usize].lock().unwrap()
    }

    fn positions<'p>(&self, partitions: impl IntoIterator<Item = &'p i32>) -> Vec<(i32, i64)> {
        partitions.into_iter().map(|&partition| (partition, self.partition(partition).scan.position())).collect()
    }

    /// Is one member of the group, until the read stops or a partition needs a fresh start.
    fn take_part(&self, share: &AtomicUsize) -> Result<(), Cause> {
        let context = self.context;
        let member = Member::join(
            &context.cluster_under(context.faults.clone()),
            &self.topic.name,
            &context.assignment.group,
            &context.plan.consumer.properties,
        );
        let mut member =
            member.map_err(|error| Reason::InvalidSpec.because(format!("spec.consumer.config: {error}")))?;
        let (mut held, mut displaced, mut due_times) = (BTreeSet::new(), Vec::new(), Vec::new());
        let mut commit = Patience::new(COMMIT_INTERVAL);
        while !self.stop.load(Relaxed) && displaced.is_empty() {
            member.poll(POLL, &mut |partition, read| match read {
                Read::Displaced => displaced.push(partition),
                read => self.receive(partition, read, &mut due_times),
            });
            for rebalance in member.rebalances() {
                match rebalance {
                    Rebalance::Assigned(mut partitions) => {
                        // Partitions that were added during the run get none of its records.
                        partitions.retain(|partition| self.topic.partitions().contains(partition));
                        member.take(&self.positions(&partitions));
                        held.extend(partitions);
                    }
                    Rebalance::Revoked(partitions) => {
                        member.release(&partitions);
                        for partition in partitions.into_iter().filter(|partition| held.remove(partition)) {
                            self.partition(partition).answering = false;
                        }
                    }
                }
                share.store(held.len(), Relaxed);
            }
            if commit.is_over() {
                member.commit(&self.positions(&held));
                commit = Patience::new(COMMIT_INTERVAL);
            }
        }
        member.commit(&self.positions(&held));
        let moved = self.reposition(&displaced);
        member.leave(LEAVE_PATIENCE);
        share.store(0, Relaxed);
        moved
    }

    fn receive(&self, number: i32, read: Read, due_times: &mut Vec<u64>) {
        let now_us = self.context.now_us();
        let mut partition = self.partition(number);
        partition.answering = true;
        due_times.clear();
        match read {
            Read::Records(records) => {
                due_times.extend(
                    records.iter().filter_map(|record| partition.scan.observe(record.offset, record.key, record.value)),
                );
            }
            Read::End(offset) => partition.scan.reach(offset),
            Read::Displaced => {}
        }
        let Some(&first_due_us) = due_times.first() else { return };
        let mut measures = self.measures.lock().unwrap();
        measures.stall = measures.stall.max(partition.stall.progress(number, first_due_us, now_us, true));
        measures.elapsed = self.context.since_load_began(now_us);
        for alike in due_times.chunk_by(|a, b| a == b) {
            measures.latency.record(now_us.saturating_sub(alike[0]), alike.len() as u64);
        }
    }

    /// Retention and truncation look the same to the client. The log's edges tell them apart.
    fn reposition(&self, displaced: &[i32]) -> Result<(), Cause> {
        if displaced.is_empty() {
            return Ok(());
        }
        let (context, mut admin) = (self.context, Admin::new(&self.context.cluster));
        let mut edges = |edge| {
            let limit = (Reason::LiveReadIncomplete, OUTAGE_PATIENCE);
            context.ask(&mut admin, limit, "find the live read's place in the log", |admin, wait| {
                // The run may be over, and then nobody waits for the answer.
                if self.stop.load(Relaxed) {
                    Ok(Vec::new())
                } else {
                    admin.offsets(&self.topic.name, displaced, edge, wait)
                }
            })
        };
        for ((&number, oldest), end) in displaced.iter().zip(edges(Edge::Start)?).zip(edges(Edge::End)?) {
            let scan = &mut self.partition(number).scan;
            if scan.position() < oldest {
                scan.expire_below(oldest);
            } else {
                scan.rewind(self.topic.starts[number as usize].min(end).max(oldest));
            }
        }
        Ok(())
    }
}
