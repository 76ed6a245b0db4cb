//! The Native client beside librdkafka and Kafka's own tools. Tests of verdicts run on both clients where they stand.

use std::{io::Read as _, net::TcpListener, time::Duration};

use kafkatest::{
    api::{Client, Reason},
    check::record::{Reading, RunIdentity},
    kafka::{ClientOptions, Clients, Cluster, Read, auth::Credentials},
    plan::Isolation,
};
use rdkafka::{
    Message,
    producer::{BaseProducer, BaseRecord, Producer},
};

use crate::support::{
    Expect,
    brokers::{Brokers, tool},
    cli,
    concurrency::heavy,
    kafka::{Kafka, LONG_WAIT},
    on_both_clients, unique, until,
};

/// The offsets and values of partition 0.
fn read_natively(kafka: &Kafka, topic: &str, isolation: Isolation) -> Vec<(i64, Vec<u8>)> {
    let cluster = Cluster::new(Credentials { servers: kafka.servers.clone(), ..Credentials::default() });
    let options = ClientOptions { client: Client::Native, ..ClientOptions::default() };
    let (mut reader, end) =
        (cluster.reader(topic, &[(0, 0)], &isolation.properties(), &options).unwrap(), kafka.ends(topic)[0]);
    let (mut records, mut is_at_end) = (Vec::new(), false);
    until("the topic's end", || {
        reader.poll(Duration::from_millis(100), &mut |_, read| match read {
            Read::Records(read) => records.extend(read.iter().map(|it| (it.offset, it.value.unwrap().to_vec()))),
            other => is_at_end = matches!(other, Read::End(offset) if offset == end),
        });
        is_at_end
    });
    records
}

fn read(kafka: &Kafka, topic: &str) -> Vec<(i64, Vec<u8>)> {
    kafka.read(topic).iter().map(|it| (it.offset(), it.payload().unwrap().to_vec())).collect()
}

#[test]
fn what_either_client_writes_with_any_codec_is_intact_for_the_other_and_for_dump_log_segments() {
    let _permit = heavy();
    let brokers = Brokers::take();
    let (kafka, topic) = (&brokers.kafka, brokers.kafka.topic(&[&[1]], &[]));
    for (client, codec) in ["Native", "Librdkafka"]
        .into_iter()
        .flat_map(|client| ["none", "gzip", "snappy", "lz4", "zstd"].map(|it| (client, it)))
    {
        let load = "load: {records: 300, compressibility: 0.5, headers: {a: b}}";
        cli::run(&format!("{}, client: {client}, topic: {{name: {topic}}}, {load}, producer: {{config: {{compression.type: {codec}}}}}", brokers.cluster())).expect_pass(300);
    }
    let (records, stranger) = (read(kafka, &topic), RunIdentity { run: 0, incarnation: 0 });
    assert_eq!(
        records.iter().filter(|(_, value)| stranger.read(&[], Some(value)) == Reading::OtherTest).count(),
        3_000
    );
    assert!(read_natively(kafka, &topic, Isolation::Committed) == records);

    let dump = tool(
        "org.apache.kafka.tools.DumpLogSegments",
        &format!("--deep-iteration --files {}", brokers.log_file(1, &topic).display()),
    );
    assert_eq!(dump.matches("headerKeys: [a]").count(), 3_000);
    assert!(
        !dump.contains("isvalid: false") && ["gzip", "snappy", "lz4", "zstd"].iter().all(|codec| dump.contains(codec))
    );
}

#[test]
fn batches_that_the_broker_has_packed_again_are_read() {
    for codec in ["gzip", "snappy", "lz4", "zstd"] {
        cli::run(&format!(
            "client: Native, topic: {{config: {{compression.type: {codec}}}}}, load: {{records: 2000, rate: unlimited}}"
        ))
        .expect_pass(2_000);
    }
}

#[test]
fn a_strangers_markers_and_aborted_records_are_passed_over() {
    let kafka = Kafka::shared();
    let (topic, producer) = (
        kafka.plain_topic(1, &[]),
        kafka.config().set("transactional.id", unique("id")).create::<BaseProducer>().unwrap(),
    );
    producer.init_transactions(LONG_WAIT).unwrap();
    for commit in [false, true, false, true, false] {
        producer.begin_transaction().unwrap();
        producer.send(BaseRecord::<(), _>::to(&topic).payload(&commit.to_string())).unwrap();
        producer.flush(LONG_WAIT).unwrap();
        if commit { producer.commit_transaction(LONG_WAIT) } else { producer.abort_transaction(LONG_WAIT) }.unwrap();
    }
    until("the last marker", || kafka.ends(&topic) == [10]);
    assert_eq!(read_natively(&kafka, &topic, Isolation::Committed), [2, 6].map(|offset| (offset, b"true".to_vec())));
    assert_eq!(read_natively(&kafka, &topic, Isolation::Uncommitted).len(), 5);
}

#[test]
fn a_quota_is_named_and_acks_0_proves_nothing() {
    let _permit = heavy();
    let id = Kafka::shared().client_with_quota(200_000);
    let status = cli::run(&format!(
        "topic: {{partitions: 1}}, load: {{records: 3000, rate: unlimited}}, producer: {{config: {{client.id: {id}, batch.size: 100000}}}}"
    ));
    assert!(status.expect_pass(3_000).figures.bottleneck.as_ref().unwrap().contains(&id));
    assert_eq!(status.figures.client, Some(Client::Native));
    cli::run("client: Native, load: {records: 500}, producer: {config: {acks: 0}}")
        .expect(Reason::NothingAcknowledged, "500 records sent");
}

/// A client that tried such an address would lose seconds, which would count as Kafka's latency.
fn the_load_never_tries_a_bootstrap_address_that_does_not_respond() {
    const LOAD_CLIENT: &str = "the-load";
    let silent = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let mut servers: Vec<_> = silent.iter().map(|listener| listener.local_addr().unwrap().to_string()).collect();
    servers.push(Kafka::shared().servers.split(',').next().unwrap().to_owned());
    let named = format!("{{config: {{client.id: {LOAD_CLIENT}}}}}");
    let cluster = format!("cluster: {{bootstrapServers: '{}'}}", servers.join(","));
    cli::run(&format!("{cluster}, load: {{records: 50}}, producer: {named}, consumer: {named}")).expect_pass(50);

    // The run has ended, so each connection that it made is waiting to be accepted, with its first request.
    let mut requests = Vec::new();
    for listener in silent {
        listener.set_nonblocking(true).unwrap();
        for mut connection in listener.incoming().map_while(Result::ok) {
            _ = connection.read_to_end(&mut requests);
        }
    }
    assert!(!requests.is_empty(), "the preflight check tries every address");
    assert!(!String::from_utf8_lossy(&requests).contains(LOAD_CLIENT));
}
on_both_clients!(the_load_never_tries_a_bootstrap_address_that_does_not_respond);
