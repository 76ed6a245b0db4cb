//! Adds up what is found in one partition, and turns it into one violation for each invariant.
//!
//! An invariant is reported only if records or offsets were added for it. A detail alone reports nothing.

use std::collections::BTreeMap;

use super::{
    findings::{Findings, Loss, PartitionFindings},
    invariant::Invariant,
    ledger::{AckInfo, StreamLedger},
    placement::{PlacedRange, Placement},
    ranges::{self, Offsets, Sequences, count},
    scan::Scan,
};
use crate::api::{Records, Violation, text::counted};

/// The records that violate one invariant.
#[derive(Default)]
struct AffectedRecords {
    count: u64,
    offsets: Offsets,
    /// Whether some of `offsets` are only bounds.
    is_approximate: bool,
    first_ack: Option<AckInfo>,
    /// The broker at fault, if that is not the broker that acknowledged the records.
    broker: Option<i32>,
    detail: Option<String>,
}

#[derive(Default)]
pub(super) struct Tally {
    pub records: Records,
    pub missing: u64,
    pub compacted_away: u64,
    losses: Vec<Loss>,
    affected: BTreeMap<Invariant, AffectedRecords>,
}

impl Tally {
    /// Adds records that violate the invariant. `placement` supplies their offsets.
    pub fn add_records(&mut self, invariant: Invariant, records: &Sequences, placement: &Placement) {
        let affected = self.affected.entry(invariant).or_default();
        affected.count += count(records);
        for placed in placement.locate(records) {
            affected.is_approximate |= !placed.exact;
            affected.offsets.insert(placed.offsets);
        }
    }

    /// Adds one record that violates the invariant at each of these offsets.
    pub fn add_offsets(&mut self, invariant: Invariant, offsets: &Offsets) {
        let affected = self.affected.entry(invariant).or_default();
        affected.count += ranges::count_offsets(offsets);
        affected.offsets.extend(offsets.iter().cloned());
    }

    /// Notes which broker acknowledged the first of these records and when, unless the violation has that already.
    pub fn note_ack(&mut self, invariant: Invariant, records: &Sequences, sends: &StreamLedger) {
        if let Some(first) = records.first() {
            let affected = self.affected.entry(invariant).or_default();
            affected.first_ack = affected.first_ack.or(sends.ack_info(first.start));
        }
    }

    /// Sets the broker at fault and the detail that the violation's message ends with.
    pub fn explain(&mut self, invariant: Invariant, broker: Option<i32>, detail: String) {
        let affected = self.affected.entry(invariant).or_default();
        affected.broker = broker;
        affected.detail = Some(detail);
    }

    pub fn add_loss(&mut self, partition: i32, lost: &Sequences, sends: &StreamLedger) {
        self.add_records(Invariant::DataLoss, lost, &sends.placement);
        self.note_ack(Invariant::DataLoss, lost, sends);
        for range in lost.iter() {
            if let Some(ack) = sends.ack_info(range.start) {
                self.losses.push(Loss { partition, count: range.end - range.start, at: ack.at });
            }
        }
    }

    /// Adds duplicates. The client is blamed for those that were in flight at a new epoch, and Kafka for all others.
    pub fn add_copies(&mut self, copies: &[PlacedRange], sends: &StreamLedger) {
        for copy in copies {
            let by_client = ranges::within(&sends.resent, &copy.sequences).map(|range| copy.offsets_of(range));
            self.add_offsets(Invariant::ClientResent, &by_client.collect());
            let by_kafka = sends.resent.gaps(&copy.sequences).map(|range| copy.offsets_of(range));
            self.add_offsets(Invariant::Duplicates, &by_kafka.collect());
        }
    }

    pub fn explain_resends(&mut self, new_epoch: Option<&str>) {
        if let Some(why) = new_epoch {
            self.explain(Invariant::ClientResent, None, format!("in flight when the client began a new epoch: {why}"));
        }
    }

    /// Names the broker that served the first unreadable batch in these scans.
    pub fn explain_unreadable(&mut self, scans: &[&Scan]) {
        if let Some((broker, problem)) = scans.iter().find_map(|scan| scan.first_unreadable.as_ref()) {
            let detail = format!("broker {broker} serves an unreadable batch: {problem}");
            self.explain(Invariant::Corruption, Some(*broker), detail);
        }
    }

    /// Adds this tally as the next partition of the findings.
    pub fn add_to(mut self, findings: &mut Findings, partition: i32) {
        let count_of = |invariant| self.affected.get(&invariant).map_or(0, |affected| affected.count);
        self.records.lost = count_of(Invariant::DataLoss);
        self.records.duplicated = count_of(Invariant::Duplicates) + count_of(Invariant::ClientResent);
        self.records.reordered = count_of(Invariant::Reordering);
        self.records.corrupted = count_of(Invariant::Corruption);
        findings.records += self.records;
        findings.losses.append(&mut self.losses);
        findings.compacted_away += self.compacted_away;
        let Records { acked, verified, .. } = self.records;
        findings.partitions.push(PartitionFindings { acked, verified, missing: self.missing });
        findings.violations.extend(self.into_violations(partition));
    }

    /// The most severe first.
    pub fn into_violations(self, partition: i32) -> Vec<Violation> {
        let violated = self.affected.into_iter().filter(|(_, affected)| affected.count > 0);
        let mut violations: Vec<_> =
            violated.map(|(invariant, affected)| affected.into_violation(invariant, partition)).collect();
        violations.sort_by_key(|violation| violation.invariant.severity());
        violations
    }
}

impl AffectedRecords {
    fn into_violation(self, invariant: Invariant, partition: i32) -> Violation {
        let mut actual = format!("{} {}", counted(self.count, "record"), invariant.symptom());
        if let Some(detail) = &self.detail {
            actual += &format!(" ({detail})");
        }
        let mut violation =
            Violation { partition: Some(partition), count: Some(self.count), ..invariant.violation(actual) };
        if !self.offsets.is_empty() {
            let prefix = if self.is_approximate { "within " } else { "" };
            violation.offsets = Some(format!("{prefix}{}", ranges::describe(&self.offsets)));
        }
        if self.broker.is_some() {
            violation.broker = self.broker;
        } else if let Some(ack) = self.first_ack {
            violation.broker = Some(ack.broker);
            violation.acked_at = Some(ack.at);
        }
        violation
    }
}
