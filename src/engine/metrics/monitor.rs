//! Watches the runner itself during a load: whether its process runs, whether its threads get a CPU and keep up, and
//! whether it has a token. The time that the runner loses is not charged to Kafka.

use std::{collections::BTreeMap, time::Duration};

use super::{
    pauses::{Interruption, Recovery},
    recorder::Recorder,
    starvation::{Delay, ThreadTimes, Tick, Work},
};
use crate::{
    clock::Signal,
    engine::{context::Context, machine::CpuUsage, threads},
};

/// For each [`THREADS_A_TICK`] threads, so that the monitor's own share of a CPU stays near 1%.
const TICK_US: u64 = 50_000;
const THREADS_A_TICK: usize = 32;
/// A sleep that ends later than this, with no wait for a CPU to explain that, was a pause of the process.
const OVERSLEEP_US: u64 = 20_000;
/// How long a client may take to connect again once there is a token.
const RECONNECT_US: u64 = 10_000_000;

/// Several times the CPU time that librdkafka needs for a record, and for each of its bytes.
const RECORD_WORK_US: f64 = 5.0;
const PLAIN_BYTE_WORK_US: f64 = 0.005;
const COMPRESSED_BYTE_WORK_US: f64 = 0.1;

/// The time from one check to the next.
#[derive(Clone, Copy)]
struct Interval {
    from_us: u64,
    to_us: u64,
    planned_us: u64,
}

/// Returns once `stop` is raised.
pub fn run(context: &Context, recorder: &Recorder, stop: &Signal) {
    let mut process = ProcessWatch { own_times: context.machine.own_times(), backlog: 0, recovery: None };
    let mut threads = recorder.discounts_waits().then(|| ThreadWatch::new(context));
    let mut from_us = context.now_us();
    loop {
        let thread_count = threads.as_ref().map_or(0, |watch| watch.times.len());
        let planned_us = TICK_US * thread_count.div_ceil(THREADS_A_TICK).max(1) as u64;
        context.clock.wait(stop, Duration::from_micros(planned_us));
        let is_last = stop.is_raised();
        let thread_times = threads.as_ref().map(|_| context.machine.thread_times());
        let interval = Interval { from_us, to_us: context.now_us(), planned_us };
        process.check(context, recorder, interval);
        if let (Some(watch), Some(times)) = (&mut threads, thread_times) {
            watch.check(context, recorder, interval, times);
        }
        if is_last {
            return recorder.discount_until(u64::MAX);
        }
        recorder.discount_until(from_us);
        from_us = interval.to_us;
    }
}

/// Notices when the whole process was stopped or had no token, and how long it then takes to catch up.
struct ProcessWatch {
    own_times: ThreadTimes,
    backlog: u64,
    recovery: Option<Recovery>,
}

impl ProcessWatch {
    fn check(&mut self, context: &Context, recorder: &Recorder, interval: Interval) {
        let Interval { from_us, to_us, planned_us } = interval;
        let times_before = std::mem::replace(&mut self.own_times, context.machine.own_times());
        let spent = self.own_times.since(times_before);
        let paused_us = (to_us - from_us).saturating_sub(planned_us + spent.waiting_us + spent.running_us);
        let token_outage = context.cluster.token_outage().or_else(|| context.read_cluster.token_outage());
        let backlog_before = std::mem::replace(&mut self.backlog, recorder.backlog());
        if paused_us > OVERSLEEP_US || token_outage.is_some() {
            recorder.pauses(|pauses| pauses.add_long(Interruption::Stopped, from_us..to_us));
            let longest_us = if token_outage.is_some() { paused_us.max(RECONNECT_US) } else { paused_us };
            self.recovery = Some(match self.recovery {
                Some(earlier) => earlier.extend(to_us, longest_us),
                None => Recovery::new(to_us, longest_us, backlog_before),
            });
            if let Some(error) = token_outage {
                recorder.note_token_outage(error);
            }
        } else if self.recovery.is_some() {
            recorder.pauses(|pauses| pauses.add_long(Interruption::Writes, from_us..to_us));
            self.recovery.take_if(|recovery| !recovery.goes_on(to_us, self.backlog));
        }
    }
}

/// Notices threads that waited for a CPU or could not keep up.
struct ThreadWatch {
    times: BTreeMap<u32, ThreadTimes>,
    cpu_usage: CpuUsage,
    /// Records acknowledged or delivered.
    handled: u64,
    record_work_us: f64,
}

impl ThreadWatch {
    fn new(context: &Context) -> Self {
        let byte_work_us =
            if context.plan.producer.compresses() { COMPRESSED_BYTE_WORK_US } else { PLAIN_BYTE_WORK_US };
        Self {
            times: context.machine.thread_times(),
            cpu_usage: context.machine.cpu_usage(),
            handled: 0,
            record_work_us: RECORD_WORK_US + byte_work_us * context.plan.load.record.mean_size(),
        }
    }

    fn check(&mut self, context: &Context, recorder: &Recorder, interval: Interval, times: BTreeMap<u32, ThreadTimes>) {
        let Interval { from_us, to_us, planned_us } = interval;
        let times_before = std::mem::replace(&mut self.times, times);
        let usage_before = std::mem::replace(&mut self.cpu_usage, context.machine.cpu_usage());
        let handled_before =
            std::mem::replace(&mut self.handled, recorder.count(|stats| stats.acked + stats.delivered));
        let tick = Tick {
            elapsed_us: (to_us - from_us).max(planned_us),
            is_throttled: self.cpu_usage.was_throttled_since(&usage_before),
            client_work_us: ((self.handled - handled_before) as f64 * self.record_work_us) as u64,
        };
        let is_paced = context.plan.load.stages[recorder.stage_at(to_us)].rates.is_some();
        for (&id, times) in &self.times {
            let spent = times.since(times_before.get(&id).copied().unwrap_or_default());
            if spent.delay(Work::Unpaced, tick) == Delay::None {
                continue;
            }
            let (interruption, work) = match context.machine.thread_name(id).as_deref() {
                Some(threads::WRITER) => (Interruption::Writes, if is_paced { Work::Paced } else { Work::Unpaced }),
                Some(threads::READER | threads::PROCESSOR) => (Interruption::Reads, Work::Unpaced),
                Some(name) if name.starts_with("rdk:") => (Interruption::Writes, Work::Librdkafka),
                _ => continue,
            };
            recorder.pauses(|pauses| match spent.delay(work, tick) {
                Delay::None => {}
                Delay::Short(waited_us) => pauses.add_short(interruption, from_us..to_us, waited_us),
                Delay::Long(length_us) => pauses.add_long(interruption, to_us.saturating_sub(length_us)..to_us),
            });
        }
    }
}
