//! Reads partitions from their leaders, and tells the lies that are meant for consumers.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{
    cluster::Cluster,
    connection::Connection,
    event::{CONSUMER_ID, Event},
    journal::Consumed,
    log::{Batch, Origin, Stored},
};
use crate::{
    api::Client,
    clock::Signal,
    kafka::{ClientOptions, DamagedBatch, Read, Reader, Request},
    plan::{ClientProperties, Isolation},
};

/// The most batches of one partition in a fetch.
pub const FETCH_BATCHES: usize = 16;

struct Position {
    offset: i64,
    /// How many of the partition's truncations the reader knows of. `None` until its first fetch.
    truncations: Option<usize>,
    /// The offset at which the reader last reported the end.
    reported_end: Option<i64>,
    is_stopped: bool,
}

/// What [`Read`] borrows.
enum Fetched {
    Records(Vec<(i64, Stored)>),
    Damaged(DamagedBatch),
    Other(Read<'static>),
}

pub struct FakeReader {
    connection: Connection,
    topic: String,
    options: ClientOptions,
    isolation: Isolation,
    checks_crcs: bool,
    is_consumer: bool,
    positions: BTreeMap<i32, Position>,
    /// Set while there is nothing to read. It is raised when there may be.
    idle_until: Option<Signal>,
}

pub fn damaged(batch: &Batch, broker: i32) -> DamagedBatch {
    DamagedBatch { offsets: batch.offsets(), broker, problem: "the batch fails its CRC".to_owned() }
}

impl FakeReader {
    pub fn new(connection: &Connection, topic: &str, properties: &ClientProperties, options: &ClientOptions) -> Self {
        let is_uncommitted = properties.get("isolation.level") == Some("read_uncommitted");
        let checks_crcs = properties.get("check.crcs") == Some("true");
        assert!(!checks_crcs || options.client == Client::Native, "librdkafka aborts the process on a wrong CRC");
        Self {
            connection: connection.clone(),
            topic: topic.to_owned(),
            options: options.clone(),
            isolation: if is_uncommitted { Isolation::Uncommitted } else { Isolation::Committed },
            checks_crcs,
            is_consumer: properties.get("client.id") == Some(CONSUMER_ID),
            positions: BTreeMap::new(),
            idle_until: None,
        }
    }

    pub fn assign(&mut self, from: &[(i32, i64)]) {
        for &(partition, offset) in from {
            let position = Position { offset, truncations: None, reported_end: None, is_stopped: false };
            self.positions.insert(partition, position);
        }
        self.idle_until = None;
    }

    pub fn unassign(&mut self, partitions: &[i32]) {
        self.positions.retain(|partition, _| !partitions.contains(partition));
    }

    /// Sends a fetch to each leader. Returns the partitions whose leader responded.
    fn reachable_partitions(&self, cluster: &mut Cluster) -> Vec<i32> {
        let leader_of = |partition: i32| cluster.partition(&self.topic, partition)?.online_leader();
        let led = self.positions.keys().filter_map(|&partition| Some((partition, leader_of(partition)?)));
        let mut led: Vec<_> = led.collect();
        if let Some(interceptor) = self.options.interceptor.as_ref().filter(|_| self.options.client != Client::Native) {
            for broker in led.iter().map(|&(_, leader)| leader).collect::<BTreeSet<_>>() {
                let is_cut = Cell::new(false);
                interceptor.sent(Request::Fetch, broker, &|| !is_cut.replace(true));
                if is_cut.get() {
                    cluster.journal.cut_fetches += 1;
                    led.retain(|&(_, leader)| leader != broker);
                }
            }
        }
        if cluster.now < cluster.reads_stalled_until {
            led.clear();
        }
        led.into_iter().map(|(partition, _)| partition).collect()
    }

    fn fetch(&mut self, cluster: &mut Cluster, number: i32) -> Vec<Fetched> {
        let partition = &cluster.topics[&self.topic].partitions[number as usize];
        let (broker, log) = (partition.leader().broker, &partition.leader().log);
        let Some(position) = self.positions.get_mut(&number).filter(|position| !position.is_stopped) else {
            return Vec::new();
        };
        let known = position.truncations.replace(partition.truncations.len()).unwrap_or(partition.truncations.len());
        let was_truncated = partition.truncations[known..].iter().any(|&offset| offset < position.offset);
        if was_truncated || position.offset < log.start || position.offset > log.end() {
            position.is_stopped = true;
            return vec![Fetched::Other(Read::OffsetOutOfRange)];
        }

        let stable_end = log.readable_end(self.isolation, partition.high_watermark);
        let may_read_ahead = self.is_consumer && cluster.is_armed(&self.topic, Event::ReadUncommitted);
        let end = if may_read_ahead { partition.high_watermark } else { stable_end };
        let from = position.offset;
        let batches: Vec<_> = log.read(from..end, self.isolation).take(FETCH_BATCHES).cloned().collect();
        position.offset = match batches.get(FETCH_BATCHES - 1) {
            Some(last) => last.offsets().end,
            None => end.max(from),
        };
        let is_at_end =
            position.offset >= end && position.reported_end.replace(position.offset) != Some(position.offset);
        let last = is_at_end.then_some(Fetched::Other(Read::End(position.offset)));

        let mut fetched = Vec::new();
        for batch in batches {
            if batch.fails_crc && self.checks_crcs {
                fetched.push(Fetched::Damaged(damaged(&batch, broker)));
            } else if self.is_consumer {
                if batch.offset >= stable_end {
                    cluster.fire(&self.topic, Event::ReadUncommitted);
                }
                fetched.extend(serve_consumer(cluster, &self.topic, batch.records_from(from)));
            } else {
                let records = batch.records_from(from);
                note_read(cluster, broker, &records);
                fetched.push(Fetched::Records(records));
            }
        }
        fetched.extend(last);
        fetched
    }

    /// One fetch from every leader. Returns whether it brought anything.
    fn fetch_all(&mut self, on_read: &mut dyn FnMut(i32, Read)) -> bool {
        let connection = self.connection.clone();
        let mut cluster = connection.cluster();
        // An interceptor must see fetches even when they bring nothing.
        if self.options.interceptor.is_none() && self.idle_until.as_ref().is_some_and(|signal| !signal.is_raised()) {
            return false;
        }
        let mut fetched = Vec::new();
        for partition in self.reachable_partitions(&mut cluster) {
            fetched.extend(self.fetch(&mut cluster, partition).into_iter().map(|part| (partition, part)));
        }
        self.idle_until = fetched.is_empty().then(|| cluster.changed.clone());
        drop(cluster);
        for (partition, part) in fetched {
            match part {
                Fetched::Records(records) if records.is_empty() => {}
                Fetched::Records(records) => {
                    let records =
                        records.iter().map(|(offset, record)| record.as_record(*offset, &self.options.headers));
                    on_read(partition, Read::Records(&records.collect::<Vec<_>>()));
                }
                Fetched::Damaged(batch) => on_read(partition, Read::Damaged(&batch)),
                Fetched::Other(read) => on_read(partition, read),
            }
        }
        self.idle_until.is_none()
    }
}

impl Reader for FakeReader {
    fn poll(&mut self, wait: Duration, on_read: &mut dyn FnMut(i32, Read)) {
        let clock = self.connection.clock.clone();
        let deadline = clock.now() + wait;
        while !self.fetch_all(on_read) {
            let changed = self.idle_until.clone().unwrap_or_default();
            clock.wait(&changed, deadline.saturating_sub(clock.now()));
            if clock.now() >= deadline {
                return;
            }
        }
    }
}

fn sent_ids(records: &[(i64, Stored)]) -> impl Iterator<Item = (i64, usize)> {
    records.iter().filter_map(|(offset, record)| match record.origin {
        Origin::Sent(id) => Some((*offset, id)),
        Origin::Forged | Origin::Foreign => None,
    })
}

/// Notes that the broker has served these records to a reader that is no consumer.
pub fn note_read(cluster: &mut Cluster, broker: i32, records: &[(i64, Stored)]) {
    for (_, id) in sent_ids(records) {
        cluster.journal.records[id].read_from.insert(broker);
    }
}

fn serve_consumer(cluster: &mut Cluster, topic: &str, records: Vec<(i64, Stored)>) -> Vec<Fetched> {
    if records.is_empty() {
        return Vec::new();
    }
    if cluster.fire(topic, Event::SkipRead) {
        cluster.journal.skipped.extend(sent_ids(&records).map(|(_, id)| id));
        return Vec::new();
    }
    for (offset, id) in sent_ids(&records) {
        cluster.journal.records[id].consumed.push(Consumed { at: cluster.now, offset });
    }
    if cluster.fire(topic, Event::RepeatRead) {
        cluster.journal.repeated += records.len() as u64;
        return vec![Fetched::Records(records.clone()), Fetched::Records(records)];
    }
    vec![Fetched::Records(records)]
}
