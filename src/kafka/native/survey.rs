//! Questions to one chosen broker, which librdkafka cannot ask.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

use kafka_protocol::messages::{
    BrokerId, DescribeClusterRequest, DescribeConfigsRequest, DescribeProducersRequest, DescribeQuorumRequest,
    DescribeTransactionsRequest, FindCoordinatorRequest, ListPartitionReassignmentsRequest, MetadataRequest,
    MetadataResponse, TopicName, TransactionalId,
    describe_configs_request::DescribeConfigsResource,
    describe_producers_request::TopicRequest,
    describe_quorum_request::{PartitionData, TopicData},
};

use super::{connection::Connection, malformed};
use crate::{
    api::{Coordinator, properties::CLIENT_ID},
    check::hanging::{CoordinatorState, OpenTransaction},
    check::metadata::{Layout, Replicas, TopicLayout},
    kafka::{BrokerAdmin, access::Credentials, address, librdkafka::check_code},
};

const TOPIC_RESOURCE: i8 = 2;
/// A controller that last had all of the log longer ago than this is behind.
const VOTER_LAG_MS: i64 = 3_000;

pub struct BrokerClient(Connection);

impl BrokerClient {
    pub fn open(access: &Credentials, address: &str) -> io::Result<Self> {
        Connection::open(access, address, CLIENT_ID.into()).map(Self)
    }

    /// Each one's id and advertised address.
    pub fn brokers(&mut self) -> io::Result<Vec<(i32, String)>> {
        let metadata = self.0.call(&MetadataRequest::default().with_topics(Some(Vec::new())), 4..=12)?;
        Ok(addresses(&metadata))
    }

    /// The brokers, also with their addresses, and every partition. It has no voters and no minimums yet.
    pub fn layout(&mut self) -> io::Result<(Layout, Vec<(i32, String)>)> {
        let metadata = self.0.call(&MetadataRequest::default().with_topics(None), 4..=12)?;
        let ids = |ids: &[BrokerId]| ids.iter().map(|id| id.0).collect();
        let topics = metadata.topics.iter().map(|topic| {
            let name = topic.name.as_ref().map(|name| name.to_string()).unwrap_or_default();
            answered(&format!("topic {name}"), topic.error_code)?;
            let partitions = topic.partitions.iter().map(|it| Replicas {
                partition: it.partition_index,
                leader: it.leader_id.0,
                all: ids(&it.replica_nodes),
                in_sync: ids(&it.isr_nodes),
            });
            Ok(TopicLayout { name, min_isr: 0, partitions: partitions.collect() })
        });
        let brokers = metadata
            .brokers
            .iter()
            .map(|it| (it.node_id.0, (it.host.to_string(), it.rack.as_ref().map(ToString::to_string))));
        let layout = Layout {
            cluster_id: metadata.cluster_id.as_ref().map(ToString::to_string).unwrap_or_default(),
            brokers: brokers.collect(),
            topics: topics.collect::<io::Result<_>>()?,
            voters: Vec::new(),
        };
        Ok((layout, addresses(&metadata)))
    }

    /// The value in force, which may be the cluster's default.
    pub fn min_isr<'a>(&mut self, topics: impl Iterator<Item = &'a String>) -> io::Result<BTreeMap<String, usize>> {
        let resource = |topic: &String| {
            let resource = DescribeConfigsResource::default().with_resource_type(TOPIC_RESOURCE);
            resource
                .with_resource_name(topic.clone().into())
                .with_configuration_keys(Some(vec!["min.insync.replicas".into()]))
        };
        let answer =
            self.0.call(&DescribeConfigsRequest::default().with_resources(topics.map(resource).collect()), 1..=4)?;
        let minimums = answer.results.iter().map(|it| {
            let what = format!("min.insync.replicas of {}", it.resource_name.as_str());
            answered(&what, it.error_code)?;
            let value = it.configs.first().and_then(|config| config.value.as_ref()?.parse().ok());
            Ok((it.resource_name.to_string(), value.ok_or_else(|| malformed(format!("{what} is not given")))?))
        });
        minimums.collect()
    }

    /// The controllers, each with whether it keeps up. The times are all their leader's.
    pub fn voters(&mut self) -> io::Result<Vec<(i32, bool)>> {
        let log = TopicData::default()
            .with_topic_name(TopicName("__cluster_metadata".into()))
            .with_partitions(vec![PartitionData::default()]);
        let answer = self.0.call(&DescribeQuorumRequest::default().with_topics(vec![log]), 1..=1)?;
        answered("the quorum", answer.error_code)?;
        let quorum = answer
            .topics
            .first()
            .and_then(|it| it.partitions.first())
            .ok_or_else(|| malformed("no quorum is given"))?;
        answered("the quorum", quorum.error_code)?;
        let now = quorum.current_voters.iter().map(|it| it.last_caught_up_timestamp).max().unwrap_or_default();
        Ok(quorum
            .current_voters
            .iter()
            .map(|it| (it.replica_id.0, now - it.last_caught_up_timestamp < VOTER_LAG_MS))
            .collect())
    }

    pub fn coordinator(&mut self, kind: Coordinator, key: &str) -> io::Result<Option<i32>> {
        let request = FindCoordinatorRequest::default().with_key(key.to_owned().into());
        let answer = self.0.call(&request.with_key_type((kind == Coordinator::Transaction).into()), 1..=3)?;
        Ok((answer.error_code == 0).then_some(answer.node_id.0))
    }
}

impl BrokerAdmin for BrokerClient {
    fn fenced_brokers(&mut self) -> io::Result<BTreeSet<i32>> {
        if self.0.version::<DescribeClusterRequest>(2..=2).is_err() {
            return Ok(BTreeSet::new());
        }
        let response = self.0.call(&DescribeClusterRequest::default().with_include_fenced_brokers(true), 2..=2)?;
        Ok(response.brokers.iter().filter(|broker| broker.is_fenced).map(|broker| broker.broker_id.0).collect())
    }

    fn adding_replicas(&mut self) -> io::Result<BTreeSet<(String, i32, i32)>> {
        let response = self.0.call(&ListPartitionReassignmentsRequest::default().with_topics(None), 0..=0)?;
        answered("the reassignments", response.error_code)?;
        let mut adding = BTreeSet::new();
        for topic in &response.topics {
            for partition in &topic.partitions {
                let replica = |broker: &BrokerId| (topic.name.to_string(), partition.partition_index, broker.0);
                adding.extend(partition.adding_replicas.iter().map(replica));
            }
        }
        Ok(adding)
    }

    fn open_transactions(&mut self, topic: &str, partitions: &[i32]) -> io::Result<Vec<OpenTransaction>> {
        let topic = TopicRequest::default()
            .with_name(TopicName(topic.to_owned().into()))
            .with_partition_indexes(partitions.to_vec());
        let response = self.0.call(&DescribeProducersRequest::default().with_topics(vec![topic]), 0..=0)?;
        let mut open = Vec::new();
        for partition in response.topics.iter().flat_map(|topic| &topic.partitions) {
            let producers = partition.active_producers.iter().filter(|producer| producer.current_txn_start_offset >= 0);
            open.extend(producers.map(|producer| OpenTransaction {
                partition: partition.partition_index,
                producer_id: producer.producer_id.0,
                first_offset: producer.current_txn_start_offset,
            }));
        }
        Ok(open)
    }

    fn transaction_states(&mut self, ids: &[String]) -> io::Result<Vec<CoordinatorState>> {
        let ids = ids.iter().map(|id| TransactionalId(id.clone().into())).collect();
        let response = self.0.call(&DescribeTransactionsRequest::default().with_transactional_ids(ids), 0..=0)?;
        let known = response.transaction_states.iter().filter(|found| found.error_code == 0);
        let states = known.map(|found| CoordinatorState {
            transactional_id: found.transactional_id.to_string(),
            producer_id: found.producer_id.0,
            state: found.transaction_state.to_string(),
        });
        Ok(states.collect())
    }
}

pub(super) fn addresses(metadata: &MetadataResponse) -> Vec<(i32, String)> {
    metadata.brokers.iter().map(|it| (it.node_id.0, address(&it.host, it.port))).collect()
}

fn answered(what: &str, code: i16) -> io::Result<()> {
    check_code(code).map_err(|error| io::Error::other(format!("{what}: {error}")))
}
