//! The checker. It knows nothing of Kafka, clocks or logging.
//!
//! A [`Ledger`] holds what became of each send, and a [`Scan`] what one read of a partition met. [`examine`] compares
//! them. All three hold ranges, so memory grows with anomalies and not with records.

pub mod commits;
mod examine;
pub mod hanging;
mod ledger;
pub mod metadata;
pub mod mirror;
mod placement;
mod ranges;
pub mod record;
pub mod replicas;
pub mod retention;
mod scan;
pub mod shadow;
mod tally;
#[cfg(test)]
mod tests;

pub use examine::{Findings, PartitionFindings, Rules, examine, passed_over};
pub use ledger::{AckInfo, Ledger, SendOutcome};
pub use scan::Scan;

/// How much one partition's ledger or scan may keep.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// Exact spans of offsets. Past this, neighbours merge into bounds.
    pub spans: usize,
    /// Separate anomalies. Past this, the run cannot pass.
    pub anomalies: usize,
}

impl Bounds {
    pub fn shared_by(partitions: usize) -> Self {
        Self { spans: (100_000 / partitions).max(16), anomalies: (500_000 / partitions).max(64) }
    }
}
