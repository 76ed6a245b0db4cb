//! One connection to a broker: its frames, and the versions that both ends speak. Only [`Connection::call`] blocks.

use std::{
    collections::VecDeque,
    io::{self, ErrorKind, IoSlice, Read, Write},
    net::TcpStream,
    ops::RangeInclusive,
    time::{Duration, Instant},
};

use bytes::{Buf, Bytes, BytesMut};
use kafka_protocol::{
    messages::{ApiVersionsRequest, RequestHeader, ResponseHeader, api_versions_response::ApiVersion},
    protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes},
};
use rustix::event::{PollFd, PollFlags, poll};

use super::{login, malformed};
use crate::kafka::{access::Credentials, probe, system, tls};

/// For each step of connecting, and each call.
const PATIENCE: Duration = Duration::from_secs(3);
/// Memory is taken only as the bytes come.
const MAX_FRAME_BYTES: usize = 1 << 30;
const FIRST_ROOM: usize = 64 << 10;
/// The most of an answer that may have left the socket and not yet come out of the stream.
const HELD_BY_TLS: usize = 17 << 10;
const MOST_TO_WAKE_FOR: usize = 1 << 20;

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

pub struct Connection {
    socket: TcpStream,
    stream: Box<dyn Stream>,
    client_id: StrBytes,
    versions: Vec<ApiVersion>,
    last_id: i32,
    /// The id and version of each request that has no answer yet.
    asked: VecDeque<(i32, i16)>,
    outbox: VecDeque<Bytes>,
    inbox: Inbox,
    wakes_for: usize,
    /// When half of its login's life is over.
    pub renew_at: Option<Instant>,
}

impl Connection {
    pub fn open(access: &Credentials, address: &str, client_id: StrBytes) -> io::Result<Self> {
        let socket = probe::connect(address).map_err(|cause| io::Error::other(cause.message))?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        let stream: Box<dyn Stream> = match &access.tls {
            Some((settings, connector)) => {
                Box::new(tls::handshake(settings, connector, address, socket.try_clone()?).map_err(io::Error::other)?)
            }
            None => Box::new(socket.try_clone()?),
        };
        socket.set_nonblocking(true)?;
        let (versions, asked, outbox, inbox) = Default::default();
        let mut connection = Self {
            socket,
            stream,
            client_id,
            versions,
            last_id: 0,
            asked,
            outbox,
            inbox,
            wakes_for: 1,
            renew_at: None,
        };
        connection.send(&ApiVersionsRequest::default(), 0, Vec::new())?;
        connection.versions = connection.await_answer::<ApiVersionsRequest>()?.api_keys;
        if let Some(login) = &access.login {
            let began = Instant::now();
            connection.renew_at = login::log_in(&mut connection, login)?.and_then(|life| began.checked_add(life / 2));
        }
        Ok(connection)
    }

    /// The newest of ours that the broker has.
    pub fn version<R: Request>(&self, ours: RangeInclusive<i16>) -> io::Result<i16> {
        let theirs = self.versions.iter().find(|it| it.api_key == R::KEY);
        let newest = theirs.and_then(|it| {
            Some(it.max_version.min(*ours.end())).filter(|&newest| newest >= it.min_version.max(*ours.start()))
        });
        newest.ok_or_else(|| {
            malformed(format!("the broker has no version {ours:?} of request {}; set spec.client: Librdkafka", R::KEY))
        })
    }

    /// Queues a request. A `tail` stands in for its last four bytes, and is not copied.
    pub fn send<R: Request>(&mut self, request: &R, version: i16, tail: Vec<Bytes>) -> io::Result<()> {
        self.last_id = self.last_id.wrapping_add(1);
        let header = RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
        let header = header.with_correlation_id(self.last_id).with_client_id(Some(self.client_id.clone()));
        let mut frame = BytesMut::zeroed(4);
        header
            .encode(&mut frame, R::header_version(version))
            .and_then(|()| request.encode(&mut frame, version))
            .map_err(malformed)?;
        frame.truncate(frame.len() - if tail.is_empty() { 0 } else { 4 });
        let length = frame.len() - 4 + tail.iter().map(Bytes::len).sum::<usize>();
        frame[..4].copy_from_slice(&(length as u32).to_be_bytes());
        self.outbox.extend([frame.freeze()].into_iter().chain(tail));
        self.asked.push_back((self.last_id, version));
        Ok(())
    }

    /// Returns whether all that was queued has been written.
    pub fn flush(&mut self) -> io::Result<bool> {
        while !self.outbox.is_empty() {
            let parts: Vec<_> = self.outbox.iter().take(1024).map(|part| IoSlice::new(part)).collect();
            let Some(mut written) = unless_blocked(self.stream.write_vectored(&parts))? else { return Ok(false) };
            while let Some(part) = self.outbox.pop_front_if(|part| part.len() <= written) {
                written -= part.len();
            }
            self.outbox.iter_mut().take(1).for_each(|part| part.advance(written));
        }
        Ok(true)
    }

    /// For one with nothing asked.
    pub fn check_open(&mut self) -> io::Result<()> {
        unless_blocked(self.stream.read(&mut [0]))?.map_or(Ok(()), |_| Err(malformed("an answer came to no request")))
    }

    /// The oldest request will get no answer.
    pub fn forget_oldest(&mut self) {
        self.asked.pop_front();
    }

    /// The answer to the oldest request, if all of it has come.
    pub fn receive<R: Request>(&mut self) -> io::Result<Option<R::Response>> {
        let Some(&(id, version)) = self.asked.front() else { return Ok(None) };
        let frame = self.inbox.fill(&mut self.stream)?;
        self.wake_for(self.inbox.lacking().saturating_sub(HELD_BY_TLS).clamp(1, MOST_TO_WAKE_FOR));
        let Some(frame) = frame else { return Ok(None) };
        self.asked.pop_front();
        decode::<R>(frame, id, version).map(Some)
    }

    /// A large answer comes in many pieces, and waking for each would cost both this end and a nearby broker.
    fn wake_for(&mut self, bytes: usize) {
        if std::mem::replace(&mut self.wakes_for, bytes) != bytes {
            system::set_low_water_mark(&self.socket, bytes);
        }
    }

    /// What it waits for, if anything.
    pub fn interest(&self) -> Option<PollFd<'_>> {
        let writing = if self.outbox.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
        (!self.asked.is_empty()).then(|| PollFd::new(&self.socket, PollFlags::IN | writing))
    }

    pub fn call<R: Request>(&mut self, request: &R, versions: RangeInclusive<i16>) -> io::Result<R::Response> {
        self.send(request, self.version::<R>(versions)?, Vec::new())?;
        self.await_answer::<R>()
    }

    fn await_answer<R: Request>(&mut self) -> io::Result<R::Response> {
        let began = Instant::now();
        while let Some(left) = PATIENCE.checked_sub(began.elapsed()) {
            self.flush()?;
            if let Some(answer) = self.receive::<R>()? {
                return Ok(answer);
            }
            wait(self.interest().as_mut_slice(), left);
        }
        Err(ErrorKind::TimedOut.into())
    }
}

pub fn wait(interests: &mut [PollFd], longest: Duration) {
    _ = poll(interests, longest.try_into().ok().as_ref());
}

pub fn decode<R: Request>(mut frame: Bytes, id: i32, version: i16) -> io::Result<R::Response> {
    match ResponseHeader::decode(&mut frame, R::Response::header_version(version)).map_err(malformed)?.correlation_id
        == id
    {
        true => R::Response::decode(&mut frame, version).map_err(malformed),
        false => Err(malformed("an answer is for another request")),
    }
}

fn unless_blocked(moved: io::Result<usize>) -> io::Result<Option<usize>> {
    match moved {
        Ok(0) => Err(io::Error::new(ErrorKind::UnexpectedEof, "the broker hung up")),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(None),
        moved => moved.map(Some),
    }
}

/// A frame on its way in. Its memory serves the next, once nobody holds the last.
#[derive(Default)]
pub struct Inbox {
    length: [u8; 4],
    /// Counts the length's bytes too.
    filled: usize,
    memory: BytesMut,
    lent: Option<Bytes>,
}

impl Inbox {
    /// Of the frame that has begun.
    fn lacking(&self) -> usize {
        self.filled.checked_sub(4).map_or(0, |have| u32::from_be_bytes(self.length) as usize - have)
    }

    pub fn fill(&mut self, stream: &mut impl Read) -> io::Result<Option<Bytes>> {
        while self.filled < 4 {
            let Some(read) = unless_blocked(stream.read(&mut self.length[self.filled..]))? else { return Ok(None) };
            self.filled += read;
        }
        let length = u32::from_be_bytes(self.length) as usize;
        if length > MAX_FRAME_BYTES {
            return Err(malformed("an answer is larger than the limit of 1 GiB"));
        }
        if let Some(lent) = self.lent.take() {
            self.memory = lent.try_into_mut().unwrap_or_default();
        }
        while let Some(have) = Some(self.filled - 4).filter(|&have| have < length) {
            if have == self.memory.len() {
                self.memory.resize((2 * have).max(FIRST_ROOM).min(length), 0);
            }
            let end = length.min(self.memory.len());
            let Some(read) = unless_blocked(stream.read(&mut self.memory[have..end]))? else { return Ok(None) };
            self.filled += read;
        }
        self.filled = 0;
        Ok(Some(self.lent.insert(std::mem::take(&mut self.memory).freeze()).slice(..length)))
    }
}
