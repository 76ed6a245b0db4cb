//! A disrupted phase: one injection, or several that overlap, from the first one's selection until the cluster has
//! recovered from all of them.
//!
//! Steps with `overlap` are *held*. The first later step without it closes the phase, with all of its repeats.

use super::{
    backend::Effect,
    injection::InjectionView,
    pass::{Flow, Pass, Position},
    safety::SafetyCheck,
    trigger, undo,
};
use crate::api::{Injection, MaintenanceStage, Reason, TargetBroker, time::since};

/// The last of the injections has not been recovered from.
pub fn advance(pass: Pass, injections: &mut Vec<Injection>, effects: &mut Vec<Effect>) -> Flow {
    let last = injections.len() - 1;
    let first = injections.iter().position(|injection| injection.recovered_at.is_none()).unwrap_or(last);
    let held = pass.held_during(injections[last].step, injections);
    let held_targets = pass.held_targets(injections[last].step, injections);
    DisruptedPhase { pass, injections, first, last, held, held_targets, effects }.advance()
}

struct DisruptedPhase<'a> {
    pass: Pass<'a>,
    injections: &'a mut Vec<Injection>,
    /// The indexes of the phase's first and latest injection.
    first: usize,
    last: usize,
    /// The injections that are held during the latest one, and their targets.
    held: Vec<usize>,
    held_targets: Vec<TargetBroker>,
    effects: &'a mut Vec<Effect>,
}

impl DisruptedPhase<'_> {
    fn advance(mut self) -> Flow {
        for index in self.first..=self.last {
            if let Some(failure) = self.view(index).take_in_reports() {
                return Flow::Stop(failure);
            }
        }
        if self.injections[self.last].injected_at.is_none() {
            let lapsed = self.lapsed(&self.held.clone());
            return lapsed.unwrap_or_else(|| self.with_effects(|latest, effects| latest.inject(effects)));
        }
        if self.injections[self.last].confirmed_at.is_none()
            && let Some(waiting) = self.with_effects(|latest, effects| latest.await_effect(effects))
        {
            return waiting;
        }

        let step = &self.pass.plan.steps[self.injections[self.last].step];
        match self.pass.position_after(self.injections) {
            Some(next) if step.overlap => self.select(next),
            Some(next) if next.step == step.index && !self.held.is_empty() => self.repeat(next),
            _ => self.close(),
        }
    }

    fn view(&mut self, index: usize) -> InjectionView<'_> {
        InjectionView::new(self.pass, index, &mut self.injections[index], &self.held_targets)
    }

    fn with_effects<T>(&mut self, work: impl FnOnce(&mut InjectionView, &mut Vec<Effect>) -> T) -> T {
        let mut latest = InjectionView::new(self.pass, self.last, &mut self.injections[self.last], &self.held_targets);
        work(&mut latest, self.effects)
    }

    /// A run must not pass as if two steps had overlapped, if the first was over before the second began.
    fn lapsed(&mut self, held: &[usize]) -> Option<Flow> {
        let index = held.iter().copied().find(|&index| self.view(index).has_lapsed())?;
        let message = format!(
            "the {} was over before the step that it should overlap began: hold a step that lasts, for a longer duration",
            self.injections[index].title()
        );
        Some(Flow::Stop(Reason::DisruptionIneffective.because(message)))
    }

    /// Adds the next injection to this phase, if it is safe.
    fn select(&mut self, next: Position) -> Flow {
        let Pass { now, .. } = self.pass;
        if let Some(lapsed) = self.lapsed(&self.pass.held_during(next.step, self.injections)) {
            return lapsed;
        }
        let step = &self.pass.plan.steps[next.step];
        let waited = since(self.injections[self.last].confirmed_at, now);
        let triggered = trigger::check(&self.pass, step, waited, self.effects);
        match triggered.and_then(|()| self.pass.approve(next, self.injections)) {
            Ok(injection) => {
                let activity = format!("next: {}", injection.title());
                self.injections.push(Injection { selected_at: Some(now), ..injection });
                Flow::Continue(activity)
            }
            Err(obstacle) => {
                self.pass.wait_or_refuse(next, self.injections, obstacle, waited.saturating_sub(step.elapsed()))
            }
        }
    }

    /// While steps are held, a repeat follows as soon as the rest of the cluster has recovered.
    fn repeat(&mut self, next: Position) -> Flow {
        let mut latest = self.view(self.last);
        if let Some(problem) = latest.unfinished(MaintenanceStage::Complete).or_else(|| latest.health_problem()) {
            return latest.not_recovered(&problem);
        }
        latest.record_isr_recovery();
        self.select(next)
    }

    fn close(&mut self) -> Flow {
        let Pass { backend, now, .. } = self.pass;
        let mut problem = if self.view(self.last).needs_held_steps() {
            Some("it is still in force".to_owned())
        } else {
            self.undo_held()
        };
        if self.injections[self.first..].iter().any(|injection| !injection.targets.is_empty()) {
            // What the cluster lacks says more than that a step is in force.
            problem = SafetyCheck::new(backend, &[]).map_or_else(Some, |check| check.health_problem()).or(problem);
        }
        for index in self.first..=self.last {
            problem = problem.or_else(|| self.view(index).unfinished(MaintenanceStage::Recovered));
        }

        if problem.is_none() || self.view(self.last).has_timed_out() {
            (self.first..=self.last).for_each(|index| self.view(index).record_isr_recovery());
        }
        if let Some(problem) = problem {
            return self.view(self.last).not_recovered(&problem);
        }
        self.injections[self.first..].iter_mut().for_each(|injection| injection.recovered_at = Some(now));
        Flow::Continue("the cluster has recovered".into())
    }

    /// Undoes the held injections, last first, each once the one after it is over. Returns what is left to do.
    fn undo_held(&mut self) -> Option<String> {
        let index = self.held.clone().into_iter().rfind(|&index| self.view(index).needs_held_steps())?;
        let injection = &mut self.injections[index];
        self.effects.extend(undo::once(index + 1, injection, self.pass.backend, self.pass.now));
        Some(format!("the {} is being undone", injection.title()))
    }
}
