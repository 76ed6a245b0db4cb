//! Stress and Capacity: the search for the highest rate that the cluster sustains.
//!
//! The rate doubles until a trial fails. A binary search then narrows the gap between the highest rate that passed and
//! the lowest that failed to 5%. Capacity ends with a longer trial to confirm the rate, and lowers the rate if that
//! trial fails. The search keeps no state: each decision is derived from the trials so far.

use std::cmp::Reverse;

use super::{
    comparisons::{Comparisons, Reading},
    evidence::Evidence,
    miss::Miss,
    speed::{LoadStats, whole},
    thresholds,
    trial::Trial,
};
use crate::{
    api::{Capacity, Reason, Step, ThresholdUnit, Violation},
    plan::{
        Plan,
        trials::{CONFIRM_FACTOR, MAX_TRIALS},
    },
};

/// The search ends when the gap is at most this fraction of the rate that passed.
const PRECISION: f64 = 0.05;
/// After each confirming trial that fails, the rate is multiplied by the next of these.
const BACKOFF_FACTORS: [f64; 3] = [0.95, 0.9, 0.75];
/// Enough trials are reserved for a confirmation and all of its backoffs.
const MAX_PROBES: usize = MAX_TRIALS - 1 - BACKOFF_FACTORS.len();
/// How often the rate is halved while no trial has passed.
const MAX_HALVINGS: usize = 6;
/// If this many later trials all pass just below a failed rate, that rate is retried: the failure may have been
/// transient.
const RETRY_AFTER: usize = 3;

pub struct Search<'a> {
    plan: &'a Plan,
    /// Whether the rate must also pass a longer trial.
    confirms: bool,
    ceiling_bytes: u64,
    trials: Vec<Trial<'a>>,
}

pub struct SearchResult<'a> {
    pub capacity: Option<Capacity>,
    /// The measurements of the trial that sustained the capacity, or else of the last trial.
    pub speed: Option<&'a LoadStats>,
    pub comparisons: Comparisons,
}

/// What kept the search from finding a higher rate.
enum Limit<'s> {
    /// This trial failed.
    Trial(&'s Trial<'s>),
    FinishedEarly,
    MaxRate,
    MaxTrials,
    MaxBytes,
}

impl Limit<'_> {
    fn describe(&self) -> String {
        match self {
            Self::Trial(trial) => trial.describe_failure(),
            Self::FinishedEarly => "`kafkatest finish`".to_owned(),
            Self::MaxRate => "spec.load.maxRate".to_owned(),
            Self::MaxTrials => format!("the limit of {MAX_TRIALS} trials"),
            Self::MaxBytes => "the limit on bytes written, spec.load.maxBytes".to_owned(),
        }
    }

    /// Whether the cluster failed at a higher rate. If not, the rate found is only a lower bound.
    fn is_cluster(&self) -> bool {
        matches!(self, Self::Trial(trial) if !trial.failed_by_runner())
    }
}

impl<'a> Search<'a> {
    pub fn new(plan: &'a Plan, confirms: bool, evidence: &'a Evidence) -> Self {
        let complete = evidence.steps.iter().filter(|step| step.is_whole(plan.load.workers));
        let ceiling_bytes = evidence.ceiling_bytes.unwrap_or(plan.load.ceiling_bytes);
        Self { plan, confirms, ceiling_bytes, trials: complete.filter_map(|step| Trial::new(plan, step)).collect() }
    }

    /// The index of the failed trial with the lowest rate, ignoring failures that a later trial has disproved.
    fn upper_bound_index(&self) -> Option<usize> {
        let is_standing_failure = |&index: &usize| {
            let trial = &self.trials[index];
            let is_disproved = self.trials[index + 1..].iter().any(|later| later.passed() && later.rate >= trial.rate);
            !trial.passed() && !is_disproved
        };
        (0..self.trials.len())
            .filter(is_standing_failure)
            .min_by_key(|&index| (self.trials[index].rate, Reverse(index)))
    }

    fn upper_bound(&self) -> Option<&Trial<'a>> {
        self.upper_bound_index().map(|index| &self.trials[index])
    }

    /// The trial with the highest rate that passed below the upper bound. A confirming trial is preferred.
    fn best(&self) -> Option<&Trial<'a>> {
        let bound = self.upper_bound().map_or(u64::MAX, |trial| trial.rate);
        let passed = self.trials.iter().filter(|trial| trial.passed() && trial.rate < bound);
        passed.max_by_key(|trial| (trial.is_confirming, trial.rate))
    }

    /// The send rate at which `minThroughput` records a second are acknowledged, given that some are aborted.
    fn required_rate(&self) -> Option<u64> {
        let minimum = self.plan.min_throughput()?;
        Some((minimum as f64 / self.plan.committed_share()).ceil() as u64)
    }

    /// The required rate itself is tried before the search settles for a lower rate.
    fn required_rate_between(&self, low: u64, high: u64) -> Option<u64> {
        self.required_rate().filter(|&required| low < required && required < high)
    }

    /// Whether `load.maxBytes` leaves room to send at this rate for this many times the length of a trial.
    fn has_bytes_for(&self, rate: u64, trial_lengths: u32) -> bool {
        let load = &self.plan.load;
        let time = load.stages[0].duration.unwrap_or_default() * trial_lengths;
        let sent: u64 = self.trials.iter().map(|trial| trial.stats.sent).sum();
        load.record.bytes(sent as f64 + rate as f64 * time.as_secs_f64()) <= self.ceiling_bytes
    }

    /// The next rate to probe, ignoring the limits on bytes and trials. `None` once the search has converged.
    fn next_rate(&self) -> Option<u64> {
        let load = &self.plan.load;
        match (self.best(), self.upper_bound_index()) {
            (None, None) => Some(whole(load.stages[0].mean_rate()?).max(1)),
            (Some(best), None) => {
                let doubled = (best.rate * 2).min(load.max_rate.map_or(u64::MAX, whole));
                (doubled > best.rate).then_some(doubled)
            }
            (None, Some(bound_index)) => {
                let halved = self.trials[bound_index].rate / 2;
                (halved > 0 && self.trials.len() <= MAX_HALVINGS).then_some(halved)
            }
            (Some(best), Some(bound_index)) => self.narrow(best.rate, bound_index),
        }
    }

    /// The next rate to probe once one trial has passed and one has failed.
    fn narrow(&self, passed_rate: u64, bound_index: usize) -> Option<u64> {
        let failed = &self.trials[bound_index];
        if (failed.rate - passed_rate) as f64 > (passed_rate as f64 * PRECISION).max(1.0) {
            return Some(passed_rate.midpoint(failed.rate));
        }
        if let Some(required) = self.required_rate_between(passed_rate, failed.rate) {
            return Some(required);
        }
        let probes_since = self.trials[bound_index..].iter().filter(|trial| !trial.is_confirming).count();
        let may_be_transient = !failed.was_throttled() && probes_since > RETRY_AFTER;
        may_be_transient.then_some(failed.rate)
    }

    /// `None` when the search is over.
    pub fn next(&self) -> Option<Step> {
        let rate = match self.trials.last() {
            Some(last) if last.is_confirming => self.backoff_rate(last)?,
            _ => {
                if let Some(rate) = self.next_probe() {
                    return Some(Step::Probe(rate));
                }
                if !self.confirms {
                    return None;
                }
                self.best()?.rate
            }
        };
        (rate > 0 && self.has_bytes_for(rate, CONFIRM_FACTOR)).then_some(Step::Confirm(rate))
    }

    fn next_probe(&self) -> Option<u64> {
        let rate = self.next_rate()?;
        // Enough bytes are reserved to confirm the rate twice.
        let trial_lengths = if self.confirms && !self.trials.is_empty() { 1 + 2 * CONFIRM_FACTOR } else { 1 };
        (self.has_bytes_for(rate, trial_lengths) && self.trials.len() < MAX_PROBES).then_some(rate)
    }

    /// The rate to confirm next, if the last confirming trial failed and a backoff is left.
    fn backoff_rate(&self, last: &Trial) -> Option<u64> {
        if last.passed() {
            return None;
        }
        let confirmations = self.trials.iter().filter(|trial| trial.is_confirming).count();
        let lower = (last.rate as f64 * BACKOFF_FACTORS.get(confirmations - 1)?) as u64;
        Some(self.required_rate_between(lower, last.rate).unwrap_or(lower))
    }

    /// What the search has found so far, and how that affects the verdict.
    pub fn found(&self) -> SearchResult<'a> {
        let Some(best) = self.best().filter(|best| best.is_confirming || !self.confirms) else {
            let speed = self.trials.last().map(|last| last.stats);
            return SearchResult {
                capacity: None,
                speed,
                comparisons: self.comparisons(None, Some(self.why_no_rate())),
            };
        };
        let limit = self.limit();
        let reached = best.reached_rate();
        let capacity = Capacity {
            records_per_second: reached,
            bytes_per_second: self.plan.load.record.bytes(reached as f64),
            at_least: (!limit.is_cluster()).then_some(true),
            limited_by: limit.describe(),
        };
        let comparisons = self.comparisons(Some(best), self.throughput_miss(best, &limit));
        SearchResult { capacity: Some(capacity), speed: Some(best.stats), comparisons }
    }

    /// The limits on latency and stalls decide which trials pass, so they are shown for the best trial and miss nothing.
    fn comparisons(&self, best: Option<&Trial>, miss: Option<Miss>) -> Comparisons {
        let mut comparisons = match self.plan.min_throughput() {
            Some(minimum) => {
                let reached = best.map(|best| self.acknowledged_rate(best));
                let reading = Reading::number(ThresholdUnit::RecordsPerSecond, minimum, reached);
                Comparisons::of(thresholds::MIN_THROUGHPUT, reading, miss)
            }
            None => miss.map(Comparisons::from).unwrap_or_default(),
        };
        let no_load = LoadStats::default();
        let stats = best.map_or(&no_load, |best| best.stats);
        comparisons.rows.extend(thresholds::compare(None, &self.plan.thresholds, stats).rows);
        comparisons
    }

    fn acknowledged_rate(&self, trial: &Trial) -> u64 {
        (trial.reached_rate() as f64 * self.plan.committed_share()) as u64
    }

    /// The miss of a search that found no rate.
    fn why_no_rate(&self) -> Miss {
        if self.next().is_some() {
            return unfinished("the search was stopped before it had a result".into());
        }
        let failure = self.upper_bound().map(Trial::describe_failure).unwrap_or_default();
        let (None, Some(failed)) = (self.best(), self.upper_bound()) else {
            return unfinished(format!(
                "no rate held in a longer trial, so raise load.duration or load.maxBytes: {failure}"
            ));
        };
        // The lower the rate, the longer a transaction takes to fill. Kafka is not to blame for that wait.
        if self.plan.producer.transactions.is_some() && self.trials.iter().all(|trial| trial.stats.failed == 0) {
            return unfinished(format!(
                "no rate held ({failure}), but a higher rate fills transactions sooner: raise load.rate, or lower producer.transactions.records"
            ));
        }
        let violation =
            Violation::new(Reason::ThroughputTooLow, "a rate that holds", format!("no rate held ({failure})"));
        Miss::new(violation, failed.failed_by_runner())
    }

    fn limit(&self) -> Limit<'_> {
        let has_converged = self.next_rate().is_none();
        let has_backed_off = self.trials.iter().any(|trial| trial.is_confirming && !trial.passed());
        match self.upper_bound() {
            Some(failed) if has_converged || has_backed_off => Limit::Trial(failed),
            _ if self.next().is_some() => Limit::FinishedEarly,
            _ if has_converged => Limit::MaxRate,
            _ if self.trials.len() >= MAX_PROBES => Limit::MaxTrials,
            _ => Limit::MaxBytes,
        }
    }

    /// The miss, if the best trial is below `minThroughput`.
    fn throughput_miss(&self, best: &Trial, limit: &Limit) -> Option<Miss> {
        let minimum = self.plan.min_throughput()?;
        let required = self.required_rate()?;
        if best.reached_rate() >= required {
            return None;
        }
        let violation = thresholds::too_slow("the highest rate that held", self.acknowledged_rate(best), minimum);
        if self.upper_bound().is_some_and(|failed| failed.rate <= required && !failed.failed_by_runner()) {
            return Some(Miss::Cluster(violation));
        }
        // The best trial offered the required rate and passed, but it was slowly falling behind.
        if best.rate >= required && limit.is_cluster() {
            return Some(Miss::new(violation, best.stats.runner_explains_rate_below(best.stats.sent, required as f64)));
        }
        let message = format!("{}; but the search was limited by: {}", violation.cause().message, limit.describe());
        Some(match limit {
            Limit::Trial(failed) if failed.failed_by_runner() => {
                Miss::Unmeasured(Reason::GeneratorLimited.because(message))
            }
            _ => unfinished(message),
        })
    }
}

fn unfinished(message: String) -> Miss {
    Miss::Unmeasured(Reason::SearchUnfinished.because(message))
}
