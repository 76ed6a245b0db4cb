//! Chooses the replicas that `MoveLeaders` and `Reassign` ask for. Pure.

use std::collections::{BTreeMap, BTreeSet};

use crate::kafka::PartitionFacts;

/// Each live broker's rack, if it has one.
pub type Racks = BTreeMap<i32, Option<String>>;

/// The replicas, rotated so that the next in-sync follower after the leader comes first. `None` if there is no leader
/// or no such follower. The result is the same for any rotation, so metadata that is behind gives the same order again.
pub fn with_next_leader(partition: &PartitionFacts) -> Option<Vec<i32>> {
    let PartitionFacts { leader, replicas, in_sync } = partition;
    let leader = replicas.iter().position(|&broker| Some(broker) == *leader)?;
    let mut followers = (1..replicas.len()).map(|step| (leader + step) % replicas.len());
    let successor = followers.find(|&index| in_sync.contains(&replicas[index]))?;
    let mut order = replicas.clone();
    order.rotate_left(successor);
    Some(order)
}

/// New replicas for each partition that can have any. As many replicas as possible go to other brokers, the leader's
/// first, and a partition for which there is no other broker gets another order.
///
/// A broker that is absent or out of sync gets no replica, since the reassignment could not complete. It loses none
/// either, since it would then seem to have recovered.
pub fn reassigned(partitions: &[PartitionFacts], racks: &Racks) -> BTreeMap<i32, Vec<i32>> {
    let lagging = partitions.iter().flat_map(|facts| facts.replicas.iter().filter(|id| !facts.in_sync.contains(id)));
    let lagging: BTreeSet<_> = lagging.collect();
    // How many replicas each usable broker has been given.
    let mut given: BTreeMap<i32, usize> = racks.keys().filter(|id| !lagging.contains(id)).map(|&id| (id, 0)).collect();
    let mut targets = BTreeMap::new();
    for (number, PartitionFacts { leader, replicas, .. }) in (0..).zip(partitions) {
        let mut target = replicas.clone();
        let mut slots: Vec<_> = (0..replicas.len()).filter(|&slot| given.contains_key(&replicas[slot])).collect();
        slots.sort_by_key(|&slot| Some(replicas[slot]) != *leader);
        for slot in slots {
            let spare = given.iter().filter(|(broker, _)| !replicas.contains(broker) && !target.contains(broker));
            let suitable = spare.filter(|&(&broker, _)| keeps_rack_spread(&target, slot, broker, racks));
            if let Some((&broker, &count)) = suitable.min_by_key(|&(_, count)| count) {
                target[slot] = broker;
                given.insert(broker, count + 1);
            }
        }
        if target == *replicas && replicas.len() > 1 {
            target.rotate_left(1);
        }
        if target != *replicas {
            targets.insert(number, target);
        }
    }
    targets
}

/// Whether the replicas are spread over racks at least as evenly once `broker` has taken this slot.
fn keeps_rack_spread(replicas: &[i32], slot: usize, broker: i32, racks: &Racks) -> bool {
    let (old_rack, new_rack) = (&racks[&replicas[slot]], &racks[&broker]);
    let count_in = |rack| replicas.iter().filter(|replica| racks.get(replica) == Some(rack)).count();
    // Metadata does not show an absent broker's rack, which could be the new one.
    let absent = replicas.iter().filter(|replica| !racks.contains_key(replica)).count();
    new_rack == old_rack || count_in(new_rack) + absent < count_in(old_rack)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn partition(leader: i32, replicas: &[i32], in_sync: &[i32]) -> PartitionFacts {
        PartitionFacts { leader: Some(leader), replicas: replicas.to_vec(), in_sync: in_sync.to_vec() }
    }

    fn healthy(replicas: &[i32]) -> PartitionFacts {
        partition(replicas[0], replicas, replicas)
    }

    /// A letter for each broker from 1 up: its rack, `-` for no rack, or a space if the broker is absent.
    fn racks(letters: &str) -> Racks {
        let live = (1..).zip(letters.chars()).filter(|&(_, letter)| letter != ' ');
        live.map(|(id, letter)| (id, (letter != '-').then(|| letter.to_string()))).collect()
    }

    fn target(partition: PartitionFacts, letters: &str) -> Option<Vec<i32>> {
        reassigned(&[partition], &racks(letters)).remove(&0)
    }

    #[test]
    fn the_next_leader_is_the_next_follower_in_sync_whatever_the_rotation() {
        for replicas in [[1, 2, 3], [2, 3, 1], [3, 1, 2]] {
            assert_eq!(with_next_leader(&partition(1, &replicas, &[1, 2, 3])), Some(vec![2, 3, 1]));
            assert_eq!(with_next_leader(&partition(1, &replicas, &[1, 3])), Some(vec![3, 1, 2]));
            assert_eq!(with_next_leader(&partition(1, &replicas, &[1])), None);
        }
        assert_eq!(with_next_leader(&PartitionFacts { leader: None, ..healthy(&[1, 2]) }), None);
    }

    #[test]
    fn replicas_move_where_there_are_other_brokers_and_otherwise_change_order() {
        assert_eq!(target(healthy(&[1, 2, 3]), "------"), Some(vec![4, 5, 6]));
        assert_eq!(target(partition(2, &[1, 2, 3], &[1, 2, 3]), "----"), Some(vec![1, 4, 3]));
        assert_eq!(target(healthy(&[1, 2, 3]), "---"), Some(vec![2, 3, 1]));
        assert_eq!(target(healthy(&[1]), "--"), Some(vec![2]));
        assert_eq!(target(healthy(&[1]), "-"), None);
        assert_eq!(target(partition(1, &[], &[]), "--"), None);
    }

    #[test]
    fn replicas_stay_in_different_racks() {
        assert_eq!(target(healthy(&[1, 2, 3]), "abccba"), Some(vec![6, 5, 4]));
        assert_eq!(target(healthy(&[1, 2, 3]), "abccc"), Some(vec![1, 2, 4]));
        assert_eq!(target(healthy(&[1, 2]), "abcd"), Some(vec![3, 4]));
        assert_eq!(target(partition(1, &[1, 2], &[1]), "a b"), Some(vec![2, 1]));
    }

    #[test]
    fn a_broker_that_is_absent_or_out_of_sync_neither_gets_nor_loses_a_replica() {
        assert_eq!(target(partition(2, &[1, 2, 3], &[2, 3]), " -----"), Some(vec![1, 4, 5]));
        let targets = reassigned(&[partition(1, &[1, 3], &[1]), healthy(&[1, 2])], &racks("----"));
        assert_eq!(targets, [(0, vec![2, 3]), (1, vec![4, 2])].into());
    }

    #[test]
    fn ten_thousand_partitions_are_spread_evenly() {
        let partitions: Vec<_> = (0..10_000).map(|n| healthy(&[0, 1, 2].map(|step| (n + step) % 10 + 1))).collect();
        let targets = reassigned(&partitions, &racks("----------"));
        for broker in 1..=10 {
            let held = targets.values().filter(|replicas| replicas.contains(&broker)).count();
            assert!((2_990..=3_010).contains(&held), "broker {broker} has {held} replicas");
        }
    }

    proptest! {
        #[test]
        fn a_target_has_as_many_brokers_and_no_fewer_racks(
            letters in "[abc-]{6}",
            brokers in Just(vec![1, 2, 3, 4, 5, 6]).prop_shuffle(),
            factor in 2..=6usize,
        ) {
            let (before, racks) = (&brokers[..factor], racks(&letters));
            let after = target(healthy(before), &letters).unwrap();
            let rack_count = |replicas: &[i32]| BTreeSet::from_iter(replicas.iter().map(|id| &racks[id])).len();
            prop_assert_eq!(BTreeSet::from_iter(&after).len(), factor);
            prop_assert!(after != before && rack_count(&after) >= rack_count(before));
        }
    }
}
