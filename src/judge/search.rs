//! Stress and Capacity: the search for the highest rate that holds.
//!
//! The rate doubles until a trial shows distress, and the gap is then halved down to 5%. Capacity ends with a longer
//! trial, at lower rates if need be.

use std::time::Duration;

use super::{
    Evidence, LoadStats, Measured, bottleneck,
    speed::{per_second, whole},
    thresholds::{self, Miss},
};
use crate::{
    api::{
        Capacity, Reason, Step, Thresholds, Violation,
        text::{count, counted},
    },
    plan::{
        Plan,
        trials::{CONFIRM_FACTOR, MAX_TRIALS},
    },
};

const PRECISION: f64 = 0.05;
/// After each confirming trial that fails, the next has this share of its rate.
const RETREATS: [f64; 3] = [0.95, 0.9, 0.75];
const MAX_HALVINGS: usize = 6;
/// A bound that so many later trials have crept up to may have been a hiccup, and is tried again.
const SUSPECT_AFTER: usize = 3;
/// A trial has fallen behind when it took this much longer than planned.
const OVERRUN: f64 = 0.05;
const OVERRUN_FLOOR: Duration = Duration::from_millis(250);
/// The quantile of latency that a backlog has not yet raised.
const QUICK: f64 = 0.05;

/// Why a trial did not hold.
#[derive(Clone, Debug)]
pub struct Distress {
    pub words: String,
    by_runner: bool,
    by_quota: bool,
}

pub fn distress(plan: &Plan, trial: &Measured) -> Option<Distress> {
    let (speed, planned) = (&trial.stages[0], plan.for_step(trial.step).load.length()?);
    if let Some(words) = bottleneck::quota(plan, speed) {
        return Some(Distress { words, by_runner: false, by_quota: true });
    }
    let overran = speed.elapsed() > planned + planned.mul_f64(OVERRUN).max(OVERRUN_FLOOR);
    let misses = thresholds::misses(&Thresholds { min_throughput: None, ..plan.thresholds.clone() }, speed);
    let (words, by_runner) = match misses.first() {
        _ if speed.failed > 0 => {
            (format!("{} sends got no acknowledgement", count(speed.failed)), speed.unexcused_failures() == 0)
        }
        // A runner that could not offer the trial's rate has not shown what Kafka does at that rate.
        Some(miss) => {
            (miss.words(), speed.strain.limited || !misses.iter().any(|miss| matches!(miss, Miss::Cluster(_))))
        }
        None if overran || trial.gave_up || speed.unsent > 0 => {
            let reached = whole(speed.records_per_second().unwrap_or_default());
            let asked = plan.for_step(trial.step).load.stages[0].mean_rate().unwrap_or_default();
            let by_runner = speed.runner_explains_rate_below(speed.settled(), asked * (1.0 - OVERRUN));
            (format!("it fell behind, at {} records a second", count(reached)), by_runner)
        }
        None => return None,
    };
    let words = if by_runner { format!("{words}, because of {}", bottleneck::runner(plan, speed)) } else { words };
    Some(Distress { words, by_runner, by_quota: false })
}

struct Trial<'a> {
    rate: u64,
    confirming: bool,
    speed: &'a LoadStats,
    distress: Option<Distress>,
}

impl Trial<'_> {
    /// Its rate, or less if it was falling behind. The wait for the last answer is no falling behind.
    fn reached(&self) -> u64 {
        let last_answer = OVERRUN_FLOOR + self.speed.ack.at(QUICK).unwrap_or_default();
        per_second(self.speed.sent, self.speed.elapsed().saturating_sub(last_answer)).map_or(0, whole).min(self.rate)
    }
}

pub struct Search<'a> {
    plan: &'a Plan,
    confirms: bool,
    trials: Vec<Trial<'a>>,
}

/// What a search found, and how it bears on the verdict.
pub struct Found<'a> {
    pub capacity: Option<Capacity>,
    /// Of the trial that held it, or else of the last.
    pub speed: Option<&'a LoadStats>,
    pub miss: Option<Miss>,
}

impl<'a> Search<'a> {
    pub fn new(plan: &'a Plan, confirms: bool, evidence: &'a Evidence) -> Self {
        let trial = |measured: &'a Measured| {
            let (Step::Probe(rate) | Step::Confirm(rate)) = measured.step else { return None };
            let (speed, distress) = (&measured.stages[0], distress(plan, measured));
            Some(Trial { rate, confirming: measured.step == Step::Confirm(rate), speed, distress })
        };
        let whole = evidence.steps.iter().filter(|step| step.is_whole(plan.load.workers));
        Self { plan, confirms, trials: whole.filter_map(trial).collect() }
    }

    /// The index of the slowest trial that failed, and that no later one has overtaken.
    fn bound(&self) -> Option<usize> {
        let stands = |&index: &usize| {
            let (trial, later) = (&self.trials[index], &self.trials[index + 1..]);
            trial.distress.is_some() && !later.iter().any(|it| it.distress.is_none() && it.rate >= trial.rate)
        };
        (0..self.trials.len()).filter(stands).min_by_key(|&index| (self.trials[index].rate, std::cmp::Reverse(index)))
    }

    /// The trial that held the highest rate below the bound.
    fn best(&self) -> Option<&Trial<'a>> {
        let bound = self.bound().map_or(u64::MAX, |index| self.trials[index].rate);
        let held = self.trials.iter().filter(|trial| trial.distress.is_none() && trial.rate < bound);
        held.max_by_key(|trial| (trial.confirming, trial.rate))
    }

    /// The rate at which `minThroughput` records a second are acknowledged.
    fn gate(&self) -> Option<u64> {
        self.plan.thresholds.min_throughput.map(|least| (least as f64 / self.plan.committed_share()).ceil() as u64)
    }

    /// A gate's own rate is tried before any lower one is settled for.
    fn gate_between(&self, low: u64, high: u64) -> Option<u64> {
        self.gate().filter(|&gate| low < gate && gate < high)
    }

    fn affords(&self, rate: u64, lengths: u32) -> bool {
        let (load, each) = (&self.plan.load, self.plan.load.stages[0].duration.unwrap_or_default());
        let spent: u64 = self.trials.iter().map(|trial| trial.speed.sent).sum();
        load.record.bytes(spent as f64 + rate as f64 * (each * lengths).as_secs_f64()) <= load.ceiling_bytes
    }

    /// The next rate to try, if nothing but the results set a limit.
    fn wanted(&self) -> Option<u64> {
        let (load, bound) = (&self.plan.load, self.bound());
        match (self.best().map(|best| best.rate), bound.map(|index| (index, &self.trials[index]))) {
            (None, None) => Some(whole(load.stages[0].mean_rate()?).max(1)),
            (Some(held), None) => {
                Some((held * 2).min(load.max_rate.map_or(u64::MAX, whole))).filter(|&rate| rate > held)
            }
            (None, Some((_, failed))) => {
                Some(failed.rate / 2).filter(|&rate| rate > 0 && self.trials.len() <= MAX_HALVINGS)
            }
            (Some(held), Some((_, failed))) if (failed.rate - held) as f64 > (held as f64 * PRECISION).max(1.0) => {
                Some(held.midpoint(failed.rate))
            }
            (Some(held), Some((index, failed))) => {
                let by_chance = failed.distress.as_ref().is_some_and(|distress| !distress.by_quota);
                let probes = self.trials[index..].iter().filter(|trial| !trial.confirming);
                let suspect = by_chance && probes.count() > SUSPECT_AFTER;
                self.gate_between(held, failed.rate).or(suspect.then_some(failed.rate))
            }
        }
    }

    pub fn next(&self) -> Option<Step> {
        let confirmations = self.trials.iter().filter(|trial| trial.confirming).count();
        let to_confirm = match self.trials.last().filter(|last| last.confirming) {
            Some(last) => {
                let lower = (last.rate as f64 * last.distress.as_ref().and(RETREATS.get(confirmations - 1))?) as u64;
                self.gate_between(lower, last.rate).unwrap_or(lower)
            }
            None => {
                // Enough is kept back to confirm the rate twice.
                let lengths = if self.confirms && !self.trials.is_empty() { 1 + 2 * CONFIRM_FACTOR } else { 1 };
                match self.wanted().filter(|&rate| self.affords(rate, lengths) && self.trials.len() + 4 < MAX_TRIALS) {
                    Some(rate) => return Some(Step::Probe(rate)),
                    None => self.best().filter(|_| self.confirms)?.rate,
                }
            }
        };
        (to_confirm > 0 && self.affords(to_confirm, CONFIRM_FACTOR)).then_some(Step::Confirm(to_confirm))
    }

    pub fn found(&self) -> Found<'a> {
        let bound = self.bound().map(|index| &self.trials[index]);
        let bound = bound.and_then(|trial| Some((trial.rate, trial.distress.as_ref()?)));
        let at =
            |(rate, distress): (u64, &Distress)| format!("at {} a second, {}", counted(rate, "record"), distress.words);
        let unfinished = |words: String| Miss::Unmeasured(Reason::SearchUnfinished.because(words));
        let Some(best) = self.best().filter(|best| best.confirming || !self.confirms) else {
            let may_be_filling =
                self.plan.producer.transactions.is_some() && self.trials.iter().all(|it| it.speed.failed == 0);
            let miss = match bound {
                _ if self.next().is_some() => unfinished("the search was ended before it had an answer".into()),
                // The lower the rate, the longer a transaction takes to fill, and that wait is not Kafka's.
                Some(bound) if self.best().is_none() && may_be_filling => unfinished(format!(
                    "no rate held ({}), but a higher one fills transactions sooner: raise load.rate, or lower producer.transactions.records",
                    at(bound)
                )),
                Some(bound) if self.best().is_none() => Miss::new(
                    Violation::new(
                        Reason::ThroughputTooLow,
                        "a rate that holds",
                        format!("no rate held ({})", at(bound)),
                    ),
                    bound.1.by_runner,
                ),
                _ => unfinished(format!(
                    "no rate held in a longer trial, so raise load.duration or load.maxBytes: {}",
                    bound.map(at).unwrap_or_default()
                )),
            };
            return Found { capacity: None, speed: self.trials.last().map(|last| last.speed), miss: Some(miss) };
        };

        let retreated = self.trials.iter().any(|trial| trial.confirming && trial.distress.is_some());
        let (limited_by, cut_short) = match bound.filter(|_| retreated || self.wanted().is_none()) {
            Some(bound) => (at(bound), false),
            None if self.next().is_some() => ("the finish annotation".to_owned(), true),
            None if self.wanted().is_none() => ("spec.load.maxRate".to_owned(), true),
            None if self.trials.len() + 4 >= MAX_TRIALS => (format!("the limit of {MAX_TRIALS} trials"), true),
            None => ("the ceiling on bytes written, spec.load.maxBytes".to_owned(), true),
        };
        let by_runner = !cut_short && bound.is_some_and(|(_, distress)| distress.by_runner);
        let reached = best.reached();
        let gate = self.plan.thresholds.min_throughput.zip(self.gate()).filter(|&(_, gate)| reached < gate);
        let miss = gate.map(|(least, gate)| {
            let acknowledged = (reached as f64 * self.plan.committed_share()) as u64;
            let violation = thresholds::too_slow("the highest rate that held", acknowledged, least);
            let words = format!("{}; but the search was ended by {limited_by}", violation.cause().message);
            match bound.filter(|(rate, distress)| *rate <= gate && !distress.by_runner) {
                Some(_) => Miss::Cluster(violation),
                None if best.rate >= gate && !cut_short && !by_runner => {
                    Miss::new(violation, best.speed.runner_explains_rate_below(best.speed.sent, gate as f64))
                }
                None if by_runner => Miss::Unmeasured(Reason::GeneratorLimited.because(words)),
                None => unfinished(words),
            }
        });
        let capacity = Capacity {
            records_per_second: reached,
            bytes_per_second: self.plan.load.record.bytes(reached as f64),
            at_least: (cut_short || by_runner).then_some(true),
            limited_by,
        };
        Found { capacity: Some(capacity), speed: Some(best.speed), miss }
    }
}
