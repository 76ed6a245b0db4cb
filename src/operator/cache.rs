//! A small cache of all tests. It tells the timers which tests are due, the queue which runs are ahead, and `/metrics`
//! each test's results. Decisions about a test's own run never rest on it.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, OnceLock},
    time::{Duration, Instant},
};

use futures::FutureExt;
use jiff::Timestamp;
use kube::{Resource, ResourceExt, api::ObjectMeta, runtime::reflector::Store};
use serde::Deserialize;
use serde_with::{DefaultOnError, serde_as};

use super::{run_state::RunState, test_object::TestName};
use crate::api::{KafkaTest, Latencies, QueueEntry, Records, Run, ScheduleStatus, Throughput, Verdict};

/// An admission that the cache does not show after this long was never written.
const MAX_CACHE_LAG: Duration = Duration::from_secs(60);

/// The cached part of a test. It decodes from any object, because one object that did not would stop the whole watch.
#[serde_as]
#[derive(Clone, Debug, Resource, Deserialize)]
#[resource(inherit = KafkaTest)]
pub struct CachedTest {
    pub metadata: ObjectMeta,
    #[serde(default)]
    #[serde_as(deserialize_as = "DefaultOnError")]
    spec: CachedSpec,
    #[serde(default)]
    #[serde_as(deserialize_as = "DefaultOnError")]
    pub status: CachedStatus,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct CachedSpec {
    suspend: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CachedStatus {
    observed_generation: Option<i64>,
    #[serde(rename = "agenda")]
    pub scheduling: ScheduleStatus,
    run: Option<CachedRun>,
    pub verdict: Option<Verdict>,
    pub records: Option<Records>,
    pub throughput: Option<Throughput>,
    pub latency: Option<Latencies>,
    pub last_passed_at: Option<Timestamp>,
    pub consecutive_failures: u32,
    pub consecutive_inconclusive: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Run")]
struct CachedRun {
    number: u32,
    state: RunState,
    queue_entry: Option<QueueEntry>,
    created_at: Option<Timestamp>,
}

impl From<Run> for CachedRun {
    fn from(run: Run) -> Self {
        Self { number: run.number, state: RunState::of(&run), queue_entry: run.queue_entry, created_at: run.created_at }
    }
}

impl CachedTest {
    pub fn name(&self) -> TestName {
        TestName { namespace: self.namespace().unwrap_or_default(), name: self.name_any() }
    }

    /// Whether there is nothing to do until the test is edited or its schedule is due.
    pub fn is_at_rest(&self) -> bool {
        let CachedStatus { observed_generation, scheduling, run, .. } = &self.status;
        *observed_generation == self.metadata.generation
            && run.as_ref().is_none_or(|run| run.state == RunState::Settled)
            && (scheduling.due.is_none() || self.spec.suspend)
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        self.is_at_rest() && self.status.scheduling.next_run_at.is_some_and(|next| next <= now)
    }

    pub fn queued_run(&self) -> Option<QueuedRun> {
        QueuedRun::of_cached(self.name(), self.status.run.clone()?)
    }
}

/// A run that holds a turn on its cluster, or waits for one.
#[derive(Clone, Debug, PartialEq)]
pub struct QueuedRun {
    pub test: TestName,
    pub entry: QueueEntry,
    pub created_at: Option<Timestamp>,
    pub admitted: bool,
}

impl QueuedRun {
    pub fn of(test: TestName, run: &Run) -> Option<Self> {
        Self::of_cached(test, run.clone().into())
    }

    fn of_cached(test: TestName, run: CachedRun) -> Option<Self> {
        if !run.state.is_in_progress() {
            return None;
        }
        Some(Self { test, entry: run.queue_entry?, created_at: run.created_at, admitted: run.state.holds_turn() })
    }
}

struct Admission {
    run: QueuedRun,
    test_uid: Option<String>,
    run_number: u32,
    at: Instant,
}

impl Admission {
    fn is_awaited(&self, tests: &[Arc<CachedTest>]) -> bool {
        let Some(test) = tests.iter().find(|test| test.metadata.uid == self.test_uid) else { return false };
        let is_cached = test.status.run.as_ref().is_some_and(|run| {
            run.number > self.run_number || (run.number == self.run_number && run.state != RunState::Queued)
        });
        !is_cached && self.at.elapsed() < MAX_CACHE_LAG
    }
}

#[derive(Default)]
pub struct TestCache {
    stores: OnceLock<Vec<Store<CachedTest>>>,
    /// Admissions that the cache may not show yet. Without these, two runs could take the last turn.
    admissions: Mutex<BTreeMap<TestName, Admission>>,
}

impl TestCache {
    pub fn watch(&self, stores: Vec<Store<CachedTest>>) {
        _ = self.stores.set(stores);
    }

    /// False while a watch has begun and not yet listed its tests.
    pub fn is_ready(&self) -> bool {
        self.stores.get().into_iter().flatten().all(|store| store.wait_until_ready().now_or_never().is_some())
    }

    pub fn is_listed(&self) -> bool {
        self.stores.get().is_some() && self.is_ready()
    }

    pub fn all(&self) -> Vec<Arc<CachedTest>> {
        self.stores.get().into_iter().flatten().flat_map(Store::state).collect()
    }

    pub fn names(&self, wanted: impl Fn(&CachedTest) -> bool) -> Vec<TestName> {
        self.all().iter().filter(|test| wanted(test)).map(|test| test.name()).collect()
    }

    /// The runs that hold or await a turn, on any cluster.
    pub fn queue(&self) -> Vec<QueuedRun> {
        let tests = self.all();
        let mut admissions = self.admissions.lock().unwrap();
        admissions.retain(|_, admission| admission.is_awaited(&tests));
        let cached =
            tests.iter().filter_map(|test| test.queued_run()).filter(|run| !admissions.contains_key(&run.test));
        cached.chain(admissions.values().map(|admission| admission.run.clone())).collect()
    }

    pub fn note_admission(&self, test: TestName, test_uid: Option<String>, run: &Run) {
        if let Some(queued) = QueuedRun::of(test.clone(), run) {
            let admission = Admission { run: queued, test_uid, run_number: run.number, at: Instant::now() };
            self.admissions.lock().unwrap().insert(test, admission);
        }
    }
}
