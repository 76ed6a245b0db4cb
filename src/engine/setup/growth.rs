//! How one worker's load falls on the partitions, as `AddPartitions` steps add more.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use jiff::Timestamp;

use crate::{
    api::{Cause, KeysSpec, Reason, text::counted},
    plan::{
        Plan,
        spread::{Spread, Worker, partitions_with_keys},
    },
};

pub struct Growth {
    keys: Option<KeysSpec>,
    /// The partitions that the worker writes once every step is done, in order.
    pub planned: Vec<i32>,
    /// The size of the topic once the steps that have begun are done.
    requested: AtomicUsize,
    /// The size of the topic that `spread` is for. Writers read it for each batch, with no lock.
    written: AtomicUsize,
    spread: Mutex<Arc<Spread>>,
    /// If the topic is to grow: each partition's part of the whole load, from each of these times on.
    shares: Mutex<Vec<(Timestamp, BTreeMap<i32, f64>)>>,
}

impl Growth {
    /// For a topic that has `first` partitions.
    pub fn new(plan: &Plan, worker: Worker, first: usize) -> Result<Self, Cause> {
        let keys = plan.load.record.keys;
        let last = first + plan.added_partitions() as usize;
        let spread = Spread::new(keys, first, plan.partitions_of(worker, first));
        let mut shares = Vec::new();
        if last > first {
            check_keys(plan, first)?;
            shares.push((Timestamp::MIN, spread.partition_shares()));
        }
        Ok(Self {
            keys,
            planned: partitions_of(plan, worker, first..last),
            requested: first.into(),
            written: first.into(),
            spread: Mutex::new(Arc::new(spread)),
            shares: Mutex::new(shares),
        })
    }

    /// The numbers of the next `count` partitions. Every worker takes the same steps, and so gets the same numbers.
    pub fn request(&self, count: usize) -> Range<i32> {
        let before = self.requested.fetch_add(count, SeqCst);
        before as i32..(before + count) as i32
    }

    /// How many of the topic's partitions the load is spread over, in all workers.
    pub fn written_count(&self) -> usize {
        self.written.load(SeqCst)
    }

    pub fn spread(&self) -> Arc<Spread> {
        self.spread.lock().unwrap().clone()
    }

    /// Has the writers spread the load over a topic with `all` partitions.
    pub fn write_to(&self, all: usize, now: Timestamp) {
        let own = self.planned.iter().copied().filter(|&partition| (partition as usize) < all);
        // Placing many keys takes a while, and the writers must not wait for the lock.
        let grown = self.spread().grown(self.keys, all, own.collect());
        let mut spread = self.spread.lock().unwrap();
        if all > spread.all {
            self.shares.lock().unwrap().push((now, grown.partition_shares()));
            *spread = Arc::new(grown);
            self.written.store(all, SeqCst);
        }
    }

    /// The part of the whole load that a partition got at this time, or else last before it. `None` if the topic is
    /// not to grow.
    pub fn share_at(&self, partition: i32, time: Timestamp) -> Option<f64> {
        let shares = self.shares.lock().unwrap();
        let earlier = shares.iter().rev().filter(|(since, _)| *since <= time);
        earlier.filter_map(|(_, shares)| shares.get(&partition).copied()).find(|&share| share > 0.0)
    }
}

/// The worker's partitions of a topic that has had these added.
fn partitions_of(plan: &Plan, worker: Worker, added: Range<usize>) -> Vec<i32> {
    let first = plan.partitions_of(worker, added.start);
    first.chain(worker.share_of(added.start as i32..added.end as i32)).collect()
}

/// A partition that no key maps to gets no record, and a worker with only such partitions sends none.
fn check_keys(plan: &Plan, first: usize) -> Result<(), Cause> {
    let Some(keys) = plan.load.record.keys else { return Ok(()) };
    let mut all = first;
    for count in [0].into_iter().chain(plan.partition_additions()) {
        let before = all;
        all += count as usize;
        let with_keys = partitions_with_keys(keys, all);
        let too_few = |place: String| {
            Reason::InvalidSpec.because(format!(
                "spec.load.keys.count: AddPartitions needs more than {}, since none maps to {place} when the topic \
                 has {}",
                counted(keys.count.into(), "key"),
                counted(all as u64, "partition"),
            ))
        };
        if let Some(partition) = (before as i32..all as i32).find(|partition| !with_keys.contains(partition)) {
            return Err(too_few(format!("new partition {partition}")));
        }
        for index in 0..plan.load.workers {
            let own = partitions_of(plan, Worker { index, of: plan.load.workers }, first..all);
            if !own.iter().any(|partition| with_keys.contains(partition)) {
                return Err(too_few(format!("a partition of worker {index}")));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::tests::plan;

    const STEPS: &str = "disruptions: [{action: AddPartitions, count: 2, repeat: 2}]";

    #[test]
    fn a_partitions_part_of_the_load_falls_as_the_topic_grows() {
        let growth = Growth::new(&plan(STEPS), Worker::LONE, 2).unwrap();
        let at = |second| Timestamp::from_second(second).unwrap();
        assert_eq!((growth.request(2), growth.request(2)), (2..4, 4..6));
        growth.write_to(4, at(10));
        assert_eq!((growth.planned.len(), growth.spread().partitions.clone()), (6, vec![0, 1, 2, 3]));
        let shares = [(0, 5), (0, 15), (3, 15)].map(|(partition, second)| growth.share_at(partition, at(second)));
        assert_eq!(shares, [Some(0.5), Some(0.25), Some(0.25)]);
    }

    #[test]
    fn keys_that_would_leave_a_new_partition_empty_are_refused() {
        let with_keys =
            |count: u32| Growth::new(&plan(&format!("{STEPS}\nload: {{keys: {{count: {count}}}}}")), Worker::LONE, 2);
        assert!(with_keys(100).is_ok());
        let message = with_keys(1).err().unwrap().message;
        assert!(message.contains("spec.load.keys.count") && message.contains("new partition"), "{message}");
    }
}
