//! What the operator holds in memory about canaries. After a restart it needs none of it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use kube::{Resource, api::ObjectMeta, runtime::reflector::Store};
use serde::Deserialize;
use serde_with::{DefaultOnError, serde_as};

use crate::api::KafkaCanary;

/// The cached part of a canary. It decodes from any object, because one object that did not would stop the whole watch.
#[serde_as]
#[derive(Clone, Debug, Resource, Deserialize)]
#[resource(inherit = KafkaCanary)]
pub struct CachedCanary {
    pub metadata: ObjectMeta,
    #[serde(default)]
    #[serde_as(deserialize_as = "DefaultOnError")]
    pub status: CachedStatus,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CachedStatus {
    pub unacknowledged_violations: u32,
}

#[derive(Default)]
pub struct CanaryCache {
    stores: Mutex<Vec<Store<CachedCanary>>>,
    /// By a canary's uid, since when its running pod has given no state. In the status, this time would cost a steady
    /// canary two writes whenever the kubelet rotates the log.
    silent_since: Mutex<HashMap<String, Instant>>,
}

impl CanaryCache {
    pub(super) fn watch(&self, store: Store<CachedCanary>) {
        self.stores.lock().unwrap().push(store);
    }

    pub fn all(&self) -> Vec<Arc<CachedCanary>> {
        self.stores.lock().unwrap().iter().flat_map(Store::state).collect()
    }

    /// Notes whether a canary is silent now, and returns for how long it has been.
    pub(super) fn note_silence(&self, uid: &str, is_silent: bool) -> Duration {
        let mut silent_since = self.silent_since.lock().unwrap();
        if !is_silent {
            silent_since.remove(uid);
            return Duration::ZERO;
        }
        let canaries = self.all();
        silent_since.retain(|uid, _| canaries.iter().any(|canary| canary.metadata.uid.as_ref() == Some(uid)));
        silent_since.entry(uid.to_owned()).or_insert_with(Instant::now).elapsed()
    }
}
