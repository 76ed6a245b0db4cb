//! Group and transaction coordinators that break their promises, as a relay plays them.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use kafka_protocol::{
    ResponseError,
    messages::{
        DescribeProducersRequest, EndTxnRequest, InitProducerIdRequest, InitProducerIdResponse, ListOffsetsRequest,
        OffsetCommitRequest, TxnOffsetCommitRequest,
    },
};
use kafkatest::api::{Reason, Verdict};

use crate::support::{Expect, cli, relay};

const SMALL: &str = "topic: {partitions: 1, replicationFactor: 1}, load: {records: 30, rate: unlimited}";

#[test]
fn a_group_must_hold_the_offset_that_it_committed() {
    const NO_OFFSET: i64 = -1;
    let run = |store: fn(i64) -> i64| {
        let relay = relay::start(move |call| {
            call.answer(|call, mut request: OffsetCommitRequest| {
                for partition in request.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
                    partition.committed_offset = store(partition.committed_offset);
                }
                call.ask(&request)
            })
        });
        cli::run(&format!("{relay}, client: Librdkafka, {SMALL}"))
    };
    run(|offset| offset).expect_pass(30);
    run(|_| 1).expect(Reason::CommittedOffsetWrong, "offset 1 after a confirmed commit of 30");
    run(|offset| offset + 100).expect(Reason::CommittedOffsetWrong, "offset 130");
    run(|_| NO_OFFSET).expect(Reason::CommittedOffsetWrong, "no offset");
}

#[test]
fn an_exactly_once_processors_group_must_hold_the_offset_of_its_last_transaction() {
    let relay = relay::start(|call| {
        call.answer(|call, mut request: TxnOffsetCommitRequest| {
            for partition in request.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
                partition.committed_offset -= 1;
            }
            call.ask(&request)
        })
    });
    let status = cli::run(&format!("{relay}, {SMALL}, producer: {{transactions: {{records: 10, exactlyOnce: true}}}}"));
    assert_eq!(status.expect(Reason::CommittedOffsetWrong, "offset 29").records().verified, 30);
}

/// A rival takes the transactional id just before the last commit.
const CONFLICT: &str =
    "producer: {transactions: {records: 10}}, faults: {once: [{fault: Conflict, operation: commit, occurrence: 3}]}";

#[test]
fn a_coordinator_that_does_not_fence_fails() {
    let (first, has_met_rival) = (OnceLock::<InitProducerIdResponse>::new(), AtomicBool::new(false));
    let relay = relay::start(move |call| {
        call.answer(|call, request: InitProducerIdRequest| {
            let is_transactional = request.transactional_id.is_some();
            // The rival gets the next epoch, and the coordinator never hears of it.
            if let Some(first) = first.get().filter(|_| is_transactional && !has_met_rival.swap(true, Relaxed)) {
                return Ok(first.clone().with_producer_epoch(first.producer_epoch + 1));
            }
            let response = call.ask(&request)?;
            if is_transactional && response.error_code == 0 {
                first.get_or_init(|| response.clone());
            }
            Ok(response)
        })
    });
    cli::run(&format!("{relay}, {SMALL}, {CONFLICT}")).expect(Reason::NotFenced, "");
}

#[test]
fn a_coordinator_that_fences_and_still_confirms_the_commit_fails() {
    let refusals = [ResponseError::ProducerFenced, ResponseError::InvalidProducerEpoch].map(|error| error.code());
    let relay = relay::start(move |call| {
        call.answer(|call, request: EndTxnRequest| {
            let response = call.ask(&request)?;
            Ok(if refusals.contains(&response.error_code) { response.with_error_code(0) } else { response })
        })
    });
    let status = cli::run(&format!("{relay}, {SMALL}, {CONFLICT}"));
    status.violation(Reason::NotFenced);
    assert_eq!(status.verdict, Some(Verdict::Failed));
}

#[test]
fn a_partition_that_holds_an_ended_transaction_open_fails_without_a_long_wait() {
    /// Two transactions of ten records, each with its commit marker, come before the last.
    const OPEN_AT: i64 = 22;
    let relay = relay::start(|call| {
        let stable_offset = |call: &mut relay::Call, request: ListOffsetsRequest| {
            let mut response = call.ask(&request)?;
            let partitions = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
            for partition in partitions.filter(|_| request.isolation_level == 1) {
                partition.offset = partition.offset.min(OPEN_AT);
            }
            Ok(response)
        };
        let open_transactions = |call: &mut relay::Call, request: DescribeProducersRequest| {
            let mut response = call.ask(&request)?;
            let producers = &mut response.topics[0].partitions[0].active_producers;
            // Only the transactional producer has had a coordinator.
            for producer in producers.iter_mut().filter(|producer| producer.coordinator_epoch >= 0) {
                producer.current_txn_start_offset = OPEN_AT;
            }
            Ok(response)
        };
        let stable_records = |call: &mut relay::Call| {
            call.edit_partitions(|partition| {
                let batches = relay::whole_batches(partition.records.take().unwrap_or_default());
                let stable = batches.filter(|batch| relay::batch_offsets(batch).start < OPEN_AT);
                partition.records = Some(stable.flatten().collect());
                partition.last_stable_offset = partition.last_stable_offset.min(OPEN_AT);
                // As a broker does, it lets a fetch with nothing to return wait, or the clients would spin.
                thread::sleep(Duration::from_millis(20));
            })
        };
        call.answer(stable_offset).or_else(|| call.answer(open_transactions)).or_else(|| stable_records(call))
    });
    let mut run = cli::start(&format!("{relay}, {SMALL}, producer: {{transactions: {{records: 10}}}}"));
    run.await_log("Producing");
    let (began, status) = (Instant::now(), run.finished());
    let violation = status.expect(Reason::HangingTransaction, "").violation(Reason::HangingTransaction);
    assert_eq!((violation.partition, violation.offsets.as_deref()), (Some(0), Some("22")));
    assert_eq!(status.records().lost, 0);
    assert!(began.elapsed() < Duration::from_secs(100), "it waited as it does for a stranger's transaction");
}
