//! The writes in the brokers' namespace. Each is idempotent.

use std::time::Duration;

use k8s_openapi::{
    api::{
        batch::v1::Job,
        coordination::v1::Lease,
        core::v1::{EphemeralContainer, Pod},
        policy::v1::Eviction,
    },
    apimachinery::pkg::apis::meta::v1::{self as meta, DeleteOptions},
};
use kube::{
    Api, Client,
    api::{AttachParams, DeleteParams, ListParams, ObjectMeta, Patch, PatchParams, PostParams, Preconditions},
};
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::{agent_calls, lease};
use crate::{api::text, disruption::Obstacle, operator::resources::metadata::DISRUPTION_LABEL};

/// Has Strimzi roll a pod at its next reconciliation.
pub const ROLL_ANNOTATION: &str = "strimzi.io/manual-rolling-update";
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub enum BrokerWrite {
    /// Creates the Lease, or replaces the version that it names.
    AcquireLease(Box<Lease>),
    /// Deletes the Lease, if it is still at this version.
    ReleaseLease {
        version: Option<String>,
    },
    CreateJob(Box<Job>),
    /// Deletes the run's Jobs. A Job that holds a broker frozen resumes the broker as it stops.
    DeleteJobs {
        run_id: String,
    },
    /// Deletes one of those Jobs.
    DeleteJob {
        name: String,
    },
    /// Runs `signal.sh` with these arguments.
    Exec {
        pod: String,
        container: String,
        arguments: Vec<String>,
    },
    /// Adds a network agent to a pod.
    AddAgent {
        pod: String,
        uid: String,
        container: Box<EphemeralContainer>,
    },
    CommandAgent {
        pod: String,
        container: String,
        command: &'static str,
    },
    Evict {
        pod: String,
        uid: String,
    },
    /// Removes the [`ROLL_ANNOTATION`] that our eviction caused.
    WithdrawRoll {
        pod: String,
        uid: String,
    },
}

impl BrokerWrite {
    /// An error says why the write was not made, or may not have been.
    pub async fn apply(&self, client: &Client, namespace: &str) -> Result<(), Obstacle> {
        let result = tokio::time::timeout(TIMEOUT, self.write(client, namespace)).await;
        result.unwrap_or_else(|_| Err(Obstacle::Temporary("the API server did not respond in time".into())))
    }

    async fn write(&self, client: &Client, namespace: &str) -> Result<(), Obstacle> {
        let leases = Api::<Lease>::namespaced(client.clone(), namespace);
        let jobs = Api::<Job>::namespaced(client.clone(), namespace);
        let pods = Api::<Pod>::namespaced(client.clone(), namespace);
        let post = PostParams::default();
        match self {
            Self::AcquireLease(lease) if lease.metadata.resource_version.is_some() => {
                leases.replace(lease::NAME, &post, lease).await.map(drop).map_err(obstacle)
            }
            Self::AcquireLease(lease) => leases.create(&post, lease).await.map(drop).map_err(obstacle),
            Self::ReleaseLease { version } => {
                let unchanged = Preconditions { resource_version: version.clone(), uid: None };
                unless_done_before(leases.delete(lease::NAME, &DeleteParams::default().preconditions(unchanged)).await)
            }
            Self::CreateJob(job) => unless_done_before(jobs.create(&post, job).await),
            Self::DeleteJobs { run_id } => {
                let of_run = ListParams::default().labels(&format!("{DISRUPTION_LABEL}={run_id}"));
                unless_done_before(jobs.delete_collection(&DeleteParams::background(), &of_run).await)
            }
            Self::DeleteJob { name } => {
                // The Role allows only the deletion of a collection.
                let named = ListParams::default().fields(&format!("metadata.name={name}"));
                unless_done_before(jobs.delete_collection(&DeleteParams::background(), &named).await)
            }
            Self::Exec { pod, container, arguments } => exec(&pods, pod, container, arguments).await,
            Self::AddAgent { pod, uid, container } => {
                let patch = json!({"metadata": {"uid": uid}, "spec": {"ephemeralContainers": [container]}});
                let result =
                    pods.patch_ephemeral_containers(pod, &PatchParams::default(), &Patch::Strategic(patch)).await;
                result.map(drop).map_err(|error| match obstacle(error) {
                    Obstacle::Permanent(why) if why.contains("PodSecurity") => Obstacle::Permanent(format!(
                        "the network agent needs Pod Security level privileged in namespace {namespace}: {why}"
                    )),
                    obstacle => obstacle,
                })
            }
            Self::CommandAgent { pod, container, command } => {
                let result = agent_calls::command(&pods, pod, container, command).await;
                result
                    .map_err(|error| Obstacle::Temporary(format!("cannot attach to {container} in pod {pod}: {error}")))
            }
            Self::WithdrawRoll { pod, uid } => {
                let patch = Patch::Merge(json!({"metadata": {"uid": uid, "annotations": {ROLL_ANNOTATION: null}}}));
                unless_done_before(pods.patch(pod, &PatchParams::default(), &patch).await)
            }
            Self::Evict { pod, uid } => {
                let eviction = eviction(pod, uid);
                unless_done_before(
                    pods.create_subresource::<_, serde_json::Value>("eviction", pod, &post, &eviction).await,
                )
            }
        }
    }
}

/// The uid keeps a replacement pod from being evicted.
fn eviction(pod: &str, uid: &str) -> Eviction {
    let same_pod = meta::Preconditions { uid: Some(uid.to_owned()), resource_version: None };
    Eviction {
        metadata: ObjectMeta { name: Some(pod.to_owned()), ..ObjectMeta::default() },
        delete_options: Some(DeleteOptions { preconditions: Some(same_pod), ..DeleteOptions::default() }),
    }
}

/// A missing object, or a conflict, means that an earlier attempt succeeded.
fn unless_done_before<T>(result: kube::Result<T>) -> Result<(), Obstacle> {
    match result {
        Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
        result => result.map(drop).map_err(obstacle),
    }
}

pub(super) fn obstacle(error: kube::Error) -> Obstacle {
    match error {
        kube::Error::Api(status) if matches!(status.code, 400 | 403 | 422) => Obstacle::Permanent(status.message),
        kube::Error::Api(status) => Obstacle::Temporary(status.message),
        error => Obstacle::Temporary(error.to_string()),
    }
}

async fn exec(pods: &Api<Pod>, pod: &str, container: &str, arguments: &[String]) -> Result<(), Obstacle> {
    let command = ["sh", "-c", include_str!("signal.sh"), "-"].into_iter().chain(arguments.iter().map(String::as_str));
    let params = AttachParams::default().container(container).stderr(false);
    let mut process = pods.exec(pod, command, &params).await.map_err(obstacle)?;
    let status = process.take_status().expect("the status is taken only here");
    let mut output = String::new();
    _ = process.stdout().expect("stdout is attached by default").take(1_000).read_to_string(&mut output).await;
    let status = status.await.unwrap_or_default();
    if status.status.as_deref() == Some("Success") {
        return Ok(());
    }

    // The script prints a message when it gives up. Without one, the kill may have ended the whole container.
    let in_pod = |message: &str| format!("in pod {pod}, {}", text::line(message, 300));
    if output.is_empty() {
        Err(Obstacle::Temporary(in_pod(&status.message.unwrap_or_default())))
    } else {
        Err(Obstacle::Permanent(in_pod(&output)))
    }
}
