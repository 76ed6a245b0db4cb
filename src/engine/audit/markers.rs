//! Markers tell missing records from lost ones: a record that is not in the log before a marker is not in the log.

use std::{collections::BTreeSet, time::Duration};

use crate::{
    check::record::{Header, RunIdentity, Stream, WriterId},
    clock::{Clock, Deadline},
    kafka::{Error, Outgoing, Producer},
    plan::ClientProperties,
};

/// A marker can be lost like any other record, so it is written again this often.
const REPEAT: Duration = Duration::from_secs(5);
/// A pipeline may place records by their keys, so behind a mirror each marker is written under this many keys.
const KEYS_BEHIND_A_MIRROR: u64 = 32;

pub struct Markers<'a> {
    clock: &'a dyn Clock,
    identity: RunIdentity,
    producer: Box<dyn Producer>,
    pub round: u64,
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
        clock: &'a dyn Clock,
        identity: RunIdentity,
        new_producer: impl FnOnce(&ClientProperties) -> Result<Box<dyn Producer>, Error>,
        awaited: BTreeSet<i32>,
        round: u64,
    ) -> Result<Self, Error> {
        let mut properties = ClientProperties::default();
        properties.set("acks", "all");
        properties.set("linger.ms", 0);
        properties.set("delivery.timeout.ms", REPEAT.as_millis());
        Ok(Self {
            clock,
            identity,
            producer: new_producer(&properties)?,
            round,
            keys: 1,
            awaited,
            written: 0,
            next_write: Deadline::new(clock, Duration::ZERO),
        })
    }

    pub fn behind_mirror(self) -> Self {
        Self { keys: KEYS_BEHIND_A_MIRROR, ..self }
    }

    /// Writes the awaited markers, if it is time to. The error is one that no retry would mend.
    pub fn write(&mut self) -> Result<(), Error> {
        let mut last_error = None;
        if self.next_write.has_passed() {
            self.next_write = Deadline::new(self.clock, REPEAT);
            for &partition in &self.awaited {
                let stream = Stream { writer_id: WriterId::MARKER, partition };
                for _ in 0..self.keys {
                    self.written += 1;
                    let key = format!("kafkatest-marker-{}", self.written).into_bytes();
                    let value = self.identity.bare(&key, Header { stream, sequence: self.round, due_us: 0 });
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
        last_error.filter(Error::is_final).map_or(Ok(()), Err)
    }
}
