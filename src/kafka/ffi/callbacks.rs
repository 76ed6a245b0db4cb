//! The functions that librdkafka calls, each of which forwards to a method of [`Callbacks`].
//!
//! `Client::new` installs them, and makes the client's opaque pointer a [`Context`] that outlives the client.

use std::{
    ffi::{CString, c_char, c_int, c_void},
    os::fd::BorrowedFd,
    ptr,
    sync::Arc,
    time::Duration,
};

use rdkafka::{ClientContext, bindings as c, types::RDKafkaRespErr};

use super::{error::ClientError, raw};
use crate::kafka::clients::Rebalance;

pub trait Callbacks: Send + Sync {
    fn throttled(&self, broker: i32, time: Duration);
    /// Returns whether the application will change the assignment. If not, the group's decision is applied at once.
    fn defer_rebalance(&self, rebalance: Rebalance) -> bool;
    fn oauth_token(&self) -> Result<OauthToken, String>;
    /// Runs on the thread that owns the socket.
    fn request_sent(&self, api_key: i16, broker: i32, socket: BorrowedFd);
}

pub struct OauthToken {
    pub value: String,
    pub expires_at_ms: i64,
    pub extensions: Vec<(String, String)>,
}

pub(super) struct Context(pub Arc<dyn Callbacks>);

impl ClientContext for Context {}

/// # Safety
/// `opaque` must be the opaque pointer of a client that lives while it is borrowed.
unsafe fn callbacks(opaque: &*mut c_void) -> &dyn Callbacks {
    // SAFETY: every client's opaque pointer is a `Context`, which is dropped after the client.
    unsafe { &*(*opaque.cast::<Context>()).0 }
}

pub(super) unsafe extern "C" fn on_throttle(
    _client: *mut c::rd_kafka_t,
    _broker_name: *const c_char,
    broker: i32,
    millis: c_int,
    opaque: *mut c_void,
) {
    // SAFETY: librdkafka passes the opaque pointer of the calling client.
    unsafe { callbacks(&opaque) }.throttled(broker, Duration::from_millis(millis.max(0) as u64));
}

pub(super) unsafe extern "C" fn on_rebalance(
    client: *mut c::rd_kafka_t,
    code: RDKafkaRespErr,
    list: *mut c::rd_kafka_topic_partition_list_t,
    opaque: *mut c_void,
) {
    // SAFETY: librdkafka passes a list that is valid during this call.
    let partitions = unsafe { raw::entries(&*list) }.iter().map(|entry| entry.partition).collect();
    let is_assigned = code == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    let rebalance = if is_assigned { Rebalance::Assigned(partitions) } else { Rebalance::Revoked(partitions) };
    // SAFETY: librdkafka passes the opaque pointer of the calling client.
    if !unsafe { callbacks(&opaque) }.defer_rebalance(rebalance) {
        // SAFETY: the client and the list are valid during this call.
        unsafe { change_assignment(client, list, if is_assigned { Change::Assign } else { Change::Unassign }) };
    }
}

pub(super) enum Change {
    Assign,
    Unassign,
}

/// Errors are ignored: they mean that the client is closing, or has already lost the partitions.
///
/// # Safety
/// Both pointers must be valid.
pub(super) unsafe fn change_assignment(
    client: *mut c::rd_kafka_t,
    list: *const c::rd_kafka_topic_partition_list_t,
    change: Change,
) {
    // SAFETY: the caller promised valid pointers, the list is copied, and a returned error object is the caller's.
    unsafe {
        let is_cooperative = raw::string(c::rd_kafka_rebalance_protocol(client)) == "COOPERATIVE";
        match change {
            Change::Assign if is_cooperative => _ = ClientError::take(c::rd_kafka_incremental_assign(client, list)),
            Change::Unassign if is_cooperative => _ = ClientError::take(c::rd_kafka_incremental_unassign(client, list)),
            Change::Assign => _ = c::rd_kafka_assign(client, list),
            Change::Unassign => _ = c::rd_kafka_assign(client, ptr::null()),
        }
    }
}

pub(super) unsafe extern "C" fn on_token_refresh(
    client: *mut c::rd_kafka_t,
    _config: *const c_char,
    opaque: *mut c_void,
) {
    let c_string = |text: &str| CString::new(text.replace('\0', "")).expect("every NUL was removed");
    // SAFETY: librdkafka passes the opaque pointer of the calling client.
    let result = unsafe { callbacks(&opaque) }.oauth_token().and_then(|token| {
        let value = c_string(&token.value);
        let extensions: Vec<_> =
            token.extensions.iter().flat_map(|(key, value)| [c_string(key), c_string(value)]).collect();
        let mut pointers: Vec<_> = extensions.iter().map(|text| text.as_ptr()).collect();
        // SAFETY: the client is valid during this call, and it copies the strings.
        let code = unsafe {
            c::rd_kafka_oauthbearer_set_token(
                client,
                value.as_ptr(),
                token.expires_at_ms,
                c"kafkatest".as_ptr(),
                pointers.as_mut_ptr(),
                pointers.len(),
                ptr::null_mut(),
                0,
            )
        };
        match code {
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR => Ok(()),
            _ => Err("the token has already expired, or the token or an extension is malformed".to_owned()),
        }
    });
    if let Err(message) = result {
        // SAFETY: the client is valid during this call, and it copies the string.
        unsafe { c::rd_kafka_oauthbearer_set_token_failure(client, c_string(&message).as_ptr()) };
    }
}

pub(super) unsafe extern "C" fn on_new_client(
    client: *mut c::rd_kafka_t,
    _config: *const c::rd_kafka_conf_t,
    _interceptor_opaque: *mut c_void,
    _error: *mut c_char,
    _error_size: usize,
) -> RDKafkaRespErr {
    let name = c"kafkatest".as_ptr();
    // SAFETY: the client is being created, which is the only time at which librdkafka allows this call.
    unsafe { c::rd_kafka_interceptor_add_on_request_sent(client, name, Some(on_request_sent), ptr::null_mut()) }
}

unsafe extern "C" fn on_request_sent(
    client: *mut c::rd_kafka_t,
    socket: c_int,
    _broker_name: *const c_char,
    broker: i32,
    api_key: i16,
    _api_version: i16,
    _correlation_id: i32,
    _size: usize,
    _interceptor_opaque: *mut c_void,
) -> RDKafkaRespErr {
    // SAFETY: the client is valid during this call. The socket stays open, since only this thread would close it.
    unsafe { callbacks(&c::rd_kafka_opaque(client)).request_sent(api_key, broker, BorrowedFd::borrow_raw(socket)) };
    RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR
}
