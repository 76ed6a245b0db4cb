//! The limits that keep the checker's memory bounded, whatever the cluster does.

/// How much a ledger or a scan may store for one partition.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// How many ranges of exact offsets. Beyond this, neighbouring ranges merge and their offsets become approximate.
    pub spans: usize,
    /// How many separate anomalies. Beyond this, the ledger or scan has overflowed and the run cannot pass.
    pub anomalies: usize,
}

impl Bounds {
    /// An equal share of the run's budget for each of this many partitions.
    pub fn shared_by(partitions: usize) -> Self {
        let partitions = partitions.max(1);
        Self { spans: (100_000 / partitions).max(16), anomalies: (500_000 / partitions).max(64) }
    }
}
