//! The `Command` action, on real brokers.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use kafkatest::api::Reason;
use rustix::process::Signal;
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Expect, brokers::Brokers, cli::CliRun, manifest, plain_producer::longest_wait, until};

const LOAD: &str = "load: {rate: 300, recordSize: 100}";
/// Other tests leave topics of one replica on these brokers.
const ALLOWED: [&str; 4] = ["-o", "json", "--allow-commands", "--allow-outage"];

fn start(brokers: &Brokers, options: &[&str], spec: &str) -> CliRun {
    CliRun::start(options, &manifest("cli", &format!("{}, {LOAD}, {spec}", brokers.cluster())).to_string())
}

#[test]
fn a_command_is_undone_however_the_run_ends() {
    let brokers = Brokers::take();
    let folder = TempDir::new().unwrap();
    let log = folder.path().join("log");
    let script = |script: &str| json!(["sh", "-c", format!("{script} >>\"$0\""), log]);
    let logged = || fs::read_to_string(&log).unwrap_or_default();
    let start = |options: &[&str], command: &str, undo: &str, more: &str| {
        _ = fs::remove_file(&log);
        let (command, undo) = (script(command), script(undo));
        let step = format!("action: Command, after: 100ms, target: {{broker: 2}}, command: {command}, undo: {undo}");
        start(&brokers, options, &format!("disruptions: [{{{step}, duration: 10m, {more}}}]"))
    };

    let mut refused = start(&[], "echo ran", "echo undone", "");
    assert_eq!((refused.exit_code(), logged().as_str()), (Some(2), ""));
    assert!(refused.stderr().contains("give --allow-commands"), "{}", refused.stderr());

    let failed = start(&ALLOWED, "echo no route to $KAFKATEST_BROKER_ID; exit 7; :", "echo undone", "").finished();
    failed.expect(Reason::CommandFailed, "command for broker 2 exited with code 7: no route to 2");
    assert_eq!((logged().as_str(), failed.figures.disruptions[0].commands.len()), ("undone\n", 2));

    let slow = start(&ALLOWED, "sleep 600; echo ran", "echo undone", "timeout: 2s").finished();
    slow.expect(Reason::CommandFailed, "killed at its timeout");
    assert_eq!(logged(), "undone\n");

    let interrupt = |undo: &str, signal| {
        let run = start(&ALLOWED, "echo ran", undo, "");
        until("the command", || logged() == "ran\n");
        run.signal(signal);
        run
    };
    interrupt("echo undone", Signal::INT).finished().expect(Reason::Interrupted, "");
    assert_eq!(logged(), "ran\nundone\n");
    interrupt("false", Signal::INT).finished().expect(Reason::CommandFailed, "the broker may still be down");
    // The audit waits for a slow undo, so that a broker which that is starting does not count as down.
    let mut slow_undo = interrupt("until [ -e \"$0.go\" ]; do sleep 0.1; done; echo undone", Signal::USR1);
    slow_undo.await_log("waiting for a disruption to be undone");
    fs::write(log.with_extension("go"), "").unwrap();
    slow_undo.finished().expect(Reason::DisruptionIneffective, "the load ended before");
    let _killed = interrupt("echo undone", Signal::KILL);
    until("the undo", || logged() == "ran\nundone\n");
}

#[test]
fn a_command_passes_the_safety_check_and_must_have_an_effect() {
    let brokers = Brokers::take();
    let allowed = &ALLOWED[..3];
    let step = |fields: &str| format!("disruptions: [{{action: Command, after: 100ms, command: ['true'], {fields}}}]");
    let one_replica = start(&brokers, allowed, &format!("topic: {{replicationFactor: 1}}, {}", step("")));
    one_replica.finished().expect(Reason::DisruptionRefused, "give --allow-outage");
    let two = start(&brokers, &ALLOWED, &step("target: {brokers: [1, 2]}"));
    two.finished().expect(Reason::DisruptionRefused, "--max-brokers is 1");
    // Each election leaves a broker with no partition to lead, which is not the command's effect.
    let after_election =
        step("").replace("[{action: Command", "[{action: MoveLeaders, after: 1s, overlap: true}, {action: Command");
    start(
        &brokers,
        &ALLOWED,
        &format!("topic: {{partitions: 1}}, {after_election}, disruptionOptions: {{patience: 10s}}"),
    )
    .finished()
    .expect(Reason::DisruptionIneffective, "never left an ISR");
    let harmless = start(&brokers, &ALLOWED, &format!("{}, disruptionOptions: {{patience: 10s}}", step("")));
    harmless.finished().expect(Reason::DisruptionIneffective, "never left an ISR");
}

#[test]
fn a_broker_that_a_command_kills_stalls_writes_as_a_plain_producer_finds() {
    let brokers = Brokers::take();
    let topic = brokers.kafka.topic(&[&[1, 2, 3]], &[]);
    let (kill, restart) = (brokers.signal_command("KILL"), brokers.start_command());
    let spec = format!(
        "client: Native, topic: {{name: {topic}, allowForeignRecords: true}}, \
         disruptions: [{{action: Command, after: 2s, command: {kill}, undo: {restart}, duration: 8s, timeout: 3m}}]"
    );
    // By default librdkafka looks for a new leader once a second, so two producers differ by up to a fifth of this
    // stall. The Native client, and a plain producer with this setting, look five or more times as often.
    let mut config = brokers.kafka.config();
    config.set("topic.metadata.refresh.interval.ms", "100");
    let stop = AtomicBool::new(false);
    let (status, theirs) = thread::scope(|scope| {
        let plain = scope.spawn(|| longest_wait(config, &topic, 0, &stop));
        let status = scope.spawn(|| start(&brokers, &ALLOWED, &spec).finished()).join();
        stop.store(true, Relaxed);
        (status.unwrap(), plain.join().unwrap().as_secs_f64() * 1e3)
    });
    status.expect_pass(status.records().sent);
    let ours = status.figures.disruptions[0].impact.produce_stall_ms.unwrap();
    println!("a stall of {ours} ms, and {theirs:.0} ms for a plain producer");
    assert!(ours > 3_000.0 && (ours / theirs - 1.0).abs() < 0.1);
}

#[test]
fn a_frozen_broker_is_held_through_maintenance_and_then_the_controller_is_restarted() {
    let brokers = Brokers::take();
    let (freeze, thaw) = (brokers.signal_command("STOP"), brokers.signal_command("CONT"));
    let (kill, restart) = (brokers.signal_command("KILL"), brokers.start_command());
    let spec = format!(
        "disruptions: [{{action: Command, after: 1s, command: {freeze}, undo: {thaw}, overlap: true}}, \
         {{action: MoveLeaders}}, {{action: Command, after: 1s, target: {{controller: Active}}, command: {kill}, \
         undo: {restart}, duration: 1s, timeout: 3m}}]"
    );
    let status = start(&brokers, &ALLOWED, &spec).finished();
    status.expect_pass(status.records().sent);
    let [held, moved, controller] = &status.figures.disruptions[..] else { panic!("{:?}", status.figures.disruptions) };
    assert!(held.confirmed_at < moved.injected_at && moved.confirmed_at <= held.undone_at);
    assert!(held.impact.produce_stall_ms > Some(3_000.0) && held.impact == moved.impact);
    assert_eq!(controller.title(), "Command of controller 101 (active controller)");
}
