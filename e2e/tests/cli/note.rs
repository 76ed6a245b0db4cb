//! `kafkatest note`, and the timeline of a run in Kubernetes.

use std::process::Stdio;

use kafkatest::api::{EventKind, FINISH_ANNOTATION, Reason};

use crate::support::{Expect, attempt, kafka::Kafka, space::Space, succeed};

#[test]
fn notes_at_once_with_the_operator_down_and_a_change_under_two_workers_each_appear_once() {
    let space = Space::empty();
    let operator = space.local_operator("");
    let kafka = Kafka::shared();
    let topic = kafka.topic(&[&[1, 2], &[2, 3]], &[]);
    let load = "load: {workers: 2, rate: 20, duration: 10m, recordSize: 100}";
    let test = space.apply("test", &format!("topic: {{name: {topic}}}, consumer: {{assign: true}}, {load}"));
    test.wait("records", |status| status.figures.records.is_some_and(|records| records.acked > 0));
    drop(operator);

    let texts = ["<b>one</b>", "two", "three", "four"];
    let at_once = texts.map(|text| space.cli("note test").arg(text).stderr(Stdio::null()).spawn().unwrap());
    assert!(at_once.map(|mut note| note.wait().unwrap().success()) == [true; 4]);
    assert!(attempt(space.cli("note test").arg("x".repeat(257))).unwrap_err().contains("may have 256"));
    kafka.grow(&topic, 3);
    let _operator = space.local_operator("");
    test.annotate(FINISH_ANNOTATION, "1");
    let status = test.settled();
    status.expect(Reason::Verified, "");

    let entries = space.report(&status).outcome.figures.timeline.unwrap().entries;
    let of_kind = |kind| entries.iter().filter(move |entry| entry.events.iter().any(|event| event.kind == kind));
    assert_eq!(of_kind(EventKind::Note).filter(|entry| entry.during.is_some()).count(), 4, "{entries:#?}");
    let attached = succeed(&mut space.cli("attach test"));
    let reported = succeed(&mut space.cli("report test"));
    for text in texts {
        assert_eq!(attached.matches(&format!("Note       {text}")).count(), 1, "{attached}");
        assert_eq!(reported.matches(&format!("note: {text}")).count(), 1, "{reported}");
    }
    for shown in [attached, reported] {
        assert_eq!(shown.matches("the topic grew from 2 to 3 partitions").count(), 1, "{shown}");
    }
    assert!(attempt(&mut space.cli("note test late")).unwrap_err().contains("no run in progress"));
}
