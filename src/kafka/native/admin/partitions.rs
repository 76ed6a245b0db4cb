//! Requests that change a topic's partitions: their number, their replicas and their leaders. All go to the
//! controller, since under ZooKeeper no other broker serves them.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Instant};

use kafka_protocol::{
    ResponseError,
    messages::{
        AlterPartitionReassignmentsRequest, BrokerId, CreatePartitionsRequest, ElectLeadersRequest,
        ListPartitionReassignmentsRequest,
        alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic},
        create_partitions_request::CreatePartitionsTopic,
        elect_leaders_request::TopicPartitions,
    },
    protocol::{Request, StrBytes},
};

use super::{
    pool::{BrokerPool, check_with_message, only},
    topics::{controller, timeout_ms},
};
use crate::kafka::{
    native::metadata::topic_name,
    types::{Error, ErrorKind, Reassignment},
};

pub const PREFERRED_ELECTION: i8 = 0;
pub const UNCLEAN_ELECTION: i8 = 1;

/// A partition's number, error code and error message.
type PartitionResult = (i32, i16, Option<StrBytes>);

pub fn create(pool: &BrokerPool, topic: &str, total: u32, deadline: Instant) -> Result<(), Error> {
    let Ok(total) = total.try_into() else {
        return Err(Error::new(ErrorKind::Rejected, "the number of partitions is too large for Kafka"));
    };
    let topic = CreatePartitionsTopic::default().with_name(topic_name(topic)).with_count(total).with_assignments(None);
    let request = CreatePartitionsRequest::default().with_topics(vec![topic]).with_timeout_ms(timeout_ms(deadline));
    let result = only(call(pool, request, 0..=3, deadline)?.results)?;
    check(pool, result.error_code, result.error_message)
}

pub fn reassign(
    pool: &BrokerPool,
    topic: &str,
    replicas: &BTreeMap<i32, Vec<i32>>,
    deadline: Instant,
) -> Result<(), Error> {
    let targets = replicas.iter().map(|(&partition, brokers)| {
        let brokers = brokers.iter().copied().map(BrokerId).collect();
        ReassignablePartition::default().with_partition_index(partition).with_replicas(Some(brokers))
    });
    alter_reassignments(pool, topic, targets.collect(), deadline)
}

pub fn cancel_reassignments(
    pool: &BrokerPool,
    topic: &str,
    partitions: &[i32],
    deadline: Instant,
) -> Result<(), Error> {
    let cancel = |&partition| ReassignablePartition::default().with_partition_index(partition).with_replicas(None);
    alter_reassignments(pool, topic, partitions.iter().map(cancel).collect(), deadline)
}

fn alter_reassignments(
    pool: &BrokerPool,
    topic: &str,
    partitions: Vec<ReassignablePartition>,
    deadline: Instant,
) -> Result<(), Error> {
    let topic = ReassignableTopic::default().with_name(topic_name(topic)).with_partitions(partitions);
    let request =
        AlterPartitionReassignmentsRequest::default().with_topics(vec![topic]).with_timeout_ms(timeout_ms(deadline));
    let response = call(pool, request, 0..=0, deadline)?;
    check(pool, response.error_code, response.error_message)?;
    let results = response.responses.into_iter().flat_map(|topic| topic.partitions);
    let results = results.map(|result| (result.partition_index, result.error_code, result.error_message));
    check_each(pool, results, ResponseError::NoReassignmentInProgress)
}

pub fn reassignments(pool: &BrokerPool, deadline: Instant) -> Result<Vec<Reassignment>, Error> {
    let request = ListPartitionReassignmentsRequest::default().with_topics(None).with_timeout_ms(timeout_ms(deadline));
    let response = call(pool, request, 0..=0, deadline)?;
    check(pool, response.error_code, response.error_message)?;
    let ids = |brokers: &[BrokerId]| brokers.iter().map(|broker| broker.0).collect();
    let mut pending = Vec::new();
    for topic in &response.topics {
        pending.extend(topic.partitions.iter().map(|partition| Reassignment {
            topic: topic.name.to_string(),
            partition: partition.partition_index,
            adding: ids(&partition.adding_replicas),
            removing: ids(&partition.removing_replicas),
        }));
    }
    Ok(pending)
}

pub fn elect_leaders(
    pool: &BrokerPool,
    election_type: i8,
    topic: &str,
    partitions: &[i32],
    deadline: Instant,
) -> Result<(), Error> {
    // With no list of topics, the election would be for every partition in the cluster.
    let topic = TopicPartitions::default().with_topic(topic_name(topic)).with_partitions(partitions.to_vec());
    let request = ElectLeadersRequest::default()
        .with_election_type(election_type)
        .with_topic_partitions(Some(vec![topic]))
        .with_timeout_ms(timeout_ms(deadline));
    let response = call(pool, request, 0..=2, deadline)?;
    let results = response.replica_election_results.into_iter().flat_map(|topic| topic.partition_result);
    // Only the partitions' results have messages.
    let results = results.map(|result| (result.partition_id, result.error_code, result.error_message));
    check_each(pool, results, ResponseError::ElectionNotNeeded)?;
    check(pool, response.error_code, None)
}

/// A controller that does not offer the request rejects it.
fn call<R>(
    pool: &BrokerPool,
    request: R,
    versions: RangeInclusive<i16>,
    deadline: Instant,
) -> Result<R::Response, Error>
where
    R: Request<Response: Send> + Send + 'static,
{
    pool.on_broker(controller(pool, deadline)?, deadline, move |connection| {
        if let Err(unsupported) = connection.version::<R>(versions.clone()) {
            return Ok(Err(Error::new(ErrorKind::Rejected, unsupported.to_string())));
        }
        connection.call(&request, versions).map(Ok)
    })?
}

/// A proxy may offer a request, and then respond that it does not support it.
fn check(pool: &BrokerPool, code: i16, message: Option<StrBytes>) -> Result<(), Error> {
    check_with_message(pool, code, message).map_err(|error| {
        if code == ResponseError::UnsupportedVersion.code() {
            Error::new(ErrorKind::Rejected, error.text)
        } else {
            error
        }
    })
}

/// Returns the first final error, or else the first error. `already_done` is no error.
fn check_each(
    pool: &BrokerPool,
    results: impl Iterator<Item = PartitionResult>,
    already_done: ResponseError,
) -> Result<(), Error> {
    let errors =
        results.filter(|(_, code, _)| *code != already_done.code()).filter_map(|(partition, code, message)| {
            let error = check(pool, code, message).err()?;
            Some(Error::new(error.kind, format!("partition {partition}: {error}")))
        });
    errors.min_by_key(|error| !error.is_final()).map_or(Ok(()), Err)
}
