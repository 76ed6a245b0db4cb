//! A history of sends and reads on a small topic, stored record by record.
//!
//! [`Step`]s build a history that Kafka is allowed to produce. [`Fault`]s then break it.

use std::collections::BTreeMap;

use super::{ACK, IDENTITY, read_marker, value};
use crate::check::{
    Bounds, Findings, Ledger, Rules, Scan, SendOutcome, examine,
    record::{RunIdentity, Stream, WriterId},
};

pub const PARTITIONS: usize = 3;
const TRANSACTIONAL_WRITER: u32 = 2;

/// A record's stream and sequence number.
pub type RecordId = (Stream, u64);
pub type Log = BTreeMap<i64, Entry>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    Own(RecordId),
    Damaged(RecordId),
    Unrecognised,
    OtherTest,
}

/// What the producer learns about a send or a transaction, and what really happens to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Acked,
    AckedWithoutOffset,
    Aborted,
    UnknownButWritten,
    UnknownAndNotWritten,
}

#[derive(Clone, Debug)]
pub enum Step {
    Send {
        writer: u32,
        partition: usize,
        ending: Ending,
    },
    /// A transaction with one record for each entry of `partitions`.
    Transaction {
        partitions: Vec<usize>,
        ending: Ending,
    },
    /// Another application or test writes a record.
    Foreign {
        partition: usize,
        entry: Entry,
    },
    /// Retention removes all that the partition holds so far, after the consumer has read it.
    Expire {
        partition: usize,
    },
    /// The consumer goes back by this many offsets, and reads on from there.
    Rewind {
        partition: usize,
        distance: i64,
    },
}

/// Each acts on one record.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Lose,
    Duplicate,
    SwapWithFirst,
    Damage,
    AddPhantom,
    MoveToNextPartition,
    SkipInConsumer,
    ShowAbortedToAudit,
    ShowAbortedToConsumer,
}

#[derive(Clone, Copy, Debug)]
pub struct SendResult {
    pub outcome: SendOutcome,
    /// The offset that the broker reported.
    pub offset: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct Partition {
    /// What the log holds, before retention.
    pub log: Log,
    /// What the consumer was served.
    pub consumed: Log,
    pub expired_below: Option<i64>,
    /// The offset that the consumer had reached when it was rewound, and the offset that it went back to.
    pub rewind: Option<(i64, i64)>,
    end: i64,
}

#[derive(Clone, Debug, Default)]
pub struct History {
    pub sends: BTreeMap<RecordId, SendResult>,
    /// The transactions of unknown outcome.
    pub in_doubt: Vec<Vec<RecordId>>,
    pub partitions: [Partition; PARTITIONS],
    next_sequences: BTreeMap<Stream, u64>,
}

impl Entry {
    fn bytes(self) -> Vec<u8> {
        match self {
            Self::Own((stream, sequence)) => value(IDENTITY, stream, sequence),
            Self::Damaged((stream, sequence)) => [value(IDENTITY, stream, sequence), vec![0]].concat(),
            Self::Unrecognised => b"not a test record".to_vec(),
            Self::OtherTest => {
                value(RunIdentity { run: 8, ..IDENTITY }, Stream { writer_id: WriterId::of(0), partition: 0 }, 0)
            }
        }
    }
}

impl Partition {
    /// What the audit can still read.
    pub fn retained(&self) -> Log {
        self.log.clone().split_off(&self.expired_below.unwrap_or(0))
    }

    fn next_offset(&mut self) -> i64 {
        self.end += 1;
        self.end - 1
    }

    fn append_to_log(&mut self, id: RecordId) {
        let offset = self.next_offset();
        self.log.insert(offset, Entry::Own(id));
    }

    fn serve_to_both_reads(&mut self, offset: i64, entry: Entry) {
        self.log.insert(offset, entry);
        self.consumed.insert(offset, entry);
    }
}

impl History {
    pub fn new(steps: &[Step]) -> Self {
        let mut history = Self::default();
        steps.iter().for_each(|step| history.apply(step));
        history
    }

    fn apply(&mut self, step: &Step) {
        match *step {
            Step::Send { writer, partition, ending } => _ = self.send(writer, partition, ending),
            Step::Transaction { ref partitions, ending } => {
                let records: Vec<_> =
                    partitions.iter().map(|&partition| self.send(TRANSACTIONAL_WRITER, partition, ending)).collect();
                if matches!(ending, Ending::UnknownButWritten | Ending::UnknownAndNotWritten) {
                    self.in_doubt.push(records);
                }
            }
            Step::Foreign { partition, entry } => {
                let offset = self.partitions[partition].next_offset();
                self.partitions[partition].serve_to_both_reads(offset, entry);
            }
            Step::Expire { partition } => {
                let partition = &mut self.partitions[partition];
                partition.expired_below = Some(partition.end);
            }
            Step::Rewind { partition, distance } => {
                let partition = &mut self.partitions[partition];
                partition.rewind = Some((partition.end, (partition.end - distance).max(0)));
            }
        }
    }

    fn send(&mut self, writer: u32, partition: usize, ending: Ending) -> RecordId {
        let stream = Stream { writer_id: WriterId::of(writer), partition: partition as i32 };
        let next_sequence = self.next_sequences.entry(stream).or_default();
        let id = (stream, *next_sequence);
        *next_sequence += 1;

        let offset = self.partitions[partition].next_offset();
        if !matches!(ending, Ending::Aborted | Ending::UnknownAndNotWritten) {
            self.partitions[partition].serve_to_both_reads(offset, Entry::Own(id));
        }
        let outcome = match ending {
            Ending::Acked | Ending::AckedWithoutOffset => SendOutcome::Acked,
            Ending::Aborted => SendOutcome::Aborted,
            Ending::UnknownButWritten | Ending::UnknownAndNotWritten => SendOutcome::Unknown,
        };
        // In a transaction, the broker reports the offset before the outcome is decided.
        let knows_offset =
            ending != Ending::AckedWithoutOffset && (outcome != SendOutcome::Unknown || writer == TRANSACTIONAL_WRITER);
        self.sends.insert(id, SendResult { outcome, offset: knows_offset.then_some(offset) });
        id
    }

    /// `choice` selects one of the records that the fault can act on. If there is none, nothing happens.
    pub fn inject(&mut self, fault: Fault, choice: usize) {
        let candidates = match fault {
            Fault::ShowAbortedToAudit | Fault::ShowAbortedToConsumer => self.aborted_records(),
            _ => self.records_in_log(),
        };
        let Some(&(index, offset, id)) = candidates.get(choice % candidates.len().max(1)) else { return };
        let partition = &mut self.partitions[index];
        match fault {
            Fault::Lose => _ = partition.log.remove(&offset),
            Fault::Duplicate => partition.append_to_log(id),
            Fault::SwapWithFirst => {
                let &(_, first_offset, first) = candidates.iter().find(|candidate| candidate.0 == index).unwrap();
                partition.log.extend([(offset, Entry::Own(first)), (first_offset, Entry::Own(id))]);
            }
            Fault::Damage => _ = partition.log.insert(offset, Entry::Damaged(id)),
            Fault::AddPhantom => partition.append_to_log((id.0, 1_000 + partition.end as u64)),
            Fault::MoveToNextPartition => {
                partition.log.remove(&offset);
                self.partitions[(index + 1) % PARTITIONS].append_to_log(id);
            }
            Fault::SkipInConsumer => _ = partition.consumed.remove(&offset),
            Fault::ShowAbortedToAudit => _ = partition.log.insert(offset, Entry::Own(id)),
            Fault::ShowAbortedToConsumer => _ = partition.consumed.insert(offset, Entry::Own(id)),
        }
    }

    /// Each with its partition and offset.
    fn records_in_log(&self) -> Vec<(usize, i64, RecordId)> {
        let mut records = Vec::new();
        for (index, partition) in self.partitions.iter().enumerate() {
            for (&offset, &entry) in &partition.log {
                if let Entry::Own(id) = entry {
                    records.push((index, offset, id));
                }
            }
        }
        records
    }

    /// Each with its partition and offset.
    fn aborted_records(&self) -> Vec<(usize, i64, RecordId)> {
        let aborted = self.sends.iter().filter(|(_, send)| send.outcome == SendOutcome::Aborted);
        aborted.filter_map(|(&id, send)| Some((id.0.partition as usize, send.offset?, id))).collect()
    }

    /// Runs the real checker on this history. Its ledger starts with no partitions.
    pub fn examine(&self, bounds: Bounds) -> Findings {
        let mut ledger = Ledger::new(0, bounds);
        for (&(stream, sequence), send) in &self.sends {
            ledger.sent(stream, 1);
            ledger.placed(stream, sequence..sequence + 1, send.offset, ACK);
            ledger.settle(stream, sequence..sequence + 1, send.outcome);
        }
        for transaction in &self.in_doubt {
            ledger
                .add_in_doubt(transaction.iter().map(|&(stream, sequence)| (stream, sequence..sequence + 1)).collect());
        }

        let mut audits = Vec::new();
        let mut consumers = Vec::new();
        for partition in &self.partitions {
            let mut audit = Scan::new(IDENTITY, 0, bounds);
            audit.expect(&ledger.sent_counts());
            if let Some(log_start) = partition.expired_below {
                audit.expire_below(log_start);
            }
            read(&mut audit, &partition.log, i64::MAX);
            read_marker(&mut audit, partition.end);
            audits.push(audit);

            let mut consumer = Scan::new(IDENTITY, 0, bounds);
            if let Some((reached, restart)) = partition.rewind {
                read(&mut consumer, &partition.consumed, reached);
                consumer.rewind(restart);
            }
            read(&mut consumer, &partition.consumed, i64::MAX);
            consumer.snapshot_seen();
            consumers.push(consumer);
        }
        examine(&ledger, &mut audits, &mut consumers, Rules { foreign_writers: true, ..Rules::default() })
    }
}

/// Reads from the scan's position up to `end`.
fn read(scan: &mut Scan, log: &Log, end: i64) {
    for (&offset, entry) in log.range(scan.position()..end) {
        scan.observe(offset, &[], Some(&entry.bytes()));
    }
}
