//! What all clients of one cluster share: the credentials, the known addresses, idle connections, and the errors
//! and throttles they met.

use std::sync::{Arc, Mutex};

use super::{auth::Credentials, native::idle::IdleConnections, recent_errors::RecentErrors, types::Throttled};

#[derive(Clone, Debug)]
pub struct ClusterContext {
    credentials: Arc<Mutex<Arc<Credentials>>>,
    pub idle: IdleConnections,
    /// At first the bootstrap addresses. Later every broker that was found, so that a new client can connect after
    /// the first broker has died, and the bootstrap addresses that respond.
    addresses: Arc<Mutex<Vec<String>>>,
    errors: Arc<Mutex<RecentErrors>>,
    throttles: Arc<Mutex<Vec<Throttled>>>,
}

impl ClusterContext {
    pub fn new(credentials: Credentials) -> Self {
        Self {
            addresses: Arc::new(Mutex::new(credentials.bootstrap_addresses())),
            credentials: Arc::new(Mutex::new(Arc::new(credentials))),
            idle: IdleConnections::default(),
            errors: Arc::default(),
            throttles: Arc::default(),
        }
    }

    /// The context of a second cluster, whose errors and throttles are recorded together with this one's.
    pub fn for_cluster(&self, credentials: Credentials) -> Self {
        Self { errors: self.errors.clone(), throttles: self.throttles.clone(), ..Self::new(credentials) }
    }

    pub fn credentials(&self) -> Arc<Credentials> {
        self.credentials.lock().unwrap().clone()
    }

    pub fn replace_credentials(&self, credentials: Credentials) {
        *self.credentials.lock().unwrap() = Arc::new(credentials);
    }

    pub fn addresses(&self) -> Vec<String> {
        self.addresses.lock().unwrap().clone()
    }

    pub fn add_addresses(&self, found: impl IntoIterator<Item = String>) {
        let mut addresses = self.addresses.lock().unwrap();
        for address in found {
            if !addresses.contains(&address) {
                addresses.push(address);
            }
        }
    }

    /// Makes new clients bootstrap from these addresses alone.
    pub fn replace_addresses(&self, addresses: Vec<String>) {
        *self.addresses.lock().unwrap() = addresses;
    }

    pub fn record_error(&self, message: &str) {
        let message = self.credentials().redact(message);
        self.errors.lock().unwrap().record(&message);
    }

    pub fn latest_error(&self) -> Option<String> {
        self.errors.lock().unwrap().latest()
    }

    /// Keeps one sum for each broker and direction.
    pub fn record_throttle(&self, throttle: Throttled) {
        let mut sums = self.throttles.lock().unwrap();
        match sums.iter_mut().find(|sum| sum.broker == throttle.broker && sum.writing == throttle.writing) {
            Some(sum) => sum.time += throttle.time,
            None if throttle.time.is_zero() => {}
            None => sums.push(throttle),
        }
    }

    pub fn take_throttles(&self) -> Vec<Throttled> {
        std::mem::take(&mut self.throttles.lock().unwrap())
    }
}
