//! Removes runs' own topics and groups, and nothing else: every name is checked for their form before it is deleted.

use std::{thread, time::Duration};

use jiff::Timestamp;

use super::context::{Context, Patience};
use crate::{
    api::{Assignment, Leftover, LeftoverKind, Outcome, Verdict},
    kafka::{Admin, Cluster, ErrorKind, access::Credentials},
    plan::{
        Plan,
        acls::{AclOperation, Resource, needs},
        names,
    },
};

/// Short enough for a pod's grace period.
const PATIENCE: Duration = Duration::from_secs(8);
/// For a run that has passed, whose cluster is known to answer.
const LONG_PATIENCE: Duration = Duration::from_secs(30);
const ATTEMPT: Duration = Duration::from_secs(4);

/// Removes what this run made and earlier ones left, and notes what remains. That changes no verdict.
pub(super) fn after_run(context: &Context, admin: &mut Admin, outcome: &mut Outcome) {
    let assignment = context.assignment;
    let mut leftovers = assignment.leftovers.clone();
    if outcome.figures.cluster.is_none() {
        return outcome.leftovers = leftovers;
    }
    for (kind, name) in context.made().into_iter().rev() {
        let evidence =
            (kind, &name) == (LeftoverKind::Topic, &assignment.topic) && outcome.verdict() == Verdict::Failed;
        if evidence {
            leftovers.iter_mut().for_each(|earlier| earlier.evidence = false);
        }
        leftovers.push(Leftover { kind, name, bootstrap_servers: None, evidence });
    }
    let has_time = outcome.verdict() == Verdict::Passed && context.control.stopped().is_none();
    let (left, denied) = remove(admin, leftovers, if has_time { LONG_PATIENCE } else { PATIENCE });
    // With a cluster that does not answer, or someone waiting for the run to stop, this can wait for another run.
    if left.iter().all(|leftover| leftover.evidence) && context.control.stopped().is_none() {
        remove_expired(admin, &context.plan.prefix);
    }
    outcome.cause.message.extend(denied.first().map(|needs| format!("; it could not clean up, since {needs}")));
    outcome.leftovers = left;
}

/// What a clean-up Job does. A killed runner's group can be removed only after its session has run out.
pub fn after_crash(plan: &Plan, assignment: &Assignment) -> Vec<Leftover> {
    let Ok(access) = Credentials::load(&plan.connection, assignment.secrets.as_deref()) else {
        return assignment.leftovers.clone();
    };
    let mut admin = Admin::new(&Cluster::new(access));
    let (left, _) =
        remove(&mut admin, assignment.leftovers.clone(), plan.consumer.session_timeout + Duration::from_secs(30));
    if left.iter().all(|leftover| leftover.evidence) {
        remove_expired(&mut admin, &plan.prefix);
    }
    left
}

fn remove_expired(admin: &mut Admin, prefix: &str) {
    let now = Timestamp::now();
    let found = [(LeftoverKind::Topic, admin.topics(ATTEMPT)), (LeftoverKind::Group, admin.groups(ATTEMPT))];
    let found =
        found.into_iter().flat_map(|(kind, names)| names.unwrap_or_default().into_iter().map(move |name| (kind, name)));
    let expired =
        found.filter(|(_, name)| name.strip_prefix(prefix).and_then(names::expiry).is_some_and(|expiry| expiry < now));
    let leftover = |(kind, name)| Leftover { kind, name, bootstrap_servers: None, evidence: false };
    remove(admin, expired.map(leftover).collect(), ATTEMPT);
}

/// Returns those that are evidence, or could not be removed in time; and the rights that were missing.
fn remove(admin: &mut Admin, leftovers: Vec<Leftover>, patience: Duration) -> (Vec<Leftover>, Vec<String>) {
    let (patience, mut denied) = (Patience::new(patience), Vec::new());
    let (mut left, mut waiting): (Vec<_>, Vec<_>) =
        leftovers.into_iter().partition(|leftover| leftover.evidence || names::expiry(&leftover.name).is_none());
    while !waiting.is_empty() && !patience.is_over() {
        for leftover in std::mem::take(&mut waiting) {
            let wait = ATTEMPT.min(patience.left());
            let (deleted, resource) = match leftover.kind {
                LeftoverKind::Topic => (admin.delete_topic(&leftover.name, wait), Resource::Topic),
                LeftoverKind::Group => (admin.delete_group(&leftover.name, wait), Resource::Group),
            };
            match deleted.map_err(|error| error.kind) {
                Ok(()) | Err(ErrorKind::NotFound) => {}
                Err(kind @ (ErrorKind::Denied | ErrorKind::Rejected)) => {
                    denied.extend(
                        (kind == ErrorKind::Denied).then(|| needs(AclOperation::Delete, resource, &leftover.name)),
                    );
                    left.push(leftover);
                }
                Err(_) => waiting.push(leftover),
            }
        }
        if !waiting.is_empty() {
            admin.forget();
            thread::sleep(Duration::from_millis(200));
        }
    }
    left.extend(waiting);
    (left, denied)
}
