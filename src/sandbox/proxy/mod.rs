//! Every connection in a sandbox goes through this proxy, which is how links are cut and delayed.
//!
//! Each listener of each node has a port here, and advertises that port. The proxy forwards whole Kafka frames.

mod connection;
mod faults;
mod request;
#[cfg(test)]
mod tests;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::Duration,
};

use connection::Shared;
use faults::State;
pub use faults::{Endpoint, Listener};
use tokio::{net::TcpListener, runtime, sync::oneshot};

use crate::{
    api::{RequestKind, network::AgentReport},
    plan::disruptions::NetworkFault,
};

/// How long to wait after a failed accept, such as for want of file descriptors.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

/// Dropping it closes every port and connection.
pub struct Proxy {
    shared: Arc<Shared>,
    runtime: runtime::Handle,
    _stop: oneshot::Sender<()>,
}

impl Proxy {
    pub fn start() -> io::Result<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        let (stop, stopped) = oneshot::channel();
        thread::Builder::new().name("proxy".into()).spawn(move || _ = runtime.block_on(stopped))?;
        let shared = Arc::new(Shared { state: Mutex::default(), changed: Default::default() });
        Ok(Self { shared, runtime: handle, _stop: stop })
    }

    /// Takes a free port on loopback for the endpoint, which is down until it is routed.
    pub fn listen(&self, endpoint: Endpoint) -> io::Result<SocketAddr> {
        let socket = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = socket.local_addr()?;
        socket.set_nonblocking(true)?;
        let _runtime = self.runtime.enter();
        let socket = TcpListener::from_std(socket)?;
        self.route(endpoint, None);
        let shared = self.shared.clone();
        self.runtime.spawn(async move {
            loop {
                match socket.accept().await {
                    Ok((caller, _)) => _ = tokio::spawn(connection::serve(shared.clone(), caller, endpoint)),
                    Err(_) => tokio::time::sleep(ACCEPT_BACKOFF).await,
                }
            }
        });
        Ok(address)
    }

    /// Says where the node really listens. With `None`, new connections are closed.
    pub fn route(&self, endpoint: Endpoint, address: Option<SocketAddr>) {
        self.state().routes.insert(endpoint, address);
    }

    /// Cuts or delays the node's traffic for the injection with this number, until [`Self::heal`].
    pub fn disturb(&self, number: usize, node: i32, fault: NetworkFault) {
        self.state().disturb(number, node, fault);
    }

    /// A cut's frames are now delivered, as TCP would send them again.
    pub fn heal(&self, number: usize, node: i32) {
        self.state().heal(number, node);
        self.shared.changed.notify_waiters();
    }

    /// What the injection has done to the node's frames.
    pub fn report(&self, number: usize, node: i32) -> Option<AgentReport> {
        self.state().report(number, node)
    }

    /// While a node is disconnected, a frame to or from it is dropped, and its connection is closed.
    pub fn set_disconnected(&self, node: i32, is_disconnected: bool) {
        let disconnected = &mut self.state().disconnected;
        _ = if is_disconnected { disconnected.insert(node) } else { disconnected.remove(&node) };
    }

    /// Holds back the clients' requests of this kind, and lets those that were held before go on.
    pub fn hold_requests(&self, kind: Option<RequestKind>) {
        self.state().hold_requests(kind);
        self.shared.changed.notify_waiters();
    }

    pub fn is_holding_request(&self) -> bool {
        self.state().hold.has_request
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state.lock().unwrap()
    }
}
