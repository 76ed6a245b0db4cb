//! How often each integrity invariant was violated.
//!
//! Most counts are exact. A count is a range only where the truth moved while the run looked at it, or where the
//! manual says that a check does not apply.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use super::{
    history::{Entry, Header, History, View},
    maintenance,
};
use crate::{
    api::{Action, AuditedReplicas, Reason},
    kafka::fake::{Event, Origin},
    plan::{Acks, Isolation},
};

/// An invariant that is not listed was not violated.
pub type Counts = Vec<(Reason, RangeInclusive<u64>)>;

fn count<T>(items: impl IntoIterator<Item = T>) -> u64 {
    items.into_iter().count() as u64
}

fn exactly(count: u64) -> RangeInclusive<u64> {
    count..=count
}

/// The leaders' logs in one view.
struct Logs<'a> {
    history: &'a History<'a>,
    entries: Vec<Entry<'a>>,
    /// For each record of the load, the indexes of its intact copies. Tombstones have no identity, and are left out.
    copies: BTreeMap<usize, Vec<usize>>,
    /// The load's records that are there in any state.
    present: BTreeSet<usize>,
}

impl<'a> Logs<'a> {
    fn new(history: &'a History<'a>, view: View) -> Self {
        let entries = history.leader_entries(view);
        let mut copies = BTreeMap::<_, Vec<_>>::new();
        for (index, entry) in entries.iter().enumerate() {
            if let Some(source) = entry.source.filter(|_| entry.is_intact() && entry.stored.value.is_some()) {
                copies.entry(source).or_default().push(index);
            }
        }
        let present = entries.iter().filter_map(|entry| entry.source).collect();
        Self { history, entries, copies, present }
    }

    fn only_copy(&self, id: usize) -> Option<&Entry<'a>> {
        self.copies.get(&id).filter(|copies| copies.len() == 1).map(|copies| &self.entries[copies[0]])
    }

    fn extra_copies(&self, is_wanted: impl Fn(usize) -> bool) -> u64 {
        self.copies.iter().filter(|(id, _)| is_wanted(**id)).map(|(_, copies)| copies.len() as u64 - 1).sum()
    }

    /// Acknowledged records that first appear after a later one of the same producer.
    fn reordered(&self) -> u64 {
        let (mut newest, mut seen, mut late) = (BTreeMap::new(), BTreeSet::new(), 0);
        for entry in self.entries.iter().filter(|entry| entry.is_intact()) {
            let Some((id, header)) = entry.source.and_then(|id| Some((id, Header::of(self.history.record(id))?)))
            else {
                continue;
            };
            let stream = (entry.partition, header.incarnation, header.writer, header.partition);
            let newest = newest.entry(stream).or_insert(id);
            late += u64::from(seen.insert(id) && id < *newest && self.history.is_acked(id));
            *newest = id.max(*newest);
        }
        late
    }
}

pub fn expected_counts(history: &History) -> Counts {
    let (plan, journal) = (history.plan, &history.cluster.journal);
    let (end, ever) = (Logs::new(history, View::AtTheEnd), Logs::new(history, View::WithoutCleaning));
    let between = |measure: &dyn Fn(&Logs) -> u64| measure(&end).min(measure(&ever))..=measure(&ever);
    let was_resent = |id: usize| history.record(id).was_resent;
    let forged = |logs: &Logs| count(logs.entries.iter().filter(|entry| entry.stored.origin == Origin::Forged));
    let unfenced = journal.transactions.iter().filter(|transaction| transaction.was_fenced && transaction.is_confirmed);
    let mut counts = vec![
        (Reason::DataLoss, lost(&end, &ever)),
        (Reason::Corruption, corrupted(history)),
        (Reason::TornTransaction, torn(&ever)),
        (Reason::AbortedRead, between(&aborted_reads)),
        (Reason::UncommittedRead, uncommitted_reads(history)),
        (Reason::VanishedRecords, vanished(&ever)),
        (Reason::PhantomRecords, between(&forged)),
        (Reason::Duplicates, between(&|logs| logs.extra_copies(|id| !was_resent(id)))),
        (Reason::ClientResent, between(&|logs| logs.extra_copies(was_resent))),
        (Reason::Reordering, between(&|logs| logs.reordered())),
        (Reason::SkippedRecords, skipped(&end)),
        (Reason::ReadWentBack, exactly(journal.repeated)),
        (Reason::ReplicaDiverged, diverged(history)),
        (Reason::CommittedOffsetWrong, wrong_commits(history)),
    ];
    if plan.read_from().is_none() {
        counts.push((Reason::WrongPartition, misplaced(&end)));
        counts.push((Reason::InconsistentOffsets, moved(&end, &ever)));
    }
    if plan.model().is_some() {
        counts.push((Reason::ModelMismatch, exactly(mismatched_keys(history, &end.entries))));
    }
    if !can_audit_everything(history) {
        counts.iter_mut().for_each(|(_, range)| *range = 0..=*range.end());
    }
    counts.push((Reason::NotFenced, exactly(count(unfenced))));
    counts.push((
        Reason::HangingTransaction,
        if history.was_cancelled { 0 } else { hanging(history) }..=hanging(history),
    ));
    counts
}

/// Whether the audit can read all that the logs hold at the end.
pub fn can_audit_everything(history: &History) -> bool {
    // Where no acknowledgement waited for the high watermark, the audit may rightly end below the log's end.
    let has_lagged = history.has_event(|event| matches!(event, Event::LagFollower(..) | Event::StopBroker(..)));
    let has_failures = history.load.iter().any(|&id| history.record(id).has_failed);
    let may_end_early = has_lagged && (history.plan.producer.acks != Acks::All || has_failures);
    let is_cut_off = history.is_cut_off();
    let is_overtaken = history.has_input_expired() || history.has_mirror_missed_marker();
    !history.was_cancelled
        && !is_overtaken
        && !may_end_early
        && !is_cut_off
        && hanging(history) == 0
        && !history.has_event(|event| *event == Event::StopMirrors)
}

fn lost(end: &Logs, ever: &Logs) -> RangeInclusive<u64> {
    let history = end.history;
    let audited = history.sources.iter().filter(|(id, _)| !history.record(**id).read_from.is_empty());
    // The processor reads the load's own records.
    let audited = audited.filter(|(id, source)| id != source || !history.plan.is_exactly_once());
    let audited: BTreeSet<_> = audited.map(|(_, source)| source).collect();
    let absent: Vec<_> = history.owed().into_iter().filter(|id| !ever.present.contains(id)).collect();
    if history.plan.model().is_none() {
        // A later trial's defect can take records that an earlier trial's audit has verified.
        let never_read = count(absent.iter().filter(|id| !audited.contains(id)));
        // Behind a mirror a marker can set off a truncation, after which the audit reads those records again.
        return if history.plan.read_from().is_some() { never_read..=count(absent) } else { exactly(never_read) };
    }
    // Compaction explains an empty offset, but not one that holds another value.
    let values = end.copies.values().flatten().map(|&index| &end.entries[index]);
    let taken: BTreeSet<_> = values.map(|entry| (entry.partition, Some(entry.offset))).collect();
    let records = absent.iter().map(|&id| history.record(id));
    count(records.filter(|record| taken.contains(&(record.partition, record.acked_offset))))..=count(absent)
}

fn corrupted(history: &History) -> RangeInclusive<u64> {
    let (mut served, mut stored) = (BTreeSet::new(), BTreeSet::new());
    for (number, partition) in (0..).zip(history.partitions) {
        for replica in &partition.replicas {
            if replica.broker == partition.leader().broker || must_read_followers(history) {
                let entries = history.entries(number, &replica.log, View::AtTheEnd);
                served.extend(entries.iter().filter(|entry| !entry.is_intact()).map(|entry| (number, entry.offset)));
            }
            // A reader may also meet damage that is aborted or is compacted later.
            for batch in &replica.log.batches {
                let damaged = (batch.offset..).zip(&batch.records).filter(|(_, own)| batch.fails_crc || own.is_damaged);
                stored.extend(damaged.map(|(offset, _)| (number, offset)));
            }
        }
    }
    count(served)..=count(stored)
}

fn torn(ever: &Logs) -> RangeInclusive<u64> {
    let history = ever.history;
    let mut in_doubt = BTreeMap::<_, Vec<_>>::new();
    for &id in history.load.iter().filter(|&&id| !history.is_acked(id) && !history.is_aborted(id)) {
        if let Some(transaction) = history.record(id).transaction {
            in_doubt.entry(transaction).or_default().push(ever.present.contains(&id));
        }
    }
    let in_part = in_doubt.values().filter(|are_present| are_present.contains(&true));
    let missing = count(in_part.flatten().filter(|is_present| !**is_present));
    // In a Model test compaction may have removed them.
    if history.plan.model().is_some() { 0..=missing } else { exactly(missing) }
}

fn waits_for_commits(history: &History) -> bool {
    history.plan.consumer.isolation == Isolation::Committed
}

fn aborted_reads(logs: &Logs) -> u64 {
    let history = logs.history;
    let is_read = |id: usize| {
        let record = history.record(id);
        logs.copies.contains_key(&id)
            || waits_for_commits(history) && record.value.is_some() && !record.consumed.is_empty()
    };
    count(history.load.iter().filter(|&&id| history.is_aborted(id) && is_read(id)))
}

/// The runner asks for a commit some time after the transaction's last acknowledgement.
fn uncommitted_reads(history: &History) -> RangeInclusive<u64> {
    let (mut certain, mut possible) = (0, 0);
    // A run that is cancelled does not learn that its open transaction was aborted.
    let may_commit = |id: usize| !history.is_aborted(id) || history.was_cancelled;
    for &id in history.load.iter().filter(|&&id| waits_for_commits(history) && may_commit(id)) {
        let record = history.record(id);
        let Some((transaction, read)) = history.transaction(id).zip(record.consumed.first()) else { continue };
        if record.value.is_some() && transaction.commit_requested_at.is_none_or(|requested_at| read.at < requested_at) {
            let siblings =
                history.cluster.journal.records.iter().filter(|other| other.transaction == record.transaction);
            certain += u64::from(siblings.filter_map(|other| other.reported_at).any(|acked_at| read.at < acked_at));
            possible += 1;
        }
    }
    certain..=possible
}

fn vanished(ever: &Logs) -> RangeInclusive<u64> {
    let history = ever.history;
    let is_gone = |&&id: &&usize| {
        let record = history.record(id);
        let is_unknown = !history.is_acked(id) && !history.is_aborted(id);
        is_unknown && !record.consumed.is_empty() && !ever.present.contains(&id) && record.read_from.is_empty()
    };
    let gone = count(history.load.iter().filter(is_gone));
    // Compaction may have removed them, and a consumer of uncommitted records is promised nothing.
    let is_dirty = history.plan.producer.transactions.is_some() && !waits_for_commits(history);
    if history.plan.model().is_some() || is_dirty { 0..=gone } else { exactly(gone) }
}

/// A `read_uncommitted` consumer also meets those that were aborted.
fn misplaced(end: &Logs) -> RangeInclusive<u64> {
    let history = end.history;
    let is_elsewhere = |id: usize, index: usize| end.entries[index].partition != history.record(id).partition;
    let in_log = end.copies.iter().filter(|(id, copies)| copies.iter().any(|&index| is_elsewhere(**id, index)));
    let mut stored = 0;
    for (number, partition) in (0..).zip(history.partitions) {
        let records = partition.leader().log.batches.iter().flat_map(|batch| &batch.records);
        stored += count(
            records.filter(|own| matches!(own.origin, Origin::Sent(id) if history.record(id).partition != number)),
        );
    }
    count(in_log)..=stored
}

fn moved(end: &Logs, ever: &Logs) -> RangeInclusive<u64> {
    let history = end.history;
    let (mut certain, mut possible) = (BTreeSet::new(), BTreeSet::new());
    for (&id, &source) in &history.sources {
        let record = history.record(id);
        let Some(entry) = ever.only_copy(source).filter(|entry| entry.partition == record.partition) else { continue };
        if entry.stored.origin != Origin::Sent(id) {
            continue;
        }
        // The runner keeps no offsets of the processor's acknowledgements.
        if id == source && record.acked_offset.is_some_and(|offset| offset != entry.offset) {
            possible.insert(source);
            certain.extend(end.only_copy(source).map(|_| source));
        }
        if record.consumed.iter().any(|read| read.offset != entry.offset) {
            possible.insert(source);
        }
    }
    count(certain)..=count(possible)
}

fn skipped(end: &Logs) -> RangeInclusive<u64> {
    let (history, plan) = (end.history, end.history.plan);
    let skipped = &history.cluster.journal.skipped;
    let is_in_log = |&&id: &&usize| {
        let copy = history.sources.get(&id).and_then(|&source| end.only_copy(source));
        copy.is_some_and(|entry| entry.stored.origin == Origin::Sent(id))
    };
    // Compaction excuses a gap, and a consumer of uncommitted records may have met an aborted copy.
    let is_excused = plan.model().is_some() || plan.is_exactly_once() && !waits_for_commits(history);
    // Behind a mirror each worker reads every partition, and checks only the records that it wrote.
    let may_be_anothers = plan.read_from().is_some() && plan.load.workers > 1;
    // A consumer that was restarted may have had the records before.
    let is_excused = is_excused || maintenance::has(history, Action::RestartConsumers);
    let in_log = count(skipped.iter().filter(is_in_log));
    if is_excused || may_be_anothers { 0..=count(skipped) } else { exactly(in_log) }
}

pub fn must_read_followers(history: &History) -> bool {
    let refuses = history.has_event(|event| matches!(event, Event::RefuseFollowerReads(..)));
    history.plan.audited_replicas == AuditedReplicas::All && !refuses
}

fn diverged(history: &History) -> RangeInclusive<u64> {
    let (mut records, mut keys) = (0, 0);
    for (number, partition) in (0..).zip(history.partitions) {
        for follower in &partition.replicas {
            let below_end = |log| {
                let mut entries = history.entries(number, log, View::WithoutCleaning);
                entries.retain(|entry| entry.offset < follower.log.end() && entry.source.is_some());
                entries
            };
            let (leaders, followers) = (below_end(&partition.leader().log), below_end(&follower.log));
            let offsets = |entries: &[Entry]| entries.iter().map(|entry| entry.offset).collect::<BTreeSet<_>>();
            records += count(offsets(&leaders).symmetric_difference(&offsets(&followers)));
            keys += count(newest_values(&leaders).symmetric_difference(&newest_values(&followers)));
        }
    }
    match history.plan.model() {
        _ if history.plan.audited_replicas == AuditedReplicas::Leader => exactly(0),
        _ if !must_read_followers(history) => 0..=2 * records,
        // Replicas may differ in superseded values, and a key's difference may be reported at either replica's offset.
        Some(_) => keys.min(1)..=2 * records,
        None => exactly(records),
    }
}

fn newest_by_key<'e, 'a>(entries: &'e [Entry<'a>]) -> BTreeMap<&'e [u8], &'e Entry<'a>> {
    entries.iter().map(|entry| (&entry.stored.key[..], entry)).collect()
}

/// The offset of each key's newest value.
fn newest_values(entries: &[Entry]) -> BTreeSet<i64> {
    let newest = newest_by_key(entries).into_values();
    newest.filter(|entry| entry.stored.value.is_some()).map(|entry| entry.offset).collect()
}

/// A key may hold its last acknowledged write, or a write of unknown outcome that can have landed after it.
fn mismatched_keys(history: &History, entries: &[Entry]) -> u64 {
    let readable: Vec<_> = entries.iter().filter(|entry| !entry.fails_crc).map(|entry| Entry { ..*entry }).collect();
    let newest = newest_by_key(&readable);
    let mut writes = BTreeMap::<_, Vec<_>>::new();
    for &id in &history.load {
        writes.entry(&history.record(id).key[..]).or_default().push(id);
    }
    let is_wrong = |(key, writes): &(&[u8], Vec<usize>)| {
        let last_acked = writes.iter().copied().rfind(|&id| history.is_acked(id));
        let can_be_late = history.plan.producer.transactions.is_none();
        let may_be_last = |&id: &usize| {
            let is_unknown = !history.is_acked(id) && !history.is_aborted(id);
            Some(id) == last_acked || is_unknown && (can_be_late || Some(id) > last_acked)
        };
        let mut allowed = writes.iter().copied().filter(may_be_last);
        match newest.get(key).filter(|entry| entry.stored.value.is_some()) {
            Some(entry) => !entry.is_intact() || !allowed.any(|id| Some(id) == entry.source),
            None => last_acked.is_some() && !allowed.any(|id| history.record(id).value.is_none()),
        }
    };
    count(writes.into_iter().filter(is_wrong))
}

fn hanging(history: &History) -> u64 {
    let open = history.partitions.iter().flat_map(|partition| partition.leader().log.open_transactions());
    count(open.filter(|&(index, _)| history.cluster.journal.transactions[index].ending.is_some()))
}

/// A wrong offset that a later commit has replaced shows only if the run looked in between.
fn wrong_commits(history: &History) -> RangeInclusive<u64> {
    let groups = history.cluster.groups.values().chain(history.cluster.deleted_groups.values());
    let wrong = count(groups.flat_map(|group| group.offsets.values()).filter(|committed| committed.is_wrong));
    wrong.min(1)..=history.cluster.journal.wrong_commits
}
