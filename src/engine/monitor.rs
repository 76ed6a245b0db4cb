//! Watches the runner itself during a load: whether its process runs, whether its threads get a CPU and keep up, and
//! whether it has a token.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use super::{
    context::Context,
    meter::Meter,
    pauses::{CatchUp, Interruption},
    starvation::{Delay, ThreadTimes, Tick, Work},
    threads,
    usage::Usage,
};

/// For each [`THREADS_A_TICK`] threads, so that the monitor's own share of a CPU stays near 1%.
const TICK_US: u64 = 50_000;
const THREADS_A_TICK: usize = 32;
/// A sleep that ends later than this, with no wait for a CPU to explain that, was a pause of the process.
const OVERSLEEP_US: u64 = 20_000;
/// How long a client may take to connect again once there is a token.
const RECONNECT_US: u64 = 10_000_000;

/// Several times what librdkafka needs for a record, and for each of its bytes without and with compression.
const RECORD_WORK_US: f64 = 5.0;
const BYTE_WORK_US: (f64, f64) = (0.005, 0.1);

fn read_times(folder: &Path) -> Option<ThreadTimes> {
    ThreadTimes::parse(&fs::read_to_string(folder.join("schedstat")).ok()?)
}

fn own_times() -> ThreadTimes {
    read_times(Path::new("/proc/thread-self")).unwrap_or_default()
}

/// The times of every thread of the process, by its folder.
fn all_threads() -> BTreeMap<PathBuf, ThreadTimes> {
    let folders = fs::read_dir("/proc/self/task").into_iter().flatten().flatten().map(|entry| entry.path());
    folders.filter_map(|folder| Some((folder.clone(), read_times(&folder)?))).collect()
}

/// Returns once `over` is raised and the thread is unparked.
pub fn run(context: &Context, meter: &Meter, over: &AtomicBool) {
    let read_threads = || if meter.discounts_waits() { all_threads() } else { BTreeMap::new() };
    let (mut threads, mut own, mut last_us) = (read_threads(), own_times(), context.now_us());
    let (mut backlog, mut catch_up) = (0, None::<CatchUp>);
    let (mut handled, mut usage) = (0, Usage::now());
    let byte_work_us = if context.plan.producer.compresses() { BYTE_WORK_US.1 } else { BYTE_WORK_US.0 };
    let record_work_us = RECORD_WORK_US + byte_work_us * context.plan.load.record.mean_size();
    loop {
        let tick_us = TICK_US * threads.len().div_ceil(THREADS_A_TICK).max(1) as u64;
        thread::park_timeout(Duration::from_micros(tick_us));
        let is_last = over.load(Relaxed);
        let earlier = std::mem::replace(&mut threads, read_threads());
        let (now_us, own_before) = (context.now_us(), std::mem::replace(&mut own, own_times()));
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
        let handled_before = std::mem::replace(&mut handled, meter.count(|speed| speed.acked + speed.delivered));
        let tick = Tick {
            elapsed_us: elapsed_us.max(tick_us),
            is_throttled: !threads.is_empty() && usage.update(),
            client_work_us: ((handled - handled_before) as f64 * record_work_us) as u64,
        };
        let is_paced = context.plan.load.stages[meter.stage_at(now_us)].rates.is_some();
        for (folder, times) in &threads {
            let spent = times.since(earlier.get(folder).copied().unwrap_or_default());
            if spent.delay(Work::Unpaced, tick) == Delay::None {
                continue;
            }
            let (interruption, work) = match fs::read_to_string(folder.join("comm")).unwrap_or_default().trim_end() {
                threads::WRITER => (Interruption::Writes, if is_paced { Work::Paced } else { Work::Unpaced }),
                threads::READER | threads::PROCESSOR => (Interruption::Reads, Work::Unpaced),
                name if name.starts_with("rdk:") => (Interruption::Writes, Work::Librdkafka),
                _ => continue,
            };
            meter.pauses(|pauses| match spent.delay(work, tick) {
                Delay::None => {}
                Delay::Short(waited_us) => pauses.add_short(interruption, last_us..now_us, waited_us),
                Delay::Long(length_us) => pauses.add_long(interruption, now_us.saturating_sub(length_us)..now_us),
            });
        }
        if is_last {
            return meter.discount_until(u64::MAX);
        }
        meter.discount_until(std::mem::replace(&mut last_us, now_us));
    }
}
