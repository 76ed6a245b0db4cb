//! What a report says is left in Kafka.
//!
//! The operator stores a report before the clean-up Job runs, and never rewrites it. So the stored report lists what
//! existed when the run ended, and `status.leftovers` says which of those still do.

use super::{Leftover, Report, Status};

impl Report {
    /// Whether it lists a leftover that was not kept on purpose.
    pub fn needs_cleanup(&self) -> bool {
        self.outcome.leftovers.iter().any(|leftover| !leftover.evidence)
    }

    /// Whether the operator had yet to try to remove the leftovers. A run without a Job has no operator.
    pub fn is_cleanup_pending(&self) -> bool {
        self.run.job.is_some() && !self.run.has_finished_cleanup()
    }

    /// Drops the leftovers that have been removed since the run ended, going by its test's present status.
    pub fn update_leftovers(&mut self, status: &Status) {
        let still_there = |leftover: &Leftover| {
            status.leftovers.iter().find(|listed| listed.kind == leftover.kind && listed.name == leftover.name).cloned()
        };
        self.outcome.leftovers = self.outcome.leftovers.iter().filter_map(still_there).collect();
        if !self.needs_cleanup() {
            return;
        }

        // Each run inherits the leftovers on its cluster. A superseded run leaves their removal to the next.
        let is_pending = status.run.as_ref().is_some_and(|latest| {
            let has_moved =
                latest.bootstrap_servers.is_some() && latest.bootstrap_servers != self.run.bootstrap_servers;
            !has_moved && (latest.superseded.is_some() || !latest.has_finished_cleanup())
        });
        self.run.cleanup_done = if is_pending { None } else { Some(true) };
    }
}
