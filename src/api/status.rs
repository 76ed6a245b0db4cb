//! The status of a KafkaTest. Phase, verdict and conditions change only together, through the methods here.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Baseline, Cause, Figures, Latencies, Outcome, Reason, Records, Throughput, Verdict, text};

/// The latest run, and the verdict of the latest that has finished for this spec.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    /// The generation that this status describes; -1 until the operator has seen the test.
    pub observed_generation: i64,
    /// `Pending`, `Running` or `Finished`, of the latest run.
    pub phase: Option<Phase>,
    /// `Passed`, `Failed` or `Inconclusive`. Absent until a run of this spec has finished.
    pub verdict: Option<Verdict>,
    /// The reason for the verdict, or what the run is doing or waiting for.
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,
    /// The same, for people.
    pub message: Option<String>,
    /// The latest run.
    pub run: Option<Run>,
    #[serde(flatten)]
    pub figures: Figures,
    /// Topics and groups of this test's that are still in Kafka.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leftovers: Vec<Leftover>,
    /// `Ready`, `Reconciling` and `Stalled` follow kstatus. `Finished` is true once there is a verdict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// What the test waits for.
    pub agenda: Option<ScheduleStatus>,
    /// When a run last passed.
    pub last_passed_at: Option<Timestamp>,
    /// Failed runs since then.
    pub consecutive_failures: Option<u32>,
    /// Inconclusive runs since the last other verdict.
    pub consecutive_inconclusive: Option<u32>,
    /// What `thresholds.regression` compares with.
    pub baseline: Option<Baseline>,
    /// The last `historyLimit` finished runs, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<PastRun>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ScheduleStatus {
    /// Identifies the spec, less its scheduling fields.
    pub spec_hash: String,
    /// The spec's `rerun`, to tell when it changes.
    pub rerun: Option<String>,
    /// True while a run is owed that has not begun.
    pub due: Option<bool>,
    /// The schedule and its zone.
    pub schedule: Option<String>,
    /// The next time that the schedule names.
    pub next_run_at: Option<Timestamp>,
}

/// A run's claim on its Kafka cluster.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct QueueEntry {
    /// Names for the cluster: its addresses, and its id if an earlier run learned that. Runs that share one queue
    /// together.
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
    /// Counts this test's runs from 1.
    pub number: u32,
    /// Unique to the run, and stamped on each of its records.
    pub id: String,
    /// Identifies the spec that it runs.
    pub spec_hash: Option<String>,
    /// Identifies its load and the way that it is measured. Only runs that share this are compared.
    pub workload: Option<String>,
    /// True if the schedule started it. Until it ends, the verdict, figures and conditions stay the last run's.
    pub scheduled: Option<bool>,
    /// What such a run is doing or waiting for.
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,
    /// The same, for people.
    pub message: Option<String>,
    /// Absent for a run that is too small to wait for others.
    pub seat: Option<QueueEntry>,
    /// The Job, which is removed once its report is stored.
    pub job: Option<String>,
    /// Set once the Job exists, so that a deleted Job is never taken for one not yet made.
    pub job_uid: Option<String>,
    /// How many workers it has, if more than one.
    pub workers: Option<u32>,
    /// The runner's pod, if it has only one.
    pub pod: Option<String>,
    /// The ConfigMap with the run's events and its whole report.
    pub report: Option<String>,
    /// The version that Strimzi gave for its Kafka.
    pub kafka_version: Option<String>,
    /// For `cluster` and `readFrom`, what Strimzi's resources came to, as JSON. It holds no credential.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub connections: BTreeMap<String, String>,
    /// Since when it has waited for those resources.
    pub awaits_kafka_since: Option<Timestamp>,
    /// The brokers that it starts from.
    pub bootstrap_servers: Option<String>,
    /// Where its disruptions stand.
    pub campaign: Option<super::DisruptionStatus>,
    /// The topic that it writes to.
    pub topic: Option<String>,
    /// The group of its live read. Several workers read by assignment, and have none.
    pub group: Option<String>,
    /// Its further groups.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub more_groups: Vec<String>,
    /// The input topic of an exactly-once test, and the group of its processor.
    pub input: Option<String>,
    /// How long it may take.
    pub timeout_seconds: Option<u64>,
    /// When the operator took it up.
    pub created_at: Option<Timestamp>,
    /// When it left the queue.
    pub admitted_at: Option<Timestamp>,
    /// When the runner started.
    pub started_at: Option<Timestamp>,
    /// When the operator last had news from the runner.
    pub heard_at: Option<Timestamp>,
    /// When it ended.
    pub finished_at: Option<Timestamp>,
    /// True when the test has changed since, so that this run no longer speaks for it.
    pub superseded: Option<bool>,
    /// True when no more will be done about `leftovers` for this run.
    pub cleanup_done: Option<bool>,
    /// True when its Jobs and pods are gone too.
    pub settled: Option<bool>,
}

/// Where a spec has clusters: a key of [`Run::connections`], and its JSON pointer.
pub const CLUSTERS: [(&str, &str); 2] = [("cluster", "/cluster"), ("readFrom", "/readFrom/cluster")];

impl Run {
    /// The spec, with Strimzi's resources replaced by what they came to.
    pub fn resolve(&self, spec: &serde_json::Value) -> serde_json::Value {
        let mut spec = spec.clone();
        for (key, pointer) in CLUSTERS {
            let resolved = self.connections.get(key).and_then(|json| serde_json::from_str(json).ok());
            spec.pointer_mut(pointer).zip(resolved).into_iter().for_each(|(cluster, resolved)| *cluster = resolved);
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
pub struct Leftover {
    /// `Topic` or `Group`.
    pub kind: LeftoverKind,
    /// Its name, which ends in the time (UTC) after which any run on that cluster removes it.
    pub name: String,
    /// Its cluster.
    pub bootstrap_servers: Option<String>,
    /// True for the topic that the latest Failed run kept on purpose.
    #[serde(default)]
    pub evidence: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum LeftoverKind {
    Topic,
    Group,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PastRun {
    /// The run's number.
    pub number: u32,
    /// Its verdict.
    pub verdict: Verdict,
    /// The reason for that.
    #[schemars(with = "String")]
    pub reason: Reason,
    /// When it ended.
    pub finished_at: Timestamp,
    /// As in `run`.
    pub workload: Option<String>,
    /// The ConfigMap with its report.
    pub report: Option<String>,
    /// As in the status.
    pub records: Option<Records>,
    /// As in the status.
    pub throughput: Option<Throughput>,
    /// As in the status.
    pub latency: Option<Latencies>,
    /// The longest that any of its strikes stalled writes.
    pub produce_stall_ms: Option<f64>,
}

impl PastRun {
    pub fn new(run: &Run, outcome: &Outcome, finished_at: Timestamp) -> Self {
        let Figures { records, throughput, latency, .. } = outcome.figures;
        let (verdict, reason, workload, report) =
            (outcome.verdict(), outcome.cause.reason, run.workload.clone(), run.report.clone());
        let produce_stall_ms = outcome.figures.worst_cost(|cost| cost.produce_stall_ms);
        Self {
            number: run.number,
            verdict,
            reason,
            finished_at,
            workload,
            report,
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

    /// Shows a scheduled test that has no verdict yet, and is no reason to hold anything up.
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
        let condition = |&(kind, status): &(&str, &str)| {
            let unchanged = self.conditions.iter().find(|old| old.type_ == kind && old.status == status);
            Condition {
                type_: kind.to_owned(),
                status: status.to_owned(),
                reason: cause.reason.to_string(),
                message: message.clone(),
                observed_generation: Some(self.observed_generation),
                last_transition_time: unchanged.map_or(Time(now), |old| old.last_transition_time.clone()),
            }
        };
        self.conditions = conditions.iter().map(condition).collect();
        (self.phase, self.reason, self.message) = (Some(phase), Some(cause.reason), Some(message));
    }
}
