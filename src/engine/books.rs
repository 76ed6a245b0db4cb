//! One writer's accounts: what is in flight, what came of it, and how long that took.

use std::sync::Mutex;

use super::{
    context::Context,
    flight::{Flight, Parcel},
    link::Ending,
};
use crate::{
    check::{Fate, Ledger, Receipt},
    judge::Sending,
    kafka::{Delivery, Error, ErrorKind},
    plan::Acks,
};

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
    pub flights: Vec<Flight>,
    pub in_flight: u64,
    pub transaction: Option<Transaction>,
    /// While one of our own faults is under way, a failed send is not the cluster's failure.
    pub excused: bool,
    pub measures: Sending,
    /// An error that the producer will not get over.
    pub refusal: Option<Error>,
}

impl<'a> Books<'a> {
    pub fn new(context: &'a Context<'a>, ledger: &'a Mutex<Ledger>, partitions: usize) -> Self {
        let (flights, measures) = ((0..partitions).map(|_| Flight::default()).collect(), Sending::default());
        Self { context, ledger, flights, in_flight: 0, transaction: None, excused: false, measures, refusal: None }
    }

    /// The client has taken these.
    pub fn depart(&mut self, parcel: Parcel) {
        self.ledger.lock().unwrap().sent(parcel.stream, parcel.due.count);
        self.flights[parcel.stream.partition as usize].depart(parcel);
        self.in_flight += parcel.due.count;
        self.measures.sent += parcel.due.count;
        if let Some(transaction) = &mut self.transaction {
            transaction.parcels.push(parcel);
        }
    }

    pub fn enter(&mut self, Delivery { partition, tokens, result }: Delivery) {
        let (context, now_us) = (self.context, self.context.now_us());
        // With acks=0 the client reports success for having written to a socket.
        let ack = result.as_ref().ok().filter(|_| context.plan.producer.acks != Acks::None);
        let mut offset = ack.and_then(|ack| ack.first_offset);
        for parcel in self.flights[partition as usize].land(tokens) {
            self.in_flight -= parcel.due.count;
            if let Some(ack) = ack {
                let receipt = Receipt { broker: ack.broker, at: context.wall_time(now_us) };
                // Offsets in an input topic say nothing about those in the output.
                let placed_at = offset.filter(|_| !context.plan.is_exactly_once());
                self.ledger.lock().unwrap().placed(parcel.stream, parcel.sequences(), placed_at, receipt);
            }
            match &mut self.transaction {
                Some(transaction) => transaction.first = transaction.first.or(offset.map(|offset| (partition, offset))),
                None if ack.is_some() => self.settle(&parcel, Fate::Acked, None, now_us),
                None => {
                    let failure = result.as_ref().err().filter(|_| !self.excused).map(|error| error.text.as_str());
                    self.settle(&parcel, Fate::Unknown, failure, now_us);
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
        if *fate == Fate::Unknown {
            self.ledger
                .lock()
                .unwrap()
                .doubt(parcels.iter().map(|parcel| (parcel.stream, parcel.sequences())).collect());
        }
    }

    /// Ends, as unknown, the sends that the client never reported on.
    pub fn write_off(&mut self) {
        let count = std::mem::take(&mut self.in_flight);
        self.flights.iter_mut().for_each(Flight::clear);
        if self.transaction.is_none() {
            self.measures.unknown += count;
            self.measures.failed += count;
        }
    }

    fn settle(&mut self, parcel: &Parcel, fate: Fate, failure: Option<&str>, now_us: u64) {
        let (measures, count, partition) = (&mut self.measures, parcel.due.count, parcel.stream.partition);
        self.ledger.lock().unwrap().settle(parcel.stream, parcel.sequences(), fate);
        match fate {
            Fate::Acked => {
                parcel.time(now_us, &mut measures.latency);
                measures.elapsed = measures.elapsed.max(self.context.since_load_began(now_us));
            }
            Fate::Aborted => measures.aborted += count,
            Fate::Unknown => measures.unknown += count,
        }
        if let Some(failure) = failure {
            measures.failed += count;
            measures.failure.get_or_insert_with(|| failure.to_owned());
        }
        let stall =
            self.flights[partition as usize].stall.progress(partition, parcel.due.first_us, now_us, failure.is_none());
        measures.stall = measures.stall.max(stall);
    }
}
