//! What the audit has read of each partition's leader, and the check that suits the run's topology and workload.

use std::collections::BTreeSet;

use crate::{
    check::{self, Bounds, Findings, Rules, Scan, shadow::NewestValues},
    engine::{consume::partitions::observe, load::Load},
    kafka::Read,
    plan::Isolation,
};

/// A keyed workload reports at most this many mismatches.
const MISMATCH_LIMIT: usize = 1_000;

pub struct AuditScans<'a> {
    load: Load<'a>,
    /// Counts a load's audits from 0. A marker carries it.
    pub round: u64,
    pub partitions: Vec<Scan>,
    /// For a keyed workload, each partition's newest value for each key.
    pub newest: Vec<NewestValues>,
    pub records_read: u64,
    pub own_records_read: u64,
    pub has_unreadable_batch: bool,
    /// Behind a mirror: whether every partition has been read to its end since the markers came.
    pub is_drained: bool,
}

/// A scan from the run's first offset in the partition, or from `end` if the log has become shorter than that.
pub fn new_scan(load: Load, partition: i32, end: i64) -> Scan {
    let from = load.topics.first_offset(load.ledger, partition).min(end);
    Scan::new(load.context.expected_identity(), from, Bounds::shared_by(load.topics.planned_partitions.len()))
}

impl<'a> AuditScans<'a> {
    pub fn new(load: Load<'a>, round: u64) -> Self {
        let partitions = load.topics.read.planned_partitions();
        Self {
            load,
            round,
            newest: vec![NewestValues::default(); partitions.len()],
            partitions: partitions.map(|partition| new_scan(load, partition, i64::MAX)).collect(),
            records_read: 0,
            own_records_read: 0,
            has_unreadable_batch: false,
            is_drained: false,
        }
    }

    pub fn position(&self, partition: i32) -> i64 {
        self.partitions[partition as usize].position()
    }

    pub fn reset(&mut self, partition: i32, end: i64) {
        self.partitions[partition as usize] = new_scan(self.load, partition, end);
        self.newest[partition as usize] = NewestValues::default();
    }

    /// Tells these partitions' scans what was sent to any partition, since a mirror may put a record anywhere.
    pub fn expect_sent(&mut self, partitions: &BTreeSet<i32>) {
        let sent = self.load.ledger.lock().unwrap().sent_counts();
        for &partition in partitions {
            self.partitions[partition as usize].expect(&sent);
        }
    }

    /// With a `limit`, it takes only what lies below that offset.
    pub fn receive(&mut self, partition: i32, read: Read, limit: Option<i64>) {
        let scan = &mut self.partitions[partition as usize];
        let end = limit.unwrap_or(i64::MAX);
        match read {
            Read::Records(all) => {
                let below_limit =
                    limit.map_or(all.len(), |limit| all.iter().take_while(|record| record.offset < limit).count());
                let records = &all[..below_limit];
                self.records_read += records.len() as u64;
                self.own_records_read += records.iter().filter_map(|record| observe(scan, record)).count() as u64;
                if records.len() < all.len() {
                    scan.reach(end);
                }
                if self.load.shadow.is_some() {
                    let newest = &mut self.newest[partition as usize];
                    for record in records {
                        newest.observe(&self.load.context.identity, record.offset, record.key, record.value);
                    }
                }
            }
            Read::End(offset) => scan.reach(offset.min(end)),
            Read::Damaged(batch) if batch.offsets.start >= end => scan.reach(end),
            Read::Damaged(batch) => {
                self.records_read += 1;
                self.has_unreadable_batch = true;
                scan.observe_unreadable(batch.offsets.clone(), batch.broker, &batch.problem);
            }
            Read::OffsetOutOfRange | Read::Denied(_) | Read::Undecodable => {}
        }
    }

    /// Compares the ledger with what the audit and each consumer group have read.
    pub fn examine(&mut self) -> Findings {
        let Load { context, topics, ledger, shadow, consumers, .. } = self.load;
        let plan = context.plan;
        let rules = Rules {
            foreign_writers: plan.topic.allow_foreign_records,
            compacted: shadow.is_some(),
            read_uncommitted: plan.producer.transactions.is_some() && plan.consumer.isolation == Isolation::Uncommitted,
            round: self.round,
        };
        let ledger = ledger.lock().unwrap();
        let by_group = consumers.scans().map(|mut consumed| {
            if topics.is_mirrored() {
                check::mirror::examine(&ledger, &mut self.partitions, &mut consumed, self.is_drained)
            } else {
                check::examine(&ledger, &mut self.partitions, &mut consumed, rules)
            }
        });
        let mut findings = by_group.reduce(Findings::or).expect("a plan has at least one group");
        let mismatches = shadow.map(|shadow| shadow.lock().unwrap().mismatches(&ledger, &self.newest));
        for mismatch in mismatches.into_iter().flatten().take(MISMATCH_LIMIT) {
            // Until a marker has come, the key's newest write may lie above the high watermark.
            let partition = mismatch.partition.unwrap_or_default() as usize;
            if self.partitions[partition].marked(self.round) {
                findings.violations.push(mismatch);
            } else {
                findings.partitions[partition].missing += 1;
            }
        }
        findings.violations.sort_by_key(|violation| violation.invariant.severity());
        findings
    }

    /// The partitions of the written topic that have records which are neither found nor proved lost.
    pub fn incomplete_in(findings: &Findings) -> BTreeSet<i32> {
        let partitions = (0..).zip(&findings.partitions);
        partitions.filter(|(_, found)| found.missing > 0).map(|(partition, _)| partition).collect()
    }

    pub fn incomplete_partitions(&mut self) -> BTreeSet<i32> {
        Self::incomplete_in(&self.examine())
    }

    /// Whether the read has passed an acknowledged record's offset without finding the record.
    pub fn has_passed_over_records(&mut self) -> bool {
        check::passed_over(&self.load.ledger.lock().unwrap(), &mut self.partitions)
    }

    /// The same, where neither compaction nor a mirror's own offsets can explain that.
    pub fn has_unexplained_gap(&mut self) -> bool {
        self.load.shadow.is_none() && !self.load.topics.is_mirrored() && self.has_passed_over_records()
    }

    /// Behind a mirror: the partitions of the written topic that have aborted records, and whose marker has not come.
    /// A mirror that copies aborted records may not have reached them yet.
    pub fn may_get_aborted_records(&self) -> BTreeSet<i32> {
        let Load { topics, ledger, .. } = self.load;
        let ledger = ledger.lock().unwrap();
        let may_get = |&partition: &i32| {
            topics.is_mirrored()
                && ledger.has_aborted(partition)
                && !check::mirror::is_marked(&self.partitions, partition)
        };
        topics.growth.planned.iter().copied().filter(may_get).collect()
    }

    /// Keeps only those partitions of the written topic whose missing records may still come.
    pub fn retain_undecided(&mut self, awaited: &mut BTreeSet<i32>) {
        if !self.load.topics.is_mirrored() {
            return awaited.retain(|&partition| !self.partitions[partition as usize].marked(self.round));
        }
        let incomplete = self.incomplete_partitions();
        let may_get_aborted = self.may_get_aborted_records();
        // One of several workers cannot see where the other workers' records go.
        let keeps_partitions = self.load.context.worker.of == 1
            && check::mirror::keeps_partitions(&self.load.ledger.lock().unwrap(), &self.partitions);
        awaited.retain(|partition| {
            may_get_aborted.contains(partition)
                || incomplete.contains(partition)
                    && !check::mirror::is_final(&self.partitions, *partition, keeps_partitions)
        });
    }

    /// Behind a mirror: whether each of these partitions' markers has gone everywhere that its records went.
    pub fn markers_followed_records(&self, partitions: &BTreeSet<i32>) -> bool {
        self.load.topics.is_mirrored()
            && partitions.iter().all(|&partition| check::mirror::is_marked(&self.partitions, partition))
    }
}
