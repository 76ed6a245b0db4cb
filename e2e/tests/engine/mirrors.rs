//! `readFrom`, through MirrorMaker 2; and Kafka 3.9.

use std::{
    process::{Command, Stdio},
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use kafka_protocol::messages::ProduceRequest;
use kafkatest::api::Reason;
use rdkafka::Message;

use crate::support::{
    Expect,
    brokers::{host, script},
    cli,
    concurrency::heavy,
    kafka::Kafka,
    lab_host, on_both_clients, relay,
    space::{LocalProcess, Space},
    succeed, until,
};

const PORT: u16 = 30090;

/// Only this release's jars bring MirrorMaker.
fn old_script() -> Command {
    let mut command = script(PORT);
    command.env("KAFKA_VERSION", "3.9.1");
    command
}

static OLD: LazyLock<Kafka> = LazyLock::new(|| {
    succeed(old_script().args(["up", "1"]));
    Kafka { servers: format!("{}:{}", host(), PORT + 1) }
});

fn the_smallest_manifest_passes_on_kafka_3_9() {
    let _permit = heavy();
    let spec = format!("cluster: {{bootstrapServers: '{}'}}", OLD.servers);
    let status = if lab_host().is_some() { Space::new("").apply("smoke", &spec).settled() } else { cli::run(&spec) };
    OLD.expect_nothing_left(status.expect_pass(100_000));
}

#[test]
fn a_run_passes_through_mirror_maker_and_is_inconclusive_when_that_stops() {
    let _permit = heavy();
    let (new, topic) = (Kafka::shared(), OLD.plain_topic(2, &[]));
    let settings = tempfile::NamedTempFile::new().unwrap();
    let storage = ["config.storage", "offset.storage", "status.storage", "offset-syncs.topic"]
        .map(|it| format!("{it}.replication.factor=1\n"))
        .concat();
    let flow = format!(
        "old->new.enabled=true\nold->new.topics={topic}\nreplication.factor=1\n{storage}offset.storage.partitions=1\nstatus.storage.partitions=1"
    );
    let quiet = "emit.heartbeats.enabled=false\nemit.checkpoints.enabled=false\nsync.topic.acls.enabled=false";
    std::fs::write(
        &settings,
        format!(
            "clusters=old,new\nold.bootstrap.servers={}\nnew.bootstrap.servers={}\n{flow}\n{quiet}",
            OLD.servers, new.servers
        ),
    )
    .unwrap();
    let mut command = old_script();
    command
        .args(["tool", "org.apache.kafka.connect.mirror.MirrorMaker"])
        .arg(settings.path())
        .args(["--clusters", "new"]);
    let mirror = LocalProcess(
        command.current_dir(crate::support::ROOT).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
    );
    let copy = format!("old.{topic}");
    until("the mirror's topic", || new.topics().contains(&copy));

    let start = |cluster: &str, patience: &str| {
        let read_from = format!(
            "readFrom: {{cluster: {{bootstrapServers: '{}'}}, topic: {copy}, patience: {patience}}}",
            new.servers
        );
        cli::start(&format!("{cluster}, topic: {{name: {topic}}}, {read_from}, load: {{records: 3000, rate: 1000}}"))
    };
    let direct = format!("cluster: {{bootstrapServers: '{}'}}", OLD.servers);
    start(&direct, "2m").finished().expect_pass(3_000).expect(Reason::Verified, "the mirror's lag");

    // Only the first write gets through before the mirror stops.
    let (has_written, mirror_stopped) = (AtomicBool::new(false), Arc::new(OnceLock::new()));
    let gate = mirror_stopped.clone();
    let gated = relay::start_to(&OLD, move |call| {
        call.answer(|call, request: ProduceRequest| {
            if has_written.swap(true, Relaxed) {
                gate.wait();
            }
            call.ask(&request)
        })
    });
    let mirrored = || new.read(&copy).iter().filter(|record| record.payload().unwrap().len() == 1024).count();
    let before = mirrored();
    let run = start(&gated, "5s");
    until("records to cross", || mirrored() > before);
    drop(mirror);
    mirror_stopped.set(()).unwrap();
    let status = run.finished();
    let records = status.records();
    status.expect(
        Reason::MirrorIncomplete,
        &format!("{} of 3,000 records have reached", kafkatest::api::text::count(records.verified)),
    );
    assert!((1..3_000).contains(&records.verified) && records.lost == 0);
}

on_both_clients!(the_smallest_manifest_passes_on_kafka_3_9);
