//! Limits on how much the tests do at once, so that they do not starve each other of CPU.

use std::{
    sync::{Condvar, Mutex},
    thread,
};

use super::{CLIENT, needs};

/// How many heavy tests run at once in one process.
const HEAVY_TESTS: usize = 2;

/// A first-come, first-served semaphore: request `n` is granted once `n < released + HEAVY_TESTS`.
struct Permits {
    requested: usize,
    released: usize,
}

static PERMITS: Mutex<Permits> = Mutex::new(Permits { requested: 0, released: 0 });
static RELEASE: Condvar = Condvar::new();

/// Released when it is dropped.
#[must_use]
pub struct Permit(());

/// Waits for a turn to start JVMs, many pods, many runs or an unlimited load.
///
/// Call it before taking a `Space` or `Brokers`, and hold one permit at a time, or tests can deadlock.
pub fn heavy() -> Permit {
    let mut permits = PERMITS.lock().unwrap();
    let request = permits.requested;
    permits.requested += 1;
    drop(RELEASE.wait_while(permits, |permits| request >= permits.released + HEAVY_TESTS).unwrap());
    Permit(())
}

impl Drop for Permit {
    fn drop(&mut self) {
        PERMITS.lock().unwrap().released += 1;
        RELEASE.notify_all();
    }
}

/// Calls `work` once on each of so many threads, which inherit the test's name and client.
pub fn on_threads(threads: usize, work: impl Fn() + Sync) {
    let client = CLIENT.get();
    let worker = || {
        CLIENT.set(client);
        work();
    };
    thread::scope(|scope| {
        for _ in 0..threads {
            thread::Builder::new().name(needs::current_test().unwrap_or_default()).spawn_scoped(scope, worker).unwrap();
        }
    });
}

/// Calls `work` on each item, on at most `threads` threads, and returns the results in the items' order.
pub fn map_bounded<T: Sync, R: Send>(threads: usize, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(items.iter().enumerate());
    let results = Mutex::new(Vec::new());
    let worker = || {
        for (index, item) in std::iter::from_fn(|| queue.lock().unwrap().next()) {
            let result = work(item);
            results.lock().unwrap().push((index, result));
        }
    };
    on_threads(threads, worker);
    let mut results = results.into_inner().unwrap();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
