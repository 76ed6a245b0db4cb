//! Decides whether one trial of a Stress or Capacity search passed.
//!
//! A trial fails if it was throttled, had failed sends, missed a latency or stall threshold, or fell behind its rate.

use std::time::Duration;

use super::{
    bottleneck,
    evidence::StepResult,
    miss::Miss,
    speed::{LoadStats, per_second, whole},
    thresholds,
};
use crate::{
    api::{
        Step,
        text::{count, counted},
    },
    plan::Plan,
};

/// A trial has fallen behind if it overran its planned length by this fraction, and by at least [`MIN_OVERRUN`].
const OVERRUN_FRACTION: f64 = 0.05;
const MIN_OVERRUN: Duration = Duration::from_millis(250);
/// A quantile of latency that is low enough not to include time spent in a backlog.
const UNQUEUED_QUANTILE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
enum FailedBy {
    Cluster,
    Quota,
    Runner,
}

/// Why a trial failed.
#[derive(Clone, Debug)]
pub struct TrialFailure {
    pub message: String,
    by: FailedBy,
}

impl TrialFailure {
    /// `None` if the trial passed.
    pub fn of(plan: &Plan, trial: &StepResult) -> Option<Self> {
        let stats = &trial.stages[0];
        let load = plan.for_step(trial.step).load;
        let planned = load.length()?;
        if let Some(message) = bottleneck::quota(plan, stats) {
            return Some(Self { message, by: FailedBy::Quota });
        }
        let misses = thresholds::compare(None, &plan.thresholds, stats).misses;
        let overran = stats.elapsed() > planned + planned.mul_f64(OVERRUN_FRACTION).max(MIN_OVERRUN);
        let (message, by_runner) = if stats.failed > 0 {
            (format!("{} got no acknowledgement", counted(stats.failed, "send")), stats.unexcused_failures() == 0)
        } else if let Some(miss) = misses.first() {
            // A runner that could not offer the trial's rate has not shown what Kafka does at that rate.
            (miss.message(), stats.strain.limited || !misses.iter().any(Miss::is_by_cluster))
        } else if overran || trial.gave_up || stats.unsent > 0 {
            let reached = whole(stats.records_per_second().unwrap_or_default());
            let requested = load.stages[0].mean_rate().unwrap_or_default();
            let by_runner = stats.runner_explains_rate_below(stats.settled(), requested * (1.0 - OVERRUN_FRACTION));
            (format!("the load fell behind and reached only {} records a second", count(reached)), by_runner)
        } else {
            return None;
        };
        if by_runner {
            let message = format!("{message}, because of {}", bottleneck::runner(plan, stats));
            return Some(Self { message, by: FailedBy::Runner });
        }
        Some(Self { message, by: FailedBy::Cluster })
    }
}

pub struct Trial<'a> {
    /// The records a second that the trial was to send.
    pub rate: u64,
    /// Whether this is one of the longer trials that end a Capacity search.
    pub is_confirming: bool,
    pub stats: &'a LoadStats,
    failure: Option<TrialFailure>,
}

impl<'a> Trial<'a> {
    /// `None` if the step is not a trial of a search.
    pub fn new(plan: &Plan, measured: &'a StepResult) -> Option<Self> {
        let (Step::Probe(rate) | Step::Confirm(rate)) = measured.step else { return None };
        Some(Self {
            rate,
            is_confirming: matches!(measured.step, Step::Confirm(_)),
            stats: &measured.stages[0],
            failure: TrialFailure::of(plan, measured),
        })
    }

    pub fn passed(&self) -> bool {
        self.failure.is_none()
    }

    pub fn failed_by_runner(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.by == FailedBy::Runner)
    }

    pub fn was_throttled(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.by == FailedBy::Quota)
    }

    /// The rate and why it failed. Empty if the trial passed.
    pub fn describe_failure(&self) -> String {
        match &self.failure {
            Some(failure) => format!("at {} a second, {}", counted(self.rate, "record"), failure.message),
            None => String::new(),
        }
    }

    /// The trial's rate, or less if it was falling behind. The wait for the last response does not count as that.
    pub fn reached_rate(&self) -> u64 {
        let last_response = MIN_OVERRUN + self.stats.ack.at(UNQUEUED_QUANTILE).unwrap_or_default();
        let sending_time = self.stats.elapsed().saturating_sub(last_response);
        per_second(self.stats.sent, sending_time).map_or(0, whole).min(self.rate)
    }
}
