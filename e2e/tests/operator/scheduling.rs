//! Schedules, the queue and regression gates, through the resource.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use kafkatest::api::{CANCEL_ANNOTATION, Phase, Reason};
use serde_json::json;

use crate::support::{BRIEF, Expect, needs, relay, space::Space, succeed, timeout_option, until};

#[test]
fn a_scheduled_test_is_ready_at_once_and_runs_at_the_next_minute() {
    let space = Space::new("");
    let test = space.apply("canary", &format!("{BRIEF}, schedule: '* * * * *', timeZone: Asia/Kathmandu"));
    space.apply("distant", "schedule: '0 0 29 2 *'");
    succeed(space.kubectl("wait --for=condition=Ready kafkatest/distant").arg(timeout_option()));
    let first = test.finished();
    assert_eq!(first.expect_pass(600).run.as_ref().unwrap().scheduled, Some(true));
    test.patch(json!({"spec": {"suspend": true}}));
    let suspended = test.wait("the edit", |_| true);
    assert_eq!((suspended.verdict, suspended.scheduling.unwrap().next_run_at), (first.verdict, None));
    space.apply("wrong", "schedule: 'every day'").finished().expect(Reason::InvalidSpec, "spec.schedule");
}

#[test]
fn runs_on_one_cluster_take_turns_in_order_and_a_canary_does_not_wait() {
    let space = Space::new("runsPerCluster=2,reaper.interval=1s");
    // A lighter load would count as a canary, which takes no turn.
    let first = space.apply("first", "load: {rate: 101, duration: 10m, recordSize: 100}");
    first.producing();
    let queue = |name, spec| {
        let test = space.apply(name, spec);
        let message = test.wait("the queue", |status| status.reason == Some(Reason::Queued)).message.unwrap();
        (test, message)
    };
    let (alone, why) = queue("alone", "load: {records: 600, rate: unlimited}");
    assert_eq!(why, "this run needs the Kafka cluster to itself; ahead of it: first");
    let (last, why) = queue("last", BRIEF);
    assert_eq!(why, "another run needs the Kafka cluster to itself; ahead of it: first, alone");
    space.apply("canary", "load: {records: 20, rate: 50}").finished().expect_pass(20);
    until("the metrics to count the queue", || space.metrics().contains("kafkatest_queued_runs 2\n"));
    assert_eq!(last.status().unwrap().phase, Some(Phase::Pending));

    first.annotate(CANCEL_ANNOTATION, "1");
    let runs = [first, alone, last].map(|test| test.finished().run.unwrap());
    assert!(runs.windows(2).all(|pair| pair[0].finished_at <= pair[1].admitted_at), "{runs:?}");
}

#[test]
fn no_more_than_the_limit_start_when_many_come_at_once() {
    let space = Space::empty();
    let tests: Vec<_> = (0..12).map(|number| space.apply(&format!("test-{number}"), crate::support::NOWHERE)).collect();
    let _operator = space.local_operator("");
    let runs = tests.iter().map(|test| test.wait("its run", |status| status.run.is_some()).run.unwrap());
    assert_eq!(runs.filter(|run| run.admitted_at.is_some()).count(), 3);
}

#[test]
fn a_gate_learns_fails_a_slower_run_and_accepts_it_when_told() {
    // Only the lab's pods can reach the relay.
    needs::lab();
    static DELAY_MS: AtomicU64 = AtomicU64::new(0);
    let delay = || Duration::from_millis(DELAY_MS.load(Relaxed));
    let (space, relay) = (Space::new(""), relay::start(move |call| call.delay_writes(&[0], delay())));
    let run = |gate: &str, rerun| {
        let spec = "topic: {partitions: 1}, load: {records: 1, rate: 1}, producer: {config: {linger.ms: 2000}}";
        let gate = format!("thresholds: {{regression: {{throughputPercent: 100, latencyPercent: 200, {gate}}}}}");
        space.apply("gate", &format!("{relay}, {spec}, {gate}, rerun: {rerun}")).settled()
    };
    let first = run("", 1);
    first.expect(Reason::Verified, "learning, and had 0 of its 5 runs");
    run("pinnedRun: 1", 2).expect(Reason::Verified, "within the baseline of run 1");
    // Far above the gate's limit of three times the first run's latency, however slow that run was.
    DELAY_MS.store(3 * first.figures.latency.unwrap().ack.unwrap().p50_ms as u64 + 5_000, Relaxed);
    assert_eq!(run("pinnedRun: 1", 3).expect(Reason::Regression, "ack latency p50 was").consecutive_failures, Some(1));
    let accepted = run("acceptRun: 3", 4);
    assert_eq!(accepted.expect(Reason::Verified, "had 1 of").baseline.as_ref().unwrap().runs.len(), 2);
}
