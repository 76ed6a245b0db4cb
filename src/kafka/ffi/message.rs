//! Messages, borrowed from the batch or the delivery report that owns them. Nothing here allocates for a message.

use std::{ffi::CStr, marker::PhantomData, ptr, time::Duration};

use rdkafka::{bindings as c, types::RDKafkaRespErr};

use super::{
    error::Code,
    raw::{self, Owned},
};

const BATCH_SIZE: usize = 2048;

/// A record that was consumed or delivered, or an error in its place.
#[repr(transparent)]
pub struct Message<'owner>(*mut c::rd_kafka_message_t, PhantomData<&'owner ()>);

impl Message<'_> {
    /// # Safety
    /// `message` must be valid for the lifetime of the result.
    #[inline]
    pub(super) unsafe fn new(message: *mut c::rd_kafka_message_t) -> Self {
        Self(message, PhantomData)
    }

    #[inline]
    pub fn code(&self) -> Code {
        // SAFETY: the message is valid.
        unsafe { Code::read(&raw const (*self.0).err) }
    }

    #[inline]
    pub fn partition(&self) -> i32 {
        // SAFETY: the message is valid.
        unsafe { (*self.0).partition }
    }

    #[inline]
    pub fn offset(&self) -> i64 {
        // SAFETY: the message is valid.
        unsafe { (*self.0).offset }
    }

    /// The token with which a delivered record was produced.
    #[inline]
    pub fn token(&self) -> u64 {
        // SAFETY: the message is valid. The field holds a number, and is never used as a pointer.
        unsafe { (*self.0)._private.addr() as u64 }
    }

    #[inline]
    pub fn key(&self) -> Option<&[u8]> {
        // SAFETY: the key lives as long as the message.
        unsafe { raw::slice(self, (*self.0).key.cast(), (*self.0).key_len) }
    }

    #[inline]
    pub fn value(&self) -> Option<&[u8]> {
        // SAFETY: the payload lives as long as the message.
        unsafe { raw::slice(self, (*self.0).payload.cast(), (*self.0).len) }
    }

    /// The value of the last header with this name. A null value is empty.
    #[inline]
    pub fn header(&self, name: &CStr) -> Option<&[u8]> {
        const FOUND: RDKafkaRespErr = RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR;
        let mut headers = ptr::null_mut();
        let mut value = ptr::null();
        let mut size = 0;
        // SAFETY: the message is valid, and its headers and their values live as long as it does.
        unsafe {
            let is_found = c::rd_kafka_message_headers(self.0, &mut headers) == FOUND
                && c::rd_kafka_header_get_last(headers, name.as_ptr(), &mut value, &mut size) == FOUND;
            is_found.then(|| raw::slice(self, value.cast(), size).unwrap_or_default())
        }
    }

    /// Negative if the record never reached a broker.
    pub fn broker(&self) -> i32 {
        // SAFETY: the message is valid.
        unsafe { c::rd_kafka_message_broker_id(self.0) }
    }

    pub fn error_message(&self) -> String {
        // SAFETY: the message is valid, and the function returns null or a C string.
        unsafe { raw::string(c::rd_kafka_message_errstr(self.0)) }
    }
}

/// The messages of one poll of a consumer's queue.
pub struct MessageBatch<'queue> {
    /// The first `count` are valid, and this batch owns them.
    messages: [*mut c::rd_kafka_message_t; BATCH_SIZE],
    count: usize,
    queue: PhantomData<&'queue ()>,
}

impl<'queue> MessageBatch<'queue> {
    /// librdkafka's call waits for a full array, which would add latency. So this waits for one message, and then
    /// takes those that are already there.
    #[inline]
    pub(super) fn consume(queue: &'queue Owned<c::rd_kafka_queue_t>, timeout: Duration) -> Self {
        let fill = |slots: &mut [*mut c::rd_kafka_message_t], timeout_ms| {
            // SAFETY: the queue is valid, and the call writes at most `slots.len()` pointers.
            let count =
                unsafe { c::rd_kafka_consume_batch_queue(queue.as_ptr(), timeout_ms, slots.as_mut_ptr(), slots.len()) };
            count.max(0) as usize
        };
        let mut batch = Self { messages: [ptr::null_mut(); BATCH_SIZE], count: 0, queue: PhantomData };
        batch.count = fill(&mut batch.messages[..1], raw::millis(timeout));
        if batch.count > 0 {
            batch.count += fill(&mut batch.messages[1..], 0);
        }
        batch
    }

    pub fn messages(&self) -> &[Message<'_>] {
        // SAFETY: `Message` is a transparent wrapper of the pointer, and these messages live as long as the batch.
        unsafe { std::slice::from_raw_parts(self.messages.as_ptr().cast(), self.count) }
    }
}

impl Drop for MessageBatch<'_> {
    fn drop(&mut self) {
        for &message in &self.messages[..self.count] {
            // SAFETY: the batch owns the message, and no borrow of it is left.
            unsafe { c::rd_kafka_message_destroy(message) };
        }
    }
}
