//! Deletes runs' own topics and groups, and nothing else: each name is checked for a run's form before it is deleted.

use std::time::Duration;

use super::{context::Context, environment::Environment, reassignments};
use crate::{
    api::{Action, Assignment, Leftover, LeftoverKind, Outcome, Verdict, text},
    clock::{Clock, Deadline},
    kafka::{Admin, ErrorKind},
    plan::{
        Plan,
        acls::{AclOperation, Resource, needs},
        names,
    },
};

/// Short enough for a pod's grace period.
const TIMEOUT: Duration = Duration::from_secs(8);
/// For a run that has passed, whose cluster is known to respond.
const LONG_TIMEOUT: Duration = Duration::from_secs(30);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_ERROR_LENGTH: usize = 160;

/// Deletes what this run created and earlier ones left, and adds what remains to the outcome. The verdict stays.
pub(super) fn after_run(context: &Context, admin: &mut dyn Admin, mut outcome: Outcome) -> Outcome {
    let assignment = context.assignment;
    let mut leftovers = assignment.leftovers.clone();
    if outcome.figures.cluster.is_none() {
        return Outcome { leftovers, ..outcome };
    }
    for (kind, name) in context.created().into_iter().rev() {
        let evidence = kind == LeftoverKind::Topic && name == assignment.topic && outcome.needs_topic_as_evidence();
        // Only the latest failed run's topic is kept.
        if evidence {
            leftovers.iter_mut().for_each(|earlier| earlier.evidence = false);
        }
        leftovers.push(Leftover { evidence, ..Leftover::new(kind, name) });
    }
    let is_stopped = context.control.stopped().is_some();
    let timeout = if outcome.verdict() == Verdict::Passed && !is_stopped { LONG_TIMEOUT } else { TIMEOUT };
    cancel_reassignments(context.clock, admin, context.plan, assignment, &mut leftovers);
    let remains = delete(context.clock, admin, leftovers, timeout);
    // With a cluster that does not respond, or someone waiting for the run to stop, this can wait for another run.
    if is_only_evidence(&remains) && context.control.stopped().is_none() {
        delete_expired(context.clock, admin, &context.plan.prefix);
    }
    let is_earlier_evidence = |leftover: &Leftover| leftover.evidence && leftover.name != assignment.topic;
    if let Some(error) =
        remains.iter().find_map(|leftover| leftover.error.as_ref().filter(|_| !is_earlier_evidence(leftover)))
    {
        outcome.cause.message += &format!("; it could not clean up: {error}");
    }
    Outcome { leftovers: remains, ..outcome }
}

/// What a clean-up Job does. Returns what remains.
pub fn after_workers(plan: &Plan, assignment: &Assignment, environment: &Environment) -> Vec<Leftover> {
    let mut admin = environment.cluster.admin();
    // A group can be deleted only once the sessions of its killed or static members have timed out.
    let timeout = plan.consumer.session_timeout + LONG_TIMEOUT;
    let mut leftovers = assignment.leftovers.clone();
    cancel_reassignments(&*environment.clock, admin.as_mut(), plan, assignment, &mut leftovers);
    let remains = delete(&*environment.clock, admin.as_mut(), leftovers, timeout);
    if is_only_evidence(&remains) {
        delete_expired(&*environment.clock, admin.as_mut(), &plan.prefix);
    }
    remains
}

/// A runner that was killed, or cut off from the controller, may have left some. They would go on in a topic that is
/// kept, and under ZooKeeper they hold up a deletion. A failure is noted on the topic that is kept.
fn cancel_reassignments(
    clock: &dyn Clock,
    admin: &mut dyn Admin,
    plan: &Plan,
    assignment: &Assignment,
    leftovers: &mut [Leftover],
) {
    if !plan.has_action(Action::Reassign) {
        return;
    }
    let topics: Vec<_> = assignment.topics().filter(|name| names::expiry(name).is_some()).collect();
    if let Err(error) = reassignments::cancel(clock, admin, &topics) {
        let words = format!("a reassignment may still be in progress: {}", text::line(&error.text, MAX_ERROR_LENGTH));
        for kept in leftovers.iter_mut().filter(|leftover| leftover.evidence && leftover.name == assignment.topic) {
            kept.error = Some(words.clone());
        }
    }
}

pub(super) fn delete_expired(clock: &dyn Clock, admin: &mut dyn Admin, prefix: &str) {
    let now = clock.wall_time();
    let has_expired = |name: &String| name.strip_prefix(prefix).and_then(names::expiry).is_some_and(|at| at < now);
    let listed =
        [(LeftoverKind::Topic, admin.topics(REQUEST_TIMEOUT)), (LeftoverKind::Group, admin.groups(REQUEST_TIMEOUT))];
    let mut expired = Vec::new();
    for (kind, names) in listed {
        let names = names.unwrap_or_default().into_iter().filter(has_expired);
        expired.extend(names.map(|name| Leftover::new(kind, name)));
    }
    delete(clock, admin, expired, REQUEST_TIMEOUT);
}

fn is_only_evidence(leftovers: &[Leftover]) -> bool {
    leftovers.iter().all(|leftover| leftover.evidence)
}

/// Returns those that are kept as evidence, or could not be deleted in time.
pub(super) fn delete(
    clock: &dyn Clock,
    admin: &mut dyn Admin,
    leftovers: Vec<Leftover>,
    timeout: Duration,
) -> Vec<Leftover> {
    let deadline = Deadline::new(clock, timeout);
    let is_kept = |leftover: &Leftover| leftover.evidence || names::expiry(&leftover.name).is_none();
    let (mut remains, mut pending): (Vec<_>, Vec<_>) = leftovers.into_iter().partition(is_kept);
    while !pending.is_empty() && !deadline.has_passed() {
        for mut leftover in std::mem::take(&mut pending) {
            let timeout = REQUEST_TIMEOUT.min(deadline.remaining());
            let (deleted, resource) = match leftover.kind {
                LeftoverKind::Topic => (admin.delete_topic(&leftover.name, timeout), Resource::Topic),
                LeftoverKind::Group => (admin.delete_group(&leftover.name, timeout), Resource::Group),
            };
            let Some(error) = deleted.err().filter(|error| error.kind != ErrorKind::NotFound) else { continue };
            let mut words = text::line(&error.text, MAX_ERROR_LENGTH);
            if error.kind == ErrorKind::Denied {
                words += &format!("; {}", needs(AclOperation::Delete, resource, &leftover.name));
            }
            // The last attempt may have had too little time to hear from the broker, so an earlier error says more.
            if leftover.error.is_none() || !deadline.has_passed() {
                leftover.error = Some(words);
            }
            if error.is_final() { remains.push(leftover) } else { pending.push(leftover) }
        }
        if !pending.is_empty() {
            admin.reconnect();
            clock.sleep(Duration::from_millis(200));
        }
    }
    remains.extend(pending);
    remains
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::{
        api::Run,
        clock::SystemClock,
        kafka::{
            Clients, Error, NewTopic,
            fake::{Event, FakeKafka, Settings},
        },
    };

    const KEPT: &str = "kafkatest-test-0123456789abcdef-20990101T0000Z";

    /// The run's topic and another are both moving to a broker that is down. Returns those that still are after the
    /// clean-up, and its error.
    fn clean_up(action: &str, refusal: Option<Error>) -> (Vec<String>, Option<String>) {
        let clock = SystemClock::shared();
        let kafka = FakeKafka::new(clock.clone(), Settings::default());
        kafka.cluster().start(KEPT, Event::StopBroker(3, Duration::MAX));
        for name in [KEPT, "orders"] {
            let config = &BTreeMap::new();
            let topic =
                NewTopic { name, partitions: 1, replication_factor: None, config, replicas: &[], validate_only: false };
            kafka.cluster().create_topic(&topic).unwrap();
            kafka.cluster().reassign(name, &[(0, vec![3])].into()).unwrap();
        }
        kafka.cluster().maintenance_refusal = refusal;
        let spec = serde_json::json!({"cluster": {"bootstrapServers": "k:9092"}, "disruptions": [{"action": action}]});
        let assignment = Assignment::new(&Run { topic: Some(KEPT.into()), ..Run::default() }, &spec, Vec::new());
        let mut kept = [Leftover { evidence: true, ..Leftover::new(LeftoverKind::Topic, KEPT.into()) }];
        cancel_reassignments(&*clock, kafka.admin().as_mut(), &Plan::new(&spec).unwrap(), &assignment, &mut kept);
        let pending = kafka.cluster().reassignments().into_iter().map(|pending| pending.topic).collect();
        (pending, kept[0].error.take())
    }

    #[test]
    fn only_a_reassignment_that_the_run_may_have_started_is_cancelled_and_a_failure_is_reported() {
        let both = vec![KEPT.to_owned(), "orders".to_owned()];
        assert_eq!(clean_up("Reassign", None), (vec!["orders".to_owned()], None));
        assert_eq!(clean_up("MoveLeaders", None), (both.clone(), None));
        let reported = "a reassignment may still be in progress: no".to_owned();
        assert_eq!(clean_up("Reassign", Some(Error::new(ErrorKind::Denied, "no"))), (both, Some(reported)));
    }
}
