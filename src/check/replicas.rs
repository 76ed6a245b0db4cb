//! Compares what an in-sync follower served with what the leader did.
//!
//! Only offsets that both reads covered are compared, since each replica applies retention on its own. Replicas also
//! compact on their own, so in a compacted topic they may differ in superseded values.

use super::{
    Findings, Ledger, Scan,
    examine::{located_in, moved},
    ranges::{Offsets, Sequences, count, count_offsets, minus},
    scan::Trace,
    shadow::{NewestValues, Shadow},
    tally::Tally,
};
use crate::api::{Reason, Violation, text::count as shown};

/// One replica of one partition, as far as it was read.
#[derive(Clone, Debug)]
pub struct Replica {
    pub scan: Scan,
    /// Empty unless the topic is compacted.
    pub newest: NewestValues,
}

/// The violations of this follower. `shadow` is the model of a compacted topic.
pub fn compare(
    ledger: &Ledger,
    shadow: Option<&Shadow>,
    (partition, broker): (i32, i32),
    (leader, leader_newest): (&mut Scan, &NewestValues),
    follower: &mut Replica,
) -> Vec<Violation> {
    leader.settle();
    follower.scan.settle();
    let mut tally = Tally::default();
    let damaged = minus(&follower.scan.damaged, &leader.damaged);
    tally.point_at(Reason::Corruption, &damaged);
    tally.explain(Reason::Corruption, Some(broker), format!("on follower {broker}"));
    tally.explain_unreadable(&[&follower.scan]);

    let detail = match shadow {
        // Damage hides a key's newest value, and is reported already.
        Some(_) if !follower.scan.damaged.is_empty() || !leader.damaged.is_empty() => String::new(),
        Some(shadow) => {
            let mut offsets = shadow.differences(ledger, leader_newest, &follower.newest);
            offsets.extend(minus(
                &aborted_offsets(ledger, partition, &follower.scan),
                &aborted_offsets(ledger, partition, leader),
            ));
            tally.point_at(Reason::ReplicaDiverged, &offsets);
            format!("follower {broker} gives keys other values than the leader, or serves aborted records")
        }
        None => compare_appends(leader, &follower.scan, broker, &mut tally),
    };
    tally.explain(Reason::ReplicaDiverged, Some(broker), detail);
    let mut findings = Findings::default();
    tally.add_to(&mut findings, partition);
    findings.violations
}

/// The follower has the leader's whole log, and still holds a transaction open that the leader has ended.
pub fn open_transaction((partition, broker): (i32, i32), offset: i64) -> Violation {
    let actual = format!("follower {broker} holds a transaction open that the leader has ended");
    Violation {
        partition: Some(partition),
        offsets: Some(offset.to_string()),
        count: Some(1),
        broker: Some(broker),
        ..Violation::new(Reason::ReplicaDiverged, "every in-sync replica serves the same records", actual)
    }
}

/// The follower's log cannot be read from this offset on.
pub fn unreadable((partition, broker): (i32, i32), offset: i64, problem: &str) -> Violation {
    let actual = format!("follower {broker} cannot serve its log ({problem})");
    Violation { invariant: Reason::Corruption, actual, ..open_transaction((partition, broker), offset) }
}

/// Whether either read met more anomalies than it could keep, so that a comparison would prove nothing.
pub fn has_overflowed(leader: &Scan, follower: &Replica) -> bool {
    leader.overflowed || follower.scan.overflowed
}

/// Returns how the follower differs, in words.
fn compare_appends(leader: &Scan, follower: &Scan, broker: i32, tally: &mut Tally) -> String {
    let nothing = Trace::default();
    let (mut lacking, mut extra, mut elsewhere) = (0, 0, 0);
    let only_on_follower = follower.traces.keys().filter(|stream| !leader.traces.contains_key(stream));
    for stream in leader.traces.keys().chain(only_on_follower) {
        let on_leader = leader.traces.get(stream).unwrap_or(&nothing);
        let on_follower = follower.traces.get(stream).unwrap_or(&nothing);

        let absent = only_in((leader, on_leader), (follower, on_follower));
        tally.accuse(Reason::ReplicaDiverged, &absent, &on_leader.placement);
        lacking += count(&absent);

        let unexpected = only_in((follower, on_follower), (leader, on_leader));
        tally.accuse(Reason::ReplicaDiverged, &unexpected, &on_follower.placement);
        let copies: Offsets = on_follower.copies.iter().map(|piece| piece.offsets.clone()).collect();
        let leaders_copies: Offsets = on_leader.copies.iter().map(|piece| piece.offsets.clone()).collect();
        let copies = minus(&minus(&copies, &leaders_copies), &unread(follower, leader));
        tally.point_at(Reason::ReplicaDiverged, &copies);
        extra += count(&unexpected) + count_offsets(&copies);

        let single = minus(&(&on_leader.seen & &on_follower.seen), &(&on_leader.repeated | &on_follower.repeated));
        let displaced = moved(&single, &on_leader.placement, on_follower);
        tally.accuse(Reason::ReplicaDiverged, &displaced, &on_follower.placement);
        elsewhere += count(&displaced);
    }
    let ways =
        [(lacking, "lacks", ""), (extra, "serves", " more than the leader"), (elsewhere, "has", " at other offsets")];
    let ways = ways.into_iter().filter(|&(records, ..)| records > 0);
    let ways: Vec<_> = ways.map(|(records, verb, rest)| format!("{verb} {}{rest}", shown(records))).collect();
    format!("follower {broker} {}", ways.join(" and "))
}

/// The offsets that one read covered, and where the other read nothing intact.
fn unread(one: &Scan, other: &Scan) -> Offsets {
    minus(&one.covered, &minus(&other.covered, &other.damaged))
}

/// The records that one read met, and the other did not although it read their offsets.
fn only_in((one, in_one): (&Scan, &Trace), (other, in_other): (&Scan, &Trace)) -> Sequences {
    let records = minus(&in_one.seen, &in_other.seen);
    let unread = unread(one, other);
    if unread.is_empty() { records } else { located_in(&records, &in_one.placement, &minus(&one.covered, &unread)) }
}

/// Where a read met records of the run's aborted transactions.
fn aborted_offsets(ledger: &Ledger, partition: i32, scan: &Scan) -> Offsets {
    let mut offsets = Offsets::new();
    for (stream, trace) in scan.traces.iter().filter(|(stream, _)| stream.partition == partition) {
        if let Some(account) = ledger.partitions[partition as usize].get(&stream.writer_id) {
            offsets.extend(trace.placement.locate(&(&trace.seen & &account.aborted)).map(|piece| piece.offsets));
        }
    }
    offsets
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::{
        Bounds, SendOutcome,
        record::{Header, RunIdentity, Stream, WriterId},
        shadow::Write,
    };

    const AUTHOR: RunIdentity = RunIdentity { run: 1, incarnation: 2 };
    const STREAM: Stream = Stream { writer_id: WriterId(0), partition: 0 };
    const TOMBSTONE: u64 = 99;

    /// A replica with these sequences of one key at these offsets, which was read from `from` up to offset 10.
    fn replica(from: i64, records: &[(i64, u64)]) -> Replica {
        let mut replica = Replica { scan: Scan::new(AUTHOR, from, Bounds::shared_by(1)), newest: Default::default() };
        let key = AUTHOR.key(0);
        for &(offset, sequence) in records {
            let value = AUTHOR.bare(key.as_bytes(), Header { stream: STREAM, sequence, due_us: 0 });
            let value = (sequence != TOMBSTONE).then_some(&value[..]);
            replica.scan.observe(offset, key.as_bytes(), value);
            replica.newest.observe(&AUTHOR, offset, key.as_bytes(), value);
        }
        replica.scan.reach(10);
        replica
    }

    /// Each violation's invariant and offsets. Three records were sent, and the last has this fate.
    fn found(mut leader: Replica, mut follower: Replica, compacted_with: Option<SendOutcome>) -> Vec<(Reason, String)> {
        let mut ledger = Ledger::new(1, Bounds::shared_by(1));
        ledger.sent(STREAM, 3);
        ledger.settle(STREAM, 0..2, SendOutcome::Acked);
        ledger.settle(STREAM, 2..3, compacted_with.unwrap_or(SendOutcome::Acked));
        let mut shadow = Shadow::new(AUTHOR, 1, false);
        (0..3).for_each(|sequence| shadow.write(0, Write { stream: STREAM, sequence, operation: sequence }));
        let shadow = compacted_with.map(|_| &shadow);
        let violations = compare(&ledger, shadow, (0, 3), (&mut leader.scan, &leader.newest), &mut follower);
        assert!(violations.iter().all(|violation| violation.broker == Some(3)));
        violations.into_iter().map(|violation| (violation.invariant, violation.offsets.unwrap())).collect()
    }

    const WHOLE: &[(i64, u64)] = &[(0, 0), (1, 1), (2, 2)];

    fn diverged(offsets: &str) -> Vec<(Reason, String)> {
        vec![(Reason::ReplicaDiverged, offsets.to_owned())]
    }

    #[test]
    fn a_follower_must_serve_the_same_records_at_the_same_offsets() {
        let against_whole = |follower| found(replica(0, WHOLE), replica(0, follower), None);
        assert_eq!(against_whole(WHOLE), []);
        assert_eq!(against_whole(&[(0, 0), (2, 2)]), diverged("1"));
        assert_eq!(against_whole(&[(0, 0), (1, 1), (2, 2), (5, 3)]), diverged("5"));
        assert_eq!(against_whole(&[(0, 0), (1, 1), (2, 2), (6, 1)]), diverged("6"));
        assert_eq!(against_whole(&[(0, 0), (1, 1), (7, 2)]), diverged("7"));
    }

    #[test]
    fn offsets_that_retention_took_from_one_replica_are_not_compared() {
        assert_eq!(found(replica(0, WHOLE), replica(2, &WHOLE[2..]), None), []);
        assert_eq!(found(replica(2, &WHOLE[2..]), replica(0, WHOLE), None), []);
        assert_eq!(found(replica(0, WHOLE), replica(1, &WHOLE[2..]), None), diverged("1"));
    }

    #[test]
    fn an_unreadable_batch_on_a_follower_is_corruption_and_not_also_divergence() {
        let mut follower = replica(0, &[]);
        follower.scan.rewind(0);
        follower.scan.observe_unreadable(0..3, 3, "wrong CRC");
        assert_eq!(found(replica(0, WHOLE), follower, None), [(Reason::Corruption, "0-2".to_owned())]);
    }

    #[test]
    fn compacted_replicas_may_differ_in_superseded_values_only() {
        let compacted = |leader, follower, fate| found(replica(0, leader), replica(0, follower), Some(fate));
        assert_eq!(compacted(&WHOLE[2..], WHOLE, SendOutcome::Acked), []);
        assert_eq!(compacted(&[], &[(0, 0), (1, TOMBSTONE)], SendOutcome::Acked), []);
        assert_eq!(compacted(&[], &[(0, 0)], SendOutcome::Acked), diverged("0"));
        assert_eq!(compacted(&WHOLE[..2], WHOLE, SendOutcome::Unknown), []);
        assert_eq!(compacted(&[], &[(2, 2), (3, TOMBSTONE)], SendOutcome::Aborted), diverged("2"));
    }
}
