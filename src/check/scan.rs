//! What one read of one partition met.
//!
//! A record that continues the one before it costs a checksum and one comparison. The sets change only where
//! such a run of records breaks.

use std::{collections::BTreeMap, ops::Range};

use super::{
    Bounds, Ledger,
    placement::{Piece, Placement},
    ranges::{self, Offsets, Sequences},
    record::{Header, Reading, RunIdentity, Stream, WriterId},
};

/// What the read met of one stream.
#[derive(Clone, Debug, Default)]
pub(super) struct Trace {
    pub seen: Sequences,
    /// `seen`, as it stood at the last [`Scan::witness`].
    pub witnessed: Sequences,
    /// Where each record was first seen.
    pub placement: Placement,
    /// Met more than once. In a live read that was rewound, this is mere redelivery.
    pub repeated: Sequences,
    /// The extra copies, and where they lie.
    pub copies: Vec<Piece>,
    /// First seen after a higher sequence.
    pub late: Sequences,
    /// What damaged records claim to be.
    pub claimed: Sequences,
    /// Seen before their commit had been asked for.
    pub premature: Sequences,
    /// Commits have been asked for below this.
    released: u64,
    /// One past the highest sequence seen, of those that were sent.
    high: u64,
    sent: Option<u64>,
}

/// Consecutive sequences at consecutive offsets, not yet entered in the sets.
#[derive(Clone, Debug)]
struct OpenRun {
    stream: Stream,
    sequences: Range<u64>,
    first_offset: i64,
    fresh_from: u64,
}

#[derive(Clone, Debug)]
pub struct Scan {
    author: RunIdentity,
    bounds: Bounds,
    open: Option<OpenRun>,
    /// The offsets passed since the last seek; its end is the next offset expected.
    stretch: Range<i64>,
    pub(super) covered: Offsets,
    pub(super) traces: BTreeMap<Stream, Trace>,
    pub(super) damaged: Offsets,
    /// Those of `damaged` that are in batches that cannot be read at all.
    pub(super) unreadable: Offsets,
    /// The broker that served the first such batch, and what was wrong with it.
    pub(super) first_unreadable: Option<(i32, String)>,
    pub(super) unrecognised: Offsets,
    pub(super) went_back: Offsets,
    pub(super) foreign: u64,
    /// Retention took the offsets below this before they were read.
    pub(super) expired_below: Option<i64>,
    /// The log starts here, higher than retention can explain.
    pub(super) deleted_below: Option<i64>,
    pub(super) overflowed: bool,
    /// The newest marker met, by the partition that it was sent to.
    markers: BTreeMap<i32, u64>,
    /// Whether records may be seen only once they are released.
    gated: bool,
}

impl Scan {
    pub fn new(author: RunIdentity, from: i64, bounds: Bounds) -> Self {
        Self {
            author,
            bounds,
            open: None,
            stretch: from..from,
            covered: Offsets::new(),
            traces: BTreeMap::new(),
            damaged: Offsets::new(),
            unreadable: Offsets::new(),
            first_unreadable: None,
            unrecognised: Offsets::new(),
            went_back: Offsets::new(),
            foreign: 0,
            expired_below: None,
            deleted_below: None,
            overflowed: false,
            markers: BTreeMap::new(),
            gated: false,
        }
    }

    /// Tells the scan how much was sent, so that a record that never was does not make all after it look late.
    pub fn expect(&mut self, ledger: &Ledger, partition: i32) {
        for (&writer_id, account) in &ledger.partitions[partition as usize] {
            self.traces.entry(Stream { writer_id, partition }).or_default().sent = Some(account.sent);
        }
    }

    /// The next offset to read.
    pub fn position(&self) -> i64 {
        self.stretch.end
    }

    /// Whether the read has met the marker of this round of auditing, before which the log is final.
    pub fn marked(&self, round: u64) -> bool {
        self.markers.values().any(|&newest| newest >= round)
    }

    /// Whether it has met a marker that was sent to this partition, wherever that is.
    pub(super) fn has_marker_of(&self, partition: i32) -> bool {
        self.markers.contains_key(&partition)
    }

    /// From now on, a record that is seen before [`Self::release`] has been called for it is a violation.
    pub fn gate(&mut self) {
        self.gated = true;
    }

    /// The commit of the stream's records below `end` is about to be asked for.
    pub fn release(&mut self, stream: Stream, end: u64) {
        // What has been seen so far is judged by the gate as it was.
        self.close_run();
        let released = &mut self.traces.entry(stream).or_default().released;
        *released = end.max(*released);
    }

    /// Takes the next record. For one of the run's own, newer than any before, returns when it was due.
    #[inline]
    pub fn observe(&mut self, offset: i64, key: &[u8], value: Option<&[u8]>) -> Option<u64> {
        self.take(offset, self.author.read(key, value))
    }

    /// The same, for a record that lacks a header which the run's own must have.
    pub fn observe_stripped(&mut self, offset: i64, key: &[u8], value: Option<&[u8]>) -> Option<u64> {
        match self.author.read(key, value) {
            Reading::Own(header) if header.stream.writer_id != WriterId::MARKER => {
                self.take(offset, Reading::Damaged(header))
            }
            other => self.take(offset, other),
        }
    }

    #[inline]
    fn take(&mut self, offset: i64, reading: Reading) -> Option<u64> {
        let in_step = offset == self.stretch.end;
        if offset < self.stretch.end {
            self.note(|scan| scan.went_back.insert(offset..offset + 1));
            return None;
        }
        self.stretch.end = offset + 1;
        match reading {
            Reading::Own(header) => match &mut self.open {
                Some(run) if in_step && run.stream == header.stream && run.sequences.end == header.sequence => {
                    run.sequences.end += 1;
                    (header.sequence >= run.fresh_from).then_some(header.due_us)
                }
                _ => self.open_run(offset, header),
            },
            other => {
                self.observe_other(offset, other);
                None
            }
        }
    }

    /// The next batch fails its CRC or cannot be decoded.
    pub fn observe_unreadable(&mut self, offsets: Range<i64>, broker: i32, problem: &str) {
        self.reach(offsets.end);
        self.first_unreadable.get_or_insert_with(|| (broker, problem.to_owned()));
        self.note(|scan| {
            scan.unreadable.insert(offsets.clone());
            scan.damaged.insert(offsets);
        });
    }

    /// The log holds nothing more to deliver below this offset.
    pub fn reach(&mut self, offset: i64) {
        if offset > self.stretch.end {
            self.close_run();
            self.stretch.end = offset;
        }
    }

    /// The read goes on from another offset, and owes nothing for those that it leaves out.
    pub fn seek(&mut self, offset: i64) {
        self.settle();
        self.stretch = offset..offset;
    }

    /// Retention has taken everything below this offset.
    pub fn expire_below(&mut self, offset: i64) {
        self.seek(offset);
        self.expired_below = Some(offset);
    }

    /// Everything below this offset is gone, and retention cannot explain that.
    pub fn delete_below(&mut self, offset: i64) {
        self.reach(offset);
        self.deleted_below = Some(offset);
    }

    /// The log was cut back, so offsets that were passed may now hold other records.
    pub fn rewind(&mut self, offset: i64) {
        self.seek(offset);
        self.covered.clear();
    }

    /// Notes what has been seen so far. All of it must lie before any marker that is written from now on.
    pub fn witness(&mut self) {
        self.settle();
        self.traces.values_mut().for_each(|trace| trace.witnessed = trace.seen.clone());
    }

    /// Brings the sets up to date.
    pub(super) fn settle(&mut self) {
        self.close_run();
        if !self.stretch.is_empty() {
            self.covered.insert(self.stretch.clone());
        }
    }

    fn open_run(&mut self, first_offset: i64, Header { stream, sequence, due_us }: Header) -> Option<u64> {
        self.close_run();
        if stream.writer_id == WriterId::MARKER {
            let newest = self.markers.entry(stream.partition).or_default();
            *newest = sequence.max(*newest);
            return None;
        }
        let fresh_from = self.traces.get(&stream).map_or(0, |trace| trace.high);
        self.open = Some(OpenRun { stream, sequences: sequence..sequence + 1, first_offset, fresh_from });
        (sequence >= fresh_from).then_some(due_us)
    }

    fn observe_other(&mut self, offset: i64, reading: Reading) {
        self.close_run();
        if let Reading::Damaged(Header { stream, sequence, .. }) = reading {
            return self.note(|scan| {
                scan.damaged.insert(offset..offset + 1);
                scan.traces.entry(stream).or_default().claimed.insert(sequence..sequence + 1);
            });
        }
        self.foreign += u64::from(reading != Reading::Tombstone);
        // Strangers are no anomaly, so they cannot overflow the scan. Past the cap, wrecked records count as lost.
        if reading == Reading::Unrecognised && self.unrecognised.len() < self.bounds.spans {
            self.unrecognised.insert(offset..offset + 1);
        }
    }

    fn close_run(&mut self) {
        let Some(OpenRun { stream, sequences, first_offset, .. }) = self.open.take() else { return };
        let cap = self.bounds.spans;
        self.note(|scan| {
            let trace = scan.traces.entry(stream).or_default();
            let offset = |sequence: u64| first_offset + (sequence - sequences.start) as i64;
            for again in ranges::within(&trace.seen, &sequences) {
                let offsets = offset(again.start)..offset(again.end);
                match trace.copies.last_mut() {
                    Some(last) if (last.sequences.end, last.offsets.end) == (again.start, offsets.start) => {
                        (last.sequences.end, last.offsets.end) = (again.end, offsets.end);
                    }
                    _ => trace.copies.push(Piece { sequences: again.clone(), offsets, exact: true }),
                }
                trace.repeated.insert(again);
            }
            for new in trace.seen.gaps(&sequences).collect::<Vec<_>>() {
                if new.start < trace.high {
                    trace.late.insert(new.start..new.end.min(trace.high));
                }
                trace.placement.insert(new.clone(), offset(new.start), cap);
                trace.seen.insert(new);
            }
            if scan.gated && sequences.end > trace.released {
                trace.premature.insert(sequences.start.max(trace.released)..sequences.end);
            }
            let sent = trace.sent.unwrap_or(u64::MAX);
            if sequences.start < sent {
                trace.high = trace.high.max(sequences.end.min(sent));
            }
        });
    }

    /// Changes the sets, unless they are full.
    fn note(&mut self, change: impl FnOnce(&mut Self)) {
        if self.overflowed {
            return;
        }
        change(self);
        let of_trace = |trace: &Trace| {
            trace.seen.len() + trace.copies.len() + trace.late.len() + trace.claimed.len() + trace.premature.len()
        };
        let kept = self.damaged.len() + self.went_back.len() + self.traces.values().map(of_trace).sum::<usize>();
        self.overflowed = kept > self.bounds.anomalies;
    }
}
