//! A canary's new status. It holds no time or count that moves while Kafka is steady. Pure.

use jiff::Timestamp;

use super::{
    deployment,
    desired::{self, Desired},
    health::{self, Health, Knowledge, Level},
    observed::{Canary, Observed},
    violations,
};
use crate::{
    api::{CanaryState, CanaryStatus, Cause, DownBroker, Reason, condition, text},
    operator::settings::Settings,
};

/// The condition that holds Kafka's health, apart from any violation.
pub const AVAILABLE: &str = "Available";
const MAX_LISTED: usize = 100;
const BROKER_MESSAGE_LIMIT: usize = 200;

/// `observed.deployment` must already agree with `desired`.
pub fn decide(
    observed: &Observed,
    desired: &Result<Desired, Cause>,
    settings: &Settings,
    now: Timestamp,
) -> CanaryStatus {
    let canary = &observed.canary;
    let mut status = canary.status.clone();
    status.observed_generation = canary.metadata.generation.unwrap_or_default();
    violations::update(&mut status, observed);

    let stored = observed.deployment.as_ref().filter(|stored| deployment::is_owned_by(stored, canary));
    let running = desired.as_ref().ok();
    let pod = running.and(health::current_pod(observed));
    status.deployment = stored.and_then(|stored| stored.metadata.name.clone());
    status.deployment_hash = running.zip(stored).map(|(it, stored)| deployment::fingerprint(&it.deployment, stored));
    status.connection = running.map_or_else(|| desired::last_connection(observed), |it| it.connection.clone());
    status.pod = pod.and_then(|it| it.pod.metadata.name.clone());
    status.restarts = pod.and_then(health::restarts);

    let knowledge = match desired {
        Ok(_) => health::knowledge(observed, settings, now),
        Err(cause) => {
            let is_waiting = matches!(cause.reason, Reason::WaitingForKafka | Reason::Starting);
            let level = if is_waiting { Level::Starting } else { Level::NotWatching };
            Knowledge::Nothing(Health::new(level, cause.clone()))
        }
    };
    let health = match knowledge {
        Knowledge::Reported(state) => {
            show_state(&mut status, state);
            health::of_state(state)
        }
        Knowledge::Unchanged => stored_health(&status),
        Knowledge::Nothing(health) => {
            show_state(&mut status, &CanaryState::default());
            health
        }
    };
    show_health(&mut status, canary, health, now);
    status
}

fn show_state(status: &mut CanaryStatus, state: &CanaryState) {
    let watched = state.brokers.len();
    let up = watched.saturating_sub(state.down_brokers.len());
    let brief =
        |down: &DownBroker| DownBroker { id: down.id, message: text::line(&down.message, BROKER_MESSAGE_LIMIT) };
    status.topic = state.topic.clone();
    status.brokers_up = (watched > 0).then(|| format!("{up}/{watched}"));
    status.down_brokers = state.down_brokers.iter().take(MAX_LISTED).map(brief).collect();
    status.unavailable_partitions = state.unavailable_partitions.iter().take(MAX_LISTED).copied().collect();
}

fn show_health(status: &mut CanaryStatus, canary: &Canary, health: Health, now: Timestamp) {
    let health_message = text::line(&health.message, text::MESSAGE_LIMIT);
    let (reason, message) = match status.violations.last() {
        Some(newest) => {
            let is_ignored = violations::is_annotation_ignored(canary, status);
            let warning = if is_ignored { "the acknowledge annotation names no violation; " } else { "" };
            (newest.found.violation.invariant.to_string(), format!("{warning}{}", violations::explain(canary, newest)))
        }
        None => (health.reason.clone(), health_message.clone()),
    };
    let kstatus: &[_] = match health.level {
        Level::Healthy if status.violations.is_empty() => &[("Ready", "True")],
        Level::Starting if status.violations.is_empty() => &[("Ready", "Unknown"), ("Reconciling", "True")],
        _ => &[("Ready", "False"), ("Stalled", "True")],
    };
    let available = match health.level {
        Level::Healthy => "True",
        Level::Unhealthy => "False",
        Level::Starting | Level::NotWatching => "Unknown",
    };
    let (old, generation) = (&status.conditions, status.observed_generation);
    let kstatus = kstatus.iter().map(|&state| condition(old, state, &reason, &message, generation, now));
    let available = condition(old, (AVAILABLE, available), &health.reason, &health_message, generation, now);
    status.conditions = kstatus.chain([available]).collect();
    status.reason = Some(reason);
    status.message = Some(message);
}

/// The health that a status shows.
pub fn stored_health(status: &CanaryStatus) -> Health {
    let Some(available) = status.conditions.iter().find(|condition| condition.type_ == AVAILABLE) else {
        return Health::new(Level::Starting, Reason::Starting.because("the canary is new"));
    };
    let is_reconciling = status.conditions.iter().any(|condition| condition.type_ == "Reconciling");
    let level = match available.status.as_str() {
        "True" => Level::Healthy,
        "False" => Level::Unhealthy,
        _ if is_reconciling || available.reason == Reason::Starting.to_string() => Level::Starting,
        _ => Level::NotWatching,
    };
    Health { level, reason: available.reason.clone(), message: available.message.clone() }
}
