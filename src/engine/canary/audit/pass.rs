//! One read of some partitions' windows, and the checker's findings on each.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use rangemap::RangeSet;

use crate::{
    api::{Reason, Violation},
    check::{
        self, Bounds, Ledger, Rules, Scan,
        record::{Reading, WriterId},
    },
    clock::Deadline,
    engine::{
        audit::markers::Markers,
        canary::{
            context::{Canary, native},
            history::Window,
            topic::{Topic, stream},
        },
    },
    kafka::{Clients, Read, Record},
    plan::Isolation,
};

const POLL: Duration = Duration::from_millis(100);
/// A window has too few records to reach these.
const BOUNDS: Bounds = Bounds { spans: 1 << 20, anomalies: 1 << 20 };

pub struct Pass<'a> {
    canary: &'a Canary,
    topic: &'a Topic,
    /// For every partition of the topic.
    scans: Vec<Scan>,
    reads: BTreeMap<i32, PartitionRead>,
}

pub struct PartitionRead {
    pub window: Window,
    /// Where the window's acknowledged records end.
    end_offset: i64,
    /// The window's records that were found intact.
    pub seen: RangeSet<u64>,
    pub is_marked: bool,
    has_all_records: bool,
    /// Without the client's own resends, which Kafka is not blamed for.
    pub violations: Vec<Violation>,
}

impl PartitionRead {
    pub fn is_clean(&self) -> bool {
        self.has_all_records && self.violations.is_empty()
    }
}

impl<'a> Pass<'a> {
    pub fn new(canary: &'a Canary, topic: &'a Topic) -> Self {
        Self { canary, topic, scans: Vec::new(), reads: BTreeMap::new() }
    }

    /// Returns the scan, which begins at offset `from`.
    pub fn add(&mut self, partition: i32, window: Window, from: i64) -> &mut Scan {
        let index = partition as usize;
        let identity = self.topic.identity;
        self.scans.resize_with(self.scans.len().max(index + 1), || Scan::new(identity, 0, BOUNDS));
        self.scans[index] = Scan::new(identity, from, BOUNDS);
        let read = PartitionRead {
            end_offset: window.offsets().end,
            window,
            seen: RangeSet::new(),
            is_marked: false,
            has_all_records: false,
            violations: Vec::new(),
        };
        self.reads.insert(partition, read);
        &mut self.scans[index]
    }

    pub fn partitions(&self) -> BTreeSet<i32> {
        self.reads.keys().copied().collect()
    }

    /// Reads up to the markers, or else to each window's end. It gives up on a partition whose log
    /// changes under the read, and on all once none of their windows' records has come for `timeout`.
    pub fn read(&mut self, cluster: &dyn Clients, mut markers: Option<&mut Markers>, timeout: Duration) {
        let mut unread = self.partitions();
        if unread.is_empty() {
            return;
        }
        let from: Vec<_> = unread.iter().map(|&number| (number, self.scans[number as usize].position())).collect();
        let mut properties = Isolation::Uncommitted.properties();
        properties.set("check.crcs", true);
        let Ok(mut reader) = cluster.reader(&self.topic.name, &from, &properties, &native()) else { return };
        let mut deadline = Deadline::new(&*self.canary.clock, timeout);
        let mut progress = 0;
        let round = markers.as_ref().map(|markers| markers.round);
        while !unread.is_empty() && !deadline.has_passed_without(progress) && !self.topic.deleted.is_raised() {
            if let Some(markers) = &mut markers {
                markers.awaited.clone_from(&unread);
                if markers.write().is_err() {
                    return;
                }
            }
            reader.poll(POLL, &mut |number, read| {
                if unread.contains(&number) {
                    let (records, is_over) = self.receive(number, read, round);
                    progress += records;
                    if is_over {
                        unread.remove(&number);
                    }
                }
            });
        }
    }

    /// Returns how many records brought the read nearer to its end, and whether the partition's read is over.
    fn receive(&mut self, number: i32, read: Read, round: Option<u64>) -> (u64, bool) {
        let scan = &mut self.scans[number as usize];
        let partition = self.reads.get_mut(&number).expect("the partition is being read");
        let before = scan.position();
        match read {
            Read::Records(records) => {
                records.iter().for_each(|record| observe(self.topic, number, scan, partition, record))
            }
            Read::Damaged(batch) if batch.offsets.start < partition.end_offset => {
                scan.observe_unreadable(batch.offsets.clone(), batch.broker, &batch.problem);
            }
            Read::Damaged(batch) => scan.reach(batch.offsets.end),
            Read::End(_) => return (0, round.is_none()),
            Read::OffsetOutOfRange | Read::Denied(_) | Read::Undecodable => return (0, true),
        }
        // The writer's new records are no progress towards a marker that never comes.
        let progress = (scan.position().min(partition.end_offset) - before).max(0) as u64;
        (progress, round.map_or(scan.position() >= partition.end_offset, |round| scan.marked(round)))
    }

    pub fn judge(mut self, round: u64) -> BTreeMap<i32, PartitionRead> {
        let mut ledger = Ledger::new(self.scans.len(), BOUNDS);
        for (&number, read) in &self.reads {
            read.window.enter_in(&mut ledger, stream(number));
        }
        let compacted = self.topic.settings().was_compacted;
        let rules = Rules { foreign_writers: !self.topic.is_own, compacted, round, ..Rules::default() };
        let findings = check::examine(&ledger, &mut self.scans, &mut [], rules);
        for (&number, read) in &mut self.reads {
            let found = findings.partitions[number as usize];
            read.is_marked = self.scans[number as usize].marked(round) && !findings.overflowed;
            read.has_all_records = found.verified == found.acked && found.missing == 0;
            let violations = findings.violations.iter().filter(|violation| violation.partition == Some(number));
            read.violations =
                violations.filter(|violation| violation.invariant != Reason::ClientResent).cloned().collect();
        }
        self.reads
    }
}

/// The scan is shown only what this window answers for. Records before and after it belong to other audits.
fn observe(topic: &Topic, number: i32, scan: &mut Scan, read: &mut PartitionRead, record: &Record) {
    let is_relevant = match topic.identity.read(record.key, record.value) {
        Reading::Own(header) if header.stream.writer_id == WriterId::MARKER => header.stream.partition == number,
        Reading::Own(header) => {
            let is_in_window = header.stream == stream(number) && read.window.sequences.contains(&header.sequence);
            if is_in_window {
                read.seen.insert(header.sequence..header.sequence + 1);
            }
            is_in_window
        }
        _ => record.offset < read.end_offset,
    };
    if is_relevant {
        scan.observe(record.offset, record.key, record.value);
    } else {
        scan.reach(record.offset + 1);
    }
}
