//! A KafkaCanary in a test's namespace.

use k8s_openapi::api::{core::v1::Pod, events::v1::Event};
use kafkatest::api::CanaryStatus;
use kube::api::DynamicObject;
use serde_json::{Value, json};

use super::{
    eventually, manifest,
    space::{Space, block_on},
};

/// From the YAML of its spec. Unless that names a cluster, it watches the shared one.
pub fn canary_manifest(name: &str, spec: &str) -> Value {
    let mut resource = manifest(name, spec);
    resource["kind"] = json!("KafkaCanary");
    resource
}

pub struct CanaryResource<'a> {
    space: &'a Space,
    name: &'a str,
}

impl<'a> CanaryResource<'a> {
    /// Creates or edits a canary.
    pub fn apply(space: &'a Space, name: &'a str, spec: &str) -> Self {
        space.kubectl_apply(&canary_manifest(name, spec)).unwrap();
        Self { space, name }
    }

    pub fn object(&self) -> DynamicObject {
        block_on(self.space.canaries().get(self.name)).unwrap()
    }

    /// Waits for a status of the latest edit.
    #[track_caller]
    pub fn wait(&self, what: &str, holds: impl Fn(&CanaryStatus) -> bool) -> CanaryStatus {
        eventually(what, || {
            let object = self.object();
            let status: CanaryStatus = serde_json::from_value(object.data["status"].clone()).unwrap();
            (Some(status.observed_generation) == object.metadata.generation && holds(&status)).then_some(status)
        })
    }

    #[track_caller]
    pub fn shows(&self, reason: &str) -> CanaryStatus {
        self.wait(reason, |status| status.reason.as_deref() == Some(reason))
    }

    pub fn pods(&self) -> Vec<Pod> {
        self.space.list(&format!("kafkatest.dev/canary={}", self.name))
    }

    /// The Events with this reason.
    pub fn events(&self, reason: &str) -> Vec<Event> {
        let is_about_it = |event: &Event| event.regarding.as_ref().and_then(|it| it.name.as_deref()) == Some(self.name);
        let mut events = self.space.list::<Event>("");
        events.retain(|event| is_about_it(event) && event.reason.as_deref() == Some(reason));
        events
    }
}
