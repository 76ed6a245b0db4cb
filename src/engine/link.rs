//! One actor's producer: its transactions, the faults that strike them, and its replacement when it fails for good.
//!
//! A transaction is called aborted only if its commit was never asked for, or it was seen to be fenced or to have
//! expired first. Any other commit that is not confirmed is unknown.

use std::{collections::BTreeMap, sync::Arc, thread, time::Duration};

use super::{
    context::{Context, OUTAGE_PATIENCE, Patience, needing},
    faults::AnswerCut,
    topic::Topic,
};
use crate::{
    api::{Cause, Fault, Operation, Reason, Transactions, Violation, text::counted},
    check::SendOutcome,
    kafka::{Admin, Error, ErrorKind, OffsetSpec, Producer, Request, Transact},
    plan::{
        ClientProperties,
        acls::{AclOperation, Resource},
        faults::{InjectionPoint, ScheduledFault},
        names,
        sweep::Actor,
    },
};

const SLICE: Duration = Duration::from_millis(500);
/// The shortest timeout that librdkafka allows a transaction.
const SHORT_TIMEOUT_MS: u64 = 1_000;
/// Brokers look for expired transactions every 10 s by default.
const EXPIRY_PATIENCE: Duration = Duration::from_secs(30);

/// How a transaction ended.
pub struct Ending {
    pub fate: SendOutcome,
    /// Why, if it was neither the plan nor one of our faults that kept it from committing.
    pub failure: Option<String>,
}

pub struct Link<'a> {
    context: &'a Context<'a>,
    topic: &'a Topic,
    actor: Actor,
    properties: ClientProperties,
    cut: Arc<AnswerCut>,
    pub producer: Box<dyn Producer>,
    counts: BTreeMap<Operation, u64>,
    /// The fault under which the open transaction is to expire.
    too_old: Option<ScheduledFault>,
    pub transactions: Transactions,
    /// Commits that Kafka accepted after a rival had taken the transactional id.
    pub unfenced_commits: u64,
}

impl<'a> Link<'a> {
    pub fn connect(
        context: &'a Context<'a>,
        topic: &'a Topic,
        actor: Actor,
        transactional: bool,
    ) -> Result<Self, Cause> {
        let mut properties = context.plan.producer.properties.clone();
        properties
            .default_to("batch.size", topic.batch_limit().unwrap_or(u64::MAX).saturating_sub(1024).clamp(1, 1_000_000));
        if transactional {
            properties.set(
                "transactional.id",
                names::transactional_id(context.plan, &context.assignment.run_id, context.worker.index, writer(actor)),
            );
        }
        let cut = AnswerCut::new(&context.faults, actor);
        let producer = open(context, topic, &cut, &properties)?;
        let (counts, transactions) = Default::default();
        Ok(Self {
            context,
            topic,
            actor,
            properties,
            cut,
            producer,
            counts,
            too_old: None,
            transactions,
            unfenced_commits: 0,
        })
    }

    pub fn batch_bytes(&self) -> usize {
        self.properties.number("batch.size").unwrap_or(0) as usize
    }

    /// Counts an operation, and returns the fault that is to strike it. Writers' occurrences interleave by their
    /// number and not by who comes first.
    pub fn reach(&mut self, operation: Operation) -> Option<ScheduledFault> {
        let count = self.counts.entry(operation).or_default();
        let occurrence = *count * u64::from(self.context.plan.writers()) + u64::from(writer(self.actor)) + 1;
        *count += 1;
        self.context.faults.reach(self.actor, InjectionPoint { operation, occurrence })
    }

    pub fn cut_answer(&self, target: Option<(Request, ScheduledFault)>) {
        self.cut.arm(target);
    }

    /// Replaces the producer. A new transactional one also settles what the old one left open.
    pub fn renew(&mut self) -> Result<(), Cause> {
        self.producer = self.successor(&self.properties)?;
        Ok(())
    }

    fn successor(&self, properties: &ClientProperties) -> Result<Box<dyn Producer>, Cause> {
        let patience = Patience::new(OUTAGE_PATIENCE);
        loop {
            let mut producer = open(self.context, self.topic, &self.cut, properties)?;
            let Some(id) = properties.get("transactional.id") else { return Ok(producer) };
            match persist(self.context, producer.as_mut(), Transact::Init, &patience)? {
                Ok(()) => return Ok(producer),
                Err(error) if patience.is_over() || error.is_final() => {
                    let cause = self.context.failed(Reason::TransactionsUnavailable, "start transactions", &error);
                    return Err(needing(AclOperation::Write, Resource::TransactionalId, id)(cause));
                }
                Err(_) => thread::sleep(SLICE),
            }
        }
    }

    pub fn step(&mut self, step: Transact) -> Result<Result<(), Error>, Cause> {
        persist(self.context, self.producer.as_mut(), step, &Patience::new(self.context.plan.producer.delivery_timeout))
    }

    /// Unless `counted`, this only goes on with the records of one that failed.
    pub fn begin(&mut self, counted: bool) -> Result<(), Cause> {
        self.too_old = counted.then(|| self.reach(Operation::Begin)).flatten();
        if self.too_old.is_some() {
            let mut hasty = self.properties.clone();
            for (name, value) in [
                ("transaction.timeout.ms", SHORT_TIMEOUT_MS),
                ("delivery.timeout.ms", SHORT_TIMEOUT_MS),
                ("linger.ms", 0),
            ] {
                hasty.set(name, value);
            }
            hasty.set("socket.timeout.ms", SHORT_TIMEOUT_MS - 100);
            self.producer = self.successor(&hasty)?;
        }
        while self.step(Transact::Begin)?.is_err() {
            self.renew()?;
        }
        Ok(())
    }

    /// Ends the open transaction, with no send outstanding. `failure` is why one of its steps failed, `counted` says
    /// that it has all the records that were planned for it, and `first` is the partition and offset of one of them.
    pub fn end(
        &mut self,
        commit: bool,
        counted: bool,
        failure: Option<String>,
        first: Option<(i32, i64)>,
    ) -> Result<Ending, Cause> {
        let too_old = self.too_old.take();
        let expired = match too_old.as_ref().zip(first) {
            Some((shot, first)) => self.await_expiry(shot, first)?,
            None => false,
        };
        let operation = if commit { Operation::Commit } else { Operation::Abort };
        let shot = counted.then(|| self.reach(operation)).flatten().filter(|_| too_old.is_none() && failure.is_none());
        let mut rival = None;
        match shot.clone() {
            Some(shot) if shot.fault == Fault::Conflict => {
                rival = Some(self.successor(&self.properties)?);
                self.context.faults.fired(self.actor, &shot);
            }
            shot => self.cut.arm(shot.map(|shot| (Request::EndTransaction, shot))),
        }

        // A fenced or expired transaction's commit is tried too: Kafka must refuse it.
        let asks_commit = commit && failure.is_none();
        let answer = self.step(if asks_commit { Transact::Commit } else { Transact::Abort })?;
        self.cut.arm(None);
        let fate = match &answer {
            Ok(()) if asks_commit => SendOutcome::Acked,
            Err(_) if asks_commit && rival.is_none() && !expired => SendOutcome::Unknown,
            _ => SendOutcome::Aborted,
        };
        // librdkafka asks no broker to commit a transaction that holds no record.
        self.unfenced_commits += u64::from(rival.is_some() && fate == SendOutcome::Acked && first.is_some());
        match rival {
            Some(rival) => self.producer = rival,
            None if answer.is_err() || too_old.is_some() => self.renew()?,
            None => {}
        }
        *match fate {
            SendOutcome::Acked => &mut self.transactions.committed,
            SendOutcome::Aborted => &mut self.transactions.aborted,
            SendOutcome::Unknown => &mut self.transactions.unknown,
        } += 1;
        let failure = failure.or(answer.err().map(|error| error.text));
        Ok(Ending { fate, failure: failure.filter(|_| commit && too_old.is_none() && shot.is_none()) })
    }

    /// The partition's stable offset passes a transaction's record only once the transaction has ended.
    fn await_expiry(&self, shot: &ScheduledFault, (partition, offset): (i32, i64)) -> Result<bool, Cause> {
        let (mut admin, patience) = (Admin::new(&self.context.cluster), Patience::new(EXPIRY_PATIENCE));
        while !patience.is_over() {
            self.context.go_on("holding a transaction past its timeout")?;
            if admin
                .offsets(&self.topic.name, &[partition], OffsetSpec::LastStable, SLICE * 4)
                .is_ok_and(|stable| stable[0] > offset)
            {
                self.context.faults.fired(self.actor, shot);
                return Ok(true);
            }
            thread::sleep(Duration::from_millis(100));
        }
        Ok(false)
    }

    /// For a run that is stopping. An open transaction would hold back the topic's other readers.
    pub fn try_abort(&mut self) {
        _ = self.producer.transact(Transact::Abort, SLICE * 4);
    }
}

pub fn not_fenced(commits: u64) -> Option<Violation> {
    let actual = format!("Kafka accepted {} of a producer that a newer one had fenced", counted(commits, "commit"));
    let violation = Violation::new(Reason::NotFenced, "a fenced producer cannot commit", actual);
    (commits > 0).then_some(Violation { count: Some(commits), ..violation })
}

fn writer(actor: Actor) -> u32 {
    if let Actor::Writer(number) = actor { number } else { 0 }
}

fn open(
    context: &Context,
    topic: &Topic,
    cut: &Arc<AnswerCut>,
    properties: &ClientProperties,
) -> Result<Box<dyn Producer>, Cause> {
    let producer = context.cluster_under(topic, cut.clone()).producer(&topic.name, properties);
    producer.map_err(|error| Reason::InvalidSpec.because(format!("spec.producer.config: {error}")))
}

/// The outer error ends the run; the inner one is Kafka's answer.
fn persist(
    context: &Context,
    producer: &mut dyn Producer,
    step: Transact,
    patience: &Patience,
) -> Result<Result<(), Error>, Cause> {
    loop {
        context.go_on("waiting for the transaction coordinator")?;
        match producer.transact(step, SLICE) {
            Err(error) if error.kind == ErrorKind::Transient && !patience.is_over() => {
                thread::sleep(Duration::from_millis(5))
            }
            answer => return Ok(answer),
        }
    }
}
