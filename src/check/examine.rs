//! Compares what was acknowledged, what the live read met and what the audit met.

use std::collections::BTreeMap;

use super::{
    Ledger, Scan,
    ledger::StreamLedger,
    placement::{Piece, Placement},
    ranges::{self, Offsets, Sequences, count, minus},
    record::Stream,
    scan::Trace,
    tally::Tally,
};
use crate::api::{Reason, Records, Violation};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    pub records: Records,
    pub partitions: Vec<PartitionFindings>,
    /// Gravest first. Each is proved, even if the audit did not finish.
    pub violations: Vec<Violation>,
    pub losses: Vec<Loss>,
    /// Values that compaction has removed.
    pub compacted_away: u64,
    /// Some anomalies were not kept, so nothing is known to be absent.
    pub overflowed: bool,
}

/// Consecutive records that are lost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loss {
    pub partition: i32,
    pub count: u64,
    /// About when the first was acknowledged, and not later.
    pub at: jiff::Timestamp,
}

impl Findings {
    /// Adds what the same audit shows beside another live read. What both show counts once.
    pub fn or(mut self, other: Self) -> Self {
        self.violations.extend(other.violations);
        self.violations.sort_by_key(|it| (it.invariant.severity(), it.partition, std::cmp::Reverse(it.count)));
        self.violations.dedup_by_key(|it| (it.invariant, it.partition));
        let corruption = self.violations.iter().filter(|it| it.invariant == Reason::Corruption);
        self.records.corrupted = corruption.filter_map(|it| it.count).sum();
        self.partitions
            .iter_mut()
            .zip(other.partitions)
            .for_each(|(mine, theirs)| mine.missing = mine.missing.max(theirs.missing));
        Self { overflowed: self.overflowed || other.overflowed, ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PartitionFindings {
    pub acked: u64,
    pub verified: u64,
    /// Records that should be there and were not found, with no marker yet to show that they are not merely late.
    pub missing: u64,
}

/// What is legal in this run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Other people write to the topic, so an unrecognised record at one of our offsets may be theirs.
    pub strangers: bool,
    /// Records may be gone because newer ones have their keys. The shadow model decides whether they were.
    pub compacted: bool,
    /// The run has transactions, and the live read does not wait for them.
    pub dirty_live_read: bool,
    /// Which round of auditing this is, and so which marker counts.
    pub round: u64,
}

/// `audit` and `live` hold a scan for each partition.
pub fn examine(ledger: &Ledger, audit: &mut [Scan], live: &mut [Scan], rules: Rules) -> Findings {
    audit.iter_mut().chain(live.iter_mut()).for_each(Scan::settle);
    let overflowed = audit.iter().chain(live.iter()).any(|scan| scan.overflowed);
    let mut findings = Findings { overflowed: overflowed || ledger.overflowed(), ..Findings::default() };
    let (strays, owed, none) = (strays(audit), committed_after_all(ledger, audit), Sequences::new());
    for (partition, ((accounts, audit), live)) in (0..).zip(ledger.partitions.iter().zip(&*audit).zip(&*live)) {
        let held = if rules.compacted && !overflowed { held_offsets(audit) } else { Offsets::new() };
        let unattributed_damage = ranges::count_offsets(&audit.unreadable);
        let mut case =
            Case { partition, audit, live, rules, overflowed, held, unattributed_damage, tally: Tally::default() };
        let streams = accounts.iter().map(|(&writer_id, account)| (Stream { writer_id, partition }, account));
        let mut is_truncated = false;
        for (stream, account) in streams.clone() {
            let strays = strays.get(&stream).unwrap_or(&none);
            is_truncated |= case.compare(stream, account, strays, owed.get(&stream).unwrap_or(&none));
        }
        // Where the log was truncated, the live read passed offsets that now hold other records, of any producer. And
        // replicas compact on their own, so the audit's may still have what the live read's had removed.
        if !is_truncated && !overflowed && !rules.compacted {
            streams.for_each(|(stream, account)| case.check_skipped(stream, account));
        }
        case.check_reads(ledger);
        case.tally.add_to(&mut findings, partition);
    }
    findings.violations.sort_by_key(|violation| (violation.invariant.severity(), violation.partition));
    findings
}

/// Whether an audit in progress has passed the offset of an acknowledged record without meeting it.
pub fn passed_over(ledger: &Ledger, audit: &mut [Scan]) -> bool {
    (0..).zip(ledger.partitions.iter().zip(audit)).any(|(partition, (accounts, scan))| {
        scan.settle();
        accounts.iter().any(|(&writer_id, account)| {
            let seen = scan.traces.get(&Stream { writer_id, partition }).map(|trace| &trace.seen);
            let absent = minus(&account.acked, seen.unwrap_or(&Sequences::new()));
            !located_in(&absent, &account.placement, &scan.covered).is_empty()
        })
    })
}

/// The records of every transaction in doubt of which the audit found any.
fn committed_after_all(ledger: &Ledger, audit: &[Scan]) -> BTreeMap<Stream, Sequences> {
    let found = |(stream, sequences): &(Stream, _)| {
        audit[stream.partition as usize].traces.get(stream).is_some_and(|trace| trace.seen.overlaps(sequences))
    };
    let mut owed = BTreeMap::<_, Sequences>::new();
    for (stream, sequences) in ledger.in_doubt.iter().filter(|parts| parts.iter().any(found)).flatten() {
        owed.entry(*stream).or_default().insert(sequences.clone());
    }
    owed
}

/// Each stream's records that the audit found in other partitions.
fn strays(audit: &[Scan]) -> BTreeMap<Stream, Sequences> {
    let mut strays = BTreeMap::<_, Sequences>::new();
    for (partition, scan) in (0..).zip(audit) {
        for (stream, trace) in scan.traces.iter().filter(|(stream, _)| stream.partition != partition) {
            strays.entry(*stream).or_default().extend(trace.seen.iter().cloned());
        }
    }
    strays
}

/// The offsets at which the read is certain to have met one of the run's records.
fn held_offsets(scan: &Scan) -> Offsets {
    let pieces = scan.traces.values().flat_map(|trace| trace.placement.locate(&trace.seen));
    pieces.filter(|piece| piece.exact).map(|piece| piece.offsets).collect()
}

/// One partition under examination.
struct Case<'a> {
    partition: i32,
    audit: &'a Scan,
    live: &'a Scan,
    rules: Rules,
    overflowed: bool,
    /// The audit's [`held_offsets`], where they can tell loss from compaction.
    held: Offsets,
    /// How many records with no known offset the unreadable batches can still account for.
    unattributed_damage: u64,
    tally: Tally,
}

impl Case<'_> {
    /// `owed` are records in doubt whose transaction is known to have committed. Returns whether any record that
    /// should be there is not.
    fn compare(&mut self, stream: Stream, account: &StreamLedger, strays: &Sequences, owed: &Sequences) -> bool {
        let nothing = Trace::default();
        let audit = self.audit.traces.get(&stream).unwrap_or(&nothing);
        let live = self.live.traces.get(&stream).unwrap_or(&nothing);
        let (acked, aborted, verified) =
            (count(&account.acked), count(&account.aborted), count(&(&account.acked & &audit.seen)));
        let unknown = account.sent - acked - aborted;
        self.tally.records += Records { sent: account.sent, acked, aborted, unknown, verified, ..Records::default() };

        let found = &audit.seen | strays;
        let lacks_records = if self.rules.compacted {
            self.check_compacted(stream, account, &found);
            false
        } else {
            self.check_presence(account, (audit, live), &found, owed)
        };

        let read = if self.rules.dirty_live_read { audit.seen.clone() } else { &audit.seen | &live.seen };
        self.tally.accuse(Reason::AbortedRead, &(&read & &account.aborted), &account.placement);
        let premature = minus(&(&live.premature & &sent(account)), &account.aborted);
        self.tally.accuse(Reason::UncommittedRead, &premature, &live.placement);

        self.tally.add_copies(&audit.copies, account);
        // A send that failed promises no order.
        self.tally.accuse(Reason::Reordering, &(&audit.late & &account.acked), &audit.placement);

        // A retried record's acknowledgement may name any of its copies.
        let single = minus(&audit.seen, &audit.repeated);
        // A dirty read may have met an aborted copy first.
        let first_seen = if self.rules.dirty_live_read { &nothing.placement } else { &live.placement };
        let moved = &moved(&single, &account.placement, audit) | &moved(&single, first_seen, audit);
        self.tally.accuse(Reason::InconsistentOffsets, &moved, &audit.placement);

        let damaged =
            &located_in(&account.acked, &account.placement, &self.audit.damaged) | &(&audit.claimed & &account.acked);
        for (invariant, records) in [
            (Reason::AbortedRead, &(&read & &account.aborted)),
            (Reason::UncommittedRead, &premature),
            (Reason::Duplicates, &minus(&audit.repeated, &account.resent)),
            (Reason::Reordering, &(&audit.late & &account.acked)),
            (Reason::InconsistentOffsets, &moved),
            (Reason::Corruption, &damaged),
        ] {
            self.tally.trace(invariant, records, account);
        }
        lacks_records
    }

    fn check_skipped(&mut self, stream: Stream, account: &StreamLedger) {
        let Some(audit) = self.audit.traces.get(&stream) else { return };
        let mut unseen = minus(&audit.seen, &audit.repeated);
        if let Some(live) = self.live.traces.get(&stream) {
            unseen = minus(&unseen, &live.seen);
        }
        let skipped = located_in(&unseen, &audit.placement, &minus(&self.live.covered, &self.live.damaged));
        self.tally.accuse(Reason::SkippedRecords, &skipped, &audit.placement);
        self.tally.trace(Reason::SkippedRecords, &skipped, account);
    }

    /// Compaction leaves an offset empty. One that holds another record was cut back and written again.
    fn check_compacted(&mut self, stream: Stream, account: &StreamLedger, found: &Sequences) {
        let absent = minus(&account.acked, found);
        let lost = located_in(&absent, &account.placement, &self.held);
        self.tally.add_loss(self.partition, &lost, account);
        let superseded = count(&absent) - count(&lost);
        self.tally.records.superseded += superseded;
        self.tally.compacted_away += if stream.writer_id.deletes() { 0 } else { superseded };
    }

    /// Returns whether any record that should be there is not.
    fn check_presence(
        &mut self,
        account: &StreamLedger,
        (audit, live): (&Trace, &Trace),
        found: &Sequences,
        owed: &Sequences,
    ) -> bool {
        let (missing, expired) = self.unexplained(&minus(&account.acked, found), &account.placement, audit);
        self.tally.records.expired += expired;
        let (torn, _) = self.unexplained(&minus(owed, found), &account.placement, audit);
        let unknown = minus(&minus(&minus(&sent(account), &account.acked), &account.aborted), owed);
        let witnessed = if self.rules.dirty_live_read { Sequences::new() } else { &live.witnessed & &unknown };
        let (vanished, _) = self.unexplained(&minus(&witnessed, found), &live.placement, audit);
        let absent = count(&missing) + count(&torn) + count(&vanished);
        if self.audit.marked(self.rules.round) && !self.overflowed {
            self.tally.add_loss(self.partition, &missing, account);
            self.tally.trace(Reason::TornTransaction, &torn, account);
            self.tally.accuse(Reason::TornTransaction, &torn, &account.placement);
            self.tally.accuse(Reason::VanishedRecords, &vanished, &live.placement);
        } else {
            self.tally.missing += absent;
        }
        absent > 0
    }

    /// Of records that the audit did not find: those that neither damage nor retention explains, and how many
    /// retention does.
    fn unexplained(&mut self, absent: &Sequences, placement: &Placement, audit: &Trace) -> (Sequences, u64) {
        let mut rest = minus(absent, &audit.claimed);
        rest = minus(&rest, &located_in(&rest, placement, &self.audit.damaged));
        // A processor's output has no acknowledged offsets, so only the count shows what an unreadable batch holds.
        if placement.locate(&rest).next().is_none() && count(&rest) <= self.unattributed_damage {
            self.unattributed_damage -= count(&rest);
            rest.clear();
        }
        if !self.rules.strangers {
            let wrecked = located_in(&rest, placement, &self.audit.unrecognised);
            self.tally.wrecked.extend(placement.locate(&wrecked).map(|piece| piece.offsets));
            rest = minus(&rest, &wrecked);
        }
        let Some(log_start) = self.audit.expired_below else { return (rest, 0) };
        let kept = located_in(&rest, placement, &std::iter::once(log_start..i64::MAX).collect());
        let expired = count(&rest) - count(&kept);
        (kept, expired)
    }

    /// What either read can show to be wrong on its own.
    fn check_reads(&mut self, ledger: &Ledger) {
        let (audit, live) = (self.audit, self.live);
        let damaged = &(&audit.damaged | &live.damaged) | &self.tally.wrecked;
        self.tally.point_at(Reason::Corruption, &damaged);
        self.tally.explain_unreadable(&[audit, live]);
        self.tally.explain_resends(ledger.new_epoch.as_deref());
        if let Some(start) = audit.deleted_below {
            let detail = format!("the log starts at offset {start}, which retention cannot explain");
            self.tally.explain(Reason::DataLoss, None, detail);
        }
        self.tally.point_at(Reason::ReadWentBack, &(&audit.went_back | &live.went_back));
        self.tally.records.foreign = audit.foreign - ranges::count_offsets(&self.tally.wrecked).min(audit.foreign);

        let audited = audit.traces.iter().map(|(stream, trace)| (stream, trace, trace.seen.clone()));
        let only_live = live.traces.iter().map(|(stream, trace)| match audit.traces.get(stream) {
            Some(audited) => (stream, trace, minus(&trace.seen, &audited.seen)),
            None => (stream, trace, trace.seen.clone()),
        });
        for (stream, trace, seen) in audited.chain(only_live) {
            let lanes = usize::try_from(stream.partition).ok().and_then(|partition| ledger.partitions.get(partition));
            let sent = lanes.and_then(|lanes| lanes.get(&stream.writer_id)).map(sent).unwrap_or_default();
            self.tally.accuse(Reason::PhantomRecords, &minus(&seen, &sent), &trace.placement);
            if stream.partition != self.partition {
                self.tally.accuse(Reason::WrongPartition, &(&seen & &sent), &trace.placement);
            }
        }
    }
}

pub(super) fn sent(account: &StreamLedger) -> Sequences {
    (account.sent > 0).then_some(0..account.sent).into_iter().collect()
}

/// Those of the records that are certainly at one of these offsets.
pub(super) fn located_in(records: &Sequences, placement: &Placement, offsets: &Offsets) -> Sequences {
    let located = |piece: Piece| match piece.exact {
        true => ranges::within(offsets, &piece.offsets).map(|there| piece.sequences_at(there)).collect(),
        false if offsets.gaps(&piece.offsets).next().is_none() => vec![piece.sequences],
        false => Vec::new(),
    };
    placement.locate(records).flat_map(located).collect()
}

/// Those of the records that the audit found elsewhere than they were `before`.
pub(super) fn moved(records: &Sequences, before: &Placement, audit: &Trace) -> Sequences {
    let now = audit.placement.locate(records);
    let pairs = now
        .flat_map(|now| before.pieces(now.sequences))
        .flat_map(|before| audit.placement.pieces(before.sequences.clone()).map(move |now| (before.clone(), now)));
    pairs.filter(|(before, now)| before.contradicts(now)).map(|(_, now)| now.sequences).collect()
}
