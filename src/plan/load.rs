//! How much to send, and how fast.

use std::time::Duration;

use super::{
    Invalid, RecordPlan,
    disruptions::DisruptionPlan,
    invalid,
    presets::{Preset, TRANSACTION_RECORDS},
    within,
};
use crate::api::{MAX_RECORDS, MAX_STAGES, MAX_WORKERS, Rate, Spec, StageSpec, TestType, text};

const MAX_LENGTH: Duration = Duration::from_secs(30 * 24 * 3600);
const BURST_FACTOR: f64 = 10.0;

/// A stage ends at `records` or `duration`, and has at least one. Where there are several, each has a duration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stage {
    pub name: String,
    pub records: Option<u64>,
    pub duration: Option<Duration>,
    /// Records a second at its start and at its end. `None` is as fast as the cluster takes them.
    pub rates: Option<(f64, f64)>,
    pub warm_up: bool,
    pub pause_consumers: bool,
}

impl Stage {
    pub fn steady(name: impl Into<String>, rate: Option<f64>, duration: Duration) -> Self {
        Self { name: name.into(), duration: Some(duration), rates: rate.zip(rate), ..Self::default() }
    }

    pub fn mean_rate(&self) -> Option<f64> {
        self.rates.map(|(from, to)| (from + to) / 2.0)
    }

    /// The seconds that so many records take at its slow end.
    pub(super) fn longest_for(&self, records: f64) -> Option<f64> {
        let (from, to) = self.rates?;
        let slope = self.duration.map_or(0.0, |length| (to - from).abs() / length.as_secs_f64());
        Some(seconds_for(records, from.min(to), slope))
    }

    /// How many records it sends if the cluster keeps up, where that can be known.
    pub fn planned_records(&self) -> Option<u64> {
        // The allowance is for rounding: 1.1 s at 100 a second is 110 records and not 111.
        let by_time = self.duration.zip(self.mean_rate()).map(|(time, rate)| time.as_secs_f64() * rate - 1e-6);
        self.records.into_iter().chain(by_time.map(|records| records.ceil().min(MAX_RECORDS as f64 * 4.0) as u64)).min()
    }

    /// How long it takes if the cluster keeps up, where that can be known.
    pub fn length(&self) -> Option<Duration> {
        self.mean_rate().map(|rate| self.length_at(rate)).or(self.duration)
    }

    fn length_at(&self, rate: f64) -> Duration {
        let by_count = self.records.map(|records| Duration::from_secs_f64((records as f64 / rate).min(1e12)));
        by_count.into_iter().chain(self.duration).min().unwrap_or_default()
    }
}

/// How long so many records take, from a rate that changes by `slope` each second.
pub fn seconds_for(records: f64, rate: f64, slope: f64) -> f64 {
    2.0 * records / (rate + (rate * rate + 2.0 * slope * records).max(0.0).sqrt())
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoadPlan {
    /// For a type that has trials, the one stage that they are variations of.
    pub stages: Vec<Stage>,
    pub record: RecordPlan,
    pub max_rate: Option<f64>,
    /// For a type that has trials, the bytes that all of them may write.
    pub ceiling_bytes: u64,
    /// Whether `load.maxBytes` gave that limit.
    pub has_max_bytes: bool,
    pub workers: u32,
    /// Whether its ceiling made it shorter than asked.
    pub is_shortened: bool,
}

impl LoadPlan {
    pub(super) fn new(spec: &Spec, disruptions: Option<&DisruptionPlan>) -> Result<Self, Invalid> {
        let load = &spec.load;
        let is_open_ended = disruptions.is_some_and(|disruptions| disruptions.ends_load);
        let preset = match disruptions {
            Some(disruptions) if is_open_ended => Preset::open_ended(disruptions.longest()),
            _ => Preset::of(spec),
        };
        within("load.records", load.records, 1..=MAX_RECORDS)?;
        within("load.workers", load.workers, 1..=MAX_WORKERS)?;
        let record = RecordPlan::new(load, preset.record_size)?;
        let transaction = spec.producer.transactions.as_ref().map(|asked| asked.records.unwrap_or(TRANSACTION_RECORDS));
        let preset = preset.fit(record.mean_size(), transaction);
        let preset = if spec.faults.sweep { preset.for_sweep(transaction) } else { preset };
        let per_second = |rate: Rate| rate.per_second(record.mean_size());
        let rate = load.rate.map_or(preset.rate.map(|rate| rate as f64), per_second);
        let max_rate = load.max_rate.and_then(per_second);
        if rate.zip(max_rate).is_some_and(|(rate, max_rate)| max_rate <= rate) {
            return invalid(
                "load.maxRate",
                format!("must be above load.rate, which is {:.0} records a second", rate.unwrap_or_default()),
            );
        }

        let says_where_to_stop = load.records.is_some() || load.duration.is_some();
        let ceiling_bytes = load.max_bytes.map_or(preset.ceiling_bytes, |bytes| bytes.0);
        // Beside disruptions, `duration` is only a generous limit, so it does not bound what an unlimited rate writes.
        let has_ceiling = load.max_bytes.is_some() || !says_where_to_stop || (is_open_ended && rate.is_none());
        let most = has_ceiling.then(|| record.fitting(ceiling_bytes));
        let (records, duration) = if says_where_to_stop {
            (load.records, load.duration.map(|length| length.0))
        } else {
            (preset.records, preset.duration)
        };
        let whole = Stage { name: "load".into(), records, duration, rates: rate.zip(rate), ..Stage::default() };
        let length = duration.unwrap_or_default();
        let (stages, is_shortened) = match (&load.stages, spec.test_type) {
            (Some(stages), _) => (typed_stages(stages, &per_second)?, false),
            (None, TestType::Spike) => shortened(
                vec![
                    Stage::steady("baseline", rate, length / 3),
                    Stage::steady("burst", max_rate.or(rate.map(|rate| rate * BURST_FACTOR)), length / 6),
                    Stage::steady("recovery", rate, length / 2),
                ],
                most,
            ),
            (None, TestType::Volume) => shortened(
                vec![
                    Stage { pause_consumers: true, ..Stage::steady("backlog", rate, length / 2) },
                    Stage::steady("drain", rate, length / 2),
                ],
                most,
            ),
            (None, TestType::Stress | TestType::Capacity | TestType::Tune) => (vec![whole], false),
            (None, _) => {
                let is_over = most.is_some_and(|most| whole.planned_records() > Some(most));
                (vec![Stage { records: records.into_iter().chain(most).min(), ..whole }], is_over)
            }
        };
        let plan = Self {
            stages,
            record,
            max_rate,
            ceiling_bytes,
            has_max_bytes: load.max_bytes.is_some(),
            workers: load.workers.unwrap_or(1),
            is_shortened: is_shortened && !is_open_ended,
        };
        if plan.length().is_some_and(|length| length > MAX_LENGTH) {
            return invalid("load", "would take more than the limit of 30 days: lower records or duration");
        }
        if spec.test_type == TestType::Spike && plan.burst().is_none() {
            return invalid("load.stages", "a Spike needs a stage before its fastest one, and a stage after it");
        }
        Ok(plan)
    }

    /// How many records the load sends if the cluster keeps up, where that can be known.
    pub fn planned_records(&self) -> Option<u64> {
        self.stages.iter().map(Stage::planned_records).sum()
    }

    /// How long the load takes if the cluster keeps up, where that can be known.
    pub fn length(&self) -> Option<Duration> {
        self.stages.iter().map(Stage::length).try_fold(Duration::ZERO, |sum, length| Some(sum.saturating_add(length?)))
    }

    /// As `length`, unless an unlimited stage may reach its count of records sooner.
    pub(super) fn certain_length(&self) -> Option<Duration> {
        let may_end_sooner = self.stages.iter().any(|stage| stage.rates.is_none() && stage.records.is_some());
        if may_end_sooner { None } else { self.length() }
    }

    /// When each stage begins.
    pub fn starts(&self) -> Vec<Duration> {
        let start = |next: &mut Duration, stage: &Stage| {
            Some(std::mem::replace(next, *next + stage.length().unwrap_or_default()))
        };
        self.stages.iter().scan(Duration::ZERO, start).collect()
    }

    /// The mean rate of the stages that count, unless one of them is unlimited.
    pub fn rate(&self) -> Option<f64> {
        let mut records = 0.0;
        let mut seconds = 0.0;
        for stage in self.stages.iter().filter(|stage| !stage.warm_up) {
            let length = stage.length()?.as_secs_f64();
            records += stage.mean_rate()? * length;
            seconds += length;
        }
        Some(records / seconds)
    }

    /// Whether the stages that count have more than one rate.
    pub fn varies(&self) -> bool {
        let mut rates = self.stages.iter().filter(|stage| !stage.warm_up).map(|stage| stage.rates);
        let steady = rates.clone().next().flatten().map(|(from, _)| (from, from));
        rates.any(|rates| rates != steady)
    }

    /// The index of the fastest stage, if a stage that counts comes before it and another after it.
    pub fn burst(&self) -> Option<usize> {
        let rate = |index: &usize| self.stages[*index].mean_rate().unwrap_or(f64::MAX);
        let burst = (0..self.stages.len()).max_by(|a, b| rate(a).total_cmp(&rate(b)))?;
        (burst + 1 < self.stages.len() && !self.stages[burst.checked_sub(1)?].warm_up).then_some(burst)
    }

    /// How long the load takes on a cluster that manages only so many records, or 1 MiB, a second.
    pub(super) fn slowest_length(&self, records_a_second: u64) -> Duration {
        let slow = self.record.fitting(1 << 20).min(records_a_second) as f64;
        self.stages.iter().map(|stage| stage.length_at(stage.mean_rate().map_or(slow, |rate| rate.min(slow)))).sum()
    }
}

fn typed_stages(typed: &[StageSpec], per_second: &dyn Fn(Rate) -> Option<f64>) -> Result<Vec<Stage>, Invalid> {
    within("load.stages", Some(typed.len()), 1..=MAX_STAGES)?;
    let stage = |(index, stage): (usize, &StageSpec)| {
        let rates = per_second(stage.rate).zip(per_second(stage.ramp_to.unwrap_or(stage.rate)));
        if stage.duration.0 > MAX_LENGTH {
            return invalid(&format!("load.stages[{index}].duration"), "must be at most 30 days");
        }
        let name = stage.name.as_ref().map_or(format!("stage {}", index + 1), |name| text::line(name, 255));
        let StageSpec { warm_up, pause_consumers, .. } = *stage;
        Ok(Stage { name, records: None, duration: Some(stage.duration.0), rates, warm_up, pause_consumers })
    };
    typed.iter().enumerate().map(stage).collect()
}

/// The same shape, in less time if it would otherwise pass the ceiling; and whether it would.
fn shortened(mut stages: Vec<Stage>, most: Option<u64>) -> (Vec<Stage>, bool) {
    let planned: u64 = stages.iter().filter_map(Stage::planned_records).sum();
    let Some(most) = most.filter(|&most| planned > most) else { return (stages, false) };
    // Each stage rounds its count up.
    let factor = most.saturating_sub(stages.len() as u64).max(1) as f64 / planned as f64;
    for stage in &mut stages {
        stage.duration = stage.duration.map(|time| time.mul_f64(factor));
    }
    (stages, true)
}
