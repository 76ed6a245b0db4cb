//! How a leader takes a batch, and each way in which it can mishandle one.

use std::{ops::Range, time::Duration};

use bytes::Bytes;

use super::{
    cluster::Cluster,
    event::{Event, Replicas},
    log::{Batch, Log, Origin, Removal, Stored},
};

/// How far a wrong acknowledgement is from the truth.
const OFFSET_ERROR: i64 = 1_000;

/// No batch is overtaken by more of its producer's than fit in that producer's queue.
const MAX_OVERTAKEN: u64 = 200;

pub struct Written {
    /// The offset that the acknowledgement names.
    pub offset: i64,
    /// With `acks=all`, the response waits until the high watermark is here.
    pub end: i64,
    /// The earliest that the response arrives.
    pub response_at: Duration,
}

impl Cluster {
    /// Counts the batch toward the topic's scheduled events, and starts those that are due.
    pub(super) fn start_events_before(&mut self, topic: &str, batch: &Batch) {
        if let Some(written) = self.topics.get(topic).map(|topic| topic.records_written) {
            self.start_due_events(topic, written + batch.records.len() as u64);
        }
    }

    /// The partition must exist.
    pub(super) fn write(&mut self, topic: &str, partition: i32, batch: Batch) -> Written {
        let work = Duration::from_secs(batch.records.len() as u64) / self.settings.records_per_second;
        self.busy_until = self.busy_until.max(self.now) + work;
        let response_at = self.busy_until + self.settings.latency;

        let is_retry_of = |earlier: &&Batch| (earlier.producer, earlier.sequence) == (batch.producer, batch.sequence);
        let log = self.leader_log(topic, partition);
        let is_recent = |earlier: &&Batch| match (earlier.sequence, batch.sequence) {
            (Some(theirs), Some(ours)) if earlier.producer == batch.producer => {
                theirs.number + MAX_OVERTAKEN >= ours.number
            }
            _ => true,
        };
        if let Some(earlier) =
            batch.sequence.and_then(|_| log.batches.iter().rev().take_while(is_recent).find(is_retry_of))
        {
            return Written { offset: earlier.offset, end: earlier.offsets().end, response_at };
        }
        self.topics.get_mut(topic).expect("the topic exists").records_written += batch.records.len() as u64;
        self.damage_log(topic, partition, &batch);
        let mut offset = self.store(topic, partition, batch).start;
        if self.fire(topic, Event::AcknowledgeWrongOffset) {
            offset += OFFSET_ERROR;
        }
        Written { offset, end: self.leader_log(topic, partition).end(), response_at }
    }

    fn leader_log(&self, topic: &str, partition: i32) -> &Log {
        &self.topics[topic].partitions[partition as usize].leader().log
    }

    pub(super) fn append(&mut self, topic: &str, partition: i32, batch: Batch) -> Range<i64> {
        if let Some(transaction) = batch.transaction {
            let transaction = &mut self.journal.transactions[transaction];
            transaction.started_at.get_or_insert(self.now);
            transaction.partitions.insert((topic.to_owned(), partition));
        }
        self.notify_readers();
        let partitions = &mut self.topics.get_mut(topic).expect("the topic exists").partitions;
        partitions[partition as usize].append(batch, &self.brokers, self.now)
    }

    /// Carries out the events that come before a batch is stored.
    fn damage_log(&mut self, topic: &str, number: i32, next: &Batch) {
        for (_, event) in self.armed.clone().into_iter().filter(|(armed_on, _)| armed_on == topic) {
            let forge = self.settings.forge;
            let partition = self.partition_mut(topic, number).expect("the partition exists");
            let log = &partition.leader().log;
            let mut extra = None;
            match (event, &next.records[0]) {
                (Event::Truncate(batches), _) => {
                    let newest = log.batches_from(log.start).iter().rev().take(batches);
                    let is_alike = |batch: &&Batch| batch.marker.is_none() && batch.producer == next.producer;
                    let Some(offset) = newest.take_while(is_alike).last().map(|batch| batch.offset) else { continue };
                    partition.truncate(offset);
                }
                (Event::DeleteEarly, _) if partition.high_watermark > log.start => {
                    let offset = partition.high_watermark;
                    if !partition.tamper(Replicas::All, |log| log.delete_below(offset, Removal::Lost)) {
                        continue;
                    }
                }
                (Event::WriteForeignRecord, _) => {
                    let value = Bytes::from_static(b"another application's value");
                    extra = Some(Stored::new(Origin::Foreign, Bytes::from_static(b"another key"), Some(value)));
                }
                (Event::Forge, model @ Stored { key, value: Some(value), .. }) => {
                    extra =
                        Some(Stored { origin: Origin::Forged, value: Some(forge(key, value).into()), ..model.clone() });
                }
                _ => continue,
            }
            self.fire(topic, event);
            if let Some(record) = extra {
                self.append(topic, number, Batch { records: vec![record], ..Batch::default() });
            }
        }
    }

    /// Appends the batch, and carries out the events that change it.
    fn store(&mut self, topic: &str, number: i32, mut batch: Batch) -> Range<i64> {
        let partitions = self.topics[topic].partitions.len() as i32;
        if partitions > 1 && self.fire(topic, Event::Misroute) {
            self.append(topic, (number + 1) % partitions, Batch { sequence: None, ..batch.clone() });
            batch.remove(Removal::Lost);
        }
        if let Some(tombstone) = batch.records.iter_mut().find(|record| record.value.is_none())
            && self.fire(topic, Event::DropTombstone)
        {
            tombstone.removal = Some(Removal::Lost);
        }
        let copy = self.fire(topic, Event::Duplicate).then(|| Batch { sequence: None, ..batch.clone() });
        let has_value = batch.records[0].value.is_some();
        let offsets = self.append(topic, number, batch);

        for (_, event) in self.armed.clone().into_iter().filter(|(armed_on, _)| armed_on == topic) {
            let (replicas, change): (_, fn(&mut Batch)) = match event {
                Event::DropBatch(replicas) => (replicas, |batch| batch.remove(Removal::Lost)),
                Event::CorruptBatch(replicas) => (replicas, |batch| batch.fails_crc = true),
                Event::CorruptValue(replicas) if has_value => (replicas, |batch| flip_last_bit(&mut batch.records[0])),
                _ => continue,
            };
            let partition = self.partition_mut(topic, number).expect("the partition exists");
            if partition.tamper(replicas, |log| log.batches.last_mut().into_iter().for_each(change)) {
                self.fire(topic, event);
            }
        }
        if let Some(copy) = copy {
            self.append(topic, number, copy);
        }
        offsets
    }

    /// Drops the batch at this offset from every replica that has it.
    pub(super) fn drop_batch(&mut self, topic: &str, partition: i32, offset: i64) {
        let logs = self.partition_mut(topic, partition).into_iter().flat_map(|partition| partition.logs_mut());
        let batches = logs.flat_map(|log| &mut log.batches);
        batches.filter(|batch| batch.offset == offset).for_each(|batch| batch.remove(Removal::Lost));
    }
}

fn flip_last_bit(record: &mut Stored) {
    let mut value = record.value.as_deref().unwrap_or_default().to_vec();
    if let Some(last) = value.last_mut() {
        *last ^= 1;
        record.value = Some(value.into());
        record.is_damaged = true;
    }
}
