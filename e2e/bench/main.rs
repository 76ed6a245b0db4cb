//! `make bench`: records for each CPU-second, beside Kafka's own performance tools, on one broker on loopback.
//!
//! Our figure is for the whole job: produce, live read, audit, and a check of every record in both reads. Theirs is
//! for one produce and one unchecked read. Rounds are interleaved, and the median is shown.

use std::{
    fs,
    process::{Command, Stdio},
};

use comfy_table::{Table, presets};
use serde_json::json;
use wait4::Wait4;

const PORT: u16 = 39090;
const SERVER: &str = "127.0.0.1:39091";
const ROUNDS: usize = 3;
const PARTITIONS: &str = "6";
/// Bytes of a record, and how many.
const CELLS: [(u64, u64); 2] = [(100, 12_000_000), (1024, 1_800_000)];
const GOAL_RATIO: f64 = 1.5;
const GOAL_MIB: f64 = 128.0;

#[derive(Clone, Copy)]
struct Cost {
    cpu_seconds: f64,
    peak_mib: f64,
}

fn kafka(arguments: &[&str]) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/lab/kafka.sh"));
    // The lab's default holds the JVM's compiler back, which would flatter us.
    command.env("KAFKA_PORT", PORT.to_string()).env("KAFKA_JAVA_OPTS", "").args(arguments);
    command
}

fn measure(command: &mut Command) -> Cost {
    let used = command.stdout(Stdio::null()).spawn().unwrap().wait4().unwrap();
    assert!(used.status.success(), "{command:?} failed");
    Cost {
        cpu_seconds: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
        peak_mib: used.rusage.maxrss as f64 / f64::from(1 << 20),
    }
}

fn tool(class: &str, arguments: &str) -> Cost {
    measure(kafka(&["tool", &format!("org.apache.kafka.tools.{class}")]).args(arguments.split_whitespace()))
}

fn kafkas_tools(size: u64, records: u64) -> Cost {
    let topic = format!("--bootstrap-server {SERVER} --topic bench-{}", fastrand::u32(..));
    tool("TopicCommand", &format!("{topic} --create --partitions {PARTITIONS}"));
    let tuning = "--command-property acks=all batch.size=500000 linger.ms=10";
    let produce = tool(
        "ProducerPerformance",
        &format!("{topic} --num-records {records} --record-size {size} --throughput -1 {tuning}"),
    );
    let consume = tool("ConsumerPerformance", &format!("{topic} --num-records {records}"));
    tool("TopicCommand", &format!("{topic} --delete"));
    Cost { cpu_seconds: produce.cpu_seconds + consume.cpu_seconds, peak_mib: produce.peak_mib.max(consume.peak_mib) }
}

fn kafkatest(size: u64, records: u64) -> Cost {
    let spec = json!({
        "cluster": {"bootstrapServers": SERVER},
        "topic": {"partitions": PARTITIONS.parse::<u32>().unwrap()},
        "load": {"records": records, "recordSize": size, "rate": "unlimited"},
    });
    let manifest = json!({"apiVersion": "kafkatest.dev/v1alpha1", "kind": "KafkaTest", "metadata": {"name": "bench"}, "spec": spec});
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, manifest.to_string()).unwrap();
    measure(Command::new(env!("CARGO_BIN_EXE_kafkatest")).arg("run").arg(file.path()))
}

/// The median CPU time, and the highest peak.
fn typical(mut costs: Vec<Cost>) -> Cost {
    costs.sort_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
    Cost { peak_mib: costs.iter().map(|cost| cost.peak_mib).fold(0.0, f64::max), ..costs[costs.len() / 2] }
}

/// Stops the broker, also after a failure.
struct Broker;

impl Drop for Broker {
    fn drop(&mut self) {
        _ = kafka(&["down"]).status();
    }
}

fn main() {
    measure(&mut kafka(&["up", "1"]));
    let _broker = Broker;
    // Warms the broker's compiler and the page cache.
    kafkatest(CELLS[1].0, CELLS[1].1);

    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN);
    table.set_header([
        "record",
        "kafkatest, records/CPU-s",
        "Kafka's tools",
        "ratio",
        "kafkatest, peak MiB",
        "Kafka's tools",
    ]);
    let mut met = true;
    for (size, records) in CELLS {
        let (ours, theirs) = (0..ROUNDS).map(|_| (kafkatest(size, records), kafkas_tools(size, records))).unzip();
        let (ours, theirs) = (typical(ours), typical(theirs));
        let ratio = theirs.cpu_seconds / ours.cpu_seconds;
        met &= ratio >= GOAL_RATIO && ours.peak_mib < GOAL_MIB;
        let rate = |cost: Cost| format!("{:.2} M", records as f64 / cost.cpu_seconds / 1e6);
        let peak = |cost: Cost| format!("{:.0}", cost.peak_mib);
        table.add_row([
            format!("{size} B"),
            rate(ours),
            rate(theirs),
            format!("{ratio:.1}x"),
            peak(ours),
            peak(theirs),
        ]);
    }
    println!("{table}");
    let [small, large] =
        [1, 10].map(|times| typical((0..ROUNDS).map(|_| kafkatest(CELLS[0].0, times * CELLS[0].1 / 5)).collect()));
    let (cpu, memory) = (large.cpu_seconds / small.cpu_seconds, large.peak_mib / small.peak_mib);
    println!("ten times the records: {cpu:.1} times the CPU, {memory:.2} times the memory");
    assert!(cpu <= 10.0 && memory <= 1.2, "the goal is 10 times the CPU and 1.2 times the memory");
    assert!(met, "the goal is {GOAL_RATIO}x in under {GOAL_MIB} MiB");
}
