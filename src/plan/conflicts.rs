//! The checks that need the whole plan: its defaults, its arithmetic, or the values of its client properties.
//!
//! The API server cannot make those that span fields, so `api::rules::PLAN_ONLY` lists them.

use std::time::Duration;

use super::{Acks, Invalid, Plan, Stage, Trials, invalid, within};
use crate::api::{HumanDuration, LatencyLimits, MAX_BASELINE_RUNS, text};

impl Plan {
    pub(super) fn check_conflicts(&self) -> Result<(), Invalid> {
        self.check_thresholds()?;
        self.check_min_throughput()?;
        self.check_pod()?;
        self.check_acks()?;
        self.check_search_ceiling()?;
        self.check_shared_group()?;
        self.check_transaction_wait()?;
        self.check_disrupted_model()?;
        self.check_sandbox_size()?;
        self.check_time_for_disruptions()
    }

    /// A sandbox's brokers are known before it starts.
    fn check_sandbox_size(&self) -> Result<(), Invalid> {
        let Some(sandbox) = &self.sandbox else { return Ok(()) };
        let brokers = sandbox.brokers;
        if self.topic.replication_factor > Some(brokers) {
            return invalid(
                "topic.replicationFactor",
                format!("must be at most cluster.sandbox.brokers, which is {brokers}"),
            );
        }
        let racks = std::collections::BTreeSet::from_iter(sandbox.broker_ids().map(super::sandbox::rack));
        for step in self.disruptions.iter().flat_map(|disruptions| &disruptions.steps) {
            let (target, field) = (&step.target, format!("disruptions[{}].target", step.index));
            if let Some(id) =
                target.brokers.iter().flatten().chain(&target.broker).find(|id| !(1..=brokers).contains(id))
            {
                let problem = format!("there is no broker {id}: use 1 to {brokers}, or {{controller: Active}}");
                return invalid(&field, problem);
            }
            if let Some(zone) = target.zone.as_deref().filter(|zone| !racks.contains(zone)) {
                return invalid(&field, format!("there is no zone {zone:?}: use {}", Vec::from_iter(racks).join(", ")));
            }
            if target.follower_of.is_some() && self.topic.replication_factor.unwrap_or(brokers) == 1 {
                return invalid(&field, "followerOf needs a topic with two or more replicas");
            }
        }
        Ok(())
    }

    /// A pause for a comparison would end the disruptions that are in force.
    fn check_disrupted_model(&self) -> Result<(), Invalid> {
        match self.model().filter(|_| self.disruptions.is_some()) {
            Some(model) if self.load.planned_records().is_none_or(|planned| planned > model.verify_every) => {
                let most = text::count(model.verify_every);
                let problem = format!(
                    "is {most}, and with disruptions the load must end before the first comparison: raise it, or set load.records to at most {most}"
                );
                invalid("model.verifyEvery", problem)
            }
            _ => Ok(()),
        }
    }

    fn check_thresholds(&self) -> Result<(), Invalid> {
        let thresholds = &self.thresholds;
        within("thresholds.minBrokers", thresholds.min_brokers, 1..=u32::MAX)?;
        if let Some(gate) = thresholds.regression {
            within("thresholds.regression.runs", gate.runs, 3..=MAX_BASELINE_RUNS)?;
            within("thresholds.regression.throughputPercent", gate.throughput_percent, 1..=100)?;
            within("thresholds.regression.latencyPercent", gate.latency_percent, 1..=10_000)?;
        }
        check_latency("thresholds.maxAckLatency", &thresholds.max_ack_latency)?;
        check_latency("thresholds.maxEndToEndLatency", &thresholds.max_end_to_end_latency)?;
        for (index, step) in self.disruptions.iter().flat_map(|disruptions| &disruptions.steps).enumerate() {
            let field = |name| format!("disruptions[{index}].thresholds.{name}");
            check_latency(&field("maxLatencyDuring"), &step.thresholds.max_latency_during)?;
            check_latency(&field("maxLatencyAfter"), &step.thresholds.max_latency_after)?;
        }
        Ok(())
    }

    /// `thresholds.minThroughput`, in records a second.
    pub fn min_throughput(&self) -> Option<u64> {
        self.thresholds.min_records_per_second(self.load.record.mean_size())
    }

    fn check_min_throughput(&self) -> Result<(), Invalid> {
        let (rate, field) =
            if self.is_search() { (self.load.max_rate, "load.maxRate") } else { (self.load.rate(), "load.rate") };
        let (Some(least), Some(rate)) = (self.min_throughput(), rate) else { return Ok(()) };
        let acknowledged = rate * self.committed_share();
        if (least as f64) < acknowledged {
            return Ok(());
        }
        let problem = format!(
            "must be below the {} records a second ({}/s) that the run can have acknowledged: raise {field}",
            text::count(acknowledged as u64),
            bytesize::ByteSize(self.load.record.bytes(acknowledged))
        );
        invalid("thresholds.minThroughput", problem)
    }

    /// The operator and the Job controller find and steer a pod by the reserved keys.
    fn check_pod(&self) -> Result<(), Invalid> {
        let Some(pod) = &self.pod else { return Ok(()) };
        let is_reserved = |key: &&String| {
            ["kafkatest.dev/", "batch.kubernetes.io/"].iter().any(|prefix| key.starts_with(prefix))
                || ["job-name", "controller-uid", "app.kubernetes.io/managed-by"].contains(&key.as_str())
        };
        for (field, map) in [("pod.labels", &pod.labels), ("pod.annotations", &pod.annotations)] {
            if let Some(key) = map.keys().find(is_reserved) {
                return invalid(field, format!("{key:?} is reserved: use another key"));
            }
        }
        Ok(())
    }

    fn check_acks(&self) -> Result<(), Invalid> {
        if self.producer.acks != Acks::None {
            return Ok(());
        }
        if self.trials().is_some() {
            return invalid("producer.config", "acks=0 acknowledges nothing, so no trial can be measured");
        }
        if !self.faults.is_empty() {
            return invalid("faults", "need a producer that waits for responses, not acks=0");
        }
        Ok(())
    }

    fn check_search_ceiling(&self) -> Result<(), Invalid> {
        if !self.first_trial_fits(self.load.ceiling_bytes) {
            let problem = "must be at least four times the first trial: raise it, or lower load.rate or load.duration";
            return invalid("load.maxBytes", problem);
        }
        Ok(())
    }

    /// Each worker must be assigned the partitions that it writes, and only the range assignor is that predictable.
    fn check_shared_group(&self) -> Result<(), Invalid> {
        let uses_range_assignor = match self.trials() {
            Some(Trials::Tune(tune)) => tune.combinations.iter().all(|tried| tried.consumer.uses_range_assignor()),
            _ => self.consumer.uses_range_assignor(),
        };
        if self.load.workers > 1 && self.consumer.group.is_some() && !uses_range_assignor {
            let problem =
                "workers that share a group need group.protocol=classic and partition.assignment.strategy=range";
            return invalid("consumer.config", problem);
        }
        Ok(())
    }

    /// A record waits for its transaction to fill, and that wait is not Kafka's.
    fn check_transaction_wait(&self) -> Result<(), Invalid> {
        let Some(transactions) = self.producer.transactions else { return Ok(()) };
        // Each worker has one processor, or writers that each have transactions of their own.
        let open_in_a_worker = if self.is_exactly_once() { 1 } else { self.writers() };
        let records = (transactions.records * u64::from(open_in_a_worker * self.load.workers)) as f64;
        let slowest =
            |seconds: &dyn Fn(&Stage) -> Option<f64>| self.load.stages.iter().filter_map(seconds).fold(0.0, f64::max);
        let usual = slowest(&|stage| Some(records / stage.mean_rate()?));
        let longest = slowest(&|stage| stage.longest_for(records));

        let check = |wait: f64, limit: Duration, what: &str| {
            if wait <= limit.as_secs_f64() {
                return Ok(());
            }
            let problem = format!(
                "at this rate, records would wait {} for a transaction to fill, and {what} is {}: use fewer records, or raise load.rate",
                text::duration(Duration::try_from_secs_f64(wait).unwrap_or(Duration::MAX)),
                text::duration(limit)
            );
            invalid("producer.transactions.records", problem)
        };
        for (quantile, HumanDuration(limit)) in self.limits_that_include_the_wait() {
            check(if quantile == 1.0 { longest } else { usual * quantile }, limit, "a latency or stall threshold")?;
        }
        match self.producer.properties.number("transaction.timeout.ms") {
            Some(timeout) => check(longest, Duration::from_millis(timeout) / 2, "half of transaction.timeout.ms"),
            None => Ok(()),
        }
    }

    /// Each limit on a time that includes the wait for a transaction, with the quantile that it limits.
    fn limits_that_include_the_wait(&self) -> Vec<(f64, HumanDuration)> {
        // A processor's transactions come after the acknowledgement, so they delay only the consumer.
        let delays_acks = !self.is_exactly_once();
        let mut latencies = vec![&self.thresholds.max_end_to_end_latency];
        let mut stalls = vec![self.thresholds.max_stall];
        if delays_acks {
            latencies.push(&self.thresholds.max_ack_latency);
        }
        for step in self.disruptions.iter().flat_map(|disruptions| &disruptions.steps) {
            stalls.push(step.thresholds.max_consume_stall);
            if delays_acks {
                latencies.extend([&step.thresholds.max_latency_during, &step.thresholds.max_latency_after]);
                stalls.push(step.thresholds.max_produce_stall);
            }
        }
        let latencies = latencies.into_iter().flatten().flat_map(LatencyLimits::quantiles);
        let stalls = stalls.into_iter().flatten().map(|limit| (1.0, limit));
        latencies.map(|(_, quantile, limit)| (quantile, limit)).chain(stalls).collect()
    }

    /// Refuses a load with an end of its own that is over before its last disruption can be.
    fn check_time_for_disruptions(&self) -> Result<(), Invalid> {
        let (Some(disruptions), Some(length)) = (&self.disruptions, self.load.length()) else { return Ok(()) };
        if disruptions.ends_load {
            return Ok(());
        }
        // Whether a spec is valid should not depend on its seed.
        if let Some(schedule) = self.random_schedule.as_ref().filter(|schedule| length <= schedule.duration.0) {
            let problem = format!(
                "takes {}, and the random schedule about {}: make the load longer, or lower disruptionOptions.random.duration",
                text::duration(length),
                text::duration(schedule.duration.0)
            );
            return invalid("load", problem);
        }
        if length > disruptions.shortest() {
            return Ok(());
        }
        let problem = format!(
            "takes {}, and the disruptions need more than {}: make the load longer, or lower their after, duration or repeat",
            text::duration(length),
            text::duration(disruptions.shortest())
        );
        invalid("load", problem)
    }
}

fn check_latency(field: &str, limits: &Option<LatencyLimits>) -> Result<(), Invalid> {
    if limits.as_ref().is_some_and(|limits| limits.quantiles().next().is_none()) {
        return invalid(field, "needs at least one of p50, p95, p99, p999 and max");
    }
    Ok(())
}
