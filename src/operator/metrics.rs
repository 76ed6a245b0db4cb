//! Prometheus metrics. Every label has a small, fixed set of values.

use std::time::Duration;

use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};

use crate::api::{Reason, Verdict};

type Counters = Family<[(&'static str, String); 1], Counter>;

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
        let mut counters = |name, help| {
            let family = Counters::default();
            registry.register(name, help, family.clone());
            family
        };
        let reconciles = counters("reconciles", "Reconciles, by result");
        let runs = counters("runs", "Finished runs, by verdict");
        let reaped = counters("reaped_runs", "Runs that the reaper ended, by reason");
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
    pub fn reconciled(&self, ok: bool, took: Duration) {
        self.reconciles.get_or_create(&[("result", if ok { "ok" } else { "error" }.to_owned())]).inc();
        self.reconcile_time.observe(took.as_secs_f64());
    }

    pub fn finished(&self, verdict: Verdict, reaped_for: Option<Reason>) {
        self.runs.get_or_create(&[("verdict", verdict.to_string())]).inc();
        if let Some(reason) = reaped_for {
            self.reaped.get_or_create(&[("reason", reason.to_string())]).inc();
        }
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a string takes every write");
        text
    }
}
