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
    cli::{self, CliRun},
    kafka::{Kafka, header_field},
    lab_host, on_both_clients, relay,
    space::Space,
    until, with_enough_time,
};

const LED_BY_1: &[&[i32]] = &[&[1, 2, 3]];

/// Whether a load of so many records, of 1 KiB each, has some that have not reached broker 1 yet.
fn is_loading(brokers: &Brokers, topic: &str, records: u64) -> bool {
    brokers.log_bytes(1, topic) < records * 1024
}

/// Also returns if the run has ended without them.
fn await_first_records(brokers: &Brokers, topic: &str, mut run: Option<&mut CliRun>) {
    until("the first records", || {
        brokers.log_bytes(2, topic) > 100_000 || run.as_mut().is_some_and(|run| run.has_ended())
    });
}

/// Freezes both followers, and waits until the leader has records that no fetch of theirs can have carried. Returns
/// false if the load of so many records ended first.
fn hold_followers_back(brokers: &mut Brokers, topic: &str, records: u64, mut run: Option<&mut CliRun>) -> bool {
    await_first_records(brokers, topic, run.as_deref_mut());
    brokers.freeze(&[2, 3]);
    let frozen_at = brokers.log_bytes(1, topic);
    let is_ahead = || brokers.log_bytes(1, topic) > frozen_at + (3 << 20);
    until("the leader to run ahead", || {
        is_ahead() || !is_loading(brokers, topic, records) || run.as_mut().is_some_and(|run| run.has_ended())
    });
    is_ahead()
}

/// Loses records under a run with this producer, and checks the verdict against an independent read.
fn lose_records(producer: &str) -> Status {
    let mut brokers = Brokers::take();
    let lose = |seconds: u64| {
        brokers.heal();
        // Unclean, so that the loss does not depend on whether the followers were fenced first.
        let topic = brokers.kafka.topic(LED_BY_1, &[("unclean.leader.election.enable", "true")]);
        let load = format!("load: {{records: 24000, rate: {}}}", 24_000 / seconds);
        let space = lab_host().map(|_| Space::new(""));
        // A pod cannot reach this machine's loopback.
        let cluster = if space.is_some() { relay::start_to(&brokers.kafka, |_| None) } else { brokers.cluster() };
        let spec = format!("{cluster}, topic: {{name: {topic}}}, {load}, {producer}");
        let test = space.as_ref().map(|space| space.apply("loss", &spec));
        let mut run = test.is_none().then(|| cli::start(&spec));

        let was_ahead = hold_followers_back(&mut brokers, &topic, 24_000, run.as_mut());
        brokers.kill(&[1]);
        brokers.thaw();
        let was_in_time = was_ahead && is_loading(&brokers, &topic, 24_000);
        was_in_time.then(|| (test.map_or_else(|| run.unwrap().finished(), |test| test.finished()), topic))
    };
    let (status, topic) = with_enough_time([12, 60], lose, Option::is_some).expect("a kill during the load");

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
    let start_held_back = |brokers: &mut Brokers, seconds: u64, timeout: u64| {
        brokers.heal();
        let topic = brokers.kafka.topic(LED_BY_1, &[("min.insync.replicas", "2")]);
        let load = format!("load: {{records: 16000, rate: {}}}, producer: {{config: {{acks: 1}}}}", 16_000 / seconds);
        let mut run =
            cli::start(&format!("{}, topic: {{name: {topic}}}, {load}, timeout: {timeout}s", brokers.cluster()));
        hold_followers_back(brokers, &topic, 16_000, Some(&mut run)).then_some(run)
    };

    let held_back = with_enough_time([8, 32], |seconds| start_held_back(&mut brokers, seconds, 600), Option::is_some);
    let mut run = held_back.expect("a freeze during the load");
    run.await_log("writing markers");
    brokers.heal();
    run.finished().expect_pass(16_000);

    let time_out = |seconds| start_held_back(&mut brokers, seconds, 3 * seconds).map(CliRun::finished);
    let has_sent_all = |status: &Option<Status>| status.as_ref().is_some_and(|it| it.records().acked == 16_000);
    let status = with_enough_time([8, 32], time_out, has_sent_all).expect("a freeze during the load");
    let records = status.expect(Reason::DeadlineExceeded, "").records();
    assert!(records.lost == 0 && records.verified < records.acked, "{records:?}");
}

fn a_topic_below_min_isr_is_unavailable_and_a_killed_leader_loses_nothing_at_acks_all() {
    const ONE_DOWN: &str = "thresholds: {maxBrokersDown: 1}";
    let mut brokers = Brokers::take();
    let strict = brokers.kafka.topic(LED_BY_1, &[("min.insync.replicas", "3")]);
    // The only address given is that of the broker that dies.
    let cluster = format!("cluster: {{bootstrapServers: '{}'}}", brokers.kafka.servers.split(',').next().unwrap());
    let kill_leader = |seconds: u64| {
        brokers.heal();
        let safe = brokers.kafka.topic(LED_BY_1, &[("min.insync.replicas", "2")]);
        let load = format!("load: {{records: 16000, rate: {}}}", 16_000 / seconds);
        let mut run = cli::start(&format!("{cluster}, topic: {{name: {safe}}}, {load}, {ONE_DOWN}"));
        await_first_records(&brokers, &safe, Some(&mut run));
        brokers.kill(&[1]);
        is_loading(&brokers, &safe, 16_000).then_some(run)
    };
    let status = with_enough_time([8, 40], kill_leader, Option::is_some).expect("a kill during the load").finished();
    assert!(status.expect_pass(16_000).figures.latency.unwrap().longest_stall_ms.unwrap() > 1_000.0);

    brokers.await_in_sync(&strict, 2);
    let write = |seconds: u64| {
        let impatient = format!("producer: {{config: {{delivery.timeout.ms: {}}}}}", seconds * 1_000);
        cli::run(&format!("{}, topic: {{name: {strict}}}, {impatient}, {ENDLESS}, {ONE_DOWN}", brokers.cluster()))
    };
    let status = with_enough_time([3, 30], write, |status| status.reason != Some(Reason::GeneratorLimited));
    let records = status.expect(Reason::Unavailable, "below min.insync.replicas=3").records();
    assert!(records.unknown == records.sent && records.lost == 0);
    status.expect(Reason::Unavailable, "since more sends had failed than thresholds.maxUnacknowledged allows");
}

fn brokers_that_are_gone_before_the_audit_leave_it_inconclusive() {
    let mut brokers = Brokers::take();
    for remove in [Brokers::freeze, Brokers::kill] {
        let run = |seconds: u64| {
            brokers.heal();
            let topic = brokers.kafka.topic(LED_BY_1, &[]);
            // The first send that times out ends the load.
            let load = format!(
                "load: {{rate: 500, duration: {}s}}, producer: {{config: {{delivery.timeout.ms: {}}}}}, timeout: {seconds}s",
                seconds / 2,
                seconds * 100
            );
            let mut run = cli::start(&format!("{}, topic: {{name: {topic}}}, {load}", brokers.cluster()));
            await_first_records(&brokers, &topic, Some(&mut run));
            remove(&mut brokers, &[1, 2, 3]);
            let was_during_load = !run.has_ended() && !run.stderr().contains("Auditing");
            (run.finished(), was_during_load)
        };
        let (status, _) = with_enough_time([20, 100], run, |(status, was_during_load)| {
            *was_during_load && status.records().acked > 0 && status.reason != Some(Reason::DeadlineExceeded)
        });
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
        let run = cli::start(&format!("topic: {{name: {topic}}}, {ENDLESS}"));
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
    let run = |seconds: u64| {
        let load = format!("load: {{rate: 200, records: {}}}", 200 * seconds);
        (cli::run(&format!("topic: {{partitions: 1, config: {{{retention}}}}}, {load}")), 200 * seconds)
    };
    let (status, sent) = with_enough_time([8, 40], run, |(status, _)| status.records().expired > 0);
    let records = status.expect(Reason::RecordsExpired, "retention").records();
    assert_eq!((records.lost, records.expired + records.verified), (0, sent));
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
