//! One attempt to reach a cluster. When it fails, the error names the layer that failed, within seconds.

use std::{
    thread,
    time::{Duration, Instant},
};

use kafka_protocol::messages::MetadataResponse;

use super::pool::BrokerPool;
use crate::{
    api::{Cause, ClusterFacts, Reason, properties::CLIENT_ID, text},
    kafka::{
        auth::Credentials,
        native::{
            connection::Connection,
            errors::LoginError,
            login,
            metadata::{self, Scope},
        },
        probe, socket,
    },
};

const BOOTSTRAP_TIMEOUT: Duration = Duration::from_millis(1_500);
const ADVERTISED_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_PROBES: usize = 64;

pub fn check_connection(pool: &BrokerPool) -> Result<ClusterFacts, Cause> {
    let fetch_brokers = |addresses: Vec<String>, timeout| {
        let job = |connection: &mut Connection| metadata::fetch(connection, &Scope::BrokersOnly);
        pool.on_any_of(addresses, Instant::now() + timeout, job)
    };
    let cluster = &pool.cluster;
    let response = fetch_brokers(cluster.addresses(), BOOTSTRAP_TIMEOUT)
        .or_else(|_| probe_each(pool, &cluster.credentials.bootstrap_addresses()))?;
    let advertised = check_listeners(&metadata::brokers(&response))?;
    cluster.bootstrap_from(&advertised);
    // An advertised listener can fail where the bootstrap address did not, for example by its certificate.
    let response = fetch_brokers(advertised.clone(), ADVERTISED_TIMEOUT).or_else(|_| probe_each(pool, &advertised))?;
    Ok(ClusterFacts { id: metadata::cluster_id(&response), brokers: response.brokers.len(), embedded: None })
}

/// Returns the brokers' advertised addresses, if each accepts a connection.
fn check_listeners(brokers: &[(i32, String)]) -> Result<Vec<String>, Cause> {
    let addresses: Vec<_> = brokers.iter().map(|(_, address)| address.clone()).collect();
    let results = in_parallel(&addresses, |address| socket::connect(address).map(drop));
    for ((id, _), result) in brokers.iter().zip(results) {
        if let Err(cause) = result {
            return Err(Reason::AdvertisedListenerUnreachable.because(format!(
                "broker {id} advertises an address that cannot be reached from here: {}; use a listener that is \
                 meant for this network",
                cause.message
            )));
        }
    }
    Ok(addresses)
}

/// After a request has failed, tries every address one layer at a time. An address that was only slow, or was not
/// tried, may respond now. Otherwise the address that got furthest explains the failure best.
fn probe_each(pool: &BrokerPool, addresses: &[String]) -> Result<MetadataResponse, Cause> {
    let credentials = &pool.cluster.credentials;
    if let Some((address, error)) = pool.login_error() {
        return Err(login_failure(credentials, &address, &error));
    }
    let mut causes = Vec::new();
    for result in in_parallel(addresses, |address| probe_address(credentials, address)) {
        match result {
            Ok(response) => return Ok(response),
            Err(cause) => causes.push(cause),
        }
    }
    let furthest = causes.into_iter().max_by_key(|cause| cause.reason.connection_depth());
    Err(furthest.unwrap_or_else(|| Reason::Unreachable.because("the cluster lists no broker")))
}

fn probe_address(credentials: &Credentials, address: &str) -> Result<MetadataResponse, Cause> {
    probe::check(address, credentials)?;
    let fetch_brokers =
        || metadata::fetch(&mut login::connect(credentials, address, CLIENT_ID.into())?, &Scope::BrokersOnly);
    // Each connection takes the name's next IP address, so the second gets past a frozen broker.
    fetch_brokers().or_else(|_| fetch_brokers()).map_err(|error| match LoginError::inside(&error) {
        Some(error) => login_failure(credentials, address, error),
        None => Reason::Unreachable.because(format!("{address} responds, but does not describe its cluster: {error}")),
    })
}

fn login_failure(credentials: &Credentials, address: &str, error: &LoginError) -> Cause {
    let fix = match error {
        LoginError::NotEnabled => "remove sasl, or use another port",
        LoginError::Refused(_) => "check the mechanism and the credentials under sasl",
    };
    let error = text::line(&credentials.redact(&error.to_string()), 300);
    Reason::AuthenticationFailed.because(format!("{address}: {error}; {fix}"))
}

fn in_parallel<T: Send>(addresses: &[String], probe: impl Fn(&str) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let threads: Vec<_> = addresses.iter().take(MAX_PROBES).map(|address| scope.spawn(|| probe(address))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a probe panicked")).collect()
    })
}
