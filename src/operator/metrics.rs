//! Prometheus metrics. Each test and each canary has a fixed number of series. They are read from a cache at each
//! scrape, so they disappear with the resource.

use std::{
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use kube::ResourceExt;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};

use super::{
    cache::{CachedStatus, CachedTest},
    canary::CachedCanary,
    exposition,
};
use crate::api::{Reason, Verdict};

type Counters = Family<[(&'static str, String); 1], Counter>;

const COUNTERS: [(&str, &str); 3] = [
    ("reconciles", "Reconciles, by result"),
    ("runs", "Finished runs, by verdict"),
    ("reaped_runs", "Runs that the reaper ended, by reason"),
];

type Figure = fn(&CachedStatus) -> Option<f64>;

/// The gauges of each test. The figures are those of the run that gave the test's verdict.
const GAUGES: [(&str, &str, Figure); 9] = [
    ("last_passed_timestamp_seconds", "When a run last passed", |status| {
        Some(status.last_passed_at?.as_second() as f64)
    }),
    ("next_run_timestamp_seconds", "When the next scheduled run is due", |status| {
        Some(status.scheduling.next_run_at?.as_second() as f64)
    }),
    ("consecutive_failures", "Failed runs since the last that passed", |status| {
        Some(status.consecutive_failures.into())
    }),
    ("consecutive_inconclusive", "Inconclusive runs in a row", |status| Some(status.consecutive_inconclusive.into())),
    ("lost_records", "Acknowledged records that were lost", |status| {
        Some(status.verdict.and(status.records)?.known_lost()? as f64)
    }),
    ("records_per_second", "Acknowledged records a second", |status| {
        Some(status.verdict.and(status.throughput)?.records_per_second as f64)
    }),
    ("bytes_per_second", "Bytes of their values a second", |status| {
        Some(status.verdict.and(status.throughput)?.bytes_per_second as f64)
    }),
    ("ack_p99_seconds", "The p99 of ack latency", |status| Some(status.verdict.and(status.latency)?.ack?.p99_ms / 1e3)),
    ("end_to_end_p99_seconds", "The p99 of end-to-end latency", |status| {
        Some(status.verdict.and(status.latency)?.end_to_end?.p99_ms / 1e3)
    }),
];

fn of_tests(tests: &[Arc<CachedTest>]) -> Registry {
    let mut registry = Registry::with_prefix("kafkatest");
    let queued = Gauge::<i64>::default();
    queued.set(tests.iter().filter_map(|test| test.queued_run()).filter(|run| !run.admitted).count() as i64);
    registry.register("queued_runs", "Runs that wait for their turn", queued);
    let mut family = |name: &str, help| {
        let family = Family::<Vec<(&str, String)>, Gauge<f64, AtomicU64>>::default();
        registry.register(format!("test_{name}"), help, family.clone());
        family
    };
    let verdicts = family("verdict", "1 for the test's verdict");
    let gauges = GAUGES.map(|(name, help, figure)| (family(name, help), figure));
    for test in tests {
        let name = test.name();
        let labels = vec![("namespace", name.namespace), ("test", name.name)];
        for (family, value) in gauges.iter().filter_map(|(family, figure)| Some((family, figure(&test.status)?))) {
            family.get_or_create(&labels).set(value);
        }
        if let Some(verdict) = test.status.verdict {
            verdicts.get_or_create(&[labels, vec![("verdict", verdict.to_string())]].concat()).set(1.0);
        }
    }
    registry
}

fn of_canaries(canaries: &[Arc<CachedCanary>]) -> Registry {
    let mut registry = Registry::with_prefix("kafkatest_canary");
    let mut family = |name, help| {
        let family = Family::<[(&str, String); 2], Gauge>::default();
        registry.register(name, help, family.clone());
        family
    };
    let info = family("info", "1 for each KafkaCanary");
    let violations = family("unacknowledged_violations", "Violations that nobody has acknowledged");
    for canary in canaries {
        let labels = [("namespace", canary.namespace().unwrap_or_default()), ("canary", canary.name_any())];
        info.get_or_create(&labels).set(1);
        violations.get_or_create(&labels).set(canary.status.unacknowledged_violations.into());
    }
    registry
}

pub struct Metrics {
    registry: Registry,
    reconciles: Counters,
    reconcile_time: Histogram,
    runs: Counters,
    reaped: Counters,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("kafkatest");
        let [reconciles, runs, reaped] = COUNTERS.map(|(name, help)| {
            let family = Counters::default();
            registry.register(name, help, family.clone());
            family
        });
        let reconcile_time = Histogram::new(exponential_buckets(0.005, 3.0, 8));
        registry.register_with_unit(
            "reconcile_duration",
            "Time for one reconcile",
            Unit::Seconds,
            reconcile_time.clone(),
        );
        // A counter that appears at 1 shows no increase.
        for verdict in [Verdict::Passed, Verdict::Failed, Verdict::Inconclusive] {
            drop(runs.get_or_create(&[("verdict", verdict.to_string())]));
        }
        Self { registry, reconciles, reconcile_time, runs, reaped }
    }
}

impl Metrics {
    pub fn reconciled<T, E>(&self, result: &Result<T, E>, took: Duration) {
        self.reconciles.get_or_create(&[("result", if result.is_ok() { "ok" } else { "error" }.to_owned())]).inc();
        self.reconcile_time.observe(took.as_secs_f64());
    }

    pub fn finished(&self, verdict: Verdict, reaped_for: Option<Reason>) {
        self.runs.get_or_create(&[("verdict", verdict.to_string())]).inc();
        if let Some(reason) = reaped_for {
            self.reaped.get_or_create(&[("reason", reason.to_string())]).inc();
        }
    }

    /// `tests` is `None` on a replica that is not the leader.
    pub(super) fn render(&self, tests: Option<&[Arc<CachedTest>]>, canaries: &[Arc<CachedCanary>]) -> String {
        let of_canaries = (!canaries.is_empty()).then(|| of_canaries(canaries));
        let of_resources = [tests.map(of_tests), of_canaries];
        [&self.registry].into_iter().chain(of_resources.iter().flatten()).map(exposition::text).collect()
    }
}
