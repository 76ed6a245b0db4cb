//! The proxy in front of nodes that send back whatever they receive.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    time::Instant,
};

use kafka_protocol::{
    messages::{EndTxnRequest, RequestHeader},
    protocol::Encodable,
};

use super::*;
use crate::{
    api::{Direction, Peer},
    plan::disruptions::{Impairment, Peers},
};

const TIMEOUT: Duration = Duration::from_secs(30);
const BROKERS: Peers = Peers { brokers: true, controllers: false, clients: false };

fn echoing(proxy: &Proxy, node: i32, listener: Listener) -> SocketAddr {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = proxy.listen(Endpoint { node, listener }).unwrap();
    proxy.route(Endpoint { node, listener }, Some(socket.local_addr().unwrap()));
    thread::spawn(move || {
        for caller in socket.incoming().flatten() {
            thread::spawn(move || io::copy(&mut &caller, &mut &caller));
        }
    });
    address
}

struct Call {
    socket: TcpStream,
    request: Vec<u8>,
}

impl Call {
    /// Sends an EndTxn.
    fn send(address: SocketAddr, client_id: &'static str, committed: bool) -> Self {
        let mut body = Vec::new();
        let header = RequestHeader::default().with_request_api_key(26).with_request_api_version(1);
        header.with_client_id(Some(client_id.into())).encode(&mut body, 1).unwrap();
        EndTxnRequest::default().with_committed(committed).encode(&mut body, 1).unwrap();
        let request = [&(body.len() as u32).to_be_bytes()[..], &body].concat();
        let mut socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        socket.write_all(&request).unwrap();
        Self { socket, request }
    }

    fn gets_response(mut self) -> bool {
        let mut response = vec![0; self.request.len()];
        self.socket.read_exact(&mut response).is_ok() && response == self.request
    }

    fn is_pending(&self) -> bool {
        self.socket.set_nonblocking(true).unwrap();
        let is_pending = self.socket.peek(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
        self.socket.set_nonblocking(false).unwrap();
        is_pending
    }
}

fn await_true(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < TIMEOUT);
        thread::sleep(Duration::from_millis(1));
    }
}

fn fault(impairment: Impairment, from: Peers, direction: Direction) -> NetworkFault {
    NetworkFault { impairment, from, direction, duration: TIMEOUT }
}

#[test]
fn a_cut_holds_only_the_chosen_peers_frames_until_it_heals() {
    let proxy = Proxy::start().unwrap();
    let [clients_of_1, brokers_of_1] =
        [Listener::Client, Listener::Broker].map(|listener| echoing(&proxy, 1, listener));
    let brokers_of_2 = echoing(&proxy, 2, Listener::Broker);
    let controller = echoing(&proxy, 101, Listener::Controller);
    proxy.disturb(1, 1, fault(Impairment::Cut, BROKERS, Direction::Both));

    let cut =
        [Call::send(brokers_of_1, "broker-2-fetcher-1", true), Call::send(brokers_of_2, "broker-1-fetcher-0", true)];
    await_true(|| proxy.report(1, 1).unwrap().dropped == 2);
    for (address, client_id) in [(clients_of_1, "client-2"), (controller, "1"), (brokers_of_2, "broker-3-fetcher-1")] {
        assert!(Call::send(address, client_id, true).gets_response(), "{client_id}");
    }
    assert!(cut.iter().all(Call::is_pending));
    proxy.heal(1, 1);
    assert!(cut.into_iter().all(Call::gets_response));
    assert_eq!(proxy.report(1, 1).unwrap().with_data, [(Peer::Brokers, 2)].into());
}

#[test]
fn a_delay_applies_to_its_direction() {
    let delay = Duration::from_millis(30);
    for (direction, frames) in [(Direction::In, 1), (Direction::Out, 1), (Direction::Both, 2)] {
        let proxy = Proxy::start().unwrap();
        let address = echoing(&proxy, 1, Listener::Broker);
        proxy.disturb(1, 1, fault(Impairment::Delay(delay), BROKERS, direction));
        let began = Instant::now();
        assert!(Call::send(address, "broker-2-fetcher-0", true).gets_response());
        assert!(began.elapsed() >= delay * frames);
        assert_eq!(proxy.report(1, 1).unwrap().delayed, u64::from(frames));
    }
}

#[test]
fn only_a_request_of_the_chosen_kind_is_held() {
    let proxy = Proxy::start().unwrap();
    let address = echoing(&proxy, 1, Listener::Client);
    proxy.hold_requests(Some(RequestKind::Abort));
    assert!(Call::send(address, "client", true).gets_response() && !proxy.is_holding_request());
    let abort = Call::send(address, "client", false);
    await_true(|| proxy.is_holding_request());
    assert!(Call::send(address, "client", true).gets_response() && abort.is_pending());
    proxy.hold_requests(None);
    assert!(abort.gets_response());
}

#[test]
fn no_frame_passes_to_or_from_a_disconnected_node() {
    let proxy = Proxy::start().unwrap();
    let (node, other) = (echoing(&proxy, 1, Listener::Client), echoing(&proxy, 2, Listener::Broker));
    for is_disconnected in [true, false] {
        proxy.set_disconnected(1, is_disconnected);
        assert_eq!(Call::send(node, "client", true).gets_response(), !is_disconnected);
        assert_eq!(Call::send(other, "broker-1-fetcher-0", true).gets_response(), !is_disconnected);
    }
}
