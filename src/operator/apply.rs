//! The writes that carry out a decision.

use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{ConfigMap, Pod},
};
use kube::{
    Api, Client,
    api::{DeleteParams, ObjectMeta, Patch, PatchParams, PostParams},
};
use serde_json::json;

use super::{
    decide::{Decision, Effect},
    observe::Rejection,
    resources::metadata::RELEASED_ANNOTATION,
    settings::Settings,
    test_object::Test,
};
use crate::{
    api::{COMMAND_ANNOTATION, Status},
    disruption::Obstacle,
};

/// Stops at the first write that fails. The writes that release the cluster are all tried, whichever fail.
pub async fn broker_writes(client: &Client, settings: &Settings, decision: &Decision) -> Result<(), Obstacle> {
    let Some(disruptions) = decision.status.run.as_ref().and_then(|run| run.disruptions.as_ref()) else {
        return Ok(());
    };
    let Some(grant) = settings.grant(&disruptions.cluster) else { return Ok(()) };
    for write in &decision.broker_writes {
        if let Err(obstacle) = write.apply(client, &grant.namespace).await {
            if disruptions.released.is_none() {
                return Err(obstacle);
            }
            tracing::warn!(namespace = grant.namespace, "not released, and left to expire: {}", obstacle.message());
        }
    }
    Ok(())
}

/// Stops at a Job or a report that the API server rejects, and returns why.
pub async fn effects(client: &Client, namespace: &str, effects: &[Effect]) -> kube::Result<Option<Rejection>> {
    for effect in effects {
        let status = match apply(client, namespace, effect).await {
            Ok(()) => continue,
            Err(kube::Error::Api(status)) => status,
            Err(error) => return Err(error),
        };
        match (effect, status.code) {
            (Effect::CreateJob(_), 400 | 422) => return Ok(Some(Rejection::JobInvalid(status.message))),
            (Effect::CreateJob(_), 400..500) => return Ok(Some(Rejection::JobNotAdmitted(status.message))),
            (Effect::StoreArchive(_), 400 | 403 | 422) => return Ok(Some(Rejection::Archive(status.message))),
            (Effect::DeleteJob(_) | Effect::DeleteArchive(_), 404) => {}
            _ => return Err(kube::Error::Api(status)),
        }
    }
    Ok(None)
}

async fn apply(client: &Client, namespace: &str, effect: &Effect) -> kube::Result<()> {
    let jobs = Api::<Job>::namespaced(client.clone(), namespace);
    let pods = Api::<Pod>::namespaced(client.clone(), namespace);
    let config_maps = Api::<ConfigMap>::namespaced(client.clone(), namespace);
    match effect {
        Effect::CreateJob(job) => jobs.create(&PostParams::default(), job).await.map(drop),
        Effect::ReleaseJob { name, uid, at } => {
            let metadata = ObjectMeta { uid: Some(uid.clone()), ..annotated(RELEASED_ANNOTATION, at.to_string()) };
            // A `JobSpec` would add its required `template` to the patch.
            let patch = Patch::Merge(json!({"metadata": metadata, "spec": {"suspend": false}}));
            jobs.patch(name, &PatchParams::default(), &patch).await.map(drop)
        }
        // By default the API server would leave the Job's pods running.
        Effect::DeleteJob(name) => jobs.delete(name, &DeleteParams::background()).await.map(drop),
        Effect::Command { pod, command } => {
            let patch =
                Patch::Merge(Pod { metadata: annotated(COMMAND_ANNOTATION, command.to_text()), ..Pod::default() });
            pods.patch(pod, &PatchParams::default(), &patch).await.map(drop)
        }
        Effect::StoreArchive(map) => match (&map.metadata.name, &map.metadata.resource_version) {
            (Some(name), Some(_)) => config_maps.replace(name, &PostParams::default(), map).await.map(drop),
            _ => config_maps.create(&PostParams::default(), map).await.map(drop),
        },
        Effect::DeleteArchive(name) => config_maps.delete(name, &DeleteParams::default()).await.map(drop),
    }
}

fn annotated(key: &str, value: String) -> ObjectMeta {
    ObjectMeta { annotations: Some([(key.to_owned(), value)].into()), ..ObjectMeta::default() }
}

/// The write is conditional on the version of the test that was observed.
pub async fn status(client: &Client, test: &Test, status: &Status) -> kube::Result<()> {
    let updated = Test { status: status.clone(), ..test.clone() };
    let tests = Api::<Test>::namespaced(client.clone(), test.namespace());
    tests.replace_status(test.name(), &PostParams::default(), &updated).await.map(drop)
}
