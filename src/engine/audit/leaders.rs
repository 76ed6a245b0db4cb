//! Reads each partition's leader from the run's start to the log's end, and compares that with the ledger.
//!
//! The high watermark proves nothing, since acknowledged records can lie above it. So where records are missing, the
//! audit writes a marker with `acks=all` and reads up to that marker. What has not come by then is lost.

use std::{collections::BTreeSet, time::Duration};

use super::{
    followers::{Followers, LeaderReads},
    hanging,
    markers::Markers,
    retention,
    scans::AuditScans,
};
use crate::{
    api::{
        AuditedReplicas, Cause, Client, HumanDuration, Operation, Reason, Violation,
        text::{count, counted},
    },
    check::{self, Findings},
    clock::Signal,
    engine::{
        admins::Admins,
        context::{AUDIT_RETRY, OUTAGE_TIMEOUT, denied},
        environment::Target,
        load::Load,
    },
    judge,
    kafka::{ClientOptions, Error, OffsetSpec, Read, Reader},
    plan::{
        acls::{AclOperation, Resource},
        faults::InjectionPoint,
        sweep::Actor,
    },
};

const POLL: Duration = Duration::from_millis(20);
/// After this long with nothing read, the audit looks for a reason: the log may have become shorter.
const STALL: Duration = Duration::from_secs(5);
/// After a stall this long with nothing read at all, the cluster may serve only librdkafka.
const NATIVE_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Audit<'a> {
    load: Load<'a>,
    scans: AuditScans<'a>,
    /// Where each partition's read ends. Empty until that is known.
    ends: Vec<i64>,
    /// Whether windows have been read during the load, which the last read continues from.
    has_read_windows: bool,
    /// Whether the plan's faults may begin at this audit.
    takes_faults: bool,
    /// Native, whatever the plan's client is, since only Native can check CRCs: librdkafka misparses what follows a
    /// batch with a wrong one, and can abort the process. librdkafka reads again to confirm a violation.
    client: Client,
    /// Whether librdkafka has taken over for good, since Native could read nothing.
    has_skipped_crcs: bool,
    /// `None` if only leaders are read.
    followers: Option<Followers<'a>>,
    /// For each partition, the broker that has been its leader at every check since the audit first read it.
    leaders: Option<Vec<Option<i32>>>,
    hanging: Vec<Violation>,
    /// Violations that a first read found, and a second one did not.
    unconfirmed: Vec<Violation>,
}

/// How far a read goes.
enum Until<'u, 'a> {
    /// Exactly to the ends, or until the signal says that the load is over.
    WindowEnds(&'u Signal),
    Ends,
    Markers(&'u mut Markers<'a>),
}

impl<'a> Audit<'a> {
    /// `round` counts a load's audits from 0.
    pub fn new(load: Load<'a>, round: u64) -> Self {
        let context = load.context;
        let reads_followers = context.plan.audited_replicas == AuditedReplicas::All && context.target == Target::Real;
        Self {
            load,
            scans: AuditScans::new(load, round),
            ends: Vec::new(),
            has_read_windows: false,
            takes_faults: load.shadow.is_none(),
            client: Client::Native,
            has_skipped_crcs: false,
            followers: reads_followers.then(|| Followers::new(load)),
            leaders: None,
            hanging: Vec::new(),
            unconfirmed: Vec::new(),
        }
    }

    /// If this audit has read windows during the load, a new audit of all that the topic still holds. What a window
    /// found intact may have been deleted or damaged since.
    pub fn of_retained_records(&self) -> Option<Self> {
        self.has_read_windows.then(|| Self { takes_faults: false, ..Self::new(self.load, self.scans.round + 1) })
    }

    /// The last read of a round: the leaders, and then the followers.
    pub fn run(&mut self, admins: &mut Admins) -> Result<(), Cause> {
        self.load.context.control.show(Reason::Auditing, "reading the log's end offsets");
        self.note_leaders(admins)?;
        self.read_leaders(admins)?;
        self.read_followers(admins, None)
    }

    /// Reads up to these offsets while the load goes on. Returns whether it passed an acknowledged record's offset
    /// without finding the record.
    pub fn read_window(&mut self, admins: &mut Admins, ends: Vec<i64>, load_done: &Signal) -> Result<bool, Cause> {
        self.note_leaders(admins)?;
        self.has_read_windows = true;
        self.ends = ends;
        let own: BTreeSet<_> = self.load.topics.read_partitions().into_iter().collect();
        let read = self.read_confirmed(
            |audit| audit.read(admins, own.clone(), Until::WindowEnds(load_done)),
            AuditScans::has_passed_over_records,
        );
        self.ends.clear();
        self.unconfirmed.extend(read?);
        self.read_followers(admins, Some(load_done))?;
        Ok(self.scans.has_passed_over_records())
    }

    /// Reads the in-sync followers as far as the leaders have been read, or until `stop` is raised.
    pub fn read_followers(&mut self, admins: &mut Admins, stop: Option<&Signal>) -> Result<(), Cause> {
        self.note_leaders(admins)?;
        let (Some(followers), Some(brokers)) = (&mut self.followers, &self.leaders) else { return Ok(()) };
        let AuditScans { partitions, newest, .. } = &mut self.scans;
        followers.read(admins, &LeaderReads { scans: partitions, newest, brokers }, stop)
    }

    pub fn ends(&self) -> &[i64] {
        &self.ends
    }

    pub fn positions(&self) -> Vec<i64> {
        self.scans.partitions.iter().map(check::Scan::position).collect()
    }

    pub fn findings(&mut self) -> Findings {
        let mut findings = self.scans.examine();
        if let (Some(followers), Some(brokers)) = (&mut self.followers, &self.leaders) {
            let AuditScans { partitions, newest, .. } = &mut self.scans;
            followers.add_findings(&mut LeaderReads { scans: partitions, newest, brokers }, &mut findings);
        }
        findings.violations.extend(self.hanging.iter().cloned());
        findings.violations.sort_by_key(|violation| violation.invariant.severity());
        findings
    }

    /// Of an audit that has finished.
    pub fn replicas_read(&self) -> usize {
        match (&self.followers, &self.leaders) {
            (Some(followers), Some(leaders)) => followers.replicas_read(leaders),
            _ => 1,
        }
    }

    pub fn not_ruled_out(&self) -> impl Iterator<Item = String> {
        let crcs = self
            .has_skipped_crcs
            .then(|| "a wrong CRC on a leader, since the audit read through librdkafka".to_owned());
        crcs.into_iter().chain(self.followers.as_ref().and_then(Followers::not_ruled_out))
    }

    /// Where the leader has changed, the audit cannot say which replica it has read, and reads each as a follower.
    fn note_leaders(&mut self, admins: &mut Admins) -> Result<(), Cause> {
        if self.followers.is_none() {
            return Ok(());
        }
        let now = self.load.topics.read.describe(self.load.context, admins, AUDIT_RETRY)?.partitions;
        let leaders = self.leaders.get_or_insert_default();
        leaders.extend(now.iter().skip(leaders.len()).map(|facts| facts.leader));
        for (leader, now) in leaders.iter_mut().zip(&now) {
            if *leader != now.leader {
                *leader = None;
            }
        }
        Ok(())
    }

    fn read_leaders(&mut self, admins: &mut Admins) -> Result<(), Cause> {
        let Load { context, topics, consumers, shadow, .. } = self.load;
        let point = InjectionPoint { operation: Operation::Audit, occurrence: self.scans.round + 1 };
        if self.takes_faults
            && let Some(fault) = context.faults.begin(Actor::Auditor, point)
        {
            context.faults.fail_reads(Actor::Auditor, fault, &topics.read.leaders);
        }
        let own: BTreeSet<_> = topics.read_partitions().into_iter().collect();
        self.restart(admins, if self.has_read_windows { const { &BTreeSet::new() } } else { &own })?;
        self.scans.expect_sent(&own);
        if shadow.is_none() && context.faults.fails_reads() {
            self.read_under_fault(admins, &own)?;
        }
        // Behind a mirror, records that have not arrived yet are normal.
        let lacks_records = |scans: &mut AuditScans| !topics.is_mirrored() && !scans.incomplete_partitions().is_empty();
        let unconfirmed = self.read_confirmed(|audit| audit.read(admins, own.clone(), Until::Ends), lacks_records)?;
        if let Some(Violation { actual, .. }) = self.unconfirmed.iter().chain(&unconfirmed).next() {
            let message = format!("two reads disagree: the Native client found {actual}, and librdkafka did not");
            return Err(Reason::AuditIncomplete.because(message));
        }

        consumers.snapshot_seen();
        let findings = self.scans.examine();
        let mut incomplete = AuditScans::incomplete_in(&findings);
        incomplete.extend(self.scans.may_get_aborted_records());
        if incomplete.is_empty() || findings.overflowed {
            return Ok(());
        }
        topics.check_not_replaced(context, admins)?;
        tracing::info!("records may still come to {}; writing markers", counted(incomplete.len() as u64, "partition"));
        if topics.is_mirrored() {
            return self.read_behind_mirror(admins, &own, &incomplete);
        }
        let mut markers = self.markers(&incomplete)?;
        self.read(admins, incomplete, Until::Markers(&mut markers))
    }

    /// Only librdkafka supports a `ReadError`, and it checks no CRCs. So its read counts only if it finds a violation
    /// that fails the run, and otherwise the Native client reads the same records.
    fn read_under_fault(&mut self, admins: &mut Admins, partitions: &BTreeSet<i32>) -> Result<(), Cause> {
        let before = self.scans.partitions.clone();
        let client = std::mem::replace(&mut self.client, Client::Librdkafka);
        self.read(admins, partitions.clone(), Until::Ends)?;
        let violations = self.scans.examine().violations;
        if judge::integrity_failure(&self.load.context.plan.thresholds, &violations).is_none() {
            self.scans.partitions = before;
            self.client = client;
        }
        Ok(())
    }

    /// What the Native client finds wrong is read again through librdkafka, and that read counts. Returns the
    /// violations that only the first read found.
    fn read_confirmed(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<(), Cause>,
        lacks_records: impl Fn(&mut AuditScans<'a>) -> bool,
    ) -> Result<Vec<Violation>, Cause> {
        if self.client != Client::Native {
            return read(self).map(|()| Vec::new());
        }
        let before = (self.scans.partitions.clone(), self.scans.newest.clone());
        let first_read = read(self);
        // librdkafka cannot confirm that a batch is unreadable, and Native has read it three times.
        if self.scans.has_unreadable_batch {
            return first_read.map(|()| Vec::new());
        }
        let mut violations = self.scans.examine().violations;
        if violations.is_empty() && (first_read.is_err() || !lacks_records(&mut self.scans)) {
            return first_read.map(|()| violations);
        }
        let has_passed_over = self.scans.has_unexplained_gap();
        tracing::info!("reading again through librdkafka");
        (self.scans.partitions, self.scans.newest) = before;
        self.client = Client::Librdkafka;
        let second_read = read(self);
        if !self.has_skipped_crcs {
            self.client = Client::Native;
        }
        second_read?;
        let confirmed = self.scans.examine().violations;
        violations.retain(|first| confirmed.iter().all(|second| second.invariant != first.invariant));
        if has_passed_over && !self.scans.has_unexplained_gap() {
            violations.push(Violation::new(Reason::DataLoss, "every acknowledged record", "a gap in the records"));
        }
        Ok(violations)
    }

    /// A partition of the destination that shows no marker may only be slow. It counts as one that gets none of the
    /// records only when nothing has arrived for all of `readFrom.patience`.
    fn read_behind_mirror(
        &mut self,
        admins: &mut Admins,
        all: &BTreeSet<i32>,
        incomplete: &BTreeSet<i32>,
    ) -> Result<(), Cause> {
        let Load { context, topics, .. } = self.load;
        while !self.scans.is_drained {
            let mut markers = self.markers(incomplete)?.behind_mirror();
            self.read(admins, all.clone(), Until::Markers(&mut markers))?;
            let has_timed_out = !markers.awaited.is_empty();
            self.ends = topics.read.offsets(context, admins, OffsetSpec::HighWatermark, AUDIT_RETRY)?;
            self.read(admins, all.clone(), Until::Ends)?;
            let mut awaited = incomplete.clone();
            self.scans.retain_undecided(&mut awaited);
            self.scans.is_drained =
                awaited.is_empty() || has_timed_out && self.scans.markers_followed_records(&awaited);
        }
        Ok(())
    }

    /// Finds where these partitions now begin and end. What retention has deleted is skipped, and a partition that was
    /// truncated is read again from the beginning.
    fn restart(&mut self, admins: &mut Admins, partitions: &BTreeSet<i32>) -> Result<(), Cause> {
        let Load { context, topics, .. } = self.load;
        let starts = topics.read.offsets(context, admins, OffsetSpec::Earliest, AUDIT_RETRY)?;
        let ends = topics.read.offsets(context, admins, OffsetSpec::HighWatermark, AUDIT_RETRY)?;
        if self.ends.is_empty() {
            self.ends.clone_from(&ends);
        }
        let mut has_fresh_settings = false;
        for &partition in partitions {
            let index = partition as usize;
            self.ends[index] = self.ends[index].min(ends[index]);
            if self.scans.position(partition) >= starts[index] {
                self.scans.reset(partition, ends[index]);
                if let Some(followers) = &mut self.followers {
                    followers.forget(partition);
                }
            }
            if self.scans.position(partition) < starts[index] {
                if !has_fresh_settings {
                    topics.read.refresh(context, admins);
                    has_fresh_settings = true;
                }
                let scan = &mut self.scans.partitions[index];
                if retention::explains_deletion(self.load, partition, starts[index]..ends[index]) {
                    scan.expire_below(starts[index]);
                } else {
                    scan.delete_below(starts[index]);
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, admins: &mut Admins, mut unread: BTreeSet<i32>, mut until: Until) -> Result<(), Cause> {
        let Load { context, topics, .. } = self.load;
        let is_window = matches!(until, Until::WindowEnds(_));
        let (doing, timeout) = match until {
            Until::Markers(_) => {
                let timeout = context.plan.read_from().map_or(OUTAGE_TIMEOUT, |mirror| mirror.patience);
                ("the audit was waiting for its marker", timeout)
            }
            _ => ("the audit was reading", OUTAGE_TIMEOUT),
        };
        let mut deadline = context.deadline(timeout);
        let mut stall_length = STALL;
        let mut stall = context.deadline(stall_length);
        let mut reader = None;
        loop {
            let mut progress = self.scans.records_read;
            match &mut until {
                Until::WindowEnds(load_done) if load_done.is_raised() => return Ok(()),
                Until::Markers(markers) => {
                    self.scans.retain_undecided(&mut markers.awaited);
                    // Behind a mirror, any partition may get any marker.
                    let needs_all = topics.is_mirrored() && !markers.awaited.is_empty();
                    unread.retain(|partition| needs_all || markers.awaited.contains(partition));
                    // Other writers' records are no progress towards a marker that cannot be written.
                    progress = markers.awaited.len() as u64 + 2 * self.scans.own_records_read;
                    markers.write().map_err(|error| self.cannot_write_marker(&error))?;
                }
                _ => unread.retain(|&partition| self.scans.position(partition) < self.ends[partition as usize]),
            }
            let Some(&first_unread) = unread.first() else { return Ok(()) };
            context.check_cancelled(doing)?;
            if deadline.has_passed_without(progress) {
                return match &until {
                    Until::Markers(markers) if self.scans.markers_followed_records(&markers.awaited) => Ok(()),
                    _ => Err(self.timed_out(admins, doing, first_unread)),
                };
            }
            if stall.has_passed_without(self.scans.records_read) {
                self.investigate_stall(admins)?;
                let is_native_unusable = stall_length >= NATIVE_TIMEOUT && self.scans.records_read == 0;
                if is_native_unusable && context.plan.client.kind == Client::Librdkafka {
                    self.client = Client::Librdkafka;
                    self.has_skipped_crcs = true;
                }
                // Longer each time, or a fetch that is merely slow would never finish.
                stall_length *= 2;
                stall = context.deadline(stall_length);
                reader = None;
            }
            let open_reader = match &mut reader {
                Some(reader) => reader,
                None => reader.insert(self.open_reader(&unread)?),
            };
            let mut out_of_range = BTreeSet::new();
            let mut undecodable = BTreeSet::new();
            let mut is_denied = false;
            open_reader.poll(POLL, &mut |partition, read| match read {
                Read::Denied(_) => is_denied = true,
                Read::OffsetOutOfRange => _ = out_of_range.insert(partition),
                Read::Undecodable => _ = undecodable.insert(partition),
                _ if undecodable.contains(&partition) => {}
                read => self.scans.receive(partition, read, is_window.then(|| self.ends[partition as usize])),
            });
            if is_denied {
                return Err(denied(AclOperation::Read, Resource::Topic, &topics.read.name));
            }
            if !undecodable.is_empty() {
                tracing::info!("librdkafka cannot read a batch; the Native client goes on from there");
                self.client = Client::Native;
                reader = None;
            }
            if !is_window {
                let records = counted(self.scans.records_read, "record");
                context.control.show(Reason::Auditing, format!("{records} read again"));
            }
            if !out_of_range.is_empty() {
                self.restart(admins, &out_of_range)?;
                if !is_window {
                    self.scans.expect_sent(&out_of_range);
                }
                unread.extend(out_of_range);
                reader = None;
            }
        }
    }

    fn markers(&self, awaited: &BTreeSet<i32>) -> Result<Markers<'a>, Cause> {
        let Load { context, topics, .. } = self.load;
        let topic = topics.written();
        let new_producer =
            |properties: &_| topic.cluster.producer(&topic.name, properties, &context.plain_client_options());
        Markers::new(context.clock, context.identity, new_producer, awaited.clone(), self.scans.round)
            .map_err(|error| self.cannot_write_marker(&error))
    }

    fn cannot_write_marker(&self, error: &Error) -> Cause {
        self.load.context.failed(Reason::AuditIncomplete, "write a marker", error)
    }

    fn open_reader(&self, partitions: &BTreeSet<i32>) -> Result<Box<dyn Reader>, Cause> {
        let Load { context, topics, shadow, .. } = self.load;
        let topic = &topics.read;
        // A keyed workload is compared through a client that no fault applies to.
        let options = match shadow {
            Some(_) => context.plain_client_options(),
            None => topic.client_options(context, context.faults.clone()),
        };
        let mut properties = context.plan.audit_isolation().properties();
        properties.set("check.crcs", self.client == Client::Native);
        let from: Vec<_> = partitions.iter().map(|&partition| (partition, self.scans.position(partition))).collect();
        let reader =
            topic.cluster.reader(&topic.name, &from, &properties, &ClientOptions { client: self.client, ..options });
        reader.map_err(|error| context.failed(Reason::AuditIncomplete, "start the audit", &error))
    }

    /// Nothing has come for a while: the topic may be gone or shorter, or one of the run's transactions may hang.
    fn investigate_stall(&mut self, admins: &mut Admins) -> Result<(), Cause> {
        let Load { context, topics, .. } = self.load;
        topics.check_not_replaced(context, admins)?;
        if context.plan.producer.transactions.is_some() {
            let transactional_topic = if topics.is_mirrored() { topics.written() } else { &topics.read };
            self.hanging = hanging::find(context, admins, transactional_topic);
            if let Some(violation) = self.hanging.first() {
                return Err(Reason::AuditIncomplete.because(&violation.actual));
            }
        }
        let ends_now = topics.read.try_offsets(admins, OffsetSpec::HighWatermark).unwrap_or_default();
        for (end, now) in self.ends.iter_mut().zip(ends_now) {
            *end = now.min(*end);
        }
        Ok(())
    }

    fn timed_out(&mut self, admins: &mut Admins, doing: &str, partition: i32) -> Cause {
        let Load { context, topics, .. } = self.load;
        let diagnosis = topics.written().diagnose(admins).map(|found| format!("; {found}")).unwrap_or_default();
        if let Some(mirror) = context.plan.read_from() {
            let records = self.scans.examine().records;
            let message = format!(
                "{} of {} have reached topic {}, and no more for {}{diagnosis}",
                count(records.verified),
                counted(records.acked, "record"),
                mirror.topic,
                HumanDuration(mirror.patience)
            );
            return Reason::MirrorIncomplete.because(context.with_last_error(message));
        }
        let position = self.scans.position(partition);
        let message = format!("gave up while {doing}, at offset {position} of partition {partition}{diagnosis}");
        Reason::AuditIncomplete.because(context.with_last_error(message))
    }
}
