//! A stall: a time during which a partition had records waiting and made no progress.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Stalls are ordered by length, so `max` gives the longest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stall {
    pub length: Duration,
    pub partition: i32,
}
