//! Reads the newest records of a topic that exists already, to see whether an application uses the topic.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use crate::{
    check::record::{Reading, RunIdentity},
    kafka::{ClientOptions, Clients, Error, Read, Reader, Record},
    plan::Isolation,
};

/// How many of a partition's newest offsets must hold tests' records.
const NEWEST_OFFSETS: i64 = 10;
const POLL: Duration = Duration::from_millis(100);

pub struct NewestRecords {
    /// `None` if the topic is empty.
    reader: Option<Box<dyn Reader>>,
    /// Each with its end offset.
    unread: BTreeMap<i32, i64>,
    /// A partition whose newest records are not all a test's or a canary's.
    pub partition_in_use: Option<i32>,
}

impl NewestRecords {
    /// `logs` has the offsets of each partition.
    pub fn new(
        cluster: &dyn Clients,
        topic: &str,
        logs: Vec<Range<i64>>,
        options: &ClientOptions,
    ) -> Result<Self, Error> {
        let logs = (0..).zip(logs).filter(|(_, log)| !log.is_empty());
        let from: Vec<_> =
            logs.clone().map(|(number, log)| (number, log.start.max(log.end - NEWEST_OFFSETS))).collect();
        let open = || cluster.reader(topic, &from, &Isolation::Uncommitted.properties(), options);
        Ok(Self {
            reader: (!from.is_empty()).then(open).transpose()?,
            unread: logs.map(|(number, log)| (number, log.end)).collect(),
            partition_in_use: None,
        })
    }

    /// Reads for a moment, and returns whether the answer is known.
    pub fn poll(&mut self) -> bool {
        let Self { reader: Some(reader), unread, partition_in_use } = self else { return true };
        let nobody = RunIdentity { run: 0, incarnation: 0 };
        let is_foreign = |record: &Record| {
            matches!(nobody.read(record.key, record.value), Reading::Unrecognised | Reading::Damaged(_))
        };
        reader.poll(POLL, &mut |partition, read| match read {
            Read::Records(records) => {
                if records.iter().any(is_foreign) {
                    *partition_in_use = Some(partition);
                }
                if records.iter().any(|record| Some(&(record.offset + 1)) >= unread.get(&partition)) {
                    unread.remove(&partition);
                }
            }
            Read::Denied(_) => {}
            // Nothing shows that a batch which cannot be read is a test's.
            Read::Damaged(_) | Read::Undecodable => *partition_in_use = Some(partition),
            Read::End(_) | Read::OffsetOutOfRange => _ = unread.remove(&partition),
        });
        unread.is_empty() || partition_in_use.is_some()
    }
}
