//! The processor of an exactly-once test: it consumes the input, transforms it, and produces the output, with its
//! offsets in each transaction.
//!
//! After a transaction that was not confirmed it asks Kafka for its offsets, as an application must. So if offsets and
//! output are not atomic, the output has a record twice or not at all, and the audit finds that.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{
    delays::Moment,
    session::{BlockPosition, Intent, ProducerSession, Sends},
};
use crate::{
    api::{Cause, Client, LeftoverKind, Reason, Transactions, Violation},
    check::{
        SendOutcome,
        commits::CommitLog,
        record::{self, HEADER_BYTES, Reading},
    },
    clock::{RaiseOnDrop, Signal, Threads},
    engine::{
        admins::Admins,
        consume::commits,
        context::{Context, OUTAGE_TIMEOUT, RetryLimit, needing},
        setup::{run_topics::RunTopics, slow_start, topic::Topic},
        threads,
    },
    kafka::{DamagedBatch, Error, Outgoing, Read, Reader, Record, Transact},
    plan::{
        Isolation, TransactionPlan,
        acls::{AclOperation, Resource},
        sweep::Actor,
    },
};

const POLL: Duration = Duration::from_millis(20);
/// Once the load is over, input that has not come after this long is not waited for.
const QUIET: Duration = Duration::from_secs(2);
const LIMIT: RetryLimit = RetryLimit { timeout: OUTAGE_TIMEOUT, reason: Reason::TransactionsUnavailable };

/// An output record, and where its input was.
struct Output {
    partition: i32,
    input_offset: i64,
    key: Vec<u8>,
    value: Vec<u8>,
}

/// Its consumer group has the input topic's name. Each worker's processor handles that worker's partitions.
pub struct Processor<'a> {
    context: &'a Context<'a>,
    topics: &'a RunTopics,
    input: &'a Topic,
    plan: TransactionPlan,
    /// How many records the input has, once the load is over.
    input_records: OnceLock<u64>,
    transactions: Mutex<Transactions>,
    unfenced_commits: AtomicU64,
    commits: Mutex<CommitLog>,
    /// What was wrong with the group's offsets the first time that any were.
    wrong_offsets: OnceLock<Vec<Violation>>,
    /// Set when librdkafka cannot decode a batch of the input. The Native client can tell what is wrong with it.
    reads_natively: AtomicBool,
    /// Whether it has committed all the input that it expects.
    is_done: AtomicBool,
    stop: Signal,
}

impl<'a> Processor<'a> {
    pub fn new(context: &'a Context<'a>, topics: &'a RunTopics, plan: TransactionPlan) -> Self {
        Self {
            context,
            topics,
            input: topics.written(),
            plan,
            input_records: OnceLock::new(),
            transactions: Mutex::default(),
            unfenced_commits: AtomicU64::new(0),
            commits: Mutex::default(),
            wrong_offsets: OnceLock::new(),
            reads_natively: AtomicBool::new(false),
            is_done: AtomicBool::new(false),
            stop: Signal::default(),
        }
    }

    /// It runs until the result is dropped. If it fails, it stops the run.
    pub fn start<'scope>(&'scope self, threads: &Threads<'scope, '_>) -> Result<RaiseOnDrop, Cause> {
        let mut session = ProducerSession::connect(self.context, &self.topics.read, Actor::Processor)?;
        session.renew()?;
        slow_start::await_group_coordinator(self.context, self.context.cluster.admin().as_mut(), &self.input.name)?;
        self.context.may_have_created(LeftoverKind::Group, &self.input.name);
        threads::spawn(threads, threads::PROCESSOR, self.context.control, move || {
            let mut admins = Admins::default();
            let mut transactions_begun = 0;
            while !self.stop.is_raised() {
                if let Err(cause) = self.process(&mut session, &mut admins, &mut transactions_begun) {
                    session.try_abort();
                    // The audit reports a passed timeout itself, with more to say.
                    if cause.reason != Reason::DeadlineExceeded {
                        self.context.control.stop(cause);
                    }
                    return;
                }
            }
        });
        Ok(self.stop.raise_on_drop())
    }

    /// Waits until it has processed so many records, or for as long as it makes progress.
    pub fn await_done(&self, records: u64) {
        self.input_records.get_or_init(|| records);
        let mut deadline = self.context.deadline(OUTAGE_TIMEOUT);
        while !self.is_done.load(Relaxed)
            && !self.context.is_cancelled()
            && !deadline.has_passed_without(self.transactions().committed)
        {
            self.context.clock.sleep(Duration::from_millis(5));
        }
    }

    pub fn transactions(&self) -> Transactions {
        *self.transactions.lock().unwrap()
    }

    pub fn unfenced_commits(&self) -> u64 {
        self.unfenced_commits.load(Relaxed)
    }

    /// Once it has stopped: whether Kafka had stored the offsets that it committed, each time that it asked and now.
    pub fn check_commits(&self, admins: &mut Admins) -> Result<Vec<Violation>, Cause> {
        if let Some(violations) = self.wrong_offsets.get() {
            return Ok(violations.clone());
        }
        let group = &self.input.name;
        let partitions = self.topics.read_partitions();
        let stored = commits::fetch(self.context, admins, group, self.input, &partitions, commits::READ_BACK)?;
        Ok(commits::violations(&self.commits, group, &stored))
    }

    /// Works from the committed offsets on, until a transaction does not commit or the topics grow.
    fn process(&self, session: &mut ProducerSession, admins: &mut Admins, begun: &mut u64) -> Result<(), Cause> {
        let partitions = self.topics.read_partitions();
        let from = self.committed_positions(admins, &partitions)?;
        self.await_new_partitions(session, &partitions)?;
        let next_added = self.topics.planned_partitions.get(partitions.len());
        let skipped = from.iter().map(|&(partition, offset)| offset.abs_diff(self.input.starts[partition as usize]));
        let mut consumed: u64 = skipped.sum();
        let mut reader = self.open_reader(&from)?;
        let mut outputs = VecDeque::new();
        let mut quiet = self.context.deadline(QUIET);
        while !self.stop.is_raised() {
            self.context.check_cancelled("processing")?;
            if next_added.is_some_and(|added| self.topics.read.partitions().contains(added)) {
                return Ok(());
            }
            let is_quiet = quiet.has_passed_without(consumed);
            let has_all = self.input_records.get().is_some_and(|&expected| consumed >= expected || is_quiet);
            if outputs.len() as u64 >= self.plan.records || has_all && !outputs.is_empty() {
                let batch: Vec<_> = outputs.drain(..outputs.len().min(self.plan.records as usize)).collect();
                let intent = if self.plan.aborts(*begun) { Intent::Abort } else { Intent::Commit };
                let outcome = self.transact(session, &batch, intent)?;
                *begun += 1;
                *self.transactions.lock().unwrap() = session.transactions;
                self.unfenced_commits.store(session.unfenced_commits, Relaxed);
                if outcome != SendOutcome::Acked {
                    return Ok(());
                }
                quiet = self.context.deadline(QUIET);
                continue;
            }
            self.is_done.fetch_or(has_all, Relaxed);
            let mut is_undecodable = false;
            let mut failure = None;
            reader.poll(POLL, &mut |partition, read| match read {
                Read::Records(records) => {
                    consumed += records.len() as u64;
                    outputs.extend(records.iter().filter_map(|record| self.transform(partition, record)));
                }
                Read::End(_) | Read::Denied(_) => {}
                Read::Undecodable => is_undecodable = true,
                Read::Damaged(batch) => failure = Some(self.damaged_input(partition, batch)),
                Read::OffsetOutOfRange => {
                    let message = "the input topic was truncated or expired under the processor";
                    failure.get_or_insert(Reason::AuditIncomplete.because(message));
                }
            });
            if is_undecodable {
                self.reads_natively.store(true, Relaxed);
                return Ok(());
            }
            failure.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Waits until the producer knows those of these partitions that the run has added.
    fn await_new_partitions(&self, session: &mut ProducerSession, partitions: &[i32]) -> Result<(), Cause> {
        let Some(&newest) = partitions[self.topics.first_partitions.len()..].last() else { return Ok(()) };
        while !session.producer.knows_partitions(newest as usize + 1) && !self.stop.is_raised() {
            self.context.check_cancelled("looking up the topic's new partitions")?;
            self.context.clock.sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// Where to resume in each of these partitions.
    fn committed_positions(&self, admins: &mut Admins, partitions: &[i32]) -> Result<Vec<(i32, i64)>, Cause> {
        let group = self.input.name.as_str();
        let committed = commits::fetch(self.context, admins, group, self.input, partitions, LIMIT).map_err(needing(
            AclOperation::Read,
            Resource::Group,
            group,
        ))?;
        let wrong = commits::violations(&self.commits, group, &committed);
        if !wrong.is_empty() {
            self.wrong_offsets.get_or_init(|| wrong);
        }
        let committed: BTreeMap<_, _> = committed.iter().map(|entry| (entry.partition, entry.offset)).collect();
        let position = |partition: i32| {
            let start = self.input.starts[partition as usize];
            (partition, committed.get(&partition).map_or(start, |&offset| offset.max(start)))
        };
        Ok(partitions.iter().copied().map(position).collect())
    }

    fn open_reader(&self, from: &[(i32, i64)]) -> Result<Box<dyn Reader>, Cause> {
        let mut options = self.input.client_options(self.context, self.context.faults.clone());
        if self.reads_natively.load(Relaxed) {
            options.client = Client::Native;
        }
        let mut properties = Isolation::Committed.properties();
        properties.set("check.crcs", options.client == Client::Native);
        let reader = self.input.cluster.reader(&self.input.name, from, &properties, &options);
        reader.map_err(|error| self.context.failed(LIMIT.reason, "read the input topic", &error))
    }

    fn damaged_input(&self, partition: i32, DamagedBatch { offsets, broker, problem }: &DamagedBatch) -> Cause {
        Reason::Corruption.because(format!(
            "broker {broker} serves an unreadable batch at offset {} of partition {partition} of topic {}: {problem}",
            offsets.start, self.input.name
        ))
    }

    /// Reverses the body, and stamps it with the output's identity. A damaged input stays as it is, for the audit to find.
    fn transform(&self, partition: i32, &Record { offset, key, value, .. }: &Record) -> Option<Output> {
        let identity = self.context.identity;
        let mut value = value?.to_vec();
        match identity.read(key, Some(&value)) {
            Reading::Own(header) => {
                value[HEADER_BYTES..].reverse();
                let body_hash = record::body_hash(&value);
                identity.downstream().stamp(key, &mut value, header, body_hash);
            }
            Reading::Damaged(_) => {}
            _ => return None,
        }
        Some(Output { partition, input_offset: offset, key: key.to_vec(), value })
    }

    fn transact(
        &self,
        session: &mut ProducerSession,
        outputs: &[Output],
        intent: Intent,
    ) -> Result<SendOutcome, Cause> {
        session.begin(BlockPosition::Boundary)?;
        let mut sends = Sends::default();
        let mut error = self.send(session, outputs, &mut sends)?;
        let positions: BTreeMap<_, _> =
            outputs.iter().map(|output| (output.partition, output.input_offset + 1)).collect();
        let positions = Vec::from_iter(positions);
        if error.is_none() {
            if intent == Intent::Commit {
                session.deliver_delayed(Moment::MidTransaction, &sends);
            }
            let name = self.input.name.as_str();
            error = session.transact(Transact::Offsets { group: name, topic: name, positions: &positions })?.err();
        }
        if let Some(error) = error {
            if error.is_final() {
                return Err(self.context.failed(Reason::RecordsRejected, "process records", &error));
            }
            sends.failure = Some(error.text);
        }
        let outcome = session.end(intent, BlockPosition::Boundary, sends)?.outcome;
        // The offsets of an aborted transaction must never show.
        if outcome != SendOutcome::Aborted {
            let mut commits = self.commits.lock().unwrap();
            for &(partition, offset) in &positions {
                commits.sent(0, partition, offset);
                commits.ended(0, partition, offset, outcome == SendOutcome::Acked);
            }
        }
        Ok(outcome)
    }

    /// Sends the records and waits for their responses. It stops at Kafka's first error, and returns the last.
    fn send(
        &self,
        session: &mut ProducerSession,
        outputs: &[Output],
        sends: &mut Sends,
    ) -> Result<Option<Error>, Cause> {
        let mut unsent = outputs;
        let mut in_flight = 0;
        let mut last_error = None;
        while in_flight > 0 || !unsent.is_empty() && last_error.is_none() {
            self.context.check_cancelled("processing")?;
            let mut taken = 0;
            if last_error.is_none()
                && let Some(chunk) = unsent.chunk_by(|a, b| a.partition == b.partition).next()
            {
                let records: Vec<_> =
                    chunk.iter().map(|output| Outgoing { key: &output.key, value: Some(&output.value) }).collect();
                match session.producer.send(chunk[0].partition, 0, &records) {
                    Ok(count) => taken = count,
                    Err(error) => last_error = Some(error),
                }
            }
            unsent = &unsent[taken..];
            in_flight += taken as u64;
            session.producer.poll(if taken > 0 { Duration::ZERO } else { POLL }, &mut |delivery| {
                in_flight -= delivery.tokens.end - delivery.tokens.start;
                match delivery.result {
                    Ok(Some(offset)) => _ = sends.first_written.get_or_insert((delivery.partition, offset)),
                    Ok(None) => {}
                    Err(error) => last_error = Some(error),
                }
            });
        }
        Ok(last_error)
    }
}
