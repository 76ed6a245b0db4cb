//! The hidden commands that only the operator's pods and containers run.

pub mod canary;
mod events;
pub mod health_probe;
#[cfg(target_os = "linux")]
pub mod network_agent;
pub mod runner;
pub mod signal;
