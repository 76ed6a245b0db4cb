//! The controller's part in maintenance: new partitions, reassignments and preferred elections.

use std::collections::{BTreeMap, BTreeSet};

use super::cluster::{Cluster, error};
use crate::kafka::{Error, ErrorKind, Reassignment};

impl Cluster {
    pub fn create_partitions(&mut self, topic: &str, total: u32) -> Result<(), Error> {
        self.check_maintenance_allowed()?;
        let partitions = &self.topic(topic)?.partitions;
        let (present, factor) = (partitions.len(), partitions[0].target().len());
        if total as usize <= present {
            return Err(error(ErrorKind::Rejected, format!("the topic already has {present} partitions")));
        }
        self.grow(topic, total as usize, factor);
        self.notify_readers();
        Ok(())
    }

    pub fn reassign(&mut self, topic: &str, replicas: &BTreeMap<i32, Vec<i32>>) -> Result<(), Error> {
        self.for_each_partition(topic, replicas.keys(), |cluster, number| {
            let target = &replicas[&number];
            let known: BTreeSet<_> = target.iter().filter(|broker| cluster.brokers.contains_key(broker)).collect();
            if target.is_empty() || known.len() < target.len() {
                return Err(error(ErrorKind::Rejected, format!("{target:?} is not a list of different brokers")));
            }
            let now = cluster.now;
            let partition = cluster.partition_mut(topic, number).expect("the partition exists");
            let is_change = partition.target() != *target;
            partition.reassign(target, now);
            cluster.journal.reassignments += u64::from(is_change);
            Ok(())
        })
    }

    pub(super) fn cancel_reassignments(&mut self, topic: &str, partitions: &[i32]) -> Result<(), Error> {
        self.for_each_partition(topic, partitions, |cluster, number| {
            cluster.partition_mut(topic, number).expect("the partition exists").cancel_reassignment();
            Ok(())
        })
    }

    pub fn reassignments(&self) -> Vec<Reassignment> {
        let mut pending = Vec::new();
        for (name, topic) in &self.topics {
            for (number, partition) in (0..).zip(&topic.partitions) {
                pending.extend(partition.reassignment.as_ref().map(|moving| Reassignment {
                    topic: name.clone(),
                    partition: number,
                    adding: moving.adding.clone(),
                    removing: moving.removing.clone(),
                }));
            }
        }
        pending
    }

    pub fn elect_preferred_leaders(&mut self, topic: &str, partitions: &[i32]) -> Result<(), Error> {
        self.for_each_partition(topic, partitions, |cluster, number| {
            let partition = &mut cluster.topics.get_mut(topic).expect("the topic exists").partitions[number as usize];
            let leader = partition.online_leader();
            if partition.elect(partition.replicas[0].broker, &cluster.brokers, cluster.now) {
                cluster.journal.elections += u64::from(partition.online_leader() != leader);
                Ok(())
            } else {
                Err(error(ErrorKind::Transient, "the preferred leader is not available"))
            }
        })
    }

    fn check_maintenance_allowed(&self) -> Result<(), Error> {
        self.maintenance_refusal.clone().map_or(Ok(()), Err)
    }

    /// As in Kafka, an error for one partition does not stop the others. Returns the first error.
    fn for_each_partition<'p>(
        &mut self,
        topic: &str,
        partitions: impl IntoIterator<Item = &'p i32>,
        mut change: impl FnMut(&mut Self, i32) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.check_maintenance_allowed()?;
        let mut first_error = None;
        for &number in partitions {
            let result = match self.partition(topic, number) {
                Some(_) => change(self, number),
                None => Err(error(ErrorKind::NotFound, "there is no such partition")),
            };
            if let Err(Error { kind, text }) = result {
                first_error.get_or_insert(error(kind, format!("partition {number}: {text}")));
            }
        }
        self.replicate();
        first_error.map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use bytes::Bytes;

    use super::*;
    use crate::kafka::{
        NewTopic,
        fake::{Batch, Ending, Event, Origin, Settings, Stored},
    };

    /// One partition on brokers 1 and 2, of three. Record 0 is on both. Broker 2 is in sync, and lacks record 1.
    fn cluster_with_a_tail() -> Cluster {
        let mut cluster = Cluster::new(Settings::default());
        let config = &BTreeMap::new();
        let topic = NewTopic {
            name: "t",
            partitions: 1,
            replication_factor: Some(2),
            config,
            replicas: &[],
            validate_only: false,
        };
        cluster.create_topic(&topic).unwrap();
        let batch = |id| Batch { records: vec![Stored::new(Origin::Sent(id), Bytes::new(), None)], ..Batch::default() };
        cluster.append("t", 0, batch(0));
        cluster.start("t", Event::LagFollower(2, Duration::from_secs(1)));
        cluster.append("t", 0, batch(1));
        cluster
    }

    fn leader_and_log(cluster: &Cluster) -> (i32, String) {
        let leader = cluster.topics["t"].partitions[0].leader();
        (leader.broker, leader.log.to_string())
    }

    #[test]
    fn a_preferred_election_loses_what_the_new_leader_has_not_fetched_but_no_marker() {
        let mut cluster = cluster_with_a_tail();
        cluster.append("t", 0, Batch { marker: Some(Ending::Commit), ..Batch::default() });
        cluster.reassign("t", &[(0, vec![2, 1])].into()).unwrap();
        assert_eq!(leader_and_log(&cluster), (1, " 0=Sent(0) 1=Sent(1) 2=Commit".to_owned()));
        cluster.elect_preferred_leaders("t", &[0]).unwrap();
        assert_eq!(leader_and_log(&cluster), (2, " 0=Sent(0) 1=Commit".to_owned()));
        assert_eq!(cluster.journal.lost_in_elections, [1]);
    }

    #[test]
    fn a_reassignment_that_removes_the_leader_is_such_an_election() {
        let mut cluster = cluster_with_a_tail();
        cluster.reassign("t", &[(0, vec![2, 3])].into()).unwrap();
        assert_eq!(cluster.reassignments().len(), 1);
        cluster.advance_to(Duration::from_millis(900));
        assert_eq!((cluster.reassignments(), leader_and_log(&cluster)), (vec![], (2, " 0=Sent(0)".to_owned())));
        assert_eq!(cluster.journal.lost_in_elections, [1]);
    }

    #[test]
    fn a_reassignment_to_a_broker_that_is_down_is_pending_until_it_is_cancelled() {
        let mut cluster = cluster_with_a_tail();
        cluster.start("t", Event::StopBroker(3, Duration::MAX));
        cluster.reassign("t", &[(0, vec![3, 2])].into()).unwrap();
        cluster.advance_to(Duration::from_secs(60));
        let pending = Reassignment { topic: "t".to_owned(), partition: 0, adding: vec![3], removing: vec![1] };
        assert_eq!(cluster.reassignments(), [pending]);
        assert_eq!(cluster.elect_preferred_leaders("t", &[0]).unwrap_err().kind, ErrorKind::Transient);
        cluster.cancel_reassignments("t", &[0]).unwrap();
        assert_eq!((cluster.reassignments(), cluster.topics["t"].partitions[0].brokers()), (vec![], vec![2, 1]));
        assert_eq!(leader_and_log(&cluster), (1, " 0=Sent(0) 1=Sent(1)".to_owned()));
    }
}
