//! Compares a run with the normal variation of its test's other runs, for `kafkatest compare`. It decides no verdict.

use serde::Serialize;

use super::regression::{latency_band, throughput_band};
use crate::api::{Baseline, BaselineRun, Latencies, PastRun, RegressionSpec, Throughput, Verdict};

/// How many earlier runs a band needs, and how many it uses at most.
const MIN_RUNS: usize = 3;
const MAX_RUNS: usize = 10;

#[derive(Clone, Copy)]
pub enum Measure {
    /// Higher is better.
    Throughput,
    /// Lower is better. The function selects one percentile, in milliseconds.
    Latency(fn(Latencies) -> Option<f64>),
}

/// The measures that are compared, with their names.
pub const MEASURES: [(&str, Measure); 5] = [
    ("records/s", Measure::Throughput),
    ("ack p50, ms", Measure::Latency(|latency| Some(latency.ack?.p50_ms))),
    ("ack p99, ms", Measure::Latency(|latency| Some(latency.ack?.p99_ms))),
    ("end to end p50, ms", Measure::Latency(|latency| Some(latency.end_to_end?.p50_ms))),
    ("end to end p99, ms", Measure::Latency(|latency| Some(latency.end_to_end?.p99_ms))),
];

/// How a value compares with the band of normal variation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Rating {
    Better,
    Within,
    Worse,
}

#[derive(Clone, Debug, Serialize)]
pub struct MeasureComparison {
    pub measure: &'static str,
    pub value: Option<f64>,
    /// The lowest and the highest normal value.
    pub band: Option<(f64, f64)>,
    #[serde(rename = "place")]
    pub rating: Option<Rating>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Assessment {
    pub run: PastRun,
    /// The numbers of the runs that the bands come from. Empty if there are too few.
    pub band_runs: Vec<u32>,
    /// In the order of [`MEASURES`].
    pub measures: Vec<MeasureComparison>,
}

impl Measure {
    fn value(self, throughput: Throughput, latency: Latencies) -> Option<f64> {
        match self {
            Self::Throughput => Some(throughput.records_per_second as f64),
            Self::Latency(select) => select(latency),
        }
    }

    fn band(self, runs: &[BaselineRun], gate: &RegressionSpec) -> Option<(f64, f64)> {
        let values: Vec<_> = runs.iter().filter_map(|run| self.value(run.throughput, run.latency)).collect();
        match self {
            Self::Throughput => throughput_band(&values, gate),
            Self::Latency(_) => latency_band(&values, gate),
        }
    }

    fn rate(self, value: f64, (low, high): (f64, f64)) -> Rating {
        match self {
            _ if (low..=high).contains(&value) => Rating::Within,
            Self::Throughput if value > high => Rating::Better,
            Self::Latency(_) if value < low => Rating::Better,
            _ => Rating::Worse,
        }
    }
}

/// Compares the run with the regression baseline, if that is complete and for the same workload. Otherwise it compares
/// the run with the latest earlier Passed runs of that workload. `history` is newest first.
pub fn assess(run: &PastRun, history: &[PastRun], baseline: Option<&Baseline>, gate: RegressionSpec) -> Assessment {
    let mut references = match baseline {
        Some(baseline) if Some(&baseline.workload) == run.workload.as_ref() && baseline.min_throughput.is_some() => {
            baseline.runs.clone()
        }
        _ => earlier_runs(run, history),
    };
    references.sort_by_key(|reference| reference.number);
    let compare = |(name, measure): (&'static str, Measure)| {
        let band = measure.band(&references, &gate);
        let value =
            run.throughput.zip(run.latency).and_then(|(throughput, latency)| measure.value(throughput, latency));
        let rating = value.zip(band).map(|(value, band)| measure.rate(value, band));
        MeasureComparison { measure: name, value, band, rating }
    };
    Assessment {
        run: run.clone(),
        band_runs: references.iter().map(|reference| reference.number).collect(),
        measures: MEASURES.map(compare).into(),
    }
}

/// Empty if there are too few for a band.
fn earlier_runs(run: &PastRun, history: &[PastRun]) -> Vec<BaselineRun> {
    let earlier: Vec<_> = history
        .iter()
        .filter(|past| past.verdict == Verdict::Passed)
        .filter(|past| past.workload == run.workload && past.finished_at < run.finished_at)
        .filter_map(|past| {
            Some(BaselineRun { number: past.number, throughput: past.throughput?, latency: past.latency? })
        })
        .take(MAX_RUNS)
        .collect();
    if earlier.len() < MIN_RUNS { Vec::new() } else { earlier }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::{Outcome, Percentiles, Reason, Run};

    fn run(number: u32, records_per_second: u64, p50_ms: f64) -> PastRun {
        let outcome: Outcome = Reason::Verified.because("").into();
        PastRun {
            throughput: Some(Throughput { records_per_second, ..Throughput::default() }),
            latency: Some(Latencies {
                ack: Some(Percentiles { p50_ms, ..Percentiles::default() }),
                ..Latencies::default()
            }),
            ..PastRun::new(
                &Run { number, ..Run::default() },
                &outcome,
                jiff::Timestamp::from_second(number.into()).unwrap(),
            )
        }
    }

    #[test]
    fn a_run_is_compared_with_earlier_runs_once_there_are_three() {
        let history = [run(3, 1_010, 10.0), run(2, 990, 10.0), run(1, 1_000, 10.0)];
        let ratings = |run| {
            assess(&run, &history, None, RegressionSpec::default()).measures[..2]
                .iter()
                .map(|measure| measure.rating)
                .collect::<Vec<_>>()
        };
        assert_eq!(ratings(run(4, 950, 14.0)), [Some(Rating::Within); 2]);
        assert_eq!(ratings(run(4, 800, 16.0)), [Some(Rating::Worse); 2]);
        assert_eq!(ratings(run(4, 1_200, 4.0)), [Some(Rating::Better); 2]);
        assert_eq!(ratings(run(3, 1, 1.0)), [None; 2]);
    }
}
