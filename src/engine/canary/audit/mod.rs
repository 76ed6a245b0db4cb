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
    api::{CanaryViolation, Violation},
    check::retention::{Deletion, Retention},
    clock::Deadline,
    engine::audit::markers::Markers,
    kafka::{Admin, Clients, OffsetSpec},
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
    /// The shortest that the topic was seen to have. `None` while its settings have not been read.
    retention: Option<Retention>,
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
            retention: None,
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
        self.read_retention();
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

    fn read_retention(&mut self) {
        let settings = self.admin.topic_config(&self.topic.name, REQUEST_TIMEOUT);
        if let Some(now) = settings.ok().as_ref().and_then(Retention::of) {
            self.retention = Some(now.tightest(self.retention.unwrap_or_default()));
        }
    }

    /// The second read. Each of its records was acknowledged before its markers are written.
    fn prove(&mut self, mut suspects: BTreeSet<i32>) -> bool {
        self.round += 1;
        let mut pass = Pass::new(self.canary, self.topic);
        let facts = self.topic.facts();
        for (partition, window) in self.windows().into_iter().filter(|(partition, _)| suspects.contains(partition)) {
            let has_leader = facts.partitions.get(partition as usize).is_some_and(|facts| facts.leader.is_some());
            if has_leader && self.canary.is_reachable() && !self.topic.deleted.is_raised() {
                self.add_with_log_bounds(&mut pass, partition, window);
            }
        }
        let new_producer = |properties: &_| self.cluster.producer(&self.topic.name, properties, &native());
        let markers =
            Markers::new(&*self.canary.clock, self.topic.identity, new_producer, pass.partitions(), self.round);
        let Ok(mut markers) = markers else { return false };
        pass.read(self.cluster, Some((&mut markers, self.round)), MARKER_TIMEOUT);

        let mut reads = pass.judge(self.round);
        reads.retain(|_, read| read.is_marked);
        if reads.is_empty() || !self.is_same_topic() {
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
        if from < start {
            self.read_retention();
        }
        let has_expired = from < start && self.retention_explains(&window, start, end);
        let scan = pass.add(partition, window, from);
        match (from < start, has_expired) {
            (true, true) => scan.expire_below(start),
            (true, false) => scan.delete_below(start),
            (false, _) => {}
        }
    }

    /// Whether retention can explain that the log begins at `start`. Where that cannot be known, it can.
    fn retention_explains(&self, window: &Window, start: i64, end: i64) -> bool {
        let (Some(retention), Some(acked_at)) = (self.retention, window.acked_below(start)) else { return true };
        let age = Duration::try_from(self.canary.clock.wall_time().duration_since(acked_at)).unwrap_or_default();
        // Retention also counts the records above the high watermark, which are at most those in flight.
        let plan = &self.canary.plan;
        let in_flight = plan.delivery_timeout.div_duration_f64(plan.interval) as u64;
        let own_bytes = (end.abs_diff(start) + in_flight).saturating_mul(MAX_RECORD_BYTES);
        let remaining_bytes = if self.topic.is_own { own_bytes } else { u64::MAX };
        retention.explains(Deletion { age: age + plan.delivery_timeout, remaining_bytes })
    }

    /// The records of a topic that was deleted and created again are gone, and not lost.
    fn is_same_topic(&mut self) -> bool {
        self.admin.reconnect();
        let facts = self.admin.describe_topic(&self.topic.name, REQUEST_TIMEOUT);
        facts.is_ok_and(|facts| facts.id == self.topic.id) && !self.topic.deleted.is_raised()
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
        history.mark_audited(&read.window);
        let was_whole = self.due_whole.remove(&partition);
        if !read.is_clean() {
            history.forget(&read.window);
        } else if was_whole {
            history.forget_old(clock.wall_time());
        }
    }
}
