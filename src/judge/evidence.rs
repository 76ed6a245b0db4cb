//! All that a run has learned, before it is judged. Steps add up one after another, and workers side by side.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    breakdown::Breakdown, changes::TopicChange, degraded::BrokerCounts, fault_evidence::FaultEvidence, speed::LoadStats,
};
use crate::api::{
    Cause, ClusterFacts, DisruptionStatus, ModelFigures, PartitionOffsets, Reason, Records, Replication, Step,
    Transactions, Violation,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub cluster: Option<ClusterFacts>,
    /// Settings that weaken Kafka's guarantees, such as `acks=1`.
    pub unsafe_settings: Vec<String>,
    pub replication: Option<Replication>,
    /// Problems that the run could not look for.
    pub not_ruled_out: BTreeSet<String>,
    /// What a pass should say about the cluster.
    pub remarks: BTreeSet<String>,
    /// What the trials may write, where the topic needs a lower limit than the plan has.
    pub ceiling_bytes: Option<u64>,
    /// More brokers were down than the thresholds allow.
    pub degraded: Option<Violation>,
    #[serde(default)]
    pub broker_counts: BrokerCounts,
    /// When and why the runner stopped the load before its end, without being told to.
    pub load_stopped: Option<String>,
    pub changes: Vec<TopicChange>,
    pub offsets: Vec<PartitionOffsets>,
    pub audit: AuditResult,
    /// The steps whose load began. A fault sweep has only its first load here.
    pub steps: Vec<StepResult>,
    /// Each case of a fault sweep is judged by itself.
    pub sweep_cases: Vec<Evidence>,
    pub breakdown: Breakdown,
    /// Of a disrupted load.
    pub phases: Vec<LoadPhase>,
    /// Of a disrupted load, for its RPO.
    pub losses: Vec<LostRecords>,
    /// What was injected. No worker knows this; the coordinator adds it.
    pub disruptions: Option<DisruptionStatus>,
    pub transactions: Option<Transactions>,
    pub model: Option<ModelFigures>,
    pub faults: Option<FaultEvidence>,
    /// When the first load began.
    pub began_at: Option<Timestamp>,
    pub cpu_time: Option<Duration>,
    /// The furthest that a worker began its load from the time that was ordered.
    pub skew: Duration,
    /// Why the run could not finish its audit.
    pub error: Option<Cause>,
    /// Why the consumers did not get every record that the audit did.
    pub consumer_error: Option<Cause>,
}

/// Part of a disrupted load. Its index is that of a [`DisruptionPhase`](crate::api::DisruptionPhase).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LoadPhase {
    /// The index of its entry in `spec.disruptions`.
    pub step: usize,
    /// From the load's start.
    pub at: Duration,
    pub stats: LoadStats,
    /// `None` if the consumers were paused by the plan, or catching up from that, for the whole phase.
    pub peak_lag: Option<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LostRecords {
    pub partition: i32,
    pub count: u64,
    /// When the first of them was acknowledged, from the load's start.
    pub acked_at: Duration,
    /// In a topic that grows, the part of the whole load that the partition got at that time.
    #[serde(default)]
    pub load_share: Option<f64>,
}

/// What the audits found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AuditResult {
    pub records: Records,
    /// The most severe first.
    pub violations: Vec<Violation>,
    /// Records that were not found, and not proved lost.
    pub missing: u64,
    /// Whether there were more anomalies than the checker keeps.
    pub overflowed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepResult {
    pub step: Step,
    /// When its load began, from the start of the first step's.
    pub at: Duration,
    pub stages: Vec<LoadStats>,
    /// How many workers this covers.
    pub workers: u32,
    /// Whether the load was told to finish before its planned end.
    pub finished_early: bool,
    /// Whether a trial's load was ended because it fell behind or was throttled.
    pub gave_up: bool,
    /// Whether any client was throttled, including the audit's.
    pub throttled: bool,
    pub catch_up: Option<CaughtUp>,
}

/// How paused consumers worked off their backlog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CaughtUp {
    pub backlog: u64,
    pub read: u64,
    pub took: Duration,
}

impl From<Cause> for Evidence {
    fn from(error: Cause) -> Self {
        Self { error: Some(error), ..Self::default() }
    }
}

impl Evidence {
    /// Adds a later step of the same workers.
    pub fn add_step(&mut self, mut later: Self) {
        add_later_offsets(&mut self.offsets, std::mem::take(&mut later.offsets));
        self.steps.append(&mut later.steps);
        self.phases.append(&mut later.phases);
        // Only the last step can have failed, so its settings are the ones to name.
        self.unsafe_settings = std::mem::take(&mut later.unsafe_settings);
        self.merge(later);
    }

    pub fn add_worker(&mut self, mut other: Self) {
        self.offsets.append(&mut other.offsets);
        self.offsets.sort_by_key(|offsets| offsets.partition);
        merge_pairwise(&mut self.steps, std::mem::take(&mut other.steps), StepResult::add_worker);
        merge_pairwise(&mut self.phases, std::mem::take(&mut other.phases), LoadPhase::add_worker);
        other.audit.remove_reported_in(&self.audit);
        if let (Some(model), Some(other)) = (&mut self.model, other.model) {
            model.operations += other.operations;
            model.verifications = model.verifications.min(other.verifications);
            model.compaction_ran |= other.compaction_ran;
        }
        self.merge(other);
    }

    /// For the fields that merge alike for steps and for workers. The pattern names every field, so that a new one
    /// cannot be forgotten.
    fn merge(&mut self, other: Self) {
        let Self {
            offsets: _,
            steps: _,
            phases: _,
            cluster,
            unsafe_settings,
            replication,
            not_ruled_out,
            remarks,
            ceiling_bytes,
            degraded,
            broker_counts,
            load_stopped,
            changes,
            audit,
            sweep_cases,
            breakdown,
            losses,
            disruptions,
            transactions,
            model,
            faults,
            began_at,
            cpu_time,
            skew,
            error,
            consumer_error,
        } = other;
        self.cluster = self.cluster.take().or(cluster);
        extend_distinct(&mut self.unsafe_settings, unsafe_settings);
        self.replication = self.replication.into_iter().chain(replication).min_by_key(|found| found.replicas_read);
        self.not_ruled_out.extend(not_ruled_out);
        self.remarks.extend(remarks);
        self.ceiling_bytes = self.ceiling_bytes.or(ceiling_bytes);
        self.degraded = self.degraded.take().or(degraded);
        self.broker_counts.merge(broker_counts);
        self.load_stopped = self.load_stopped.take().or(load_stopped);
        extend_distinct(&mut self.changes, changes);
        self.audit.merge(audit);
        self.sweep_cases.extend(sweep_cases);
        self.breakdown.merge(breakdown);
        self.losses.extend(losses);
        self.disruptions = self.disruptions.take().or(disruptions);
        if let Some(transactions) = transactions {
            *self.transactions.get_or_insert_default() += transactions;
        }
        self.model = self.model.or(model);
        if let Some(faults) = faults {
            self.faults.get_or_insert_default().merge(faults);
        }
        self.began_at = self.began_at.into_iter().chain(began_at).min();
        self.cpu_time = self.cpu_time.into_iter().chain(cpu_time).reduce(|sum, more| sum + more);
        self.skew = self.skew.max(skew);
        self.error = self.error.take().into_iter().chain(error).min_by_key(|error| match error.reason {
            // A topic that was replaced voids what any worker has found.
            Reason::TopicChanged => 0,
            // A shared group cannot form without a worker that has failed for a reason of its own.
            Reason::LiveReadIncomplete => 2,
            _ => 1,
        });
        self.consumer_error = self.consumer_error.take().or(consumer_error);
    }

    /// Enough to choose the next step.
    pub fn brief(&self) -> Self {
        Self { offsets: Vec::new(), breakdown: Breakdown::default(), ..self.clone() }
    }

    /// Every stage of every step, as one.
    pub fn total(&self) -> LoadStats {
        LoadStats::merged(self.steps.iter().flat_map(|step| &step.stages))
    }

    pub fn finished_early(&self) -> bool {
        self.steps.iter().any(|step| step.finished_early)
    }
}

/// Adds what a later step has written to the same partitions.
pub(super) fn add_later_offsets(all: &mut Vec<PartitionOffsets>, later: Vec<PartitionOffsets>) {
    merge_pairwise(all, later, |all, later| {
        all.end = later.end.or(all.end);
        all.acked += later.acked;
        all.verified += later.verified;
    });
}

fn merge_pairwise<T>(all: &mut Vec<T>, more: Vec<T>, merge: impl Fn(&mut T, T)) {
    for (index, item) in more.into_iter().enumerate() {
        match all.get_mut(index) {
            Some(existing) => merge(existing, item),
            None => all.push(item),
        }
    }
}

fn extend_distinct<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !all.contains(&item) {
            all.push(item);
        }
    }
}

impl AuditResult {
    pub fn sort_violations(&mut self) {
        self.violations.sort_by_key(|violation| violation.invariant.severity());
    }

    fn merge(&mut self, other: Self) {
        self.records += other.records;
        self.missing += other.missing;
        self.overflowed |= other.overflowed;
        self.violations.extend(other.violations);
        self.sort_violations();
    }

    /// Behind a mirror every worker reads every partition, and so reports the same corrupt offsets.
    fn remove_reported_in(&mut self, other: &Self) {
        let is_repeat = |violation: &mut Violation| {
            violation.invariant == Reason::Corruption
                && violation.offsets.is_some()
                && other.violations.contains(violation)
        };
        for repeat in self.violations.extract_if(.., is_repeat) {
            self.records.corrupted = self.records.corrupted.saturating_sub(repeat.count.unwrap_or(0));
        }
    }
}

impl LoadPhase {
    fn add_worker(&mut self, other: Self) {
        self.at = self.at.max(other.at);
        self.stats.merge(&other.stats);
        self.peak_lag = self.peak_lag.into_iter().chain(other.peak_lag).reduce(|sum, more| sum + more);
    }
}

impl StepResult {
    fn add_worker(&mut self, other: Self) {
        merge_pairwise(&mut self.stages, other.stages, |stage, theirs| stage.merge(&theirs));
        self.workers += other.workers;
        self.finished_early |= other.finished_early;
        self.gave_up |= other.gave_up;
        self.throttled |= other.throttled;
        self.catch_up = self.catch_up.zip(other.catch_up).map(|(own, theirs)| CaughtUp {
            backlog: own.backlog + theirs.backlog,
            read: own.read + theirs.read,
            took: own.took.max(theirs.took),
        });
    }

    /// Whether it ran as planned, on every worker.
    pub fn is_whole(&self, workers: u32) -> bool {
        self.workers == workers && !self.finished_early
    }
}
