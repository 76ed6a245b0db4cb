//! The part of a measurement that Kafka is not blamed for: time during which the runner was paused, short of CPU or
//! without an authentication token.
//!
//! Such an interruption excuses only the waits that overlap it, and only by the length of the overlap.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{stall::Stall, timings::Timings};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Excused {
    pub ack: Discount,
    pub end_to_end: Discount,
    /// The longest stalls, without the time that the runner caused.
    pub ack_stall: Stall,
    pub delivery_stall: Stall,
    /// Failed sends for which the runner was paused or had no token during at least half of the wait.
    pub failed: u64,
    /// For how long the runner delayed its sends.
    pub write_time: Duration,
    /// For how long the runner delayed its sends or its reads.
    pub read_time: Duration,
    /// The token provider's error, if its outage caused some of the delay.
    pub token_outage: Option<String>,
}

/// The latencies that overlap an interruption of the runner.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Discount {
    pub measured: Timings,
    /// The same latencies, each without its overlap.
    pub net: Timings,
}

impl Excused {
    pub fn merge(&mut self, other: &Self) {
        self.ack.merge(&other.ack);
        self.end_to_end.merge(&other.end_to_end);
        self.ack_stall = self.ack_stall.max(other.ack_stall);
        self.delivery_stall = self.delivery_stall.max(other.delivery_stall);
        self.failed += other.failed;
        self.write_time += other.write_time;
        self.read_time += other.read_time;
        self.token_outage = self.token_outage.take().or_else(|| other.token_outage.clone());
    }
}

impl Discount {
    fn merge(&mut self, other: &Self) {
        self.measured.merge(&other.measured);
        self.net.merge(&other.net);
    }

    /// Whether this quantile of `all` latencies would have been within the limit without the interruptions.
    pub fn explains(&self, all: &Timings, quantile: f64, limit: Duration) -> bool {
        let excused = self.measured.count_above(limit).saturating_sub(self.net.count_above(limit));
        let allowed_above = all.count() - (all.count() as f64 * quantile).ceil() as u64;
        excused > 0 && all.count_above(limit) <= allowed_above + excused
    }
}
