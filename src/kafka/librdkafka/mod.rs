//! The boundary on librdkafka. It uses the C interface, since the safe wrapper has no batch calls, drops the
//! partition from errors and lacks most administration. All of the crate's `unsafe` is in this module.

mod admin;
mod consumer;
mod embedded;
mod ffi;
mod handle;
mod headers;
mod producer;
mod security;
mod tap;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

pub use admin::Admin;
pub use consumer::{Member, Rebalance};
pub use embedded::EmbeddedBroker;
use rdkafka::ClientConfig;

use super::{Error, Producer, Reader, Tap, Throttled, access::Access, troubles::Troubles};
use crate::{api::properties::CLIENT_ID, plan::ClientProperties};

/// Makes the clients of one run.
#[derive(Clone, Debug)]
pub struct Cluster {
    pub access: Arc<Access>,
    /// The user's, and then every broker found, so that a new client gets in even if the first broker has died.
    addresses: Arc<Mutex<Vec<String>>>,
    troubles: Arc<Troubles>,
    throttles: Arc<Mutex<Vec<Throttled>>>,
    tap: Option<Arc<dyn Tap>>,
    headers: headers::Headers,
}

impl Cluster {
    pub fn new(access: Access) -> Self {
        let addresses = Arc::new(Mutex::new(access.servers.split(',').map(str::to_owned).collect()));
        let (troubles, throttles, headers) = Default::default();
        Self { access: Arc::new(access), addresses, troubles, throttles, tap: None, headers }
    }

    /// Another cluster of the same run.
    pub fn beside(&self, access: Access) -> Self {
        let Self { access, addresses, .. } = Self::new(access);
        Self { access, addresses, ..self.clone() }
    }

    /// A broker's words, if it has refused a login.
    pub fn login_refusal(&self) -> Option<String> {
        self.troubles.login_refusal()
    }

    /// Its producers put these on every record, and its readers look for them.
    pub fn with_headers(self, headers: &BTreeMap<String, String>) -> Self {
        Self { headers: headers::Headers::new(headers), ..self }
    }

    /// Those that its clients have met since the last call.
    pub fn take_throttles(&self) -> Vec<Throttled> {
        std::mem::take(&mut self.throttles.lock().unwrap())
    }

    /// The same cluster, for clients whose requests pass this tap.
    pub fn tapped(&self, tap: Arc<dyn Tap>) -> Self {
        Self { tap: Some(tap), ..self.clone() }
    }

    /// The last error that any client met of late.
    pub fn latest_trouble(&self) -> Option<String> {
        self.troubles.latest()
    }

    pub fn producer(&self, topic: &str, properties: &ClientProperties) -> Result<Box<dyn Producer>, Error> {
        Ok(Box::new(producer::BatchProducer::new(self, topic, properties)?))
    }

    /// Reads these partitions from these offsets, in no group.
    pub fn reader(
        &self,
        topic: &str,
        from: &[(i32, i64)],
        properties: &ClientProperties,
    ) -> Result<Box<dyn Reader>, Error> {
        Ok(Box::new(Member::assigned(self, topic, from, properties)?))
    }

    fn learn(&self, brokers: impl Iterator<Item = String>) {
        let mut addresses = self.addresses.lock().unwrap();
        for broker in brokers {
            if !addresses.contains(&broker) {
                addresses.push(broker);
            }
        }
    }

    /// Later settings win: those for every client, then `defaults`, then the user's.
    fn config(&self, defaults: &[(&str, &str)], properties: &ClientProperties) -> ClientConfig {
        let addresses = self.addresses.lock().unwrap().join(",");
        // The default of 10 s would be counted as the cluster's stall.
        let longest_backoff = properties.number("reconnect.backoff.ms").unwrap_or(0).max(1_000).to_string();
        let common = [
            ("bootstrap.servers", addresses.as_str()),
            ("client.id", CLIENT_ID),
            ("allow.auto.create.topics", "false"),
            ("enable.metrics.push", "false"),
            ("reconnect.backoff.max.ms", &longest_backoff),
        ];
        // A tap cuts connections all the time, and the usual backoff would make that the whole run.
        let eager = [("reconnect.backoff.ms", "10"), ("reconnect.backoff.max.ms", "100"), ("retry.backoff.ms", "10")];
        let eager =
            eager.into_iter().filter(|_| self.tap.is_some() && properties.get("reconnect.backoff.ms").is_none());
        let mut config = ClientConfig::new();
        security::configure(&mut config, &self.access);
        for (name, value) in common.into_iter().chain(eager).chain(defaults.iter().copied()).chain(properties.iter()) {
            config.set(name, value);
        }
        config
    }
}
