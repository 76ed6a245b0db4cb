//! Decides whether a topic's retention can explain that the oldest records of a log are gone.
//!
//! Every estimate favours retention as the explanation, so records are reported as lost only when that is certain.

use std::{collections::BTreeMap, time::Duration};

/// The allowance for clock skew. A broker compares its own clock with timestamps that come from the runner's clock.
const CLOCK_SKEW: Duration = Duration::from_secs(300);

/// A topic's `retention.ms` and `retention.bytes`. `None` means no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Retention {
    pub time: Option<Duration>,
    /// The limit for each partition.
    pub bytes: Option<u64>,
}

/// Describes records that are missing below the log start offset. Both values are upper bounds.
#[derive(Clone, Copy, Debug)]
pub struct Deletion {
    /// The age of the newest record that is gone.
    pub age: Duration,
    /// The size of the log that remains.
    pub remaining_bytes: u64,
}

impl Retention {
    /// From all of a topic's settings. `None` if they do not show its retention.
    pub fn of(settings: &BTreeMap<String, String>) -> Option<Self> {
        let number = |name: &str| settings.get(name)?.parse().ok();
        let retention =
            Self { time: number("retention.ms").map(Duration::from_millis), bytes: number("retention.bytes") };
        settings.contains_key("retention.ms").then_some(retention)
    }

    /// The lower of the two time limits, and the lower of the two size limits.
    pub fn tightest(self, other: Self) -> Self {
        Self {
            time: self.time.into_iter().chain(other.time).min(),
            bytes: self.bytes.into_iter().chain(other.bytes).min(),
        }
    }

    /// Kafka deletes a segment once its newest record is too old, or if what remains is still at least `bytes`.
    pub fn explains(self, deletion: Deletion) -> bool {
        self.time.is_some_and(|time| deletion.age + CLOCK_SKEW >= time)
            || self.bytes.is_some_and(|bytes| deletion.remaining_bytes >= bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_old_records_or_a_full_log_are_explained() {
        let hours = |count: u64| Duration::from_secs(3_600 * count);
        let retention = Retention { time: Some(hours(2)), bytes: Some(1_000) };
        let explains = |age, remaining_bytes| retention.explains(Deletion { age, remaining_bytes });
        assert!(!explains(hours(1), 999));
        assert!(explains(hours(2) - CLOCK_SKEW, 0) && explains(Duration::ZERO, 1_000));
        assert!(!Retention::default().explains(Deletion { age: hours(9_999), remaining_bytes: u64::MAX }));
        assert_eq!(retention.tightest(Retention { time: Some(hours(1)), bytes: None }).time, Some(hours(1)));
        assert_eq!(retention.tightest(Retention::default()), retention);
    }
}
