//! The types that run many loads: what they may try, and the plan of each trial.

use std::{collections::BTreeMap, time::Duration};

use super::{ConsumerPlan, Invalid, LoadPlan, Plan, ProducerPlan, Stage, invalid, within};
use crate::api::{Goal, HumanDuration, LatencyLimits, MAX_REPEATS, Properties, Scalar, Spec, Step, Thresholds};

pub const MAX_TRIALS: usize = 40;
const MAX_COMBINATIONS: usize = 32;
/// A confirming trial is this many times as long as the others.
pub const CONFIRM_FACTOR: u32 = 3;
/// Brokers measure a quota over the last 11 s by default, so a throttled trial would count against the next.
pub const QUOTA_REST: Duration = Duration::from_secs(12);
const SEARCH_P99: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub enum Trials {
    Search { confirms: bool },
    Tune(TunePlan),
}

#[derive(Clone, Debug)]
pub struct TunePlan {
    pub combinations: Vec<Combination>,
    pub repeats: usize,
    pub goal: Goal,
}

#[derive(Clone, Debug)]
pub struct Combination {
    /// Such as `linger.ms=20 compression.type=lz4`.
    pub settings: String,
    /// The client properties that it tries: the producer's, then the consumer's.
    pub(super) properties: Vec<(String, Scalar)>,
    producer: ProducerPlan,
    pub(super) consumer: ConsumerPlan,
}

impl Trials {
    /// How long the trials can take, with their rests.
    pub(super) fn longest(&self, each: Duration) -> Duration {
        let count = match self {
            Self::Search { .. } => MAX_TRIALS,
            Self::Tune(tune) => tune.combinations.len() * tune.repeats,
        };
        (each + QUOTA_REST) * count as u32
    }
}

/// A search needs some limit on latency, or a rate at which the queue only grows would pass.
pub(super) fn with_search_defaults(mut thresholds: Thresholds) -> Thresholds {
    for limits in [&mut thresholds.max_ack_latency, &mut thresholds.max_end_to_end_latency] {
        limits.get_or_insert(LatencyLimits { p99: Some(HumanDuration(SEARCH_P99)), ..LatencyLimits::default() });
    }
    thresholds
}

impl TunePlan {
    pub(super) fn new(spec: &Spec, load: &LoadPlan) -> Result<Self, Invalid> {
        let mut tune = spec.tune.clone().unwrap_or_default();
        within("tune.repeats", tune.repeats, 2..=MAX_REPEATS)?;
        if tune.producer.is_empty() && tune.consumer.is_empty() {
            let defaults = [("linger.ms", ["0", "20"]), ("compression.type", ["none", "lz4"])];
            let list =
                |(name, values): (&str, [&str; 2])| (name.into(), values.map(|value| Scalar(value.into())).to_vec());
            tune.producer = defaults.map(list).into();
        }
        let count = tune
            .producer
            .values()
            .chain(tune.consumer.values())
            .fold(1, |count, list| list.len().saturating_mul(count));
        if !(2..=MAX_COMBINATIONS).contains(&count) {
            return invalid("tune", format!("must list from 2 to {MAX_COMBINATIONS} combinations, not {count}"));
        }
        let default_goal = if load.rate().is_some() { Goal::EndToEndLatency } else { Goal::Throughput };
        let goal = tune.goal.unwrap_or(default_goal);
        let mut combinations = Vec::new();
        for writing in product("producer", &tune.producer, &spec.producer.config)? {
            for reading in product("consumer", &tune.consumer, &spec.consumer.config)? {
                let properties: Vec<_> = writing.clone().into_iter().chain(reading.clone()).collect();
                let settings = properties.iter().map(|(name, value)| format!("{name}={}", value.0));
                let settings = settings.collect::<Vec<_>>().join(" ");
                let mut producer = spec.producer.clone();
                let mut consumer = spec.consumer.clone();
                producer.config.extend(writing.clone());
                consumer.config.extend(reading);
                let in_tune = |Invalid(problem)| Invalid(format!("spec.tune: with {settings}: {problem}"));
                let producer = ProducerPlan::new(&producer, spec.test_type, load).map_err(in_tune)?;
                let consumer = ConsumerPlan::new(&consumer).map_err(in_tune)?;
                if producer.acks == super::Acks::None {
                    return invalid("tune", "acks=0 acknowledges nothing, so it cannot be ranked");
                }
                combinations.push(Combination { settings, properties, producer, consumer });
            }
        }
        Ok(Self { combinations, repeats: tune.repeats.unwrap_or(3) as usize, goal })
    }
}

fn product(
    client: &str,
    lists: &BTreeMap<String, Vec<Scalar>>,
    fixed: &Properties,
) -> Result<Vec<Properties>, Invalid> {
    lists.iter().try_fold(vec![Properties::new()], |so_far, (name, values)| {
        if fixed.contains_key(name) {
            return invalid(&format!("tune.{client}"), format!("{name:?} is also in {client}.config: keep one"));
        }
        let with = |earlier: &Properties, value: &Scalar| {
            earlier.clone().into_iter().chain([(name.clone(), value.clone())]).collect()
        };
        Ok(so_far.iter().flat_map(|earlier| values.iter().map(move |value| with(earlier, value))).collect())
    })
}

impl Plan {
    pub fn is_search(&self) -> bool {
        matches!(self.trials(), Some(Trials::Search { .. }))
    }

    /// Whether a search can do anything with this limit on bytes written. Other types always can.
    pub fn first_trial_fits(&self, ceiling_bytes: u64) -> bool {
        let first_trial = self.load.stages[0].planned_records().unwrap_or(0) as f64;
        !self.is_search() || self.load.record.bytes(first_trial * 4.0) <= ceiling_bytes
    }

    /// The plan with another limit on the bytes that its trials write, if there is one.
    pub fn with_ceiling(&self, ceiling_bytes: Option<u64>) -> Self {
        let mut plan = self.clone();
        plan.load.ceiling_bytes = ceiling_bytes.unwrap_or(self.load.ceiling_bytes);
        plan
    }

    /// The plan of one step.
    pub fn for_step(&self, step: Step) -> Self {
        let mut plan = self.clone();
        let first_trial = &self.load.stages[0];
        let each = first_trial.duration.unwrap_or_default();
        plan.load.stages = match (step, self.trials()) {
            (Step::Probe(rate), _) => vec![Stage::steady("trial", Some(rate as f64), each)],
            (Step::Confirm(rate), _) => vec![Stage::steady("confirm", Some(rate as f64), each * CONFIRM_FACTOR)],
            (Step::Combination(index), Some(Trials::Tune(tune))) => {
                let Combination { settings, producer, consumer, .. } = tune.combinations[index].clone();
                plan.producer = producer;
                plan.consumer = consumer;
                let sixth = self
                    .load
                    .record
                    .fitting(self.load.ceiling_bytes / (6 * tune.combinations.len() * tune.repeats) as u64);
                let part = |name, sixths: u32| Stage {
                    records: Some(sixth * u64::from(sixths)),
                    ..Stage::steady(name, first_trial.mean_rate(), each * sixths / 5)
                };
                vec![Stage { warm_up: true, ..part("warm-up".to_owned(), 1) }, part(settings, 5)]
            }
            _ => return plan,
        };
        plan
    }

    /// The most bytes of values that the run writes, where that can be known.
    pub fn planned_bytes(&self) -> Option<u64> {
        match self.trials() {
            Some(Trials::Search { .. }) => Some(self.load.ceiling_bytes),
            Some(Trials::Tune(tune)) => {
                let each = self.for_step(Step::Combination(0)).load.planned_records()?;
                Some(self.load.record.bytes(each as f64 * (tune.combinations.len() * tune.repeats) as f64))
            }
            None => {
                let times = (1 + usize::from(self.is_exactly_once()))
                    * if self.is_sweep() { 1 + super::sweep::MAX_CASES } else { 1 };
                self.load.planned_records().map(|records| self.load.record.bytes(records as f64 * times as f64))
            }
        }
    }
}
