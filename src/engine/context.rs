//! What every part of a run shares: its plan, its clock, its clusters, and the way that it retries a request.

use std::{
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use jiff::Timestamp;

use super::{
    cluster_watch::timeline::{TopicKey, Watch},
    control::Control,
    environment::{Environment, Target},
    faults::Faults,
    machine::Machine,
};
use crate::{
    api::{Assignment, Cause, HumanDuration, LeftoverKind, Reason, events::Subject},
    check::record::RunIdentity,
    clock::{Clock, Deadline},
    kafka::{Admin, ClientOptions, Clients, Error, ErrorKind, TopicFacts},
    plan::{
        Plan,
        acls::{self, AclOperation, Resource},
        faults::FaultPlan,
        spread::Worker,
    },
};

/// How long the cluster may go without any progress once the run is under way.
pub const OUTAGE_TIMEOUT: Duration = Duration::from_secs(120);
/// How long each request of the setup may take.
pub const SETUP_TIMEOUT: Duration = Duration::from_secs(60);
/// A fault seed that the spec leaves open is below this, so that it is easy to type.
const SEEDS: u64 = 1_000_000;

/// For how long to retry a request, and the reason to give if it still fails then.
#[derive(Clone, Copy)]
pub struct RetryLimit {
    pub timeout: Duration,
    pub reason: Reason,
}

pub const AUDIT_RETRY: RetryLimit = RetryLimit { timeout: OUTAGE_TIMEOUT, reason: Reason::AuditIncomplete };

/// Adds the ACL that was missing, if that is why a request failed.
pub fn needing(operation: AclOperation, resource: Resource, name: &str) -> impl FnOnce(Cause) -> Cause {
    move |cause| match cause.reason {
        Reason::AccessDenied => {
            cause.reason.because(format!("{}; {}", cause.message, acls::needs(operation, resource, name)))
        }
        _ => cause,
    }
}

pub fn denied(operation: AclOperation, resource: Resource, name: &str) -> Cause {
    let needs = acls::needs(operation, resource, name);
    Reason::AccessDenied.because(format!("the cluster does not authorize the run: {needs}"))
}

pub struct Context<'a> {
    pub plan: &'a Plan,
    pub assignment: &'a Assignment,
    pub worker: Worker,
    pub control: &'a Control,
    pub clock: &'a dyn Clock,
    pub machine: &'a dyn Machine,
    pub target: Target,
    pub cluster: &'a Arc<dyn Clients>,
    pub read_cluster: &'a Arc<dyn Clients>,
    /// For `kafkatest check`, which runs no load and keeps nothing.
    pub only_checks: bool,
    pub identity: RunIdentity,
    pub faults: Arc<Faults>,
    /// The time at which the load's first record was scheduled. A pause between rounds moves it on.
    load_began_us: AtomicU64,
    /// The same for the run's first load, from which the time series counts.
    first_load_us: Arc<OnceLock<u64>>,
    /// The topics and groups that the run may have created.
    created: Arc<Mutex<Vec<(LeftoverKind, String)>>>,
    watch: Arc<Mutex<Watch>>,
    /// The run's start, as the clock's time and as a wall time.
    began: Duration,
    began_at: Timestamp,
}

impl<'a> Context<'a> {
    pub fn new(
        plan: &'a Plan,
        assignment: &'a Assignment,
        worker: Worker,
        environment: &'a Environment,
        control: &'a Control,
    ) -> Self {
        let run = u64::from_str_radix(&assignment.run_id, 16).expect("a run id is hexadecimal");
        // Every worker must come to the same seed.
        let seed = plan.faults.seed.unwrap_or((run % SEEDS) as u32);
        let Environment { clock, machine, target, cluster, read_cluster } = environment;
        Self {
            plan,
            assignment,
            worker,
            control,
            clock: clock.as_ref(),
            machine: machine.as_ref(),
            target: *target,
            cluster,
            read_cluster,
            only_checks: false,
            identity: RunIdentity { run, incarnation: fastrand::u32(..) },
            faults: Faults::new(plan.faults.clone(), seed, clock.clone()),
            load_began_us: AtomicU64::new(0),
            first_load_us: Arc::default(),
            created: Arc::default(),
            watch: Arc::default(),
            began: clock.now(),
            began_at: clock.wall_time(),
        }
    }

    /// For one step of the run. It has an identity of its own, so it ignores the records of earlier steps.
    pub fn for_step<'b>(&'b self, plan: &'b Plan, faults: FaultPlan) -> Context<'b> {
        Context {
            plan,
            identity: RunIdentity { incarnation: fastrand::u32(..), ..self.identity },
            faults: self.faults.with_plan(faults),
            load_began_us: AtomicU64::new(0),
            first_load_us: self.first_load_us.clone(),
            created: self.created.clone(),
            watch: self.watch.clone(),
            ..*self
        }
    }

    /// The identity on the records that the consumers and the audit look for.
    pub fn expected_identity(&self) -> RunIdentity {
        if self.plan.is_exactly_once() { self.identity.downstream() } else { self.identity }
    }

    /// For a client that no fault applies to.
    pub fn plain_client_options(&self) -> ClientOptions {
        ClientOptions { headers: Arc::new(self.plan.load.record.headers.clone()), ..ClientOptions::default() }
    }

    /// Whether the run does more than check its connection, on a cluster that has an admin API.
    pub fn is_real_run(&self) -> bool {
        self.target == Target::Real && !self.only_checks
    }

    pub fn announce_faults(&self) {
        for fired in self.faults.take_unannounced() {
            self.control.notice(Subject::Fault, fired.to_string());
        }
    }

    /// Enters a poll of one of the run's topics in the timeline.
    pub fn watch_topic(&self, cluster: &Arc<dyn Clients>, name: &str, poll: Result<&TopicFacts, &Error>) {
        let key = TopicKey { name, is_remote: !Arc::ptr_eq(cluster, self.cluster) };
        let events = self.watch.lock().unwrap().see(key, poll.map_err(Error::to_string), self.poll_time());
        self.control.add_timeline_events(events);
    }

    pub fn finish_watching(&self) {
        // The lock is poisoned if the run has ended by a panic in the watch. The run must still clean up.
        if let Ok(mut watch) = self.watch.lock() {
            self.control.add_timeline_events(watch.finish(self.poll_time()));
        }
    }

    /// In whole milliseconds, since further digits would only take up room.
    fn poll_time(&self) -> Timestamp {
        let now = self.wall_time(self.now_us());
        now.round(jiff::Unit::Millisecond).unwrap_or(now)
    }

    pub fn may_have_created(&self, kind: LeftoverKind, name: &str) {
        let mut created = self.created.lock().unwrap();
        let entry = (kind, name.to_owned());
        if !created.contains(&entry) {
            created.push(entry);
        }
    }

    /// For when the cluster turns out to be unable to hold any of this kind.
    pub fn has_created_no(&self, kind: LeftoverKind) {
        self.created.lock().unwrap().retain(|(created, _)| *created != kind);
    }

    pub fn created(&self) -> Vec<(LeftoverKind, String)> {
        self.created.lock().unwrap().clone()
    }

    pub fn deadline(&self, timeout: Duration) -> Deadline<'a> {
        Deadline::new(self.clock, timeout)
    }

    /// Microseconds since the run began. Every `_us` time in the engine is on this scale.
    pub fn now_us(&self) -> u64 {
        (self.clock.now() - self.began).as_micros() as u64
    }

    pub fn wall_time(&self, time_us: u64) -> Timestamp {
        self.began_at + Duration::from_micros(time_us)
    }

    pub fn begin_load(&self, at_us: u64) {
        self.load_began_us.store(at_us, Ordering::Relaxed);
        self.first_load_us.get_or_init(|| at_us);
    }

    pub fn first_load_at(&self) -> Option<Timestamp> {
        self.first_load_us.get().map(|&time_us| self.wall_time(time_us))
    }

    pub fn load_began_us(&self) -> u64 {
        self.load_began_us.load(Ordering::Relaxed)
    }

    pub fn since_load_began(&self, time_us: u64) -> Duration {
        Duration::from_micros(time_us.saturating_sub(self.load_began_us()))
    }

    pub fn since_first_load(&self, time_us: u64) -> Duration {
        Duration::from_micros(time_us.saturating_sub(*self.first_load_us.get().unwrap_or(&time_us)))
    }

    fn time_left(&self) -> Duration {
        self.plan.timeout.saturating_sub(self.clock.now() - self.began)
    }

    pub fn is_cancelled(&self) -> bool {
        self.control.stopped().is_some() || self.time_left().is_zero()
    }

    /// `Err` once the run was stopped or has passed its timeout. `doing` completes "while ...".
    pub fn check_cancelled(&self, doing: &str) -> Result<(), Cause> {
        if let Some(cause) = self.control.stopped() {
            return Err(cause.clone());
        }
        if self.time_left().is_zero() {
            let message = format!("the timeout of {} passed while {doing}", HumanDuration(self.plan.timeout));
            return Err(Reason::DeadlineExceeded.because(self.with_last_error(message)));
        }
        Ok(())
    }

    /// Adds the cluster's address, and the last error that a client has met.
    pub fn with_last_error(&self, message: String) -> String {
        let last_error = self.cluster.latest_error().map(|error| format!("; last error: {error}"));
        let servers: Vec<_> = self.plan.connections().map(|connection| connection.servers.as_str()).collect();
        format!("{message} (Kafka at {}{})", servers.join(" and "), last_error.unwrap_or_default())
    }

    /// `what` completes "could not ...".
    pub fn failed(&self, reason: Reason, what: &str, error: &Error) -> Cause {
        let reason = if error.kind == ErrorKind::Denied { Reason::AccessDenied } else { reason };
        reason.because(self.with_last_error(format!("could not {what}: {error}")))
    }

    /// Repeats a request until it succeeds, fails for good, or the limit's timeout passes. `request` is given the
    /// timeout for one attempt, and `what` completes "could not ...".
    pub fn retry<T>(
        &self,
        admin: &mut dyn Admin,
        limit: RetryLimit,
        what: &str,
        mut request: impl FnMut(&mut dyn Admin, Duration) -> Result<T, Error>,
    ) -> Result<T, Cause> {
        let deadline = self.deadline(limit.timeout.min(self.time_left()));
        let mut timeout = Duration::from_secs(2);
        let mut backoff = Duration::from_millis(20);
        loop {
            self.check_cancelled(&format!("trying to {what}"))?;
            let this_timeout = timeout.min(deadline.remaining()).max(Duration::from_millis(200));
            let attempt = self.deadline(this_timeout);
            let error = match request(admin, this_timeout) {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            if error.is_final() || deadline.remaining() <= backoff {
                return Err(self.failed(limit.reason, what, &error));
            }
            tracing::debug!("could not {what} yet: {error}");
            admin.reconnect();
            self.clock.sleep(backoff);
            backoff = (backoff * 2).min(Duration::from_millis(500));
            // A large request may simply need longer.
            if attempt.has_passed() {
                timeout = (timeout + Duration::from_secs(2)).min(Duration::from_secs(10));
            }
        }
    }
}
