//! Disrupting a Kafka cluster under load, one injection at a time. Pure.
//!
//! ```text
//! steady load ─> safety check ─> mark the load ─> record the targets ─> inject ─> confirm the effect ─> await recovery
//!      ^                                                                                                     │
//!      └──────────────────────────────────────────── mark the load ──────────────────────────────────────────┘
//! ```
//!
//! A host calls [`advance`] about once a second, with a [`Backend`] that says what it has observed. The host carries out
//! the [`Effect`]s that it gets back, and then stores the [`DisruptionStatus`](crate::api::DisruptionStatus), which is
//! all of the sequence's state. It finishes the load when [`must_finish_load`] says so. When the run is
//! over, for whatever reason, the host carries out [`undo`].
//!
//! The host may be killed between any two writes:
//!
//! - The load confirms each mark, so no injection falls outside the load.
//! - The targets are stored before they are touched, and a backend carries out each numbered injection at most once.
//! - An injection that lasts, such as a freeze, ends by itself.

mod actions;
mod backend;
mod injection;
mod safety;
mod sequence;
mod target;
#[cfg(test)]
mod tests;

pub use backend::{Backend, Effect, Limits, Obstacle, Operation, ProbeState, TargetState};
pub use injection::undo;
pub use sequence::{Advance, Load, advance, must_finish_load, timeline};
