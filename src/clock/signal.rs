//! A flag that is raised once, and that threads can wait for.

use std::{
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

/// Clones share one flag. Wait for it with [`super::Clock::wait`].
#[derive(Clone, Debug, Default)]
pub struct Signal(Arc<State>);

#[derive(Debug, Default)]
struct State {
    is_raised: AtomicBool,
    lock: Mutex<()>,
    raised: Condvar,
}

impl Signal {
    pub fn raise(&self) {
        let _guard = self.0.lock.lock().unwrap();
        self.0.is_raised.store(true, Ordering::Release);
        self.0.raised.notify_all();
    }

    pub fn is_raised(&self) -> bool {
        self.0.is_raised.load(Ordering::Acquire)
    }

    /// Raises the signal however the caller's scope ends, so that an error or a panic leaves no thread waiting.
    pub fn raise_on_drop(&self) -> RaiseOnDrop {
        RaiseOnDrop(self.clone())
    }

    pub(super) fn block(&self, timeout: Duration) {
        let guard = self.0.lock.lock().unwrap();
        drop(self.0.raised.wait_timeout_while(guard, timeout, |()| !self.is_raised()));
    }
}

#[must_use]
pub struct RaiseOnDrop(Signal);

impl Drop for RaiseOnDrop {
    fn drop(&mut self) {
        self.0.raise();
    }
}
