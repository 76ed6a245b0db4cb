//! The admin client's connections, and requests on them that end by a deadline.
//!
//! Resolving a name, a TLS handshake and fetching a token can each block for longer than a call may take. So every
//! request runs on a thread of its own, which the caller stops waiting for at the deadline. That thread sends nothing
//! after the deadline, and it keeps a connection for later calls only if nothing failed on it.

use std::{
    collections::{BTreeSet, VecDeque},
    io,
    sync::{
        Arc, Mutex,
        mpsc::{self, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use kafka_protocol::{messages::MetadataResponse, protocol::StrBytes};

use crate::{
    api::properties::CLIENT_ID,
    kafka::{
        codes::check_explained,
        context::ClusterContext,
        native::{
            connection::Connection,
            errors::LoginError,
            login,
            metadata::{self, Scope},
        },
        types::{Error, ErrorKind},
    },
};

/// For each step of connecting. A connection that is too slow for one call serves the next.
const CONNECT_STEP_TIMEOUT: Duration = Duration::from_secs(10);
/// How many silent brokers a request that any broker can serve has tried by its deadline.
const ATTEMPTS_PER_CALL: u32 = 6;

/// What a call does on a connection, usually one request.
pub trait Job<T>: FnOnce(&mut Connection) -> io::Result<T> + Send + 'static {}
impl<T, F: FnOnce(&mut Connection) -> io::Result<T> + Send + 'static> Job<T> for F {}

#[derive(Clone)]
pub struct BrokerPool {
    pub cluster: ClusterContext,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The addresses whose last request succeeded.
    responsive: BTreeSet<String>,
    /// With the broker's address. Any later login that succeeds clears it.
    login_error: Option<(String, LoginError)>,
}

impl BrokerPool {
    pub fn new(cluster: &ClusterContext) -> Self {
        Self { cluster: cluster.clone(), state: Arc::default() }
    }

    pub fn login_error(&self) -> Option<(String, LoginError)> {
        self.state.lock().unwrap().login_error.clone()
    }

    /// Fresh metadata, from any broker.
    pub fn metadata(&self, scope: Scope, deadline: Instant) -> Result<MetadataResponse, Error> {
        self.metadata_and_source(scope, deadline).map(|(_, response)| response)
    }

    /// Also returns the address that responded.
    pub fn metadata_and_source(&self, scope: Scope, deadline: Instant) -> Result<(String, MetadataResponse), Error> {
        let fetch = move |connection: &mut Connection| metadata::fetch(connection, &scope);
        let (source, response) = self.first_response(self.cluster.addresses(), deadline, fetch)?;
        self.cluster.add_addresses(metadata::brokers(&response).into_iter().map(|(_, address)| address));
        Ok((source, response))
    }

    pub fn on_any_broker<T: Send + 'static>(&self, deadline: Instant, job: impl Job<T> + Clone) -> Result<T, Error> {
        self.on_any_of(self.cluster.addresses(), deadline, job)
    }

    pub fn on_any_of<T: Send + 'static>(
        &self,
        addresses: Vec<String>,
        deadline: Instant,
        job: impl Job<T> + Clone,
    ) -> Result<T, Error> {
        self.first_response(addresses, deadline, job).map(|(_, response)| response)
    }

    /// Returns the first response, with its address. The next address is tried as soon as one fails or is slow, so the
    /// job may run several times. Addresses that have responded come first, and the order is otherwise random.
    fn first_response<T: Send + 'static>(
        &self,
        mut addresses: Vec<String>,
        deadline: Instant,
        job: impl Job<T> + Clone,
    ) -> Result<(String, T), Error> {
        fastrand::shuffle(&mut addresses);
        let state = self.state.lock().unwrap();
        addresses.sort_by_key(|address| !state.responsive.contains(address));
        drop(state);

        let interval = remaining(deadline) / ATTEMPTS_PER_CALL;
        let (sender, receiver) = mpsc::channel();
        let mut untried = VecDeque::from(addresses);
        let mut waiting = Vec::new();
        let mut last_error = transient("the cluster lists no broker");
        loop {
            if let Some(address) = untried.pop_front() {
                self.spawn(address.clone(), deadline, job.clone(), sender.clone());
                waiting.push(address);
            }
            if waiting.is_empty() {
                return Err(last_error);
            }
            let timeout = if untried.is_empty() { remaining(deadline) } else { remaining(deadline).min(interval) };
            match receiver.recv_timeout(timeout) {
                Ok((address, Ok(response))) => return Ok((address, response)),
                Ok((address, Err(error))) => {
                    waiting.retain(|other| *other != address);
                    last_error = error;
                }
                Err(_) if remaining(deadline).is_zero() => return Err(no_response(&waiting.join(", "))),
                Err(_) => {}
            }
        }
    }

    pub fn on_broker<T: Send + 'static>(
        &self,
        address: String,
        deadline: Instant,
        job: impl Job<T>,
    ) -> Result<T, Error> {
        self.on_each([(address, job)], deadline).remove(0)
    }

    /// Runs the jobs at the same time, each at its address, and returns their results in the same order.
    pub fn on_each<T: Send + 'static>(
        &self,
        jobs: impl IntoIterator<Item = (String, impl Job<T>)>,
        deadline: Instant,
    ) -> Vec<Result<T, Error>> {
        let mut receivers = Vec::new();
        for (address, job) in jobs {
            let (sender, receiver) = mpsc::channel();
            self.spawn(address.clone(), deadline, job, sender);
            receivers.push((address, receiver));
        }
        let results =
            receivers.into_iter().map(|(address, receiver)| match receiver.recv_timeout(remaining(deadline)) {
                Ok((_, result)) => result,
                Err(_) => Err(no_response(&address)),
            });
        results.collect()
    }

    fn spawn<T: Send + 'static>(
        &self,
        address: String,
        deadline: Instant,
        job: impl Job<T>,
        sender: Sender<(String, Result<T, Error>)>,
    ) {
        let pool = self.clone();
        thread::spawn(move || {
            let result = pool.run(&address, deadline, job).map_err(|error| {
                let message = pool.cluster.credentials().redact(&format!("{address}: {error}"));
                pool.cluster.record_error(&message);
                transient(message)
            });
            sender.send((address, result))
        });
    }

    fn run<T>(&self, address: &str, deadline: Instant, job: impl Job<T>) -> io::Result<T> {
        self.state.lock().unwrap().responsive.remove(address);
        let mut connection = match self.cluster.idle.take(address) {
            Some(connection) => connection,
            None => self.connect(address)?,
        };
        connection.deadline = Some(deadline);
        let result = if remaining(deadline).is_zero() {
            Err(io::Error::new(io::ErrorKind::TimedOut, "connecting took longer than the request's timeout"))
        } else {
            Ok(job(&mut connection)?)
        };
        self.cluster.idle.keep(address, connection);
        self.state.lock().unwrap().responsive.insert(address.to_owned());
        result
    }

    fn connect(&self, address: &str) -> io::Result<Connection> {
        let result =
            login::connect_with_timeout(&self.cluster.credentials(), address, CLIENT_ID.into(), CONNECT_STEP_TIMEOUT);
        let mut state = self.state.lock().unwrap();
        match result.as_ref().map_err(LoginError::inside) {
            Ok(_) => state.login_error = None,
            Err(Some(error)) => state.login_error = Some((address.to_owned(), error.clone())),
            Err(None) => {}
        }
        result
    }
}

pub fn remaining(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}

pub fn transient(text: impl Into<String>) -> Error {
    Error::new(ErrorKind::Transient, text)
}

fn no_response(address: &str) -> Error {
    transient(format!("no response in time from {address}"))
}

/// The result for the only topic or group that a request named.
pub fn only<T>(results: Vec<T>) -> Result<T, Error> {
    results.into_iter().next().ok_or_else(|| transient("the response is empty"))
}

/// Prefers the broker's own message to the code's description.
pub fn check_with_message(pool: &BrokerPool, code: i16, message: Option<StrBytes>) -> Result<(), Error> {
    check_explained(code, message.as_deref())
        .map_err(|error| Error::new(error.kind, pool.cluster.credentials().redact(&error.text)))
}
