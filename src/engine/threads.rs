//! Starts a run's threads. Each has a name that says what it does, and a panic in any of them stops the run.

use std::thread;

use super::control::Control;
use crate::{
    api::{Cause, Reason},
    clock::{Task, Threads},
};

/// The names by which the monitor knows the threads whose delays enter the measurements.
pub const WRITER: &str = "writer";
pub const PROCESSOR: &str = "processor";
pub const READER: &str = "reader";

pub fn panicked() -> Cause {
    Reason::RunnerFailed.because("the runner hit a bug; its log has the details")
}

struct StopOnPanic<'a>(&'a Control);

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.stop(panicked());
        }
    }
}

pub fn spawn<'scope, T: Send + 'scope>(
    threads: &Threads<'scope, '_>,
    name: &str,
    control: &'scope Control,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Task<'scope, T> {
    threads.spawn(name, move || {
        let _guard = StopOnPanic(control);
        work()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::{self, SystemClock};

    #[test]
    fn only_a_thread_that_panics_stops_the_run() {
        let control = Control::default();
        clock::scope(&*SystemClock::shared(), |threads| {
            assert!(spawn(threads, READER, &control, || ()).join().is_ok() && control.stopped().is_none());
            assert!(spawn(threads, READER, &control, || panic!("a bug")).join().is_err());
        });
        assert_eq!(control.stopped(), Some(&panicked()));
    }
}
