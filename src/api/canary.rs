//! What a user asks of a canary, and what a canary reports. Each doc comment on the spec is that field's
//! `kubectl explain` text and reference entry.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::{Bytes, Cause, ClusterSpec, HumanDuration, PodOptions, Properties, Violation, spec::decode_spec};

/// The port on which a canary's pod serves `/metrics` and `/healthz`.
pub const CANARY_PORT: u16 = 8080;
pub const MAX_LATENCY_BUCKETS: usize = 30;
pub const MAX_IGNORED_BROKERS: usize = 1_000;
/// How many violations a [`CanaryState`] lists.
pub const MAX_CANARY_VIOLATIONS: usize = 16;

/// The cluster to watch, and how closely. A change restarts the canary.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CanarySpec {
    /// The Kafka cluster to watch, with the same fields as in a KafkaTest, except for `sandbox`.
    pub cluster: ClusterSpec,
    /// The topic that the records go to. By default the canary keeps a topic of its own, with a partition led by each
    /// broker, and replaces it when brokers come and go.
    #[serde(default)]
    pub topic: CanaryTopicSpec,
    /// The time between two records to each partition, from 100ms to 1m. Default: 1s.
    pub interval: Option<HumanDuration>,
    /// A number or a string: the bytes of each record's value, from 64 to 16Ki. Default: 100.
    pub record_size: Option<Bytes>,
    /// A record that is read later than this after it was sent counts as late. Default: 5s.
    pub late_after: Option<HumanDuration>,
    /// A send that has no acknowledgement after this long counts as failed, from 1s to 5m. Default: 30s.
    pub delivery_timeout: Option<HumanDuration>,
    /// The time between two probes of each broker, each with a new connection and login, from 1s to 5m. Default: 5s.
    pub probe_interval: Option<HumanDuration>,
    /// The time between two audits, which read the newest records again and prove any loss, from 1s to 10m. Default:
    /// 30s.
    pub audit_interval: Option<HumanDuration>,
    /// The upper bounds of the latency histograms' buckets, rising, such as `[10ms, 100ms, 1s]`. Default: 2ms, 5ms,
    /// 10ms, 25ms, 50ms, 100ms, 250ms, 500ms, 1s, 2.5s, 10s and 30s.
    #[schemars(length(min = 1, max = MAX_LATENCY_BUCKETS))]
    pub latency_buckets: Option<Vec<HumanDuration>>,
    /// The ids of brokers that the canary neither watches nor places replicas on, such as one that is being removed.
    #[serde(default)]
    #[schemars(length(max = MAX_IGNORED_BROKERS))]
    pub ignore_brokers: Vec<u32>,
    /// Settings for the canary's pod. `kafkatest canary` ignores them.
    pub pod: Option<PodOptions>,
}

impl CanarySpec {
    /// The error starts with the field at fault.
    pub fn decode(spec: &Value) -> Result<Self, String> {
        decode_spec(spec)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "fields such as {name: NAME}")]
pub struct CanaryTopicSpec {
    /// The name of a topic to use, where the canary may not manage one. A missing topic is created and kept. An
    /// existing topic is never altered or deleted, so only the brokers that lead its partitions get writes. The name may
    /// not start with two underscores.
    #[schemars(length(min = 1, max = 249), pattern(r"^[a-zA-Z0-9._-]+$"))]
    pub name: Option<String>,
    /// The number of replicas of each partition of a topic that the canary creates. Default: 3, or the number of
    /// brokers if that is less.
    #[schemars(range(min = 1, max = 32767))]
    pub replication_factor: Option<u32>,
    /// Kafka topic settings for a topic that the canary creates, such as `min.insync.replicas`. Other settings take the
    /// cluster's defaults, except that the topic has `cleanup.policy: delete` and keeps records for six hours.
    #[serde(default)]
    #[schemars(extend("maxProperties" = 64))]
    pub config: Properties,
}

/// Everything that a canary's pod needs to know. It travels in [`super::ASSIGNMENT_VARIABLE`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CanaryAssignment {
    pub name: String,
    /// Differs between canaries, and stays the same across restarts, so that a canary finds its topic again.
    pub uid: String,
    /// With any `cluster.strimzi` resolved.
    pub spec: Value,
}

/// What a canary's process knows now. It has no figure that moves while Kafka is steady.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CanaryState {
    pub topic: Option<String>,
    /// The brokers that are watched, up or down.
    pub brokers: Vec<i32>,
    pub down_brokers: Vec<DownBroker>,
    /// The partitions that have stopped acknowledging writes.
    pub unavailable_partitions: Vec<i32>,
    /// Why the canary cannot reach Kafka, write, read or audit.
    pub problem: Option<Cause>,
    /// Whether the process has written a record and read it back.
    pub has_started: bool,
    /// The latest that this process has found, the oldest first.
    pub violations: Vec<CanaryViolation>,
    /// How many violations this process has found, including those that are no longer listed.
    pub violation_count: u64,
    /// How many records this process has proved to be lost.
    pub lost_records: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DownBroker {
    /// The broker's id.
    pub id: i32,
    /// How the broker failed first.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CanaryViolation {
    /// When the audit proved the violation, by the canary's clock.
    pub found_at: Timestamp,
    /// The topic that holds the evidence.
    pub topic: String,
    #[serde(flatten)]
    pub violation: Violation,
}
