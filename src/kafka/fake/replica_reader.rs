//! Reads the replicas on one chosen broker.

use std::{collections::BTreeMap, io, time::Duration};

use super::{
    connection::Connection,
    reader::{FETCH_BATCHES, damaged, note_read},
};
use crate::{
    kafka::{ClientOptions, ReplicaRead, ReplicaReader},
    plan::Isolation,
};

pub struct FakeReplicaReader {
    connection: Connection,
    broker: i32,
    topic: String,
    isolation: Isolation,
    options: ClientOptions,
}

impl FakeReplicaReader {
    pub fn open(
        connection: &Connection,
        broker: i32,
        topic: &str,
        isolation: Isolation,
        options: &ClientOptions,
    ) -> io::Result<Self> {
        connection.reach(broker).map(drop)?;
        Ok(Self {
            connection: connection.clone(),
            broker,
            topic: topic.to_owned(),
            isolation,
            options: options.clone(),
        })
    }

    /// Returns whether the position has advanced.
    fn fetch(&self, number: i32, from: i64, on_read: &mut dyn FnMut(ReplicaRead)) -> bool {
        let mut cluster = self.connection.cluster();
        let now = cluster.now;
        let partition = cluster.partition(&self.topic, number);
        let replica =
            partition.and_then(|partition| partition.replicas.iter().find(|replica| replica.broker == self.broker));
        let Some((partition, replica)) = partition.zip(replica) else {
            on_read(ReplicaRead::Refused("the broker has no such replica".to_owned()));
            return false;
        };
        if now < cluster.brokers[&self.broker].refuses_until && partition.leader().broker != self.broker {
            on_read(ReplicaRead::Refused("the broker is not the leader".to_owned()));
            return false;
        }
        let log = &replica.log;
        if from < log.start {
            on_read(ReplicaRead::LogStart(log.start));
            return false;
        }
        let high_watermark = partition.watermark_on(replica, now);
        if from > high_watermark || now < cluster.reads_stalled_until {
            return false;
        }
        let (end, stable_offset) = (log.readable_end(self.isolation, high_watermark), log.last_stable(high_watermark));
        let batches: Vec<_> = log.read(from..end, self.isolation).take(FETCH_BATCHES).cloned().collect();
        for batch in &batches {
            if batch.fails_crc {
                on_read(ReplicaRead::Damaged(&damaged(batch, self.broker)));
                continue;
            }
            let stored = batch.records_from(from);
            note_read(&mut cluster, self.broker, &stored);
            let records = stored.iter().map(|(offset, record)| record.as_record(*offset, &self.options.headers));
            on_read(ReplicaRead::Records(&records.collect::<Vec<_>>()));
        }
        let offset = batches.get(FETCH_BATCHES - 1).map_or(end.max(from), |last| last.offsets().end);
        on_read(ReplicaRead::Position { offset, high_watermark, stable_offset });
        offset > from
    }
}

impl ReplicaReader for FakeReplicaReader {
    fn poll(
        &mut self,
        positions: BTreeMap<i32, i64>,
        timeout: Duration,
        on_read: &mut dyn FnMut(i32, ReplicaRead),
    ) -> io::Result<()> {
        self.connection.reach(self.broker).map(drop)?;
        let mut has_advanced = false;
        for (partition, from) in positions {
            has_advanced |= self.fetch(partition, from, &mut |read| on_read(partition, read));
        }
        if !has_advanced {
            self.connection.clock.sleep(timeout);
        }
        Ok(())
    }
}
