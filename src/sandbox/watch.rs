//! Stops a run whose machine fails it, so that a lack of memory or disk is never taken for a fault of Kafka's.

use std::{path::Path, time::Duration};

use bytesize::ByteSize;

use super::{cluster::Cluster, waiting::failure};
use crate::api::{Cause, Outcome, Reason};

pub const INTERVAL: Duration = Duration::from_millis(100);
/// The bounds of the disk space that a sandbox leaves to others.
const RESERVE: (ByteSize, ByteSize) = (ByteSize::mib(64), ByteSize::gib(5));

pub struct Watch<'a> {
    cluster: &'a Cluster,
    reserved_bytes: u64,
}

impl<'a> Watch<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let fifth = free_bytes(cluster.folder()).unwrap_or(0) / 5;
        Self { cluster, reserved_bytes: fifth.clamp(RESERVE.0.0, RESERVE.1.0) }
    }

    pub fn trouble(&self) -> Option<Cause> {
        let folder = self.cluster.folder();
        if let Some(free) = free_bytes(folder).filter(|&free| free < self.reserved_bytes) {
            return Some(failure(format!(
                "the run was stopped with only {} left in {}: lower the load or load.maxBytes, or set TMPDIR to a \
                 larger disk",
                ByteSize(free),
                folder.parent().unwrap_or(folder).display()
            )));
        }
        self.cluster
            .unexpected_exit()
            .map(|exit| failure(format!("the sandbox lost a node that no step had stopped: {exit}")))
    }
}

fn free_bytes(folder: &Path) -> Option<u64> {
    rustix::fs::statvfs(folder).ok().map(|disk| disk.f_bavail * disk.f_frsize)
}

/// The run was stopped at once, and a failover takes seconds. So a violation that it had found has another cause, and
/// stands. Any other verdict may be the trouble's doing.
pub fn account_for(trouble: Cause, outcome: &mut Outcome) {
    match outcome.cause.reason {
        reason if reason.is_integrity() => outcome.cause.message += &format!("; later, {}", trouble.message),
        Reason::Interrupted | Reason::Cancelled => {}
        _ => outcome.cause = trouble,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_integrity_violation_or_an_interruption_outlasts_the_machines_trouble() {
        let reason_after_trouble = |reason: Reason| {
            let mut outcome = Outcome::from(reason.because(""));
            account_for(failure("out of memory"), &mut outcome);
            outcome.cause.reason
        };
        for reason in [Reason::Verified, Reason::Unavailable, Reason::ClusterDegraded, Reason::StallTooLong] {
            assert_eq!(reason_after_trouble(reason), Reason::SandboxFailed);
        }
        for reason in [Reason::Duplicates, Reason::Interrupted] {
            assert_eq!(reason_after_trouble(reason), reason);
        }
    }
}
