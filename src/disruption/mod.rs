//! Disrupting a Kafka cluster under load, one step after another. Pure.
//!
//! ```text
//! steady load ─> safety check ─> mark the load ─> record the targets ─> inject ─> confirm the effect ─> await recovery
//!      ^                                                                                                     │
//!      └──────────────────────────────────────────── mark the load ──────────────────────────────────────────┘
//! ```
//!
//! A host calls [`advance`] about once a second, with a [`Backend`] that says what it has observed. The host carries out
//! the [`Effect`]s that it gets back, and then stores the [`DisruptionStatus`](crate::api::DisruptionStatus), which is
//! all of the sequence's state. It finishes the load when [`must_finish_load`] says so. When the load
//! ends, for whatever reason, the host carries out [`undo_for_audit`], and when the run is over, [`undo`].
//!
//! Maintenance needs no backend: a mark asks the runner for it, and the runner's progress says how far it has come.
//!
//! The host may be killed between any two writes:
//!
//! - The load confirms each mark, so no injection falls outside the load.
//! - The targets are stored before they are touched, and a backend carries out each numbered injection at most once.
//! - An injection that lasts, such as a freeze, ends by itself.

mod actions;
mod backend;
mod disrupted;
mod injection;
mod pass;
mod safety;
mod sequence;
mod steady;
mod target;
#[cfg(test)]
mod tests;
mod trigger;
mod undo;

pub use backend::{
    AgentState, Backend, Effect, Limits, NoBrokers, Obstacle, Operation, ProbeState, Restart, TargetState,
};
pub use injection::failed_command;
pub use pass::Load;
pub use sequence::{Advance, advance, must_finish_load, timeline};
pub use undo::{undo, undo_for_audit};
