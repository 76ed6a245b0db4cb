//! Private Kafkas: a sandbox for the tests that break brokers, and `kafka.sh` for what a sandbox cannot serve.

use std::{
    fs,
    path::PathBuf,
    process::Command,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
    thread,
};

use kafkatest::{
    engine::Control,
    plan::SandboxPlan,
    sandbox::{Cluster, Installation},
};
use serde_json::{Value, json};

use super::{
    eventually,
    kafka::{Kafka, WAIT},
    lab_host, succeed, unique, until,
};

/// The base of the ports that `kafka.sh` gets from a test that starts a Kafka of its own.
pub static PORT: LazyLock<u16> =
    LazyLock::new(|| std::env::var("KAFKATEST_PRIVATE_PORT").map_or(29090, |port| port.parse().unwrap()));

/// `kafka.sh`, for the cluster on this port.
pub fn script(port: u16) -> Command {
    let mut command = Command::new("e2e/lab/kafka.sh");
    command.env("KAFKA_PORT", port.to_string()).env("KAFKA_HOST", host());
    command
}

/// Runs one of Kafka's own tools, and returns what it printed.
pub fn tool(class: &str, arguments: &str) -> String {
    succeed(script(*PORT).args(["tool", class]).args(arguments.split_whitespace()))
}

pub fn host() -> String {
    lab_host().unwrap_or("127.0.0.1".into())
}

/// Beside the sandbox's own. A frozen follower stays in sync for as long as in production, unless it is fenced.
const SETTINGS: [(&str, &str); 4] = [
    ("auto.create.topics.enable", "false"),
    ("default.replication.factor", "3"),
    ("group.min.session.timeout.ms", "1000"),
    ("replica.lag.time.max.ms", "30000"),
];

/// It is never dropped, so the sandbox's guards remove it when the tests end.
static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let config = SETTINGS.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    start_sandbox(&SandboxPlan { config, ..SandboxPlan::new(&Default::default(), &[]).unwrap() })
});

pub fn start_sandbox(plan: &SandboxPlan) -> Cluster {
    let control = Control::default();
    let mut cluster = Cluster::prepare(plan, &Installation::local(None).unwrap(), &control).unwrap();
    cluster.launch(plan, &control).unwrap();
    cluster
}

/// Three healthy brokers on loopback, for one test at a time.
pub struct Brokers {
    _turn: MutexGuard<'static, ()>,
    pub kafka: Kafka,
}

impl Brokers {
    pub fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let mut brokers = Self { _turn: turn, kafka: Kafka { servers: CLUSTER.bootstrap_servers() } };
        brokers.heal();
        brokers
    }

    /// The start of a spec that tests these brokers.
    pub fn cluster(&self) -> String {
        format!("cluster: {{bootstrapServers: '{}'}}", self.kafka.servers)
    }

    pub fn freeze(&mut self, ids: &[i32]) {
        ids.iter().for_each(|&id| CLUSTER.pause(id));
    }

    pub fn thaw(&mut self) {
        CLUSTER.nodes().into_iter().for_each(|id| CLUSTER.resume(id));
    }

    /// They all stop at once, so that none of them sees another fail.
    pub fn kill(&mut self, ids: &[i32]) {
        self.freeze(ids);
        ids.iter().for_each(|&id| _ = CLUSTER.kill(id));
    }

    /// A controlled shutdown and a new start. Returns once every replica is in sync again.
    pub fn restart(&mut self, id: i32) {
        CLUSTER.shut_down(id);
        self.heal();
    }

    /// An argument list for a `Command` step, which sends its target this signal.
    pub fn signal_command(&self, signal: &str) -> Value {
        let pids: Vec<_> =
            CLUSTER.nodes().iter().map(|id| format!("{id}) pid={} ;;", CLUSTER.pid(*id).unwrap())).collect();
        json!(["sh", "-c", format!("case $KAFKATEST_BROKER_ID in {} esac; kill -s {signal} $pid", pids.join(" "))])
    }

    /// An argument list for one `undo`, which has its target started again and waits until that serves.
    pub fn start_command(&self) -> Value {
        let request = CLUSTER.folder().join(unique("start"));
        let script = r#"echo $KAFKATEST_BROKER_ID >"$0"; while [ -e "$0" ]; do sleep 0.1; done"#;
        let command = json!(["sh", "-c", script, request]);
        thread::spawn(move || {
            let id = eventually("a request to start a node", || fs::read_to_string(&request).ok()?.trim().parse().ok());
            CLUSTER.start(id).unwrap();
            fs::remove_file(request).unwrap();
        });
        command
    }

    /// Returns once every replica is in sync again.
    pub fn heal(&mut self) {
        self.thaw();
        thread::scope(|scope| {
            for id in CLUSTER.nodes().into_iter().filter(|&id| CLUSTER.exit_code(id).is_some()) {
                scope.spawn(move || CLUSTER.start(id).unwrap());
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
        CLUSTER.data_folder(id).join(format!("{topic}-0/{:020}.log", 0))
    }

    /// Its size, whether or not it is below the high watermark.
    pub fn log_bytes(&self, id: i32, topic: &str) -> u64 {
        fs::metadata(self.log_file(id, topic)).map_or(0, |file| file.len())
    }
}
