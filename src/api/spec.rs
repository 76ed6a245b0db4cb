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
    ClusterSpec, DisruptionOptions, DisruptionSpec, FaultsSpec, HumanDuration, LoadSpec, MAX_DISRUPTIONS, ModelSpec,
    ReadFromSpec, RegressionSpec, Scalar, Status, TuneSpec, properties,
};

pub const MAX_PARTITIONS: u32 = 10_000;
pub const MAX_PRODUCERS: u32 = 16;
pub const MAX_GROUPS: u32 = 8;
pub const MAX_HISTORY: u32 = 100;
pub const MAX_CONSUMERS: u32 = 32;
pub const MAX_TRANSACTION_RECORDS: u64 = 100_000;
pub const MAX_ABORT_PERCENT: u64 = 90;

pub type Properties = BTreeMap<String, Scalar>;

/// Fields that say when a test runs, and are no part of what it is.
pub const SCHEDULING_FIELDS: [&str; 4] = ["schedule", "timeZone", "suspend", "historyLimit"];

/// The test. A change to anything but `schedule`, `timeZone`, `suspend` and `historyLimit` cancels the run in progress
/// and clears the verdict.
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
    printcolumn(name = "P99-ms", type_ = "number", json_path = ".status.latency.ack.p99Ms"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message", priority = "1")
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self.type in ['Stress', 'Capacity', 'Spike'] \
             || !has(self.thresholds) || !has(self.thresholds.minThroughput) || !has(self.load) || !has(self.load.rate) \
             || type(self.load.rate) != int || self.thresholds.minThroughput < self.load.rate",
    "message": "thresholds.minThroughput must be below load.rate, which is the most that the run will send",
}, {
    "rule": "!has(self.model) || self.type == 'Model'",
    "message": "model has no effect without type: Model",
}, {
    "rule": "!has(self.tune) || self.type == 'Tune'",
    "message": "tune has no effect without type: Tune",
}, {
    "rule": "!has(self.timeZone) || has(self.schedule)",
    "message": "timeZone has no effect without schedule",
}]))]
pub struct Spec {
    /// A preset of defaults. Every type checks every record. `Integrity`: 100,000 records of 1 KiB at 20,000 a second.
    /// `Load`: a steady rate. `RoundTrip`: a low rate with no linger. `Stress`: rising rates, to find the knee. `Spike`:
    /// a burst, and the recovery from it. `Endurance`: an hour, and its drift. `Volume`: large records, and a backlog
    /// to catch up with. `Capacity`: the highest rate that holds the thresholds. `Tune`: settings, ranked. `Model`:
    /// puts and deletes on a compacted topic, compared with a map.
    #[serde(default, rename = "type")]
    pub test_type: TestType,
    /// The Kafka cluster to test.
    pub cluster: ClusterSpec,
    /// Where the records go. By default, a fresh topic of the run's own, which it removes.
    #[serde(default)]
    pub topic: TopicSpec,
    /// Verify the records somewhere else than they are written: behind a mirror, or at the end of a pipeline.
    pub read_from: Option<ReadFromSpec>,
    /// What to send. The load ends at `records` or `duration`, whichever comes first.
    #[serde(default)]
    pub load: LoadSpec,
    /// `Librdkafka`, which applications use; `Native`, which is several times as fast and joins no group and has no transactions or
    /// faults; or `Auto`, the default: Native where the rate is unlimited or searched for, unless the test needs more.
    #[serde(default)]
    pub client: Client,
    /// How to send it.
    #[serde(default)]
    pub producer: ProducerSpec,
    /// The live read, which runs beside the load and gives end-to-end latency.
    #[serde(default)]
    pub consumer: ConsumerSpec,
    /// The second read, which checks every record after the load.
    #[serde(default)]
    pub audit: AuditSpec,
    /// For `type: Model`, whose `load.records` and `load.rate` count operations.
    pub model: Option<ModelSpec>,
    /// For `type: Tune`: the settings to try.
    pub tune: Option<TuneSpec>,
    /// Faults on the client's side of the wire. They need no privileges, and touch nobody else's traffic.
    #[serde(default)]
    pub faults: FaultsSpec,
    /// Break the cluster under the load, one step after another. An administrator must have allowed it. The load, 1,000
    /// records a second by default, lasts until the last step has recovered.
    #[serde(default)]
    #[schemars(length(max = MAX_DISRUPTIONS))]
    pub disruptions: Vec<DisruptionSpec>,
    /// For all of those steps.
    pub disruption_options: Option<DisruptionOptions>,
    /// What the cluster must achieve.
    #[serde(default)]
    pub thresholds: Thresholds,
    /// The longest that the run may take, counted from the runner's start. Past it the run is Inconclusive.
    /// Default: three times the planned load, plus ten minutes, or plus an hour with faults, transactions or a model.
    pub timeout: Option<HumanDuration>,
    /// Exists only to be changed, which runs the test again. A release's version fits well.
    pub rerun: Option<Scalar>,
    /// When to run, as five cron fields such as `*/10 * * * *`, or `@hourly` and the like. The test then runs only at
    /// those times, and when `rerun` changes.
    #[schemars(length(min = 1, max = 200))]
    pub schedule: Option<String>,
    /// The schedule's zone, such as `Europe/Paris`. Default: UTC.
    #[schemars(length(min = 1, max = 64))]
    pub time_zone: Option<String>,
    /// Start no new run. One that is in progress goes on.
    #[serde(default)]
    pub suspend: bool,
    /// How many finished runs keep their entry in `status.history` and their report, up to 100. Default: 10.
    #[schemars(range(min = 1, max = MAX_HISTORY))]
    pub history_limit: Option<u32>,
    /// Options for the runner's pod. `kafkatest run` has no pod, and says that it leaves them out.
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
            if let Some(path) = Some(&fields["thresholds"]).filter(|it| !it.is_null()).and_then(first_blank) {
                return Err(format!("spec.{holder}thresholds{path}: is blank; give it a value, or remove it"));
            }
        }
        const WHOLE: &str = "a whole number with no sign, quotes or commas, such as 1000";
        serde_path_to_error::deserialize(spec).map_err(|error| {
            let plain = [("u64", WHOLE), ("u32", WHOLE), ("f64", "a number")];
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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Client {
    #[default]
    Auto,
    Librdkafka,
    Native,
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
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.name) || !has(self.allowForeignRecords) || !self.allowForeignRecords",
    "message": "allowForeignRecords has no effect on the run's own topic: set topic.name, or remove it",
}]))]
pub struct TopicSpec {
    /// A topic to use. If it is missing it is created, and kept. If it exists it is never altered or deleted, and
    /// the run stops if it contradicts the other fields here.
    #[schemars(length(min = 1, max = 249), pattern(r"^[a-zA-Z0-9._-]+$"))]
    pub name: Option<String>,
    /// Default: enough for every broker to lead two, and for each consumer of each worker to have one.
    #[schemars(range(min = 1, max = MAX_PARTITIONS))]
    pub partitions: Option<u32>,
    /// Default: 3, or the number of brokers if that is less.
    #[schemars(range(min = 1, max = 32767))]
    pub replication_factor: Option<u32>,
    /// Write to the named topic even though its newest records are not a test's. Its consumers will receive ours.
    #[serde(default)]
    pub allow_foreign_records: bool,
    /// Kafka topic settings, such as `min.insync.replicas`. Others are the cluster's defaults, except that the run's
    /// own topic has `cleanup.policy: delete` and keeps records until a week past the run's timeout, and no more
    /// than 8 GiB of them. A Model test's is compacted, and rolls a segment each second.
    #[serde(default)]
    #[schemars(extend("maxProperties" = 64))]
    pub config: Properties,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [properties::rule(properties::PRODUCER)]))]
pub struct ProducerSpec {
    /// Producers in each worker, which share its rate. Default: 1, or with the Native client one for every two cores.
    #[schemars(range(min = 1, max = MAX_PRODUCERS))]
    pub count: Option<u32>,
    /// Client properties from the list of those allowed, by their librdkafka or Java names. Default: `acks: all`,
    /// idempotent.
    #[serde(default)]
    pub config: Properties,
    /// Send in transactions, under an id of the run's own. A record is acknowledged when its commit is. The default
    /// rate is then at most 20 transactions a second.
    pub transactions: Option<TransactionsSpec>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "fields such as {records: 100}, or {} for the defaults"
)]
pub struct TransactionsSpec {
    /// Records in each, up to 100,000, spread over up to three partitions. Default: 100.
    #[schemars(range(min = 1, max = MAX_TRANSACTION_RECORDS))]
    pub records: Option<u64>,
    /// The share that is aborted on purpose, up to 90, and must never be read. Default: 0.
    #[schemars(range(max = MAX_ABORT_PERCENT))]
    pub abort_percent: Option<u64>,
    /// Write to an input topic of the run's own, and have a processor consume it, transform it and produce it to
    /// `topic`, with its offsets in each transaction. The output must hold each input exactly once.
    #[serde(default)]
    pub exactly_once: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [properties::rule(properties::CONSUMER)]))]
pub struct ConsumerSpec {
    /// A consumer group to use and keep; it resumes from its committed offsets. One that an application uses is
    /// refused. Default: a group of the run's own, which it removes.
    #[schemars(length(min = 1, max = 249))]
    pub group: Option<String>,
    /// Read by assignment, in no group, so that no right on a group is needed.
    #[serde(default)]
    pub assign: bool,
    /// Groups that each read every record. All but the first are the run's own. Default: 1.
    #[schemars(range(min = 1, max = MAX_GROUPS))]
    pub groups: Option<u32>,
    /// Members of each group in each worker, no more than the worker has partitions. Default: as for producers.
    #[schemars(range(min = 1, max = MAX_CONSUMERS))]
    pub count: Option<u32>,
    /// Client properties from the list of those allowed, by their librdkafka or Java names.
    #[serde(default)]
    pub config: Properties,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "fields such as {replicas: Leader}")]
pub struct AuditSpec {
    /// `All` reads the leader and then each in-sync follower, which must serve the same records. `Leader` reads only
    /// the leader. Default: All, except for Stress, Capacity and Tune.
    pub replicas: Option<AuditedReplicas>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum AuditedReplicas {
    All,
    Leader,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Thresholds {
    /// Acknowledged records a second, from the first due time to the last acknowledgement. It must be below the rate.
    /// For Capacity and Stress it is the least rate that the search must find.
    #[schemars(range(min = 1))]
    pub min_throughput: Option<u64>,
    /// From the time that a record was due to be sent until its acknowledgement.
    pub max_ack_latency: Option<LatencyLimits>,
    /// From the time that a record was due to be sent until the live read received it.
    pub max_end_to_end_latency: Option<LatencyLimits>,
    /// The longest time that any partition, with records due, acknowledged or delivered nothing.
    pub max_stall: Option<HumanDuration>,
    /// Fail a run that is slower than earlier ones of the same workload. `{}` takes the defaults.
    pub regression: Option<RegressionSpec>,
    /// Records that may be missing although they were acknowledged, or read by the consumer. Default: 0.
    pub max_lost: Option<u64>,
    /// Extra copies of records that the log may hold. Default: 0.
    pub max_duplicated: Option<u64>,
    /// Records that may lie after one that was sent later. Default: 0.
    pub max_reordered: Option<u64>,
    /// Records that may be damaged. Default: 0.
    pub max_corrupted: Option<u64>,
    /// Sends that may end without an acknowledgement, not counting those that the test's own faults cut. Past this
    /// the load stops. In a search they only mean that the rate did not hold. Default: 0.
    pub max_unacknowledged: Option<u64>,
    /// Brokers that may be down before the load and after the audit. A broker is down if it holds a replica and is
    /// absent, or is out of sync for the run's topic. Default: 0.
    pub max_brokers_down: Option<u32>,
    /// Brokers that must be up before the load and after the audit.
    #[schemars(range(min = 1))]
    pub min_brokers: Option<u32>,
}

impl Thresholds {
    /// How many limits on speed are set.
    pub fn speed_limits(&self) -> usize {
        let latencies =
            self.max_ack_latency.iter().chain(&self.max_end_to_end_latency).flat_map(LatencyLimits::quantiles);
        latencies.count() + self.min_throughput.iter().len() + self.max_stall.iter().len()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "percentiles and their limits, such as {p99: 100ms}")]
#[schemars(extend("minProperties" = 1))]
pub struct LatencyLimits {
    /// The median.
    pub p50: Option<HumanDuration>,
    /// The 95th percentile.
    pub p95: Option<HumanDuration>,
    /// The 99th percentile.
    pub p99: Option<HumanDuration>,
    /// The 99.9th percentile.
    pub p999: Option<HumanDuration>,
    /// The slowest record.
    pub max: Option<HumanDuration>,
}

impl LatencyLimits {
    /// The name, quantile and limit of each that is set.
    pub fn quantiles(&self) -> impl Iterator<Item = (&'static str, f64, HumanDuration)> {
        let Self { p50, p95, p99, p999, max } = *self;
        [("p50", 0.5, p50), ("p95", 0.95, p95), ("p99", 0.99, p99), ("p999", 0.999, p999), ("max", 1.0, max)]
            .into_iter()
            .filter_map(|(name, quantile, limit)| Some((name, quantile, limit?)))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodOptions {
    /// Replaces the default, which requests 100m of CPU and 128Mi of memory, and limits memory to 512Mi, or more with
    /// large records or many clients.
    pub resources: Option<Resources>,
    /// As in a pod.
    pub node_selector: Option<BTreeMap<String, String>>,
    /// As in a pod.
    pub tolerations: Option<Vec<Toleration>>,
    /// As in a pod.
    pub affinity: Option<Affinity>,
    /// More labels for the pod.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// More annotations for the pod.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    /// Must match the install's `allowedServiceAccounts`. Its token is never mounted.
    #[schemars(length(min = 1, max = 253))]
    pub service_account_name: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resources {
    /// As in a container.
    #[serde(default)]
    pub requests: Properties,
    /// As in a container.
    #[serde(default)]
    pub limits: Properties,
}
