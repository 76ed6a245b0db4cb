//! A sandbox's life: its start, its restarts, what it refuses, and what it leaves.

use std::{
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use kafkatest::api::{Reason, Status};
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process};
use tempfile::TempDir;

use crate::support::{
    BINARY, BRIEF, ENDLESS, Expect, cli::CliRun, concurrency::heavy, kafka::Kafka, manifest, succeed, until,
};

/// A home for one run's sandbox and saved logs.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(TempDir::new().unwrap());
        fs::create_dir(machine.temporary()).unwrap();
        machine
    }

    fn temporary(&self) -> PathBuf {
        self.0.path().join("tmp")
    }

    fn command(&self, spec: &str) -> Command {
        let file = self.0.path().join("test.json");
        fs::write(&file, manifest("sandbox", spec).to_string()).unwrap();
        let mut command = Command::new(BINARY);
        command.args(["run", "-o", "json"]).arg(file).stdin(Stdio::piped());
        command.env("TMPDIR", self.temporary()).env("XDG_STATE_HOME", self.0.path());
        command
    }

    fn run(&self, spec: &str) -> Status {
        CliRun::spawn(&mut self.command(spec)).finished()
    }

    fn is_clean(&self) -> bool {
        fs::read_dir(self.temporary()).unwrap().next().is_none()
    }
}

/// The run's child that is this node.
fn node(run: &CliRun, id: i32) -> Pid {
    let processes = succeed(Command::new("ps").args(["-A", "-ww", "-o", "ppid=,pid=,args="]));
    let is_node = |line: &&str| {
        line.split_whitespace().next() == Some(&run.pid().to_string())
            && line.ends_with(&format!("node-{id}.properties"))
    };
    let pid = processes.lines().find(is_node).unwrap().split_whitespace().nth(1).unwrap();
    Pid::from_raw(pid.parse().unwrap()).unwrap()
}

/// A zombie counts as ended, since the first process of a container may never reap it.
fn has_ended(pid: Pid) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    test_kill_process(pid).is_err() || state.starts_with(b"Z")
}

#[test]
fn a_held_sandbox_serves_another_reader_and_does_not_outlive_a_sigkill() {
    let _permit = heavy();
    let machine = Machine::new();
    let spec = format!("cluster: {{sandbox: {{brokers: 1, config: {{log.retention.hours: 5}}}}}}, {BRIEF}");
    let mut run = CliRun::spawn(machine.command(&spec).arg("--hold").process_group(0));
    run.await_log("holding the sandbox");
    let status = run.status();
    let facts = status.expect_pass(600).figures.sandbox.as_ref().unwrap();
    assert_eq!((facts.version.as_str(), facts.config["log.retention.hours"].as_str()), ("4.4.0", "5"));
    assert_eq!((facts.adjustments["offsets.topic.replication.factor"].as_str(), &facts.logs), ("1", &None));
    assert!(facts.caveat.contains("speed is not a cluster's"));

    let said = |label: &str| run.stderr().lines().find_map(|line| Some(line.strip_prefix(label)?.to_owned())).unwrap();
    let kafka = Kafka { servers: said("bootstrap servers: ") };
    assert_eq!(kafka.read(&said("topic: ")).len(), 600);

    let nodes = [1, 101].map(|id| node(&run, id));
    assert!(!machine.is_clean() && !nodes.into_iter().any(has_ended));
    kill_process(nodes[0], Signal::STOP).unwrap();
    kill_process_group(run.pid(), Signal::KILL).unwrap();
    until("the nodes and their files to be gone", || nodes.into_iter().all(has_ended) && machine.is_clean());
}

#[test]
fn a_sandbox_with_no_java_or_too_old_a_java_says_so() {
    let machine = Machine::new();
    let java_home = machine.0.path();
    let run = || CliRun::spawn(machine.command("cluster: {sandbox: {}}").env("JAVA_HOME", java_home)).finished();
    run().expect(Reason::SandboxFailed, "Kafka 4.4.0 needs Java 17 or later, and there is no java in JAVA_HOME");

    let install = r#"mkdir bin && echo '#!/bin/sh
        echo "openjdk full version \"11.0.2+9\"" >&2' >bin/java && chmod +x bin/java"#;
    succeed(Command::new("sh").args(["-c", &format!("cd \"$0\" && {install}")]).arg(java_home));
    run().expect(Reason::SandboxFailed, "is Java 11");
    assert!(machine.is_clean());
}

#[test]
fn a_setting_or_feature_that_kafka_refuses_or_would_ignore_ends_the_run() {
    let _permit = heavy();
    let machine = Machine::new();
    let run = |fields: &str| machine.run(&format!("cluster: {{sandbox: {{brokers: 1, {fields}}}}}"));
    run("config: {min.insync.replicas: 0}")
        .expect(Reason::SandboxFailed, "Invalid value 0 for configuration min.insync");
    run("features: {no.such.version: 1}").expect(Reason::SandboxFailed, "Unsupported feature: no.such.version");
    // The second is one of Kafka's internal settings, which it does not list.
    let misspelt = run("config: {log.retension.ms: 5, unclean.leader.election.interval.ms: 1000}");
    misspelt.expect(Reason::InvalidSpec, "Kafka 4.4.0 has no broker setting log.retension.ms, and");
    assert!(machine.is_clean());
}

#[test]
fn a_node_that_dies_by_itself_is_no_verdict_on_kafka() {
    let _permit = heavy();
    let machine = Machine::new();
    let spec = format!("cluster: {{sandbox: {{brokers: 1}}}}, {ENDLESS}");
    let mut run = CliRun::spawn(&mut machine.command(&spec));
    run.await_log("the load has begun");
    kill_process(node(&run, 1), Signal::KILL).unwrap();
    let status = run.finished();
    status.expect(Reason::SandboxFailed, "broker 1 was ended by SIGKILL");
    let logs = status.figures.sandbox.unwrap().logs.unwrap();
    assert!(fs::read_to_string(Path::new(&logs).join("node-1.log")).unwrap().contains("Kafka Server started"));
    assert!(machine.is_clean() && status.leftovers.is_empty());
}

#[test]
fn a_power_loss_behind_a_held_cut_takes_only_what_was_not_flushed() {
    let _permit = heavy();
    let steps = "{action: Isolate, from: [Controllers], after: 1s, when: {acknowledged: 50}, overlap: true}, \
                 {action: PowerLoss, after: 1s}";
    let run = |config: &str| {
        Machine::new().run(&format!(
            "cluster: {{sandbox: {{brokers: 1}}}}, topic: {{partitions: 1, config: {{{config}}}}}, \
             load: {{rate: 50, recordSize: 100}}, consumer: {{assign: true}}, disruptions: [{steps}]"
        ))
    };
    run("flush.messages: 1").expect(Reason::Verified, "recovered from 2 disruptions");
    run("").expect(Reason::DataLoss, "offsets 0-");
}

#[test]
fn an_upgrade_from_3_9_restarts_every_node_into_4_4_and_loses_nothing() {
    let _permit = heavy();
    let status = Machine::new().run(
        "cluster: {sandbox: {version: 3.9.1, config: {min.insync.replicas: 2}}}, load: {rate: 300, recordSize: 200}, \
         disruptions: [{action: Upgrade, version: 4.4.0, after: 2s}]",
    );
    let disruptions = &status.expect(Reason::Verified, "recovered from 4 disruptions").figures.disruptions;
    assert!(
        disruptions.iter().all(|it| it.proof.as_ref().unwrap().contains("now runs Kafka 4.4.0")),
        "{disruptions:?}"
    );
}
