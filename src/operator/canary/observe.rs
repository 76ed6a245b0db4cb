//! Reads a canary, its Deployment, its pods and their logs from the API server.

use std::time::Duration;

use futures::{AsyncReadExt, future::join_all};
use jiff::Timestamp;
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Pod};
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, LogParams},
};

use super::{
    deployment,
    observed::{Canary, Observed, ObservedPod},
};
use crate::{
    api::{
        CanaryState, StrimziSpec,
        events::{self, Body},
    },
    operator::{
        error::api_message,
        observe::read_strimzi,
        pod_status::{self, ContainerState},
        resources::pod::CONTAINER,
    },
};

/// Evicted pods stay until Kubernetes collects them, so there may be many.
const MAX_PODS: usize = 3;
/// An event is at most about 10 lines.
const TAIL_LINES: i64 = 100;
/// A canary logs its state once a minute. The kubelet applies this limit, so no two clocks are compared.
const MAX_STATE_AGE_SECONDS: i64 = 90;
const LOG_TIMEOUT: Duration = Duration::from_secs(5);
/// For how long one reconcile follows the log of a pod that is stopping.
const FOLLOW_TIME: Duration = Duration::from_secs(3);

/// `None` if the canary is deleted or being deleted. Its Deployment is then garbage collected.
pub async fn read_canary(client: &Client, namespace: &str, name: &str) -> kube::Result<Option<Canary>> {
    let canary = Api::<Canary>::namespaced(client.clone(), namespace).get_opt(name).await?;
    Ok(canary.filter(|canary| canary.metadata.deletion_timestamp.is_none()))
}

pub async fn observe(client: &Client, canary: Canary, now: Timestamp) -> kube::Result<Observed> {
    let namespace = canary.namespace();
    let reference = serde_json::from_value::<StrimziSpec>(canary.spec["cluster"]["strimzi"].clone()).ok();
    let strimzi = read_strimzi(client, namespace, &reference).await.map_err(|error| api_message(&error));
    let deployments = Api::<Deployment>::namespaced(client.clone(), namespace);
    let deployment = deployments.get_opt(&deployment::name(&canary)).await?;

    // The logs come last, so that no failed read can lose what a stopping pod has said.
    let pod_api = Api::<Pod>::namespaced(client.clone(), namespace);
    let mut pods = pod_api.list(&ListParams::default().labels(&deployment::selector(&canary))).await?.items;
    pods.retain(|pod| deployment::has_made(&canary, pod));
    pods.sort_by_key(|pod| (pod.creation_timestamp(), pod.name_any()));
    let newest = pods.split_off(pods.len().saturating_sub(MAX_PODS));
    let pods = join_all(newest.into_iter().map(|pod| read_logs(&pod_api, pod, now))).await;
    Ok(Observed { canary, strimzi, deployment, pods, silence: Duration::ZERO })
}

/// Whether the pod has been deleted, and its container still runs within its grace period.
pub fn is_stopping(pod: &Pod, now: Timestamp) -> bool {
    let is_in_grace_period = pod.metadata.deletion_timestamp.as_ref().is_some_and(|deadline| now < deadline.0);
    is_in_grace_period && pod_status::state(pod) == ContainerState::Running
}

async fn read_logs(pods: &Api<Pod>, pod: Pod, now: Timestamp) -> ObservedPod {
    let name = pod.name_any();
    let tail = LogParams { container: Some(CONTAINER.into()), tail_lines: Some(TAIL_LINES), ..LogParams::default() };
    let current = match pod_status::state(&pod) {
        // The kubelet removes a deleted pod's log moments after the last audit, so it must be open by then.
        _ if is_stopping(&pod, now) => Some(LogParams { follow: true, ..tail.clone() }),
        ContainerState::Running => Some(LogParams { since_seconds: Some(MAX_STATE_AGE_SECONDS), ..tail.clone() }),
        ContainerState::Exited(_) => Some(tail.clone()),
        ContainerState::Waiting(_) | ContainerState::PodFailed(_) => None,
    };
    let previous = pod_status::last_exit(&pod).map(|_| LogParams { previous: true, ..tail });
    let read = async |params: Option<LogParams>| match params {
        Some(params) => newest_state(pods, &name, &params).await,
        None => Ok(None),
    };
    let (state, before_restart) = tokio::join!(read(current), read(previous));
    ObservedPod { pod, state, state_before_restart: before_restart.ok().flatten() }
}

async fn newest_state(pods: &Api<Pod>, pod: &str, params: &LogParams) -> Result<Option<CanaryState>, String> {
    let mut log = Vec::new();
    let read = async {
        let stream = pods.log_stream(pod, params).await.map_err(|error| api_message(&error))?;
        std::pin::pin!(stream).read_to_end(&mut log).await.map_err(|error| error.to_string())
    };
    let timeout = if params.follow { FOLLOW_TIME } else { LOG_TIMEOUT };
    let result = tokio::time::timeout(timeout, read).await;
    let result = result.unwrap_or_else(|_| Err("the kubelet did not respond in time".to_owned()));
    // What a followed log gave before it was cut off still counts.
    if !params.follow {
        result?;
    }
    let events = events::read_log(&String::from_utf8_lossy(&log), 0);
    Ok(events.into_iter().rev().find_map(|event| if let Body::Canary(state) = event.body { Some(state) } else { None }))
}
