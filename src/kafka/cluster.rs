//! What all of a run's clients share, whichever kind they are.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use super::{
    Error, Producer, Reader, RequestInterceptor, Throttled,
    access::Credentials,
    librdkafka::{BatchProducer, Member},
    native::{NativeProducer, NativeReader},
    probe,
    troubles::RecentErrors,
};
use crate::{api::Client, plan::ClientProperties};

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
    is_native: bool,
}

impl Cluster {
    pub fn new(access: Credentials) -> Self {
        let addresses = Arc::new(Mutex::new(access.servers.split(',').map(str::to_owned).collect()));
        let (troubles, throttles, headers) = Default::default();
        Self {
            access: Arc::new(access),
            addresses,
            troubles,
            throttles,
            compression_ratio: 1.0,
            tap: None,
            headers,
            is_native: false,
        }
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

    /// Its producers put these on every record, and its readers look for them.
    pub fn with_headers(self, headers: &BTreeMap<String, String>) -> Self {
        Self { headers: Arc::new(headers.clone()), ..self }
    }

    /// librdkafka decompresses a whole fetch at once, so its readers ask for less of records that compress well.
    pub fn with_compression_ratio(self, compression_ratio: f64) -> Self {
        Self { compression_ratio, ..self }
    }

    /// Those that its clients have met since the last call.
    pub fn take_throttles(&self) -> Vec<Throttled> {
        std::mem::take(&mut self.throttles.lock().unwrap())
    }

    /// The same cluster, for clients whose requests pass this tap.
    pub fn tapped(&self, tap: Arc<dyn RequestInterceptor>) -> Self {
        Self { tap: Some(tap), ..self.clone() }
    }

    /// Which client its producers and readers are. All else is librdkafka's.
    pub fn through(self, client: Client) -> Self {
        Self { is_native: client == Client::Native, ..self }
    }

    /// The last error that any client met of late.
    pub fn latest_trouble(&self) -> Option<String> {
        self.troubles.latest()
    }

    pub fn producer(&self, topic: &str, properties: &ClientProperties) -> Result<Box<dyn Producer>, Error> {
        Ok(match self.is_native {
            true => Box::new(NativeProducer::new(self, topic, properties)),
            false => Box::new(BatchProducer::new(self, topic, properties)?),
        })
    }

    /// Reads these partitions from these offsets, in no group.
    pub fn reader(
        &self,
        topic: &str,
        from: &[(i32, i64)],
        properties: &ClientProperties,
    ) -> Result<Box<dyn Reader>, Error> {
        Ok(match self.is_native {
            true => Box::new(NativeReader::new(self, topic, from, properties)),
            false => Box::new(Member::assigned(self, topic, from, properties)?),
        })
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
