//! Tells from a thread's scheduler statistics whether it held records up. Pure.

/// A thread that sleeps for less than a fifth of its time is busy.
const BUSY_SHARE: f64 = 0.8;
const SHORTEST_WAIT_US: u64 = 1_000;
/// A thread that has waited this long for a CPU was starved, whatever it had to do.
const STARVED_US: u64 = 250_000;
/// A thread that only polls runs and waits for less than this in its average timeslice.
const POLL_RUN_US: u64 = 500;
const POLL_WAIT_US: u64 = 20_000;

/// From Linux's `schedstat`. A wait for a CPU shows there only once it has ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadTimes {
    pub running_us: u64,
    pub waiting_us: u64,
    pub timeslices: u64,
}

/// The time between two looks at the threads.
#[derive(Clone, Copy, Debug)]
pub struct Tick {
    pub elapsed_us: u64,
    /// Whether all threads were held back together, as a CPU limit does.
    pub is_throttled: bool,
    /// The most CPU time that librdkafka can have needed for the records that were acknowledged or delivered.
    pub client_work_us: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    /// A writer at a set rate, which reports for itself how far behind it is.
    Paced,
    /// A thread of ours that sleeps whenever it has nothing to do.
    Unpaced,
    /// One of librdkafka's, which spins while a broker owes it responses.
    Librdkafka,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delay {
    None,
    /// It waited this long for a CPU, and kept up.
    Short(u64),
    /// It was starved or could not keep up, since this long before the tick's end.
    Long(u64),
}

impl ThreadTimes {
    pub fn parse(schedstat: &str) -> Option<Self> {
        let mut numbers = schedstat.split_whitespace().map(|number| number.parse::<u64>().ok());
        Some(Self {
            running_us: numbers.next()?? / 1_000,
            waiting_us: numbers.next()?? / 1_000,
            timeslices: numbers.next()??,
        })
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            running_us: self.running_us.saturating_sub(earlier.running_us),
            waiting_us: self.waiting_us.saturating_sub(earlier.waiting_us),
            timeslices: self.timeslices.saturating_sub(earlier.timeslices),
        }
    }

    /// For a thread that spent these times in the tick.
    pub fn delay(self, work: Work, tick: Tick) -> Delay {
        let Self { running_us, waiting_us, timeslices } = self;
        let is_busy = |busy_us: u64| busy_us as f64 >= BUSY_SHARE * tick.elapsed_us as f64;
        // On a crowded machine a thread that wakes often is always waiting for a CPU, and still has no backlog.
        let only_polled = running_us < POLL_RUN_US * timeslices && waiting_us < POLL_WAIT_US * timeslices;
        let had_work = is_busy(running_us) || tick.is_throttled || !only_polled;
        let is_behind = match work {
            Work::Paced => false,
            Work::Unpaced => had_work && is_busy(running_us + waiting_us),
            Work::Librdkafka => had_work && is_busy(running_us + waiting_us) && running_us <= tick.client_work_us,
        };
        if waiting_us >= STARVED_US && is_busy(waiting_us) {
            Delay::Long(tick.elapsed_us + if waiting_us > tick.elapsed_us { waiting_us } else { 0 })
        } else if is_behind {
            Delay::Long(tick.elapsed_us.max(running_us + waiting_us))
        } else if waiting_us >= SHORTEST_WAIT_US {
            Delay::Short(waiting_us)
        } else {
            Delay::None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Tick = Tick { elapsed_us: 50_000, is_throttled: false, client_work_us: 1_000 };

    fn delay(schedstat: &str, work: Work, tick: Tick) -> Delay {
        ThreadTimes::parse(schedstat).unwrap().delay(work, tick)
    }

    #[test]
    fn a_thread_that_got_no_cpu_for_seconds_excuses_them() {
        for work in [Work::Paced, Work::Unpaced, Work::Librdkafka] {
            assert_eq!(delay("1000000 4000000000 3", work, TICK), Delay::Long(4_050_000));
        }
    }

    #[test]
    fn a_thread_that_never_sleeps_is_behind_unless_it_is_librdkafka_spinning() {
        assert_eq!(delay("50000000 0 1", Work::Unpaced, TICK), Delay::Long(50_000));
        assert_eq!(delay("50000000 0 1", Work::Librdkafka, TICK), Delay::None);
        assert_eq!(delay("4000000 46000000 1", Work::Librdkafka, TICK), Delay::Short(46_000));
        let at_a_high_rate = Tick { client_work_us: 60_000, ..TICK };
        assert_eq!(delay("50000000 0 1", Work::Librdkafka, at_a_high_rate), Delay::Long(50_000));
    }

    #[test]
    fn a_thread_that_polls_on_a_crowded_machine_keeps_up_unless_a_cpu_limit_holds_it_back() {
        assert_eq!(delay("1000000 45000000 12", Work::Unpaced, TICK), Delay::Short(45_000));
        assert_eq!(
            delay("1000000 45000000 12", Work::Unpaced, Tick { is_throttled: true, ..TICK }),
            Delay::Long(50_000)
        );
    }
}
