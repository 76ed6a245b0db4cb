//! One reconcile of one canary: observe, write its Deployment, write its status, and publish the Events.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::Deployment;
use kube::{Api, Client, Resource, ResourceExt, api::PostParams};

use super::{
    desired::{self, Desired},
    events, health,
    observe::{is_stopping, observe, read_canary},
    observed::{Canary, Observed},
    status,
};
use crate::{
    api::{CanaryStatus, Cause, Reason},
    operator::{error::api_message, reconcile::Operator},
};

const POLL_INTERVAL: Duration = Duration::from_secs(3);
/// While a pod stops, its log is followed with hardly a pause.
const STOPPING_INTERVAL: Duration = Duration::from_millis(200);
/// Each reconcile repeats a write that the API server rejected.
const REJECTED_INTERVAL: Duration = Duration::from_secs(30);
const STATUS_ATTEMPTS: usize = 3;

/// Returns how soon to reconcile again even if nothing changes.
pub async fn reconcile(operator: &Operator, namespace: &str, name: &str) -> kube::Result<Option<Duration>> {
    let Operator { client, settings, .. } = operator;
    let Some(canary) = read_canary(client, namespace, name).await? else { return Ok(None) };
    let mut observed = observe(client, canary, Timestamp::now()).await?;

    let mut desired = desired::decide(&observed, settings);
    let mut interval = POLL_INTERVAL;
    let mut written = write_deployment(client, &mut observed, &desired).await;
    if let Err(error) = &written
        && desired.is_ok()
        && let Some(cause) = rejection(error)
    {
        // The pod of the earlier spec must not run on.
        desired = Err(cause);
        interval = REJECTED_INTERVAL;
        written = write_deployment(client, &mut observed, &desired).await;
    }
    if let Err(error) = &written
        && desired.is_ok()
    {
        desired =
            Err(Reason::Starting.because(format!("the Deployment will be written again: {}", api_message(error))));
    }

    // The status is written even so, because the logs may hold a violation that cannot be read again.
    observed.silence = operator.canaries.note_silence(observed.canary.uid(), health::is_silent(&observed));
    write_status(operator, &mut observed, &desired).await?;
    written?;
    let has_stopping_pod = observed.pods.iter().any(|it| is_stopping(&it.pod, Timestamp::now()));
    Ok(Some(if has_stopping_pod { STOPPING_INTERVAL } else { interval }))
}

/// A replacement is conditional on the version of the Deployment that was observed.
async fn write_deployment(
    client: &Client,
    observed: &mut Observed,
    desired: &Result<Desired, Cause>,
) -> kube::Result<()> {
    let Some(deployment) = desired::write(observed, desired) else { return Ok(()) };
    let deployments = Api::<Deployment>::namespaced(client.clone(), observed.canary.namespace());
    let params = PostParams::default();
    observed.deployment = Some(match observed.deployment {
        Some(_) => deployments.replace(&deployment.name_any(), &params, &deployment).await?,
        None => deployments.create(&params, &deployment).await?,
    });
    Ok(())
}

/// Why the API server will not take the Deployment as it is.
fn rejection(error: &kube::Error) -> Option<Cause> {
    let kube::Error::Api(status) = error else { return None };
    match status.code {
        422 => Some(Reason::InvalidSpec.because(format!("spec.pod: {}", status.message))),
        400 | 403 => Some(Reason::NoPod.because(format!("the Deployment was refused: {}", status.message))),
        _ => None,
    }
}

/// After a conflict it decides again from the same logs, which may be gone by the next reconcile.
async fn write_status(
    operator: &Operator,
    observed: &mut Observed,
    desired: &Result<Desired, Cause>,
) -> kube::Result<()> {
    let canaries = Api::<Canary>::namespaced(operator.client.clone(), observed.canary.namespace());
    let mut attempts = 0;
    loop {
        let canary = &observed.canary;
        let status = status::decide(observed, desired, &operator.settings, Timestamp::now());
        if status == canary.status {
            return Ok(());
        }
        let updated = Canary { status, ..canary.clone() };
        attempts += 1;
        match canaries.replace_status(canary.name(), &PostParams::default(), &updated).await {
            Ok(_) => {
                announce(operator, observed, &updated.status).await;
                return Ok(());
            }
            Err(kube::Error::Api(error)) if error.code == 409 && attempts < STATUS_ATTEMPTS => {}
            Err(error) => return Err(error),
        }
        let newer = read_canary(&operator.client, canary.namespace(), canary.name()).await?;
        let Some(mut newer) = newer.filter(|newer| newer.uid() == canary.uid()) else { return Ok(()) };
        // The status still describes the spec that was observed. The API server ignores both in a status write.
        (newer.metadata.generation, newer.spec) = (canary.metadata.generation, canary.spec.clone());
        observed.canary = newer;
    }
}

async fn announce(operator: &Operator, observed: &Observed, written: &CanaryStatus) {
    let canary = &observed.canary;
    let (namespace, name) = (canary.namespace(), canary.name());
    for event in events::of_change(canary, written, health::reported_state(observed)) {
        let note = event.note.as_deref().unwrap_or_default();
        tracing::info!(namespace, canary = name, event = event.reason, "{note}");
        if let Err(error) = operator.recorder.publish(&event, &canary.object_ref(&())).await {
            tracing::warn!(namespace, canary = name, "an Event was not recorded: {error}");
        }
    }
}
