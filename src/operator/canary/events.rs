//! The Kubernetes Events for a change of a canary's status. Pure.

use kube::runtime::events::{Event, EventType};

use super::{
    health::{BROKER_DOWN, Level},
    observed::Canary,
    status::stored_health,
    violations,
};
use crate::api::{CanaryState, CanaryStatus};

/// `canary` still has the status from before the write. `state` is what its running pod reports.
pub fn of_change(canary: &Canary, new: &CanaryStatus, state: Option<&CanaryState>) -> Vec<Event> {
    let old = &canary.status;
    let mut events = Vec::new();
    // The recorder merges Events that differ only in their note, so the action says what each is about.
    let mut add = |type_, reason: &str, action: String, note: String| {
        events.push(Event { type_, reason: reason.to_owned(), note: Some(note), action, secondary: None });
    };

    for listed in new.violations.iter().filter(|listed| Some(listed.number) > old.last_violation) {
        let reason = listed.found.violation.invariant.to_string();
        add(EventType::Warning, &reason, format!("Violation{}", listed.number), violations::explain(canary, listed));
    }

    let (before, health) = (stored_health(old), stored_health(new));
    let is_down = |status: &CanaryStatus, id| status.down_brokers.iter().any(|broker| broker.id == id);
    if health.reason == BROKER_DOWN {
        // When all of Kafka is unreachable, one Event says so.
        let is_new = |id| before.reason != BROKER_DOWN || !is_down(old, id);
        for broker in new.down_brokers.iter().filter(|broker| is_new(broker.id)) {
            let note = format!("broker {} is down: {}", broker.id, broker.message);
            add(EventType::Warning, BROKER_DOWN, format!("Broker{}", broker.id), note);
        }
    }
    // A broker that is no longer watched has not come back.
    let state = state.filter(|_| new.brokers_up.is_some());
    let is_up = |id| state.is_some_and(|state| state.brokers.contains(&id)) && !is_down(new, id);
    for broker in old.down_brokers.iter().filter(|broker| is_up(broker.id)) {
        add(EventType::Normal, "BrokerUp", format!("Broker{}", broker.id), format!("broker {} is up again", broker.id));
    }

    let has_changed = (before.level, &before.reason) != (health.level, &health.reason);
    if has_changed && health.reason != BROKER_DOWN && health.level != Level::Starting {
        let type_ = if health.level == Level::Healthy { EventType::Normal } else { EventType::Warning };
        add(type_, &health.reason, "Watch".into(), health.message);
    }
    events
}
