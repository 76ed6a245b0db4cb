//! Clusters with a broker that is dead, out of sync or frozen.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kafka_protocol::messages::MetadataResponse;
use kafkatest::api::{Reason, Status};

use crate::support::{
    BRIEF, Expect,
    brokers::Brokers,
    cli::{self, CliRun},
    concurrency::heavy,
    kafka::Kafka,
    on_both_clients, relay, until, with_enough_time,
};

fn drop_3_from_every_isr(metadata: &mut MetadataResponse) {
    for partition in metadata.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
        partition.isr_nodes.retain(|broker| broker.0 != 3);
    }
}

fn drop_3_from_the_cluster(metadata: &mut MetadataResponse) {
    drop_3_from_every_isr(metadata);
    metadata.brokers.retain(|broker| broker.node_id.0 != 3);
}

/// Each of these runs waits two minutes, so they wait together. A relay hides the broker, which keeps the private
/// Kafka free for other tests meanwhile.
#[test]
fn a_broker_that_stays_down_before_the_load_or_after_the_audit_fails_the_run() {
    let start = |degrade: fn(&mut MetadataResponse), after_records: i64| {
        let (topic, is_down) = (Kafka::shared().topic(&[&[1, 2, 3]], &[]), AtomicBool::new(after_records == 0));
        let relay = relay::start(move |call| match is_down.load(Relaxed) {
            true => call.edit_metadata(degrade),
            false => call.after_writing(after_records, || is_down.store(true, Relaxed)),
        });
        cli::start(&format!("{relay}, topic: {{name: {topic}}}, consumer: {{assign: true}}, {BRIEF}"))
    };
    let runs = [
        start(drop_3_from_the_cluster, 0),
        start(drop_3_from_the_cluster, 300),
        start(drop_3_from_every_isr, 300),
        cli::start(&format!("{BRIEF}, thresholds: {{minBrokers: 99}}")),
    ];
    let [absent_before, absent_after, out_of_sync_after, too_few] = runs.map(CliRun::finished);
    assert_eq!(absent_before.expect(Reason::ClusterDegraded, "broker 3").records().sent, 0);
    assert_eq!(absent_after.expect(Reason::ClusterDegraded, "broker 3").records().verified, 600);
    assert_eq!(out_of_sync_after.expect(Reason::ClusterDegraded, "broker 3").records().verified, 600);
    too_few.expect(Reason::ClusterDegraded, "99");
}

#[test]
fn a_dead_broker_passes_if_it_is_allowed_or_comes_back_in_time() {
    let _permit = heavy();
    let mut brokers = Brokers::take();
    let topic = brokers.kafka.topic(&[&[1, 2, 3]], &[]);
    brokers.kill(&[3]);
    brokers.await_in_sync(&topic, 2);

    let allowed = format!("{}, {BRIEF}, thresholds: {{maxBrokersDown: 1, minBrokers: 2}}", brokers.cluster());
    cli::run(&allowed).expect_pass(600).expect(Reason::Verified, "broker 3");

    let mut waiting = cli::start(&format!("{}, topic: {{name: {topic}}}, {BRIEF}", brokers.cluster()));
    waiting.await_log("broker 3");
    brokers.heal();
    waiting.finished().expect_pass(600).expect(Reason::Verified, "on 3 replicas");
}

fn a_stall_is_charged_to_the_frozen_broker_and_not_to_its_successor() {
    /// Of 1 KiB each, in each of the three partitions.
    const RECORDS: u64 = 1_400;
    let _permit = heavy();
    let mut brokers = Brokers::take();
    let run = |seconds: u64| {
        let topic = brokers.kafka.topic(&[&[1, 2, 3], &[2, 3, 1], &[3, 1, 2]], &[]);
        let load = format!("load: {{records: {}, rate: {}}}", 3 * RECORDS, 3 * RECORDS / seconds);
        let run = cli::start(&format!(
            "{}, topic: {{name: {topic}}}, {load}, thresholds: {{maxStall: 2s}}",
            brokers.cluster()
        ));
        until("the first records", || brokers.log_bytes(1, &topic) > 0);
        brokers.freeze(&[2]);
        let was_early = brokers.log_bytes(1, &topic) < RECORDS / 4 * 1024;
        // It stays frozen well after it has been fenced and the other two have recovered.
        brokers.await_in_sync(&topic, 2);
        until("most of the load", || brokers.log_bytes(1, &topic) > RECORDS * 3 / 4 * 1024);
        brokers.heal();
        (run.finished(), was_early)
    };
    // On an overloaded machine the runner may really be short of CPU at this rate.
    let is_valid = |(status, was_early): &(Status, bool)| *was_early && status.reason != Some(Reason::GeneratorLimited);
    let (status, _) = with_enough_time([14, 70], run, is_valid);
    let violation = status.expect(Reason::StallTooLong, "broker 2").violation(Reason::StallTooLong);
    assert_eq!((violation.broker, status.figures.brokers[0].id), (Some(2), 2), "{:?}", status.figures.brokers);
}

on_both_clients!(a_stall_is_charged_to_the_frozen_broker_and_not_to_its_successor);
