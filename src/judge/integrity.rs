//! Holds the checker's violations against the thresholds that allow some of them.

use crate::api::{Cause, Reason, Thresholds, Violation, text::count};

/// An invariant's limit, and the other invariant that counts toward the same limit.
fn allowance(thresholds: &Thresholds, invariant: Reason) -> (u64, Option<Reason>) {
    let (limit, shared_with) = match invariant {
        Reason::DataLoss => (thresholds.max_lost, Some(Reason::VanishedRecords)),
        Reason::VanishedRecords => (thresholds.max_lost, Some(Reason::DataLoss)),
        Reason::Corruption => (thresholds.max_corrupted, None),
        // Kafka answers only for its own copies. The client's copies use up what those leave of the limit.
        Reason::Duplicates => (thresholds.max_duplicated, None),
        Reason::ClientResent => (thresholds.max_duplicated, Some(Reason::Duplicates)),
        Reason::Reordering => (thresholds.max_reordered, None),
        _ => (None, None),
    };
    (limit.unwrap_or(0), shared_with)
}

/// The cause, if this invariant was violated more often than its limit allows.
pub fn over_limit(thresholds: &Thresholds, violations: &[Violation], invariant: Reason) -> Option<Cause> {
    let first = violations.iter().find(|violation| violation.invariant == invariant)?;
    let (limit, shared_with) = allowance(thresholds, invariant);
    let counted = violations.iter().filter(|it| it.invariant == invariant || Some(it.invariant) == shared_with);
    let total: u64 = counted.clone().map(|violation| violation.count.unwrap_or(1)).sum();

    let mut message = first.actual.clone();
    message.extend(first.partition.map(|partition| format!(" in partition {partition}")));
    message.extend(first.offsets.as_ref().map(|offsets| format!(", offsets {offsets}")));
    message.extend(first.key.as_ref().map(|_| format!("; expected {}", first.expected)));
    if counted.count() > 1 {
        message += &format!("; {} in all", count(total));
    }
    if limit > 0 {
        message += &format!("; the limit is {}", count(limit));
    }
    (total > limit).then(|| invariant.because(message))
}

/// The gravest integrity invariant that was violated more often than its limit allows.
pub fn integrity_failure(thresholds: &Thresholds, violations: &[Violation]) -> Option<Cause> {
    let mut invariants: Vec<_> = violations.iter().map(|violation| violation.invariant).collect();
    invariants.sort_by_key(|invariant| invariant.severity());
    invariants.dedup();
    let mut invariants = invariants.into_iter().filter(|invariant| invariant.is_integrity());
    invariants.find_map(|invariant| over_limit(thresholds, violations, invariant))
}
