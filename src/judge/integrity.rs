//! Compares the checker's violations with the thresholds that allow some of them, such as `maxLost`.
//!
//! A threshold applies to the sum over all partitions. An invariant with no threshold allows no violation.

use std::collections::BTreeSet;

use super::comparisons::Reading;
use crate::api::{
    Cause, Reason, ThresholdResult, ThresholdRow, ThresholdUnit, Thresholds, Violation,
    text::{count, counted},
};

/// How many records may violate an invariant.
struct Allowance {
    /// `None` if the spec does not set it, which allows none.
    limit: Option<u64>,
    /// The field of `spec.thresholds` that sets the limit.
    field: &'static str,
    /// What such records are called in a total, as in "864 records lost".
    adjective: &'static str,
    /// Another invariant that counts toward the same limit.
    shared_with: Option<Reason>,
}

fn allowance(thresholds: &Thresholds, invariant: Reason) -> Option<Allowance> {
    let (limit, field, adjective) = match invariant {
        Reason::DataLoss | Reason::VanishedRecords => (thresholds.max_lost, "maxLost", "lost"),
        Reason::Corruption => (thresholds.max_corrupted, "maxCorrupted", "corrupted"),
        Reason::Duplicates | Reason::ClientResent => (thresholds.max_duplicated, "maxDuplicated", "duplicated"),
        Reason::Reordering => (thresholds.max_reordered, "maxReordered", "out of order"),
        _ => return None,
    };
    let shared_with = match invariant {
        Reason::DataLoss => Some(Reason::VanishedRecords),
        Reason::VanishedRecords => Some(Reason::DataLoss),
        // Kafka is blamed only for its own duplicates. The client's duplicates get what is left of the limit.
        Reason::ClientResent => Some(Reason::Duplicates),
        _ => None,
    };
    Some(Allowance { limit, field, adjective, shared_with })
}

/// The violations that count toward an invariant's limit, and their records.
fn counted_with<'a>(
    invariant: Reason,
    allowance: Option<&Allowance>,
    violations: &'a [Violation],
) -> (Vec<&'a Violation>, u64) {
    let shared_with = allowance.and_then(|allowance| allowance.shared_with);
    let counts = |violation: &&Violation| violation.invariant == invariant || Some(violation.invariant) == shared_with;
    let all: Vec<_> = violations.iter().filter(counts).collect();
    let total = all.iter().map(|violation| violation.count.unwrap_or(1)).sum();
    (all, total)
}

/// A row for each of these limits that the spec sets. Only a complete audit can meet one.
pub(super) fn rows(thresholds: &Thresholds, violations: &[Violation], is_audited: bool) -> Vec<ThresholdRow> {
    let row = |invariant: Reason| {
        let allowance = allowance(thresholds, invariant)?;
        let limit = allowance.limit?;
        let (_, total) = counted_with(invariant, Some(&allowance), violations);
        let is_failure = |kind: Reason| kind.is_integrity() && over_limit(thresholds, violations, kind).is_some();
        let result = if is_failure(invariant) || allowance.shared_with.is_some_and(is_failure) {
            ThresholdResult::Missed
        } else if total <= limit && is_audited {
            ThresholdResult::Met
        } else {
            ThresholdResult::NotJudged
        };
        let reading = Reading::number(ThresholdUnit::Records, limit, (is_audited || total > 0).then_some(total));
        Some(reading.row(&format!("thresholds.{}", allowance.field), result))
    };
    [Reason::DataLoss, Reason::ClientResent, Reason::Reordering, Reason::Corruption]
        .into_iter()
        .filter_map(row)
        .collect()
}

/// The cause, if this invariant was violated more often than its threshold allows.
pub fn over_limit(thresholds: &Thresholds, violations: &[Violation], invariant: Reason) -> Option<Cause> {
    let first = violations.iter().find(|violation| violation.invariant == invariant)?;
    let allowance = allowance(thresholds, invariant);
    let limit = allowance.as_ref().and_then(|allowance| allowance.limit).unwrap_or(0);
    let (all, total) = counted_with(invariant, allowance.as_ref(), violations);
    if total <= limit {
        return None;
    }

    let mut message = describe(first);
    if all.len() > 1 {
        let mut summary = match &allowance {
            Some(allowance) => format!("{} {}", counted(total, "record"), allowance.adjective),
            None => counted(total, "violation"),
        };
        let partitions: BTreeSet<_> = all.iter().filter_map(|violation| violation.partition).collect();
        if partitions.len() > 1 {
            summary += &format!(" in {}", counted(partitions.len() as u64, "partition"));
        }
        message = format!("{summary}; first: {message}");
    }
    if let Some(Allowance { limit: Some(1..), field, .. }) = allowance {
        message += &format!("; thresholds.{field} allows {}", count(limit));
    }
    Some(invariant.because(message))
}

/// What a violation is and where.
fn describe(violation: &Violation) -> String {
    let mut text = violation.actual.clone();
    if let Some(partition) = violation.partition {
        text += &format!(" in partition {partition}");
    }
    if let Some(offsets) = &violation.offsets {
        text += &format!(", offsets {offsets}");
    }
    if violation.key.is_some() {
        text += &format!("; expected {}", violation.expected);
    }
    text
}

/// The most severe integrity invariant that was violated more often than its threshold allows.
pub fn integrity_failure(thresholds: &Thresholds, violations: &[Violation]) -> Option<Cause> {
    let mut invariants: Vec<_> = violations.iter().map(|violation| violation.invariant).collect();
    invariants.retain(|invariant| invariant.is_integrity());
    invariants.sort_by_key(|invariant| invariant.severity());
    invariants.dedup();
    invariants.into_iter().find_map(|invariant| over_limit(thresholds, violations, invariant))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_message_gives_the_total_before_the_first_partition() {
        let loss = |partition, records| Violation {
            partition: Some(partition),
            offsets: Some("329-468".into()),
            count: Some(records),
            ..Violation::new(Reason::DataLoss, "", format!("{records} records acknowledged but missing"))
        };
        let message = |max_lost, violations: &[Violation]| {
            integrity_failure(&Thresholds { max_lost, ..Thresholds::default() }, violations).unwrap().message
        };
        let first = "140 records acknowledged but missing in partition 0, offsets 329-468";
        assert_eq!(message(None, &[loss(0, 140)]), first);
        assert_eq!(
            message(Some(500), &[loss(0, 140), loss(3, 724)]),
            format!("864 records lost in 2 partitions; first: {first}; thresholds.maxLost allows 500")
        );
    }
}
