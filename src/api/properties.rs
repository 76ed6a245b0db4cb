//! The client properties that a test may set. This is an allow-list because some of librdkafka's run commands,
//! load code or read files, and others would change what a verdict means.

use serde_json::{Value, json};

/// The default `client.id`. It tells our group members from an application's.
pub const CLIENT_ID: &str = "kafkatest";

/// The values that a property takes.
#[derive(Clone, Copy, Debug)]
pub enum Accepts {
    Number(i64, i64),
    OneOf(&'static [&'static str]),
    Text,
}

#[derive(Debug)]
pub struct Property {
    pub name: &'static str,
    /// Other names for it, in librdkafka or in the Java client.
    pub aliases: &'static [&'static str],
    pub accepts: Accepts,
}

impl Property {
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }
}

const fn number(name: &'static str, aliases: &'static [&'static str], min: i64, max: i64) -> Property {
    Property { name, aliases, accepts: Accepts::Number(min, max) }
}

const fn one_of(name: &'static str, aliases: &'static [&'static str], values: &'static [&'static str]) -> Property {
    Property { name, aliases, accepts: Accepts::OneOf(values) }
}

const BOOLEAN: &[&str] = &["true", "false"];
const INT: i64 = i32::MAX as i64;
const HOUR_MS: i64 = 3_600_000;

pub const COMMON: &[Property] = &[
    Property { name: "client.id", aliases: &[], accepts: Accepts::Text },
    Property { name: "client.rack", aliases: &[], accepts: Accepts::Text },
    number("connections.max.idle.ms", &[], 0, INT),
    number("metadata.max.age.ms", &[], 1, 24 * HOUR_MS),
    number("reconnect.backoff.ms", &[], 0, HOUR_MS),
    number("reconnect.backoff.max.ms", &[], 0, HOUR_MS),
    number("retry.backoff.ms", &[], 1, 300_000),
    number("retry.backoff.max.ms", &[], 1, 300_000),
    one_of("socket.keepalive.enable", &[], BOOLEAN),
    one_of("socket.nagle.disable", &[], BOOLEAN),
    number("socket.receive.buffer.bytes", &["receive.buffer.bytes"], 0, 100_000_000),
    number("socket.send.buffer.bytes", &["send.buffer.bytes"], 0, 100_000_000),
    number("socket.timeout.ms", &[], 10, 300_000),
];

pub const PRODUCER: &[Property] = &[
    one_of("acks", &["request.required.acks"], &["all", "-1", "1", "0"]),
    number("batch.num.messages", &[], 1, 1_000_000),
    number("batch.size", &[], 1, INT),
    number("buffer.memory", &[], 1024, INT),
    number("compression.level", &[], -1, 12),
    one_of("compression.type", &["compression.codec"], &["none", "gzip", "snappy", "lz4", "zstd"]),
    number("delivery.timeout.ms", &["message.timeout.ms"], 100, HOUR_MS),
    one_of("enable.idempotence", &[], BOOLEAN),
    number("linger.ms", &["queue.buffering.max.ms"], 0, 900_000),
    number("max.in.flight.requests.per.connection", &["max.in.flight"], 1, 1_000_000),
    number("message.max.bytes", &["max.request.size"], 1000, 1_000_000_000),
    number("queue.buffering.max.kbytes", &[], 1, INT),
    number("queue.buffering.max.messages", &[], 1, INT),
    number("request.timeout.ms", &[], 1, 900_000),
    number("retries", &["message.send.max.retries"], 0, INT),
    number("transaction.timeout.ms", &[], 1000, HOUR_MS),
];

pub const CONSUMER: &[Property] = &[
    number("fetch.max.bytes", &[], 1_000_000, 1_000_000_000),
    number("fetch.min.bytes", &[], 1, 100_000_000),
    number("fetch.wait.max.ms", &["fetch.max.wait.ms"], 0, 10_000),
    one_of("group.protocol", &[], &["classic", "consumer"]),
    one_of("group.remote.assignor", &[], &["uniform", "range"]),
    number("heartbeat.interval.ms", &[], 1, HOUR_MS),
    one_of("isolation.level", &[], &["read_committed", "read_uncommitted"]),
    number("max.partition.fetch.bytes", &["fetch.message.max.bytes"], 1, 1_000_000_000),
    number("max.poll.interval.ms", &[], 1, 24 * HOUR_MS),
    one_of("partition.assignment.strategy", &[], &["range", "roundrobin", "cooperative-sticky"]),
    number("queued.max.messages.kbytes", &[], 1, 2_097_151),
    number("queued.min.messages", &[], 1, 10_000_000),
    number("session.timeout.ms", &[], 1, HOUR_MS),
];

/// The properties that the Native client has too.
pub const NATIVE_PROPERTIES: &[&str] = &[
    "acks",
    "batch.num.messages",
    "batch.size",
    "buffer.memory",
    "client.id",
    "compression.type",
    "delivery.timeout.ms",
    "enable.idempotence",
    "fetch.max.bytes",
    "fetch.min.bytes",
    "fetch.wait.max.ms",
    "isolation.level",
    "linger.ms",
    "max.in.flight.requests.per.connection",
    "max.partition.fetch.bytes",
    "message.max.bytes",
    "queue.buffering.max.kbytes",
    "request.timeout.ms",
    "retries",
];

/// A client's own properties and those common to both.
pub fn allowed(own: &'static [Property]) -> impl Iterator<Item = &'static Property> {
    own.iter().chain(COMMON)
}

pub fn listing(own: &'static [Property]) -> String {
    allowed(own).map(|property| property.name).collect::<Vec<_>>().join(", ")
}

/// The CEL rule for a block whose `config` takes these properties.
///
/// A map whose values may be booleans has no CEL type, so the API server cannot bound the cost of a loop over its
/// keys. The rule therefore loops over the allowed names, and compares the count.
pub fn rule(own: &'static [Property]) -> Value {
    let names = json!(allowed(own).flat_map(Property::names).collect::<Vec<_>>());
    json!({
        "rule": format!(
            "!has(dyn(self).config) || size(dyn(self).config) == \
             size({names}.filter(name, dyn(self).config[?name].hasValue()))"
        ),
        "fieldPath": ".config",
        "message": format!("holds a property that is not allowed; use only {}", listing(own)),
    })
}
