//! A run depends on nothing but itself, and harms nobody else's topic or group.

use std::time::Duration;

use kafkatest::{
    api::{FINISH_ANNOTATION, Reason},
    kafka::{ClientOptions, Clients, Cluster, Outgoing, auth::Credentials},
    plan::ClientProperties,
};
use rdkafka::{
    Offset, TopicPartitionList,
    consumer::{CommitMode, Consumer},
};
use rustix::process::Signal;

use crate::support::{
    BRIEF, ENDLESS, Expect, cli, concurrency::heavy, kafka::Kafka, on_both_clients, short_or_full, space::Space,
    unique, until,
};

fn a_long_and_a_short_run_on_one_topic_each_count_only_their_own_records() {
    let (space, topic) = (Space::new(""), unique("overlap"));
    let long = space.apply("long", &format!("topic: {{name: {topic}}}, {ENDLESS}"));
    long.producing();
    let short =
        space.apply("short", &format!("topic: {{name: {topic}}}, load: {{records: 3000, rate: 1000}}")).finished();
    assert!(short.expect_pass(3_000).records().foreign > 0);
    long.annotate(FINISH_ANNOTATION, "1");
    let long = long.finished();
    let in_log: i64 = Kafka::shared().ends(&topic).iter().sum();
    assert_eq!(long.expect_pass(in_log as u64 - 3_000).records().foreign, 3_000);
}

fn two_runs_whose_reads_overlap_each_count_only_their_own_records() {
    let (space, topic) = (Space::new(""), unique("overlap"));
    let tests = ["one", "two"]
        .map(|name| space.apply(name, &format!("topic: {{name: {topic}}}, load: {{rate: 100, duration: 10m}}")));
    tests.iter().for_each(|test| drop(test.producing()));
    tests.iter().for_each(|test| test.annotate(FINISH_ANNOTATION, "1"));
    let records = tests.map(|test| {
        let status = test.finished();
        status.expect_pass(status.records().sent).records()
    });
    assert!(records.iter().all(|records| records.foreign > 0));
    assert_eq!((records[0].verified + records[1].verified) as i64, Kafka::shared().ends(&topic).iter().sum::<i64>());
}

fn a_topic_with_many_foreign_records_is_refused_or_else_not_read() {
    let foreign: usize = short_or_full(100_000, 5_000_000);
    let _permit = heavy();
    let kafka = Kafka::shared();
    let topic = kafka.plain_topic(2, &[]);
    let mut producer = Cluster::new(Credentials { servers: kafka.servers.clone(), ..Credentials::default() })
        .producer(&topic, &ClientProperties::default(), &ClientOptions::default())
        .unwrap();
    let (orders, mut sent) = (vec![Outgoing { key: &[], value: Some(b"an order") }; 10_000], 0);
    while sent < foreign {
        let taken =
            producer.send((sent / orders.len() % 2) as i32, 0, &orders[..orders.len().min(foreign - sent)]).unwrap();
        producer.poll(Duration::from_millis(if taken == 0 { 10 } else { 0 }), &mut |delivery| {
            assert!(delivery.result.is_ok())
        });
        sent += taken;
    }
    until("the foreign records", || kafka.ends(&topic).iter().sum::<i64>() == foreign as i64);
    let ends = kafka.ends(&topic);

    let refused = cli::run(&format!("topic: {{name: {topic}}}, {BRIEF}"));
    refused.expect(Reason::TopicInUse, "allowForeignRecords");
    assert_eq!((kafka.ends(&topic), kafka.holds(&refused)), (ends.clone(), (true, false)));

    let allowed = cli::run(&format!("topic: {{name: {topic}, allowForeignRecords: true}}, {BRIEF}"));
    assert_eq!(allowed.expect_pass(600).records().foreign, 0);
    assert_eq!(allowed.figures.offsets.iter().map(|offsets| offsets.start).collect::<Vec<_>>(), ends);
    // Records due over 30 ms cannot be consumed faster than they were due; foreign ones would be.
    assert!(allowed.figures.throughput.unwrap().consumed_records_per_second.unwrap() <= 20_100);
}

fn a_topic_that_contradicts_the_spec_is_left_as_it_is() {
    let kafka = Kafka::shared();
    let topic = kafka.plain_topic(2, &[("max.message.bytes", "5000")]);
    for (spec, reason, words) in [
        (", partitions: 3}", Reason::TopicMismatch, "partitions: 2"),
        (", config: {max.message.bytes: 9000}}", Reason::TopicMismatch, "max.message.bytes: 5000"),
        ("}, load: {recordSize: 6000}", Reason::RecordsRejected, "recordSize"),
    ] {
        cli::run(&format!("topic: {{name: {topic}{spec}")).expect(reason, words);
    }
    assert_eq!(kafka.ends(&topic), [0, 0]);
    // Batches must stay below the topic's limit too.
    cli::run(&format!("topic: {{name: {topic}, partitions: 2, config: {{max.message.bytes: 5000}}}}, {BRIEF}"))
        .expect_pass(600);
    let compacted = kafka.plain_topic(1, &[("cleanup.policy", "compact")]);
    cli::run(&format!("topic: {{name: {compacted}}}")).expect(Reason::TopicMismatch, "compacted");
}

fn a_log_append_time_topic_loses_nothing() {
    cli::run("topic: {config: {message.timestamp.type: LogAppendTime}}, load: {records: 5000}").expect_pass(5_000);
}

#[test]
fn several_consumers_share_the_live_read_under_either_assignor() {
    for strategy in ["range", "cooperative-sticky"] {
        let consumer = format!("consumer: {{count: 3, config: {{partition.assignment.strategy: {strategy}}}}}");
        cli::run(&format!("{consumer}, load: {{records: 5000}}, thresholds: {{maxEndToEndLatency: {{max: 2m}}}}"))
            .expect_pass(5_000);
    }
}

#[test]
fn a_named_group_resumes_from_its_offsets_and_catching_up_enters_no_figure() {
    let (kafka, group) = (Kafka::shared(), unique("group"));
    let topic = kafka.plain_topic(2, &[]);
    cli::run(&format!("topic: {{name: {topic}}}, {BRIEF}")).expect_pass(600);
    let in_group = format!("topic: {{name: {topic}}}, consumer: {{group: {group}}}, {BRIEF}");
    let first = cli::run(&in_group);
    assert!(first.expect_pass(600).figures.offsets.iter().all(|offsets| offsets.resumed_from.is_none()));
    let committed = kafka.committed(&group, &topic);
    assert_eq!(committed, kafka.ends(&topic).into_iter().map(Some).collect::<Vec<_>>());

    cli::run(&format!("topic: {{name: {topic}}}, load: {{records: 50000, rate: unlimited, recordSize: 100}}"))
        .expect_pass(50_000);
    let second = cli::run(&in_group);
    assert_eq!(second.expect_pass(600).records().foreign, 0);
    assert_eq!(second.figures.offsets.iter().map(|offsets| offsets.resumed_from).collect::<Vec<_>>(), committed);
    assert!(second.figures.throughput.unwrap().consumed_records_per_second.unwrap() <= 20_100);
    assert_eq!(kafka.holds(&second), (true, true));
}

#[test]
fn a_run_whose_consumer_joins_late_behind_a_killed_one_loses_nothing() {
    let spec = format!("topic: {{name: {}}}, consumer: {{group: {}}}", unique("late"), unique("late"));
    let mut killed = cli::start(&format!("{spec}, {ENDLESS}"));
    killed.await_log("Producing");
    killed.signal(Signal::KILL);
    cli::run(&format!("{spec}, load: {{records: 5000}}")).expect_pass(5_000);
}

#[test]
fn an_applications_group_is_refused_and_undisturbed_whether_it_runs_or_has_stopped() {
    let (kafka, group) = (Kafka::shared(), unique("application"));
    let topic = kafka.plain_topic(2, &[]);
    cli::run(&format!("topic: {{name: {topic}}}, {BRIEF}")).expect_pass(600);
    let (spec, ends) = (format!("topic: {{name: {topic}}}, consumer: {{group: {group}}}, {BRIEF}"), kafka.ends(&topic));

    let application = kafka.consumer(&group);
    application.subscribe(&[&topic]).unwrap();
    let held = || {
        while application.poll(Duration::from_millis(100)).is_some() {}
        application.assignment().unwrap().count()
    };
    until("the application's partitions", || held() == 2);
    cli::run(&spec).expect(Reason::GroupInUse, "an-application");
    assert_eq!(held(), 2);

    let mut offsets = TopicPartitionList::new();
    offsets.add_partition_offset(&topic, 0, Offset::Offset(7)).unwrap();
    application.commit(&offsets, CommitMode::Sync).unwrap();
    drop(application);
    cli::run(&spec).expect(Reason::GroupInUse, "an application's offsets");
    assert_eq!((kafka.committed(&group, &topic), kafka.ends(&topic)), (vec![Some(7), None], ends));
}

#[test]
fn the_live_read_works_under_the_newer_group_protocol() {
    let status = cli::run("load: {records: 3000}, consumer: {count: 2, config: {group.protocol: consumer}}");
    Kafka::shared().expect_nothing_left(status.expect_pass(3_000));
}

on_both_clients!(
    a_long_and_a_short_run_on_one_topic_each_count_only_their_own_records,
    two_runs_whose_reads_overlap_each_count_only_their_own_records,
    a_topic_with_many_foreign_records_is_refused_or_else_not_read,
    a_topic_that_contradicts_the_spec_is_left_as_it_is,
    a_log_append_time_topic_loses_nothing,
);
