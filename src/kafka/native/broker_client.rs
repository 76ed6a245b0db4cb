//! Requests to one chosen broker, on one connection.

use std::{collections::BTreeMap, io};

use kafka_protocol::messages::{
    DescribeClusterRequest, DescribeConfigsRequest, DescribeProducersRequest, DescribeQuorumRequest,
    DescribeTransactionsRequest, FindCoordinatorRequest, TransactionalId,
    describe_configs_request::DescribeConfigsResource,
    describe_producers_request::TopicRequest,
    describe_quorum_request::{PartitionData, TopicData},
};

use super::{
    connection::Connection,
    errors::malformed,
    login,
    metadata::{self, Scope, topic_name},
};
use crate::{
    api::{Coordinator, properties::CLIENT_ID},
    check::{
        hanging::{CoordinatorState, OpenTransaction},
        metadata::{Layout, Quorum},
    },
    kafka::{auth::Credentials, clients::BrokerAdmin, codes::check_code},
};

/// A topic's resource type in DescribeConfigs.
pub const TOPIC_RESOURCE: i8 = 2;
/// A controller that was last caught up longer ago than this is behind.
const MAX_VOTER_LAG_MS: i64 = 3_000;

pub struct BrokerClient(Connection);

impl BrokerClient {
    pub fn open(credentials: &Credentials, address: &str) -> io::Result<Self> {
        login::connect(credentials, address, CLIENT_ID.into()).map(Self)
    }

    /// Each live broker's id and advertised address.
    pub fn brokers(&mut self) -> io::Result<Vec<(i32, String)>> {
        Ok(metadata::brokers(&metadata::fetch(&mut self.0, &Scope::BrokersOnly)?))
    }

    /// The brokers, also with their addresses, and every partition. The layout has no voters and no minimum ISRs.
    pub fn layout(&mut self) -> io::Result<(Layout, Vec<(i32, String)>)> {
        let response = metadata::fetch(&mut self.0, &Scope::AllTopics)?;
        for topic in &response.topics {
            check(&format!("topic {}", metadata::name_of(topic)), topic.error_code)?;
        }
        Ok((metadata::layout(&response), metadata::brokers(&response)))
    }

    /// Each topic's `min.insync.replicas`, which may be the cluster's default.
    pub fn min_isr<'a>(&mut self, topics: impl Iterator<Item = &'a String>) -> io::Result<BTreeMap<String, usize>> {
        let resources = topics.map(|topic| {
            DescribeConfigsResource::default()
                .with_resource_type(TOPIC_RESOURCE)
                .with_resource_name(topic.clone().into())
                .with_configuration_keys(Some(vec!["min.insync.replicas".into()]))
        });
        let response = self.0.call(&DescribeConfigsRequest::default().with_resources(resources.collect()), 1..=4)?;
        let mut minimums = BTreeMap::new();
        for result in &response.results {
            let setting = format!("min.insync.replicas of {}", result.resource_name.as_str());
            check(&setting, result.error_code)?;
            let value = result.configs.first().and_then(|config| config.value.as_ref()?.parse().ok());
            let value = value.ok_or_else(|| malformed(format!("the response lacks {setting}")))?;
            minimums.insert(result.resource_name.to_string(), value);
        }
        Ok(minimums)
    }

    /// `None` for a cluster on ZooKeeper, or a service that keeps its controllers to itself.
    pub fn quorum(&mut self) -> io::Result<Option<Quorum>> {
        if self.0.version::<DescribeQuorumRequest>(0..=2).is_err() {
            return Ok(None);
        }
        let log = TopicData::default()
            .with_topic_name(topic_name("__cluster_metadata"))
            .with_partitions(vec![PartitionData::default()]);
        let response = self.0.call(&DescribeQuorumRequest::default().with_topics(vec![log]), 1..=2)?;
        check("the quorum", response.error_code)?;
        let quorum = response.topics.first().and_then(|topic| topic.partitions.first());
        let quorum = quorum.ok_or_else(|| malformed("the response lacks the quorum"))?;
        check("the quorum", quorum.error_code)?;
        let voters = quorum.current_voters.iter();
        // All timestamps come from the active controller's clock.
        let now = voters.clone().map(|voter| voter.last_caught_up_timestamp).max().unwrap_or_default();
        let voters = voters.map(|voter| (voter.replica_id.0, now - voter.last_caught_up_timestamp < MAX_VOTER_LAG_MS));
        let hosts =
            response.nodes.iter().filter_map(|node| Some((node.node_id.0, node.listeners.first()?.host.to_string())));
        Ok(Some(Quorum {
            leader: quorum.leader_id.0,
            epoch: quorum.leader_epoch,
            voters: voters.collect(),
            hosts: hosts.collect(),
        }))
    }

    pub fn coordinator(&mut self, kind: Coordinator, key: &str) -> io::Result<Option<i32>> {
        let request = FindCoordinatorRequest::default()
            .with_key(key.to_owned().into())
            .with_key_type((kind == Coordinator::Transaction).into());
        let response = self.0.call(&request, 1..=3)?;
        Ok((response.error_code == 0).then_some(response.node_id.0))
    }
}

impl BrokerAdmin for BrokerClient {
    fn registered_brokers(&mut self) -> io::Result<Option<BTreeMap<i32, bool>>> {
        if self.0.version::<DescribeClusterRequest>(2..=2).is_err() {
            return Ok(None);
        }
        let response = self.0.call(&DescribeClusterRequest::default().with_include_fenced_brokers(true), 2..=2)?;
        check("the cluster", response.error_code)?;
        Ok(Some(response.brokers.iter().map(|broker| (broker.broker_id.0, broker.is_fenced)).collect()))
    }

    fn open_transactions(&mut self, topic: &str, partitions: &[i32]) -> io::Result<Vec<OpenTransaction>> {
        let topic = TopicRequest::default().with_name(topic_name(topic)).with_partition_indexes(partitions.to_vec());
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

fn check(subject: &str, code: i16) -> io::Result<()> {
    check_code(code).map_err(|error| io::Error::other(format!("{subject}: {error}")))
}
