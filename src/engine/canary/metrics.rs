//! The canary's Prometheus metrics. Their series grow with brokers, and never with partitions.

use std::{
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::{Family, MetricConstructor},
        gauge::Gauge,
        histogram::Histogram,
    },
    registry::{Metric, Registry},
};

use crate::api::Reason;

/// The invariants that the audit checks.
const INVARIANTS: [Reason; 5] =
    [Reason::DataLoss, Reason::Corruption, Reason::Duplicates, Reason::Reordering, Reason::InconsistentOffsets];
const SEND_RESULTS: [&str; 2] = ["acked", "failed"];
const RESULTS: [&str; 2] = ["ok", "failed"];

type Labels<const N: usize> = [(&'static str, String); N];
type Seconds = Gauge<f64, AtomicU64>;
type Histograms = Family<Labels<1>, Histogram, Buckets>;

#[derive(Clone, Debug)]
pub struct Buckets(Arc<[f64]>);

impl MetricConstructor<Histogram> for Buckets {
    fn new_metric(&self) -> Histogram {
        Histogram::new(self.0.iter().copied())
    }
}

/// Why a topic was replaced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replacement {
    BrokersChanged,
    Deleted,
    Age,
}

pub struct Metrics {
    pub registry: Registry,
    pub reachable: Gauge,
    pub partitions: Gauge,
    pub unavailable_partitions: Gauge,
    pub oldest_unverified: Seconds,
    pub unverified: Counter,
    broker_up: Family<Labels<2>, Gauge>,
    led_partitions: Family<Labels<1>, Gauge>,
    oldest_unseen: Family<Labels<1>, Seconds>,
    produced: Family<Labels<2>, Counter>,
    consumed: Family<Labels<1>, Counter>,
    late: Family<Labels<1>, Counter>,
    verified: Family<Labels<1>, Counter>,
    connections: Family<Labels<2>, Counter>,
    commits: Family<Labels<1>, Counter>,
    violations: Family<Labels<1>, Counter>,
    replacements: Family<Labels<1>, Counter>,
    ack_latency: Histograms,
    end_to_end_latency: Histograms,
    connect_latency: Histograms,
    commit_latency: Histogram,
}

fn label(name: &'static str, value: impl ToString) -> Labels<1> {
    [(name, value.to_string())]
}

fn of_broker(broker: i32) -> Labels<1> {
    label("broker", broker)
}

fn of_broker_and(broker: i32, name: &'static str, value: &str) -> Labels<2> {
    [("broker", broker.to_string()), (name, value.to_owned())]
}

fn add<M: Metric + Clone>(registry: &mut Registry, metric: M, name: &str, help: &str) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn add_new<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    add(registry, M::default(), name, help)
}

impl Metrics {
    pub fn new(buckets: &[Duration]) -> Self {
        let buckets = Buckets(buckets.iter().map(Duration::as_secs_f64).collect());
        let histograms = || Histograms::new_with_constructor(buckets.clone());
        let mut registry = Registry::with_prefix("kafkatest_canary");
        let all = &mut registry;
        let metrics = Self {
            reachable: add_new(all, "reachable", "1 while any broker takes a new connection and login"),
            broker_up: add_new(all, "broker_up", "1 while the broker takes new connections and acknowledges writes"),
            led_partitions: add_new(all, "broker_led_partitions", "The canary's partitions that the broker leads"),
            partitions: add_new(all, "partitions", "The partitions of the canary's topic"),
            unavailable_partitions: add_new(all, "unavailable_partitions", "Partitions that acknowledge no writes"),
            produced: add_new(all, "produced_records", "Records whose send has ended"),
            consumed: add_new(all, "consumed_records", "Records that were read back"),
            late: add_new(all, "late_records", "Records that were read back later than lateAfter"),
            verified: add_new(all, "verified_records", "Acknowledged records that the audit found intact"),
            unverified: add_new(all, "unverified_records", "Acknowledged records that the audit could not look for"),
            violations: add_new(all, "violations", "Records that the audit proved to violate the invariant"),
            oldest_unseen: add_new(
                all,
                "oldest_unseen_record_age_seconds",
                "The age of the oldest acknowledged record that has not been read back",
            ),
            oldest_unverified: add_new(
                all,
                "oldest_unverified_record_age_seconds",
                "The age of the oldest acknowledged record that has not been audited",
            ),
            connections: add_new(all, "connections", "Probes by a new connection and login"),
            commits: add_new(all, "commits", "Offset commits"),
            replacements: add_new(all, "topic_replacements", "Times that the canary has moved to a new topic"),
            ack_latency: add(all, histograms(), "ack_latency_seconds", "From a send to its acknowledgement"),
            end_to_end_latency: add(all, histograms(), "end_to_end_latency_seconds", "From a send to its read"),
            connect_latency: add(all, histograms(), "connect_latency_seconds", "To connect, log in and get metadata"),
            commit_latency: add(all, buckets.new_metric(), "commit_latency_seconds", "To commit offsets"),
            registry,
        };
        // A counter that appears at 1 shows no increase.
        for invariant in INVARIANTS {
            metrics.violated(invariant, 0);
        }
        for result in RESULTS {
            drop(metrics.commits.get_or_create(&label("result", result)));
        }
        for reason in [Replacement::BrokersChanged, Replacement::Deleted, Replacement::Age] {
            drop(metrics.replacements.get_or_create(&label("reason", format!("{reason:?}"))));
        }
        metrics
    }

    /// Also starts the broker's other series at 0.
    pub fn set_broker(&self, broker: i32, rack: &str, is_up: bool, led_partitions: usize, oldest_unseen: Duration) {
        let labels = of_broker(broker);
        self.broker_up.get_or_create(&of_broker_and(broker, "rack", rack)).set(is_up.into());
        self.led_partitions.get_or_create(&labels).set(led_partitions as i64);
        self.oldest_unseen.get_or_create(&labels).set(oldest_unseen.as_secs_f64());
        for (family, result) in self.counters_by_result() {
            drop(family.get_or_create(&of_broker_and(broker, "result", result)));
        }
        self.counters().iter().for_each(|family| drop(family.get_or_create(&labels)));
        self.histograms().iter().for_each(|family| drop(family.get_or_create(&labels)));
    }

    /// For a broker that has moved to another rack.
    pub fn remove_rack(&self, broker: i32, rack: &str) {
        self.broker_up.remove(&of_broker_and(broker, "rack", rack));
    }

    pub fn remove_broker(&self, broker: i32, rack: &str) {
        let labels = of_broker(broker);
        self.remove_rack(broker, rack);
        self.led_partitions.remove(&labels);
        self.oldest_unseen.remove(&labels);
        for (family, result) in self.counters_by_result() {
            family.remove(&of_broker_and(broker, "result", result));
        }
        self.counters().iter().for_each(|family| _ = family.remove(&labels));
        self.histograms().iter().for_each(|family| _ = family.remove(&labels));
    }

    fn counters_by_result(&self) -> impl Iterator<Item = (&Family<Labels<2>, Counter>, &'static str)> {
        let sends = SEND_RESULTS.map(|result| (&self.produced, result));
        sends.into_iter().chain(RESULTS.map(|result| (&self.connections, result)))
    }

    fn counters(&self) -> [&Family<Labels<1>, Counter>; 3] {
        [&self.consumed, &self.late, &self.verified]
    }

    fn histograms(&self) -> [&Histograms; 3] {
        [&self.ack_latency, &self.end_to_end_latency, &self.connect_latency]
    }

    /// Here and below, the latency is `None` for a failure.
    pub fn produced(&self, broker: i32, latency: Option<Duration>) {
        let result = SEND_RESULTS[usize::from(latency.is_none())];
        self.produced.get_or_create(&of_broker_and(broker, "result", result)).inc();
        if let Some(latency) = latency {
            self.ack_latency.get_or_create(&of_broker(broker)).observe(latency.as_secs_f64());
        }
    }

    pub fn probed(&self, broker: i32, latency: Option<Duration>) {
        let result = RESULTS[usize::from(latency.is_none())];
        self.connections.get_or_create(&of_broker_and(broker, "result", result)).inc();
        if let Some(latency) = latency {
            self.connect_latency.get_or_create(&of_broker(broker)).observe(latency.as_secs_f64());
        }
    }

    pub fn committed(&self, latency: Option<Duration>) {
        self.commits.get_or_create(&label("result", RESULTS[usize::from(latency.is_none())])).inc();
        if let Some(latency) = latency {
            self.commit_latency.observe(latency.as_secs_f64());
        }
    }

    pub fn consumed(&self, broker: i32, latency: Duration, is_late: bool) {
        let labels = of_broker(broker);
        self.consumed.get_or_create(&labels).inc();
        self.late.get_or_create(&labels).inc_by(is_late.into());
        self.end_to_end_latency.get_or_create(&labels).observe(latency.as_secs_f64());
    }

    /// The broker may have been removed since it acknowledged the records, and its series do not come back.
    pub fn verified(&self, broker: i32, records: u64) {
        if let Some(counter) = self.verified.get(&of_broker(broker)) {
            counter.inc_by(records);
        }
    }

    pub fn violated(&self, invariant: Reason, records: u64) {
        self.violations.get_or_create(&label("invariant", invariant)).inc_by(records);
    }

    pub fn replaced(&self, reason: Replacement) {
        self.replacements.get_or_create(&label("reason", format!("{reason:?}"))).inc();
    }
}
