//! One actor's producer: its transactions, the faults injected into them, and its replacement after a fatal error.
//!
//! A transaction counts as aborted only if its commit was never requested, or it was seen to be fenced or to have
//! expired first. Any other commit that Kafka does not confirm has an unknown outcome.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::delays::{Delays, Moment};
use crate::{
    api::{Cause, Coordinator, Fault, Operation, Reason, Transactions, Violation, text::counted},
    check::SendOutcome,
    clock::Deadline,
    engine::{
        context::{Context, OUTAGE_TIMEOUT, needing},
        faults::DropResponse,
        setup::{slow_start::SlowStart, topic::Topic},
    },
    kafka::{Error, ErrorKind, OffsetSpec, Producer, Request, Transact},
    plan::{
        ClientProperties,
        acls::{AclOperation, Resource},
        faults::{InjectionPoint, ScheduledFault},
        names,
        sweep::Actor,
    },
};

/// How long one call may block before the run looks whether it was cancelled.
const CALL_TIMEOUT: Duration = Duration::from_millis(500);
/// The shortest timeout that librdkafka allows a transaction.
const SHORT_TIMEOUT_MS: u64 = 1_000;
/// Brokers look for expired transactions every 10 s by default.
const EXPIRY_TIMEOUT: Duration = Duration::from_secs(30);

/// The plan divides the load into blocks of `transactions.records`, each meant to be one transaction. When a
/// transaction fails partway, another one takes the rest of its block. Faults are injected only where a block begins
/// and ends, so that a failure cannot move them.
#[derive(Clone, Copy, PartialEq)]
pub enum BlockPosition {
    Boundary,
    Inside,
}

/// What the sends of an open transaction have come to.
#[derive(Clone, Default)]
pub struct Sends {
    /// Why the first one that failed did.
    pub failure: Option<String>,
    /// Whether that failure came while a `DelayedRequest` held up the sends.
    pub is_failed_by_delay: bool,
    /// The partition and offset of the first one that succeeded.
    pub first_written: Option<(i32, i64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Commit,
    Abort,
}

/// How a transaction ended.
pub struct Ending {
    pub outcome: SendOutcome,
    /// Why it did not commit, unless the plan or one of our own faults is the reason.
    pub failure: Option<String>,
}

pub struct ProducerSession<'a> {
    context: &'a Context<'a>,
    topic: &'a Topic,
    actor: Actor,
    properties: ClientProperties,
    pub drop_response: Arc<DropResponse>,
    pub delays: Arc<Delays>,
    pub producer: Box<dyn Producer>,
    operations_begun: BTreeMap<Operation, u64>,
    /// The `TransactionTooOld` fault under which the open transaction is to expire.
    too_old: Option<ScheduledFault>,
    /// The injection points whose delayed requests were delivered into the open transaction.
    late_requests: Vec<InjectionPoint>,
    pub transactions: Transactions,
    /// Commits that Kafka accepted after a newer producer had taken the transactional id.
    pub unfenced_commits: u64,
}

impl<'a> ProducerSession<'a> {
    pub fn connect(context: &'a Context<'a>, topic: &'a Topic, actor: Actor) -> Result<Self, Cause> {
        let plan = context.plan;
        let mut properties = plan.producer.properties.clone();
        let batch_size = topic.batch_limit().unwrap_or(u64::MAX).saturating_sub(1024).clamp(1, 1_000_000);
        properties.default_to("batch.size", batch_size);
        if actor == Actor::Processor || plan.load_transactions().is_some() {
            let id = names::transactional_id(plan, &context.assignment.run_id, context.worker.index, writer(actor));
            properties.set("transactional.id", id);
        }
        let drop_response = DropResponse::new(&context.faults, actor);
        let delays = Delays::new(context, actor);
        Ok(Self {
            context,
            topic,
            actor,
            producer: open(context, topic, &drop_response, &delays, &properties)?,
            properties,
            drop_response,
            delays,
            operations_begun: BTreeMap::new(),
            too_old: None,
            late_requests: Vec::new(),
            transactions: Transactions::default(),
            unfenced_commits: 0,
        })
    }

    pub fn batch_bytes(&self) -> usize {
        self.properties.number("batch.size").unwrap_or(0) as usize
    }

    /// Counts an operation, and returns the fault that is planned for it. The occurrences of all workers' writers
    /// interleave by the writers' numbers, and not by which comes first.
    pub fn begin_operation(&mut self, operation: Operation) -> Option<ScheduledFault> {
        let Context { plan, worker, faults, .. } = self.context;
        let all_writers = u64::from(plan.writers() * worker.of);
        let own_number = u64::from(worker.index * plan.writers() + writer(self.actor));
        let begun = self.operations_begun.entry(operation).or_default();
        let occurrence = *begun * all_writers + own_number + 1;
        *begun += 1;
        faults.begin(self.actor, InjectionPoint { operation, occurrence })
    }

    /// Replaces the producer. A new transactional one also ends what the old one left open.
    pub fn renew(&mut self) -> Result<(), Cause> {
        self.producer = self.new_producer(&self.properties)?;
        Ok(())
    }

    fn new_producer(&self, properties: &ClientProperties) -> Result<Box<dyn Producer>, Cause> {
        let deadline = self.context.deadline(OUTAGE_TIMEOUT);
        let mut slow_start = SlowStart::new(self.context);
        loop {
            let mut producer = open(self.context, self.topic, &self.drop_response, &self.delays, properties)?;
            let Some(id) = properties.get("transactional.id") else { return Ok(producer) };
            let mut diagnose = || slow_start.check(Some((Coordinator::Transaction, id)));
            match retry(self.context, producer.as_mut(), Transact::Init, &deadline, &mut diagnose)? {
                Ok(()) => return Ok(producer),
                Err(error) if deadline.has_passed() || error.is_final() => {
                    let cause = self.context.failed(Reason::TransactionsUnavailable, "start transactions", &error);
                    return Err(needing(AclOperation::Write, Resource::TransactionalId, id)(cause));
                }
                Err(_) => {
                    diagnose()?;
                    self.context.clock.sleep(CALL_TIMEOUT);
                }
            }
        }
    }

    /// The outer error ends the run; the inner one is Kafka's response.
    pub fn transact(&mut self, call: Transact) -> Result<Result<(), Error>, Cause> {
        let deadline = self.context.deadline(self.context.plan.producer.delivery_timeout);
        retry(self.context, self.producer.as_mut(), call, &deadline, &mut || Ok(()))
    }

    pub fn begin(&mut self, position: BlockPosition) -> Result<(), Cause> {
        self.too_old = self.fault_at(position, Operation::Begin);
        if self.too_old.is_some() {
            let mut short_lived = self.properties.clone();
            short_lived.set("transaction.timeout.ms", SHORT_TIMEOUT_MS);
            short_lived.set("delivery.timeout.ms", SHORT_TIMEOUT_MS);
            short_lived.set("socket.timeout.ms", SHORT_TIMEOUT_MS - 100);
            short_lived.set("linger.ms", 0);
            self.producer = self.new_producer(&short_lived)?;
        }
        while self.transact(Transact::Begin)?.is_err() {
            self.renew()?;
        }
        Ok(())
    }

    fn fault_at(&mut self, position: BlockPosition, operation: Operation) -> Option<ScheduledFault> {
        match position {
            BlockPosition::Boundary => self.begin_operation(operation),
            BlockPosition::Inside => None,
        }
    }

    /// Delivers the delayed requests that wait for this moment, if the open transaction has records for them to end.
    pub fn deliver_delayed(&mut self, moment: Moment, sends: &Sends) {
        if sends.first_written.is_some() {
            self.late_requests.extend(self.delays.deliver(moment));
        }
    }

    /// Ends the open transaction, which must have no send in flight. If a send has failed, it aborts.
    pub fn end(&mut self, intent: Intent, position: BlockPosition, sends: Sends) -> Result<Ending, Cause> {
        // The commit of a fenced or expired transaction is requested too: Kafka must refuse it.
        let requests_commit = intent == Intent::Commit && sends.failure.is_none();
        self.deliver_delayed(if requests_commit { Moment::MidTransaction } else { Moment::BeforeAbort }, &sends);
        let Sends { failure, is_failed_by_delay, first_written } = sends;
        let too_old = self.too_old.take();
        let has_expired = match too_old.as_ref().zip(first_written) {
            Some((fault, written)) => self.await_expiry(fault, written)?,
            None => false,
        };
        let operation = if intent == Intent::Commit { Operation::Commit } else { Operation::Abort };
        let planned = self.fault_at(position, operation);
        let fault = if too_old.is_none() && failure.is_none() { planned } else { None };
        let mut newer_producer = None;
        match &fault {
            Some(fault) if fault.fault == Fault::Conflict => {
                newer_producer = Some(self.new_producer(&self.properties)?);
                self.context.faults.fired(self.actor, fault);
            }
            Some(fault) if fault.fault == Fault::DelayedRequest => {
                let moment = if requests_commit { Moment::BeforeAbort } else { Moment::MidTransaction };
                self.delays.arm(fault.clone(), moment);
            }
            Some(fault) => self.drop_response.arm(Request::EndTransaction, fault.clone()),
            None => {}
        }

        let response = self.transact(if requests_commit { Transact::Commit } else { Transact::Abort })?;
        self.drop_response.disarm();
        self.delays.disarm();
        let late_requests = std::mem::take(&mut self.late_requests);
        if !late_requests.is_empty() {
            self.context.faults.note_delay_effect(&late_requests, &describe_end(requests_commit, &response));
        }
        let is_fenced = newer_producer.is_some();
        let (outcome, counter) = match &response {
            Ok(()) if requests_commit => (SendOutcome::Acked, &mut self.transactions.committed),
            Err(_) if requests_commit && !is_fenced && !has_expired => {
                (SendOutcome::Unknown, &mut self.transactions.unknown)
            }
            _ => (SendOutcome::Aborted, &mut self.transactions.aborted),
        };
        *counter += 1;
        // librdkafka asks no broker to commit a transaction that holds no record.
        if is_fenced && outcome == SendOutcome::Acked && first_written.is_some() {
            self.unfenced_commits += 1;
        }
        // Unless a failed send has timed out, librdkafka keeps the gap in its sequence numbers, and the next transaction
        // would fail too.
        let has_sequence_gap = is_failed_by_delay || failure.is_some() && !late_requests.is_empty();
        match newer_producer {
            Some(producer) => self.producer = producer,
            None if response.is_err() || too_old.is_some() || has_sequence_gap => self.renew()?,
            None => {}
        }
        self.deliver_after_transaction(first_written)?;
        let is_disturbed = too_old.is_some() || fault.is_some() || is_failed_by_delay || !late_requests.is_empty();
        let is_expected = intent == Intent::Abort || is_disturbed;
        let failure = if is_expected { None } else { failure.or(response.err().map(|error| error.text)) };
        Ok(Ending { outcome, failure })
    }

    /// Returns whether the transaction was seen to expire.
    fn await_expiry(&self, fault: &ScheduledFault, written: (i32, i64)) -> Result<bool, Cause> {
        let has_expired = self.await_marker(written, "holding a transaction past its timeout")?;
        if has_expired {
            self.context.faults.fired(self.actor, fault);
        }
        Ok(has_expired)
    }

    /// The coordinator responds to a commit or an abort before the partitions have their markers.
    fn deliver_after_transaction(&self, first_written: Option<(i32, i64)>) -> Result<(), Cause> {
        if self.delays.has_request_for(Moment::AfterTransaction) {
            if let Some(written) = first_written {
                self.await_marker(written, "waiting for a transaction's marker")?;
            }
            self.delays.deliver(Moment::AfterTransaction);
        }
        Ok(())
    }

    /// Returns whether this record's transaction was seen to end: only then does the last stable offset pass the record.
    fn await_marker(&self, (partition, offset): (i32, i64), activity: &'static str) -> Result<bool, Cause> {
        let mut admin = self.topic.cluster.admin();
        let deadline = self.context.deadline(EXPIRY_TIMEOUT);
        while !deadline.has_passed() {
            self.context.check_cancelled(activity)?;
            let stable = admin.offsets(&self.topic.name, &[partition], OffsetSpec::LastStable, CALL_TIMEOUT * 4);
            if stable.is_ok_and(|stable| stable[0] > offset) {
                return Ok(true);
            }
            self.context.clock.sleep(Duration::from_millis(100));
        }
        Ok(false)
    }

    /// For a run that is stopping. An open transaction would block the topic's other readers.
    pub fn try_abort(&mut self) {
        _ = self.producer.transact(Transact::Abort, CALL_TIMEOUT * 4);
    }
}

pub fn not_fenced(commits: u64) -> Option<Violation> {
    let actual = format!("Kafka accepted {} of a producer that a newer one had fenced", counted(commits, "commit"));
    let violation = Violation::new(Reason::NotFenced, "a fenced producer cannot commit", actual);
    (commits > 0).then_some(Violation { count: Some(commits), ..violation })
}

fn describe_end(is_commit: bool, response: &Result<(), Error>) -> String {
    let request = if is_commit { "commit" } else { "abort" };
    match response {
        Ok(()) => format!("Kafka then confirmed that transaction's {request}"),
        Err(error) if error.kind == ErrorKind::Transient => format!("that transaction's {request} was never confirmed"),
        Err(error) => format!("Kafka then refused that transaction's {request} ({error})"),
    }
}

fn writer(actor: Actor) -> u32 {
    if let Actor::Writer(number) = actor { number } else { 0 }
}

fn open(
    context: &Context,
    topic: &Topic,
    drop_response: &Arc<DropResponse>,
    delays: &Arc<Delays>,
    properties: &ClientProperties,
) -> Result<Box<dyn Producer>, Cause> {
    let mut options = topic.client_options(context, drop_response.clone());
    if context.faults.plan.delays_requests() {
        options.gate = Some(delays.clone());
    }
    let producer = topic.cluster.producer(&topic.name, properties, &options);
    producer.map_err(|error| Reason::InvalidSpec.because(format!("spec.producer.config: {error}")))
}

/// The outer error ends the run; the inner one is Kafka's response.
fn retry(
    context: &Context,
    producer: &mut dyn Producer,
    call: Transact,
    deadline: &Deadline,
    before_retry: &mut dyn FnMut() -> Result<(), Cause>,
) -> Result<Result<(), Error>, Cause> {
    loop {
        context.check_cancelled("waiting for the transaction coordinator")?;
        match producer.transact(call, CALL_TIMEOUT) {
            Err(error) if error.kind == ErrorKind::Transient && !deadline.has_passed() => {
                before_retry()?;
                context.clock.sleep(Duration::from_millis(5));
            }
            response => return Ok(response),
        }
    }
}
