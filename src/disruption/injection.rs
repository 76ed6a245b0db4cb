//! One injection whose targets are stored: inject it, confirm its effect, await the recovery, and undo it if need be.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    actions::behavior,
    backend::{Backend, Effect, Obstacle, TargetState},
    safety::SafetyCheck,
};
use crate::{
    api::{Action, Cause, DisruptionStatus, Injection, Reason, TargetBroker, text, time::since},
    plan::disruptions::Disruption,
};

/// After this long, a safety check is too old to act on.
const APPROVAL_LIFETIME: Duration = Duration::from_secs(60);
/// How long after a temporary injection Kafka may take to show that it noticed.
const NOTICE_TIMEOUT: Duration = Duration::from_secs(10);

/// How one pass over the sequence ends.
pub enum Flow {
    /// The sequence goes on. The text says what it is doing.
    Continue(String),
    /// There will be no more injections.
    Stop(Cause),
}

pub struct CurrentInjection<'a> {
    /// Counts from 1.
    pub number: usize,
    pub record: &'a mut Injection,
    pub step: &'a Disruption,
    /// How long the cluster may take to recover.
    pub recovery_timeout: Duration,
    pub backend: &'a dyn Backend,
    pub now: Timestamp,
}

impl CurrentInjection<'_> {
    pub fn inject(&mut self, effects: &mut Vec<Effect>) -> Flow {
        let title = self.record.title();
        // The request of an earlier call seemed to fail, and was accepted for later.
        if deferral(self.record, self.backend).is_some() {
            self.record.injected_at = Some(self.now);
            self.record.deferred = Some(true);
            return Flow::Continue(title);
        }
        let failure = self.backend.failed_effect();
        if let Some(Obstacle::Permanent(why)) = failure {
            return Flow::Stop(Reason::DisruptionRefused.because(format!("the {title} was not carried out: {why}")));
        }

        let obstacle = self.objection().or_else(|| Some(failure?.message().to_owned()));
        if since(self.record.selected_at, self.now) >= APPROVAL_LIFETIME {
            let why = obstacle.unwrap_or("the operator was not running".into());
            return ineffective(format!("the {title} was not confirmed in time: {why}"));
        }
        if let Some(why) = obstacle {
            return Flow::Continue(format!("waiting to disrupt: {why}"));
        }

        // A target that is no longer running was hit by an earlier call, whose status was not stored.
        let action = behavior(self.step.action);
        let targets = running_targets(self.record, self.backend);
        if action.is_temporary() && targets.len() < self.record.targets.len() {
            return ineffective(format!("the {title} found the broker restarting"));
        }
        let not_after = self.record.selected_at.unwrap_or(self.now) + APPROVAL_LIFETIME;
        effects.push(Effect::Inject {
            number: self.number,
            operation: action.operation(self.step),
            targets,
            not_after,
        });
        self.record.injected_at = Some(self.now);
        Flow::Continue(title)
    }

    /// Repeats the safety check. If the host was killed just after it injected, the targets are down already, and only
    /// the other brokers must be healthy.
    fn objection(&self) -> Option<String> {
        let check = match SafetyCheck::new(self.backend) {
            Ok(check) => check,
            Err(why) => return Some(why),
        };
        let is_hit = |target: &TargetBroker| {
            self.backend.target_state(target) != TargetState::Running || check.out_of_sync_ms(target) > 0
        };
        if self.record.targets.iter().any(is_hit) {
            check.problem_apart_from(&self.record.targets)
        } else {
            check.objection(self.record)
        }
    }

    /// The safety check stays in force until a deferred restart begins.
    fn await_deferred_restart(&self, deferral: &str, effects: &mut Vec<Effect>) -> Flow {
        let title = self.record.title();
        let outage = SafetyCheck::new(self.backend).ok().and_then(|check| check.outage(self.record));
        let flow = if let Some(outage) = outage {
            Flow::Stop(Reason::DisruptionRefused.because(format!("the {title} was withdrawn: {outage}")))
        } else if self.has_timed_out() {
            let timeout = text::duration(self.recovery_timeout);
            ineffective(format!(
                "the {title} had not begun after {timeout}, and was withdrawn: {deferral}; raise disruptionOptions.patience"
            ))
        } else {
            return Flow::Continue(format!("waiting for the {title}: {deferral}"));
        };
        effects.push(Effect::Withdraw { targets: self.record.targets.clone() });
        flow
    }

    pub fn await_recovery(&mut self, effects: &mut Vec<Effect>) -> Flow {
        if let Some(deferral) = deferral(self.record, self.backend) {
            self.record.deferred = Some(true);
            return self.await_deferred_restart(&deferral, effects);
        }
        let check = match SafetyCheck::new(self.backend) {
            Ok(check) => check,
            Err(why) => return self.not_recovered(&why),
        };
        // The proof is stored, because a second restart of the broker would erase what it rests on.
        if self.record.proof.is_none() {
            match self.confirm_effect(&check) {
                Ok(proof) => self.record.proof = Some(proof),
                Err(missing) => return self.not_confirmed(&missing),
            }
        }

        let mut problem = check.health_problem();
        if problem.is_none() && self.is_in_force() {
            problem = Some("it is still in force".into());
        }
        if problem.is_none() || self.has_timed_out() {
            self.record.isr_recovery_ms = self.record.targets.iter().map(|target| check.out_of_sync_ms(target)).max();
        }
        if let Some(problem) = problem {
            return self.not_recovered(&problem);
        }
        self.record.recovered_at = Some(self.now);
        Flow::Continue("the cluster has recovered".into())
    }

    /// How the injection is known to have hit every target, from both the backend's side and Kafka's; or what is missing.
    fn confirm_effect(&self, check: &SafetyCheck) -> Result<String, String> {
        if let Some(problem) = self.delivery_problem() {
            return Err(problem);
        }
        let action = behavior(self.step.action);
        let mut proofs = Vec::new();
        for target in &self.record.targets {
            let observed = action.confirm(target.broker, self.backend.target_state(target))?;
            if check.out_of_sync_ms(target) == 0 {
                let hint = action.hint_if_unnoticed().map(|hint| format!("; {hint}")).unwrap_or_default();
                return Err(format!("broker {} never left an ISR{hint}", target.broker));
            }
            proofs.push(format!("{observed}, and Kafka took it out of service"));
        }
        Ok(proofs.join("; "))
    }

    fn not_confirmed(&self, missing: &str) -> Flow {
        let title = self.record.title();
        let went_unnoticed = behavior(self.step.action).is_temporary()
            && !self.is_in_force()
            && self.elapsed() > self.step.duration + NOTICE_TIMEOUT
            && self.delivery_problem().is_none();
        if went_unnoticed || self.has_timed_out() {
            ineffective(format!("the {title} had no observable effect: {missing}"))
        } else {
            Flow::Continue(format!("waiting for the {title} to take effect"))
        }
    }

    fn not_recovered(&self, why: &str) -> Flow {
        let title = self.record.title();
        if self.has_timed_out() {
            let timeout = text::duration(self.recovery_timeout);
            Flow::Stop(Reason::NotRecovered.because(format!("{timeout} after the {title}, {why}")))
        } else {
            Flow::Continue(format!("after the {title}: {why}"))
        }
    }

    fn delivery_problem(&self) -> Option<String> {
        let operation = behavior(self.step.action).operation(self.step);
        self.record.targets.iter().find_map(|target| self.backend.delivery_problem(self.number, operation, target))
    }

    fn is_in_force(&self) -> bool {
        behavior(self.step.action).is_temporary() && (self.elapsed() < self.step.duration || self.backend.is_holding())
    }

    fn has_timed_out(&self) -> bool {
        self.elapsed() > self.step.duration + self.recovery_timeout
    }

    fn elapsed(&self) -> Duration {
        since(self.record.injected_at, self.now)
    }
}

/// For a run that has ended: undoes a temporary injection that may still be in force, or withdraws a deferred restart.
pub fn undo(status: &DisruptionStatus, backend: &dyn Backend) -> Option<Effect> {
    let last = status.injections.last()?;
    if deferral(last, backend).is_some() {
        return Some(Effect::Withdraw { targets: last.targets.clone() });
    }
    // The host may have been killed between injecting and storing that it had, so `injected_at` proves nothing.
    let may_be_in_force =
        behavior(last.action).is_temporary() && last.selected_at.is_some() && last.recovered_at.is_none();
    may_be_in_force.then(|| Effect::Undo { targets: running_targets(last, backend) })
}

/// Who will carry out this injection later, if it is a restart that was deferred. A dry run has requested none.
fn deferral(injection: &Injection, backend: &dyn Backend) -> Option<String> {
    if !matches!(injection.action, Action::Evict | Action::Roll) || injection.selected_at.is_none() {
        return None;
    }
    injection.targets.iter().find_map(|target| backend.deferred_restart(target))
}

fn running_targets(injection: &Injection, backend: &dyn Backend) -> Vec<TargetBroker> {
    injection.targets.iter().filter(|target| backend.target_state(target) == TargetState::Running).cloned().collect()
}

fn ineffective(message: String) -> Flow {
    Flow::Stop(Reason::DisruptionIneffective.because(message))
}
