//! [`Admin`] on the Native client's connections. It caches no metadata, so each call finds the current controller,
//! leaders or coordinator.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use super::{brokers, configs, groups, listeners, partitions, pool::BrokerPool, preflight, topics};
use crate::{
    api::{Cause, ClusterFacts, Coordinator},
    check::metadata::Layout,
    kafka::{
        clients::{Admin, NewTopic},
        context::ClusterContext,
        native::metadata::{self, Scope},
        types::{BrokerFacts, CommittedOffset, Error, GroupFacts, OffsetSpec, Reassignment, TopicFacts},
    },
};

pub struct NativeAdmin {
    pool: BrokerPool,
}

impl NativeAdmin {
    pub fn new(cluster: &ClusterContext) -> Self {
        Self { pool: BrokerPool::new(cluster) }
    }
}

fn deadline(timeout: Duration) -> Instant {
    Instant::now() + timeout
}

impl Admin for NativeAdmin {
    fn reconnect(&mut self) {
        self.pool = BrokerPool::new(&self.pool.cluster);
    }

    fn check_connection(&mut self) -> Result<ClusterFacts, Cause> {
        preflight::check_connection(&self.pool)
    }

    fn misdirected_listener(&mut self, topic: &str, timeout: Duration) -> Result<Option<Cause>, Error> {
        listeners::check_leaders(&self.pool, topic, deadline(timeout))
    }

    fn broker_setting(&mut self, name: &str, timeout: Duration) -> Result<Option<String>, Error> {
        configs::broker_setting(&self.pool, name, deadline(timeout))
    }

    fn coordinator_error(&mut self, kind: Coordinator, key: &str, timeout: Duration) -> Result<Option<Error>, Error> {
        Ok(groups::find_coordinator(&self.pool, kind, key, deadline(timeout))?.err())
    }

    fn refresh_brokers(&mut self, timeout: Duration) -> Result<Vec<BrokerFacts>, Error> {
        brokers::refresh(&self.pool, deadline(timeout))
    }

    fn probe(&mut self, addresses: &[String], timeout: Duration) -> Vec<Result<Duration, Error>> {
        brokers::probe(&self.pool, addresses, timeout)
    }

    fn brokers(&mut self, timeout: Duration) -> Result<Vec<(i32, String)>, Error> {
        Ok(metadata::brokers(&self.pool.metadata(Scope::BrokersOnly, deadline(timeout))?))
    }

    fn layout(&mut self, timeout: Duration) -> Result<(Layout, Vec<(i32, String)>), Error> {
        let response = self.pool.metadata(Scope::AllTopics, deadline(timeout))?;
        Ok((metadata::layout(&response), metadata::brokers(&response)))
    }

    fn topics(&mut self, timeout: Duration) -> Result<Vec<String>, Error> {
        Ok(self.pool.metadata(Scope::AllTopics, deadline(timeout))?.topics.iter().map(metadata::name_of).collect())
    }

    fn describe_topic(&mut self, topic: &str, timeout: Duration) -> Result<TopicFacts, Error> {
        topics::describe(&self.pool, topic, deadline(timeout))
    }

    fn topic_config(&mut self, topic: &str, timeout: Duration) -> Result<BTreeMap<String, String>, Error> {
        configs::topic_config(&self.pool, topic, deadline(timeout))
    }

    fn create_topic(&mut self, topic: &NewTopic, timeout: Duration) -> Result<(), Error> {
        topics::create(&self.pool, topic, deadline(timeout))
    }

    fn delete_topic(&mut self, topic: &str, timeout: Duration) -> Result<(), Error> {
        topics::delete(&self.pool, topic, deadline(timeout))
    }

    fn offsets(
        &mut self,
        topic: &str,
        partitions: &[i32],
        spec: OffsetSpec,
        timeout: Duration,
    ) -> Result<Vec<i64>, Error> {
        topics::offsets(&self.pool, topic, partitions, spec, deadline(timeout))
    }

    fn create_partitions(&mut self, topic: &str, total: u32, timeout: Duration) -> Result<(), Error> {
        partitions::create(&self.pool, topic, total, deadline(timeout))
    }

    fn reassign(&mut self, topic: &str, replicas: &BTreeMap<i32, Vec<i32>>, timeout: Duration) -> Result<(), Error> {
        partitions::reassign(&self.pool, topic, replicas, deadline(timeout))
    }

    fn cancel_reassignments(&mut self, topic: &str, partitions: &[i32], timeout: Duration) -> Result<(), Error> {
        partitions::cancel_reassignments(&self.pool, topic, partitions, deadline(timeout))
    }

    fn reassignments(&mut self, timeout: Duration) -> Result<Vec<Reassignment>, Error> {
        partitions::reassignments(&self.pool, deadline(timeout))
    }

    fn elect_preferred_leaders(&mut self, topic: &str, partitions: &[i32], timeout: Duration) -> Result<(), Error> {
        partitions::elect_leaders(&self.pool, partitions::PREFERRED_ELECTION, topic, partitions, deadline(timeout))
    }

    fn elect_unclean_leaders(&mut self, topic: &str, partitions: &[i32], timeout: Duration) -> Result<(), Error> {
        partitions::elect_leaders(&self.pool, partitions::UNCLEAN_ELECTION, topic, partitions, deadline(timeout))
    }

    fn groups(&mut self, timeout: Duration) -> Result<Vec<String>, Error> {
        groups::list(&self.pool, deadline(timeout))
    }

    fn describe_group(&mut self, group: &str, timeout: Duration) -> Result<GroupFacts, Error> {
        groups::describe(&self.pool, group, deadline(timeout))
    }

    fn group_offsets(
        &mut self,
        group: &str,
        only: Option<(&str, &[i32])>,
        timeout: Duration,
    ) -> Result<Vec<CommittedOffset>, Error> {
        groups::offsets(&self.pool, group, only, deadline(timeout))
    }

    fn commit(&mut self, group: &str, topic: &str, offsets: &[(i32, i64)], timeout: Duration) -> Result<(), Error> {
        groups::commit(&self.pool, group, topic, offsets, deadline(timeout))
    }

    fn delete_group(&mut self, group: &str, timeout: Duration) -> Result<(), Error> {
        groups::delete(&self.pool, group, deadline(timeout))
    }
}
