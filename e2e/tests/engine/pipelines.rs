//! `readFrom`, through pipelines that repartition, drop or delay records.

use std::{
    thread,
    time::{Duration, Instant},
};

use kafkatest::api::{Reason, Status};
use rdkafka::{
    Message, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    message::OwnedMessage,
    producer::{BaseProducer, BaseRecord},
};

use crate::support::{Expect, cli, kafka::Kafka, on_both_clients, with_enough_time};

/// Where a pipeline sends a record.
enum Route {
    ByKey,
    To(i32),
    /// It waits until `DELAY` after the pipeline has met the run's first marker, and so does all that follows it there.
    Late(i32),
    Nowhere,
}

const DELAY: Duration = Duration::from_secs(6);

fn is_marker(record: &OwnedMessage) -> bool {
    record.key().is_some_and(|key| key.starts_with(b"kafkatest-marker"))
}

/// A run of 600 records, through a pipeline between topics with so many partitions.
fn through(partitions: [i32; 2], patience: &str, route: impl Fn(&OwnedMessage) -> Route) -> Status {
    through_with(partitions, patience, "", "read_committed", route)
}

/// `isolation` is that of the pipeline's consumer.
fn through_with(
    [inputs, outputs]: [i32; 2],
    patience: &str,
    more_spec: &str,
    isolation: &str,
    route: impl Fn(&OwnedMessage) -> Route,
) -> Status {
    let kafka = Kafka::shared();
    let (input, output) = (kafka.plain_topic(inputs, &[]), kafka.plain_topic(outputs, &[]));
    let consumer: BaseConsumer = kafka
        .config()
        .set("group.id", "pipeline")
        .set("enable.auto.commit", "false")
        .set("isolation.level", isolation)
        .create()
        .unwrap();
    let producer: BaseProducer = kafka.config().create().unwrap();
    let mut from = TopicPartitionList::new();
    from.add_partition_range(&input, 0, inputs - 1);
    from.set_all_offsets(Offset::Beginning).and_then(|()| consumer.assign(&from)).unwrap();
    let send = |record: &OwnedMessage, partition: Option<i32>| {
        let copy = BaseRecord::to(&output).key(record.key().unwrap()).payload(record.payload().unwrap());
        producer.send(BaseRecord { partition, ..copy }).unwrap();
    };

    let run = cli::start(&format!(
        "topic: {{name: {input}}}, readFrom: {{topic: {output}, patience: {patience}}}, load: {{records: 600, keys: {{count: 50}}}}, {more_spec}"
    ));
    thread::scope(|scope| {
        let run = scope.spawn(|| run.finished());
        let (mut held, mut first_marker_at) = (Vec::new(), None::<Instant>);
        while !run.is_finished() {
            producer.poll(Duration::ZERO);
            if first_marker_at.is_some_and(|at| at.elapsed() > DELAY) {
                held.drain(..).for_each(|(record, partition)| send(&record, Some(partition)));
            }
            let Some(Ok(record)) = consumer.poll(Duration::from_millis(20)) else { continue };
            let record = record.detach();
            if is_marker(&record) {
                first_marker_at.get_or_insert_with(Instant::now);
            }
            match route(&record) {
                Route::ByKey => send(&record, None),
                Route::To(partition) => send(&record, Some(partition)),
                Route::Late(partition) => held.push((record, partition)),
                Route::Nowhere => {}
            }
        }
        run.join().unwrap()
    })
}

fn is_dropped(record: &OwnedMessage) -> bool {
    record.partition() == 1 && (40..47).contains(&record.offset())
}

fn a_pipeline_may_repartition_but_not_drop() {
    through([2, 3], "10m", |_| Route::ByKey).expect_pass(600);
    let status = through([2, 3], "10m", |record| if is_dropped(record) { Route::Nowhere } else { Route::ByKey });
    assert_eq!(status.expect(Reason::DataLoss, "partition 1, offsets 40-46").records().verified, 593);
}

/// The timeout is longer than a test waits for a run, so the loss must be proved without it.
#[test]
fn one_marker_proves_a_loss_where_partitions_map_one_to_one() {
    let route = |record: &OwnedMessage| if is_dropped(record) { Route::Nowhere } else { Route::To(record.partition()) };
    assert_eq!(through([2, 2], "10m", route).expect(Reason::DataLoss, "partition 1, offsets 40-46").records().lost, 7);
}

#[test]
fn a_pipeline_must_not_copy_aborted_transactions() {
    let transactions = "producer: {transactions: {records: 100, abortPercent: 50}}";
    let run = |isolation| through_with([2, 3], "10m", transactions, isolation, |_| Route::ByKey);
    let records = run("read_committed").expect(Reason::Verified, "").records();
    assert_eq!((records.verified, records.aborted), (300, 300));
    run("read_uncommitted").expect(Reason::AbortedRead, "");
}

#[test]
fn an_aborted_last_transaction_is_found_although_it_arrives_after_every_acknowledged_record() {
    // The first transaction commits, and the second aborts.
    let transactions = "producer: {transactions: {records: 300, abortPercent: 50}}";
    let route = |record: &OwnedMessage| if record.offset() < 300 { Route::To(0) } else { Route::Late(0) };
    let status = through_with([1, 1], "10m", transactions, "read_uncommitted", route);
    assert_eq!(status.expect(Reason::AbortedRead, "isolation.level").records().verified, 300);
}

fn a_slow_partition_of_a_pipeline_has_until_the_timeout() {
    let route = |record: &OwnedMessage| if record.offset() % 2 == 0 { Route::To(0) } else { Route::Late(1) };
    through([1, 2], "10m", route).expect_pass(600);
}

#[test]
fn a_partition_that_stays_empty_for_the_whole_timeout_has_lost_its_records() {
    let route = |record: &OwnedMessage| if record.offset() % 2 == 0 { Route::To(0) } else { Route::Nowhere };
    let run = |seconds| through([1, 2], &format!("{seconds}s"), route);
    // The marker has to cross in that time.
    let status = with_enough_time([4, 40], run, |status| status.reason != Some(Reason::MirrorIncomplete));
    assert_eq!(status.expect(Reason::DataLoss, "").records().lost, 300);
}

on_both_clients!(a_pipeline_may_repartition_but_not_drop, a_slow_partition_of_a_pipeline_has_until_the_timeout);
