//! The boundary on librdkafka. It uses the C interface, since the safe wrapper has no batch calls, drops the
//! partition from errors and lacks most administration.

mod admin;
mod consumer;
mod embedded;
mod ffi;
mod handle;
mod headers;
mod producer;
mod security;
mod tap;

pub(super) use admin::AdminClient;
pub(super) use consumer::Member;
pub use embedded::EmbeddedBroker;
pub(super) use producer::BatchProducer;
use rdkafka::ClientConfig;

use super::{Cluster, Error};
use crate::{api::properties::CLIENT_ID, plan::ClientProperties};

/// What an error code of Kafka's protocol means, to either client.
pub(super) fn check_code(code: i16) -> Result<(), Error> {
    ffi::check(code.into(), String::new)
}

impl Cluster {
    /// Later settings win: those for every client, then `defaults`, then the user's.
    fn config(&self, defaults: &[(&str, &str)], properties: &ClientProperties) -> ClientConfig {
        let addresses = self.addresses().join(",");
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
