//! [`Clients`] for a real cluster: chooses between librdkafka and the Native client.

use std::io;

use super::{
    auth::Credentials,
    clients::{Admin, BrokerAdmin, ClientOptions, Clients, GroupMember, ReplicaReader},
    context::ClusterContext,
    librdkafka::{BatchConsumer, BatchProducer},
    native::{BrokerClient, FollowerReader, NativeAdmin, NativeProducer, NativeReader},
    types::{Error, Producer, Reader, Throttled},
};
use crate::{
    api::Client,
    plan::{ClientProperties, Isolation},
};

#[derive(Clone, Debug)]
pub struct Cluster(ClusterContext);

impl Cluster {
    pub fn new(credentials: Credentials) -> Self {
        Self(ClusterContext::new(credentials))
    }

    /// A second cluster of the same run. Both report the errors and throttles of either.
    pub fn beside(&self, credentials: Credentials) -> Self {
        Self(self.0.for_cluster(credentials))
    }

    /// The Native clients that exist use these for their next connections. Open connections stay as they are.
    pub fn replace_credentials(&self, credentials: Credentials) {
        self.0.replace_credentials(credentials);
    }
}

impl Clients for Cluster {
    fn producer(
        &self,
        topic: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn Producer>, Error> {
        if options.client == Client::Native {
            Ok(Box::new(NativeProducer::new(&self.0, topic, properties, options)))
        } else {
            Ok(Box::new(BatchProducer::new(&self.0, topic, properties, options)?))
        }
    }

    fn reader(
        &self,
        topic: &str,
        from: &[(i32, i64)],
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn Reader>, Error> {
        if options.client == Client::Native {
            Ok(Box::new(NativeReader::new(&self.0, topic, from, properties, options)))
        } else {
            Ok(Box::new(BatchConsumer::assigned(&self.0, topic, from, properties, options)?))
        }
    }

    fn group_member(
        &self,
        topic: &str,
        group: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn GroupMember>, Error> {
        Ok(Box::new(BatchConsumer::subscribed(&self.0, topic, group, properties, options)?))
    }

    fn replica_reader(
        &self,
        broker: (i32, &str),
        topic: &str,
        isolation: Isolation,
        options: &ClientOptions,
    ) -> io::Result<Option<Box<dyn ReplicaReader>>> {
        let reader = FollowerReader::open(&self.0.credentials(), broker, topic, isolation, options)?;
        Ok(reader.map(|reader| Box::new(reader) as Box<dyn ReplicaReader>))
    }

    fn admin(&self) -> Box<dyn Admin> {
        Box::new(NativeAdmin::new(&self.0))
    }

    fn broker_admin(&self, address: &str) -> io::Result<Box<dyn BrokerAdmin>> {
        Ok(Box::new(BrokerClient::open(&self.0.credentials(), address)?))
    }

    fn take_throttles(&self) -> Vec<Throttled> {
        self.0.take_throttles()
    }

    fn latest_error(&self) -> Option<String> {
        self.0.latest_error()
    }

    fn check_token(&self) -> Result<(), String> {
        self.0.credentials().tokens().map_or(Ok(()), |tokens| tokens.get().map(drop))
    }

    fn token_outage(&self) -> Option<String> {
        self.0.credentials().tokens()?.outage()
    }

    fn redact(&self, message: &str) -> String {
        self.0.credentials().redact(message)
    }
}
