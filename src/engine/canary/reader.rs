//! Reads each record as it arrives, and times it. What is lost is only for the audit to say.

use std::{collections::BTreeMap, time::Duration};

use super::{
    context::{Canary, native},
    topic::{Partition, Topic, stream},
    writer,
};
use crate::{
    check::record::Reading,
    clock::Signal,
    kafka::{Clients, Read, Record},
    plan::Isolation,
};

const POLL: Duration = Duration::from_millis(250);
/// Well below the second after which the client takes a broker to be slow.
const FETCH_WAIT_MS: u32 = 500;

/// Returns once `stop` is raised.
pub fn run(canary: &Canary, cluster: &dyn Clients, topic: &Topic, stop: &Signal) {
    let mut properties = Isolation::Uncommitted.properties();
    properties.set("fetch.wait.max.ms", FETCH_WAIT_MS);
    let mut reader = None;
    let mut assigned = Vec::new();
    while !stop.is_raised() {
        for partition in topic.partitions().iter_mut().filter(|partition| partition.rewind_to.is_some()) {
            partition.read_position = partition.rewind_to.take();
            assigned.clear();
        }
        let positions = positions(topic);
        if !positions.keys().eq(&assigned) {
            assigned = positions.keys().copied().collect();
            reader = cluster.reader(&topic.name, &Vec::from_iter(positions), &properties, &native()).ok();
        }
        let Some(reader) = &mut reader else {
            canary.clock.wait(stop, POLL / 10);
            continue;
        };
        reader.poll(POLL, &mut |number, read| {
            let partition = &mut topic.partitions()[number as usize];
            match read {
                _ if partition.rewind_to.is_some() => {}
                Read::Records(records) => {
                    records.iter().for_each(|record| receive(canary, topic, number, partition, record))
                }
                Read::OffsetOutOfRange => {
                    // If this was already the place of a record that is awaited, that record is gone.
                    let position = partition.read_position.take();
                    if partition.unseen.iter().any(|unseen| unseen.offset == position) {
                        partition.unseen.clear();
                    }
                    assigned.retain(|&other| other != number);
                }
                Read::Damaged(batch) => partition.read_position = Some(batch.offsets.end),
                Read::End(_) | Read::Denied(_) | Read::Undecodable => {}
            }
        });
    }
}

/// Where the reader has no position, as after a truncation, it goes on from the acknowledged records that it lacks.
fn positions(topic: &Topic) -> BTreeMap<i32, i64> {
    let position = |(number, partition): (i32, &mut Partition)| {
        let first_unseen = || partition.unseen.iter().filter_map(|unseen| unseen.offset).min();
        partition.read_position = partition.read_position.or_else(first_unseen);
        Some((number, partition.read_position?))
    };
    (0..).zip(topic.partitions().iter_mut()).filter_map(position).collect()
}

fn receive(canary: &Canary, topic: &Topic, number: i32, partition: &mut Partition, record: &Record) {
    partition.read_position = Some(record.offset + 1);
    if let Reading::Own(header) = topic.identity.read(record.key, record.value)
        && header.stream == stream(number)
        && header.sequence >= partition.seen_below
        && let Some(leader) = record.value.and_then(writer::leader_in)
    {
        partition.seen_below = header.sequence + 1;
        partition.unseen.retain(|unseen| unseen.sequence > header.sequence);
        let latency = canary.clock.now().saturating_sub(Duration::from_micros(header.due_us));
        canary.metrics.consumed(leader, latency, latency > canary.plan.late_after);
        canary.state.set_started();
    }
}
