//! The checker. It is pure: it has no Kafka client, reads no clock and writes no log.
//!
//! ```text
//! producers ──> Ledger ─────────┐
//! consumer ───> Scan (each      ├──> examine ──> Findings
//! audit ──────> partition) ─────┘
//! ```
//!
//! The [`Ledger`] holds the outcome of each send, and a [`Scan`] holds what one read found in one partition.
//! [`examine`] compares them. All three store ranges, so memory grows with anomalies and not with records.
//!
//! The other public modules each decide one more rule, from input that the engine gathers.

mod bounds;
pub mod commits;
mod examine;
mod findings;
pub mod hanging;
mod invariant;
mod ledger;
pub mod metadata;
pub mod mirror;
mod partition_check;
mod placement;
mod ranges;
pub mod record;
pub mod replicas;
pub mod retention;
mod scan;
pub mod shadow;
mod stream_scan;
mod tally;
#[cfg(test)]
mod tests;

pub use bounds::Bounds;
pub use examine::{examine, passed_over};
pub use findings::{Findings, PartitionFindings};
pub use invariant::Invariant;
pub use ledger::{AckInfo, Ledger, SendOutcome};
pub use partition_check::Rules;
pub use scan::Scan;
