//! Follows consumers that are paused and then catch up. Pure.

use std::time::Duration;

use crate::judge::CaughtUp;

/// The consumers have caught up once they have all that was acknowledged this long ago.
const FRESH_US: u64 = 200_000;

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Following,
    Paused,
    CatchingUp {
        since_us: u64,
        delivered_before: u64,
        backlog: u64,
        goal: u64,
        goal_at_us: u64,
    },
}

#[derive(Default)]
pub struct Backlog {
    state: State,
    /// Deliveries that are owed, and deliveries made, in all groups.
    pub owed: u64,
    pub delivered: u64,
    caught_up_at_us: u64,
    pub caught_up: Option<CaughtUp>,
}

impl Backlog {
    pub fn advance(&mut self, paused: bool, now_us: u64) {
        match self.state {
            _ if paused => self.state = State::Paused,
            State::Following => {}
            State::Paused => {
                let backlog = self.owed.saturating_sub(self.delivered);
                let delivered_before = self.delivered;
                self.state = State::CatchingUp {
                    since_us: now_us,
                    delivered_before,
                    backlog,
                    goal: self.owed,
                    goal_at_us: now_us,
                };
            }
            State::CatchingUp { goal, .. } if self.delivered < goal => {}
            State::CatchingUp { since_us, delivered_before, backlog, goal_at_us, .. } => {
                if self.delivered < self.owed && now_us.saturating_sub(goal_at_us) > FRESH_US {
                    self.state =
                        State::CatchingUp { since_us, delivered_before, backlog, goal: self.owed, goal_at_us: now_us };
                    return;
                }
                let total = self.caught_up.get_or_insert_default();
                total.backlog += backlog;
                total.read += self.delivered - delivered_before;
                total.took += Duration::from_micros(now_us.saturating_sub(since_us));
                self.state = State::Following;
                self.caught_up_at_us = now_us;
            }
        }
    }

    /// Records scheduled before this time waited for our own pause, so their latency says nothing about Kafka.
    pub fn excused_until_us(&self) -> u64 {
        if let State::Following = self.state { self.caught_up_at_us } else { u64::MAX }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn catching_up_lasts_until_the_read_reaches_writes_that_went_on() {
        let mut backlog = Backlog::default();
        // 1,000 writes a second. Reads stop for 10 s, and then go at 3,000 a second.
        for tick in 0..2_000 {
            backlog.owed += 10;
            backlog.delivered = backlog.owed.min(30 * u64::saturating_sub(tick, 1_000));
            backlog.advance(tick < 1_000, tick * 10_000);
        }
        let CaughtUp { backlog: waited, read, took } = backlog.caught_up.unwrap();
        assert_eq!(
            (waited, (took.as_secs_f64().round()), (read as f64 / took.as_secs_f64()).round()),
            (10_010, 5.0, 3_000.0)
        );
        assert_eq!(backlog.excused_until_us(), 10_000_000 + took.as_micros() as u64);
    }
}
