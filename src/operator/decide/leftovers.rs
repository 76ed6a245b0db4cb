//! The topics and consumer groups that a run leaves in Kafka.

use super::{draft::Draft, failure};
use crate::{
    api::{Leftover, LeftoverKind},
    plan::names,
};

const MAX_LEFTOVERS: usize = 16;

/// For a run whose runner has not said what it left: all that it inherited or may have created.
pub fn possible(draft: &Draft) -> Vec<Leftover> {
    let run = &draft.run;
    if run.sandbox.is_some() {
        return Vec::new();
    }
    let mut leftovers = draft.observed.test.status.leftovers.clone();
    leftovers.retain(|leftover| leftover.bootstrap_servers == run.bootstrap_servers);
    if may_have_started(draft) {
        let groups = run.groups().chain(&run.input).map(|name| (LeftoverKind::Group, name));
        let topics = run.topic.iter().chain(&run.input).map(|name| (LeftoverKind::Topic, name));
        // A topic or group that the user named has no expiry, and is not ours to delete.
        for (kind, name) in groups.chain(topics).filter(|(_, name)| names::expiry(name).is_some()) {
            leftovers.push(Leftover::new(kind, name.clone()));
        }
    }
    leftovers
}

/// Replaces the status's leftovers on the run's cluster, and forgets those that have expired.
pub fn replace(draft: &mut Draft, left: &[Leftover]) {
    let cluster = &draft.run.bootstrap_servers;
    let leftovers = &mut draft.decision.status.leftovers;
    leftovers.retain(|leftover| leftover.bootstrap_servers != *cluster);
    leftovers.extend(left.iter().map(|leftover| Leftover { bootstrap_servers: cluster.clone(), ..leftover.clone() }));
    leftovers.retain(|leftover| names::expiry(&leftover.name).is_some_and(|expiry| expiry > draft.now));
    leftovers.drain(..leftovers.len().saturating_sub(MAX_LEFTOVERS));
}

fn may_have_started(draft: &Draft) -> bool {
    let observed = draft.observed;
    if draft.run.started_at.is_some() {
        return true;
    }
    if observed.pods().next().is_some() {
        return observed.runners.iter().any(|runner| runner.pod.is_none() || runner.started_at().is_some());
    }
    match &observed.job {
        Some(job) => draft.run.pod.is_some() || failure::has_ended_pods(job),
        None => draft.run.job_uid.is_some(),
    }
}
