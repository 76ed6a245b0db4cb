//! Sends runs of records with one call, and folds delivery reports into ranges.

use std::{
    collections::BTreeMap,
    ffi::c_int,
    ptr,
    sync::{
        Arc,
        mpsc::{self, Receiver},
    },
    thread,
    time::Duration,
};

use rdkafka::{
    bindings as c,
    types::{RDKafkaErrorCode, RDKafkaRespErr as Code, RDKafkaType},
};

use super::{
    Cluster,
    ffi::{self, Owned},
    handle::{Event, Handle},
    headers::Headers,
};
use crate::{
    kafka::{COMMIT_METADATA, Delivery, Error, ErrorKind, Outgoing, Producer, Transact},
    plan::ClientProperties,
};

const OFFSETS_TIMEOUT_MS: c_int = 5_000;

pub struct BatchProducer {
    // Declared first, since it must be destroyed before the client.
    topic: Owned<c::rd_kafka_topic_t>,
    topic_name: String,
    handle: Handle,
    idempotent: bool,
    /// For each partition, the token after the last one sent.
    next_tokens: BTreeMap<i32, u64>,
    /// Why the latest new epoch began, and `next_tokens` at that time.
    new_epoch: Option<(Arc<str>, BTreeMap<i32, u64>)>,
    headers: Headers,
    messages: Messages,
    /// The answer to an offsets step that is still under way.
    offsets: Option<Receiver<Result<(), Error>>>,
}

struct Messages(Vec<c::rd_kafka_message_t>);

// SAFETY: its pointers are used only within one call of `send`.
unsafe impl Send for Messages {}

impl BatchProducer {
    pub fn new(cluster: &Cluster, topic: &str, properties: &ClientProperties) -> Result<Self, Error> {
        // Connecting to every broker at once keeps handshakes out of the first records' latency.
        let defaults = [("enable.sparse.connections", "false"), ("debug", "eos")];
        let handle = Handle::new(cluster, RDKafkaType::RD_KAFKA_PRODUCER, cluster.config(&defaults, properties))?;
        let topic_name = topic.to_owned();
        // SAFETY: the client is valid, and this is a new reference to its topic.
        let topic = unsafe {
            let topic = c::rd_kafka_topic_new(handle.ptr(), ffi::c_string(topic).as_ptr(), ptr::null_mut());
            Owned::new(topic, c::rd_kafka_topic_destroy)
        };
        let refused = || Error { kind: ErrorKind::Rejected, text: "librdkafka refused the topic's settings".into() };
        let idempotent = properties.get("enable.idempotence") == Some("true");
        Ok(Self {
            topic: topic.ok_or_else(refused)?,
            topic_name,
            handle,
            idempotent,
            next_tokens: BTreeMap::new(),
            new_epoch: None,
            headers: Headers::new(&cluster.headers),
            messages: Messages(Vec::new()),
            offsets: None,
        })
    }

    fn error(&self, code: c_int) -> Result<(), Error> {
        ffi::check(code, String::new).map_err(|error| match self.handle.client().fatal_error() {
            Some((RDKafkaErrorCode::ClusterAuthorizationFailed, text)) => Error { kind: ErrorKind::Denied, text },
            Some((_, text)) if error.kind != ErrorKind::Denied => Error { kind: ErrorKind::Fatal, text },
            _ => error,
        })
    }

    /// librdkafka ignores this call's timeout while the coordinator is down, so a thread of its own makes it.
    fn send_offsets(&self, group: &str, topic: &str, positions: &[(i32, i64)]) -> Receiver<Result<(), Error>> {
        let (client, group, (answer, answered)) = (self.handle.client().clone(), ffi::c_string(group), mpsc::channel());
        let positions = ffi::positions(topic, positions, COMMIT_METADATA);
        // SAFETY: the client is kept alive, each argument outlives its call, and any error is ours to destroy.
        thread::spawn(move || unsafe {
            let group = c::rd_kafka_consumer_group_metadata_new(group.as_ptr());
            let group = Owned::new(group, c::rd_kafka_consumer_group_metadata_destroy).expect("it only allocates");
            answer.send(outcome(c::rd_kafka_send_offsets_to_transaction(
                client.native_ptr(),
                positions.ptr(),
                group.ptr,
                OFFSETS_TIMEOUT_MS,
            )))
        });
        answered
    }

    /// Hands over one report, which covers one partition.
    fn deliver(&self, report: &Event, on: &mut dyn FnMut(Delivery)) {
        // SAFETY: the messages of a report live as long as it does.
        let mut messages = std::iter::from_fn(|| unsafe {
            let message = c::rd_kafka_event_message_next(report.ptr);
            (!message.is_null()).then(|| {
                let key = ((*message).partition, ffi::code_at(&raw const (*message).err));
                (message, key, (*message)._private.addr() as u64, (*message).offset)
            })
        })
        .peekable();
        while let Some((message, key, token, offset)) = messages.next() {
            // librdkafka counts offsets up from the batch's base even where that is negative, so they are trusted
            // only from a first one that is not. Records that it gave no offset at all share a negative one.
            let mut count = 1;
            while let Some(&(_, next_key, next_token, next_offset)) = messages.peek()
                && (next_key, next_token) == (key, token + count)
                && (offset < 0 || next_offset == offset + count as i64)
            {
                messages.next();
                count += 1;
            }
            // SAFETY: as above.
            let broker = unsafe { c::rd_kafka_message_broker_id(message) };
            let result = self.error(key.1).map(|()| (offset >= 0).then_some(offset));
            let in_flight_then = self.new_epoch.as_ref().filter(|(_, sent)| sent.get(&key.0) > Some(&token));
            let new_epoch = in_flight_then.map(|(why, _)| why.clone());
            on(Delivery { partition: key.0, tokens: token..token + count, broker, result, new_epoch });
        }
    }

    /// Log lines and delivery reports share one queue, so the records in flight at a new epoch are reported after it.
    fn note_new_epoch(&mut self) {
        if let Some(why) = self.handle.new_epoch.take() {
            self.new_epoch = Some((why, self.next_tokens.clone()));
        }
    }

    /// The batch call takes no headers, so these go one at a time. Returns how many went, and why the next did not.
    fn send_with_headers(&self) -> (usize, c_int) {
        use c::{
            rd_kafka_vtype_t::*, rd_kafka_vu_s__bindgen_ty_1 as Value,
            rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_1 as Bytes,
        };
        let mut arguments = Vec::new();
        for (taken, message) in self.messages.0.iter().enumerate() {
            let own = [
                (RD_KAFKA_VTYPE_RKT, Value { rkt: self.topic.ptr }),
                (RD_KAFKA_VTYPE_PARTITION, Value { i32_: message.partition }),
                (RD_KAFKA_VTYPE_MSGFLAGS, Value { i: c::RD_KAFKA_MSG_F_COPY }),
                (RD_KAFKA_VTYPE_KEY, Value { mem: Bytes { ptr: message.key, size: message.key_len } }),
                (RD_KAFKA_VTYPE_VALUE, Value { mem: Bytes { ptr: message.payload, size: message.len } }),
                (RD_KAFKA_VTYPE_OPAQUE, Value { ptr: message._private }),
            ];
            arguments.clear();
            arguments.extend(
                own.into_iter().map(|(vtype, u)| c::rd_kafka_vu_t { vtype, u }).chain(self.headers.arguments()),
            );
            // SAFETY: the client is valid, all that the arguments point to is copied, and any error is ours to destroy.
            unsafe {
                let error = c::rd_kafka_produceva(self.handle.ptr(), arguments.as_ptr(), arguments.len());
                if let Some(error) = Owned::new(error, c::rd_kafka_error_destroy) {
                    return (taken, ffi::rd_kafka_error_code(error.ptr));
                }
            }
        }
        (self.messages.0.len(), 0)
    }
}

impl Producer for BatchProducer {
    fn is_ready(&self) -> bool {
        let knows_topic = || {
            let metadata = self.handle.client().fetch_metadata(Some(&self.topic_name), Duration::from_secs(1));
            metadata.is_ok_and(|metadata| metadata.topics().iter().any(|topic| topic.error().is_none()))
        };
        (self.handle.has_producer_id || !self.idempotent) && knows_topic()
    }

    fn send(&mut self, partition: i32, first_token: u64, records: &[Outgoing]) -> Result<usize, Error> {
        let messages = &mut self.messages.0;
        messages.clear();
        messages.extend(records.iter().zip(first_token..).map(|(Outgoing { key, value }, token)| {
            c::rd_kafka_message_t {
                err: Code::RD_KAFKA_RESP_ERR_NO_ERROR,
                rkt: ptr::null_mut(),
                partition,
                payload: value.map_or(ptr::null(), <[u8]>::as_ptr).cast_mut().cast(),
                len: value.map_or(0, <[u8]>::len),
                key: if key.is_empty() { ptr::null_mut() } else { key.as_ptr().cast_mut().cast() },
                key_len: key.len(),
                offset: 0,
                _private: ptr::without_provenance_mut(token as usize),
            }
        }));
        let (taken, code) = match self.headers.is_empty() {
            // SAFETY: the topic is valid, and with F_COPY the values are only read, and only during the call.
            true => unsafe {
                let (flags, count) = (c::RD_KAFKA_MSG_F_COPY, messages.len() as c_int);
                let taken = c::rd_kafka_produce_batch(self.topic.ptr, partition, flags, messages.as_mut_ptr(), count);
                (taken as usize, messages.first().map_or(0, |first| ffi::code_at(&raw const first.err)))
            },
            false => self.send_with_headers(),
        };
        self.next_tokens.insert(partition, first_token + taken as u64);
        if taken > 0 || code == Code::RD_KAFKA_RESP_ERR__QUEUE_FULL as c_int {
            Ok(taken)
        } else {
            self.error(code).map(|()| 0)
        }
    }

    fn poll(&mut self, mut wait: Duration, on: &mut dyn FnMut(Delivery)) {
        while let Some(report) = self.handle.next_event(wait) {
            self.note_new_epoch();
            self.deliver(&report, on);
            wait = Duration::ZERO;
        }
        self.note_new_epoch();
    }

    fn abandon(&mut self) {
        let flags = c::RD_KAFKA_PURGE_F_QUEUE | c::RD_KAFKA_PURGE_F_INFLIGHT | c::RD_KAFKA_PURGE_F_NON_BLOCKING;
        // SAFETY: the client is valid.
        unsafe { c::rd_kafka_purge(self.handle.ptr(), flags) };
    }

    fn transact(&mut self, step: Transact, wait: Duration) -> Result<(), Error> {
        let (client, wait_ms) = (self.handle.ptr(), ffi::millis(wait));
        let unanswered = |kind| Err(Error { kind, text: "the transaction coordinator has not answered".into() });
        // SAFETY: the client is valid, and any error is ours to destroy.
        let answer = match (step, self.offsets.take()) {
            (Transact::Offsets { group, topic, positions }, under_way) => {
                let answered = under_way.unwrap_or_else(|| self.send_offsets(group, topic, positions));
                answered.recv_timeout(wait).unwrap_or_else(|_| {
                    self.offsets = Some(answered);
                    unanswered(ErrorKind::Transient)
                })
            }
            (_, Some(_)) => unanswered(ErrorKind::Fatal),
            (Transact::Init, _) => unsafe { outcome(c::rd_kafka_init_transactions(client, wait_ms)) },
            (Transact::Begin, _) => unsafe { outcome(c::rd_kafka_begin_transaction(client)) },
            (Transact::Commit, _) => unsafe { outcome(c::rd_kafka_commit_transaction(client, wait_ms)) },
            (Transact::Abort, _) => unsafe { outcome(c::rd_kafka_abort_transaction(client, wait_ms)) },
        };
        self.handle.drain();
        answer
    }
}

/// # Safety
/// `error` must be null, or a transaction's error that is ours to destroy.
unsafe fn outcome(error: *mut c::rd_kafka_error_t) -> Result<(), Error> {
    // SAFETY: as promised.
    unsafe {
        let Some(error) = Owned::new(error, c::rd_kafka_error_destroy) else { return Ok(()) };
        ffi::check_error(error.ptr).map_err(|found| {
            let kind = match found.kind {
                ErrorKind::Denied | ErrorKind::Rejected => found.kind,
                _ if c::rd_kafka_error_txn_requires_abort(error.ptr) != 0 => ErrorKind::Abortable,
                _ if c::rd_kafka_error_is_retriable(error.ptr) != 0 => ErrorKind::Transient,
                _ => ErrorKind::Fatal,
            };
            Error { kind, ..found }
        })
    }
}
