//! A producer's calls: sending batches of records, and transactions.

use std::{
    ffi::{CString, c_int},
    ptr,
    time::Duration,
};

use rdkafka::{TopicPartitionList, bindings as c, types::RDKafkaRespErr};

use super::{
    client::Client,
    error::{ClientError, Code},
    raw::{self, Owned},
};
use crate::kafka::types::Outgoing;

pub struct Header {
    pub name: CString,
    pub value: String,
}

/// A producer's reference to the topic that it writes to.
pub struct Topic {
    // Fields are dropped in order, and the topic must be destroyed before its client.
    topic: Owned<c::rd_kafka_topic_t>,
    client: Client,
    /// Keeps its capacity from one call of `produce` to the next.
    messages: Vec<c::rd_kafka_message_t>,
}

// SAFETY: librdkafka's topics are not tied to a thread, and `messages` is read only by the call that fills it.
unsafe impl Send for Topic {}

impl Topic {
    /// `None` if librdkafka rejects the topic's settings.
    pub fn new(client: &Client, name: &str) -> Option<Self> {
        let name = raw::c_string(name);
        // SAFETY: the client is valid and copies the name. The call returns null or a new reference to the topic.
        let topic = unsafe {
            let topic = c::rd_kafka_topic_new(client.as_ptr(), name.as_ptr(), ptr::null_mut());
            Owned::new(topic, c::rd_kafka_topic_destroy)
        }?;
        Some(Self { topic, client: client.clone(), messages: Vec::new() })
    }

    /// Queues copies of the records, with tokens that count up. Returns how many were queued, and if none was, why.
    pub fn produce(
        &mut self,
        partition: i32,
        first_token: u64,
        records: &[Outgoing],
        headers: &[Header],
    ) -> (usize, Code) {
        let messages = records.iter().zip(first_token..).map(|(record, token)| to_message(partition, token, record));
        if !headers.is_empty() {
            // SAFETY: the messages point into `records`.
            return unsafe { self.produce_each(messages, headers) };
        }
        self.messages.clear();
        self.messages.extend(messages);
        let count = self.messages.len() as c_int;
        let first = self.messages.as_mut_ptr();
        // SAFETY: the topic is valid, and the messages point into `records`. With F_COPY the keys and values are only
        // read, and only during the call.
        let queued =
            unsafe { c::rd_kafka_produce_batch(self.topic.as_ptr(), partition, c::RD_KAFKA_MSG_F_COPY, first, count) };
        // SAFETY: the field is behind a reference.
        let code = self.messages.first().map_or(Code::OK, |first| unsafe { Code::read(&raw const first.err) });
        (queued as usize, code)
    }

    /// librdkafka's batch call takes no headers, so records with headers are queued one at a time.
    ///
    /// # Safety
    /// The messages' keys and values must be readable.
    unsafe fn produce_each(
        &self,
        messages: impl Iterator<Item = c::rd_kafka_message_t>,
        headers: &[Header],
    ) -> (usize, Code) {
        use c::{
            rd_kafka_vtype_t::*, rd_kafka_vu_s__bindgen_ty_1 as Value,
            rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_1 as Bytes, rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_2 as RawHeader,
        };
        let header_argument = |Header { name, value }: &Header| {
            let header = RawHeader { name: name.as_ptr(), val: value.as_ptr().cast(), size: value.len() as isize };
            (RD_KAFKA_VTYPE_HEADER, Value { header })
        };
        let client = self.client.as_ptr();
        let mut arguments = Vec::new();
        let mut queued = 0;
        for message in messages {
            let fields = [
                (RD_KAFKA_VTYPE_RKT, Value { rkt: self.topic.as_ptr() }),
                (RD_KAFKA_VTYPE_PARTITION, Value { i32_: message.partition }),
                (RD_KAFKA_VTYPE_MSGFLAGS, Value { i: c::RD_KAFKA_MSG_F_COPY }),
                (RD_KAFKA_VTYPE_KEY, Value { mem: Bytes { ptr: message.key, size: message.key_len } }),
                (RD_KAFKA_VTYPE_VALUE, Value { mem: Bytes { ptr: message.payload, size: message.len } }),
                (RD_KAFKA_VTYPE_OPAQUE, Value { ptr: message._private }),
            ];
            let fields = fields.into_iter().chain(headers.iter().map(header_argument));
            arguments.clear();
            arguments.extend(fields.map(|(vtype, u)| c::rd_kafka_vu_t { vtype, u }));
            // SAFETY: the client and the topic are valid, everything that the arguments point to is copied during the
            // call, and a returned error object is the caller's.
            match unsafe { ClientError::take(c::rd_kafka_produceva(client, arguments.as_ptr(), arguments.len())) } {
                Ok(()) => queued += 1,
                Err(error) => return (queued, error.code),
            }
        }
        (queued, Code::OK)
    }
}

#[inline]
fn to_message(partition: i32, token: u64, &Outgoing { key, value }: &Outgoing) -> c::rd_kafka_message_t {
    c::rd_kafka_message_t {
        err: RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR,
        rkt: ptr::null_mut(),
        partition,
        payload: value.map_or(ptr::null(), <[u8]>::as_ptr).cast_mut().cast(),
        len: value.map_or(0, <[u8]>::len),
        key: if key.is_empty() { ptr::null_mut() } else { key.as_ptr().cast_mut().cast() },
        key_len: key.len(),
        offset: 0,
        _private: ptr::without_provenance_mut(token as usize),
    }
}

impl Client {
    /// Fails every record that is queued or in flight, without waiting.
    pub fn purge(&self) {
        let flags = c::RD_KAFKA_PURGE_F_QUEUE | c::RD_KAFKA_PURGE_F_INFLIGHT | c::RD_KAFKA_PURGE_F_NON_BLOCKING;
        // SAFETY: the client is valid.
        unsafe { c::rd_kafka_purge(self.as_ptr(), flags) };
    }

    pub fn init_transactions(&self, timeout: Duration) -> Result<(), ClientError> {
        // SAFETY: the client is valid, and a returned error object is the caller's.
        unsafe { ClientError::take(c::rd_kafka_init_transactions(self.as_ptr(), raw::millis(timeout))) }
    }

    pub fn begin_transaction(&self) -> Result<(), ClientError> {
        // SAFETY: the client is valid, and a returned error object is the caller's.
        unsafe { ClientError::take(c::rd_kafka_begin_transaction(self.as_ptr())) }
    }

    pub fn commit_transaction(&self, timeout: Duration) -> Result<(), ClientError> {
        // SAFETY: the client is valid, and a returned error object is the caller's.
        unsafe { ClientError::take(c::rd_kafka_commit_transaction(self.as_ptr(), raw::millis(timeout))) }
    }

    pub fn abort_transaction(&self, timeout: Duration) -> Result<(), ClientError> {
        // SAFETY: the client is valid, and a returned error object is the caller's.
        unsafe { ClientError::take(c::rd_kafka_abort_transaction(self.as_ptr(), raw::millis(timeout))) }
    }

    pub fn send_offsets_to_transaction(
        &self,
        group: &str,
        positions: &TopicPartitionList,
        timeout: Duration,
    ) -> Result<(), ClientError> {
        let group = raw::c_string(group);
        // SAFETY: the name is copied, and the caller owns the new object.
        let metadata = unsafe {
            let metadata = c::rd_kafka_consumer_group_metadata_new(group.as_ptr());
            Owned::new(metadata, c::rd_kafka_consumer_group_metadata_destroy)
        };
        let metadata = metadata.expect("creating group metadata only allocates");
        // SAFETY: each argument outlives the call, and a returned error object is the caller's.
        unsafe {
            ClientError::take(c::rd_kafka_send_offsets_to_transaction(
                self.as_ptr(),
                positions.ptr(),
                metadata.as_ptr(),
                raw::millis(timeout),
            ))
        }
    }
}
