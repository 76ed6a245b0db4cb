//! Which client a plan runs on.

use super::{Invalid, Plan, invalid};
use crate::api::{Client, Coordinator, DisruptionSpec, MAX_PRODUCERS, Spec, TestType, properties};

pub const NATIVE_PROPERTIES: &[&str] = &[
    "acks",
    "batch.num.messages",
    "batch.size",
    "buffer.memory",
    "client.id",
    "compression.type",
    "delivery.timeout.ms",
    "enable.idempotence",
    "fetch.max.bytes",
    "fetch.min.bytes",
    "fetch.wait.max.ms",
    "isolation.level",
    "linger.ms",
    "max.in.flight.requests.per.connection",
    "max.partition.fetch.bytes",
    "message.max.bytes",
    "queue.buffering.max.kbytes",
    "request.timeout.ms",
    "retries",
];

#[derive(Clone, Debug)]
pub struct ClientChoice {
    /// Never `Auto`.
    pub kind: Client,
    /// The field that kept `Auto` from the Native client.
    pub kept_by: Option<String>,
    /// Whether the numbers of producers, and of consumers, follow the cores.
    follows_cores: [bool; 2],
}

impl ClientChoice {
    pub(super) fn new(spec: &Spec, seeks_limit: bool) -> Result<Self, Invalid> {
        let (kind, kept_by) = match (spec.client, beyond_native(spec)) {
            (Client::Native, Some(field)) => {
                return invalid(
                    &field,
                    "the Native client does not have this: remove it, or set spec.client to Librdkafka",
                );
            }
            (Client::Auto, Some(field)) => (Client::Librdkafka, Some(field)),
            (Client::Auto, None) if seeks_limit => (Client::Native, None),
            (Client::Auto, None) => (Client::Librdkafka, Some("load.rate".into())),
            (asked, _) => (asked, None),
        };
        let follows_cores =
            [spec.producer.count, spec.consumer.count].map(|count| count.is_none() && kind == Client::Native);
        Ok(Self { kind, kept_by, follows_cores })
    }
}

/// The first field that only librdkafka has.
fn beyond_native(spec: &Spec) -> Option<String> {
    let (faults, tune) = (&spec.faults, spec.tune.clone().unwrap_or_default());
    let features = [
        (spec.test_type == TestType::Model, "type"),
        (spec.producer.transactions.is_some(), "producer.transactions"),
        (spec.consumer.group.is_some(), "consumer.group"),
        (*faults != Default::default(), "faults"),
        (spec.disruptions.iter().any(targets_group_coordinator), "disruptions[].target.coordinator"),
    ];
    let lists = [
        ("producer.config", spec.producer.config.keys().collect::<Vec<_>>(), properties::PRODUCER),
        ("tune.producer", tune.producer.keys().collect(), properties::PRODUCER),
        ("consumer.config", spec.consumer.config.keys().collect(), properties::CONSUMER),
        ("tune.consumer", tune.consumer.keys().collect(), properties::CONSUMER),
    ];
    let property = lists.into_iter().find_map(|(field, keys, own)| {
        let is_native = |key: &&String| {
            properties::allowed(own)
                .any(|it| NATIVE_PROPERTIES.contains(&it.name) && it.names().any(|name| name == *key))
        };
        keys.into_iter().find(|key| !is_native(key)).map(|key| format!("{field}[{key}]"))
    });
    features.into_iter().find(|(is_used, _)| *is_used).map(|(_, field)| field.to_owned()).or(property)
}

fn targets_group_coordinator(disruption: &DisruptionSpec) -> bool {
    disruption.target.as_ref().is_some_and(|target| target.coordinator == Some(Coordinator::Group))
}

impl Plan {
    /// Half of the cores write, and half read.
    pub fn on_cores(mut self, cores: usize, partitions: usize) -> Self {
        let (half, [producers, consumers]) = ((cores as u32 / 2).clamp(1, MAX_PRODUCERS), self.client.follows_cores);
        if producers {
            self.producer.count = half;
        }
        if consumers {
            self.consumer.count = (half / self.consumer.groups).min(partitions as u32).max(1);
        }
        self
    }
}
