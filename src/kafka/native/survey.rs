//! Questions to one chosen broker, which librdkafka cannot ask.

use std::io;

use kafka_protocol::messages::MetadataRequest;

use super::connection::Connection;
use crate::{
    api::properties::CLIENT_ID,
    kafka::{access::Access, address},
};

pub struct Survey(Connection);

impl Survey {
    pub fn open(access: &Access, address: &str) -> io::Result<Self> {
        Connection::open(access, address, CLIENT_ID.into()).map(Self)
    }

    /// Each one's id and advertised address.
    pub fn brokers(&mut self) -> io::Result<Vec<(i32, String)>> {
        let metadata = self.0.call(&MetadataRequest::default().with_topics(Some(Vec::new())), 4..=12)?;
        Ok(metadata.brokers.iter().map(|it| (it.node_id.0, address(&it.host, it.port))).collect())
    }
}
