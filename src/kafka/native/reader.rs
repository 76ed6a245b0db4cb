//! Fetches from each leader, and asks for the next answer before it hands over the last.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use kafka_protocol::{
    ResponseError,
    messages::{
        FetchRequest, FetchResponse,
        fetch_request::{FetchPartition, FetchTopic},
        fetch_response::PartitionData,
    },
};

use super::{
    batch::{Crc, Fetched, Headers},
    codec::Unpacker,
    cursor::{Cursor, FailedReads},
    routes::{BACKOFF, Reply, Routes},
};
use crate::{
    kafka::{Cluster, Read, Reader, librdkafka::check_code},
    plan::{ClientProperties, acls::Resource},
};

/// The last is the first that tells a reader of a truncation.
const VERSIONS: std::ops::RangeInclusive<i16> = 4..=12;
/// Each partition in a request costs the broker. While some have more than an answer holds, only so many are asked
/// for, and all of them this often.
const FEW: usize = 16;
const ROUND: Duration = Duration::from_millis(100);
/// A leader that is cut off from its peers never learns that it is one no more, and goes on answering with nothing.
const LEADERS_LIFE: Duration = Duration::from_secs(5);

struct Partition {
    cursor: Cursor,
    /// As far as this reader may see. `None` until a broker has said.
    end: Option<i64>,
    told_end: Option<i64>,
    /// The broker that last answered for it.
    broker: i32,
    failed_reads: FailedReads,
    is_fetching: bool,
    quiet_until: Instant,
    asked_at: Instant,
    served_at: Instant,
}

pub struct NativeReader {
    /// It remembers where each request's partitions stood.
    routes: Routes<BTreeMap<i32, Cursor>>,
    request: FetchRequest,
    partition_bytes: i32,
    /// Of the last batch read.
    batch_bytes: i32,
    crc: Crc,
    headers: Headers,
    unpacker: Unpacker,
    partitions: BTreeMap<i32, Partition>,
}

impl NativeReader {
    pub fn new(cluster: &Cluster, topic: &str, from: &[(i32, i64)], properties: &ClientProperties) -> Self {
        let (number, now) = (|name, default| properties.number(name).map_or(default, |it| it as i32), Instant::now());
        let request = FetchRequest::default()
            .with_max_wait_ms(number("fetch.wait.max.ms", 100))
            .with_min_bytes(number("fetch.min.bytes", 1))
            .with_max_bytes(number("fetch.max.bytes", 2 << 20))
            .with_isolation_level((properties.get("isolation.level") != Some("read_uncommitted")).into());
        let partition = |&(number, offset)| {
            let cursor = Cursor { offset, epoch: -1 };
            (
                number,
                Partition {
                    cursor,
                    end: None,
                    told_end: None,
                    broker: -1,
                    failed_reads: FailedReads::default(),
                    is_fetching: false,
                    quiet_until: now,
                    asked_at: now,
                    served_at: now,
                },
            )
        };
        Self {
            routes: Routes::new(cluster, topic, properties, Duration::from_secs(30)),
            partition_bytes: number("max.partition.fetch.bytes", request.max_bytes),
            request,
            batch_bytes: 1,
            crc: if properties.get("check.crcs") == Some("true") { Crc::Check } else { Crc::Skip },
            headers: Headers::new(&cluster.headers),
            unpacker: Unpacker::default(),
            partitions: from.iter().map(partition).collect(),
        }
    }

    fn dispatch(&mut self, now: Instant) {
        let mut by_broker = BTreeMap::<_, Vec<_>>::new();
        for (&number, partition) in
            self.partitions.iter_mut().filter(|(_, it)| !it.is_fetching && it.quiet_until <= now)
        {
            if let Some(leader) = self.routes.open_leader(number, 1, now) {
                by_broker.entry(leader.broker).or_default().push((number, leader.epoch, partition));
            }
        }
        for (broker, mut asked) in by_broker {
            // A broker fills its answer in the order asked, so those that have gone without for longest come first.
            asked.sort_by_key(|(.., it)| it.served_at);
            let is_behind = |it: &Partition| it.end > Some(it.cursor.offset);
            if asked.len() > FEW
                && asked.iter().any(|(.., it)| is_behind(it))
                && asked.iter().all(|(.., it)| now < it.asked_at + ROUND)
            {
                asked.retain(|(.., it)| is_behind(it));
                asked.truncate(FEW);
            }
            asked.iter_mut().for_each(|(.., it)| (it.is_fetching, it.asked_at) = (true, now));
            // It also fills it to the brim, with part of a batch that is of no use.
            let max_bytes = self.request.max_bytes - self.request.max_bytes % self.batch_bytes;
            let (request, topic) =
                (self.request.clone().with_max_bytes(max_bytes.max(self.request.min_bytes)), self.routes.topic.clone());
            self.routes.send(
                broker,
                asked.iter().map(|(number, _, it)| (*number, it.cursor)).collect(),
                |connection| {
                    let version = connection.version::<FetchRequest>(VERSIONS)?;
                    let partition = |(number, epoch, Partition { cursor, .. }): &(i32, i32, &mut Partition)| {
                        let partition = FetchPartition::default()
                            .with_partition(*number)
                            .with_fetch_offset(cursor.offset)
                            .with_partition_max_bytes(self.partition_bytes);
                        match version == *VERSIONS.end() {
                            true => partition
                                .with_current_leader_epoch(cursor.epoch.max(*epoch))
                                .with_last_fetched_epoch(cursor.epoch),
                            false => partition,
                        }
                    };
                    let topic =
                        FetchTopic::default().with_topic(topic).with_partitions(asked.iter().map(partition).collect());
                    connection.send(&request.with_topics(vec![topic]), version, Vec::new())
                },
            );
        }
    }

    /// Moves the cursors past an answer, and returns its parts that are to be read, each with where it begins.
    fn take_in(
        &mut self,
        broker: i32,
        mut asked: BTreeMap<i32, Cursor>,
        answer: FetchResponse,
        on: &mut dyn FnMut(i32, Read),
    ) -> Vec<(Cursor, PartitionData)> {
        let (now, mut readable) = (Instant::now(), Vec::new());
        self.routes.throttle(broker, false, answer.throttle_time_ms);
        for data in answer.responses.into_iter().flat_map(|topic| topic.partitions) {
            let number = data.partition_index;
            let Some((from, partition)) = asked.remove(&number).zip(self.partitions.get_mut(&number)) else { continue };
            partition.is_fetching = false;
            // It was wound back to a batch that could not be read.
            if from.offset != partition.cursor.offset {
                continue;
            }
            if data.error_code == ResponseError::OffsetOutOfRange.code() || data.diverging_epoch.end_offset >= 0 {
                self.partitions.remove(&number);
                on(number, Read::OffsetOutOfRange);
            } else if let Err(error) = check_code(data.error_code) {
                (partition.quiet_until, self.routes.stale) = (now + BACKOFF, true);
                self.routes.note(&format!("broker {broker}: {error}"));
                if data.error_code == ResponseError::TopicAuthorizationFailed.code() {
                    on(number, Read::Denied(Resource::Topic));
                }
            } else {
                partition.end =
                    Some(if self.request.isolation_level == 1 { data.last_stable_offset } else { data.high_watermark });
                partition.cursor = from.after(&data);
                partition.broker = broker;
                if let Ok(Some(batch)) = Fetched::next(&mut data.records.as_deref().unwrap_or_default()) {
                    (partition.served_at, self.batch_bytes) =
                        (now, (super::batch::HEAD_BYTES + batch.body.len()) as i32);
                }
                readable.push((from, data));
            }
        }
        for number in asked.keys() {
            self.partitions.entry(*number).and_modify(|it| (it.is_fetching, it.quiet_until) = (false, now + BACKOFF));
        }
        readable
    }

    fn hand_over(&mut self, mut cursor: Cursor, data: &PartitionData, on: &mut dyn FnMut(i32, Read)) {
        let number = data.partition_index;
        let read = cursor
            .read(data, self.crc, &mut self.unpacker, &self.headers, &mut |records| on(number, Read::Records(records)));
        let Some(partition) = self.partitions.get_mut(&number) else { return };
        if let Err(unreadable) = read {
            (partition.cursor, partition.quiet_until) = (cursor, Instant::now() + BACKOFF);
            if let Some(batch) = partition.failed_reads.add(&unreadable, partition.broker) {
                partition.cursor.offset = batch.offsets.end;
                on(number, Read::Damaged(&batch));
            }
            let error = unreadable.error;
            self.routes.note(&format!("offset {} of partition {number} cannot be read: {error}", cursor.offset));
        } else if partition.end.is_some_and(|end| (0..=cursor.offset).contains(&end))
            && partition.told_end.replace(cursor.offset) != Some(cursor.offset)
        {
            on(number, Read::End(cursor.offset));
        }
    }
}

impl Reader for NativeReader {
    fn poll(&mut self, wait: Duration, on: &mut dyn FnMut(i32, Read)) {
        let until = Instant::now() + wait;
        loop {
            let (now, mut readable) = (Instant::now(), Vec::new());
            self.routes.expire_leaders(LEADERS_LIFE, now);
            for (broker, asked, reply) in self.routes.exchange::<FetchRequest>(true, now) {
                let answer = if let Reply::Answered(answer) = reply { answer } else { FetchResponse::default() };
                readable.extend(self.take_in(broker, asked, answer, on));
            }
            if self.routes.has_idle_line() {
                self.dispatch(now);
            }
            readable.iter().for_each(|(from, data)| self.hand_over(*from, data, on));
            if !readable.is_empty() || now >= until {
                return;
            }
            self.routes.wait(until - now);
        }
    }
}
