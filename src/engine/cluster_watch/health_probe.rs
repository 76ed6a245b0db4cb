//! The guard's probe: watches a cluster on the administrator's connection, and remembers how long each broker was out.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use crate::{
    api::{
        Coordinator,
        survey::{BrokerSnapshot, ClusterSnapshot, ProbeRequest},
    },
    check::metadata::Layout,
    kafka::{BrokerClient, access::Credentials},
};

/// How long a topic's minimum is trusted.
const SETTINGS_LIFE: Duration = Duration::from_secs(5);

const PULSE_INTERVAL: Duration = Duration::from_millis(250);
const SILENCE: Duration = Duration::from_secs(2);

/// Kafka lists a dead broker as in sync until its session has run out. This tells since when it has been dead.
#[derive(Default)]
struct Pulse {
    address: String,
    answered_at: Option<Instant>,
}

impl Pulse {
    fn start(access: Arc<Credentials>) -> Arc<Mutex<Self>> {
        let pulse = Arc::new(Mutex::new(Self::default()));
        let (own, mut line) = (pulse.clone(), None::<BrokerClient>);
        thread::spawn(move || {
            loop {
                thread::sleep(PULSE_INTERVAL);
                let address = own.lock().unwrap().address.clone();
                line = line
                    .or_else(|| BrokerClient::open(&access, &address).ok())
                    .and_then(|mut line| line.brokers().ok().map(|_| line));
                line.as_ref().inspect(|_| own.lock().unwrap().answered_at = Some(Instant::now()));
            }
        });
        pulse
    }
}

pub struct HealthProbe {
    inquiry: ProbeRequest,
    access: Arc<Credentials>,
    /// Those of live brokers come first. When a look fails, the next begins with the second.
    addresses: Vec<String>,
    survey: Option<BrokerClient>,
    min_isr: (BTreeMap<String, usize>, Instant),
    brokers: BTreeMap<i32, BrokerSnapshot>,
    /// Each with when it had last answered, as of the last look.
    pulses: BTreeMap<i32, (Arc<Mutex<Pulse>>, Option<Instant>)>,
    looked_at: Instant,
    /// Those that led any partition then.
    leading: BTreeSet<i32>,
    sighting: ClusterSnapshot,
}

impl HealthProbe {
    pub fn new(inquiry: ProbeRequest, access: Credentials) -> Self {
        let (addresses, min_isr) =
            (access.servers.split(',').map(str::to_owned).collect(), (BTreeMap::new(), Instant::now()));
        let (survey, brokers, sighting) = Default::default();
        Self {
            inquiry,
            access: Arc::new(access),
            addresses,
            pulses: BTreeMap::new(),
            survey,
            min_isr,
            brokers,
            looked_at: Instant::now(),
            leading: BTreeSet::new(),
            sighting,
        }
    }

    pub fn look(&mut self) -> ClusterSnapshot {
        let asked = self.addresses[0].clone();
        self.sighting.trouble = None;
        if let Err(error) = self.ask() {
            let words = self.access.scrub(&error.to_string());
            self.sighting.trouble.get_or_insert(format!("the probe cannot read {asked}: {words}"));
            self.addresses.rotate_left(1);
        }
        ClusterSnapshot { brokers: self.brokers.values().cloned().collect(), ..self.sighting.clone() }
    }

    fn ask(&mut self) -> io::Result<()> {
        let mut survey = self.survey.take().map_or_else(|| BrokerClient::open(&self.access, &self.addresses[0]), Ok)?;
        let (mut layout, addresses) = survey.layout()?;
        for (id, address) in addresses.iter().cloned() {
            self.addresses.extend(Some(address.clone()).filter(|it| !self.addresses.contains(it)));
            self.pulses
                .entry(id)
                .or_insert_with(|| (Pulse::start(self.access.clone()), None))
                .0
                .lock()
                .unwrap()
                .address = address;
        }
        self.addresses.sort_by_key(|known| addresses.iter().all(|(_, alive)| alive != known));
        let out = layout.out();
        self.note_who_is_out(&layout, &out);
        // A frozen controller holds up the questions below, and this says more than their timeout would.
        self.sighting.trouble = out.into_values().next();

        if self.min_isr.1.elapsed() > SETTINGS_LIFE
            || layout.topics.iter().any(|topic| !self.min_isr.0.contains_key(&topic.name))
        {
            self.min_isr = (survey.min_isr(layout.topics.iter().map(|topic| &topic.name))?, Instant::now());
        }
        layout
            .topics
            .iter_mut()
            .for_each(|topic| topic.min_isr = self.min_isr.0.get(&topic.name).copied().unwrap_or(usize::MAX));
        layout.voters = survey.voters()?;
        for broker in self.brokers.values_mut() {
            let rack: Vec<_> =
                layout.brokers.iter().filter(|(_, (_, rack))| *rack == broker.rack).map(|(&id, _)| id).collect();
            (broker.harm, broker.rack_harm) = (layout.harm(&[broker.id]), layout.harm(&rack));
        }
        let ProbeRequest { topic, group, transactional_id, partitions, .. } = &self.inquiry;
        let mut coordinator =
            |kind, key: &Option<String>| key.as_ref().map_or(Ok(None), |key| survey.coordinator(kind, key));
        let own = layout.topics.iter().find(|it| it.name == *topic);
        let leaders = own.iter().flat_map(|it| &it.partitions).map(|it| (it.partition as u32, it.leader));
        let is_silent = |id: &&i32| self.pulses[id].1.is_none_or(|at| at.elapsed() > SILENCE);
        let silent = layout.brokers.keys().find(is_silent);
        self.sighting = ClusterSnapshot {
            has_topic: own.is_some(),
            trouble: layout.trouble().or(silent.map(|id| format!("broker {id} does not answer the probe"))),
            brokers: Vec::new(),
            leaders: leaders.filter(|(partition, _)| partitions.contains(partition)).collect(),
            group_coordinator: coordinator(Coordinator::Group, group)?,
            transaction_coordinator: coordinator(Coordinator::Transaction, transactional_id)?,
            cluster_id: layout.cluster_id,
        };
        self.survey = Some(survey);
        Ok(())
    }

    fn note_who_is_out(&mut self, layout: &Layout, out: &BTreeMap<i32, String>) {
        let since = std::mem::replace(&mut self.looked_at, Instant::now()).elapsed();
        for (&id, (host, rack)) in &layout.brokers {
            let broker = self.brokers.entry(id).or_default();
            (broker.id, broker.host, broker.rack) = (id, host.clone(), rack.clone());
        }
        let led = std::mem::replace(
            &mut self.leading,
            layout.topics.iter().flat_map(|it| &it.partitions).map(|it| it.leader).collect(),
        );
        for (id, broker) in &mut self.brokers {
            let is_out = out.contains_key(id) || !layout.brokers.contains_key(id);
            // One that went and came back between two looks has lost all that it led.
            let has_left = is_out || led.contains(id) && !self.leading.contains(id);
            let (pulse, answered_at) = self.pulses.get_mut(id).expect("each broker that was listed has one");
            let answered_at = std::mem::replace(answered_at, pulse.lock().unwrap().answered_at);
            let out_for = match std::mem::replace(&mut broker.is_out, is_out) {
                true => since,
                false if has_left => answered_at.map_or(since, |at| at.elapsed()),
                false => continue,
            };
            broker.out_ms += out_for.as_millis().max(1) as u64;
        }
    }
}
