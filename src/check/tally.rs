//! Adds up what one partition's examination finds, and words it as violations.

use std::collections::HashMap;

use super::{
    AckInfo, Findings, PartitionFindings, Scan,
    examine::Loss,
    ledger::StreamLedger,
    placement::{Piece, Placement},
    ranges::{self, Offsets, Sequences, count},
};
use crate::api::{Reason, Records, Violation, text::counted};

/// The records behind one violation.
#[derive(Default)]
pub struct Offenders {
    count: u64,
    offsets: Offsets,
    only_bounds: bool,
    receipt: Option<AckInfo>,
    /// The broker at fault, where that is not the one that acknowledged the records.
    broker: Option<i32>,
    /// What more is known about them.
    detail: Option<String>,
}

#[derive(Default)]
pub struct Tally {
    pub records: Records,
    pub missing: u64,
    pub losses: Vec<Loss>,
    pub compacted_away: u64,
    /// Offsets at which one of ours was acknowledged, and something unrecognisable lies.
    pub wrecked: Offsets,
    offenders: HashMap<Reason, Offenders>,
}

impl Tally {
    pub fn accuse(&mut self, invariant: Reason, records: &Sequences, placement: &Placement) {
        let offenders = self.offenders.entry(invariant).or_default();
        offenders.count += count(records);
        for piece in placement.locate(records) {
            offenders.only_bounds |= !piece.exact;
            offenders.offsets.insert(piece.offsets);
        }
    }

    /// Names the broker and the time of the first of these records, for a violation that has none yet.
    pub(super) fn trace(&mut self, invariant: Reason, records: &Sequences, account: &StreamLedger) {
        if let Some(first) = records.first() {
            let offenders = self.offenders.entry(invariant).or_default();
            offenders.receipt = offenders.receipt.or(account.receipt(first.start));
        }
    }

    pub fn point_at(&mut self, invariant: Reason, offsets: &Offsets) {
        let offenders = self.offenders.entry(invariant).or_default();
        offenders.count += ranges::count_offsets(offsets);
        offenders.offsets.extend(offsets.iter().cloned());
    }

    /// Adds a detail to the violation, if there is one.
    pub fn explain(&mut self, invariant: Reason, broker: Option<i32>, detail: String) {
        let offenders = self.offenders.entry(invariant).or_default();
        offenders.broker = broker;
        offenders.detail = Some(detail);
    }

    pub(super) fn add_loss(&mut self, partition: i32, lost: &Sequences, account: &StreamLedger) {
        self.accuse(Reason::DataLoss, lost, &account.placement);
        self.trace(Reason::DataLoss, lost, account);
        for range in lost.iter() {
            let loss = |receipt: AckInfo| Loss { partition, count: range.end - range.start, at: receipt.at };
            self.losses.extend(account.receipt(range.start).map(loss));
        }
    }

    /// Copies of records that were in flight at a new producer epoch are the client's. All others are Kafka's.
    pub(super) fn add_copies(&mut self, copies: &[Piece], account: &StreamLedger) {
        for piece in copies {
            let resent = ranges::within(&account.resent, &piece.sequences);
            self.point_at(Reason::ClientResent, &resent.map(|sequences| piece.offsets_of(sequences)).collect());
            let others = account.resent.gaps(&piece.sequences);
            self.point_at(Reason::Duplicates, &others.map(|sequences| piece.offsets_of(sequences)).collect());
        }
    }

    pub(super) fn explain_resends(&mut self, new_epoch: Option<&str>) {
        if let Some(why) = new_epoch {
            self.explain(Reason::ClientResent, None, format!("in flight when the client began a new epoch: {why}"));
        }
    }

    /// Names the broker that served the first batch that these reads could not decode.
    pub(super) fn explain_unreadable(&mut self, scans: &[&Scan]) {
        if let Some((broker, problem)) = scans.iter().find_map(|scan| scan.first_unreadable.as_ref()) {
            let detail = format!("broker {broker} serves an unreadable batch: {problem}");
            self.explain(Reason::Corruption, Some(*broker), detail);
        }
    }

    pub fn add_to(mut self, findings: &mut Findings, partition: i32) {
        let of = |invariant| self.offenders.get(&invariant).map_or(0, |offenders| offenders.count);
        self.records.lost = of(Reason::DataLoss);
        self.records.duplicated = of(Reason::Duplicates) + of(Reason::ClientResent);
        self.records.reordered = of(Reason::Reordering);
        self.records.corrupted = of(Reason::Corruption);
        findings.records += self.records;
        findings.losses.append(&mut self.losses);
        findings.compacted_away += self.compacted_away;
        let Records { acked, verified, .. } = self.records;
        findings.partitions.push(PartitionFindings { acked, verified, missing: self.missing });

        let mut violated: Vec<_> = self.offenders.into_iter().filter(|(_, offenders)| offenders.count > 0).collect();
        violated.sort_by_key(|(invariant, _)| invariant.severity());
        for (invariant, offenders) in violated {
            let (expected, actual) = wording(invariant);
            let bounds = if offenders.only_bounds { "within " } else { "" };
            let detail = offenders.detail.map(|detail| format!(" ({detail})")).unwrap_or_default();
            let receipt = offenders.receipt.filter(|_| offenders.broker.is_none());
            findings.violations.push(Violation {
                partition: Some(partition),
                offsets: offenders.offsets.first().map(|_| format!("{bounds}{}", ranges::describe(&offenders.offsets))),
                count: Some(offenders.count),
                broker: offenders.broker.or(receipt.map(|receipt| receipt.broker)),
                acked_at: receipt.map(|receipt| receipt.at),
                ..Violation::new(
                    invariant,
                    expected,
                    format!("{} {actual}{detail}", counted(offenders.count, "record")),
                )
            });
        }
    }
}

/// What was expected, and what so many records turned out to be.
fn wording(invariant: Reason) -> (&'static str, &'static str) {
    match invariant {
        Reason::DataLoss => ("every acknowledged record is in the log", "acknowledged but missing"),
        Reason::Corruption => ("every record has the bytes that were sent", "damaged"),
        Reason::TornTransaction => {
            ("a transaction is in the log whole or not at all", "missing from a transaction that is there")
        }
        Reason::AbortedRead => ("aborted records are never read", "aborted but read"),
        Reason::UncommittedRead => ("records are read only once they are committed", "read before the commit"),
        Reason::VanishedRecords => ("a record that was read stays in the log", "read live but gone at the audit"),
        Reason::PhantomRecords => ("every record of the run was sent by it", "read but never sent"),
        Reason::WrongPartition => ("a record is in the partition that it was sent to", "meant for another partition"),
        Reason::Duplicates | Reason::ClientResent => ("each record is in the log once", "in the log again"),
        Reason::Reordering => ("records are in the order that they were sent", "found after later ones"),
        Reason::InconsistentOffsets => {
            ("a record stays at the offset where it was acknowledged or read", "found at another offset")
        }
        Reason::SkippedRecords => ("a reader gets every record that it passes", "skipped by the live read"),
        Reason::ReadWentBack => ("a reader's offsets only rise", "delivered at an offset already passed"),
        Reason::ReplicaDiverged => ("every in-sync replica serves the same records", "not the same on every replica"),
        other => unreachable!("the checker does not find {other}"),
    }
}
