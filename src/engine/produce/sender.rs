//! One writer of the load: sends each record at its scheduled time, in transactions if the plan has them.
//!
//! No record is ever sent twice from here. Retries are the client's, as they are in an application.

use std::{sync::Arc, time::Duration};

use super::{
    delays::Moment,
    in_flight::SentRange,
    operations::{Change, Operations},
    pace::{Due, Next, Pace, Share, WAKING_US},
    payload::Payload,
    session::{BlockPosition, Ending, Intent, ProducerSession},
    tracker::SendTracker,
};
use crate::{
    api::{Cause, Fault, Operation, Reason, Transactions},
    check::{
        SendOutcome,
        record::{Stream, WriterId},
        shadow::Write,
    },
    engine::{context::needing, load::Load, machine::WriterTime, setup::slow_start::SlowStart},
    kafka::{ErrorKind, Outgoing, Request},
    plan::{
        acls::{AclOperation, Resource},
        faults::ScheduledFault,
        spread::Spread,
        sweep::Actor,
    },
};

const POLL: Duration = Duration::from_millis(20);
/// Waking more often than this costs more than the precision is worth.
const SHORTEST_SLEEP: Duration = Duration::from_micros(200);

/// What the records of one send hold.
#[derive(Clone, Copy)]
enum Content<'k> {
    /// Generated values, under this key or else the plan's keys.
    Values {
        key: &'k [u8],
    },
    Tombstone {
        key: &'k [u8],
    },
}

pub struct Sender<'a> {
    load: Load<'a>,
    writer: u32,
    writer_id: WriterId,
    session: ProducerSession<'a>,
    payload: Payload,
    spread: Arc<Spread>,
    /// For a keyed workload.
    operations: Option<Operations>,
    tracker: SendTracker<'a>,
    /// The records, or a keyed workload's operations, that it has sent.
    pub scheduled: u64,
    /// The blocks of records that it has begun a transaction for, and the plan for the latest.
    blocks: u64,
    intent: Intent,
    /// The time that it has waited for Kafka in this stage.
    waited_us: u64,
    /// Whether it is still working off a backlog from waiting for Kafka.
    is_behind_by_kafka: bool,
    /// The runner's own part in the wait of the records that it is sending.
    late_us: u64,
    turns: u64,
}

impl<'a> Sender<'a> {
    pub fn connect(load: Load<'a>, writer: u32) -> Result<Self, Cause> {
        let context = load.context;
        let session = ProducerSession::connect(context, load.topics.written(), Actor::Writer(writer))?;
        Ok(Self {
            load,
            writer,
            writer_id: WriterId::of(writer),
            payload: Payload::new(context.identity, context.plan, session.batch_bytes()),
            session,
            spread: load.topics.growth.spread(),
            operations: context
                .plan
                .model()
                .map(|model| Operations::new(&model, context.faults.seed, context.worker.index, writer)),
            tracker: SendTracker::new(load),
            scheduled: 0,
            blocks: 0,
            intent: Intent::Commit,
            waited_us: 0,
            is_behind_by_kafka: false,
            late_us: 0,
            turns: writer.into(),
        })
    }

    /// Waits a little for the handshakes. If they take longer, that counts as the cluster's latency.
    pub fn await_ready(&mut self) -> Result<(), Cause> {
        let context = self.load.context;
        if context.plan.load_transactions().is_some() {
            self.session.renew()?;
        }
        let deadline = context.deadline(Duration::from_secs(12));
        let mut slow_start = SlowStart::new(context);
        self.poll(Duration::ZERO);
        while !self.session.producer.is_ready() && !deadline.has_passed() {
            context.check_cancelled("connecting the producer")?;
            slow_start.check(None)?;
            self.poll(POLL);
        }
        Ok(())
    }

    pub fn transactions(&self) -> Transactions {
        self.session.transactions
    }

    pub fn unfenced_commits(&self) -> u64 {
        self.session.unfenced_commits
    }

    /// Sends its share of each stage, and returns once every send has ended. Returns whether it sent all of them.
    pub fn run(&mut self, shares: &[Share]) -> Result<bool, Cause> {
        let result = self.send_stages(shares);
        if result.is_err() {
            self.purge();
            if self.tracker.transaction().is_some() {
                self.session.try_abort();
                self.tracker.end_transaction(&Ending { outcome: SendOutcome::Unknown, failure: None });
            }
        }
        result
    }

    fn send_stages(&mut self, shares: &[Share]) -> Result<bool, Cause> {
        let Load { context, recorder, .. } = self.load;
        let mut has_sent_all = true;
        for (stage, &share) in shares.iter().enumerate() {
            let mut pace = Pace::new(context.plan, share, self.spread.clone(), self.turns);
            let began = context.clock.now();
            let cpu_usage = context.machine.cpu_usage();
            self.waited_us = 0;
            let is_behind = self.send_stage(&mut pace, share.began_us);
            self.scheduled += pace.sent();
            let is_behind = is_behind?;
            let stopped_us = context.now_us();
            recorder.unsent(stage, &pace.overdue(stopped_us), stopped_us);
            self.end_transaction(BlockPosition::Boundary)?;
            if stage + 1 == shares.len() {
                self.flush()?;
            }
            if pace.sent() > 0 {
                let time = WriterTime {
                    elapsed: context.clock.now() - began,
                    waiting_for_kafka: Duration::from_micros(self.waited_us),
                    had_more_to_send: is_behind || share.rate.is_none(),
                };
                let saturation = cpu_usage.saturation(context.machine, time);
                recorder.stage_ended(stage, pace.offered_until_us(stopped_us), saturation);
            }
            self.turns = pace.turns;
            has_sent_all &= pace.sent() == share.records;
        }
        self.session.delays.deliver_all_batches();
        Ok(has_sent_all)
    }

    /// Returns whether the stage ended behind its schedule.
    fn send_stage(&mut self, pace: &mut Pace, began_us: u64) -> Result<bool, Cause> {
        let context = self.load.context;
        let position =
            |pace: &Pace| if pace.between_blocks() { BlockPosition::Boundary } else { BlockPosition::Inside };
        let mut is_behind = false;
        let mut block_began_at_turn = pace.turns;
        while !context.control.should_finish() && !self.cannot_pass() {
            context.check_cancelled("sending")?;
            self.follow_growth(pace);
            let now_us = context.now_us();
            match pace.next(now_us) {
                Next::Done => break,
                Next::WaitUntil(due_us) => {
                    self.is_behind_by_kafka = false;
                    self.idle(Duration::from_micros(due_us - now_us));
                }
                // A failed transaction takes no more records, so these go in the next.
                Next::Send(_) if self.tracker.transaction_has_failed() => self.end_transaction(position(pace))?,
                Next::Send(due) => {
                    let late_us = now_us - due.first_us;
                    is_behind = late_us > ((now_us - began_us) / 50).max(WAKING_US);
                    self.late_us = if self.is_behind_by_kafka { 0 } else { late_us };
                    self.begin_transaction(position(pace))?;
                    let fault = if pace.between_turns() { self.begin_turn(due.partition)? } else { None };
                    match fault {
                        Some(fault) if fault.fault == Fault::DelayedRequest => {
                            self.send_delaying_request(due, pace.sent(), fault)?;
                        }
                        Some(fault) => self.send_dropping_response(due, pace.sent(), fault)?,
                        None => self.send(due, pace.sent())?,
                    }
                    if self.tracker.is_delaying_request && !self.session.delays.awaits_overtaking() {
                        self.flush()?;
                    }
                    pace.advance(due.count);
                    if pace.between_blocks() || self.tracker.transaction_has_failed() {
                        self.end_transaction(position(pace))?;
                    }
                    if pace.between_blocks() {
                        // Aborts come at regular intervals, and could otherwise take every turn of a new partition.
                        if self.intent == Intent::Abort && context.plan.added_partitions() > 0 {
                            pace.turns = block_began_at_turn;
                        }
                        block_began_at_turn = pace.turns;
                    }
                    self.poll(Duration::ZERO);
                }
            }
        }
        Ok(is_behind)
    }

    /// Takes in the partitions that the run has added, once the producer knows them.
    fn follow_growth(&mut self, pace: &mut Pace) {
        let growth = &self.load.topics.growth;
        if growth.written_count() == self.spread.all {
            return;
        }
        let grown = growth.spread();
        if self.session.producer.knows_partitions(grown.all) {
            pace.spread = grown.clone();
            self.spread = grown;
        }
    }

    /// More load could not make the run pass, and against a cluster that accepts none it would take very long.
    fn cannot_pass(&self) -> bool {
        let Load { context, recorder, ledger, stop_early, .. } = self.load;
        let allowed = context.plan.thresholds.max_unacknowledged.unwrap_or(0);
        let why = if recorder.count(|stats| stats.failed) > allowed {
            "more sends had failed than thresholds.maxUnacknowledged allows"
        } else if ledger.lock().unwrap().overflowed() {
            "there were more anomalies than the checker can keep"
        } else if stop_early.is_raised() {
            "the audit had found records missing"
        } else {
            return false;
        };
        // A search stops trials as a matter of course, and says why in each trial's figures.
        if !context.plan.is_search() {
            recorder.load_stopped(why);
        }
        true
    }

    /// For faults, a partition's turn is one `read` and one `produce` operation. Returns the fault for the `produce`.
    fn begin_turn(&mut self, partition: i32) -> Result<Option<ScheduledFault>, Cause> {
        let Load { context, topics, .. } = self.load;
        if context.faults.plan.delays_requests() {
            self.deliver_delayed(partition)?;
        }
        if let Some(fault) = self.session.begin_operation(Operation::Read) {
            context.faults.fail_reads(Actor::Writer(self.writer), fault.clone(), &topics.read.leaders);
            // A fault of `faults.once` must fire at its injection point, and not somewhere after it.
            let deadline = context.deadline(Duration::from_secs(15));
            while context.faults.is_pending(&fault) && !deadline.has_passed() {
                context.check_cancelled("waiting for a read to fail")?;
                self.wait_for_kafka();
            }
        }
        Ok(self.session.begin_operation(Operation::Produce))
    }

    /// With nothing else in flight, the response that is dropped belongs to these records, and so does any failure.
    fn send_dropping_response(&mut self, due: Due, first: u64, fault: ScheduledFault) -> Result<(), Cause> {
        self.flush()?;
        self.session.drop_response.arm(Request::Produce, fault);
        self.tracker.is_injecting_fault = true;
        self.send(due, first)?;
        self.flush()?;
        self.tracker.is_injecting_fault = false;
        self.session.drop_response.disarm();
        Ok(())
    }

    /// Holds the request for these records. The fault is in force until the next flush.
    fn send_delaying_request(&mut self, due: Due, first: u64, fault: ScheduledFault) -> Result<(), Cause> {
        self.flush()?;
        let moment = match self.tracker.transaction() {
            Some(_) => Moment::AfterTransaction,
            None => Moment::AfterLaterBatches { partition: due.partition },
        };
        // An idempotent librdkafka sends nothing more to a partition that has five records in flight.
        let held = if fault.is_overtaken { 1 } else { due.count };
        self.session.delays.arm(fault, moment);
        self.tracker.is_delaying_request = true;
        self.send(due.part(0, held), first)?;
        // Later records must not join the held request.
        let deadline = self.load.context.deadline(self.load.context.plan.producer.delivery_timeout);
        while self.session.delays.awaits_request() && self.tracker.has_in_flight() && !deadline.has_passed() {
            self.load.context.check_cancelled("waiting for a request to delay")?;
            self.wait_for_kafka();
        }
        self.send(due.part(held, due.count - held), first + held)
    }

    /// Before a chunk for this partition: delivers the held requests whose moment it is, once earlier sends have ended.
    fn deliver_delayed(&mut self, partition: i32) -> Result<(), Cause> {
        let delays = self.session.delays.clone();
        if delays.is_due_before_chunk(partition) {
            self.flush()?;
            self.waiting_for_kafka(|_| delays.deliver_due_batches());
        }
        if self.intent == Intent::Commit && delays.has_request_for(Moment::MidTransaction) {
            self.flush()?;
            let sends = self.tracker.transaction().map(|open| open.sends.clone()).unwrap_or_default();
            if sends.failure.is_none() {
                self.waiting_for_kafka(|sender| sender.session.deliver_delayed(Moment::MidTransaction, &sends));
            }
        }
        Ok(())
    }

    /// `first` is the number of the first of these records within the share.
    fn send(&mut self, due: Due, first: u64) -> Result<(), Cause> {
        let Load { context, shadow, .. } = self.load;
        let Some(shadow) = shadow else { return self.hand_over(due, Content::Values { key: &[] }, &mut |_| {}) };
        let writers = u64::from(context.plan.writers());
        for index in 0..due.count {
            let operation = (self.scheduled + first + index) * writers + u64::from(self.writer) + 1;
            for change in self.operations.as_mut().map(Operations::next).unwrap_or_default() {
                let (Change::Put(number) | Change::Delete(number)) = change;
                let key = context.identity.key(number);
                let content = match change {
                    Change::Put(_) => Content::Values { key: key.as_bytes() },
                    Change::Delete(_) => Content::Tombstone { key: key.as_bytes() },
                };
                let due = Due { partition: shadow.lock().unwrap().partition_of(number), ..due.part(index, 1) };
                self.hand_over(due, content, &mut |range| {
                    let write = Write { stream: range.stream, sequence: range.first_sequence, operation };
                    shadow.lock().unwrap().write(number, write);
                })?;
            }
        }
        Ok(())
    }

    /// Hands the records to the client, and waits for room in its queue as needed.
    fn hand_over(&mut self, mut due: Due, content: Content, on_taken: &mut dyn FnMut(&SentRange)) -> Result<(), Cause> {
        let Load { context, ledger, .. } = self.load;
        while due.count > 0 && !self.tracker.transaction_has_failed() {
            self.recover()?;
            if !self.session.producer.has_room() {
                self.wait_for_room()?;
                continue;
            }
            let mut writer_id = if self.intent == Intent::Abort { self.writer_id.to_abort() } else { self.writer_id };
            if let Content::Tombstone { .. } = content {
                writer_id = writer_id.deleting();
            }
            let stream = Stream { writer_id, partition: due.partition };
            let first_sequence = ledger.lock().unwrap().next_sequence(stream);
            let range = SentRange { stream, first_sequence, due, sent_us: context.now_us() };
            let records = match content {
                Content::Values { key } => self.payload.stamp(key, &self.spread, range),
                Content::Tombstone { key } => vec![Outgoing { key, value: None }],
            };
            let offered = records.len() as u64;
            let taken =
                match self.session.producer.send(due.partition, self.tracker.next_token(due.partition), &records) {
                    Ok(taken) => taken as u64,
                    Err(error) => {
                        self.tracker.note_error(error);
                        0
                    }
                };
            if taken > 0 {
                let range = SentRange { due: due.part(0, taken), ..range };
                self.tracker.sent(range, self.late_us);
                on_taken(&range);
            }
            if taken < offered {
                self.wait_for_room()?;
            }
            due = due.part(taken, due.count - taken);
        }
        Ok(())
    }

    fn begin_transaction(&mut self, position: BlockPosition) -> Result<(), Cause> {
        let Some(plan) = self.load.context.plan.load_transactions() else { return Ok(()) };
        if self.tracker.transaction().is_some() {
            return Ok(());
        }
        if position == BlockPosition::Boundary {
            self.intent = if plan.aborts(self.blocks) { Intent::Abort } else { Intent::Commit };
            self.blocks += 1;
        }
        self.waiting_for_kafka(|sender| sender.session.begin(position))?;
        self.tracker.begin_transaction();
        Ok(())
    }

    fn end_transaction(&mut self, position: BlockPosition) -> Result<(), Cause> {
        if self.tracker.transaction().is_none() {
            return Ok(());
        }
        self.flush()?;
        let Some(transaction) = self.tracker.transaction() else { return Ok(()) };
        let sends = transaction.sends.clone();
        if self.intent == Intent::Commit && sends.failure.is_none() {
            transaction.ranges.iter().for_each(|range| self.load.consumers.expect_commit(range));
        }
        let ending = self.waiting_for_kafka(|sender| sender.session.end(sender.intent, position, sends))?;
        self.tracker.end_transaction(&ending);
        Ok(())
    }

    /// Replaces a producer after a fatal error, or ends the load if the cluster rejects the records themselves.
    fn recover(&mut self) -> Result<(), Cause> {
        match self.tracker.take_permanent_error() {
            None => Ok(()),
            Some(error) if error.kind == ErrorKind::Fatal => {
                tracing::warn!("starting a new producer: {error}");
                self.purge();
                self.writer_id = self.writer_id.renewed();
                self.session.renew()
            }
            Some(error) => {
                let cause = self.load.context.failed(Reason::RecordsRejected, "write to the topic", &error);
                Err(needing(AclOperation::Write, Resource::Topic, &self.load.topics.written().name)(cause))
            }
        }
    }

    /// Waits until nothing is in flight.
    fn flush(&mut self) -> Result<(), Cause> {
        let context = self.load.context;
        // The client gives up at its delivery timeout; this is in case it does not.
        let deadline = context.deadline(context.plan.producer.delivery_timeout + Duration::from_secs(10));
        while self.tracker.has_in_flight() {
            context.check_cancelled("waiting for acknowledgements")?;
            self.wait_for_kafka();
            self.recover()?;
            if deadline.has_passed() || self.tracker.transaction_has_failed() {
                self.purge();
            }
        }
        if std::mem::take(&mut self.tracker.is_delaying_request) {
            self.session.delays.disarm();
        }
        // The last response may have been a rejection.
        self.recover()
    }

    /// Ends every send that is in flight, as unknown.
    fn purge(&mut self) {
        self.session.producer.abandon();
        let deadline = self.load.context.deadline(Duration::from_secs(1));
        while self.tracker.has_in_flight() && !deadline.has_passed() {
            self.poll(POLL);
        }
        self.tracker.give_up();
    }

    /// Counts the time that `wait` takes as Kafka's, and not the runner's.
    fn waiting_for_kafka<T>(&mut self, wait: impl FnOnce(&mut Self) -> T) -> T {
        let began_us = self.load.context.now_us();
        let result = wait(self);
        self.waited_us += self.load.context.now_us() - began_us;
        self.is_behind_by_kafka = true;
        result
    }

    fn wait_for_room(&mut self) -> Result<(), Cause> {
        self.load.context.check_cancelled("waiting for room to send")?;
        self.wait_for_kafka();
        Ok(())
    }

    fn wait_for_kafka(&mut self) {
        self.waiting_for_kafka(|sender| sender.poll(POLL));
    }

    /// The client waits in whole milliseconds, so a shorter wait is a sleep.
    fn idle(&mut self, length: Duration) {
        if length.as_millis() == 0 {
            self.load.context.clock.sleep(length.max(SHORTEST_SLEEP));
        }
        self.poll(length.min(POLL));
    }

    fn poll(&mut self, timeout: Duration) {
        self.session.producer.poll(timeout, &mut |delivery| self.tracker.reported(delivery));
    }
}
