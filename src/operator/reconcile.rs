//! One reconcile of one test: observe, decide, apply.
//!
//! Some writes can be rejected for a reason that belongs in the status, such as a quota. The rejection is then added to
//! the observations and the decision is made again, so `decide` runs up to three times. The status is written last.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use kube::{Client, runtime::events::Recorder};

use super::{
    apply,
    cache::TestCache,
    canary::CanaryCache,
    decide::{Decision, decide},
    error::ReconcileError,
    events,
    metrics::Metrics,
    observe::{Role, observe},
    run_state::RunState,
    settings::Settings,
    test_object::{Test, TestName},
};

/// The client has no read timeout of its own.
const RECONCILE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Operator {
    pub(super) client: Client,
    pub(super) metrics: Metrics,
    pub(super) tests: TestCache,
    pub(super) canaries: CanaryCache,
    pub(super) settings: Settings,
    pub(super) recorder: Recorder,
}

impl Operator {
    pub fn new(client: Client, settings: Settings) -> Self {
        Self {
            recorder: Recorder::new(client.clone(), "kafkatest".into()),
            client,
            settings,
            metrics: Metrics::default(),
            tests: TestCache::default(),
            canaries: CanaryCache::default(),
        }
    }

    /// One pass of the reaper: ends the runs of these tests that are stuck at `now`.
    pub async fn reap(&self, tests: &[TestName], now: Timestamp) {
        self.reconcile_each(tests, Role::Reaper, now).await;
    }

    /// One pass of the scheduler: begins a run of each of these tests that is due at `now`.
    pub async fn schedule(&self, tests: &[TestName], now: Timestamp) {
        self.reconcile_each(tests, Role::Scheduler, now).await;
    }

    async fn reconcile_each(&self, tests: &[TestName], role: Role, now: Timestamp) {
        for test in tests {
            if let Err(error) = self.reconcile(test, role, now).await {
                tracing::warn!(namespace = test.namespace, test = test.name, "the {role:?} will try again: {error}");
            }
        }
    }

    /// Returns how soon to reconcile again even if nothing changes.
    pub(super) async fn reconcile(
        &self,
        test: &TestName,
        role: Role,
        now: Timestamp,
    ) -> Result<Option<Duration>, ReconcileError> {
        self.timed(Box::pin(self.observe_decide_apply(test, role, now))).await
    }

    /// Gives a reconcile its timeout, and counts it in the metrics.
    pub(super) async fn timed<T>(&self, reconcile: impl Future<Output = kube::Result<T>>) -> Result<T, ReconcileError> {
        let began = Instant::now();
        let result = match tokio::time::timeout(RECONCILE_TIMEOUT, reconcile).await {
            Ok(result) => result.map_err(ReconcileError::Api),
            Err(_) => Err(ReconcileError::Timeout),
        };
        self.metrics.reconciled(&result, began.elapsed());
        result
    }

    async fn observe_decide_apply(
        &self,
        name: &TestName,
        role: Role,
        now: Timestamp,
    ) -> kube::Result<Option<Duration>> {
        let Self { client, settings, .. } = self;
        let Some(mut observed) = observe(client, settings, name, role, now).await? else { return Ok(None) };

        // No other reconcile can take the same turn, because nothing is awaited between reading the queue and noting the
        // admission. The exception is a run with disruptions, which its Lease keeps apart from others.
        let before = observed.test.status.run.clone().unwrap_or_default();
        if RunState::of(&before).may_admit() {
            observed.queue = self.tests.queue();
        }
        let mut decision = decide(&observed, settings, role, now);

        // The timers leave all other work to the controller, or they would only conflict with it.
        let has_work = match role {
            Role::Controller => true,
            Role::Reaper => decision.reaped,
            Role::Scheduler => decision.status.run.as_ref().is_some_and(|run| run.number != before.number),
        };
        if !has_work {
            return Ok(None);
        }

        // Writes in the brokers' namespace come first: a run with disruptions is admitted only once it holds the Lease.
        observed.failed_broker_write = apply::broker_writes(client, settings, &decision).await.err();
        if observed.failed_broker_write.is_some() {
            decision = decide(&observed, settings, role, now);
        }
        if let Some(run) = &decision.status.run
            && run.admitted_at.is_some()
            && run.admitted_at != before.admitted_at
        {
            self.tests.note_admission(name.clone(), observed.test.metadata.uid.clone(), run);
        }

        observed.rejection = apply::effects(client, &name.namespace, &decision.effects).await?;
        if observed.rejection.is_some() {
            decision = decide(&observed, settings, role, now);
            apply::effects(client, &name.namespace, &decision.effects).await?;
        }

        if decision.status != observed.test.status {
            apply::status(client, &observed.test, &decision.status).await?;
            self.announce(&observed.test, &decision).await;
        }
        Ok(decision.requeue_after)
    }

    /// Updates the metrics, and publishes an Event, for a status that has been written.
    async fn announce(&self, test: &Test, decision: &Decision) {
        if let Some(ended) = decision.status.history.first()
            && Some(ended) != test.status.history.first()
        {
            self.metrics.finished(ended.verdict, decision.reaped.then_some(ended.reason));
        }
        events::publish(&self.recorder, test, &decision.status).await;
    }
}
