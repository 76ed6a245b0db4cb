//! What all of a run's clients share, whichever kind they are.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Mutex},
};

use super::{
    Admin, BrokerAdmin, ClientOptions, Clients, Error, GroupMember, Producer, Reader, ReplicaReader,
    RequestInterceptor, Throttled,
    access::{Credentials, Login},
    librdkafka::{AdminClient, BatchProducer, Member},
    native::{BrokerClient, FollowerReader, NativeProducer, NativeReader},
    probe,
    troubles::RecentErrors,
};
use crate::{
    api::Client,
    plan::{ClientProperties, Isolation},
};

/// Makes the clients of one run.
#[derive(Clone, Debug)]
pub struct Cluster {
    pub access: Arc<Credentials>,
    /// At first the user's. Then every broker found, so that a new client gets in even if the first broker has died,
    /// and those of the user's that answer.
    addresses: Arc<Mutex<Vec<String>>>,
    troubles: Arc<RecentErrors>,
    throttles: Arc<Mutex<Vec<Throttled>>>,
    /// How many times larger the records are than their compressed batches.
    pub(super) compression_ratio: f64,
    pub(super) tap: Option<Arc<dyn RequestInterceptor>>,
    pub(super) headers: Arc<BTreeMap<String, String>>,
}

impl Cluster {
    pub fn new(access: Credentials) -> Self {
        let addresses = Arc::new(Mutex::new(access.servers.split(',').map(str::to_owned).collect()));
        let (troubles, throttles, headers) = Default::default();
        Self { access: Arc::new(access), addresses, troubles, throttles, compression_ratio: 1.0, tap: None, headers }
    }

    /// Another cluster of the same run.
    pub fn beside(&self, access: Credentials) -> Self {
        let Self { access, addresses, .. } = Self::new(access);
        Self { access, addresses, ..self.clone() }
    }

    /// A broker's words, if it has refused a login.
    pub fn login_refusal(&self) -> Option<String> {
        self.troubles.login_refusal()
    }

    fn with(&self, options: &ClientOptions) -> Self {
        Self {
            compression_ratio: options.compression_ratio,
            tap: options.interceptor.clone(),
            headers: options.headers.clone(),
            ..self.clone()
        }
    }

    pub fn learn(&self, brokers: impl Iterator<Item = String>) {
        let mut addresses = self.addresses.lock().unwrap();
        for broker in brokers {
            if !addresses.contains(&broker) {
                addresses.push(broker);
            }
        }
    }

    /// Starts new clients from these brokers. A bootstrap address that is none of them is used again only once it has
    /// answered, because a client that picks a dead one loses seconds that would count as Kafka's latency.
    pub fn start_from(&self, brokers: &[(i32, String)]) {
        let advertised: Vec<_> = brokers.iter().map(|(_, address)| address.clone()).collect();
        if advertised.is_empty() {
            return;
        }
        self.addresses.lock().unwrap().clone_from(&advertised);
        let bootstrap = self.access.servers.split(',').map(str::to_owned);
        for address in bootstrap.filter(|address| !advertised.contains(address)) {
            let cluster = self.clone();
            std::thread::spawn(move || {
                if probe::check(&address, &cluster.access).is_ok() {
                    cluster.learn([address].into_iter());
                }
            });
        }
    }

    pub fn addresses(&self) -> Vec<String> {
        self.addresses.lock().unwrap().clone()
    }

    pub(super) fn note(&self, trouble: &str, is_login: bool) {
        self.troubles.note(&self.access.scrub(trouble), is_login);
    }

    pub(super) fn throttled(&self, more: Throttled) {
        let mut all = self.throttles.lock().unwrap();
        match all.iter_mut().find(|it| (it.broker, it.writing) == (more.broker, more.writing)) {
            Some(earlier) => earlier.time += more.time,
            None if more.time.is_zero() => {}
            None => all.push(more),
        }
    }
}

impl Clients for Cluster {
    fn producer(
        &self,
        topic: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn Producer>, Error> {
        let cluster = self.with(options);
        if options.client == Client::Native {
            Ok(Box::new(NativeProducer::new(&cluster, topic, properties)))
        } else {
            Ok(Box::new(BatchProducer::new(&cluster, topic, properties)?))
        }
    }

    fn reader(
        &self,
        topic: &str,
        from: &[(i32, i64)],
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn Reader>, Error> {
        let cluster = self.with(options);
        if options.client == Client::Native {
            Ok(Box::new(NativeReader::new(&cluster, topic, from, properties)))
        } else {
            Ok(Box::new(Member::assigned(&cluster, topic, from, properties)?))
        }
    }

    fn group_member(
        &self,
        topic: &str,
        group: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Box<dyn GroupMember>, Error> {
        Ok(Box::new(Member::join(&self.with(options), topic, group, properties)?))
    }

    fn replica_reader(
        &self,
        broker: (i32, &str),
        topic: &str,
        isolation: Isolation,
        options: &ClientOptions,
    ) -> io::Result<Option<Box<dyn ReplicaReader>>> {
        let reader = FollowerReader::open(&self.with(options), broker, topic, isolation)?;
        Ok(reader.map(|reader| Box::new(reader) as Box<dyn ReplicaReader>))
    }

    fn admin(&self) -> Box<dyn Admin> {
        Box::new(AdminClient::new(self))
    }

    fn broker_admin(&self, address: &str) -> io::Result<Box<dyn BrokerAdmin>> {
        Ok(Box::new(BrokerClient::open(&self.access, address)?))
    }

    fn take_throttles(&self) -> Vec<Throttled> {
        std::mem::take(&mut self.throttles.lock().unwrap())
    }

    fn latest_error(&self) -> Option<String> {
        self.troubles.latest()
    }

    fn check_token(&self) -> Result<(), String> {
        match &self.access.login {
            Some(Login::Token(tokens)) => tokens.get().map(drop),
            _ => Ok(()),
        }
    }

    fn token_outage(&self) -> Option<String> {
        self.access.token_outage()
    }

    fn redact(&self, message: &str) -> String {
        self.access.scrub(message)
    }
}
