//! How violations get into a canary's status, and out of it. Pure.
//!
//! The annotation acknowledges only if it is the number of a listed violation, and a new violation never takes the
//! number that the annotation has. So an annotation cannot hide a violation that was copied after it was set.

use kube::ResourceExt;

use super::observed::{Canary, Observed};
use crate::api::{
    ACKNOWLEDGE_ANNOTATION, CanaryStatus, CanaryViolation, MAX_CANARY_VIOLATIONS, NumberedViolation, events::digest,
    text,
};

/// More than all the logs that one reconcile reads can list.
const MAX_FINGERPRINTS: usize = 8 * MAX_CANARY_VIOLATIONS;
/// Leaves room in a message for the command, with the longest names.
const DESCRIPTION_LIMIT: usize = 380;

/// Removes what has been acknowledged, and adds what the pods report for the first time.
pub fn update(status: &mut CanaryStatus, observed: &Observed) {
    let annotated = annotated_number(&observed.canary);
    let mut unacknowledged = status.unacknowledged_violations.unwrap_or(0);
    if let Some(index) = status.violations.iter().position(|listed| Some(listed.number) == annotated) {
        status.violations.drain(..=index);
        unacknowledged = status.violations.len() as u32;
    }

    // A violation is known by its content. The log of a container does not say which process wrote it, and the pod's
    // restart count may lag behind the log.
    let reported: Vec<_> = observed.states().flat_map(|state| &state.violations).collect();
    for &found in &reported {
        if status.copied_violations.contains(&fingerprint(found)) {
            continue;
        }
        let next = status.last_violation.unwrap_or(0) + 1;
        let number = if Some(next) == annotated { next + 1 } else { next };
        status.last_violation = Some(number);
        status.copied_violations.push(fingerprint(found));
        status.violations.push(NumberedViolation { number, found: found.clone() });
        unacknowledged = unacknowledged.saturating_add(1);
    }
    status.unacknowledged_violations = Some(unacknowledged);
    keep_last(&mut status.violations, MAX_CANARY_VIOLATIONS);

    if status.copied_violations.len() > MAX_FINGERPRINTS {
        // Those that a log still lists go last, or they would be copied again.
        let still_listed: Vec<_> = reported.into_iter().map(fingerprint).collect();
        status.copied_violations.sort_by_key(|copied| still_listed.contains(copied));
        keep_last(&mut status.copied_violations, MAX_FINGERPRINTS);
    }
}

/// The violation, and the command that acknowledges it.
pub fn explain(canary: &Canary, listed: &NumberedViolation) -> String {
    let NumberedViolation { number, found } = listed;
    let description = text::line(&found.violation.to_string(), DESCRIPTION_LIMIT);
    let (namespace, name) = (canary.namespace(), canary.name());
    format!(
        "violation {number}: {description}. To acknowledge it and all before it: \
         kubectl -n {namespace} annotate --overwrite kafkacanary {name} {ACKNOWLEDGE_ANNOTATION}={number}"
    )
}

/// Whether the annotation is set to something that no violation has had as its number.
pub fn is_annotation_ignored(canary: &Canary, status: &CanaryStatus) -> bool {
    let is_past_number = annotated_number(canary).is_some_and(|number| Some(number) <= status.last_violation);
    canary.annotations().contains_key(ACKNOWLEDGE_ANNOTATION) && !is_past_number
}

fn annotated_number(canary: &Canary) -> Option<u64> {
    canary.annotations().get(ACKNOWLEDGE_ANNOTATION)?.trim().parse().ok()
}

/// Of named fields, so that an operator that knows more fields finds the same fingerprint.
fn fingerprint(found: &CanaryViolation) -> String {
    let CanaryViolation { found_at, topic, violation } = found;
    let fields = (found_at, topic, violation.invariant, violation.partition, &violation.offsets, &violation.actual);
    digest(&serde_json::json!(fields).to_string())
}

fn keep_last<T>(items: &mut Vec<T>, count: usize) {
    items.drain(..items.len().saturating_sub(count));
}
