//! The audit's reads of in-sync followers.

use std::io;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafkatest::api::{Reason, Replication, Status};

use crate::support::{
    Expect, cli,
    kafka::Kafka,
    on_both_clients,
    relay::{self, CRC, Call},
};

/// Where a batch has its format version.
const MAGIC: usize = 16;

type Lie = fn(&mut Call) -> Option<io::Result<Bytes>>;

/// A run of 40 records on a partition that broker 1 leads, with `lie` answering the reads of these followers.
fn with_followers(liars: &'static [i32], lie: Lie, spec: &str) -> Status {
    let topic = Kafka::shared().topic(&[&[1, 2, 3]], &[("min.insync.replicas", "2")]);
    let relay = relay::start(move |call| {
        let is_liar = call.broker_id().is_some_and(|broker| liars.contains(&broker));
        if is_liar && call.is_follower_read() { lie(call) } else { None }
    });
    cli::run(&format!("{relay}, topic: {{name: {topic}}}, load: {{records: 40, rate: unlimited}}, {spec}"))
}

fn fail_fetch(call: &mut Call, error: ResponseError) -> Option<io::Result<Bytes>> {
    call.edit_partitions(|partition| {
        partition.error_code = error.code();
        partition.records = Some(Bytes::new());
    })
}

fn replicas_read(status: &Status) -> usize {
    status.figures.replication.unwrap().replicas_read
}

fn a_pass_says_how_many_replicas_were_read() {
    let status = with_followers(&[], |_| None, "");
    status.expect_pass(40).expect(Reason::Verified, "40 records acknowledged and found intact on 3 replicas");
    let expected = Replication { factor: 3, min_in_sync_replicas: Some(2), replicas_read: 3 };
    assert_eq!((status.figures.replication, status.figures.not_ruled_out), (Some(expected), None));
}

fn a_follower_that_lacks_records_has_diverged_unless_only_the_leader_is_audited() {
    let hide: Lie = |call| call.edit_records(|_, records| records.retain(|it| !(7..10).contains(&it.offset)));
    let status = with_followers(&[3], hide, "");
    let violation = status.expect(Reason::ReplicaDiverged, "follower 3").violation(Reason::ReplicaDiverged);
    assert_eq!((violation.broker, violation.offsets.as_deref()), (Some(3), Some("7-9")));
    assert_eq!(status.figures.violations.len(), 1);

    let status = with_followers(&[3], hide, "audit: {replicas: Leader}");
    assert_eq!(replicas_read(status.expect_pass(40)), 1);
    assert!(!status.message.unwrap().contains("replicas"));
}

#[test]
fn a_follower_that_serves_aborted_records_has_diverged() {
    let unmask: Lie = |call| call.edit_partitions(|partition| partition.aborted_transactions = None);
    let transactions = "producer: {transactions: {records: 10, abortPercent: 50}}";
    assert_eq!(replicas_read(with_followers(&[], unmask, transactions).expect(Reason::Verified, "")), 3);

    let status = with_followers(&[2], unmask, transactions);
    let violation = status.expect(Reason::ReplicaDiverged, "follower 2").violation(Reason::ReplicaDiverged);
    assert_eq!((violation.broker, violation.count), (Some(2), Some(20)));
}

#[test]
fn a_wrong_crc_on_a_follower_is_corruption_on_that_broker() {
    let status = with_followers(&[3], |call| call.edit_batch_bytes(|_, batch| batch[CRC.start] ^= 1), "");
    assert_eq!(status.expect(Reason::Corruption, "").violation(Reason::Corruption).broker, Some(3));
}

#[test]
fn followers_that_refuse_reads_are_noted_and_fail_nothing() {
    let refuse: Lie = |call| fail_fetch(call, ResponseError::NotLeaderOrFollower);
    let status = with_followers(&[2, 3], refuse, "");
    assert_eq!(replicas_read(status.expect_pass(40)), 1);
    assert!(status.figures.not_ruled_out.unwrap().contains("follower"));
}

#[test]
fn a_follower_that_fails_on_its_own_log_does_not_count_as_refusing() {
    let fail: Lie = |call| fail_fetch(call, ResponseError::UnknownServerError);
    with_followers(&[3], fail, "").expect(Reason::AuditIncomplete, "follower 3 serves nothing");

    // The first batch is intact, and the others are in no known format.
    let garble: Lie = |call| call.edit_batch_bytes(|_, batch| batch[MAGIC] *= u8::from(batch[..8] == [0; 8]));
    let status = with_followers(&[3], garble, "producer: {config: {batch.num.messages: 10}}");
    assert_eq!(status.expect(Reason::Corruption, "follower 3").violation(Reason::Corruption).broker, Some(3));
}

on_both_clients!(
    a_pass_says_how_many_replicas_were_read,
    a_follower_that_lacks_records_has_diverged_unless_only_the_leader_is_audited,
);
