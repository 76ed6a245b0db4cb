//! A negative control for each invariant: real Kafka, seen through a relay that lies in one way.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use kafka_protocol::{
    ResponseError,
    messages::{EndTxnRequest, FetchRequest, OffsetCommitRequest, ProduceRequest},
};
use kafkatest::{
    api::{Reason, Status},
    check::record::{Header, RunIdentity, Stream, WriterId},
};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::support::{
    Expect, cli,
    kafka::{Kafka, LONG_WAIT, header_field},
    on_both_clients,
    relay::{self, Record},
    until,
};

/// 104 records in one partition and 96 in the other, in batches of 10. The live read has a name of its own.
const LOAD: &str = "topic: {partitions: 2}, load: {records: 200, recordSize: 100, rate: unlimited}, consumer: {count: 1, config: {client.id: live}}";
const BATCHES: &str = "batch.num.messages: 10, linger.ms: 200";

#[track_caller]
fn expect_only(status: &Status, reason: Reason, expected: &[(i32, u64, &str)]) {
    status.expect(reason, expected[0].2);
    let violations = status.figures.violations.iter().filter(|violation| violation.invariant == reason);
    let found: Vec<_> =
        violations.map(|it| (it.partition.unwrap(), it.count.unwrap(), it.offsets.as_deref().unwrap())).collect();
    assert_eq!(found, expected);
}

/// Runs the load with the records of these clients' fetches edited.
fn with_records(clients: &'static [&str], edit: fn(i32, &mut Vec<Record>)) -> Status {
    let relay = relay::start(move |call| clients.contains(&call.client()).then(|| call.edit_records(edit))?);
    cli::run(&format!("{relay}, {LOAD}, producer: {{count: 1, config: {{{BATCHES}}}}}"))
}

const BOTH_READS: &[&str] = &["live", "kafkatest"];

fn is_marker(record: &Record) -> bool {
    record.key.is_some()
}

fn a_relay_that_tells_the_truth_changes_nothing() {
    with_records(BOTH_READS, |_, _| {}).expect_pass(200);
}

fn a_hidden_first_record_last_record_and_whole_partition_are_data_loss() {
    let status = with_records(BOTH_READS, |partition, records| records.retain(|it| (partition, it.offset) != (0, 0)));
    expect_only(&status, Reason::DataLoss, &[(0, 1, "0")]);
    let status = with_records(BOTH_READS, |partition, records| records.retain(|it| (partition, it.offset) != (0, 103)));
    expect_only(&status, Reason::DataLoss, &[(0, 1, "103")]);
    assert_eq!(status.figures.offsets[0].end, Some(104));
    let status = with_records(BOTH_READS, |partition, records| records.retain(|it| partition == 0 || is_marker(it)));
    expect_only(&status, Reason::DataLoss, &[(1, 96, "0-95")]);
    assert_eq!((status.records().lost, status.records().verified), (96, 104));
}

fn a_record_that_only_the_audit_misses_is_data_loss_and_one_that_only_the_live_read_misses_is_skipped() {
    let hide: fn(i32, &mut Vec<Record>) =
        |partition, records| records.retain(|it| partition == 0 || !(40..43).contains(&it.offset));
    expect_only(&with_records(&["kafkatest"], hide), Reason::DataLoss, &[(1, 3, "40-42")]);
    expect_only(&with_records(&["live"], hide), Reason::SkippedRecords, &[(1, 3, "40-42")]);
}

fn damage_to_a_body_a_header_or_a_whole_record_is_corruption_and_not_loss() {
    let status = with_records(BOTH_READS, |partition, records| {
        for record in records.iter_mut().filter(|_| partition == 0) {
            let value = record.value.as_mut().unwrap();
            match record.offset {
                10 => value[99] ^= 1,
                20 => value[24] ^= 1,
                30 => value[4] ^= 1,
                40 => value.clear(),
                _ => {}
            }
        }
    });
    expect_only(&status, Reason::Corruption, &[(0, 4, "10, 20, 30, 40")]);
    assert_eq!((status.records().lost, status.records().verified), (0, 196));
}

fn swapped_records_are_reordering() {
    let status = with_records(BOTH_READS, |partition, records| {
        if partition == 1 && records[0].offset == 0 {
            records.swap(0, 1);
            (records[0].offset, records[1].offset) = (0, 1);
        }
    });
    expect_only(&status, Reason::Reordering, &[(1, 1, "1")]);
}

fn a_record_delivered_twice_at_one_offset_is_a_read_that_went_back() {
    let status = with_records(&["live"], |partition, records| {
        if partition == 0 && records[0].offset == 0 {
            records.insert(2, records[0].clone());
        }
    });
    expect_only(&status, Reason::ReadWentBack, &[(0, 1, "0")]);
}

/// Runs the load with no idempotence, and with `lie` answering the first produce request for partition 0.
fn with_first_produce(
    spec: &str,
    lie: fn(&mut relay::Call, ProduceRequest) -> std::io::Result<kafka_protocol::messages::ProduceResponse>,
    hide_at_audit: i64,
) -> Status {
    let told = AtomicBool::new(false);
    let relay = relay::start(move |call| {
        let produce = call.answer_each_write(|call, request| match request.topic_data[0].partition_data[0].index {
            0 if !told.swap(true, Relaxed) => lie(call, request),
            _ => call.ask(&request),
        });
        let hide =
            |partition, records: &mut Vec<Record>| records.retain(|it| partition == 1 || it.offset >= hide_at_audit);
        produce.or_else(|| (call.client() != "live").then(|| call.edit_records(hide))?)
    });
    cli::run(&format!(
        "{relay}, {spec}, producer: {{count: 1, config: {{{BATCHES}, enable.idempotence: false, retries: 0}}}}"
    ))
}

fn a_repeated_batch_is_duplicates_and_not_reordering() {
    let status = with_first_produce(LOAD, |call, request| call.ask(&request).and(call.ask(&request)), 0);
    expect_only(&status, Reason::Duplicates, &[(0, 10, "10-19")]);
    assert_eq!((status.figures.violations.len(), status.records().verified), (1, 200));
}

fn an_acknowledgement_with_another_offset_is_inconsistent() {
    let lie = |call: &mut relay::Call, request: ProduceRequest| {
        let mut response = call.ask(&request)?;
        response.responses[0].partition_responses[0].base_offset += 5;
        Ok(response)
    };
    expect_only(&with_first_produce(LOAD, lie, 0), Reason::InconsistentOffsets, &[(0, 10, "0-9")]);
}

fn a_batch_that_is_sent_to_another_partition_is_there_and_not_lost() {
    let topic = Kafka::shared().topic(&[&[1], &[1]], &[]);
    let lie = |call: &mut relay::Call, mut request: ProduceRequest| {
        request.topic_data[0].partition_data[0].index = 1;
        let mut response = call.ask(&request)?;
        response.responses[0].partition_responses[0].index = 0;
        Ok(response)
    };
    let status = with_first_produce(&LOAD.replace("partitions: 2", &format!("name: {topic}")), lie, 0);
    let misplaced = Kafka::shared()
        .read(&topic)
        .into_iter()
        .find(|it| rdkafka::Message::partition(it) == 1 && header_field(it, 20..24) == [0; 4]);
    let first = rdkafka::Message::offset(&misplaced.unwrap());
    expect_only(&status, Reason::WrongPartition, &[(1, 10, &format!("{first}-{}", first + 9))]);
    assert_eq!(status.records().lost, 0);
}

fn an_unacknowledged_write_may_be_there_but_not_be_read_and_then_vanish() {
    let lie = |call: &mut relay::Call, request: ProduceRequest| {
        let mut response = call.ask(&request)?;
        response.responses[0].partition_responses[0].error_code = ResponseError::RequestTimedOut.code();
        Ok(response)
    };
    let spec = format!("{LOAD}, thresholds: {{maxUnacknowledged: 10}}");
    let legal = with_first_produce(&spec, lie, 0);
    assert_eq!(
        (legal.expect(Reason::Verified, "10 unacknowledged").records().unknown, legal.records().verified),
        (10, 190)
    );
    expect_only(&with_first_produce(&spec, lie, 10), Reason::VanishedRecords, &[(0, 10, "0-9")]);
}

fn a_forged_record_of_the_run_is_a_phantom() {
    let kafka = Kafka::shared();
    let (topic, forged) = (kafka.plain_topic(1, &[]), Arc::new(OnceLock::new()));
    // The last write waits for the forgery, so that the audit is sure to meet it.
    let wait = forged.clone();
    let relay = relay::start(move |call| {
        call.answer(|call, request: ProduceRequest| call.ask(&request).inspect(|_| _ = wait.wait()))
    });
    let run = cli::start(&format!("{relay}, topic: {{name: {topic}}}, load: {{records: 1}}"));
    until("the record", || kafka.ends(&topic) == [1]);
    let genuine = &kafka.read(&topic)[0];
    let run_id = u64::from_le_bytes(header_field(genuine, 4..12).try_into().unwrap());
    let author =
        RunIdentity { run: run_id, incarnation: u32::from_le_bytes(header_field(genuine, 12..16).try_into().unwrap()) };
    let value = author
        .bare(&[], Header { stream: Stream { writer_id: WriterId::of(0), partition: 0 }, sequence: 77, due_us: 0 });
    let producer: BaseProducer = kafka.config().create().unwrap();
    producer.send(BaseRecord::<(), _>::to(&topic).payload(&value)).unwrap();
    producer.flush(LONG_WAIT).unwrap();
    forged.set(()).unwrap();
    expect_only(&run.finished(), Reason::PhantomRecords, &[(0, 1, "1")]);
}

#[test]
fn what_only_the_native_client_finds_is_no_verdict_on_kafka() {
    let run = |edit: fn(i32, &mut Vec<Record>)| {
        // librdkafka fetches with a newer version.
        let relay = relay::start(move |call| {
            (call.client() == "kafkatest" && call.version() == 12).then(|| call.edit_records(edit))?
        });
        cli::run(&format!("{relay}, client: Native, {LOAD}"))
    };
    run(|_, records| records.retain(|it| it.offset != 7)).expect(Reason::AuditIncomplete, "two reads disagree");
    run(|_, records| records[0].value.as_mut().unwrap()[99] ^= 1).expect(Reason::AuditIncomplete, "two reads disagree");
}

const TRANSACTIONS: &str = "topic: {partitions: 1}, load: {records: 40, recordSize: 100, rate: unlimited}";

#[test]
fn unmasked_aborted_records_are_aborted_reads() {
    let unmask = || {
        relay::start(|call| {
            call.answer(|call, request: FetchRequest| {
                let mut response = call.ask(&request)?;
                response
                    .responses
                    .iter_mut()
                    .flat_map(|topic| &mut topic.partitions)
                    .for_each(|it| it.aborted_transactions = None);
                Ok(response)
            })
        })
    };
    let status = cli::run(&format!(
        "{}, {TRANSACTIONS}, producer: {{transactions: {{records: 10, abortPercent: 50}}}}",
        unmask()
    ));
    expect_only(&status, Reason::AbortedRead, &[(0, 20, "11-20, 33-42")]);
    // From a processor they are copies of what it then does again.
    let status = cli::run(&format!(
        "{}, {TRANSACTIONS}, producer: {{transactions: {{records: 10, abortPercent: 25, exactlyOnce: true}}}}",
        unmask()
    ));
    expect_only(&status, Reason::Duplicates, &[(0, 10, "44-53")]);
}

#[test]
fn records_served_before_their_commit_are_uncommitted_reads() {
    let has_read_all = AtomicBool::new(false);
    let relay = relay::start(move |call| {
        let fetch = call.answer(|call, request: FetchRequest| call.ask(&request.with_isolation_level(0)));
        // The group commits an offset only once its own thread has checked the records below it.
        let note_commit = |call: &mut relay::Call, request: OffsetCommitRequest| {
            let mut partitions = request.topics.iter().flat_map(|topic| &topic.partitions);
            has_read_all.fetch_or(partitions.any(|partition| partition.committed_offset >= 40), Relaxed);
            call.ask(&request)
        };
        let await_read = || until("the group to read the open transaction", || has_read_all.load(Relaxed));
        fetch.or_else(|| call.answer(note_commit)).or_else(|| call.after_writing(40, await_read))
    });
    let status = cli::run(&format!(
        "{relay}, {TRANSACTIONS}, producer: {{config: {{linger.ms: 500}}, transactions: {{records: 40}}}}"
    ));
    expect_only(&status, Reason::UncommittedRead, &[(0, 40, "0-39")]);
}

#[test]
fn a_transaction_in_doubt_may_be_there_whole_but_not_in_part() {
    let run = |hidden: std::ops::Range<i64>| {
        let told = AtomicBool::new(false);
        let relay = relay::start(move |call| {
            let commit = call.answer(|call, request: EndTxnRequest| {
                let response = call.ask(&request)?;
                let lies = response.error_code == 0 && !told.swap(true, Relaxed);
                Ok(if lies { response.with_error_code(ResponseError::ProducerFenced.code()) } else { response })
            });
            commit.or_else(|| call.edit_records(|_, records| records.retain(|it| !hidden.contains(&it.offset))))
        });
        cli::run(&format!(
            "{relay}, {TRANSACTIONS}, producer: {{transactions: {{records: 10}}}}, thresholds: {{maxUnacknowledged: 10}}"
        ))
    };
    for hidden in [0..0, 0..10] {
        let legal = run(hidden);
        let transactions = legal.expect(Reason::Verified, "").figures.transactions.unwrap();
        assert_eq!((transactions.committed, transactions.unknown, legal.records().unknown), (3, 1, 10));
    }
    expect_only(&run(6..10), Reason::TornTransaction, &[(0, 4, "6-9")]);
}

#[test]
fn an_input_that_is_missing_from_a_processors_output_is_data_loss() {
    // The input ends at 39. With a commit marker after every ten, this is the output's last record.
    let relay =
        relay::start(|call| call.edit_records(|_, records| records.retain(|it| it.offset != 42 || is_marker(it))));
    let status =
        cli::run(&format!("{relay}, {TRANSACTIONS}, producer: {{transactions: {{records: 10, exactlyOnce: true}}}}"));
    assert_eq!((status.expect(Reason::DataLoss, "").records().lost, status.records().verified), (1, 39));
}

on_both_clients!(
    a_relay_that_tells_the_truth_changes_nothing,
    a_hidden_first_record_last_record_and_whole_partition_are_data_loss,
    a_record_that_only_the_audit_misses_is_data_loss_and_one_that_only_the_live_read_misses_is_skipped,
    damage_to_a_body_a_header_or_a_whole_record_is_corruption_and_not_loss,
    swapped_records_are_reordering,
    a_record_delivered_twice_at_one_offset_is_a_read_that_went_back,
    a_repeated_batch_is_duplicates_and_not_reordering,
    an_acknowledgement_with_another_offset_is_inconsistent,
    a_batch_that_is_sent_to_another_partition_is_there_and_not_lost,
    an_unacknowledged_write_may_be_there_but_not_be_read_and_then_vanish,
    a_forged_record_of_the_run_is_a_phantom,
);
