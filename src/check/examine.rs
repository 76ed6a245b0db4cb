//! Compares what was acknowledged, what the live read met and what the audit met.

use std::collections::BTreeMap;

use super::{
    Ledger, Receipt, Scan,
    ledger::Account,
    placement::{Piece, Placement},
    ranges::{self, Offsets, Sequences, count, minus},
    record::Stream,
    scan::Trace,
};
use crate::api::{Reason, Records, Violation, text::counted};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    pub records: Records,
    pub partitions: Vec<PartitionFindings>,
    /// Gravest first. Each is proved, even if the audit did not finish.
    pub violations: Vec<Violation>,
    /// Some anomalies were not kept, so nothing is known to be absent.
    pub overflowed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PartitionFindings {
    pub acked: u64,
    pub verified: u64,
    /// Records that should be there and were not found, with no marker yet to show that they are not merely late.
    pub missing: u64,
}

/// `audit` and `live` hold a scan for each partition. With `strangers`, other people write to the topic, so an
/// unrecognised record at one of our offsets may be theirs.
pub fn examine(ledger: &Ledger, audit: &mut [Scan], live: &mut [Scan], strangers: bool) -> Findings {
    audit.iter_mut().chain(live.iter_mut()).for_each(Scan::settle);
    let overflowed = audit.iter().chain(live.iter()).any(|scan| scan.overflowed);
    let mut findings = Findings { overflowed: overflowed || ledger.overflowed(), ..Findings::default() };
    let strays = strays(audit);
    for (partition, ((accounts, audit), live)) in (0..).zip(ledger.partitions.iter().zip(&*audit).zip(&*live)) {
        let mut case = Case { partition, audit, live, strangers, overflowed, tally: Tally::default() };
        for (&lane, account) in accounts {
            let stream = Stream { lane, partition };
            case.compare(stream, account, strays.get(&stream).unwrap_or(&Sequences::new()));
        }
        case.check_reads(ledger);
        case.tally.add_to(&mut findings, partition);
    }
    findings.violations.sort_by_key(|violation| (violation.invariant, violation.partition));
    findings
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

/// One partition under examination.
struct Case<'a> {
    partition: i32,
    audit: &'a Scan,
    live: &'a Scan,
    strangers: bool,
    overflowed: bool,
    tally: Tally,
}

impl Case<'_> {
    fn compare(&mut self, stream: Stream, account: &Account, strays: &Sequences) {
        let nothing = Trace::default();
        let audit = self.audit.traces.get(&stream).unwrap_or(&nothing);
        let live = self.live.traces.get(&stream).unwrap_or(&nothing);
        let (acked, verified) = (count(&account.acked), &account.acked & &audit.seen);
        let records = &mut self.tally.records;
        records.sent += account.sent;
        records.acked += acked;
        records.unknown += account.sent - acked;
        records.verified += count(&verified);

        let found = &audit.seen | strays;
        let (missing, expired) = self.unexplained(&minus(&account.acked, &found), &account.placement, audit);
        self.tally.records.expired += expired;
        let unacked = minus(&(&live.witnessed & &sent(account)), &account.acked);
        let (vanished, _) = self.unexplained(&minus(&unacked, &found), &live.placement, audit);
        if self.audit.marked() && !self.overflowed {
            let lost = self.tally.accuse(Reason::DataLoss, &missing, &account.placement);
            lost.receipt = lost.receipt.or_else(|| account.receipt(missing.first()?.start));
            self.tally.accuse(Reason::VanishedRecords, &vanished, &live.placement);
        } else {
            self.tally.missing += count(&missing) + count(&vanished);
        }

        self.tally.point_at(Reason::Duplicates, &audit.copies);
        // A send that failed promises no order.
        self.tally.accuse(Reason::Reordering, &(&audit.late & &account.acked), &audit.placement);

        // A retried record's acknowledgement may name any of its copies.
        let single = minus(&audit.seen, &audit.repeated);
        let moved = &moved(&single, &account.placement, audit) | &moved(&single, &live.placement, audit);
        self.tally.accuse(Reason::InconsistentOffsets, &moved, &audit.placement);

        // Where the log was cut back, the live read passed offsets that now hold other records.
        if missing.is_empty() && vanished.is_empty() && !self.overflowed {
            let passed = minus(&self.live.covered, &self.live.damaged);
            let skipped = located_in(&minus(&single, &live.seen), &audit.placement, &passed);
            self.tally.accuse(Reason::SkippedRecords, &skipped, &audit.placement);
        }
    }

    /// Of records that the audit did not find: those that neither damage nor retention explains, and how many
    /// retention does.
    fn unexplained(&mut self, absent: &Sequences, placement: &Placement, audit: &Trace) -> (Sequences, u64) {
        let mut rest = minus(absent, &audit.claimed);
        rest = minus(&rest, &located_in(&rest, placement, &self.audit.damaged));
        if !self.strangers {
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
        self.tally.point_at(Reason::ReadWentBack, &(&audit.went_back | &live.went_back));
        self.tally.records.foreign = audit.foreign - ranges::count_offsets(&self.tally.wrecked).min(audit.foreign);

        let audited = audit.traces.iter().map(|(stream, trace)| (stream, trace, trace.seen.clone()));
        let only_live = live.traces.iter().map(|(stream, trace)| match audit.traces.get(stream) {
            Some(audited) => (stream, trace, minus(&trace.seen, &audited.seen)),
            None => (stream, trace, trace.seen.clone()),
        });
        for (stream, trace, seen) in audited.chain(only_live) {
            let lanes = usize::try_from(stream.partition).ok().and_then(|partition| ledger.partitions.get(partition));
            let sent = lanes.and_then(|lanes| lanes.get(&stream.lane)).map(sent).unwrap_or_default();
            self.tally.accuse(Reason::PhantomRecords, &minus(&seen, &sent), &trace.placement);
            if stream.partition != self.partition {
                self.tally.accuse(Reason::WrongPartition, &(&seen & &sent), &trace.placement);
            }
        }
    }
}

fn sent(account: &Account) -> Sequences {
    (account.sent > 0).then_some(0..account.sent).into_iter().collect()
}

/// Those of the records that are certainly at one of these offsets.
fn located_in(records: &Sequences, placement: &Placement, offsets: &Offsets) -> Sequences {
    let located = |piece: Piece| match piece.exact {
        true => ranges::within(offsets, &piece.offsets).map(|there| piece.sequences_at(there)).collect(),
        false if offsets.gaps(&piece.offsets).next().is_none() => vec![piece.sequences],
        false => Vec::new(),
    };
    placement.locate(records).flat_map(located).collect()
}

/// Those of the records that the audit found elsewhere than they were `before`.
fn moved(records: &Sequences, before: &Placement, audit: &Trace) -> Sequences {
    let now = audit.placement.locate(records);
    let pairs = now
        .flat_map(|now| before.pieces(now.sequences))
        .flat_map(|before| audit.placement.pieces(before.sequences.clone()).map(move |now| (before.clone(), now)));
    pairs.filter(|(before, now)| before.contradicts(now)).map(|(_, now)| now.sequences).collect()
}

/// The records behind one violation.
#[derive(Default)]
struct Offenders {
    count: u64,
    offsets: Offsets,
    only_bounds: bool,
    receipt: Option<Receipt>,
}

#[derive(Default)]
struct Tally {
    records: Records,
    missing: u64,
    /// Offsets at which one of ours was acknowledged, and something unrecognisable lies.
    wrecked: Offsets,
    offenders: BTreeMap<Reason, Offenders>,
}

impl Tally {
    fn accuse(&mut self, invariant: Reason, records: &Sequences, placement: &Placement) -> &mut Offenders {
        let offenders = self.offenders.entry(invariant).or_default();
        offenders.count += count(records);
        for piece in placement.locate(records) {
            offenders.only_bounds |= !piece.exact;
            offenders.offsets.insert(piece.offsets);
        }
        offenders
    }

    fn point_at(&mut self, invariant: Reason, offsets: &Offsets) {
        let offenders = self.offenders.entry(invariant).or_default();
        offenders.count += ranges::count_offsets(offsets);
        offenders.offsets.extend(offsets.iter().cloned());
    }

    fn add_to(mut self, findings: &mut Findings, partition: i32) {
        let of = |invariant| self.offenders.get(&invariant).map_or(0, |offenders| offenders.count);
        self.records.lost = of(Reason::DataLoss);
        self.records.duplicated = of(Reason::Duplicates);
        self.records.reordered = of(Reason::Reordering);
        self.records.corrupted = of(Reason::Corruption);
        findings.records += self.records;
        let Records { acked, verified, .. } = self.records;
        findings.partitions.push(PartitionFindings { acked, verified, missing: self.missing });

        for (invariant, offenders) in self.offenders.into_iter().filter(|(_, offenders)| offenders.count > 0) {
            let (expected, actual) = wording(invariant);
            let bounds = if offenders.only_bounds { "within " } else { "" };
            findings.violations.push(Violation {
                partition: Some(partition),
                offsets: offenders.offsets.first().map(|_| format!("{bounds}{}", ranges::describe(&offenders.offsets))),
                count: Some(offenders.count),
                broker: offenders.receipt.map(|receipt| receipt.broker),
                acked_at: offenders.receipt.map(|receipt| receipt.at),
                ..Violation::new(invariant, expected, format!("{} {actual}", counted(offenders.count, "record")))
            });
        }
    }
}

/// What was expected, and what so many records turned out to be.
fn wording(invariant: Reason) -> (&'static str, &'static str) {
    match invariant {
        Reason::DataLoss => ("every acknowledged record is in the log", "acknowledged but missing"),
        Reason::Corruption => ("every record has the bytes that were sent", "damaged"),
        Reason::VanishedRecords => ("a record that was read stays in the log", "read live but gone at the audit"),
        Reason::PhantomRecords => ("every record of the run was sent by it", "read but never sent"),
        Reason::WrongPartition => ("a record is in the partition that it was sent to", "meant for another partition"),
        Reason::Duplicates => ("each record is in the log once", "in the log again"),
        Reason::Reordering => ("records are in the order that they were sent", "found after later ones"),
        Reason::InconsistentOffsets => {
            ("a record stays at the offset where it was acknowledged or read", "found at another offset")
        }
        Reason::SkippedRecords => ("a reader gets every record that it passes", "skipped by the live read"),
        Reason::ReadWentBack => ("a reader's offsets only rise", "delivered at an offset already passed"),
        other => unreachable!("the checker does not find {other}"),
    }
}
