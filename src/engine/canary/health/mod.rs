//! In rounds: reads the metadata, probes every broker, and publishes which brokers are down.

mod blame;
mod discovery;
mod membership;
mod probes;
mod publisher;

use std::time::Duration;

use self::{
    discovery::Discovery,
    probes::{Failures, Probes},
    publisher::Publisher,
};
use super::{context::Canary, state::Activity};
use crate::{
    api::{Cause, Reason},
    clock::Deadline,
    kafka::Clients,
};

/// Metadata is read at least this often, however seldom the brokers are probed.
const MAX_ROUND_INTERVAL: Duration = Duration::from_secs(5);
/// How often to look for the cause of an outage.
const DIAGNOSIS_INTERVAL: Duration = Duration::from_secs(20);

/// Returns once the canary is stopped.
pub fn watch(canary: &Canary, cluster: &dyn Clients) {
    let Canary { state, clock, stop, .. } = canary;
    let interval = canary.plan.probe_interval.min(MAX_ROUND_INTERVAL);
    let mut discovery = Discovery::new(canary, cluster);
    let mut probes = Probes::new(canary, cluster.admin(), interval);
    let mut publisher = Publisher::new(canary, cluster);
    let mut next_diagnosis = None::<Deadline>;
    canary.repeat(interval, stop, || {
        *canary.probed_at.lock().unwrap() = Some(clock.now());
        let topic = canary.current_topic();
        discovery.refresh(topic.as_deref());
        let membership = &discovery.membership;
        let mut failures = probes.run(membership);
        let is_reachable = failures.len() < membership.members.len();
        publisher.publish_placement(membership, &failures, is_reachable);
        publisher.add_stalled_leaders(topic.as_deref(), discovery.is_in_doubt(), &mut failures);
        publisher.publish_brokers(membership, topic.as_deref(), &failures);
        publisher.publish_backlogs(topic.as_deref());

        if is_reachable {
            next_diagnosis = None;
            state.set_problem(Activity::Connecting, None);
        } else if !stop.is_raised() && next_diagnosis.as_ref().is_none_or(Deadline::has_passed) {
            // The outage is reported at once, since its diagnosis takes seconds.
            if next_diagnosis.replace(Deadline::new(&**clock, DIAGNOSIS_INTERVAL)).is_none() {
                state.set_problem(Activity::Connecting, outage(canary, &failures));
            }
            if let Some(cause) = diagnose(canary, cluster, &failures) {
                state.set_problem(Activity::Connecting, Some(cause));
            }
        }
    });
}

/// `None` if no broker is known yet.
fn outage(canary: &Canary, failures: &Failures) -> Option<Cause> {
    let (id, failure) = failures.first_key_value()?;
    let servers = &canary.plan.connection.servers;
    Some(Reason::Unreachable.because(format!("no broker at {servers} takes a new connection; broker {id}: {failure}")))
}

/// The layer that fails, such as DNS, TLS or the login.
fn diagnose(canary: &Canary, cluster: &dyn Clients, failures: &Failures) -> Option<Cause> {
    let token = cluster.check_token().map_err(|problem| Reason::AuthenticationFailed.because(problem));
    let cause = token.and_then(|()| cluster.admin().check_connection().map(drop)).err();
    let is_all_ignored = failures.is_empty() && !canary.plan.ignored_brokers.is_empty();
    cause.or_else(|| {
        is_all_ignored.then(|| Reason::InvalidSpec.because("spec.ignoreBrokers: lists every broker; remove some"))
    })
}
