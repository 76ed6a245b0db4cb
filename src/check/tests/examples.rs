//! One small example for each rule of the checker.

use std::ops::Range;

use super::{ACK, Counts, IDENTITY, LARGE, counts, read_marker, value};
use crate::{
    api::{Reason, Records},
    check::{
        Bounds, Findings, Ledger, PartitionFindings, Rules, Scan, SendOutcome, examine, passed_over,
        record::{HEADER_BYTES, Header, Reading, RunIdentity, Stream, WriterId},
    },
};

const STREAM: Stream = Stream { writer_id: WriterId(0), partition: 0 };
const COMPACTED: Rules = Rules { compacted: true, foreign_writers: false, read_uncommitted: false, round: 0 };

fn acknowledge(ledger: &mut Ledger, stream: Stream, sequences: Range<u64>, first_offset: Option<i64>) {
    ledger.sent(stream, sequences.end - sequences.start);
    ledger.placed(stream, sequences.clone(), first_offset, ACK);
    ledger.settle(stream, sequences, SendOutcome::Acked);
}

/// This many records were acknowledged in partition 0, from offset 0.
fn ledger_of(records: u64) -> Ledger {
    let mut ledger = Ledger::new(1, LARGE);
    acknowledge(&mut ledger, STREAM, 0..records, Some(0));
    ledger
}

fn new_scan() -> Scan {
    Scan::new(IDENTITY, 0, LARGE)
}

/// Reads records, each given as its offset and sequence number. Returns how many were new to the scan.
fn read_at(scan: &mut Scan, records: impl IntoIterator<Item = (i64, u64)>) -> usize {
    let observe = |(offset, sequence)| scan.observe(offset, &[], Some(&value(IDENTITY, STREAM, sequence)));
    records.into_iter().filter_map(observe).count()
}

/// Reads records whose offsets equal their sequence numbers.
fn read(scan: &mut Scan, sequences: impl IntoIterator<Item = u64>) -> usize {
    read_at(scan, sequences.into_iter().map(|sequence| (sequence as i64, sequence)))
}

fn scan_of(sequences: impl IntoIterator<Item = u64>) -> Scan {
    let mut scan = new_scan();
    read(&mut scan, sequences);
    scan
}

/// Examines one partition that the consumer has not read.
fn examine_audit(ledger: &Ledger, audit: &Scan) -> Findings {
    examine(ledger, &mut [audit.clone()], &mut [new_scan()], Rules::default())
}

#[test]
fn a_change_to_any_byte_is_noticed() {
    let intact = value(IDENTITY, STREAM, 3);
    assert!(matches!(IDENTITY.read(&[], Some(&intact)), Reading::Own(Header { sequence: 3, due_us: 5, .. })));
    for index in 0..intact.len() {
        let mut changed = intact.clone();
        changed[index] ^= 1;
        let reading = IDENTITY.read(&[], Some(&changed));
        assert!(matches!(reading, Reading::Damaged(_) | Reading::Unrecognised), "byte {index}");
    }
    assert!(matches!(IDENTITY.read(&[], Some(&intact[..HEADER_BYTES])), Reading::Damaged(_)));
    assert_eq!(RunIdentity { incarnation: 2, ..IDENTITY }.read(&[], Some(&intact)), Reading::OtherTest);
}

#[test]
fn missing_records_are_lost_only_after_the_marker() {
    let mut audit = scan_of(0..60);
    let before = examine_audit(&ledger_of(100), &audit);
    assert_eq!((before.records.lost, before.partitions[0].missing, before.violations.len()), (0, 40, 0));

    read_marker(&mut audit, 100);
    let after = examine_audit(&ledger_of(100), &audit);
    assert_eq!(after.records, Records { sent: 100, acked: 100, verified: 60, lost: 40, ..Records::default() });
    let violation = &after.violations[0];
    assert_eq!((violation.offsets.as_deref(), violation.broker), (Some("60-99"), Some(2)));
}

#[test]
fn beyond_the_limit_on_spans_counts_stay_exact_and_offsets_are_bounds() {
    let bounds = Bounds { spans: 16, ..LARGE };
    let mut ledger = Ledger::new(1, bounds);
    let mut audit = Scan::new(IDENTITY, 0, bounds);
    for sequence in 0..1_000 {
        let offset = 2 * sequence as i64;
        acknowledge(&mut ledger, STREAM, sequence..sequence + 1, Some(offset));
        if sequence != 100 {
            read_at(&mut audit, [(offset, sequence)]);
        }
    }
    read_marker(&mut audit, 2_000);
    let findings = examine_audit(&ledger, &audit);
    assert_eq!(counts(&findings), [(Reason::DataLoss, 1)].into());
    assert!(findings.violations[0].offsets.as_ref().unwrap().starts_with("within "));
}

#[test]
fn beyond_the_limit_on_anomalies_nothing_is_reported_as_lost() {
    let mut audit = Scan::new(IDENTITY, 0, Bounds { anomalies: 64, ..LARGE });
    read(&mut audit, (0..1_000).step_by(2));
    read_marker(&mut audit, 1_000);
    let findings = examine_audit(&ledger_of(1_000), &audit);
    assert!(findings.overflowed && findings.violations.is_empty());
}

#[test]
fn an_unrecognisable_or_misrouted_record_is_not_also_lost() {
    let mut audit = [new_scan(), new_scan()];
    audit[0].observe(0, &[], Some(b"garbage"));
    read_marker(&mut audit[0], 2);
    read_at(&mut audit[1], [(0, 1)]);
    let findings = examine(&ledger_of(2), &mut audit, &mut [], Rules::default());
    assert_eq!(counts(&findings), [(Reason::Corruption, 1), (Reason::WrongPartition, 1)].into());
    assert_eq!(findings.records.foreign, 0);
}

#[test]
fn a_partition_that_is_added_during_the_run_is_checked() {
    let added = Stream { partition: 2, ..STREAM };
    let mut ledger = ledger_of(1);
    assert_eq!((ledger.sent_to(2), ledger.lowest_offset(2), ledger.outcome(added, 0)), (0, None, SendOutcome::Unknown));
    acknowledge(&mut ledger, added, 0..2, Some(0));

    let mut audit = [scan_of(0..1), new_scan(), new_scan()];
    audit[2].observe(0, &[], Some(&value(IDENTITY, added, 0)));
    assert!(!passed_over(&ledger, &mut audit));
    read_marker(&mut audit[2], 2);
    assert!(passed_over(&ledger, &mut audit));
    let findings = examine(&ledger, &mut audit, &mut [scan_of(0..1)], Rules::default());
    assert_eq!(counts(&findings), [(Reason::DataLoss, 1)].into());
    assert_eq!((findings.violations[0].partition, findings.records.verified), (Some(2), 2));
}

#[test]
fn the_records_of_a_partition_with_no_scan_are_missing() {
    let added = Stream { partition: 2, ..STREAM };
    let mut ledger = ledger_of(1);
    acknowledge(&mut ledger, added, 0..5, Some(0));
    ledger.sent(added, 1);
    ledger.add_in_doubt(vec![(added, 5..6)]);
    for rules in [Rules::default(), COMPACTED] {
        let findings = examine(&ledger, &mut [scan_of(0..1)], &mut [scan_of(0..1)], rules);
        assert_eq!(findings.violations, []);
        assert_eq!(findings.partitions[2], PartitionFindings { acked: 5, verified: 0, missing: 5 });
    }
}

#[test]
fn expired_records_are_neither_lost_nor_verified() {
    let mut audit = new_scan();
    audit.expire_below(7);
    read(&mut audit, 8..10);
    read_marker(&mut audit, 10);
    let Records { expired, lost, verified, .. } = examine_audit(&ledger_of(10), &audit).records;
    assert_eq!((expired, lost, verified), (7, 1, 2));
}

#[test]
fn records_that_were_deleted_too_early_for_retention_are_lost() {
    let mut audit = new_scan();
    audit.delete_below(7);
    read(&mut audit, 7..10);
    read_marker(&mut audit, 10);
    let findings = examine_audit(&ledger_of(10), &audit);
    assert_eq!((findings.records.lost, findings.records.expired), (7, 0));
    assert!(findings.violations[0].actual.contains("the log starts at offset 7"));
}

#[test]
fn redelivery_is_legal_only_after_a_rewind_and_is_not_timed_again() {
    let violations = |consumer: &Scan| {
        counts(&examine(&ledger_of(3), &mut [scan_of(0..3)], &mut [consumer.clone()], Rules::default()))
    };
    let mut consumer = new_scan();
    assert_eq!(read(&mut consumer, 0..3), 3);
    consumer.rewind(0);
    assert_eq!(read(&mut consumer, 0..3), 0);
    assert_eq!(violations(&consumer), [].into());
    read(&mut consumer, 0..3);
    assert_eq!(violations(&consumer), [(Reason::ReadWentBack, 3)].into());
}

/// When a consumer reads a transaction, and at which isolation level.
#[derive(Clone, Copy, PartialEq)]
enum Consumer {
    AfterCommit,
    BeforeCommit,
    ReadUncommitted,
}

/// Examines one transaction of four records, of which the audit and the consumer read these.
fn transaction(outcome: SendOutcome, audited: Range<u64>, consumed: Range<u64>, kind: Consumer) -> Counts {
    let mut ledger = Ledger::new(1, LARGE);
    ledger.sent(STREAM, 4);
    ledger.settle(STREAM, 0..4, outcome);
    if outcome == SendOutcome::Unknown {
        ledger.add_in_doubt(vec![(STREAM, 0..2), (STREAM, 2..4)]);
    }
    let mut consumer = new_scan();
    if kind != Consumer::ReadUncommitted {
        consumer.require_commit();
    }
    if kind == Consumer::AfterCommit {
        consumer.commit_requested(STREAM, 4);
    }
    read(&mut consumer, consumed);
    consumer.commit_requested(STREAM, 4);
    consumer.snapshot_seen();
    let mut audit = scan_of(audited);
    read_marker(&mut audit, 9);
    let rules = Rules { read_uncommitted: kind == Consumer::ReadUncommitted, ..Rules::default() };
    counts(&examine(&ledger, &mut [audit], &mut [consumer], rules))
}

#[test]
fn a_transaction_is_read_completely_after_its_commit_or_not_at_all() {
    use Consumer::{AfterCommit, BeforeCommit, ReadUncommitted};
    use SendOutcome::{Aborted, Acked, Unknown};
    for legal in [
        transaction(Acked, 0..4, 0..4, AfterCommit),
        transaction(Unknown, 0..4, 0..4, AfterCommit),
        transaction(Unknown, 0..0, 0..0, AfterCommit),
        transaction(Aborted, 0..0, 0..0, BeforeCommit),
        transaction(Aborted, 0..0, 0..4, ReadUncommitted),
        transaction(Unknown, 0..0, 0..4, ReadUncommitted),
    ] {
        assert_eq!(legal, [].into());
    }
    assert_eq!(transaction(Unknown, 0..1, 0..1, AfterCommit), [(Reason::TornTransaction, 3)].into());
    assert_eq!(transaction(Unknown, 0..0, 0..4, AfterCommit), [(Reason::VanishedRecords, 4)].into());
    assert_eq!(transaction(Aborted, 0..0, 0..2, BeforeCommit), [(Reason::AbortedRead, 2)].into());
    assert_eq!(transaction(Aborted, 0..4, 0..4, ReadUncommitted), [(Reason::AbortedRead, 4)].into());
    assert_eq!(transaction(Acked, 0..4, 0..4, BeforeCommit), [(Reason::UncommittedRead, 4)].into());
}

#[test]
fn a_record_that_only_the_consumers_replica_had_compacted_is_not_skipped() {
    let violations = |rules| counts(&examine(&ledger_of(3), &mut [scan_of(0..3)], &mut [scan_of([0, 2])], rules));
    assert_eq!(violations(COMPACTED), [].into());
    assert_eq!(violations(Rules::default()), [(Reason::SkippedRecords, 1)].into());
}

#[test]
fn compaction_explains_an_empty_offset_but_not_an_offset_that_holds_another_record() {
    let with_third_record_at = |offset| {
        let mut ledger = ledger_of(2);
        acknowledge(&mut ledger, STREAM, 2..3, Some(offset));
        let mut audit = new_scan();
        read_at(&mut audit, [(offset, 2)]);
        let findings = examine(&ledger, &mut [audit], &mut [new_scan()], COMPACTED);
        (findings.records.superseded, counts(&findings))
    };
    assert_eq!(with_third_record_at(2), (2, [].into()));
    assert_eq!(with_third_record_at(1), (1, [(Reason::DataLoss, 1)].into()));
}

#[test]
fn a_new_epoch_excuses_only_duplicates_of_the_records_that_were_in_flight() {
    let mut ledger = ledger_of(4);
    ledger.resent(STREAM, 1..2, &"timed out".into());
    let mut audit = new_scan();
    read_at(&mut audit, (0..).zip([0, 1, 2, 3, 1, 2, 3]));
    let findings = examine_audit(&ledger, &audit);
    assert_eq!(counts(&findings), [(Reason::Duplicates, 2), (Reason::ClientResent, 1)].into());
    assert_eq!((findings.violations[0].offsets.as_deref(), findings.records.duplicated), (Some("5-6"), 3));
}

#[test]
fn an_unreadable_batch_is_corruption_with_its_broker_and_is_not_also_loss() {
    let mut audit = scan_of(0..1);
    audit.observe_unreadable(1..4, 3, "wrong CRC");
    read(&mut audit, 4..5);
    for first_offset in [Some(0), None] {
        let mut ledger = Ledger::new(1, LARGE);
        acknowledge(&mut ledger, STREAM, 0..5, first_offset);
        let findings = examine_audit(&ledger, &audit);
        assert_eq!((counts(&findings), findings.partitions[0].missing), ([(Reason::Corruption, 3)].into(), 0));
        assert_eq!((findings.violations[0].offsets.as_deref(), findings.violations[0].broker), (Some("1-3"), Some(3)));
    }
}
