//! A naive checker, which looks at one record at a time. It shares no logic with the real checker.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Counts,
    history::{Entry, History, Log, RecordId},
};
use crate::{api::Reason, check::SendOutcome};

/// The offsets of each intact record in a log, lowest first.
type Locations = BTreeMap<RecordId, Vec<i64>>;

fn locations(log: &Log) -> Locations {
    let mut locations = Locations::new();
    for (&offset, &entry) in log {
        if let Entry::Own(id) = entry {
            locations.entry(id).or_default().push(offset);
        }
    }
    locations
}

pub fn expected_counts(history: &History) -> Counts {
    let audited: Vec<_> = history.partitions.iter().map(|partition| locations(&partition.retained())).collect();
    let is_in_own_partition = |id: &RecordId| audited[id.0.partition as usize].contains_key(id);
    let committed = history.in_doubt.iter().filter(|transaction| transaction.iter().any(is_in_own_partition));
    let committed = committed.flatten().copied().collect();

    let mut counts = Counts::new();
    for partition in 0..audited.len() {
        for reason in violations(history, partition, &audited, &committed) {
            *counts.entry(reason).or_default() += 1;
        }
    }
    counts
}

/// One entry for each record in the partition and each invariant that the record violates.
fn violations(history: &History, index: usize, audited: &[Locations], committed: &BTreeSet<RecordId>) -> Vec<Reason> {
    let partition = &history.partitions[index];
    let log = partition.retained();
    let consumed = locations(&partition.consumed);
    let belongs_here = |id: &RecordId| id.0.partition as usize == index;
    let mut violations = Vec::new();

    let is_gone = |id: &RecordId, offset: Option<i64>| {
        let is_found = audited.iter().any(|locations| locations.contains_key(id));
        let is_damaged = log.values().any(|entry| *entry == Entry::Damaged(*id))
            || offset.is_some_and(|offset| matches!(log.get(&offset), Some(Entry::Damaged(_))));
        let may_have_expired = partition.expired_below.is_some_and(|start| offset.is_none_or(|offset| offset < start));
        !is_found && !is_damaged && !may_have_expired
    };
    for (id, send) in history.sends.iter().filter(|(id, _)| belongs_here(id)) {
        let (reason, offset) = match (send.outcome, consumed.get(id)) {
            (SendOutcome::Acked, _) => (Reason::DataLoss, send.offset),
            (SendOutcome::Unknown, _) if committed.contains(id) => (Reason::TornTransaction, send.offset),
            (SendOutcome::Unknown, Some(offsets)) => (Reason::VanishedRecords, Some(offsets[0])),
            _ => continue,
        };
        if is_gone(id, offset) {
            violations.push(reason);
        }
    }
    let may_be_truncated = !violations.is_empty();

    let damaged = log.values().filter(|entry| matches!(entry, Entry::Damaged(_)));
    violations.extend(damaged.map(|_| Reason::Corruption));

    let read: BTreeSet<_> = audited[index].keys().chain(consumed.keys()).collect();
    for id in read {
        match history.sends.get(id) {
            None => violations.push(Reason::PhantomRecords),
            Some(_) if !belongs_here(id) => violations.push(Reason::WrongPartition),
            Some(send) if send.outcome == SendOutcome::Aborted => violations.push(Reason::AbortedRead),
            Some(_) => {}
        }
    }

    for (id, offsets) in audited[index].iter().filter(|(id, _)| belongs_here(id)) {
        let send = history.sends.get(id);
        let offset = offsets[0];
        let earlier_offsets = [send.and_then(|send| send.offset), consumed.get(id).map(|offsets| offsets[0])];
        let has_expired = |earlier: i64| Some(earlier) < partition.expired_below;
        let is_second_copy = offsets.len() == 1 && earlier_offsets.into_iter().flatten().any(has_expired);
        let is_overtaken = audited[index].iter().any(|(other, other_offsets)| {
            other.0 == id.0 && other.1 > id.1 && other_offsets[0] < offset && history.sends.contains_key(other)
        });
        if is_overtaken && !is_second_copy && send.is_some_and(|send| send.outcome == SendOutcome::Acked) {
            violations.push(Reason::Reordering);
        }
        if offsets.len() > 1 {
            violations.extend(vec![Reason::Duplicates; offsets.len() - 1]);
            continue;
        }
        if is_second_copy {
            violations.push(Reason::Duplicates);
        } else if earlier_offsets.into_iter().flatten().any(|earlier| earlier != offset) {
            violations.push(Reason::InconsistentOffsets);
        }
        let consumer_passed = partition.rewind.is_none_or(|(_, restart)| offset >= restart)
            && partition.consumed.range(offset..).next().is_some();
        if consumer_passed && !consumed.contains_key(id) && !may_be_truncated {
            violations.push(Reason::SkippedRecords);
        }
    }
    violations
}
