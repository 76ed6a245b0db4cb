//! The CPU that this process has used, and how often its cgroup held it back.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use rustix::time::{ClockId, clock_gettime};

use crate::judge::Saturation;

/// The runner set the pace if it had less than this share of its time, or of its CPUs, to spare.
const SLACK: f64 = 0.1;
/// For cgroup v2 and v1.
const CPU_STAT: [&str; 2] = ["/sys/fs/cgroup/cpu.stat", "/sys/fs/cgroup/cpu/cpu.stat"];

pub struct Usage {
    at: Instant,
    pub cpu: Duration,
    periods: u64,
    throttled: u64,
}

impl Usage {
    pub fn now() -> Self {
        let stat = CPU_STAT.iter().find_map(|file| fs::read_to_string(file).ok()).unwrap_or_default();
        let field = |name| stat.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or(0);
        let cpu = clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default();
        Self { at: Instant::now(), cpu, periods: field("nr_periods "), throttled: field("nr_throttled ") }
    }

    /// Moves on to now. Returns whether the cgroup was throttled in between.
    pub fn update(&mut self) -> bool {
        let before = std::mem::replace(self, Self::now());
        self.throttled > before.throttled
    }

    /// From then until now. `pressed` says that the writer had more to send than it sent, and `held` is how long it
    /// waited for Kafka.
    pub fn strain(&self, pressed: bool, held: Duration) -> Saturation {
        let (now, cores) = (Self::now(), thread::available_parallelism().map_or(1, usize::from) as f64);
        let elapsed = now.at - self.at;
        let cpu = ((now.cpu - self.cpu).div_duration_f64(elapsed) / cores).min(1.0);
        let throttled = now.throttled.saturating_sub(self.throttled) as f64
            / now.periods.saturating_sub(self.periods).max(1) as f64;
        let limited = throttled > SLACK || pressed && held.div_duration_f64(elapsed).min(1.0 - cpu) < SLACK;
        Saturation { limited, cpu, throttled }
    }
}
