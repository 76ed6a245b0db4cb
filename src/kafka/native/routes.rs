//! Who leads each partition of a topic, a line to each of those brokers, and what is awaited on it.

use std::{
    collections::{BTreeMap, VecDeque},
    io,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use kafka_protocol::{
    messages::{
        InitProducerIdRequest, MetadataRequest, MetadataResponse, TopicName, metadata_request::MetadataRequestTopic,
    },
    protocol::{Request, StrBytes},
};

use super::connection::{self, Connection};
use crate::{
    api::properties::CLIENT_ID,
    kafka::{Cluster, Error, Throttled, librdkafka::check_code},
    plan::ClientProperties,
};

/// Between tries of anything.
pub const BACKOFF: Duration = Duration::from_millis(100);
/// A broker that keeps a request this long may have been replaced.
const SUSPICION: Duration = Duration::from_secs(1);
/// How soon a thread's result is noticed, and the end of a pause.
const GLANCES: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(10)];

#[derive(Clone, Copy)]
pub struct Leader {
    pub broker: i32,
    pub epoch: i32,
}

/// With the answer about a producer id, if one was asked for.
type Surveyed = (MetadataResponse, Option<Result<i64, Error>>);

/// What became of a request.
pub enum Reply<R> {
    Answered(R),
    /// It was not to be answered.
    Written,
    /// The broker may or may not have had it.
    Lost,
}

/// `T` is what the client remembers of each request.
struct Line<T> {
    address: String,
    connection: Option<Connection>,
    /// Also while the old one works, if its login is about to expire.
    dialing: Option<JoinHandle<io::Result<Connection>>>,
    dial_at: Instant,
    /// For a throttle.
    quiet_until: Instant,
    used_at: Instant,
    /// When it last lost a partition.
    deposed_at: Option<Instant>,
    awaited: VecDeque<(Instant, T)>,
}

pub struct Routes<T> {
    cluster: Cluster,
    pub topic: TopicName,
    client_id: StrBytes,
    request_timeout: Duration,
    leaders: BTreeMap<i32, Leader>,
    lines: BTreeMap<i32, Line<T>>,
    survey: Option<JoinHandle<io::Result<Surveyed>>>,
    surveyed_at: Option<Instant>,
    /// Whether the leaders are to be looked up again.
    pub stale: bool,
    pub needs_producer_id: bool,
    pub producer_id: Option<i64>,
    /// Why it will get none.
    pub refusal: Option<Error>,
    /// Whether sending a request twice does no harm.
    pub may_repeat: bool,
}

impl<T> Routes<T> {
    pub fn new(cluster: &Cluster, topic: &str, properties: &ClientProperties, request_timeout: Duration) -> Self {
        Self {
            cluster: cluster.clone(),
            topic: TopicName(topic.to_owned().into()),
            client_id: properties.get("client.id").unwrap_or(CLIENT_ID).to_owned().into(),
            request_timeout,
            leaders: BTreeMap::new(),
            lines: BTreeMap::new(),
            survey: None,
            surveyed_at: None,
            stale: true,
            needs_producer_id: false,
            producer_id: None,
            refusal: None,
            may_repeat: true,
        }
    }

    pub fn is_ready(&self) -> bool {
        !self.stale
            && self.survey.is_none()
            && !self.needs_producer_id
            && self.lines.values().all(|line| line.connection.is_some())
    }

    /// Has the leaders looked up again if that was last done so long ago.
    pub fn expire_leaders(&mut self, age: Duration, now: Instant) {
        self.stale |= self.surveyed_at.is_none_or(|at| now > at + age);
    }

    pub fn has_idle_line(&self) -> bool {
        self.lines.values().any(|line| line.awaited.is_empty())
    }

    /// The partition's leader, if it can take a request while it has fewer than `most`.
    pub fn open_leader(&mut self, partition: i32, most: usize, now: Instant) -> Option<Leader> {
        let found = self.leaders.get(&partition).and_then(|leader| Some((*leader, self.lines.get(&leader.broker)?)));
        self.stale |= found.is_none() && self.survey.is_none();
        let (leader, line) = found?;
        let is_replaced = line.dialing.as_ref().is_some_and(JoinHandle::is_finished);
        (line.connection.is_some() && !is_replaced && line.quiet_until <= now && line.awaited.len() < most)
            .then_some(leader)
    }

    /// To a broker that [`Self::open_leader`] has just given.
    pub fn send(&mut self, broker: i32, memo: T, write: impl FnOnce(&mut Connection) -> io::Result<()>) {
        let line = self.lines.get_mut(&broker).expect("an open leader has a line");
        line.used_at = Instant::now();
        line.awaited.push_back((line.used_at, memo));
        if let Some(Err(error)) =
            line.connection.as_mut().map(|connection| write(connection).and_then(|()| connection.flush()))
        {
            self.hang_up(broker, &error.to_string());
        }
    }

    /// What was awaited there comes back as lost.
    pub fn hang_up(&mut self, broker: i32, why: &str) {
        if let Some(line) = self.lines.get_mut(&broker).filter(|line| line.connection.is_some()) {
            (line.connection, line.dial_at, self.stale) = (None, Instant::now() + BACKOFF, true);
            self.cluster.note(&format!("{}: {why}", line.address), false);
        }
    }

    pub fn note(&self, words: &str) {
        self.cluster.note(words, false);
    }

    /// A broker that throttles answers at once, and expects to be left alone.
    pub fn throttle(&mut self, broker: i32, writing: bool, millis: i32) {
        if let Some((line, millis @ 1..)) = self.lines.get_mut(&broker).zip(u64::try_from(millis).ok()) {
            let time = Duration::from_millis(millis);
            line.quiet_until = Instant::now() + time;
            self.cluster.throttled(Throttled { broker, writing, time });
        }
    }

    /// Moves what can be moved, and returns the requests that have ended, in order for each broker.
    pub fn exchange<R: Request>(&mut self, answered: bool, now: Instant) -> Vec<(i32, T, Reply<R::Response>)> {
        let (mut ended, mut broken, mut is_slow) = (Vec::new(), Vec::new(), false);
        for (&broker, line) in &mut self.lines {
            if let Err(error) = line.exchange::<R>(answered, now, |memo, reply| ended.push((broker, memo, reply))) {
                broken.push((broker, error.to_string()));
            } else if let Some(&(sent_at, _)) = line.awaited.front().filter(|_| line.is_suspect(now)) {
                is_slow = true;
                if self.may_repeat && line.deposed_at > Some(sent_at) || now > sent_at + self.request_timeout {
                    broken.push((broker, "a request got no answer".to_owned()));
                }
            }
        }
        if is_slow {
            self.expire_leaders(SUSPICION, now);
        }
        broken.iter().for_each(|(broker, why)| self.hang_up(*broker, why));
        for (&broker, line) in &mut self.lines {
            if line.connection.is_none() {
                ended.extend(line.awaited.drain(..).map(|(_, memo)| (broker, memo, Reply::Lost)));
            }
            if let Err(error) = line.keep_connected(&self.cluster, &self.client_id, now) {
                self.cluster
                    .note(&format!("{}: {error}", line.address), error.kind() == io::ErrorKind::PermissionDenied);
                self.stale = true;
            }
        }
        self.keep_leaders(now);
        ended
    }

    /// Until a socket is ready, or something else may have changed.
    pub fn wait(&self, longest: Duration) {
        let has_threads = self.survey.is_some() || self.lines.values().any(|line| line.dialing.is_some());
        let mut interests: Vec<_> =
            self.lines.values().filter_map(|line| line.connection.as_ref()?.interest()).collect();
        connection::wait(&mut interests, longest.min(GLANCES[usize::from(!has_threads)]));
    }

    fn keep_leaders(&mut self, now: Instant) {
        match self.survey.take_if(|survey| survey.is_finished()).map(|survey| survey.join().expect("a survey panicked"))
        {
            Some(Ok((metadata, producer_id))) => {
                match producer_id {
                    Some(Ok(id)) => (self.producer_id, self.needs_producer_id) = (Some(id), false),
                    Some(Err(error)) if error.is_final() => self.refusal = Some(error),
                    Some(Err(error)) => self.note(&error.text),
                    None => {}
                }
                self.learn(metadata, now);
            }
            Some(Err(error)) => {
                self.note(&error.to_string());
                self.stale = true;
            }
            None => {}
        }
        if self.survey.is_none()
            && (self.stale || self.needs_producer_id)
            && self.surveyed_at.is_none_or(|at| now > at + 2 * BACKOFF)
        {
            (self.stale, self.surveyed_at) = (false, Some(now));
            // Any broker each time, since one may be cut off from the rest; but not one that looks frozen.
            let sound = self.lines.values().filter(|line| line.connection.is_some() && !line.is_suspect(now));
            let sound = fastrand::choice(sound.map(|line| line.address.clone()).collect::<Vec<_>>());
            let frozen =
                |address: &String| self.lines.values().any(|line| line.address == *address && line.is_suspect(now));
            let others: Vec<_> = self.cluster.addresses().into_iter().filter(|address| !frozen(address)).collect();
            let address = sound.or(fastrand::choice(others)).or(self.cluster.addresses().pop()).unwrap_or_default();
            let (access, client_id, topic, with_id) =
                (self.cluster.access.clone(), self.client_id.clone(), self.topic.clone(), self.needs_producer_id);
            self.survey = Some(thread::spawn(move || {
                let surveyed = Connection::open(&access, &address, client_id)
                    .and_then(|connection| survey(connection, topic, with_id));
                surveyed.map_err(|error| io::Error::other(format!("{address}: {error}")))
            }));
        }
    }

    fn learn(&mut self, metadata: MetadataResponse, now: Instant) {
        let addresses: BTreeMap<_, _> = super::survey::addresses(&metadata).into_iter().collect();
        self.cluster.learn(addresses.values().cloned());
        let partitions = metadata.topics.first().map_or(&[][..], |topic| &topic.partitions);
        self.stale |= partitions.is_empty();
        for partition in partitions {
            let leader = Leader { broker: partition.leader_id.0, epoch: partition.leader_epoch };
            let known = self.leaders.get(&partition.partition_index).copied();
            let Some(address) =
                addresses.get(&leader.broker).filter(|_| known.is_none_or(|known| known.epoch <= leader.epoch))
            else {
                self.stale = true;
                continue;
            };
            if let Some(line) =
                known.filter(|known| known.broker != leader.broker).and_then(|known| self.lines.get_mut(&known.broker))
            {
                line.deposed_at = Some(now);
            }
            self.leaders.insert(partition.partition_index, leader);
            let line = || Line {
                address: String::new(),
                connection: None,
                dialing: None,
                dial_at: now,
                quiet_until: now,
                used_at: now,
                deposed_at: None,
                awaited: VecDeque::new(),
            };
            self.lines.entry(leader.broker).or_insert_with(line).address.clone_from(address);
        }
        self.lines.retain(|&broker, line| {
            !line.awaited.is_empty() || self.leaders.values().any(|leader| leader.broker == broker)
        });
    }
}

fn survey(mut connection: Connection, topic: TopicName, with_id: bool) -> io::Result<Surveyed> {
    let topics = vec![MetadataRequestTopic::default().with_name(Some(topic))];
    let metadata = connection
        .call(&MetadataRequest::default().with_topics(Some(topics)).with_allow_auto_topic_creation(false), 4..=12)?;
    let granted = with_id
        .then(|| connection.call(&InitProducerIdRequest::default().with_transactional_id(None), 0..=4))
        .transpose()?;
    Ok((metadata, granted.map(|it| check_code(it.error_code).map(|()| it.producer_id.0))))
}

impl<T> Line<T> {
    fn is_suspect(&self, now: Instant) -> bool {
        self.awaited.front().is_some_and(|(sent_at, _)| now > *sent_at + SUSPICION)
    }

    fn exchange<R: Request>(
        &mut self,
        answered: bool,
        now: Instant,
        mut end: impl FnMut(T, Reply<R::Response>),
    ) -> io::Result<()> {
        let Some(connection) = &mut self.connection else { return Ok(()) };
        // A broker closes a connection that has long been idle, and the next request would be lost on it.
        if self.awaited.is_empty() && now > self.used_at + SUSPICION {
            return connection.check_open();
        }
        let is_written = connection.flush()?;
        while !self.awaited.is_empty() {
            let reply = match answered {
                true => connection.receive::<R>()?.map(Reply::Answered),
                false => is_written.then(|| connection.forget_oldest()).map(|()| Reply::Written),
            };
            let Some(reply) = reply else { break };
            end(self.awaited.pop_front().expect("one is awaited").1, reply);
        }
        Ok(())
    }

    /// A login is renewed on a new connection, which takes over between requests.
    fn keep_connected(&mut self, cluster: &Cluster, client_id: &StrBytes, now: Instant) -> io::Result<()> {
        if let Some(dialed) = self.dialing.take_if(|dialing| dialing.is_finished() && self.awaited.is_empty()) {
            let dialed = dialed.join().expect("connecting panicked");
            self.connection = Some(dialed.inspect_err(|_| self.dial_at = now + 2 * BACKOFF)?);
        }
        let is_wanted =
            self.connection.as_ref().is_none_or(|connection| connection.renew_at.is_some_and(|at| at <= now));
        if is_wanted && self.dialing.is_none() && self.dial_at <= now {
            let (access, address, client_id) = (cluster.access.clone(), self.address.clone(), client_id.clone());
            self.dialing = Some(thread::spawn(move || Connection::open(&access, &address, client_id)));
        }
        Ok(())
    }
}
