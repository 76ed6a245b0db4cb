//! A clock with virtual time, for tests.
//!
//! Exactly one thread runs at a time. When it waits, the seed picks the next among those that are ready, and if none
//! is, time jumps to the earliest wake-up. So a run takes only the CPU time of its work, and a seed replays exactly.

use std::{
    collections::BTreeMap,
    ops::Range,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc, Condvar, Mutex, MutexGuard,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

use jiff::Timestamp;

use super::{Clock, Signal};

/// The wall time at which every simulation starts: 2030-01-01.
const EPOCH: Timestamp = Timestamp::constant(1_893_456_000, 0);
/// What each wait adds to the time, so that a loop of zero-length waits reaches its deadline.
const STEP: Duration = Duration::from_micros(1);
/// In real time. A thread that keeps its turn for this long is blocked on something other than the clock.
const BLOCKED_AFTER: Duration = Duration::from_secs(120);

/// A run that passes one of these has hung.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub steps: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(3_600), steps: 1_000_000 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Hang {
    #[error("every thread waits for another, with no timeout")]
    Deadlock,
    #[error("a thread is blocked outside the clock, probably on a lock that a waiting thread holds")]
    Blocked,
    #[error("the run passed its limit of virtual time")]
    TooLong,
    #[error("the run passed its limit of steps")]
    TooManySteps,
}

#[derive(Debug)]
pub struct SimulatedClock {
    nanos: AtomicU64,
    limits: Limits,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    random: fastrand::Rng,
    /// In the order of their ids.
    threads: Vec<SimulatedThread>,
    next_id: usize,
    running: usize,
    steps: u64,
    /// The end of each pause that is still to come, by its start.
    pauses: BTreeMap<Duration, Duration>,
    hang: Option<Hang>,
}

#[derive(Debug)]
struct SimulatedThread {
    id: usize,
    wakes_at: Duration,
    wakes_on: Option<Signal>,
    turn: Arc<Condvar>,
}

impl State {
    fn add_thread(&mut self) -> usize {
        let id = self.next_id;
        self.next_id += 1;
        self.threads.push(SimulatedThread { id, wakes_at: Duration::ZERO, wakes_on: None, turn: Arc::default() });
        id
    }

    fn thread(&mut self, id: usize) -> &mut SimulatedThread {
        let index = self.threads.binary_search_by_key(&id, |thread| thread.id);
        &mut self.threads[index.expect("the thread is registered")]
    }

    /// The thread that is ready first, and when. The seed decides between those that are ready together.
    fn pick(&mut self, now: Duration) -> (usize, Duration) {
        let mut picked = (self.running, Duration::MAX);
        let mut tied = 0;
        for thread in &self.threads {
            let is_signalled = thread.wakes_on.as_ref().is_some_and(Signal::is_raised);
            let ready_at = if is_signalled { now } else { thread.wakes_at.max(now) };
            if ready_at < picked.1 {
                picked = (thread.id, ready_at);
                tied = 1;
            } else if ready_at == picked.1 {
                tied += 1;
                if self.random.u32(..tied) == 0 {
                    picked = (thread.id, ready_at);
                }
            }
        }
        picked
    }

    fn give_up(&mut self, hang: Hang) {
        self.hang.get_or_insert(hang);
        self.threads.iter().for_each(|thread| thread.turn.notify_one());
    }
}

impl SimulatedClock {
    /// The calling thread is the clock's first, and has the turn.
    pub fn new(seed: u64, limits: Limits) -> Arc<Self> {
        let mut state = State {
            random: fastrand::Rng::with_seed(seed),
            threads: Vec::new(),
            next_id: 0,
            running: 0,
            steps: 0,
            pauses: BTreeMap::new(),
            hang: None,
        };
        state.add_thread();
        Arc::new(Self { nanos: AtomicU64::new(0), limits, state: Mutex::new(state) })
    }

    /// Runs `body` on the calling thread. A hang unwinds every thread, and any other panic is passed on.
    pub fn run<T>(&self, body: impl FnOnce() -> T) -> Result<T, Hang> {
        let result = panic::catch_unwind(AssertUnwindSafe(body));
        let hang = self.state().hang;
        match hang {
            Some(hang) => Err(hang),
            None => Ok(result.unwrap_or_else(|payload| panic::resume_unwind(payload))),
        }
    }

    /// No thread runs during this span of time, as between SIGSTOP and SIGCONT.
    pub fn pause(&self, span: Range<Duration>) {
        self.state().pauses.insert(span.start, span.end);
    }

    /// How many times a thread has waited or ended.
    pub fn steps(&self) -> u64 {
        self.state().steps
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Gives the turn to the next thread, which may be the one that has it.
    fn pass_turn(&self, state: &mut State) {
        state.steps += 1;
        let (mut next, mut now) = state.pick(self.now() + STEP);
        if now == Duration::MAX {
            return state.give_up(Hang::Deadlock);
        }
        while let Some(pause) = state.pauses.first_entry().filter(|pause| *pause.key() <= now) {
            let end = pause.remove();
            (next, now) = state.pick(now.max(end));
        }
        if now > self.limits.time {
            return state.give_up(Hang::TooLong);
        }
        if state.steps > self.limits.steps {
            return state.give_up(Hang::TooManySteps);
        }
        self.nanos.store(now.as_nanos() as u64, Ordering::Relaxed);
        state.running = next;
    }

    /// Wakes the thread that has the turn. The lock is released first, or that thread would wake only to wait for it.
    fn wake_running(&self, mut state: MutexGuard<'_, State>) {
        if state.hang.is_none() {
            let running = state.running;
            let turn = state.thread(running).turn.clone();
            drop(state);
            turn.notify_one();
        }
    }

    /// Returns once the thread has the turn, or the run has hung.
    fn await_turn(&self, id: usize) {
        let mut state = self.state();
        let turn = state.thread(id).turn.clone();
        while state.running != id && state.hang.is_none() {
            let steps = state.steps;
            let (woken, wait) = turn.wait_timeout(state, BLOCKED_AFTER).unwrap();
            state = woken;
            if wait.timed_out() && state.steps == steps {
                state.give_up(Hang::Blocked);
            }
        }
    }

    fn suspend(&self, signal: Option<&Signal>, timeout: Duration) {
        let mut state = self.state();
        if state.hang.is_none() {
            let id = state.running;
            let thread = state.thread(id);
            thread.wakes_at = self.now().saturating_add(timeout);
            thread.wakes_on = signal.cloned();
            self.pass_turn(&mut state);
            if state.running != id {
                self.wake_running(state);
                self.await_turn(id);
                state = self.state();
            }
        }
        let hang = state.hang;
        drop(state);
        if let Some(hang) = hang.filter(|_| !thread::panicking()) {
            panic::resume_unwind(Box::new(hang));
        }
    }
}

impl Clock for SimulatedClock {
    fn now(&self) -> Duration {
        Duration::from_nanos(self.nanos.load(Ordering::Relaxed))
    }

    fn wall_time(&self) -> Timestamp {
        EPOCH + self.now()
    }

    fn sleep(&self, length: Duration) {
        self.suspend(None, length);
    }

    fn wait(&self, signal: &Signal, timeout: Duration) {
        self.suspend(Some(signal), timeout);
    }

    fn register_thread(&self) -> usize {
        self.state().add_thread()
    }

    fn begin_thread(&self, id: usize) {
        self.await_turn(id);
    }

    fn end_thread(&self) {
        let mut state = self.state();
        if state.hang.is_none() {
            let id = state.running;
            state.threads.retain(|thread| thread.id != id);
            self.pass_turn(&mut state);
            self.wake_running(state);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::scope;

    const SECOND: Duration = Duration::from_secs(1);

    /// The order in which three threads wake, when all of them sleep for a second at a time.
    fn order(seed: u64) -> Vec<u32> {
        let clock = SimulatedClock::new(seed, Limits::default());
        let order = Mutex::new(Vec::new());
        scope(&*clock, |threads| {
            for number in 0..3 {
                let (clock, order) = (&clock, &order);
                threads.spawn("sleeper", move || {
                    for second in 1..=10 {
                        clock.sleep(SECOND * second - clock.now());
                        order.lock().unwrap().push(number);
                    }
                });
            }
        });
        assert_eq!(clock.now().as_secs(), 10);
        order.into_inner().unwrap()
    }

    #[test]
    fn the_seed_decides_the_order_of_threads() {
        assert_eq!(order(1), order(1));
        assert_ne!(order(1), order(2));
    }

    #[test]
    fn a_signal_ends_a_wait_and_a_pause_lengthens_one() {
        let clock = SimulatedClock::new(0, Limits::default());
        let signal = Signal::default();
        clock.pause(SECOND..SECOND * 7);
        scope(&*clock, |threads| {
            threads.spawn("raiser", || {
                clock.sleep(SECOND * 2);
                signal.raise();
            });
            clock.wait(&signal, SECOND * 60);
        });
        assert_eq!(clock.now().as_secs(), 7);
    }

    #[test]
    fn a_run_that_cannot_end_is_a_hang() {
        let hang_of = |wait: Duration| {
            let clock = SimulatedClock::new(0, Limits { time: SECOND * 100, steps: 1_000 });
            let never = Signal::default();
            let wait_forever = || {
                while !never.is_raised() {
                    clock.wait(&never, wait);
                }
            };
            clock.run(|| scope(&*clock, |threads| drop(threads.spawn("waiter", wait_forever))))
        };
        assert_eq!(hang_of(Duration::MAX), Err(Hang::Deadlock));
        assert_eq!(hang_of(SECOND), Err(Hang::TooLong));
        assert_eq!(hang_of(Duration::ZERO), Err(Hang::TooManySteps));
    }
}
