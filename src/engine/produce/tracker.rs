//! Tracks one writer's sends from the hand-over to the client until their outcome is in the ledger.

use super::{
    in_flight::{InFlight, SentRange},
    session::{Ending, Sends},
};
use crate::{
    check::{AckInfo, SendOutcome},
    engine::load::Load,
    kafka::{Delivery, Error, ErrorKind},
    plan::Acks,
};

const UNREPORTED: &str = "the client never reported on a send";

/// The records of the open transaction, which all get its outcome.
#[derive(Default)]
pub struct OpenTransaction {
    pub ranges: Vec<SentRange>,
    pub sends: Sends,
}

pub struct SendTracker<'a> {
    load: Load<'a>,
    /// By partition.
    in_flight: Vec<InFlight>,
    records_in_flight: u64,
    transaction: Option<OpenTransaction>,
    /// While one of our own faults is in force, a failed send is not the cluster's failure.
    pub is_injecting_fault: bool,
    /// The same for a `DelayedRequest`, except that a broker's response can still be a fatal error for the client.
    pub is_delaying_request: bool,
    /// An error that the producer will not recover from.
    permanent_error: Option<Error>,
}

impl<'a> SendTracker<'a> {
    pub fn new(load: Load<'a>) -> Self {
        Self {
            load,
            in_flight: load.topics.written().planned_partitions().map(|_| InFlight::default()).collect(),
            records_in_flight: 0,
            transaction: None,
            is_injecting_fault: false,
            is_delaying_request: false,
            permanent_error: None,
        }
    }

    pub fn has_in_flight(&self) -> bool {
        self.records_in_flight > 0
    }

    /// The token for the next record that is sent to this partition.
    pub fn next_token(&self, partition: i32) -> u64 {
        self.in_flight[partition as usize].next_token
    }

    pub fn take_permanent_error(&mut self) -> Option<Error> {
        self.permanent_error.take()
    }

    pub fn begin_transaction(&mut self) {
        self.transaction = Some(OpenTransaction::default());
    }

    pub fn transaction(&self) -> Option<&OpenTransaction> {
        self.transaction.as_ref()
    }

    pub fn transaction_has_failed(&self) -> bool {
        self.transaction.as_ref().is_some_and(|transaction| transaction.sends.failure.is_some())
    }

    /// The client has taken these records. `late_us` is the runner's own part in their wait so far.
    pub fn sent(&mut self, range: SentRange, late_us: u64) {
        self.load.ledger.lock().unwrap().sent(range.stream, range.due.count);
        self.in_flight[range.stream.partition as usize].push(range);
        self.records_in_flight += range.due.count;
        self.load.recorder.sent(&range, late_us);
        if let Some(transaction) = &mut self.transaction {
            transaction.ranges.push(range);
        }
    }

    /// The client has reported on some records.
    pub fn reported(&mut self, delivery: Delivery) {
        let Delivery { partition, tokens, broker, result, new_epoch } = delivery;
        let Load { context, ledger, recorder, .. } = self.load;
        let now_us = context.now_us();
        // With acks=0 the client reports success for having written to a socket.
        let is_acked = result.is_ok() && context.plan.producer.acks != Acks::None;
        let mut offset = match result {
            Ok(offset) if is_acked => offset,
            _ => None,
        };
        for range in self.in_flight[partition as usize].complete(tokens) {
            self.records_in_flight -= range.due.count;
            recorder.completed(&range, is_acked, now_us);
            if is_acked || result.is_err() {
                recorder.responded(&range, broker, is_acked, now_us);
            }
            if let (Some(why), None) = (&new_epoch, &self.transaction) {
                ledger.lock().unwrap().resent(range.stream, range.sequences(), why);
            }
            if is_acked {
                let ack = AckInfo { broker, at: context.wall_time(now_us) };
                // Offsets in a processor's input say nothing about those in its output.
                let placed_at = if context.plan.is_exactly_once() { None } else { offset };
                ledger.lock().unwrap().placed(range.stream, range.sequences(), placed_at, ack);
            }
            let is_own_failure =
                result.as_ref().is_err_and(|error| self.is_injecting_fault || self.is_caused_by_delay(error));
            match (&mut self.transaction, &result) {
                (Some(OpenTransaction { sends, .. }), _) => {
                    sends.first_written = sends.first_written.or(offset.map(|offset| (partition, offset)));
                }
                (None, _) if is_acked => self.settle(&range, SendOutcome::Acked, None, now_us),
                (None, Err(error)) if !is_own_failure => {
                    self.settle(&range, SendOutcome::Unknown, Some(&error.text), now_us);
                }
                (None, _) => self.settle(&range, SendOutcome::Unknown, None, now_us),
            }
            offset = offset.map(|offset| offset + range.due.count as i64);
        }
        if let Err(error) = result {
            self.note_error(error);
        }
    }

    fn is_caused_by_delay(&self, error: &Error) -> bool {
        self.is_delaying_request && error.kind != ErrorKind::Fatal
    }

    pub fn note_error(&mut self, error: Error) {
        let is_caused_by_delay = self.is_caused_by_delay(&error);
        match (&mut self.transaction, error.kind) {
            (_, ErrorKind::Rejected | ErrorKind::Denied) | (None, ErrorKind::Fatal) => {
                self.permanent_error = Some(error);
            }
            (Some(OpenTransaction { sends, .. }), _) if sends.failure.is_none() => {
                sends.failure = Some(error.text);
                sends.is_failed_by_delay = is_caused_by_delay;
            }
            _ => {}
        }
    }

    pub fn end_transaction(&mut self, ending: &Ending) {
        let ranges = self.transaction.take().unwrap_or_default().ranges;
        let now_us = self.load.context.now_us();
        // A transaction times out as a whole, so a pause of the runner at any time in it can fail all of its records.
        let sent_us = ranges.first().map_or(now_us, |first| first.sent_us);
        for &range in &ranges {
            self.settle(&SentRange { sent_us, ..range }, ending.outcome, ending.failure.as_deref(), now_us);
        }
        if ending.outcome == SendOutcome::Unknown {
            let parts = ranges.iter().map(|range| (range.stream, range.sequences())).collect();
            self.load.ledger.lock().unwrap().add_in_doubt(parts);
        }
    }

    /// After a purge: ends, as unknown, the sends that the client has not reported on.
    pub fn give_up(&mut self) {
        if self.has_in_flight()
            && let Some(transaction) = &mut self.transaction
        {
            transaction.sends.failure.get_or_insert_with(|| UNREPORTED.to_owned());
        }
        self.records_in_flight = 0;
        let unreported: Vec<_> = self.in_flight.iter_mut().flat_map(InFlight::clear).collect();
        for range in &unreported {
            let now_us = self.load.context.now_us();
            self.load.recorder.completed(range, false, now_us);
            if self.transaction.is_none() {
                self.settle(range, SendOutcome::Unknown, Some(UNREPORTED), now_us);
            }
        }
        // Ignore the errors caused by our own purge.
        self.permanent_error = None;
    }

    fn settle(&mut self, range: &SentRange, outcome: SendOutcome, failure: Option<&str>, now_us: u64) {
        let partition = range.stream.partition;
        self.load.ledger.lock().unwrap().settle(range.stream, range.sequences(), outcome);
        let stall_watch = &mut self.in_flight[partition as usize].stall;
        stall_watch.begin(|| self.load.recorder.opened_us(partition));
        let stall = stall_watch.progress(partition, range.due.first_us, now_us, failure.is_none());
        self.load.recorder.settled(range, outcome, failure, stall, now_us);
    }
}
