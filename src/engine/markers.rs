//! The records that tell missing from lost: what is not before a marker is not in the log.

use std::{collections::BTreeSet, time::Duration};

use super::{
    context::{Context, Patience},
    topic::Topic,
};
use crate::{
    api::{Cause, Reason},
    check::record::{Header, Stream, WriterId},
    kafka::{Error, Outgoing, Producer},
    plan::ClientProperties,
};

/// A marker can be lost like any other record, so it is written again.
const REPEAT: Duration = Duration::from_secs(5);
/// A pipeline may place records by their keys, so behind a mirror many markers go, each with its own.
const KEYS_FOR_A_MIRROR: u64 = 32;

pub struct Markers<'a> {
    context: &'a Context<'a>,
    producer: Box<dyn Producer>,
    round: u64,
    /// The partitions whose marker has not been read yet.
    pub awaited: BTreeSet<i32>,
    written: u64,
    repeat: Patience,
}

impl<'a> Markers<'a> {
    /// Its producer is fresh, since the load's may be weaker, or stuck on a sequence that the log no longer has.
    pub fn new(context: &'a Context<'a>, topic: &Topic, awaited: BTreeSet<i32>, round: u64) -> Result<Self, Cause> {
        let mut properties = ClientProperties::default();
        properties.set("acks", "all");
        properties.set("linger.ms", 0);
        properties.set("delivery.timeout.ms", REPEAT.as_millis());
        let producer = topic.cluster.producer(&topic.name, &properties).map_err(|error| cannot(context, &error))?;
        Ok(Self { context, producer, round, awaited, written: 0, repeat: Patience::new(Duration::ZERO) })
    }

    /// Writes them if it is time.
    pub fn write(&mut self) -> Result<(), Cause> {
        let mut failure = None;
        if self.repeat.is_over() {
            self.repeat = Patience::new(REPEAT);
            let copies = if self.context.plan.read_from().is_some() { KEYS_FOR_A_MIRROR } else { 1 };
            for (&partition, _) in self.awaited.iter().flat_map(|partition| std::iter::repeat(partition).zip(0..copies))
            {
                self.written += 1;
                let key = format!("kafkatest-marker-{}", self.written);
                let header = Header {
                    stream: Stream { writer_id: WriterId::MARKER, partition },
                    sequence: self.round,
                    due_us: 0,
                };
                let (key, value) = (key.as_bytes(), self.context.author.bare(key.as_bytes(), header));
                failure = self.producer.send(partition, 0, &[Outgoing { key, value: Some(&value) }]).err().or(failure);
            }
        }
        self.producer.poll(Duration::ZERO, &mut |delivery| failure = delivery.result.err().or(failure.take()));
        failure.filter(Error::is_final).map_or(Ok(()), |error| Err(cannot(self.context, &error)))
    }
}

fn cannot(context: &Context, error: &Error) -> Cause {
    context.failed(Reason::AuditIncomplete, "write a marker", error)
}
