//! Which partitions a worker has, and which partition and key each turn of records gets. Pure.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::Plan;
use crate::api::{Distribution, KeysSpec};

pub const KEY_BYTES: usize = 10;

/// A worker's number, from 0, and the number of workers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Worker {
    pub index: u32,
    pub of: u32,
}

impl Worker {
    pub const LONE: Self = Self { index: 0, of: 1 };

    /// Its share of the partitions that a run adds. Workers take them in turn, and keep the partitions that they have.
    pub fn share_of(self, added: Range<i32>) -> impl Iterator<Item = i32> {
        added.skip(self.index as usize).step_by(self.of as usize)
    }
}

/// The partitions that Kafka's range assignor gives the member with this index.
pub fn range_assignment(partitions: usize, member: u32, members: u32) -> Range<i32> {
    let start = |member: u32| {
        let each = partitions as u32 / members;
        let extra = partitions as u32 % members;
        (member * each + member.min(extra)) as i32
    };
    start(member)..start(member + 1)
}

impl Plan {
    /// Whether the consumers of several workers are members of the same groups.
    pub fn shares_group(&self) -> bool {
        self.load.workers > 1 && !self.reads_by_assignment()
    }

    /// How many partitions each injection of an `AddPartitions` step adds, in order.
    pub fn partition_additions(&self) -> impl Iterator<Item = u32> {
        let steps = self.disruptions.iter().flat_map(|plan| &plan.steps).filter(|step| step.count > 0);
        steps.flat_map(|step| std::iter::repeat_n(step.count, step.repeat as usize))
    }

    pub fn added_partitions(&self) -> u32 {
        self.partition_additions().sum()
    }

    /// The partitions that a worker writes from the start. In a shared group, its consumers are assigned the same partitions.
    pub fn partitions_of(&self, worker: Worker, partitions: usize) -> Range<i32> {
        let members = if self.shares_group() { self.consumer.count } else { 1 };
        let of_member = |member| range_assignment(partitions, member, worker.of * members);
        of_member(worker.index * members).start..of_member((worker.index + 1) * members - 1).end
    }
}

/// Weighted choices, each stored with its cumulative weight.
#[derive(Clone, Debug, Default)]
struct Weighted(Vec<(f64, u32)>);

impl Weighted {
    fn total(&self) -> f64 {
        self.0.last().map_or(0.0, |last| last.0)
    }

    fn push(&mut self, weight: f64, choice: u32) {
        self.0.push((self.total() + weight, choice));
    }

    /// Multiples of the golden ratio cover the range evenly, even for a few picks.
    fn pick(&self, number: u64) -> u32 {
        let point = (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 11) as f64 / (1u64 << 53) as f64 * self.total();
        self.0[self.0.partition_point(|&(sum, _)| sum <= point).min(self.0.len() - 1)].1
    }
}

#[derive(Debug)]
pub struct Spread {
    /// The worker's own.
    pub partitions: Vec<i32>,
    /// How many partitions the topic has.
    pub all: usize,
    /// The worker's part of the whole load, between 0 and 1.
    portion: Range<f64>,
    turns: Weighted,
    /// For every partition. Empty with no keys.
    keys: Vec<Weighted>,
}

impl Spread {
    pub fn new(keys: Option<KeysSpec>, all: usize, partitions: Range<i32>) -> Self {
        let spread = Self::over(keys, all, partitions.clone().collect(), 0.0..1.0);
        let weight_below = |end: i32| (0..end).map(|partition| spread.weight(partition)).sum::<f64>();
        let below = |end: i32| weight_below(end) / weight_below(all as i32);
        Self { portion: below(partitions.start)..below(partitions.end), ..spread }
    }

    /// For a topic that has grown. Keys move as they do for a Java producer, and the worker's part of the load stays.
    pub fn grown(&self, keys: Option<KeysSpec>, all: usize, partitions: Vec<i32>) -> Self {
        Self::over(keys, all, partitions, self.portion.clone())
    }

    fn over(keys: Option<KeysSpec>, all: usize, partitions: Vec<i32>, portion: Range<f64>) -> Self {
        let mut tables = Vec::new();
        if let Some(keys) = keys {
            tables.resize(all, Weighted::default());
            for number in 0..keys.count {
                let weight = if keys.distribution == Distribution::Skewed { 1.0 / f64::from(number + 1) } else { 1.0 };
                tables[java_partition(&key(number), all)].push(weight, number);
            }
        }
        let spread = Self { partitions, all, portion, turns: Weighted::default(), keys: tables };
        let mut turns = Weighted::default();
        for &partition in spread.partitions.iter().filter(|&&partition| spread.weight(partition) > 0.0) {
            turns.push(spread.weight(partition), partition as u32);
        }
        Self { turns, ..spread }
    }

    fn weight(&self, partition: i32) -> f64 {
        self.keys.get(partition as usize).map_or(1.0, Weighted::total)
    }

    /// The part of all workers' load that each of this worker's partitions gets.
    pub fn partition_shares(&self) -> BTreeMap<i32, f64> {
        let share = |&partition: &i32| (partition, self.share() * self.weight(partition) / self.turns.total());
        self.partitions.iter().map(share).collect()
    }

    /// The worker's part of `records`. All workers' parts add up to exactly `records`.
    pub fn part_of(&self, records: u64) -> u64 {
        let edge = |share: f64| if share >= 1.0 { records } else { (records as f64 * share).round() as u64 };
        edge(self.portion.end) - edge(self.portion.start)
    }

    pub fn share(&self) -> f64 {
        self.portion.end - self.portion.start
    }

    pub fn partition(&self, turn: u64) -> i32 {
        if self.keys.is_empty() {
            self.partitions[(turn % self.partitions.len() as u64) as usize]
        } else {
            self.turns.pick(turn) as i32
        }
    }

    /// The key of a partition's record with this number.
    pub fn key(&self, partition: i32, number: u64) -> Option<[u8; KEY_BYTES]> {
        Some(key(self.keys.get(partition as usize)?.pick(number)))
    }
}

/// The partitions that at least one key maps to, in a topic with `all` partitions.
pub fn partitions_with_keys(keys: KeysSpec, all: usize) -> BTreeSet<i32> {
    let mut found = BTreeSet::new();
    for number in 0..keys.count {
        found.insert(java_partition(&key(number), all) as i32);
        if found.len() == all {
            break;
        }
    }
    found
}

fn key(mut number: u32) -> [u8; KEY_BYTES] {
    let mut key = *b"key-000000";
    for digit in key[4..].iter_mut().rev() {
        *digit = b'0' + (number % 10) as u8;
        number /= 10;
    }
    key
}

fn java_partition(key: &[u8], partitions: usize) -> usize {
    (murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff) as usize % partitions
}

#[cfg(test)]
mod tests {
    use super::*;

    const SKEWED: Option<KeysSpec> = Some(KeysSpec { count: 100, distribution: Distribution::Skewed });

    #[test]
    fn workers_share_every_partition_and_every_record_once() {
        for keys in [None, SKEWED, Some(KeysSpec { count: 1, distribution: Distribution::Uniform })] {
            let spreads: Vec<_> = (0..7).map(|index| Spread::new(keys, 23, range_assignment(23, index, 7))).collect();
            assert!(spreads.iter().flat_map(|spread| spread.partitions.clone()).eq(0..23));
            for records in [1, 1_000, 999_999_999_999] {
                assert_eq!(spreads.iter().map(|spread| spread.part_of(records)).sum::<u64>(), records);
            }
        }
    }

    #[test]
    fn after_growth_each_partition_has_one_worker_and_each_key_its_new_partition() {
        let mut written = BTreeSet::new();
        let mut shares = 0.0;
        for index in 0..3 {
            let first = range_assignment(4, index, 3);
            let own = first.clone().chain(Worker { index, of: 3 }.share_of(4..9)).collect();
            let before = Spread::new(SKEWED, 4, first);
            let after = before.grown(SKEWED, 9, own);
            assert_eq!(after.part_of(1_000), before.part_of(1_000));
            shares += after.partition_shares().values().sum::<f64>();
            for partition in (0..1_000).map(|turn| after.partition(turn)).collect::<BTreeSet<_>>() {
                assert!(written.insert(partition));
                assert_eq!(java_partition(&after.key(partition, 7).unwrap(), 9), partition as usize);
            }
        }
        assert!(written.into_iter().eq(0..9) && (shares - 1.0).abs() < 1e-9);
    }

    #[test]
    fn skewed_keys_come_as_often_as_their_rank_says() {
        let (spread, mut sent, mut counts) = (Spread::new(SKEWED, 6, 0..6), [0; 6], [0.0f64; 2]);
        for turn in 0..100_000 {
            let partition = spread.partition(turn);
            let found = spread.key(partition, sent[partition as usize]).unwrap();
            sent[partition as usize] += 1;
            counts.iter_mut().zip([0, 9]).for_each(|(count, number)| *count += f64::from(found == key(number)));
        }
        // The weights of 100 keys add up to 5.187.
        assert_eq!(counts.map(|count| (count / 100.0).round()), [193.0, 19.0]);
    }
}
