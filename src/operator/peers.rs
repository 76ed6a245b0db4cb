//! The cache of tests, which tells the timers what is due, the queue who is ahead, and `/metrics` how things stand.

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

use super::TestName;
use crate::api::{KafkaTest, Latencies, QueueEntry, Records, Run, ScheduleStatus, Throughput, Verdict};

/// A turn that the cache has not shown after this long was never recorded.
const CACHE_LAG: Duration = Duration::from_secs(60);

/// All that is cached of a test. It decodes whatever the test holds, since one object that did not would stop the
/// whole watch.
#[serde_as]
#[derive(Clone, Debug, Resource, Deserialize)]
#[resource(inherit = KafkaTest)]
pub struct Glimpse {
    pub metadata: ObjectMeta,
    #[serde(default)]
    #[serde_as(deserialize_as = "DefaultOnError")]
    spec: SpecGlimpse,
    #[serde(default)]
    #[serde_as(deserialize_as = "DefaultOnError")]
    pub status: StatusGlimpse,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct SpecGlimpse {
    suspend: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct StatusGlimpse {
    observed_generation: Option<i64>,
    pub agenda: ScheduleStatus,
    run: Option<RunGlimpse>,
    pub verdict: Option<Verdict>,
    pub records: Option<Records>,
    pub throughput: Option<Throughput>,
    pub latency: Option<Latencies>,
    pub last_passed_at: Option<Timestamp>,
    pub consecutive_failures: u32,
    pub consecutive_inconclusive: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct RunGlimpse {
    number: u32,
    seat: Option<QueueEntry>,
    created_at: Option<Timestamp>,
    admitted_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
    settled: bool,
}

impl Glimpse {
    pub fn name(&self) -> TestName {
        TestName { namespace: self.namespace().unwrap_or_default(), name: self.name_any() }
    }

    /// Whether there is nothing to do until it is edited or its time comes.
    pub fn is_at_rest(&self) -> bool {
        let StatusGlimpse { observed_generation, agenda, run, .. } = &self.status;
        *observed_generation == self.metadata.generation
            && run.as_ref().is_none_or(|run| run.settled)
            && (agenda.due.is_none() || self.spec.suspend)
    }

    pub fn is_time(&self, now: Timestamp) -> bool {
        self.is_at_rest() && self.status.agenda.next_run_at.is_some_and(|next| next <= now)
    }

    pub fn peer(&self) -> Option<Peer> {
        let run = self.status.run.as_ref().filter(|run| run.finished_at.is_none())?;
        Some(Peer {
            test: self.name(),
            seat: run.seat.clone()?,
            created_at: run.created_at,
            admitted: run.admitted_at.is_some(),
        })
    }
}

/// A run that holds a turn on its cluster, or waits for one.
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub test: TestName,
    pub seat: QueueEntry,
    pub created_at: Option<Timestamp>,
    pub admitted: bool,
}

impl Peer {
    pub fn of(test: TestName, run: &Run) -> Option<Self> {
        Some(Self { test, seat: run.seat.clone()?, created_at: run.created_at, admitted: run.admitted_at.is_some() })
    }
}

struct Admission {
    peer: Peer,
    uid: Option<String>,
    number: u32,
    at: Instant,
}

#[derive(Default)]
pub struct Tests {
    stores: OnceLock<Vec<Store<Glimpse>>>,
    /// Turns given that the cache may not show yet. Without these, two runs could take the last one.
    admissions: Mutex<BTreeMap<TestName, Admission>>,
}

impl Tests {
    pub fn watch(&self, stores: Vec<Store<Glimpse>>) {
        _ = self.stores.set(stores);
    }

    /// False while a watch has begun and not yet listed its tests.
    pub fn is_ready(&self) -> bool {
        self.stores.get().into_iter().flatten().all(|store| store.wait_until_ready().now_or_never().is_some())
    }

    pub fn is_listed(&self) -> bool {
        self.stores.get().is_some() && self.is_ready()
    }

    pub fn all(&self) -> Vec<Arc<Glimpse>> {
        self.stores.get().into_iter().flatten().flat_map(Store::state).collect()
    }

    pub fn names(&self, wanted: impl Fn(&Glimpse) -> bool) -> Vec<TestName> {
        self.all().iter().filter(|test| wanted(test)).map(|test| test.name()).collect()
    }

    pub fn peers(&self) -> Vec<Peer> {
        let (all, mut admissions) = (self.all(), self.admissions.lock().unwrap());
        admissions.retain(|_, admission| {
            let Some(cached) = all.iter().find(|test| test.metadata.uid == admission.uid) else { return false };
            let shown =
                cached.status.run.as_ref().map(|run| (run.number, run.admitted_at.or(run.finished_at).is_some()));
            shown < Some((admission.number, true)) && admission.at.elapsed() < CACHE_LAG
        });
        let cached = all.iter().filter_map(|test| test.peer()).filter(|peer| !admissions.contains_key(&peer.test));
        cached.chain(admissions.values().map(|admission| admission.peer.clone())).collect()
    }

    pub fn admit(&self, test: TestName, uid: Option<String>, run: &Run) {
        if let Some(peer) = Peer::of(test.clone(), run) {
            self.admissions
                .lock()
                .unwrap()
                .insert(test, Admission { peer, uid, number: run.number, at: Instant::now() });
        }
    }
}
