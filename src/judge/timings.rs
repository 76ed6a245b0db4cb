//! Times in microseconds, to three figures, with no upper limit.

use std::time::Duration;

use hdrhistogram::Histogram;

use crate::api::Percentiles;

#[derive(Clone, Debug)]
pub struct Timings(Histogram<u64>);

impl Default for Timings {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three figures are within its range"))
    }
}

pub fn millis(time: Duration) -> f64 {
    (time.as_micros() as f64 / 10.0).round() / 100.0
}

impl Timings {
    #[inline]
    pub fn record(&mut self, micros: u64, count: u64) {
        self.0.record_n(micros, count).expect("the histogram grows as needed");
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.add(&other.0).expect("the histogram grows as needed");
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// `None` if nothing was measured.
    pub fn at(&self, quantile: f64) -> Option<Duration> {
        (!self.0.is_empty()).then(|| Duration::from_micros(self.0.value_at_quantile(quantile)))
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        let at = |quantile| self.at(quantile).map(millis);
        Some(Percentiles {
            p50_ms: at(0.5)?,
            p95_ms: at(0.95)?,
            p99_ms: at(0.99)?,
            p999_ms: at(0.999)?,
            max_ms: at(1.0)?,
        })
    }
}
