//! A client's queues, and the events that come out of them.

use std::{marker::PhantomData, ptr, time::Duration};

use rdkafka::bindings as c;

use super::{
    client::Client,
    error::{Code, rd_kafka_event_error},
    message::{Message, MessageBatch},
    raw::{self, Owned},
};
use crate::kafka::types::CommitResult;

pub struct Queue {
    // Fields are dropped in order, and the queue must be destroyed before its client.
    queue: Owned<c::rd_kafka_queue_t>,
    client: Client,
}

// SAFETY: librdkafka's queues are not tied to a thread.
unsafe impl Send for Queue {}

pub enum Event<'queue> {
    Error { code: Code, message: String },
    Log(String),
    Delivery(DeliveryReport<'queue>),
    OffsetCommit(Vec<CommitResult>),
    Other,
}

impl Queue {
    /// The queue of errors, log lines and delivery reports.
    pub fn main(client: &Client) -> Self {
        // SAFETY: the function returns a new reference to one of the client's queues.
        unsafe { Self::get(client, c::rd_kafka_queue_get_main) }.expect("every client has a main queue")
    }

    /// The queue of fetched messages. Only a consumer with a `group.id` has one.
    pub fn consumer(client: &Client) -> Option<Self> {
        // SAFETY: the function returns null, or a new reference to one of the client's queues.
        unsafe { Self::get(client, c::rd_kafka_queue_get_consumer) }
    }

    pub fn new(client: &Client) -> Self {
        // SAFETY: the function returns a new queue of the client.
        unsafe { Self::get(client, c::rd_kafka_queue_new) }.expect("creating a queue only allocates")
    }

    /// # Safety
    /// `getter` must return null, or a queue of the client that the caller must destroy.
    unsafe fn get(
        client: &Client,
        getter: unsafe extern "C" fn(*mut c::rd_kafka_t) -> *mut c::rd_kafka_queue_t,
    ) -> Option<Self> {
        // SAFETY: the client is valid, and the result keeps it alive.
        let queue = unsafe { Owned::new(getter(client.as_ptr()), c::rd_kafka_queue_destroy) }?;
        Some(Self { queue, client: client.clone() })
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The pointer is valid while `self` lives.
    pub(super) fn as_ptr(&self) -> *mut c::rd_kafka_queue_t {
        self.queue.as_ptr()
    }

    #[inline]
    pub fn consume(&self, timeout: Duration) -> MessageBatch<'_> {
        MessageBatch::consume(&self.queue, timeout)
    }

    pub fn poll(&self, timeout: Duration) -> Option<Event<'_>> {
        // SAFETY: the queue is valid, and the caller of a poll owns the event.
        let event = unsafe {
            Owned::new(c::rd_kafka_queue_poll(self.as_ptr(), raw::millis(timeout)), c::rd_kafka_event_destroy)
        }?;
        // SAFETY: the event is valid.
        Some(match unsafe { c::rd_kafka_event_type(event.as_ptr()) } {
            c::RD_KAFKA_EVENT_DR => Event::Delivery(DeliveryReport { event, queue: PhantomData }),
            c::RD_KAFKA_EVENT_ERROR => {
                // SAFETY: the event is valid, and so is its string.
                let message = unsafe { raw::string(c::rd_kafka_event_error_string(event.as_ptr())) };
                Event::Error { code: code(&event), message }
            }
            c::RD_KAFKA_EVENT_LOG => Event::Log(log_line(&event)),
            c::RD_KAFKA_EVENT_OFFSET_COMMIT => Event::OffsetCommit(commit_results(&event)),
            _ => Event::Other,
        })
    }
}

fn code(event: &Owned<c::rd_kafka_event_t>) -> Code {
    // SAFETY: the event is valid.
    Code(unsafe { rd_kafka_event_error(event.as_ptr()) })
}

fn log_line(event: &Owned<c::rd_kafka_event_t>) -> String {
    let mut facility = ptr::null();
    let mut line = ptr::null();
    let mut level = 0;
    // SAFETY: the event is valid. The line stays null, or points to a string that lives as long as the event.
    unsafe {
        c::rd_kafka_event_log(event.as_ptr(), &mut facility, &mut line, &mut level);
        raw::string(line)
    }
}

fn commit_results(event: &Owned<c::rd_kafka_event_t>) -> Vec<CommitResult> {
    let has_succeeded = code(event) == Code::OK;
    // SAFETY: the event is valid, and its list is null or lives as long as the event.
    let entries =
        unsafe { c::rd_kafka_event_topic_partition_list(event.as_ptr()).as_ref().map(|list| raw::entries(list)) };
    let result = |entry: &c::rd_kafka_topic_partition_t| CommitResult {
        partition: entry.partition,
        offset: entry.offset,
        // SAFETY: the field is behind a reference.
        is_confirmed: has_succeeded && unsafe { Code::read(&raw const entry.err) } == Code::OK,
    };
    entries.unwrap_or_default().iter().map(result).collect()
}

/// The results of sends to one partition.
pub struct DeliveryReport<'queue> {
    event: Owned<c::rd_kafka_event_t>,
    queue: PhantomData<&'queue Queue>,
}

impl DeliveryReport<'_> {
    /// Yields each message once.
    #[inline]
    pub fn messages(&mut self) -> impl Iterator<Item = Message<'_>> {
        let event = &self.event;
        std::iter::from_fn(move || {
            // SAFETY: the event is valid.
            let message = unsafe { c::rd_kafka_event_message_next(event.as_ptr()) };
            // SAFETY: the messages of a delivery report live as long as its event, which the result borrows.
            (!message.is_null()).then(|| unsafe { Message::new(message.cast_mut()) })
        })
    }
}
