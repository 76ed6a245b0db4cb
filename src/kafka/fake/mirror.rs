//! Copies records from one topic to another, as MirrorMaker does. A copy keeps its record's identity.

use std::collections::BTreeMap;

use super::{
    cluster::{Cluster, Mirror},
    log::{Batch, Origin},
};
use crate::plan::Isolation;

impl Cluster {
    pub fn add_mirror(&mut self, mirror: Mirror) {
        self.mirrors.push((mirror, BTreeMap::new()));
    }

    pub(super) fn run_mirrors(&mut self) {
        let mut index = 0;
        // A write can start an event that stops the mirrors.
        while index < self.mirrors.len() {
            let destination = self.mirrors[index].0.destination.clone();
            for (partition, batch) in self.next_copies(index) {
                self.start_events_before(&destination, &batch);
                self.write(&destination, partition, batch);
            }
            index += 1;
        }
    }

    /// The batches that are due, oldest first, each with its partition in the destination.
    fn next_copies(&mut self, index: usize) -> Vec<(i32, Batch)> {
        let (mirror, positions) = &mut self.mirrors[index];
        let Some((source, destination)) = self.topics.get(&mirror.source).zip(self.topics.get(&mirror.destination))
        else {
            return Vec::new();
        };
        if !destination.partitions.iter().all(|partition| partition.is_online) {
            return Vec::new();
        }
        let targets = destination.partitions.len();
        let mut copies = Vec::new();
        for (number, partition) in (0..).zip(&source.partitions) {
            let (log, position) = (&partition.leader().log, positions.entry(number).or_default());
            let batches = log.read(*position..log.last_stable(partition.high_watermark), Isolation::Committed);
            for batch in batches.take_while(|batch| batch.written_at + mirror.delay <= self.now) {
                *position = batch.offsets().end;
                for record in batch.records.iter().cloned() {
                    let Origin::Sent(id) = record.origin else { continue };
                    self.journal.records[id].was_mirrored = true;
                    if record.removal.is_some() {
                        continue;
                    }
                    let target = if targets == source.partitions.len() { number } else { (id % targets) as i32 };
                    copies.push((
                        target,
                        Batch { written_at: batch.written_at, records: vec![record], ..Batch::default() },
                    ));
                }
            }
        }
        copies.sort_by_key(|(_, batch)| batch.written_at);
        copies
    }
}
