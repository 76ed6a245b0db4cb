//! The entry point of the short-lived pod that kills or freezes a broker from its node.
//!
//! A container's first process ignores SIGKILL and SIGSTOP from inside the container, so they must come from outside.

use std::{
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

use crate::cli::shared::{exit_code, supervise::Supervisor};
use crate::{api::Reason, engine::Control};

/// This file survives a restart of our container, so a restart does not signal the broker again.
const SIGNALLED_FILE: &str = "/dev/shm/signalled";

#[derive(clap::Args)]
pub struct Options {
    /// The id of the broker's container
    container: String,
    /// Freeze the broker for this many milliseconds, instead of killing it
    #[arg(long)]
    freeze: Option<u64>,
    /// Do nothing after this time, since the safety check is then out of date
    #[arg(long)]
    not_after: jiff::Timestamp,
}

pub fn main(Options { container, freeze, not_after }: &Options) -> anyhow::Result<u8> {
    let id = container.rsplit('/').next().unwrap_or_default();
    ensure!(id.len() >= 32, "{container:?} is not a container's id");
    let brokers = broker_processes(id)?;
    let send = |signal| brokers.iter().try_for_each(|&broker| kill_process(broker, signal));
    let mut supervisor = Supervisor::new()?;
    let is_first_start = fs::File::create_new(SIGNALLED_FILE).is_ok();
    if is_first_start {
        if jiff::Timestamp::now() > *not_after {
            // This pod may be the replacement for one that was lost while the broker was frozen.
            _ = send(Signal::CONT);
            bail!("the pod started too long after the safety check");
        }
        ensure!(!brokers.is_empty(), "the container has no kafka.Kafka process");
        send(if freeze.is_some() { Signal::STOP } else { Signal::KILL })?;
    }
    if let Some(millis) = freeze {
        let thaw_at = Instant::now() + Duration::from_millis(*millis);
        let wait = |control: &Control| {
            while is_first_start && Instant::now() < thaw_at && control.stopped().is_none() {
                thread::sleep(Duration::from_millis(20));
            }
            Reason::Cancelled.because("the freeze is over")
        };
        supervisor.run(wait, |_| {});
        // This fails if the broker was killed while it was frozen.
        _ = send(Signal::CONT);
    }
    Ok(exit_code::SUCCESS)
}

/// The Kafka processes in a container.
fn broker_processes(container_id: &str) -> anyhow::Result<Vec<Pid>> {
    let is_broker = |process: &Path| {
        let read = |file| String::from_utf8_lossy(&fs::read(process.join(file)).unwrap_or_default()).into_owned();
        read("cgroup").contains(container_id) && is_kafka(read("comm").trim_end(), &read("cmdline"))
    };
    let processes = fs::read_dir("/proc")?.flatten().filter(|entry| is_broker(&entry.path()));
    Ok(processes.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)).collect())
}

/// A JVM that runs Kafka's main class, or the executable of `apache/kafka-native`. An init process such as tini has the
/// same words in its command line, under a name of its own. `signal.sh` has the same rule.
fn is_kafka(name: &str, command_line: &str) -> bool {
    name == "kafka.Kafka" || (name == "java" && command_line.contains("kafka.Kafka"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jvm_and_a_native_executable_are_brokers_and_their_init_and_tools_are_not() {
        assert!(is_kafka("java", "java\0-cp\0libs\0kafka.Kafka\0server.properties"));
        assert!(is_kafka("kafka.Kafka", "/opt/kafka/kafka.Kafka\0start"));
        assert!(!is_kafka("tini", "tini\0--\0/opt/kafka/kafka.Kafka\0start"));
        assert!(!is_kafka("java", "java\0org.apache.kafka.tools.TopicCommand"));
    }
}
