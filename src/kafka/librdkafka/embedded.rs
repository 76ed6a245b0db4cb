//! librdkafka's in-process broker. It cannot create, configure or delete topics on request, and it keeps only the
//! newest records of a partition.

use std::time::Duration;

use rdkafka::{ClientConfig, types::RDKafkaType};

use super::handle::Handle;
use crate::kafka::{
    auth::Credentials,
    clients::ClientOptions,
    codes,
    context::ClusterContext,
    ffi::MockCluster,
    types::{Error, ErrorKind},
};

const INITIAL_REBALANCE_DELAY: Duration = Duration::from_millis(100);

pub struct EmbeddedBroker(MockCluster);

impl EmbeddedBroker {
    /// The most that the broker keeps of one partition.
    pub const PARTITION_BYTES: u64 = 5 << 20;

    /// Listens on loopback.
    pub fn start() -> Result<Self, Error> {
        let no_cluster = ClusterContext::new(Credentials::default());
        let host =
            Handle::new(&no_cluster, RDKafkaType::RD_KAFKA_PRODUCER, ClientConfig::new(), &ClientOptions::default())?;
        let mock = MockCluster::start(host.client(), INITIAL_REBALANCE_DELAY);
        mock.map(Self).ok_or_else(|| Error::new(ErrorKind::Fatal, "the embedded broker did not start"))
    }

    pub fn address(&self) -> String {
        self.0.address()
    }

    pub fn create_topic(&self, topic: &str, partitions: u32) -> Result<(), Error> {
        codes::check(self.0.create_topic(topic, partitions))
    }
}
