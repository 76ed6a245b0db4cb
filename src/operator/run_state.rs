//! The states of a run. The status stores times and flags, and this is the only place that turns them into a state.
//!
//! ```text
//! Settled ─> Queued ─> Starting ─> Running ─> CleaningUp ─> Settled
//!              └──────────┴──────────────────────^
//! ```
//!
//! A run whose spec is refused goes straight back to `Settled`.

use crate::api::Run;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunState {
    /// The run waits for its turn on the cluster, for Strimzi's resources, or for `suspend` to be lifted.
    Queued,
    /// Its Job is being created and released, or its pods have not all started.
    Starting,
    Running,
    /// It has its verdict. Its Job, and what it left in Kafka, are being removed.
    CleaningUp,
    /// There is no run, or nothing more to do for it. The next run may begin.
    Settled,
}

impl RunState {
    pub fn of(run: &Run) -> Self {
        if run.number == 0 || run.settled.is_some() {
            Self::Settled
        } else if run.finished_at.is_some() {
            Self::CleaningUp
        } else if run.admitted_at.is_none() {
            Self::Queued
        } else if run.started_at.is_none() {
            Self::Starting
        } else {
            Self::Running
        }
    }

    /// Whether the run has begun and has no verdict yet.
    pub fn is_in_progress(self) -> bool {
        matches!(self, Self::Queued | Self::Starting | Self::Running)
    }

    /// Whether the run counts against its cluster's limit on concurrent runs.
    pub fn holds_turn(self) -> bool {
        matches!(self, Self::Starting | Self::Running)
    }

    /// Whether a reconcile may admit this run, or the next, from the queue.
    pub fn may_admit(self) -> bool {
        matches!(self, Self::Queued | Self::Settled)
    }
}
