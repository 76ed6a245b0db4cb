//! A topic for one case of the contract, and the waiting that real Kafka needs.

use std::{collections::BTreeMap, fmt::Debug, time::Duration};

use crate::{
    clock::{Clock, Deadline},
    kafka::{
        Admin, ClientOptions, Clients, Error, ErrorKind, NewTopic, OffsetSpec, Outgoing, Producer, Read, Reader,
        Record, Transact,
    },
    plan::{ClientProperties, Isolation},
};

/// For one attempt at a request.
pub const ATTEMPT: Duration = Duration::from_secs(10);
pub const POLL: Duration = Duration::from_millis(20);
const TIMEOUT: Duration = Duration::from_secs(90);
pub const PARTITIONS: u32 = 2;

/// A record's offset and value. A tombstone's value is empty.
pub type Seen = (i64, String);

pub fn seen(record: &Record) -> Seen {
    (record.offset, String::from_utf8_lossy(record.value.unwrap_or_default()).into_owned())
}

pub struct Fixture<'a> {
    pub clients: &'a dyn Clients,
    pub clock: &'a dyn Clock,
    pub options: ClientOptions,
    /// Of the topic, and of any group or transactional id.
    pub name: String,
    pub replication_factor: u32,
}

impl Fixture<'_> {
    pub fn until<T>(&self, what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
        let deadline = Deadline::new(self.clock, TIMEOUT);
        loop {
            if let Some(result) = attempt() {
                return result;
            }
            assert!(!deadline.has_passed(), "{}: timed out waiting for {what}", self.name);
            self.clock.sleep(POLL);
        }
    }

    /// Repeats a request for as long as its error is transient.
    pub fn settled<T>(&self, mut request: impl FnMut() -> Result<T, Error>) -> Result<T, ErrorKind> {
        self.until("a final response", || match request() {
            Err(error) if error.kind == ErrorKind::Transient => None,
            response => Some(response.map_err(|error| error.kind)),
        })
    }

    /// Waits until an admin request gives this response. Brokers learn of a change one after another.
    pub fn expect<T: Debug + PartialEq>(&self, expected: T, request: impl Fn(&mut dyn Admin) -> T) {
        let mut admin = self.clients.admin();
        self.until(&format!("{expected:?}"), || (request(admin.as_mut()) == expected).then_some(()));
    }

    pub fn expect_offset(&self, spec: OffsetSpec, expected: i64) {
        self.expect(Some(vec![expected]), |admin| admin.offsets(&self.name, &[0], spec, ATTEMPT).ok());
    }

    pub fn new_topic<'t>(&'t self, config: &'t BTreeMap<String, String>) -> NewTopic<'t> {
        let replication_factor = self.replication_factor;
        NewTopic {
            name: &self.name,
            partitions: PARTITIONS,
            replication_factor: Some(replication_factor),
            config,
            replicas: &[],
            validate_only: false,
        }
    }

    pub fn create_topic(&self) {
        let config = BTreeMap::from([("retention.ms".to_owned(), "3600000".to_owned())]);
        self.clients.admin().create_topic(&self.new_topic(&config), TIMEOUT).unwrap();
        self.expect(Some(vec![0, 0]), |admin| admin.offsets(&self.name, &[0, 1], OffsetSpec::Earliest, ATTEMPT).ok());
    }

    fn producer_properties() -> ClientProperties {
        let mut properties = ClientProperties::default();
        for (name, value) in [("acks", "all"), ("enable.idempotence", "true"), ("linger.ms", "0")] {
            properties.set(name, value);
        }
        properties.set("delivery.timeout.ms", 60_000);
        properties
    }

    pub fn producer(&self) -> Box<dyn Producer> {
        self.clients.producer(&self.name, &Self::producer_properties(), &self.options).unwrap()
    }

    /// It has taken the transactional id, and begun a transaction. Only librdkafka has transactions.
    pub fn transactional_producer(&self) -> Box<dyn Producer> {
        let mut properties = Self::producer_properties();
        properties.set("transactional.id", &self.name);
        let mut producer = self.clients.producer(&self.name, &properties, &ClientOptions::default()).unwrap();
        self.transact(producer.as_mut(), Transact::Init).unwrap();
        self.transact(producer.as_mut(), Transact::Begin).unwrap();
        producer
    }

    pub fn transact(&self, producer: &mut dyn Producer, step: Transact) -> Result<(), ErrorKind> {
        self.settled(|| producer.transact(step, ATTEMPT))
    }

    /// Writes to partition 0, and returns the offset that each record was acknowledged with.
    pub fn write(&self, producer: &mut dyn Producer, values: &[&str]) -> Vec<i64> {
        const FIRST_TOKEN: u64 = 100;
        let records =
            values.iter().map(|value| Outgoing { key: b"key", value: (!value.is_empty()).then_some(value.as_bytes()) });
        assert_eq!(producer.send(0, FIRST_TOKEN, &records.collect::<Vec<_>>()), Ok(values.len()));
        let mut offsets = BTreeMap::new();
        self.until("the acknowledgements", || {
            producer.poll(POLL, &mut |delivery| {
                assert!(delivery.partition == 0 && delivery.broker >= 0, "{delivery:?}");
                offsets.extend(delivery.tokens.zip(delivery.result.unwrap().unwrap()..));
            });
            (offsets.len() == values.len()).then_some(())
        });
        assert!(offsets.keys().copied().eq(FIRST_TOKEN..FIRST_TOKEN + values.len() as u64));
        offsets.into_values().collect()
    }

    pub fn reader(&self, from: i64, isolation: Isolation) -> Box<dyn Reader> {
        self.clients.reader(&self.name, &[(0, from)], &isolation.properties(), &self.options).unwrap()
    }

    /// All that the reader is given until it reports this end.
    pub fn read_to(&self, reader: &mut dyn Reader, end: i64) -> Vec<Seen> {
        let (mut records, mut has_ended) = (Vec::new(), false);
        self.until(&format!("the end at offset {end}"), || {
            reader.poll(POLL, &mut |_, read| match read {
                Read::Records(batch) => records.extend(batch.iter().map(seen)),
                Read::End(offset) => has_ended |= offset == end,
                other => panic!("{other:?}"),
            });
            has_ended.then_some(())
        });
        records
    }
}
