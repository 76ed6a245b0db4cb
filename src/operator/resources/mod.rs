//! Builders for the Kubernetes objects that the operator creates, and readers for what it put in them. Pure.

pub mod disruption_jobs;
pub mod job;
pub mod metadata;
pub mod network_agent;
pub mod pod;
pub mod run_jobs;
