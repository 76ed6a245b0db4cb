//! Each type's defaults.

use std::time::Duration;

use crate::api::{Spec, TestType};

/// The default number of records in a transaction.
pub const TRANSACTION_RECORDS: u64 = 100;

pub struct Preset {
    pub record_size: usize,
    /// For records of that size.
    pub rate: Option<u64>,
    pub records: Option<u64>,
    pub duration: Option<Duration>,
    /// The most that it writes when the spec does not say where to stop.
    pub ceiling_bytes: u64,
}

impl Preset {
    pub fn of(spec: &Spec) -> Self {
        let (kib, rate, records, seconds, gib) = match spec.test_type {
            TestType::Integrity => (1, Some(20_000), Some(100_000), None, 1),
            TestType::Load => (1, Some(10_000), None, Some(60), 1),
            TestType::RoundTrip => (1, Some(100), None, Some(30), 1),
            TestType::Stress | TestType::Capacity => (1, Some(1_000), None, Some(15), 32),
            TestType::Spike => (1, Some(2_000), None, Some(60), 1),
            TestType::Endurance => (1, Some(1_000), None, Some(3_600), 4),
            TestType::Volume => (100, Some(200), None, Some(50), 1),
            TestType::Tune => (1, None, None, Some(5), 16),
            TestType::Model => (1, Some(1_000), Some(30_000), None, 1),
        };
        let duration = seconds.map(Duration::from_secs);
        Self { record_size: kib << 10, rate, records, duration, ceiling_bytes: gib << 30 }
    }

    /// For a load that ends once its last disruption has recovered.
    pub fn open_ended(longest: Duration) -> Self {
        Self {
            record_size: 1 << 10,
            rate: Some(1_000),
            records: None,
            duration: Some(longest),
            ceiling_bytes: 32 << 30,
        }
    }

    /// Lowers the rate for larger records, and for transactions, of which there are at most 20 a second.
    pub fn fit(mut self, record_size: f64, transaction: Option<u64>) -> Self {
        if let Some(full_rate) = self.rate {
            let by_size = (((full_rate * self.record_size as u64) as f64 / record_size) as u64).clamp(1, full_rate);
            self.rate = Some(by_size);
            if let Some(by_commits) = transaction.map(|records| records.saturating_mul(20).max(1))
                && by_commits < by_size
            {
                self.rate = Some(by_commits);
                self.records = self.records.map(|records| records / full_rate * by_commits);
            }
        }
        self
    }

    /// A fault sweep runs its load once for every injection point in it, so the load is tiny.
    pub fn for_sweep(self, transaction: Option<u64>) -> Self {
        Self { records: Some(transaction.map_or(6, |records| records.saturating_mul(2))), duration: None, ..self }
    }
}
