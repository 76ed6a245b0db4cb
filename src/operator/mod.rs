//! The controller and the reaper.
//!
//! A reconcile is [`observe`] (reads), [`decide`] (pure) and [`apply`] (writes). The operator keeps nothing that the
//! API server does not have, so it may be killed between any two calls. It never connects to Kafka.

mod apply;
pub mod archive;
mod decide;
mod job;
pub mod metrics;
mod observe;
mod runner;
mod server;
mod watch;

use std::time::{Duration, Instant};

use anyhow::Context as _;
use jiff::Timestamp;
use kube::{Client, runtime::events::Recorder};
use metrics::Metrics;
pub use watch::serve;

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
    pub start_timeout: Duration,
    pub silence_timeout: Duration,
}

/// A KafkaTest's namespace and name.
#[derive(Clone, Debug, PartialEq)]
pub struct TestName {
    pub namespace: String,
    pub name: String,
}

/// Who reconciles. Only the reaper ends a run for taking too long.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Controller,
    Reaper,
}

pub struct Operator {
    client: Client,
    settings: Settings,
    recorder: Recorder,
    metrics: Metrics,
}

impl Operator {
    pub fn new(client: Client, settings: Settings) -> Self {
        Self {
            recorder: Recorder::new(client.clone(), "kafkatest".into()),
            client,
            settings,
            metrics: Metrics::default(),
        }
    }

    /// Takes one step for the test, and returns how soon to take the next even if nothing changes.
    pub async fn reconcile(&self, test: &TestName, now: Timestamp) -> anyhow::Result<Option<Duration>> {
        self.step(test, Role::Controller, now).await
    }

    /// One pass of the reaper: ends the runs of these tests that are stuck at `now`.
    pub async fn sweep(&self, tests: &[TestName], now: Timestamp) {
        for test in tests {
            if let Err(error) = self.step(test, Role::Reaper, now).await {
                tracing::warn!(namespace = test.namespace, test = test.name, "the reaper will try again: {error:#}");
            }
        }
    }

    async fn step(&self, test: &TestName, role: Role, now: Timestamp) -> anyhow::Result<Option<Duration>> {
        let began = Instant::now();
        let step = async {
            let Some(mut observed) = observe::observe(&self.client, test, role, now).await? else { return Ok(None) };
            let mut decision = decide::decide(&observed, &self.settings, role, now);
            // All else is the controller's, and doing it here too would only make the two collide.
            if role == Role::Reaper && !decision.reaped {
                return Ok(None);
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
