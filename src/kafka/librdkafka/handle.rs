//! One librdkafka client, and its queue of errors, logs and delivery reports.

use std::{
    ffi::{c_char, c_int, c_void},
    ptr,
    sync::{Arc, Mutex},
    time::Duration,
};

use rdkafka::{
    ClientConfig, ClientContext, bindings as c,
    client::Client,
    config::RDKafkaLogLevel,
    types::{RDKafkaRespErr as Code, RDKafkaType},
};

use super::{
    Cluster, consumer,
    ffi::{self, Owned},
};
use crate::kafka::{Error, ErrorKind, Rebalance, Throttled, access::Login};

pub type Event = Owned<c::rd_kafka_event_t>;

/// What C callbacks can reach.
pub struct Shared {
    pub cluster: Cluster,
    writing: bool,
    /// Rebalances that wait for the application. `None` once the client is closing.
    pub rebalances: Mutex<Option<Vec<Rebalance>>>,
}

impl ClientContext for Shared {}

unsafe extern "C" fn on_throttle(
    _: *mut c::rd_kafka_t,
    _: *const c_char,
    broker: i32,
    millis: c_int,
    opaque: *mut c_void,
) {
    // SAFETY: librdkafka passes the context of the client.
    let shared = unsafe { &*opaque.cast::<Shared>() };
    shared.cluster.throttled(Throttled {
        broker,
        writing: shared.writing,
        time: Duration::from_millis(millis.max(0) as u64),
    });
}

pub struct Handle {
    // Declared first, since it must be destroyed before the client.
    queue: Owned<c::rd_kafka_queue_t>,

    pub has_producer_id: bool,
    /// Why the producer has begun a new epoch, until someone takes the news.
    pub new_epoch: Option<Arc<str>>,
    client: Detached,
}

/// Destroying a client waits for its brokers with no time limit, so a thread of its own does that.
struct Detached(Option<Arc<Client<Shared>>>);

impl Drop for Detached {
    fn drop(&mut self) {
        if let Some(client) = self.0.take() {
            client.context().rebalances.lock().unwrap().take();
            std::thread::spawn(move || drop(client));
        }
    }
}

impl Handle {
    pub fn new(cluster: &Cluster, kind: RDKafkaType, mut config: ClientConfig) -> Result<Self, Error> {
        let rejected = |error: rdkafka::error::KafkaError| Error {
            kind: ErrorKind::Rejected,
            text: cluster.access.scrub(&error.to_string()),
        };
        let uses_tokens = matches!(cluster.access.login, Some(Login::Token(_)));
        config.set_log_level(RDKafkaLogLevel::Debug);
        let native = config.create_native_config().map_err(rejected)?;
        // SAFETY: the configuration is valid, and the callback takes the opaque pointer for what `Client` makes it.
        unsafe {
            c::rd_kafka_conf_set_events(native.ptr(), c::RD_KAFKA_EVENT_DR | c::RD_KAFKA_EVENT_ERROR);
            c::rd_kafka_conf_set_throttle_cb(native.ptr(), Some(on_throttle));
            if uses_tokens {
                super::security::install_token_callback(native.ptr());
            }
            if cluster.tap.is_some() {
                super::tap::install(native.ptr());
            }
            if kind == RDKafkaType::RD_KAFKA_CONSUMER {
                c::rd_kafka_conf_set_rebalance_cb(native.ptr(), Some(consumer::on_rebalance));
            }
        }
        let shared = Shared {
            cluster: cluster.clone(),
            writing: kind == RDKafkaType::RD_KAFKA_PRODUCER,
            rebalances: Mutex::new(Some(Vec::new())),
        };
        let client = Client::new(&config, native, kind, shared).map_err(rejected)?;
        if uses_tokens {
            // SAFETY: the callback was installed above.
            unsafe { super::security::serve_token_callback(client.native_ptr()) };
        }
        // SAFETY: the client is valid, and this is a new reference to its queue.
        let queue = unsafe { Owned::new(c::rd_kafka_queue_get_main(client.native_ptr()), c::rd_kafka_queue_destroy) };
        Ok(Self {
            queue: queue.expect("every client has a main queue"),

            has_producer_id: false,
            new_epoch: None,
            client: Detached(Some(Arc::new(client))),
        })
    }

    pub fn client(&self) -> &Arc<Client<Shared>> {
        self.client.0.as_ref().expect("taken only on drop")
    }

    pub fn ptr(&self) -> *mut c::rd_kafka_t {
        self.client().native_ptr()
    }

    /// The next delivery report or answer. Errors and logs on the way are noted, and end the wait.
    pub fn next_event(&mut self, mut wait: Duration) -> Option<Event> {
        loop {
            // SAFETY: the queue is valid, each event is ours to destroy, and its strings live as long as it does.
            unsafe {
                let event = c::rd_kafka_queue_poll(self.queue.ptr, ffi::millis(wait));
                let event = Owned::new(event, c::rd_kafka_event_destroy)?;
                match c::rd_kafka_event_type(event.ptr) {
                    c::RD_KAFKA_EVENT_ERROR => {
                        self.note(
                            ffi::rd_kafka_event_error(event.ptr),
                            &ffi::text(c::rd_kafka_event_error_string(event.ptr)),
                        );
                    }
                    c::RD_KAFKA_EVENT_LOG => {
                        let (mut facility, mut line, mut level) = (ptr::null(), ptr::null(), 0);
                        c::rd_kafka_event_log(event.ptr, &mut facility, &mut line, &mut level);
                        let line = ffi::text(line);
                        // librdkafka has no call that tells whether an idempotent producer has its id.
                        self.has_producer_id |= line.ends_with("-> Assigned");
                        if let Some(why) = why_new_epoch(&line) {
                            self.new_epoch = Some(why.into());
                        }
                        let cluster = &self.client().context().cluster;
                        tracing::debug!(target: "librdkafka", "{}", cluster.access.scrub(&line));
                    }
                    _ => return Some(event),
                }
            }
            wait = Duration::ZERO;
        }
    }

    pub fn note(&self, code: c_int, words: &str) {
        // That one only counts brokers; the error before it names an address.
        if code != Code::RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN as c_int {
            let is_login = code == Code::RD_KAFKA_RESP_ERR__AUTHENTICATION as c_int;
            self.client().context().cluster.note(words, is_login);
        }
    }

    /// Notes the errors that have come, for a client that expects no other event here.
    pub fn drain(&mut self) {
        while self.next_event(Duration::ZERO).is_some() {}
    }
}

/// Only its log tells of a new epoch, or of a new producer id, which has the same effect. A transactional producer
/// aborts first, and repeats nothing.
fn why_new_epoch(line: &str) -> Option<&str> {
    let (what, why) = line.split_once(" with in-flight requests: ")?;
    what.contains("Beginning partition drain").then_some(why)
}
