//! End-to-end tests, on a real API server, kubelet and Kafka. `make e2e` starts the lab and runs them.

mod canary;
mod cli;
mod compat;
mod connect;
mod engine;
mod known_bugs;
mod operator;
mod packaging;
mod support;
mod timed;
