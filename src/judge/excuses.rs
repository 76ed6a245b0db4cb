//! The part of a measurement that is not Kafka's: time during which the runner was paused, short of CPU or without a
//! token. An excuse covers only the waits that overlap it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Stall, timings::Timings};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Excused {
    pub ack: Discount,
    pub end_to_end: Discount,
    /// The longest stalls, without the runner's part in them.
    pub ack_stall: Stall,
    pub delivery_stall: Stall,
    /// Failed sends for which the runner was paused or had no token during at least half of the wait.
    pub failed: u64,
    /// For how long the runner held back its sends.
    pub write_time: Duration,
    /// For how long it held back its sends or its reads.
    pub read_time: Duration,
    /// The token provider's error, if some of that time was its outage.
    pub token_outage: Option<String>,
}

/// The waits that overlap an excuse, as they were measured and without the overlap.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Discount {
    pub measured: Timings,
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

    /// Whether this quantile of `all` the waits would have been within the limit without the runner's part.
    pub fn explains(&self, all: &Timings, quantile: f64, limit: Duration) -> bool {
        let excused = self.measured.count_above(limit).saturating_sub(self.net.count_above(limit));
        let allowed = all.count() - (all.count() as f64 * quantile).ceil() as u64;
        excused > 0 && all.count_above(limit) <= allowed + excused
    }
}
