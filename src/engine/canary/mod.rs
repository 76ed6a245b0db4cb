//! The canary: writes to every broker without end, and proves any loss with the checker that a test uses.
//!
//! ```text
//! health ──> discovery, probes, blame ──> broker_up
//! topics ──> coverage ──> traffic ─┬─> writer ──> history ──> audit ──> check ──> violations
//!                                  └─> reader ──> latency
//! ```
//!
//! Each of `health`, `topics`, `writer`, `reader` and `audit` has a thread, so that a request that hangs in one of them
//! delays no measurement in another. No error ends the canary: it becomes a problem in the state, and is retried.

mod audit;
mod context;
mod coverage;
mod creation;
mod health;
mod history;
mod metrics;
mod reader;
mod settings;
mod state;
#[cfg(test)]
mod tests;
mod topic;
mod topics;
mod traffic;
mod writer;

pub use context::Canary;

use crate::{clock, kafka::Clients};

impl Canary {
    /// Returns after [`Self::stop`], once the last records are audited and the topic is removed.
    pub fn run(&self, cluster: &dyn Clients) {
        clock::scope(&*self.clock, |threads| {
            self.spawn(threads, "health", || health::watch(self, cluster));
            self.spawn(threads, "topics", || topics::manage(self, cluster));
        });
    }
}
