//! Services that speak Kafka's protocol and differ from Apache Kafka. The relay imitates each difference.

use std::{
    collections::BTreeMap,
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use kafka_protocol::messages::{ApiVersionsRequest, MetadataRequest};
use kafkatest::api::Reason;
use rustix::process::Signal;

use crate::support::{BRIEF, ENDLESS, Expect, cli, on_both_clients, relay, until};

fn a_service_needs_no_cluster_id_and_no_list_of_replicas() {
    let cluster = relay::start(|call| {
        call.edit_metadata(|metadata| {
            metadata.cluster_id = None;
            for partition in metadata.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
                partition.replica_nodes.clear();
                partition.isr_nodes.clear();
            }
        })
    });
    let status = cli::run(&format!("{cluster}, {BRIEF}, topic: {{replicationFactor: 3}}"));
    assert!(status.expect_pass(600).figures.not_ruled_out.as_ref().unwrap().contains("lists no replicas"));
    assert_eq!(status.figures.replication.unwrap().replicas_read, 1);
}

/// Any other ApiVersions request is the first on a new connection.
fn is_version_lookup(request: &ApiVersionsRequest) -> bool {
    &*request.client_software_name == "kafkatest"
}

fn a_run_keeps_to_the_four_new_connections_a_second_of_a_small_msk_broker() {
    let accepted = Mutex::new(BTreeMap::<_, Vec<Instant>>::new());
    let cluster = relay::start(move |call| {
        call.answer(|call, request: ApiVersionsRequest| {
            if is_version_lookup(&request) {
                return call.ask(&request);
            }
            let mut accepted = accepted.lock().unwrap();
            let recent = accepted.entry(call.broker_id()).or_default();
            recent.retain(|at| at.elapsed() < Duration::from_secs(1));
            if recent.len() >= 4 {
                return Err(io::ErrorKind::ConnectionReset.into());
            }
            recent.push(Instant::now());
            drop(accepted);
            call.ask(&request)
        })
    });
    cli::run(&format!("{cluster}, {BRIEF}, consumer: {{count: 3}}")).expect_pass(600);
}

on_both_clients!(
    a_service_needs_no_cluster_id_and_no_list_of_replicas,
    a_run_keeps_to_the_four_new_connections_a_second_of_a_small_msk_broker
);

#[test]
fn the_native_client_looks_up_leaders_on_connections_that_it_has() {
    let counts = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let [connections, lookups] = &*counts;
    let counted = counts.clone();
    let cluster = relay::start(move |call| {
        let count_connection = |call: &mut relay::Call, request: ApiVersionsRequest| {
            counted[0].fetch_add(usize::from(!is_version_lookup(&request)), Relaxed);
            call.ask(&request)
        };
        call.answer(count_connection).or_else(|| {
            // A partition that is not listed makes the client look again five times a second.
            let is_lookup = call.request::<MetadataRequest>().is_some_and(|it| !it.include_topic_authorized_operations);
            call.edit_metadata(|metadata| {
                if is_lookup
                    && let Some(topic) = metadata.topics.first_mut()
                    && let Some(first) = topic.partitions.first()
                {
                    let leaderless = first.clone().with_partition_index(1).with_leader_id((-1).into());
                    topic.partitions.push(leaderless);
                    counted[1].fetch_add(1, Relaxed);
                }
            })
        })
    });
    let run = cli::start(&format!(
        "{cluster}, {ENDLESS}, client: Native, topic: {{partitions: 1}}, consumer: {{assign: true}}"
    ));
    until("the first lookups", || lookups.load(Relaxed) >= 20);
    let before = connections.load(Relaxed);
    until("more lookups", || lookups.load(Relaxed) >= 50);
    let opened = connections.load(Relaxed) - before;
    assert!(opened < 15, "{opened} connections for 30 lookups");
    run.signal(Signal::INT);
    run.finished().expect(Reason::Interrupted, "");
}

#[test]
fn the_native_client_reads_a_leader_that_redirects_consumers_or_has_no_stable_offset() {
    let cluster = relay::start(|call| {
        let may_redirect = call.version() >= 11;
        call.edit_partitions(|partition| {
            partition.last_stable_offset = -1;
            if may_redirect {
                partition.records = Some(Default::default());
                partition.preferred_read_replica = 99.into();
            }
        })
    });
    let topic = "topic: {partitions: 1, replicationFactor: 1}";
    cli::run(&format!("{cluster}, {BRIEF}, {topic}, client: Native, consumer: {{assign: true}}")).expect_pass(600);
}
