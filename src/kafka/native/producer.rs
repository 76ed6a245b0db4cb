//! Sends the batches of many partitions in each request, with several requests in flight to each broker.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::RangeInclusive,
    time::{Duration, Instant},
};

use bytes::{BufMut, Bytes};
use kafka_protocol::{
    ResponseError,
    messages::{ProduceRequest, produce_request::TopicProduceData, produce_response::PartitionProduceResponse},
};

use super::{
    batch::{self, Headers},
    broker_connection::{BACKOFF, Outcome, Responses, throttle_time},
    codec::{Codec, Compressor},
    leader_pool::LeaderPool,
    queue::{Batch, BatchLimits, Queue},
};
use crate::{
    kafka::{
        clients::ClientOptions,
        codes::check_code,
        context::ClusterContext,
        types::{Delivery, Error, ErrorKind, Outgoing, Producer, Throttled, Transact},
    },
    plan::ClientProperties,
};

/// In these versions a request ends with its array of partitions, so the batches can follow it without being copied.
const VERSIONS: RangeInclusive<i16> = 3..=8;
const FIRST_VERSION_WITH_CLIENT_THROTTLING: i16 = 6;
/// The client waits this much longer than the broker does, since the broker's own timeout error says more.
const REQUEST_TIMEOUT_MARGIN: Duration = Duration::from_secs(5);

struct Settings {
    acks: i16,
    is_idempotent: bool,
    batch: BatchLimits,
    linger: Duration,
    max_in_flight: usize,
    max_request_bytes: usize,
    request_timeout: Duration,
    delivery_timeout: Duration,
    retries: u64,
    max_queued_bytes: usize,
}

impl Settings {
    fn new(properties: &ClientProperties) -> Self {
        let number = |name, default| properties.number(name).unwrap_or(default);
        let duration = |name, default_ms| Duration::from_millis(number(name, default_ms));
        let max_request_bytes = number("message.max.bytes", 1_000_000) as usize;
        Self {
            acks: properties.number("acks").map_or(-1, |acks| acks as i16),
            is_idempotent: properties.get("enable.idempotence") == Some("true"),
            batch: BatchLimits {
                bytes: max_request_bytes.min(number("batch.size", 1_000_000) as usize),
                records: number("batch.num.messages", 1_000_000),
            },
            linger: duration("linger.ms", 5),
            max_in_flight: number("max.in.flight.requests.per.connection", 5) as usize,
            max_request_bytes,
            request_timeout: duration("request.timeout.ms", 30_000),
            delivery_timeout: duration("delivery.timeout.ms", 120_000),
            retries: number("retries", u64::MAX),
            max_queued_bytes: 1024 * number("queue.buffering.max.kbytes", 8 << 10) as usize,
        }
    }
}

pub struct NativeProducer {
    settings: Settings,
    /// Remembers each request's partitions.
    leaders: LeaderPool<Vec<i32>>,
    headers: Headers,
    compressor: Compressor,
    queues: BTreeMap<i32, Queue>,
    /// The partitions that have an unsent batch, those that have waited longest first.
    waiting: VecDeque<i32>,
    queued_bytes: usize,
    /// The buffers of full batches that have ended. Left to the allocator, they would take twice the memory.
    free_buffers: Vec<Vec<u8>>,
    expiry_checked_at: Instant,
    deliveries: Vec<Delivery>,
}

/// A Produce request that is being put together.
#[derive(Default)]
struct PendingRequest {
    partitions: Vec<i32>,
    parts: Vec<Bytes>,
    bytes: usize,
}

/// What one call of `dispatch` did.
struct Dispatched {
    has_sent: bool,
    /// When the first of the batches that were held back has lingered long enough.
    linger_ends_at: Option<Instant>,
}

impl NativeProducer {
    pub fn new(cluster: &ClusterContext, topic: &str, properties: &ClientProperties, options: &ClientOptions) -> Self {
        let settings = Settings::new(properties);
        let mut leaders =
            LeaderPool::new(cluster, topic, properties, settings.request_timeout + REQUEST_TIMEOUT_MARGIN);
        leaders.needs_producer_id = settings.is_idempotent;
        leaders.may_resend = settings.is_idempotent;
        let codec = properties.get("compression.type").and_then(Codec::from_name).unwrap_or(Codec::None);
        Self {
            settings,
            leaders,
            headers: Headers::new(&options.headers),
            compressor: Compressor::new(codec),
            queues: BTreeMap::new(),
            waiting: VecDeque::new(),
            queued_bytes: 0,
            free_buffers: Vec::new(),
            expiry_checked_at: Instant::now(),
            deliveries: Vec::new(),
        }
    }

    /// Sends at most one request to each broker.
    fn dispatch(&mut self, now: Instant) -> Dispatched {
        let is_memory_full = !self.has_room();
        let Self { settings, leaders, queues, compressor, waiting, free_buffers, .. } = self;
        let mut requests = BTreeMap::<i32, PendingRequest>::new();
        let mut requeued = Vec::new();
        let mut linger_ends_at = None::<Instant>;
        waiting.retain(|&partition| {
            let queue = queues.get_mut(&partition).expect("a waiting partition has a queue");
            let Some(leader) = leaders.available_leader(partition, settings.max_in_flight, now) else {
                return queue.has_unsent();
            };
            if leaders.needs_producer_id {
                return queue.has_unsent();
            }
            let Some((batch, is_full)) = queue.next_to_send(leader.broker, settings.is_idempotent, now) else {
                return queue.has_unsent();
            };
            let lingers_until = batch.created_at + settings.linger;
            if now < lingers_until && !(is_full || is_memory_full || batch.records() == settings.batch.records) {
                linger_ends_at = Some(linger_ends_at.map_or(lingers_until, |earliest| earliest.min(lingers_until)));
                return true;
            }
            let request = requests.entry(leader.broker).or_default();
            if request.bytes > 0 && request.bytes + batch.bytes > settings.max_request_bytes {
                return true;
            }
            let (batch, sequence) = queue.mark_sent(leader.broker, leaders.producer_id);
            let seal = || {
                let records = std::mem::take(&mut batch.uncompressed);
                if compressor.codec == Codec::None {
                    return records.into();
                }
                let compressed = compressor.compress(&records);
                recycle(free_buffers, records, settings);
                compressed.into()
            };
            let body = batch.sealed.get_or_insert_with(seal).clone();
            let mut header = Vec::with_capacity(8 + batch::HEADER_BYTES);
            header.put_i32(partition);
            header.put_u32((batch::HEADER_BYTES + body.len()) as u32);
            batch::put_header(&mut header, &body, compressor.codec, batch.records(), batch.timestamp_ms, sequence);
            request.bytes += header.len() + body.len();
            request.parts.extend([header.into(), body]);
            request.partitions.push(partition);
            if queue.has_unsent() {
                requeued.push(partition);
            }
            false
        });
        waiting.extend(requeued);
        let has_sent = !requests.is_empty();
        for (broker, request) in requests {
            self.send_request(broker, request);
        }
        Dispatched { has_sent, linger_ends_at }
    }

    fn send_request(&mut self, broker: i32, PendingRequest { partitions, mut parts, .. }: PendingRequest) {
        let request = ProduceRequest::default()
            .with_acks(self.settings.acks)
            .with_timeout_ms(self.settings.request_timeout.as_millis() as i32)
            .with_topic_data(vec![TopicProduceData::default().with_name(self.leaders.topic.clone())]);
        parts.insert(0, Bytes::copy_from_slice(&(partitions.len() as u32).to_be_bytes()));
        self.leaders.send(broker, partitions, |connection| {
            connection.send(&request, connection.version::<ProduceRequest>(VERSIONS)?, parts)
        });
    }

    /// Returns whether any request has ended.
    fn handle_responses(&mut self, now: Instant) -> bool {
        let responses = if self.settings.acks == 0 { Responses::NotSent } else { Responses::Expected };
        let ended = self.leaders.poll::<ProduceRequest>(responses, now);
        let has_any_ended = !ended.is_empty();
        for (broker, partitions, outcome) in ended {
            let default_code = if let Outcome::Written = outcome { 0 } else { ResponseError::NetworkException.code() };
            let mut results = BTreeMap::new();
            if let Outcome::Response(response) = outcome {
                let throttled = Throttled { broker, writing: true, time: throttle_time(response.throttle_time_ms) };
                self.leaders.throttle::<ProduceRequest>(throttled, FIRST_VERSION_WITH_CLIENT_THROTTLING);
                for result in response.responses.into_iter().flat_map(|topic| topic.partition_responses) {
                    results.insert(result.index, result);
                }
            }
            for partition in partitions {
                let unanswered =
                    || PartitionProduceResponse::default().with_error_code(default_code).with_base_offset(-1);
                self.handle_result(broker, partition, results.remove(&partition).unwrap_or_else(unanswered), now);
            }
        }
        has_any_ended
    }

    /// Ends or retries the partition's oldest batch in flight.
    fn handle_result(&mut self, broker: i32, partition: i32, response: PartitionProduceResponse, now: Instant) {
        use ResponseError::{DuplicateSequenceNumber, NetworkException, OutOfOrderSequenceNumber, UnknownProducerId};
        let PartitionProduceResponse { error_code: code, base_offset: offset, .. } = response;
        let error = ResponseError::try_from_code(code).filter(|&error| error != DuplicateSequenceNumber);
        let is_retriable = error
            .is_some_and(|error| error.is_retriable() || matches!(error, OutOfOrderSequenceNumber | UnknownProducerId));
        let queue = self.queues.get_mut(&partition).expect("a partition that was sent to has a queue");
        let was_waiting = queue.has_unsent();
        let result = if error.is_some() { check_code(code) } else { Ok(()) };
        let of_records = response.record_errors.iter().find_map(|record| record.batch_index_error_message.as_ref());
        let result = result.map_err(|error| match of_records.or(response.error_message.as_ref()) {
            Some(words) if !words.is_empty() => Error::new(error.kind, format!("{error}: {}", words.as_str())),
            _ => error,
        });
        let result = result.map(|()| (offset >= 0).then_some(offset));
        match queue.complete(error, |batch| is_retriable && batch.failures <= self.settings.retries) {
            Some(batch) => self.end_batch(partition, batch, broker, result.clone()),
            None => {
                queue.backoff_until = Some(now + BACKOFF);
                if !was_waiting {
                    self.waiting.push_back(partition);
                }
            }
        }
        if let Err(failure) = result {
            self.leaders.is_stale = true;
            // A broken connection has been recorded already, and a sequence gap follows from an earlier error.
            if !matches!(error, Some(NetworkException | OutOfOrderSequenceNumber)) {
                self.leaders.record_error(&format!("broker {broker}: {failure}"));
            }
        }
    }

    fn end_batch(&mut self, partition: i32, batch: Batch, broker: i32, result: Result<Option<i64>, Error>) {
        self.queued_bytes -= batch.bytes;
        if let Some(body) = batch.sealed
            && body.is_unique()
            && self.compressor.codec == Codec::None
        {
            recycle(&mut self.free_buffers, body.into(), &self.settings);
        }
        let new_epoch = batch.new_epoch.and_then(|error| check_code(error.code()).err()).map(|error| error.text.into());
        self.deliveries.push(Delivery { partition, tokens: batch.tokens, broker, result, new_epoch });
    }

    /// Fails the batches that have reached this age. If one is in flight, its connection is closed first.
    fn expire_batches(&mut self, max_age: Duration, reason: &str, now: Instant) {
        let has_expired = |queue: &Queue| queue.oldest().is_some_and(|batch| batch.created_at + max_age <= now);
        let partitions: Vec<_> =
            self.queues.iter().filter(|(_, queue)| has_expired(queue)).map(|(&partition, _)| partition).collect();
        for partition in partitions {
            while let Some(queue) = self.queues.get_mut(&partition).filter(|queue| has_expired(queue)) {
                let broker = queue.broker.unwrap_or(-1);
                match queue.remove_oldest() {
                    Some(batch) => {
                        self.end_batch(partition, batch, broker, Err(Error::new(ErrorKind::Transient, reason)))
                    }
                    None => {
                        // A partition that is listed twice in `waiting` would get two batches in one request.
                        self.prune_waiting();
                        self.leaders.disconnect(broker, reason);
                        self.handle_responses(now);
                    }
                }
            }
        }
        self.prune_waiting();
    }

    fn prune_waiting(&mut self) {
        self.waiting.retain(|partition| self.queues[partition].has_unsent());
    }
}

fn recycle(free_buffers: &mut Vec<Vec<u8>>, buffer: Vec<u8>, settings: &Settings) {
    if buffer.capacity() == settings.batch.bytes && free_buffers.len() * buffer.capacity() < settings.max_queued_bytes {
        free_buffers.push(buffer);
    }
}

impl Producer for NativeProducer {
    fn is_ready(&self) -> bool {
        self.leaders.is_ready() || self.leaders.producer_id_error.is_some()
    }

    fn has_room(&self) -> bool {
        self.queued_bytes < self.settings.max_queued_bytes
    }

    fn knows_partitions(&mut self, count: usize) -> bool {
        let is_known = self.leaders.partition_count >= Some(count);
        self.leaders.is_stale |= !is_known;
        is_known
    }

    fn send(&mut self, partition: i32, first_token: u64, records: &[Outgoing]) -> Result<usize, Error> {
        if self.leaders.needs_producer_id
            && let Some(error) = &self.leaders.producer_id_error
        {
            return Err(error.clone());
        }
        if !self.has_room() || records.is_empty() {
            return Ok(0);
        }
        let queue = self.queues.entry(partition).or_default();
        if !queue.has_unsent() {
            self.waiting.push_back(partition);
        }
        let limits = self.settings.batch;
        self.queued_bytes +=
            queue.append(first_token, records, &self.headers, limits, Instant::now(), &mut self.free_buffers);
        Ok(records.len())
    }

    fn poll(&mut self, timeout: Duration, on_delivery: &mut dyn FnMut(Delivery)) {
        let deadline = Instant::now() + timeout;
        loop {
            let now = Instant::now();
            if now > self.expiry_checked_at + BACKOFF {
                self.expiry_checked_at = now;
                self.expire_batches(
                    self.settings.delivery_timeout,
                    "no acknowledgement within delivery.timeout.ms",
                    now,
                );
            }
            let has_any_ended = self.handle_responses(now);
            let Dispatched { has_sent, linger_ends_at } = self.dispatch(now);
            if has_sent && self.deliveries.is_empty() {
                continue;
            }
            if !self.deliveries.is_empty() || now >= deadline {
                return self.deliveries.drain(..).for_each(on_delivery);
            }
            if !has_any_ended {
                self.leaders.wait(linger_ends_at.unwrap_or(deadline).min(deadline).saturating_duration_since(now));
            }
        }
    }

    fn abandon(&mut self) {
        self.expire_batches(Duration::ZERO, "the run gave up on a send", Instant::now());
    }

    fn transact(&mut self, _: Transact, _: Duration) -> Result<(), Error> {
        Err(Error::new(ErrorKind::Rejected, "the Native client has no transactions"))
    }
}
