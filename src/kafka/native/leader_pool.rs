//! The leader of each partition of a topic, a connection to each of those brokers, and the requests in flight on it.

use std::{
    collections::BTreeMap,
    io,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use kafka_protocol::{
    messages::{InitProducerIdRequest, MetadataResponse, TopicName},
    protocol::{Request, StrBytes},
};

use super::{
    broker_connection::{BACKOFF, BrokerConnection, Outcome, Responses, SLOW_RESPONSE},
    connection::{self, Connection},
    login,
    metadata::{self, Scope},
};
use crate::{
    api::properties::CLIENT_ID,
    kafka::{
        codes::check_code,
        context::ClusterContext,
        types::{Error, Throttled},
    },
    plan::ClientProperties,
};

/// The longest wait on the sockets, which bounds how late the end of a backoff is noticed.
const MAX_WAIT: Duration = Duration::from_millis(10);
/// The longest wait on the sockets while a background thread may finish.
const MAX_WAIT_FOR_THREAD: Duration = Duration::from_millis(1);
/// How often to look for a partition that the topic does not have yet.
const NEW_PARTITION_INTERVAL: Duration = Duration::from_secs(1);
const REFRESH_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub struct Leader {
    pub broker: i32,
    pub epoch: i32,
}

/// The result of a metadata refresh.
struct Refresh {
    metadata: MetadataResponse,
    /// `None` unless a producer id was needed.
    producer_id: Option<Result<i64, Error>>,
}

/// `T` is what the client remembers about each request.
pub struct LeaderPool<T> {
    cluster: ClusterContext,
    pub topic: TopicName,
    client_id: StrBytes,
    request_timeout: Duration,
    /// The most partitions that metadata has shown.
    pub partition_count: Option<usize>,
    leaders: BTreeMap<i32, Leader>,
    brokers: BTreeMap<i32, BrokerConnection<T>>,
    refreshing: Option<JoinHandle<io::Result<Refresh>>>,
    refreshed_at: Option<Instant>,
    /// Whether the leaders must be looked up again.
    pub is_stale: bool,
    pub needs_producer_id: bool,
    pub producer_id: Option<i64>,
    /// Why the cluster will not grant a producer id.
    pub producer_id_error: Option<Error>,
    /// Whether sending a request twice does no harm.
    pub may_resend: bool,
}

impl<T> LeaderPool<T> {
    pub fn new(
        cluster: &ClusterContext,
        topic: &str,
        properties: &ClientProperties,
        request_timeout: Duration,
    ) -> Self {
        Self {
            cluster: cluster.clone(),
            topic: metadata::topic_name(topic),
            client_id: properties.get("client.id").unwrap_or(CLIENT_ID).to_owned().into(),
            request_timeout,
            partition_count: None,
            leaders: BTreeMap::new(),
            brokers: BTreeMap::new(),
            refreshing: None,
            refreshed_at: None,
            is_stale: true,
            needs_producer_id: false,
            producer_id: None,
            producer_id_error: None,
            may_resend: true,
        }
    }

    pub fn is_ready(&self) -> bool {
        !self.is_stale
            && self.refreshing.is_none()
            && !self.needs_producer_id
            && self.brokers.values().all(|broker| broker.connection.is_some())
    }

    /// Has the leaders looked up again if the last lookup is older than `max_age`.
    pub fn expire_leaders(&mut self, max_age: Duration, now: Instant) {
        self.is_stale |= self.refreshed_at.is_none_or(|refreshed_at| now > refreshed_at + max_age);
    }

    pub fn has_idle_broker(&self) -> bool {
        self.brokers.values().any(|broker| broker.in_flight.is_empty())
    }

    /// The partition's leader, if it can take another request now.
    pub fn available_leader(&mut self, partition: i32, max_in_flight: usize, now: Instant) -> Option<Leader> {
        if self.partition_count.is_some_and(|count| partition as usize >= count) {
            self.expire_leaders(NEW_PARTITION_INTERVAL, now);
            return None;
        }
        let found = self.leaders.get(&partition).and_then(|leader| Some((*leader, self.brokers.get(&leader.broker)?)));
        self.is_stale |= found.is_none() && self.refreshing.is_none();
        let (leader, broker) = found?;
        let has_replacement = broker.connecting.as_ref().is_some_and(JoinHandle::is_finished);
        let is_available = broker.connection.is_some()
            && !has_replacement
            && broker.throttled_until <= now
            && broker.in_flight.len() < max_in_flight;
        is_available.then_some(leader)
    }

    /// Sends to a broker that [`Self::available_leader`] has just returned.
    pub fn send(&mut self, id: i32, context: T, write: impl FnOnce(&mut Connection) -> io::Result<()>) {
        let broker = self.brokers.get_mut(&id).expect("an available leader is in the pool");
        broker.used_at = Instant::now();
        broker.in_flight.push_back((broker.used_at, context));
        let Some(connection) = &mut broker.connection else { return };
        match write(connection).and_then(|()| connection.flush()) {
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                self.disconnect(id, &format!("{error}; set spec.client: Librdkafka"));
            }
            Err(error) => self.disconnect(id, &error.to_string()),
        }
    }

    /// The next [`Self::poll`] reports the broker's requests in flight as lost.
    pub fn disconnect(&mut self, id: i32, reason: &str) {
        if let Some(broker) = self.brokers.get_mut(&id)
            && broker.connection.take().is_some()
        {
            broker.connect_at = Instant::now() + BACKOFF;
            self.is_stale = true;
            self.cluster.record_error(&format!("{}: {reason}", broker.address));
        }
    }

    pub fn record_error(&self, message: &str) {
        self.cluster.record_error(message);
    }

    /// From this version of `R` on, a broker that throttles responds at once, and expects no request during the
    /// throttle time. Before that version, the broker has already delayed its response by that time.
    pub fn throttle<R: Request>(&mut self, throttled: Throttled, client_waits_from: i16) {
        if !throttled.time.is_zero()
            && let Some(broker) = self.brokers.get_mut(&throttled.broker)
        {
            let supports = |connection: &Connection| connection.version::<R>(client_waits_from..=i16::MAX).is_ok();
            if broker.connection.as_ref().is_none_or(supports) {
                broker.throttled_until = Instant::now() + throttled.time;
            }
            self.cluster.record_throttle(throttled);
        }
    }

    /// Reads and writes without blocking. Returns the requests that have ended, in order for each broker.
    pub fn poll<R: Request>(&mut self, responses: Responses, now: Instant) -> Vec<(i32, T, Outcome<R::Response>)> {
        let mut ended = Vec::new();
        let mut broken = Vec::new();
        let mut is_any_slow = false;
        for (&id, broker) in &mut self.brokers {
            let on_end = |context, outcome| ended.push((id, context, outcome));
            if let Err(error) = broker.poll::<R>(responses, now, on_end) {
                broken.push((id, error.to_string()));
            } else if let Some(sent_at) = broker.slow_request_sent_at(now) {
                is_any_slow = true;
                let has_moved = self.may_resend && broker.lost_leadership_at > Some(sent_at);
                if has_moved || now > sent_at + self.request_timeout {
                    broken.push((id, "a request got no response".to_owned()));
                }
            }
        }
        if is_any_slow {
            self.expire_leaders(SLOW_RESPONSE, now);
        }
        for (id, reason) in broken {
            self.disconnect(id, &reason);
        }
        for (&id, broker) in &mut self.brokers {
            if broker.connection.is_none() {
                ended.extend(broker.in_flight.drain(..).map(|(_, context)| (id, context, Outcome::Lost)));
            }
            if let Err(error) = broker.keep_connected(&self.cluster, &self.client_id, now) {
                self.cluster.record_error(&format!("{}: {error}", broker.address));
                self.is_stale = true;
            }
        }
        self.finish_refresh(now);
        self.start_refresh(now);
        ended
    }

    /// Waits until a socket is ready, or something else may have changed.
    pub fn wait(&self, timeout: Duration) {
        let has_threads = self.refreshing.is_some() || self.brokers.values().any(|broker| broker.connecting.is_some());
        let mut interests: Vec<_> =
            self.brokers.values().filter_map(|broker| broker.connection.as_ref()?.interest()).collect();
        connection::wait(&mut interests, timeout.min(if has_threads { MAX_WAIT_FOR_THREAD } else { MAX_WAIT }));
    }

    fn start_refresh(&mut self, now: Instant) {
        let is_needed = self.is_stale || self.needs_producer_id;
        let is_too_soon = self.refreshed_at.is_some_and(|refreshed_at| now <= refreshed_at + 2 * BACKOFF);
        if self.refreshing.is_some() || !is_needed || is_too_soon {
            return;
        }
        self.is_stale = false;
        self.refreshed_at = Some(now);
        let address = self.address_for_refresh(now);
        let cluster = self.cluster.clone();
        let scope = Scope::Topic(self.topic.clone());
        let needs_producer_id = self.needs_producer_id;
        let refresh = move |address: &str| {
            let mut connection = match cluster.idle.take(address) {
                Some(connection) => connection,
                None => login::connect(&cluster.credentials(), address, CLIENT_ID.into())?,
            };
            connection.deadline = Some(Instant::now() + REFRESH_TIMEOUT);
            let metadata = metadata::fetch(&mut connection, &scope)?;
            let producer_id = if needs_producer_id { Some(init_producer_id(&mut connection)?) } else { None };
            cluster.idle.keep(address, connection);
            io::Result::Ok(Refresh { metadata, producer_id })
        };
        self.refreshing = Some(thread::spawn(move || {
            refresh(&address).map_err(|error| io::Error::other(format!("{address}: {error}")))
        }));
    }

    /// A random broker each time, since one may be cut off from the rest, but not one that seems frozen.
    fn address_for_refresh(&self, now: Instant) -> String {
        let (slow, responsive): (Vec<_>, Vec<_>) =
            self.brokers.values().partition(|broker| broker.slow_request_sent_at(now).is_some());
        let connected: Vec<_> = responsive.into_iter().filter(|broker| broker.connection.is_some()).collect();
        if let Some(broker) = fastrand::choice(connected) {
            return broker.address.clone();
        }
        let mut others = self.cluster.addresses();
        others.retain(|address| slow.iter().all(|broker| broker.address != *address));
        fastrand::choice(others).or_else(|| self.cluster.addresses().pop()).unwrap_or_default()
    }

    fn finish_refresh(&mut self, now: Instant) {
        let Some(thread) = self.refreshing.take_if(|thread| thread.is_finished()) else { return };
        match thread.join().expect("a metadata refresh panicked") {
            Ok(Refresh { metadata, producer_id }) => {
                match producer_id {
                    Some(Ok(id)) => {
                        self.producer_id = Some(id);
                        self.needs_producer_id = false;
                    }
                    Some(Err(error)) if error.is_final() => self.producer_id_error = Some(error),
                    Some(Err(error)) => self.record_error(&error.text),
                    None => {}
                }
                self.update_leaders(&metadata, now);
            }
            Err(error) => {
                self.record_error(&error.to_string());
                self.is_stale = true;
            }
        }
    }

    fn update_leaders(&mut self, response: &MetadataResponse, now: Instant) {
        let addresses = BTreeMap::from_iter(metadata::brokers(response));
        self.cluster.add_addresses(addresses.values().cloned());
        let partitions = response.topics.first().map_or(&[][..], |topic| &topic.partitions);
        self.is_stale |= partitions.is_empty();
        self.partition_count = self.partition_count.max(Some(partitions.len()));
        for partition in partitions {
            let leader = Leader { broker: partition.leader_id.0, epoch: partition.leader_epoch };
            let previous = self.leaders.get(&partition.partition_index).copied();
            let is_outdated = previous.is_some_and(|previous| previous.epoch > leader.epoch);
            if is_outdated || !addresses.contains_key(&leader.broker) {
                self.is_stale = true;
                continue;
            }
            let address = &addresses[&leader.broker];
            if let Some(previous) = previous
                && previous.broker != leader.broker
                && let Some(broker) = self.brokers.get_mut(&previous.broker)
            {
                broker.lost_leadership_at = Some(now);
            }
            self.leaders.insert(partition.partition_index, leader);
            self.brokers.entry(leader.broker).or_insert_with(|| BrokerConnection::new(now)).address.clone_from(address);
        }
        self.brokers.retain(|&id, broker| {
            !broker.in_flight.is_empty() || self.leaders.values().any(|leader| leader.broker == id)
        });
    }
}

/// The outer error is the connection's, and the inner one the broker's.
fn init_producer_id(connection: &mut Connection) -> io::Result<Result<i64, Error>> {
    let response = connection.call(&InitProducerIdRequest::default().with_transactional_id(None), 0..=4)?;
    Ok(check_code(response.error_code).map(|()| response.producer_id.0))
}
