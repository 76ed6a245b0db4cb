//! Learns whether a topic takes writes, and the broker's words if it does not.

use std::time::Duration;

use super::topic::Topic;
use crate::{
    api::{Cause, Client, Reason},
    check::record::{self, HEADER_BYTES, Header, Stream, WriterId},
    engine::{
        admins::Admins,
        context::{Context, needing},
    },
    kafka::{ClientOptions, Error, ErrorKind, Outgoing},
    plan::{
        Acks,
        acls::{AclOperation, Resource},
    },
};

/// A second is added for each MiB.
const TIMEOUT: Duration = Duration::from_secs(10);
const KEY: &[u8] = b"kafkatest-marker";

/// What `kafkatest check` does in place of a load. It writes only to the run's own topic.
pub fn check(context: &Context, admins: &mut Admins, topic: &Topic) -> Result<(), Cause> {
    let producer = &context.plan.producer;
    if producer.acks == Acks::None {
        return Err(Reason::NothingAcknowledged.because("acks=0 acknowledges nothing, so no run of this test can pass"));
    }
    // Recent versions of Kafka lower a min ISR that is above the replication factor, so only a write can tell then.
    if producer.acks == Acks::All
        && let Some(problem) = topic.why_unwritable(admins, topic.min_in_sync_replicas().min(topic.replicas))
    {
        return Err(Reason::Unavailable.because(format!("topic {} takes no writes: {problem}", topic.name)));
    }
    if context.plan.topic.name.is_some() {
        return Ok(());
    }
    // Whether compressed records fit the topic shows only when one is written.
    let first_size = if producer.compresses() { context.plan.load.record.largest() } else { HEADER_BYTES };
    write_markers(context, topic, first_size).map_err(|error| {
        if error.is_final() {
            return rejection(context, topic, &error);
        }
        let diagnosis = topic.diagnose(admins).map(|problem| format!(", and {problem}")).unwrap_or_default();
        context.failed(
            Reason::Unavailable,
            "write to the topic",
            &Error::new(error.kind, format!("{error}{diagnosis}")),
        )
    })
}

/// librdkafka gives only the code of a rejection, so this has the Native client meet the same rejection.
pub fn explain_rejection(context: &Context, topic: &Topic) -> Option<Cause> {
    let error = write_markers(context, topic, HEADER_BYTES).err().filter(|error| error.kind == ErrorKind::Rejected)?;
    Some(rejection(context, topic, &error))
}

fn rejection(context: &Context, topic: &Topic, error: &Error) -> Cause {
    let cause = context.failed(Reason::RecordsRejected, "write to the topic", error);
    needing(AclOperation::Write, Resource::Topic, &topic.name)(cause)
}

/// A marker of this size, which compresses as the load's records do.
fn marker(context: &Context, partition: i32, size: usize) -> Vec<u8> {
    let mut value = vec![0; size];
    let random_bytes = ((1.0 - context.plan.load.record.compressibility) * size as f64) as usize;
    fastrand::Rng::with_seed(context.identity.run).fill(&mut value[..random_bytes]);
    let header = Header { stream: Stream { writer_id: WriterId::MARKER, partition }, sequence: 0, due_us: 0 };
    let body_hash = record::body_hash(&value);
    context.identity.stamp(KEY, &mut value, header, body_hash);
    value
}

/// Writes one to each partition, with the load's producer settings. That of partition 0 has `first_size`.
fn write_markers(context: &Context, topic: &Topic, first_size: usize) -> Result<(), Error> {
    let options = ClientOptions { client: Client::Native, ..context.plain_client_options() };
    let mut properties = context.plan.producer.properties.clone();
    properties.set("linger.ms", 0);
    properties.set("queue.buffering.max.kbytes", 1 << 20);
    let mut producer = topic.cluster.producer(&topic.name, &properties, &options)?;
    let timeout = TIMEOUT + Duration::from_secs(first_size as u64 >> 20);
    let deadline = context.deadline(timeout);
    let mut unsent = topic.partitions().peekable();
    let mut unacknowledged = topic.partitions().len();
    let mut failure = None;
    while unacknowledged > 0 {
        while let Some(&partition) = unsent.peek().filter(|_| producer.is_ready()) {
            let value = marker(context, partition, if partition == 0 { first_size } else { HEADER_BYTES });
            if producer.send(partition, 0, &[Outgoing { key: KEY, value: Some(&value) }])? == 0 {
                break;
            }
            unsent.next();
        }
        producer.poll(Duration::from_millis(20), &mut |delivery| match delivery.result {
            Ok(_) => unacknowledged -= 1,
            Err(error) => failure = Some(error),
        });
        if let Some(error) = failure {
            return Err(error);
        }
        if unacknowledged > 0 && (deadline.has_passed() || context.is_cancelled()) {
            return Err(Error::new(ErrorKind::Transient, format!("no acknowledgement in {} s", timeout.as_secs())));
        }
    }
    Ok(())
}
