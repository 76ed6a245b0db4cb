//! The steps that break the cluster, checked.

use std::time::Duration;

use super::{Invalid, invalid, within};
use crate::api::{
    Action, DisruptionOptions, DisruptionSpec, DisruptionThresholds, MAX_DISRUPTIONS, MAX_STEP_REPEATS, Spec,
    TargetSpec, TestType,
};

const DEFAULT_AFTER: Duration = Duration::from_secs(15);
const DEFAULT_PATIENCE: Duration = Duration::from_secs(300);
const MAX_FREEZE: Duration = Duration::from_secs(600);
const MAX_WAIT: Duration = Duration::from_secs(24 * 3600);
/// How many brokers a Roll is taken to restart, for the default limit on the load.
const ROLL_INJECTIONS: u32 = 10;

#[derive(Clone, Debug)]
pub struct Disruption {
    pub action: Action,
    pub target: TargetSpec,
    pub after: Duration,
    /// Zero, except for a freeze.
    pub duration: Duration,
    pub repeat: u32,
    pub thresholds: DisruptionThresholds,
}

#[derive(Clone, Debug)]
pub struct DisruptionPlan {
    pub steps: Vec<Disruption>,
    pub cluster: Option<String>,
    pub dry_run: bool,
    pub patience: Duration,
    /// True if the load is steady and open-ended, and ends once the last disruption has recovered. False if it has an
    /// end of its own (stages, `load.records`, or a type with a shape or a length), and runs as specified.
    pub ends_load: bool,
}

impl DisruptionPlan {
    pub(super) fn new(spec: &Spec) -> Result<Option<Self>, Invalid> {
        if spec.disruptions.is_empty() {
            return Ok(None);
        }
        within("disruptions", Some(spec.disruptions.len()), 1..=MAX_DISRUPTIONS)?;
        let steps = spec.disruptions.iter().enumerate().map(step).collect::<Result<Vec<_>, _>>()?;
        let DisruptionOptions { cluster, dry_run, patience } = spec.disruption_options.clone().unwrap_or_default();
        let patience = patience.map_or(DEFAULT_PATIENCE, |timeout| timeout.0);
        if patience > MAX_WAIT {
            return invalid("disruptionOptions.patience", "must be at most 24h");
        }
        let load = &spec.load;
        let is_steady = matches!(spec.test_type, TestType::Integrity | TestType::Load) && load.stages.is_none();
        let ends_load = is_steady && load.records.is_none();
        Ok(Some(Self { steps, cluster, dry_run, patience, ends_load }))
    }

    /// How long the disruptions take if each one takes effect, and is recovered from, at once.
    pub(super) fn shortest(&self) -> Duration {
        self.steps.iter().map(|step| (step.after + step.duration) * step.repeat).sum()
    }

    /// Where the load stops by itself, if nothing ends it sooner.
    pub(super) fn longest(&self) -> Duration {
        let injections =
            |step: &Disruption| step.repeat * if step.action == Action::Roll { ROLL_INJECTIONS } else { 1 };
        let all = self.steps.iter().map(|step| (step.after + step.duration + self.patience) * injections(step));
        all.sum::<Duration>() + self.steps[self.steps.len() - 1].after + self.patience + Duration::from_secs(60)
    }
}

fn step((index, step): (usize, &DisruptionSpec)) -> Result<Disruption, Invalid> {
    let field = |name: &str| format!("disruptions[{index}].{name}");
    let target = step.target.clone().unwrap_or(TargetSpec { leader_of: Some(0), ..TargetSpec::default() });
    let selectors = [
        target.leader_of.is_some(),
        target.coordinator.is_some(),
        target.broker.is_some(),
        target.random.is_some(),
        target.zone.is_some(),
    ];
    if selectors.into_iter().filter(|&is_set| is_set).count() != 1 {
        return invalid(&field("target"), "needs exactly one of leaderOf, coordinator, broker, random and zone");
    }
    let after = step.after.map_or(DEFAULT_AFTER, |after| after.0);
    if after > MAX_WAIT {
        return invalid(&field("after"), "must be at most 24h");
    }
    let duration = step.duration.map_or(Duration::ZERO, |duration| duration.0);
    if duration > MAX_FREEZE {
        return invalid(&field("duration"), "must be at most 10m");
    }
    within(&field("repeat"), step.repeat, 1..=MAX_STEP_REPEATS)?;
    Ok(Disruption {
        action: step.action,
        target,
        after,
        duration,
        repeat: step.repeat.unwrap_or(1),
        thresholds: step.thresholds.clone(),
    })
}
