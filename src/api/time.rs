//! Arithmetic on the timestamps of a status.

use std::time::Duration;

use jiff::Timestamp;

/// Zero for a time that is absent or in the future.
pub fn since(time: Option<Timestamp>, now: Timestamp) -> Duration {
    time.and_then(|time| now.duration_since(time).try_into().ok()).unwrap_or_default()
}
