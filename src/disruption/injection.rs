//! One injection whose targets are stored: inject it, confirm its effect, and say whether it is over.

use std::time::Duration;

use super::{
    actions::{Behavior, Hit, Review, behavior},
    backend::{Effect, Obstacle, TargetState},
    pass::{Flow, Pass},
    safety::SafetyCheck,
    undo::{deferral, running_targets},
};
use crate::{
    api::{Cause, Injection, MaintenanceReport, MaintenanceStage, Mark, Reason, TargetBroker, text, time::since},
    plan::disruptions::Disruption,
};

/// After this long, a safety check is too old to act on.
const APPROVAL_LIFETIME: Duration = Duration::from_secs(60);
/// How long after a temporary injection Kafka may take to show that it noticed.
const NOTICE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct InjectionView<'a> {
    pass: Pass<'a>,
    /// Counts from 1.
    number: usize,
    record: &'a mut Injection,
    step: &'a Disruption,
    /// `None` for maintenance.
    action: Option<&'static dyn Behavior>,
    /// The targets of the steps that are held.
    held: &'a [TargetBroker],
}

impl<'a> InjectionView<'a> {
    pub fn new(pass: Pass<'a>, index: usize, record: &'a mut Injection, held: &'a [TargetBroker]) -> Self {
        let step = &pass.plan.steps[record.step];
        Self { pass, number: index + 1, record, step, action: behavior(step.action), held }
    }

    /// Records what the runner or the commands have reported. Returns why the injection has failed, if it has.
    pub fn take_in_reports(&mut self) -> Option<Cause> {
        self.record.commands = self.pass.backend.commands(self.number);
        let Some(report) = self.maintenance() else {
            return failed_command(self.record).or_else(|| self.failed_restart()).or_else(|| self.review());
        };
        if report.stage >= MaintenanceStage::Complete {
            self.record.proof.clone_from(&report.proof);
        }
        let Cause { reason, message } = report.failure.as_ref()?;
        Some(reason.because(format!("disruptions[{}], {}: {message}", self.step.index, self.record.title())))
    }

    fn failed_restart(&self) -> Option<Cause> {
        let mut restarts =
            self.record.targets.iter().filter_map(|target| self.pass.backend.restart(self.number, target));
        let Cause { reason, message } = restarts.find_map(|restart| restart.failure.as_ref())?;
        Some(reason.because(format!("in the {}, {message}", self.record.title())))
    }

    /// Stores the final proof of an injection that is measured while it lasts. Returns why it has failed, if it has.
    fn review(&mut self) -> Option<Cause> {
        let action = self.action.filter(|_| self.record.injected_at.is_some())?;
        let title = self.record.title();
        let is_overdue = since(self.record.selected_at, self.pass.now) > APPROVAL_LIFETIME + NOTICE_TIMEOUT;
        let mut proofs = Vec::new();
        for target in &self.record.targets {
            match action.review(&Hit { number: self.number, step: self.step, target, backend: self.pass.backend }) {
                Review::Over(proof) => proofs.push(proof),
                Review::Failed(Cause { reason, message }) => {
                    return Some(reason.because(format!("the {title} did not go as planned: {message}")));
                }
                Review::NotBegun(why) if is_overdue => {
                    return Some(Reason::DisruptionRefused.because(format!("the {title} was not carried out: {why}")));
                }
                Review::NotBegun(_) | Review::Open => {}
            }
        }
        if proofs.len() == self.record.targets.len() {
            self.record.proof = Some(proofs.join("; "));
        }
        None
    }

    pub fn inject(&mut self, effects: &mut Vec<Effect>) -> Flow {
        let Pass { backend, load, now, .. } = self.pass;
        let title = self.record.title();
        let Some(action) = self.action else {
            effects
                .push(Effect::Mark(Mark { maintenance: Some(self.number), ..Mark::new(load.phase, self.step.index) }));
            self.record.injected_at = Some(now);
            return Flow::Continue(title);
        };
        // The request of an earlier call seemed to fail, and was accepted for later.
        if deferral(self.record, backend).is_some() {
            self.record.injected_at = Some(now);
            self.record.deferred = Some(true);
            return Flow::Continue(title);
        }
        let failure = backend.failed_effect();
        if let Some(Obstacle::Permanent(why)) = failure {
            return Flow::Stop(Reason::DisruptionRefused.because(format!("the {title} was not carried out: {why}")));
        }

        let obstacle = self.objection(action).or_else(|| Some(failure?.message().to_owned()));
        if since(self.record.selected_at, now) >= APPROVAL_LIFETIME {
            let why = obstacle.unwrap_or("the operator was not running".into());
            return ineffective(format!("the {title} was not confirmed in time: {why}"));
        }
        if let Some(why) = obstacle {
            return Flow::Continue(format!("waiting to disrupt: {why}"));
        }

        // A target that is no longer running was hit by an earlier call, whose status was not stored.
        let targets = running_targets(self.record, backend);
        if action.is_temporary() && targets.len() < self.record.targets.len() {
            return ineffective(format!("the {title} found the broker restarting"));
        }
        let not_after = self.record.selected_at.unwrap_or(now) + APPROVAL_LIFETIME;
        effects.push(Effect::Inject {
            number: self.number,
            step: self.step.index,
            operation: action.operation(self.step),
            targets,
            not_after,
        });
        self.record.injected_at = Some(now);
        Flow::Continue(title)
    }

    /// Repeats the safety check. If the host was killed just after it injected, the targets are down already, and only
    /// the other brokers must be healthy.
    fn objection(&self, action: &dyn Behavior) -> Option<String> {
        let check = match self.safety_check() {
            Ok(check) => check,
            Err(why) => return Some(why),
        };
        if !check.needs_health() {
            return None;
        }
        let targets = &self.record.targets;
        let is_hit = |target: &TargetBroker| {
            self.pass.backend.target_state(target) != TargetState::Running || check.out_of_sync_ms(target) > 0
        };
        if targets.iter().any(is_hit) {
            check.problem_apart_from(targets)
        } else {
            check.health_problem().or_else(|| check.outage(self.step, action, targets))
        }
    }

    /// `None` once the injection is known to have taken effect.
    pub fn await_effect(&mut self, effects: &mut Vec<Effect>) -> Option<Flow> {
        let waiting = match self.action {
            Some(action) => self.await_effect_on_brokers(action, effects),
            None => self.await_acceptance(),
        };
        if waiting.is_none() {
            self.record.confirmed_at = Some(self.pass.now);
            effects.extend(self.step.when.request.map(|_| Effect::ReleaseRequest));
        }
        waiting
    }

    fn await_acceptance(&self) -> Option<Flow> {
        let waiting = self.unfinished(MaintenanceStage::Accepted)?;
        let title = self.record.title();
        if !self.has_timed_out() {
            return Some(Flow::Continue(format!("{title}: {waiting}")));
        }
        let has_begun = self.maintenance().is_some_and(|report| report.stage > MaintenanceStage::Waiting);
        let reason = if has_begun { Reason::DisruptionIneffective } else { Reason::DisruptionRefused };
        let timeout = text::duration(self.pass.plan.patience);
        Some(Flow::Stop(reason.because(format!("the {title} had not taken effect after {timeout}: {waiting}"))))
    }

    fn await_effect_on_brokers(&mut self, action: &dyn Behavior, effects: &mut Vec<Effect>) -> Option<Flow> {
        if let Some(deferral) = deferral(self.record, self.pass.backend) {
            self.record.deferred = Some(true);
            return Some(self.await_deferred_restart(action, &deferral, effects));
        }
        // The proof is stored, because a second restart of the broker would erase what it rests on.
        if self.record.proof.is_none() {
            let proof = match self.safety_check() {
                Ok(check) => self.confirm_effect(action, &check),
                Err(why) => return Some(self.not_recovered(&why)),
            };
            match proof {
                Ok(proof) => self.record.proof = Some(proof),
                Err(missing) => return Some(self.not_confirmed(action, &missing)),
            }
        }
        None
    }

    /// The safety check stays in force until a deferred restart begins.
    fn await_deferred_restart(&self, action: &dyn Behavior, deferral: &str, effects: &mut Vec<Effect>) -> Flow {
        let title = self.record.title();
        let outage = self.safety_check().ok().and_then(|check| check.outage(self.step, action, &self.record.targets));
        let flow = if let Some(outage) = outage {
            Flow::Stop(Reason::DisruptionRefused.because(format!("the {title} was withdrawn: {outage}")))
        } else if self.has_timed_out() {
            let timeout = text::duration(self.pass.plan.patience);
            ineffective(format!(
                "the {title} had not begun after {timeout}, and was withdrawn: {deferral}; raise disruptionOptions.patience"
            ))
        } else {
            return Flow::Continue(format!("waiting for the {title}: {deferral}"));
        };
        effects.push(Effect::Withdraw { targets: self.record.targets.clone() });
        flow
    }

    /// How the injection is known to have hit every target, from both the backend's side and Kafka's; or what is missing.
    fn confirm_effect(&self, action: &dyn Behavior, check: &SafetyCheck) -> Result<String, String> {
        if let Some(problem) = self.delivery_problem(action) {
            return Err(problem);
        }
        let mut proofs = Vec::new();
        for target in &self.record.targets {
            let hit = Hit { number: self.number, step: self.step, target, backend: self.pass.backend };
            let observed = action.confirm(&hit)?;
            if !action.must_leave_isr(self.step) || !self.pass.backend.can_notice(target) {
                proofs.push(observed);
            } else if check.out_of_sync_ms(target) > 0 {
                proofs.push(format!("{observed}, and Kafka took it out of service"));
            } else if hit.restart().is_some_and(|restart| restart.serving_version.is_some()) {
                proofs.push(observed);
            } else {
                let hint = action.hint_if_unnoticed().map(|hint| format!("; {hint}")).unwrap_or_default();
                let place = if target.controller_only.is_some() { "the quorum's leadership" } else { "an ISR" };
                return Err(format!("{} never left {place}{hint}", target.name()));
            }
        }
        Ok(proofs.join("; "))
    }

    fn not_confirmed(&self, action: &dyn Behavior, missing: &str) -> Flow {
        let title = self.record.title();
        let went_unnoticed = !self.step.duration.is_zero()
            && !self.is_in_force()
            && self.elapsed() > self.time_in_force() + NOTICE_TIMEOUT
            && self.pass.backend.snapshot().is_ok_and(|snapshot| snapshot.is_complete)
            && self.delivery_problem(action).is_none();
        // A held step does not wait for the end of its duration, which is only an upper limit.
        let held_in_vain = self.step.overlap && self.elapsed() > self.pass.plan.patience;
        if went_unnoticed || held_in_vain || self.has_timed_out() {
            ineffective(format!("the {title} had no observable effect: {missing}"))
        } else {
            Flow::Continue(format!("waiting for the {title} to take effect"))
        }
    }

    /// Why the injection is not over: it is in force, or it is maintenance that has not reached this stage.
    pub fn unfinished(&self, stage: MaintenanceStage) -> Option<String> {
        if self.action.is_some() {
            return self.is_in_force().then(|| "it is still in force".into());
        }
        match self.maintenance() {
            None => Some("waiting for the runner to begin".into()),
            Some(report) => (report.stage < stage).then(|| format!("waiting for {}", report.awaiting)),
        }
    }

    /// Why the cluster, apart from the held targets, has not recovered from an injection on brokers. The injection's own
    /// targets must recover even if they are held too.
    pub fn health_problem(&self) -> Option<String> {
        self.action?;
        let is_own = |held: &TargetBroker| self.record.targets.iter().any(|target| target.broker == held.broker);
        let others: Vec<_> = self.held.iter().filter(|held| !is_own(held)).cloned().collect();
        SafetyCheck::new(self.pass.backend, &others).map_or_else(Some, |check| check.health_problem())
    }

    pub fn record_isr_recovery(&mut self) {
        let Ok(check) = self.safety_check() else { return };
        let longest = self.record.targets.iter().map(|target| check.out_of_sync_ms(target)).max();
        // A node that was restarted has been out of sync, even if no broker was left to tell the probe.
        let is_restarted = |target| self.pass.backend.restart(self.number, target).is_some();
        let longest = longest.filter(|&ms| ms > 0 || !self.record.targets.iter().any(is_restarted));
        self.record.isr_recovery_ms = self.record.isr_recovery_ms.or(longest);
    }

    pub fn not_recovered(&self, why: &str) -> Flow {
        let title = self.record.title();
        if self.has_timed_out() {
            let timeout = text::duration(self.pass.plan.patience);
            Flow::Stop(Reason::NotRecovered.because(format!("{timeout} after the {title}, {why}")))
        } else {
            Flow::Continue(format!("after the {title}: {why}"))
        }
    }

    /// Whether a held injection on brokers has ended by itself.
    pub fn has_lapsed(&self) -> bool {
        let is_back = |check: SafetyCheck| self.record.targets.iter().all(|target| check.is_in_sync(target));
        let must_stay_out = self.action.is_some_and(|action| action.must_leave_isr(self.step))
            && self.record.targets.iter().all(|target| self.pass.backend.can_notice(target));
        (!self.step.duration.is_zero() && !self.is_in_force())
            || (must_stay_out && self.safety_check().is_ok_and(is_back))
    }

    pub fn is_in_force(&self) -> bool {
        (self.record.undone_at.is_none() && self.elapsed() < self.step.duration)
            || self.record.targets.iter().any(|target| self.pass.backend.is_holding(self.number, target))
    }

    /// Whether the steps that are held before this one must stay in force for it.
    pub fn needs_held_steps(&self) -> bool {
        let backend = self.pass.backend;
        let is_blocked = |target| backend.restart(self.number, target).is_some_and(|restart| restart.is_blocked);
        self.is_in_force() && !self.record.targets.iter().any(is_blocked)
    }

    pub fn has_timed_out(&self) -> bool {
        let is_running_command = self.step.commands.is_some() && self.is_in_force();
        !is_running_command && self.elapsed() > self.time_in_force() + self.pass.plan.patience
    }

    /// The step's `duration`, and the time that one target's commands have taken.
    fn time_in_force(&self) -> Duration {
        let longest = |is_undo| {
            let runs = self.record.commands.iter().filter(|run| run.is_undo == is_undo);
            runs.map(|run| run.seconds).fold(0.0, f64::max)
        };
        self.step.duration + Duration::from_secs_f64(longest(false) + longest(true))
    }

    fn delivery_problem(&self, action: &dyn Behavior) -> Option<String> {
        let operation = action.operation(self.step);
        self.record.targets.iter().find_map(|target| self.pass.backend.delivery_problem(self.number, operation, target))
    }

    fn safety_check(&self) -> Result<SafetyCheck<'a>, String> {
        SafetyCheck::new(self.pass.backend, self.held)
    }

    fn maintenance(&self) -> Option<&'a MaintenanceReport> {
        self.pass.load.maintenance.iter().find(|report| report.number == self.number)
    }

    fn elapsed(&self) -> Duration {
        since(self.record.injected_at, self.pass.now)
    }
}

/// Why one of the injection's commands failed. A failed `undo` comes first, since its broker may still be down.
pub fn failed_command(injection: &Injection) -> Option<Cause> {
    let run = injection.commands.iter().filter(|run| run.failure.is_some()).max_by_key(|run| run.is_undo)?;
    let mut message =
        format!("disruptions[{}].{} for broker {} {}", injection.step, run.field(), run.broker, run.failure.as_ref()?);
    if !run.last_line().is_empty() {
        message += &format!(": {}", text::line(run.last_line(), 200));
    }
    if run.is_undo {
        message += "; the broker may still be down";
    }
    Some(Reason::CommandFailed.because(message))
}

fn ineffective(message: String) -> Flow {
    Flow::Stop(Reason::DisruptionIneffective.because(message))
}
