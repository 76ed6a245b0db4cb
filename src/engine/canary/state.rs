//! What the canary reports besides its metrics. Each change is also a line in the log.

use std::{collections::BTreeMap, sync::Mutex};

use crate::api::{CanaryState, CanaryViolation, Cause, DownBroker, MAX_CANARY_VIOLATIONS, Reason, text};

const MAX_MESSAGE_LENGTH: usize = 600;

/// What can have a problem. The first that has one explains those after it, and is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Credentials,
    Connecting,
    OpeningTopic,
    Writing,
    Reading,
    Auditing,
}

#[derive(Default)]
pub struct State {
    reported: Mutex<CanaryState>,
    problems: Mutex<BTreeMap<Activity, Cause>>,
}

impl State {
    pub fn current(&self) -> CanaryState {
        let problem = self.problems.lock().unwrap().values().next().cloned();
        CanaryState { problem, ..self.reported.lock().unwrap().clone() }
    }

    /// A problem keeps its first message while its reason stays, so that a long outage is one change.
    pub fn set_problem(&self, activity: Activity, problem: Option<Cause>) {
        let mut problems = self.problems.lock().unwrap();
        match problem {
            Some(Cause { reason, .. }) if problems.get(&activity).is_some_and(|known| known.reason == reason) => {}
            Some(Cause { reason, message }) => {
                let message = text::line(&message, MAX_MESSAGE_LENGTH);
                tracing::warn!(%reason, "{message}; the canary keeps trying");
                problems.insert(activity, reason.because(message));
            }
            None => {
                if let Some(Cause { reason, .. }) = problems.remove(&activity) {
                    tracing::info!("{reason} has cleared");
                }
            }
        }
    }

    pub fn has_problem(&self, activity: Activity) -> bool {
        self.problems.lock().unwrap().contains_key(&activity)
    }

    pub fn set_topic(&self, name: Option<&str>) {
        self.reported.lock().unwrap().topic = name.map(str::to_owned);
    }

    pub fn set_started(&self) {
        if !std::mem::replace(&mut self.reported.lock().unwrap().has_started, true) {
            tracing::info!("the first record was written and read back");
        }
    }

    /// Each broker comes with why it is down, if it is. A broker keeps its first message while it stays down.
    pub fn set_brokers(&self, brokers: &BTreeMap<i32, Option<String>>) {
        let mut state = self.reported.lock().unwrap();
        let mut were_down: BTreeMap<_, _> = state.down_brokers.drain(..).map(|down| (down.id, down.message)).collect();
        for (&id, failure) in brokers {
            match (were_down.remove(&id), failure) {
                (Some(message), Some(_)) => state.down_brokers.push(DownBroker { id, message }),
                (None, Some(failure)) => {
                    let message = text::line(failure, MAX_MESSAGE_LENGTH / 3);
                    tracing::warn!(broker = id, "broker {id} is down: {message}");
                    state.down_brokers.push(DownBroker { id, message });
                }
                (Some(_), None) => tracing::info!(broker = id, "broker {id} is up again"),
                (None, None) => {}
            }
        }
        state.brokers = brokers.keys().copied().collect();
    }

    pub fn set_unavailable_partitions(&self, partitions: Vec<i32>) {
        let mut state = self.reported.lock().unwrap();
        if state.unavailable_partitions != partitions {
            match partitions.as_slice() {
                [] => tracing::info!("every partition acknowledges writes again"),
                _ => tracing::warn!("these partitions acknowledge no writes: {partitions:?}"),
            }
            state.unavailable_partitions = partitions;
        }
    }

    pub fn add_violation(&self, found: CanaryViolation) {
        let CanaryViolation { topic, violation, .. } = &found;
        tracing::error!("topic {topic}: {violation}");
        let mut state = self.reported.lock().unwrap();
        state.violation_count += 1;
        if violation.invariant == Reason::DataLoss {
            state.lost_records += violation.count.unwrap_or_default();
        }
        if state.violations.len() == MAX_CANARY_VIOLATIONS {
            state.violations.remove(0);
        }
        state.violations.push(found);
    }
}
