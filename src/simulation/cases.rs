//! Chosen scenarios, each for one behaviour. The oracle checks these too.

use std::time::Duration;

use super::{
    host::{self, Finished},
    oracle,
    scenario::Scenario,
};
use crate::{
    api::{Outcome, Reason},
    kafka::fake::{Event, Replicas},
};

const SECOND: Duration = Duration::from_secs(1);
const PLAIN: &str = "{topic: {partitions: 2}, load: {records: 40, rate: 200}}";
const ONLY_NEW_KEYS: &str = "{type: Model, topic: {partitions: 1}, load: {records: 20, rate: 20}, model: {keys: 50, \
    writers: 1, weights: {putNew: 1, overwrite: 0, deleteExisting: 0, deleteMissing: 0, deleteAll: 0}}}";

fn checked(scenario: Scenario) -> (Outcome, Finished) {
    let run = host::run(scenario);
    assert_eq!(oracle::objections(&run), [""; 0], "{:?}", run.outcome);
    (run.outcome.clone().unwrap(), run)
}

#[test]
fn a_run_cleans_up_after_a_panic_in_a_client_call() {
    let run = host::run(Scenario::healthy(PLAIN).with(Some(10), Event::PanicInSend));
    let (outcome, cluster) = (run.outcome.unwrap(), run.kafka.cluster());
    assert_eq!((outcome.cause.reason, outcome.leftovers), (Reason::RunnerFailed, Vec::new()));
    assert!(cluster.deleted_topics.contains_key(&run.assignment.topic));
    assert!(cluster.deleted_groups.contains_key(&run.assignment.groups[0]));
}

#[test]
fn a_follower_that_refused_reads_during_the_load_is_asked_again_in_the_last_audit() {
    // With this retention the audit reads a window every 3 s. Broker 2 refuses the first that has records, at 6 s.
    let spec = "{topic: {partitions: 1, config: {retention.ms: 12000}}, load: {rate: 5, duration: 11s}}";
    let refusing_for = |length| Scenario::healthy(spec).with(None, Event::RefuseFollowerReads(2, length));
    let (outcome, _) = checked(refusing_for(SECOND * 60));
    assert!(outcome.figures.not_ruled_out.unwrap().contains("broker 2"));

    let (outcome, _) = checked(refusing_for(SECOND * 10));
    assert_eq!((outcome.cause.reason, outcome.figures.not_ruled_out), (Reason::Verified, None));
    assert_eq!(outcome.figures.replication.unwrap().replicas_read, 3);
}

#[test]
fn a_transaction_that_expires_while_the_runner_is_paused_is_not_kafkas_failure() {
    let spec = "{topic: {partitions: 1}, load: {records: 200, rate: 100}, \
                producer: {transactions: {records: 100}, config: {transaction.timeout.ms: 5000}}}";
    let (outcome, _) = checked(Scenario { pause: Some(SECOND / 2..SECOND * 18), ..Scenario::healthy(spec) });
    assert_eq!(outcome.cause.reason, Reason::GeneratorLimited, "{}", outcome.cause.message);
}

#[test]
fn a_duplicate_is_found_although_compaction_has_removed_both_copies() {
    let spec = "{type: Model, topic: {partitions: 1}, load: {records: 100, rate: 20}, model: {keys: 2, writers: 1, \
                weights: {deleteExisting: 0, deleteMissing: 0, deleteAll: 0}}}";
    let (outcome, _) = checked(Scenario::healthy(spec).with(Some(2), Event::Duplicate));
    assert_eq!((outcome.cause.reason, outcome.figures.records.unwrap().duplicated), (Reason::Duplicates, 1));
}

#[test]
fn deletion_by_retention_bytes_counts_the_records_above_the_high_watermark() {
    // A follower holds the high watermark back while acks=1 fills the log, so most of what is below it is deleted.
    let spec = "{topic: {partitions: 1, config: {retention.bytes: 12300}}, load: {records: 100, rate: 200}, \
                producer: {config: {acks: 1}}}";
    let (outcome, _) = checked(Scenario::healthy(spec).with(Some(10), Event::LagFollower(2, SECOND * 2)));
    let records = outcome.figures.records.unwrap();
    assert_eq!((outcome.cause.reason, records.lost), (Reason::RecordsExpired, 0));
    assert!((1..10).contains(&records.expired), "{records:?}");
}

#[test]
fn the_default_replication_factor_is_raised_to_the_min_isr_when_a_broker_is_down() {
    let factor_with = |min_isr: u32| {
        let spec = format!(
            "{{topic: {{partitions: 1, config: {{min.insync.replicas: {min_isr}}}}}, load: {{records: 5}}, \
             thresholds: {{maxBrokersDown: 1}}}}"
        );
        let (outcome, _) = checked(Scenario::healthy(&spec).with(None, Event::StopBroker(3, SECOND * 2)));
        outcome.figures.replication.unwrap().factor
    };
    assert_eq!([factor_with(2), factor_with(3)], [2, 3]);
}

#[test]
fn a_phantom_record_behind_a_mirror_makes_no_others_look_reordered() {
    let spec = "{topic: {name: named, partitions: 1}, readFrom: {topic: mirrored}, load: {records: 20, rate: 200}}";
    let (outcome, _) = checked(Scenario::healthy(spec).with(Some(5), Event::Forge));
    assert_eq!((outcome.cause.reason, outcome.figures.records.unwrap().reordered), (Reason::PhantomRecords, 0));
}

#[test]
fn a_resent_record_whose_first_copy_was_compacted_has_not_moved() {
    let (outcome, _) = checked(Scenario::healthy(ONLY_NEW_KEYS).with(Some(2), Event::ResendUnderNewEpoch));
    assert_eq!((outcome.cause.reason, outcome.figures.records.unwrap().duplicated), (Reason::ClientResent, 1));
}

#[test]
fn a_retry_that_lies_above_the_high_watermark_is_a_duplicate_and_has_not_moved() {
    let spec = "{topic: {partitions: 1}, load: {records: 2, rate: 20}, producer: {config: {acks: 1}}}";
    let lagging = Event::LagFollower(2, SECOND * 3 / 2);
    // The last record is written, and the follower begins to lag before the retry.
    let scenario = Scenario::healthy(spec).with(Some(1), Event::LoseResponse).with(Some(2), lagging);
    let (outcome, _) = checked(scenario);
    assert_eq!((outcome.cause.reason, outcome.figures.violations.len()), (Reason::Duplicates, 1));
}

#[test]
fn a_wrong_crc_on_a_leader_is_found_although_a_read_error_hits_the_audit() {
    let spec = "{topic: {partitions: 1, replicationFactor: 1}, load: {records: 10, rate: 100}, \
                faults: {once: [{fault: ReadError, operation: audit}]}}";
    let (outcome, _) = checked(Scenario::healthy(spec).with(Some(5), Event::CorruptBatch(Replicas::All)));
    assert_eq!((outcome.cause.reason, outcome.figures.faults.unwrap().fired), (Reason::Corruption, 1));
}

const FENCED: &str = "{topic: {partitions: 2}, load: {records: 20, rate: 200}, producer: {transactions: {records: 5}}, \
                      faults: {once: [{fault: Conflict, operation: commit, occurrence: 2}]}}";

#[test]
fn a_fenced_producers_accepted_commit_is_not_fenced() {
    assert_eq!(checked(Scenario::healthy(FENCED)).0.cause.reason, Reason::Verified);
    let (outcome, _) = checked(Scenario::healthy(FENCED).with(None, Event::SkipFencing));
    assert_eq!((outcome.cause.reason, outcome.figures.violations[0].count), (Reason::NotFenced, Some(1)));
}

/// For each integrity invariant, a scenario that violates it and no other.
fn violating(invariant: Reason) -> Scenario {
    const IMPATIENT: &str = "{topic: {partitions: 2}, load: {records: 40, rate: 200}, \
        producer: {config: {delivery.timeout.ms: 500}}, thresholds: {maxUnacknowledged: 40}}";
    const TRANSACTIONS: &str = "{topic: {partitions: 2}, load: {records: 24, rate: 200}, thresholds: {maxUnacknowledged: 6}, \
        producer: {config: {delivery.timeout.ms: 500}, transactions: {records: 6, abortPercent: 30}}}";
    let (spec, event) = match invariant {
        Reason::DataLoss => (PLAIN, Event::Truncate(2)),
        Reason::Corruption => (PLAIN, Event::CorruptValue(Replicas::All)),
        Reason::TornTransaction => (TRANSACTIONS, Event::TearTransaction),
        Reason::AbortedRead => (TRANSACTIONS, Event::ExposeAborted(Replicas::All)),
        Reason::UncommittedRead => (TRANSACTIONS, Event::ReadUncommitted),
        Reason::ModelMismatch => (ONLY_NEW_KEYS, Event::DropBatch(Replicas::All)),
        Reason::VanishedRecords => (IMPATIENT, Event::DropUnacknowledged),
        Reason::PhantomRecords => (PLAIN, Event::Forge),
        Reason::WrongPartition => (PLAIN, Event::Misroute),
        Reason::Duplicates => (PLAIN, Event::Duplicate),
        Reason::Reordering => (PLAIN, Event::Reorder),
        Reason::InconsistentOffsets => (PLAIN, Event::AcknowledgeWrongOffset),
        Reason::SkippedRecords => (PLAIN, Event::SkipRead),
        Reason::ReadWentBack => (PLAIN, Event::RepeatRead),
        Reason::ReplicaDiverged => (PLAIN, Event::DropBatch(Replicas::OneFollower)),
        Reason::NotFenced => (FENCED, Event::SkipFencing),
        Reason::HangingTransaction => (TRANSACTIONS, Event::HangTransaction),
        Reason::CommittedOffsetWrong => (PLAIN, Event::StoreWrongOffsets),
        other => panic!("{other} is no integrity invariant"),
    };
    Scenario::healthy(spec).with(Some(6), event)
}

#[test]
fn the_oracle_objects_if_any_one_check_is_removed() {
    for invariant in oracle::INTEGRITY {
        let (outcome, _) = checked(violating(invariant));
        assert_eq!(outcome.cause.reason, invariant, "{}", outcome.cause.message);

        let blind = host::run_and_edit(violating(invariant), |evidence| {
            evidence.audit.violations.retain(|violation| violation.invariant != invariant);
        });
        let objections = oracle::objections(&blind);
        let expected = format!("it counts 0 of {invariant}");
        assert!(objections.iter().any(|objection| objection.starts_with(&expected)), "{invariant}: {objections:?}");
    }
}

#[test]
fn a_new_partition_is_not_stalled_before_it_exists_and_is_audited_in_windows() {
    let spec = "{topic: {partitions: 1, config: {retention.ms: 4000}}, load: {rate: 10}, thresholds: {maxStall: 1s}, \
                disruptions: [{action: AddPartitions, count: 2, after: 6s}]}";
    let (outcome, _) = checked(Scenario::healthy(spec));
    assert_eq!((outcome.cause.reason, outcome.figures.offsets.len()), (Reason::Verified, 3));
}

#[test]
fn consumers_that_crash_get_records_again_and_a_loss_is_still_found() {
    let spec = "{topic: {partitions: 2}, load: {rate: 20}, consumer: {config: {session.timeout.ms: 1000}}, \
                disruptions: [{action: RestartConsumers, clean: false, after: 1s}]}";
    let (outcome, run) = checked(Scenario::healthy(spec));
    let repeated = run.kafka.cluster().journal.records.iter().filter(|record| record.consumed.len() > 1).count();
    let proof = outcome.figures.disruptions[0].proof.as_ref().unwrap();
    assert_eq!(outcome.cause.reason, Reason::Verified);
    assert!(repeated > 10 && proof.ends_with(&format!("repeated {repeated} records")), "{repeated}: {proof}");

    let (outcome, _) = checked(Scenario::healthy(spec).with(Some(30), Event::DropBatch(Replicas::All)));
    assert_eq!(outcome.cause.reason, Reason::DataLoss);
}

#[test]
fn the_oracle_objects_to_a_pass_whose_steps_did_not_all_happen() {
    let spec = "{topic: {partitions: 1}, load: {rate: 20}, disruptions: [{action: AddPartitions, after: 100ms}, \
                {action: RestartConsumers, after: 100ms}, {action: MoveLeaders, after: 100ms}]}";
    let (_, mut run) = checked(Scenario::healthy(spec));
    run.outcome.as_mut().unwrap().figures.offsets.pop();
    run.kafka.cluster().journal.joins = 1;
    run.kafka.cluster().journal.elections = 0;
    let objections = oracle::objections(&run).join("; ");
    assert!(["it lists [0]", "1 joins", "0 elections"].iter().all(|words| objections.contains(words)), "{objections}");
}
