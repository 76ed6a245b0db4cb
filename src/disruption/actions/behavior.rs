//! The ways in which actions differ. The defaults are those of an action that hits one broker, once.

use crate::{
    api::{
        Cause, TargetBroker,
        survey::{BrokerSnapshot, ClusterSnapshot},
    },
    disruption::{
        backend::{Backend, Obstacle, Operation, Restart, TargetState},
        target,
    },
    plan::disruptions::Disruption,
};

/// One target of an injection that has been carried out.
pub struct Hit<'a> {
    /// The injection's number.
    pub number: usize,
    pub step: &'a Disruption,
    pub target: &'a TargetBroker,
    pub backend: &'a dyn Backend,
}

impl Hit<'_> {
    pub fn state(&self) -> TargetState {
        self.backend.target_state(self.target)
    }

    pub fn restart(&self) -> Option<&Restart> {
        self.backend.restart(self.number, self.target)
    }
}

/// How an injection that is measured while it lasts is going, on one target.
pub enum Review {
    /// There is nothing to add to [`Behavior::confirm`].
    Open,
    NotBegun(String),
    /// It has ended, with this final proof.
    Over(String),
    Failed(Cause),
}

pub trait Behavior {
    fn operation(&self, step: &Disruption) -> Operation;

    /// How the backend shows that the action took effect on one target, or what is missing for that.
    fn confirm(&self, hit: &Hit) -> Result<String, String>;

    /// Asked on every pass until the cluster has recovered, also after the effect was confirmed.
    fn review(&self, _hit: &Hit) -> Review {
        Review::Open
    }

    /// Whether Kafka must also be seen to take the target out of service.
    fn must_leave_isr(&self, _step: &Disruption) -> bool {
        true
    }

    /// The brokers that the step's next injection hits. `done` counts its earlier injections.
    fn select<'a>(
        &self,
        step: &Disruption,
        done: usize,
        snapshot: &'a ClusterSnapshot,
    ) -> Result<Vec<&'a BrokerSnapshot>, Obstacle> {
        target::select(&step.target, done, snapshot)
    }

    /// The brokers that its later injections are certain to hit. They must be safe to lose before the step begins.
    fn later_targets<'a>(&self, _snapshot: &'a ClusterSnapshot) -> &'a [BrokerSnapshot] {
        &[]
    }

    /// How many injections one repeat of the step makes, in a cluster of this size. No broker is among `controllers`.
    fn injections_per_repeat(&self, _brokers: usize, _controllers: usize) -> usize {
        1
    }

    /// The outage that an injection on this broker would cause, with no other step held.
    fn outage<'a>(&self, broker: &'a BrokerSnapshot) -> Option<&'a str> {
        broker.outage.as_deref()
    }

    /// If the step can stall a broker's partitions without having their leader replaced: how to avoid that.
    fn stall_advice(&self, _step: &Disruption) -> Option<&'static str> {
        None
    }

    /// Whether it stays in force for the step's `duration`, and can be undone before then.
    fn is_temporary(&self) -> bool {
        false
    }

    /// What to change if Kafka did not notice the action.
    fn hint_if_unnoticed(&self) -> Option<&'static str> {
        None
    }
}
