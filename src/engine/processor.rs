//! The processor of an exactly-once test: it consumes the input, transforms it, and produces the output, with its
//! offsets in each transaction.
//!
//! After a transaction that was not confirmed it asks Kafka where it stands, as an application must. So if offsets and
//! output are not atomic, the output has a record twice or not at all, and the audit finds that.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    thread::Scope,
    time::Duration,
};

use super::{
    context::{Context, OUTAGE_PATIENCE, Patience, needing},
    link::Link,
    offsets,
    threads::{self, RaiseOnDrop},
    topic::Topic,
};
use crate::{
    api::{Cause, Client, LeftoverKind, Reason, Transactions, Violation},
    check::{
        SendOutcome,
        commits::CommitLog,
        record::{self, HEADER_BYTES, Reading},
    },
    kafka::{Admin, DamagedBatch, Outgoing, Read, Record, Transact},
    plan::{
        Isolation, TransactionPlan,
        acls::{AclOperation, Resource},
        sweep::Actor,
    },
};

const POLL: Duration = Duration::from_millis(20);
/// Once the load is over, input that has not come after this long is not waited for.
const QUIET: Duration = Duration::from_secs(2);
const LIMIT: (Reason, Duration) = (Reason::TransactionsUnavailable, OUTAGE_PATIENCE);

/// An output record, and where its input was.
struct Item {
    partition: i32,
    offset: i64,
    key: Vec<u8>,
    value: Vec<u8>,
}

pub struct Processor<'a> {
    context: &'a Context<'a>,
    input: &'a Topic,
    output: &'a Topic,
    plan: TransactionPlan,
    /// How many records the input has, once the load is over.
    input_records: AtomicU64,
    transactions: Mutex<Transactions>,
    unfenced_commits: AtomicU64,
    commits: Mutex<CommitLog>,
    /// What was wrong with the group's offsets the first time that any were.
    wrong_offsets: OnceLock<Vec<Violation>>,
    /// Raised when librdkafka cannot decode a batch of the input. The Native client can tell what is wrong with it.
    reads_natively: AtomicBool,
    /// Whether it has committed all the input that it expects.
    done: AtomicBool,
    stop: AtomicBool,
}

impl<'a> Processor<'a> {
    pub fn new(context: &'a Context<'a>, input: &'a Topic, output: &'a Topic, plan: TransactionPlan) -> Self {
        let (transactions, unfenced_commits, commits, wrong_offsets, reads_natively, done, stop) = Default::default();
        let input_records = AtomicU64::new(u64::MAX);
        Self {
            context,
            input,
            output,
            plan,
            input_records,
            transactions,
            unfenced_commits,
            commits,
            wrong_offsets,
            reads_natively,
            done,
            stop,
        }
    }

    /// It runs until the result is dropped. If it fails, it stops the run.
    pub fn start<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> Result<RaiseOnDrop<'scope>, Cause> {
        let mut link = Link::connect(self.context, self.output, Actor::Processor, true)?;
        link.renew()?;
        self.context.may_have_made(LeftoverKind::Group, &self.input.name);
        threads::spawn(scope, threads::PROCESSOR, self.context.control, move || {
            let (mut admin, mut begun) = (Admin::new(&self.context.cluster), 0);
            while !self.stop.load(Relaxed) {
                if let Err(cause) = self.process(&mut link, &mut admin, &mut begun) {
                    link.try_abort();
                    // The audit reports a passed timeout itself, with more to say.
                    if cause.reason != Reason::DeadlineExceeded {
                        self.context.control.stop(cause);
                    }
                    return;
                }
            }
        });
        Ok(RaiseOnDrop::new(&self.stop))
    }

    /// Waits until it has processed so many records, or for as long as it gets anywhere.
    pub fn await_done(&self, records: u64) {
        self.input_records.store(records, Relaxed);
        let mut patience = Patience::new(OUTAGE_PATIENCE);
        while !self.done.load(Relaxed)
            && self.context.go_on("").is_ok()
            && !patience.is_over_at(self.transactions().committed)
        {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn transactions(&self) -> Transactions {
        *self.transactions.lock().unwrap()
    }

    pub fn unfenced_commits(&self) -> u64 {
        self.unfenced_commits.load(Relaxed)
    }

    /// Once it has stopped: whether its group held the offsets that it had committed, each time that it looked and now.
    pub fn check_commits(&self, admin: &mut Admin) -> Result<Vec<Violation>, Cause> {
        let group = self.input.name.as_str();
        match self.wrong_offsets.get() {
            Some(violations) => Ok(violations.clone()),
            None => Ok(offsets::violations(&self.commits, group, &offsets::fetch(self.context, admin, group, group)?)),
        }
    }

    /// Works from the committed offsets on, until a transaction does not commit.
    fn process(&self, link: &mut Link, admin: &mut Admin, begun: &mut u64) -> Result<(), Cause> {
        let (context, group) = (self.context, self.input.name.as_str());
        let mut from: Vec<_> = self.input.partitions().zip(self.input.starts.iter().copied()).collect();
        let committed =
            context.ask(admin, LIMIT, "read the processor's offsets", |admin, wait| admin.group_offsets(group, wait));
        let committed = committed.map_err(needing(AclOperation::Read, Resource::Group, group))?;
        let wrong = offsets::violations(&self.commits, group, &committed);
        if !wrong.is_empty() {
            self.wrong_offsets.get_or_init(|| wrong);
        }
        for committed in committed {
            from[committed.partition as usize].1 = from[committed.partition as usize].1.max(committed.offset);
        }
        let mut consumed: u64 =
            from.iter().zip(&self.input.starts).map(|((_, offset), start)| offset.abs_diff(*start)).sum();
        let mut cluster = context.cluster_under(self.input, context.faults.clone());
        if self.reads_natively.load(Relaxed) {
            cluster = cluster.through(Client::Native);
        }
        let reader = cluster.reader(&self.input.name, &from, &Isolation::Committed.properties());
        let mut reader = reader.map_err(|error| context.failed(LIMIT.0, "read the input topic", &error))?;
        let (mut items, mut quiet, mut displaced) = (VecDeque::new(), Patience::new(QUIET), false);
        while !self.stop.load(Relaxed) {
            context.go_on("processing")?;
            let expected = self.input_records.load(Relaxed);
            let has_all = consumed >= expected || quiet.is_over_at(consumed) && expected < u64::MAX;
            if items.len() as u64 >= self.plan.records || has_all && !items.is_empty() {
                let items: Vec<_> = items.drain(..items.len().min(self.plan.records as usize)).collect();
                let fate = self.transact(link, &items, !self.plan.aborts(*begun))?;
                *begun += 1;
                *self.transactions.lock().unwrap() = link.transactions;
                self.unfenced_commits.store(link.unfenced_commits, Relaxed);
                if fate != SendOutcome::Acked {
                    return Ok(());
                }
                quiet = Patience::new(QUIET);
                continue;
            }
            self.done.fetch_or(has_all, Relaxed);
            let (mut is_undecodable, mut damaged) = (false, None);
            reader.poll(POLL, &mut |partition, read| match read {
                Read::Records(records) => {
                    consumed += records.len() as u64;
                    items.extend(records.iter().filter_map(|record| self.transform(partition, record)));
                }
                Read::End(_) | Read::Denied(_) => {}
                Read::OffsetOutOfRange => displaced = true,
                Read::Undecodable => is_undecodable = true,
                Read::Damaged(batch) => damaged = Some((partition, batch.clone())),
            });
            if is_undecodable {
                self.reads_natively.store(true, Relaxed);
                return Ok(());
            }
            if let Some((partition, DamagedBatch { offsets, broker, problem })) = damaged {
                return Err(Reason::Corruption.because(format!(
                    "broker {broker} serves an unreadable batch at offset {} of partition {partition} of topic {}: {problem}",
                    offsets.start, self.input.name
                )));
            }
            if displaced {
                return Err(
                    Reason::AuditIncomplete.because("the input topic was cut back or expired under the processor")
                );
            }
        }
        Ok(())
    }

    /// Turns the body round, under another author. A damaged input stays as it is, for the audit to find.
    fn transform(&self, partition: i32, &Record { offset, key, value, .. }: &Record) -> Option<Item> {
        let (author, mut value) = (self.context.author, value?.to_vec());
        match author.read(key, Some(&value)) {
            Reading::Own(header) => {
                value[HEADER_BYTES..].reverse();
                let body_hash = record::body_hash(&value);
                author.downstream().stamp(key, &mut value, header, body_hash);
            }
            Reading::Damaged(_) => {}
            _ => return None,
        }
        Some(Item { partition, offset, key: key.to_vec(), value })
    }

    fn transact(&self, link: &mut Link, items: &[Item], commit: bool) -> Result<SendOutcome, Cause> {
        link.begin(true)?;
        let (mut unsent, mut in_flight, mut failure, mut first) = (items, 0, None, None);
        while in_flight > 0 || !unsent.is_empty() && failure.is_none() {
            self.context.go_on("processing")?;
            let mut wait = POLL;
            if let Some(alike) = unsent.chunk_by(|a, b| a.partition == b.partition).next().filter(|_| failure.is_none())
            {
                let records: Vec<_> =
                    alike.iter().map(|item| Outgoing { key: &item.key, value: Some(&item.value) }).collect();
                let taken = link
                    .producer
                    .send(alike[0].partition, 0, &records)
                    .map_err(|error| failure = Some(error))
                    .unwrap_or(0);
                (unsent, in_flight) = (&unsent[taken..], in_flight + taken as u64);
                wait = if taken > 0 { Duration::ZERO } else { POLL };
            }
            link.producer.poll(wait, &mut |delivery| {
                in_flight -= delivery.tokens.end - delivery.tokens.start;
                match delivery.result {
                    Ok(offset) => first = first.or(offset.map(|offset| (delivery.partition, offset))),
                    Err(error) => failure = Some(error),
                }
            });
        }
        let positions: BTreeMap<_, _> = items.iter().map(|item| (item.partition, item.offset + 1)).collect();
        let (name, positions) = (self.input.name.as_str(), Vec::from_iter(positions));
        if failure.is_none() {
            failure = link.step(Transact::Offsets { group: name, topic: name, positions: &positions })?.err();
        }
        if let Some(error) = failure.as_ref().filter(|error| error.is_final()) {
            return Err(self.context.failed(Reason::RecordsRejected, "process records", error));
        }
        let fate = link.end(commit, true, failure.map(|error| error.text), first)?.fate;
        // The offsets of an aborted transaction must never show.
        let mut commits = self.commits.lock().unwrap();
        for &(partition, offset) in positions.iter().filter(|_| fate != SendOutcome::Aborted) {
            commits.sent(0, partition, offset);
            commits.ended(0, partition, offset, fate == SendOutcome::Acked);
        }
        Ok(fate)
    }
}
