//! Lets a [`RequestInterceptor`] drop responses, by closing the socket on which librdkafka has just sent a request.

use std::{
    io::{self, Read},
    net::{Shutdown, TcpStream},
    os::fd::BorrowedFd,
    time::Duration,
};

use kafka_protocol::messages::ApiKey;
use rustix::event::{PollFd, PollFlags, poll};

use crate::kafka::types::{Request, RequestInterceptor};

pub const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);

pub fn request_of(api_key: i16) -> Option<Request> {
    match ApiKey::try_from(api_key) {
        Ok(ApiKey::Produce) => Some(Request::Produce),
        Ok(ApiKey::Fetch) => Some(Request::Fetch),
        Ok(ApiKey::EndTxn) => Some(Request::EndTransaction),
        _ => None,
    }
}

pub fn notify(interceptor: &dyn RequestInterceptor, request: Request, broker: i32, socket: BorrowedFd) {
    interceptor.sent(request, broker, &|| drop_response(socket, request).unwrap_or(false));
}

/// Returns false if the request is a write and the broker did not respond to it.
fn drop_response(socket: BorrowedFd, request: Request) -> io::Result<bool> {
    let is_write = request != Request::Fetch;
    let mut stream = TcpStream::from(socket.try_clone_to_owned()?);
    let timeout = RESPONSE_TIMEOUT.try_into().ok();
    let is_readable =
        || poll(&mut [PollFd::new(&socket, PollFlags::IN)], timeout.as_ref()).is_ok_and(|ready| ready > 0);
    // The first bytes may respond to an earlier request. But a broker handles a connection's requests in order, so it
    // has handled them all once it has seen our shutdown and closed its own side.
    stream.shutdown(if is_write && is_readable() { Shutdown::Write } else { Shutdown::Both })?;
    let mut has_responded = false;
    let mut buffer = [0; 16 << 10];
    while is_readable() && stream.read(&mut buffer).is_ok_and(|bytes| bytes > 0) {
        has_responded = true;
    }
    _ = stream.shutdown(Shutdown::Both);
    Ok(has_responded || !is_write)
}
