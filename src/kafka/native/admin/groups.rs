//! Requests about consumer groups. Those about one group go to its coordinator.

use std::{collections::BTreeSet, io, time::Instant};

use bytes::{Buf, Bytes};
use kafka_protocol::{
    ResponseError,
    messages::{
        ConsumerGroupDescribeRequest, ConsumerProtocolAssignment, DeleteGroupsRequest, DescribeGroupsRequest,
        FindCoordinatorRequest, GroupId, ListGroupsRequest, OffsetCommitRequest, OffsetFetchRequest, TopicName,
        offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic},
        offset_fetch_request::OffsetFetchRequestTopic,
    },
    protocol::Decodable,
};

use super::pool::{BrokerPool, Job, check_with_message, only};
use crate::api::Coordinator;
use crate::kafka::{
    codes::check_code,
    native::{
        connection::Connection,
        metadata::{self, Scope},
    },
    socket,
    types::{COMMIT_METADATA, CommittedOffset, Error, ErrorKind, GroupFacts, MemberFacts},
};

/// The protocol types of consumer groups. A group that has only ever had offsets committed has an empty one.
const CONSUMER_PROTOCOL_TYPES: [&str; 2] = ["consumer", ""];
/// The name of a group's state, under either protocol.
const STABLE: &str = "Stable";
/// Null topics, which stand for all topics, need version 2.
const OFFSET_FETCH_VERSIONS: std::ops::RangeInclusive<i16> = 2..=7;
const FIRST_VERSION_WITH_REQUIRE_STABLE: i16 = 7;

/// Each broker lists the groups that it coordinates. This fails only if no broker does.
pub fn list(pool: &BrokerPool, deadline: Instant) -> Result<Vec<String>, Error> {
    let brokers = metadata::brokers(&pool.metadata(Scope::BrokersOnly, deadline)?);
    let job = |connection: &mut Connection| connection.call(&ListGroupsRequest::default(), 0..=5);
    let mut responses = Vec::new();
    let mut last_error = None;
    for result in pool.on_each(brokers.into_iter().map(|(_, address)| (address, job)), deadline) {
        match result.and_then(|response| check_code(response.error_code).map(|()| response)) {
            Ok(response) => responses.push(response),
            Err(error) => last_error = Some(error),
        }
    }
    if let Some(error) = last_error
        && responses.is_empty()
    {
        return Err(error);
    }
    let names: BTreeSet<_> = responses
        .iter()
        .flat_map(|response| &response.groups)
        .filter(|group| CONSUMER_PROTOCOL_TYPES.contains(&group.protocol_type.as_str()))
        .map(|group| group.group_id.to_string())
        .collect();
    Ok(names.into_iter().collect())
}

/// A group's error code, and what is known of the group.
type Description = (i16, GroupFacts);

pub fn describe(pool: &BrokerPool, group: &str, deadline: Instant) -> Result<GroupFacts, Error> {
    let id = group_id(group);
    let descriptions =
        on_coordinator(pool, group, deadline, move |connection| {
            match describe_consumer_protocol_group(connection, &id)? {
                Some(description) => Ok(vec![description]),
                None => describe_classic_group(connection, &id),
            }
        })?;
    let (code, facts) = only(descriptions)?;
    match check_code(code) {
        Ok(()) => Ok(facts),
        Err(error) if error.kind == ErrorKind::NotFound => Ok(GroupFacts::default()),
        Err(error) => Err(error),
    }
}

/// DescribeGroups shows no members for a group with `group.protocol=consumer`, so this request comes first. `None` if
/// the broker has no such group.
fn describe_consumer_protocol_group(connection: &mut Connection, id: &GroupId) -> io::Result<Option<Description>> {
    if connection.version::<ConsumerGroupDescribeRequest>(0..=1).is_err() {
        return Ok(None);
    }
    let response = connection.call(&ConsumerGroupDescribeRequest::default().with_group_ids(vec![id.clone()]), 0..=1)?;
    let Some(group) = response.groups.first() else { return Ok(None) };
    let members = group.members.iter().map(|member| MemberFacts {
        id: member.member_id.to_string(),
        client_id: member.client_id.to_string(),
        instance_id: member.instance_id.as_ref().map(ToString::to_string),
        partitions: member.assignment.topic_partitions.iter().flat_map(|topic| topic.partitions.clone()).collect(),
    });
    let facts = GroupFacts { is_stable: group.group_state.as_str() == STABLE, members: members.collect() };
    Ok(match ResponseError::try_from_code(group.error_code) {
        Some(ResponseError::GroupIdNotFound | ResponseError::UnsupportedVersion) => None,
        _ => Some((group.error_code, facts)),
    })
}

fn describe_classic_group(connection: &mut Connection, id: &GroupId) -> io::Result<Vec<Description>> {
    let response = connection.call(&DescribeGroupsRequest::default().with_groups(vec![id.clone()]), 0..=5)?;
    let descriptions = response.groups.iter().map(|group| {
        let members = group.members.iter().map(|member| MemberFacts {
            id: member.member_id.to_string(),
            client_id: member.client_id.to_string(),
            instance_id: member.group_instance_id.as_ref().map(ToString::to_string),
            partitions: assigned_partitions(member.member_assignment.clone()).unwrap_or_default(),
        });
        (group.error_code, GroupFacts { is_stable: group.group_state.as_str() == STABLE, members: members.collect() })
    });
    Ok(descriptions.collect())
}

/// `None` if the bytes are no consumer's assignment. During a rebalance they are empty.
fn assigned_partitions(mut assignment: Bytes) -> Option<Vec<i32>> {
    // Every version begins with the fields of version 0.
    let _version = assignment.try_get_i16().ok()?;
    let topics = ConsumerProtocolAssignment::decode(&mut assignment, 0).ok()?.assigned_partitions;
    Some(topics.into_iter().flat_map(|topic| topic.partitions).collect())
}

pub fn offsets(
    pool: &BrokerPool,
    group: &str,
    partitions: Option<(&str, &[i32])>,
    deadline: Instant,
) -> Result<Vec<CommittedOffset>, Error> {
    let topics = partitions.map(|(topic, partitions)| {
        let topic = OffsetFetchRequestTopic::default().with_name(TopicName(topic.to_owned().into()));
        vec![topic.with_partition_indexes(partitions.to_vec())]
    });
    let request = OffsetFetchRequest::default().with_group_id(group_id(group)).with_topics(topics);
    let response = on_coordinator(pool, group, deadline, move |connection| {
        let version = connection.version::<OffsetFetchRequest>(OFFSET_FETCH_VERSIONS)?;
        connection.call(&request.with_require_stable(version >= FIRST_VERSION_WITH_REQUIRE_STABLE), version..=version)
    })?;
    // For a group that does not exist, Apache Kafka returns no offsets, and kfake returns this error.
    if response.error_code == ResponseError::GroupIdNotFound.code() {
        return Ok(Vec::new());
    }
    check_code(response.error_code)?;
    let mut offsets = Vec::new();
    for topic in &response.topics {
        for partition in &topic.partitions {
            check_code(partition.error_code)?;
            offsets.push(CommittedOffset {
                topic: topic.name.to_string(),
                partition: partition.partition_index,
                offset: partition.committed_offset,
                marked: partition.metadata.as_deref() == Some(COMMIT_METADATA),
            });
        }
    }
    // A partition that was asked for by number has the offset -1 if nothing is committed.
    offsets.retain(|committed| committed.offset >= 0);
    Ok(offsets)
}

pub fn commit(
    pool: &BrokerPool,
    group: &str,
    topic: &str,
    offsets: &[(i32, i64)],
    deadline: Instant,
) -> Result<(), Error> {
    let partitions = offsets.iter().map(|&(partition, offset)| {
        OffsetCommitRequestPartition::default()
            .with_partition_index(partition)
            .with_committed_offset(offset)
            .with_committed_metadata(Some(COMMIT_METADATA.into()))
    });
    let topic = OffsetCommitRequestTopic::default()
        .with_name(metadata::topic_name(topic))
        .with_partitions(partitions.collect());
    let request = OffsetCommitRequest::default().with_group_id(group_id(group)).with_topics(vec![topic]);
    let response = on_coordinator(pool, group, deadline, move |connection| connection.call(&request, 2..=8))?;
    only(response.topics)?.partitions.iter().try_for_each(|partition| check_code(partition.error_code))
}

pub fn delete(pool: &BrokerPool, group: &str, deadline: Instant) -> Result<(), Error> {
    let request = DeleteGroupsRequest::default().with_groups_names(vec![group_id(group)]);
    let response = on_coordinator(pool, group, deadline, move |connection| connection.call(&request, 0..=2))?;
    check_code(only(response.results)?.error_code)
}

fn on_coordinator<T: Send + 'static>(
    pool: &BrokerPool,
    group: &str,
    deadline: Instant,
    job: impl Job<T>,
) -> Result<T, Error> {
    pool.on_broker(find_coordinator(pool, Coordinator::Group, group, deadline)??, deadline, job)
}

/// The coordinator's address. The outer error is the connection's, and the inner one the broker's.
pub fn find_coordinator(
    pool: &BrokerPool,
    kind: Coordinator,
    key: &str,
    deadline: Instant,
) -> Result<Result<String, Error>, Error> {
    let key_type = i8::from(kind == Coordinator::Transaction);
    let request = FindCoordinatorRequest::default().with_key(key.to_owned().into()).with_key_type(key_type);
    let found = pool.on_any_broker(deadline, move |connection| connection.call(&request, key_type.into()..=3))?;
    let checked = check_with_message(pool, found.error_code, found.error_message);
    Ok(checked.map(|()| socket::address(&found.host, found.port)))
}

fn group_id(name: &str) -> GroupId {
    GroupId(name.to_owned().into())
}
