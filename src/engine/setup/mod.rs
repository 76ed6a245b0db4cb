//! All that comes before the load: reaching the cluster, and preparing the run's topics and its group.

mod create;
mod group;
pub mod preflight;
pub mod run_topics;
mod suitability;
pub mod topic;
