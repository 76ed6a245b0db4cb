//! The KafkaCanary resource and its status. Each doc comment on the status is that field's `kubectl explain` text and
//! reference entry.

// Clippy takes printer columns of one type for a repeated attribute.
#![allow(clippy::duplicated_attributes)]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{CanarySpec, CanaryViolation, DownBroker};

/// On a KafkaCanary, with the number of a violation in its status: that violation and the earlier ones have been seen.
pub const ACKNOWLEDGE_ANNOTATION: &str = "kafkatest.dev/acknowledge";

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kafkatest.dev",
    version = "v1alpha1",
    kind = "KafkaCanary",
    root = "KafkaCanary",
    plural = "kafkacanaries",
    shortname = "kcanary",
    namespaced,
    status = "CanaryStatus",
    doc = "Watches every broker of a Kafka cluster all the time, and proves any loss of its own records.",
    printcolumn(name = "Ready", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].status"#),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.reason"),
    printcolumn(name = "Brokers", type_ = "string", json_path = ".status.brokersUp"),
    printcolumn(name = "Violations", type_ = "integer", json_path = ".status.unacknowledgedViolations"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message", priority = "1")
)]
#[serde(transparent)]
pub struct CanaryResourceSpec(pub CanarySpec);

/// What the canary sees now, and the violations that nobody has acknowledged. It does not change while Kafka is steady.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CanaryStatus {
    /// The generation that this status describes; -1 until the operator has seen the canary.
    pub observed_generation: i64,
    /// `Healthy`, or in one word why the canary is not Ready.
    pub reason: Option<String>,
    /// A readable explanation of `reason`.
    pub message: Option<String>,
    /// The topic that the canary writes to.
    pub topic: Option<String>,
    /// How many of the watched brokers are up, such as `2/3`. Absent while that is not known.
    pub brokers_up: Option<String>,
    /// The first 100 of the brokers that are down.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub down_brokers: Vec<DownBroker>,
    /// The first 100 of the partitions that have stopped acknowledging writes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unavailable_partitions: Vec<i32>,
    /// The newest 16 of the violations that nobody has acknowledged, the oldest first. Each has its `number`, `foundAt`
    /// and `topic`, and the fields of a test's violation.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<NumberedViolation>,
    /// How many violations nobody has acknowledged, including those that are no longer listed.
    pub unacknowledged_violations: Option<u32>,
    /// The number of the newest violation, acknowledged or not.
    pub last_violation: Option<u64>,
    /// Fingerprints of the latest violations, so that none is copied from a pod's log twice.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copied_violations: Vec<String>,
    /// `Ready`, `Reconciling` and `Stalled` follow kstatus. `Available` says whether Kafka works now, whatever the
    /// violations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The canary's Deployment.
    pub deployment: Option<String>,
    /// A hash of the Deployment as the operator last wrote it, by which the operator notices an edit.
    pub deployment_hash: Option<String>,
    /// The canary's pod.
    pub pod: Option<String>,
    /// How often the container of that pod has restarted.
    pub restarts: Option<i32>,
    /// The connection settings that Strimzi's resources last gave, which hold while those resources are not Ready.
    pub connection: Option<ResolvedCluster>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NumberedViolation {
    /// The value for the annotation `kafkatest.dev/acknowledge`. A later violation has a higher number.
    pub number: u64,
    #[serde(flatten)]
    pub found: CanaryViolation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResolvedCluster {
    /// A hash of the `spec.cluster` that was resolved.
    pub spec_hash: String,
    /// The settings, as JSON. They hold no credentials.
    pub cluster: String,
}
