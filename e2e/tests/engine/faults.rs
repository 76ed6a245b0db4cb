//! Faults on the client's side of the wire, and the sweep.

use kafkatest::api::{Fault, Operation, Reason, Status};
use serde_json::json;

use crate::support::{Expect, cli, concurrency::heavy, kafka::Kafka, short_or_full, with_enough_time, yaml};

fn log(status: &Status) -> Vec<(Fault, Operation, u64)> {
    let log = &status.figures.faults.as_ref().unwrap().log;
    let mut log: Vec<_> = log.iter().map(|fired| (fired.fault, fired.operation, fired.occurrence)).collect();
    log.sort();
    log
}

#[test]
fn an_unheard_answer_makes_duplicates_without_idempotence_and_none_with_it() {
    let kafka = Kafka::shared();
    let run = |config: &str| {
        let topic = kafka.plain_topic(1, &[]);
        let status = cli::run(&format!(
            "topic: {{name: {topic}}}, load: {{records: 800, rate: unlimited}}, producer: {{config: {{linger.ms: 100, {config}}}}},
             faults: {{once: [{{fault: CommitUnknown, operation: produce, occurrence: 3}}]}}"
        ));
        assert_eq!(log(&status), [(Fault::CommitUnknown, Operation::Produce, 3)]);
        (status, kafka.ends(&topic)[0])
    };
    let (status, in_log) = run("enable.idempotence: false");
    assert_eq!(
        (status.expect(Reason::Duplicates, "enable.idempotence=false").records().duplicated, in_log),
        (100, 900)
    );
    let (status, in_log) = run("enable.idempotence: true");
    assert_eq!((status.expect_pass(800).records().duplicated, in_log), (0, 800));
    // With no retry the client gives up on records that the broker has. Our own fault is no failure of Kafka's.
    let (status, in_log) = run("retries: 0");
    assert_eq!((status.expect(Reason::Verified, "").records().unknown, in_log), (100, 800));
}

#[test]
fn reads_that_fail_for_a_while_pass_and_for_good_are_inconclusive() {
    let start = |fault: &str, seconds: u64| {
        cli::start(&format!(
            "load: {{records: 2000, rate: 1000}}, faults: {{once: [{{fault: ReadError, {fault}}}]}}, timeout: {seconds}s"
        ))
    };
    let for_a_while =
        ["operation: read, occurrence: 100, duration: 3s", "operation: audit, partitions: [2], duration: 3s"]
            .map(|fault| start(fault, 600));
    let for_good = |seconds| {
        ["operation: read, occurrence: 100, forever: true", "operation: audit, partitions: [2], forever: true"]
            .map(|fault| start(fault, seconds))
            .map(cli::CliRun::finished)
    };
    let reached_the_audit = |[all, some]: &[Status; 2]| {
        all.message.as_ref().unwrap().contains("the audit was reading") && some.records().verified > 0
    };
    let timed_out = with_enough_time([25, 100], for_good, reached_the_audit);
    for run in for_a_while {
        assert_eq!(log(run.finished().expect_pass(2_000)).len(), 1);
    }
    let [all, some] =
        timed_out.map(|status| status.expect(Reason::DeadlineExceeded, "the audit was reading").records());
    assert_eq!((all.acked, all.verified, all.lost), (2_000, 0, 0));
    assert!((1..2_000).contains(&some.verified) && some.lost == 0, "{some:?}");
}

#[test]
fn fenced_and_expired_transactions_are_aborted_and_the_load_goes_on() {
    let once = "{fault: Conflict, operation: commit, occurrence: 2}, {fault: TransactionTooOld, operation: begin, occurrence: 4},
                {fault: CommitUnknown, operation: commit, occurrence: 5}";
    for (exactly_once, verified, committed) in [(false, 400, 4), (true, 600, 6)] {
        let status = cli::run(&format!(
            "load: {{records: 600}}, producer: {{transactions: {{exactlyOnce: {exactly_once}}}}}, faults: {{once: [{once}]}}"
        ));
        let transactions = status.expect(Reason::Verified, "under 3 faults").figures.transactions.unwrap();
        assert_eq!((status.records().verified, transactions.committed, transactions.aborted), (verified, committed, 2));
    }
}

/// Kafka's own bugs, KAFKA-17754 and KAFKA-15591, are what fails here.
#[test]
fn a_delayed_request_is_delivered_once_and_the_verdict_names_it() {
    let start = |partitions: u32, producer: &str, fault: &str| {
        cli::start(&format!(
            "topic: {{partitions: {partitions}}}, load: {{records: 300, rate: 300}}, producer: {{{producer}}},
             faults: {{once: [{{fault: DelayedRequest, {fault}}}]}}"
        ))
    };
    // The fifth and the last of ten transactions abort.
    let transactions = "transactions: {records: 30, abortPercent: 20}";
    let [commit, abort, refused, undelivered] =
        [(3, "commit"), (3, "abort"), (1, "abort"), (3, "abort, occurrence: 2")]
            .map(|(partitions, at)| start(partitions, transactions, &format!("operation: {at}")))
            .map(cli::CliRun::finished);
    commit.expect(Reason::AbortedRead, "Kafka then refused that transaction's abort");
    assert_eq!(commit.figures.violations.iter().filter_map(|violation| violation.count).sum::<u64>(), 30);
    assert_eq!(abort.expect(Reason::DataLoss, "DelayedRequest at abort 1").records().lost, 10);
    // In one partition, Kafka refuses the rest of the transaction. That is our fault's doing, and no failure of Kafka's.
    let records = refused.expect(Reason::Verified, "under 1 fault").records();
    assert!(records.sent == 300 && records.acked < 240, "{records:?}");
    assert_eq!(log(undelivered.expect(Reason::FaultNotFired, "the load ended first")), []);

    // With one retry the client gives up at once, and aborts. The next transaction must not suffer for that.
    let producer = format!("{transactions}, config: {{retries: 1}}");
    let given_up = start(1, &producer, "operation: produce, occurrence: 2, duration: 1m").finished();
    assert_eq!(given_up.expect(Reason::Verified, "under 1 fault").figures.transactions.unwrap().aborted, 3);

    let [copied, recognised, overtaken] = [
        start(1, "config: {enable.idempotence: false}", "operation: produce, occurrence: 3"),
        start(1, "", "operation: produce, occurrence: 3, duration: 200ms"),
        start(1, "", "operation: produce, overtaken: true"),
    ]
    .map(cli::CliRun::finished);
    assert_eq!(copied.expect(Reason::Duplicates, "after later batches").records().duplicated, 1);
    recognised.expect_pass(300);
    overtaken.expect(Reason::Unavailable, "let the next one overtake it");
}

#[test]
fn the_reported_seed_repeats_the_faults() {
    let run = |seed: String| {
        cli::run(&format!(
            "load: {{records: 2000}}, producer: {{transactions: {{}}}}, faults: {{preset: RetryVeryHeavy{seed}}}"
        ))
    };
    let first = run(String::new());
    let second = run(format!(", seed: {}", first.figures.faults.as_ref().unwrap().seed));
    assert_eq!(log(first.expect(Reason::Verified, "")), log(second.expect(Reason::Verified, "")));
    assert_eq!(first.records(), second.records());
}

#[test]
fn a_fault_that_never_fires_is_inconclusive() {
    for (faults, words) in [
        ("once: [{fault: CommitUnknown, operation: produce, occurrence: 9999}]", "produce 9999"),
        ("seed: 1, rates: {ReadError: 0.000001}", "rates"),
    ] {
        cli::run(&format!("load: {{records: 600}}, faults: {{{faults}}}")).expect(Reason::FaultNotFired, words);
    }
}

/// Each workload's sweep must be the one in the reviewed file, so no operation can slip in unswept.
fn sweep(workload: &str, runs: usize) {
    let reviewed = &yaml(include_str!("sweeps.yaml"))[workload];
    let spec = reviewed["spec"].to_string();
    let start = |_| cli::start(&format!("{}, faults: {{sweep: true}}", &spec[1..spec.len() - 1]));
    let statuses: Vec<_> = (0..runs).map(start).collect::<Vec<_>>().into_iter().map(cli::CliRun::finished).collect();
    for status in &statuses {
        let faults = status.expect(Reason::Verified, "recovered from each").figures.faults.as_ref().unwrap();
        let cuts = &reviewed["cuts"];
        assert_eq!(json!(faults.sweep), json!({"operations": reviewed["operations"], "cuts": cuts, "recovered": cuts}));
        assert_eq!((&json!(faults.fired), log(status)), (cuts, log(&statuses[0])));
    }
}

#[test]
fn the_sweep_of_transactions_is_the_reviewed_one_every_time() {
    let _permit = heavy();
    sweep("transactions", short_or_full(1, 3));
}

#[test]
fn the_sweeps_of_the_other_workloads_are_the_reviewed_ones() {
    ["plain", "exactlyOnce", "model"].into_iter().for_each(|workload| sweep(workload, 1));
}

#[test]
fn a_sweep_stops_at_the_cut_that_a_weak_producer_does_not_survive() {
    let status = cli::run("producer: {config: {enable.idempotence: false}}, faults: {sweep: true}");
    assert_eq!(status.expect(Reason::Duplicates, "with CommitUnknown at produce 1").records().duplicated, 1);
}

#[test]
fn a_sweep_passes_where_a_cut_leaves_nothing_committed() {
    let status = cli::run("producer: {transactions: {records: 1, abortPercent: 50}}, faults: {sweep: true}");
    assert!(status.expect(Reason::Verified, "recovered from each").figures.transactions.unwrap().aborted > 0);
}
