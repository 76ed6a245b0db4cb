//! The rules for one partition: what was sent, against what the audit and the consumer read.
//!
//! - An absent record is lost only after the audit has read a marker, and only if no scan has overflowed. Until then it
//!   is missing. In a compacted topic, it is lost only if its offset holds another record.
//! - A record that is corrupted, expired or in the wrong partition is not also lost.

use std::{collections::BTreeMap, ops::Range};

use super::{
    invariant::Invariant,
    ledger::{Ledger, StreamLedger},
    placement::{PlacedRange, Placement},
    ranges::{Offsets, Sequences, count, count_offsets, minus, set_of},
    record::Stream,
    scan::Scan,
    stream_scan::StreamScan,
    tally::Tally,
};
use crate::api::Records;

/// What is legal in this run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Other applications write to the topic, so an unrecognised record at one of the run's offsets may be theirs.
    pub foreign_writers: bool,
    /// A record may be gone because a newer record has its key. The shadow model checks which values must remain.
    pub compacted: bool,
    /// The run has transactions, and the consumer uses `read_uncommitted`.
    pub read_uncommitted: bool,
    /// The audit round, which says which marker counts.
    pub round: u64,
}

/// What the check of one partition needs to know about the whole topic.
pub(super) struct TopicFacts<'a> {
    pub ledger: &'a Ledger,
    pub scans_overflowed: bool,
    /// Records that the audit found in the wrong partition.
    pub misrouted: BTreeMap<Stream, Sequences>,
    /// Records of unknown outcome whose transaction must have committed, because the audit found part of it.
    pub proved_committed: BTreeMap<Stream, Sequences>,
}

/// One stream as it was sent, and as each read found it in this partition.
#[derive(Clone, Copy)]
struct StreamView<'a> {
    id: Stream,
    sends: &'a StreamLedger,
    audited: &'a StreamScan,
    consumed: &'a StreamScan,
}

pub(super) struct PartitionCheck<'a> {
    topic: &'a TopicFacts<'a>,
    partition: i32,
    audit: &'a Scan,
    consumer: &'a Scan,
    rules: Rules,
    /// How many more records with no known offset the unreadable batches can account for.
    unattributed_damage: u64,
    /// Offsets at which one of the run's records should be, and at which the audit found an unrecognisable record.
    unrecognisable: Offsets,
    /// Whether a record that should be in the log is absent with no explanation.
    may_be_truncated: bool,
    tally: Tally,
}

impl<'a> PartitionCheck<'a> {
    pub fn new(topic: &'a TopicFacts<'a>, partition: i32, audit: &'a Scan, consumer: &'a Scan, rules: Rules) -> Self {
        Self {
            topic,
            partition,
            audit,
            consumer,
            rules,
            unattributed_damage: count_offsets(&audit.unreadable),
            unrecognisable: Offsets::new(),
            may_be_truncated: false,
            tally: Tally::default(),
        }
    }

    pub fn run(mut self) -> Tally {
        let nothing_found = StreamScan::default();
        let streams = self.topic.ledger.streams(self.partition).map(|(id, sends)| StreamView {
            id,
            sends,
            audited: self.audit.streams.get(&id).unwrap_or(&nothing_found),
            consumed: self.consumer.streams.get(&id).unwrap_or(&nothing_found),
        });
        let streams: Vec<_> = streams.collect();
        let cleaned = self.cleaned_offsets();

        for &stream in &streams {
            self.count_records(stream);
            self.check_isolation(stream);
            let surviving_copies = self.surviving_copies(stream, &cleaned);
            self.check_duplicates_and_order(stream, &surviving_copies);
            self.check_compacted_duplicates(stream, &surviving_copies);
            self.check_offsets(stream, &surviving_copies);
            self.note_damage_ack(stream);
        }
        if self.rules.compacted {
            // Skipped records are not checked. Each replica compacts on its own, so the replica that the audit read may
            // still have records that the consumer's replica had removed.
            self.check_compacted(&streams);
        } else {
            streams.iter().for_each(|&stream| self.check_presence(stream));
            // After a truncation, offsets that the consumer has passed may hold new records, from any producer.
            if !self.may_be_truncated && !self.topic.scans_overflowed {
                streams.iter().for_each(|&stream| self.check_skipped(stream));
            }
        }
        self.check_scans();
        self.check_origins();
        self.tally
    }

    /// Adds records that violate an invariant, with their offsets and their acknowledgement.
    fn report(&mut self, invariant: Invariant, records: &Sequences, placement: &Placement, sends: &StreamLedger) {
        self.tally.add_records(invariant, records, placement);
        self.tally.note_ack(invariant, records, sends);
    }

    fn count_records(&mut self, StreamView { sends, audited, .. }: StreamView) {
        let acked = count(&sends.acked);
        let aborted = count(&sends.aborted);
        let unknown = sends.sent - acked - aborted;
        let verified = count(&(&sends.acked & &audited.seen));
        self.tally.records += Records { sent: sends.sent, acked, aborted, unknown, verified, ..Records::default() };
    }

    fn check_isolation(&mut self, StreamView { sends, audited, consumed, .. }: StreamView) {
        let mut aborted = &audited.seen & &sends.aborted;
        if !self.rules.read_uncommitted {
            aborted = &aborted | &(&consumed.seen & &sends.aborted);
        }
        // A send that was never acknowledged has an offset only where it was read.
        let was_acknowledged = sends.placement.locate(&aborted).next().is_some();
        let placement = if was_acknowledged { &sends.placement } else { &audited.placement };
        self.report(Invariant::AbortedRead, &aborted, placement, sends);

        let uncommitted = minus(&(&consumed.premature & &sends.sent_sequences()), &sends.aborted);
        self.report(Invariant::UncommittedRead, &uncommitted, &consumed.placement, sends);
    }

    /// The offsets whose records retention or compaction may have removed before the audit came.
    fn cleaned_offsets(&self) -> Offsets {
        let mut cleaned = set_of(0..self.audit.expired_below.unwrap_or(0));
        if self.rules.compacted && !self.topic.scans_overflowed {
            cleaned = &cleaned | &minus(&self.audit.covered, &occupied_offsets(self.audit));
        }
        cleaned
    }

    /// Records that the audit found once, and that were acknowledged or consumed at another offset that has been
    /// cleaned since. They have not moved: they were written twice, and one copy is gone. That is usually the first,
    /// but compaction can remove the second while the audit is between the two.
    fn surviving_copies(
        &self,
        StreamView { sends, audited, consumed, .. }: StreamView,
        cleaned: &Offsets,
    ) -> Sequences {
        // A `read_uncommitted` consumer may have seen an aborted copy first.
        let consumed = Some(&consumed.placement).filter(|_| !self.rules.read_uncommitted);
        let mut copies = Sequences::new();
        for other in consumed.into_iter().chain([&sends.placement]) {
            copies = &copies | &audited.placement.moved_from(other, &other.located_in(&audited.seen_once(), cleaned));
        }
        copies
    }

    fn check_duplicates_and_order(
        &mut self,
        StreamView { sends, audited, .. }: StreamView,
        surviving_copies: &Sequences,
    ) {
        self.tally.add_copies(&audited.copies, sends);
        self.tally.note_ack(Invariant::Duplicates, &minus(&audited.repeated, &sends.resent), sends);
        self.report(Invariant::Duplicates, &minus(surviving_copies, &sends.resent), &audited.placement, sends);
        self.tally.add_records(Invariant::ClientResent, &(surviving_copies & &sends.resent), &audited.placement);
        // Kafka promises no order for a send that failed.
        let mut late = minus(&(&audited.late & &sends.acked), surviving_copies);
        if self.rules.compacted {
            // The first copy of a record that the client sent again may have been compacted before anyone read it.
            late = minus(&late, &sends.resent);
        }
        self.report(Invariant::Reordering, &late, &audited.placement, sends);
    }

    /// Duplicates that only the consumer saw, since compaction removed the copies before the audit.
    fn check_compacted_duplicates(&mut self, stream: StreamView, surviving_copies: &Sequences) {
        if !self.rules.compacted || self.consumer.was_rewound {
            return;
        }
        let StreamView { sends, audited, consumed, .. } = stream;
        let counted = &audited.repeated | surviving_copies;
        let uncounted = consumed.copies.iter().flat_map(|copy| {
            let part = |sequences: Range<u64>| PlacedRange {
                offsets: copy.offsets_of(sequences.clone()),
                sequences,
                exact: true,
            };
            counted.gaps(&copy.sequences).map(part)
        });
        self.tally.add_copies(&uncounted.collect::<Vec<_>>(), sends);
    }

    fn check_offsets(&mut self, StreamView { sends, audited, consumed, .. }: StreamView, surviving_copies: &Sequences) {
        // Duplicates are left out, because the acknowledgement may name any of the copies.
        let unique = minus(&audited.seen_once(), surviving_copies);
        let mut moved = audited.placement.moved_from(&sends.placement, &unique);
        if !self.audit.marked(self.rules.round) {
            // The acknowledgement may name a second copy that still lies above the high watermark.
            let unread = sends.placement.located_in(&moved, &set_of(self.audit.position()..i64::MAX));
            self.tally.missing += count(&unread);
            moved = minus(&moved, &unread);
        }
        // A `read_uncommitted` consumer may have seen an aborted copy first.
        if !self.rules.read_uncommitted {
            moved = &moved | &audited.placement.moved_from(&consumed.placement, &unique);
        }
        self.report(Invariant::InconsistentOffsets, &moved, &audited.placement, sends);
    }

    /// Corruption is counted by offset, in [`Self::check_scans`]. This only finds the acknowledgement to report with it.
    fn note_damage_ack(&mut self, StreamView { sends, audited, .. }: StreamView) {
        let by_offset = sends.placement.located_in(&sends.acked, &self.audit.damaged);
        let by_header = &audited.damaged & &sends.acked;
        self.tally.note_ack(Invariant::Corruption, &(&by_offset | &by_header), sends);
    }

    /// The stream's records that the audit found in any partition.
    fn found_anywhere(&self, stream: StreamView) -> Sequences {
        match self.topic.misrouted.get(&stream.id) {
            Some(misrouted) => &stream.audited.seen | misrouted,
            None => stream.audited.seen.clone(),
        }
    }

    /// Compaction leaves an offset empty. If the offset holds another record, the log was truncated and written again.
    fn check_compacted(&mut self, streams: &[StreamView]) {
        let occupied = if self.topic.scans_overflowed { Offsets::new() } else { occupied_offsets(self.audit) };
        for &stream in streams {
            let absent = minus(&stream.sends.acked, &self.found_anywhere(stream));
            let lost = stream.sends.placement.located_in(&absent, &occupied);
            self.tally.add_loss(self.partition, &lost, stream.sends);
            let superseded = count(&absent) - count(&lost);
            self.tally.records.superseded += superseded;
            if !stream.id.writer_id.deletes() {
                self.tally.compacted_away += superseded;
            }
        }
    }

    /// A record must be in the log if it was acknowledged, if its transaction committed, or if it was consumed.
    fn check_presence(&mut self, stream: StreamView) {
        let StreamView { id, sends, audited, consumed } = stream;
        let found = self.found_anywhere(stream);
        let committed = self.topic.proved_committed.get(&id).cloned().unwrap_or_default();

        let undamaged = self.without_damaged(&minus(&sends.acked, &found), &sends.placement, audited);
        let lost = self.without_expired(&undamaged, &sends.placement);
        self.tally.records.expired += count(&undamaged) - count(&lost);

        let undamaged = self.without_damaged(&minus(&committed, &found), &sends.placement, audited);
        let torn = self.without_expired(&undamaged, &sends.placement);

        let mut vanished = Sequences::new();
        if !self.rules.read_uncommitted {
            let decided = &(&sends.acked | &sends.aborted) | &committed;
            let only_consumed = &consumed.seen_before_marker & &minus(&sends.sent_sequences(), &decided);
            let undamaged = self.without_damaged(&minus(&only_consumed, &found), &consumed.placement, audited);
            vanished = self.without_expired(&undamaged, &consumed.placement);
        }

        let absent = count(&lost) + count(&torn) + count(&vanished);
        self.may_be_truncated |= absent > 0;
        if self.audit.marked(self.rules.round) && !self.topic.scans_overflowed {
            self.tally.add_loss(self.partition, &lost, sends);
            self.report(Invariant::TornTransaction, &torn, &sends.placement, sends);
            self.tally.add_records(Invariant::VanishedRecords, &vanished, &consumed.placement);
        } else {
            self.tally.missing += absent;
        }
    }

    /// Removes the absent records that are in the log but damaged. They are reported as corrupted.
    fn without_damaged(&mut self, absent: &Sequences, placement: &Placement, audited: &StreamScan) -> Sequences {
        let mut rest = minus(absent, &audited.damaged);
        rest = minus(&rest, &placement.located_in(&rest, &self.audit.damaged));
        // A processor's output has no acknowledged offsets, so only the count shows what an unreadable batch holds.
        let has_no_offsets = placement.locate(&rest).next().is_none();
        if has_no_offsets && count(&rest) <= self.unattributed_damage {
            self.unattributed_damage -= count(&rest);
            rest.clear();
        }
        if !self.rules.foreign_writers {
            let unrecognisable = placement.located_in(&rest, &self.audit.unrecognised);
            self.unrecognisable.extend(placement.locate(&unrecognisable).map(|placed| placed.offsets));
            rest = minus(&rest, &unrecognisable);
        }
        rest
    }

    /// Removes the absent records that retention may have deleted, which includes those with no known offset.
    fn without_expired(&self, absent: &Sequences, placement: &Placement) -> Sequences {
        match self.audit.expired_below {
            Some(log_start) => placement.located_in(absent, &set_of(log_start..i64::MAX)),
            None => absent.clone(),
        }
    }

    fn check_skipped(&mut self, StreamView { sends, audited, consumed, .. }: StreamView) {
        let not_consumed = minus(&audited.seen_once(), &consumed.seen);
        let skipped = audited.placement.located_in(&not_consumed, &self.consumer.read_intact());
        self.report(Invariant::SkippedRecords, &skipped, &audited.placement, sends);
    }

    /// Reports what the two scans show without a comparison, and adds the details to the violations.
    fn check_scans(&mut self) {
        let Self { topic, audit, consumer, unrecognisable, tally, .. } = self;
        tally.add_offsets(Invariant::Corruption, &(&(&audit.damaged | &consumer.damaged) | &*unrecognisable));
        tally.add_offsets(Invariant::ReadWentBack, &(&audit.went_back | &consumer.went_back));
        tally.records.foreign = audit.foreign.saturating_sub(count_offsets(unrecognisable));

        tally.explain_unreadable(&[*audit, *consumer]);
        tally.explain_resends(topic.ledger.new_epoch.as_deref());
        if let Some(start) = audit.deleted_below {
            let detail = format!("the log starts at offset {start}, which retention cannot explain");
            tally.explain(Invariant::DataLoss, None, detail);
        }
    }

    /// Every record that was read here must have been sent, and sent to this partition.
    fn check_origins(&mut self) {
        for (&stream, audited) in &self.audit.streams {
            self.check_origin(stream, &audited.seen, &audited.placement);
        }
        for (&stream, consumed) in &self.consumer.streams {
            let only_consumed = match self.audit.streams.get(&stream) {
                Some(audited) => minus(&consumed.seen, &audited.seen),
                None => consumed.seen.clone(),
            };
            self.check_origin(stream, &only_consumed, &consumed.placement);
        }
    }

    fn check_origin(&mut self, stream: Stream, seen: &Sequences, placement: &Placement) {
        let sent = self.topic.ledger.stream(stream).map(StreamLedger::sent_sequences).unwrap_or_default();
        self.tally.add_records(Invariant::PhantomRecords, &minus(seen, &sent), placement);
        if stream.partition != self.partition {
            self.tally.add_records(Invariant::WrongPartition, &(seen & &sent), placement);
        }
    }
}

/// The offsets at which the scan is certain to have found one of the run's records.
fn occupied_offsets(scan: &Scan) -> Offsets {
    let placed = scan.streams.values().flat_map(|stream| stream.placement.locate(&stream.seen));
    placed.filter(|placed| placed.exact).map(|placed| placed.offsets).collect()
}
