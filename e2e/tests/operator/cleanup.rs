//! What runs leave in Kafka.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use kafkatest::api::{CANCEL_ANNOTATION, LeftoverKind, Reason};
use rdkafka::admin::{NewTopic, TopicReplication};
use rustix::process::Signal;

use crate::{
    support::DOOMED,
    support::{
        BRIEF, ENDLESS, Expect, cli,
        kafka::Kafka,
        relay,
        space::{Space, await_no_runners},
        succeed, until,
    },
};

#[test]
fn a_cancelled_run_and_a_deleted_test_leave_nothing() {
    let (space, kafka) = (Space::new(""), Kafka::shared());
    let (cancelled, deleted) = (space.apply("cancelled", ENDLESS), space.apply("deleted", ENDLESS).producing());
    assert_eq!((kafka.holds(&cancelled.producing()), kafka.holds(&deleted)), ((true, true), (true, true)));
    cancelled.annotate(CANCEL_ANNOTATION, "1");
    succeed(&mut space.kubectl("delete kt deleted"));
    kafka.expect_nothing_left(cancelled.settled().expect(Reason::Cancelled, "annotation"));
    kafka.expect_nothing_left(&deleted);
    await_no_runners(&space);
}

#[test]
fn a_runner_that_is_killed_outright_leaves_nothing() {
    let space = Space::new("reaper.interval=off");
    let test = space.apply("killed", ENDLESS);
    test.signal_runner(Signal::KILL);
    Kafka::shared().expect_nothing_left(test.settled().expect(Reason::RunnerFailed, "137"));
    await_no_runners(&space);
}

#[test]
fn only_the_latest_failed_run_keeps_its_topic() {
    let (space, kafka) = (Space::new(""), Kafka::shared());
    // Every run goes through the relay, since leftovers belong to an address.
    let is_hiding = Arc::new(AtomicBool::new(true));
    let shared = is_hiding.clone();
    let hiding = relay::start(move |call| {
        let is_hiding = shared.load(Relaxed);
        call.edit_records(|_, records| records.retain(|it| !is_hiding || it.offset != 7))
    });
    let run = |more: &str| space.apply("test", &format!("{hiding}, {more}")).settled();
    let first = run(BRIEF);
    assert_eq!(kafka.holds(first.expect(Reason::DataLoss, "")), (true, false));
    let second = run(&format!("{BRIEF}, rerun: 2"));
    until("the earlier evidence to go", || kafka.holds(&first) == (false, false));
    is_hiding.store(false, Relaxed);
    let slow = run(DOOMED);
    let kept: Vec<_> = slow
        .expect(Reason::AckLatencyTooHigh, "expected max of at most 1 ms")
        .leftovers
        .iter()
        .map(|left| (left.kind, Some(left.name.clone()), left.evidence))
        .collect();
    assert_eq!(kafka.holds(&second), (true, false));
    assert_eq!(kept, [(LeftoverKind::Topic, second.run.unwrap().topic, true)]);
}

#[test]
fn a_run_removes_expired_topics_of_earlier_runs_and_no_others() {
    let (kafka, id) = (Kafka::shared(), format!("{:016x}", fastrand::u64(..)));
    let kept = [
        format!("kafkatest-old-{id}-29990101T0000Z"),
        format!("kafkatest-{id}-20200101T0000Z"),
        format!("x-old-{id}-20200101T0000Z"),
    ];
    let expired = format!("kafkatest-old-{id}-20200101T0000Z");
    // Another test's run may remove it at once, so this waits only for the topics that are made after it.
    let topic = NewTopic::new(&expired, 1, TopicReplication::Fixed(1));
    futures::executor::block_on(kafka.admin().create_topics([&topic], &Default::default())).unwrap().remove(0).unwrap();
    for name in &kept {
        kafka.create(NewTopic::new(name, 1, TopicReplication::Fixed(1)));
    }
    cli::run(BRIEF).expect_pass(600);
    until("the expired topic to go", || !kafka.topics().contains(&expired));
    assert!(kept.iter().all(|name| kafka.topics().contains(name)));
}

#[test]
fn ctrl_c_cleans_up_and_is_inconclusive() {
    let mut run = cli::start(ENDLESS);
    run.await_log("Producing");
    run.signal(Signal::INT);
    Kafka::shared().expect_nothing_left(run.finished().expect(Reason::Interrupted, "Ctrl-C"));
}
