//! What the short-lived pod on a broker's node runs: it signals a process that cannot be signalled from inside.

use std::{fs, thread, time::Duration};

use anyhow::ensure;
use rustix::process::{Pid, Signal, kill_process};

use super::supervise::Supervisor;
use crate::{api::Reason, engine::Control};

/// It outlives a restart of the container.
const ONCE: &str = "/dev/shm/signalled";

#[derive(clap::Args)]
pub struct Options {
    /// The id of the broker's container
    container: String,
    /// Stop it for this many milliseconds, instead of killing it
    #[arg(long)]
    freeze: Option<u64>,
    /// Past this, what the guard saw is too old
    #[arg(long)]
    not_after: jiff::Timestamp,
}

pub fn main(Options { container, freeze, not_after }: &Options) -> anyhow::Result<u8> {
    let id = container.rsplit('/').next().unwrap_or_default();
    ensure!(id.len() >= 32, "{container:?} is not a container's id");
    let is_broker = |entry: &fs::DirEntry| {
        let holds = |file, words| {
            String::from_utf8_lossy(&fs::read(entry.path().join(file)).unwrap_or_default()).contains(words)
        };
        holds("cgroup", id) && holds("comm", "java") && holds("cmdline", "kafka.Kafka")
    };
    let found = fs::read_dir("/proc")?.flatten().filter(is_broker);
    let brokers: Vec<_> = found.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)).collect();
    let send = |signal| brokers.iter().try_for_each(|&broker| kill_process(broker, signal));
    let (mut supervisor, is_first_try) = (Supervisor::new()?, fs::File::create_new(ONCE).is_ok());
    if is_first_try {
        if jiff::Timestamp::now() > *not_after {
            // It may stand in for a pod that was lost during its freeze.
            _ = send(Signal::CONT);
            anyhow::bail!("it started too long after the guard had looked");
        }
        ensure!(!brokers.is_empty(), "the container has no kafka.Kafka process");
        send(if freeze.is_some() { Signal::STOP } else { Signal::KILL })?;
    }
    if let Some(millis) = freeze {
        let (began, length) = (std::time::Instant::now(), Duration::from_millis(*millis));
        let wait = |control: &Control| {
            while is_first_try && began.elapsed() < length && control.stopped().is_none() {
                thread::sleep(Duration::from_millis(20));
            }
            Reason::Cancelled.because("the freeze is over")
        };
        supervisor.run(wait, |_| {});
        // It may have been killed meanwhile.
        _ = send(Signal::CONT);
    }
    Ok(0)
}
