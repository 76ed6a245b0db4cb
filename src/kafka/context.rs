//! What all clients of one cluster share: the credentials, the known addresses, and the errors and throttles they met.

use std::{
    sync::{Arc, Mutex},
    thread,
};

use super::{auth::Credentials, probe, recent_errors::RecentErrors, types::Throttled};

#[derive(Clone, Debug)]
pub struct ClusterContext {
    pub credentials: Arc<Credentials>,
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
            credentials: Arc::new(credentials),
            errors: Arc::default(),
            throttles: Arc::default(),
        }
    }

    /// The context of a second cluster, whose errors and throttles are recorded together with this one's.
    pub fn for_cluster(&self, credentials: Credentials) -> Self {
        Self { errors: self.errors.clone(), throttles: self.throttles.clone(), ..Self::new(credentials) }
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

    /// Makes new clients bootstrap from these advertised addresses. Any other bootstrap address is used again only
    /// once it has responded: a client that picks a dead one loses seconds, which would count as Kafka's latency.
    pub fn bootstrap_from(&self, advertised: &[String]) {
        if advertised.is_empty() {
            return;
        }
        *self.addresses.lock().unwrap() = advertised.to_vec();
        for address in self.credentials.bootstrap_addresses() {
            if !advertised.contains(&address) {
                let cluster = self.clone();
                thread::spawn(move || {
                    if probe::check(&address, &cluster.credentials).is_ok() {
                        cluster.add_addresses([address]);
                    }
                });
            }
        }
    }

    pub fn record_error(&self, message: &str) {
        let message = self.credentials.redact(message);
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
