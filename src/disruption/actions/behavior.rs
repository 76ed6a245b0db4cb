//! The ways in which actions differ. The defaults are those of an action that hits one broker, once.

use crate::{
    api::survey::{BrokerSnapshot, ClusterSnapshot},
    disruption::{
        backend::{Obstacle, Operation, TargetState},
        target,
    },
    plan::disruptions::Disruption,
};

pub trait Behavior {
    fn operation(&self, step: &Disruption) -> Operation;

    /// How the state of a broker's process shows that the action took effect, or what is missing for that.
    fn confirm(&self, broker: i32, state: TargetState) -> Result<String, String>;

    /// The brokers that the step's next injection hits. `done` counts its earlier injections.
    fn select<'a>(
        &self,
        step: &Disruption,
        done: usize,
        snapshot: &'a ClusterSnapshot,
    ) -> Result<Vec<&'a BrokerSnapshot>, Obstacle> {
        Ok(vec![target::select(&step.target, done, snapshot)?])
    }

    /// The brokers that its later injections are certain to hit. They must be safe to lose before the step begins.
    fn later_targets<'a>(&self, _snapshot: &'a ClusterSnapshot) -> &'a [BrokerSnapshot] {
        &[]
    }

    /// How many injections one repeat of the step makes, in a cluster of this size.
    fn injections_per_repeat(&self, _brokers: usize) -> usize {
        1
    }

    /// The outage that an injection on this broker would cause.
    fn outage<'a>(&self, broker: &'a BrokerSnapshot) -> Option<&'a str> {
        broker.outage.as_deref()
    }

    /// Whether it stays in force for the step's `duration`, leaves the target's process alive, and can be undone.
    fn is_temporary(&self) -> bool {
        false
    }

    /// What to change if Kafka did not notice the action.
    fn hint_if_unnoticed(&self) -> Option<&'static str> {
        None
    }
}
