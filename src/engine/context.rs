//! What every part of a run shares: its plan, its clock, its limits on waiting, and the line to whoever watches it.

use std::{
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::Target;
use crate::{
    api::{Assignment, Cause, Figures, LeftoverKind, Progress, Reason, Span},
    check::record::Author,
    judge::Sending,
    kafka::{Admin, Cluster, Error, ErrorKind},
    plan::Plan,
};

/// How long the cluster may go without any progress once the run is under way.
pub const OUTAGE_PATIENCE: Duration = Duration::from_secs(120);
/// How long each step of the preparation may take.
pub const SETUP_PATIENCE: Duration = Duration::from_secs(60);

/// Steers a run and watches it, from another thread.
#[derive(Debug)]
pub struct Control {
    stop: OnceLock<Cause>,
    finish: AtomicBool,
    progress: Mutex<Progress>,
}

impl Default for Control {
    fn default() -> Self {
        let progress = Progress { cause: Reason::Preparing.because("connecting"), figures: Figures::default() };
        Self { stop: OnceLock::new(), finish: AtomicBool::new(false), progress: Mutex::new(progress) }
    }
}

impl Control {
    /// Ends the run with no audit. It still cleans up.
    pub fn stop(&self, cause: Cause) {
        self.stop.get_or_init(|| cause);
    }

    /// Ends the load. The run goes on to its audit and verdict.
    pub fn finish(&self) {
        self.finish.store(true, Ordering::Relaxed);
    }

    pub fn progress(&self) -> Progress {
        self.progress.lock().unwrap().clone()
    }

    pub fn stopped(&self) -> Option<&Cause> {
        self.stop.get()
    }

    pub(super) fn should_finish(&self) -> bool {
        self.finish.load(Ordering::Relaxed)
    }

    pub(super) fn show(&self, step: Reason, message: impl Into<String>) {
        let cause = &mut self.progress.lock().unwrap().cause;
        if std::mem::replace(cause, step.because(message)).reason != step {
            tracing::info!("{step}: {}", cause.message);
        }
    }

    pub(super) fn show_figures(&self, figures: Figures) {
        self.progress.lock().unwrap().figures = figures;
    }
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
    pub control: &'a Control,
    pub cluster: Cluster,
    pub author: Author,
    /// The sender's figures so far.
    pub sending: Mutex<Sending>,
    /// When the first record was due, on the run's clock.
    pub load_began_us: OnceLock<u64>,
    /// Which of its own topic and group the run may have made.
    pub made: Mutex<Vec<LeftoverKind>>,
    began: Instant,
    began_at: Timestamp,
}

impl<'a> Context<'a> {
    pub fn new(plan: &'a Plan, assignment: &'a Assignment, target: Target, control: &'a Control) -> Self {
        let run = u64::from_str_radix(&assignment.run_id, 16).expect("a run id is hexadecimal");
        Self {
            plan,
            assignment,
            target,
            control,
            cluster: Cluster::new(&plan.bootstrap_servers),
            author: Author { run, incarnation: fastrand::u32(..) },
            sending: Mutex::default(),
            load_began_us: OnceLock::new(),
            made: Mutex::default(),
            began: Instant::now(),
            began_at: Timestamp::now(),
        }
    }

    pub fn topic(&self) -> &'a str {
        &self.assignment.topic
    }

    /// The run's own clock, which nobody can set.
    pub fn now_us(&self) -> u64 {
        self.began.elapsed().as_micros() as u64
    }

    pub fn wall_time(&self, micros: u64) -> Timestamp {
        self.began_at + Duration::from_micros(micros)
    }

    /// From the first record's due time.
    pub fn since_load_began(&self, micros: u64) -> Duration {
        Duration::from_micros(micros.saturating_sub(self.load_began_us.get().copied().unwrap_or(micros)))
    }

    fn time_left(&self) -> Duration {
        self.plan.timeout.saturating_sub(self.began.elapsed())
    }

    /// `Err` once the run was stopped or has passed its timeout. `doing` completes "while ...".
    pub fn go_on(&self, doing: &str) -> Result<(), Cause> {
        match self.control.stopped() {
            Some(cause) => Err(cause.clone()),
            None if self.time_left().is_zero() => {
                let message = format!("the timeout of {} passed while {doing}", Span(self.plan.timeout));
                Err(Reason::DeadlineExceeded.because(self.explain(message)))
            }
            None => Ok(()),
        }
    }

    /// Adds where the cluster is, and what its clients last met.
    pub fn explain(&self, message: String) -> String {
        let trouble = self.cluster.latest_trouble().map(|trouble| format!("; last error: {trouble}"));
        format!("{message} (Kafka at {}{})", self.plan.bootstrap_servers, trouble.unwrap_or_default())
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
            if matches!(error.kind, ErrorKind::Denied | ErrorKind::Rejected) || patience.left() <= pause {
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
