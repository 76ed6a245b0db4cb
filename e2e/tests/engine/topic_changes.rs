//! Topics that someone changes during the load. A relay holds one write back meanwhile, so no change comes too late.

use std::{
    io,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use bytes::Bytes;
use kafka_protocol::{ResponseError, messages::ProduceRequest};
use kafkatest::api::{Reason, Status};

use crate::support::{
    Expect, cli,
    kafka::Kafka,
    on_both_clients,
    relay::{self, Call},
    with_enough_time,
};

type Effect = fn(&mut Call) -> Option<io::Result<Bytes>>;

const NO_EFFECT: Effect = |_| None;

/// A run of 300 records, whose topic is changed after the first 100. From then on `effect` answers requests.
fn with_change(change: fn(&Kafka, &str), effect: Effect, producer_config: &str) -> Status {
    let (kafka, is_changed) = (Kafka::shared(), AtomicBool::new(false));
    let config = [("retention.ms", "604800000"), ("retention.bytes", "-1"), ("min.insync.replicas", "1")];
    let topic = kafka.topic(&[&[1, 2, 3]], &config);
    // With small batches, some writes always follow the change.
    let spec = format!(
        "topic: {{name: {topic}}}, load: {{records: 300, rate: 200, keys: {{count: 5}}}},
         producer: {{config: {{batch.num.messages: 50, {producer_config}}}}}"
    );
    let relay = relay::start(move |call| match is_changed.load(Relaxed) {
        true => effect(call),
        false => call.after_writing(100, || {
            change(&kafka, &topic);
            is_changed.store(true, Relaxed);
        }),
    });
    cli::run(&format!("{relay}, {spec}"))
}

fn records_deleted_long_before_their_retention_are_lost() {
    let status = with_change(|kafka, topic| kafka.delete_records(topic, 50), NO_EFFECT, "");
    let records = status.expect(Reason::DataLoss, "offsets 0-49").records();
    assert_eq!((records.lost, records.expired, records.verified), (50, 0, 250));
}

#[test]
fn records_that_are_deleted_after_the_audit_has_read_them_during_the_load_are_lost() {
    // The audit reads a window for every 100 records, and retention deletes nothing.
    let kafka = Kafka::shared();
    let topic = kafka.topic(&[&[1, 2, 3]], &[("retention.ms", "-1"), ("retention.bytes", "400000")]);
    let spec = format!("topic: {{name: {topic}}}, load: {{records: 300, rate: 50, recordSize: 1000}}");
    let relay = relay::start(move |call| call.after_writing(300, || kafka.delete_records(&topic, 20)));
    assert_eq!(cli::run(&format!("{relay}, {spec}")).expect(Reason::DataLoss, "offsets 0-19").records().lost, 20);
}

fn a_change_to_compaction_explains_missing_records() {
    // The relay plays the cleaner, which never touches the active segment.
    let compact = |kafka: &Kafka, topic: &str| kafka.set_topic_config(topic, "cleanup.policy", "compact");
    let clean: Effect = |call| call.edit_records(|_, records| records.retain(|it| it.offset >= 20));
    with_change(compact, clean, "").expect(Reason::TopicChanged, "cleanup.policy");
    with_change(compact, NO_EFFECT, "").expect_pass(300).expect(Reason::Verified, "was changed from");
}

#[test]
fn a_raised_min_isr_explains_refused_writes_and_not_missing_records() {
    let raise = |kafka: &Kafka, topic: &str| kafka.set_topic_config(topic, "min.insync.replicas", "3");
    let refuse: Effect =
        |call| call.answer(|_, request: ProduceRequest| Ok(relay::refusal(&request, ResponseError::NotEnoughReplicas)));
    let run = |seconds: u64| with_change(raise, refuse, &format!("delivery.timeout.ms: {}", seconds * 1_000));
    let reached_the_change = |status: &Status| status.records().acked >= 100;
    with_enough_time([4, 40], run, reached_the_change).expect(Reason::TopicChanged, "min.insync.replicas");

    let hide: Effect = |call| call.edit_records(|_, records| records.retain(|it| it.offset >= 20));
    with_change(raise, hide, "").expect(Reason::DataLoss, "offsets 0-19");
}

fn partitions_that_are_added_are_named_as_untested() {
    let status = with_change(|kafka, topic| kafka.grow(topic, 3), NO_EFFECT, "");
    status.expect_pass(300).expect(Reason::Verified, "added during the run");
    assert!(status.figures.not_ruled_out.unwrap().contains("added during the run"));
}

on_both_clients!(
    records_deleted_long_before_their_retention_are_lost,
    a_change_to_compaction_explains_missing_records,
    partitions_that_are_added_are_named_as_untested,
);
