//! Compares the ledger with the audit and the consumer, across all partitions of a topic.
//!
//! Scans are indexed by partition number. The ledger and the two reads need not know the same number of partitions: a
//! partition with no scan counts as unread, so its acknowledged records are missing, and are neither verified nor lost.

use std::collections::BTreeMap;

use super::{
    findings::Findings,
    ledger::Ledger,
    partition_check::{PartitionCheck, Rules, TopicFacts},
    ranges::{Sequences, minus},
    record::Stream,
    scan::Scan,
};

pub fn examine(ledger: &Ledger, audit: &mut [Scan], consumer: &mut [Scan], rules: Rules) -> Findings {
    audit.iter_mut().chain(consumer.iter_mut()).for_each(Scan::flush);
    let topic = TopicFacts {
        ledger,
        scans_overflowed: audit.iter().chain(consumer.iter()).any(|scan| scan.overflowed),
        misrouted: misrouted(audit),
        proved_committed: proved_committed(ledger, audit),
    };
    let mut findings = Findings { overflowed: topic.scans_overflowed || ledger.overflowed(), ..Findings::default() };
    let unread = Scan::unread();
    for index in 0..ledger.partition_count().max(audit.len()).max(consumer.len()) {
        let partition = index as i32;
        // Compaction cannot explain the absence of records that nobody has looked for.
        let rules = Rules { compacted: rules.compacted && index < audit.len(), ..rules };
        let audit = audit.get(index).unwrap_or(&unread);
        let consumer = consumer.get(index).unwrap_or(&unread);
        PartitionCheck::new(&topic, partition, audit, consumer, rules).run().add_to(&mut findings, partition);
    }
    findings.violations.sort_by_key(|violation| (violation.invariant.severity(), violation.partition));
    findings
}

/// Whether an audit in progress has passed the offset of an acknowledged record without finding that record.
pub fn passed_over(ledger: &Ledger, audit: &mut [Scan]) -> bool {
    let none_seen = Sequences::new();
    for (partition, scan) in (0..).zip(audit) {
        scan.flush();
        for (stream, sends) in ledger.streams(partition) {
            let seen = scan.streams.get(&stream).map_or(&none_seen, |found| &found.seen);
            let absent = minus(&sends.acked, seen);
            if !sends.placement.located_in(&absent, &scan.covered).is_empty() {
                return true;
            }
        }
    }
    false
}

/// All records of the transactions of unknown outcome of which the audit found at least one record.
fn proved_committed(ledger: &Ledger, audit: &[Scan]) -> BTreeMap<Stream, Sequences> {
    let is_found = |(stream, sequences): &(Stream, _)| {
        let found = audit.get(stream.partition as usize).and_then(|scan| scan.streams.get(stream));
        found.is_some_and(|found| found.seen.overlaps(sequences))
    };
    let mut committed = BTreeMap::<_, Sequences>::new();
    for transaction in ledger.in_doubt.iter().filter(|transaction| transaction.iter().any(is_found)) {
        for (stream, sequences) in transaction {
            committed.entry(*stream).or_default().insert(sequences.clone());
        }
    }
    committed
}

/// The records that the audit found in a different partition from the one that they were sent to.
fn misrouted(audit: &[Scan]) -> BTreeMap<Stream, Sequences> {
    let mut misrouted = BTreeMap::<_, Sequences>::new();
    for (partition, scan) in (0..).zip(audit) {
        for (stream, found) in scan.streams.iter().filter(|(stream, _)| stream.partition != partition) {
            misrouted.entry(*stream).or_default().extend(found.seen.iter().cloned());
        }
    }
    misrouted
}
