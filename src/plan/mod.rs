//! A spec and its preset become a plan: every default filled in, every field checked. Pure.
//!
//! The schema refuses what it can at `kubectl apply`; all of that is checked here too, for `kafkatest run`.

mod clients;
mod load;
pub mod names;
#[cfg(test)]
pub(crate) mod tests;

use std::{collections::BTreeMap, fmt::Display, ops::RangeInclusive, time::Duration};

pub use clients::{Acks, ClientProperties, ConsumerPlan, Isolation, ProducerPlan};
pub use load::LoadPlan;
use serde_json::Value;

use crate::api::{MAX_PARTITIONS, PodOptions, Span, Spec, Thresholds, TopicSpec, text::count};

const MAX_TIMEOUT: Duration = Duration::from_secs(100 * 24 * 3600);

/// A spec that cannot run. The text starts with the field, and says the cure.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

fn invalid<T>(field: &str, problem: impl Display) -> Result<T, Invalid> {
    Err(Invalid(format!("spec.{field}: {problem}")))
}

fn within<T: PartialOrd + Display>(field: &str, value: Option<T>, range: RangeInclusive<T>) -> Result<(), Invalid> {
    match value {
        Some(value) if !range.contains(&value) => {
            invalid(field, format!("must be from {} to {}, not {value}", range.start(), range.end()))
        }
        _ => Ok(()),
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// `host:port`, with commas between.
    pub bootstrap_servers: String,
    pub topic: TopicPlan,
    pub load: LoadPlan,
    pub producer: ProducerPlan,
    pub consumer: ConsumerPlan,
    pub thresholds: Thresholds,
    pub timeout: Duration,
    pub pod: Option<PodOptions>,
}

/// What is `None` here depends on the cluster.
#[derive(Clone, Debug)]
pub struct TopicPlan {
    pub name: Option<String>,
    pub partitions: Option<u32>,
    pub replication_factor: Option<u32>,
    pub allow_foreign_records: bool,
    pub config: BTreeMap<String, String>,
}

impl Plan {
    pub fn new(spec: &Value) -> Result<Self, Invalid> {
        let spec = Spec::decode(spec).map_err(Invalid)?;
        let load = LoadPlan::new(spec.test_type, &spec.load)?;
        let topic = TopicPlan::new(spec.topic)?;
        check_thresholds(&spec.thresholds, &load)?;
        spec.pod.as_ref().map(check_pod).transpose()?;
        Ok(Self {
            bootstrap_servers: bootstrap_servers(&spec.cluster.bootstrap_servers)?,
            producer: ProducerPlan::new(&spec.producer, &load)?,
            consumer: ConsumerPlan::new(&spec.consumer, &topic)?,
            timeout: timeout(spec.timeout, &load)?,
            thresholds: spec.thresholds,
            pod: spec.pod,
            topic,
            load,
        })
    }
}

impl TopicPlan {
    fn new(topic: TopicSpec) -> Result<Self, Invalid> {
        within("topic.partitions", topic.partitions, 1..=MAX_PARTITIONS)?;
        within("topic.replicationFactor", topic.replication_factor, 1..=32_767)?;
        match &topic.name {
            Some(name) => names::check_topic(name).or_else(|problem| invalid("topic.name", problem))?,
            None if topic.allow_foreign_records => {
                return invalid(
                    "topic.allowForeignRecords",
                    "has no effect without topic.name: set that, or remove it",
                );
            }
            None => {}
        }
        let config: BTreeMap<_, _> = topic.config.into_iter().map(|(key, value)| (key, value.0)).collect();
        if config.iter().any(|(key, value)| key.contains('\0') || value.contains('\0')) {
            return invalid("topic.config", "must not hold a NUL character");
        }
        if config.get("cleanup.policy").is_some_and(|policy| policy.contains("compact")) {
            return invalid("topic.config", "cleanup.policy must be delete: compaction removes records on purpose");
        }
        let TopicSpec { name, partitions, replication_factor, allow_foreign_records, .. } = topic;
        Ok(Self { name, partitions, replication_factor, allow_foreign_records, config })
    }
}

fn bootstrap_servers(typed: &str) -> Result<String, Invalid> {
    const FIELD: &str = "cluster.bootstrapServers";
    let server = |typed: &str| {
        let address = match typed.split_once("://") {
            Some((scheme, address)) if scheme.eq_ignore_ascii_case("plaintext") => address,
            Some((scheme, _)) => return invalid(FIELD, format!("only PLAINTEXT listeners work, not {scheme:?}")),
            None => typed,
        };
        let (host, port) = address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, "9092"));
        let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
        let is_ipv6 = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let is_ipv6 = is_ipv6.is_some_and(|host| host.parse::<std::net::Ipv6Addr>().is_ok());
        match port.parse::<u16>() {
            Ok(port @ 1..) if is_name || is_ipv6 => Ok(format!("{host}:{port}")),
            _ => invalid(FIELD, format!("{typed:?} is not a host:port, such as kafka:9092")),
        }
    };
    let servers = typed.split(|c: char| c == ',' || c.is_whitespace()).filter(|server| !server.is_empty());
    match servers.map(server).collect::<Result<Vec<_>, _>>()? {
        servers if servers.is_empty() => invalid(FIELD, "needs at least one host:port, such as kafka:9092"),
        servers => Ok(servers.join(",")),
    }
}

fn check_thresholds(thresholds: &Thresholds, load: &LoadPlan) -> Result<(), Invalid> {
    within("thresholds.minThroughput", thresholds.min_throughput, 1..=u64::MAX)?;
    if let Some((least, rate)) = thresholds.min_throughput.zip(load.rate)
        && least >= rate
    {
        let problem = format!("must be below the {} records a second that the run sends: raise load.rate", count(rate));
        return invalid("thresholds.minThroughput", problem);
    }
    let latencies =
        [("maxAckLatency", &thresholds.max_ack_latency), ("maxEndToEndLatency", &thresholds.max_end_to_end_latency)];
    for (field, limits) in latencies {
        if limits.as_ref().is_some_and(|limits| limits.quantiles().next().is_none()) {
            return invalid(&format!("thresholds.{field}"), "needs at least one of p50, p95, p99, p999 and max");
        }
    }
    Ok(())
}

/// The operator and the Job controller find and steer a pod by these keys.
fn check_pod(pod: &PodOptions) -> Result<(), Invalid> {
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

fn timeout(asked: Option<Span>, load: &LoadPlan) -> Result<Duration, Invalid> {
    let Some(Span(asked)) = asked else {
        return Ok((load.slowest_length().min(MAX_TIMEOUT) * 3 + Duration::from_secs(600)).min(MAX_TIMEOUT));
    };
    match load.length() {
        _ if asked > MAX_TIMEOUT => invalid("timeout", "must be at most 100 days"),
        Some(length) if asked <= length => {
            invalid("timeout", format!("must be longer than the load, which takes {}", Span(length)))
        }
        _ => Ok(asked),
    }
}
