//! Sends a slice of records with one call, and merges delivery reports into ranges.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        mpsc::{self, Receiver},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use rdkafka::types::{RDKafkaErrorCode, RDKafkaRespErr, RDKafkaType};

use super::{config, handle::Handle};
use crate::{
    kafka::{
        clients::ClientOptions,
        codes,
        context::ClusterContext,
        ffi::{ClientError, Code, DeliveryReport, Event, Header, Message, Topic},
        types::{COMMIT_METADATA, Delivery, Error, ErrorKind, Outgoing, Producer, Transact},
    },
    plan::ClientProperties,
};

const SEND_OFFSETS_TIMEOUT: Duration = Duration::from_secs(5);
const METADATA_TIMEOUT: Duration = Duration::from_secs(1);
const METADATA_BACKOFF: Duration = Duration::from_millis(100);

const DEFAULTS: &[(&str, &str)] = &[
    // Connecting to every broker at once keeps handshakes out of the first records' latency.
    ("enable.sparse.connections", "false"),
    // `Idempotence` reads these log lines.
    ("debug", "eos"),
];

pub struct BatchProducer {
    handle: Handle,
    topic: Topic,
    topic_name: String,
    headers: Vec<Header>,
    is_idempotent: bool,
    idempotence: Idempotence,
    /// The result of a `Transact::Offsets` that is still in progress.
    pending_offsets: Option<Receiver<Result<(), ClientError>>>,
    /// The most partitions that a lookup has found, and the lookup that is in progress.
    partition_count: usize,
    lookup: Option<JoinHandle<usize>>,
}

/// What librdkafka tells only through its debug log: whether the producer has an id, and when its epoch is bumped.
#[derive(Default)]
struct Idempotence {
    has_producer_id: bool,
    /// For each partition, the token after the last one sent.
    next_tokens: BTreeMap<i32, u64>,
    /// Why the latest new epoch began, and `next_tokens` at that time.
    new_epoch: Option<(Arc<str>, BTreeMap<i32, u64>)>,
}

impl Idempotence {
    /// Log lines and delivery reports share one queue, so the records in flight at a new epoch are reported after
    /// its line. A new producer id logs the same line and has the same effect. A transactional producer aborts first,
    /// and resends nothing.
    fn read_log_line(&mut self, line: &str) {
        self.has_producer_id |= line.ends_with("-> Assigned");
        if let Some((action, reason)) = line.split_once(" with in-flight requests: ")
            && action.contains("Beginning partition drain")
        {
            self.new_epoch = Some((reason.into(), self.next_tokens.clone()));
        }
    }

    /// Why the latest new epoch began, if this record had been sent by then.
    fn new_epoch_since(&self, partition: i32, token: u64) -> Option<Arc<str>> {
        let (reason, next_tokens) = self.new_epoch.as_ref()?;
        (token < *next_tokens.get(&partition)?).then(|| reason.clone())
    }
}

impl BatchProducer {
    pub fn new(
        cluster: &ClusterContext,
        topic: &str,
        properties: &ClientProperties,
        options: &ClientOptions,
    ) -> Result<Self, Error> {
        let client_config = config::client_config(cluster, DEFAULTS, properties, options);
        let handle = Handle::new(cluster, RDKafkaType::RD_KAFKA_PRODUCER, client_config, options)?;
        Ok(Self {
            topic: Topic::new(handle.client(), topic)
                .ok_or_else(|| Error::new(ErrorKind::Rejected, "librdkafka rejected the topic's settings"))?,
            handle,
            topic_name: topic.to_owned(),
            headers: config::headers(options),
            is_idempotent: properties.get("enable.idempotence") == Some("true"),
            idempotence: Idempotence::default(),
            pending_offsets: None,
            partition_count: 0,
            lookup: None,
        })
    }

    /// After a fatal error every send fails, and the fatal error says more than the send's own code.
    fn check(&self, code: Code) -> Result<(), Error> {
        codes::check(code).map_err(|error| match self.handle.client().fatal_error() {
            Some((RDKafkaErrorCode::ClusterAuthorizationFailed, text)) => Error::new(ErrorKind::Denied, text),
            Some((_, text)) if error.kind != ErrorKind::Denied => Error::new(ErrorKind::Fatal, text),
            _ => error,
        })
    }

    /// librdkafka ignores this call's timeout while the coordinator is down, so the call gets a thread of its own.
    fn send_offsets(&self, group: &str, topic: &str, positions: &[(i32, i64)]) -> Receiver<Result<(), ClientError>> {
        let client = self.handle.client().clone();
        let group = group.to_owned();
        let positions = config::position_list(topic, positions, Some(COMMIT_METADATA));
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            sender.send(client.send_offsets_to_transaction(&group, &positions, SEND_OFFSETS_TIMEOUT))
        });
        receiver
    }

    /// The client takes the response as its own view of the topic, and never lowers its count of the partitions.
    fn look_up_partitions(&self, expected: usize) -> JoinHandle<usize> {
        let client = self.handle.client().clone();
        let topic = self.topic_name.clone();
        thread::spawn(move || {
            let metadata = client.topic_metadata(&topic, METADATA_TIMEOUT);
            let found =
                metadata.iter().flat_map(|metadata| metadata.topics()).map(|topic| topic.partitions().len()).sum();
            if found < expected {
                thread::sleep(METADATA_BACKOFF);
            }
            found
        })
    }

    /// Reports each range of consecutive records with the same result as one delivery.
    fn deliver(&self, mut report: DeliveryReport, on_delivery: &mut dyn FnMut(Delivery)) {
        let mut messages = report.messages().peekable();
        while let Some(first) = messages.next() {
            let partition = first.partition();
            let code = first.code();
            let token = first.token();
            let offset = first.offset();
            // librdkafka counts offsets up from the batch's base offset even if that is negative, so offsets are
            // trusted only when the first is not negative. Records with no offset at all share a negative one.
            let is_next = |message: &Message, index: u64| {
                message.partition() == partition
                    && message.code() == code
                    && message.token() == token + index
                    && (offset < 0 || message.offset() == offset + index as i64)
            };
            let mut count = 1;
            while messages.next_if(|message| is_next(message, count)).is_some() {
                count += 1;
            }
            on_delivery(Delivery {
                partition,
                tokens: token..token + count,
                broker: first.broker(),
                result: self.check(code).map(|()| (offset >= 0).then_some(offset)),
                new_epoch: self.idempotence.new_epoch_since(partition, token),
            });
        }
    }
}

impl Producer for BatchProducer {
    fn is_ready(&self) -> bool {
        if self.is_idempotent && !self.idempotence.has_producer_id {
            return false;
        }
        let metadata = self.handle.client().topic_metadata(&self.topic_name, METADATA_TIMEOUT);
        metadata.is_ok_and(|metadata| metadata.topics().iter().any(|topic| topic.error().is_none()))
    }

    fn knows_partitions(&mut self, count: usize) -> bool {
        if let Some(lookup) = self.lookup.take_if(|lookup| lookup.is_finished()) {
            self.partition_count = self.partition_count.max(lookup.join().expect("a metadata lookup panicked"));
        }
        if self.partition_count < count && self.lookup.is_none() {
            self.lookup = Some(self.look_up_partitions(count));
        }
        self.partition_count >= count
    }

    fn send(&mut self, partition: i32, first_token: u64, records: &[Outgoing]) -> Result<usize, Error> {
        let (queued, code) = self.topic.produce(partition, first_token, records, &self.headers);
        self.idempotence.next_tokens.insert(partition, first_token + queued as u64);
        if queued == 0 && code != RDKafkaRespErr::RD_KAFKA_RESP_ERR__QUEUE_FULL.into() {
            self.check(code)?;
        }
        Ok(queued)
    }

    fn poll(&mut self, mut timeout: Duration, on_delivery: &mut dyn FnMut(Delivery)) {
        while let Some(event) = self.handle.poll(timeout) {
            match event {
                Event::Delivery(report) => self.deliver(report, on_delivery),
                Event::Log(line) => self.idempotence.read_log_line(&line),
                _ => {}
            }
            timeout = Duration::ZERO;
        }
    }

    fn abandon(&mut self) {
        self.handle.client().purge();
    }

    fn transact(&mut self, step: Transact, timeout: Duration) -> Result<(), Error> {
        let no_response = |kind| Err(Error::new(kind, "the transaction coordinator has not responded"));
        let client = self.handle.client();
        let result = match (step, self.pending_offsets.take()) {
            (Transact::Offsets { group, topic, positions }, pending) => {
                let receiver = pending.unwrap_or_else(|| self.send_offsets(group, topic, positions));
                match receiver.recv_timeout(timeout) {
                    Ok(result) => result.map_err(transaction_error),
                    Err(_) => {
                        self.pending_offsets = Some(receiver);
                        no_response(ErrorKind::Transient)
                    }
                }
            }
            (_, Some(_)) => no_response(ErrorKind::Fatal),
            (Transact::Init, None) => client.init_transactions(timeout).map_err(transaction_error),
            (Transact::Begin, None) => client.begin_transaction().map_err(transaction_error),
            (Transact::Commit, None) => client.commit_transaction(timeout).map_err(transaction_error),
            (Transact::Abort, None) => client.abort_transaction(timeout).map_err(transaction_error),
        };
        // No send is outstanding, so the queue holds only errors and log lines.
        self.poll(Duration::ZERO, &mut |_| {});
        result
    }
}

fn transaction_error(error: ClientError) -> Error {
    let kind = match codes::kind(error.code) {
        kind @ (ErrorKind::Denied | ErrorKind::Rejected) => kind,
        _ if error.requires_abort => ErrorKind::Abortable,
        _ if error.is_retriable => ErrorKind::Transient,
        _ => ErrorKind::Fatal,
    };
    Error::new(kind, if error.message.is_empty() { error.code.description() } else { error.message })
}
