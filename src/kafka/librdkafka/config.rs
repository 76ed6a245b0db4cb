//! Translates a run's settings, credentials, headers and positions into librdkafka's forms.

use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use crate::{
    api::properties::CLIENT_ID,
    kafka::{
        auth::{Credentials, Sasl},
        clients::ClientOptions,
        context::ClusterContext,
        ffi::{self, Header},
    },
    plan::{ClientProperties, connection::Verification},
};

/// An interceptor closes connections all the time, and the usual backoff would take up most of the run.
const FAST_RECONNECT: [(&str, &str); 3] =
    [("reconnect.backoff.ms", "10"), ("reconnect.backoff.max.ms", "100"), ("retry.backoff.ms", "10")];

/// Later settings win: those for every client, then `defaults`, then the user's.
pub fn client_config(
    cluster: &ClusterContext,
    defaults: &[(&str, &str)],
    properties: &ClientProperties,
    options: &ClientOptions,
) -> ClientConfig {
    // librdkafka's default of 10 s would be counted as the cluster's stall.
    let max_backoff_ms = properties.number("reconnect.backoff.ms").unwrap_or(0).max(1_000);
    let mut config = ClientConfig::new();
    set_credentials(&mut config, &cluster.credentials());
    config
        .set("bootstrap.servers", cluster.addresses().join(","))
        .set("client.id", CLIENT_ID)
        .set("allow.auto.create.topics", "false")
        .set("enable.metrics.push", "false")
        .set("reconnect.backoff.max.ms", max_backoff_ms.to_string());
    if options.interceptor.is_some() && properties.get("reconnect.backoff.ms").is_none() {
        for (name, value) in FAST_RECONNECT {
            config.set(name, value);
        }
    }
    for (name, value) in defaults.iter().copied().chain(properties.iter()) {
        config.set(name, value);
    }
    config
}

fn set_credentials(config: &mut ClientConfig, credentials: &Credentials) {
    let protocol = match (&credentials.sasl, &credentials.tls) {
        (None, None) => "plaintext",
        (None, Some(_)) => "ssl",
        (Some(_), None) => "sasl_plaintext",
        (Some(_), Some(_)) => "sasl_ssl",
    };
    config.set("security.protocol", protocol);
    if let Some(tls) = &credentials.tls {
        match tls.verification {
            Verification::Nothing => config.set("enable.ssl.certificate.verification", "false"),
            Verification::Chain | Verification::ChainAndHostname => config.set("ssl.ca.pem", &tls.trusted_pem),
        };
        let checks_hostname = tls.verification == Verification::ChainAndHostname;
        config.set("ssl.endpoint.identification.algorithm", if checks_hostname { "https" } else { "none" });
        if let Some(identity) = tls.identity() {
            config.set("ssl.certificate.pem", &identity.chain).set("ssl.key.pem", &identity.key);
        }
    }
    if let Some(sasl) = &credentials.sasl {
        config.set("sasl.mechanism", sasl.mechanism());
    }
    if let Some(Sasl::Password { username, password, .. }) = &credentials.sasl {
        config.set("sasl.username", username).set("sasl.password", password);
    }
}

pub fn headers(options: &ClientOptions) -> Vec<Header> {
    options.headers.iter().map(|(name, value)| Header { name: ffi::c_string(name), value: value.clone() }).collect()
}

/// `metadata` is stored with each offset when the list is committed.
pub fn position_list(topic: &str, positions: &[(i32, i64)], metadata: Option<&str>) -> TopicPartitionList {
    let mut list = TopicPartitionList::with_capacity(positions.len());
    for &(partition, offset) in positions {
        let mut entry = list.add_partition(topic, partition);
        entry.set_offset(Offset::Offset(offset)).expect("positions are not negative");
        if let Some(metadata) = metadata {
            entry.set_metadata(metadata);
        }
    }
    list
}
