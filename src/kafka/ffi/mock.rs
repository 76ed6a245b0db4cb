//! librdkafka's mock cluster. The `rdkafka` crate's wrapper cannot shorten the delay before a group's first rebalance.

use std::{ffi::c_int, time::Duration};

use rdkafka::bindings as c;

use super::{
    client::Client,
    error::Code,
    raw::{self, Owned},
};

/// One broker, on loopback.
pub struct MockCluster {
    // Fields are dropped in order, and the cluster must be destroyed before the client that hosts it.
    cluster: Owned<c::rd_kafka_mock_cluster_t>,
    _host: Client,
}

// SAFETY: the cluster runs on a thread of its own, and takes commands from any other.
unsafe impl Send for MockCluster {}

impl MockCluster {
    pub fn start(host: &Client, initial_rebalance_delay: Duration) -> Option<Self> {
        // SAFETY: the client is valid, and the caller owns the new cluster.
        let cluster =
            unsafe { Owned::new(c::rd_kafka_mock_cluster_new(host.as_ptr(), 1), c::rd_kafka_mock_cluster_destroy) }?;
        // SAFETY: the cluster is valid.
        unsafe {
            c::rd_kafka_mock_group_initial_rebalance_delay_ms(cluster.as_ptr(), raw::millis(initial_rebalance_delay))
        };
        Some(Self { cluster, _host: host.clone() })
    }

    pub fn address(&self) -> String {
        // SAFETY: the cluster is valid, and the function returns a C string.
        unsafe { raw::string(c::rd_kafka_mock_cluster_bootstraps(self.cluster.as_ptr())) }
    }

    pub fn create_topic(&self, name: &str, partitions: u32) -> Code {
        let name = raw::c_string(name);
        // SAFETY: the cluster is valid, and it copies the name.
        unsafe { c::rd_kafka_mock_topic_create(self.cluster.as_ptr(), name.as_ptr(), partitions as c_int, 1) }.into()
    }
}
