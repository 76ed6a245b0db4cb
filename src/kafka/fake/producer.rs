//! A producer with batching, retries, a delivery timeout, idempotence and transactions.
//!
//! It has one request in flight for each partition, and it works only while it is polled.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;

use super::{
    cluster::{Cluster, error},
    connection::Connection,
    event::Event,
    journal::{SentRecord, Transaction},
    log::{Batch, Ending, Origin, Sequence, Stored},
    writes::Written,
};
use crate::{
    api::Client,
    kafka::{ClientOptions, Delivery, Error, ErrorKind, Outgoing, Producer, Request, Transact},
    plan::{Acks, ClientProperties},
};

const BATCH_RECORDS: usize = 20;
const QUEUE_RECORDS: usize = 200;
const RETRY_BACKOFF: Duration = Duration::from_millis(10);
/// For how long [`Event::Reorder`] holds a batch back.
const HOLD: Duration = Duration::from_millis(300);

struct Pending {
    first_token: u64,
    /// Their indexes in the journal.
    records: Vec<usize>,
    sequence: Sequence,
    expires_at: Duration,
    state: State,
    /// Once it has been sent, it takes no more records.
    is_closed: bool,
}

enum State {
    /// It is sent at this time.
    Queued(Duration),
    /// The same, and later batches overtake it.
    Held(Duration),
    InFlight {
        broker: i32,
        leader_epoch: u32,
        written: Written,
    },
    /// No response will come, and the batch at this offset is dropped once the producer gives up.
    Unanswered(i64),
}

/// The broker, and the offset that it named.
type Outcome = Result<(i32, Option<i64>), Error>;

pub struct FakeProducer {
    connection: Connection,
    id: usize,
    topic: String,
    options: ClientOptions,
    acks: Acks,
    is_idempotent: bool,
    linger: Duration,
    delivery_timeout: Duration,
    transactional_id: String,
    transaction_timeout: Duration,
    /// The open one's index in the journal.
    transaction: Option<usize>,
    next_sequence: u64,
    queues: BTreeMap<i32, VecDeque<Pending>>,
    queued_records: usize,
    deliveries: Vec<Delivery>,
}

fn timed_out() -> Error {
    error(ErrorKind::Transient, "the message timed out")
}

impl FakeProducer {
    pub fn new(connection: &Connection, topic: &str, properties: &ClientProperties, options: &ClientOptions) -> Self {
        let millis = |name, default| Duration::from_millis(properties.number(name).unwrap_or(default));
        let transactional_id = properties.get("transactional.id");
        Self {
            connection: connection.clone(),
            id: connection.cluster().new_id(),
            topic: topic.to_owned(),
            options: options.clone(),
            acks: match properties.get("acks") {
                Some("0") => Acks::None,
                Some("1") => Acks::Leader,
                _ => Acks::All,
            },
            is_idempotent: properties.get("enable.idempotence") == Some("true") || transactional_id.is_some(),
            linger: millis("linger.ms", 5),
            delivery_timeout: millis("delivery.timeout.ms", 300_000),
            transactional_id: transactional_id.unwrap_or_default().to_owned(),
            transaction_timeout: millis("transaction.timeout.ms", 60_000),
            transaction: None,
            next_sequence: 0,
            queues: BTreeMap::new(),
            queued_records: 0,
            deliveries: Vec::new(),
        }
    }

    /// Tells the interceptor of a request. Returns whether it cut the response off.
    fn is_cut(&self, cluster: &mut Cluster, request: Request, broker: i32) -> bool {
        let is_cut = Cell::new(false);
        if let Some(interceptor) = self.options.interceptor.as_ref().filter(|_| self.options.client != Client::Native) {
            interceptor.sent(request, broker, &|| !is_cut.replace(true));
        }
        cluster.journal.cut_writes += u64::from(is_cut.get());
        is_cut.get()
    }

    /// Does all that is due. Returns when more will be.
    fn work(&mut self, cluster: &mut Cluster) -> Duration {
        let mut next_due = Duration::MAX;
        let mut queues = std::mem::take(&mut self.queues);
        for (&partition, queue) in &mut queues {
            let mut index = 0;
            while let Some(pending) = queue.get_mut(index) {
                if let Some(outcome) = self.progress(cluster, partition, pending) {
                    self.report(cluster, partition, pending, outcome);
                    queue.remove(index);
                    continue;
                }
                let due = match &pending.state {
                    State::Queued(at) | State::Held(at) => *at,
                    State::InFlight { written, .. } => written.response_at,
                    State::Unanswered(_) => pending.expires_at,
                };
                if due > cluster.now {
                    next_due = next_due.min(due);
                }
                if !matches!(pending.state, State::Held(_)) {
                    break;
                }
                index += 1;
            }
        }
        self.queues = queues;
        next_due
    }

    /// Takes the batch one step further. Returns its outcome once it has one.
    fn progress(&self, cluster: &mut Cluster, partition: i32, pending: &mut Pending) -> Option<Outcome> {
        let now = cluster.now;
        if let State::InFlight { broker, leader_epoch, written } = &pending.state {
            let state = cluster.partition(&self.topic, partition);
            match state.filter(|state| state.is_online && state.leader_epoch == *leader_epoch) {
                Some(state) if self.acks == Acks::All && state.high_watermark < written.end => {}
                Some(_) if now >= written.response_at => return Some(Ok((*broker, Some(written.offset)))),
                Some(_) => {}
                None => pending.state = State::Queued(now + RETRY_BACKOFF),
            }
        }
        if now >= pending.expires_at {
            if let State::Unanswered(offset) = pending.state {
                cluster.drop_batch(&self.topic, partition, offset);
            }
            if let Some(transaction) = self.transaction {
                cluster.journal.transactions[transaction].has_timed_out = true;
            }
            return Some(Err(timed_out()));
        }
        match pending.state {
            State::Queued(at) | State::Held(at) if now >= at => self.produce(cluster, partition, pending),
            _ => None,
        }
    }

    /// The leader and its epoch, if it takes writes now.
    fn leader(&self, cluster: &Cluster, partition: i32) -> Option<(i32, u32)> {
        let state = cluster.partition(&self.topic, partition)?;
        let accepts =
            cluster.now >= cluster.writes_stalled_until && (self.acks != Acks::All || state.has_min_in_sync());
        Some((state.online_leader().filter(|_| accepts)?, state.leader_epoch))
    }

    fn produce(&self, cluster: &mut Cluster, partition: i32, pending: &mut Pending) -> Option<Outcome> {
        self.leader(cluster, partition)?;
        let stored = |&id: &usize| {
            let SentRecord { key, value, .. } = &cluster.journal.records[id];
            Stored {
                headers: self.options.headers.clone(),
                ..Stored::new(Origin::Sent(id), key.clone(), value.clone())
            }
        };
        let batch = Batch {
            records: pending.records.iter().map(stored).collect(),
            producer: Some(self.id),
            sequence: self.is_idempotent.then_some(pending.sequence),
            transaction: self.transaction,
            ..Batch::default()
        };
        cluster.start_events_before(&self.topic, &batch);
        let (broker, _) = self.leader(cluster, partition)?;
        if let Some(Err(error)) = self.transaction.map(|transaction| cluster.check_epoch(transaction, self.id)) {
            return Some(Err(error));
        }
        pending.is_closed = true;
        if cluster.fire(&self.topic, Event::Reorder) {
            pending.state = State::Held(cluster.now + HOLD);
            return None;
        }
        let written = cluster.write(&self.topic, partition, batch);
        if self.acks == Acks::None {
            return Some(Ok((broker, None)));
        }
        let retry = State::Queued(written.response_at + RETRY_BACKOFF);
        let can_begin_epoch = self.is_idempotent && self.transaction.is_none();
        pending.state = if cluster.fire(&self.topic, Event::DropUnacknowledged) {
            State::Unanswered(written.offset)
        } else if self.is_cut(cluster, Request::Produce, broker) || cluster.fire(&self.topic, Event::LoseResponse) {
            retry
        } else if can_begin_epoch && cluster.fire(&self.topic, Event::ResendUnderNewEpoch) {
            pending.sequence.epoch += 1;
            retry
        } else {
            State::InFlight { broker, leader_epoch: cluster.partition(&self.topic, partition)?.leader_epoch, written }
        };
        None
    }

    fn report(&mut self, cluster: &mut Cluster, partition: i32, pending: &Pending, outcome: Outcome) {
        let was_resent = pending.sequence.epoch > 0;
        let first_offset = outcome.as_ref().ok().and_then(|&(_, offset)| offset);
        for (&id, index) in pending.records.iter().zip(0..) {
            let record = &mut cluster.journal.records[id];
            record.reported_at = Some(cluster.now);
            record.has_failed = outcome.is_err();
            record.acked_offset = first_offset.map(|offset| offset + index);
            record.was_resent = was_resent;
        }
        self.queued_records -= pending.records.len();
        self.deliveries.push(Delivery {
            partition,
            tokens: pending.first_token..pending.first_token + pending.records.len() as u64,
            broker: outcome.as_ref().map_or(-1, |&(broker, _)| broker),
            result: outcome.map(|(_, offset)| offset),
            new_epoch: was_resent.then(|| Arc::from("a request timed out")),
        });
    }

    fn end_transaction(&mut self, index: usize, ending: Ending, wait: Duration) -> Result<(), Error> {
        let mut cluster = self.connection.cluster();
        let now = cluster.now;
        let transaction = &mut cluster.journal.transactions[index];
        if ending == Ending::Commit {
            transaction.commit_requested_at.get_or_insert(now);
        }
        // The coordinator has not heard of a transaction that holds nothing.
        let is_known = transaction.started_at.is_some();
        drop(cluster);
        let result = if is_known { self.ask_to_end(index, ending, wait) } else { Ok(()) };

        let mut cluster = self.connection.cluster();
        let now = cluster.now;
        let transaction = &mut cluster.journal.transactions[index];
        transaction.reported_at = Some(now);
        transaction.is_confirmed = result.is_ok() && ending == Ending::Commit;
        transaction.has_timed_out |= result.as_ref().is_err_and(|error| error.kind == ErrorKind::Transient);
        if result.is_ok() {
            self.transaction = None;
        }
        result
    }

    fn ask_to_end(&self, transaction: usize, ending: Ending, wait: Duration) -> Result<(), Error> {
        loop {
            let mut cluster = self.connection.request(wait)?;
            let result = cluster.end_transaction(transaction, ending);
            if cluster.journal.transactions[transaction].is_unanswered {
                drop(cluster);
                self.connection.clock.sleep(wait);
                return Err(error(ErrorKind::Transient, "the transaction coordinator has not responded"));
            }
            let coordinator = cluster.coordinator().unwrap_or(-1);
            if !self.is_cut(&mut cluster, Request::EndTransaction, coordinator) {
                return result;
            }
        }
    }
}

impl Producer for FakeProducer {
    fn is_ready(&self) -> bool {
        self.connection.cluster().coordinator().is_some()
    }

    fn has_room(&self) -> bool {
        self.queued_records < QUEUE_RECORDS
    }

    fn knows_partitions(&mut self, count: usize) -> bool {
        self.connection.cluster().topic(&self.topic).is_ok_and(|topic| topic.partitions.len() >= count)
    }

    fn send(&mut self, partition: i32, first_token: u64, records: &[Outgoing]) -> Result<usize, Error> {
        let mut cluster = self.connection.cluster();
        assert!(!cluster.fire(&self.topic, Event::PanicInSend), "the client panics, as the test has asked");
        let now = cluster.now;
        let taken = records.len().min(QUEUE_RECORDS - self.queued_records);
        let queue = self.queues.entry(partition).or_default();
        for (record, token) in records[..taken].iter().zip(first_token..) {
            let has_room = |last: &Pending| {
                let follows = last.first_token + last.records.len() as u64 == token;
                follows && !last.is_closed && last.records.len() < BATCH_RECORDS
            };
            if !queue.back().is_some_and(has_room) {
                self.next_sequence += 1;
                queue.push_back(Pending {
                    first_token: token,
                    records: Vec::new(),
                    sequence: Sequence { epoch: 0, number: self.next_sequence },
                    expires_at: now + self.delivery_timeout,
                    state: State::Queued(now + self.linger),
                    is_closed: false,
                });
            }
            queue.back_mut().expect("it has a batch").records.push(cluster.journal.records.len());
            cluster.journal.records.push(SentRecord {
                topic: self.topic.clone(),
                partition,
                producer: self.id,
                transaction: self.transaction,
                key: Bytes::copy_from_slice(record.key),
                value: record.value.map(Bytes::copy_from_slice),
                sent_at: now,
                reported_at: None,
                has_failed: false,
                acked_offset: None,
                was_resent: false,
                was_mirrored: false,
                consumed: Vec::new(),
                read_from: BTreeSet::new(),
            });
        }
        self.queued_records += taken;
        Ok(taken)
    }

    fn poll(&mut self, wait: Duration, on_delivery: &mut dyn FnMut(Delivery)) {
        let connection = self.connection.clone();
        let deadline = connection.clock.now() + wait;
        let mut next_due = self.work(&mut connection.cluster());
        while self.deliveries.is_empty() {
            connection.clock.sleep(next_due.min(deadline).saturating_sub(connection.clock.now()));
            next_due = self.work(&mut connection.cluster());
            if connection.clock.now() >= deadline {
                break;
            }
        }
        self.deliveries.drain(..).for_each(on_delivery);
    }

    fn abandon(&mut self) {
        let connection = self.connection.clone();
        let mut cluster = connection.cluster();
        for (partition, queue) in std::mem::take(&mut self.queues) {
            for pending in queue {
                self.report(
                    &mut cluster,
                    partition,
                    &pending,
                    Err(error(ErrorKind::Transient, "the message was purged")),
                );
            }
        }
    }

    fn transact(&mut self, step: Transact, wait: Duration) -> Result<(), Error> {
        match (step, self.transaction) {
            (Transact::Init, None) => {
                self.connection.request(wait)?.init_transactions(&self.transactional_id, self.id, &self.topic);
                Ok(())
            }
            (Transact::Begin, None) => {
                let transactions = &mut self.connection.cluster().journal.transactions;
                self.transaction = Some(transactions.len());
                transactions.push(Transaction {
                    transactional_id: self.transactional_id.clone(),
                    timeout: self.transaction_timeout,
                    ..Transaction::default()
                });
                Ok(())
            }
            (Transact::Offsets { group, topic, positions }, Some(index)) => {
                let mut cluster = self.connection.request(wait)?;
                cluster.check_epoch(index, self.id)?;
                let now = cluster.now;
                let transaction = &mut cluster.journal.transactions[index];
                transaction.started_at.get_or_insert(now);
                let entry = |&(partition, offset): &(i32, i64)| (group.to_owned(), topic.to_owned(), partition, offset);
                transaction.offsets.extend(positions.iter().map(entry));
                Ok(())
            }
            (Transact::Commit, Some(index)) => self.end_transaction(index, Ending::Commit, wait),
            (Transact::Abort, Some(index)) => self.end_transaction(index, Ending::Abort, wait),
            _ => Err(error(ErrorKind::Fatal, "the operation is not valid in the producer's state")),
        }
    }
}
