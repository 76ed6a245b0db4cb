//! One connection to a broker: its frames, and the API versions that both ends support. Only [`Connection::open`] and
//! [`Connection::call`] block.

use std::{
    collections::VecDeque,
    io::{self, ErrorKind, IoSlice, Read, Write},
    net::TcpStream,
    ops::RangeInclusive,
    time::{Duration, Instant},
};

use bytes::{Buf, Bytes, BytesMut};
use kafka_protocol::{
    messages::{ApiKey, ApiVersionsRequest, RequestHeader, ResponseHeader, api_versions_response::ApiVersion},
    protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes},
};
use rustix::event::{PollFd, PollFlags, poll};

use super::errors::malformed;
use crate::kafka::{auth::Tls, ffi, probe, socket};

/// Memory for a frame is allocated only as its bytes arrive.
const MAX_FRAME_BYTES: usize = 1 << 30;
const INITIAL_BUFFER_BYTES: usize = 64 << 10;
/// The most that OpenSSL may have read from the socket and not yet returned.
const TLS_BUFFER_BYTES: usize = 17 << 10;
const MAX_LOW_WATER_MARK: usize = 1 << 20;
/// Linux's `IOV_MAX`.
const MAX_PARTS_PER_WRITE: usize = 1024;

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

pub struct Connection {
    socket: TcpStream,
    stream: Box<dyn Stream>,
    client_id: StrBytes,
    versions: Vec<ApiVersion>,
    last_correlation_id: i32,
    /// The correlation id and version of each request that has no response yet.
    in_flight: VecDeque<(i32, i16)>,
    unwritten: VecDeque<Bytes>,
    frames: FrameReader,
    low_water_mark: usize,
    /// How long a call waits for its response, unless there is a `deadline`.
    timeout: Duration,
    pub deadline: Option<Instant>,
    /// When half of the SASL session's lifetime is over.
    pub renew_at: Option<Instant>,
}

impl Connection {
    /// Connects and negotiates versions, but does not log in.
    pub fn open(address: &str, tls: Option<&Tls>, client_id: StrBytes, timeout: Duration) -> io::Result<Self> {
        let socket = socket::connect(address).map_err(|cause| io::Error::other(cause.message))?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(timeout))?;
        let stream: Box<dyn Stream> = match tls {
            Some(tls) => Box::new(tls.handshake(address, socket.try_clone()?).map_err(io::Error::other)?),
            None => Box::new(socket.try_clone()?),
        };
        socket.set_nonblocking(true)?;
        let mut connection = Self {
            socket,
            stream,
            client_id,
            versions: Vec::new(),
            last_correlation_id: 0,
            in_flight: VecDeque::new(),
            unwritten: VecDeque::new(),
            frames: FrameReader::default(),
            low_water_mark: 1,
            timeout,
            deadline: None,
            renew_at: None,
        };
        connection.send(&ApiVersionsRequest::default(), 0, Vec::new())?;
        let response = connection.await_response::<ApiVersionsRequest>().map_err(|error| {
            let dropped = "the broker closed a new connection with no response, as at a limit on connections";
            if probe::is_closed(&error) { io::Error::new(ErrorKind::UnexpectedEof, dropped) } else { error }
        });
        connection.versions = response?.api_keys;
        Ok(connection)
    }

    /// The newest of our versions that the broker supports. The error's kind is `Unsupported`.
    pub fn version<R: Request>(&self, ours: RangeInclusive<i16>) -> io::Result<i16> {
        if let Some(theirs) = self.versions.iter().find(|api| api.api_key == R::KEY) {
            let newest = theirs.max_version.min(*ours.end());
            if newest >= theirs.min_version.max(*ours.start()) {
                return Ok(newest);
            }
        }
        let name = ApiKey::try_from(R::KEY).map_or(R::KEY.to_string(), |key| format!("{key:?}"));
        let message = format!("the broker supports no version of {name} from {} to {}", ours.start(), ours.end());
        Err(io::Error::new(ErrorKind::Unsupported, message))
    }

    pub fn needs_renewal(&self, now: Instant) -> bool {
        self.renew_at.is_some_and(|renew_at| renew_at <= now)
    }

    /// Queues a request. A `tail` replaces the request's last four bytes, and is not copied.
    pub fn send<R: Request>(&mut self, request: &R, version: i16, tail: Vec<Bytes>) -> io::Result<()> {
        self.last_correlation_id = self.last_correlation_id.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.last_correlation_id)
            .with_client_id(Some(self.client_id.clone()));
        let mut frame = BytesMut::zeroed(4);
        header.encode(&mut frame, R::header_version(version)).map_err(malformed)?;
        request.encode(&mut frame, version).map_err(malformed)?;
        if !tail.is_empty() {
            frame.truncate(frame.len() - 4);
        }
        let length = frame.len() - 4 + tail.iter().map(Bytes::len).sum::<usize>();
        frame[..4].copy_from_slice(&(length as u32).to_be_bytes());
        self.unwritten.push_back(frame.freeze());
        self.unwritten.extend(tail);
        self.in_flight.push_back((self.last_correlation_id, version));
        Ok(())
    }

    /// Returns whether everything that was queued has been written.
    pub fn flush(&mut self) -> io::Result<bool> {
        while !self.unwritten.is_empty() {
            let parts: Vec<_> =
                self.unwritten.iter().take(MAX_PARTS_PER_WRITE).map(|part| IoSlice::new(part)).collect();
            let Some(mut written) = unless_blocked(self.stream.write_vectored(&parts))? else { return Ok(false) };
            while let Some(part) = self.unwritten.pop_front_if(|part| part.len() <= written) {
                written -= part.len();
            }
            if let Some(part) = self.unwritten.front_mut() {
                part.advance(written);
            }
        }
        Ok(true)
    }

    /// Fails if the broker has closed the connection. No request may be in flight.
    pub fn check_open(&mut self) -> io::Result<()> {
        match unless_blocked(self.stream.read(&mut [0]))? {
            None => Ok(()),
            Some(_) => Err(malformed("a response arrived with no request in flight")),
        }
    }

    /// For a request that gets no response.
    pub fn forget_oldest(&mut self) {
        self.in_flight.pop_front();
    }

    /// The response to the oldest request, if all of it has arrived.
    pub fn receive<R: Request>(&mut self) -> io::Result<Option<R::Response>> {
        let Some(&(correlation_id, version)) = self.in_flight.front() else { return Ok(None) };
        let frame = self.frames.read(&mut self.stream)?;
        self.set_low_water_mark(
            self.frames.missing_bytes().saturating_sub(TLS_BUFFER_BYTES).clamp(1, MAX_LOW_WATER_MARK),
        );
        let Some(frame) = frame else { return Ok(None) };
        self.in_flight.pop_front();
        decode::<R>(frame, correlation_id, version).map(Some)
    }

    /// A large response arrives in many pieces. Waking for each would cost CPU time here, and in a broker on this host.
    fn set_low_water_mark(&mut self, bytes: usize) {
        if self.low_water_mark != bytes {
            self.low_water_mark = bytes;
            ffi::set_low_water_mark(&self.socket, bytes);
        }
    }

    /// The socket events to wait for, if a request is in flight.
    pub fn interest(&self) -> Option<PollFd<'_>> {
        let writable = if self.unwritten.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
        (!self.in_flight.is_empty()).then(|| PollFd::new(&self.socket, PollFlags::IN | writable))
    }

    /// Sends a request in the newest of these versions that the broker supports, and waits for the response.
    pub fn call<R: Request>(&mut self, request: &R, versions: RangeInclusive<i16>) -> io::Result<R::Response> {
        self.send(request, self.version::<R>(versions)?, Vec::new())?;
        self.await_response::<R>()
    }

    fn await_response<R: Request>(&mut self) -> io::Result<R::Response> {
        let deadline = self.deadline.unwrap_or_else(|| Instant::now() + self.timeout);
        while let Some(remaining) = deadline.checked_duration_since(Instant::now()) {
            self.flush()?;
            if let Some(response) = self.receive::<R>()? {
                return Ok(response);
            }
            wait(self.interest().as_mut_slice(), remaining);
        }
        Err(ErrorKind::TimedOut.into())
    }
}

pub fn wait(interests: &mut [PollFd], timeout: Duration) {
    _ = poll(interests, timeout.try_into().ok().as_ref());
}

pub fn decode<R: Request>(mut frame: Bytes, correlation_id: i32, version: i16) -> io::Result<R::Response> {
    let header = ResponseHeader::decode(&mut frame, R::Response::header_version(version)).map_err(malformed)?;
    if header.correlation_id != correlation_id {
        return Err(malformed("a response is for another request"));
    }
    R::Response::decode(&mut frame, version).map_err(malformed)
}

/// The number of bytes that a read or a write has moved, or `None` if it would block.
fn unless_blocked(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Ok(0) => Err(io::Error::new(ErrorKind::UnexpectedEof, "the broker closed the connection")),
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Collects one frame at a time. A frame's buffer is reused for the next, if nobody holds the frame by then.
#[derive(Default)]
pub struct FrameReader {
    length: [u8; 4],
    /// Includes the bytes of `length`.
    filled: usize,
    buffer: BytesMut,
    last_frame: Option<Bytes>,
}

impl FrameReader {
    /// Of the frame that has begun to arrive.
    fn missing_bytes(&self) -> usize {
        self.filled.checked_sub(4).map_or(0, |received| u32::from_be_bytes(self.length) as usize - received)
    }

    /// Reads what has arrived, and returns the frame once it is whole.
    pub fn read(&mut self, stream: &mut impl Read) -> io::Result<Option<Bytes>> {
        while self.filled < 4 {
            let Some(read) = unless_blocked(stream.read(&mut self.length[self.filled..]))? else { return Ok(None) };
            self.filled += read;
        }
        let length = u32::from_be_bytes(self.length) as usize;
        if length > MAX_FRAME_BYTES {
            return Err(malformed("a response is larger than the limit of 1 GiB"));
        }
        if let Some(last_frame) = self.last_frame.take() {
            self.buffer = last_frame.try_into_mut().unwrap_or_default();
        }
        while self.filled - 4 < length {
            let received = self.filled - 4;
            if received == self.buffer.len() {
                self.buffer.resize((2 * received).max(INITIAL_BUFFER_BYTES).min(length), 0);
            }
            let end = length.min(self.buffer.len());
            let Some(read) = unless_blocked(stream.read(&mut self.buffer[received..end]))? else { return Ok(None) };
            self.filled += read;
        }
        self.filled = 0;
        let buffer = std::mem::take(&mut self.buffer).freeze();
        Ok(Some(self.last_frame.insert(buffer).slice(..length)))
    }
}
