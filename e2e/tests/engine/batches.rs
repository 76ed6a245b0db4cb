//! Batches that would stop a Java consumer: those with a wrong CRC, and those that cannot be decoded.

use std::sync::{Arc, OnceLock};

use kafka_protocol::{ResponseError, messages::FetchRequest};
use kafkatest::api::Reason;

use crate::support::{
    Expect, cli,
    kafka::Kafka,
    on_both_clients,
    relay::{self, BATCH_HEADER, CRC},
};

/// Damages the batch that holds offset 50 in every fetch, and expects exactly that batch to be reported.
fn expect_corruption(codec: &str, damage: fn(&mut [u8])) {
    let (topic, damaged) = (Kafka::shared().topic(&[&[2]], &[]), Arc::new(OnceLock::new()));
    let noted = damaged.clone();
    let relay = relay::start(move |call| {
        call.edit_batch_bytes(|offsets, batch| {
            if offsets.contains(&50) {
                noted.get_or_init(|| offsets);
                damage(batch);
            }
        })
    });
    let status = cli::run(&format!(
        "{relay}, topic: {{name: {topic}}}, load: {{records: 200, recordSize: 200, compressibility: 0.5, rate: unlimited}},
         producer: {{count: 1, config: {{compression.type: {codec}, batch.num.messages: 20, linger.ms: 200}}}}"
    ));

    let damaged = damaged.get().unwrap();
    let size = damaged.end.abs_diff(damaged.start);
    let offsets = if size == 1 { "50".to_owned() } else { format!("{}-{}", damaged.start, damaged.end - 1) };
    let violation = status.expect(Reason::Corruption, &offsets).violation(Reason::Corruption);
    assert_eq!((violation.offsets.as_ref(), violation.broker), (Some(&offsets), Some(2)));
    let records = status.records();
    assert_eq!((records.corrupted, records.lost, records.verified), (size, 0, 200 - size));
}

fn a_wrong_crc_is_corruption_and_the_audit_reads_on() {
    expect_corruption("none", |batch| batch[CRC.start] ^= 1);
}

fn a_batch_that_cannot_be_decompressed_is_corruption_and_the_audit_reads_on() {
    expect_corruption("gzip", |batch| {
        batch[BATCH_HEADER + 30] ^= 0xff;
        relay::reseal(batch);
    });
}

#[test]
fn offsets_that_a_leader_cannot_read_from_its_own_log_are_corruption() {
    let relay = relay::start(|call| {
        call.answer(|call, request: FetchRequest| {
            let mut response = call.ask(&request)?;
            let from = request.topics[0].partitions[0].fetch_offset;
            let partition = &mut response.responses[0].partitions[0];
            let batches = relay::whole_batches(partition.records.take().unwrap_or_default());
            if (20..25).contains(&from) {
                partition.error_code = ResponseError::CorruptMessage.code();
            } else {
                let before_damage = batches.take_while(|batch| relay::batch_offsets(batch).start != 20);
                partition.records = Some(before_damage.flatten().collect());
            }
            Ok(response)
        })
    });
    let topic = "topic: {partitions: 1, replicationFactor: 1}";
    let one_by_one = "producer: {config: {batch.num.messages: 1}}";
    let status = cli::run(&format!("{relay}, client: Native, {topic}, load: {{records: 40}}, {one_by_one}"));
    let records = status.expect(Reason::Corruption, "offsets 20-24").records();
    assert_eq!((records.corrupted, records.lost, records.verified), (5, 0, 35));
}

on_both_clients!(
    a_wrong_crc_is_corruption_and_the_audit_reads_on,
    a_batch_that_cannot_be_decompressed_is_corruption_and_the_audit_reads_on,
);
