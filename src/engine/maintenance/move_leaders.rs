//! `MoveLeaders`: puts another replica first in each partition, and holds a preferred election.
//!
//! Each attempt plans again from fresh metadata, so the action ends even if a chosen follower drops out of the ISR.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    moves::{self, Mover, REQUEST_TIMEOUT},
    placement,
    task::Task,
};
use crate::{
    api::{Cause, Reason, text::counted},
    engine::reassignments::PARTITIONS_PER_REQUEST,
    kafka::{Admin, Error, PartitionFacts},
};

pub fn carry_out(task: &Task) -> Result<String, Cause> {
    let mut mover = Mover::begin(task)?;
    let mut elections: Vec<_> = mover.topic_names().into_iter().map(Election::new).collect();
    mover.retry("every partition to have another leader", |admin| {
        let mut is_complete = true;
        for election in &mut elections {
            is_complete &= election.advance(admin, task.step.follows_held_step)?;
        }
        if elections.iter().any(|election| !election.old_leaders.is_empty()) {
            task.took_effect();
        }
        Ok(is_complete.then_some(()))
    })?;
    proof(&elections)
}

/// The progress on one topic.
struct Election<'a> {
    topic: &'a str,
    /// By partition: who led it when its election was first requested.
    old_leaders: BTreeMap<i32, i32>,
    /// By partition: the first other leader that metadata has shown since.
    new_leaders: BTreeMap<i32, i32>,
    /// The partitions that had no in-sync follower at the last attempt.
    without_follower: BTreeSet<i32>,
}

impl<'a> Election<'a> {
    fn new(topic: &'a str) -> Self {
        Self { topic, old_leaders: BTreeMap::new(), new_leaders: BTreeMap::new(), without_follower: BTreeSet::new() }
    }

    /// Requests an election for each partition that has not moved yet. Returns whether there is nothing to wait for.
    /// While an earlier step holds a broker down, a partition with no in-sync follower is not waited for.
    fn advance(&mut self, admin: &mut dyn Admin, is_overlapping: bool) -> Result<bool, Error> {
        let partitions = admin.describe_topic(self.topic, REQUEST_TIMEOUT)?.partitions;
        let orders = self.plan(&partitions);
        moves::reassign(admin, self.topic, &orders)?;
        for chunk in Vec::from_iter(orders.keys().copied()).chunks(PARTITIONS_PER_REQUEST) {
            admin.elect_preferred_leaders(self.topic, chunk, REQUEST_TIMEOUT)?;
        }
        Ok(orders.is_empty() && (is_overlapping || self.without_follower.is_empty()))
    }

    /// Notes the leaders that have moved, and returns the order of replicas for each partition that is still to move.
    fn plan(&mut self, partitions: &[PartitionFacts]) -> BTreeMap<i32, Vec<i32>> {
        let mut orders = BTreeMap::new();
        self.without_follower.clear();
        for (number, partition) in (0..).zip(partitions) {
            if let Some(leader) = partition.leader
                && self.old_leaders.get(&number).is_some_and(|&old| old != leader)
            {
                self.new_leaders.entry(number).or_insert(leader);
            }
            if self.new_leaders.contains_key(&number) {
                continue;
            }
            if let Some((leader, order)) = partition.leader.zip(placement::with_next_leader(partition)) {
                self.old_leaders.insert(number, leader);
                orders.insert(number, order);
            } else {
                self.without_follower.insert(number);
            }
        }
        orders
    }
}

fn proof(elections: &[Election]) -> Result<String, Cause> {
    let first_move = elections.iter().find_map(|election| {
        let (partition, new) = election.new_leaders.first_key_value()?;
        Some(format!("partition {partition} went from broker {} to {new}", election.old_leaders[partition]))
    });
    let Some(first_move) = first_move else {
        return Err(Reason::DisruptionIneffective.because("no partition had an in-sync follower to elect"));
    };
    let moved: usize = elections.iter().map(|election| election.new_leaders.len()).sum();
    let kept: usize = elections.iter().map(|election| election.without_follower.len()).sum();
    let mut proof = format!("{} got another leader ({first_move})", counted(moved as u64, "partition"));
    if kept > 0 {
        proof += &format!("; {} had no in-sync follower to elect", counted(kept as u64, "partition"));
    }
    Ok(proof)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{
        clock::SystemClock,
        kafka::{
            Clients, NewTopic,
            fake::{Event, FakeKafka, Settings},
        },
    };

    /// Three brokers, and a topic `t` whose partition 0 is on brokers 1 and 2, partition 1 on 2 and 3, and so on.
    fn kafka_with(partitions: u32) -> FakeKafka {
        let kafka = FakeKafka::new(SystemClock::shared(), Settings { latency: Duration::ZERO, ..Settings::default() });
        let config = &BTreeMap::new();
        let topic = NewTopic {
            name: "t",
            partitions,
            replication_factor: Some(2),
            config,
            replicas: &[],
            validate_only: false,
        };
        kafka.cluster().create_topic(&topic).unwrap();
        kafka
    }

    fn leaders(kafka: &FakeKafka) -> Vec<i32> {
        kafka.cluster().topics["t"].partitions.iter().map(|partition| partition.leader().broker).collect()
    }

    #[test]
    fn each_of_ten_thousand_partitions_moves_once_and_counts_only_when_metadata_shows_it() {
        let (kafka, mut election) = (kafka_with(10_000), Election::new("t"));
        let next: Vec<_> = leaders(&kafka).iter().map(|leader| leader % 3 + 1).collect();
        let attempts = [(); 3].map(|()| election.advance(kafka.admin().as_mut(), false).unwrap());
        assert_eq!((attempts, leaders(&kafka)), ([false, true, true], next));
        let expected = "10,000 partitions got another leader (partition 0 went from broker 1 to 2)";
        assert_eq!(proof(&[election]).unwrap(), expected);
    }

    #[test]
    fn a_partition_with_no_follower_in_sync_is_waited_for_unless_a_step_is_held() {
        let (kafka, mut election) = (kafka_with(3), Election::new("t"));
        kafka.cluster().start("t", Event::StopBroker(2, Duration::MAX));
        let attempts = [false, false, true].map(|is_held| election.advance(kafka.admin().as_mut(), is_held).unwrap());
        assert_eq!((attempts, leaders(&kafka)), ([false, false, true], vec![1, 3, 1]));
        let expected = "1 partition got another leader (partition 2 went from broker 3 to 1); 2 partitions had no \
                        in-sync follower to elect";
        assert_eq!(proof(&[election]).unwrap(), expected);
    }

    #[test]
    fn a_step_that_moved_no_leader_is_ineffective() {
        let (kafka, mut election) = (kafka_with(1), Election::new("t"));
        kafka.cluster().start("t", Event::StopBroker(2, Duration::MAX));
        assert_eq!(election.advance(kafka.admin().as_mut(), true), Ok(true));
        assert_eq!(proof(&[election]).unwrap_err().reason, Reason::DisruptionIneffective);
    }
}
