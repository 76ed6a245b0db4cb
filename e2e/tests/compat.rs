//! The main checks, on whichever Kafka `make compat` has started: three brokers of an older version, or kfake.
//!
//! They use only the Kafka protocol, and no relay, tool or Kubernetes, so that they can run on any implementation.

use std::process::Command;

use kafkatest::api::{Client, Reason, Status, Transactions};

use crate::support::{BINARY, BRIEF, CLIENT, Expect, cli, kafka::Kafka, setting, succeed, unique, until};

fn on_each_client(check: impl Fn()) {
    for client in [Client::Librdkafka, Client::Native] {
        CLIENT.set(Some(client));
        check();
    }
}

/// kfake lists followers and refuses to serve from them, so there the report must say that they were not read.
fn expect_every_readable_replica(status: &Status) {
    let is_kfake = setting("KAFKATEST_COMPAT_SYSTEM") == "kfake";
    let not_ruled_out = status.figures.not_ruled_out.as_deref().unwrap_or_default();
    assert_eq!(not_ruled_out.contains("refuses reads as a follower"), is_kfake, "{not_ruled_out}");
    assert_eq!(status.figures.replication.as_ref().unwrap().replicas_read, if is_kfake { 1 } else { 3 });
}

#[test]
#[ignore = "run by make compat"]
fn check() {
    let printed = succeed(Command::new(BINARY).args(["check", "--bootstrap-servers", &Kafka::shared().servers]));
    assert!(printed.starts_with("default: ready\n"), "{printed}");
}

#[test]
#[ignore = "run by make compat"]
fn integrity() {
    on_each_client(|| {
        for codec in ["none", "zstd"] {
            let status =
                cli::run(&format!("load: {{records: 3000}}, producer: {{config: {{compression.type: {codec}}}}}"));
            expect_every_readable_replica(status.expect_pass(3_000));
        }
    });
}

#[test]
#[ignore = "run by make compat"]
fn transactions() {
    let status = cli::run("load: {records: 1005}, producer: {transactions: {records: 50, abortPercent: 20}}");
    let records = status.expect(Reason::Verified, "").records();
    assert_eq!((records.sent, records.verified, records.aborted), (1_005, 805, 200));
    assert_eq!(status.figures.transactions, Some(Transactions { committed: 17, aborted: 4, unknown: 0 }));
}

#[test]
#[ignore = "run by make compat"]
fn exactly_once_under_faults() {
    let transactions = "transactions: {records: 20, abortPercent: 20, exactlyOnce: true}";
    let status =
        cli::run(&format!("load: {{records: 600}}, producer: {{{transactions}}}, faults: {{preset: All, seed: 3}}"));
    assert_eq!(status.expect(Reason::Verified, "").records().verified, 600);
    assert_ne!(status.figures.faults.unwrap().log, []);
}

#[test]
#[ignore = "run by make compat"]
fn model() {
    let status = cli::run("type: Model, model: {keys: 40, verifyEvery: 1000}, load: {records: 3000, rate: 300}");
    let model = status.expect(Reason::Verified, "").figures.model.unwrap();
    assert_eq!((model.operations, model.verifications), (3_000, 3));
}

#[test]
#[ignore = "run by make compat"]
fn named_group() {
    let (kafka, topic, group) = (Kafka::shared(), unique("topic"), unique("group"));
    let spec = format!("topic: {{name: {topic}, partitions: 2}}, consumer: {{group: {group}}}, {BRIEF}");
    cli::run(&spec).expect_pass(600);
    let second = cli::run(&spec);
    assert!(second.expect_pass(600).figures.offsets.iter().all(|partition| partition.resumed_from.is_some()));
    let committed: i64 = kafka.committed(&group, &topic).into_iter().flatten().sum();
    assert!(committed >= 1_200, "the group's offsets add up to {committed}");
}

#[test]
#[ignore = "run by make compat"]
fn clean_up() {
    let status = cli::run(BRIEF);
    assert!(status.run.as_ref().unwrap().group.is_some());
    Kafka::shared().expect_nothing_left(status.expect_pass(600));
}

/// The negative control: this run must fail.
#[test]
#[ignore = "run by make compat"]
fn deleted_records() {
    on_each_client(|| {
        let kafka = Kafka::shared();
        let topic = kafka.plain_topic(1, &[("retention.ms", "604800000"), ("retention.bytes", "-1")]);
        let run = cli::start(&format!("topic: {{name: {topic}}}, load: {{records: 1000, rate: 100}}"));
        until("the first records", || kafka.ends(&topic)[0] >= 100);
        kafka.delete_records(&topic, 50);
        assert_eq!(run.finished().expect(Reason::DataLoss, "offsets 0-49").records().lost, 50);
    });
}
