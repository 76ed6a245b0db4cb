//! Connections that are kept between single requests, for all of a cluster's clients. Managed services limit how many
//! connections a client may hold, and how many it may open in a second.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex},
    time::Instant,
};

use super::connection::Connection;

/// At most one for each address. Clones share them.
#[derive(Clone, Default)]
pub struct IdleConnections(Arc<Mutex<BTreeMap<String, Connection>>>);

impl IdleConnections {
    /// A SASL session is renewed by opening a new connection, so one that is about to expire is not returned.
    pub(super) fn take(&self, address: &str) -> Option<Connection> {
        let mut connection = self.0.lock().unwrap().remove(address)?;
        (!connection.needs_renewal(Instant::now()) && connection.check_open().is_ok()).then_some(connection)
    }

    /// Closes the connections to all other addresses.
    pub(super) fn retain(&self, addresses: &[String]) {
        self.0.lock().unwrap().retain(|address, _| addresses.contains(address));
    }

    /// No request may have failed on the connection.
    pub(super) fn keep(&self, address: &str, connection: Connection) {
        self.0.lock().unwrap().insert(address.to_owned(), connection);
    }
}

impl fmt::Debug for IdleConnections {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.0.lock().unwrap().keys()).finish()
    }
}
