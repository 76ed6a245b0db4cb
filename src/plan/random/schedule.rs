//! A random schedule's options, and as many steps as fill its duration.

use std::{ops::RangeInclusive, time::Duration};

use serde::Serialize;

use super::draw::{ACTIONS, Draw};
use crate::{
    api::{
        Action, DisruptionSpec, HumanDuration, MAX_DISRUPTIONS, MAX_INJECTIONS, MAX_RANDOM_ACTIONS, MAX_STEP_REPEATS,
        Spec,
    },
    plan::{
        error::{Invalid, invalid, within},
        sandbox::SandboxPlan,
    },
};

const DEFAULT_DURATION: Duration = Duration::from_secs(60);
/// A run's 16 steps and 100 injections can fill the longest.
const DURATIONS: RangeInclusive<Duration> = Duration::from_secs(20)..=Duration::from_secs(600);
/// A schedule is full once this many draws did not fit into it.
const MAX_MISFITS: usize = 4;

/// About how long a node takes from its stop until it is in sync again.
const RESTART: Duration = Duration::from_secs(8);
/// About how long any other step takes to be confirmed and recovered from.
const RECOVERY: Duration = Duration::from_secs(3);
/// The members' sessions must expire after a `RestartConsumers` that is not clean.
const SESSION_EXPIRY: Duration = Duration::from_secs(12);

#[derive(Clone, Debug, Serialize)]
pub struct RandomSchedule {
    pub seed: u32,
    pub duration: HumanDuration,
    /// Those that the steps were drawn from.
    pub actions: Vec<Action>,
}

impl RandomSchedule {
    /// Replaces the spec's random schedule, if it has one, with its steps.
    ///
    /// A run's spec always has a seed. A spec without one is only being checked, and any seed serves for that.
    pub(in crate::plan) fn expand(spec: &mut Spec) -> Result<Option<Self>, Invalid> {
        let asked = spec.disruption_options.as_mut().and_then(|options| options.random.take());
        let (Some(asked), Some(sandbox)) = (asked, &spec.cluster.sandbox) else { return Ok(None) };
        let sandbox = SandboxPlan::new(sandbox, &[])?;
        let duration = asked.duration.map_or(DEFAULT_DURATION, |duration| duration.0);
        if !DURATIONS.contains(&duration) {
            let problem = format!(
                "must be from 20s to 10m, since a run has at most {MAX_DISRUPTIONS} steps and {MAX_INJECTIONS} \
                 disruptions: for more, run more seeds"
            );
            return invalid("disruptionOptions.random.duration", problem);
        }

        let seed = asked.seed.unwrap_or_default();
        let mut draw = Draw::new(spec, &sandbox, seed);
        let actions = checked_actions(asked.actions.as_deref(), &draw)?;
        let mut schedule = Steps { steps: Vec::new(), brokers: sandbox.brokers, duration };
        schedule.add_steps(&mut draw, &actions);
        schedule.add_repeats(&mut draw);
        spec.disruptions = schedule.steps;
        Ok(Some(Self { seed, duration: HumanDuration(duration), actions }))
    }
}

/// In a fixed order and each once, so that the order in which they were typed does not change the steps.
fn checked_actions(asked: Option<&[Action]>, draw: &Draw) -> Result<Vec<Action>, Invalid> {
    let Some(asked) = asked else {
        return Ok(ACTIONS.into_iter().filter(|&action| draw.check(action).is_ok()).collect());
    };
    let field = "disruptionOptions.random.actions";
    within(field, Some(asked.len()), 1..=MAX_RANDOM_ACTIONS)?;
    for &action in asked {
        draw.check(action).or_else(|why| invalid(field, format!("remove {action:?}: {why}")))?;
    }
    Ok(ACTIONS.into_iter().filter(|action| asked.contains(action)).collect())
}

struct Steps {
    steps: Vec<DisruptionSpec>,
    brokers: u32,
    duration: Duration,
}

impl Steps {
    /// The first draw is kept even if it is too long.
    fn add_steps(&mut self, draw: &mut Draw, actions: &[Action]) {
        self.steps = draw.steps(actions);
        let mut misfits = 0;
        while misfits < MAX_MISFITS {
            let longer = [self.steps.clone(), draw.steps(actions)].concat();
            if self.fits(&longer) {
                self.steps = longer;
            } else {
                misfits += 1;
            }
        }
    }

    /// Fills the time that is left once there are no more steps to be had. Steps that overlap are not repeated.
    fn add_repeats(&mut self, draw: &mut Draw) {
        let is_alone = |index: usize| !self.steps[index.saturating_sub(1)..=index].iter().any(|step| step.overlap);
        let mut candidates: Vec<_> = (0..self.steps.len()).filter(|&index| is_alone(index)).collect();
        while !candidates.is_empty() {
            let index = draw.one_of(&candidates);
            let mut longer = self.steps.clone();
            let repeat = longer[index].repeat.unwrap_or(1) + 1;
            longer[index].repeat = Some(repeat);
            if repeat <= MAX_STEP_REPEATS && self.fits(&longer) {
                self.steps = longer;
            } else {
                candidates.retain(|&other| other != index);
            }
        }
    }

    fn fits(&self, steps: &[DisruptionSpec]) -> bool {
        let injections: u32 = steps.iter().map(|step| injections(step, self.brokers)).sum();
        steps.len() <= MAX_DISRUPTIONS
            && injections as usize <= MAX_INJECTIONS
            && expected_length(steps, self.brokers) <= self.duration
    }
}

pub(super) fn injections(step: &DisruptionSpec, brokers: u32) -> u32 {
    step.repeat.unwrap_or(1) * if step.action == Action::Roll { brokers } else { 1 }
}

pub(super) fn expected_length(steps: &[DisruptionSpec], brokers: u32) -> Duration {
    let of_step = |step: &DisruptionSpec| {
        let recovery = match step.action {
            Action::Roll => RESTART,
            action if Action::STOPS.contains(&action) => RESTART,
            _ if step.clean == Some(false) => SESSION_EXPIRY,
            _ => RECOVERY,
        };
        let waits: Duration = step.after.into_iter().chain(step.duration).map(|time| time.0).sum();
        (waits + recovery) * injections(step, brokers)
    };
    steps.iter().map(of_step).sum()
}
