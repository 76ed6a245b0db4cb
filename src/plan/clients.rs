//! The producer's and the consumer's settings: the user's properties, checked, over our defaults.

use std::{collections::BTreeMap, time::Duration};

use super::{Invalid, LoadPlan, invalid, names, presets::TRANSACTION_RECORDS, within};
use crate::api::{
    ConsumerSpec, MAX_ABORT_PERCENT, MAX_CONSUMERS, MAX_GROUPS, MAX_PRODUCERS, MAX_TRANSACTION_RECORDS, ProducerSpec,
    Properties, TestType, TransactionsSpec,
    properties::{self, Accepts, Property},
};

/// Room in a request for what surrounds one record's value.
const RECORD_OVERHEAD: usize = 1024;
/// A processor holds one transaction's records in memory.
const MAX_PROCESSED_BYTES: u64 = 64 << 20;

const CLASSIC_ONLY: [&str; 3] = ["session.timeout.ms", "heartbeat.interval.ms", "partition.assignment.strategy"];
/// The default of `group.consumer.session.timeout.ms`.
const BROKERS_SESSION_MS: u64 = 45_000;

/// Properties by their one canonical name, since librdkafka picks at random between two names for one thing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClientProperties(BTreeMap<&'static str, String>);

impl ClientProperties {
    fn check(field: &str, typed: &Properties, own: &'static [Property]) -> Result<Self, Invalid> {
        let mut checked = BTreeMap::new();
        for (key, value) in typed {
            let Some(property) = properties::allowed(own).find(|property| property.names().any(|name| name == key))
            else {
                return invalid(field, format!("{key:?} is not allowed; use only {}", properties::listing(own)));
            };
            let value = accept(property.accepts, &value.0)
                .or_else(|wanted| invalid(field, format!("{key} must be {wanted}, not {:?}", value.0)))?;
            if checked.insert(property.name, value).is_some() {
                return invalid(field, format!("{} is set twice, under two of its names: keep one", property.name));
            }
        }
        Ok(Self(checked))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.get(name)?.parse().ok()
    }

    pub fn set(&mut self, name: &'static str, value: impl ToString) {
        self.0.insert(name, value.to_string());
    }

    /// Sets the property unless it is set already.
    pub fn default_to(&mut self, name: &'static str, value: impl ToString) {
        self.0.entry(name).or_insert_with(|| value.to_string());
    }

    fn number_or(&mut self, name: &'static str, default: u64) -> u64 {
        self.default_to(name, default);
        self.number(name).unwrap_or(default)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (*name, value.as_str()))
    }
}

/// The value as the client spells it, or what it should have been.
fn accept(accepts: Accepts, value: &str) -> Result<String, String> {
    match accepts {
        Accepts::Number(min, max) => match value.parse::<i64>() {
            Ok(number) if (min..=max).contains(&number) => Ok(number.to_string()),
            _ => Err(format!("a whole number from {min} to {max}")),
        },
        Accepts::OneOf(choices) => match choices.iter().find(|choice| choice.eq_ignore_ascii_case(value)) {
            Some(&choice) => Ok(choice.to_owned()),
            None => Err(format!("one of {}", choices.join(", "))),
        },
        Accepts::Text if value.len() > 249 || value.contains(char::is_control) => {
            Err("one line of at most 249 bytes".to_owned())
        }
        Accepts::Text => Ok(value.to_owned()),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Acks {
    None,
    Leader,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TransactionPlan {
    pub records: u64,
    pub abort_percent: u64,
}

impl TransactionPlan {
    fn new(spec: &TransactionsSpec, load: &LoadPlan) -> Result<Self, Invalid> {
        let most =
            if spec.exactly_once { (MAX_PROCESSED_BYTES / load.record.max_size as u64).max(1) } else { u64::MAX };
        let records = spec.records.unwrap_or(TRANSACTION_RECORDS);
        within("producer.transactions.records", Some(records), 1..=MAX_TRANSACTION_RECORDS)?;
        if records > most {
            return invalid(
                "producer.transactions.records",
                format!("must be at most {most} at this recordSize, since exactlyOnce holds up to 64 MiB"),
            );
        }
        within("producer.transactions.abortPercent", spec.abort_percent, 0..=MAX_ABORT_PERCENT)?;
        Ok(Self { records, abort_percent: spec.abort_percent.unwrap_or(0) })
    }

    /// Whether a writer's transaction of this number, from 0, is one to abort. They are spread evenly.
    pub fn aborts(&self, number: u64) -> bool {
        (number + 1) * self.abort_percent / 100 > number * self.abort_percent / 100
    }
}

#[derive(Clone, Debug)]
pub struct ProducerPlan {
    pub count: u32,
    pub transactions: Option<TransactionPlan>,
    pub properties: ClientProperties,
    pub acks: Acks,
    pub idempotent: bool,
    pub delivery_timeout: Duration,
}

impl ProducerPlan {
    pub fn compresses(&self) -> bool {
        self.properties.get("compression.type").is_some_and(|codec| codec != "none")
    }

    pub(super) fn new(producer: &ProducerSpec, test_type: TestType, load: &LoadPlan) -> Result<Self, Invalid> {
        const FIELD: &str = "producer.config";
        within("producer.count", producer.count, 1..=MAX_PRODUCERS)?;
        let mut properties = ClientProperties::check(FIELD, &producer.config, properties::PRODUCER)?;
        let acks = match properties.get("acks") {
            Some("0") => Acks::None,
            Some("1") => Acks::Leader,
            _ => Acks::All,
        };
        // As in the Java client, idempotence is on unless another setting rules it out.
        let can_be_idempotent = acks == Acks::All
            && properties.number_or("max.in.flight.requests.per.connection", 5) <= 5
            && properties.number("retries") != Some(0);
        properties.default_to("enable.idempotence", can_be_idempotent);
        let idempotent = properties.get("enable.idempotence") == Some("true");
        if idempotent && !can_be_idempotent {
            return invalid(
                FIELD,
                "enable.idempotence needs acks=all, retries above 0 and at most 5 requests in flight",
            );
        }

        let transactions = producer.transactions.as_ref().map(|spec| TransactionPlan::new(spec, load)).transpose()?;
        let longest_ms = match transactions {
            Some(_) if !idempotent => {
                return invalid("producer.transactions", "need an idempotent producer, with acks=all");
            }
            Some(_) => properties.number_or("transaction.timeout.ms", 60_000),
            None => u64::MAX,
        };
        let delivery_timeout_ms = properties.number_or("delivery.timeout.ms", longest_ms.min(120_000));
        if delivery_timeout_ms > longest_ms {
            return invalid(FIELD, "delivery.timeout.ms must be at most transaction.timeout.ms");
        }
        if properties.number_or("linger.ms", if test_type == TestType::RoundTrip { 0 } else { 5 })
            >= delivery_timeout_ms
        {
            return invalid(FIELD, "delivery.timeout.ms must be above linger.ms");
        }

        let record_bytes = (load.record.largest() + RECORD_OVERHEAD) as u64;
        if let Some(bytes) = properties.0.remove("buffer.memory") {
            if properties.get("queue.buffering.max.kbytes").is_some() {
                return invalid(FIELD, "buffer.memory and queue.buffering.max.kbytes are one setting: keep one");
            }
            properties.set("queue.buffering.max.kbytes", bytes.parse().unwrap_or(0u64) / 1024);
        }
        let queue_bytes = 1024 * properties.number_or("queue.buffering.max.kbytes", (record_bytes / 512).max(8 << 10));
        let request_bytes = properties.number_or("message.max.bytes", record_bytes.max(1_000_000));
        if queue_bytes.min(request_bytes) < record_bytes {
            let problem = format!("max.request.size and buffer.memory must hold one record: at least {record_bytes}");
            return invalid(FIELD, problem);
        }
        Ok(Self {
            count: producer.count.unwrap_or(1),
            transactions,
            properties,
            acks,
            idempotent,
            delivery_timeout: Duration::from_millis(delivery_timeout_ms),
        })
    }
}

/// Whether a read waits for transactions and leaves out aborted ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Isolation {
    Committed,
    Uncommitted,
}

impl Isolation {
    /// For a reader of our own.
    pub fn properties(self) -> ClientProperties {
        let level = if self == Self::Committed { "read_committed" } else { "read_uncommitted" };
        ClientProperties([("isolation.level", level.to_owned())].into())
    }
}

#[derive(Clone, Debug)]
pub struct ConsumerPlan {
    pub isolation: Isolation,
    pub group: Option<String>,
    pub assign: bool,
    pub groups: u32,
    pub count: u32,
    pub properties: ClientProperties,
    pub session_timeout: Duration,
}

impl ConsumerPlan {
    /// Whether its group would use the classic protocol and the range assignor, which librdkafka prefers by default.
    pub(super) fn uses_range_assignor(&self) -> bool {
        self.properties.get("group.protocol") != Some("consumer")
            && self.properties.get("partition.assignment.strategy").is_none_or(|assignor| assignor == "range")
    }

    pub(super) fn new(consumer: &ConsumerSpec) -> Result<Self, Invalid> {
        const FIELD: &str = "consumer.config";
        within("consumer.count", consumer.count, 1..=MAX_CONSUMERS)?;
        within("consumer.groups", consumer.groups, 1..=MAX_GROUPS)?;
        if let Some(group) = &consumer.group {
            names::check_group(group).or_else(|problem| invalid("consumer.group", problem))?;
        }
        let mut properties = ClientProperties::check(FIELD, &consumer.config, properties::CONSUMER)?;
        let session_ms = match properties.get("group.protocol") {
            Some("consumer") if CLASSIC_ONLY.iter().any(|name| properties.get(name).is_some()) => {
                return invalid(
                    FIELD,
                    format!("with group.protocol=consumer the broker decides {}", CLASSIC_ONLY.join(", ")),
                );
            }
            Some("consumer") => BROKERS_SESSION_MS,
            _ if properties.get("group.remote.assignor").is_some() => {
                return invalid(FIELD, "group.remote.assignor needs group.protocol=consumer");
            }
            _ => {
                // Short, because a killed runner's group cannot be removed until its session has run out.
                let session_ms = properties.number_or("session.timeout.ms", 10_000);
                if properties.number_or("heartbeat.interval.ms", (session_ms / 10).max(1)) >= session_ms {
                    return invalid(FIELD, "heartbeat.interval.ms must be below session.timeout.ms");
                }
                session_ms
            }
        };
        if properties.number_or("max.poll.interval.ms", session_ms.max(300_000)) < session_ms {
            return invalid(FIELD, "max.poll.interval.ms must be at least session.timeout.ms");
        }
        let uncommitted = properties.get("isolation.level") == Some("read_uncommitted");
        Ok(Self {
            isolation: if uncommitted { Isolation::Uncommitted } else { Isolation::Committed },
            group: consumer.group.clone(),
            assign: consumer.assign,
            groups: consumer.groups.unwrap_or(1),
            count: consumer.count.unwrap_or(1),
            properties,
            session_timeout: Duration::from_millis(session_ms),
        })
    }
}
