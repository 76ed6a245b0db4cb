//! What a user asks for. Each doc comment here is that field's `kubectl explain` text and reference entry.

// Clippy takes printer columns of one type for a repeated attribute.
#![allow(clippy::duplicated_attributes)]

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Affinity, Toleration};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Client, ClusterSpec, ConsumerSpec, DisruptionOptions, DisruptionSpec, FaultsSpec, HumanDuration, LoadSpec,
    MAX_DISRUPTIONS, ModelSpec, ProducerSpec, Properties, ReadFromSpec, Scalar, Status, Thresholds, TuneSpec,
};

pub const MAX_PARTITIONS: u32 = 10_000;
pub const MAX_HISTORY: u32 = 100;

/// Fields that say when a test runs, and are no part of what it is.
pub const SCHEDULING_FIELDS: [&str; 4] = ["schedule", "timeZone", "suspend", "historyLimit"];

/// The test to run. A change to anything but `schedule`, `timeZone`, `suspend` and `historyLimit` cancels the run in
/// progress and clears the verdict.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kafkatest.dev",
    version = "v1alpha1",
    kind = "KafkaTest",
    root = "KafkaTest",
    shortname = "kt",
    namespaced,
    status = "Status",
    doc = "Checks that a Kafka cluster keeps every record that it acknowledged, at the speed asked.",
    printcolumn(name = "Type", type_ = "string", json_path = ".spec.type"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Verdict", type_ = "string", json_path = ".status.verdict"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.reason"),
    printcolumn(name = "Records", type_ = "integer", json_path = ".status.records.acked"),
    printcolumn(name = "Lost", type_ = "integer", json_path = ".status.records.lost"),
    printcolumn(name = "Ack-p99-ms", type_ = "number", json_path = ".status.latency.ack.p99Ms"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message", priority = "1")
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Spec {
    /// The kind of test, which sets the defaults of other fields. Every type checks every record. `Integrity`, the
    /// default: 100,000 records of 1 KiB at 20,000 a second. `Load`: a steady rate. `RoundTrip`: a low rate with no
    /// linger. `Stress`: rising rates, to find where the cluster stops keeping up. `Spike`: a burst, and the recovery
    /// from it. `Endurance`: an hour of load, and how its speed drifts. `Volume`: large records, and a backlog to catch
    /// up with. `Capacity`: the highest rate that meets the thresholds. `Tune`: client settings, ranked. `Model`: puts
    /// and deletes on a compacted topic, compared with a map.
    #[serde(default, rename = "type")]
    pub test_type: TestType,
    /// The Kafka cluster to test.
    pub cluster: ClusterSpec,
    /// The topic that the records go to. By default the run creates a topic of its own, and removes it afterwards.
    #[serde(default)]
    pub topic: TopicSpec,
    /// Verifies the records somewhere other than where they are written: behind a mirror, or at the end of a pipeline.
    pub read_from: Option<ReadFromSpec>,
    /// The records to send, and their rate. The load ends at `records` or `duration`, whichever comes first.
    #[serde(default)]
    pub load: LoadSpec,
    /// The Kafka client to use. `Librdkafka` is the one that applications use. `Native` is several times as fast, but
    /// joins no group and has no transactions or faults. `Auto`, the default, chooses Native where the rate is
    /// unlimited or searched for, unless the test needs librdkafka.
    #[serde(default)]
    pub client: Client,
    /// Settings for the producers that send the load.
    #[serde(default)]
    pub producer: ProducerSpec,
    /// Settings for the consumer, which reads the records while the load runs and measures end-to-end latency.
    #[serde(default)]
    pub consumer: ConsumerSpec,
    /// Settings for the audit, which reads the log again after the load and checks every record.
    #[serde(default)]
    pub audit: AuditSpec,
    /// Settings for `type: Model`. In such a test, `load.records` and `load.rate` count operations.
    pub model: Option<ModelSpec>,
    /// The client settings that a test of `type: Tune` tries.
    pub tune: Option<TuneSpec>,
    /// Faults that are injected into the test's own clients, such as a lost response. They need no privileges, and
    /// affect nobody else's traffic. To break brokers, use `disruptions`.
    #[serde(default)]
    pub faults: FaultsSpec,
    /// Steps that disturb the cluster under the load, one after another. Those on pods need an opt-in. By default
    /// the load is 1,000 records a second, and lasts until the cluster has recovered from the last step. A load with
    /// `records` or `stages`, or of a type other than Integrity and Load, runs as specified and must outlast the steps.
    #[serde(default)]
    #[schemars(length(max = MAX_DISRUPTIONS))]
    pub disruptions: Vec<DisruptionSpec>,
    /// Options that apply to all of `disruptions`.
    pub disruption_options: Option<DisruptionOptions>,
    /// The limits that the cluster must meet for the run to pass.
    #[serde(default)]
    pub thresholds: Thresholds,
    /// The longest that the run may take, counted from the runner's start. A run that takes longer is Inconclusive.
    /// Default: three times the planned load, plus ten minutes, or plus an hour with faults, transactions or `type:
    /// Model`.
    pub timeout: Option<HumanDuration>,
    /// A number or a string: any new value runs the test again, and the run's reports show it, so a release's version
    /// is a good value. Quote one such as "3.10", which kubectl would turn into 3.1.
    pub rerun: Option<Scalar>,
    /// When to run, as five cron fields such as `*/10 * * * *`, or `@hourly` and the like. The test then runs only at
    /// those times, and when `rerun` changes.
    #[schemars(length(min = 1, max = 200))]
    pub schedule: Option<String>,
    /// The time zone of `schedule`, such as `Europe/Paris`. Default: UTC.
    #[schemars(length(min = 1, max = 64))]
    pub time_zone: Option<String>,
    /// If true, no new run starts. A run that is in progress continues.
    #[serde(default)]
    pub suspend: bool,
    /// How many finished runs keep their entry in `status.history` and their report, up to 100. Default: 10.
    #[schemars(range(min = 1, max = MAX_HISTORY))]
    pub history_limit: Option<u32>,
    /// Options for the runner's pod. `kafkatest run` has no pod, so it ignores them and says so.
    pub pod: Option<PodOptions>,
}

impl Spec {
    pub fn is_exactly_once(&self) -> bool {
        self.producer.transactions.as_ref().is_some_and(|transactions| transactions.exactly_once)
    }

    /// The error names the field.
    pub fn decode(spec: &Value) -> Result<Self, String> {
        // A template's unset variable would otherwise switch a gate off.
        let steps = spec["disruptions"].as_array().into_iter().flatten().enumerate();
        for (holder, fields) in
            steps.map(|(index, step)| (format!("disruptions[{index}]."), step)).chain([(String::new(), spec)])
        {
            let thresholds = &fields["thresholds"];
            if !thresholds.is_null()
                && let Some(path) = first_blank(thresholds)
            {
                return Err(format!("spec.{holder}thresholds{path}: is blank; give it a value, or remove it"));
            }
        }
        decode_spec(spec)
    }
}

/// The error starts with the field at fault.
pub(super) fn decode_spec<T: serde::de::DeserializeOwned>(spec: &Value) -> Result<T, String> {
    const WHOLE: &str = "a whole number with no sign, quotes or commas, such as 1000";
    serde_path_to_error::deserialize(spec).map_err(|error| {
        let plain =
            [("u64", WHOLE), ("u32", WHOLE), ("f64", "a number"), ("a sequence", "a list in brackets, such as [a, b]")];
        let problem = plain.iter().fold(error.inner().to_string(), |problem, (rust, words)| {
            problem.replace(&format!("expected {rust}"), &format!("expected {words}"))
        });
        // What stands where a reference belongs is probably the credential itself.
        let problem = problem.find("expected a reference").map_or(problem.as_str(), |at| &problem[at..]);
        match error.path().to_string().as_str() {
            "." => format!("spec: {problem}"),
            path => format!("spec.{path}: {problem}"),
        }
    })
}

fn first_blank(value: &Value) -> Option<String> {
    match value {
        Value::Object(fields) => {
            fields.iter().find_map(|(name, field)| Some(format!(".{name}{}", first_blank(field)?)))
        }
        other => other.is_null().then(String::new),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum TestType {
    #[default]
    Integrity,
    Load,
    RoundTrip,
    Stress,
    Spike,
    Endurance,
    Volume,
    Capacity,
    Tune,
    Model,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TopicSpec {
    /// The name of a topic to use. A missing topic is created and kept. An existing topic is never altered or deleted,
    /// and the run stops if it contradicts the other fields of `topic`.
    #[schemars(length(min = 1, max = 249), pattern(r"^[a-zA-Z0-9._-]+$"))]
    pub name: Option<String>,
    /// The number of partitions. Default: enough for every broker to lead two, and for each consumer of each worker to
    /// have one.
    #[schemars(range(min = 1, max = MAX_PARTITIONS))]
    pub partitions: Option<u32>,
    /// The number of replicas of each partition. Default: 3, or the number of brokers if that is less.
    #[schemars(range(min = 1, max = 32767))]
    pub replication_factor: Option<u32>,
    /// If true, the test writes to the named topic even though its newest records are not a test's. That topic's
    /// consumers will receive the test's records.
    #[serde(default)]
    pub allow_foreign_records: bool,
    /// Kafka topic settings, such as `min.insync.replicas`. Other settings take the cluster's defaults, except that the
    /// run's own topic has `cleanup.policy: delete` and keeps up to 8 GiB of records for a week. A Model test's topic is
    /// compacted, and rolls a segment each second. The run goes on without a default that the cluster refuses.
    #[serde(default)]
    #[schemars(extend("maxProperties" = 64))]
    pub config: Properties,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "fields such as {replicas: Leader}")]
pub struct AuditSpec {
    /// The replicas that the audit reads. `All` reads the leader and then each in-sync follower, which must serve the
    /// same records. `Leader` reads only the leader. Default: All, except for Stress, Capacity and Tune.
    pub replicas: Option<AuditedReplicas>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum AuditedReplicas {
    All,
    Leader,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodOptions {
    /// The CPU and memory of the runner's container. This replaces the default, which requests 100m of CPU and 128Mi of
    /// memory, and limits memory to 512Mi, or more with large records or many clients. Each node of a sandbox adds 200m
    /// and 384Mi to the requests, and 640Mi to the limit.
    pub resources: Option<Resources>,
    /// The labels that the runner's node must have, as in a pod's spec.
    pub node_selector: Option<BTreeMap<String, String>>,
    /// The taints that the runner's pod tolerates, as in a pod's spec.
    pub tolerations: Option<Vec<Toleration>>,
    /// The scheduling constraints of the runner's pod, as in a pod's spec.
    pub affinity: Option<Affinity>,
    /// More labels for the runner's pod.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// More annotations for the runner's pod.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    /// The service account of the runner's pod. It must match the install's `allowedServiceAccounts`. Its token is
    /// never mounted.
    #[schemars(length(min = 1, max = 253))]
    pub service_account_name: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resources {
    /// The resources that the runner's container requests, such as `cpu: 2`.
    #[serde(default)]
    pub requests: Properties,
    /// The most resources that the runner's container may use, such as `memory: 1Gi`.
    #[serde(default)]
    pub limits: Properties,
}
