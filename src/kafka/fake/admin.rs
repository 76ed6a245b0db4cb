//! Administration of the in-memory cluster, and requests to one of its brokers.

use std::{collections::BTreeMap, io, time::Duration};

use super::{
    cluster::{Cluster, Topic, error},
    connection::Connection,
    group::{Committed, Group},
    journal::Transaction,
    log::Ending,
    partition::Partition,
};
use crate::{
    api::{Cause, ClusterFacts, Coordinator, Reason},
    check::{
        hanging::{CoordinatorState, OpenTransaction},
        metadata::{Layout, Replicas, TopicLayout},
    },
    kafka::{
        Admin, BrokerAdmin, BrokerFacts, CommittedOffset, Error, ErrorKind, GroupFacts, NewTopic, OffsetSpec,
        PartitionFacts, Reassignment, TopicFacts,
    },
};

const CLUSTER_ID: &str = "in-memory";
const CONNECT_TIMEOUT: Duration = Duration::from_millis(1_500);

fn host(broker: i32) -> String {
    format!("broker-{broker}.invalid")
}

fn addresses(cluster: &Cluster) -> Vec<(i32, String)> {
    cluster.live_brokers().into_iter().map(|broker| (broker, format!("{}:9092", host(broker)))).collect()
}

fn topic_layout((name, topic): (&String, &Topic)) -> TopicLayout {
    let replicas = |(number, partition): (i32, &Partition)| Replicas {
        partition: number,
        leader: partition.online_leader().unwrap_or(-1),
        all: partition.brokers(),
        in_sync: partition.in_sync(),
    };
    TopicLayout { name: name.clone(), min_isr: 0, partitions: (0..).zip(&topic.partitions).map(replicas).collect() }
}

pub struct FakeAdmin(pub Connection);

impl Admin for FakeAdmin {
    /// It keeps no connection and no metadata.
    fn reconnect(&mut self) {}

    fn check_connection(&mut self) -> Result<ClusterFacts, Cause> {
        let cluster = self.0.request(CONNECT_TIMEOUT).map_err(|error| Reason::Unreachable.because(error.text))?;
        Ok(ClusterFacts { id: CLUSTER_ID.to_owned(), brokers: cluster.live_brokers().len(), ..ClusterFacts::default() })
    }

    /// Its brokers have no listeners to get wrong.
    fn misdirected_listener(&mut self, _: &str, timeout: Duration) -> Result<Option<Cause>, Error> {
        self.0.request(timeout).map(|_| None)
    }

    /// Its brokers have no settings.
    fn broker_setting(&mut self, _: &str, timeout: Duration) -> Result<Option<String>, Error> {
        self.0.request(timeout).map(|_| None)
    }

    /// Any broker that responds can coordinate.
    fn coordinator_error(&mut self, _: Coordinator, _: &str, timeout: Duration) -> Result<Option<Error>, Error> {
        self.0.request(timeout).map(|_| None)
    }

    fn refresh_brokers(&mut self, timeout: Duration) -> Result<Vec<BrokerFacts>, Error> {
        Ok(self.brokers(timeout)?.into_iter().map(|(id, address)| BrokerFacts { id, address, rack: None }).collect())
    }

    fn probe(&mut self, addresses: &[String], _: Duration) -> Vec<Result<Duration, Error>> {
        let probe = |address: &String| match FakeBrokerAdmin::open(&self.0, address) {
            Ok(_) => Ok(self.0.cluster().settings.latency),
            Err(refused) => Err(error(ErrorKind::Transient, refused.to_string())),
        };
        addresses.iter().map(probe).collect()
    }

    fn brokers(&mut self, timeout: Duration) -> Result<Vec<(i32, String)>, Error> {
        Ok(addresses(&*self.0.request(timeout)?))
    }

    fn layout(&mut self, timeout: Duration) -> Result<(Layout, Vec<(i32, String)>), Error> {
        let cluster = self.0.request(timeout)?;
        let brokers = cluster.live_brokers().into_iter().map(|broker| (broker, (host(broker), None))).collect();
        let topics = cluster.topics.iter().map(topic_layout).collect();
        Ok((Layout { brokers, topics, ..Layout::default() }, addresses(&cluster)))
    }

    fn topics(&mut self, timeout: Duration) -> Result<Vec<String>, Error> {
        Ok(self.0.request(timeout)?.topics.keys().cloned().collect())
    }

    fn describe_topic(&mut self, topic: &str, timeout: Duration) -> Result<TopicFacts, Error> {
        let cluster = self.0.request(timeout)?;
        let topic = cluster.topic(topic)?;
        let facts = |partition: &Partition| PartitionFacts {
            leader: partition.online_leader(),
            replicas: partition.brokers(),
            in_sync: partition.in_sync(),
        };
        let partitions = topic.partitions.iter().map(facts).collect();
        let brokers = cluster.live_brokers().into_iter().collect();
        Ok(TopicFacts { id: topic.id.to_string(), partitions, brokers, ..TopicFacts::default() })
    }

    fn topic_config(&mut self, topic: &str, timeout: Duration) -> Result<BTreeMap<String, String>, Error> {
        Ok(self.0.request(timeout)?.topic(topic)?.config.clone())
    }

    fn create_topic(&mut self, topic: &NewTopic, timeout: Duration) -> Result<(), Error> {
        self.0.request(timeout)?.create_topic(topic)
    }

    fn delete_topic(&mut self, topic: &str, timeout: Duration) -> Result<(), Error> {
        self.0.request(timeout)?.delete_topic(topic)
    }

    fn offsets(
        &mut self,
        topic: &str,
        partitions: &[i32],
        spec: OffsetSpec,
        timeout: Duration,
    ) -> Result<Vec<i64>, Error> {
        let cluster = self.0.request(timeout)?;
        cluster.topic(topic)?;
        let offset = |&number: &i32| {
            let partition = cluster.partition(topic, number).filter(|partition| partition.is_online);
            let partition =
                partition.ok_or_else(|| error(ErrorKind::Transient, format!("partition {number} has no leader")))?;
            Ok(match spec {
                OffsetSpec::Earliest => partition.leader().log.start,
                OffsetSpec::HighWatermark => partition.high_watermark,
                OffsetSpec::LastStable => partition.leader().log.last_stable(partition.high_watermark),
            })
        };
        partitions.iter().map(offset).collect()
    }

    fn create_partitions(&mut self, topic: &str, total: u32, timeout: Duration) -> Result<(), Error> {
        self.0.request(timeout)?.create_partitions(topic, total)
    }

    fn reassign(&mut self, topic: &str, replicas: &BTreeMap<i32, Vec<i32>>, timeout: Duration) -> Result<(), Error> {
        self.0.request(timeout)?.reassign(topic, replicas)
    }

    fn cancel_reassignments(&mut self, topic: &str, partitions: &[i32], timeout: Duration) -> Result<(), Error> {
        self.0.request(timeout)?.cancel_reassignments(topic, partitions)
    }

    fn reassignments(&mut self, timeout: Duration) -> Result<Vec<Reassignment>, Error> {
        Ok(self.0.request(timeout)?.reassignments())
    }

    fn elect_preferred_leaders(&mut self, topic: &str, partitions: &[i32], timeout: Duration) -> Result<(), Error> {
        self.0.request(timeout)?.elect_preferred_leaders(topic, partitions)
    }

    fn elect_unclean_leaders(&mut self, _topic: &str, _partitions: &[i32], _timeout: Duration) -> Result<(), Error> {
        Err(error(ErrorKind::Denied, "only a sandbox is asked for an unclean election"))
    }

    fn groups(&mut self, timeout: Duration) -> Result<Vec<String>, Error> {
        Ok(self.0.request(timeout)?.groups.keys().cloned().collect())
    }

    fn describe_group(&mut self, group: &str, timeout: Duration) -> Result<GroupFacts, Error> {
        Ok(self.0.request(timeout)?.groups.get(group).map(Group::describe).unwrap_or_default())
    }

    fn group_offsets(
        &mut self,
        group: &str,
        only: Option<(&str, &[i32])>,
        timeout: Duration,
    ) -> Result<Vec<CommittedOffset>, Error> {
        let cluster = self.0.request(timeout)?;
        let open = cluster.journal.transactions.iter().filter(|transaction| transaction.is_open());
        let is_asked = |topic: &str, partition| {
            only.is_none_or(|(name, partitions)| name == topic && partitions.contains(partition))
        };
        let mut pending = open.flat_map(|transaction| &transaction.offsets);
        if pending.any(|(name, topic, partition, _)| name == group && is_asked(topic, partition)) {
            return Err(error(ErrorKind::Transient, "a transaction holds offsets of the group"));
        }
        let stored = cluster.groups.get(group).into_iter().flat_map(|group| &group.offsets);
        let stored =
            stored.filter(|((topic, partition), committed)| committed.offset >= 0 && is_asked(topic, partition));
        let offsets = stored.map(|((topic, partition), committed)| CommittedOffset {
            topic: topic.clone(),
            partition: *partition,
            offset: committed.offset,
            marked: true,
        });
        Ok(offsets.collect())
    }

    fn commit(&mut self, group: &str, topic: &str, offsets: &[(i32, i64)], timeout: Duration) -> Result<(), Error> {
        let mut cluster = self.0.request(timeout)?;
        cluster.topic(topic)?;
        let stored = &mut cluster.groups.entry(group.to_owned()).or_default().offsets;
        for &(partition, offset) in offsets {
            stored.insert((topic.to_owned(), partition), Committed { offset, is_wrong: false });
        }
        Ok(())
    }

    fn delete_group(&mut self, group: &str, timeout: Duration) -> Result<(), Error> {
        let cluster = &mut *self.0.request(timeout)?;
        match cluster.groups.get(group) {
            None => Err(error(ErrorKind::NotFound, format!("there is no group {group}"))),
            Some(found) if !found.members.is_empty() => Err(error(ErrorKind::Transient, "the group is not empty")),
            Some(_) => {
                cluster.deleted_groups.extend(cluster.groups.remove_entry(group));
                Ok(())
            }
        }
    }
}

pub struct FakeBrokerAdmin {
    connection: Connection,
    broker: i32,
}

impl FakeBrokerAdmin {
    pub fn open(connection: &Connection, address: &str) -> io::Result<Self> {
        let live = addresses(&connection.cluster());
        let (broker, _) =
            live.into_iter().find(|(_, known)| known == address).ok_or(io::ErrorKind::ConnectionRefused)?;
        Ok(Self { connection: connection.clone(), broker })
    }
}

impl BrokerAdmin for FakeBrokerAdmin {
    fn registered_brokers(&mut self) -> io::Result<Option<BTreeMap<i32, bool>>> {
        let cluster = self.connection.reach(self.broker)?;
        Ok(Some(cluster.brokers.keys().map(|&broker| (broker, !cluster.is_up(broker))).collect()))
    }

    fn open_transactions(&mut self, topic: &str, partitions: &[i32]) -> io::Result<Vec<OpenTransaction>> {
        let cluster = self.connection.reach(self.broker)?;
        let mut open = Vec::new();
        for &partition in partitions {
            let replicas = cluster.partition(topic, partition).into_iter().flat_map(|partition| &partition.replicas);
            let own = replicas.filter(|replica| replica.broker == self.broker);
            for (transaction, first_offset) in own.flat_map(|replica| replica.log.open_transactions()) {
                let (producer_id, _) =
                    cluster.transactional_ids[&cluster.journal.transactions[transaction].transactional_id];
                open.push(OpenTransaction { partition, producer_id, first_offset });
            }
        }
        Ok(open)
    }

    fn transaction_states(&mut self, ids: &[String]) -> io::Result<Vec<CoordinatorState>> {
        let cluster = self.connection.reach(self.broker)?;
        let state_of = |id: &String| {
            let &(producer_id, _) = cluster.transactional_ids.get(id)?;
            let is_known =
                |transaction: &&Transaction| transaction.started_at.is_some() && transaction.transactional_id == *id;
            let state = match cluster.journal.transactions.iter().rfind(is_known).map(|latest| latest.ending) {
                None => "Empty",
                Some(None) => "Ongoing",
                Some(Some(Ending::Commit)) => "CompleteCommit",
                Some(Some(Ending::Abort)) => "CompleteAbort",
            };
            Some(CoordinatorState { transactional_id: id.clone(), producer_id, state: state.to_owned() })
        };
        Ok(ids.iter().filter(|_| cluster.coordinator() == Some(self.broker)).filter_map(state_of).collect())
    }
}
