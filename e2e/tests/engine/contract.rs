//! Real Kafka and both real clients keep the contract that the in-memory Kafka is held to.

use kafkatest::{
    clock::SystemClock,
    kafka::{Cluster, auth::Credentials, fake::contract},
};

use crate::support::{kafka::Kafka, unique};

#[test]
fn real_kafka_keeps_the_contract() {
    let cluster = Cluster::new(Credentials { servers: Kafka::shared().servers, ..Credentials::default() });
    contract::check(&cluster, &*SystemClock::shared(), &unique("contract"));
}
