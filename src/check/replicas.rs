//! Compares what an in-sync follower served with what the leader served.
//!
//! Only offsets that both reads covered are compared, because each replica applies retention on its own. Each replica
//! also compacts on its own, so in a compacted topic the replicas may differ in superseded values.

use super::{
    invariant::Invariant,
    ledger::Ledger,
    ranges::{Offsets, Sequences, count, count_offsets, minus},
    record::Stream,
    scan::Scan,
    shadow::{NewestValues, Shadow},
    stream_scan::StreamScan,
    tally::Tally,
};
use crate::api::{Violation, text};

/// One replica of one partition, as far as it was read.
#[derive(Clone, Debug)]
pub struct Replica {
    pub scan: Scan,
    /// Empty unless the topic is compacted.
    pub newest: NewestValues,
}

/// The violations of the follower on `broker`. `shadow` is the model of the topic, if the topic is compacted.
pub fn compare(
    ledger: &Ledger,
    shadow: Option<&Shadow>,
    (partition, broker): (i32, i32),
    (leader, leader_newest): (&mut Scan, &NewestValues),
    follower: &mut Replica,
) -> Vec<Violation> {
    leader.flush();
    follower.scan.flush();
    let mut tally = Tally::default();
    tally.add_offsets(Invariant::Corruption, &minus(&follower.scan.damaged, &leader.damaged));
    tally.explain(Invariant::Corruption, Some(broker), format!("on follower {broker}"));
    tally.explain_unreadable(&[&follower.scan]);

    match shadow {
        // Damage can hide a key's newest value, and it is already reported as corruption.
        Some(_) if !follower.scan.damaged.is_empty() || !leader.damaged.is_empty() => {}
        Some(shadow) => {
            let different_values = shadow.differences(ledger, leader_newest, &follower.newest);
            let aborted =
                minus(&aborted_offsets(ledger, partition, &follower.scan), &aborted_offsets(ledger, partition, leader));
            tally.add_offsets(Invariant::ReplicaDiverged, &(&different_values | &aborted));
            let detail = format!("follower {broker} has different values from the leader, or serves aborted records");
            tally.explain(Invariant::ReplicaDiverged, Some(broker), detail);
        }
        None => compare_appends(leader, &follower.scan, broker, &mut tally),
    }
    tally.into_violations(partition)
}

/// The violation of a follower that has the leader's whole log, but has not ended a transaction that the leader has.
pub fn open_transaction((partition, broker): (i32, i32), offset: i64) -> Violation {
    let actual = format!("follower {broker} holds a transaction open that the leader has ended");
    at_offset(Invariant::ReplicaDiverged.violation(actual), partition, broker, offset)
}

/// The violation of a follower whose log cannot be read from this offset on.
pub fn unreadable((partition, broker): (i32, i32), offset: i64, problem: &str) -> Violation {
    let actual = format!("follower {broker} cannot serve its log ({problem})");
    at_offset(Invariant::Corruption.violation(actual), partition, broker, offset)
}

fn at_offset(violation: Violation, partition: i32, broker: i32, offset: i64) -> Violation {
    Violation {
        partition: Some(partition),
        offsets: Some(offset.to_string()),
        count: Some(1),
        broker: Some(broker),
        ..violation
    }
}

/// Whether either read found more anomalies than it could store. A comparison would then prove nothing.
pub fn has_overflowed(leader: &Scan, follower: &Replica) -> bool {
    leader.overflowed || follower.scan.overflowed
}

/// Compares the replicas of a topic that is not compacted. They must have the same records at the same offsets.
fn compare_appends(leader: &Scan, follower: &Scan, broker: i32, tally: &mut Tally) {
    let nothing_found = StreamScan::default();
    let mut lacking_count = 0;
    let mut extra_count = 0;
    let mut moved_count = 0;
    let only_on_follower = follower.streams.keys().filter(|stream| !leader.streams.contains_key(stream));
    for stream in leader.streams.keys().chain(only_on_follower) {
        let on_leader = leader.streams.get(stream).unwrap_or(&nothing_found);
        let on_follower = follower.streams.get(stream).unwrap_or(&nothing_found);

        let lacking = only_in(leader, follower, stream);
        tally.add_records(Invariant::ReplicaDiverged, &lacking, &on_leader.placement);
        lacking_count += count(&lacking);

        let extra = only_in(follower, leader, stream);
        tally.add_records(Invariant::ReplicaDiverged, &extra, &on_follower.placement);
        let extra_copies = minus(&copy_offsets(on_follower), &copy_offsets(on_leader));
        let extra_copies = minus(&extra_copies, &not_comparable(follower, leader));
        tally.add_offsets(Invariant::ReplicaDiverged, &extra_copies);
        extra_count += count(&extra) + count_offsets(&extra_copies);

        let unique_on_both = &on_leader.seen_once() & &on_follower.seen_once();
        let moved = on_follower.placement.moved_from(&on_leader.placement, &unique_on_both);
        tally.add_records(Invariant::ReplicaDiverged, &moved, &on_follower.placement);
        moved_count += count(&moved);
    }

    let mut differences = Vec::new();
    if lacking_count > 0 {
        differences.push(format!("lacks {}", text::count(lacking_count)));
    }
    if extra_count > 0 {
        differences.push(format!("serves {} more than the leader", text::count(extra_count)));
    }
    if moved_count > 0 {
        differences.push(format!("has {} at other offsets", text::count(moved_count)));
    }
    tally.explain(Invariant::ReplicaDiverged, Some(broker), format!("follower {broker} {}", differences.join(" and ")));
}

fn copy_offsets(stream: &StreamScan) -> Offsets {
    stream.copies.iter().map(|copy| copy.offsets.clone()).collect()
}

/// The offsets that `scan` covered, and that `other` either did not cover or found damaged.
fn not_comparable(scan: &Scan, other: &Scan) -> Offsets {
    minus(&scan.covered, &other.read_intact())
}

/// The stream's records that `scan` found, and that `other` did not find although it read their offsets.
fn only_in(scan: &Scan, other: &Scan, stream: &Stream) -> Sequences {
    let Some(found) = scan.streams.get(stream) else { return Sequences::new() };
    let records = match other.streams.get(stream) {
        Some(found_by_other) => minus(&found.seen, &found_by_other.seen),
        None => found.seen.clone(),
    };
    let excluded = not_comparable(scan, other);
    if excluded.is_empty() { records } else { found.placement.located_in(&records, &minus(&scan.covered, &excluded)) }
}

/// The offsets at which the scan found records of the run's aborted transactions.
fn aborted_offsets(ledger: &Ledger, partition: i32, scan: &Scan) -> Offsets {
    let mut offsets = Offsets::new();
    for (stream, sends) in ledger.streams(partition) {
        if let Some(found) = scan.streams.get(&stream) {
            offsets.extend(found.placement.locate(&(&found.seen & &sends.aborted)).map(|placed| placed.offsets));
        }
    }
    offsets
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::Reason,
        check::{
            Bounds, SendOutcome,
            record::{Header, RunIdentity, WriterId},
            shadow::Write,
        },
    };

    const IDENTITY: RunIdentity = RunIdentity { run: 1, incarnation: 2 };
    const STREAM: Stream = Stream { writer_id: WriterId(0), partition: 0 };
    const TOMBSTONE: u64 = 99;

    /// A replica with these sequences of one key at these offsets, which was read from `from` up to offset 10.
    fn replica(from: i64, records: &[(i64, u64)]) -> Replica {
        let mut replica = Replica { scan: Scan::new(IDENTITY, from, Bounds::shared_by(1)), newest: Default::default() };
        let key = IDENTITY.key(0);
        for &(offset, sequence) in records {
            let value = IDENTITY.bare(key.as_bytes(), Header { stream: STREAM, sequence, due_us: 0 });
            let value = (sequence != TOMBSTONE).then_some(&value[..]);
            replica.scan.observe(offset, key.as_bytes(), value);
            replica.newest.observe(&IDENTITY, offset, key.as_bytes(), value);
        }
        replica.scan.reach(10);
        replica
    }

    /// Each violation's invariant and offsets. Three records were sent, and the last has the outcome `compacted_with`.
    fn found(mut leader: Replica, mut follower: Replica, compacted_with: Option<SendOutcome>) -> Vec<(Reason, String)> {
        let mut ledger = Ledger::new(1, Bounds::shared_by(1));
        ledger.sent(STREAM, 3);
        ledger.settle(STREAM, 0..2, SendOutcome::Acked);
        ledger.settle(STREAM, 2..3, compacted_with.unwrap_or(SendOutcome::Acked));
        let mut shadow = Shadow::new(IDENTITY, 1, 0..1, false);
        (0..3).for_each(|sequence| shadow.write(0, Write { stream: STREAM, sequence, operation: sequence }));
        let shadow = compacted_with.map(|_| &shadow);
        let violations = compare(&ledger, shadow, (0, 3), (&mut leader.scan, &leader.newest), &mut follower);
        assert!(violations.iter().all(|violation| violation.broker == Some(3)));
        violations.into_iter().map(|violation| (violation.invariant, violation.offsets.unwrap())).collect()
    }

    const COMPLETE: &[(i64, u64)] = &[(0, 0), (1, 1), (2, 2)];

    fn diverged(offsets: &str) -> Vec<(Reason, String)> {
        vec![(Reason::ReplicaDiverged, offsets.to_owned())]
    }

    #[test]
    fn a_follower_must_serve_the_same_records_at_the_same_offsets() {
        let against_complete = |follower| found(replica(0, COMPLETE), replica(0, follower), None);
        assert_eq!(against_complete(COMPLETE), []);
        assert_eq!(against_complete(&[(0, 0), (2, 2)]), diverged("1"));
        assert_eq!(against_complete(&[(0, 0), (1, 1), (2, 2), (5, 3)]), diverged("5"));
        assert_eq!(against_complete(&[(0, 0), (1, 1), (2, 2), (6, 1)]), diverged("6"));
        assert_eq!(against_complete(&[(0, 0), (1, 1), (7, 2)]), diverged("7"));
    }

    #[test]
    fn offsets_that_retention_took_from_one_replica_are_not_compared() {
        assert_eq!(found(replica(0, COMPLETE), replica(2, &COMPLETE[2..]), None), []);
        assert_eq!(found(replica(2, &COMPLETE[2..]), replica(0, COMPLETE), None), []);
        assert_eq!(found(replica(0, COMPLETE), replica(1, &COMPLETE[2..]), None), diverged("1"));
    }

    #[test]
    fn an_unreadable_batch_on_a_follower_is_corruption_and_not_also_divergence() {
        let mut follower = replica(0, &[]);
        follower.scan.rewind(0);
        follower.scan.observe_unreadable(0..3, 3, "wrong CRC");
        assert_eq!(found(replica(0, COMPLETE), follower, None), [(Reason::Corruption, "0-2".to_owned())]);
    }

    #[test]
    fn compacted_replicas_may_differ_in_superseded_values_only() {
        let compacted = |leader, follower, outcome| found(replica(0, leader), replica(0, follower), Some(outcome));
        assert_eq!(compacted(&COMPLETE[2..], COMPLETE, SendOutcome::Acked), []);
        assert_eq!(compacted(&[], &[(0, 0), (1, TOMBSTONE)], SendOutcome::Acked), []);
        assert_eq!(compacted(&[], &[(0, 0)], SendOutcome::Acked), diverged("0"));
        assert_eq!(compacted(&COMPLETE[..2], COMPLETE, SendOutcome::Unknown), []);
        assert_eq!(compacted(&[], &[(2, 2), (3, TOMBSTONE)], SendOutcome::Aborted), diverged("2"));
    }
}
