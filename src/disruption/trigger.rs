//! A step's `when`: the conditions that it waits for.

use std::time::Duration;

use super::{
    backend::{Effect, Obstacle},
    pass::Pass,
};
use crate::{api::text, plan::disruptions::Disruption};

/// Succeeds once every condition holds. `waited` is the time since the step became next.
pub fn check(pass: &Pass, step: &Disruption, waited: Duration, effects: &mut Vec<Effect>) -> Result<(), Obstacle> {
    let unmet = |why| Err(Obstacle::Temporary(why));
    if waited < step.elapsed() {
        return unmet(format!("when.elapsed is {}", text::duration(step.elapsed())));
    }
    if let Some(wanted) = step.when.acknowledged.filter(|&wanted| pass.load.acknowledged < wanted) {
        return unmet(format!(
            "{} of {} records are acknowledged",
            text::count(pass.load.acknowledged),
            text::count(wanted)
        ));
    }
    if let Some(most) = step.when.in_sync {
        let isr = pass.backend.snapshot().map_err(Obstacle::Temporary)?.isr(0);
        if isr.is_none_or(|isr| isr.len() > most as usize) {
            return unmet(format!("the ISR of partition 0 has not shrunk to {most}"));
        }
    }
    if let Some(kind) = step.when.request {
        effects.push(Effect::HoldRequest(kind));
        // The backend may still hold the request of the step before, which these effects release.
        if !pass.backend.is_holding_request() || effects.contains(&Effect::ReleaseRequest) {
            return unmet(format!("the client has sent no {} request", format!("{kind:?}").to_lowercase()));
        }
    }
    Ok(())
}
