//! A private Kafka, for tests that break it.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    process::Command,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use super::{
    kafka::{Kafka, WAIT},
    lab_host, succeed, until,
};

/// A second process of tests is given another.
pub static PORT: LazyLock<u16> =
    LazyLock::new(|| std::env::var("KAFKATEST_PRIVATE_PORT").map_or(29090, |port| port.parse().unwrap()));

/// `kafka.sh`, for the cluster on this port.
pub fn script(port: u16) -> Command {
    let mut command = Command::new("e2e/lab/kafka.sh");
    command.env("KAFKA_PORT", port.to_string()).env("KAFKA_HOST", host());
    command
}

/// The same for the private cluster, as the start of a shell's command line.
pub fn script_line() -> String {
    format!("KAFKA_PORT={} KAFKA_HOST={} '{}/e2e/lab/kafka.sh'", *PORT, host(), super::ROOT)
}

/// Runs one of Kafka's own tools, and returns what it printed.
pub fn tool(class: &str, arguments: &str) -> String {
    succeed(script(*PORT).args(["tool", class]).args(arguments.split_whitespace()))
}

pub fn host() -> String {
    lab_host().unwrap_or("127.0.0.1".into())
}

#[derive(Default)]
struct State {
    started: bool,
    killed: BTreeSet<i32>,
    frozen: BTreeSet<i32>,
}

/// Three healthy brokers, for one test at a time.
pub struct Brokers {
    state: MutexGuard<'static, State>,
    pub kafka: Kafka,
}

impl Brokers {
    pub fn take() -> Self {
        static STATE: Mutex<State> =
            Mutex::new(State { started: false, killed: BTreeSet::new(), frozen: BTreeSet::new() });
        let servers = (1..=3).map(|id| format!("{}:{}", host(), *PORT + id)).collect::<Vec<_>>().join(",");
        let mut brokers =
            Self { state: STATE.lock().unwrap_or_else(PoisonError::into_inner), kafka: Kafka { servers } };
        if !std::mem::replace(&mut brokers.state.started, true) {
            succeed(script(*PORT).args(["up", "3"]));
        }
        brokers.heal();
        brokers
    }

    /// The start of a spec that tests these brokers.
    pub fn cluster(&self) -> String {
        format!("cluster: {{bootstrapServers: '{}'}}", self.kafka.servers)
    }

    fn signal(&self, signal: &str, ids: &[i32]) {
        if !ids.is_empty() {
            succeed(script(*PORT).args(["signal", signal]).args(ids.iter().map(i32::to_string)));
        }
    }

    pub fn freeze(&mut self, ids: &[i32]) {
        self.state.frozen.extend(ids);
        self.signal("STOP", ids);
    }

    pub fn thaw(&mut self) {
        let frozen = Vec::from_iter(std::mem::take(&mut self.state.frozen));
        self.signal("CONT", &frozen);
    }

    pub fn kill(&mut self, ids: &[i32]) {
        self.state.killed.extend(ids);
        self.signal("KILL", ids);
    }

    /// Returns once every replica is in sync again.
    pub fn heal(&mut self) {
        self.thaw();
        let killed = std::mem::take(&mut self.state.killed);
        std::thread::scope(|scope| {
            for id in killed {
                scope.spawn(move || succeed(script(*PORT).args(["start", &id.to_string()])));
            }
        });
        until("the brokers to be healthy", || {
            self.kafka.admin().inner().fetch_metadata(None, WAIT).is_ok_and(|metadata| {
                let mut partitions = metadata.topics().iter().flat_map(|topic| topic.partitions());
                metadata.brokers().len() == 3 && partitions.all(|it| it.isr().len() == it.replicas().len())
            })
        });
    }

    /// Returns once the partition has this many replicas in sync.
    pub fn await_in_sync(&self, topic: &str, replicas: usize) {
        until("the ISR to change", || {
            let metadata = self.kafka.admin().inner().fetch_metadata(Some(topic), WAIT);
            metadata.is_ok_and(|metadata| {
                metadata.topics()[0].partitions().first().is_some_and(|it| it.isr().len() == replicas)
            })
        });
    }

    /// The first segment of a broker's copy of partition 0.
    pub fn log_file(&self, id: i32, topic: &str) -> PathBuf {
        PathBuf::from(succeed(script(*PORT).arg("dir")).trim()).join(format!("data-{id}/{topic}-0/{:020}.log", 0))
    }

    /// Its size, whether or not it is below the high watermark.
    pub fn log_bytes(&self, id: i32, topic: &str) -> u64 {
        std::fs::metadata(self.log_file(id, topic)).map_or(0, |file| file.len())
    }
}
