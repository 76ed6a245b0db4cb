//! One writer's accounts: what is in flight, what came of it, and how long that took.

use std::sync::Mutex;

use super::{
    context::Context,
    flight::{Flight, Parcel},
    link::Ending,
    meter::Meter,
};
use crate::{
    check::{AckInfo, Ledger, SendOutcome},
    kafka::{Delivery, Error, ErrorKind},
    plan::Acks,
};

pub const UNREPORTED: &str = "the client never reported on a send";

/// The records of the open transaction, whose fate is that of the whole.
#[derive(Default)]
pub struct Transaction {
    pub parcels: Vec<Parcel>,
    /// Why one of its sends failed.
    pub failure: Option<String>,
    /// The partition and offset of one that did not.
    pub first: Option<(i32, i64)>,
}

pub struct Books<'a> {
    context: &'a Context<'a>,
    ledger: &'a Mutex<Ledger>,
    meter: &'a Meter<'a>,
    pub flights: Vec<Flight>,
    pub in_flight: u64,
    pub transaction: Option<Transaction>,
    /// While one of our own faults is under way, a failed send is not the cluster's failure.
    pub excused: bool,
    /// An error that the producer will not get over.
    pub refusal: Option<Error>,
}

impl<'a> Books<'a> {
    pub fn new(context: &'a Context<'a>, ledger: &'a Mutex<Ledger>, meter: &'a Meter<'a>, partitions: usize) -> Self {
        let flights = (0..partitions).map(|_| Flight::default()).collect();
        Self { context, ledger, meter, flights, in_flight: 0, transaction: None, excused: false, refusal: None }
    }

    /// The client has taken these. `late_us` is the runner's own part in their wait so far.
    pub fn depart(&mut self, parcel: Parcel, late_us: u64) {
        self.ledger.lock().unwrap().sent(parcel.stream, parcel.due.count);
        self.flights[parcel.stream.partition as usize].depart(parcel);
        self.in_flight += parcel.due.count;
        self.meter.sent(&parcel, late_us);
        if let Some(transaction) = &mut self.transaction {
            transaction.parcels.push(parcel);
        }
    }

    pub fn enter(&mut self, Delivery { partition, tokens, broker, result, new_epoch }: Delivery) {
        let (context, now_us) = (self.context, self.context.now_us());
        // With acks=0 the client reports success for having written to a socket.
        let ack = result.as_ref().ok().filter(|_| context.plan.producer.acks != Acks::None);
        let mut offset = ack.copied().flatten();
        for parcel in self.flights[partition as usize].land(tokens) {
            self.in_flight -= parcel.due.count;
            self.meter.landed(&parcel, ack.is_some(), now_us);
            if ack.is_some() || result.is_err() {
                self.meter.answered(&parcel, broker, ack.is_some(), now_us);
            }
            if let Some(why) = new_epoch.as_ref().filter(|_| self.transaction.is_none()) {
                self.ledger.lock().unwrap().resent(parcel.stream, parcel.sequences(), why);
            }
            if ack.is_some() {
                let receipt = AckInfo { broker, at: context.wall_time(now_us) };
                // Offsets in an input topic say nothing about those in the output.
                let placed_at = offset.filter(|_| !context.plan.is_exactly_once());
                self.ledger.lock().unwrap().placed(parcel.stream, parcel.sequences(), placed_at, receipt);
            }
            match &mut self.transaction {
                Some(transaction) => transaction.first = transaction.first.or(offset.map(|offset| (partition, offset))),
                None if ack.is_some() => self.settle(&parcel, SendOutcome::Acked, None, now_us),
                None => {
                    let failure = result.as_ref().err().filter(|_| !self.excused).map(|error| error.text.as_str());
                    self.settle(&parcel, SendOutcome::Unknown, failure, now_us);
                }
            }
            offset = offset.map(|offset| offset + parcel.due.count as i64);
        }
        if let Err(error) = result {
            self.note(error);
        }
    }

    pub fn note(&mut self, error: Error) {
        match (&mut self.transaction, error.kind) {
            (_, ErrorKind::Rejected | ErrorKind::Denied) | (None, ErrorKind::Fatal) => self.refusal = Some(error),
            (Some(transaction), _) => drop(transaction.failure.get_or_insert(error.text)),
            (None, _) => {}
        }
    }

    pub fn close(&mut self, Ending { fate, failure }: &Ending) {
        let (parcels, now_us) = (self.transaction.take().unwrap_or_default().parcels, self.context.now_us());
        parcels.iter().for_each(|parcel| self.settle(parcel, *fate, failure.as_deref(), now_us));
        if *fate == SendOutcome::Unknown {
            self.ledger
                .lock()
                .unwrap()
                .doubt(parcels.iter().map(|parcel| (parcel.stream, parcel.sequences())).collect());
        }
    }

    /// Ends, as unknown, the sends that the client never reported on.
    pub fn write_off(&mut self) {
        self.in_flight = 0;
        let left: Vec<_> = self.flights.iter_mut().flat_map(Flight::clear).collect();
        left.iter().for_each(|parcel| self.meter.landed(parcel, false, self.context.now_us()));
        for parcel in left.iter().filter(|_| self.transaction.is_none()).collect::<Vec<_>>() {
            self.settle(parcel, SendOutcome::Unknown, Some(UNREPORTED), self.context.now_us());
        }
    }

    fn settle(&mut self, parcel: &Parcel, fate: SendOutcome, failure: Option<&str>, now_us: u64) {
        let partition = parcel.stream.partition;
        self.ledger.lock().unwrap().settle(parcel.stream, parcel.sequences(), fate);
        let stall =
            self.flights[partition as usize].stall.progress(partition, parcel.due.first_us, now_us, failure.is_none());
        self.meter.settled(parcel, fate, failure, stall, now_us);
    }
}
