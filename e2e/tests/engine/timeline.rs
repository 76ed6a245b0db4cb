//! Maintenance by hand, with Kafka's own tools, shows in a run's timeline.

use std::fs;

use kafkatest::api::{EventKind, Reason};
use rustix::process::Signal;
use serde_json::json;

use crate::support::{ENDLESS, Expect, brokers::tool, cli::CliRun, concurrency::heavy, kafka::Kafka, manifest};

#[test]
fn a_reassignment_an_election_and_new_partitions_are_shown_live_and_in_the_html_report() {
    let _permit = heavy();
    let kafka = Kafka::shared();
    let topic = kafka.topic(&[&[1, 2], &[2, 3], &[3, 1]], &[]);
    let folder = tempfile::tempdir().unwrap();
    let [page, plan] = ["report.html", "plan.json"].map(|name| folder.path().join(name).display().to_string());
    let spec = format!("topic: {{name: {topic}}}, consumer: {{assign: true}}, {ENDLESS}");
    let mut run = CliRun::start(&["-o", "json", "--save", &page], &manifest("by-hand", &spec).to_string());
    run.await_log("Producing");

    let partitions = [(0, [1, 3]), (1, [3, 2])]
        .map(|(partition, replicas)| json!({"topic": topic, "partition": partition, "replicas": replicas}));
    fs::write(&plan, json!({"version": 1, "partitions": partitions}).to_string()).unwrap();
    let steps = [
        (
            "reassign.ReassignPartitionsCommand",
            format!("--execute --reassignment-json-file {plan}"),
            "a reassignment of partition 0 finished: replicas moved from broker 2 to broker 3",
        ),
        (
            "LeaderElectionCommand",
            format!("--election-type preferred --topic {topic} --partition 1"),
            "the leader of partition 1 moved from broker 2 to broker 3",
        ),
        ("TopicCommand", format!("--alter --topic {topic} --partitions 6"), "the topic grew from 3 to 6 partitions"),
    ];
    let began_at = jiff::Timestamp::now();
    for (class, arguments, words) in &steps {
        tool(&format!("org.apache.kafka.tools.{class}"), &format!("--bootstrap-server {} {arguments}", kafka.servers));
        run.await_log(words);
    }
    run.signal(Signal::INT);
    let status = run.finished();
    status.expect(Reason::Interrupted, "");

    let page = fs::read_to_string(page).unwrap();
    let entries = status.figures.timeline.unwrap().entries;
    for (.., words) in steps {
        let mut events = entries.iter().flat_map(|entry| entry.events.iter().map(move |event| (entry, event)));
        let (entry, event) = events.find(|(_, event)| event.message == words).unwrap();
        assert!(events.all(|(_, later)| later.message != words) && event.at > began_at, "{entries:#?}");
        assert!(entry.during.is_some_and(|during| during.ack_max_ms.is_some()), "{entry:#?}");
        assert!(page.contains(&format!("{}</time><span>{words}", event.at.strftime("%H:%M:%S"))), "{words}");
    }
    let kinds: Vec<_> = entries.iter().flat_map(|entry| &entry.events).map(|event| event.kind).collect();
    assert!(kinds.contains(&EventKind::ReplicasReordered), "{kinds:?}");
}
