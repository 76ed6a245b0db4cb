//! The time before the first injection, between two, or after the last.

use std::time::Duration;

use super::{
    backend::Effect,
    pass::{Flow, Pass},
    trigger,
};
use crate::api::{DisruptionPhase, DisruptionStatus, Injection, Mark, Reason, text, time::since};

pub fn advance(pass: Pass, status: &mut DisruptionStatus, effects: &mut Vec<Effect>) -> Flow {
    let Pass { plan, load, now, .. } = pass;
    let completed = status.disrupted_phases();
    let last_step = status.injections.last().map_or(0, |injection| injection.step);
    let steady = DisruptionPhase::Steady { completed };
    if load.phase < steady {
        effects.push(Effect::Mark(Mark::new(steady, last_step)));
        return Flow::Continue("the cluster has recovered".into());
    }

    let steady_for = since(Some(*status.steady_since.get_or_insert(now)), now);
    if plan.dry_run {
        return dry_run(pass, status, steady_for);
    }
    let Some(position) = pass.position_after(&status.injections) else {
        // A load with an end of its own measures until then, and may end at any time.
        if plan.ends_load && steady_for < plan.steps[last_step].after {
            return Flow::Continue("measuring after the last disruption".into());
        }
        let all = text::counted(status.injections.len() as u64, "disruption");
        return Flow::Stop(Reason::Verified.because(format!("the cluster recovered from {all}")));
    };
    let Some(overdue) = steady_for.checked_sub(plan.steps[position.step].after) else {
        return Flow::Continue(format!("waiting before disruption {}", status.injections.len() + 1));
    };
    let triggered = trigger::check(&pass, &plan.steps[position.step], overdue, effects);
    let injection = match triggered.and_then(|()| pass.approve(position, &status.injections)) {
        Ok(injection) => injection,
        Err(obstacle) => return pass.wait_or_refuse(position, &status.injections, obstacle, overdue),
    };

    let activity = format!("next: {}", injection.title());
    let disrupted = DisruptionPhase::Disrupted { number: completed + 1 };
    if load.phase == disrupted {
        status.steady_since = None;
        status.injections.push(Injection { selected_at: Some(now), ..injection });
    } else {
        effects.push(Effect::Mark(Mark::new(disrupted, position.step)));
    }
    Flow::Continue(activity)
}

/// Checks every injection against the cluster as it is now, and lists those that are allowed.
fn dry_run(pass: Pass, status: &mut DisruptionStatus, waited: Duration) -> Flow {
    let mut allowed = Vec::new();
    let flow = loop {
        let Some(position) = pass.position_after(&allowed) else {
            let titles = allowed.iter().map(Injection::title).collect::<Vec<_>>().join(", then ");
            let message = format!("no broker was touched; the safety check allows {titles}");
            break Flow::Stop(Reason::DryRun.because(message));
        };
        match pass.approve(position, &allowed) {
            Ok(injection) => allowed.push(injection),
            Err(obstacle) => break pass.wait_or_refuse(position, &status.injections, obstacle, waited),
        }
    };
    if matches!(flow, Flow::Stop(_)) {
        status.injections = allowed;
    }
    flow
}
