//! Sends a record to each partition at every interval, and enters each outcome in the partition's history.

use std::{collections::BTreeMap, time::Duration};

use super::{
    context::{Canary, native},
    creation::MAX_PARTITIONS,
    history::Sends,
    state::Activity,
    topic::{Sent, Topic, Unseen, stream},
};
use crate::{
    api::{Cause, Reason},
    check::{
        AckInfo,
        record::{self, HEADER_BYTES, Header},
    },
    clock::Deadline,
    kafka::{Clients, Delivery, Error, ErrorKind, Outgoing, Producer},
    plan::{
        ClientProperties,
        acls::{self, AclOperation, Resource},
    },
};

/// How long the first record waits for the producer's connections, and the last for its acknowledgement.
const PATIENCE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(250);
/// The reader's backlog is followed up to this many records of a partition.
const MAX_UNSEEN: usize = 1_000;

/// The partition's leader when the record was sent, which the body of each record begins with.
pub fn leader_in(value: &[u8]) -> Option<i32> {
    Some(i32::from_le_bytes(*value.get(HEADER_BYTES..)?.first_chunk()?))
}

/// Returns once the topic is retired.
pub fn run(canary: &Canary, cluster: &dyn Clients, topic: &Topic) {
    let Canary { plan, clock, .. } = canary;
    let mut properties = ClientProperties::default();
    properties.set("acks", "all");
    properties.set("enable.idempotence", true);
    properties.set("linger.ms", 0);
    // Records that wait must share batches, or a latency above the interval would make their queue grow for ever. But
    // a batch fails as a whole at its first record's timeout, so it spans at most a fifth of that.
    properties.set("batch.num.messages", (plan.delivery_timeout / 5).div_duration_f64(plan.interval).ceil());
    properties.set("delivery.timeout.ms", plan.delivery_timeout.as_millis());
    let mut writer = Writer {
        canary,
        topic,
        producer: cluster.producer(&topic.name, &properties, &native()).expect("the Native client always starts"),
        value: std::iter::repeat_with(|| fastrand::u8(..)).take(plan.record_size).collect(),
        last_leaders: BTreeMap::new(),
        refusals: BTreeMap::new(),
    };
    let connecting = Deadline::new(&**clock, PATIENCE);
    while !writer.producer.is_ready() && !connecting.has_passed() {
        writer.poll(POLL / 10);
    }
    canary.repeat(plan.interval, &topic.retired, || {
        let next_send = Deadline::new(&**clock, plan.interval);
        writer.send_to_all();
        writer.await_outcomes(|| next_send.has_passed() || topic.retired.is_raised(), &next_send);
        canary.state.set_problem(Activity::Writing, writer.refusals.values().next().cloned());
    });
    let ending = Deadline::new(&**clock, PATIENCE);
    writer.await_outcomes(|| ending.has_passed() || topic.deleted.is_raised(), &ending);
    topic.partitions().iter_mut().for_each(|partition| partition.in_flight.clear());
}

struct Writer<'a> {
    canary: &'a Canary,
    topic: &'a Topic,
    producer: Box<dyn Producer>,
    value: Vec<u8>,
    /// A partition with no leader counts for the broker that led it last.
    last_leaders: BTreeMap<i32, i32>,
    /// For each partition whose last send was refused in a way that no retry would mend.
    refusals: BTreeMap<i32, Cause>,
}

impl Writer<'_> {
    fn send_to_all(&mut self) {
        let mut facts = self.topic.facts().partitions;
        facts.truncate(MAX_PARTITIONS);
        let mut partitions = self.topic.partitions();
        // Someone may have added partitions.
        let count = partitions.len().max(facts.len());
        partitions.resize_with(count, Default::default);
        for (number, (facts, partition)) in (0..).zip(facts.iter().zip(partitions.iter_mut())) {
            let leader = facts.leader.or(self.last_leaders.get(&number).copied()).or(facts.replicas.first().copied());
            let Some(leader) = leader else { continue };
            self.last_leaders.insert(number, leader);
            let sent = Sent { at: self.canary.clock.now(), leader };
            let sequence = partition.next_sequence;
            self.value[HEADER_BYTES..][..size_of::<i32>()].copy_from_slice(&leader.to_le_bytes());
            let header = Header { stream: stream(number), sequence, due_us: sent.at.as_micros() as u64 };
            let body_hash = record::body_hash(&self.value);
            self.topic.identity.stamp(&[], &mut self.value, header, body_hash);

            partition.waits_since.get_or_insert(sent.at);
            match self.producer.send(number, sequence, &[Outgoing { key: &[], value: Some(&self.value) }]) {
                Ok(1) => {
                    partition.next_sequence += 1;
                    partition.in_flight.insert(sequence, sent);
                }
                not_taken => {
                    self.canary.metrics.produced(leader, None);
                    self.refusals.extend(not_taken.err().map(|error| (number, refusal(self.topic, &error))));
                }
            }
        }
    }

    fn await_outcomes(&mut self, should_stop: impl Fn() -> bool, deadline: &Deadline) {
        loop {
            self.poll(deadline.remaining().min(POLL));
            if should_stop() || self.topic.partitions().iter().all(|partition| partition.in_flight.is_empty()) {
                return;
            }
        }
    }

    fn poll(&mut self, timeout: Duration) {
        let mut deliveries = Vec::new();
        self.producer.poll(timeout, &mut |delivery| deliveries.push(delivery));
        for delivery in deliveries {
            match &delivery.result {
                Ok(_) => _ = self.refusals.remove(&delivery.partition),
                Err(error) if error.is_final() => {
                    _ = self.refusals.insert(delivery.partition, refusal(self.topic, error))
                }
                Err(_) => {}
            }
            self.enter(&delivery);
        }
    }

    fn enter(&self, delivery: &Delivery) {
        let Canary { clock, metrics, .. } = self.canary;
        let ack = AckInfo { broker: delivery.broker, at: clock.wall_time() };
        let is_acked = delivery.result.is_ok();
        let partition = &mut self.topic.partitions()[delivery.partition as usize];
        for (sequence, index) in delivery.tokens.clone().zip(0..) {
            let Some(sent) = partition.in_flight.remove(&sequence) else { continue };
            metrics.produced(sent.leader, is_acked.then(|| clock.now() - sent.at));
            let offset = delivery.result.as_ref().ok().and_then(|&first| Some(first? + index));
            metrics.unverified.inc_by(partition.history.add(Sends {
                sequences: sequence..sequence + 1,
                leader: sent.leader,
                ack,
                is_acked,
                first_offset: offset,
                new_epoch: delivery.new_epoch.clone(),
            }));
            if is_acked {
                partition.waits_since = None;
                if sequence >= partition.seen_below && partition.unseen.len() < MAX_UNSEEN {
                    partition.unseen.push_back(Unseen { sequence, offset, sent });
                    if offset.is_some() && offset < partition.read_position {
                        partition.rewind_to = partition.rewind_to.or(offset);
                    }
                }
            }
        }
    }
}

fn refusal(topic: &Topic, error: &Error) -> Cause {
    let message = format!("could not write to topic {}: {error}", topic.name);
    match error.kind {
        ErrorKind::Denied => Reason::AccessDenied
            .because(format!("{message}; {}", acls::needs(AclOperation::Write, Resource::Topic, &topic.name))),
        _ => Reason::RecordsRejected.because(message),
    }
}
