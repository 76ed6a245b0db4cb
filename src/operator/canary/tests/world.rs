//! One canary in a make-believe cluster, which stores what a reconcile writes.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::Deployment;
use serde_json::{Value, json};

use crate::{
    api::{CanaryState, CanaryStatus},
    operator::{
        canary::{
            deployment, desired, events, health,
            observed::{Observed, ObservedPod},
            status,
        },
        decide::tests::world::settings,
        settings::Settings,
    },
};

pub struct World {
    pub observed: Observed,
    pub settings: Settings,
    pub now: Timestamp,
    /// The reasons of the Events of the latest reconcile.
    pub events: Vec<String>,
    pods_made: usize,
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

pub fn healthy() -> CanaryState {
    CanaryState { topic: Some("t".into()), brokers: vec![1, 2, 3], has_started: true, ..CanaryState::default() }
}

impl World {
    pub fn new(spec: &str) -> Self {
        let metadata = json!({"name": "prod", "namespace": "n", "uid": "u", "generation": 1});
        let canary = serde_json::from_value(json!({"metadata": metadata, "spec": yaml(spec)})).unwrap();
        let strimzi = Ok(Default::default());
        let observed = Observed { canary, strimzi, deployment: None, pods: Vec::new(), silence: Duration::ZERO };
        Self { observed, settings: settings(), now: Timestamp::UNIX_EPOCH, events: Vec::new(), pods_made: 0 }
    }

    pub fn running() -> Self {
        let mut world = Self::new("cluster: {bootstrapServers: kafka}");
        world.start();
        world
    }

    /// From the Deployment's creation to a healthy status.
    pub fn start(&mut self) {
        self.reconcile();
        self.add_pod();
        self.report(healthy());
        assert_eq!(self.summary(), "Healthy Ready=True Available=True");
    }

    /// Returns the number of writes.
    pub fn reconcile(&mut self) -> usize {
        self.now += Duration::from_secs(3);
        let observed = &mut self.observed;
        let desired = desired::decide(observed, &self.settings);
        let mut writes = 0;
        if let Some(mut written) = desired::write(observed, &desired) {
            if observed.deployment.as_ref().is_none_or(|stored| stored.spec != written.spec) {
                *written.metadata.generation.get_or_insert(0) += 1;
            }
            observed.deployment = Some(written);
            writes += 1;
        }
        let status = status::decide(observed, &desired, &self.settings, self.now);
        let events = events::of_change(&observed.canary, &status, health::reported_state(observed));
        self.events = events.into_iter().map(|event| event.reason).collect();
        writes += usize::from(status != observed.canary.status);
        observed.canary.status = status;
        writes
    }

    pub fn edit(&mut self, spec: &str) {
        self.observed.canary.spec = yaml(spec);
        *self.observed.canary.metadata.generation.as_mut().unwrap() += 1;
        self.reconcile();
    }

    /// A running pod of the Deployment as it is now, which has logged nothing yet.
    pub fn add_pod(&mut self) {
        self.pods_made += 1;
        let mut metadata = json!(self.deployment().spec.as_ref().unwrap().template.metadata);
        metadata["name"] = json!(format!("pod-{}", self.pods_made));
        metadata["creationTimestamp"] = json!(self.now);
        let replica_set = format!("{}-abc", deployment::name(&self.observed.canary));
        metadata["ownerReferences"] = json!([{"kind": "ReplicaSet", "name": replica_set}]);
        let pod = serde_json::from_value(json!({"metadata": metadata})).unwrap();
        self.observed.pods.push(ObservedPod { pod, state: Ok(None), state_before_restart: None });
        self.set_container("{ready: true, state: {running: {startedAt: '1970-01-01T00:00:00Z'}}}");
    }

    pub fn set_container(&mut self, status: &str) {
        let mut status = yaml(status);
        status["name"] = json!("runner");
        self.pod().pod.status = serde_json::from_value(json!({"containerStatuses": [status]})).unwrap();
    }

    pub fn report(&mut self, state: CanaryState) {
        self.pod().state = Ok(Some(state));
        self.reconcile();
    }

    pub fn pod(&mut self) -> &mut ObservedPod {
        self.observed.pods.last_mut().unwrap()
    }

    pub fn deployment(&mut self) -> &mut Deployment {
        self.observed.deployment.as_mut().unwrap()
    }

    pub fn replicas(&mut self) -> i32 {
        self.deployment().spec.as_ref().unwrap().replicas.unwrap()
    }

    pub fn status(&self) -> &CanaryStatus {
        &self.observed.canary.status
    }

    pub fn message(&self) -> &str {
        self.status().message.as_deref().unwrap()
    }

    /// The reason and the conditions.
    pub fn summary(&self) -> String {
        let conditions = self.status().conditions.iter().map(|it| format!(" {}={}", it.type_, it.status));
        self.status().reason.clone().into_iter().chain(conditions).collect()
    }
}
