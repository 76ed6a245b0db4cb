//! Requests about topics. Changes go to the controller, and ListOffsets to each partition's leader.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Instant};

use kafka_protocol::messages::{
    BrokerId, CreateTopicsRequest, DeleteTopicsRequest, ListOffsetsRequest,
    create_topics_request::{CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig},
    list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic},
};

use super::pool::{BrokerPool, check_with_message, only, remaining, transient};
use crate::{
    kafka::{
        clients::NewTopic,
        codes::check_code,
        native::{
            connection::Connection,
            metadata::{self, Scope, topic_name},
        },
        types::{Error, ErrorKind, OffsetSpec, PartitionFacts, TopicFacts},
    },
    plan::acls::AclOperation,
};

/// As a replication factor.
const CLUSTER_DEFAULT: i16 = -1;

/// The bits of `topic_authorized_operations`, which are numbered by the operations' codes in the protocol.
const ALL_OPERATIONS_BIT: i32 = 1 << 2;
const OPERATION_BITS: [(AclOperation, i32); 2] = [(AclOperation::Read, 1 << 3), (AclOperation::Write, 1 << 4)];

pub const LIST_OFFSETS_VERSIONS: RangeInclusive<i16> = 2..=7;
/// The replica id with which only a leader responds to ListOffsets, and only up to the high watermark.
const CONSUMER_REPLICA_ID: BrokerId = BrokerId(-1);
const LATEST_TIMESTAMP: i64 = -1;
const EARLIEST_TIMESTAMP: i64 = -2;

pub fn describe(pool: &BrokerPool, topic: &str, deadline: Instant) -> Result<TopicFacts, Error> {
    let (source, response) = pool.metadata_and_source(Scope::TopicWithAcls(topic_name(topic)), deadline)?;
    let brokers = metadata::brokers(&response);
    let topic = only(response.topics)?;
    check_code(topic.error_code)?;
    let partitions = metadata::replicas(&topic).into_iter().map(|replicas| PartitionFacts {
        leader: (replicas.leader >= 0).then_some(replicas.leader),
        replicas: replicas.all,
        in_sync: replicas.in_sync,
    });
    Ok(TopicFacts {
        id: topic.topic_id.to_string(),
        partitions: partitions.collect(),
        denied: denied_operations(topic.topic_authorized_operations),
        brokers: brokers.iter().map(|(id, _)| *id).collect(),
        described_by: brokers.iter().find(|(_, address)| *address == source).map(|(id, _)| *id),
        leader_epochs: topic.partitions.iter().map(|partition| partition.leader_epoch.max(0) as u64).sum(),
    })
}

/// A broker that does not report authorized operations sends a negative number or zero.
pub(super) fn denied_operations(authorized: i32) -> Vec<AclOperation> {
    if authorized <= 0 || authorized & ALL_OPERATIONS_BIT != 0 {
        return Vec::new();
    }
    OPERATION_BITS.into_iter().filter(|(_, bit)| authorized & bit == 0).map(|(operation, _)| operation).collect()
}

pub fn create(pool: &BrokerPool, topic: &NewTopic, deadline: Instant) -> Result<(), Error> {
    let replication_factor = topic.replication_factor.map_or(Ok(CLUSTER_DEFAULT), TryInto::try_into);
    let (Ok(partitions), Ok(replication_factor)) = (topic.partitions.try_into(), replication_factor) else {
        return Err(Error::new(ErrorKind::Rejected, "the number of partitions or replicas is too large for Kafka"));
    };
    let configs = topic.config.iter().map(|(name, value)| {
        CreatableTopicConfig::default().with_name(name.clone().into()).with_value(Some(value.clone().into()))
    });
    let assignments = (0..).zip(topic.replicas).map(|(partition, brokers)| {
        CreatableReplicaAssignment::default()
            .with_partition_index(partition)
            .with_broker_ids(brokers.iter().copied().map(BrokerId).collect())
    });
    // Kafka takes either the replicas or their numbers.
    let (partitions, replication_factor) =
        if topic.replicas.is_empty() { (partitions, replication_factor) } else { (-1, CLUSTER_DEFAULT) };
    let creatable = CreatableTopic::default()
        .with_assignments(assignments.collect())
        .with_name(topic_name(topic.name))
        .with_num_partitions(partitions)
        .with_replication_factor(replication_factor)
        .with_configs(configs.collect());
    let request = CreateTopicsRequest::default().with_topics(vec![creatable]).with_validate_only(topic.validate_only);
    let response = pool.on_broker(controller(pool, deadline)?, deadline, move |connection| {
        connection.call(&request.with_timeout_ms(timeout_ms(deadline)), 2..=7)
    })?;
    let result = only(response.topics)?;
    check_with_message(pool, result.error_code, result.error_message)
}

pub fn delete(pool: &BrokerPool, topic: &str, deadline: Instant) -> Result<(), Error> {
    let request = DeleteTopicsRequest::default().with_topic_names(vec![topic_name(topic)]);
    let response = pool.on_broker(controller(pool, deadline)?, deadline, move |connection| {
        connection.call(&request.with_timeout_ms(timeout_ms(deadline)), 1..=5)
    })?;
    let result = only(response.responses)?;
    check_with_message(pool, result.error_code, result.error_message)
}

/// Under KRaft, metadata names a random broker as the controller, and that broker forwards the request.
pub fn controller(pool: &BrokerPool, deadline: Instant) -> Result<String, Error> {
    let response = pool.metadata(Scope::BrokersOnly, deadline)?;
    let controller = metadata::brokers(&response).into_iter().find(|(id, _)| *id == response.controller_id.0);
    controller.map(|(_, address)| address).ok_or_else(|| transient("the cluster has no controller"))
}

/// With a timeout of zero, a controller would respond before it has acted.
pub fn timeout_ms(deadline: Instant) -> i32 {
    remaining(deadline).as_millis().clamp(1, i32::MAX as u128) as i32
}

pub fn offsets(
    pool: &BrokerPool,
    topic: &str,
    partitions: &[i32],
    spec: OffsetSpec,
    deadline: Instant,
) -> Result<Vec<i64>, Error> {
    let jobs = group_by_leader(pool, topic, partitions, deadline)?.into_iter().map(|(address, partitions)| {
        let request = list_offsets_request(topic, &partitions, spec);
        (address, move |connection: &mut Connection| connection.call(&request, LIST_OFFSETS_VERSIONS))
    });
    let mut offsets = BTreeMap::new();
    for response in pool.on_each(jobs, deadline) {
        for result in response?.topics.iter().flat_map(|topic| &topic.partitions) {
            let partition = result.partition_index;
            check_code(result.error_code)
                .map_err(|error| Error::new(error.kind, format!("partition {partition}: {error}")))?;
            offsets.insert(partition, result.offset);
        }
    }
    // Just after an election, a leader can respond with a negative offset and no error.
    let offset_of = |partition| match offsets.get(partition) {
        Some(&offset) if offset >= 0 => Ok(offset),
        _ => Err(transient(format!("the leader of partition {partition} gave no offset"))),
    };
    partitions.iter().map(offset_of).collect()
}

/// The partitions, by the address of their current leader.
fn group_by_leader(
    pool: &BrokerPool,
    topic: &str,
    partitions: &[i32],
    deadline: Instant,
) -> Result<BTreeMap<String, Vec<i32>>, Error> {
    let response = pool.metadata(Scope::Topic(topic_name(topic)), deadline)?;
    let addresses = BTreeMap::from_iter(metadata::brokers(&response));
    let topic = only(response.topics)?;
    check_code(topic.error_code)?;
    let leaders: BTreeMap<_, _> =
        topic.partitions.iter().map(|partition| (partition.partition_index, partition.leader_id.0)).collect();
    let mut by_leader = BTreeMap::<_, Vec<_>>::new();
    for &partition in partitions {
        let Some(leader) = leaders.get(&partition) else {
            return Err(Error::new(ErrorKind::NotFound, format!("partition {partition} does not exist")));
        };
        let address = addresses.get(leader).ok_or_else(|| transient(format!("partition {partition} has no leader")))?;
        by_leader.entry(address.clone()).or_default().push(partition);
    }
    Ok(by_leader)
}

pub fn list_offsets_request(topic: &str, partitions: &[i32], spec: OffsetSpec) -> ListOffsetsRequest {
    let timestamp = if spec == OffsetSpec::Earliest { EARLIEST_TIMESTAMP } else { LATEST_TIMESTAMP };
    let is_read_committed = spec == OffsetSpec::LastStable;
    let partitions = partitions
        .iter()
        .map(|&partition| ListOffsetsPartition::default().with_partition_index(partition).with_timestamp(timestamp));
    let topic = ListOffsetsTopic::default().with_name(topic_name(topic)).with_partitions(partitions.collect());
    ListOffsetsRequest::default()
        .with_replica_id(CONSUMER_REPLICA_ID)
        .with_isolation_level(is_read_committed.into())
        .with_topics(vec![topic])
}
