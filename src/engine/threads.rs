//! Starts a run's threads. Each has a name that says what it does, and a panic in any of them stops the run.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread::{self, Scope, ScopedJoinHandle, Thread},
};

use super::Control;
use crate::api::{Cause, Reason};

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
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    control: &'scope Control,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    let guarded = move || {
        let _guard = StopOnPanic(control);
        work()
    };
    thread::Builder::new().name(name.to_owned()).spawn_scoped(scope, guarded).expect("the system has a thread to give")
}

/// Raises a flag when it is dropped, so that threads that wait for it end however their scope does.
pub struct RaiseOnDrop<'a> {
    flag: &'a AtomicBool,
    parked: Vec<Thread>,
}

impl<'a> RaiseOnDrop<'a> {
    pub fn new(flag: &'a AtomicBool) -> Self {
        Self { flag, parked: Vec::new() }
    }

    /// It also unparks this thread.
    pub fn waking(mut self, thread: &Thread) -> Self {
        self.parked.push(thread.clone());
        self
    }
}

impl Drop for RaiseOnDrop<'_> {
    fn drop(&mut self) {
        self.flag.store(true, Relaxed);
        self.parked.iter().for_each(Thread::unpark);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_thread_that_panics_stops_the_run() {
        let control = Control::default();
        thread::scope(|scope| {
            assert!(spawn(scope, READER, &control, || ()).join().is_ok() && control.stopped().is_none());
            assert!(spawn(scope, READER, &control, || panic!("a bug")).join().is_err());
        });
        assert_eq!(control.stopped(), Some(&panicked()));
    }
}
