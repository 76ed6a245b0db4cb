//! What one call of [`advance`](super::advance) works with, and how it ends.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    actions::behavior,
    backend::{Backend, Obstacle, ProbeState},
    safety::SafetyCheck,
};
use crate::{
    api::{Cause, DisruptionPhase, Injection, MAX_INJECTIONS, MaintenanceReport, Progress, Reason, TargetBroker, text},
    plan::disruptions::DisruptionPlan,
};

/// What a running load reports.
#[derive(Clone, Copy, Debug)]
pub struct Load<'a> {
    /// The latest phase that every worker has confirmed.
    pub phase: DisruptionPhase,
    /// The id of the Kafka cluster that it writes to.
    pub cluster_id: &'a str,
    pub acknowledged: u64,
    pub maintenance: &'a [MaintenanceReport],
}

impl<'a> Load<'a> {
    /// `None` unless every worker's load is running.
    pub fn of(progress: &'a Progress) -> Option<Self> {
        Some(Self {
            phase: DisruptionPhase::from_index(progress.phase_index?),
            cluster_id: progress.figures.cluster.as_ref().map_or("", |cluster| &cluster.id),
            acknowledged: progress.figures.records.as_ref().map_or(0, |records| records.acked),
            maintenance: &progress.maintenance,
        })
    }
}

/// How one pass over the sequence ends.
pub enum Flow {
    /// The sequence goes on. The text says what it is doing.
    Continue(String),
    /// There will be no more injections.
    Stop(Cause),
}

/// A step of the plan, and how many injections it has made.
#[derive(Clone, Copy)]
pub struct Position {
    pub step: usize,
    done: usize,
}

#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub plan: &'a DisruptionPlan,
    pub backend: &'a dyn Backend,
    pub load: Load<'a>,
    pub now: Timestamp,
}

impl Pass<'_> {
    /// `None` after the last step. While the number of brokers is unknown, a roll counts as unfinished.
    pub fn position_after(&self, injections: &[Injection]) -> Option<Position> {
        let index = injections.last().map_or(0, |injection| injection.step);
        let step = &self.plan.steps[index];
        let done = injections.iter().filter(|injection| injection.step == index).count();
        let snapshot = self.backend.snapshot().ok();
        let brokers = snapshot.map_or(MAX_INJECTIONS, |snapshot| snapshot.brokers.len());
        let controllers = snapshot.map_or(0, |snapshot| snapshot.controllers.len());
        let per_repeat = behavior(step.action).map_or(1, |action| action.injections_per_repeat(brokers, controllers));
        if done < per_repeat.max(1) * step.repeat as usize {
            Some(Position { step: index, done })
        } else if index + 1 < self.plan.steps.len() {
            Some(Position { step: index + 1, done: 0 })
        } else {
            None
        }
    }

    /// The indexes of the injections that `overlap` holds while this step is carried out.
    pub fn held_during(&self, step: usize, injections: &[Injection]) -> Vec<usize> {
        let first_held =
            self.plan.steps[..step].iter().rposition(|earlier| !earlier.overlap).map_or(0, |index| index + 1);
        (0..injections.len()).filter(|&index| (first_held..step).contains(&injections[index].step)).collect()
    }

    pub fn held_targets(&self, step: usize, injections: &[Injection]) -> Vec<TargetBroker> {
        self.held_during(step, injections).into_iter().flat_map(|index| injections[index].targets.clone()).collect()
    }

    /// The injection that follows the `earlier` ones, if it is safe.
    pub fn approve(&self, position: Position, earlier: &[Injection]) -> Result<Injection, Obstacle> {
        if earlier.len() >= MAX_INJECTIONS {
            return Err(Obstacle::Permanent(format!("it would exceed the limit of {MAX_INJECTIONS} disruptions")));
        }
        let step = &self.plan.steps[position.step];
        let mut targets = Vec::new();
        if let Some(action) = behavior(step.action) {
            let held = self.held_targets(position.step, earlier);
            let check = SafetyCheck::new(self.backend, &held).map_err(Obstacle::Temporary)?;
            targets = check.approve(step, action, position.done, self.load.cluster_id)?;
        }
        let overlapping = step.follows_held_step.then_some(true);
        Ok(Injection { step: position.step, action: step.action, targets, overlapping, ..Injection::default() })
    }

    pub fn wait_or_refuse(
        &self,
        position: Position,
        earlier: &[Injection],
        obstacle: Obstacle,
        waited: Duration,
    ) -> Flow {
        let refusal = match obstacle {
            Obstacle::Permanent(why) => format!("was refused: {why}"),
            Obstacle::Temporary(why) => match self.expired_timeout(earlier, waited) {
                Some(timeout) => format!("waited {} and was refused: {why}", text::duration(timeout)),
                None => return Flow::Continue(format!("waiting to disrupt: {why}")),
            },
        };
        Flow::Stop(Reason::DisruptionRefused.because(format!("disruptions[{}] {refusal}", position.step)))
    }

    /// The timeout that a wait for a healthy cluster has passed, if any.
    ///
    /// `patience` is for the cluster, so the time that the health probe takes to start does not count against it.
    fn expired_timeout(&self, earlier: &[Injection], waited: Duration) -> Option<Duration> {
        let patience = self.plan.patience;
        let is_first = earlier.iter().all(|injection| injection.targets.is_empty());
        let (counted, timeout) = match self.backend.probe_state().filter(|_| is_first) {
            Some(ProbeState::NotReporting { timeout }) => (waited, patience.max(timeout)),
            Some(ProbeState::Reporting { age }) => (waited.min(age), patience),
            None => (waited, patience),
        };
        (counted >= timeout).then_some(timeout)
    }
}
