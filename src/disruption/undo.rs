//! Ends injections before their `duration` has passed.

use jiff::Timestamp;

use super::{
    actions::behavior,
    backend::{Backend, Effect, TargetState},
};
use crate::api::{Action, DisruptionStatus, Injection, TargetBroker};

/// For a load that is ending: undoes what is in force, last first, so that the audit finds every broker.
pub fn undo_for_audit(status: &mut DisruptionStatus, backend: &dyn Backend, now: Timestamp) -> Vec<Effect> {
    let injections = status.injections.iter_mut().enumerate().rev();
    injections.filter_map(|(index, injection)| once(index + 1, injection, backend, now)).collect()
}

/// For a run that has ended: undoes each injection that may still be in force, and withdraws a deferred restart.
pub fn undo(status: &DisruptionStatus, backend: &dyn Backend) -> Vec<Effect> {
    let last = status.injections.last().filter(|last| deferral(last, backend).is_some());
    let withdrawal = last.map(|last| Effect::Withdraw { targets: last.targets.clone() });
    let injections = status.injections.iter().enumerate().rev();
    withdrawal
        .into_iter()
        .chain(injections.filter_map(|(index, injection)| effect(index + 1, injection, backend)))
        .collect()
}

/// Undoes the injection with this number, unless that has been done. After a failed effect, a later call tries again.
pub(super) fn once(number: usize, injection: &mut Injection, backend: &dyn Backend, now: Timestamp) -> Option<Effect> {
    if backend.failed_effect().is_some() {
        return None;
    }
    let effect = effect(number, injection, backend)?;
    injection.undone_at = Some(now);
    Some(effect)
}

fn effect(number: usize, injection: &Injection, backend: &dyn Backend) -> Option<Effect> {
    // The host may have been killed between injecting and storing that it had, so `injected_at` proves nothing.
    let is_kept_down = injection.targets.iter().any(|target| backend.is_holding(number, target));
    let may_be_in_force = (behavior(injection.action)?.is_temporary() || is_kept_down)
        && injection.selected_at.is_some()
        && injection.undone_at.or(injection.recovered_at).is_none();
    // A network fault is the pod's, and outlasts a restart of the broker's process.
    let targets =
        if injection.action.is_network() { injection.targets.clone() } else { running_targets(injection, backend) };
    may_be_in_force.then_some(Effect::Undo { number, action: injection.action, targets })
}

/// Who will carry out this injection later, if it is a restart that was deferred. A dry run has requested none.
pub(super) fn deferral(injection: &Injection, backend: &dyn Backend) -> Option<String> {
    if !matches!(injection.action, Action::Evict | Action::Roll) || injection.selected_at.is_none() {
        return None;
    }
    injection.targets.iter().find_map(|target| backend.deferred_restart(target))
}

pub(super) fn running_targets(injection: &Injection, backend: &dyn Backend) -> Vec<TargetBroker> {
    injection.targets.iter().filter(|target| backend.target_state(target) == TargetState::Running).cloned().collect()
}
