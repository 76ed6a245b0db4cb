//! The job that each client does in a cell, and what it costs.

use std::{
    fs,
    process::{Command, Stdio},
};

use serde_json::json;
use wait4::Wait4;

use crate::broker::{self, Broker, PLAIN, TLS};

#[derive(Clone, Copy)]
pub struct Cell {
    pub size: u64,
    pub records: u64,
    pub partitions: i32,
    /// `plain`, `TLS` or a codec.
    pub wire: &'static str,
}

impl Cell {
    fn server(&self) -> &str {
        if self.wire == "TLS" { TLS } else { PLAIN }
    }

    fn codec(&self) -> Option<&str> {
        Some(self.wire).filter(|wire| !["plain", "TLS"].contains(wire))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Contender {
    Native,
    Librdkafka,
    FranzGo,
    KafkasTools,
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub cpu_seconds: f64,
    pub broker_seconds: f64,
    /// Of those, in the last process, which for a peer is its read.
    pub broker_last_seconds: f64,
    pub peak_mib: f64,
}

pub fn build_peer(broker: &Broker) {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/bench/peer");
    broker::succeed(
        Command::new("go").current_dir(source).args(["build", "-o"]).arg(broker.folder.path().join("peer")),
    );
}

pub fn run(broker: &Broker, contender: Contender, cell: Cell) -> Cost {
    broker.on_topic(cell.partitions, cell.size * cell.records, |topic| {
        let commands = match contender {
            Contender::Native | Contender::Librdkafka => vec![kafkatest(broker, contender, cell, topic)],
            Contender::FranzGo => ["produce", "consume"].map(|job| franz_go(broker, cell, topic, job)).into(),
            Contender::KafkasTools => kafkas_tools(broker, cell, topic).into(),
        };
        commands.into_iter().fold(Cost::default(), |so_far, mut command| {
            let before = broker.cpu_seconds();
            let used = command.current_dir(&broker.folder).stdout(Stdio::null()).spawn().unwrap().wait4().unwrap();
            assert!(used.status.success(), "{command:?} failed");
            let broker_last_seconds = broker.cpu_seconds() - before;
            let cpu_seconds = so_far.cpu_seconds + (used.rusage.utime + used.rusage.stime).as_secs_f64();
            Cost {
                cpu_seconds,
                peak_mib: so_far.peak_mib.max(used.rusage.maxrss as f64 / f64::from(1 << 20)),
                broker_seconds: so_far.broker_seconds + broker_last_seconds,
                broker_last_seconds,
            }
        })
    })
}

fn kafkatest(broker: &Broker, client: Contender, cell: Cell, topic: &str) -> Command {
    let spec = json!({
        "client": format!("{client:?}"),
        "cluster": {"bootstrapServers": cell.server(), "tls": (cell.wire == "TLS").then(|| json!({"ca": {"file": "root.pem"}}))},
        "topic": {"name": topic},
        "load": {"records": cell.records, "recordSize": cell.size, "rate": "unlimited", "compressibility": cell.codec().map(|_| 0.5)},
        "producer": {"config": {"compression.type": cell.codec()}},
    });
    let manifest = json!({"apiVersion": "kafkatest.dev/v1alpha1", "kind": "KafkaTest", "metadata": {"name": "bench"}, "spec": spec});
    fs::write(broker.folder.path().join("test.json"), manifest.to_string()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kafkatest"));
    command.args(["run", "test.json"]);
    command
}

fn franz_go(broker: &Broker, cell: Cell, topic: &str, job: &str) -> Command {
    let (Cell { size, records, .. }, server, codec, tls) =
        (cell, cell.server(), cell.codec().unwrap_or("none"), cell.wire == "TLS");
    let mut command = Command::new(broker.folder.path().join("peer"));
    let arguments = format!(
        "-brokers {server} -topic {topic} -records {records} -size {size} -compression {codec} -tls={tls} -do {job}"
    );
    command.env("SSL_CERT_FILE", "root.pem").args(arguments.split(' '));
    command
}

/// Their values are random capital letters, which no setting changes.
fn kafkas_tools(broker: &Broker, cell: Cell, topic: &str) -> [Command; 2] {
    let tls = "security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.location=root.pem";
    fs::write(broker.folder.path().join("client.properties"), if cell.wire == "TLS" { tls } else { "" }).unwrap();
    // Its memory is shared among the partitions' batches.
    let (batch, codec) = (500_000.min(30_000_000 / cell.partitions), cell.codec().unwrap_or("none"));
    let produce = format!(
        "--record-size {} --throughput -1 --command-property acks=all batch.size={batch} linger.ms=10 compression.type={codec}",
        cell.size
    );
    [("Producer", produce), ("Consumer", String::new())].map(|(tool, own)| {
        let common = format!(
            "--bootstrap-server {} --topic {topic} --num-records {} --command-config client.properties",
            cell.server(),
            cell.records
        );
        let mut command = broker::script(&["tool", &format!("org.apache.kafka.tools.{tool}Performance")]);
        command.args(common.split(' ').chain(own.split_whitespace()));
        command
    })
}
