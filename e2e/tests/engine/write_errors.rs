//! Errors that a broker answers a write with. Only those that are Kafka's failure may fail a run.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use kafka_protocol::{
    ResponseError,
    messages::{InitProducerIdRequest, InitProducerIdResponse, ProduceRequest},
};
use kafkatest::api::{Reason, Status};

use crate::support::{Expect, cli, on_both_clients, relay};

/// A run on one partition, whose first write gets this error.
fn with_first_write(error: ResponseError, spec: &str) -> Status {
    let is_past = AtomicBool::new(false);
    let relay = relay::start(move |call| {
        call.answer(|call, request: ProduceRequest| match is_past.swap(true, Relaxed) {
            true => call.ask(&request),
            false => Ok(relay::refusal(&request, error)),
        })
    });
    cli::run(&format!("{relay}, topic: {{partitions: 1}}, {spec}"))
}

fn a_denied_write_is_inconclusive_even_with_nothing_else_in_flight() {
    with_first_write(ResponseError::TopicAuthorizationFailed, "load: {records: 3, rate: 1}")
        .expect(Reason::AccessDenied, "Write");
}

fn a_leader_that_has_moved_costs_no_retry() {
    with_first_write(ResponseError::NotLeaderOrFollower, "load: {records: 1}, producer: {config: {retries: 0}}")
        .expect_pass(1);
}

fn a_denied_producer_id_is_inconclusive() {
    let denial = InitProducerIdResponse::default().with_error_code(ResponseError::ClusterAuthorizationFailed.code());
    let relay = relay::start(move |call| call.answer(|_, _: InitProducerIdRequest| Ok(denial.clone())));
    cli::run(&format!("{relay}, load: {{records: 10}}")).expect(Reason::AccessDenied, "Cluster authorization failed");
}

#[test]
fn duplicates_that_librdkafka_makes_under_a_new_epoch_are_not_kafkas() {
    let written = AtomicU32::new(0);
    let relay = relay::start(move |call| {
        call.answer(|call, request: ProduceRequest| {
            let answer = call.ask(&request)?;
            let is_second =
                answer.responses[0].partition_responses[0].error_code == 0 && written.fetch_add(1, Relaxed) == 1;
            Ok(if is_second { relay::refusal(&request, ResponseError::UnknownProducerId) } else { answer })
        })
    });
    let one_by_one = "batch.num.messages: 1, max.in.flight.requests.per.connection: 1";
    let status = cli::run(&format!(
        "{relay}, topic: {{partitions: 1}}, load: {{records: 3, rate: 1}}, producer: {{config: {{{one_by_one}}}}}"
    ));
    assert_eq!(status.expect(Reason::ClientResent, "unknown producer id").records().duplicated, 1);
}

on_both_clients!(
    a_denied_write_is_inconclusive_even_with_nothing_else_in_flight,
    a_leader_that_has_moved_costs_no_retry,
    a_denied_producer_id_is_inconclusive,
);
