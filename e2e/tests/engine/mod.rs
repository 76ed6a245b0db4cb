//! Verdicts on real Kafka, mostly through the command line.

mod batches;
mod causes;
mod contract;
mod coordinators;
mod degraded;
mod excuses;
mod faults;
mod followers;
mod invariants;
mod isolation;
mod mirrors;
mod model;
mod native;
mod outages;
mod pipelines;
mod policies;
mod records;
mod resends;
mod services;
mod soak;
mod timeline;
mod timeouts;
mod topic_changes;
mod transactions;
mod workloads;
mod write_errors;
