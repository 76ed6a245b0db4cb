//! One writer of the load: sends each record when it is due, in transactions if the plan has them.
//!
//! No record is ever sent twice from here. Retries are the client's, as they are in an application.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use super::{
    books::{Books, Transaction, UNREPORTED},
    context::{Context, Patience, needing},
    flight::Parcel,
    link::{Ending, Link},
    live::Live,
    meter::Meter,
    operations::{Change, Operations},
    pace::{Due, Next, Pace, Share},
    payload::Payload,
    site::Site,
    usage::Usage,
};
use crate::{
    api::{Cause, Operation, Reason, Transactions},
    check::{
        Ledger, SendOutcome,
        record::{Stream, WriterId},
        shadow::{self, Shadow, Write},
    },
    kafka::{ErrorKind, Outgoing, Request},
    plan::{
        acls::{AclOperation, Resource},
        faults::ScheduledFault,
        sweep::Actor,
    },
};

const POLL: Duration = Duration::from_millis(20);
/// Waking more often than this costs more than the precision is worth.
const SHORTEST_SLEEP: Duration = Duration::from_micros(200);
/// A record that is no later than this has only waited for its thread to wake.
pub const WAKING_US: u64 = 5_000;

/// What all of a load's writers share.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub context: &'a Context<'a>,
    pub site: &'a Site,
    pub ledger: &'a Mutex<Ledger>,
    pub shadow: Option<&'a Mutex<Shadow>>,
    pub live: &'a Live<'a>,
    pub meter: &'a Meter<'a>,
    /// Raised when more load would add nothing to the answer.
    pub enough: &'a AtomicBool,
}

pub struct Sender<'a> {
    shared: Shared<'a>,
    writer: u32,
    writer_id: WriterId,
    link: Link<'a>,
    payload: Payload,
    operations: Option<Operations>,
    books: Books<'a>,
    /// Records, or a Model test's operations, so far.
    pub paced: u64,
    /// Transactions planned so far, and whether the latest is one to abort.
    blocks: u64,
    to_abort: bool,
    /// The time spent waiting for Kafka, and whether the backlog from that is still being worked off.
    held_us: u64,
    held_back: bool,
    /// The runner's own part in the wait of the records that it is sending.
    late_us: u64,
    turns: u64,
}

impl<'a> Sender<'a> {
    pub fn connect(shared: Shared<'a>, writer: u32) -> Result<Self, Cause> {
        let (context, topic) = (shared.context, shared.site.written());
        let link = Link::connect(context, topic, Actor::Writer(writer), context.plan.load_transactions().is_some())?;
        Ok(Self {
            shared,
            writer,
            writer_id: WriterId::of(writer),
            payload: Payload::new(context.author, context.plan, link.batch_bytes()),
            link,
            operations: context.plan.model().map(|model| Operations::new(&model, context.faults.seed, writer)),
            books: Books::new(context, shared.ledger, shared.meter, topic.starts.len()),
            paced: 0,
            blocks: 0,
            to_abort: false,
            held_us: 0,
            held_back: false,
            late_us: 0,
            turns: writer.into(),
        })
    }

    /// Waits a little for the handshakes. If they take longer, that is the cluster's latency.
    pub fn await_ready(&mut self) -> Result<(), Cause> {
        if self.shared.context.plan.load_transactions().is_some() {
            self.link.renew()?;
        }
        let patience = Patience::new(Duration::from_secs(10));
        self.poll(Duration::ZERO);
        while !self.link.producer.is_ready() && !patience.is_over() {
            self.shared.context.go_on("connecting the producer")?;
            self.poll(POLL);
        }
        Ok(())
    }

    pub fn transactions(&self) -> Transactions {
        self.link.transactions
    }

    pub fn unfenced_commits(&self) -> u64 {
        self.link.unfenced_commits
    }

    /// Sends its share of each stage, and returns once every send has ended. False if it stopped short.
    pub fn run(&mut self, shares: &[Share]) -> Result<bool, Cause> {
        let result = self.send_stages(shares);
        if result.is_err() {
            self.abandon();
            if self.books.transaction.is_some() {
                self.link.try_abort();
                self.books.close(&Ending { fate: SendOutcome::Unknown, failure: None });
            }
        }
        result
    }

    fn send_stages(&mut self, shares: &[Share]) -> Result<bool, Cause> {
        let Shared { context, site, meter, .. } = self.shared;
        let mut whole = true;
        for (stage, &share) in shares.iter().enumerate() {
            let (mut pace, usage) = (Pace::new(context.plan, share, &site.spread, self.turns), Usage::now());
            self.held_us = 0;
            let behind = self.send_all(&mut pace, share.began_us);
            self.paced += pace.sent();
            let behind = behind?;
            let stopped_us = context.now_us();
            meter.unsent(stage, &pace.overdue(stopped_us), stopped_us);
            self.end_transaction(true)?;
            if stage + 1 == shares.len() {
                self.drain()?;
            }
            if pace.sent() > 0 {
                let strain = usage.strain(behind || share.rate.is_none(), Duration::from_micros(self.held_us));
                meter.staged(stage, pace.offered_until_us(stopped_us), strain);
            }
            (self.turns, whole) = (pace.turns, whole && pace.sent() == share.records);
        }
        Ok(whole)
    }

    /// Returns whether the stage ended behind its schedule.
    fn send_all(&mut self, pace: &mut Pace, began_us: u64) -> Result<bool, Cause> {
        let context = self.shared.context;
        let mut behind = false;
        while !context.control.should_finish() && !self.verdict_is_settled() {
            context.go_on("sending")?;
            let now_us = context.now_us();
            match pace.next(now_us) {
                Next::Done => break,
                Next::WaitUntil(due_us) => {
                    self.held_back = false;
                    self.idle(Duration::from_micros(due_us - now_us));
                }
                Next::Send(due) => {
                    let late_us = now_us - due.first_us;
                    behind = late_us > ((now_us - began_us) / 50).max(WAKING_US);
                    self.late_us = if self.held_back { 0 } else { late_us };
                    self.begin_transaction(pace.between_blocks())?;
                    let cut = if pace.between_turns() { self.begin_turn()? } else { None };
                    self.send(due, pace.sent(), cut)?;
                    pace.advance(due.count);
                    if pace.between_blocks() || self.transaction_has_failed() {
                        self.end_transaction(pace.between_blocks())?;
                    }
                    self.poll(Duration::ZERO);
                }
            }
        }
        Ok(behind)
    }

    /// More load could not make the run pass, and against a cluster that takes none it would take very long.
    fn verdict_is_settled(&self) -> bool {
        let allowed = self.shared.context.plan.thresholds.max_unacknowledged.unwrap_or(0);
        let Shared { meter, ledger, enough, .. } = self.shared;
        enough.load(Relaxed) || meter.count(|speed| speed.failed) > allowed || ledger.lock().unwrap().overflowed()
    }

    /// A turn is one `read` and one `produce`. Returns the fault that is to strike the second.
    fn begin_turn(&mut self) -> Result<Option<ScheduledFault>, Cause> {
        let context = self.shared.context;
        if let Some(shot) = self.link.reach(Operation::Read) {
            context.faults.fail_reads(Actor::Writer(self.writer), shot.clone(), &self.shared.site.topic);
            // A one-shot fault happens at its point, and not somewhere after it.
            let patience = Patience::new(Duration::from_secs(15));
            while context.faults.awaits(&shot) && !patience.is_over() {
                context.go_on("waiting for a read to fail")?;
                self.wait_for_kafka();
            }
        }
        Ok(self.link.reach(Operation::Produce))
    }

    /// `first` numbers the first of these records within the share.
    fn send(&mut self, due: Due, first: u64, cut: Option<ScheduledFault>) -> Result<(), Cause> {
        // With nothing else in flight, the answer that is cut is this one's, and so is any failure.
        if let Some(shot) = cut {
            self.drain()?;
            self.link.cut_answer(Some((Request::Produce, shot)));
            self.books.excused = true;
            self.send(due, first, None)?;
            self.drain()?;
            self.books.excused = false;
            self.link.cut_answer(None);
            return Ok(());
        }
        let Some(shadow) = self.shared.shadow else { return self.emit(due, &[], false, &mut |_| {}) };
        let (context, partitions) = (self.shared.context, self.books.flights.len());
        for index in 0..due.count {
            let operation =
                (self.paced + first + index) * u64::from(context.plan.writers()) + u64::from(self.writer) + 1;
            for change in self.operations.as_mut().map(Operations::next).unwrap_or_default() {
                let (Change::Put(key) | Change::Delete(key)) = change;
                let due = Due { partition: shadow::partition_of(key, partitions), ..due.part(index, 1) };
                self.emit(due, context.author.key(key).as_bytes(), change == Change::Delete(key), &mut |parcel| {
                    shadow
                        .lock()
                        .unwrap()
                        .write(key, Write { stream: parcel.stream, sequence: parcel.first_sequence, operation });
                })?;
            }
        }
        Ok(())
    }

    /// Hands the records to the client, waiting for room as needed.
    fn emit(&mut self, mut due: Due, key: &[u8], delete: bool, taken: &mut dyn FnMut(&Parcel)) -> Result<(), Cause> {
        while due.count > 0 && !self.transaction_has_failed() {
            self.recover()?;
            if !self.link.producer.has_room() {
                self.wait_for_room()?;
                continue;
            }
            let writer_id = if self.to_abort { self.writer_id.to_abort() } else { self.writer_id };
            let stream =
                Stream { writer_id: if delete { writer_id.deleting() } else { writer_id }, partition: due.partition };
            let first_sequence = self.shared.ledger.lock().unwrap().next_sequence(stream);
            let parcel = Parcel { stream, first_sequence, due, sent_us: self.shared.context.now_us() };
            let records = if delete {
                vec![Outgoing { key, value: None }]
            } else {
                self.payload.stamp(key, &self.shared.site.spread, parcel)
            };
            let token = self.books.flights[due.partition as usize].next_token;
            let (sent, offered) = (self.link.producer.send(due.partition, token, &records), records.len());
            let count = sent.map_err(|error| self.books.note(error)).unwrap_or(0) as u64;
            if count > 0 {
                let parcel = Parcel { due: due.part(0, count), ..parcel };
                self.books.depart(parcel, self.late_us);
                taken(&parcel);
            }
            if count < offered as u64 {
                self.wait_for_room()?;
            }
            due = due.part(count, due.count - count);
        }
        Ok(())
    }

    fn transaction_has_failed(&self) -> bool {
        self.books.transaction.as_ref().is_some_and(|transaction| transaction.failure.is_some())
    }

    fn begin_transaction(&mut self, new_block: bool) -> Result<(), Cause> {
        let Some(plan) = self.shared.context.plan.load_transactions().filter(|_| self.books.transaction.is_none())
        else {
            return Ok(());
        };
        if new_block {
            self.to_abort = plan.aborts(self.blocks);
            self.blocks += 1;
        }
        self.held(|sender| sender.link.begin(new_block))?;
        self.books.transaction = Some(Transaction::default());
        Ok(())
    }

    fn end_transaction(&mut self, whole_block: bool) -> Result<(), Cause> {
        if self.books.transaction.is_none() {
            return Ok(());
        }
        self.drain()?;
        let Some(Transaction { parcels, failure, first }) = &self.books.transaction else { return Ok(()) };
        let (commit, failure, first) = (!self.to_abort, failure.clone(), *first);
        if commit && failure.is_none() {
            parcels.iter().for_each(|parcel| self.shared.live.release(parcel));
        }
        let ending = self.held(|sender| sender.link.end(commit, whole_block, failure, first))?;
        self.books.close(&ending);
        Ok(())
    }

    /// Replaces a producer that has failed for good, or ends the load if the fault is the test's.
    fn recover(&mut self) -> Result<(), Cause> {
        match self.books.refusal.take() {
            None => Ok(()),
            Some(error) if error.kind == ErrorKind::Fatal => {
                tracing::warn!("starting a new producer: {error}");
                self.abandon();
                self.writer_id = self.writer_id.renewed();
                self.link.renew()
            }
            Some(error) => {
                let cause = self.shared.context.failed(Reason::RecordsRejected, "write to the topic", &error);
                Err(needing(AclOperation::Write, Resource::Topic, &self.shared.site.written().name)(cause))
            }
        }
    }

    fn drain(&mut self) -> Result<(), Cause> {
        // The client gives up at its delivery timeout; this is in case it does not.
        let patience = Patience::new(self.shared.context.plan.producer.delivery_timeout + Duration::from_secs(10));
        while self.books.in_flight > 0 {
            self.shared.context.go_on("waiting for acknowledgements")?;
            self.wait_for_kafka();
            self.recover()?;
            if patience.is_over() || self.transaction_has_failed() {
                self.abandon();
            }
        }
        // The last answer may have been a refusal.
        self.recover()
    }

    /// Ends every send that has not ended, as unknown.
    fn abandon(&mut self) {
        self.link.producer.abandon();
        let patience = Patience::new(Duration::from_secs(1));
        while self.books.in_flight > 0 && !patience.is_over() {
            self.poll(POLL);
        }
        if let Some(transaction) = self.books.transaction.as_mut().filter(|_| self.books.in_flight > 0) {
            transaction.failure.get_or_insert_with(|| UNREPORTED.to_owned());
        }
        self.books.write_off();
        // The errors that this brings are only its echo.
        self.books.refusal = None;
    }

    /// Does something whose length is Kafka's doing.
    fn held<T>(&mut self, wait: impl FnOnce(&mut Self) -> T) -> T {
        let began_us = self.shared.context.now_us();
        let result = wait(self);
        self.held_us += self.shared.context.now_us() - began_us;
        self.held_back = true;
        result
    }

    fn wait_for_room(&mut self) -> Result<(), Cause> {
        self.shared.context.go_on("waiting for room to send").map(|()| self.wait_for_kafka())
    }

    fn wait_for_kafka(&mut self) {
        self.held(|sender| sender.poll(POLL));
    }

    /// The client waits in whole milliseconds, so a shorter wait is a sleep.
    fn idle(&mut self, wait: Duration) {
        if wait.as_millis() == 0 {
            thread::sleep(wait.max(SHORTEST_SLEEP));
        }
        self.poll(wait.min(POLL));
    }

    fn poll(&mut self, wait: Duration) {
        self.link.producer.poll(wait, &mut |delivery| self.books.enter(delivery));
    }
}
