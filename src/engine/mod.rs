//! Carries out a run: sets up, produces and consumes, audits, and cleans up.
//!
//! The engine only gathers [`Evidence`](crate::judge::Evidence). The [`coordinator`](crate::coordinator) chooses each
//! step and gives the verdict. Every wait has a timeout and ends when [`Control`] stops the run. An error becomes a
//! [`Cause`](crate::api::Cause) in the evidence, and is never taken for data loss.
//!
//! ```text
//! worker ─> setup ─> step ─> rounds ─┬─> produce ─> ledger ─┐
//!                                    ├─> consume ─> scans  ─┼─> check ─> evidence
//!                                    └─> audit   ─> scans  ─┘
//! ```

mod admins;
mod audit;
mod canary;
pub mod cleanup;
mod cluster_watch;
mod consume;
mod context;
mod control;
pub mod disruptions;
mod environment;
mod faults;
mod load;
mod machine;
mod maintenance;
mod metrics;
mod produce;
mod reassignments;
mod rounds;
mod setup;
mod step;
mod threads;
mod worker;

pub use canary::Canary;
pub use cluster_watch::{health_probe::HealthProbe, probe_thread::ProbeThread};
pub use control::Control;
pub use environment::{Environment, Target};
pub use machine::Machine;
pub use threads::panicked;
pub use worker::{check, run, run_disrupted, work};
