//! Runs the real engine on the in-memory Kafka and the simulated clock, and checks each outcome against what the
//! cluster really did.
//!
//! A seed decides the spec ([`spec`]), the cluster and its misbehaviour ([`scenario`]) and the order of the threads.
//! [`host`] carries the run out, and [`oracle`] objects to anything in the outcome that the cluster's journal and logs
//! do not bear out. `make simulate SEED=7` replays one seed and prints all of that.

mod brokers;
mod cases;
mod host;
mod oracle;
mod random;
mod scenario;
mod seeds;
mod spec;
