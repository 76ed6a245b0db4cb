//! Whether a topic's retention can explain that the head of a log is gone.
//!
//! Every estimate here errs toward "it can", so that records are called lost only when that is certain.

use std::time::Duration;

/// A broker compares the records' timestamps, which are from the runner's clock, with its own clock.
const CLOCK_SKEW: Duration = Duration::from_secs(300);

/// `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Retention {
    pub time: Option<Duration>,
    /// For each partition.
    pub bytes: Option<u64>,
}

/// Upper bounds on what is known when records are found missing below the log start.
#[derive(Clone, Copy, Debug)]
pub struct Deletion {
    /// The age of the newest record that is gone.
    pub age: Duration,
    /// The size of the log that remains.
    pub remaining_bytes: u64,
}

impl Retention {
    /// The tighter of each limit.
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
