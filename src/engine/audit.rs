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
    context::{Context, OUTAGE_PATIENCE, Patience},
    follower::observe,
    live::Live,
    send::Shared,
    site::Site,
    topic::Topic,
};
use crate::{
    api::{Cause, Operation, Reason, text::counted},
    check::{
        self, Bounds, Findings, Ledger, Rules, Scan,
        record::{Header, Lane, Stream},
        shadow::{NewestValues, Shadow},
    },
    kafka::{Admin, Edge, Error, Outgoing, Producer, Read},
    plan::{ClientProperties, Isolation, faults::Point, sweep::Actor},
};

const LIMIT: (Reason, Duration) = (Reason::AuditIncomplete, OUTAGE_PATIENCE);
const POLL: Duration = Duration::from_millis(20);
/// After this long with nothing read, the log may have become shorter, or the marker been lost.
const RETHINK: Duration = Duration::from_secs(5);

const MARKER_KEY: &[u8] = b"kafkatest-marker";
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
}

/// How far a read goes.
enum Until<'u> {
    /// Exactly to the ends, or until the flag says that the load is over.
    WindowEnds(&'u AtomicBool),
    Ends,
    Markers(&'u mut dyn Producer),
}

impl<'a> Audit<'a> {
    pub fn new(Shared { context, site, ledger, live, shadow, .. }: Shared<'a>, round: u64) -> Self {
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
        };
        audit.scans = topic.partitions().map(|partition| audit.fresh_scan(partition, 0, i64::MAX)).collect();
        audit
    }

    pub fn ends(&self) -> &[i64] {
        &self.ends
    }

    pub fn positions(&self) -> Vec<i64> {
        self.scans.iter().map(Scan::position).collect()
    }

    pub fn findings(&mut self) -> Findings {
        self.examine(false)
    }

    fn examine(&mut self, witness: bool) -> Findings {
        let plan = self.context.plan;
        let rules = Rules {
            strangers: plan.topic.allow_foreign_records,
            compacted: self.shadow.is_some(),
            dirty_live_read: plan.producer.transactions.is_some() && plan.consumer.isolation == Isolation::Uncommitted,
            round: self.round,
        };
        let ledger = self.ledger.lock().unwrap();
        let by_group =
            self.live.scans(witness).map(|mut live| check::examine(&ledger, &mut self.scans, &mut live, rules));
        let mut findings = by_group.reduce(Findings::or).expect("there is a group");
        let mismatches = self.shadow.map(|shadow| shadow.lock().unwrap().mismatches(&ledger, &self.newest));
        for mismatch in mismatches.into_iter().flatten().take(MISMATCH_LIMIT) {
            let partition = mismatch.partition.unwrap_or_default() as usize;
            match self.scans[partition].marked(self.round) {
                true => findings.violations.push(mismatch),
                false => findings.partitions[partition].missing += 1,
            }
        }
        findings.violations.sort_by_key(|violation| violation.invariant);
        findings
    }

    /// Reads up to these offsets while the load goes on. Returns whether it passed an acknowledged record's offset
    /// without meeting it.
    pub fn read_window(&mut self, admin: &mut Admin, ends: Vec<i64>, over: &AtomicBool) -> Result<bool, Cause> {
        (self.windowed, self.ends) = (true, ends);
        let read = self.read(admin, self.site.spread.partitions.clone().collect(), Until::WindowEnds(over));
        self.ends.clear();
        read.map(|()| check::passed_over(&self.ledger.lock().unwrap(), &mut self.scans))
    }

    pub fn run(&mut self, admin: &mut Admin) -> Result<(), Cause> {
        self.context.control.show(Reason::Auditing, "reading the log's end offsets");
        let (faults, point) = (&self.context.faults, Point { operation: Operation::Audit, occurrence: self.round + 1 });
        if let Some(shot) = self.shadow.is_none().then(|| faults.reach(Actor::Auditor, point)).flatten() {
            faults.fail_reads(Actor::Auditor, shot, self.topic);
        }
        let own: BTreeSet<_> = self.site.spread.partitions.clone().collect();
        self.restart(admin, if self.windowed { const { &BTreeSet::new() } } else { &own })?;
        own.iter().for_each(|&number| self.scans[number as usize].expect(&self.ledger.lock().unwrap(), number));
        self.read(admin, own, Until::Ends)?;

        let findings = self.examine(true);
        let doubtful = self.topic.partitions().zip(&findings.partitions).filter(|(_, found)| found.missing > 0);
        let doubtful: BTreeSet<_> = doubtful.map(|(partition, _)| partition).collect();
        if doubtful.is_empty() || findings.overflowed {
            return Ok(());
        }
        self.site.check_unchanged(admin)?;
        tracing::info!("records are missing from {}; writing markers", counted(doubtful.len() as u64, "partition"));
        // A fresh producer, since the load's may be weaker, or stuck on a sequence that the log no longer has.
        let mut properties = ClientProperties::default();
        properties.set("acks", "all");
        properties.set("linger.ms", 0);
        properties.set("delivery.timeout.ms", RETHINK.as_millis());
        let markers = self.context.cluster.producer(&self.site.written().name, &properties);
        let mut markers = markers.map_err(|error| self.cannot("write a marker", &error))?;
        self.read(admin, doubtful, Until::Markers(markers.as_mut()))
    }

    /// After a truncation, the run's records may lie below its start.
    fn fresh_scan(&self, partition: i32, oldest: i64, end: i64) -> Scan {
        let start = self.topic.starts[partition as usize];
        let from = self.ledger.lock().unwrap().lowest_offset(partition).unwrap_or(start).min(start).min(end);
        let mut scan =
            Scan::new(self.context.expected_author(), from, Bounds::shared_by(self.site.spread.partitions.len()));
        if from < oldest {
            scan.expire_below(oldest);
        }
        scan
    }

    /// Finds where these partitions now begin and end. What retention overtook is passed over; what was cut back
    /// is read again from the beginning.
    fn restart(&mut self, admin: &mut Admin, partitions: &BTreeSet<i32>) -> Result<(), Cause> {
        let ends = self.topic.edges(self.context, admin, Edge::End, LIMIT)?;
        let oldest = self.topic.edges(self.context, admin, Edge::Start, LIMIT)?;
        if self.ends.is_empty() {
            self.ends.clone_from(&ends);
        }
        for &partition in partitions {
            let index = partition as usize;
            self.ends[index] = self.ends[index].min(ends[index]);
            if self.scans[index].position() < oldest[index] {
                self.scans[index].expire_below(oldest[index]);
            } else {
                self.scans[index] = self.fresh_scan(partition, oldest[index], ends[index]);
                self.newest[index] = NewestValues::default();
            }
        }
        Ok(())
    }

    fn read(&mut self, admin: &mut Admin, mut unread: BTreeSet<i32>, mut until: Until) -> Result<(), Cause> {
        let (context, to_marker) = (self.context, matches!(until, Until::Markers(_)));
        let in_window = matches!(until, Until::WindowEnds(_));
        let doing = if to_marker { "the audit was waiting for its marker" } else { "the audit was reading" };
        let cluster =
            if self.shadow.is_some() { context.cluster.clone() } else { context.cluster_under(context.faults.clone()) };
        let isolation =
            context.plan.producer.transactions.map_or(context.plan.consumer.isolation, |_| Isolation::Committed);
        let (mut patience, mut rethink) = (Patience::new(OUTAGE_PATIENCE), Patience::new(RETHINK));
        let (mut reader, mut marked_at, mut rethink_after) = (None, Patience::new(Duration::ZERO), RETHINK);
        loop {
            unread.retain(|&partition| match &self.scans[partition as usize] {
                scan if to_marker => !scan.marked(self.round),
                scan => scan.position() < self.ends[partition as usize],
            });
            let Some(&first) = unread.first() else { return Ok(()) };
            context.go_on(doing)?;
            // Other writers' records are no progress towards a marker that cannot be written.
            let progress = if to_marker { unread.len() as u64 + 2 * self.own_read } else { self.read };
            if patience.is_over_at(progress) {
                let position = self.scans[first as usize].position();
                let diagnosis =
                    self.site.written().diagnose(admin).map(|found| format!("; {found}")).unwrap_or_default();
                let message = format!("gave up while {doing}, at offset {position} of partition {first}{diagnosis}");
                return Err(Reason::AuditIncomplete.because(context.explain(message)));
            }
            match &mut until {
                Until::Markers(markers) => self.write_markers(*markers, &unread, &mut marked_at)?,
                Until::WindowEnds(over) if over.load(Relaxed) => return Ok(()),
                _ => {}
            }
            if rethink.is_over_at(self.read) {
                self.site.check_unchanged(admin)?;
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
                    let opened = cluster.reader(&self.topic.name, &from, &isolation.properties());
                    reader.insert(opened.map_err(|error| self.cannot("start the audit", &error))?)
                }
            };
            let mut displaced = BTreeSet::new();
            reading.poll(POLL, &mut |partition, read| {
                let limit = if in_window { self.ends[partition as usize] } else { i64::MAX };
                if self.take_in(partition as usize, read, limit) {
                    displaced.insert(partition);
                }
            });
            if !in_window {
                context.control.show(Reason::Auditing, format!("{} read again", counted(self.read, "record")));
            }
            if !displaced.is_empty() {
                self.restart(admin, &displaced)?;
                for &number in displaced.iter().filter(|_| !in_window) {
                    self.scans[number as usize].expect(&self.ledger.lock().unwrap(), number);
                }
                unread.extend(displaced);
                reader = None;
            }
        }
    }

    /// Takes what lies below `limit`. Returns whether the reader has lost its place.
    fn take_in(&mut self, partition: usize, read: Read, limit: i64) -> bool {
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
            Read::Displaced => return true,
        }
        false
    }

    fn lower_ends(&mut self, admin: &mut Admin) {
        let partitions: Vec<_> = self.topic.partitions().collect();
        let now = admin.offsets(&self.topic.name, &partitions, Edge::End, Duration::from_secs(2));
        for (end, now) in self.ends.iter_mut().zip(now.unwrap_or_default()) {
            *end = now.min(*end);
        }
    }

    /// Writes them again now and then, since a marker can be lost like any other record.
    fn write_markers(
        &self,
        producer: &mut dyn Producer,
        partitions: &BTreeSet<i32>,
        last: &mut Patience,
    ) -> Result<(), Cause> {
        let mut failure = None;
        if last.is_over() {
            *last = Patience::new(RETHINK);
            for &partition in partitions {
                let header =
                    Header { stream: Stream { lane: Lane::MARKER, partition }, sequence: self.round, due_us: 0 };
                let value = self.context.author.bare(MARKER_KEY, header);
                failure =
                    producer.send(partition, 0, &[Outgoing { key: MARKER_KEY, value: Some(&value) }]).err().or(failure);
            }
        }
        producer.poll(Duration::ZERO, &mut |delivery| failure = delivery.result.err().or(failure.take()));
        match failure {
            Some(error) if error.is_final() => Err(self.cannot("write a marker", &error)),
            _ => Ok(()),
        }
    }

    fn cannot(&self, what: &str, error: &Error) -> Cause {
        self.context.failed(Reason::AuditIncomplete, what, error)
    }
}
