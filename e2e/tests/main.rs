//! End-to-end tests, on a real API server, kubelet and Kafka. `make e2e` starts the lab and runs them.

mod accuracy;
mod chart;
mod cleanup;
mod command_line;
mod faults;
mod invariants;
mod isolation;
mod lifecycle;
mod model;
mod outages;
mod reaper;
mod records;
mod soak;
mod support;
mod transactions;
mod validation;
mod workers;
mod workloads;
