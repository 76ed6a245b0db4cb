//! The CPU that the runner has, and what it has used.

use std::{collections::BTreeMap, fs, thread, time::Duration};

use rustix::time::{ClockId, clock_gettime};

use super::metrics::starvation::ThreadTimes;
use crate::judge::Saturation;

/// The runner set the pace if it had less than this share of its time, or of its CPUs, to spare.
const SLACK: f64 = 0.1;
/// For cgroup v2 and v1.
const CPU_STAT: [&str; 2] = ["/sys/fs/cgroup/cpu.stat", "/sys/fs/cgroup/cpu/cpu.stat"];

/// The defaults describe two cores, on which work takes no time.
pub trait Machine: Send + Sync {
    fn cores(&self) -> usize {
        2
    }

    fn cpu_usage(&self) -> CpuUsage {
        CpuUsage::default()
    }

    /// Of the calling thread.
    fn own_times(&self) -> ThreadTimes {
        ThreadTimes::default()
    }

    /// Of every thread of the process, by its id.
    fn thread_times(&self) -> BTreeMap<u32, ThreadTimes> {
        BTreeMap::new()
    }

    fn thread_name(&self, _id: u32) -> Option<String> {
        None
    }
}

/// Counters since the process or its cgroup started.
#[derive(Clone, Copy, Debug, Default)]
pub struct CpuUsage {
    pub time: Duration,
    periods: u64,
    throttled_periods: u64,
}

/// How a writer spent a stage.
pub struct WriterTime {
    pub elapsed: Duration,
    pub waiting_for_kafka: Duration,
    /// Whether the writer had more to send than it sent.
    pub had_more_to_send: bool,
}

impl CpuUsage {
    pub fn was_throttled_since(&self, earlier: &Self) -> bool {
        self.throttled_periods > earlier.throttled_periods
    }

    /// How hard the runner has worked from this reading until now.
    pub fn saturation(&self, machine: &dyn Machine, writer: WriterTime) -> Saturation {
        let now = machine.cpu_usage();
        let elapsed = writer.elapsed.max(Duration::from_nanos(1));
        let cpu = ((now.time - self.time).div_duration_f64(elapsed) / machine.cores() as f64).min(1.0);
        let periods = now.periods.saturating_sub(self.periods).max(1);
        let throttled = now.throttled_periods.saturating_sub(self.throttled_periods) as f64 / periods as f64;
        let spare = writer.waiting_for_kafka.div_duration_f64(elapsed).min(1.0 - cpu);
        let limited = throttled > SLACK || writer.had_more_to_send && spare < SLACK;
        Saturation { limited, cpu, throttled }
    }
}

pub struct Linux;

impl Machine for Linux {
    fn cores(&self) -> usize {
        thread::available_parallelism().map_or(1, usize::from)
    }

    fn cpu_usage(&self) -> CpuUsage {
        let stat = CPU_STAT.iter().find_map(|file| fs::read_to_string(file).ok()).unwrap_or_default();
        let field = |name| stat.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or(0);
        CpuUsage {
            time: clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default(),
            periods: field("nr_periods "),
            throttled_periods: field("nr_throttled "),
        }
    }

    fn own_times(&self) -> ThreadTimes {
        read_schedstat("/proc/thread-self").unwrap_or_default()
    }

    fn thread_times(&self) -> BTreeMap<u32, ThreadTimes> {
        let folders = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        let ids = folders.filter_map(|folder| folder.file_name().to_str()?.parse().ok());
        ids.filter_map(|id: u32| Some((id, read_schedstat(&format!("/proc/self/task/{id}"))?))).collect()
    }

    fn thread_name(&self, id: u32) -> Option<String> {
        let name = fs::read_to_string(format!("/proc/self/task/{id}/comm")).ok()?;
        Some(name.trim_end().to_owned())
    }
}

fn read_schedstat(folder: &str) -> Option<ThreadTimes> {
    ThreadTimes::parse(&fs::read_to_string(format!("{folder}/schedstat")).ok()?)
}
