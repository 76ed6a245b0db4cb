//! Records like the user's: sizes, keys, headers and compressibility, from several producers to several groups.

use std::collections::BTreeMap;

use kafkatest::api::Reason;
use rdkafka::{
    Message,
    message::Headers,
    producer::{BaseProducer, BaseRecord, Producer},
};

use crate::support::{
    Expect,
    brokers::Brokers,
    cli,
    concurrency::heavy,
    kafka::{Kafka, LONG_WAIT},
    on_both_clients, relay, until,
};

fn keys_sizes_and_headers_are_as_asked_and_keys_lie_where_the_java_partitioner_puts_them() {
    let kafka = Kafka::shared();
    let (topic, twin) = (kafka.plain_topic(5, &[]), kafka.plain_topic(5, &[]));
    let load = "records: 6000, recordSize: 100, maxRecordSize: 900, keys: {count: 30, distribution: Skewed}, headers: {tenant: a b, version: 2}";
    cli::run(&format!("topic: {{name: {topic}}}, load: {{{load}}}")).expect_pass(6_000);

    let records = kafka.read(&topic);
    let sizes: Vec<_> = records.iter().map(|record| record.payload().unwrap().len()).collect();
    assert!(
        sizes.iter().all(|size| (100..=900).contains(size))
            && (480..520).contains(&(sizes.iter().sum::<usize>() / 6_000))
    );
    let mut keys = BTreeMap::<_, u32>::new();
    for record in &records {
        let headers: Vec<_> = record.headers().unwrap().iter().map(|it| (it.key, it.value.unwrap())).collect();
        assert_eq!(headers, [("tenant", &b"a b"[..]), ("version", b"2")]);
        *keys.entry((record.key().unwrap().to_vec(), record.partition())).or_default() += 1;
    }
    // The first of 30 keys has a quarter of the weight.
    assert!(keys.len() == 30 && (1_400..1_600).contains(keys.values().next().unwrap()), "{keys:?}");

    let application: BaseProducer = kafka.config().set("partitioner", "murmur2_random").create().unwrap();
    keys.keys().for_each(|(key, _)| application.send(BaseRecord::to(&twin).key(key).payload("")).unwrap());
    application.flush(LONG_WAIT).unwrap();
    assert!(
        kafka.read(&twin).iter().all(|record| keys.contains_key(&(record.key().unwrap().to_vec(), record.partition())))
    );
}

fn records_that_lose_their_headers_are_corrupted() {
    // The relay writes records back with no headers.
    let relay = relay::start(|call| call.edit_records(|_, _| {}));
    let status = cli::run(&format!("{relay}, load: {{records: 60, headers: {{tenant: a}}}}"));
    assert_eq!((status.expect(Reason::Corruption, "").records().corrupted, status.records().lost), (60, 0));
}

#[test]
fn several_producers_share_the_load_and_each_group_reads_all_of_it() {
    let status = cli::run("load: {records: 9001}, producer: {count: 3}, consumer: {groups: 3, count: 2}");
    let series = &status.expect_pass(9_001).figures.details.as_ref().unwrap().series;
    assert_eq!(series.iter().map(|sample| sample.delivered).sum::<u64>(), 3 * 9_001);
    let (kafka, run) = (Kafka::shared(), status.run.as_ref().unwrap());
    assert_eq!(run.groups().count(), 3);
    until("the groups to go", || !kafka.groups().iter().any(|group| group.contains(&run.id)));
}

fn a_record_that_only_the_second_group_misses_is_skipped() {
    let told = std::sync::atomic::AtomicU32::new(0);
    let relay = relay::start(move |call| {
        (call.client() == "live").then(|| {
            call.edit_records(|_, records| {
                if records[0].offset == 0 && told.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == 1 {
                    records.remove(0);
                }
            })
        })?
    });
    let spec = "topic: {partitions: 1}, load: {records: 50}, consumer: {groups: 2, config: {client.id: live}}";
    cli::run(&format!("{relay}, {spec}")).expect(Reason::SkippedRecords, "1 record");
}

#[test]
fn compressibility_is_the_ratio_on_the_brokers_disk() {
    let _permit = heavy();
    let brokers = Brokers::take();
    for (codec, size, compressibility) in ["lz4", "zstd"].into_iter().flat_map(|codec| {
        [(1024, 0.0), (1024, 0.5), (1024, 0.9), (200, 0.5), (20_000, 0.9)].map(|(size, it)| (codec, size, it))
    }) {
        let (topic, records) = (brokers.kafka.topic(&[&[1]], &[]), 4_000_000 / size);
        let load = format!("records: {records}, recordSize: {size}, compressibility: {compressibility}");
        let producer = format!("config: {{compression.type: {codec}, linger.ms: 50}}");
        cli::run(&format!(
            "{}, topic: {{name: {topic}}}, load: {{{load}}}, producer: {{{producer}}}",
            brokers.cluster()
        ))
        .expect_pass(records);
        let ratio = brokers.log_bytes(1, &topic) as f64 / (records * size) as f64;
        println!("{codec}, {size} B, compressibility {compressibility}: {ratio:.4}");
        assert!((ratio / (1.0 - compressibility) - 1.0).abs() < 0.1);
    }
}

#[test]
fn very_compressible_records_fit_the_default_pod() {
    let _permit = heavy();
    let mut run = cli::start(
        "client: Librdkafka, topic: {partitions: 2, replicationFactor: 1}, producer: {config: {compression.type: zstd}},
         load: {records: 10000, rate: unlimited, recordSize: 100Ki, compressibility: 0.999}",
    );
    let peak_mib = run.peak_mib();
    run.finished().expect_pass(10_000);
    assert!((1..512).contains(&peak_mib), "{peak_mib} MiB");
}

on_both_clients!(
    keys_sizes_and_headers_are_as_asked_and_keys_lie_where_the_java_partitioner_puts_them,
    records_that_lose_their_headers_are_corrupted,
    a_record_that_only_the_second_group_misses_is_skipped,
);
