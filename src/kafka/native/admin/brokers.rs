//! Follows a cluster's brokers for as long as a canary runs: which there are, and whether each takes a new connection.

use std::{
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use super::pool::{BrokerPool, remaining, transient};
use crate::{
    api::{properties::CLIENT_ID, text},
    kafka::{
        native::{
            login,
            metadata::{self, Scope},
        },
        socket,
        types::{BrokerFacts, Error},
    },
};

pub fn refresh(pool: &BrokerPool, deadline: Instant) -> Result<Vec<BrokerFacts>, Error> {
    let response = pool.metadata(Scope::BrokersOnly, deadline).inspect_err(|_| {
        // The bootstrap addresses are all that still leads to a cluster whose brokers have all moved.
        pool.cluster.add_addresses(pool.cluster.credentials().bootstrap_addresses());
    })?;
    let brokers = response.brokers.iter().map(|broker| BrokerFacts {
        id: broker.node_id.0,
        address: socket::address(&broker.host, broker.port),
        rack: broker.rack.as_ref().map(ToString::to_string),
    });
    let brokers: Vec<_> = brokers.collect();
    if !brokers.is_empty() {
        let addresses: Vec<_> = brokers.iter().map(|broker| broker.address.clone()).collect();
        pool.cluster.idle.retain(&addresses);
        pool.cluster.replace_addresses(addresses);
    }
    Ok(brokers)
}

/// Each probe has a thread, since resolving a name can block for longer than the timeout.
pub fn probe(pool: &BrokerPool, addresses: &[String], timeout: Duration) -> Vec<Result<Duration, Error>> {
    let deadline = Instant::now() + timeout;
    let start = |address: &String| {
        let (credentials, address) = (pool.cluster.credentials(), address.clone());
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let began = Instant::now();
            let fetched = login::connect_with_timeout(&credentials, &address, CLIENT_ID.into(), 2 * timeout)
                .and_then(|mut connection| metadata::fetch(&mut connection, &Scope::BrokersOnly));
            sender.send(fetched.map(|_| began.elapsed()).map_err(|error| credentials.redact(&error.to_string())))
        });
        receiver
    };
    let receivers: Vec<_> = addresses.iter().map(start).collect();
    let no_response = |_| Err(format!("no response within {}", text::duration(timeout)));
    let results = receivers.iter().map(|receiver| receiver.recv_timeout(remaining(deadline)));
    results.map(|result| result.unwrap_or_else(no_response).map_err(transient)).collect()
}
