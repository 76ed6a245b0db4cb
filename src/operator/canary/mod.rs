//! The controller for KafkaCanaries. It keeps one Deployment for each, and copies what the pod logs to the status.
//!
//! ```text
//! spec ──> desired ──> Deployment ──> pod ──> log ──> health, violations ──> status ──> Events
//! ```
//!
//! Only [`observe`] reads and only [`reconcile`] writes. The files between them are pure.

mod cache;
mod controller;
mod deployment;
mod desired;
mod events;
mod health;
mod observe;
mod observed;
mod reconcile;
mod status;
#[cfg(test)]
mod tests;
mod violations;

pub use cache::{CachedCanary, CanaryCache};
pub use controller::serve_canaries;
