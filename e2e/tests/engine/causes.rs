//! A run that cannot work says why: in the broker's own words, or else with what it has found out. So does `check`.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use kafka_protocol::{
    ResponseError,
    messages::{
        ApiVersionsRequest, DeleteTopicsRequest, DeleteTopicsResponse, DescribeConfigsRequest, FindCoordinatorRequest,
        FindCoordinatorResponse, InitProducerIdRequest, InitProducerIdResponse, JoinGroupRequest, MetadataResponse,
        ProduceRequest, delete_topics_response::DeletableTopicResult, find_coordinator_response::Coordinator,
        produce_response::BatchIndexAndErrorMessage,
    },
};
use kafkatest::api::Reason;

use crate::support::{
    BRIEF, Expect, cli,
    concurrency::map_bounded,
    kafka::Kafka,
    on_both_clients,
    relay::{self, Call},
    until,
};

const BROKER_RESOURCE: i8 = 4;

/// Both `run` and `check` give this reason and these words, and the run leaves nothing.
fn expect_cause(spec: &str, reason: Reason, words: &str) {
    map_bounded(2, &[true, false], |&is_run| {
        if is_run {
            let status = cli::run(spec);
            Kafka::shared().expect_nothing_left(status.expect(reason, words));
        } else {
            let printed = cli::check(spec);
            assert!(printed.contains(&format!("({reason})")) && printed.contains(words), "{printed}");
        }
    });
}

/// Answers as a cluster whose internal topics are to have five replicas.
fn without_coordinators(call: &mut Call) -> Option<io::Result<bytes::Bytes>> {
    let not_available = ResponseError::CoordinatorNotAvailable.code();
    let find = |call: &mut Call, request: FindCoordinatorRequest| {
        let found = |key| Coordinator::default().with_key(key).with_error_code(not_available);
        let response = FindCoordinatorResponse::default();
        Ok(match call.version() {
            ..4 => response.with_error_code(not_available),
            _ => response.with_coordinators(request.coordinator_keys.into_iter().map(found).collect()),
        })
    };
    let describe = |call: &mut Call, request: DescribeConfigsRequest| {
        let mut response = call.ask(&request)?;
        let settings = response.results.iter_mut().flat_map(|result| &mut result.configs);
        settings.filter(|it| it.name.ends_with(".replication.factor")).for_each(|it| it.value = Some("5".into()));
        Ok(response)
    };
    call.answer(find).or_else(|| call.answer(describe)).or_else(|| {
        call.edit_metadata(|metadata| {
            for topic in metadata.topics.iter_mut().filter(|topic| topic.name.as_ref().unwrap().starts_with("__")) {
                topic.error_code = ResponseError::UnknownTopicOrPartition.code();
                topic.partitions.clear();
            }
        })
    })
}

#[test]
fn a_missing_coordinator_is_traced_to_the_setting_that_causes_it() {
    let cluster = relay::start(without_coordinators);
    let groups = (Reason::GroupsUnavailable, "offsets.topic.replication.factor is 5 and the cluster has 3 brokers");
    let transactions = (Reason::TransactionsUnavailable, "transaction.state.log.replication.factor is 5");
    let cases = [
        ("consumer: {}", groups),
        ("consumer: {group: named}", groups),
        ("consumer: {assign: true}, producer: {transactions: {}}", transactions),
    ];
    map_bounded(3, &cases, |(spec, (reason, words))| {
        expect_cause(&format!("{cluster}, {BRIEF}, {spec}"), *reason, words)
    });
}

#[test]
fn advertised_addresses_that_lead_to_the_wrong_broker_are_named() {
    fn share(metadata: &mut MetadataResponse) {
        let first = metadata.brokers.iter().min_by_key(|broker| broker.node_id).unwrap().port;
        metadata.brokers.iter_mut().for_each(|broker| broker.port = first);
    }
    fn swap(metadata: &mut MetadataResponse) {
        metadata.brokers.sort_by_key(|broker| broker.node_id);
        let [first, second, _] = &mut metadata.brokers[..] else { unreachable!() };
        std::mem::swap(&mut first.port, &mut second.port);
    }
    type Edit = fn(&mut MetadataResponse);
    let cases: [(Edit, bool, &str); 4] = [
        (share, true, "which leads to broker 1"),
        (swap, true, "which leads to broker"),
        (share, false, "and so does broker"),
        (swap, false, "which leads to broker"),
    ];
    map_bounded(4, &cases, |&(edit, may_describe_brokers, words)| {
        let cluster = relay::start(move |call| {
            let describe = |call: &mut Call, request: DescribeConfigsRequest| {
                let mut response = call.ask(&request)?;
                if !may_describe_brokers && request.resources[0].resource_type == BROKER_RESOURCE {
                    response.results[0].error_code = ResponseError::ClusterAuthorizationFailed.code();
                    response.results[0].error_message = None;
                }
                Ok(response)
            };
            call.answer(describe).or_else(|| call.edit_metadata(edit))
        });
        expect_cause(&format!("{cluster}, {BRIEF}"), Reason::AdvertisedListenerUnreachable, words);
    });
}

#[test]
fn a_broker_that_drops_connections_is_named() {
    let cluster = relay::start(|call| {
        let is_dropped = call.broker_id() == Some(2) && call.request::<ApiVersionsRequest>().is_some();
        is_dropped.then(|| Err(io::ErrorKind::ConnectionReset.into()))
    });
    expect_cause(&format!("{cluster}, {BRIEF}"), Reason::ConnectionsDropped, "broker 2 at");
}

fn a_rejected_write_has_the_brokers_words() {
    let cluster = relay::start(|call| {
        call.answer(|_, request: ProduceRequest| {
            let mut response = relay::refusal(&request, ResponseError::InvalidRecord);
            let error =
                BatchIndexAndErrorMessage::default().with_batch_index_error_message(Some("no schema id".into()));
            response.responses[0].partition_responses.iter_mut().for_each(|it| it.record_errors = vec![error.clone()]);
            Ok(response)
        })
    });
    expect_cause(&format!("{cluster}, {BRIEF}"), Reason::RecordsRejected, "no schema id");
}

on_both_clients!(a_rejected_write_has_the_brokers_words);

#[test]
fn check_finds_a_denied_producer_id_and_a_topic_below_its_min_isr() {
    let denial = InitProducerIdResponse::default().with_error_code(ResponseError::ClusterAuthorizationFailed.code());
    let cluster = relay::start(move |call| call.answer(|_, _: InitProducerIdRequest| Ok(denial.clone())));
    let printed = cli::check(&format!("{cluster}, client: Native"));
    assert!(printed.contains("(AccessDenied)") && printed.contains("Cluster authorization failed"), "{printed}");

    let cluster = relay::start(|call| {
        call.edit_metadata(|metadata| {
            for partition in metadata.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
                partition.isr_nodes = vec![partition.leader_id];
            }
        })
    });
    let printed = cli::check(&format!("{cluster}, topic: {{config: {{min.insync.replicas: 4}}}}"));
    assert!(printed.contains("(Unavailable)") && printed.contains("below min.insync.replicas=3"), "{printed}");
}

#[test]
fn check_finds_specs_that_cannot_pass() {
    let large = |compressibility| {
        let load = format!("load: {{records: 5, recordSize: 2Mi, compressibility: {compressibility}}}");
        cli::check(&format!("{load}, producer: {{config: {{compression.type: lz4}}}}"))
    };
    assert!(large(0.0).contains("(RecordsRejected)") && large(0.9).starts_with("cli: ready"));
    assert!(cli::check("producer: {config: {acks: 0}}").contains("(NothingAcknowledged)"));
}

#[test]
fn a_group_that_is_slow_to_form_is_not_blamed_on_a_min_isr_that_kafka_lowers() {
    let min_isr_reads = Arc::new(AtomicUsize::new(0));
    let reads = min_isr_reads.clone();
    let cluster = relay::start(move |call| {
        // The group forms only once the run has looked for a cause often enough to give up.
        if call.request::<JoinGroupRequest>().is_some() {
            until("three checks", || reads.load(Relaxed) >= 3);
        }
        call.answer(|call, request: DescribeConfigsRequest| {
            let mut response = call.ask(&request)?;
            if request.resources[0].resource_name.as_str() == "__consumer_offsets" {
                let settings = response.results[0].configs.iter_mut();
                settings
                    .filter(|it| it.name.as_str() == "min.insync.replicas")
                    .for_each(|it| it.value = Some("4".into()));
                reads.fetch_add(1, Relaxed);
            }
            Ok(response)
        })
    });
    cli::run(&format!("{cluster}, {BRIEF}")).expect_pass(600);
    assert!(min_isr_reads.load(Relaxed) >= 3);
}

#[test]
fn a_refused_clean_up_has_the_brokers_words_and_blames_no_acl() {
    let cluster = relay::start(|call| {
        call.answer(|_, request: DeleteTopicsRequest| {
            let refusal = DeletableTopicResult::default()
                .with_name(request.topic_names.first().cloned())
                .with_error_code(ResponseError::TopicDeletionDisabled.code());
            Ok(DeleteTopicsResponse::default().with_responses(vec![refusal]))
        })
    });
    let status = cli::run(&format!("{cluster}, {BRIEF}"));
    status.expect(Reason::Verified, "could not clean up: Broker: Topic deletion is disabled");
    assert_eq!(status.leftovers[0].error.as_deref(), Some("Broker: Topic deletion is disabled"));
}
