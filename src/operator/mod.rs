//! The controller, and its two timers: the reaper and the scheduler.
//!
//! A reconcile is [`observe`] (reads), [`decide`] (pure) and [`apply`] (writes). The operator keeps nothing that the
//! API server does not have, so it may be killed between any two calls. It never connects to Kafka.

mod apply;
pub mod archive;
mod decide;
mod disrupt;
mod job;
mod leader;
pub mod metrics;
mod observe;
mod peers;
mod runner;
mod server;
mod watch;

use std::time::{Duration, Instant};

use anyhow::Context as _;
pub use disrupt::Grant;
use jiff::Timestamp;
pub use job::RUN_LABEL;
use kube::{Client, runtime::events::Recorder};
pub use leader::as_leader;
use metrics::Metrics;
pub use server::serve_http;
pub use watch::{Timers, serve};

/// The client has no read timeout of its own.
const RECONCILE_TIMEOUT: Duration = Duration::from_secs(30);

/// What the administrator decides, and no test can.
#[derive(Clone, Debug)]
pub struct Settings {
    pub runner_image: String,
    pub pull_policy: Option<String>,
    pub pull_secrets: Vec<String>,
    /// Patterns with `*` and `?`.
    pub allowed_service_accounts: Vec<String>,
    pub allowed_secrets: Vec<String>,
    /// How long a run waits for Strimzi's resources.
    pub kafka_timeout: Duration,
    pub start_timeout: Duration,
    pub silence_timeout: Duration,
    pub runs_per_cluster: usize,
    pub grants: Vec<Grant>,
}

impl Settings {
    fn grant(&self, name: &str) -> Option<&Grant> {
        self.grants.iter().find(|grant| grant.name == name)
    }
}

/// A KafkaTest's namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestName {
    pub namespace: String,
    pub name: String,
}

/// Who reconciles. Only the reaper ends a run for taking too long, and only the scheduler begins one for its time.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Controller,
    Reaper,
    Scheduler,
}

pub struct Operator {
    client: Client,
    settings: Settings,
    recorder: Recorder,
    metrics: Metrics,
    tests: peers::Tests,
}

impl Operator {
    pub fn new(client: Client, settings: Settings) -> Self {
        Self {
            recorder: Recorder::new(client.clone(), "kafkatest".into()),
            client,
            settings,
            metrics: Metrics::default(),
            tests: peers::Tests::default(),
        }
    }

    /// Takes one step for the test, and returns how soon to take the next even if nothing changes.
    pub async fn reconcile(&self, test: &TestName, now: Timestamp) -> anyhow::Result<Option<Duration>> {
        self.step(test, Role::Controller, now).await
    }

    /// One pass of the reaper: ends the runs of these tests that are stuck at `now`.
    pub async fn sweep(&self, tests: &[TestName], now: Timestamp) {
        self.step_each(tests, Role::Reaper, now).await;
    }

    /// One pass of the scheduler: begins a run of each of these tests whose time has come at `now`.
    pub async fn tick(&self, tests: &[TestName], now: Timestamp) {
        self.step_each(tests, Role::Scheduler, now).await;
    }

    async fn step_each(&self, tests: &[TestName], role: Role, now: Timestamp) {
        for test in tests {
            if let Err(error) = self.step(test, role, now).await {
                tracing::warn!(namespace = test.namespace, test = test.name, "the {role:?} will try again: {error:#}");
            }
        }
    }

    async fn step(&self, test: &TestName, role: Role, now: Timestamp) -> anyhow::Result<Option<Duration>> {
        let began = Instant::now();
        let step = async {
            let Some(mut observed) = observe::observe(&self.client, &self.settings, test, role, now).await? else {
                return Ok(None);
            };
            // Nothing is awaited from here until a turn is noted, so no other step can take the same one.
            let before = observed.test.status.run.clone().unwrap_or_default();
            if before.admitted_at.is_none() || before.settled.is_some() {
                observed.peers = self.tests.peers();
            }
            let mut decision = decide::decide(&observed, &self.settings, role, now);
            let after = decision.status.run.clone().unwrap_or_default();
            // All else is the controller's, and doing it here too would only make them collide.
            if role == Role::Reaper && !decision.reaped || role == Role::Scheduler && after.number == before.number {
                return Ok(None);
            }
            // Only a disruptive run has acts, and it has its turn only once its Lease is written.
            observed.rebuff = self.apply_acts(&decision).await;
            if observed.rebuff.is_some() {
                decision = decide::decide(&observed, &self.settings, role, now);
            }
            let after = decision.status.run.clone().unwrap_or_default();
            if after.admitted_at.is_some() && after.admitted_at != before.admitted_at {
                self.tests.admit(test.clone(), observed.test.metadata.uid.clone(), &after);
            }
            observed.refusal = self.apply_effects(&observed, &decision.effects).await?;
            if observed.refusal.is_some() {
                decision = decide::decide(&observed, &self.settings, role, now);
                self.apply_effects(&observed, &decision.effects).await?;
            }
            self.apply_status(&observed, &decision).await?;
            Ok(decision.wake)
        };
        let result =
            tokio::time::timeout(RECONCILE_TIMEOUT, step).await.context("the API server did not answer").flatten();
        self.metrics.reconciled(result.is_ok(), began.elapsed());
        result
    }
}
