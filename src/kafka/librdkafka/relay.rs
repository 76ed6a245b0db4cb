//! Puts a relay under each of a client's sockets, so that a [`RequestGate`] can hold a request back.
//!
//! ```text
//! librdkafka <── socket pair ──> Relay <── the connection that librdkafka opened ──> broker
//! ```
//!
//! librdkafka tells of a request only once it has written all of it. So the relay collects the client's bytes until
//! then, and they are exactly one request. The relay parses nothing, which is why it works below TLS. A held request is
//! later written to its own connection, where its TLS session and its login are still valid.

use std::{
    collections::HashMap,
    io::{self, Read, Write},
    mem,
    net::{Shutdown, TcpStream},
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, RawFd},
        unix::net::UnixStream,
    },
    sync::{
        Arc, Condvar, Mutex, Weak,
        mpsc::{self, Receiver, Sender},
    },
    thread,
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    net::{AddressFamily, RecvFlags, getsockname, recv},
};

use super::interceptor::RESPONSE_TIMEOUT;
use crate::kafka::{
    ffi,
    types::{HeldRequest, Hold, Overtaking, Request, RequestGate},
};

/// How long a connection stays open for a request to overtake the held one.
const OVERTAKING_TIMEOUT: Duration = Duration::from_secs(1);
/// Bytes that the end of the connection follows within this time are a TLS alert, and no response.
const ALERT_WINDOW: Duration = Duration::from_millis(100);
const BUFFER_BYTES: usize = 16 << 10;

/// The relays of one client, by the descriptor that each has taken over.
pub struct Relays {
    gate: Arc<dyn RequestGate>,
    by_descriptor: Mutex<HashMap<RawFd, Weak<Relay>>>,
}

impl Relays {
    pub fn new(gate: Arc<dyn RequestGate>) -> Self {
        Self { gate, by_descriptor: Mutex::default() }
    }

    /// Must be called after each request, on the thread that owns the socket. Returns whether the request is on its way
    /// to the broker, with the connection still open.
    pub fn request_written(&self, request: Option<Request>, socket: BorrowedFd) -> io::Result<bool> {
        if getsockname(socket)?.address_family() != AddressFamily::UNIX {
            // This is the connection's first request, which asks for API versions. The TLS handshake is over.
            let relay = Relay::start(socket)?;
            self.by_descriptor.lock().unwrap().insert(socket.as_raw_fd(), Arc::downgrade(&relay));
            return Ok(true);
        }
        let relay = self.by_descriptor.lock().unwrap().get(&socket.as_raw_fd()).and_then(Weak::upgrade);
        Ok(relay.is_some_and(|relay| relay.route(request, self.gate.as_ref())))
    }
}

struct Relay {
    /// Our end of the socket pair.
    client: UnixStream,
    broker: TcpStream,
    /// What the client has written of its next request.
    collected: Mutex<Vec<u8>>,
    /// A thread of its own writes to the broker, so a broker that does not read never blocks librdkafka.
    outgoing: Sender<Outgoing>,
    state: Mutex<State>,
    state_changed: Condvar,
}

enum Outgoing {
    Bytes(Vec<u8>),
    End,
}

#[derive(Default)]
struct State {
    /// `Some` once a request is held. From then on, nothing passes by itself in either direction.
    holding: Option<Overtaking>,
    bytes_from_broker: usize,
    is_closed_by_broker: bool,
}

impl Relay {
    fn start(socket: BorrowedFd) -> io::Result<Arc<Self>> {
        let broker = TcpStream::from(socket.try_clone_to_owned()?);
        let (client, replacement) = UnixStream::pair()?;
        replacement.set_nonblocking(true)?;
        ffi::replace_socket(socket, replacement.as_fd())?;
        broker.set_nonblocking(false)?;

        let (outgoing, queue) = mpsc::channel();
        let writable = broker.try_clone()?;
        let relay = Arc::new(Self {
            client,
            broker,
            collected: Mutex::default(),
            outgoing,
            state: Mutex::default(),
            state_changed: Condvar::new(),
        });
        thread::spawn(move || write_to_broker(writable, queue));
        for work in [Self::read_from_client, Self::read_from_broker] {
            let relay = relay.clone();
            thread::spawn(move || work(&relay));
        }
        Ok(relay)
    }

    /// Decides what becomes of the request that the client has just written. Returns whether it was passed on as usual.
    fn route(self: Arc<Self>, request: Option<Request>, gate: &dyn RequestGate) -> bool {
        self.collect();
        let mut bytes = mem::take(&mut *self.collected.lock().unwrap());
        if self.is_holding() {
            if request == Some(Request::Produce) && self.advance(Overtaking::Awaited, Overtaking::UnderWay) {
                let result = if self.exchange(bytes) { Overtaking::Happened } else { Overtaking::None };
                self.advance(Overtaking::UnderWay, result);
                self.disconnect_client();
            }
            return false;
        }
        if let Some(request) = request {
            gate.leaving(request, &mut |hold| self.hold(mem::take(&mut bytes), hold));
        }
        !self.is_holding() && self.outgoing.send(Outgoing::Bytes(bytes)).is_ok()
    }

    fn hold(self: &Arc<Self>, bytes: Vec<u8>, hold: Hold) -> Box<dyn HeldRequest> {
        match hold {
            Hold::AndDisconnect => {
                self.state.lock().unwrap().holding = Some(Overtaking::None);
                self.disconnect_client();
            }
            Hold::UntilOvertaken => {
                self.state.lock().unwrap().holding = Some(Overtaking::Awaited);
                let relay = self.clone();
                thread::spawn(move || {
                    thread::sleep(OVERTAKING_TIMEOUT);
                    if relay.advance(Overtaking::Awaited, Overtaking::None) {
                        relay.disconnect_client();
                    }
                });
            }
        }
        Box::new(Held { relay: self.clone(), bytes })
    }

    fn is_holding(&self) -> bool {
        self.state.lock().unwrap().holding.is_some()
    }

    /// Returns false, and changes nothing, unless the overtaking is at `from`.
    fn advance(&self, from: Overtaking, to: Overtaking) -> bool {
        let mut state = self.state.lock().unwrap();
        let is_at_from = state.holding == Some(from);
        if is_at_from {
            state.holding = Some(to);
        }
        is_at_from
    }

    fn disconnect_client(&self) {
        _ = self.client.shutdown(Shutdown::Both);
    }

    /// Takes all that the client has written so far. Returns false once the client can write no more.
    fn collect(&self) -> bool {
        let mut collected = self.collected.lock().unwrap();
        let mut buffer = [0; BUFFER_BYTES];
        loop {
            match recv(&self.client, &mut buffer, RecvFlags::DONTWAIT) {
                Ok((0, _)) => return false,
                Ok((count, _)) => collected.extend_from_slice(&buffer[..count]),
                Err(Errno::INTR) => {}
                Err(error) => return error == Errno::AGAIN,
            }
        }
    }

    fn read_from_client(&self) {
        while self.collect() {
            _ = poll(&mut [PollFd::new(&self.client, PollFlags::IN)], None);
        }
        // A held request keeps the connection open, and closes it itself.
        if !self.is_holding() {
            _ = self.outgoing.send(Outgoing::Bytes(mem::take(&mut self.collected.lock().unwrap())));
            self.finish();
        }
    }

    fn read_from_broker(&self) {
        let mut buffer = [0; BUFFER_BYTES];
        loop {
            let count = match (&self.broker).read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => break,
                Ok(count) => count,
            };
            self.state.lock().unwrap().bytes_from_broker += count;
            self.state_changed.notify_all();
            if !self.is_holding() {
                _ = (&self.client).write_all(&buffer[..count]);
            }
        }
        self.state.lock().unwrap().is_closed_by_broker = true;
        self.state_changed.notify_all();
        self.disconnect_client();
    }

    /// Sends a request, and returns whether the broker responded.
    fn exchange(&self, request: Vec<u8>) -> bool {
        let before = self.state.lock().unwrap().bytes_from_broker;
        _ = self.outgoing.send(Outgoing::Bytes(request));
        self.wait_until(RESPONSE_TIMEOUT, |state| state.bytes_from_broker > before || state.is_closed_by_broker)
            && !self.wait_until(ALERT_WINDOW, |state| state.is_closed_by_broker)
    }

    /// A broker handles a connection's requests in order, so it has handled them all once it has closed its own side.
    fn finish(&self) {
        _ = self.outgoing.send(Outgoing::End);
        self.wait_until(RESPONSE_TIMEOUT, |state| state.is_closed_by_broker);
        _ = self.broker.shutdown(Shutdown::Both);
    }

    /// Returns whether the condition holds.
    fn wait_until(&self, timeout: Duration, condition: impl Fn(&State) -> bool) -> bool {
        let state = self.state.lock().unwrap();
        condition(&self.state_changed.wait_timeout_while(state, timeout, |state| !condition(state)).unwrap().0)
    }
}

fn write_to_broker(mut broker: TcpStream, queue: Receiver<Outgoing>) {
    while let Ok(Outgoing::Bytes(bytes)) = queue.recv()
        && broker.write_all(&bytes).is_ok()
    {}
    _ = broker.shutdown(Shutdown::Write);
}

struct Held {
    relay: Arc<Relay>,
    bytes: Vec<u8>,
}

impl HeldRequest for Held {
    fn overtaking(&self) -> Overtaking {
        self.relay.state.lock().unwrap().holding.unwrap_or(Overtaking::None)
    }

    fn deliver(mut self: Box<Self>) -> bool {
        let has_responded = self.relay.exchange(mem::take(&mut self.bytes));
        if has_responded {
            // The first bytes may have been the response to an earlier request.
            self.relay.finish();
        }
        has_responded
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        _ = self.relay.broker.shutdown(Shutdown::Both);
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    /// Holds the next request once it is armed.
    #[derive(Default)]
    struct Gate {
        armed: Mutex<Option<Hold>>,
        held: Mutex<Option<Box<dyn HeldRequest>>>,
    }

    impl RequestGate for Gate {
        fn leaving(&self, _: Request, hold: &mut dyn FnMut(Hold) -> Box<dyn HeldRequest>) {
            if let Some(how) = self.armed.lock().unwrap().take() {
                *self.held.lock().unwrap() = Some(hold(how));
            }
        }
    }

    struct Fixture {
        gate: Arc<Gate>,
        relays: Relays,
        client: TcpStream,
        broker: TcpStream,
    }

    impl Fixture {
        /// A connection whose first request, `a`, has passed.
        fn new() -> Self {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let gate = Arc::new(Gate::default());
            let broker = listener.accept().unwrap().0;
            let fixture = Self { relays: Relays::new(gate.clone()), gate, client, broker };
            assert!(fixture.send(b"a"));
            fixture.client.set_nonblocking(false).unwrap();
            fixture
        }

        fn send(&self, bytes: &[u8]) -> bool {
            (&self.client).write_all(bytes).unwrap();
            self.relays.request_written(Some(Request::Produce), self.client.as_fd()).unwrap()
        }

        fn hold(&self, bytes: &[u8], how: Hold) -> Box<dyn HeldRequest> {
            *self.gate.armed.lock().unwrap() = Some(how);
            assert!(!self.send(bytes));
            self.gate.held.lock().unwrap().take().unwrap()
        }

        /// The broker responds to every byte but `a`, and returns all that it was sent.
        fn serve(&self) -> thread::JoinHandle<String> {
            let mut broker = self.broker.try_clone().unwrap();
            thread::spawn(move || {
                let mut received = String::new();
                let mut byte = [0];
                while broker.read_exact(&mut byte).is_ok() {
                    received.push(byte[0].into());
                    if byte != *b"a" {
                        _ = broker.write_all(b"!");
                    }
                }
                _ = broker.shutdown(Shutdown::Both);
                received
            })
        }

        fn read_until_disconnect(&self) -> String {
            io::read_to_string(&self.client).unwrap()
        }
    }

    #[test]
    fn a_held_request_arrives_once_and_only_if_it_is_delivered() {
        for (is_delivered, expected) in [(true, "abc"), (false, "ab")] {
            let fixture = Fixture::new();
            let broker = fixture.serve();
            assert!(fixture.send(b"b"));
            (&fixture.client).read_exact(&mut [0]).unwrap();
            let held = fixture.hold(b"c", Hold::AndDisconnect);
            assert_eq!(fixture.read_until_disconnect(), "");
            if is_delivered {
                assert!(held.deliver());
            } else {
                drop(held);
            }
            assert_eq!(broker.join().unwrap(), expected);
        }
    }

    #[test]
    fn the_next_request_overtakes_and_the_client_gets_no_response() {
        let fixture = Fixture::new();
        let broker = fixture.serve();
        let held = fixture.hold(b"b", Hold::UntilOvertaken);
        assert!(!fixture.send(b"c"));
        assert_eq!((held.overtaking(), fixture.read_until_disconnect().as_str()), (Overtaking::Happened, ""));
        assert!(held.deliver());
        assert_eq!(broker.join().unwrap(), "acb");
    }

    #[test]
    fn a_broker_that_closes_after_an_alert_has_not_responded() {
        let fixture = Fixture::new();
        let held = fixture.hold(b"b", Hold::AndDisconnect);
        let mut broker = fixture.broker;
        thread::spawn(move || broker.read_exact(&mut [0; 2]).and_then(|()| broker.write_all(b"alert")));
        assert!(!held.deliver());
    }
}
