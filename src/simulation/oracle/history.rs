//! What really happened to the run's records, from the in-memory Kafka's journal and logs.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::{
    api::{Command, Verdict},
    kafka::fake::{Cluster, Ending, Event, Log, Origin, Partition, Removal, SentRecord, Stored, Transaction},
    plan::Plan,
    simulation::host::Finished,
};

/// Retention and compaction work while the audit reads, so the audit meets something between these two.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    AtTheEnd,
    WithoutCleaning,
}

/// A record in a log.
pub struct Entry<'a> {
    pub partition: i32,
    pub offset: i64,
    pub stored: &'a Stored,
    /// The record of the load that this is a copy of, or that the processor made it from.
    pub source: Option<usize>,
    pub fails_crc: bool,
}

impl Entry<'_> {
    pub fn is_intact(&self) -> bool {
        !self.fails_crc && !self.stored.is_damaged
    }
}

/// The fields of a value's header that the oracle needs, parsed here so that it shares no code with the checker.
pub struct Header {
    pub incarnation: u32,
    pub writer: u32,
    pub partition: u32,
    pub sequence: u64,
    /// From the start of the run.
    pub scheduled_at: Duration,
}

impl Header {
    pub fn of(record: &SentRecord) -> Option<Self> {
        let value = record.value.as_ref()?;
        let word = |at: usize| u32::from_le_bytes(value[at..at + 4].try_into().unwrap());
        let long = |at: usize| u64::from_le_bytes(value[at..at + 8].try_into().unwrap());
        Some(Self {
            incarnation: word(12),
            writer: word(16),
            partition: word(20),
            sequence: long(24),
            scheduled_at: Duration::from_micros(long(32)),
        })
    }

    fn is_marker(&self) -> bool {
        self.writer == u32::MAX
    }
}

pub struct History<'a> {
    pub plan: &'a Plan,
    pub cluster: &'a Cluster,
    /// Of the topic that is audited.
    pub partitions: &'a [Partition],
    /// The ids of the load's records, in the order that they were sent.
    pub load: Vec<usize>,
    /// For each record of the load and each of the processor's, the record of the load.
    pub sources: BTreeMap<usize, usize>,
    pub was_paused: bool,
    /// Whether the user asked for the load to end early.
    pub was_finished: bool,
    /// Whether the user cancelled the run, and it did not pass before that.
    pub was_cancelled: bool,
}

impl<'a> History<'a> {
    pub fn new(run: &'a Finished, cluster: &'a Cluster) -> Self {
        let Finished { plan, assignment, scenario, outcome, .. } = run;
        let written = assignment.input.as_ref().unwrap_or(&assignment.topic);
        let audited = plan.read_from().map_or(&assignment.topic, |mirror| &mirror.topic);
        let topic = cluster.topics.get(audited).or(cluster.deleted_topics.get(audited));
        let (mut load, mut sources, mut by_header) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
        for (id, record) in cluster.journal.records.iter().enumerate() {
            match Header::of(record) {
                Some(header) if header.is_marker() => {}
                // The processor inverts the incarnation.
                Some(Header { incarnation, writer, partition, sequence, .. }) if record.topic != *written => {
                    sources.insert(id, by_header[&(!incarnation, writer, partition, sequence)]);
                }
                header => {
                    by_header
                        .extend(header.map(|own| ((own.incarnation, own.writer, own.partition, own.sequence), id)));
                    sources.insert(id, id);
                    load.push(id);
                }
            }
        }
        let command = scenario.command.map(|(_, command)| command);
        let has_passed = outcome.as_ref().is_ok_and(|outcome| outcome.verdict() == Verdict::Passed);
        Self {
            plan,
            cluster,
            partitions: topic.map_or(&[], |topic| &topic.partitions),
            load,
            sources,
            was_paused: scenario.pause.is_some(),
            was_finished: command == Some(Command::Finish),
            was_cancelled: command == Some(Command::Cancel) && !has_passed,
        }
    }

    pub fn record(&self, id: usize) -> &'a SentRecord {
        &self.cluster.journal.records[id]
    }

    pub fn transaction(&self, id: usize) -> Option<&'a Transaction> {
        self.record(id).transaction.map(|index| &self.cluster.journal.transactions[index])
    }

    pub fn is_acked(&self, id: usize) -> bool {
        self.record(id).acked_offset.is_some()
            && self.transaction(id).is_none_or(|transaction| transaction.is_confirmed)
    }

    /// Whether its producer can know that it must never be read.
    pub fn is_aborted(&self, id: usize) -> bool {
        self.transaction(id).is_some_and(|transaction| {
            transaction.commit_requested_at.is_none() || transaction.ending == Some(Ending::Abort)
        })
    }

    pub fn acked(&self) -> impl Iterator<Item = usize> {
        self.load.iter().copied().filter(|&id| self.is_acked(id))
    }

    /// When the runner learned its outcome.
    pub fn settled_at(&self, id: usize) -> Option<Duration> {
        self.transaction(id).map_or(self.record(id).reported_at, |transaction| transaction.reported_at)
    }

    pub fn has_event(&self, is_wanted: impl Fn(&Event) -> bool) -> bool {
        self.cluster.journal.events.iter().any(is_wanted)
    }

    /// How many brokers never came back.
    pub fn lost_brokers(&self) -> u32 {
        let events = self.cluster.journal.events.iter();
        events.filter(|event| matches!(event, Event::StopBroker(_, Duration::MAX))).count() as u32
    }

    /// Whether a lost broker has left a partition of the run without a leader, or below its min ISR.
    pub fn is_cut_off(&self) -> bool {
        let topics = self.cluster.topics.values().chain(self.cluster.deleted_topics.values());
        self.lost_brokers() > 0 && topics.flat_map(|topic| &topic.partitions).any(|partition| !partition.is_writable())
    }

    /// Whether retention has deleted input that a processor may still have needed.
    pub fn has_input_expired(&self) -> bool {
        let mut partitions = self.cluster.deleted_topics.values().flat_map(|topic| &topic.partitions);
        let has_retention = self.plan.topic.config.keys().any(|setting| setting.starts_with("retention."));
        self.plan.is_exactly_once() && has_retention && partitions.any(|partition| partition.leader().log.start > 0)
    }

    /// Whether a marker expired before the mirror copied it. Without its marker, a loss cannot be proved.
    pub fn has_mirror_missed_marker(&self) -> bool {
        let batches = self.partitions.iter().flat_map(|partition| &partition.leader().log.batches);
        let copied: BTreeSet<_> = batches.flat_map(|batch| &batch.records).map(|stored| stored.origin).collect();
        let mut records = self.cluster.journal.records.iter().enumerate();
        records.any(|(id, record)| {
            record.was_mirrored && !self.sources.contains_key(&id) && !copied.contains(&Origin::Sent(id))
        })
    }

    /// What this replica serves to a `read_committed` reader, once every transaction has its marker.
    pub fn entries(&self, partition: i32, log: &'a Log, view: View) -> Vec<Entry<'a>> {
        let is_uncommitted = |&index: &usize| self.cluster.journal.transactions[index].ending != Some(Ending::Commit);
        let hidden: Vec<_> = log.open_transactions().map(|(index, _)| index).filter(is_uncommitted).collect();
        let mut entries = Vec::new();
        for batch in &log.batches {
            if log.is_aborted(batch) || batch.transaction.is_some_and(|index| hidden.contains(&index)) {
                continue;
            }
            for (offset, stored) in (batch.offset..).zip(&batch.records) {
                let is_there = match stored.removal {
                    None => true,
                    Some(Removal::Compacted | Removal::Expired) => view == View::WithoutCleaning,
                    Some(Removal::Lost) => false,
                };
                let source = match stored.origin {
                    Origin::Sent(id) => self.sources.get(&id).copied(),
                    Origin::Forged | Origin::Foreign => None,
                };
                entries.extend(is_there.then_some(Entry {
                    partition,
                    offset,
                    stored,
                    source,
                    fails_crc: batch.fails_crc,
                }));
            }
        }
        entries
    }

    /// The same for every leader, by partition and then by offset.
    pub fn leader_entries(&self, view: View) -> Vec<Entry<'a>> {
        let partitions = (0..).zip(self.partitions);
        partitions.flat_map(|(number, partition)| self.entries(number, &partition.leader().log, view)).collect()
    }

    /// The load's records that have been handed to the audited topic, with a promise to keep them.
    pub fn owed(&self) -> Vec<usize> {
        if self.plan.read_from().is_some() {
            let mirrored = self.sources.iter().filter(|(id, _)| self.record(**id).was_mirrored);
            return self.acked_among(mirrored.map(|(_, &source)| source).collect());
        }
        if self.plan.is_exactly_once() {
            let is_committed = |id: usize| self.transaction(id).is_some_and(|own| own.ending == Some(Ending::Commit));
            let processed = self.sources.iter().filter(|(id, _)| is_committed(**id));
            return self.acked_among(processed.map(|(_, &source)| source).collect());
        }
        self.acked().collect()
    }

    fn acked_among(&self, ids: BTreeSet<usize>) -> Vec<usize> {
        ids.into_iter().filter(|&id| self.is_acked(id)).collect()
    }
}
