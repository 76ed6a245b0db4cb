//! Reads records in batches, by assignment or as a member of a group.

use std::time::{Duration, Instant};

use rdkafka::{
    TopicPartitionList,
    types::{RDKafkaRespErr, RDKafkaType},
};

use super::{config, handle::Handle};
use crate::{
    kafka::{
        clients::{ClientOptions, GroupMember, Rebalance},
        codes,
        context::ClusterContext,
        ffi::{Code, Event, Header, Message, Queue},
        types::{COMMIT_METADATA, CommitResult, Error, Read, Reader, Record},
    },
    plan::{ClientProperties, acls::Resource},
};

const MAX_FETCH_BYTES: f64 = (2 << 20) as f64;
/// The most memory that one fetch should take once it is decompressed.
const DECOMPRESSED_FETCH_BYTES: f64 = (8 << 20) as f64;
/// The least `message.max.bytes` that librdkafka allows. `fetch.max.bytes` may not be below that setting.
const MIN_FETCH_BYTES: f64 = 1_000.0;

const DEFAULTS: &[(&str, &str)] = &[
    // Any other policy would hide truncation and retention by seeking silently.
    ("auto.offset.reset", "error"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
    ("fetch.wait.max.ms", "100"),
    ("fetch.error.backoff.ms", "100"),
    // A small queue keeps memory flat, and works only if fetching resumes at once.
    ("fetch.queue.backoff.ms", "2"),
    // A broker always sends at least one batch, which can be as large as the largest record.
    ("receive.message.max.bytes", "1000000512"),
    ("queued.max.messages.kbytes", "8192"),
    ("queued.min.messages", "10000"),
    // Otherwise the metadata of a broker that does not know a new topic yet would be cached for five minutes.
    ("topic.metadata.refresh.interval.ms", "5000"),
];

pub struct BatchConsumer {
    handle: Handle,
    message_queue: Queue,
    commit_queue: Queue,
    topic: String,
    headers: Vec<Header>,
    is_subscribed: bool,
}

impl BatchConsumer {
    pub fn subscribed(
        cluster: &ClusterContext,
        topic: &str,
        group: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Self, Error> {
        let mut consumer = Self::new(cluster, topic, group, properties, options)?;
        let mut topics = TopicPartitionList::new();
        topics.add_topic_unassigned(topic);
        codes::check(consumer.handle.client().subscribe(&topics))?;
        consumer.is_subscribed = true;
        Ok(consumer)
    }

    pub fn assigned(
        cluster: &ClusterContext,
        topic: &str,
        from: &[(i32, i64)],
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Self, Error> {
        // librdkafka needs a group id even here. Nothing is committed, so the group is never created.
        let mut consumer = Self::new(cluster, topic, "kafkatest-unused", properties, options)?;
        consumer.assign(from);
        Ok(consumer)
    }

    fn new(
        cluster: &ClusterContext,
        topic: &str,
        group: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Self, Error> {
        let default_bytes =
            (DECOMPRESSED_FETCH_BYTES / options.compression_ratio).clamp(MIN_FETCH_BYTES, MAX_FETCH_BYTES);
        let fetch_bytes = properties.number("fetch.max.bytes").unwrap_or(default_bytes as u64);
        let mut client_config = config::client_config(cluster, DEFAULTS, properties, options);
        client_config
            .set("fetch.max.bytes", fetch_bytes.to_string())
            .set("message.max.bytes", fetch_bytes.clamp(MIN_FETCH_BYTES as u64, 1_000_000).to_string())
            .set("group.id", group);
        let handle = Handle::new(cluster, RDKafkaType::RD_KAFKA_CONSUMER, client_config, options)?;
        Ok(Self {
            message_queue: Queue::consumer(handle.client()).expect("a consumer with a group id has a queue"),
            commit_queue: Queue::new(handle.client()),
            handle,
            topic: topic.to_owned(),
            headers: config::headers(options),
            is_subscribed: false,
        })
    }

    #[inline]
    fn to_record<'a>(&self, message: &'a Message) -> Record<'a> {
        // Extra headers are allowed, since tracing may add some on the way.
        let has_header = |header: &Header| message.header(&header.name) == Some(header.value.as_bytes());
        Record {
            offset: message.offset(),
            key: message.key().unwrap_or_default(),
            value: message.value(),
            stripped: !self.headers.iter().all(has_header),
        }
    }

    /// What a message with an error code means to the reader, if anything.
    fn interpret_error(&self, message: &Message) -> Option<Read<'static>> {
        use RDKafkaRespErr::*;
        let code = message.code().known();
        match code {
            Some(RD_KAFKA_RESP_ERR__PARTITION_EOF) => return Some(Read::End(message.offset())),
            // A reader by assignment needs no ACL on its group, but librdkafka looks for the coordinator anyway.
            Some(RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) if !self.is_subscribed => return None,
            _ => self.handle.record_error(message.code(), &message.error_message()),
        }
        match code? {
            RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET => Some(Read::OffsetOutOfRange),
            RD_KAFKA_RESP_ERR__BAD_MSG | RD_KAFKA_RESP_ERR__BAD_COMPRESSION | RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED => {
                (message.partition() >= 0).then_some(Read::Undecodable)
            }
            RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED => Some(Read::Denied(Resource::Topic)),
            RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED => Some(Read::Denied(Resource::Group)),
            _ => None,
        }
    }
}

impl Reader for BatchConsumer {
    fn poll(&mut self, timeout: Duration, on_read: &mut dyn FnMut(i32, Read)) {
        // The main queue holds only errors and log lines, which the handle records.
        while self.handle.poll(Duration::ZERO).is_some() {}
        let batch = self.message_queue.consume(timeout);
        let mut records = Vec::with_capacity(batch.messages().len());
        for chunk in batch.messages().chunk_by(|a, b| a.partition() == b.partition() && a.code() == b.code()) {
            let last = &chunk[chunk.len() - 1];
            if last.code() == Code::OK {
                records.clear();
                records.extend(chunk.iter().map(|message| self.to_record(message)));
                on_read(last.partition(), Read::Records(&records));
            } else if let Some(read) = self.interpret_error(last) {
                on_read(last.partition(), read);
            }
        }
    }
}

impl GroupMember for BatchConsumer {
    fn rebalances(&mut self) -> Vec<Rebalance> {
        self.handle.take_rebalances()
    }

    fn assign(&mut self, from: &[(i32, i64)]) {
        self.handle.client().assign(&config::position_list(&self.topic, from, None));
    }

    fn unassign(&mut self, partitions: &[i32]) {
        let positions: Vec<_> = partitions.iter().map(|&partition| (partition, 0)).collect();
        self.handle.client().unassign(&config::position_list(&self.topic, &positions, None));
    }

    fn commit(&mut self, positions: &[(i32, i64)]) {
        if !positions.is_empty() {
            self.commit_queue.commit(&config::position_list(&self.topic, positions, Some(COMMIT_METADATA)));
        }
    }

    fn commit_results(&mut self) -> Vec<CommitResult> {
        let mut all = Vec::new();
        while let Some(event) = self.commit_queue.poll(Duration::ZERO) {
            if let Event::OffsetCommit(results) = event {
                all.extend(results);
            }
        }
        all
    }

    fn leave(&mut self, timeout: Duration) {
        for rebalance in self.rebalances() {
            match rebalance {
                Rebalance::Assigned(_) => self.assign(&[]),
                Rebalance::Revoked(partitions) => self.unassign(&partitions),
            }
        }
        self.handle.stop_deferring_rebalances();
        let deadline = Instant::now() + timeout;
        if self.message_queue.begin_consumer_close().is_err() {
            return;
        }
        while !self.handle.client().is_consumer_closed() && Instant::now() < deadline {
            self.poll(Duration::from_millis(5), &mut |_, _| {});
        }
    }

    fn crash(self: Box<Self>) {
        self.handle.client().skip_consumer_close();
    }
}
