//! Small tools for calling C.

use std::{
    ffi::{CStr, CString, c_char, c_int},
    time::Duration,
};

use rdkafka::{Offset, TopicPartitionList, bindings as c, types::RDKafkaRespErr as Code};

use crate::kafka::{Error, ErrorKind};

// The bindings declare error codes as a closed enum, so a code that is new in a broker would be undefined behaviour.
// These are the same functions, with plain integers.
unsafe extern "C" {
    pub safe fn rd_kafka_err2str(code: c_int) -> *const c_char;
    pub fn rd_kafka_event_error(event: *mut c::rd_kafka_event_t) -> c_int;
    pub fn rd_kafka_error_code(error: *const c::rd_kafka_error_t) -> c_int;
    pub fn rd_kafka_topic_result_error(result: *const c::rd_kafka_topic_result_t) -> c_int;
    pub fn rd_kafka_ConfigResource_error(resource: *const c::rd_kafka_ConfigResource_t) -> c_int;
}

/// An error code in a C struct, as an integer.
///
/// # Safety
/// `field` must be readable.
#[inline]
pub unsafe fn code_at(field: *const Code) -> c_int {
    // SAFETY: the enum is `repr(i32)`.
    unsafe { field.cast::<c_int>().read() }
}

/// A C object that is destroyed when this is dropped.
pub struct Owned<T> {
    pub ptr: *mut T,
    destroy: unsafe extern "C" fn(*mut T),
}

impl<T> Owned<T> {
    /// # Safety
    /// `ptr` must be null, or ours to pass to `destroy` once.
    pub unsafe fn new(ptr: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        (!ptr.is_null()).then(|| Self { ptr, destroy })
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: promised to `new`.
        unsafe { (self.destroy)(self.ptr) }
    }
}

// SAFETY: librdkafka's objects are not tied to a thread.
unsafe impl<T> Send for Owned<T> {}

/// # Safety
/// `ptr` must be null or a C string.
pub unsafe fn text(ptr: *const c_char) -> String {
    // SAFETY: as promised.
    if ptr.is_null() { String::new() } else { unsafe { CStr::from_ptr(ptr) }.to_string_lossy().into_owned() }
}

/// # Safety
/// `ptr` must be null, or point to `len` items that outlive `'a`.
#[inline]
pub unsafe fn slice<'a, T>(ptr: *const T, len: usize) -> &'a [T] {
    // SAFETY: as promised.
    if ptr.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(ptr, len) } }
}

/// The items from one of the many getters that return an array and write its length.
///
/// # Safety
/// `of` must be valid, and outlive `'a`.
pub unsafe fn items<'a, Of, T>(
    getter: unsafe extern "C" fn(*const Of, *mut usize) -> *mut *const T,
    of: *const Of,
) -> &'a [*const T] {
    let mut len = 0;
    // SAFETY: as promised.
    unsafe { slice(getter(of, &mut len), len) }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text).expect("the plan and Kafka allow no NUL in a name")
}

pub fn positions(topic: &str, offsets: &[(i32, i64)], metadata: &str) -> TopicPartitionList {
    let mut list = TopicPartitionList::with_capacity(offsets.len());
    for &(partition, offset) in offsets {
        let mut entry = list.add_partition(topic, partition);
        entry.set_offset(Offset::Offset(offset)).expect("positions are not negative");
        if !metadata.is_empty() {
            entry.set_metadata(metadata);
        }
    }
    list
}

pub fn millis(time: Duration) -> c_int {
    time.as_millis().try_into().unwrap_or(c_int::MAX)
}

/// `Ok` for the code 0. An empty `detail` gives the code's own text.
pub fn check(code: c_int, detail: impl FnOnce() -> String) -> Result<(), Error> {
    if code == 0 {
        return Ok(());
    }
    // SAFETY: it returns a C string for any code.
    let text =
        Some(detail()).filter(|text| !text.is_empty()).unwrap_or_else(|| unsafe { text(rd_kafka_err2str(code)) });
    Err(Error { kind: kind(code), text })
}

/// # Safety
/// `error` must be null or valid.
pub unsafe fn check_error(error: *const c::rd_kafka_error_t) -> Result<(), Error> {
    // SAFETY: as promised.
    unsafe {
        check(if error.is_null() { 0 } else { rd_kafka_error_code(error) }, || text(c::rd_kafka_error_string(error)))
    }
}

fn kind(code: c_int) -> ErrorKind {
    use Code::*;
    match Code::try_from(code) {
        Ok(RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART | RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) => ErrorKind::NotFound,
        Ok(RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) => ErrorKind::Exists,
        Ok(
            RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED
            | RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED
            | RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED
            | RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED
            | RD_KAFKA_RESP_ERR_TOPIC_DELETION_DISABLED,
        ) => ErrorKind::Denied,
        Ok(
            RD_KAFKA_RESP_ERR_INVALID_CONFIG
            | RD_KAFKA_RESP_ERR_INVALID_PARTITIONS
            | RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR
            | RD_KAFKA_RESP_ERR_INVALID_REQUEST
            | RD_KAFKA_RESP_ERR_INVALID_RECORD
            | RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT
            | RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP
            | RD_KAFKA_RESP_ERR_POLICY_VIOLATION
            | RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION
            | RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE
            | RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE
            | RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE
            | RD_KAFKA_RESP_ERR__INVALID_ARG,
        ) => ErrorKind::Rejected,
        Ok(RD_KAFKA_RESP_ERR__FATAL) => ErrorKind::Fatal,
        _ => ErrorKind::Transient,
    }
}
