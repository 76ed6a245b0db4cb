//! The checker against a naive one that keeps every record, on random histories.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    record::{HEADER_BYTES, Header, Reading, RunIdentity, Stream, WriterId, body_hash},
    *,
};
use crate::api::{Reason, Records};

const AUTHOR: RunIdentity = RunIdentity { run: 7, incarnation: 1 };
const ROOMY: Bounds = Bounds { spans: 10_000, anomalies: 10_000 };
const RECEIPT: AckInfo = AckInfo { broker: 2, at: Timestamp::UNIX_EPOCH };

/// A lane and a sequence.
type Id = (u32, u64);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Entry {
    Own(Id),
    Damaged(Id),
    Wrecked,
    OtherRun,
}

/// One partition's past.
#[derive(Clone, Debug, Default)]
struct History {
    sent: BTreeMap<u32, u64>,
    acked: BTreeMap<Id, Option<i64>>,
    live: BTreeMap<i64, Entry>,
    log: BTreeMap<i64, Entry>,
}

fn stream(writer_id: u32) -> Stream {
    Stream { writer_id: WriterId(writer_id), partition: 0 }
}

fn value(author: RunIdentity, (writer_id, sequence): Id) -> Vec<u8> {
    let mut value = vec![9; 100];
    let hash = body_hash(&value);
    author.stamp(&[], &mut value, Header { stream: stream(writer_id), sequence, due_us: 5 }, hash);
    value
}

fn bytes(entry: Entry) -> Vec<u8> {
    match entry {
        Entry::Own(id) => value(AUTHOR, id),
        Entry::Damaged(id) => [&value(AUTHOR, id)[..99], &[0]].concat(),
        Entry::Wrecked => b"noise".to_vec(),
        Entry::OtherRun => value(RunIdentity { run: 8, ..AUTHOR }, (0, 0)),
    }
}

impl History {
    fn clean(records: u64) -> Self {
        let log: BTreeMap<_, _> = (0..records).map(|sequence| (sequence as i64, Entry::Own((0, sequence)))).collect();
        let acked = (0..records).map(|sequence| ((0, sequence), Some(sequence as i64))).collect();
        Self { sent: [(0, records)].into(), acked, live: log.clone(), log }
    }

    /// What Kafka may do: gaps, other writers, failed sends that land or do not, acknowledgements with no offset.
    fn legal(random: &mut fastrand::Rng) -> Self {
        let (mut history, mut offset) = (Self::default(), 0);
        for _ in 0..random.usize(..150) {
            let writer_id = u32::from(random.u8(..8) == 0);
            let sent = history.sent.entry(writer_id).or_default();
            let id = (writer_id, *sent);
            let entry = match random.u8(..24) {
                0 => None,
                1 => Some(Entry::OtherRun),
                2 => Some(Entry::Wrecked),
                fate => {
                    *sent += 1;
                    if fate > 4 {
                        history.acked.insert(id, (fate > 5).then_some(offset));
                    }
                    (fate != 3).then_some(Entry::Own(id))
                }
            };
            history.log.extend(entry.map(|entry| (offset, entry)));
            offset += 1;
        }
        history.live = history.log.clone();
        history
    }

    fn harm(&mut self, random: &mut fastrand::Rng) {
        let own = |log: &BTreeMap<i64, Entry>, random: &mut fastrand::Rng| {
            let own =
                log.iter().filter_map(|(&at, entry)| if let Entry::Own(id) = entry { Some((at, *id)) } else { None });
            random.choice(own.collect::<Vec<_>>())
        };
        let (Some((at, id)), Some((other_at, other))) = (own(&self.log, random), own(&self.log, random)) else {
            return;
        };
        let end = self.log.keys().chain(self.live.keys()).max().map_or(0, |last| last + 1);
        match random.u8(..6) {
            0 => drop(self.log.remove(&at)),
            1 => drop(self.log.insert(end, Entry::Own(id))),
            2 => self.log.extend([(at, Entry::Own(other)), (other_at, Entry::Own(id))]),
            3 => drop(self.log.insert(at, Entry::Damaged(id))),
            4 => drop(self.log.insert(end, Entry::Own((id.0, 1_000 + end as u64)))),
            _ => drop(self.live.remove(&at)),
        }
    }

    fn examine(&self, bounds: Bounds, marker: bool) -> Findings {
        let mut ledger = Ledger::new(1, bounds);
        for (&writer_id, &sent) in &self.sent {
            ledger.sent(stream(writer_id), sent);
        }
        for (&(writer_id, sequence), &offset) in &self.acked {
            ledger.placed(stream(writer_id), sequence..sequence + 1, offset, RECEIPT);
            ledger.settle(stream(writer_id), sequence..sequence + 1, SendOutcome::Acked);
        }
        let (mut audit, mut live) = (Scan::new(AUTHOR, 0, bounds), Scan::new(AUTHOR, 0, bounds));
        audit.expect(&ledger, 0);
        for (scan, log) in [(&mut audit, &self.log), (&mut live, &self.live)] {
            for (&offset, &entry) in log {
                scan.observe(offset, &[], Some(&bytes(entry)));
            }
        }
        live.snapshot_seen();
        if marker {
            audit.observe(1 << 40, &[], Some(&value(AUTHOR, (WriterId::MARKER.0, 0))));
        }
        examine(&ledger, &mut [audit], &mut [live], Rules { foreign_writers: true, ..Rules::default() })
    }

    /// The counts of each violation, from sets of single records.
    fn naive(&self) -> HashMap<Reason, u64> {
        let places = |log: &BTreeMap<i64, Entry>| {
            let mut places = BTreeMap::<Id, Vec<i64>>::new();
            for (&offset, entry) in log {
                if let Entry::Own(id) = entry {
                    places.entry(*id).or_default().push(offset);
                }
            }
            places
        };
        let (audit, live) = (places(&self.log), places(&self.live));
        let sent = |id: &Id| id.1 < self.sent.get(&id.0).copied().unwrap_or(0);
        let damaged_at =
            |offset: Option<&i64>| matches!(offset.and_then(|at| self.log.get(at)), Some(Entry::Damaged(_)));
        let gone = |id: &Id, offset: Option<&i64>| {
            !audit.contains_key(id)
                && !self.log.values().any(|entry| *entry == Entry::Damaged(*id))
                && !damaged_at(offset)
        };
        let lost: Vec<_> = self.acked.iter().filter(|(id, at)| gone(id, at.as_ref())).map(|(id, _)| id).collect();
        let vanished = live.iter().filter(|(id, at)| !self.acked.contains_key(id) && gone(id, at.first()));
        let vanished: Vec<_> = vanished.map(|(id, _)| id).collect();
        let is_truncated = !lost.is_empty() || !vanished.is_empty();
        let overtaken = |id: &Id, at: i64| {
            audit.iter().any(|(other, places)| other.0 == id.0 && other.1 > id.1 && sent(other) && places[0] < at)
        };
        let single = || audit.iter().filter(|(_, places)| places.len() == 1).map(|(id, places)| (id, places[0]));
        let moved = |id: &Id, at: i64| {
            self.acked.get(id).copied().flatten().is_some_and(|acked| acked != at)
                || live.get(id).is_some_and(|places| places[0] != at)
        };
        let passed = |at: i64| self.live.keys().any(|&offset| offset >= at);
        let counts = [
            (Reason::DataLoss, lost.len()),
            (Reason::VanishedRecords, vanished.len()),
            (Reason::Corruption, self.log.keys().filter(|at| damaged_at(Some(at))).count()),
            (Reason::PhantomRecords, audit.keys().filter(|id| !sent(id)).count()),
            (Reason::Duplicates, audit.values().map(|places| places.len() - 1).sum()),
            (
                Reason::Reordering,
                audit.iter().filter(|(id, at)| self.acked.contains_key(id) && overtaken(id, at[0])).count(),
            ),
            (Reason::InconsistentOffsets, single().filter(|&(id, at)| moved(id, at)).count()),
            (
                Reason::SkippedRecords,
                single().filter(|&(id, at)| !live.contains_key(id) && passed(at) && !is_truncated).count(),
            ),
        ];
        counts.into_iter().filter(|&(_, count)| count > 0).map(|(reason, count)| (reason, count as u64)).collect()
    }
}

fn counts(findings: &Findings) -> HashMap<Reason, u64> {
    findings.violations.iter().map(|violation| (violation.invariant, violation.count.unwrap())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_legal_history_has_no_violation_however_few_spans_are_kept(seed: u64, spans in 4..100usize) {
        let history = History::legal(&mut fastrand::Rng::with_seed(seed));
        let findings = history.examine(Bounds { spans, ..ROOMY }, false);
        prop_assert_eq!(findings.violations, []);
        prop_assert_eq!((findings.records.verified, findings.partitions[0].missing), (history.acked.len() as u64, 0));
    }

    #[test]
    fn the_checker_agrees_with_a_naive_one(seed: u64, harms in 1..8) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut history = History::legal(&mut random);
        (0..harms).for_each(|_| history.harm(&mut random));
        prop_assert_eq!(counts(&history.examine(ROOMY, true)), history.naive());
    }
}

#[test]
fn a_change_to_any_byte_is_noticed() {
    let intact = value(AUTHOR, (0, 3));
    assert!(matches!(AUTHOR.read(&[], Some(&intact)), Reading::Own(Header { sequence: 3, due_us: 5, .. })));
    for at in 0..intact.len() {
        let mut changed = intact.clone();
        changed[at] ^= 1;
        assert!(matches!(AUTHOR.read(&[], Some(&changed)), Reading::Damaged(_) | Reading::Unrecognised), "byte {at}");
    }
    assert!(matches!(AUTHOR.read(&[], Some(&intact[..HEADER_BYTES])), Reading::Damaged(_)));
    assert_eq!(RunIdentity { incarnation: 2, ..AUTHOR }.read(&[], Some(&intact)), Reading::OtherTest);
}

#[test]
fn missing_is_lost_only_after_the_marker() {
    let mut history = History::clean(100);
    history.log.split_off(&60);
    let before = history.examine(ROOMY, false);
    assert_eq!((before.records.lost, before.partitions[0].missing, before.violations.len()), (0, 40, 0));
    let after = history.examine(ROOMY, true);
    let expected = Records { sent: 100, acked: 100, verified: 60, lost: 40, ..Default::default() };
    assert_eq!(after.records, expected);
    let violation = &after.violations[0];
    assert_eq!((violation.offsets.as_deref(), violation.broker), (Some("60-99"), Some(2)));
}

#[test]
fn past_the_span_cap_counts_stay_exact_and_offsets_are_bounds() {
    let mut history = History::clean(1_000);
    history.acked.values_mut().for_each(|offset| *offset = offset.map(|offset| offset * 2));
    history.log = history.log.into_iter().map(|(offset, entry)| (offset * 2, entry)).collect();
    history.live = history.log.clone();
    history.log.remove(&200);
    let findings = history.examine(Bounds { spans: 16, ..ROOMY }, true);
    assert_eq!(counts(&findings), [(Reason::DataLoss, 1)].into());
    assert!(findings.violations[0].offsets.as_ref().unwrap().starts_with("within "));
}

#[test]
fn past_the_anomaly_cap_nothing_is_called_lost() {
    let mut history = History::clean(1_000);
    history.log.retain(|offset, _| offset % 2 == 0);
    let findings = history.examine(Bounds { anomalies: 64, ..ROOMY }, true);
    assert!(findings.overflowed && findings.violations.is_empty());
}

fn ledger_of(records: u64) -> Ledger {
    let (mut ledger, stream) = (Ledger::new(2, ROOMY), stream(0));
    ledger.sent(stream, records);
    ledger.placed(stream, 0..records, Some(0), RECEIPT);
    ledger.settle(stream, 0..records, SendOutcome::Acked);
    ledger
}

fn scans() -> [Scan; 2] {
    [(); 2].map(|()| Scan::new(AUTHOR, 0, ROOMY))
}

#[test]
fn a_wrecked_or_misplaced_record_is_not_also_lost() {
    let mut audit = scans();
    audit[0].observe(0, &[], Some(b"noise"));
    audit[0].observe(2, &[], Some(&value(AUTHOR, (WriterId::MARKER.0, 0))));
    audit[1].observe(0, &[], Some(&value(AUTHOR, (0, 1))));
    let findings = examine(&ledger_of(2), &mut audit, &mut scans(), Rules::default());
    assert_eq!(counts(&findings), [(Reason::Corruption, 1), (Reason::WrongPartition, 1)].into());
    assert_eq!(findings.records.foreign, 0);
}

#[test]
fn what_retention_took_is_neither_lost_nor_verified() {
    let mut audit = scans();
    audit[0].expire_below(7);
    for sequence in 8..10 {
        audit[0].observe(sequence as i64, &[], Some(&value(AUTHOR, (0, sequence))));
    }
    audit[0].observe(10, &[], Some(&value(AUTHOR, (WriterId::MARKER.0, 0))));
    let Records { expired, lost, verified, .. } =
        examine(&ledger_of(10), &mut audit, &mut scans(), Rules::default()).records;
    assert_eq!((expired, lost, verified), (7, 1, 2));
}

#[test]
fn redelivery_after_a_rewind_is_legal_and_not_timed_again_but_going_back_without_one_is_not() {
    let read =
        |scan: &mut Scan| (0..3).filter_map(|n| scan.observe(n as i64, &[], Some(&value(AUTHOR, (0, n))))).count();
    let (mut audit, mut live) = (scans(), scans());
    assert_eq!((read(&mut audit[0]), read(&mut live[0])), (3, 3));
    live[0].rewind(0);
    assert_eq!(read(&mut live[0]), 0);
    assert_eq!(examine(&ledger_of(3), &mut audit, &mut live, Rules::default()).violations, []);
    read(&mut live[0]);
    assert_eq!(
        counts(&examine(&ledger_of(3), &mut audit, &mut live, Rules::default())),
        [(Reason::ReadWentBack, 3)].into()
    );
}

/// Examines one transaction of four records, of which the audit and the live read met these.
fn transaction(fate: SendOutcome, audited: &[u64], live: &[u64], released: bool, rules: Rules) -> HashMap<Reason, u64> {
    let (mut ledger, mut scans) = (Ledger::new(1, ROOMY), scans());
    ledger.sent(stream(0), 4);
    ledger.settle(stream(0), 0..4, fate);
    if fate == SendOutcome::Unknown {
        ledger.doubt(vec![(stream(0), 0..2), (stream(0), 2..4)]);
    }
    if !rules.dirty_live_read {
        scans[1].gate();
    }
    scans[1].release(stream(0), if released { 4 } else { 0 });
    for (scan, sequences) in scans.iter_mut().zip([audited, live]) {
        sequences.iter().for_each(|&n| _ = scan.observe(n as i64, &[], Some(&value(AUTHOR, (0, n)))));
    }
    scans[1].release(stream(0), 4);
    scans[1].snapshot_seen();
    scans[0].observe(9, &[], Some(&value(AUTHOR, (WriterId::MARKER.0, 0))));
    let (audit, live) = scans.split_at_mut(1);
    counts(&examine(&ledger, audit, live, rules))
}

#[test]
fn a_transaction_is_read_whole_after_its_commit_or_not_at_all() {
    let (all, strict, dirty) = (&[0, 1, 2, 3], Rules::default(), Rules { dirty_live_read: true, ..Rules::default() });
    for legal in [
        transaction(SendOutcome::Acked, all, all, true, strict),
        transaction(SendOutcome::Unknown, all, all, true, strict),
        transaction(SendOutcome::Unknown, &[], &[], true, strict),
        transaction(SendOutcome::Aborted, &[], &[], false, strict),
        transaction(SendOutcome::Aborted, &[], all, false, dirty),
        transaction(SendOutcome::Unknown, &[], all, false, dirty),
    ] {
        assert_eq!(legal, [].into());
    }
    assert_eq!(transaction(SendOutcome::Unknown, &[0], &[0], true, strict), [(Reason::TornTransaction, 3)].into());
    assert_eq!(transaction(SendOutcome::Unknown, &[], all, true, strict), [(Reason::VanishedRecords, 4)].into());
    assert_eq!(transaction(SendOutcome::Aborted, &[], &[0, 1], false, strict), [(Reason::AbortedRead, 2)].into());
    assert_eq!(transaction(SendOutcome::Aborted, all, all, false, dirty), [(Reason::AbortedRead, 4)].into());
    assert_eq!(transaction(SendOutcome::Acked, all, all, false, strict), [(Reason::UncommittedRead, 4)].into());
}

#[test]
fn a_record_that_only_the_live_reads_replica_had_compacted_is_not_skipped() {
    let (bounds, stream) = (Bounds::shared_by(1), Stream { writer_id: WriterId(0), partition: 0 });
    let mut ledger = Ledger::new(1, bounds);
    ledger.sent(stream, 3);
    ledger.settle(stream, 0..3, SendOutcome::Acked);
    let scan = |sequences: &[u64]| {
        let mut scan = Scan::new(AUTHOR, 0, bounds);
        sequences.iter().for_each(|&n| _ = scan.observe(n as i64, &[], Some(&value(AUTHOR, (0, n)))));
        [scan]
    };
    let violations = |compacted| {
        examine(&ledger, &mut scan(&[0, 1, 2]), &mut scan(&[0, 2]), Rules { compacted, ..Rules::default() })
            .violations
            .len()
    };
    assert_eq!((violations(true), violations(false)), (0, 1));
}

#[test]
fn compaction_explains_an_empty_offset_but_not_one_that_holds_another_record() {
    let findings = |third_at| {
        let (mut ledger, mut audit) = (ledger_of(2), scans());
        ledger.sent(stream(0), 1);
        ledger.placed(stream(0), 2..3, Some(third_at), RECEIPT);
        ledger.settle(stream(0), 2..3, SendOutcome::Acked);
        audit[0].observe(third_at, &[], Some(&value(AUTHOR, (0, 2))));
        let findings = examine(&ledger, &mut audit, &mut scans(), Rules { compacted: true, ..Rules::default() });
        (findings.records.superseded, counts(&findings))
    };
    assert_eq!(findings(2), (2, [].into()));
    assert_eq!(findings(1), (1, [(Reason::DataLoss, 1)].into()));
}

fn read_at(scan: &mut Scan, records: impl IntoIterator<Item = (i64, u64)>) {
    for (offset, sequence) in records {
        scan.observe(offset, &[], Some(&value(AUTHOR, (0, sequence))));
    }
}

#[test]
fn a_new_epoch_excuses_copies_only_of_the_records_that_were_in_flight() {
    let (mut ledger, mut audit) = (ledger_of(4), scans());
    ledger.resent(stream(0), 1..2, &"timed out".into());
    read_at(&mut audit[0], (0..).zip([0, 1, 2, 3, 1, 2, 3]));
    let findings = examine(&ledger, &mut audit, &mut scans(), Rules::default());
    assert_eq!(counts(&findings), [(Reason::Duplicates, 2), (Reason::ClientResent, 1)].into());
    assert_eq!((findings.violations[0].offsets.as_deref(), findings.records.duplicated), (Some("5-6"), 3));
}

#[test]
fn an_unreadable_batch_is_corruption_with_its_broker_and_is_not_also_loss() {
    let mut without_offsets = Ledger::new(2, ROOMY);
    without_offsets.sent(stream(0), 5);
    without_offsets.settle(stream(0), 0..5, SendOutcome::Acked);
    for ledger in [ledger_of(5), without_offsets] {
        let mut audit = scans();
        read_at(&mut audit[0], [(0, 0)]);
        audit[0].observe_unreadable(1..4, 3, "wrong CRC");
        read_at(&mut audit[0], [(4, 4)]);
        let findings = examine(&ledger, &mut audit, &mut scans(), Rules::default());
        assert_eq!((counts(&findings), findings.partitions[0].missing), ([(Reason::Corruption, 3)].into(), 0));
        assert_eq!((findings.violations[0].offsets.as_deref(), findings.violations[0].broker), (Some("1-3"), Some(3)));
    }
}

#[test]
fn what_was_deleted_before_retention_could_take_it_is_lost() {
    let mut audit = scans();
    audit[0].delete_below(7);
    read_at(&mut audit[0], (7..).zip(7..10));
    audit[0].observe(10, &[], Some(&value(AUTHOR, (WriterId::MARKER.0, 0))));
    let findings = examine(&ledger_of(10), &mut audit, &mut scans(), Rules::default());
    assert_eq!((findings.records.lost, findings.records.expired), (7, 0));
    assert!(findings.violations[0].actual.contains("the log starts at offset 7"));
}
