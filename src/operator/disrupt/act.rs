//! The writes in the brokers' namespace. Each does no more if it is made twice.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{
    api::{
        batch::v1::Job,
        coordination::v1::{Lease, LeaseSpec},
        core::v1::Pod,
    },
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{
    Api, Client,
    api::{AttachParams, DeleteParams, ListParams, ObjectMeta, PostParams, Preconditions},
};
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::{Grant, LABEL, LEASE};
use crate::api::text;

const LEASE_SECONDS: i32 = 60;
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    /// Takes or renews the Lease, if it is still at this version.
    Hold {
        holder: String,
        version: Option<String>,
        now: Timestamp,
    },
    Launch(Box<Job>),
    /// The arguments of `signal.sh`.
    Exec {
        pod: String,
        container: String,
        arguments: Vec<String>,
    },
    Evict {
        pod: String,
        uid: String,
    },
    /// Removes the Jobs of the run with this id. One that holds a broker frozen lets go.
    Dismiss(String),
    Yield {
        version: Option<String>,
    },
}

/// Why an act was not carried out, or may not have been.
#[derive(Clone, Debug, PartialEq)]
pub struct Rebuff {
    pub words: String,
    pub is_final: bool,
}

pub(super) fn words(error: kube::Error) -> String {
    if let kube::Error::Api(status) = error { status.message } else { error.to_string() }
}

impl From<kube::Error> for Rebuff {
    fn from(error: kube::Error) -> Self {
        let is_final = matches!(&error, kube::Error::Api(status) if matches!(status.code, 400 | 403 | 422));
        Self { words: words(error), is_final }
    }
}

impl Act {
    pub async fn apply(&self, client: &Client, grant: &Grant) -> Result<(), Rebuff> {
        let late = Rebuff { words: "the API server did not answer".into(), is_final: false };
        tokio::time::timeout(TIMEOUT, self.write(client, grant)).await.unwrap_or(Err(late))
    }

    async fn write(&self, client: &Client, grant: &Grant) -> Result<(), Rebuff> {
        let leases = Api::<Lease>::namespaced(client.clone(), &grant.namespace);
        let jobs = Api::<Job>::namespaced(client.clone(), &grant.namespace);
        let (pods, post) = (Api::<Pod>::namespaced(client.clone(), &grant.namespace), PostParams::default());
        let written = match self {
            Self::Hold { holder, version, now } => {
                let metadata =
                    ObjectMeta { name: Some(LEASE.into()), resource_version: version.clone(), ..ObjectMeta::default() };
                let spec = LeaseSpec {
                    holder_identity: Some(holder.clone()),
                    lease_duration_seconds: Some(LEASE_SECONDS),
                    renew_time: Some(MicroTime(*now)),
                    ..LeaseSpec::default()
                };
                let lease = Lease { metadata, spec: Some(spec) };
                let held = if version.is_some() {
                    leases.replace(LEASE, &post, &lease).await
                } else {
                    leases.create(&post, &lease).await
                };
                return Ok(held.map(drop)?);
            }
            Self::Exec { pod, container, arguments } => return exec(&pods, pod, container, arguments).await,
            Self::Launch(job) => jobs.create(&post, job).await.map(drop),
            Self::Evict { pod, uid } => {
                let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}, "deleteOptions": {"preconditions": {"uid": uid}}});
                pods.create_subresource::<_, serde_json::Value>("eviction", pod, &post, &eviction).await.map(drop)
            }
            Self::Dismiss(run) => jobs
                .delete_collection(
                    &DeleteParams::background(),
                    &ListParams::default().labels(&format!("{LABEL}={run}")),
                )
                .await
                .map(drop),
            Self::Yield { version } => {
                let unchanged = DeleteParams::default()
                    .preconditions(Preconditions { resource_version: version.clone(), uid: None });
                leases.delete(LEASE, &unchanged).await.map(drop)
            }
        };
        match written {
            // It was done before.
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
            written => Ok(written?),
        }
    }
}

async fn exec(pods: &Api<Pod>, pod: &str, container: &str, arguments: &[String]) -> Result<(), Rebuff> {
    let command = ["sh", "-c", include_str!("signal.sh"), "-"].into_iter().chain(arguments.iter().map(String::as_str));
    let mut process = pods.exec(pod, command, &AttachParams::default().container(container).stderr(false)).await?;
    let (mut said, status) = (String::new(), process.take_status().expect("it has not been taken"));
    _ = process.stdout().expect("it was asked for").take(1_000).read_to_string(&mut said).await;
    match status.await {
        Some(status) if status.status.as_deref() == Some("Success") => Ok(()),
        status => {
            // A kill can take the whole container, and this process with it, before that has said anything.
            let (is_final, message) = (!said.is_empty(), status.and_then(|it| it.message).unwrap_or_default());
            Err(Rebuff {
                words: format!("in pod {pod}, {}", text::line(if is_final { &said } else { &message }, 300)),
                is_final,
            })
        }
    }
}
