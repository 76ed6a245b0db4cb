//! Fields that are each valid, and cannot work together.

use std::time::Duration;

use super::{Acks, Invalid, Plan, Stage, TransactionPlan, Trials, first_conflict, invalid, within};
use crate::api::{HumanDuration, LatencyLimits, MAX_BASELINE_RUNS, PodOptions, TestType, Thresholds, text::count};

impl Plan {
    pub(super) fn check_combinations(&self) -> Result<(), Invalid> {
        let (has_speed, max_lost) =
            (self.thresholds.speed_limits() > 0 || self.thresholds.regression.is_some(), self.thresholds.max_lost);
        let is_model = self.model().is_some();
        let (has_workers, first) = (self.load.workers > 1, &self.load.stages[0]);
        let uses_range_assignor = match self.trials() {
            Some(Trials::Tune(tune)) => tune.combinations.iter().all(|tried| tried.consumer.uses_range_assignor()),
            _ => self.consumer.uses_range_assignor(),
        };
        let readers = self.load.workers * self.consumer.count;
        first_conflict([
            (
                self.faults.seed.is_some() && !self.is_seeded(),
                "faults.seed",
                "has no effect without faults or type: Model",
            ),
            (
                self.faults.is_traced
                    && !matches!(self.test_type, TestType::Integrity | TestType::Load | TestType::Model),
                "faults.sweep",
                "works with types Integrity, Load and Model",
            ),
            (
                self.trials().is_some() && !self.faults.is_empty(),
                "faults",
                "would spoil this type's trials: use type: Load",
            ),
            (
                self.trials().is_some() && self.producer.acks == Acks::None,
                "producer.config",
                "acks=0 acknowledges nothing, so no trial can be measured",
            ),
            (
                self.is_search()
                    && self.load.record.bytes(first.planned_records().unwrap_or(0) as f64 * 4.0)
                        > self.load.ceiling_bytes,
                "load.maxBytes",
                "must be at least four times the first trial: raise it, or lower load.rate or load.duration",
            ),
            (
                has_workers && (is_model || self.is_sweep()),
                "load.workers",
                "must be 1 with faults.sweep or type: Model",
            ),
            (
                self.reads_by_assignment()
                    && (self.consumer.group.is_some() || self.consumer.properties.get("group.protocol").is_some()),
                "consumer",
                "group and group.protocol have no effect with assign, readFrom, or several workers and no named group, which read in no group",
            ),
            (
                has_workers && self.consumer.group.is_some() && !uses_range_assignor,
                "consumer.config",
                "workers that share a group need group.protocol=classic and partition.assignment.strategy=range",
            ),
            (
                self.read_from().is_some() && (is_model || self.is_sweep()),
                "readFrom",
                "does not work with faults.sweep or type: Model",
            ),
            (
                self.topic.partitions.is_some_and(|partitions| partitions < readers),
                "topic.partitions",
                "must be at least load.workers times consumer.count",
            ),
            (
                self.faults
                    .once
                    .iter()
                    .flat_map(|shot| &shot.partitions)
                    .any(|&it| self.topic.partitions.is_some_and(|all| it >= all)),
                "faults.once",
                "names a partition that the topic does not have: they count from 0",
            ),
            (self.is_sweep() && has_speed, "thresholds", "a sweep measures no speed: remove those thresholds"),
            (
                self.is_sweep() && first.duration.is_some(),
                "load.duration",
                "a sweep's runs must be alike: set load.records instead",
            ),
            (
                !self.faults.is_empty() && self.producer.acks == Acks::None,
                "faults",
                "need a producer that waits for answers, not acks=0",
            ),
            (is_model && self.is_exactly_once(), "producer.transactions.exactlyOnce", "does not work with type: Model"),
            (
                is_model && max_lost.is_some(),
                "thresholds.maxLost",
                "has no effect on a Model test, where every key must match",
            ),
            (
                self.thresholds.max_end_to_end_latency.is_some()
                    && self.load.stages.iter().all(|it| it.pause_consumers || it.warm_up),
                "thresholds.maxEndToEndLatency",
                "cannot be measured while every stage has pauseConsumers: add one without",
            ),
        ])?;
        self.producer.transactions.map_or(Ok(()), |transactions| self.check_filling(transactions))
    }

    /// A record waits for its transaction to fill, and that wait is not Kafka's.
    fn check_filling(&self, transactions: TransactionPlan) -> Result<(), Invalid> {
        // There is one processor, and each writer has transactions of its own.
        let fillers = if self.is_exactly_once() { 1 } else { self.writers() * self.load.workers };
        let records = (transactions.records * u64::from(fillers)) as f64;
        let slowest =
            |seconds: &dyn Fn(&Stage) -> Option<f64>| self.load.stages.iter().filter_map(seconds).fold(0.0, f64::max);
        let usual = slowest(&|stage| Some(records / stage.mean_rate()?));
        let longest = slowest(&|stage| stage.longest_for(records));

        let (own, steps) = (&self.thresholds, self.disruptions.iter().flat_map(|it| &it.steps));
        let (mut latencies, mut stalls) = (vec![&own.max_end_to_end_latency], vec![own.max_stall]);
        stalls.extend(steps.clone().map(|step| step.thresholds.max_consume_stall));
        if !self.is_exactly_once() {
            latencies.push(&own.max_ack_latency);
            for limits in steps.map(|step| &step.thresholds) {
                latencies.extend([&limits.max_latency_during, &limits.max_latency_after]);
                stalls.push(limits.max_produce_stall);
            }
        }
        let latencies = latencies.into_iter().flatten().flat_map(LatencyLimits::quantiles);
        let limits = latencies.chain(stalls.into_iter().flatten().map(|limit| ("", 1.0, limit)));
        let waits = limits.map(|(_, quantile, limit)| {
            (if quantile == 1.0 { longest } else { usual * quantile }, limit, "a latency or stall threshold")
        });
        let timeout = self.producer.properties.number("transaction.timeout.ms").map(Duration::from_millis);
        let mut waits =
            waits.chain(timeout.map(|timeout| (longest, HumanDuration(timeout / 2), "half of transaction.timeout.ms")));
        let Some((wait, limit, what)) = waits.find(|(wait, limit, _)| *wait > limit.0.as_secs_f64()) else {
            return Ok(());
        };
        let problem = format!(
            "at this rate, records would wait {:.0}ms for a transaction to fill, and {what} is {limit}: use fewer records, or raise load.rate",
            wait * 1e3
        );
        invalid("producer.transactions.records", problem)
    }
}

pub(super) fn check_thresholds(thresholds: &Thresholds, (rate, field): (Option<f64>, &str)) -> Result<(), Invalid> {
    within("thresholds.minThroughput", thresholds.min_throughput, 1..=u64::MAX)?;
    within("thresholds.minBrokers", thresholds.min_brokers, 1..=u32::MAX)?;
    if let Some((least, rate)) = thresholds.min_throughput.zip(rate)
        && least as f64 >= rate
    {
        let problem = format!(
            "must be below the {} records a second that the run can have acknowledged: raise {field}",
            count(rate as u64)
        );
        return invalid("thresholds.minThroughput", problem);
    }
    if let Some(gate) = thresholds.regression {
        within("thresholds.regression.runs", gate.runs, 3..=MAX_BASELINE_RUNS)?;
        within("thresholds.regression.throughputPercent", gate.throughput_percent, 1..=100)?;
        within("thresholds.regression.latencyPercent", gate.latency_percent, 1..=10_000)?;
        if gate.pinned_run.is_some() && gate.runs.or(gate.accept_run).is_some() {
            return invalid("thresholds.regression.pinnedRun", "is the whole baseline: remove runs and acceptRun");
        }
    }
    check_latency("thresholds.maxAckLatency", &thresholds.max_ack_latency)?;
    check_latency("thresholds.maxEndToEndLatency", &thresholds.max_end_to_end_latency)
}

pub(super) fn check_latency(field: &str, limits: &Option<LatencyLimits>) -> Result<(), Invalid> {
    let is_empty = limits.as_ref().is_some_and(|limits| limits.quantiles().next().is_none());
    first_conflict([(is_empty, field, "needs at least one of p50, p95, p99, p999 and max")])
}

/// The operator and the Job controller find and steer a pod by these keys.
pub(super) fn check_pod(pod: &PodOptions) -> Result<(), Invalid> {
    let reserved = |key: &&String| {
        ["kafkatest.dev/", "batch.kubernetes.io/"].iter().any(|prefix| key.starts_with(prefix))
            || ["job-name", "controller-uid", "app.kubernetes.io/managed-by"].contains(&key.as_str())
    };
    for (field, map) in [("pod.labels", &pod.labels), ("pod.annotations", &pod.annotations)] {
        if let Some(key) = map.keys().find(reserved) {
            return invalid(field, format!("{key:?} is reserved: use another key"));
        }
    }
    Ok(())
}
