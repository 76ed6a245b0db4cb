//! Markers tell missing records from lost ones: a record that is not in the log before a marker is not in the log.

use std::{collections::BTreeSet, time::Duration};

use crate::{
    api::{Cause, Reason},
    check::record::{Header, Stream, WriterId},
    clock::Deadline,
    engine::{context::Context, setup::run_topics::RunTopics},
    kafka::{Error, Outgoing, Producer},
    plan::ClientProperties,
};

/// A marker can be lost like any other record, so it is written again this often.
const REPEAT: Duration = Duration::from_secs(5);
/// A pipeline may place records by their keys, so behind a mirror each marker is written under this many keys.
const KEYS_BEHIND_A_MIRROR: u64 = 32;

pub struct Markers<'a> {
    context: &'a Context<'a>,
    producer: Box<dyn Producer>,
    round: u64,
    keys: u64,
    /// The partitions whose marker has not been read yet.
    pub awaited: BTreeSet<i32>,
    written: u64,
    next_write: Deadline<'a>,
}

impl<'a> Markers<'a> {
    /// The producer is new, since the load's may have weaker settings, or be stuck on a sequence number that the log
    /// no longer has.
    pub fn new(
        context: &'a Context<'a>,
        topics: &RunTopics,
        awaited: BTreeSet<i32>,
        round: u64,
    ) -> Result<Self, Cause> {
        let mut properties = ClientProperties::default();
        properties.set("acks", "all");
        properties.set("linger.ms", 0);
        properties.set("delivery.timeout.ms", REPEAT.as_millis());
        let topic = topics.written();
        let producer = topic.cluster.producer(&topic.name, &properties, &context.plain_client_options());
        Ok(Self {
            context,
            producer: producer.map_err(|error| cannot_write(context, &error))?,
            round,
            keys: if topics.is_mirrored() { KEYS_BEHIND_A_MIRROR } else { 1 },
            awaited,
            written: 0,
            next_write: context.deadline(Duration::ZERO),
        })
    }

    /// Writes the awaited markers, if it is time to.
    pub fn write(&mut self) -> Result<(), Cause> {
        let mut last_error = None;
        if self.next_write.has_passed() {
            self.next_write = self.context.deadline(REPEAT);
            for &partition in &self.awaited {
                let stream = Stream { writer_id: WriterId::MARKER, partition };
                for _ in 0..self.keys {
                    self.written += 1;
                    let key = format!("kafkatest-marker-{}", self.written).into_bytes();
                    let value = self.context.identity.bare(&key, Header { stream, sequence: self.round, due_us: 0 });
                    if let Err(error) = self.producer.send(partition, 0, &[Outgoing { key: &key, value: Some(&value) }])
                    {
                        last_error = Some(error);
                    }
                }
            }
        }
        self.producer.poll(Duration::ZERO, &mut |delivery| {
            if let Err(error) = delivery.result {
                last_error = Some(error);
            }
        });
        match last_error {
            Some(error) if error.is_final() => Err(cannot_write(self.context, &error)),
            _ => Ok(()),
        }
    }
}

fn cannot_write(context: &Context, error: &Error) -> Cause {
    context.failed(Reason::AuditIncomplete, "write a marker", error)
}
