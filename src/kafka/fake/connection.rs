//! What every client holds: the cluster behind its lock, and the clock.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use super::cluster::{Cluster, error};
use crate::{
    clock::Clock,
    kafka::{Error, ErrorKind},
};

#[derive(Clone, Debug)]
pub struct Connection {
    pub clock: Arc<dyn Clock>,
    cluster: Arc<Mutex<Cluster>>,
    latency: Duration,
}

impl Connection {
    pub fn new(clock: Arc<dyn Clock>, cluster: Cluster) -> Self {
        Self { clock, latency: cluster.settings.latency, cluster: Arc::new(Mutex::new(cluster)) }
    }

    /// The cluster as it is now. It outlives a client that panics.
    pub fn cluster(&self) -> MutexGuard<'_, Cluster> {
        let mut cluster = self.cluster.lock().unwrap_or_else(PoisonError::into_inner);
        cluster.advance_to(self.clock.now());
        cluster
    }

    /// Takes the time of one request. With every broker down, it takes the whole timeout and fails.
    pub fn request(&self, timeout: Duration) -> Result<MutexGuard<'_, Cluster>, Error> {
        self.clock.sleep(self.latency);
        let cluster = self.cluster();
        if cluster.coordinator().is_some() {
            return Ok(cluster);
        }
        drop(cluster);
        self.clock.sleep(timeout);
        Err(error(ErrorKind::Transient, "all brokers are down"))
    }

    /// Takes the time of one request to this broker.
    pub fn reach(&self, broker: i32) -> io::Result<MutexGuard<'_, Cluster>> {
        self.clock.sleep(self.latency);
        let cluster = self.cluster();
        if cluster.is_up(broker) { Ok(cluster) } else { Err(io::ErrorKind::ConnectionRefused.into()) }
    }
}
