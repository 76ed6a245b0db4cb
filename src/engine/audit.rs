//! The audit: a second, fresh read of everything that the run wrote. It decides the verdict.
//!
//! The end of a partition proves nothing, since acknowledged records can lie above the high watermark. So where
//! records are missing the audit writes a marker with `acks=all`, and reads up to that.

use std::{
    collections::BTreeSet,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{
    Target,
    context::{Context, OUTAGE_PATIENCE, Patience, denied},
    expiry,
    follower::observe,
    hanging,
    live::Live,
    markers::Markers,
    replicas::{Followers, LeaderReads},
    send::Shared,
    site::Site,
    topic::Topic,
};
use crate::{
    api::{
        AuditedReplicas, Cause, Client, HumanDuration, Operation, Reason, Violation,
        text::{count, counted},
    },
    check::{
        self, Bounds, Findings, Ledger, Rules, Scan,
        shadow::{NewestValues, Shadow},
    },
    kafka::{Admin, OffsetSpec, Read},
    plan::{
        Isolation,
        acls::{AclOperation, Resource},
        faults::InjectionPoint,
        sweep::Actor,
    },
};

const LIMIT: (Reason, Duration) = (Reason::AuditIncomplete, OUTAGE_PATIENCE);
const POLL: Duration = Duration::from_millis(20);
/// After this long with nothing read, the log may have become shorter.
const RETHINK: Duration = Duration::from_secs(5);

/// A Model test keeps this many of its mismatches.
const MISMATCH_LIMIT: usize = 1_000;

pub struct Audit<'a> {
    context: &'a Context<'a>,
    site: &'a Site,
    topic: &'a Topic,
    ledger: &'a Mutex<Ledger>,
    live: &'a Live<'a>,
    shadow: Option<&'a Mutex<Shadow>>,
    /// Counts a run's audits from 0.
    round: u64,
    scans: Vec<Scan>,
    newest: Vec<NewestValues>,
    /// Empty until they are known.
    ends: Vec<i64>,
    read: u64,
    own_read: u64,
    /// Whether windows have been read during the load, which the last read goes on from.
    windowed: bool,
    /// Behind a mirror: whether every partition has been read to its end since the markers came.
    is_drained: bool,
    /// Once the Native client has met anything amiss, librdkafka does the reading, unless it cannot decode a batch.
    client: Client,
    /// `None` if only leaders are read.
    followers: Option<Followers<'a>>,
    /// For each partition, the broker that has led it at every look since the audit first read it.
    leaders: Option<Vec<Option<i32>>>,
    hanging: Vec<Violation>,
}

/// How far a read goes.
enum Until<'u, 'a> {
    /// Exactly to the ends, or until the flag says that the load is over.
    WindowEnds(&'u AtomicBool),
    Ends,
    Markers(&'u mut Markers<'a>),
}

impl<'a> Audit<'a> {
    pub fn new(shared: Shared<'a>, round: u64) -> Self {
        let Shared { context, site, ledger, live, shadow, .. } = shared;
        let reads_followers = context.plan.audited_replicas == AuditedReplicas::All && context.target == Target::Real;
        let (topic, (scans, ends)) = (&site.topic, Default::default());
        let newest = vec![NewestValues::default(); topic.starts.len()];
        let mut audit = Self {
            context,
            site,
            topic,
            ledger,
            live,
            shadow,
            round,
            scans,
            newest,
            ends,
            read: 0,
            own_read: 0,
            windowed: false,
            is_drained: false,
            client: if shadow.is_some() { Client::Librdkafka } else { context.plan.client.kind },
            followers: reads_followers.then(|| Followers::new(shared)),
            leaders: None,
            hanging: Vec::new(),
        };
        audit.scans = topic.partitions().map(|partition| audit.fresh_scan(partition, i64::MAX)).collect();
        audit
    }

    pub fn ends(&self) -> &[i64] {
        &self.ends
    }

    pub fn positions(&self) -> Vec<i64> {
        self.scans.iter().map(Scan::position).collect()
    }

    pub fn findings(&mut self) -> Findings {
        let mut findings = self.examine(false);
        if let Some((followers, brokers)) = self.followers.as_mut().zip(self.leaders.as_ref()) {
            let leaders = &mut LeaderReads { scans: &mut self.scans, newest: &self.newest, brokers };
            let (violations, has_overflowed) = followers.violations(leaders);
            let damaged = violations.iter().filter(|violation| violation.invariant == Reason::Corruption);
            findings.records.corrupted += damaged.filter_map(|violation| violation.count).sum::<u64>();
            findings.violations.extend(violations);
            findings.overflowed |= has_overflowed;
        }
        findings.violations.extend(self.hanging.iter().cloned());
        findings.violations.sort_by_key(|violation| violation.invariant.severity());
        findings
    }

    /// Of an audit that has finished.
    pub fn replicas_read(&self) -> usize {
        self.followers
            .as_ref()
            .zip(self.leaders.as_ref())
            .map_or(1, |(followers, leaders)| followers.replicas_read(leaders))
    }

    pub fn not_ruled_out(&self) -> Option<String> {
        self.followers.as_ref()?.not_ruled_out()
    }

    /// Where the leader has changed, the audit cannot say which replica it has read, and reads each as a follower.
    fn note_leaders(&mut self, admin: &mut Admin) -> Result<(), Cause> {
        if self.followers.is_some() {
            let now = self.topic.describe(self.context, admin, LIMIT)?.partitions;
            let leaders = self.leaders.get_or_insert_with(|| now.iter().map(|facts| facts.leader).collect());
            leaders
                .iter_mut()
                .zip(&now)
                .for_each(|(leader, now)| *leader = leader.filter(|&it| Some(it) == now.leader));
        }
        Ok(())
    }

    /// Reads the in-sync followers as far as the leaders have been read, or until `stop` is raised.
    pub fn read_followers(&mut self, admin: &mut Admin, stop: Option<&AtomicBool>) -> Result<(), Cause> {
        self.note_leaders(admin)?;
        let Some((followers, brokers)) = self.followers.as_mut().zip(self.leaders.as_ref()) else { return Ok(()) };
        followers.read(admin, &LeaderReads { scans: &mut self.scans, newest: &self.newest, brokers }, stop)
    }

    fn examine(&mut self, witness: bool) -> Findings {
        let plan = self.context.plan;
        let rules = Rules {
            foreign_writers: plan.topic.allow_foreign_records,
            compacted: self.shadow.is_some(),
            dirty_live_read: plan.producer.transactions.is_some() && plan.consumer.isolation == Isolation::Uncommitted,
            round: self.round,
        };
        let ledger = self.ledger.lock().unwrap();
        let by_group = self.live.scans(witness).map(|mut live| match plan.read_from() {
            Some(_) => check::mirror::examine(&ledger, &mut self.scans, &mut live, self.is_drained),
            None => check::examine(&ledger, &mut self.scans, &mut live, rules),
        });
        let mut findings = by_group.reduce(Findings::or).expect("there is a group");
        let mismatches = self.shadow.map(|shadow| shadow.lock().unwrap().mismatches(&ledger, &self.newest));
        for mismatch in mismatches.into_iter().flatten().take(MISMATCH_LIMIT) {
            let partition = mismatch.partition.unwrap_or_default() as usize;
            match self.scans[partition].marked(self.round) {
                true => findings.violations.push(mismatch),
                false => findings.partitions[partition].missing += 1,
            }
        }
        findings.violations.sort_by_key(|violation| violation.invariant.severity());
        findings
    }

    /// Reads up to these offsets while the load goes on. Returns whether it passed an acknowledged record's offset
    /// without meeting it.
    pub fn read_window(&mut self, admin: &mut Admin, ends: Vec<i64>, over: &AtomicBool) -> Result<bool, Cause> {
        self.note_leaders(admin)?;
        (self.windowed, self.ends) = (true, ends);
        let passed_over = |audit: &mut Self| check::passed_over(&audit.ledger.lock().unwrap(), &mut audit.scans);
        let read = self.read_confirmed(
            |audit| audit.read(admin, audit.site.read.clone().collect(), Until::WindowEnds(over)),
            passed_over,
        );
        self.ends.clear();
        read?;
        self.read_followers(admin, Some(over))?;
        Ok(passed_over(self))
    }

    /// What the Native client finds amiss is read again through librdkafka, and that read counts. Returns the
    /// violations that only the first read met.
    fn read_confirmed(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<(), Cause>,
        lacks_records: impl Fn(&mut Self) -> bool,
    ) -> Result<Vec<Violation>, Cause> {
        if self.client != Client::Native {
            return read(self).map(|()| Vec::new());
        }
        let (before, first_read) = (self.scans.clone(), read(self));
        let mut violations = self.examine(false).violations;
        if violations.is_empty() && (first_read.is_err() || !lacks_records(self)) {
            return first_read.map(|()| violations);
        }
        tracing::info!("reading again through librdkafka");
        (self.scans, self.client) = (before, Client::Librdkafka);
        read(self)?;
        let confirmed = self.examine(false).violations;
        violations.retain(|first| confirmed.iter().all(|second| second.invariant != first.invariant));
        Ok(violations)
    }

    pub fn run(&mut self, admin: &mut Admin) -> Result<(), Cause> {
        self.context.control.show(Reason::Auditing, "reading the log's end offsets");
        self.note_leaders(admin)?;
        self.read_leaders(admin)?;
        self.read_followers(admin, None)
    }

    fn read_leaders(&mut self, admin: &mut Admin) -> Result<(), Cause> {
        let (faults, point) =
            (&self.context.faults, InjectionPoint { operation: Operation::Audit, occurrence: self.round + 1 });
        if let Some(shot) = self.shadow.is_none().then(|| faults.reach(Actor::Auditor, point)).flatten() {
            faults.fail_reads(Actor::Auditor, shot, self.topic);
        }
        let own: BTreeSet<_> = self.site.read.clone().collect();
        self.restart(admin, if self.windowed { const { &BTreeSet::new() } } else { &own })?;
        self.expect(&own);
        let lacks_records = |audit: &mut Self| {
            audit.examine(false).partitions.iter().any(|found| found.missing > 0) && !audit.is_mirrored()
        };
        if let Some(Violation { actual, .. }) =
            self.read_confirmed(|audit| audit.read(admin, own.clone(), Until::Ends), lacks_records)?.first()
        {
            return Err(Reason::AuditIncomplete
                .because(format!("two reads disagree: the Native client found {actual}, and librdkafka did not")));
        }

        let findings = self.examine(true);
        let doubtful = (0..).zip(&findings.partitions).filter(|(_, found)| found.missing > 0);
        let doubtful: BTreeSet<_> = doubtful.map(|(partition, _)| partition).collect();
        if doubtful.is_empty() || findings.overflowed {
            return Ok(());
        }
        self.site.check_unchanged(admin)?;
        tracing::info!("records are missing from {}; writing markers", counted(doubtful.len() as u64, "partition"));
        self.client = Client::Librdkafka;
        if self.is_mirrored() {
            return self.read_behind_mirror(admin, &own, &doubtful);
        }
        let mut markers = Markers::new(self.context, self.site.written(), doubtful.clone(), self.round)?;
        self.read(admin, doubtful, Until::Markers(&mut markers))
    }

    /// A partition of the destination that shows no marker may only be slow. It counts as one that gets none of the
    /// records only when nothing has arrived for the whole patience.
    fn read_behind_mirror(
        &mut self,
        admin: &mut Admin,
        all: &BTreeSet<i32>,
        doubtful: &BTreeSet<i32>,
    ) -> Result<(), Cause> {
        while !self.is_drained {
            let mut markers = Markers::new(self.context, self.site.written(), doubtful.clone(), self.round)?;
            self.read(admin, all.clone(), Until::Markers(&mut markers))?;
            let has_waited_in_vain = !markers.awaited.is_empty();
            self.ends = self.topic.edges(self.context, admin, OffsetSpec::HighWatermark, LIMIT)?;
            self.read(admin, all.clone(), Until::Ends)?;
            let mut awaited = doubtful.clone();
            self.drop_decided(&mut awaited);
            self.is_drained = awaited.is_empty() || has_waited_in_vain && self.has_followed_records(&awaited);
        }
        Ok(())
    }

    fn is_mirrored(&self) -> bool {
        self.context.plan.read_from().is_some()
    }

    fn expect(&mut self, partitions: &BTreeSet<i32>) {
        if !self.is_mirrored() {
            partitions
                .iter()
                .for_each(|&number| self.scans[number as usize].expect(&self.ledger.lock().unwrap(), number));
        }
    }

    /// Keeps only those partitions of the topic that was written whose missing records may still come.
    fn drop_decided(&mut self, awaited: &mut BTreeSet<i32>) {
        if !self.is_mirrored() {
            return awaited.retain(|&partition| !self.scans[partition as usize].marked(self.round));
        }
        let findings = self.examine(false);
        let ledger = self.ledger.lock().unwrap();
        awaited.retain(|&partition| {
            findings.partitions[partition as usize].missing > 0
                && !check::mirror::is_final(&ledger, &self.scans, partition)
        });
    }

    /// Behind a mirror: whether each of these partitions' markers has gone everywhere that its records went.
    fn has_followed_records(&self, partitions: &BTreeSet<i32>) -> bool {
        self.is_mirrored() && partitions.iter().all(|&partition| check::mirror::is_marked(&self.scans, partition))
    }

    fn give_up(&mut self, admin: &mut Admin, doing: &str, partition: i32) -> Cause {
        let diagnosis = self.site.written().diagnose(admin).map(|found| format!("; {found}")).unwrap_or_default();
        if let Some(mirror) = self.context.plan.read_from() {
            let records = self.examine(false).records;
            let (arrived, all, patience) =
                (count(records.verified), counted(records.acked, "record"), HumanDuration(mirror.patience));
            let message = format!(
                "{arrived} of {all} have reached topic {}, and no more for {patience}{diagnosis}",
                mirror.topic
            );
            return Reason::MirrorIncomplete.because(self.context.explain(message));
        }
        let position = self.scans[partition as usize].position();
        let message = format!("gave up while {doing}, at offset {position} of partition {partition}{diagnosis}");
        Reason::AuditIncomplete.because(self.context.explain(message))
    }

    fn fresh_scan(&self, partition: i32, end: i64) -> Scan {
        let from = self.site.first_offset(self.ledger, partition).min(end);
        Scan::new(self.context.expected_author(), from, Bounds::shared_by(self.site.read.len()))
    }

    /// Finds where these partitions now begin and end. What retention overtook is passed over; what was cut back
    /// is read again from the beginning.
    fn restart(&mut self, admin: &mut Admin, partitions: &BTreeSet<i32>) -> Result<(), Cause> {
        let oldest = self.topic.edges(self.context, admin, OffsetSpec::Earliest, LIMIT)?;
        let ends = self.topic.edges(self.context, admin, OffsetSpec::HighWatermark, LIMIT)?;
        if self.ends.is_empty() {
            self.ends.clone_from(&ends);
        }
        let mut has_fresh_settings = false;
        for &partition in partitions {
            let index = partition as usize;
            self.ends[index] = self.ends[index].min(ends[index]);
            if self.scans[index].position() >= oldest[index] {
                self.scans[index] = self.fresh_scan(partition, ends[index]);
                self.newest[index] = NewestValues::default();
                self.followers.iter_mut().for_each(|followers| followers.forget(partition));
            }
            if self.scans[index].position() < oldest[index] {
                if !std::mem::replace(&mut has_fresh_settings, true) {
                    self.topic.look(self.context, admin);
                }
                match expiry::is_explained(self.context, self.topic, self.ledger, partition, oldest[index]..ends[index])
                {
                    true => self.scans[index].expire_below(oldest[index]),
                    false => self.scans[index].delete_below(oldest[index]),
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, admin: &mut Admin, mut unread: BTreeSet<i32>, mut until: Until) -> Result<(), Cause> {
        let (context, to_marker) = (self.context, matches!(until, Until::Markers(_)));
        let in_window = matches!(until, Until::WindowEnds(_));
        let doing = if to_marker { "the audit was waiting for its marker" } else { "the audit was reading" };
        let cluster = if self.shadow.is_some() {
            context.cluster.clone()
        } else {
            context.cluster_under(self.topic, context.faults.clone())
        };
        let mut properties = context.plan.audit_isolation().properties();
        properties.set("check.crcs", true);
        let patience = context.plan.read_from().filter(|_| to_marker).map_or(OUTAGE_PATIENCE, |mirror| mirror.patience);
        let (mut patience, mut rethink) = (Patience::new(patience), Patience::new(RETHINK));
        let (mut reader, mut rethink_after) = (None, RETHINK);
        loop {
            // Other writers' records are no progress towards a marker that cannot be written.
            let mut progress = self.read;
            match &mut until {
                Until::WindowEnds(over) if over.load(Relaxed) => return Ok(()),
                Until::Markers(markers) => {
                    self.drop_decided(&mut markers.awaited);
                    // Behind a mirror, any partition may get any marker.
                    unread
                        .retain(|it| markers.awaited.contains(it) || self.is_mirrored() && !markers.awaited.is_empty());
                    progress = markers.awaited.len() as u64 + 2 * self.own_read;
                    markers.write()?;
                }
                _ => unread
                    .retain(|&partition| self.scans[partition as usize].position() < self.ends[partition as usize]),
            }
            let Some(&first) = unread.first() else { return Ok(()) };
            context.go_on(doing)?;
            if patience.is_over_at(progress) {
                if matches!(&until, Until::Markers(markers) if self.has_followed_records(&markers.awaited)) {
                    return Ok(());
                }
                return Err(self.give_up(admin, doing, first));
            }
            if rethink.is_over_at(self.read) {
                self.site.check_unchanged(admin)?;
                if context.plan.producer.transactions.is_some() {
                    self.hanging = hanging::find(context, admin, self.topic);
                    if let Some(violation) = self.hanging.first() {
                        return Err(LIMIT.0.because(&violation.actual));
                    }
                }
                self.lower_ends(admin);
                // Longer each time, or a fetch that is merely slow would never finish.
                rethink_after *= 2;
                (reader, rethink) = (None, Patience::new(rethink_after));
            }
            let reading = match &mut reader {
                Some(reader) => reader,
                None => {
                    let from: Vec<_> =
                        unread.iter().map(|&number| (number, self.scans[number as usize].position())).collect();
                    let opened = cluster.clone().through(self.client).reader(&self.topic.name, &from, &properties);
                    reader.insert(opened.map_err(|error| context.failed(LIMIT.0, "start the audit", &error))?)
                }
            };
            let (mut displaced, mut undecodable, mut is_denied) = (BTreeSet::new(), BTreeSet::new(), false);
            reading.poll(POLL, &mut |partition, read| match read {
                Read::Denied(_) => is_denied = true,
                Read::OffsetOutOfRange => drop(displaced.insert(partition)),
                Read::Undecodable => drop(undecodable.insert(partition)),
                _ if undecodable.contains(&partition) => {}
                read => {
                    let limit = if in_window { self.ends[partition as usize] } else { i64::MAX };
                    self.take_in(partition as usize, read, limit);
                }
            });
            if !undecodable.is_empty() {
                tracing::info!("librdkafka cannot read a batch; the Native client goes on from there");
                (self.client, reader) = (Client::Native, None);
            }
            if is_denied {
                return Err(denied(AclOperation::Read, Resource::Topic, &self.topic.name));
            }
            if !in_window {
                context.control.show(Reason::Auditing, format!("{} read again", counted(self.read, "record")));
            }
            if !displaced.is_empty() {
                self.restart(admin, &displaced)?;
                if !in_window {
                    self.expect(&displaced);
                }
                unread.extend(displaced);
                reader = None;
            }
        }
    }

    /// Takes what lies below `limit`.
    fn take_in(&mut self, partition: usize, read: Read, limit: i64) {
        let scan = &mut self.scans[partition];
        match read {
            Read::Records(all) => {
                let records =
                    if limit == i64::MAX { all } else { &all[..all.iter().take_while(|it| it.offset < limit).count()] };
                self.read += records.len() as u64;
                self.own_read += records.iter().filter_map(|record| observe(scan, record)).count() as u64;
                if records.len() < all.len() {
                    scan.reach(limit);
                }
                for record in records.iter().filter(|_| self.shadow.is_some()) {
                    self.newest[partition].observe(&self.context.author, record.offset, record.key, record.value);
                }
            }
            Read::End(offset) => scan.reach(offset.min(limit)),
            Read::Damaged(batch) if batch.offsets.start >= limit => scan.reach(limit),
            Read::Damaged(batch) => {
                self.read += 1;
                scan.observe_unreadable(batch.offsets.clone(), batch.broker, &batch.problem);
            }
            Read::OffsetOutOfRange | Read::Denied(_) | Read::Undecodable => {}
        }
    }

    fn lower_ends(&mut self, admin: &mut Admin) {
        let partitions: Vec<_> = self.topic.partitions().collect();
        let now = admin.at(&self.topic.cluster).offsets(
            &self.topic.name,
            &partitions,
            OffsetSpec::HighWatermark,
            Duration::from_secs(2),
        );
        for (end, now) in self.ends.iter_mut().zip(now.unwrap_or_default()) {
            *end = now.min(*end);
        }
    }
}
