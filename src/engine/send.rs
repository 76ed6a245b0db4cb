//! The load: sends each record when it is due, and enters what becomes of it in the ledger.
//!
//! No record is ever sent twice from here. Retries are the client's, as they are in an application.

use std::{thread, time::Duration};

use super::{
    context::{Context, Patience},
    flight::Flight,
    pace::{Due, Next, Pace},
    payload::Payload,
    topic::Topic,
};
use crate::{
    api::{Cause, Reason},
    check::{
        Bounds, Ledger, Receipt,
        record::{Header, Stream},
    },
    judge::Sending,
    kafka::{Delivery, Error, ErrorKind, Producer},
    plan::{Acks, ClientProperties},
};

const POLL: Duration = Duration::from_millis(20);
/// Waking more often than this costs more than the precision is worth.
const SHORTEST_SLEEP: Duration = Duration::from_micros(200);
/// The runner set the pace if it spent less than this share of the load waiting for Kafka, or idle.
const SLACK: f64 = 0.1;

pub struct Sender<'a> {
    context: &'a Context<'a>,
    properties: ClientProperties,
    producer: Box<dyn Producer>,
    payload: Payload,
    books: Books,
    /// The time spent waiting for Kafka to take or acknowledge records.
    held_us: u64,
    published: Patience,
}

/// What deliveries change.
struct Books {
    /// Each producer has a lane of its own, since order is promised only within one.
    lane: u32,
    ledger: Ledger,
    flights: Vec<Flight>,
    waiting: u64,
    measures: Sending,
    /// An error that the producer will not get over.
    refusal: Option<Error>,
}

impl<'a> Sender<'a> {
    pub fn connect(context: &'a Context<'a>, topic: &Topic) -> Result<Self, Cause> {
        let mut properties = context.plan.producer.properties.clone();
        properties
            .default_to("batch.size", topic.batch_limit().unwrap_or(u64::MAX).saturating_sub(1024).clamp(1, 1_000_000));
        let batch_bytes = properties.number("batch.size").unwrap_or(0) as usize;
        let partitions = topic.starts.len();
        let books = Books {
            lane: 0,
            ledger: Ledger::new(partitions, Bounds::shared_by(partitions)),
            flights: topic.partitions().map(|_| Flight::default()).collect(),
            waiting: 0,
            measures: Sending::default(),
            refusal: None,
        };
        Ok(Self {
            context,
            producer: producer(context, &properties)?,
            properties,
            payload: Payload::new(context.author, &context.plan.load, batch_bytes),
            books,
            held_us: 0,
            published: Patience::new(Duration::ZERO),
        })
    }

    /// Waits a little for the handshakes. If they take longer, that is the cluster's latency.
    pub fn await_ready(&mut self) -> Result<(), Cause> {
        let patience = Patience::new(Duration::from_secs(10));
        self.poll(Duration::ZERO);
        while !self.producer.is_ready() && !patience.is_over() {
            self.context.go_on("connecting the producer")?;
            self.poll(POLL);
        }
        Ok(())
    }

    pub fn run(&mut self) -> Result<(), Cause> {
        let (began_us, began_cpu) = (self.context.now_us(), cpu_time());
        self.context.load_began_us.get_or_init(|| began_us);
        let result = self.send_all(began_us).and_then(|behind| {
            self.drain()?;
            let elapsed = (self.context.now_us() - began_us) as f64 / 1e6;
            let cores = thread::available_parallelism().map_or(1, usize::from) as f64;
            let idle = 1.0 - (cpu_time() - began_cpu).as_secs_f64() / (elapsed * cores);
            self.books.measures.generator_limited = behind && (self.held_us as f64 / 1e6 / elapsed).min(idle) < SLACK;
            Ok(())
        });
        self.abandon();
        result
    }

    pub fn into_results(self) -> (Ledger, Sending) {
        (self.books.ledger, self.books.measures)
    }

    /// Returns whether the load ended behind its schedule, as an unlimited one always does.
    fn send_all(&mut self, began_us: u64) -> Result<bool, Cause> {
        let plan = self.context.plan;
        let mut pace = Pace::new(&plan.load, self.books.flights.len(), began_us);
        // True from when the client's queue fills until the backlog from that is worked off.
        let mut held_back = false;
        let mut behind = false;
        while !self.context.control.should_finish() && !self.verdict_is_settled() {
            self.context.go_on("sending")?;
            self.recover()?;
            let now_us = self.context.now_us();
            match pace.next(now_us) {
                Next::Done => break,
                Next::WaitUntil(due_us) => {
                    held_back = false;
                    self.idle(Duration::from_micros(due_us - now_us));
                }
                Next::Send(due) => {
                    let (taken, full) = self.send(due);
                    pace.advance(taken);
                    let late_us = now_us - due.first_us;
                    behind = plan.load.rate.is_none() || late_us > (now_us - began_us) / 50;
                    if taken > 0 {
                        self.books.measures.lateness.record(if held_back { 0 } else { late_us }, taken);
                    }
                    held_back |= full;
                    if full { self.wait_for_kafka() } else { self.poll(Duration::ZERO) }
                }
            }
        }
        Ok(behind)
    }

    /// More load could not make the run pass, and against a cluster that takes none it would take very long.
    fn verdict_is_settled(&self) -> bool {
        let plan = self.context.plan;
        let allowed = plan.thresholds.max_unacknowledged.unwrap_or(0);
        self.books.ledger.overflowed() || self.books.measures.failure.is_some() && self.books.measures.failed > allowed
    }

    /// Returns how many the client took, and whether its queue is full.
    fn send(&mut self, due: Due) -> (u64, bool) {
        let books = &mut self.books;
        let stream = Stream { lane: books.lane, partition: due.partition };
        let sequence = books.ledger.next_sequence(stream);
        let values = self
            .payload
            .stamp(Header { stream, sequence, due_us: due.first_us }, due.count, |index| due.time_of(index));
        let taken = self.producer.send(due.partition, sequence, &values).unwrap_or_else(|error| {
            books.note(error);
            0
        });
        let count = taken as u64;
        if count > 0 {
            books.ledger.sent(stream, count);
            books.flights[due.partition as usize].depart(sequence, Due { count, ..due });
            books.waiting += count;
            books.measures.sent += count;
        }
        (count, taken < values.len())
    }

    /// Replaces a producer that has failed for good, or ends the load if the fault is the test's.
    fn recover(&mut self) -> Result<(), Cause> {
        match self.books.refusal.take() {
            None => Ok(()),
            Some(error) if error.kind == ErrorKind::Fatal => {
                tracing::warn!("starting a new producer: {error}");
                self.abandon();
                self.producer = producer(self.context, &self.properties)?;
                self.books.lane += 1;
                Ok(())
            }
            Some(error) => Err(self.context.failed(Reason::RecordsRejected, "write to the topic", &error)),
        }
    }

    fn drain(&mut self) -> Result<(), Cause> {
        // The client gives up at its delivery timeout; this is in case it does not.
        let patience = Patience::new(self.context.plan.producer.delivery_timeout + Duration::from_secs(10));
        while self.books.waiting > 0 && !patience.is_over() {
            self.context.go_on("waiting for acknowledgements")?;
            self.wait_for_kafka();
            self.recover()?;
        }
        Ok(())
    }

    /// Ends every send that has not ended, as unknown.
    fn abandon(&mut self) {
        self.producer.abandon();
        let patience = Patience::new(Duration::from_secs(1));
        let failure = self.books.measures.failure.clone();
        while self.books.waiting > 0 && !patience.is_over() {
            self.poll(POLL);
        }
        let books = &mut self.books;
        books.measures.failed += std::mem::take(&mut books.waiting);
        books.flights.iter_mut().for_each(Flight::clear);
        // The errors that this brings are only its echo.
        (books.measures.failure, books.refusal) = (failure, None);
    }

    fn wait_for_kafka(&mut self) {
        let began_us = self.context.now_us();
        self.poll(POLL);
        self.held_us += self.context.now_us() - began_us;
    }

    /// The client waits in whole milliseconds, so a shorter wait is a sleep.
    fn idle(&mut self, wait: Duration) {
        if wait.as_millis() == 0 {
            thread::sleep(wait.max(SHORTEST_SLEEP));
        }
        self.poll(wait.min(POLL));
    }

    fn poll(&mut self, wait: Duration) {
        let (context, books) = (self.context, &mut self.books);
        self.producer.poll(wait, &mut |delivery| books.enter(context, delivery));
        if self.published.is_over() {
            self.published = Patience::new(Duration::from_millis(200));
            context.sending.lock().unwrap().clone_from(&books.measures);
        }
    }
}

impl Books {
    fn enter(&mut self, context: &Context, Delivery { partition, tokens, result }: Delivery) {
        let (now_us, count) = (context.now_us(), tokens.end - tokens.start);
        let (flight, measures) = (&mut self.flights[partition as usize], &mut self.measures);
        // With acks=0 the client reports success for having written to a socket.
        let ack = result.as_ref().ok().filter(|_| context.plan.producer.acks != Acks::None);
        let Some(due_us) = flight.land(tokens.clone(), now_us, ack.map(|_| &mut measures.latency)) else { return };
        self.waiting -= count;
        measures.stall = measures.stall.max(flight.stall.progress(partition, due_us, now_us, ack.is_some()));
        match ack {
            Some(ack) => {
                let receipt = Receipt { broker: ack.broker, at: context.wall_time(now_us) };
                self.ledger.acked(Stream { lane: self.lane, partition }, tokens, ack.first_offset, receipt);
                measures.elapsed = context.since_load_began(now_us);
            }
            None => measures.failed += count,
        }
        if let Err(error) = result {
            self.note(error);
        }
    }

    fn note(&mut self, error: Error) {
        self.measures.failure = Some(error.text.clone());
        if matches!(error.kind, ErrorKind::Fatal | ErrorKind::Rejected | ErrorKind::Denied) {
            self.refusal = Some(error);
        }
    }
}

fn producer(context: &Context, properties: &ClientProperties) -> Result<Box<dyn Producer>, Cause> {
    let producer = context.cluster.producer(context.topic(), properties);
    producer.map_err(|error| Reason::InvalidSpec.because(format!("spec.producer.config: {error}")))
}

fn cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}
