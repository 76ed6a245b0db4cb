//! The status of a KafkaTest. Phase, verdict and conditions change only together, through the methods here.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    Baseline, Cause, Figures, Latencies, Leftover, Outcome, Reason, Records, Scalar, Throughput, Verdict, text,
};

/// The latest run, and the verdict of the latest that has finished for this spec.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    /// The generation that this status describes; -1 until the operator has seen the test.
    pub observed_generation: i64,
    /// The phase of the latest run: `Pending`, `Running` or `Finished`.
    pub phase: Option<Phase>,
    /// `Passed`, `Failed` or `Inconclusive`. Absent until a run of this spec has finished.
    pub verdict: Option<Verdict>,
    /// The reason for the verdict, or what the run is doing or waiting for.
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,
    /// A readable explanation of `reason`.
    pub message: Option<String>,
    /// The latest run.
    pub run: Option<Run>,
    #[serde(flatten)]
    pub figures: Figures,
    /// This test's topics and consumer groups that are still in Kafka.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leftovers: Vec<Leftover>,
    /// `Ready`, `Reconciling` and `Stalled` follow kstatus. `Finished` is true once there is a verdict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// When the next run is due.
    #[serde(rename = "agenda")]
    pub scheduling: Option<ScheduleStatus>,
    /// When a run last passed.
    pub last_passed_at: Option<Timestamp>,
    /// Failed runs since the last pass.
    pub consecutive_failures: Option<u32>,
    /// Inconclusive runs since the last run that passed or failed.
    pub consecutive_inconclusive: Option<u32>,
    /// The earlier results that `thresholds.regression` compares a run with.
    pub baseline: Option<Baseline>,
    /// The last `historyLimit` finished runs, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<PastRun>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ScheduleStatus {
    /// A hash of the spec without its scheduling fields. When it changes, the verdict is cleared.
    pub spec_hash: String,
    /// A hash of `spec.rerun`. When it changes, a run is due.
    pub rerun: Option<String>,
    /// True while an edit has asked for a run that has not begun.
    pub due: Option<bool>,
    /// The schedule in force, with its time zone.
    pub schedule: Option<String>,
    /// When the next scheduled run is due.
    pub next_run_at: Option<Timestamp>,
}

/// A run's entry in the queue for its Kafka cluster.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct QueueEntry {
    /// The cluster's bootstrap addresses, and its id if an earlier run learned it. Runs that have any of these in common
    /// share a queue.
    pub cluster: Vec<String>,
    /// True for a run that needs the cluster to itself.
    pub exclusive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    Pending,
    Running,
    Finished,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Run {
    /// The run's number. A test's runs count from 1.
    pub number: u32,
    /// The run's unique id, which each of its records carries.
    pub id: String,
    /// A hash of the spec that the run uses.
    pub spec_hash: Option<String>,
    /// A hash of the run's load and of how it is measured. Only runs with the same hash are compared.
    pub workload: Option<String>,
    /// `spec.rerun` when the run was created.
    pub rerun: Option<String>,
    /// The test's first 32 labels when the run was created.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// True if the schedule started the run. Until it ends, the status keeps any previous run's verdict, figures and
    /// conditions.
    pub scheduled: Option<bool>,
    /// What a scheduled run is doing or waiting for.
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,
    /// A readable explanation of `reason`.
    pub message: Option<String>,
    /// The run's entry in the queue for its Kafka cluster. A very small load does not queue, and has none.
    #[serde(rename = "seat")]
    pub queue_entry: Option<QueueEntry>,
    /// The run's Job, which is deleted once the report is stored.
    pub job: Option<String>,
    /// The Job's uid. It is set once the Job exists, so that a deleted Job is never created again.
    pub job_uid: Option<String>,
    /// The number of the run's workers, if it has more than one.
    pub workers: Option<u32>,
    /// The runner's pod, if the run has only one.
    pub pod: Option<String>,
    /// The ConfigMap with the run's events and its whole report.
    pub report: Option<String>,
    /// The Kafka version, as Strimzi reports it.
    pub kafka_version: Option<String>,
    /// The connection settings that Strimzi's resources gave for `cluster` and `readFrom`, as JSON. They hold no
    /// credentials.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub connections: BTreeMap<String, String>,
    /// When the run began to wait for Strimzi's resources to be Ready.
    pub awaits_kafka_since: Option<Timestamp>,
    /// The bootstrap servers that the run connects to.
    pub bootstrap_servers: Option<String>,
    /// True if the run starts a Kafka of its own, which ends with the run.
    pub sandbox: Option<bool>,
    /// The seed of the run's random schedule. Set `spec.disruptionOptions.random.seed` to it to repeat the steps.
    pub random_seed: Option<u32>,
    /// The progress of the run's disruptions.
    #[serde(rename = "campaign")]
    pub disruptions: Option<super::DisruptionStatus>,
    /// The topic that the run writes to.
    pub topic: Option<String>,
    /// The run's consumer group. Absent if its consumers are assigned their partitions.
    pub group: Option<String>,
    /// The run's other consumer groups, if `consumer.groups` is above 1.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub more_groups: Vec<String>,
    /// In an exactly-once test, the name of both the input topic and the processor's consumer group.
    pub input: Option<String>,
    /// The run's timeout, in seconds.
    pub timeout_seconds: Option<u64>,
    /// When the operator created the run.
    pub created_at: Option<Timestamp>,
    /// When the run left the queue.
    pub admitted_at: Option<Timestamp>,
    /// When the runner started.
    pub started_at: Option<Timestamp>,
    /// When the operator last read a new event from the runner.
    #[serde(rename = "heardAt")]
    pub last_event_at: Option<Timestamp>,
    /// When the run ended.
    pub finished_at: Option<Timestamp>,
    /// True if the spec was edited after the run began. The run's verdict is then not the test's.
    pub superseded: Option<bool>,
    /// True once the operator has finished trying to remove the run's `leftovers`.
    pub cleanup_done: Option<bool>,
    /// True once the run has ended and its Jobs and pods are gone. The next run can then begin.
    pub settled: Option<bool>,
}

/// Where a spec has clusters: a key of [`Run::connections`], and its JSON pointer.
pub const CLUSTERS: [(&str, &str); 2] = [("cluster", "/cluster"), ("readFrom", "/readFrom/cluster")];

const MAX_LABELS: usize = 32;
const MAX_RERUN_LENGTH: usize = 200;

impl Run {
    /// Records which release the run tests, from the test as it is now.
    pub fn of_release(self, spec: &serde_json::Value, labels: &BTreeMap<String, String>) -> Self {
        let labels = labels.clone().into_iter().take(MAX_LABELS).collect();
        Self { rerun: Self::rerun_in(spec), labels, ..self }
    }

    pub fn rerun_in(spec: &serde_json::Value) -> Option<String> {
        Scalar::try_from(spec["rerun"].clone()).ok().map(|rerun| text::line(&rerun.0, MAX_RERUN_LENGTH))
    }

    /// The release that Strimzi reports or the sandbox started, and what the brokers told.
    pub fn kafka_version_with(&self, figures: &Figures) -> Option<String> {
        let of_strimzi = self.kafka_version.as_ref().map(|version| format!("{version} according to Strimzi"));
        let of_brokers = figures.cluster.as_ref().and_then(|cluster| cluster.version.clone());
        let of_sandbox = figures.sandbox.as_ref().map(|sandbox| format!("{} in a sandbox", sandbox.version));
        of_strimzi.into_iter().chain(of_sandbox).chain(of_brokers).reduce(|first, second| format!("{first}; {second}"))
    }

    /// The spec, with each reference to Strimzi replaced by the connection settings that it gave, and with
    /// the run's seed in a random schedule that has none.
    pub fn resolve(&self, spec: &serde_json::Value) -> serde_json::Value {
        let mut spec = spec.clone();
        super::seed_random_schedule(&mut spec, u64::from_str_radix(&self.id, 16).unwrap_or_default());
        for (key, pointer) in CLUSTERS {
            let resolved = self.connections.get(key).and_then(|json| serde_json::from_str(json).ok());
            if let (Some(cluster), Some(resolved)) = (spec.pointer_mut(pointer), resolved) {
                *cluster = resolved;
            }
        }
        spec
    }

    /// A run that was refused is settled without any clean-up.
    pub fn has_finished_cleanup(&self) -> bool {
        self.cleanup_done.is_some() || self.settled.is_some()
    }

    pub fn groups(&self) -> impl Iterator<Item = &String> {
        self.group.iter().chain(&self.more_groups)
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PastRun {
    /// The run's number.
    pub number: u32,
    /// The run's verdict.
    pub verdict: Verdict,
    /// The reason for the verdict.
    #[schemars(with = "String")]
    pub reason: Reason,
    /// When the run ended.
    pub finished_at: Timestamp,
    /// `spec.rerun` when the run was created.
    pub rerun: Option<String>,
    /// The Kafka version, as far as Strimzi or the brokers told it.
    pub kafka_version: Option<String>,
    /// A hash of the run's load and of how it was measured. Only runs with the same hash are compared.
    pub workload: Option<String>,
    /// The ConfigMap with the run's report.
    pub report: Option<String>,
    /// The run's record counts.
    pub records: Option<Records>,
    /// The run's throughput.
    pub throughput: Option<Throughput>,
    /// The run's latencies.
    pub latency: Option<Latencies>,
    /// The longest that any of the run's disruptions stalled writes, in milliseconds.
    pub produce_stall_ms: Option<f64>,
}

impl PastRun {
    pub fn new(run: &Run, outcome: &Outcome, finished_at: Timestamp) -> Self {
        let Figures { records, throughput, latency, .. } = outcome.figures;
        let produce_stall_ms = outcome.figures.worst_impact(|impact| impact.produce_stall_ms);
        Self {
            number: run.number,
            verdict: outcome.verdict(),
            reason: outcome.cause.reason,
            finished_at,
            rerun: run.rerun.clone(),
            kafka_version: run.kafka_version_with(&outcome.figures),
            workload: run.workload.clone(),
            report: run.report.clone(),
            records,
            throughput,
            latency,
            produce_stall_ms,
        }
    }
}

impl Status {
    /// Shows a run that has no verdict yet.
    pub fn show_unfinished(&mut self, phase: Phase, cause: &Cause, now: Timestamp) {
        self.verdict = None;
        self.show(phase, cause, &[("Ready", "Unknown"), ("Reconciling", "True"), ("Finished", "False")], now);
    }

    /// Shows a scheduled test that has no verdict yet as Ready, so that it blocks no deployment.
    pub fn show_idle(&mut self, cause: &Cause, now: Timestamp) {
        self.verdict = None;
        self.show(Phase::Pending, cause, &[("Ready", "True"), ("Finished", "False")], now);
    }

    pub fn show_outcome(&mut self, outcome: &Outcome, now: Timestamp) {
        let verdict = outcome.verdict();
        let conditions: &[_] = match verdict {
            Verdict::Passed => &[("Ready", "True"), ("Finished", "True")],
            _ => &[("Ready", "False"), ("Stalled", "True"), ("Finished", "True")],
        };
        self.verdict = Some(verdict);
        self.figures = outcome.figures.clone().for_status();
        self.show(Phase::Finished, &outcome.cause, conditions, now);
    }

    /// Says that the status, as it stands, also describes this generation.
    pub fn observe(&mut self, generation: i64) {
        self.observed_generation = generation;
        for condition in &mut self.conditions {
            condition.observed_generation = Some(generation);
        }
    }

    fn show(&mut self, phase: Phase, cause: &Cause, conditions: &[(&str, &str)], now: Timestamp) {
        let message = text::line(&cause.message, text::MESSAGE_LIMIT);
        let reason = cause.reason.to_string();
        let condition = |&state| condition(&self.conditions, state, &reason, &message, self.observed_generation, now);
        self.conditions = conditions.iter().map(condition).collect();
        self.phase = Some(phase);
        self.reason = Some(cause.reason);
        self.message = Some(message);
    }
}

/// A condition of this type and status. It keeps its transition time if `old` has it with the same status.
pub fn condition(
    old: &[Condition],
    (kind, status): (&str, &str),
    reason: &str,
    message: &str,
    generation: i64,
    now: Timestamp,
) -> Condition {
    let unchanged = old.iter().find(|old| old.type_ == kind && old.status == status);
    Condition {
        type_: kind.to_owned(),
        status: status.to_owned(),
        reason: reason.to_owned(),
        message: message.to_owned(),
        observed_generation: Some(generation),
        last_transition_time: unchanged.map_or(Time(now), |old| old.last_transition_time.clone()),
    }
}
