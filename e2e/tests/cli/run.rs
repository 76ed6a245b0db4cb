//! `kafkatest run` with several documents and its options.

use serde_json::Value;

use crate::{
    support::DOOMED,
    support::{BRIEF, cli::CliRun, kafka::Kafka, manifest},
};

fn documents(specs: &[&str]) -> String {
    let document =
        |(index, spec): (usize, &&str)| serde_saphyr::to_string(&manifest(&format!("test-{index}"), spec)).unwrap();
    specs.iter().enumerate().map(document).collect::<Vec<_>>().join("---\n")
}

#[test]
fn every_document_runs_and_the_worst_verdict_is_the_exit_code() {
    let elsewhere = format!("cluster: {{bootstrapServers: 'localhost:1'}}, {BRIEF}");
    let options = ["-o", "yaml", "--bootstrap-servers", &Kafka::shared().servers];
    let mut run = CliRun::start(
        &options,
        &documents(&[DOOMED, "producer: {config: {acks: 0}}, load: {records: 600}", &elsewhere]),
    );
    assert_eq!(run.exit_code(), Some(1));
    let printed: Vec<Value> = serde_saphyr::from_multiple(&run.stdout()).unwrap();
    let reasons: Vec<_> = printed.iter().map(|resource| &resource["status"]["reason"]).collect();
    assert_eq!(reasons, ["AckLatencyTooHigh", "NothingAcknowledged", "Verified"]);
}

#[test]
fn one_invalid_document_stops_all_before_any_runs() {
    let mut run = CliRun::start(&[], &documents(&[BRIEF, "load: {records: 0}"]));
    assert_eq!((run.exit_code(), run.stdout().as_str()), (Some(2), ""));
    assert!(run.stderr().contains("test-1: spec.load.records"));
}

#[test]
fn the_embedded_broker_labels_its_result_and_refuses_what_it_cannot_hold() {
    let mut run = CliRun::start(&["--embedded"], &documents(&["load: {records: 20000}"]));
    assert_eq!(run.exit_code(), Some(0));
    assert!(run.stdout().starts_with("test-0: Passed (Verified)\n  on the embedded broker"), "{}", run.stdout());
    let mut run = CliRun::start(&["--embedded"], &documents(&["topic: {partitions: 1}"]));
    assert_eq!(run.exit_code(), Some(2));
    assert!(run.stderr().contains("spec.topic.partitions"));
}
