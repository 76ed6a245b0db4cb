//! Requests for metadata, and what their responses say about brokers and replicas.

use std::{io, ops::RangeInclusive};

use kafka_protocol::messages::{
    BrokerId, MetadataRequest, MetadataResponse, TopicName,
    metadata_request::MetadataRequestTopic,
    metadata_response::{MetadataResponsePartition, MetadataResponseTopic},
};

use super::connection::Connection;
use crate::{
    check::metadata::{Layout, Replicas, TopicLayout},
    kafka::socket,
};

/// Before version 4, a request for a topic's metadata may create the topic.
const VERSIONS: RangeInclusive<i16> = 4..=12;
const FIRST_VERSION_WITH_AUTHORIZED_OPERATIONS: i16 = 8;

#[derive(Clone)]
pub enum Scope {
    BrokersOnly,
    Topic(TopicName),
    /// Also asks which operations the ACLs allow, if the broker can tell.
    TopicWithAcls(TopicName),
    AllTopics,
}

pub fn fetch(connection: &mut Connection, scope: &Scope) -> io::Result<MetadataResponse> {
    let topics = match scope {
        Scope::BrokersOnly => Some(Vec::new()),
        Scope::Topic(name) | Scope::TopicWithAcls(name) => {
            Some(vec![MetadataRequestTopic::default().with_name(Some(name.clone()))])
        }
        Scope::AllTopics => None,
    };
    let includes_acls = matches!(scope, Scope::TopicWithAcls(_))
        && connection.version::<MetadataRequest>(VERSIONS)? >= FIRST_VERSION_WITH_AUTHORIZED_OPERATIONS;
    let request = MetadataRequest::default()
        .with_topics(topics)
        .with_allow_auto_topic_creation(false)
        .with_include_topic_authorized_operations(includes_acls);
    connection.call(&request, VERSIONS)
}

pub fn topic_name(name: &str) -> TopicName {
    TopicName(name.to_owned().into())
}

pub fn name_of(topic: &MetadataResponseTopic) -> String {
    topic.name.as_ref().map(|name| name.to_string()).unwrap_or_default()
}

/// Each live broker's id and advertised address.
pub fn brokers(metadata: &MetadataResponse) -> Vec<(i32, String)> {
    metadata.brokers.iter().map(|broker| (broker.node_id.0, socket::address(&broker.host, broker.port))).collect()
}

pub fn cluster_id(metadata: &MetadataResponse) -> String {
    metadata.cluster_id.as_ref().map(ToString::to_string).unwrap_or_default()
}

/// The result has no voters and no `min.insync.replicas`, since metadata does not show them.
pub fn layout(metadata: &MetadataResponse) -> Layout {
    let brokers = metadata
        .brokers
        .iter()
        .map(|broker| (broker.node_id.0, (broker.host.to_string(), broker.rack.as_ref().map(ToString::to_string))));
    let topics = metadata.topics.iter().map(|topic| TopicLayout {
        name: name_of(topic),
        min_isr: 0,
        partitions: replicas(topic),
    });
    Layout { cluster_id: cluster_id(metadata), brokers: brokers.collect(), topics: topics.collect(), voters: None }
}

/// In the order of the partitions' numbers.
pub fn replicas(topic: &MetadataResponseTopic) -> Vec<Replicas> {
    let ids = |brokers: &[BrokerId]| brokers.iter().map(|broker| broker.0).collect();
    let of_partition = |partition: &MetadataResponsePartition| Replicas {
        partition: partition.partition_index,
        leader: partition.leader_id.0,
        all: ids(&partition.replica_nodes),
        in_sync: ids(&partition.isr_nodes),
    };
    let mut partitions: Vec<_> = topic.partitions.iter().map(of_partition).collect();
    partitions.sort_by_key(|replicas| replicas.partition);
    partitions
}
