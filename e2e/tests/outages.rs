//! Real brokers that freeze, die and lose data.

use std::collections::BTreeSet;

use futures::executor::block_on;
use kafkatest::api::{Reason, Status};
use rdkafka::{
    Message,
    admin::{AdminOptions, NewTopic, TopicReplication},
};

use crate::support::{
    ENDLESS, Expect,
    brokers::Brokers,
    cli,
    kafka::{Kafka, header_field},
    lab_host, on_both_clients,
    space::Space,
    until,
};

const LED_BY_1: &[&[i32]] = &[&[1, 2, 3]];

/// Freezes both followers, and returns once the leader has records that no fetch of theirs can have carried.
fn hold_followers_back(brokers: &mut Brokers, topic: &str) {
    until("the first records", || brokers.log_bytes(2, topic) > 100_000);
    brokers.freeze(&[2, 3]);
    let frozen_at = brokers.log_bytes(1, topic);
    until("the leader to run ahead", || brokers.log_bytes(1, topic) > frozen_at + (3 << 20));
}

/// Loses records under a run with this producer, and checks the verdict against an independent read.
fn lose_records(producer: &str) -> Status {
    let mut brokers = Brokers::take();
    // Unclean, so that the loss does not depend on whether the followers were fenced first.
    let topic = brokers.kafka.topic(LED_BY_1, &[("unclean.leader.election.enable", "true")]);
    let spec =
        format!("{}, topic: {{name: {topic}}}, load: {{records: 24000, rate: 2000}}, {producer}", brokers.cluster());
    let space = lab_host().map(|_| Space::new(""));
    let test = space.as_ref().map(|space| space.apply("loss", &spec));
    let run = test.is_none().then(|| cli::start(&spec));

    hold_followers_back(&mut brokers, &topic);
    brokers.kill(&[1]);
    brokers.thaw();
    let status = test.map_or_else(|| run.unwrap().finished(), |test| test.finished());

    let log = brokers.kafka.read(&topic);
    let survivors: BTreeSet<_> = log
        .iter()
        .filter(|record| record.payload().unwrap().len() == 1024)
        .map(|record| header_field(record, 16..32))
        .collect();
    let records = status.records();
    assert_eq!((records.acked, records.lost), (24_000, 24_000 - survivors.len() as u64), "{:?}", status.message);
    status
}

fn real_loss_is_data_loss_with_the_count_of_an_independent_read() {
    let status = lose_records("producer: {config: {acks: 1}}");
    status.expect(Reason::DataLoss, "acks=1");
    let violation = &status.figures.violations[0];
    assert_eq!(
        (violation.count, violation.partition, violation.broker),
        (Some(status.records().lost), Some(0), Some(1))
    );
    assert!(violation.offsets.is_some() && status.records().lost > 1_000);
}

fn records_above_the_high_watermark_are_not_lost() {
    let mut brokers = Brokers::take();
    for (timeout, thaw) in [("2m", true), ("25s", false)] {
        let topic = brokers.kafka.topic(LED_BY_1, &[("min.insync.replicas", "2")]);
        let load = "load: {records: 16000, rate: 2000}, producer: {config: {acks: 1}}";
        let mut run =
            cli::start(&format!("{}, topic: {{name: {topic}}}, {load}, timeout: {timeout}", brokers.cluster()));
        hold_followers_back(&mut brokers, &topic);
        if thaw {
            run.await_log("writing markers");
            brokers.heal();
            run.finished().expect_pass(16_000);
        } else {
            let status = run.finished();
            let records = status.expect(Reason::DeadlineExceeded, "").records();
            assert!(records.lost == 0 && records.verified < records.acked, "{records:?}");
        }
    }
}

fn a_topic_below_min_isr_is_unavailable_and_a_killed_leader_loses_nothing_at_acks_all() {
    let mut brokers = Brokers::take();
    let (safe, strict) =
        [("2"), ("3")].map(|least| brokers.kafka.topic(LED_BY_1, &[("min.insync.replicas", least)])).into();
    // The only address given is that of the broker that dies.
    let cluster = format!("cluster: {{bootstrapServers: '{}'}}", brokers.kafka.servers.split(',').next().unwrap());
    let run = cli::start(&format!("{cluster}, topic: {{name: {safe}}}, load: {{records: 16000, rate: 2000}}"));
    until("the first records", || brokers.log_bytes(1, &safe) > 100_000);
    brokers.kill(&[1]);
    let status = run.finished();
    assert!(status.expect_pass(16_000).figures.latency.unwrap().longest_stall_ms.unwrap() > 1_000.0);

    brokers.await_in_sync(&strict, 2);
    let impatient = "producer: {config: {delivery.timeout.ms: 2000}}";
    let status = cli::run(&format!("{}, topic: {{name: {strict}}}, {impatient}, {ENDLESS}", brokers.cluster()));
    let records = status.expect(Reason::Unavailable, "below min.insync.replicas=3").records();
    assert!(records.unknown == records.sent && records.lost == 0);
}

fn brokers_that_are_gone_before_the_audit_leave_it_inconclusive() {
    let mut brokers = Brokers::take();
    for kill in [false, true] {
        brokers.heal();
        let load = "load: {rate: 500, duration: 10s}, producer: {config: {delivery.timeout.ms: 2000}}, timeout: 20s";
        let topic = brokers.kafka.topic(LED_BY_1, &[]);
        let run = cli::start(&format!("{}, topic: {{name: {topic}}}, {load}", brokers.cluster()));
        until("the first records", || brokers.log_bytes(1, &topic) > 100_000);
        if kill {
            brokers.kill(&[1, 2, 3])
        } else {
            brokers.freeze(&[1, 2, 3])
        }
        let status = run.finished();
        let records = status.expect(Reason::AuditIncomplete, &brokers.kafka.servers).records();
        assert!(records.acked > 0 && records.lost == 0);
        assert_eq!(status.leftovers.len(), status.run.unwrap().groups().count());
    }
}

#[test]
fn brokers_that_are_unreachable_from_the_start_are_named() {
    // It takes connections and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let addresses = ["127.0.0.1:1".to_owned(), silent.local_addr().unwrap().to_string()];
    let runs = addresses.each_ref().map(|address| cli::start(&format!("cluster: {{bootstrapServers: '{address}'}}")));
    for (run, address) in runs.into_iter().zip(&addresses) {
        assert_eq!(run.finished().expect(Reason::Unreachable, address).leftovers, []);
    }
}

fn a_topic_that_is_deleted_or_replaced_mid_run_is_inconclusive() {
    let kafka = Kafka::shared();
    for replace in [false, true] {
        let topic = kafka.plain_topic(1, &[]);
        let run = cli::start(&format!("topic: {{name: {topic}}}, load: {{rate: 200, duration: 8s}}"));
        until("the first records", || kafka.ends(&topic)[0] > 0);
        block_on(kafka.admin().delete_topics(&[&topic], &AdminOptions::new())).unwrap().remove(0).unwrap();
        if replace {
            kafka.create(NewTopic::new(&topic, 1, TopicReplication::Fixed(1)));
        }
        assert_eq!(run.finished().expect(Reason::TopicChanged, "deleted").records().lost, 0);
    }
}

fn retention_that_overtakes_the_audit_is_inconclusive() {
    let retention = "retention.ms: 500, segment.ms: 500, file.delete.delay.ms: 0";
    let status =
        cli::run(&format!("topic: {{partitions: 1, config: {{{retention}}}}}, load: {{rate: 200, duration: 8s}}"));
    let records = status.expect(Reason::RecordsExpired, "retention").records();
    assert_eq!((records.lost, records.expired + records.verified), (0, 1_600));
}

#[test]
fn an_exactly_once_run_whose_cluster_dies_can_still_be_stopped() {
    let mut brokers = Brokers::take();
    let spec = "load: {rate: 500, duration: 10m}, producer: {transactions: {records: 5, exactlyOnce: true}}";
    let mut runs = [(); 4].map(|()| cli::start(&format!("{}, {spec}", brokers.cluster())));
    runs.iter_mut().for_each(|run| run.await_log("Producing"));
    until("the processors to commit", || {
        brokers.kafka.groups().iter().filter(|group| group.contains("-input-")).count() >= 4
    });
    brokers.kill(&[1, 2, 3]);
    runs.iter().for_each(|run| run.signal(rustix::process::Signal::INT));
    runs.into_iter().for_each(|run| _ = run.finished().expect(Reason::Interrupted, ""));
}

on_both_clients!(
    real_loss_is_data_loss_with_the_count_of_an_independent_read,
    records_above_the_high_watermark_are_not_lost,
    a_topic_below_min_isr_is_unavailable_and_a_killed_leader_loses_nothing_at_acks_all,
    brokers_that_are_gone_before_the_audit_leave_it_inconclusive,
    a_topic_that_is_deleted_or_replaced_mid_run_is_inconclusive,
    retention_that_overtakes_the_audit_is_inconclusive,
);
