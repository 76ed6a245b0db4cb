//! librdkafka's in-process broker. It has no administration, and keeps only the newest records of a partition.

use std::ffi::c_int;

use rdkafka::{ClientConfig, bindings as c, types::RDKafkaType};

use super::{
    Cluster,
    ffi::{self, Owned},
    handle::Handle,
};
use crate::kafka::{Error, ErrorKind};

pub struct EmbeddedBroker {
    // Declared first, since it must be destroyed before the client.
    mock: Owned<c::rd_kafka_mock_cluster_t>,
    _host: Handle,
}

impl EmbeddedBroker {
    /// The most that it keeps of one partition.
    pub const PARTITION_BYTES: u64 = 5 << 20;

    /// Listens on loopback.
    pub fn start() -> Result<Self, Error> {
        let host = Handle::new(&Cluster::new(Default::default()), RDKafkaType::RD_KAFKA_PRODUCER, ClientConfig::new())?;
        // SAFETY: the client is valid, and the cluster is ours to destroy.
        let mock = unsafe { Owned::new(c::rd_kafka_mock_cluster_new(host.ptr(), 1), c::rd_kafka_mock_cluster_destroy) };
        let mock = mock.ok_or(Error { kind: ErrorKind::Fatal, text: "the embedded broker did not start".into() })?;
        // SAFETY: the cluster is valid.
        unsafe {
            c::rd_kafka_mock_group_initial_rebalance_delay_ms(mock.ptr, 100);
            c::rd_kafka_mock_set_controller_id(mock.ptr, 1);
        }
        Ok(Self { mock, _host: host })
    }

    pub fn address(&self) -> String {
        // SAFETY: the cluster is valid, and returns a C string.
        unsafe { ffi::text(c::rd_kafka_mock_cluster_bootstraps(self.mock.ptr)) }
    }

    pub fn create_topic(&self, topic: &str, partitions: u32) -> Result<(), Error> {
        // SAFETY: the cluster and the name are valid.
        let code = unsafe {
            c::rd_kafka_mock_topic_create(self.mock.ptr, ffi::c_string(topic).as_ptr(), partitions as c_int, 1)
        };
        ffi::check(code as c_int, String::new)
    }
}
