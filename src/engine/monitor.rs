//! Watches the runner itself during a load: whether its process runs, whether its threads get a CPU and keep up, and
//! whether it has a token.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread::{self, Scope, Thread},
    time::Duration,
};

use super::{
    context::Context,
    meter::Meter,
    pauses::{CatchUp, Interruption},
    threads,
};

/// For each [`THREADS_A_TICK`] threads, so that the monitor's own share of a CPU stays near 1%.
const TICK_US: u64 = 50_000;
const THREADS_A_TICK: usize = 32;
/// A sleep that ends later than this, with no wait for a CPU to explain that, was a pause of the process.
const OVERSLEEP_US: u64 = 20_000;
const SHORTEST_WAIT_US: u64 = 1_000;
/// A thread that sleeps for less than a fifth of its time is not keeping up.
const BUSY_SHARE: f64 = 0.8;
/// How long a client may take to connect again once there is a token.
const RECONNECT_US: u64 = 10_000_000;

/// From Linux's `schedstat`. A wait for a CPU shows there only once it has ended.
#[derive(Clone, Copy, Default)]
struct ThreadTimes {
    running_us: u64,
    waiting_us: u64,
}

impl ThreadTimes {
    fn read(folder: impl Into<PathBuf>) -> Option<Self> {
        let text = fs::read_to_string(folder.into().join("schedstat")).ok()?;
        let mut micros = text.split(' ').map(|nanos| Some(nanos.parse::<u64>().ok()? / 1_000));
        Some(Self { running_us: micros.next()??, waiting_us: micros.next()?? })
    }

    fn own() -> Self {
        Self::read("/proc/thread-self").unwrap_or_default()
    }

    fn since(self, earlier: Self) -> Self {
        Self {
            running_us: self.running_us.saturating_sub(earlier.running_us),
            waiting_us: self.waiting_us.saturating_sub(earlier.waiting_us),
        }
    }
}

/// The times of every thread of the process, by its folder.
fn all_threads() -> BTreeMap<PathBuf, ThreadTimes> {
    let folders = fs::read_dir("/proc/self/task").into_iter().flatten().flatten().map(|entry| entry.path());
    folders.filter_map(|folder| Some((folder.clone(), ThreadTimes::read(folder)?))).collect()
}

/// Ends the monitor's thread when it is dropped.
pub struct Monitoring<'a> {
    over: &'a AtomicBool,
    thread: Thread,
}

impl Drop for Monitoring<'_> {
    fn drop(&mut self) {
        self.over.store(true, Relaxed);
        self.thread.unpark();
    }
}

pub fn start<'scope>(
    scope: &'scope Scope<'scope, '_>,
    context: &'scope Context,
    meter: &'scope Meter,
    over: &'scope AtomicBool,
) -> Monitoring<'scope> {
    let thread = threads::spawn(scope, "monitor", context.control, || run(context, meter, over)).thread().clone();
    Monitoring { over, thread }
}

fn run(context: &Context, meter: &Meter, over: &AtomicBool) {
    let read_threads = || if meter.discounts_waits() { all_threads() } else { BTreeMap::new() };
    let (mut threads, mut own, mut last_us) = (read_threads(), ThreadTimes::own(), context.now_us());
    let (mut backlog, mut catch_up) = (0, None::<CatchUp>);
    loop {
        let tick_us = TICK_US * threads.len().div_ceil(THREADS_A_TICK).max(1) as u64;
        thread::park_timeout(Duration::from_micros(tick_us));
        let is_last = over.load(Relaxed);
        let earlier = std::mem::replace(&mut threads, read_threads());
        let (now_us, own_before) = (context.now_us(), std::mem::replace(&mut own, ThreadTimes::own()));
        let (elapsed_us, spent) = (now_us - last_us, own.since(own_before));

        let paused_us = elapsed_us.saturating_sub(tick_us + spent.waiting_us + spent.running_us);
        let clusters = [&context.cluster, &context.read_cluster];
        let token_outage = clusters.iter().find_map(|cluster| cluster.access.token_outage());
        let backlog_before = std::mem::replace(&mut backlog, meter.backlog());
        if paused_us > OVERSLEEP_US || token_outage.is_some() {
            meter.pauses(|pauses| pauses.add_long(Interruption::Stopped, last_us..now_us));
            let longest_us = if token_outage.is_some() { paused_us.max(RECONNECT_US) } else { paused_us };
            let fresh = CatchUp::new(now_us, longest_us, backlog_before);
            catch_up = Some(catch_up.map_or(fresh, |earlier| earlier.extend(now_us, longest_us)));
            token_outage.into_iter().for_each(|error| meter.note_token_outage(error));
        } else if catch_up.is_some() {
            meter.pauses(|pauses| pauses.add_long(Interruption::Writes, last_us..now_us));
            catch_up.take_if(|catch_up| !catch_up.goes_on(now_us, backlog));
        }
        let is_unlimited = context.plan.load.stages[meter.stage_at(now_us)].rates.is_none();
        for (folder, times) in &threads {
            let spent = times.since(earlier.get(folder).copied().unwrap_or_default());
            let is_busy = |busy_us: u64| busy_us as f64 >= BUSY_SHARE * elapsed_us.max(tick_us) as f64;
            if spent.waiting_us < SHORTEST_WAIT_US && !is_busy(spent.running_us + spent.waiting_us) {
                continue;
            }
            let (interruption, busy_us) = match fs::read_to_string(folder.join("comm")).unwrap_or_default().trim_end() {
                // At a set rate, a writer that cannot keep up reports that itself, exactly.
                threads::WRITER if is_unlimited => (Interruption::Writes, spent.running_us + spent.waiting_us),
                threads::WRITER => (Interruption::Writes, spent.waiting_us),
                threads::READER | threads::PROCESSOR => (Interruption::Reads, spent.running_us + spent.waiting_us),
                name if name.starts_with("rdk:") => (Interruption::Writes, spent.running_us + spent.waiting_us),
                _ => continue,
            };
            meter.pauses(|pauses| {
                if is_busy(busy_us) {
                    let began_us =
                        if busy_us > elapsed_us { last_us.saturating_sub(spent.waiting_us) } else { last_us };
                    pauses.add_long(interruption, began_us..now_us);
                } else {
                    pauses.add_short(interruption, last_us..now_us, spent.waiting_us);
                }
            });
        }
        if is_last {
            return meter.discount_until(u64::MAX);
        }
        meter.discount_until(std::mem::replace(&mut last_us, now_us));
    }
}
