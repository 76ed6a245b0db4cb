//! What all of a canary's threads share, and what its host may ask of it.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use prometheus_client::registry::Registry;

use super::{
    coverage::Brokers,
    metrics::Metrics,
    state::{Activity, State},
    topic::Topic,
};
use crate::{
    api::{CanaryState, Cause, Client, events::digest},
    clock::{Clock, Signal, Threads},
    kafka::ClientOptions,
    plan::{CanaryPlan, names},
};

/// For one attempt at any request.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);
/// A round of probes that is overdue by this much has hung.
const HANG: Duration = Duration::from_secs(300);

pub struct Canary {
    pub(super) plan: CanaryPlan,
    pub(super) clock: Arc<dyn Clock>,
    /// Is in each record, and in the names of the canary's topics.
    pub(super) id: u64,
    /// What those names start with.
    pub(super) stem: String,
    pub(super) metrics: Metrics,
    pub(super) state: State,
    pub(super) stop: Signal,
    /// The topic that is being written.
    pub(super) topic: Mutex<Option<Arc<Topic>>>,
    /// As the last round of probes found them. `None` while Kafka is unreachable.
    pub(super) brokers: Mutex<Option<Brokers>>,
    pub(super) probed_at: Mutex<Option<Duration>>,
    pub(super) has_given_up_an_audit: AtomicBool,
}

impl Canary {
    /// With the same `name`, `uid` and `spec.topic`, a canary finds the topic that an earlier process has left.
    pub fn new(plan: CanaryPlan, name: &str, uid: &str, clock: Arc<dyn Clock>) -> Self {
        let id = digest(&format!("{uid} {:?} {:?}", plan.topic.replication_factor, plan.topic.config));
        Self {
            stem: names::canary_stem(&plan.prefix, name, &id),
            id: u64::from_str_radix(&id, 16).expect("a digest is hexadecimal"),
            metrics: Metrics::new(&plan.latency_buckets),
            state: State::default(),
            stop: Signal::default(),
            topic: Mutex::default(),
            brokers: Mutex::default(),
            probed_at: Mutex::default(),
            has_given_up_an_audit: AtomicBool::default(),
            plan,
            clock,
        }
    }

    pub fn stop(&self) {
        self.stop.raise();
    }

    pub fn state(&self) -> CanaryState {
        self.state.current()
    }

    /// How many acknowledged records the audit has had to give up on.
    pub fn unverified_records(&self) -> u64 {
        self.metrics.unverified.get()
    }

    /// Whether the last audit of some topic could not finish, so that a loss may have gone unproved.
    pub fn has_given_up_an_audit(&self) -> bool {
        self.has_given_up_an_audit.load(Ordering::Relaxed)
    }

    pub fn registry(&self) -> &Registry {
        &self.metrics.registry
    }

    /// Says why the credentials cannot be read, or that they can again.
    pub fn report_credentials(&self, problem: Option<Cause>) {
        self.state.set_problem(Activity::Credentials, problem);
    }

    /// Whether the canary's own threads have stopped. An outage of Kafka is no hang.
    pub fn has_hung(&self) -> bool {
        let probed_at = *self.probed_at.lock().unwrap();
        probed_at.is_some_and(|at| self.clock.now() > at + self.plan.probe_interval + HANG)
    }

    pub(super) fn current_topic(&self) -> Option<Arc<Topic>> {
        self.topic.lock().unwrap().clone()
    }

    pub(super) fn is_reachable(&self) -> bool {
        self.brokers.lock().unwrap().is_some()
    }

    /// A panic stops the whole canary, so that it does not go on with figures that no longer move.
    pub(super) fn spawn<'scope>(
        &'scope self,
        threads: &Threads<'scope, '_>,
        name: &str,
        work: impl FnOnce() + Send + 'scope,
    ) {
        struct StopOnPanic<'a>(&'a Canary);
        impl Drop for StopOnPanic<'_> {
            fn drop(&mut self) {
                if thread::panicking() {
                    self.0.stop();
                }
            }
        }
        threads.spawn(name, move || {
            let _guard = StopOnPanic(self);
            work();
        });
    }

    /// Calls `work` at this interval until `stop` is raised.
    pub(super) fn repeat(&self, interval: Duration, stop: &Signal, mut work: impl FnMut()) {
        while !stop.is_raised() {
            let next = self.clock.now() + interval;
            work();
            self.clock.wait(stop, next.saturating_sub(self.clock.now()));
        }
    }
}

/// Only the Native client takes new credentials while it runs, and checks CRCs.
pub fn native() -> ClientOptions {
    ClientOptions { client: Client::Native, ..ClientOptions::default() }
}
