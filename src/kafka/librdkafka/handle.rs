//! One librdkafka client, connected to the run: its errors, log lines, throttles, tokens and rebalances.

use std::{
    os::fd::BorrowedFd,
    sync::{Arc, Mutex},
    time::Duration,
};

use rdkafka::{
    ClientConfig,
    config::RDKafkaLogLevel,
    types::{RDKafkaRespErr, RDKafkaType},
};

use super::{interceptor, relay::Relays};
use crate::kafka::{
    clients::{ClientOptions, Rebalance},
    context::ClusterContext,
    ffi::{Callbacks, Client, Code, Event, OauthToken, OptionalCallbacks, Queue},
    types::{Error, ErrorKind, RequestInterceptor, Throttled},
};

pub struct Handle {
    main_queue: Queue,
    state: Arc<CallbackState>,
}

struct CallbackState {
    cluster: ClusterContext,
    is_producer: bool,
    interceptor: Option<Arc<dyn RequestInterceptor>>,
    relays: Option<Relays>,
    /// Rebalances that wait for the application. `None` once the client is closing.
    rebalances: Mutex<Option<Vec<Rebalance>>>,
}

impl Handle {
    pub fn new(
        cluster: &ClusterContext,
        kind: RDKafkaType,
        mut config: ClientConfig,
        options: &ClientOptions,
    ) -> Result<Self, Error> {
        let state = Arc::new(CallbackState {
            cluster: cluster.clone(),
            is_producer: kind == RDKafkaType::RD_KAFKA_PRODUCER,
            interceptor: options.interceptor.clone(),
            relays: options.gate.clone().map(Relays::new),
            rebalances: Mutex::new(Some(Vec::new())),
        });
        let optional = OptionalCallbacks {
            oauth_token: cluster.credentials().tokens().is_some(),
            request_sent: options.interceptor.is_some(),
        };
        config.set_log_level(RDKafkaLogLevel::Debug);
        let client = Client::new(kind, &config, state.clone(), optional)
            .map_err(|error| Error::new(ErrorKind::Rejected, cluster.credentials().redact(&error.to_string())))?;
        Ok(Self { main_queue: Queue::main(&client), state })
    }

    pub fn client(&self) -> &Client {
        self.main_queue.client()
    }

    /// The next event of the main queue. An error or a log line has been recorded by the time it is returned.
    pub fn poll(&self, timeout: Duration) -> Option<Event<'_>> {
        let event = self.main_queue.poll(timeout)?;
        match &event {
            Event::Error { code, message } => self.record_error(*code, message),
            Event::Log(line) => {
                tracing::debug!(target: "librdkafka", "{}", self.state.cluster.credentials().redact(line))
            }
            _ => {}
        }
        Some(event)
    }

    pub fn record_error(&self, code: Code, message: &str) {
        // "All brokers are down" only counts brokers, and would hide the preceding error, which names an address.
        if code != RDKafkaRespErr::RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN.into() {
            // The suffix holds a time in state and a count of repeats, which would make every message distinct.
            let message = message.split_once(" (after ").map_or(message, |(message, _)| message);
            self.state.cluster.record_error(message);
        }
    }

    pub fn take_rebalances(&self) -> Vec<Rebalance> {
        self.state.rebalances.lock().unwrap().as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// From now on rebalances are applied at once, so that closing does not wait for the application.
    pub fn stop_deferring_rebalances(&self) {
        *self.state.rebalances.lock().unwrap() = None;
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.stop_deferring_rebalances();
    }
}

impl Callbacks for CallbackState {
    fn throttled(&self, broker: i32, time: Duration) {
        self.cluster.record_throttle(Throttled { broker, writing: self.is_producer, time });
    }

    /// This runs inside a poll, whose caller must first handle the records that the poll has already taken.
    fn defer_rebalance(&self, rebalance: Rebalance) -> bool {
        let mut rebalances = self.rebalances.lock().unwrap();
        let Some(waiting) = rebalances.as_mut() else { return false };
        waiting.push(rebalance);
        true
    }

    fn oauth_token(&self) -> Result<OauthToken, String> {
        let credentials = self.cluster.credentials();
        let tokens = credentials.tokens().ok_or("the login uses no token")?;
        let token = tokens.get()?;
        Ok(OauthToken {
            value: token.value,
            expires_at_ms: token.expires_at.as_millisecond(),
            extensions: tokens.extensions(),
        })
    }

    fn request_sent(&self, api_key: i16, broker: i32, socket: BorrowedFd) {
        let request = interceptor::request_of(api_key);
        match self.relays.as_ref().map(|relays| relays.request_written(request, socket)) {
            Some(Ok(false)) => return,
            Some(Err(error)) => tracing::warn!("cannot delay the requests of a connection to broker {broker}: {error}"),
            Some(Ok(true)) | None => {}
        }
        if let Some((interceptor, request)) = self.interceptor.as_ref().zip(request) {
            interceptor::notify(interceptor.as_ref(), request, broker, socket);
        }
    }
}
