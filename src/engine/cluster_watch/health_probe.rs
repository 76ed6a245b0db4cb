//! The health probe: watches a cluster through the administrator's connection, and adds up how long each broker was out of sync.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use super::controllers::Controllers;
use crate::{
    api::{
        Coordinator,
        survey::{BrokerSnapshot, ClusterSnapshot, ProbeSubject},
    },
    check::metadata::Layout,
    kafka::{BrokerClient, auth::Credentials},
};

/// How long a topic's `min.insync.replicas` is cached.
const SETTINGS_LIFE: Duration = Duration::from_secs(5);

/// A snapshot with more distinct ISRs than this would be too large to log several times a second.
const MAX_DISTINCT_ISRS: usize = 2_000;

const PING_INTERVAL: Duration = Duration::from_millis(250);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(2);

/// Kafka lists a dead broker as in sync until its session has run out. Pings tell when the broker died.
#[derive(Default)]
struct BrokerPing {
    address: String,
    responded_at: Option<Instant>,
}

impl BrokerPing {
    fn start(credentials: Arc<Credentials>) -> Arc<Mutex<Self>> {
        let ping = Arc::new(Mutex::new(Self::default()));
        let shared = ping.clone();
        let mut client: Option<BrokerClient> = None;
        thread::spawn(move || {
            while Arc::strong_count(&shared) > 1 {
                thread::sleep(PING_INTERVAL);
                let address = shared.lock().unwrap().address.clone();
                if client.is_none() {
                    client = BrokerClient::open(&credentials, &address).ok();
                }
                if client.as_mut().is_some_and(|client| client.brokers().is_ok()) {
                    shared.lock().unwrap().responded_at = Some(Instant::now());
                } else {
                    client = None;
                }
            }
        });
        ping
    }
}

pub struct HealthProbe {
    subject: ProbeSubject,
    credentials: Arc<Credentials>,
    /// The addresses of live brokers come first. When a query fails, the next query uses the next address.
    addresses: Vec<String>,
    client: Option<BrokerClient>,
    min_isr: BTreeMap<String, usize>,
    min_isr_read_at: Instant,
    brokers: BTreeMap<i32, BrokerSnapshot>,
    /// For each broker, also when it had last responded as of the last snapshot.
    pings: BTreeMap<i32, (Arc<Mutex<BrokerPing>>, Option<Instant>)>,
    checked_at: Instant,
    /// The brokers that led any partition at that time.
    leading: BTreeSet<i32>,
    controllers: Controllers,
    quorum_read_at: Instant,
    /// The run's replicas that have been in sync since they were assigned, as partition and broker.
    established: Option<BTreeSet<(i32, i32)>>,
    snapshot: ClusterSnapshot,
}

impl HealthProbe {
    pub fn new(subject: ProbeSubject, credentials: Credentials) -> Self {
        Self {
            subject,
            addresses: credentials.servers.split(',').map(str::to_owned).collect(),
            credentials: Arc::new(credentials),
            client: None,
            min_isr: BTreeMap::new(),
            min_isr_read_at: Instant::now(),
            brokers: BTreeMap::new(),
            pings: BTreeMap::new(),
            checked_at: Instant::now(),
            leading: BTreeSet::new(),
            controllers: Controllers::default(),
            quorum_read_at: Instant::now(),
            established: None,
            snapshot: ClusterSnapshot::default(),
        }
    }

    /// Takes snapshots until `report` returns false.
    pub fn watch(mut self, mut report: impl FnMut(ClusterSnapshot) -> bool) {
        loop {
            let began = Instant::now();
            if !report(self.snapshot()) {
                return;
            }
            // Describing a large cluster is work for its brokers.
            thread::sleep((began.elapsed() * 4).clamp(Duration::from_millis(250), Duration::from_secs(1)));
        }
    }

    pub fn snapshot(&mut self) -> ClusterSnapshot {
        let asked = self.addresses[0].clone();
        self.snapshot.problem = None;
        self.snapshot.is_complete = false;
        if let Err(error) = self.query() {
            let message = self.credentials.redact(&error.to_string());
            self.snapshot.problem.get_or_insert(format!("the probe cannot read {asked}: {message}"));
            self.addresses.rotate_left(1);
        }
        ClusterSnapshot { brokers: self.brokers.values().cloned().collect(), ..self.snapshot.clone() }
    }

    fn query(&mut self) -> io::Result<()> {
        let mut client = match self.client.take() {
            Some(client) => client,
            None => BrokerClient::open(&self.credentials, &self.addresses[0])?,
        };
        let (mut layout, addresses) = client.layout()?;
        for (id, address) in addresses.iter().cloned() {
            if !self.addresses.contains(&address) {
                self.addresses.push(address.clone());
            }
            let (ping, _) = self.pings.entry(id).or_insert_with(|| (BrokerPing::start(self.credentials.clone()), None));
            ping.lock().unwrap().address = address;
        }
        self.addresses.sort_by_key(|known| addresses.iter().all(|(_, alive)| alive != known));
        self.leave_out_new_replicas(&mut layout);
        let out = layout.out_of_sync();
        self.add_time_out_of_sync(&layout, &out);
        // A frozen controller holds up the requests below, and this says more than their timeout would.
        self.snapshot.problem = out.into_values().next();

        let has_new_topic = layout.topics.iter().any(|topic| !self.min_isr.contains_key(&topic.name));
        if has_new_topic || self.min_isr_read_at.elapsed() > SETTINGS_LIFE {
            self.min_isr = client.min_isr(layout.topics.iter().map(|topic| &topic.name))?;
            self.min_isr_read_at = Instant::now();
        }
        for topic in &mut layout.topics {
            topic.min_isr = self.min_isr.get(&topic.name).copied().unwrap_or(usize::MAX);
        }
        let quorum = client.quorum()?;
        if let Some(quorum) = &quorum {
            let since = std::mem::replace(&mut self.quorum_read_at, Instant::now()).elapsed();
            self.controllers.see(quorum, |id| self.brokers.contains_key(&id), since);
            layout.voters = Some(quorum.voters.clone());
        }
        let redundancy = layout.redundancy();
        for broker in self.brokers.values_mut().chain(self.controllers.nodes.values_mut()) {
            let rack: Vec<_> =
                layout.brokers.iter().filter(|(_, (_, rack))| *rack == broker.rack).map(|(&id, _)| id).collect();
            broker.outage = redundancy.outage_risk(&[broker.id]);
            broker.rack_outage = redundancy.outage_risk(&rack);
        }
        let ProbeSubject { topic, group, transactional_id, partitions, has_several_targets } = &self.subject;
        let mut coordinator =
            |kind, key: &Option<String>| key.as_ref().map_or(Ok(None), |key| client.coordinator(kind, key));
        let run_topic = layout.topics.iter().find(|entry| entry.name == *topic);
        let watched = run_topic.iter().flat_map(|entry| &entry.partitions);
        let watched = watched.filter(|entry| partitions.contains(&(entry.partition as u32)));
        let silent = layout.brokers.keys().find(|id| self.brokers[id].is_silent);
        self.snapshot = ClusterSnapshot {
            has_topic: run_topic.is_some(),
            problem: layout.health_problem().or(silent.map(|id| format!("broker {id} does not answer the probe"))),
            is_complete: true,
            brokers: Vec::new(),
            active_controller: quorum.map(|quorum| quorum.leader),
            voters: layout.voters.iter().flatten().map(|&(id, _)| id).collect(),
            controllers: self.controllers.nodes.values().cloned().collect(),
            redundancy: (*has_several_targets && redundancy.partitions.len() <= MAX_DISTINCT_ISRS)
                .then_some(redundancy),
            leaders: watched.clone().map(|entry| (entry.partition as u32, entry.leader)).collect(),
            in_sync: watched.map(|entry| (entry.partition as u32, entry.in_sync.clone())).collect(),
            group_coordinator: coordinator(Coordinator::Group, group)?,
            transaction_coordinator: coordinator(Coordinator::Transaction, transactional_id)?,
            cluster_id: layout.cluster_id,
        };
        self.client = Some(client);
        Ok(())
    }

    /// A replica that the run's own reassignment is still filling says nothing about its broker's health.
    fn leave_out_new_replicas(&mut self, layout: &mut Layout) {
        let Some(topic) = layout.topics.iter_mut().find(|topic| topic.name == self.subject.topic) else { return };
        let mut established = BTreeSet::new();
        for replicas in &mut topic.partitions {
            let was_established =
                |broker| self.established.as_ref().is_none_or(|before| before.contains(&(replicas.partition, broker)));
            replicas.all.retain(|&broker| replicas.in_sync.contains(&broker) || was_established(broker));
            established.extend(replicas.all.iter().map(|&broker| (replicas.partition, broker)));
        }
        self.established = Some(established);
    }

    fn add_time_out_of_sync(&mut self, layout: &Layout, out: &BTreeMap<i32, String>) {
        let since = std::mem::replace(&mut self.checked_at, Instant::now()).elapsed();
        for (&id, (host, rack)) in &layout.brokers {
            let broker = self.brokers.entry(id).or_default();
            broker.id = id;
            broker.host = host.clone();
            broker.rack = rack.clone();
        }
        let led = std::mem::replace(
            &mut self.leading,
            layout.topics.iter().flat_map(|entry| &entry.partitions).map(|entry| entry.leader).collect(),
        );
        for (id, broker) in &mut self.brokers {
            let is_out_of_sync = out.contains_key(id) || !layout.brokers.contains_key(id);
            // A broker that left and came back between two snapshots no longer leads any partition. In a shorter time
            // than a restart takes, only an election can have caused that.
            let has_left = is_out_of_sync || since > SILENCE_TIMEOUT && led.contains(id) && !self.leading.contains(id);
            let (ping, responded_at) = self.pings.get_mut(id).expect("each broker that was listed has a ping");
            let responded_at = std::mem::replace(responded_at, ping.lock().unwrap().responded_at);
            broker.is_silent = self.pings[id].1.is_none_or(|at| at.elapsed() > SILENCE_TIMEOUT);
            let was_out_of_sync = std::mem::replace(&mut broker.is_out_of_sync, is_out_of_sync);
            let out_for = if was_out_of_sync {
                since
            } else if has_left {
                responded_at.map_or(since, |at| at.elapsed())
            } else {
                continue;
            };
            broker.out_ms += out_for.as_millis().max(1) as u64;
        }
    }
}
