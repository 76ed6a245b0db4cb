//! What the canary has seen of its topic's settings, which anyone may change at any time. Pure.

use std::collections::BTreeMap;

use crate::check::retention::Retention;

/// Each field is `None` or false while the settings have not been read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The shortest that the topic was seen to have.
    pub retention: Option<Retention>,
    /// Whether the topic was ever seen to be compacted. The log cleaner drops records that have no key.
    pub was_compacted: bool,
    pub min_in_sync: Option<usize>,
    pub max_batch_bytes: Option<u64>,
}

impl Settings {
    pub fn see(&mut self, config: &BTreeMap<String, String>) {
        if let Some(now) = Retention::of(config) {
            self.retention = Some(now.tightest(self.retention.unwrap_or_default()));
        }
        self.was_compacted |= config.get("cleanup.policy").is_some_and(|policy| policy.contains("compact"));
        self.min_in_sync = config.get("min.insync.replicas").and_then(|count| count.parse().ok());
        self.max_batch_bytes = config.get("max.message.bytes").and_then(|bytes| bytes.parse().ok());
    }
}
