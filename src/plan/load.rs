//! How much to send, and how fast.

use std::time::Duration;

use super::{Invalid, clients::TRANSACTION_RECORDS, invalid, within};
use crate::api::{MAX_RECORDS, Spec, TestType};

const MAX_LENGTH: Duration = Duration::from_secs(30 * 24 * 3600);
const PRESET_RECORD_SIZE: usize = 1024;
/// The most that a test writes when it does not say where to stop.
const PRESET_CEILING_BYTES: u64 = 1 << 30;

/// At least one of `records` and `duration` is set.
#[derive(Clone, Debug, PartialEq)]
pub struct LoadPlan {
    pub records: Option<u64>,
    pub duration: Option<Duration>,
    /// Records a second; `None` is as fast as the cluster takes them.
    pub rate: Option<u64>,
    pub record_size: usize,
    pub compressibility: f64,
}

impl LoadPlan {
    pub(super) fn new(spec: &Spec) -> Result<Self, Invalid> {
        let load = &spec.load;
        within("load.records", load.records, 1..=MAX_RECORDS)?;
        within("load.compressibility", load.compressibility, 0.0..=1.0)?;
        within("load.workers", load.workers, 1..=1)?;
        let (full_rate, mut preset_records, preset_duration) = match spec.test_type {
            TestType::Integrity => (20_000, 100_000, None),
            TestType::Load => (10_000, u64::MAX, Some(Duration::from_secs(60))),
            TestType::Model => (1_000, 30_000, None),
        };
        let record_size = load.record_size.map_or(PRESET_RECORD_SIZE, |size| size.0);
        let mut preset_rate = (full_rate * PRESET_RECORD_SIZE as u64 / record_size as u64).clamp(1, full_rate);
        let transaction = spec.producer.transactions.as_ref().map(|it| it.records.unwrap_or(TRANSACTION_RECORDS));
        if let Some(by_commits) =
            transaction.map(|records| records.saturating_mul(20).max(1)).filter(|&rate| rate < preset_rate)
        {
            (preset_rate, preset_records) = (by_commits, preset_records / full_rate * by_commits);
        }
        // A sweep runs its load once for every point in it.
        let preset_duration = preset_duration.filter(|_| !spec.faults.sweep);
        if spec.faults.sweep {
            preset_records = transaction.map_or(6, |records| records.saturating_mul(2));
        }
        let (records, duration) = match (load.records, load.duration) {
            (None, None) => (Some(preset_records.min(PRESET_CEILING_BYTES / record_size as u64)), preset_duration),
            (records, duration) => (records, duration.map(|span| span.0)),
        };
        let rate = load.rate.map_or(Some(preset_rate), |rate| rate.per_second());
        let plan = Self { records, duration, rate, record_size, compressibility: load.compressibility.unwrap_or(0.0) };
        if plan.length().or(duration).is_some_and(|length| length > MAX_LENGTH) {
            return invalid("load", "would take more than the limit of 30 days: lower records or duration");
        }
        Ok(plan)
    }

    /// How many records the load sends if the cluster keeps up, where that can be known.
    pub fn planned_records(&self) -> Option<u64> {
        let by_time = self.duration.zip(self.rate).map(|(time, rate)| {
            u64::try_from((time.as_nanos().saturating_mul(rate.into())).div_ceil(1_000_000_000)).unwrap_or(u64::MAX)
        });
        self.records.into_iter().chain(by_time).min()
    }

    /// How long the load takes if the cluster keeps up, where that can be known.
    pub fn length(&self) -> Option<Duration> {
        match self.rate {
            Some(rate) => Some(self.length_at(rate)),
            None => self.duration.filter(|_| self.records.is_none()),
        }
    }

    /// How long the load takes on a cluster that manages only so many records, or 1 MiB, a second.
    pub(super) fn slowest_length(&self, records_a_second: u64) -> Duration {
        let slow = ((1 << 20) / self.record_size as u64).clamp(1, records_a_second);
        self.length_at(self.rate.map_or(slow, |rate| rate.min(slow)))
    }

    fn length_at(&self, rate: u64) -> Duration {
        let by_count = self.records.map(|records| Duration::from_millis((records * 1000).div_ceil(rate)));
        by_count.into_iter().chain(self.duration).min().unwrap_or_default()
    }
}
