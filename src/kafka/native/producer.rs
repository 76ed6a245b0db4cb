//! Sends the batches of many partitions in each request, with several requests in flight to each broker.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use bytes::{BufMut, Bytes};
use kafka_protocol::{
    ResponseError,
    messages::{ProduceRequest, ProduceResponse, produce_request::TopicProduceData},
};

use super::{
    batch::{self, Headers},
    codec::{CODECS, Codec, Packer},
    queue::{Batch, Capacity, Queue},
    routes::{BACKOFF, Reply, Routes},
};
use crate::{
    kafka::{Cluster, Delivery, Error, ErrorKind, Outgoing, Producer, Transact, librdkafka::check_code},
    plan::ClientProperties,
};

/// Up to this version a request ends with its array of partitions, so their batches can follow it uncopied.
const VERSIONS: std::ops::RangeInclusive<i16> = 3..=8;

struct Settings {
    acks: i16,
    idempotent: bool,
    batch: Capacity,
    linger: Duration,
    in_flight: usize,
    request_bytes: usize,
    request_timeout: Duration,
    delivery_timeout: Duration,
    retries: u64,
    memory_bytes: usize,
}

pub struct NativeProducer {
    settings: Settings,
    /// It remembers each request's partitions.
    routes: Routes<Vec<i32>>,
    headers: Headers,
    packer: Packer,
    queues: BTreeMap<i32, Queue>,
    /// The partitions with something unsent, those that have waited longest first.
    waiting: VecDeque<i32>,
    queued_bytes: usize,
    /// The memory of full batches that are done with. The allocator would keep twice as much.
    spares: Vec<Vec<u8>>,
    swept_at: Instant,
    ended: Vec<Delivery>,
}

#[derive(Default)]
struct Draft {
    partitions: Vec<i32>,
    parts: Vec<Bytes>,
    bytes: usize,
}

impl NativeProducer {
    pub fn new(cluster: &Cluster, topic: &str, properties: &ClientProperties) -> Self {
        let number = |name, default| properties.number(name).unwrap_or(default);
        let time = |name, default| Duration::from_millis(number(name, default));
        let request_bytes = number("message.max.bytes", 1_000_000) as usize;
        let settings = Settings {
            acks: properties.number("acks").map_or(-1, |acks| acks as i16),
            idempotent: properties.get("enable.idempotence") == Some("true"),
            batch: Capacity {
                bytes: request_bytes.min(number("batch.size", 1_000_000) as usize),
                records: number("batch.num.messages", 1_000_000),
            },
            linger: time("linger.ms", 5),
            in_flight: number("max.in.flight.requests.per.connection", 5) as usize,
            request_bytes,
            request_timeout: time("request.timeout.ms", 30_000),
            delivery_timeout: time("delivery.timeout.ms", 120_000),
            retries: number("retries", u64::MAX),
            memory_bytes: 1024 * number("queue.buffering.max.kbytes", 8 << 10) as usize,
        };
        // The broker's own timeout comes first, since its answer says more.
        let mut routes = Routes::new(cluster, topic, properties, settings.request_timeout + Duration::from_secs(5));
        (routes.needs_producer_id, routes.may_repeat) = (settings.idempotent, settings.idempotent);
        let codec = CODECS.iter().find(|(name, _)| Some(*name) == properties.get("compression.type"));
        let (packer, headers) = (Packer::new(codec.map_or(Codec::None, |it| it.1)), Headers::new(&cluster.headers));
        let (queues, waiting, ended, spares) = Default::default();
        Self {
            settings,
            routes,
            headers,
            packer,
            queues,
            waiting,
            queued_bytes: 0,
            swept_at: Instant::now(),
            ended,
            spares,
        }
    }

    /// Sends at most one request to each broker. Returns whether it sent any, and when a batch ends its lingering.
    fn dispatch(&mut self, now: Instant) -> (bool, Option<Instant>) {
        let is_pressed = !self.has_room();
        let Self { settings, routes, queues, packer, waiting, spares, .. } = self;
        let (mut drafts, mut served, mut wake) = (BTreeMap::<i32, Draft>::new(), Vec::new(), None::<Instant>);
        waiting.retain(|&partition| {
            let queue = queues.get_mut(&partition).expect("a waiting partition has a queue");
            let leader = routes.open_leader(partition, settings.in_flight, now).filter(|_| !routes.needs_producer_id);
            let next =
                leader.and_then(|leader| Some((leader.broker, queue.next(leader.broker, settings.idempotent, now)?)));
            let Some((broker, (batch, is_full))) = next else { return queue.has_unsent() };
            let lingers_until = batch.born + settings.linger;
            if now < lingers_until && !(is_full || is_pressed || batch.records() == settings.batch.records) {
                wake = wake.into_iter().chain([lingers_until]).min();
                return true;
            }
            let draft = drafts.entry(broker).or_default();
            if draft.bytes > 0 && draft.bytes + batch.bytes > settings.request_bytes {
                return true;
            }
            let (batch, stamp) = queue.launch(broker, routes.producer_id);
            let seal = || {
                let mut body = std::mem::take(&mut batch.plain);
                if packer.codec != Codec::None {
                    let packed = packer.pack(&body);
                    spare(spares, std::mem::replace(&mut body, packed), settings);
                }
                body.into()
            };
            let body = batch.sealed.get_or_insert_with(seal).clone();
            let mut head = Vec::with_capacity(8 + batch::HEAD_BYTES);
            head.put_i32(partition);
            head.put_u32((batch::HEAD_BYTES + body.len()) as u32);
            batch::put_head(&mut head, (&body, packer.codec), batch.records(), batch.born_ms, stamp);
            draft.bytes += head.len() + body.len();
            draft.parts.extend([head.into(), body]);
            draft.partitions.push(partition);
            served.extend(queue.has_unsent().then_some(partition));
            false
        });
        waiting.extend(served);
        let has_sent = !drafts.is_empty();
        for (broker, Draft { partitions, mut parts, .. }) in drafts {
            let request = ProduceRequest::default()
                .with_acks(settings.acks)
                .with_timeout_ms(settings.request_timeout.as_millis() as i32);
            let request = request.with_topic_data(vec![TopicProduceData::default().with_name(routes.topic.clone())]);
            parts.insert(0, Bytes::copy_from_slice(&(partitions.len() as u32).to_be_bytes()));
            routes.send(broker, partitions, |connection| {
                connection.send(&request, connection.version::<ProduceRequest>(VERSIONS)?, parts)
            });
        }
        (has_sent, wake)
    }

    /// Returns whether any request has ended.
    fn collect(&mut self, now: Instant) -> bool {
        let replies = self.routes.exchange::<ProduceRequest>(self.settings.acks != 0, now);
        let has_news = !replies.is_empty();
        for (broker, partitions, reply) in replies {
            let (mut answers, otherwise) =
                (BTreeMap::new(), if let Reply::Written = reply { 0 } else { ResponseError::NetworkException.code() });
            if let Reply::Answered(ProduceResponse { responses, throttle_time_ms, .. }) = reply {
                self.routes.throttle(broker, true, throttle_time_ms);
                answers.extend(
                    responses
                        .into_iter()
                        .flat_map(|topic| topic.partition_responses)
                        .map(|it| (it.index, (it.error_code, it.base_offset))),
                );
            }
            for partition in partitions {
                self.land(broker, partition, answers.get(&partition).copied().unwrap_or((otherwise, -1)), now);
            }
        }
        has_news
    }

    fn land(&mut self, broker: i32, partition: i32, (code, offset): (i16, i64), now: Instant) {
        use ResponseError::{DuplicateSequenceNumber, OutOfOrderSequenceNumber, UnknownProducerId};
        let error = ResponseError::try_from_code(code).filter(|&error| error != DuplicateSequenceNumber);
        let may_pass = error
            .is_some_and(|error| error.is_retriable() || matches!(error, OutOfOrderSequenceNumber | UnknownProducerId));
        let queue = self.queues.get_mut(&partition).expect("a partition that was sent to has a queue");
        let was_waiting = queue.has_unsent();
        let result = error.map_or(Ok(()), |_| check_code(code)).map(|()| (offset >= 0).then_some(offset));
        match queue.land(error, |batch| may_pass && batch.failures <= self.settings.retries) {
            Some(batch) => self.end(partition, batch, broker, result.clone()),
            None => {
                queue.quiet_until = Some(now + BACKOFF);
                self.waiting.extend((!was_waiting).then_some(partition));
            }
        }
        if let Err(words) = result {
            self.routes.stale = true;
            // What broke a connection is noted already, and a gap only echoes an earlier error.
            if !matches!(error, Some(ResponseError::NetworkException | OutOfOrderSequenceNumber)) {
                self.routes.note(&format!("broker {broker}: {words}"));
            }
        }
    }

    fn end(&mut self, partition: i32, batch: Batch, broker: i32, result: Result<Option<i64>, Error>) {
        self.queued_bytes -= batch.bytes;
        if let Some(body) = batch.sealed.filter(|body| body.is_unique() && self.packer.codec == Codec::None) {
            spare(&mut self.spares, body.into(), &self.settings);
        }
        let new_epoch = batch.new_epoch.and_then(|error| check_code(error.code()).err()).map(|error| error.text.into());
        self.ended.push(Delivery { partition, tokens: batch.tokens, broker, result, new_epoch });
    }

    /// Fails the batches that are so old. One that is in flight first loses its connection.
    fn give_up(&mut self, age: Duration, why: &str, now: Instant) {
        let is_old = |queue: &Queue| queue.oldest().is_some_and(|batch| batch.born + age <= now);
        let old: Vec<_> =
            self.queues.iter().filter(|(_, queue)| is_old(queue)).map(|(&partition, _)| partition).collect();
        for partition in old {
            while let Some(queue) = self.queues.get_mut(&partition).filter(|queue| is_old(queue)) {
                let broker = queue.broker.unwrap_or(-1);
                match queue.give_up_oldest() {
                    Some(batch) => {
                        self.end(partition, batch, broker, Err(Error { kind: ErrorKind::Transient, text: why.into() }))
                    }
                    None => {
                        // A partition that is listed twice would get two batches in one request.
                        self.forget_the_emptied();
                        self.routes.hang_up(broker, why);
                        self.collect(now);
                    }
                }
            }
        }
        self.forget_the_emptied();
    }

    fn forget_the_emptied(&mut self) {
        self.waiting.retain(|partition| self.queues[partition].has_unsent());
    }
}

fn spare(spares: &mut Vec<Vec<u8>>, memory: Vec<u8>, settings: &Settings) {
    if memory.capacity() == settings.batch.bytes && spares.len() * memory.capacity() < settings.memory_bytes {
        spares.push(memory);
    }
}

impl Producer for NativeProducer {
    fn is_ready(&self) -> bool {
        self.routes.is_ready() || self.routes.refusal.is_some()
    }

    fn has_room(&self) -> bool {
        self.queued_bytes < self.settings.memory_bytes
    }

    fn send(&mut self, partition: i32, first_token: u64, records: &[Outgoing]) -> Result<usize, Error> {
        if let Some(refusal) = self.routes.refusal.as_ref().filter(|_| self.routes.needs_producer_id) {
            return Err(refusal.clone());
        }
        if !self.has_room() || records.is_empty() {
            return Ok(0);
        }
        let queue = self.queues.entry(partition).or_default();
        self.waiting.extend((!queue.has_unsent()).then_some(partition));
        self.queued_bytes +=
            queue.append(first_token, records, &self.headers, self.settings.batch, Instant::now(), &mut self.spares);
        Ok(records.len())
    }

    fn poll(&mut self, wait: Duration, on: &mut dyn FnMut(Delivery)) {
        let until = Instant::now() + wait;
        loop {
            let now = Instant::now();
            if now > self.swept_at + BACKOFF {
                self.swept_at = now;
                self.give_up(self.settings.delivery_timeout, "no acknowledgement within delivery.timeout.ms", now);
            }
            let (has_news, (has_sent, wake)) = (self.collect(now), self.dispatch(now));
            if has_sent && self.ended.is_empty() {
                continue;
            }
            if !self.ended.is_empty() || now >= until {
                return self.ended.drain(..).for_each(on);
            }
            if !has_news {
                self.routes.wait(wake.unwrap_or(until).min(until).saturating_duration_since(now));
            }
        }
    }

    fn abandon(&mut self) {
        self.give_up(Duration::ZERO, "the run gave up on a send", Instant::now());
    }

    fn transact(&mut self, _: Transact, _: Duration) -> Result<(), Error> {
        Err(Error { kind: ErrorKind::Rejected, text: "the Native client has no transactions".into() })
    }
}
