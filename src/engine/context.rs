//! What every part of a run shares: its plan, its clock, and its limits on waiting.

use std::{
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{Control, Target, faults::Faults, topic::Topic};
use crate::{
    api::{Assignment, Cause, HumanDuration, LeftoverKind, Reason, events::Subject},
    check::record::RunIdentity,
    kafka::{Admin, Cluster, Error, ErrorKind, RequestInterceptor, access::Credentials},
    plan::{
        Plan,
        acls::{self, AclOperation, Resource},
        faults::FaultPlan,
        spread::Worker,
    },
};

/// How long the cluster may go without any progress once the run is under way.
pub const OUTAGE_PATIENCE: Duration = Duration::from_secs(120);
/// How long each step of the preparation may take.
pub const SETUP_PATIENCE: Duration = Duration::from_secs(60);

/// Adds the right that was missing, if that is why a request failed.
pub fn needing(act: AclOperation, resource: Resource, name: &str) -> impl FnOnce(Cause) -> Cause {
    move |cause| match cause.reason {
        Reason::AccessDenied => {
            cause.reason.because(format!("{}; {}", cause.message, acls::needs(act, resource, name)))
        }
        _ => cause,
    }
}

pub fn denied(act: AclOperation, resource: Resource, name: &str) -> Cause {
    Reason::AccessDenied
        .because(format!("the cluster does not authorize the run: {}", acls::needs(act, resource, name)))
}

/// A limit on waiting, which progress renews.
pub struct Patience {
    length: Duration,
    since: Instant,
    progress: u64,
}

impl Patience {
    pub fn new(length: Duration) -> Self {
        Self { length, since: Instant::now(), progress: 0 }
    }

    pub fn left(&self) -> Duration {
        self.length.saturating_sub(self.since.elapsed())
    }

    pub fn is_over(&self) -> bool {
        self.left().is_zero()
    }

    /// `progress` is any number that changes while the work goes forward.
    pub fn is_over_at(&mut self, progress: u64) -> bool {
        if progress != self.progress {
            (self.progress, self.since) = (progress, Instant::now());
        }
        self.is_over()
    }
}

pub struct Context<'a> {
    pub plan: &'a Plan,
    pub assignment: &'a Assignment,
    pub target: Target,
    pub worker: Worker,
    pub control: &'a Control,
    pub cluster: Cluster,
    /// The same, unless `readFrom` names another.
    pub read_cluster: Cluster,
    /// For `kafkatest check`, which sends nothing and keeps nothing.
    pub only_checks: bool,
    pub author: RunIdentity,
    pub faults: Arc<Faults>,
    /// When the first record was due, on the run's clock. A pause in the load moves it on.
    load_began_us: AtomicU64,
    /// The same for the first of the run's loads, from which its series counts.
    first_load_us: Arc<OnceLock<u64>>,
    /// Its own topics and groups, which the run may have made.
    made: Arc<Mutex<Vec<(LeftoverKind, String)>>>,
    began: Instant,
    began_at: Timestamp,
}

impl<'a> Context<'a> {
    pub fn new(
        plan: &'a Plan,
        assignment: &'a Assignment,
        target: Target,
        worker: Worker,
        control: &'a Control,
    ) -> Result<Self, Cause> {
        let run = u64::from_str_radix(&assignment.run_id, 16).expect("a run id is hexadecimal");
        let load = |connection| {
            Credentials::load(connection, assignment.secrets.as_deref())
                .map_err(|why| Reason::CredentialsUnusable.because(why))
        };
        let cluster = Cluster::new(load(&plan.connection)?).with_headers(&plan.load.record.headers);
        let other = plan.connections().nth(1).map(load).transpose()?;
        Ok(Self {
            plan,
            assignment,
            target,
            worker,
            first_load_us: Arc::default(),
            control,
            read_cluster: other.map_or(cluster.clone(), |access| cluster.beside(access)),
            cluster,
            only_checks: false,
            author: RunIdentity { run, incarnation: fastrand::u32(..) },
            faults: Faults::new(plan.faults.clone(), plan.faults.seed.unwrap_or_else(|| fastrand::u32(..1_000_000))),
            load_began_us: AtomicU64::new(0),
            made: Arc::default(),
            began: Instant::now(),
            began_at: Timestamp::now(),
        })
    }

    /// For another load of the same run, whose records are strangers to this one's.
    pub fn again<'b>(&'b self, plan: &'b Plan) -> Context<'b> {
        Context {
            plan,
            cluster: self.cluster.clone(),
            read_cluster: self.read_cluster.clone(),
            author: RunIdentity { incarnation: fastrand::u32(..), ..self.author },
            faults: self.faults.clone(),
            load_began_us: AtomicU64::new(0),
            first_load_us: self.first_load_us.clone(),
            made: self.made.clone(),
            ..*self
        }
    }

    pub fn under(self, faults: FaultPlan) -> Self {
        Self { faults: Faults::new(faults, self.faults.seed), ..self }
    }

    /// Whose records the reads look for.
    pub fn expected_author(&self) -> RunIdentity {
        if self.plan.is_exactly_once() { self.author.downstream() } else { self.author }
    }

    /// For the clients of the load and its reads, which faults may strike.
    pub fn cluster_under(&self, topic: &Topic, tap: Arc<dyn RequestInterceptor>) -> Cluster {
        let codecs = [self.plan.producer.properties.get("compression.type"), topic.setting("compression.type")];
        let is_compressed =
            codecs.into_iter().flatten().any(|codec| !matches!(codec, "none" | "producer" | "uncompressed"));
        // A mirror's producer may compress.
        let may_be_compressed = is_compressed || self.plan.read_from().is_some();
        let ratio = if may_be_compressed { self.plan.load.record.compression_ratio() } else { 1.0 };
        let cluster = topic.cluster.clone().with_compression_ratio(ratio);
        if self.faults.plan.is_empty() { cluster.through(self.plan.client.kind) } else { cluster.tapped(tap) }
    }

    pub fn announce_faults(&self) {
        self.faults.take_news().iter().for_each(|fired| self.control.notice(Subject::Fault, fired.to_string()));
    }

    pub fn may_have_made(&self, kind: LeftoverKind, name: &str) {
        let (mut made, own) = (self.made.lock().unwrap(), (kind, name.to_owned()));
        if !made.contains(&own) {
            made.push(own);
        }
    }

    pub fn made(&self) -> Vec<(LeftoverKind, String)> {
        self.made.lock().unwrap().clone()
    }

    /// The run's own clock, which nobody can set.
    pub fn now_us(&self) -> u64 {
        self.began.elapsed().as_micros() as u64
    }

    pub fn wall_time(&self, micros: u64) -> Timestamp {
        self.began_at + Duration::from_micros(micros)
    }

    pub fn begin_load(&self, at_us: u64) {
        self.load_began_us.store(at_us, Ordering::Relaxed);
        self.first_load_us.get_or_init(|| at_us);
    }

    pub fn first_load_at(&self) -> Option<Timestamp> {
        self.first_load_us.get().map(|&micros| self.wall_time(micros))
    }

    pub fn load_began_us(&self) -> u64 {
        self.load_began_us.load(Ordering::Relaxed)
    }

    /// From the first record's due time.
    pub fn since_load_began(&self, micros: u64) -> Duration {
        Duration::from_micros(micros.saturating_sub(self.load_began_us()))
    }

    pub fn since_first_load(&self, micros: u64) -> Duration {
        Duration::from_micros(micros.saturating_sub(*self.first_load_us.get().unwrap_or(&micros)))
    }

    fn time_left(&self) -> Duration {
        self.plan.timeout.saturating_sub(self.began.elapsed())
    }

    /// `Err` once the run was stopped or has passed its timeout. `doing` completes "while ...".
    pub fn go_on(&self, doing: &str) -> Result<(), Cause> {
        match self.control.stopped() {
            Some(cause) => Err(cause.clone()),
            None if self.time_left().is_zero() => {
                let message = format!("the timeout of {} passed while {doing}", HumanDuration(self.plan.timeout));
                Err(Reason::DeadlineExceeded.because(self.explain(message)))
            }
            None => Ok(()),
        }
    }

    /// Adds where the cluster is, and what its clients last met.
    pub fn explain(&self, message: String) -> String {
        let trouble = self.cluster.latest_trouble().map(|trouble| format!("; last error: {trouble}"));
        let servers: Vec<_> = self.plan.connections().map(|it| it.servers.as_str()).collect();
        format!("{message} (Kafka at {}{})", servers.join(" and "), trouble.unwrap_or_default())
    }

    /// `what` completes "could not ...".
    pub fn failed(&self, reason: Reason, what: &str, error: &Error) -> Cause {
        let reason = if error.kind == ErrorKind::Denied { Reason::AccessDenied } else { reason };
        reason.because(self.explain(format!("could not {what}: {error}")))
    }

    /// Repeats a request until it is answered, is refused for good, or `patience` runs out.
    pub fn ask<T>(
        &self,
        admin: &mut Admin,
        (reason, patience): (Reason, Duration),
        what: &str,
        mut request: impl FnMut(&mut Admin, Duration) -> Result<T, Error>,
    ) -> Result<T, Cause> {
        let patience = Patience::new(patience.min(self.time_left()));
        let (mut wait, mut pause) = (Duration::from_secs(2), Duration::from_millis(20));
        loop {
            self.go_on(&format!("trying to {what}"))?;
            let (attempt, began) = (wait.min(patience.left()).max(Duration::from_millis(200)), Instant::now());
            let error = match request(admin, attempt) {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            if error.is_final() || patience.left() <= pause {
                return Err(self.failed(reason, what, &error));
            }
            tracing::debug!("could not {what} yet: {error}");
            admin.forget();
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(500));
            // A large request may simply need longer.
            if began.elapsed() >= attempt {
                wait = (wait + Duration::from_secs(2)).min(Duration::from_secs(10));
            }
        }
    }
}
