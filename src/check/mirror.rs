//! Compares what was acknowledged in one topic with what was read in another, whose offsets and partitions are its own.
//!
//! Loss is reported where the records were written. All else is reported where they were found.

use super::{
    findings::Findings,
    invariant::Invariant,
    ledger::{Ledger, StreamLedger},
    ranges::{Sequences, count, count_offsets, minus},
    record::Stream,
    scan::Scan,
    tally::Tally,
};
use crate::api::Records;

/// The partitions of the written topic whose records this partition of the destination holds.
fn sources(scan: &Scan) -> impl Iterator<Item = i32> {
    scan.streams.iter().filter(|(_, found)| !found.seen.is_empty()).map(|(stream, _)| stream.partition)
}

/// Whether a marker has followed this partition's records to everywhere that they went. A marker that took another
/// way proves nothing, since records keep their order only within one partition.
pub fn is_marked(audit: &[Scan], partition: i32) -> bool {
    audit.iter().any(|scan| scan.has_marker_of(partition))
        && audit.iter().all(|scan| scan.has_marker_of(partition) || sources(scan).all(|source| source != partition))
}

/// Whether the mirror is seen to copy each partition to the one with the same number. `ledger` must be of the whole
/// load, since a partition that it knows nothing of shows nothing.
pub fn keeps_partitions(ledger: &Ledger, audit: &[Scan]) -> bool {
    let holds_only_its_own = |(number, scan): (i32, &Scan)| {
        (sources(scan).next().is_some() || ledger.sent_to(number) == 0) && sources(scan).all(|source| source == number)
    };
    audit.len() == ledger.partition_count() && (0..).zip(audit).all(holds_only_its_own)
}

/// Whether no more of this partition's records can be on their way: its marker has reached every partition that they
/// could go to. Where that is not so, a partition that holds none of them may only be slow.
pub fn is_final(audit: &[Scan], partition: i32, keeps_partitions: bool) -> bool {
    audit.iter().all(|scan| scan.has_marker_of(partition))
        || keeps_partitions && audit.get(partition as usize).is_some_and(|scan| scan.has_marker_of(partition))
}

/// One partition of the destination.
struct Destination<'a> {
    audit: &'a Scan,
    consumer: &'a Scan,
    tally: Tally,
}

/// `audit` and `consumer` hold a scan for each partition of the destination. The findings' partitions are those of the
/// written topic. Nothing is lost until `is_drained`: every partition has been read to its end since the markers came,
/// so none merely seems to hold no records.
pub fn examine(ledger: &Ledger, audit: &mut [Scan], consumer: &mut [Scan], is_drained: bool) -> Findings {
    assert_eq!(audit.len(), consumer.len(), "both reads cover the whole destination");
    audit.iter_mut().chain(consumer.iter_mut()).for_each(Scan::flush);
    let overflowed = audit.iter().chain(consumer.iter()).any(|scan| scan.overflowed) || ledger.overflowed();
    let has_expired = audit.iter().any(|scan| scan.expired_below.is_some());
    let mut findings = Findings { overflowed, ..Findings::default() };
    let reads = audit.iter().zip(&*consumer);
    let mut destinations: Vec<_> =
        reads.map(|(audit, consumer)| Destination { audit, consumer, tally: Tally::default() }).collect();
    // Nothing says which records an unreadable batch holds, so only their count can show it.
    let mut unattributed_damage: u64 = audit.iter().map(|scan| count_offsets(&scan.unreadable)).sum();
    for partition in 0..ledger.partition_count() as i32 {
        let mut source = Tally::default();
        for (stream, sends) in ledger.streams(partition) {
            let mut found = Sequences::new();
            let mut damaged = Sequences::new();
            for destination in &mut destinations {
                if let Some(here) = destination.audit.streams.get(&stream) {
                    destination.check(stream, sends, &found, overflowed);
                    found = &found | &here.seen;
                    damaged = &damaged | &here.damaged;
                }
            }
            let acked = count(&sends.acked);
            let aborted = count(&sends.aborted);
            let unknown = sends.sent - acked - aborted;
            let verified = count(&(&sends.acked & &found));
            source.records += Records { sent: sends.sent, acked, aborted, unknown, verified, ..Records::default() };
            let missing = minus(&minus(&sends.acked, &found), &damaged);
            if count(&missing) <= unattributed_damage {
                unattributed_damage -= count(&missing);
            } else if has_expired {
                // Nothing says at which offsets they lay in the destination, so retention may have deleted any of them.
                source.records.expired += count(&missing);
            } else if is_drained && is_marked(audit, partition) && !overflowed {
                source.add_loss(partition, &missing, sends);
            } else {
                source.missing += count(&missing);
            }
        }
        source.add_to(&mut findings, partition);
    }
    let written = std::mem::take(&mut findings.partitions);
    for (partition, Destination { audit, consumer, mut tally }) in (0..).zip(destinations) {
        tally.add_offsets(Invariant::Corruption, &(&audit.damaged | &consumer.damaged));
        tally.add_offsets(Invariant::ReadWentBack, &(&audit.went_back | &consumer.went_back));
        tally.explain_unreadable(&[audit, consumer]);
        tally.explain_resends(ledger.new_epoch.as_deref());
        tally.records.foreign = audit.foreign;
        tally.add_to(&mut findings, partition);
    }
    findings.violations.sort_by_key(|violation| (violation.invariant.severity(), violation.partition));
    Findings { partitions: written, ..findings }
}

impl Destination<'_> {
    /// Checks the records of one stream that the audit has found here.
    fn check(&mut self, stream: Stream, sends: &StreamLedger, found_elsewhere: &Sequences, has_overflowed: bool) {
        let found = &self.audit.streams[&stream];
        self.tally.add_copies(&found.copies, sends);
        let mut report = |invariant, records: Sequences| self.tally.add_records(invariant, &records, &found.placement);
        let also_elsewhere = &found.seen & found_elsewhere;
        report(Invariant::Duplicates, minus(&also_elsewhere, &sends.resent));
        report(Invariant::ClientResent, &also_elsewhere & &sends.resent);
        report(Invariant::Reordering, &found.late & &sends.acked);
        report(Invariant::PhantomRecords, minus(&found.seen, &sends.sent_sequences()));
        // A mirror that reads uncommitted records shows them to every consumer of the destination.
        report(Invariant::AbortedRead, &found.seen & &sends.aborted);
        if !has_overflowed {
            let consumed = self.consumer.streams.get(&stream).map(|consumed| consumed.seen.clone()).unwrap_or_default();
            let unconsumed = minus(&minus(&found.seen, &found.repeated), &consumed);
            report(Invariant::SkippedRecords, found.placement.located_in(&unconsumed, &self.consumer.read_intact()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Reason;
    use crate::check::{
        AckInfo, Bounds, SendOutcome,
        record::{Header, RunIdentity, WriterId},
    };

    const IDENTITY: RunIdentity = RunIdentity { run: 1, incarnation: 2 };
    const MARKER: u64 = 99;

    /// Six records were acknowledged in one partition. These are what each partition behind the mirror holds.
    fn found(partitions: [&[u64]; 2]) -> (u64, Vec<(Reason, u64)>) {
        found_so_far(partitions, true)
    }

    fn history<const N: usize>(partitions: [&[u64]; N]) -> (Ledger, [Scan; N]) {
        let (bounds, stream) = (Bounds::shared_by(2), Stream { writer_id: WriterId::of(0), partition: 0 });
        let mut ledger = Ledger::new(1, bounds);
        ledger.sent(stream, 6);
        ledger.placed(stream, 0..6, Some(0), AckInfo { broker: 1, at: jiff::Timestamp::UNIX_EPOCH });
        ledger.settle(stream, 0..6, SendOutcome::Acked);
        let scans = partitions.map(|sequences| {
            let mut scan = Scan::new(IDENTITY, 50, bounds);
            for (offset, &sequence) in (50..).zip(sequences) {
                let stream = if sequence == MARKER { Stream { writer_id: WriterId::MARKER, ..stream } } else { stream };
                scan.observe(offset, &[], Some(&IDENTITY.bare(&[], Header { stream, sequence, due_us: 0 })));
            }
            scan.flush();
            scan
        });
        (ledger, scans)
    }

    #[test]
    fn a_partition_that_has_no_marker_may_only_be_slow_unless_partitions_are_kept() {
        let is_final_with = |partitions| {
            let (ledger, scans) = history::<2>(partitions);
            is_final(&scans, 0, keeps_partitions(&ledger, &scans))
        };
        assert!(!is_final_with([&[0, 2, 4, MARKER], &[]]));
        assert!(is_final_with([&[0, 2, 4, MARKER], &[MARKER]]));
        let (ledger, scans) = history([&[0, 2, 4, MARKER]]);
        assert!(is_final(&scans, 0, keeps_partitions(&ledger, &scans)));
    }

    #[test]
    fn an_aborted_record_must_not_arrive() {
        let violations = |arrived: &[u64]| {
            let (mut ledger, mut scans) = history([arrived]);
            let stream = Stream { writer_id: WriterId::of(0), partition: 0 };
            ledger.sent(stream, 1);
            ledger.settle(stream, 6..7, SendOutcome::Aborted);
            let findings = examine(&ledger, &mut scans.clone(), &mut scans, true);
            assert_eq!((findings.records.aborted, findings.records.unknown), (1, 0));
            findings.violations.iter().map(|violation| violation.invariant).collect::<Vec<_>>()
        };
        assert_eq!(violations(&[0, 1, 2, 3, 4, 5]), []);
        assert_eq!(violations(&[0, 1, 2, 3, 4, 5, 6]), [Reason::AbortedRead]);
    }

    #[test]
    fn a_loss_has_the_time_that_the_rpo_needs() {
        let (ledger, mut scans) = history([&[0, 1, 5, MARKER]]);
        let losses = examine(&ledger, &mut scans.clone(), &mut scans, true).losses;
        assert_eq!(losses.iter().map(|loss| (loss.partition, loss.count)).collect::<Vec<_>>(), [(0, 3)]);
    }

    fn found_so_far(partitions: [&[u64]; 2], is_drained: bool) -> (u64, Vec<(Reason, u64)>) {
        let (ledger, mut scans) = history(partitions);
        let findings = examine(&ledger, &mut scans.clone(), &mut scans, is_drained);
        (
            findings.partitions[0].missing,
            findings.violations.iter().map(|violation| (violation.invariant, violation.count.unwrap())).collect(),
        )
    }

    #[test]
    fn records_may_go_to_any_partition_but_once_and_in_order() {
        assert_eq!(found([&[1, 3, 5], &[0, 2, 4]]), (0, vec![]));
        assert_eq!(found([&[1, 3, 5], &[0, 2, 3, 4]]), (0, vec![(Reason::Duplicates, 1)]));
        assert_eq!(found([&[3, 1, 5], &[0, 2, 4]]), (0, vec![(Reason::Reordering, 1)]));
    }

    #[test]
    fn a_record_is_lost_only_once_a_marker_has_gone_everywhere_that_the_others_did() {
        assert_eq!(found([&[1, 3, 5, MARKER], &[0, 2]]), (1, vec![]));
        assert_eq!(found([&[1, 3, 5, MARKER], &[0, 2, MARKER]]), (0, vec![(Reason::DataLoss, 1)]));
        assert_eq!(found([&[], &[MARKER]]), (0, vec![(Reason::DataLoss, 6)]));
        assert_eq!(found_so_far([&[1, 3, 5, MARKER], &[]], false), (3, vec![]));
    }
}
