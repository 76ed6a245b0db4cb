//! Fetches from each leader, and sends the next fetch before it decodes the previous response.

use std::{
    collections::BTreeMap,
    ops::RangeInclusive,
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
    batch::{Crc, FetchedBatch, HEADER_BYTES, Headers},
    broker_connection::{BACKOFF, Outcome, Responses, throttle_time},
    codec::Decompressor,
    cursor::{Cursor, FailedReads},
    leader_pool::LeaderPool,
};
use crate::{
    kafka::{
        clients::ClientOptions,
        codes::check_code,
        context::ClusterContext,
        types::{DamagedBatch, Read, Reader, Throttled},
    },
    plan::{ClientProperties, acls::Resource},
};

const VERSIONS: RangeInclusive<i16> = 4..=12;
/// In these versions a leader serves every fetch itself, and sends no consumer to another replica.
const VERSIONS_WITHOUT_REDIRECTS: RangeInclusive<i16> = 4..=10;
const FIRST_VERSION_WITH_CLIENT_THROTTLING: i16 = 8;
/// From this version on, a broker tells a reader that the log was truncated.
const FIRST_VERSION_WITH_LAST_FETCHED_EPOCH: i16 = 12;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Each partition in a fetch costs the broker CPU time. So while some partitions are behind, a fetch names at most
/// this many of them, and names all partitions only every `FULL_FETCH_INTERVAL`.
const MAX_LAGGING_PARTITIONS: usize = 16;
const FULL_FETCH_INTERVAL: Duration = Duration::from_millis(100);
/// A leader that is cut off from its peers never learns that it was replaced, and keeps sending empty responses.
const METADATA_MAX_AGE: Duration = Duration::from_secs(5);
/// With a backoff after each, these take about 3 s. The broker then cannot read its own log.
const LASTING_CORRUPT_RESPONSES: u32 = 30;

struct Partition {
    cursor: Cursor,
    /// The end of what this reader's isolation level may see. `None` until a broker has responded.
    end: Option<i64>,
    reported_end: Option<i64>,
    /// The broker that last responded for the partition.
    broker: i32,
    failed_reads: FailedReads,
    /// How many responses in a row have been `CORRUPT_MESSAGE`.
    corrupt_responses: u32,
    is_fetching: bool,
    backoff_until: Instant,
    requested_at: Instant,
    /// When a response last had records of the partition.
    served_at: Instant,
}

impl Partition {
    fn new(offset: i64, now: Instant) -> Self {
        Self {
            cursor: Cursor { offset, epoch: -1 },
            end: None,
            reported_end: None,
            broker: -1,
            failed_reads: FailedReads::default(),
            corrupt_responses: 0,
            is_fetching: false,
            backoff_until: now,
            requested_at: now,
            served_at: now,
        }
    }

    fn is_behind(&self) -> bool {
        self.end > Some(self.cursor.offset)
    }
}

/// A partition that can be fetched now.
struct Fetchable<'a> {
    number: i32,
    leader_epoch: i32,
    partition: &'a mut Partition,
}

pub struct NativeReader {
    /// Remembers the position from which each request fetches each partition.
    leaders: LeaderPool<BTreeMap<i32, Cursor>>,
    /// Every fetch is a copy of this request, with partitions added.
    template: FetchRequest,
    versions: RangeInclusive<i16>,
    max_partition_bytes: i32,
    last_batch_bytes: i32,
    crc: Crc,
    headers: Headers,
    decompressor: Decompressor,
    partitions: BTreeMap<i32, Partition>,
}

impl NativeReader {
    pub fn new(
        cluster: &ClusterContext,
        topic: &str,
        from: &[(i32, i64)],
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Self {
        let number = |name, default| properties.number(name).map_or(default, |value| value as i32);
        let template = FetchRequest::default()
            .with_max_wait_ms(number("fetch.wait.max.ms", 100))
            .with_min_bytes(number("fetch.min.bytes", 1))
            .with_max_bytes(number("fetch.max.bytes", 2 << 20))
            .with_isolation_level((properties.get("isolation.level") != Some("read_uncommitted")).into());
        let now = Instant::now();
        Self {
            leaders: LeaderPool::new(cluster, topic, properties, REQUEST_TIMEOUT),
            max_partition_bytes: number("max.partition.fetch.bytes", template.max_bytes),
            template,
            versions: VERSIONS,
            last_batch_bytes: 1,
            crc: if properties.get("check.crcs") == Some("true") { Crc::Check } else { Crc::Skip },
            headers: Headers::new(&options.headers),
            decompressor: Decompressor::default(),
            partitions: from.iter().map(|&(number, offset)| (number, Partition::new(offset, now))).collect(),
        }
    }

    /// Sends a fetch to each leader that has none in flight.
    fn dispatch(&mut self, now: Instant) {
        let mut by_broker = BTreeMap::<_, Vec<_>>::new();
        for (&number, partition) in &mut self.partitions {
            if !partition.is_fetching
                && partition.backoff_until <= now
                && let Some(leader) = self.leaders.available_leader(number, 1, now)
            {
                let fetchable = Fetchable { number, leader_epoch: leader.epoch, partition };
                by_broker.entry(leader.broker).or_default().push(fetchable);
            }
        }
        for (broker, mut chosen) in by_broker {
            prioritize(&mut chosen, now);
            for Fetchable { partition, .. } in &mut chosen {
                partition.is_fetching = true;
                partition.requested_at = now;
            }
            // Brokers fill a fetch to `max_bytes` with a partial batch, so round down to whole batches.
            let max_bytes = self.template.max_bytes - self.template.max_bytes % self.last_batch_bytes;
            let request = self.template.clone().with_max_bytes(max_bytes.max(self.template.min_bytes));
            let topic = FetchTopic::default().with_topic(self.leaders.topic.clone());
            let positions = chosen.iter().map(|fetchable| (fetchable.number, fetchable.partition.cursor)).collect();
            self.leaders.send(broker, positions, |connection| {
                let version = connection.version::<FetchRequest>(self.versions.clone())?;
                let partitions = chosen.iter().map(|fetchable| fetchable.request(version, self.max_partition_bytes));
                let topic = topic.with_partitions(partitions.collect());
                connection.send(&request.with_topics(vec![topic]), version, Vec::new())
            });
        }
    }

    /// Moves the cursors past a response. Returns its parts that are to be decoded, each with where it begins.
    fn handle_response(
        &mut self,
        broker: i32,
        mut positions: BTreeMap<i32, Cursor>,
        response: FetchResponse,
        on_read: &mut dyn FnMut(i32, Read),
    ) -> Vec<(Cursor, PartitionData)> {
        let now = Instant::now();
        let mut readable = Vec::new();
        let throttled = Throttled { broker, writing: false, time: throttle_time(response.throttle_time_ms) };
        self.leaders.throttle::<FetchRequest>(throttled, FIRST_VERSION_WITH_CLIENT_THROTTLING);
        for data in response.responses.into_iter().flat_map(|topic| topic.partitions) {
            let number = data.partition_index;
            let Some(from) = positions.remove(&number) else { continue };
            let Some(partition) = self.partitions.get_mut(&number) else { continue };
            partition.is_fetching = false;
            // Since this fetch was sent, the cursor has been moved back to a batch that could not be read.
            if from.offset != partition.cursor.offset {
                continue;
            }
            let is_corrupt = data.error_code == ResponseError::CorruptMessage.code();
            partition.corrupt_responses = if is_corrupt { partition.corrupt_responses.saturating_add(1) } else { 0 };
            if partition.corrupt_responses >= LASTING_CORRUPT_RESPONSES {
                // The broker does not say where the damage ends, so each following offset is tried in turn.
                partition.cursor.offset += 1;
                let problem = "the broker responds with CORRUPT_MESSAGE".to_owned();
                let offsets = from.offset..partition.cursor.offset;
                on_read(number, Read::Damaged(&DamagedBatch { offsets, broker, problem }));
            } else if data.error_code == ResponseError::OffsetOutOfRange.code() || data.diverging_epoch.end_offset >= 0
            {
                self.partitions.remove(&number);
                on_read(number, Read::OffsetOutOfRange);
            } else if let Err(error) = check_code(data.error_code) {
                partition.backoff_until = now + BACKOFF;
                self.leaders.is_stale = true;
                self.leaders.record_error(&format!("broker {broker}: {error}"));
                if data.error_code == ResponseError::TopicAuthorizationFailed.code() {
                    on_read(number, Read::Denied(Resource::Topic));
                }
            } else if data.preferred_read_replica.0 >= 0 && data.preferred_read_replica.0 != broker {
                self.versions = VERSIONS_WITHOUT_REDIRECTS;
            } else {
                // A service without transactions may leave the last stable offset at -1.
                let stops_at_stable = self.template.isolation_level == 1 && data.last_stable_offset >= 0;
                partition.end = Some(if stops_at_stable { data.last_stable_offset } else { data.high_watermark });
                partition.cursor = from.after(&data);
                partition.broker = broker;
                if let Ok(Some(batch)) = FetchedBatch::next(&mut data.records.as_deref().unwrap_or_default()) {
                    partition.served_at = now;
                    self.last_batch_bytes = (HEADER_BYTES + batch.body.len()) as i32;
                }
                readable.push((from, data));
            }
        }
        // These are missing from the response.
        for number in positions.keys() {
            if let Some(partition) = self.partitions.get_mut(number) {
                partition.is_fetching = false;
                partition.backoff_until = now + BACKOFF;
            }
        }
        readable
    }

    fn decode(&mut self, mut cursor: Cursor, data: &PartitionData, on_read: &mut dyn FnMut(i32, Read)) {
        let number = data.partition_index;
        let result = cursor.read(data, self.crc, &mut self.decompressor, &self.headers, &mut |records| {
            on_read(number, Read::Records(records))
        });
        let Some(partition) = self.partitions.get_mut(&number) else { return };
        if let Err(unreadable) = result {
            partition.cursor = cursor;
            partition.backoff_until = Instant::now() + BACKOFF;
            if let Some(batch) = partition.failed_reads.add(&unreadable, partition.broker) {
                partition.cursor.offset = batch.offsets.end;
                on_read(number, Read::Damaged(&batch));
            }
            let error = unreadable.error;
            self.leaders
                .record_error(&format!("offset {} of partition {number} cannot be read: {error}", cursor.offset));
        } else if partition.end.is_some_and(|end| (0..=cursor.offset).contains(&end))
            && partition.reported_end != Some(cursor.offset)
        {
            partition.reported_end = Some(cursor.offset);
            on_read(number, Read::End(cursor.offset));
        }
    }
}

/// Orders one broker's partitions for a fetch, and drops those that can wait.
fn prioritize(chosen: &mut Vec<Fetchable>, now: Instant) {
    // A broker fills its response in the order of the request, so those that were served longest ago come first.
    chosen.sort_by_key(|fetchable| fetchable.partition.served_at);
    if chosen.len() > MAX_LAGGING_PARTITIONS
        && chosen.iter().any(|fetchable| fetchable.partition.is_behind())
        && chosen.iter().all(|fetchable| now < fetchable.partition.requested_at + FULL_FETCH_INTERVAL)
    {
        chosen.retain(|fetchable| fetchable.partition.is_behind());
        chosen.truncate(MAX_LAGGING_PARTITIONS);
    }
}

impl Fetchable<'_> {
    fn request(&self, version: i16, max_bytes: i32) -> FetchPartition {
        let cursor = self.partition.cursor;
        let request = FetchPartition::default()
            .with_partition(self.number)
            .with_fetch_offset(cursor.offset)
            .with_partition_max_bytes(max_bytes);
        if version < FIRST_VERSION_WITH_LAST_FETCHED_EPOCH {
            return request;
        }
        request.with_current_leader_epoch(cursor.epoch.max(self.leader_epoch)).with_last_fetched_epoch(cursor.epoch)
    }
}

impl Reader for NativeReader {
    fn poll(&mut self, timeout: Duration, on_read: &mut dyn FnMut(i32, Read)) {
        let deadline = Instant::now() + timeout;
        loop {
            let now = Instant::now();
            let mut readable = Vec::new();
            self.leaders.expire_leaders(METADATA_MAX_AGE, now);
            for (broker, positions, outcome) in self.leaders.poll::<FetchRequest>(Responses::Expected, now) {
                let response =
                    if let Outcome::Response(response) = outcome { response } else { FetchResponse::default() };
                readable.extend(self.handle_response(broker, positions, response, on_read));
            }
            if self.leaders.has_idle_broker() {
                self.dispatch(now);
            }
            for (from, data) in &readable {
                self.decode(*from, data, on_read);
            }
            if !readable.is_empty() || now >= deadline {
                return;
            }
            self.leaders.wait(deadline - now);
        }
    }
}
