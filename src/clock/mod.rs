//! Time and threads for the engine.
//!
//! The engine reads the time, waits and starts threads only through this module. So a simulated clock can run it
//! faster than real time, one thread at a time, and in the same order for the same seed. For that to work, no thread
//! may hold a lock while it waits on the clock.

mod signal;
#[doc(hidden)]
pub mod simulated;
mod threads;

use std::{
    fmt::Debug,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
pub use signal::{RaiseOnDrop, Signal};
pub use threads::{Task, Threads, scope};

pub trait Clock: Send + Sync + Debug {
    /// The time since the clock was created. It never goes back.
    fn now(&self) -> Duration;
    fn wall_time(&self) -> Timestamp;
    fn sleep(&self, length: Duration);
    /// Returns once the signal is raised or the timeout has passed. `Duration::MAX` is no timeout.
    fn wait(&self, signal: &Signal, timeout: Duration);

    /// Called before a thread is spawned, by the thread that spawns it. Returns an id for the new thread.
    fn register_thread(&self) -> usize {
        0
    }
    /// The first call of a new thread, with the id that was registered for it.
    fn begin_thread(&self, _id: usize) {}
    /// The last call of that thread, also if it panics.
    fn end_thread(&self) {}
}

#[derive(Debug)]
pub struct SystemClock {
    created: Instant,
}

impl SystemClock {
    pub fn shared() -> Arc<dyn Clock> {
        Arc::new(Self { created: Instant::now() })
    }
}

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        self.created.elapsed()
    }

    fn wall_time(&self) -> Timestamp {
        Timestamp::now()
    }

    fn sleep(&self, length: Duration) {
        std::thread::sleep(length);
    }

    fn wait(&self, signal: &Signal, timeout: Duration) {
        signal.block(timeout);
    }
}

/// A timeout that runs from its creation, and that progress can restart.
pub struct Deadline<'a> {
    clock: &'a dyn Clock,
    timeout: Duration,
    started: Duration,
    progress: u64,
}

impl<'a> Deadline<'a> {
    pub fn new(clock: &'a dyn Clock, timeout: Duration) -> Self {
        Self { clock, timeout, started: clock.now(), progress: 0 }
    }

    pub fn remaining(&self) -> Duration {
        self.timeout.saturating_sub(self.clock.now() - self.started)
    }

    pub fn has_passed(&self) -> bool {
        self.remaining().is_zero()
    }

    /// Whether `progress` has stayed the same for the whole timeout. It is any number that changes as work gets done.
    pub fn has_passed_without(&mut self, progress: u64) -> bool {
        if progress != self.progress {
            self.progress = progress;
            self.started = self.clock.now();
        }
        self.has_passed()
    }
}
