//! The canary's audit: reads a window of each partition again, judges it, and in time forgets it.
//!
//! A first read either verifies the window or only raises a suspicion. A violation is reported from a second read, of
//! all that the partition's history remembers, and up to a marker. Partitions are judged one by one, so one that is
//! offline holds up no other, and its window grows until it is back.

mod pass;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::Ordering,
    time::Duration,
};

use self::pass::{PartitionRead, Pass};
use super::{
    context::{Canary, REQUEST_TIMEOUT, native},
    history::{HORIZON, History, Window},
    topic::Topic,
};
use crate::{
    api::{CanaryViolation, Violation, time::since},
    check::retention::Deletion,
    clock::Deadline,
    engine::audit::markers::Markers,
    kafka::{Admin, Clients, OffsetSpec, TopicFacts},
};

/// How long a read goes on with nothing arriving. A marker may have to wait for a leader's election.
const READ_TIMEOUT: Duration = Duration::from_secs(3);
const MARKER_TIMEOUT: Duration = Duration::from_secs(12);
/// The most that a record of any canary takes in a log.
const MAX_RECORD_BYTES: u64 = 17 << 10;

pub struct Auditor<'a> {
    canary: &'a Canary,
    cluster: &'a dyn Clients,
    topic: &'a Topic,
    admin: Box<dyn Admin>,
    /// Counts the second reads, each of which has markers of its own.
    round: u64,
    /// The partitions whose whole history is to be read, and when all are next.
    due_whole: BTreeSet<i32>,
    next_whole: Deadline<'a>,
}

impl<'a> Auditor<'a> {
    pub fn new(canary: &'a Canary, cluster: &'a dyn Clients, topic: &'a Topic) -> Self {
        Self {
            canary,
            cluster,
            topic,
            admin: cluster.admin(),
            round: 0,
            due_whole: BTreeSet::new(),
            next_whole: Deadline::new(&*canary.clock, HORIZON),
        }
    }

    /// Makes the next audit of each partition read its whole history.
    pub fn read_whole_next(&mut self) {
        self.due_whole.extend(0..self.topic.partitions().len() as i32);
        self.next_whole = Deadline::new(&*self.canary.clock, HORIZON);
    }

    /// Returns whether every partition was judged.
    pub fn audit(&mut self) -> bool {
        if self.next_whole.has_passed() {
            self.read_whole_next();
        }
        let windows = self.windows();
        let mut suspects: BTreeSet<_> = windows.keys().copied().collect();
        let mut pass = Pass::new(self.canary, self.topic);
        for (partition, window) in windows {
            let from = window.offsets().start;
            pass.add(partition, window, from);
        }
        pass.read(self.cluster, None, READ_TIMEOUT);
        for (partition, read) in pass.judge(self.round) {
            if read.is_clean() {
                self.settle(partition, &read);
                suspects.remove(&partition);
            }
        }
        self.due_whole.extend(&suspects);
        suspects.is_empty() || self.prove(suspects)
    }

    fn windows(&self) -> BTreeMap<i32, Window> {
        let partitions = self.topic.partitions();
        let windows = (0..).zip(partitions.iter()).filter_map(|(number, partition)| {
            let window = if self.due_whole.contains(&number) { History::whole } else { History::recent };
            Some((number, window(&partition.history, partition.settled_below())?))
        });
        windows.collect()
    }

    /// The second read. Each of its records was acknowledged before its markers are written.
    fn prove(&mut self, mut suspects: BTreeSet<i32>) -> bool {
        self.round += 1;
        let mut pass = Pass::new(self.canary, self.topic);
        let Some(facts) = self.describe() else { return false };
        for (partition, window) in self.windows().into_iter().filter(|(partition, _)| suspects.contains(partition)) {
            if facts.partitions.get(partition as usize).is_some_and(|facts| facts.leader.is_some()) {
                self.add_with_log_bounds(&mut pass, partition, window);
            }
        }
        let new_producer = |properties: &_| self.cluster.producer(&self.topic.name, properties, &native());
        let markers =
            Markers::new(&*self.canary.clock, self.topic.identity, new_producer, pass.partitions(), self.round);
        let Ok(mut markers) = markers else { return false };
        pass.read(self.cluster, Some(&mut markers), MARKER_TIMEOUT);

        self.topic.read_settings(self.admin.as_mut(), REQUEST_TIMEOUT);
        let mut reads = pass.judge(self.round);
        reads.retain(|_, read| read.is_marked);
        if reads.is_empty() || self.describe().is_none() {
            return false;
        }
        for (partition, read) in reads {
            read.violations.iter().for_each(|violation| self.report(violation));
            self.settle(partition, &read);
            suspects.remove(&partition);
        }
        suspects.is_empty()
    }

    /// The log may now begin after the window does, or end before. Adds nothing if the leader does not say.
    fn add_with_log_bounds(&mut self, pass: &mut Pass, partition: i32, window: Window) {
        let mut offset = |spec| self.admin.offsets(&self.topic.name, &[partition], spec, REQUEST_TIMEOUT).ok()?.pop();
        let Some(start) = offset(OffsetSpec::Earliest) else { return };
        let Some(end) = offset(OffsetSpec::HighWatermark) else { return };
        let from = window.offsets().start.min(end);
        if from >= start {
            pass.add(partition, window, from);
            return;
        }
        self.topic.read_settings(self.admin.as_mut(), REQUEST_TIMEOUT);
        if self.retention_explains(&window, start, end) {
            pass.add(partition, window, from).expire_below(start);
        } else {
            pass.add(partition, window, from).delete_below(start);
        }
    }

    /// Whether retention can explain that the log begins at `start`. Where that cannot be known, it can.
    fn retention_explains(&self, window: &Window, start: i64, end: i64) -> bool {
        let settings = self.topic.settings();
        let (Some(retention), Some(acked_at)) = (settings.retention, window.acked_below(start)) else { return true };
        let age = since(Some(acked_at), self.canary.clock.wall_time());
        // Retention also counts the records above the high watermark, which are at most those in flight.
        let plan = &self.canary.plan;
        let in_flight = plan.delivery_timeout.div_duration_f64(plan.interval) as u64;
        let largest = if self.topic.is_own { MAX_RECORD_BYTES } else { settings.max_batch_bytes.unwrap_or(u64::MAX) };
        let remaining_bytes = (end.abs_diff(start) + in_flight).saturating_mul(largest);
        retention.explains(Deletion { age: age + plan.delivery_timeout, remaining_bytes })
    }

    /// `None` unless the topic is certain to be the same. The records of one that was deleted are gone, and not lost.
    fn describe(&mut self) -> Option<TopicFacts> {
        self.admin.reconnect();
        let facts = self.admin.describe_topic(&self.topic.name, REQUEST_TIMEOUT).ok()?;
        (facts.id == self.topic.id && !self.topic.deleted.is_raised()).then_some(facts)
    }

    fn report(&self, violation: &Violation) {
        self.topic.is_evidence.store(true, Ordering::Relaxed);
        self.canary.state.add_violation(CanaryViolation {
            found_at: self.canary.clock.wall_time(),
            topic: self.topic.name.clone(),
            violation: violation.clone(),
        });
        self.canary.metrics.violated(violation.invariant, violation.count.unwrap_or(1));
    }

    fn settle(&mut self, partition: i32, read: &PartitionRead) {
        let Canary { metrics, clock, .. } = self.canary;
        for sends in read.window.unaudited() {
            let absent: u64 = read.seen.gaps(&sends.sequences).map(|gap| gap.end - gap.start).sum();
            metrics.verified(sends.leader, sends.sequences.end - sends.sequences.start - absent);
            if read.violations.is_empty() {
                metrics.unverified.inc_by(absent);
            }
        }
        let history = &mut self.topic.partitions()[partition as usize].history;
        history.mark_audited(&read.window, clock.wall_time());
        let was_whole = self.due_whole.remove(&partition);
        if !read.is_clean() {
            history.forget(&read.window);
        } else if was_whole {
            history.forget_old(clock.wall_time());
        }
    }
}
