//! Checks that each broker's advertised address leads to that broker. Behind one port-forward, or one load balancer for
//! all brokers, it does not: writes are then refused, and a read of a follower is served by another replica.

use std::{io, time::Instant};

use kafka_protocol::{
    ResponseError,
    messages::{DescribeConfigsRequest, MetadataResponse},
};

use super::{
    configs,
    pool::{BrokerPool, only},
    topics,
};
use crate::{
    api::{Cause, Reason},
    kafka::{
        native::{
            connection::Connection,
            metadata::{self, Scope, topic_name},
        },
        types::{Error, OffsetSpec},
    },
};

/// How Kafka refuses to describe another broker's settings. Its own id follows.
const WRONG_BROKER: &str = "Unexpected broker id, expected ";

/// What is found at a broker's advertised address.
pub struct Identity {
    cluster_id: String,
    /// The response to a request that only the advertised broker can serve.
    error_code: i16,
    error_message: String,
}

pub fn identify(connection: &mut Connection, broker: i32) -> io::Result<Identity> {
    let cluster_id = metadata::cluster_id(&metadata::fetch(connection, &Scope::BrokersOnly)?);
    let mut identity = Identity { cluster_id, error_code: 0, error_message: String::new() };
    if connection.version::<DescribeConfigsRequest>(configs::VERSIONS).is_ok()
        && let Some(result) =
            connection.call(&configs::of_broker(broker, "broker.id"), configs::VERSIONS)?.results.pop()
    {
        identity.error_code = result.error_code;
        identity.error_message = result.error_message.unwrap_or_default().to_string();
    }
    Ok(identity)
}

/// `cluster` is the bootstrap broker's metadata.
pub fn check(cluster: &MetadataResponse, (broker, address): &(i32, String), found: &Identity) -> Result<(), Cause> {
    let cluster_id = metadata::cluster_id(cluster);
    if found.cluster_id != cluster_id && !found.cluster_id.is_empty() && !cluster_id.is_empty() {
        return Err(misdirected(*broker, address, &format!("which leads to another cluster, {}", found.cluster_id)));
    }
    if let Some(rest) = found.error_message.strip_prefix(WRONG_BROKER) {
        let actual: String = rest.chars().take_while(char::is_ascii_digit).collect();
        return Err(misdirected(*broker, address, &format!("which leads to broker {actual}")));
    }
    // A gateway may serve every broker at one address, so a shared address counts only where Kafka will not say more.
    let shares_address = |(other, other_address): &(i32, String)| other != broker && other_address == address;
    if found.error_code == ResponseError::ClusterAuthorizationFailed.code()
        && let Some((other, _)) = metadata::brokers(cluster).into_iter().find(shares_address)
    {
        return Err(misdirected(*broker, address, &format!("and so does broker {other}")));
    }
    Ok(())
}

/// Needs no ACL on the cluster: it looks for a partition that is served at another address than its leader's.
pub fn check_leaders(pool: &BrokerPool, topic: &str, deadline: Instant) -> Result<Option<Cause>, Error> {
    let leaders = || -> Result<_, Error> {
        let response = pool.metadata(Scope::Topic(topic_name(topic)), deadline)?;
        Ok((metadata::brokers(&response), metadata::replicas(&only(response.topics)?)))
    };
    let (brokers, partitions) = leaders()?;
    let numbers: Vec<_> = partitions.iter().map(|replicas| replicas.partition).collect();
    let jobs = brokers.iter().map(|(_, address)| {
        let request = topics::list_offsets_request(topic, &numbers, OffsetSpec::Earliest);
        (address.clone(), move |connection: &mut Connection| connection.call(&request, topics::LIST_OFFSETS_VERSIONS))
    });
    let responses = pool.on_each(jobs, deadline);
    let (_, afterwards) = leaders()?;
    for ((broker, address), response) in brokers.iter().zip(responses) {
        let results = response.into_iter().flat_map(|response| response.topics).flat_map(|topic| topic.partitions);
        for index in results.filter(|result| result.error_code == 0).map(|result| result.partition_index as usize) {
            if let (Some(before), Some(after)) = (partitions.get(index), afterwards.get(index))
                && before.leader == after.leader
                && ![*broker, -1].contains(&before.leader)
            {
                return Ok(Some(misdirected(*broker, address, &format!("which leads to broker {}", before.leader))));
            }
        }
    }
    Ok(None)
}

fn misdirected(broker: i32, address: &str, problem: &str) -> Cause {
    Reason::AdvertisedListenerUnreachable.because(format!(
        "broker {broker} advertises {address}, {problem}: each broker needs an address of its own, so fix \
         advertised.listeners, or the proxy or port-forward in front of the brokers"
    ))
}
