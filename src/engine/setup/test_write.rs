//! Learns whether a topic takes writes, and the broker's words if it does not.

use std::time::Duration;

use super::topic::Topic;
use crate::{
    api::{Cause, Client, Reason},
    check::record::{Header, Stream, WriterId},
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

const TIMEOUT: Duration = Duration::from_secs(10);
const KEY: &[u8] = b"kafkatest-marker";

/// What `kafkatest check` does in place of a load. It writes only to the run's own topic.
pub fn check(context: &Context, admins: &mut Admins, topic: &Topic) -> Result<(), Cause> {
    // Recent versions of Kafka lower a min ISR that is above the replication factor, so only a write can tell then.
    if context.plan.producer.acks == Acks::All
        && topic.min_in_sync_replicas() <= topic.replicas
        && let Some(problem) = topic.diagnose(admins)
    {
        return Err(Reason::Unavailable.because(format!("topic {} takes no writes: {problem}", topic.name)));
    }
    if context.plan.topic.name.is_some() {
        return Ok(());
    }
    write_markers(context, topic).map_err(|error| {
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
    let error = write_markers(context, topic).err().filter(|error| error.kind == ErrorKind::Rejected)?;
    Some(rejection(context, topic, &error))
}

fn rejection(context: &Context, topic: &Topic, error: &Error) -> Cause {
    let cause = context.failed(Reason::RecordsRejected, "write to the topic", error);
    needing(AclOperation::Write, Resource::Topic, &topic.name)(cause)
}

/// Writes one to each partition, with the load's producer settings.
fn write_markers(context: &Context, topic: &Topic) -> Result<(), Error> {
    let options = ClientOptions { client: Client::Native, ..context.plain_client_options() };
    let mut properties = context.plan.producer.properties.clone();
    properties.set("linger.ms", 0);
    properties.set("queue.buffering.max.kbytes", 1 << 20);
    let mut producer = topic.cluster.producer(&topic.name, &properties, &options)?;
    let deadline = context.deadline(TIMEOUT);
    let mut unsent = topic.partitions().peekable();
    let mut unacknowledged = topic.partitions().len();
    let mut failure = None;
    while unacknowledged > 0 {
        while let Some(&partition) = unsent.peek().filter(|_| producer.is_ready()) {
            let header = Header { stream: Stream { writer_id: WriterId::MARKER, partition }, sequence: 0, due_us: 0 };
            let value = context.identity.bare(KEY, header);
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
            return Err(Error::new(ErrorKind::Transient, format!("no acknowledgement in {} s", TIMEOUT.as_secs())));
        }
    }
    Ok(())
}
