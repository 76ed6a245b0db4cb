//! `kafkatest canary` on real Kafka. Its alerts are tested in `packaging`, and its resource in `operator`.

mod brokers;
mod credentials;
mod records;

/// The fields of a canary that notices everything within a second or two.
const QUICK: &str = "interval: 100ms, probeInterval: 1s, auditInterval: 1s";
