//! One group of the live read, which follows the load as an application would.
//!
//! Positions are kept here and not in the group, so a rebalance neither repeats nor skips a record.

use std::{
    collections::BTreeSet,
    ops::Range,
    sync::{
        Mutex, MutexGuard, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, Scope},
    time::Duration,
};

use super::{
    context::{Context, OUTAGE_PATIENCE, Patience, SETUP_PATIENCE, denied},
    flight::{Parcel, StallWatch},
    meter::{Meter, Times},
    offsets,
    site::Site,
    threads::{self, RaiseOnDrop},
    topic::Topic,
};
use crate::{
    api::{Cause, LeftoverKind, Reason, Violation},
    check::{Bounds, Scan, commits::CommitLog},
    kafka::{Admin, Member, OffsetSpec, Read, Reader, Rebalance, Record},
    plan::{
        Isolation,
        acls::{AclOperation, Resource},
    },
};

const POLL: Duration = Duration::from_millis(20);
const COMMIT_INTERVAL: Duration = Duration::from_secs(5);
const LEAVE_PATIENCE: Duration = Duration::from_secs(3);

struct Partition {
    scan: Scan,
    stall: StallWatch,
    /// Whether a fetch has been answered, so that the next record will come at once.
    answering: bool,
    /// The member that took it last. One that was evicted may go on reading for a while, which is legal.
    owner: Option<usize>,
}

pub struct Follower<'a> {
    context: &'a Context<'a>,
    topic: &'a Topic,
    meter: &'a Meter<'a>,
    /// With none, its members read by assignment.
    group: Option<&'a str>,
    /// This worker's partitions.
    own: Range<i32>,
    /// All of the topic's.
    partitions: Vec<Mutex<Partition>>,
    /// How many partitions each member holds.
    shares: Vec<AtomicUsize>,
    commits: Mutex<CommitLog>,
    failure: OnceLock<Cause>,
    stop: AtomicBool,
}

/// Shows a record to a scan. For one of the run's own that is new to it, returns when it was due.
#[inline]
pub fn observe(scan: &mut Scan, &Record { offset, key, value, stripped }: &Record) -> Option<u64> {
    if stripped { scan.observe_stripped(offset, key, value) } else { scan.observe(offset, key, value) }
}

impl<'a> Follower<'a> {
    pub fn new(context: &'a Context<'a>, site: &'a Site, meter: &'a Meter<'a>, group: Option<&'a str>) -> Self {
        let (own, mut from) = (site.read.clone(), site.topic.starts.clone());
        for offsets in
            site.offsets().iter().filter(|_| group.is_some() && group == context.plan.consumer.group.as_deref())
        {
            from[offsets.partition as usize] = offsets.resumed_from.unwrap_or(offsets.start);
        }
        let partition = |from| {
            let mut scan = Scan::new(context.expected_author(), from, Bounds::shared_by(own.len()));
            if context.plan.load_transactions().is_some() && context.plan.consumer.isolation == Isolation::Committed {
                scan.gate();
            }
            Mutex::new(Partition { scan, stall: StallWatch::default(), answering: false, owner: None })
        };
        Self {
            context,
            topic: &site.topic,
            meter,
            group,
            partitions: from.into_iter().map(partition).collect(),
            own,
            shares: (0..context.plan.consumer.count).map(|_| AtomicUsize::new(0)).collect(),
            commits: Mutex::default(),
            failure: OnceLock::new(),
            stop: AtomicBool::new(false),
        }
    }

    /// The members read until the result is dropped.
    pub fn start<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> RaiseOnDrop<'scope> {
        if let Some(own) = self.group.filter(|_| self.group != self.context.plan.consumer.group.as_deref()) {
            self.context.may_have_made(LeftoverKind::Group, own);
        }
        for (number, share) in self.shares.iter().enumerate() {
            threads::spawn(scope, threads::READER, self.context.control, move || {
                while !self.stop.load(Relaxed) && self.failure.get().is_none() {
                    let read = match self.group {
                        Some(group) => self.take_part(group, number, share),
                        None => self.read_assigned(number, share),
                    };
                    if let Err(cause) = read {
                        self.failure.get_or_init(|| cause);
                    }
                }
            });
        }
        RaiseOnDrop::new(&self.stop)
    }

    /// The commit of these records is about to be asked for.
    pub fn release(&self, parcel: &Parcel) {
        self.partition(parcel.stream.partition).scan.release(parcel.stream, parcel.sequences().end);
    }

    /// Copies of the scans as they stand. With `witness`, the scans first note what they have seen.
    pub fn scans(&self, witness: bool) -> Vec<Scan> {
        let scan = |partition| {
            let scan = &mut self.partition(partition).scan;
            if witness {
                scan.snapshot_seen();
            }
            scan.clone()
        };
        self.topic.partitions().map(scan).collect()
    }

    /// Waits until the group holds every partition and has caught up with the run's start.
    pub fn await_ready(&self) -> Result<(), Cause> {
        let doing = self.group.map_or("connecting".to_owned(), |group| format!("joining group {group}"));
        self.context.control.show(Reason::Preparing, &doing);
        self.wait(&doing, SETUP_PATIENCE, |number, partition| {
            partition.answering && partition.scan.position() >= self.topic.starts[number] && self.holds_all()
        })
    }

    /// Waits until the read has come this far in each partition.
    pub fn await_positions(&self, positions: &[i64], patience: Duration) -> Result<(), Cause> {
        self.wait("catching up", patience, |number, partition| partition.scan.position() >= positions[number])
    }

    fn wait(&self, doing: &str, patience: Duration, done: impl Fn(usize, &Partition) -> bool) -> Result<(), Cause> {
        let mut patience = Patience::new(patience);
        loop {
            let (mut progress, mut waiting_for) = (0u64, None);
            for number in self.own.clone() {
                let (partition, number) = (self.partition(number), number as usize);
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
        if let Some(group) = self.group.filter(|_| (1..self.own.len()).contains(&self.held())) {
            return Reason::GroupInUse.because(format!("someone else has joined group {group} and taken partitions"));
        }
        let message = format!("the live read got stuck while {doing}, at offset {position} of partition {partition}");
        Reason::LiveReadIncomplete.because(self.context.explain(message))
    }

    fn held(&self) -> usize {
        self.shares.iter().map(|share| share.load(Relaxed)).sum()
    }

    fn holds_all(&self) -> bool {
        self.shares.iter().all(|share| share.load(Relaxed) > 0) && self.held() == self.own.len()
    }

    fn partition(&self, partition: i32) -> MutexGuard<'_, Partition> {
        self.partitions[partition as usize].lock().unwrap()
    }

    fn positions<'p>(&self, partitions: impl IntoIterator<Item = &'p i32>) -> Vec<(i32, i64)> {
        partitions.into_iter().map(|&partition| (partition, self.partition(partition).scan.position())).collect()
    }

    fn refused(error: crate::kafka::Error) -> Cause {
        Reason::InvalidSpec.because(format!("spec.consumer.config: {error}"))
    }

    /// Reads once, unless the stage says not to. Returns the partitions that need a fresh start.
    fn poll(&self, member: usize, reader: &mut dyn Reader, due_times: &mut Times) -> Vec<i32> {
        let mut displaced = Vec::new();
        if self.meter.pauses_reads() {
            thread::sleep(POLL);
        } else {
            reader.poll(POLL, &mut |partition, read| match read {
                Read::OffsetOutOfRange => displaced.push(partition),
                Read::Denied(resource) => {
                    let name = self.group.filter(|_| resource == Resource::Group).unwrap_or(&self.topic.name);
                    self.failure.get_or_init(|| denied(AclOperation::Read, resource, name));
                }
                read => self.receive(member, partition, read, due_times),
            });
        }
        displaced
    }

    /// Reads one member's share of the partitions, until the read stops or one of them needs a fresh start.
    fn read_assigned(&self, member: usize, share: &AtomicUsize) -> Result<(), Cause> {
        let held: Vec<_> = self.own.clone().skip(member).step_by(self.shares.len()).collect();
        let cluster = self.context.cluster_under(self.topic, self.context.faults.clone());
        let reader = cluster.reader(&self.topic.name, &self.positions(&held), &self.context.plan.consumer.properties);
        let (mut reader, mut displaced, mut due_times) = (reader.map_err(Self::refused)?, Vec::new(), Times::new());
        share.store(held.len(), Relaxed);
        while !self.stop.load(Relaxed) && displaced.is_empty() {
            displaced = self.poll(member, reader.as_mut(), &mut due_times);
        }
        self.reposition(&displaced)
    }

    /// The same, as a member of the group.
    fn take_part(&self, group: &str, number: usize, share: &AtomicUsize) -> Result<(), Cause> {
        let cluster = self.context.cluster_under(self.topic, self.context.faults.clone());
        let member = Member::join(&cluster, &self.topic.name, group, &self.context.plan.consumer.properties);
        let mut member = member.map_err(Self::refused)?;
        let (mut held, mut displaced, mut due_times) = (BTreeSet::new(), Vec::new(), Times::new());
        let mut commit = Patience::new(COMMIT_INTERVAL);
        while !self.stop.load(Relaxed) && displaced.is_empty() {
            displaced = self.poll(number, &mut member, &mut due_times);
            for rebalance in member.rebalances() {
                match rebalance {
                    Rebalance::Assigned(mut partitions) => {
                        // Partitions that were added during the run get none of its records.
                        partitions.retain(|partition| self.topic.partitions().contains(partition));
                        partitions.iter().for_each(|&partition| self.partition(partition).owner = Some(number));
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
                self.commit(number, &mut member, &held);
                commit = Patience::new(COMMIT_INTERVAL);
            }
        }
        self.commit(number, &mut member, &held);
        let moved = self.reposition(&displaced);
        member.leave(LEAVE_PATIENCE);
        self.note_commit_results(number, &mut member);
        share.store(0, Relaxed);
        moved
    }

    fn commit(&self, number: usize, member: &mut Member, held: &BTreeSet<i32>) {
        self.note_commit_results(number, member);
        let positions = self.positions(held);
        positions.iter().for_each(|&(partition, offset)| self.commits.lock().unwrap().sent(number, partition, offset));
        member.commit(&positions);
    }

    fn note_commit_results(&self, number: usize, member: &mut Member) {
        for result in member.commit_results() {
            self.commits.lock().unwrap().ended(number, result.partition, result.offset, result.is_confirmed);
        }
    }

    /// The group, if Kafka has confirmed none of the commits that its members made.
    pub fn unconfirmed_group(&self) -> Option<&str> {
        let commits = self.commits.lock().unwrap();
        self.group.filter(|_| !commits.is_empty() && !commits.has_confirmed())
    }

    /// Once the members have left: whether the group holds the offsets that they committed.
    pub fn check_commits(&self, admin: &mut Admin) -> Result<Vec<Violation>, Cause> {
        let Some(group) = self.group.filter(|_| self.commits.lock().unwrap().has_confirmed()) else {
            return Ok(Vec::new());
        };
        let held = offsets::fetch(self.context, admin, group, &self.topic.name)?;
        if held.iter().any(|held| held.offset >= 0 && !held.marked) {
            return Err(Reason::GroupInUse.because(format!("someone else has committed offsets for group {group}")));
        }
        Ok(offsets::violations(&self.commits, group, &held))
    }

    fn receive(&self, member: usize, number: i32, read: Read, due_times: &mut Times) {
        let now_us = self.context.now_us();
        let mut partition = self.partition(number);
        if partition.owner.is_some_and(|owner| owner != member) {
            return;
        }
        partition.answering = true;
        due_times.clear();
        match read {
            Read::Records(records) => {
                for due_us in records.iter().filter_map(|record| observe(&mut partition.scan, record)) {
                    match due_times.last_mut() {
                        Some((last_us, count)) if *last_us == due_us => *count += 1,
                        _ => due_times.push((due_us, 1)),
                    }
                }
            }
            Read::End(offset) => partition.scan.reach(offset),
            Read::Damaged(batch) => {
                partition.scan.observe_unreadable(batch.offsets.clone(), batch.broker, &batch.problem)
            }
            // The audit meets the same batch, and can tell its offsets.
            Read::OffsetOutOfRange | Read::Denied(_) | Read::Undecodable => {}
        }
        if let Some(&(first_due_us, _)) = due_times.first() {
            self.meter.delivered(due_times, partition.stall.progress(number, first_due_us, now_us, true), now_us);
        }
    }

    /// Retention and truncation look the same to the client. The log's edges tell them apart.
    fn reposition(&self, displaced: &[i32]) -> Result<(), Cause> {
        if displaced.is_empty() {
            return Ok(());
        }
        let (context, mut admin) = (self.context, Admin::new(&self.topic.cluster));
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
        for ((&number, oldest), end) in
            displaced.iter().zip(edges(OffsetSpec::Earliest)?).zip(edges(OffsetSpec::HighWatermark)?)
        {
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
