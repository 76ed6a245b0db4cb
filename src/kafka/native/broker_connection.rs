//! A producer's or reader's connection to one leader: the requests in flight on it, and reconnecting in the background.

use std::{
    collections::VecDeque,
    io,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use kafka_protocol::protocol::{Request, StrBytes};

use super::{connection::Connection, login};
use crate::kafka::context::ClusterContext;

/// The pause before any retry.
pub const BACKOFF: Duration = Duration::from_millis(100);
/// A broker that takes this long over a request may no longer be the leader.
pub const SLOW_RESPONSE: Duration = Duration::from_secs(1);
/// A connection that has been unused this long is checked for having been closed.
const IDLE_TIME: Duration = Duration::from_secs(1);

/// Whether the broker responds to the client's requests. It does not to a producer with `acks=0`.
#[derive(Clone, Copy)]
pub enum Responses {
    Expected,
    NotSent,
}

/// How a request ended.
pub enum Outcome<R> {
    Response(R),
    /// The request was written, and no response is expected.
    Written,
    /// The broker may or may not have received the request.
    Lost,
}

/// `T` is what the client remembers about each request.
pub struct BrokerConnection<T> {
    pub address: String,
    pub connection: Option<Connection>,
    /// Also runs while the current connection works, if its SASL session is about to expire.
    pub connecting: Option<JoinHandle<io::Result<Connection>>>,
    pub connect_at: Instant,
    pub throttled_until: Instant,
    pub used_at: Instant,
    pub lost_leadership_at: Option<Instant>,
    /// Each request with the time at which it was sent.
    pub in_flight: VecDeque<(Instant, T)>,
}

/// The `throttle_time_ms` of a response.
pub fn throttle_time(millis: i32) -> Duration {
    Duration::from_millis(millis.try_into().unwrap_or(0))
}

impl<T> BrokerConnection<T> {
    pub fn new(now: Instant) -> Self {
        Self {
            address: String::new(),
            connection: None,
            connecting: None,
            connect_at: now,
            throttled_until: now,
            used_at: now,
            lost_leadership_at: None,
            in_flight: VecDeque::new(),
        }
    }

    /// When the oldest request in flight was sent, if it is slow.
    pub fn slow_request_sent_at(&self, now: Instant) -> Option<Instant> {
        let &(sent_at, _) = self.in_flight.front()?;
        (now > sent_at + SLOW_RESPONSE).then_some(sent_at)
    }

    pub fn poll<R: Request>(
        &mut self,
        responses: Responses,
        now: Instant,
        mut on_end: impl FnMut(T, Outcome<R::Response>),
    ) -> io::Result<()> {
        let Some(connection) = &mut self.connection else { return Ok(()) };
        // A broker closes a connection that has long been idle, and the next request would be lost on it.
        if self.in_flight.is_empty() && now > self.used_at + IDLE_TIME {
            return connection.check_open();
        }
        let is_written = connection.flush()?;
        while !self.in_flight.is_empty() {
            let outcome = match responses {
                Responses::Expected => match connection.receive::<R>()? {
                    Some(response) => Outcome::Response(response),
                    None => break,
                },
                Responses::NotSent if is_written => {
                    connection.forget_oldest();
                    Outcome::Written
                }
                Responses::NotSent => break,
            };
            let (_, context) = self.in_flight.pop_front().expect("a request is in flight");
            on_end(context, outcome);
        }
        Ok(())
    }

    /// A SASL session is renewed on a new connection, which takes over between requests.
    pub fn keep_connected(&mut self, cluster: &ClusterContext, client_id: &StrBytes, now: Instant) -> io::Result<()> {
        if let Some(thread) = self.connecting.take_if(|thread| thread.is_finished() && self.in_flight.is_empty()) {
            let result = thread.join().expect("connecting panicked");
            self.connection = Some(result.inspect_err(|_| self.connect_at = now + 2 * BACKOFF)?);
        }
        let needs_connection = self.connection.as_ref().is_none_or(|connection| connection.needs_renewal(now));
        if needs_connection && self.connecting.is_none() && self.connect_at <= now {
            let credentials = cluster.credentials();
            let address = self.address.clone();
            let client_id = client_id.clone();
            self.connecting = Some(thread::spawn(move || login::connect(&credentials, &address, client_id)));
        }
        Ok(())
    }
}
