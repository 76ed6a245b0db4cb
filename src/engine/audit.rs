//! The audit: a second, fresh read of everything that the run wrote. It decides the verdict.
//!
//! The end of a partition proves nothing, since acknowledged records can lie above the high watermark. So where
//! records are missing the audit writes a marker with `acks=all`, and reads up to that.

use std::{collections::BTreeSet, time::Duration};

use super::{
    context::{Context, OUTAGE_PATIENCE, Patience},
    live::Live,
    topic::Topic,
};
use crate::{
    api::{Cause, Reason, text::counted},
    check::{
        self, Bounds, Findings, Ledger, Scan,
        record::{Header, MARKER_LANE, Stream},
    },
    kafka::{Admin, Edge, Error, ErrorKind, Producer, Read},
    plan::ClientProperties,
};

const LIMIT: (Reason, Duration) = (Reason::AuditIncomplete, OUTAGE_PATIENCE);
const POLL: Duration = Duration::from_millis(20);
/// After this long with nothing read, the log may have become shorter, or the marker been lost.
const RETHINK: Duration = Duration::from_secs(5);

pub struct Audit<'a> {
    context: &'a Context<'a>,
    topic: &'a Topic,
    ledger: &'a Ledger,
    live: &'a Live<'a>,
    scans: Vec<Scan>,
    /// Empty until they are known.
    ends: Vec<i64>,
    read: u64,
}

impl<'a> Audit<'a> {
    pub fn new(context: &'a Context<'a>, topic: &'a Topic, ledger: &'a Ledger, live: &'a Live<'a>) -> Self {
        let mut audit = Self { context, topic, ledger, live, scans: Vec::new(), ends: Vec::new(), read: 0 };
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
        let strangers = self.context.plan.topic.allow_foreign_records;
        check::examine(self.ledger, &mut self.scans, &mut self.live.scans(witness), strangers)
    }

    pub fn run(&mut self, admin: &mut Admin) -> Result<(), Cause> {
        self.context.control.show(Reason::Auditing, "reading the log's end offsets");
        self.restart(admin, &self.topic.partitions().collect())?;
        self.read(admin, self.topic.partitions().collect(), None)?;

        let findings = self.examine(true);
        let doubtful = self.topic.partitions().zip(&findings.partitions).filter(|(_, found)| found.missing > 0);
        let doubtful: BTreeSet<_> = doubtful.map(|(partition, _)| partition).collect();
        if doubtful.is_empty() || findings.overflowed {
            return Ok(());
        }
        self.topic.check_unchanged(self.context, admin)?;
        tracing::info!("records are missing from {}; writing markers", counted(doubtful.len() as u64, "partition"));
        // A fresh producer, since the load's may be weaker, or stuck on a sequence that the log no longer has.
        let mut properties = ClientProperties::default();
        properties.set("acks", "all");
        properties.set("linger.ms", 0);
        properties.set("delivery.timeout.ms", RETHINK.as_millis());
        let markers = self.context.cluster.producer(self.context.topic(), &properties);
        let mut markers = markers.map_err(|error| self.cannot("write a marker", &error))?;
        self.read(admin, doubtful, Some(markers.as_mut()))
    }

    /// After a truncation, the run's records may lie below its start.
    fn fresh_scan(&self, partition: i32, oldest: i64, end: i64) -> Scan {
        let start = self.topic.starts[partition as usize];
        let from = self.ledger.lowest_offset(partition).unwrap_or(start).min(start).min(end);
        let mut scan = Scan::new(self.context.author, from, Bounds::shared_by(self.topic.starts.len()));
        scan.expect(self.ledger, partition);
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
            }
        }
        Ok(())
    }

    /// Reads these partitions to their ends, or with `markers`, to a marker.
    fn read(
        &mut self,
        admin: &mut Admin,
        mut unread: BTreeSet<i32>,
        mut markers: Option<&mut dyn Producer>,
    ) -> Result<(), Cause> {
        let (context, to_marker) = (self.context, markers.is_some());
        let doing = if to_marker { "the audit was waiting for its marker" } else { "the audit was reading" };
        let (mut patience, mut rethink) = (Patience::new(OUTAGE_PATIENCE), Patience::new(RETHINK));
        let (mut reader, mut marked_at, mut rethink_after) = (None, Patience::new(Duration::ZERO), RETHINK);
        loop {
            unread.retain(|&partition| match &self.scans[partition as usize] {
                scan if to_marker => !scan.marked(),
                scan => scan.position() < self.ends[partition as usize],
            });
            let Some(&first) = unread.first() else { return Ok(()) };
            context.go_on(doing)?;
            // Other writers' records are no progress towards a marker that cannot be written.
            let progress = if to_marker { unread.len() as u64 } else { self.read };
            if patience.is_over_at(progress) {
                let position = self.scans[first as usize].position();
                let diagnosis =
                    self.topic.diagnose(context, admin).map(|found| format!("; {found}")).unwrap_or_default();
                let message = format!("gave up while {doing}, at offset {position} of partition {first}{diagnosis}");
                return Err(Reason::AuditIncomplete.because(context.explain(message)));
            }
            if let Some(markers) = markers.as_deref_mut() {
                self.write_markers(markers, &unread, &mut marked_at)?;
            }
            if rethink.is_over_at(self.read) {
                self.topic.check_unchanged(context, admin)?;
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
                    let opened = context.cluster.reader(context.topic(), &from, context.plan.consumer.isolation);
                    reader.insert(opened.map_err(|error| self.cannot("start the audit", &error))?)
                }
            };
            let mut displaced = BTreeSet::new();
            reading.poll(POLL, &mut |partition, read| match (read, &mut self.scans[partition as usize]) {
                (Read::Records(records), scan) => {
                    self.read += records.len() as u64;
                    records.iter().for_each(|record| _ = scan.observe(record.offset, record.value));
                }
                (Read::End(offset), scan) => scan.reach(offset),
                (Read::Displaced, _) => drop(displaced.insert(partition)),
            });
            context.control.show(Reason::Auditing, format!("{} read again", counted(self.read, "record")));
            if !displaced.is_empty() {
                self.restart(admin, &displaced)?;
                unread.extend(displaced);
                reader = None;
            }
        }
    }

    fn lower_ends(&mut self, admin: &mut Admin) {
        let partitions: Vec<_> = self.topic.partitions().collect();
        let now = admin.offsets(self.context.topic(), &partitions, Edge::End, Duration::from_secs(2));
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
                let header = Header { stream: Stream { lane: MARKER_LANE, partition }, sequence: 0, due_us: 0 };
                failure = producer.send(partition, 0, &[&self.context.author.bare(header)]).err().or(failure);
            }
        }
        producer.poll(Duration::ZERO, &mut |delivery| failure = delivery.result.err().or(failure.take()));
        match failure {
            Some(error) if matches!(error.kind, ErrorKind::Denied | ErrorKind::Rejected) => {
                Err(self.cannot("write a marker", &error))
            }
            _ => Ok(()),
        }
    }

    fn cannot(&self, what: &str, error: &Error) -> Cause {
        self.context.failed(Reason::AuditIncomplete, what, error)
    }
}
