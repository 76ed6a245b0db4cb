//! Charges a long wait to the broker that was waited for, which need not be the broker that responded in the end. Pure.

use std::{collections::BTreeMap, ops::Range};

/// A shorter wait is charged to the broker that responded.
pub const LONG_WAIT_US: u64 = 500_000;
/// Metadata shows a change a little after it has happened, and the sends that it held up end a little after that.
const MARGIN_US: u64 = 2_000_000;

/// A broker left a partition's ISR.
#[derive(Clone, Debug, PartialEq)]
pub struct Departure {
    pub broker: i32,
    /// From when it was last seen in sync until it was seen not to be.
    pub between_us: Range<u64>,
}

/// The departures from each partition's ISR.
pub type Departures = BTreeMap<i32, Vec<Departure>>;

#[derive(Clone, Debug)]
pub struct LongWait {
    pub partition: i32,
    /// From the hand-over to the client until the send ended.
    pub span_us: Range<u64>,
    pub count: u64,
    /// The partition's leader when the wait began, if any broker is known to have been.
    pub leader: Option<i32>,
}

impl LongWait {
    /// With `acks=all` a write waits for every in-sync replica, so a replica that then left the ISR delayed the write.
    pub fn broker(&self, departures: &Departures) -> Option<i32> {
        let overlaps_wait = |departure: &&Departure| {
            departure.between_us.start <= self.span_us.end && self.span_us.start <= departure.between_us.end + MARGIN_US
        };
        let departed = departures.get(&self.partition).into_iter().flatten().rfind(overlaps_wait);
        departed.map(|departure| departure.broker).or(self.leader)
    }
}

/// Follows a partition's leader by who acknowledges its sends.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leadership {
    current: Option<i32>,
    /// The previous leader, and when the current leader first responded.
    previous: Option<(i32, u64)>,
}

impl Leadership {
    pub fn new(leader: Option<i32>) -> Self {
        Self { current: leader, previous: None }
    }

    pub fn acknowledged_by(&mut self, broker: i32, now_us: u64) {
        if let Some(previous) = self.current.replace(broker)
            && previous != broker
        {
            self.previous = Some((previous, now_us));
        }
    }

    pub fn at(&self, time_us: u64) -> Option<i32> {
        match self.previous {
            Some((broker, until_us)) if time_us < until_us => Some(broker),
            _ => self.current,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000;

    #[test]
    fn a_wait_is_charged_to_the_broker_that_left_the_isr_or_else_to_the_leader_at_its_start() {
        let mut leadership = Leadership::new(Some(1));
        leadership.acknowledged_by(3, 20 * SECOND);
        let departures = [(0, vec![Departure { broker: 2, between_us: 18 * SECOND..21 * SECOND }])].into();
        let charged = |partition, from: u64, to: u64| {
            let span_us = from * SECOND..to * SECOND;
            LongWait { partition, leader: leadership.at(span_us.start), span_us, count: 1 }.broker(&departures)
        };
        assert_eq!([charged(0, 10, 20), charged(1, 10, 20)], [Some(2), Some(1)]);
        assert_eq!([charged(0, 2, 5), charged(0, 30, 35)], [Some(1), Some(3)]);
    }
}
