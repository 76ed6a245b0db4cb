//! A paused runner and a token outage excuse what happened during them, and nothing else.

use std::{
    sync::{Arc, OnceLock},
    thread,
    time::Duration,
};

use kafka_protocol::messages::ProduceRequest;
use kafkatest::api::{Reason, Status, Verdict};
use rustix::process::{Signal, kill_process};

use crate::support::{
    Expect,
    cli::{self, CliRun},
    on_both_clients, relay,
    secured::login_with_token_outage,
    with_enough_time,
};

/// Something that lasts so many seconds, from the write of the record at this offset.
#[derive(Clone, Copy)]
struct Interval {
    offset: i64,
    seconds: u64,
}

/// A run on one partition, whose process is stopped for `pause`, and whose broker is silent for `stall`.
fn with_pause(pause: Interval, stall: Option<Interval>, spec: &str) -> Status {
    let runner = Arc::new(OnceLock::new());
    let pid = runner.clone();
    let relay = relay::start(move |call| {
        call.answer(|call, request: ProduceRequest| {
            let response = call.ask(&request)?;
            let written = relay::written_offsets(&request, &response);
            if written.contains(&pause.offset) {
                kill_process(*pid.wait(), Signal::STOP).unwrap();
                thread::sleep(Duration::from_secs(pause.seconds));
                kill_process(*pid.wait(), Signal::CONT).unwrap();
            }
            if let Some(stall) = stall.filter(|stall| written.contains(&stall.offset)) {
                thread::sleep(Duration::from_secs(stall.seconds));
            }
            Ok(response)
        })
    });
    let run = cli::start(&format!("{relay}, topic: {{partitions: 1, replicationFactor: 1}}, {spec}"));
    runner.set(run.pid()).unwrap();
    run.finished()
}

fn a_paused_runner_fails_no_threshold() {
    let run = |seconds: u64| {
        // The pause is twice each limit, and doubles the length of the load.
        let limit = format!("{}ms", seconds * 500);
        let thresholds = format!(
            "maxStall: {limit}, maxAckLatency: {{p99: {limit}}}, maxEndToEndLatency: {{max: {limit}}}, minThroughput: 65"
        );
        let spec = format!("load: {{records: {}, rate: 100}}, thresholds: {{{thresholds}}}", 75 * seconds);
        with_pause(Interval { offset: 50 * seconds as i64, seconds }, None, &spec)
    };
    // On a busy machine, Kafka itself can miss the short limits.
    let status = with_enough_time([4, 24], run, |status| status.verdict != Some(Verdict::Failed));
    let is_excused = matches!(status.reason, Some(Reason::GeneratorLimited | Reason::Verified));
    assert!(is_excused, "{:?}: {:?}", status.reason, status.message);
    assert_eq!(status.records().verified, status.records().sent);
}

/// No writer is at work then, so only a watch on the whole process can notice the pause.
#[test]
fn a_pause_after_the_last_send_fails_no_threshold() {
    let run = |seconds: u64| {
        let thresholds = format!("maxEndToEndLatency: {{max: {}ms}}", seconds * 500);
        let spec = format!("load: {{records: 50, rate: 100}}, thresholds: {{{thresholds}}}");
        with_pause(Interval { offset: 49, seconds }, None, &spec)
    };
    let status = with_enough_time([4, 24], run, |status| status.verdict != Some(Verdict::Failed));
    let is_excused = matches!(status.reason, Some(Reason::GeneratorLimited | Reason::Verified));
    assert!(is_excused, "{:?}: {:?}", status.reason, status.message);
}

fn a_pause_does_not_excuse_a_later_stall() {
    // The pause is the longer of the two. Between them the runner has 5 s to catch up, even on a busy machine.
    let (pause, stall) = (Interval { offset: 10, seconds: 7 }, Interval { offset: 1_200, seconds: 6 });
    with_pause(pause, Some(stall), "load: {records: 1250, rate: 100}, thresholds: {maxStall: 1s}")
        .expect(Reason::StallTooLong, "partition 0");
}

#[test]
fn a_token_outage_excuses_its_own_stall_and_not_slowness_at_other_times() {
    let start = |spec: &str| {
        let load = "topic: {partitions: 1}, load: {records: 500, rate: 20}";
        cli::start_secured(&format!("{}, {load}, {spec}", login_with_token_outage()))
    };
    let runs = [
        start("thresholds: {maxStall: 4s}"),
        start("producer: {config: {linger.ms: 3000}}, thresholds: {maxAckLatency: {p99: 1ms}}"),
    ];
    let [stalled, slow] = runs.map(CliRun::finished);
    assert_ne!(stalled.verdict, Some(Verdict::Failed), "{:?}", stalled.message);
    slow.expect(Reason::AckLatencyTooHigh, "");
}

on_both_clients!(a_paused_runner_fails_no_threshold, a_pause_does_not_excuse_a_later_stall);
