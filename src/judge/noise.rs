//! Where a run lies against the noise of its test's other runs. It decides no verdict.

use serde::Serialize;

use super::regression::{latency_band, throughput_band};
use crate::api::{Baseline, Latencies, PastRun, RegressionSpec, Throughput, Verdict};

const RUNS: std::ops::RangeInclusive<usize> = 3..=10;

type Measure = fn(Throughput, Latencies) -> Option<f64>;

/// The first is better when it is higher, and the others when they are lower.
pub const MEASURES: [(&str, Measure); 5] = [
    ("records/s", |throughput, _| Some(throughput.records_per_second as f64)),
    ("ack p50, ms", |_, latency| Some(latency.ack?.p50_ms)),
    ("ack p99, ms", |_, latency| Some(latency.ack?.p99_ms)),
    ("end to end p50, ms", |_, latency| Some(latency.end_to_end?.p50_ms)),
    ("end to end p99, ms", |_, latency| Some(latency.end_to_end?.p99_ms)),
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Better,
    Within,
    Worse,
}

#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    pub measure: &'static str,
    pub value: Option<f64>,
    /// Its lowest and its highest.
    pub band: Option<(f64, f64)>,
    pub place: Option<Place>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Assessment {
    pub run: PastRun,
    /// Empty if there are too few for a band.
    pub band_runs: Vec<u32>,
    pub measures: Vec<Standing>,
}

/// The band is the regression gate's, if that has one for this workload. Otherwise it is that of the latest earlier
/// Passed runs of the workload in the history, which is newest first.
pub fn assess(run: &PastRun, history: &[PastRun], baseline: Option<&Baseline>, gate: RegressionSpec) -> Assessment {
    let learned = baseline.filter(|it| Some(&it.workload) == run.workload.as_ref() && it.min_throughput.is_some());
    let alike = history
        .iter()
        .filter(|it| it.verdict == Verdict::Passed && it.workload == run.workload && it.finished_at < run.finished_at);
    let earlier: Vec<_> =
        alike.filter_map(|it| Some((it.number, it.throughput?, it.latency?))).take(*RUNS.end()).collect();
    let mut runs = match learned {
        Some(baseline) => baseline.runs.iter().map(|it| (it.number, it.throughput, it.latency)).collect(),
        None if RUNS.contains(&earlier.len()) => earlier,
        None => Vec::new(),
    };
    runs.sort_by_key(|it| it.0);
    let standing = |(index, (measure, of)): (usize, (&'static str, Measure))| {
        let values = runs.iter().filter_map(|&(_, throughput, latency)| of(throughput, latency)).collect();
        let band = if index == 0 { throughput_band(values, &gate) } else { latency_band(values, &gate) };
        let value = run.throughput.zip(run.latency).and_then(|(throughput, latency)| of(throughput, latency));
        let place = value.zip(band).map(|(value, (low, high))| match (value > high) == (index == 0) {
            _ if (low..=high).contains(&value) => Place::Within,
            true => Place::Better,
            false => Place::Worse,
        });
        Standing { measure, value, band, place }
    };
    let measures = MEASURES.into_iter().enumerate().map(standing).collect();
    Assessment { run: run.clone(), band_runs: runs.iter().map(|it| it.0).collect(), measures }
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
    fn a_run_is_placed_against_earlier_ones_once_there_are_three() {
        let history = [run(3, 1_010, 10.0), run(2, 990, 10.0), run(1, 1_000, 10.0)];
        let places = |run| {
            assess(&run, &history, None, RegressionSpec::default()).measures[..2]
                .iter()
                .map(|it| it.place)
                .collect::<Vec<_>>()
        };
        assert_eq!(places(run(4, 950, 14.0)), [Some(Place::Within); 2]);
        assert_eq!(places(run(4, 800, 16.0)), [Some(Place::Worse); 2]);
        assert_eq!(places(run(4, 1_200, 4.0)), [Some(Place::Better); 2]);
        assert_eq!(places(run(3, 1, 1.0)), [None; 2]);
    }
}
