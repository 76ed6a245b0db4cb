//! All that comes before the load: reaching the cluster, and preparing the run's topics and its group.

mod create;
pub mod defaults;
mod group;
pub mod growth;
pub mod newest_records;
pub mod policy;
pub mod preflight;
pub mod run_topics;
mod size_limit;
pub mod slow_start;
mod suitability;
pub mod test_write;
pub mod topic;
