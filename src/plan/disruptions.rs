//! The steps that break the cluster, checked.

use std::time::Duration;

use super::{Invalid, Plan, conflicts::check_latency, first_conflict, invalid, within};
use crate::api::{
    Action, Coordinator, DisruptionOptions, DisruptionThresholds, MAX_DISRUPTIONS, MAX_INJECTIONS, MAX_STEP_REPEATS,
    Spec, TargetSpec, TestType, text,
};

const CALM: Duration = Duration::from_secs(15);
const PATIENCE: Duration = Duration::from_secs(300);
const MAX_FREEZE: Duration = Duration::from_secs(600);
const MAX_WAIT: Duration = Duration::from_secs(24 * 3600);
/// A roll's share of the default limit on the load, in strikes.
const ROLL_STRIKES: u32 = 10;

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
            return first_conflict([(
                spec.disruption_options.is_some(),
                "disruptionOptions",
                "has no effect without disruptions",
            )])
            .map(|()| None);
        }
        within("disruptions", Some(spec.disruptions.len()), 1..=MAX_DISRUPTIONS)?;
        let (load, DisruptionOptions { cluster, dry_run, patience }) =
            (&spec.load, spec.disruption_options.clone().unwrap_or_default());
        let steps = (0..spec.disruptions.len()).map(|index| step(spec, index)).collect::<Result<Vec<_>, _>>()?;
        let patience = patience.map_or(PATIENCE, |it| it.0);
        first_conflict([
            (
                matches!(spec.test_type, TestType::Stress | TestType::Capacity | TestType::Tune | TestType::Model),
                "disruptions",
                "do not work with types Stress, Capacity, Tune and Model",
            ),
            (spec.faults.sweep, "faults.sweep", "does not work with disruptions"),
            (
                steps.iter().map(|it| it.repeat as usize).sum::<usize>() > MAX_INJECTIONS,
                "disruptions",
                "must make at most 100 strikes: lower repeat",
            ),
            (patience > MAX_WAIT, "disruptionOptions.patience", "must be at most 24h"),
        ])?;
        let is_steady = matches!(spec.test_type, TestType::Integrity | TestType::Load) && load.stages.is_none();
        let ends_load = is_steady && load.records.is_none();
        Ok(Some(Self { steps, cluster, dry_run, patience, ends_load }))
    }

    /// How long the disruptions take if each one takes effect, and is recovered from, at once.
    fn shortest(&self) -> Duration {
        self.steps.iter().map(|step| (step.after + step.duration) * step.repeat).sum()
    }

    /// Where the load stops by itself, if the operator never ends it.
    pub(super) fn longest(&self) -> Duration {
        let strikes = |step: &Disruption| step.repeat * if step.action == Action::Roll { ROLL_STRIKES } else { 1 };
        let all = self.steps.iter().map(|step| (step.after + step.duration + self.patience) * strikes(step));
        all.sum::<Duration>() + self.steps[self.steps.len() - 1].after + self.patience + Duration::from_secs(60)
    }
}

fn step(spec: &Spec, index: usize) -> Result<Disruption, Invalid> {
    let (step, field) = (&spec.disruptions[index], |name: &str| format!("disruptions[{index}].{name}"));
    let target = step.target.clone().unwrap_or(TargetSpec { leader_of: Some(0), ..TargetSpec::default() });
    let ways = [
        target.leader_of.is_some(),
        target.coordinator.is_some(),
        target.broker.is_some(),
        target.random.is_some(),
        target.zone.is_some(),
    ];
    let (after, duration) = (step.after.map_or(CALM, |it| it.0), step.duration.map_or(Duration::ZERO, |it| it.0));
    check_latency(&field("thresholds.maxLatencyDuring"), &step.thresholds.max_latency_during)?;
    check_latency(&field("thresholds.maxLatencyAfter"), &step.thresholds.max_latency_after)?;
    within(&field("repeat"), step.repeat, 1..=MAX_STEP_REPEATS)?;
    first_conflict([
        (
            ways.iter().filter(|&&way| way).count() != 1,
            &field("target"),
            "needs exactly one of leaderOf, coordinator, broker, random and zone",
        ),
        (
            step.target.is_some() && step.action == Action::Roll,
            &field("target"),
            "has no effect on a Roll, which restarts every broker",
        ),
        (target.zone.is_some() && step.action != Action::CrashZone, &field("target.zone"), "is only for CrashZone"),
        (
            target.leader_of.zip(spec.topic.partitions).is_some_and(|(it, all)| it >= all),
            &field("target.leaderOf"),
            "must be below topic.partitions",
        ),
        (
            duration.is_zero() == (step.action == Action::Freeze),
            &field("duration"),
            "Freeze needs one, and no other action takes one",
        ),
        (duration > MAX_FREEZE, &field("duration"), "must be at most 10m"),
        (after > MAX_WAIT, &field("after"), "must be at most 24h"),
    ])?;
    Ok(Disruption {
        action: step.action,
        target,
        after,
        duration,
        repeat: step.repeat.unwrap_or(1),
        thresholds: step.thresholds.clone(),
    })
}

impl Plan {
    /// Refuses a load with an end of its own that is over before its last disruption can be.
    pub(super) fn check_time_for_disruptions(&self) -> Result<(), Invalid> {
        let (Some(disruptions), Some(length)) = (&self.disruptions, self.load.length()) else { return Ok(()) };
        if disruptions.ends_load || length > disruptions.shortest() {
            return Ok(());
        }
        let problem = format!(
            "takes {}, and the disruptions need more than {}: make the load longer, or lower their after, duration or repeat",
            text::duration(length),
            text::duration(disruptions.shortest())
        );
        invalid("load", problem)
    }

    pub(super) fn check_targets(&self) -> Result<(), Invalid> {
        for (index, step) in self.disruptions.iter().flat_map(|it| &it.steps).enumerate() {
            let lack = match step.target.coordinator {
                Some(Coordinator::Group) if self.reads_by_assignment() => "this test reads in no group",
                Some(Coordinator::Transaction) if self.producer.transactions.is_none() => "needs producer.transactions",
                _ => continue,
            };
            return invalid(&format!("disruptions[{index}].target.coordinator"), lack);
        }
        Ok(())
    }
}
