//! Goes through the plan's steps: which injection is next, when it is due, and how long it may wait for the safety check.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    actions::behavior,
    backend::{Backend, Effect, Obstacle, ProbeState},
    injection::{CurrentInjection, Flow},
    safety::SafetyCheck,
};
use crate::{
    api::{DisruptionPhase, DisruptionStatus, Injection, MAX_INJECTIONS, Mark, Reason, text, time::since},
    plan::disruptions::DisruptionPlan,
};

/// What a running load reports.
#[derive(Clone, Copy, Debug)]
pub struct Load<'a> {
    /// The latest phase that every worker has confirmed.
    pub phase: DisruptionPhase,
    /// The id of the Kafka cluster that it writes to.
    pub cluster_id: &'a str,
}

#[derive(Debug, Default, PartialEq)]
pub struct Advance {
    /// To be carried out before the status is stored.
    pub effects: Vec<Effect>,
    /// What the sequence is doing, for people. `None` once it has ended.
    pub activity: Option<String>,
}

/// Takes the next step that the observations allow, and records it in `status`.
pub fn advance(
    plan: &DisruptionPlan,
    status: &mut DisruptionStatus,
    backend: &dyn Backend,
    load: Load,
    now: Timestamp,
) -> Advance {
    if status.ending.is_some() {
        return Advance::default();
    }
    let mut effects = Vec::new();
    let number = status.injections.len();
    let flow = match status.injections.last_mut() {
        Some(record) if record.recovered_at.is_none() => {
            let step = &plan.steps[record.step];
            let mut current = CurrentInjection { number, record, step, recovery_timeout: plan.patience, backend, now };
            if current.record.injected_at.is_none() {
                current.inject(&mut effects)
            } else {
                current.await_recovery(&mut effects)
            }
        }
        _ => SteadyPhase { plan, status, backend, load, now }.advance(&mut effects),
    };
    match flow {
        Flow::Continue(activity) => Advance { effects, activity: Some(activity) },
        Flow::Stop(ending) => {
            status.ending = Some(ending);
            Advance { effects, activity: None }
        }
    }
}

/// Whether the host must finish the load. `status` must be the stored one, so that no load ends without a reason on
/// record. After the last recovery, a load with an end of its own runs on.
pub fn must_finish_load(plan: &DisruptionPlan, status: &DisruptionStatus) -> bool {
    status.ending.is_some() && (plan.ends_load || !status.is_complete())
}

/// Each injection and each recovery so far, with its time.
pub fn timeline(status: &DisruptionStatus) -> Vec<(Timestamp, String)> {
    let mut entries = Vec::new();
    for (number, injection) in (1..).zip(&status.injections) {
        if let Some(at) = injection.injected_at {
            entries.push((at, format!("disruption {number}: {}", injection.title())));
        }
        if let (Some(at), Some(proof)) = (injection.recovered_at, &injection.proof) {
            entries.push((at, format!("disruption {number}: recovered; {proof}")));
        }
    }
    entries
}

/// A step of the plan, and how many injections it has made.
#[derive(Clone, Copy)]
struct Position {
    step: usize,
    done: usize,
}

/// The time before the first injection, between two, or after the last.
struct SteadyPhase<'a> {
    plan: &'a DisruptionPlan,
    status: &'a mut DisruptionStatus,
    backend: &'a dyn Backend,
    load: Load<'a>,
    now: Timestamp,
}

impl SteadyPhase<'_> {
    fn advance(&mut self, effects: &mut Vec<Effect>) -> Flow {
        let completed = self.status.injections.len();
        let last_step = self.status.injections.last().map_or(0, |injection| injection.step);
        let steady = DisruptionPhase::Steady { completed };
        if self.load.phase < steady {
            effects.push(Effect::Mark(Mark::new(steady, last_step)));
            return Flow::Continue("the cluster has recovered".into());
        }

        let steady_since = *self.status.steady_since.get_or_insert(self.now);
        let steady_for = since(Some(steady_since), self.now);
        if self.plan.dry_run {
            return self.dry_run(steady_for);
        }
        let Some(position) = self.position_after(&self.status.injections) else {
            // A load with an end of its own measures until then, and may end at any time.
            if self.plan.ends_load && steady_for < self.plan.steps[last_step].after {
                return Flow::Continue("measuring after the last disruption".into());
            }
            let all = text::counted(completed as u64, "disruption");
            return Flow::Stop(Reason::Verified.because(format!("the cluster recovered from {all}")));
        };
        let Some(overdue) = steady_for.checked_sub(self.plan.steps[position.step].after) else {
            return Flow::Continue(format!("waiting before disruption {}", completed + 1));
        };
        let injection = match self.approve(position, completed) {
            Ok(injection) => injection,
            Err(obstacle) => return self.wait_or_refuse(position, obstacle, overdue),
        };

        let activity = format!("next: {}", injection.title());
        let disrupted = DisruptionPhase::Disrupted { number: completed + 1 };
        if self.load.phase == disrupted {
            self.status.steady_since = None;
            self.status.injections.push(Injection { selected_at: Some(self.now), ..injection });
        } else {
            effects.push(Effect::Mark(Mark::new(disrupted, position.step)));
        }
        Flow::Continue(activity)
    }

    /// Checks every injection against the cluster as it is now, and lists those that are allowed.
    fn dry_run(&mut self, waited: Duration) -> Flow {
        let mut allowed = Vec::new();
        let flow = loop {
            let Some(position) = self.position_after(&allowed) else {
                let titles = allowed.iter().map(Injection::title).collect::<Vec<_>>().join(", then ");
                let message = format!("no broker was touched; the safety check allows {titles}");
                break Flow::Stop(Reason::DryRun.because(message));
            };
            match self.approve(position, allowed.len()) {
                Ok(injection) => allowed.push(injection),
                Err(obstacle) => break self.wait_or_refuse(position, obstacle, waited),
            }
        };
        if matches!(flow, Flow::Stop(_)) {
            self.status.injections = allowed;
        }
        flow
    }

    /// `None` after the last step. While the number of brokers is unknown, a roll counts as unfinished.
    fn position_after(&self, injections: &[Injection]) -> Option<Position> {
        let index = injections.last().map_or(0, |injection| injection.step);
        let step = &self.plan.steps[index];
        let done = injections.iter().filter(|injection| injection.step == index).count();
        let brokers = self.backend.snapshot().map_or(MAX_INJECTIONS, |snapshot| snapshot.brokers.len());
        let total = behavior(step.action).injections_per_repeat(brokers) * step.repeat as usize;
        if done == 0 || done < total {
            Some(Position { step: index, done })
        } else if index + 1 < self.plan.steps.len() {
            Some(Position { step: index + 1, done: 0 })
        } else {
            None
        }
    }

    /// `earlier` counts the injections of all steps so far.
    fn approve(&self, position: Position, earlier: usize) -> Result<Injection, Obstacle> {
        let check = SafetyCheck::new(self.backend).map_err(Obstacle::Temporary)?;
        if earlier >= MAX_INJECTIONS {
            return Err(Obstacle::Permanent(format!("it would exceed the limit of {MAX_INJECTIONS} disruptions")));
        }
        let step = &self.plan.steps[position.step];
        let targets = check.approve(step, position.done, self.load.cluster_id)?;
        Ok(Injection { step: position.step, action: step.action, targets, ..Injection::default() })
    }

    fn wait_or_refuse(&self, position: Position, obstacle: Obstacle, waited: Duration) -> Flow {
        let refusal = match obstacle {
            Obstacle::Permanent(why) => format!("was refused: {why}"),
            Obstacle::Temporary(why) => match self.expired_timeout(waited) {
                Some(timeout) => format!("waited {} and was refused: {why}", text::duration(timeout)),
                None => return Flow::Continue(format!("waiting to disrupt: {why}")),
            },
        };
        Flow::Stop(Reason::DisruptionRefused.because(format!("disruptions[{}] {refusal}", position.step)))
    }

    /// The timeout that a wait for a healthy cluster has passed, if any.
    ///
    /// `patience` is for the cluster, so the time that the health probe takes to start does not count against it.
    fn expired_timeout(&self, waited: Duration) -> Option<Duration> {
        let patience = self.plan.patience;
        let probe = if self.status.injections.is_empty() { self.backend.probe_state() } else { None };
        let (counted, timeout) = match probe {
            Some(ProbeState::NotReporting { timeout }) => (waited, patience.max(timeout)),
            Some(ProbeState::Reporting { age }) => (waited.min(age), patience),
            None => (waited, patience),
        };
        (counted >= timeout).then_some(timeout)
    }
}
