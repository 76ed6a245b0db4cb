//! The hidden commands that only the operator's Jobs run.

mod events;
pub mod health_probe;
pub mod runner;
pub mod signal;
