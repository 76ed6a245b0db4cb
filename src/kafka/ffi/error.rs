//! librdkafka's error codes and error objects.

use std::ffi::{c_char, c_int};

use rdkafka::{bindings as c, types::RDKafkaRespErr};

use super::raw::{self, Owned};

// The bindings declare error codes as a closed enum, so a code that is new in a broker would be undefined behaviour.
// These are the same functions with plain integers.
unsafe extern "C" {
    safe fn rd_kafka_err2str(code: c_int) -> *const c_char;
    fn rd_kafka_error_code(error: *const c::rd_kafka_error_t) -> c_int;
    pub(super) fn rd_kafka_event_error(event: *mut c::rd_kafka_event_t) -> c_int;
}

/// An error code of Kafka's protocol, or a negative one of librdkafka's own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Code(pub c_int);

impl Code {
    pub const OK: Self = Self(0);

    /// `None` for a code that is newer than librdkafka.
    pub fn known(self) -> Option<RDKafkaRespErr> {
        self.0.try_into().ok()
    }

    pub fn description(self) -> String {
        // SAFETY: the function returns a C string for any code.
        unsafe { raw::string(rd_kafka_err2str(self.0)) }
    }

    /// Reads a field of a C struct, whatever integer it holds.
    ///
    /// # Safety
    /// `field` must be readable.
    #[inline]
    pub(super) unsafe fn read(field: *const RDKafkaRespErr) -> Self {
        // SAFETY: the enum is `repr(i32)`.
        Self(unsafe { field.cast::<c_int>().read() })
    }
}

impl From<RDKafkaRespErr> for Code {
    fn from(code: RDKafkaRespErr) -> Self {
        Self(code as c_int)
    }
}

/// A copy of one of librdkafka's error objects.
#[derive(Debug)]
pub struct ClientError {
    pub code: Code,
    pub message: String,
    pub requires_abort: bool,
    pub is_retriable: bool,
}

impl ClientError {
    /// Destroys the error object that a call has returned. A null pointer is success.
    ///
    /// # Safety
    /// `error` must be null, or an error object that the caller owns.
    #[inline]
    pub(super) unsafe fn take(error: *mut c::rd_kafka_error_t) -> Result<(), Self> {
        // SAFETY: the caller owns the object.
        let Some(error) = (unsafe { Owned::new(error, c::rd_kafka_error_destroy) }) else { return Ok(()) };
        // SAFETY: the object and its string live until `error` is dropped.
        Err(unsafe {
            Self {
                code: Code(rd_kafka_error_code(error.as_ptr())),
                message: raw::string(c::rd_kafka_error_string(error.as_ptr())),
                requires_abort: c::rd_kafka_error_txn_requires_abort(error.as_ptr()) != 0,
                is_retriable: c::rd_kafka_error_is_retriable(error.as_ptr()) != 0,
            }
        })
    }
}
