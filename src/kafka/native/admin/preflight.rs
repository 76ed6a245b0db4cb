//! One attempt to reach a cluster. When it fails, the error names the layer that failed, within seconds.

use std::{
    io, thread,
    time::{Duration, Instant},
};

use kafka_protocol::messages::MetadataResponse;

use super::{listeners, pool::BrokerPool, version};
use crate::{
    api::{Cause, ClusterFacts, Reason, properties::CLIENT_ID, text},
    kafka::{
        auth::Credentials,
        context::ClusterContext,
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
        .or_else(|_| probe_each(pool, &cluster.credentials().bootstrap_addresses()))?;
    let responsive = check_new_connections(&cluster.credentials(), metadata::brokers(&response))?;
    check_identities(pool, &response, &responsive)?;
    let advertised: Vec<_> = metadata::brokers(&response).into_iter().map(|(_, address)| address).collect();
    let response = fetch_brokers(advertised.clone(), ADVERTISED_TIMEOUT).or_else(|_| probe_each(pool, &advertised))?;
    bootstrap_from(cluster, advertised);
    let version = version::of_brokers(pool, &responsive);
    Ok(ClusterFacts { id: metadata::cluster_id(&response), brokers: response.brokers.len(), version, embedded: None })
}

/// Makes new clients bootstrap from these advertised addresses. Any other bootstrap address is used again only once it
/// has responded: a client that picks a dead one loses seconds, which would count as Kafka's latency.
fn bootstrap_from(cluster: &ClusterContext, advertised: Vec<String>) {
    let mut others = cluster.credentials().bootstrap_addresses();
    others.retain(|address| !advertised.contains(address));
    cluster.replace_addresses(advertised);
    for address in others {
        let cluster = cluster.clone();
        thread::spawn(move || {
            if probe_address(&cluster.credentials(), &address).is_ok() {
                cluster.add_addresses([address]);
            }
        });
    }
}

/// Opens a new connection to each broker, and returns the brokers that respond on it. A frozen broker is no error here:
/// it soon leaves the metadata, and then counts as down.
fn check_new_connections(credentials: &Credentials, brokers: Vec<(i32, String)>) -> Result<Vec<(i32, String)>, Cause> {
    let addresses: Vec<_> = brokers.iter().map(|(_, address)| address.clone()).collect();
    let results = in_parallel(&addresses, |address| Ok(probe::check(address, socket::connect(address)?, credentials)));
    let mut responsive = Vec::new();
    for ((id, address), result) in brokers.into_iter().zip(results) {
        match result {
            Ok(Ok(())) => responsive.push((id, address)),
            Ok(Err(cause)) if cause.reason == Reason::Unreachable => {}
            Ok(Err(cause)) => return Err(of_broker(id, cause)),
            Err(Cause { message, .. }) => {
                return Err(Reason::AdvertisedListenerUnreachable.because(format!(
                    "broker {id} advertises an address that cannot be reached from here: {message}; use a listener \
                     that is meant for this network"
                )));
            }
        }
    }
    Ok(responsive)
}

/// Logs in to each broker, and asks which broker it is.
fn check_identities(pool: &BrokerPool, cluster: &MetadataResponse, brokers: &[(i32, String)]) -> Result<(), Cause> {
    let jobs = brokers.iter().map(|&(id, ref address)| {
        (address.clone(), move |connection: &mut Connection| listeners::identify(connection, id))
    });
    let deadline = Instant::now() + ADVERTISED_TIMEOUT;
    for (broker, result) in brokers.iter().zip(pool.on_each(jobs, deadline)) {
        match result {
            Ok(identity) => listeners::check(cluster, broker, &identity)?,
            Err(_) if Instant::now() >= deadline => {}
            Err(_) => match probe_address(&pool.cluster.credentials(), &broker.1) {
                Err(cause) if cause.reason != Reason::Unreachable => return Err(of_broker(broker.0, cause)),
                _ => {}
            },
        }
    }
    Ok(())
}

fn of_broker(id: i32, cause: Cause) -> Cause {
    cause.reason.because(format!("broker {id} at {}", cause.message))
}

/// After a request has failed, tries every address one layer at a time. An address that was only slow, or was not
/// tried, may respond now. Otherwise the address that got furthest explains the failure best.
fn probe_each(pool: &BrokerPool, addresses: &[String]) -> Result<MetadataResponse, Cause> {
    let credentials = &pool.cluster.credentials();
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
    probe::check(address, socket::connect(address)?, credentials)?;
    let connect = || login::connect(credentials, address, CLIENT_ID.into());
    let fetch_brokers = || metadata::fetch(&mut connect()?, &Scope::BrokersOnly);
    // Each connection takes the name's next IP address, so the second gets past a frozen broker.
    let error = match fetch_brokers().or_else(|_| fetch_brokers()) {
        Ok(response) => return Ok(response),
        Err(error) => error,
    };
    if let Some(error) = LoginError::inside(&error) {
        return Err(login_failure(credentials, address, error));
    }
    if error.kind() == io::ErrorKind::Unsupported {
        let problem = format!("{address} is a controller or a broker before Kafka 0.11, since {error}");
        return Err(Reason::ProtocolMismatch.because(format!("{problem}: use a broker's listener")));
    }
    if !probe::is_closed(&error) {
        return Err(
            Reason::Unreachable.because(format!("{address} responds, but does not describe its cluster: {error}"))
        );
    }
    if credentials.sasl.is_none()
        && let Ok(Some(mechanisms)) = connect().and_then(|mut connection| login::required_mechanisms(&mut connection))
    {
        let mechanisms = text::line(&mechanisms.join(" or "), 100);
        return Err(Reason::AuthenticationFailed.because(format!(
            "{address} needs a login with {mechanisms}: add sasl to spec.cluster, or use --command-config"
        )));
    }
    Err(Reason::ConnectionsDropped.because(format!(
        "{address} responds to ApiVersions, and closes the connection at a later request: look at the broker's log, \
         and at any proxy in front of the broker"
    )))
}

fn login_failure(credentials: &Credentials, address: &str, error: &LoginError) -> Cause {
    let (reason, fix) = match error {
        LoginError::NotEnabled => {
            (Reason::AuthenticationFailed, "remove sasl or change security.protocol, or use another port")
        }
        LoginError::Refused(_) => (Reason::AuthenticationFailed, "check the mechanism and the credentials"),
        LoginError::RateLimited(_) => (Reason::ConnectionsDropped, "run fewer tests or workers at once"),
    };
    let error = text::line(&credentials.redact(&error.to_string()), 300);
    reason.because(format!("{address}: {error}; {fix}"))
}

fn in_parallel<T: Send>(addresses: &[String], probe: impl Fn(&str) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let threads: Vec<_> = addresses.iter().take(MAX_PROBES).map(|address| scope.spawn(|| probe(address))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a probe panicked")).collect()
    })
}
