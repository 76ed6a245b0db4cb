//! End-to-end tests, on a real API server, kubelet and Kafka. `make e2e` starts the lab and runs them.

mod chart;
mod cleanup;
mod command_line;
mod isolation;
mod lifecycle;
mod outages;
mod reaper;
mod support;
mod validation;
