//! The shape of a run: where its records go, what they mean, and which loads it consists of.

use super::{
    Invalid, LoadPlan, MirrorPlan, ModelPlan, Plan, TransactionPlan, Trials, disruptions::DisruptionPlan,
    trials::TunePlan,
};
use crate::api::{Action, Spec, TestType};

/// Where the records go between the producer and the consumer.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a plan has one, and is seldom moved")]
pub enum Topology {
    /// They are read from the topic that they are written to.
    Direct,
    /// Something else copies them to another topic or cluster, where they are read.
    Mirror(MirrorPlan),
    /// They are written to an input topic, and our exactly-once processor copies them to the topic that is read.
    Processor,
}

/// What the records mean.
#[derive(Clone, Copy, Debug)]
pub enum Workload {
    /// Every record must stay in the log.
    Append,
    /// Records are puts and deletes on a compacted topic, and each key must end with its last value.
    Keyed(ModelPlan),
}

/// The loads that a run consists of.
#[derive(Clone, Debug)]
pub enum Steps {
    SingleLoad,
    /// A search for the highest rate, or a Tune test.
    Trials(Trials),
    /// The load with no fault, and then once for each fault at each injection point.
    FaultSweep,
}

impl Topology {
    pub(super) fn new(spec: &Spec) -> Result<Self, Invalid> {
        if let Some((read_from, written)) = spec.read_from.as_ref().zip(spec.topic.name.as_deref()) {
            return Ok(Self::Mirror(MirrorPlan::new(read_from, written)?));
        }
        Ok(if spec.is_exactly_once() { Self::Processor } else { Self::Direct })
    }
}

impl Workload {
    pub(super) fn new(spec: &Spec) -> Result<Self, Invalid> {
        match spec.test_type {
            TestType::Model => {
                Ok(Self::Keyed(ModelPlan::new(spec.model.clone().unwrap_or_default(), !spec.disruptions.is_empty())?))
            }
            _ => Ok(Self::Append),
        }
    }
}

impl Steps {
    pub(super) fn new(spec: &Spec, load: &LoadPlan) -> Result<Self, Invalid> {
        Ok(match spec.test_type {
            TestType::Stress => Self::Trials(Trials::Search { confirms: false }),
            TestType::Capacity => Self::Trials(Trials::Search { confirms: true }),
            TestType::Tune => Self::Trials(Trials::Tune(TunePlan::new(spec, load)?)),
            _ if spec.faults.sweep => Self::FaultSweep,
            _ => Self::SingleLoad,
        })
    }
}

impl Plan {
    pub fn read_from(&self) -> Option<&MirrorPlan> {
        match &self.topology {
            Topology::Mirror(mirror) => Some(mirror),
            Topology::Direct | Topology::Processor => None,
        }
    }

    pub fn has_action(&self, action: Action) -> bool {
        self.disruptions.iter().flat_map(|disruptions| &disruptions.steps).any(|step| step.action == action)
    }

    pub fn is_exactly_once(&self) -> bool {
        matches!(self.topology, Topology::Processor)
    }

    pub fn model(&self) -> Option<ModelPlan> {
        match self.workload {
            Workload::Keyed(model) => Some(model),
            Workload::Append => None,
        }
    }

    pub fn trials(&self) -> Option<&Trials> {
        match &self.steps {
            Steps::Trials(trials) => Some(trials),
            Steps::SingleLoad | Steps::FaultSweep => None,
        }
    }

    pub fn is_sweep(&self) -> bool {
        matches!(self.steps, Steps::FaultSweep)
    }

    /// Whether the runners take commands during the run: there are several workers, or disruptions.
    pub fn is_coordinated(&self) -> bool {
        self.load.workers > 1 || self.coordinated_disruptions().is_some()
    }

    /// The disruptions that the operator hosts for a resource. A sandbox's runner hosts its own.
    pub fn coordinated_disruptions(&self) -> Option<&DisruptionPlan> {
        self.disruptions.as_ref().filter(|_| self.sandbox.is_none())
    }

    /// Whether the load has no end of its own, and is told to finish after its last disruption.
    pub fn loads_until_recovery(&self) -> bool {
        self.disruptions.as_ref().is_some_and(|disruptions| disruptions.ends_load)
    }

    /// The transactions of the load itself. In an exactly-once test they are the processor's instead.
    pub fn load_transactions(&self) -> Option<TransactionPlan> {
        if self.is_exactly_once() { None } else { self.producer.transactions }
    }

    /// The share of the load that is meant to be acknowledged.
    pub fn committed_share(&self) -> f64 {
        let aborted = self.load_transactions().map_or(0, |transactions| transactions.abort_percent);
        (100 - aborted) as f64 / 100.0
    }
}
