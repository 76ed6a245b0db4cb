//! Thresholds beside what was measured. One call records a threshold's row and its miss, so the two cannot disagree.

use std::time::Duration;

use super::{miss::Miss, timings::millis};
use crate::api::{ThresholdResult, ThresholdRow, ThresholdUnit};

#[derive(Default)]
pub struct Comparisons {
    /// Each result is that of the row's own comparison, until [`settle`](super::settle) has seen the whole verdict.
    pub rows: Vec<ThresholdRow>,
    /// The most severe first.
    pub misses: Vec<Miss>,
}

/// A limit, and the value that it is held against, if that was measured.
pub struct Reading {
    unit: ThresholdUnit,
    limit: f64,
    measured: Option<f64>,
}

impl Reading {
    pub fn time(limit: Duration, measured: Option<Duration>) -> Self {
        let exact_limit = limit.as_micros() as f64 / 1e3;
        Self { unit: ThresholdUnit::Milliseconds, limit: exact_limit, measured: measured.map(millis) }
    }

    pub fn number(unit: ThresholdUnit, limit: u64, measured: Option<u64>) -> Self {
        Self { unit, limit: limit as f64, measured: measured.map(|number| number as f64) }
    }

    pub fn row(self, field: &str, result: ThresholdResult) -> ThresholdRow {
        let Self { unit, limit, measured } = self;
        ThresholdRow {
            threshold: field.to_owned(),
            disruption: None,
            of: None,
            unit,
            limit,
            measured,
            result,
            why: None,
        }
    }
}

impl Comparisons {
    /// One threshold, which is met unless it has a miss. `field` is its path in the spec.
    pub fn of(field: &str, reading: Reading, misses: impl IntoIterator<Item = Miss>) -> Self {
        let misses = Vec::from_iter(misses);
        let result = if misses.is_empty() {
            ThresholdResult::Met
        } else if misses.iter().any(Miss::is_by_cluster) {
            ThresholdResult::Missed
        } else {
            ThresholdResult::NotJudged
        };
        let is_by_runner = result == ThresholdResult::NotJudged && matches!(misses[0], Miss::Runner(_));
        let why = is_by_runner.then(|| "the runner may have caused the miss".to_owned());
        Self { rows: vec![ThresholdRow { why, ..reading.row(field, result) }], misses }
    }

    pub fn append(&mut self, more: Self) {
        self.rows.extend(more.rows);
        self.misses.extend(more.misses);
    }
}

impl From<Miss> for Comparisons {
    fn from(miss: Miss) -> Self {
        Self { rows: Vec::new(), misses: vec![miss] }
    }
}

impl FromIterator<Comparisons> for Comparisons {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        parts.into_iter().for_each(|part| all.append(part));
        all
    }
}
