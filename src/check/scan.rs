//! What one read of one partition found. The consumer, the audit and each follower's read all keep one.
//!
//! [`Scan::observe`] runs for every record. A record that directly follows the previous one costs a checksum and a
//! comparison, and only extends the pending range. The range sets change when that range ends, so [`Scan::flush`] must
//! be called before they are read. After a scan has overflowed, it stores no more records.

use std::{collections::BTreeMap, ops::Range};

use super::{
    bounds::Bounds,
    ledger::SentCounts,
    ranges::{Offsets, minus},
    record::{Header, Reading, RunIdentity, Stream, WriterId},
    stream_scan::StreamScan,
};

/// Consecutive records at consecutive offsets that are not in the range sets yet.
#[derive(Clone, Debug)]
struct PendingRange {
    stream: Stream,
    sequences: Range<u64>,
    first_offset: i64,
    /// Sequence numbers from this one on are higher than any that the scan saw before this range.
    new_from: u64,
}

#[derive(Clone, Debug)]
pub struct Scan {
    identity: RunIdentity,
    bounds: Bounds,
    pending: Option<PendingRange>,
    /// The offsets passed since the last seek. Its end is the next offset to read.
    since_seek: Range<i64>,
    /// All offsets that the read has passed, whether or not they held a record.
    pub(super) covered: Offsets,
    pub(super) streams: BTreeMap<Stream, StreamScan>,
    /// The offsets of the run's records that fail their checksum, and of unreadable batches.
    pub(super) damaged: Offsets,
    /// The subset of `damaged` that is in unreadable batches.
    pub(super) unreadable: Offsets,
    /// The broker that served the first unreadable batch, and what was wrong with the batch.
    pub(super) first_unreadable: Option<(i32, String)>,
    /// The offsets of records that no test wrote, or that are damaged beyond recognition.
    pub(super) unrecognised: Offsets,
    /// Offsets that were delivered after the read had passed them.
    pub(super) went_back: Offsets,
    /// How many records are another test's or unrecognised.
    pub(super) foreign: u64,
    /// Retention removed the offsets below this before they were read.
    pub(super) expired_below: Option<i64>,
    /// The log start offset, if it is higher than retention can explain.
    pub(super) deleted_below: Option<i64>,
    pub(super) overflowed: bool,
    /// Whether the read has started again after a truncation, and so may have been given a record twice.
    pub(super) was_rewound: bool,
    /// The round of the newest marker seen, by the partition that the marker was sent to.
    markers: BTreeMap<i32, u64>,
    /// Whether a record may be read only after its commit has been requested.
    requires_commit: bool,
    sent: Option<SentCounts>,
}

impl Scan {
    /// A scan that starts at offset `from`, and takes the records of `identity` as the run's own.
    pub fn new(identity: RunIdentity, from: i64, bounds: Bounds) -> Self {
        Self {
            identity,
            bounds,
            pending: None,
            since_seek: from..from,
            covered: Offsets::new(),
            streams: BTreeMap::new(),
            damaged: Offsets::new(),
            unreadable: Offsets::new(),
            first_unreadable: None,
            unrecognised: Offsets::new(),
            went_back: Offsets::new(),
            foreign: 0,
            expired_below: None,
            deleted_below: None,
            overflowed: false,
            was_rewound: false,
            markers: BTreeMap::new(),
            requires_commit: false,
            sent: None,
        }
    }

    /// The scan of a partition that nobody has read.
    pub(super) fn unread() -> Self {
        Self::new(RunIdentity { run: 0, incarnation: 0 }, 0, Bounds::shared_by(1))
    }

    /// Tells the scan how many records were sent. Without that, one phantom record with a high sequence number would
    /// make all later records look reordered.
    pub fn expect(&mut self, sent: &SentCounts) {
        self.sent = Some(sent.clone());
    }

    /// The next offset to read.
    pub fn position(&self) -> i64 {
        self.since_seek.end
    }

    /// Whether the read has seen the marker of this audit round. No record can still arrive before a marker.
    pub fn marked(&self, round: u64) -> bool {
        self.markers.values().any(|&newest| newest >= round)
    }

    /// Whether the read has seen a marker that was sent to this partition. A mirror may have put it in another.
    pub(super) fn has_marker_of(&self, partition: i32) -> bool {
        self.markers.contains_key(&partition)
    }

    /// The offsets that the read has passed without finding damage.
    pub(super) fn read_intact(&self) -> Offsets {
        minus(&self.covered, &self.damaged)
    }

    /// From now on, reading a record before [`Self::commit_requested`] has been called for it is an uncommitted read.
    pub fn require_commit(&mut self) {
        self.requires_commit = true;
    }

    /// Notes that the producer is about to commit the stream's records below `end`.
    pub fn commit_requested(&mut self, stream: Stream, end: u64) {
        // The pending records were read before this commit, so they are checked against the previous one.
        self.end_range();
        let requested = &mut self.streams.entry(stream).or_default().commit_requested_below;
        *requested = end.max(*requested);
    }

    /// Adds the next record. Returns its scheduled send time if it is the run's own and the newest of its stream so far.
    #[inline(always)]
    pub fn observe(&mut self, offset: i64, key: &[u8], value: Option<&[u8]>) -> Option<u64> {
        self.add(offset, self.identity.read(key, value))
    }

    /// Like [`Self::observe`], for a record that lacks one of the Kafka headers that the run sends. Markers have none.
    #[cold]
    pub fn observe_stripped(&mut self, offset: i64, key: &[u8], value: Option<&[u8]>) -> Option<u64> {
        match self.identity.read(key, value) {
            Reading::Own(header) if header.stream.writer_id != WriterId::MARKER => {
                self.add(offset, Reading::Damaged(header))
            }
            other => self.add(offset, other),
        }
    }

    #[inline(always)]
    fn add(&mut self, offset: i64, reading: Reading) -> Option<u64> {
        let is_next_offset = offset == self.since_seek.end;
        if offset < self.since_seek.end {
            self.add_passed(offset);
            return None;
        }
        self.since_seek.end = offset + 1;
        match reading {
            Reading::Own(header) => match &mut self.pending {
                Some(range)
                    if is_next_offset && range.stream == header.stream && range.sequences.end == header.sequence =>
                {
                    range.sequences.end += 1;
                    (header.sequence >= range.new_from).then_some(header.due_us)
                }
                _ => self.start_range(offset, header),
            },
            other => {
                self.add_other(offset, other);
                None
            }
        }
    }

    /// Adds a batch that fails its CRC or cannot be decoded.
    pub fn observe_unreadable(&mut self, offsets: Range<i64>, broker: i32, problem: &str) {
        self.reach(offsets.end);
        self.first_unreadable.get_or_insert_with(|| (broker, problem.to_owned()));
        self.store(|scan| {
            scan.unreadable.insert(offsets.clone());
            scan.damaged.insert(offsets);
        });
    }

    /// Notes that the log has no more records to deliver below this offset.
    pub fn reach(&mut self, offset: i64) {
        if offset > self.since_seek.end {
            self.end_range();
            self.since_seek.end = offset;
        }
    }

    /// Continues from another offset. The offsets in between do not count as covered.
    pub fn seek(&mut self, offset: i64) {
        self.flush();
        self.since_seek = offset..offset;
    }

    /// Notes that retention has removed everything below this offset.
    pub fn expire_below(&mut self, offset: i64) {
        self.seek(offset);
        self.expired_below = Some(offset);
    }

    /// Notes that everything below this offset is gone, and that retention cannot explain it.
    pub fn delete_below(&mut self, offset: i64) {
        self.reach(offset);
        self.deleted_below = Some(offset);
    }

    /// Starts again after the log was truncated. Offsets that the read had passed may now hold other records.
    pub fn rewind(&mut self, offset: i64) {
        self.seek(offset);
        self.covered.clear();
        self.was_rewound = true;
    }

    /// Remembers the records seen so far. The audit must find all of them before any marker that it writes from now on.
    pub fn snapshot_seen(&mut self) {
        self.flush();
        for stream in self.streams.values_mut() {
            stream.seen_before_marker = stream.seen.clone();
        }
    }

    /// Brings the range sets up to date.
    pub(super) fn flush(&mut self) {
        self.end_range();
        if !self.since_seek.is_empty() {
            self.covered.insert(self.since_seek.clone());
        }
    }

    #[cold]
    fn start_range(&mut self, first_offset: i64, Header { stream, sequence, due_us }: Header) -> Option<u64> {
        self.end_range();
        if stream.writer_id == WriterId::MARKER {
            let newest = self.markers.entry(stream.partition).or_default();
            *newest = sequence.max(*newest);
            return None;
        }
        let new_from = self.streams.get(&stream).map_or(0, |stream| stream.next_sequence);
        self.pending = Some(PendingRange { stream, sequences: sequence..sequence + 1, first_offset, new_from });
        (sequence >= new_from).then_some(due_us)
    }

    fn end_range(&mut self) {
        let Some(PendingRange { stream, sequences, first_offset, .. }) = self.pending.take() else { return };
        self.store(|scan| {
            let sent = scan.sent.as_ref().map_or(u64::MAX, |sent| sent.get(&stream).copied().unwrap_or(0));
            let stream = scan.streams.entry(stream).or_default();
            stream.add(&sequences, first_offset, sent, scan.bounds.spans);
            if scan.requires_commit {
                stream.note_premature(&sequences);
            }
        });
    }

    /// Adds a record whose offset the read had passed already.
    #[cold]
    fn add_passed(&mut self, offset: i64) {
        self.store(|scan| scan.went_back.insert(offset..offset + 1));
    }

    /// Adds a record that is not an intact record of this run.
    #[cold]
    fn add_other(&mut self, offset: i64, reading: Reading) {
        self.end_range();
        match reading {
            Reading::Damaged(Header { stream, sequence, .. }) => self.store(|scan| {
                scan.damaged.insert(offset..offset + 1);
                scan.streams.entry(stream).or_default().damaged.insert(sequence..sequence + 1);
            }),
            Reading::Unrecognised => {
                self.foreign += 1;
                // Foreign records do not count toward the limit on anomalies. Once this set is full, the run's own
                // unrecognisable records are reported as lost, not as corrupted.
                if self.unrecognised.len() < self.bounds.spans {
                    self.unrecognised.insert(offset..offset + 1);
                }
            }
            Reading::OtherTest => self.foreign += 1,
            Reading::Tombstone | Reading::Own(_) => {}
        }
    }

    /// Applies a change to the range sets, unless they have overflowed.
    fn store(&mut self, change: impl FnOnce(&mut Self)) {
        if self.overflowed {
            return;
        }
        change(self);
        let in_streams: usize = self.streams.values().map(StreamScan::stored_ranges).sum();
        self.overflowed = self.damaged.len() + self.went_back.len() + in_streams > self.bounds.anomalies;
    }
}
