//! Reads records in batches, by assignment or as a member of a group.

use std::{
    ffi::{c_int, c_void},
    ptr,
    time::{Duration, Instant},
};

use rdkafka::{
    TopicPartitionList, bindings as c,
    types::{RDKafkaRespErr as Code, RDKafkaType},
};

use super::{
    Cluster,
    ffi::{self, Owned},
    handle::{Handle, Shared},
    headers::Headers,
};
use crate::{
    kafka::{COMMIT_METADATA, CommitResult, Error, GroupMember, Read, Reader, Rebalance, Record},
    plan::{ClientProperties, acls::Resource},
};

const BATCH: usize = 2048;
const FETCH_BYTES: f64 = (2 << 20) as f64;
/// The most that one fetch should take once it is decompressed.
const DECOMPRESSED_FETCH_BYTES: f64 = (8 << 20) as f64;
/// The least `message.max.bytes` that librdkafka allows. `fetch.max.bytes` may not be below that setting.
const SMALLEST_FETCH_BYTES: f64 = 1_000.0;

const DEFAULTS: &[(&str, &str)] = &[
    // Any other setting hides truncation and retention by seeking in silence.
    ("auto.offset.reset", "error"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
    ("fetch.wait.max.ms", "100"),
    ("fetch.error.backoff.ms", "100"),
    // A small queue keeps memory flat, and works only if fetching resumes at once.
    ("fetch.queue.backoff.ms", "2"),
    // A broker sends one batch however large, and that can hold the largest record.
    ("receive.message.max.bytes", "1000000512"),
    ("queued.max.messages.kbytes", "8192"),
    ("queued.min.messages", "10000"),
    // A broker that has not yet heard of a new topic would otherwise be believed for five minutes.
    ("topic.metadata.refresh.interval.ms", "5000"),
];

pub struct Member {
    // The queues are declared first, since they must be destroyed before the client.
    queue: Owned<c::rd_kafka_queue_t>,
    commit_results: Owned<c::rd_kafka_queue_t>,
    handle: Handle,
    topic: String,
    headers: Headers,
    joined: bool,
}

/// Runs inside a poll. It leaves the decision to the caller, who first deals with the records already taken.
pub(super) unsafe extern "C" fn on_rebalance(
    client: *mut c::rd_kafka_t,
    code: Code,
    list: *mut c::rd_kafka_topic_partition_list_t,
    opaque: *mut c_void,
) {
    // SAFETY: librdkafka passes its client, a valid list and the context of that client.
    unsafe {
        let partitions = ffi::slice((*list).elems, (*list).cnt as usize).iter().map(|entry| entry.partition).collect();
        let assigned = code == Code::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        match &mut *(*opaque.cast::<Shared>()).rebalances.lock().unwrap() {
            Some(waiting) if assigned => waiting.push(Rebalance::Assigned(partitions)),
            Some(waiting) => waiting.push(Rebalance::Revoked(partitions)),
            None => change_assignment(client, list, assigned),
        }
    }
}

/// # Safety
/// Both pointers must be valid.
unsafe fn change_assignment(client: *mut c::rd_kafka_t, list: *const c::rd_kafka_topic_partition_list_t, add: bool) {
    // SAFETY: as promised. A refusal means that the client is closing or has lost the partitions already.
    unsafe {
        let error = match (ffi::text(c::rd_kafka_rebalance_protocol(client)) == "COOPERATIVE", add) {
            (true, true) => c::rd_kafka_incremental_assign(client, list),
            (true, false) => c::rd_kafka_incremental_unassign(client, list),
            (false, _) => {
                c::rd_kafka_assign(client, if add { list } else { ptr::null() });
                ptr::null_mut()
            }
        };
        drop(Owned::new(error, c::rd_kafka_error_destroy));
    }
}

impl Member {
    pub fn join(cluster: &Cluster, topic: &str, group: &str, properties: &ClientProperties) -> Result<Self, Error> {
        let member = Self { joined: true, ..Self::new(cluster, topic, group, properties)? };
        let mut topics = TopicPartitionList::new();
        topics.add_topic_unassigned(topic);
        // SAFETY: the client and the list are valid.
        ffi::check(unsafe { c::rd_kafka_subscribe(member.handle.ptr(), topics.ptr()) } as c_int, String::new)?;
        Ok(member)
    }

    /// librdkafka wants a group's name even here. With no commit, the group never comes to exist.
    pub(in crate::kafka) fn assigned(
        cluster: &Cluster,
        topic: &str,
        from: &[(i32, i64)],
        properties: &ClientProperties,
    ) -> Result<Self, Error> {
        let mut reader = Self::new(cluster, topic, "kafkatest-unused", properties)?;
        reader.assign(from);
        Ok(reader)
    }

    fn new(cluster: &Cluster, topic: &str, group: &str, properties: &ClientProperties) -> Result<Self, Error> {
        let fetch_bytes =
            (DECOMPRESSED_FETCH_BYTES / cluster.compression_ratio).clamp(SMALLEST_FETCH_BYTES, FETCH_BYTES);
        let fetch_bytes = properties.number("fetch.max.bytes").unwrap_or(fetch_bytes as u64);
        let mut config = cluster.config(DEFAULTS, properties);
        config.set("fetch.max.bytes", fetch_bytes.to_string());
        config.set("message.max.bytes", fetch_bytes.clamp(SMALLEST_FETCH_BYTES as u64, 1_000_000).to_string());
        config.set("group.id", group);
        let handle = Handle::new(cluster, RDKafkaType::RD_KAFKA_CONSUMER, config)?;
        // SAFETY: the client is valid, and this is a new reference to its queue.
        let queue = unsafe { Owned::new(c::rd_kafka_queue_get_consumer(handle.ptr()), c::rd_kafka_queue_destroy) };
        // SAFETY: the client is valid, and the new queue is ours to destroy.
        let commit_results = unsafe { Owned::new(c::rd_kafka_queue_new(handle.ptr()), c::rd_kafka_queue_destroy) };
        Ok(Self {
            queue: queue.expect("a consumer with a group has a queue"),
            commit_results: commit_results.expect("it only allocates"),
            handle,
            topic: topic.to_owned(),
            headers: Headers::new(&cluster.headers),
            joined: false,
        })
    }

    fn list(&self, offsets: &[(i32, i64)], metadata: &str) -> TopicPartitionList {
        ffi::positions(&self.topic, offsets, metadata)
    }

    fn consume(&self, wait: Duration, into: &mut [*mut c::rd_kafka_message_t]) -> usize {
        // SAFETY: the queue is valid, and it writes no more than `into` holds.
        let count = unsafe {
            c::rd_kafka_consume_batch_queue(self.queue.ptr, ffi::millis(wait), into.as_mut_ptr(), into.len())
        };
        count.max(0) as usize
    }
}

impl GroupMember for Member {
    fn rebalances(&mut self) -> Vec<Rebalance> {
        self.handle.client().context().rebalances.lock().unwrap().as_mut().map(std::mem::take).unwrap_or_default()
    }

    fn assign(&mut self, from: &[(i32, i64)]) {
        // SAFETY: the client and the list are valid.
        unsafe { change_assignment(self.handle.ptr(), self.list(from, "").ptr(), true) }
    }

    fn unassign(&mut self, partitions: &[i32]) {
        let partitions: Vec<_> = partitions.iter().map(|&partition| (partition, 0)).collect();
        // SAFETY: the client and the list are valid.
        unsafe { change_assignment(self.handle.ptr(), self.list(&partitions, "").ptr(), false) }
    }

    fn commit(&mut self, positions: &[(i32, i64)]) {
        if !positions.is_empty() {
            let list = self.list(positions, COMMIT_METADATA);
            // SAFETY: the client, the list and the queue are valid. With a queue the call does not wait.
            unsafe {
                c::rd_kafka_commit_queue(self.handle.ptr(), list.ptr(), self.commit_results.ptr, None, ptr::null_mut())
            };
        }
    }

    fn commit_results(&mut self) -> Vec<CommitResult> {
        let mut results = Vec::new();
        // SAFETY: the queue is valid, each event is ours to destroy, and its list lives as long as it does.
        unsafe {
            let next = || Owned::new(c::rd_kafka_queue_poll(self.commit_results.ptr, 0), c::rd_kafka_event_destroy);
            while let Some(event) = next() {
                let Some(list) = c::rd_kafka_event_topic_partition_list(event.ptr).as_ref() else { continue };
                let has_succeeded = ffi::rd_kafka_event_error(event.ptr) == 0;
                results.extend(ffi::slice(list.elems, list.cnt as usize).iter().map(|entry| CommitResult {
                    partition: entry.partition,
                    offset: entry.offset,
                    is_confirmed: has_succeeded && ffi::code_at(&raw const entry.err) == 0,
                }));
            }
        }
        results
    }

    fn leave(&mut self, wait: Duration) {
        for rebalance in self.rebalances() {
            match rebalance {
                Rebalance::Assigned(_) => self.assign(&[]),
                Rebalance::Revoked(partitions) => self.unassign(&partitions),
            }
        }
        self.handle.client().context().rebalances.lock().unwrap().take();
        let (client, until) = (self.handle.ptr(), Instant::now() + wait);
        // SAFETY: the client and the queue are valid, and any error is ours to destroy.
        let error =
            unsafe { Owned::new(c::rd_kafka_consumer_close_queue(client, self.queue.ptr), c::rd_kafka_error_destroy) };
        // SAFETY: as above.
        while error.is_none() && unsafe { c::rd_kafka_consumer_closed(client) } == 0 && Instant::now() < until {
            self.poll(Duration::from_millis(5), &mut |_, _| {});
        }
    }
}

impl Reader for Member {
    fn poll(&mut self, wait: Duration, on: &mut dyn FnMut(i32, Read)) {
        self.handle.drain();
        // The call waits for a full array, which would add latency. So wait for one, then take what is there.
        let mut messages = [ptr::null_mut(); BATCH];
        let mut count = self.consume(wait, &mut messages[..1]);
        if count > 0 {
            count += self.consume(Duration::ZERO, &mut messages[1..]);
        }
        let messages = &messages[..count];
        // SAFETY, from here on: the messages are ours, and they and their payloads live until the loop at the end.
        let key_of = |message: *mut c::rd_kafka_message_t| unsafe {
            ((*message).partition, ffi::code_at(&raw const (*message).err))
        };
        let record = |&message: &*mut c::rd_kafka_message_t| unsafe {
            let c::rd_kafka_message_t { offset, key, key_len, payload, len, .. } = *message;
            Record {
                offset,
                key: ffi::slice(key.cast(), key_len),
                value: (!payload.is_null()).then(|| ffi::slice(payload.cast(), len)),
                stripped: key_of(message).1 == 0 && !self.headers.are_on(message),
            }
        };
        let mut records = Vec::with_capacity(count);
        for alike in messages.chunk_by(|a, b| key_of(*a) == key_of(*b)) {
            let ((partition, code), last) = (key_of(alike[0]), alike[alike.len() - 1]);
            match Code::try_from(code) {
                Ok(Code::RD_KAFKA_RESP_ERR_NO_ERROR) => {
                    records.clear();
                    records.extend(alike.iter().map(record));
                    on(partition, Read::Records(&records));
                }
                Ok(Code::RD_KAFKA_RESP_ERR__PARTITION_EOF) => on(partition, Read::End(record(&last).offset)),
                // A reader by assignment needs no right on its group, which librdkafka asks for all the same.
                Ok(Code::RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) if !self.joined => {}
                known => {
                    self.handle.note(code, &unsafe { ffi::text(c::rd_kafka_message_errstr(last)) });
                    match known {
                        Ok(Code::RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) => on(partition, Read::OffsetOutOfRange),
                        Ok(
                            Code::RD_KAFKA_RESP_ERR__BAD_MSG
                            | Code::RD_KAFKA_RESP_ERR__BAD_COMPRESSION
                            | Code::RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED,
                        ) if partition >= 0 => on(partition, Read::Undecodable),
                        Ok(Code::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) => {
                            on(partition, Read::Denied(Resource::Topic))
                        }
                        Ok(Code::RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) => {
                            on(partition, Read::Denied(Resource::Group))
                        }
                        _ => {}
                    }
                }
            }
        }
        for &message in messages {
            unsafe { c::rd_kafka_message_destroy(message) };
        }
    }
}
