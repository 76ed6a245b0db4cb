//! Compares what was acknowledged in one topic with what was read in another, whose offsets and partitions are its own.
//!
//! Loss is reported where the records were written. All else is reported where they were found.

use super::{
    Findings, Invariant, Ledger, PartitionFindings, Scan,
    ranges::{Sequences, count, count_offsets, minus},
    tally::Tally,
};
use crate::api::Records;

/// Whether a marker has followed this partition's records to everywhere that they went. One that took another way
/// proves nothing, since only one partition's records keep their order.
pub fn is_marked(audit: &[Scan], partition: i32) -> bool {
    let holds_records = |scan: &Scan| {
        scan.streams.iter().any(|(stream, trace)| stream.partition == partition && !trace.seen.is_empty())
    };
    audit.iter().any(|scan| scan.has_marker_of(partition))
        && audit.iter().all(|scan| scan.has_marker_of(partition) || !holds_records(scan))
}

/// Whether no more of this partition's records can be on their way: its marker has reached every partition that they
/// could go to. Where that is not so, a partition that holds none of them may only be slow.
pub fn is_final(ledger: &Ledger, audit: &[Scan], partition: i32) -> bool {
    let holds_only_its_own = |(number, scan): (i32, &Scan)| {
        let mut sources = scan.streams.iter().filter(|(_, trace)| !trace.seen.is_empty()).peekable();
        (sources.peek().is_some() || ledger.sent_to(number) == 0)
            && sources.all(|(stream, _)| stream.partition == number)
    };
    let keeps_partitions = audit.len() == ledger.partition_count() && (0..).zip(audit).all(holds_only_its_own);
    audit.iter().all(|scan| scan.has_marker_of(partition))
        || keeps_partitions && audit[partition as usize].has_marker_of(partition)
}

/// `audit` and `live` hold a scan for each partition of the topic that was read. The findings' partitions are those of
/// the topic that was written. Nothing is lost until `is_drained`: every partition has been read to its end since the
/// markers came, so none merely seems to hold no records.
pub fn examine(ledger: &Ledger, audit: &mut [Scan], live: &mut [Scan], is_drained: bool) -> Findings {
    audit.iter_mut().chain(live.iter_mut()).for_each(Scan::flush);
    let overflowed = audit.iter().chain(live.iter()).any(|scan| scan.overflowed) || ledger.overflowed();
    let expired = audit.iter().any(|scan| scan.expired_below.is_some());
    let mut findings = Findings { overflowed, ..Findings::default() };
    let mut there: Vec<_> = audit.iter().map(|_| Tally::default()).collect();
    // Nothing says which records an unreadable batch holds, so only their count can show it.
    let mut unattributed_damage: u64 = audit.iter().map(|scan| count_offsets(&scan.unreadable)).sum();
    for partition in 0..ledger.partition_count() as i32 {
        let mut here = Tally::default();
        for (stream, account) in ledger.streams(partition) {
            let (mut found, mut claimed) = (Sequences::new(), Sequences::new());
            for ((audit, live), tally) in audit.iter().zip(&*live).zip(&mut there) {
                let Some(trace) = audit.streams.get(&stream) else { continue };
                tally.add_copies(&trace.copies, account);
                let also_elsewhere = &trace.seen & &found;
                tally.add_records(Invariant::Duplicates, &minus(&also_elsewhere, &account.resent), &trace.placement);
                tally.add_records(Invariant::ClientResent, &(&also_elsewhere & &account.resent), &trace.placement);
                tally.add_records(Invariant::Reordering, &(&trace.late & &account.acked), &trace.placement);
                tally.add_records(
                    Invariant::PhantomRecords,
                    &minus(&trace.seen, &account.sent_sequences()),
                    &trace.placement,
                );
                let unseen = minus(
                    &minus(&trace.seen, &trace.repeated),
                    &live.streams.get(&stream).map(|it| it.seen.clone()).unwrap_or_default(),
                );
                if !overflowed {
                    tally.add_records(
                        Invariant::SkippedRecords,
                        &trace.placement.located_in(&unseen, &live.read_intact()),
                        &trace.placement,
                    );
                }
                (found, claimed) = (&found | &trace.seen, &claimed | &trace.damaged);
            }
            let (acked, missing) = (count(&account.acked), minus(&minus(&account.acked, &found), &claimed));
            let verified = count(&(&account.acked & &found));
            here.records +=
                Records { sent: account.sent, acked, unknown: account.sent - acked, verified, ..Records::default() };
            match is_drained && is_marked(audit, partition) && !overflowed {
                _ if count(&missing) <= unattributed_damage => unattributed_damage -= count(&missing),
                // Nothing says at which offsets they lay there, so retention may have taken any of them.
                _ if expired => here.records.expired += count(&missing),
                true => here.add_loss(partition, &missing, account),
                false => here.missing += count(&missing),
            }
        }
        here.add_to(&mut findings, partition);
    }
    let written: Vec<PartitionFindings> = std::mem::take(&mut findings.partitions);
    for (partition, (mut tally, (audit, live))) in (0..).zip(there.into_iter().zip(audit.iter().zip(&*live))) {
        tally.add_offsets(Invariant::Corruption, &(&audit.damaged | &live.damaged));
        tally.add_offsets(Invariant::ReadWentBack, &(&audit.went_back | &live.went_back));
        tally.explain_unreadable(&[audit, live]);
        tally.explain_resends(ledger.new_epoch.as_deref());
        tally.records.foreign = audit.foreign;
        tally.add_to(&mut findings, partition);
    }
    findings.violations.sort_by_key(|violation| (violation.invariant.severity(), violation.partition));
    Findings { partitions: written, ..findings }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Reason;
    use crate::check::{
        AckInfo, Bounds, SendOutcome,
        record::{Header, RunIdentity, Stream, WriterId},
    };

    const AUTHOR: RunIdentity = RunIdentity { run: 1, incarnation: 2 };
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
            let mut scan = Scan::new(AUTHOR, 50, bounds);
            for (offset, &sequence) in (50..).zip(sequences) {
                let stream = if sequence == MARKER { Stream { writer_id: WriterId::MARKER, ..stream } } else { stream };
                scan.observe(offset, &[], Some(&AUTHOR.bare(&[], Header { stream, sequence, due_us: 0 })));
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
            is_final(&ledger, &scans, 0)
        };
        assert!(!is_final_with([&[0, 2, 4, MARKER], &[]]));
        assert!(is_final_with([&[0, 2, 4, MARKER], &[MARKER]]));
        let (ledger, scans) = history([&[0, 2, 4, MARKER]]);
        assert!(is_final(&ledger, &scans, 0));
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
            findings.violations.iter().map(|it| (it.invariant, it.count.unwrap())).collect(),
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
