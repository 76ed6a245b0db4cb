//! Why a Job has no pod. Kubernetes says so only in the Job controller's Events.

use k8s_openapi::api::events::v1::Event;
use kube::{Api, Client, api::ListParams};

/// The Job controller's message on a pod that the API server refused.
#[derive(Clone, Debug, PartialEq)]
pub struct PodRefusal(pub String);

impl PodRefusal {
    /// `job` is a field selector on Events, such as `regarding.uid=UID`.
    pub async fn read(client: &Client, namespace: &str, job: &str) -> kube::Result<Option<Self>> {
        let about_job = ListParams::default().fields(&format!("{job},reason=FailedCreate"));
        let events = Api::<Event>::namespaced(client.clone(), namespace).list(&about_job).await?.items;
        // The first, because each later Event names another pod and would cause another status write.
        Ok(events.into_iter().next().and_then(|event| event.note).map(Self))
    }

    /// Whether the pod's own spec is the cause. A quota that is only used up may have room later.
    pub fn is_permanent(&self) -> bool {
        self.lacks_resources() || self.0.contains("violates PodSecurity")
    }

    /// The message and its fix. `resources_field` is where the user sets this pod's resources.
    pub fn explain(&self, resources_field: &str) -> String {
        if self.lacks_resources() { format!("{}; set that in {resources_field}", self.0) } else { self.0.clone() }
    }

    /// A ResourceQuota on a request or a limit refuses every pod that does not set it.
    fn lacks_resources(&self) -> bool {
        self.0.contains("failed quota") && self.0.contains("must specify")
    }
}
