//! Does this Kafka cluster keep every record that it acknowledged, at the speed asked?
//!
//! ```text
//! KafkaTest ──> operator ──> Job ──> runner ──> Kafka
//!     ^          │  ^                  │
//!     └─ status ─┘  └───── events ─────┘
//! ```
//!
//! A spec becomes a [`plan`]. The [`engine`] carries it out through the [`kafka`] clients, and tells [`check`] what was
//! acknowledged and what was read. The [`coordinator`] merges the evidence, and [`judge`] turns it into a verdict. The
//! [`operator`] runs the engine in a Job, and the [`cli`] runs it in place. docs/architecture.md is the guide.
#![deny(unsafe_code)]
// These macros panic if their stream is closed or full. The `cli` module has `print` and `print_stderr` instead.
#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr, clippy::dbg_macro))]

pub mod api;
#[cfg(test)]
mod architecture_tests;
pub mod check;
pub mod cli;
pub mod clock;
mod command;
pub mod coordinator;
pub mod disruption;
pub mod engine;
mod import;
pub mod judge;
pub mod kafka;
#[cfg(target_os = "linux")]
mod network;
pub mod operator;
pub mod plan;
pub mod report;
pub mod sandbox;
#[cfg(test)]
mod simulation;
pub mod timeline;
