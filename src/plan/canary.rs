//! A canary's spec becomes its plan: every default filled in, every field checked. Pure.

use std::{collections::BTreeSet, ops::RangeInclusive, time::Duration};

use serde_json::Value;

use super::{Connection, Invalid, TopicPlan, Workload, invalid, names, within};
use crate::api::{
    CanarySpec, CanaryTopicSpec, HumanDuration, MAX_IGNORED_BROKERS, MAX_LATENCY_BUCKETS, PodOptions, TopicSpec,
};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);
const RECORD_SIZES: RangeInclusive<u64> = 64..=16 << 10;
const DEFAULT_RECORD_SIZE: u64 = 100;
const DEFAULT_BUCKETS_MS: [u64; 12] = [2, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 10_000, 30_000];

#[derive(Clone, Debug)]
pub struct CanaryPlan {
    pub connection: Connection,
    /// What the canary's own names in Kafka start with.
    pub prefix: String,
    pub topic: TopicPlan,
    pub interval: Duration,
    pub record_size: usize,
    pub late_after: Duration,
    pub delivery_timeout: Duration,
    pub probe_interval: Duration,
    pub audit_interval: Duration,
    pub latency_buckets: Vec<Duration>,
    pub ignored_brokers: BTreeSet<i32>,
    pub pod: Option<PodOptions>,
}

impl CanaryPlan {
    pub fn new(typed: &Value) -> Result<Self, Invalid> {
        let spec = CanarySpec::decode(typed).map_err(Invalid)?;
        if spec.cluster.sandbox.is_some() {
            return invalid("cluster.sandbox", "is only for a KafkaTest: give bootstrapServers or strimzi");
        }
        let record_size = spec.record_size.map_or(DEFAULT_RECORD_SIZE, |size| size.0);
        within("recordSize", Some(record_size), RECORD_SIZES)?;
        let CanaryTopicSpec { name, replication_factor, config } = spec.topic;
        if config.get("cleanup.policy").is_some_and(|policy| policy.0 != "delete") {
            return invalid("topic.config", "cleanup.policy must be delete, since a canary's records have no keys");
        }
        let topic = TopicSpec { name, replication_factor, config, ..TopicSpec::default() };
        Ok(Self {
            connection: Connection::new("cluster", &spec.cluster)?,
            prefix: names::prefix(spec.cluster.prefix)?,
            topic: TopicPlan::new(topic, Workload::Append)?,
            interval: time("interval", spec.interval, SECOND, SECOND / 10..=MINUTE)?,
            record_size: record_size as usize,
            late_after: time("lateAfter", spec.late_after, 5 * SECOND, SECOND / 1_000..=60 * MINUTE)?,
            delivery_timeout: time("deliveryTimeout", spec.delivery_timeout, 30 * SECOND, SECOND..=5 * MINUTE)?,
            probe_interval: time("probeInterval", spec.probe_interval, 5 * SECOND, SECOND..=5 * MINUTE)?,
            audit_interval: time("auditInterval", spec.audit_interval, 30 * SECOND, SECOND..=10 * MINUTE)?,
            latency_buckets: latency_buckets(spec.latency_buckets)?,
            ignored_brokers: ignored_brokers(&spec.ignore_brokers)?,
            pod: spec.pod,
        })
    }
}

fn time(
    field: &str,
    asked: Option<HumanDuration>,
    default: Duration,
    allowed: RangeInclusive<Duration>,
) -> Result<Duration, Invalid> {
    within(field, asked, HumanDuration(*allowed.start())..=HumanDuration(*allowed.end()))?;
    Ok(asked.map_or(default, |asked| asked.0))
}

fn latency_buckets(asked: Option<Vec<HumanDuration>>) -> Result<Vec<Duration>, Invalid> {
    let Some(bounds) = asked else { return Ok(DEFAULT_BUCKETS_MS.map(Duration::from_millis).into()) };
    if !(1..=MAX_LATENCY_BUCKETS).contains(&bounds.len()) {
        return invalid("latencyBuckets", format!("must list 1 to {MAX_LATENCY_BUCKETS} times"));
    }
    if let Some([first, second]) = bounds.windows(2).find(|pair| pair[0] >= pair[1]) {
        return invalid("latencyBuckets", format!("must rise, and {second} follows {first}"));
    }
    Ok(bounds.into_iter().map(|bound| bound.0).collect())
}

fn ignored_brokers(ids: &[u32]) -> Result<BTreeSet<i32>, Invalid> {
    if ids.len() > MAX_IGNORED_BROKERS {
        return invalid("ignoreBrokers", format!("must list at most {MAX_IGNORED_BROKERS} ids"));
    }
    within("ignoreBrokers", ids.iter().copied().max(), 0..=i32::MAX as u32)?;
    Ok(ids.iter().map(|&id| id as i32).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(fields: &str) -> Result<CanaryPlan, Invalid> {
        CanaryPlan::new(
            &serde_saphyr::from_str(&format!("{{cluster: {{bootstrapServers: kafka}}, {fields}}}")).unwrap(),
        )
    }

    #[test]
    fn a_bad_field_is_named_with_its_fix() {
        for (fields, message) in [
            ("interval: 10ms", "spec.interval: must be from 100ms to 1m, not 10ms"),
            ("interval: 5", "spec.interval: must be a time above zero with its unit"),
            ("recordSize: 10", "spec.recordSize: must be from 64 to 16384, not 10"),
            ("topic: mine", "spec.topic: invalid type: string \"mine\", expected fields such as {name: NAME}"),
            ("ignoreBrokers: 3", "spec.ignoreBrokers: invalid type: integer `3`, expected a list"),
            ("latencyBuckets: [1s, 1000ms]", "spec.latencyBuckets: must rise, and 1s follows 1s"),
            ("latencyBuckets: []", "spec.latencyBuckets: must list 1 to 30 times"),
            ("ignoreBrokers: [4294967295]", "spec.ignoreBrokers: must be from 0 to 2147483647"),
            ("topic: {config: {cleanup.policy: compact}}", "spec.topic.config: cleanup.policy must be delete"),
            ("topic: {partitions: 3}", "spec.topic.partitions: unknown field"),
            ("load: {rate: 1}", "spec.load: unknown field"),
        ] {
            let Invalid(actual) = plan(fields).unwrap_err();
            assert!(actual.starts_with(message), "{actual}");
        }
        let sandbox = CanaryPlan::new(&serde_json::json!({"cluster": {"sandbox": {}}})).unwrap_err();
        assert!(sandbox.0.starts_with("spec.cluster.sandbox: is only for a KafkaTest"), "{sandbox}");
    }
}
