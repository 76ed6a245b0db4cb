//! The operator, on a real API server and kubelet.

mod canary;
mod cleanup;
mod crash_sweep;
mod disruption;
mod leader_election;
mod lifecycle;
mod network;
#[cfg(target_os = "linux")]
mod network_agent;
mod random_users;
mod reaper;
mod sandbox;
mod scheduling;
mod steps;
mod validation;
mod workers;
