//! Whether a partition's leader is at fault when the partition acknowledges no writes. Pure.
//!
//! With `acks=all`, one frozen follower stalls the partitions of every other broker until it leaves their ISR. Those
//! leaders are not down.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::kafka::PartitionFacts;

/// A partition that acknowledges nothing for this long is unavailable.
pub const STALL: Duration = Duration::from_secs(10);
/// A wait this long is no ordinary latency.
const SUSPICIOUS: Duration = Duration::from_secs(2);
/// By default Kafka takes up to 45 s to drop a follower that runs and does not fetch.
const FOLLOWER_DROPPED: Duration = Duration::from_secs(50);

#[derive(Default)]
pub struct Blame {
    /// For each stalled partition: its leader, and since when nothing but that leader explains the stall.
    unexplained: BTreeMap<usize, (i32, Duration)>,
}

impl Blame {
    /// The leaders at fault, each with a partition. `waits` says for how long each partition has acknowledged nothing,
    /// and `unresponsive` has the brokers that are absent or fail their probe. If `min_in_sync` is unknown, it may be all replicas.
    pub fn leaders(
        &mut self,
        partitions: &[PartitionFacts],
        waits: &[Duration],
        unresponsive: &BTreeSet<i32>,
        min_in_sync: Option<usize>,
        now: Duration,
    ) -> BTreeMap<i32, usize> {
        let stalled = partitions.iter().zip(waits).enumerate().filter(|(_, (_, wait))| **wait >= SUSPICIOUS);
        let stalled_leaders: BTreeSet<_> = stalled.clone().filter_map(|(_, (facts, _))| facts.leader).collect();
        let before = std::mem::take(&mut self.unexplained);
        let mut at_fault = BTreeMap::new();
        for (number, (facts, &wait)) in stalled {
            let Some(leader) = facts.leader else { continue };
            let followers = || facts.in_sync.iter().filter(|&&replica| replica != leader);
            let is_short_of_replicas =
                facts.in_sync.len() < min_in_sync.unwrap_or(usize::MAX).min(facts.replicas.len());
            if is_short_of_replicas || followers().any(|follower| unresponsive.contains(follower)) {
                continue;
            }
            let since = before.get(&number).filter(|(earlier, _)| *earlier == leader).map_or(now, |&(_, since)| since);
            self.unexplained.insert(number, (leader, since));
            // A follower whose own partitions stall may have a disk that hangs.
            let may_be_a_follower = followers().any(|follower| stalled_leaders.contains(follower));
            let patience = if may_be_a_follower { FOLLOWER_DROPPED } else { STALL - SUSPICIOUS };
            if wait >= STALL && now - since >= patience {
                at_fault.entry(leader).or_insert(number);
            }
        }
        at_fault
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After how many seconds each broker is blamed. Broker `n + 1` leads partition `n`.
    fn blamed(stalled: &[usize], in_sync: &[i32], unresponsive: &[i32]) -> Vec<(i32, u64)> {
        let partitions =
            [1, 2, 3].map(|id| PartitionFacts { leader: Some(id), replicas: vec![1, 2, 3], in_sync: in_sync.into() });
        let (mut blame, mut first) = (Blame::default(), BTreeMap::new());
        for second in 0..100 {
            let now = Duration::from_secs(second);
            let waits = [0, 1, 2].map(|number| if stalled.contains(&number) { now } else { Duration::ZERO });
            for broker in
                blame.leaders(&partitions, &waits, &unresponsive.iter().copied().collect(), Some(2), now).into_keys()
            {
                first.entry(broker).or_insert(second);
            }
        }
        first.into_iter().collect()
    }

    #[test]
    fn a_leader_is_blamed_only_for_a_stall_that_no_follower_explains() {
        assert_eq!(blamed(&[1], &[1, 2, 3], &[]), [(2, 10)]);
        assert_eq!(blamed(&[0, 2], &[1, 2, 3], &[2]), []);
        assert_eq!(blamed(&[0], &[1], &[2, 3]), []);
        assert_eq!(blamed(&[0], &[1, 3], &[2]), [(1, 10)]);
        assert_eq!(blamed(&[0, 1, 2], &[1, 2, 3], &[]), [(1, 52), (2, 52), (3, 52)]);
    }
}
