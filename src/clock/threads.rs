//! Scoped threads that the clock knows about, and that are joined by waiting on the clock.

use std::{
    cell::RefCell,
    thread::{self, Scope, ScopedJoinHandle},
    time::Duration,
};

use super::{Clock, Signal};

/// As [`std::thread::scope`]: it returns once every thread that `body` has spawned has ended.
pub fn scope<'env, T>(clock: &'env dyn Clock, body: impl for<'scope> FnOnce(&Threads<'scope, 'env>) -> T) -> T {
    thread::scope(|scope| body(&Threads { scope, clock, ends: RefCell::default() }))
}

pub struct Threads<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    clock: &'env dyn Clock,
    ends: RefCell<Vec<Signal>>,
}

impl<'scope> Threads<'scope, '_> {
    pub fn spawn<T: Send + 'scope>(&self, name: &str, work: impl FnOnce() -> T + Send + 'scope) -> Task<'scope, T> {
        let clock = self.clock;
        let id = clock.register_thread();
        let ended = Signal::default();
        let ended_by_thread = ended.clone();
        let run = move || {
            clock.begin_thread(id);
            let _end = EndOnDrop { clock, ended: ended_by_thread };
            work()
        };
        let builder = thread::Builder::new().name(name.to_owned());
        let handle = builder.spawn_scoped(self.scope, run).expect("the system refused to start a thread");
        self.ends.borrow_mut().push(ended.clone());
        Task { clock, handle, ended }
    }
}

impl Drop for Threads<'_, '_> {
    fn drop(&mut self) {
        for ended in self.ends.get_mut() {
            self.clock.wait(ended, Duration::MAX);
        }
    }
}

struct EndOnDrop<'a> {
    clock: &'a dyn Clock,
    ended: Signal,
}

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        self.ended.raise();
        self.clock.end_thread();
    }
}

pub struct Task<'scope, T> {
    clock: &'scope dyn Clock,
    handle: ScopedJoinHandle<'scope, T>,
    /// Raised when the thread has returned or panicked.
    pub ended: Signal,
}

impl<T> Task<'_, T> {
    pub fn join(self) -> thread::Result<T> {
        self.clock.wait(&self.ended, Duration::MAX);
        self.handle.join()
    }
}
