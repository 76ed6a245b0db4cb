//! End-to-end tests, on a real API server, kubelet and Kafka. `make e2e` starts the lab and runs them.

mod accuracy;
mod chart;
mod cleanup;
mod command_line;
mod crash_sweep;
mod faults;
mod gitops;
mod invariants;
mod isolation;
mod lifecycle;
mod model;
mod operator_model;
mod outages;
mod overhead;
mod reaper;
mod records;
mod replicas;
mod scheduling;
mod soak;
mod support;
mod transactions;
mod validation;
mod workers;
mod workloads;
