//! All that a run learned, before anyone has judged it. Steps add up one after another, and workers side by side.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Breakdown, LoadStats, changes::TopicChange};
use crate::api::{
    Cause, ClusterFacts, FaultFigures, ModelFigures, PartitionOffsets, Records, Replication, Step, Transactions,
    Violation,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub cluster: Option<ClusterFacts>,
    /// Settings under which Kafka promises less, such as `acks=1`.
    pub unsafe_settings: Vec<String>,
    pub replication: Option<Replication>,
    pub not_ruled_out: BTreeSet<String>,
    /// What a pass should say about the cluster.
    pub remarks: BTreeSet<String>,
    /// More brokers were down than the thresholds allow.
    pub degraded: Option<Violation>,
    pub changes: Vec<TopicChange>,
    pub offsets: Vec<PartitionOffsets>,
    pub proof: Proof,
    /// Those whose load began.
    pub steps: Vec<Measured>,
    pub breakdown: Breakdown,
    /// Only of a disrupted load, which has one step and one worker.
    #[serde(skip)]
    pub stretches: Vec<LoadPhase>,
    /// The same: each loss's partition, its count, and when it was acknowledged.
    #[serde(skip)]
    pub losses: Vec<(i32, u64, Duration)>,
    pub transactions: Option<Transactions>,
    pub model: Option<ModelFigures>,
    pub faults: Option<FaultFigures>,
    /// A fault that was asked for and did not happen.
    pub unfired: Option<String>,
    /// The furthest that a worker began its load from the time agreed.
    pub skew: Duration,
    /// Why the run could not finish its audit.
    pub halt: Option<Cause>,
    /// Why the live read did not get every record that the audit did.
    pub live_halt: Option<Cause>,
}

/// Part of a disrupted load. Odd ones are strikes, and even ones the calm around them.
#[derive(Clone, Debug, Default)]
pub struct LoadPhase {
    /// Its step's index in the plan.
    pub step: usize,
    /// From the load's start.
    pub at: Duration,
    pub speed: LoadStats,
    pub peak_lag: u64,
}

/// What the audits found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proof {
    pub records: Records,
    /// Gravest first.
    pub violations: Vec<Violation>,
    /// Not found, and not proved lost.
    pub missing: u64,
    pub overflowed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measured {
    pub step: Step,
    /// When its load began, from the start of the first step's.
    pub at: Duration,
    pub stages: Vec<LoadStats>,
    /// How many workers this covers.
    pub workers: u32,
    /// Whether the user ended the load before its planned end.
    pub finished_early: bool,
    /// Whether a trial's load was ended because it fell behind or was throttled.
    pub gave_up: bool,
    /// Whether any client was throttled, the audit's included.
    pub throttled: bool,
    pub catch_up: Option<CaughtUp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CaughtUp {
    pub backlog: u64,
    pub read: u64,
    pub took: Duration,
}

impl From<Cause> for Evidence {
    fn from(halt: Cause) -> Self {
        Self { halt: Some(halt), ..Self::default() }
    }
}

impl Evidence {
    /// Adds a later step of the same workers.
    pub fn then(&mut self, mut later: Self) {
        for (total, more) in self.offsets.iter_mut().zip(&later.offsets) {
            (total.end, total.acked, total.verified) =
                (more.end.or(total.end), total.acked + more.acked, total.verified + more.verified);
        }
        if self.offsets.is_empty() {
            self.offsets = std::mem::take(&mut later.offsets);
        }
        self.steps.append(&mut later.steps);
        // Only the last step can have failed, so its settings are the ones to name.
        self.unsafe_settings = std::mem::take(&mut later.unsafe_settings);
        self.add(later);
    }

    /// Adds another worker.
    pub fn beside(&mut self, mut other: Self) {
        self.offsets.append(&mut other.offsets);
        for (index, theirs) in std::mem::take(&mut other.steps).into_iter().enumerate() {
            match self.steps.get_mut(index) {
                Some(mine) => mine.beside(&theirs),
                None => self.steps.push(theirs),
            }
        }
        if self.unsafe_settings.is_empty() {
            self.unsafe_settings = std::mem::take(&mut other.unsafe_settings);
        }
        self.add(other);
    }

    fn add(&mut self, other: Self) {
        let proof = &mut self.proof;
        proof.records += other.proof.records;
        proof.missing += other.proof.missing;
        proof.overflowed |= other.proof.overflowed;
        proof.violations.extend(other.proof.violations);
        proof.violations.sort_by_key(|violation| violation.invariant.severity());
        self.breakdown.merge(other.breakdown);
        self.stretches.extend(other.stretches);
        self.losses.extend(other.losses);
        if let Some(more) = other.transactions {
            *self.transactions.get_or_insert_default() += more;
        }
        self.skew = self.skew.max(other.skew);
        self.cluster = self.cluster.take().or(other.cluster);
        self.replication = self.replication.into_iter().chain(other.replication).min_by_key(|it| it.replicas_read);
        self.not_ruled_out.extend(other.not_ruled_out);
        self.remarks.extend(other.remarks);
        self.degraded = self.degraded.take().or(other.degraded);
        for change in other.changes {
            if !self.changes.contains(&change) {
                self.changes.push(change);
            }
        }
        self.model = self.model.or(other.model);
        self.faults = self.faults.take().or(other.faults);
        self.unfired = self.unfired.take().or(other.unfired);
        // A topic that was replaced voids what any worker found.
        let voids = |halt: &Cause| halt.reason == crate::api::Reason::TopicChanged;
        self.halt = self.halt.take().into_iter().chain(other.halt).min_by_key(|halt| !voids(halt));
        self.live_halt = self.live_halt.take().or(other.live_halt);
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

impl Measured {
    fn beside(&mut self, other: &Self) {
        self.stages.iter_mut().zip(&other.stages).for_each(|(mine, theirs)| mine.merge(theirs));
        self.workers += other.workers;
        self.finished_early |= other.finished_early;
        self.gave_up |= other.gave_up;
        self.throttled |= other.throttled;
        self.catch_up = self.catch_up.zip(other.catch_up).map(|(a, b)| CaughtUp {
            backlog: a.backlog + b.backlog,
            read: a.read + b.read,
            took: a.took.max(b.took),
        });
    }

    /// Whether it ran as planned, on every worker.
    pub fn is_whole(&self, workers: u32) -> bool {
        self.workers == workers && !self.finished_early
    }
}
