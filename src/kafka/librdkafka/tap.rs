//! Cuts a client's own connections, from an interceptor that librdkafka calls with the socket of each request.

use std::{
    ffi::{c_char, c_int, c_void},
    io::Read,
    net::{Shutdown, TcpStream},
    os::fd::BorrowedFd,
    ptr,
    time::Duration,
};

use rdkafka::{bindings as c, types::RDKafkaRespErr as Code};
use rustix::event::{PollFd, PollFlags, poll};

use super::handle::Shared;
use crate::kafka::Request;

const ANSWER_PATIENCE: Duration = Duration::from_secs(10);

/// # Safety
/// `conf` must be valid, and its client's opaque pointer a [`Shared`].
pub unsafe fn install(conf: *mut c::rd_kafka_conf_t) {
    // SAFETY: as promised.
    unsafe { c::rd_kafka_conf_interceptor_add_on_new(conf, c"tap".as_ptr(), Some(on_new), ptr::null_mut()) };
}

unsafe extern "C" fn on_new(
    client: *mut c::rd_kafka_t,
    _: *const c::rd_kafka_conf_t,
    _: *mut c_void,
    _: *mut c_char,
    _: usize,
) -> Code {
    // SAFETY: this is the one place where librdkafka allows the call.
    unsafe {
        c::rd_kafka_interceptor_add_on_request_sent(client, c"tap".as_ptr(), Some(on_request_sent), ptr::null_mut())
    }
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
    _: *mut c_void,
) -> Code {
    let request = match api_key {
        0 => Some(Request::Produce),
        1 => Some(Request::Fetch),
        26 => Some(Request::EndTransaction),
        _ => None,
    };
    // SAFETY: promised to `install`. This runs on the thread that owns the socket, so that stays open.
    let (shared, socket) = unsafe { (&*c::rd_kafka_opaque(client).cast::<Shared>(), BorrowedFd::borrow_raw(socket)) };
    if let Some((request, tap)) = request.zip(shared.cluster.tap.as_ref()) {
        tap.sent(request, broker, &|| cut(socket, request != Request::Fetch).unwrap_or(false));
    }
    Code::RD_KAFKA_RESP_ERR_NO_ERROR
}

fn cut(socket: BorrowedFd, await_answer: bool) -> std::io::Result<bool> {
    let mut stream = TcpStream::from(socket.try_clone_to_owned()?);
    let patience = ANSWER_PATIENCE.try_into().ok();
    let readable = || poll(&mut [PollFd::new(&socket, PollFlags::IN)], patience.as_ref()).is_ok_and(|ready| ready > 0);
    // What arrives first may answer an earlier request. But a broker takes a connection's requests in order, so once
    // it has seen our end and closed its own, it has dealt with them all.
    stream.shutdown(if await_answer && readable() { Shutdown::Write } else { Shutdown::Both })?;
    let (mut answered, mut buffer) = (false, [0; 16 << 10]);
    while readable() && stream.read(&mut buffer).is_ok_and(|bytes| bytes > 0) {
        answered = true;
    }
    _ = stream.shutdown(Shutdown::Both);
    Ok(answered || !await_answer)
}
