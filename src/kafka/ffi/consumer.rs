//! A consumer's calls: subscribing, assigning, committing and closing.

use std::ptr;

use rdkafka::{TopicPartitionList, bindings as c};

use super::{
    callbacks::{Change, change_assignment},
    client::Client,
    error::{ClientError, Code},
    queue::Queue,
};

impl Client {
    pub fn subscribe(&self, topics: &TopicPartitionList) -> Code {
        // SAFETY: the client is valid, and it copies the list.
        unsafe { c::rd_kafka_subscribe(self.as_ptr(), topics.ptr()) }.into()
    }

    pub fn assign(&self, positions: &TopicPartitionList) {
        // SAFETY: the client and the list are valid.
        unsafe { change_assignment(self.as_ptr(), positions.ptr(), Change::Assign) }
    }

    /// Under an eager assignor this drops all partitions.
    pub fn unassign(&self, partitions: &TopicPartitionList) {
        // SAFETY: the client and the list are valid.
        unsafe { change_assignment(self.as_ptr(), partitions.ptr(), Change::Unassign) }
    }

    pub fn is_consumer_closed(&self) -> bool {
        // SAFETY: the client is valid.
        unsafe { c::rd_kafka_consumer_closed(self.as_ptr()) != 0 }
    }
}

impl Queue {
    /// Commits for this queue's client without waiting. The result arrives on this queue.
    pub fn commit(&self, positions: &TopicPartitionList) {
        let client = self.client().as_ptr();
        // SAFETY: the client and its queue are valid, and the list is copied.
        unsafe { c::rd_kafka_commit_queue(client, positions.ptr(), self.as_ptr(), None, ptr::null_mut()) };
    }

    /// Begins to close this queue's client, which finishes while this queue is polled.
    pub fn begin_consumer_close(&self) -> Result<(), ClientError> {
        // SAFETY: the client and its queue are valid, and a returned error object is the caller's.
        unsafe { ClientError::take(c::rd_kafka_consumer_close_queue(self.client().as_ptr(), self.as_ptr())) }
    }
}
