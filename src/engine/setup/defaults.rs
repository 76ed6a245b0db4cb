//! What a run adds to `spec.topic` when it creates a topic, and what it can accept instead. Pure.

use std::{collections::BTreeMap, time::Duration};

use super::size_limit;
use crate::{
    judge::degraded::{BrokerHealth, DEFAULT_REPLICAS},
    kafka::NewTopic,
    plan::{Plan, TopicPlan, names},
};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// The smallest `segment.bytes` that Confluent Cloud accepts.
const LARGER_SEGMENT_BYTES: u64 = 50 << 20;
/// What to try where a policy refuses two partitions for each broker.
const FEWER_PARTITIONS: u32 = 6;

/// A topic to ask the cluster for.
#[derive(Clone, Debug, PartialEq)]
pub struct TopicRequest {
    pub partitions: u32,
    /// `None` for the cluster's default.
    pub replication_factor: Option<u32>,
    /// Each partition's replicas. If it is empty, the cluster places them.
    pub replicas: Vec<Vec<i32>>,
    pub config: BTreeMap<String, String>,
}

impl TopicRequest {
    pub fn named<'a>(&'a self, name: &'a str, validate_only: bool) -> NewTopic<'a> {
        let Self { partitions, replication_factor, ref replicas, ref config } = *self;
        NewTopic { name, partitions, replication_factor, replicas, config, validate_only }
    }
}

/// A setting that the run can do without, and the values that serve it, the best first.
pub struct OptionalSetting {
    pub name: &'static str,
    pub values: Vec<String>,
}

/// The topics that would serve a run or a canary.
pub trait Choices {
    /// The requests with no optional setting, the best first.
    fn minimal(&self) -> Vec<TopicRequest>;
    /// For a topic with so many partitions. It leaves out what `spec.topic.config` sets.
    fn optional_settings(&self, partitions: u32) -> Vec<OptionalSetting>;

    /// The request to make first.
    fn preferred(&self) -> TopicRequest {
        let mut request = self.minimal().remove(0);
        for OptionalSetting { name, mut values } in self.optional_settings(request.partitions) {
            request.config.insert(name.to_owned(), values.remove(0));
        }
        request
    }
}

pub struct Defaults<'a> {
    pub plan: &'a Plan,
    pub asked: &'a TopicPlan,
    pub brokers: &'a BrokerHealth,
}

impl Choices for Defaults<'_> {
    fn minimal(&self) -> Vec<TopicRequest> {
        let mut config = self.asked.config.clone();
        if self.plan.model().is_some() {
            config.entry("cleanup.policy".into()).or_insert("compact".into());
        }
        let mut requests = Vec::new();
        for replication_factor in self.replication_factors() {
            for partitions in self.partition_counts() {
                requests.push(TopicRequest {
                    partitions,
                    replication_factor,
                    replicas: Vec::new(),
                    config: config.clone(),
                });
            }
        }
        requests
    }

    fn optional_settings(&self, partitions: u32) -> Vec<OptionalSetting> {
        let mut settings = Vec::new();
        let mut add = |name: &'static str, mut values: Vec<String>| {
            values.dedup();
            if !self.asked.config.contains_key(name) {
                settings.push(OptionalSetting { name, values });
            }
        };
        if self.plan.model().is_some() {
            // The log cleaner leaves the newest segment alone, and by default waits for half of a log to be new.
            add("segment.ms", vec!["1000".into()]);
            add("min.cleanable.dirty.ratio", vec!["0.01".into()]);
        } else {
            add("cleanup.policy", vec!["delete".into()]);
        }
        if self.asked.name.is_none() {
            // A week is a common upper limit, so only a long run asks for more.
            let longest = if self.plan.timeout > DAY { self.plan.timeout + names::KEEP } else { names::KEEP };
            add("retention.ms", [longest, names::KEEP, DAY].map(|time| time.as_millis().to_string()).into());
            if let Some(bytes) = size_limit::partition_bytes(self.plan, partitions) {
                let segment = (bytes / 4).min(size_limit::DEFAULT_SEGMENT_BYTES);
                add("retention.bytes", vec![bytes.to_string()]);
                add("segment.bytes", [segment, segment.max(LARGER_SEGMENT_BYTES)].map(|size| size.to_string()).into());
            }
        }
        settings
    }
}

impl Defaults<'_> {
    fn partition_counts(&self) -> Vec<u32> {
        if let Some(partitions) = self.asked.partitions {
            return vec![partitions];
        }
        let (consumers, workers) = (self.plan.consumer.count, self.plan.load.workers);
        let preferred = 2 * self.brokers.listed as u32;
        let enough = |count: u32| count.max(consumers).next_multiple_of(workers).max(consumers * workers);
        let mut counts = [preferred, preferred.min(FEWER_PARTITIONS), 1].map(enough).to_vec();
        counts.dedup();
        counts
    }

    fn replication_factors(&self) -> Vec<Option<u32>> {
        if self.asked.replication_factor.is_some() {
            return vec![self.asked.replication_factor];
        }
        let mut factors =
            [self.preferred_replicas(), self.fewest_replicas()].map(|factor| Some(factor as u32)).to_vec();
        factors.dedup();
        // The cluster's default is known only once the topic exists, and a named topic would then stay, however weak.
        if self.asked.name.is_none() {
            factors.push(None);
        }
        factors
    }

    /// Kafka places a replica on a broker that is down only if it has to. It lowers a min ISR that is above the
    /// replication factor, and a broker that is down must not cause that.
    fn preferred_replicas(&self) -> usize {
        self.brokers.listed.min(DEFAULT_REPLICAS).max(self.brokers.registered().min(self.min_isr()))
    }

    /// With fewer replicas than this, a pass would say nothing about replication, or about the spec's min ISR.
    pub fn fewest_replicas(&self) -> usize {
        self.preferred_replicas().min(self.min_isr().max(2))
    }

    fn min_isr(&self) -> usize {
        self.asked.config.get("min.insync.replicas").and_then(|minimum| minimum.parse().ok()).unwrap_or(1)
    }
}
