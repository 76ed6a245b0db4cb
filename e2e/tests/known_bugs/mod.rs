//! The manifests in config/samples/known-bugs. Each must give its expected reason, with the count that is found in the
//! brokers' files.

mod logs;

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use bytes::Bytes;
use kafkatest::api::{Reason, Status};
use logs::Replica;
use serde_json::Value;

use crate::support::{BINARY, concurrency, yaml};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("config/samples/known-bugs")
}

struct Finished {
    status: Status,
    replicas: Vec<Replica>,
    /// Every value that any replica was seen to hold during the run, if that was asked for.
    ever_held: BTreeSet<Bytes>,
}

fn run(file: &Path, watches_logs: bool) -> Result<Finished, String> {
    let temporary = tempfile::tempdir().unwrap();
    let [report, errors] = ["report", "errors"].map(|name| temporary.path().join(name));
    let mut command = Command::new(BINARY);
    command.args(["run", "--hold", "-o", "json"]).arg(file).env("TMPDIR", temporary.path()).stdin(Stdio::piped());
    let create = |path| fs::File::create(path).unwrap();
    let mut child = command.stdout(create(&report)).stderr(create(&errors)).spawn().unwrap();
    let mut ever_held = BTreeSet::new();
    let resource = loop {
        let has_ended = child.try_wait().unwrap().is_some();
        match serde_json::from_slice::<Value>(&fs::read(&report).unwrap()) {
            Ok(resource) => break Ok(resource),
            Err(_) if has_ended => break Err(fs::read_to_string(&errors).unwrap()),
            Err(_) if watches_logs => {
                ever_held.extend(logs::replicas(temporary.path()).iter().flat_map(Replica::all_values))
            }
            Err(_) => {}
        }
        thread::sleep(POLL_INTERVAL);
    };
    let replicas = logs::replicas(temporary.path());
    // This closes its input, which ends the hold.
    child.wait().unwrap();
    Ok(Finished { status: serde_json::from_value(resource?["status"].take()).unwrap(), replicas, ever_held })
}

impl Finished {
    /// What the report counts for this reason, and what the files show.
    fn counts(&self, reason: Reason) -> (i64, i64) {
        let figures = &self.status.figures;
        let records = figures.records.as_ref().unwrap();
        let of_reason = || figures.violations.iter().filter(|violation| violation.invariant == reason);
        let reported = of_reason().filter_map(|violation| violation.count).sum::<u64>() as i64;
        let committed = BTreeSet::from_iter(self.replicas.iter().flat_map(Replica::committed_values));
        let (sent, acked, found) = (records.sent as i64, records.acked as i64, committed.len() as i64);
        let live_keys: Vec<_> = self.replicas.iter().map(|replica| replica.live_keys().len() as i64).collect();
        let extra_keys = live_keys.iter().max().unwrap() - live_keys.iter().min().unwrap();
        let in_files = match reason {
            Reason::DataLoss => acked - found,
            Reason::AbortedRead => found - acked,
            // No file shows which sends got a response. Some must be absent, and no acknowledged one.
            Reason::Unavailable if found < sent => return (records.lost as i64, (acked - found).max(0)),
            Reason::Unavailable => 0,
            Reason::VanishedRecords => self.ever_held.difference(&committed).count() as i64,
            Reason::ReplicaDiverged => extra_keys,
            Reason::Verified if figures.model.is_some() => extra_keys,
            // A send that was not acknowledged may be in the log or not.
            Reason::Verified => (acked - found).max(found - (sent - records.aborted as i64)).max(0),
            Reason::ClientResent => {
                let mut by_broker = BTreeMap::<_, Vec<_>>::new();
                for replica in &self.replicas {
                    by_broker.entry(replica.broker).or_default().extend(replica.committed_values());
                }
                let copies = by_broker.values().map(|values| values.len() - BTreeSet::from_iter(values).len());
                copies.max().unwrap() as i64
            }
            other => panic!("no count is defined for {other}"),
        };
        (reported, in_files)
    }
}

/// Says what was found, or why the run is not as expected.
fn check(name: &str) -> Result<String, String> {
    let file = folder().join(format!("{name}.yaml"));
    let manifest = yaml(&fs::read_to_string(&file).unwrap());
    let expected = manifest["metadata"]["annotations"]["kafkatest.dev/expected-reason"].clone();
    let expected: Reason = serde_json::from_value(expected).unwrap();
    let finished = run(&file, expected == Reason::VanishedRecords)?;
    let (reason, message) = (finished.status.reason.unwrap(), finished.status.message.clone().unwrap_or_default());
    if reason != expected && (expected, reason) != (Reason::Verified, Reason::ClientResent) {
        return Err(format!("{reason}, and not {expected}: {message}"));
    }
    match finished.counts(reason) {
        (reported, in_files) if reported == in_files => Ok(format!("{reason}, {reported} as in the brokers' files")),
        (reported, in_files) => Err(format!("{reason}, {reported}, but {in_files} in the brokers' files: {message}")),
    }
}

#[test]
fn a_late_commit_commits_an_aborted_transaction() {
    let _permit = concurrency::heavy();
    check("late-commit").unwrap();
}

#[test]
fn a_first_batch_that_is_overtaken_is_refused_for_good() {
    let _permit = concurrency::heavy();
    check("first-batch-overtaken").unwrap();
}

#[test]
#[ignore = "takes most of an hour: make known-bugs"]
fn every_bug_reproduces_in_four_runs_of_five_and_every_control_passes() {
    let setting = |name| env::var(name).unwrap_or_default();
    let rounds: usize = setting("KAFKATEST_ROUNDS").parse().unwrap_or(5);
    let files = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let mut names = BTreeSet::from_iter(files.map(|path| path.file_stem().unwrap().to_string_lossy().into_owned()));
    names.retain(|name| name.contains(&setting("KAFKATEST_ONLY")));
    assert!(!names.is_empty(), "no manifest has that in its name");
    let is_control = |name: &str| name.ends_with("-control");
    let in_round = |round| names.iter().filter(move |name| round == 0 || !is_control(name));
    let runs: Vec<_> = (0..rounds).flat_map(in_round).collect();

    let results = concurrency::map_bounded(setting("KAFKATEST_AT_ONCE").parse().unwrap_or(2), &runs, |name| {
        let result = check(name);
        println!("{name}: {}", result.clone().unwrap_or_else(|why| format!("UNEXPECTED: {why}")));
        result.is_ok()
    });
    let mut missed = Vec::new();
    for name in &names {
        let of_name = runs.iter().zip(&results).filter(|(run, _)| **run == name);
        let (all, as_expected) = (of_name.clone().count(), of_name.filter(|(_, is_ok)| **is_ok).count());
        println!("{as_expected} of {all} as expected: {name}");
        missed.extend((5 * as_expected < 4 * all).then_some(name));
    }
    assert!(missed.is_empty(), "{missed:?}");
}
