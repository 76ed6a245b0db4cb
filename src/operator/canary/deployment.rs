//! A canary's Deployment: how it is built, and how the operator knows its own. Pure.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::{
        apps::v1::{Deployment, DeploymentSpec, DeploymentStrategy},
        core::v1::{ContainerPort, HTTPGetAction, Pod, Probe},
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use kube::{ResourceExt, api::ObjectMeta};
use serde_json::{Value, json};

use super::observed::Canary;
use crate::{
    api::{CANARY_PORT, CanaryAssignment, KafkaCanary, Resources, Scalar, events::digest},
    operator::{
        resources::{
            metadata::{self, MANAGED_BY},
            pod::{self, Task},
        },
        settings::Settings,
    },
    plan::{CanaryPlan, names},
};

/// As an annotation it holds the canary's name. As a label it holds as much of the name as a label can.
pub const CANARY_KEY: &str = "kafkatest.dev/canary";
/// Differs between canaries, whatever their names.
const ID_LABEL: &str = "kafkatest.dev/canary-id";
/// A hash of the rest of a pod's template, which tells the pods of an earlier spec apart.
const TEMPLATE_ANNOTATION: &str = "kafkatest.dev/template";
/// Set by `kubectl rollout restart`. To remove it would restart the pod once more.
const RESTART_ANNOTATION: &str = "kubectl.kubernetes.io/restartedAt";
const PORT_NAME: &str = "metrics";
const MAX_LABEL_LENGTH: usize = 63;

/// It ends in a hash, because progressive delivery tools also make Deployments named `NAME-canary`.
pub fn name(canary: &Canary) -> String {
    format!("{}-canary-{}", names::label(canary.name(), 30), &digest(canary.uid())[..8])
}

pub fn selector(canary: &Canary) -> String {
    format!("{ID_LABEL}={}", digest(canary.uid()))
}

pub fn is_owned_by(deployment: &Deployment, canary: &Canary) -> bool {
    deployment.owner_references().iter().any(|owner| owner.uid == canary.uid() && owner.controller == Some(true))
}

/// Labels do not prove that a pod is the canary's, since a test's author can choose them.
pub fn has_made(canary: &Canary, pod: &Pod) -> bool {
    let prefix = format!("{}-", name(canary));
    pod.owner_references().iter().any(|owner| owner.kind == "ReplicaSet" && owner.name.starts_with(&prefix))
}

/// Whether the pod runs the spec that the Deployment has now.
pub fn is_current(pod: &Pod, deployment: &Deployment) -> bool {
    let hash = template_annotation(deployment, TEMPLATE_ANNOTATION);
    hash.is_some() && pod.annotations().get(TEMPLATE_ANNOTATION) == hash
}

/// `spec` has any `cluster.strimzi` resolved, and `plan` is its plan.
pub fn build(canary: &Canary, spec: Value, plan: &CanaryPlan, settings: &Settings) -> Deployment {
    let id_label = (ID_LABEL.to_owned(), digest(canary.uid()));
    let labels = [
        (MANAGED_BY.0.into(), MANAGED_BY.1.into()),
        (CANARY_KEY.into(), names::label(canary.name(), MAX_LABEL_LENGTH)),
        id_label.clone(),
    ];
    let metadata = ObjectMeta {
        name: Some(name(canary)),
        namespace: canary.metadata.namespace.clone(),
        labels: Some(labels.into()),
        annotations: Some([(CANARY_KEY.into(), canary.name().to_owned())].into()),
        owner_references: Some(vec![metadata::controller::<KafkaCanary>(&canary.metadata)]),
        ..ObjectMeta::default()
    };

    let mut options = plan.pod.clone().unwrap_or_default();
    options.resources.get_or_insert_with(default_resources);
    let task = Task {
        arguments: vec!["canary-runner".into()],
        assignment: json!(CanaryAssignment { name: canary.name().into(), uid: canary.uid().into(), spec }),
        connections: vec![&plan.connection],
        pod: options,
        ..Task::default()
    };
    let mut template = pod::template(&metadata, task, settings);
    let container = &mut template.spec.get_or_insert_default().containers[0];
    let port =
        ContainerPort { name: Some(PORT_NAME.into()), container_port: CANARY_PORT.into(), ..ContainerPort::default() };
    container.ports = Some(vec![port]);
    container.readiness_probe = Some(probe(3));
    container.liveness_probe = Some(probe(6));
    let hash = digest(&json!(template).to_string());
    let annotations = template.metadata.get_or_insert_default().annotations.get_or_insert_default();
    annotations.insert(TEMPLATE_ANNOTATION.into(), hash);

    let spec = DeploymentSpec {
        replicas: Some(1),
        revision_history_limit: Some(0),
        selector: LabelSelector { match_labels: Some([id_label].into()), match_expressions: None },
        strategy: Some(DeploymentStrategy { type_: Some("Recreate".into()), rolling_update: None }),
        template,
        ..DeploymentSpec::default()
    };
    Deployment { metadata, spec: Some(spec), status: None }
}

/// Changes when either `wanted` or the `stored` Deployment does. The two cannot be compared directly, since the API
/// server and admission webhooks add to what is written.
pub fn fingerprint(wanted: &Deployment, stored: &Deployment) -> String {
    digest(&json!([wanted, stored.metadata.uid, stored.metadata.generation]).to_string())
}

/// `stored` with the spec of `wanted`. It keeps the labels and annotations that others have given the Deployment.
pub fn updated(stored: &Deployment, wanted: &Deployment) -> Deployment {
    let mut updated = Deployment { spec: wanted.spec.clone(), ..stored.clone() };
    updated.labels_mut().extend(wanted.labels().clone());
    updated.annotations_mut().extend(wanted.annotations().clone());
    if let Some(time) = template_annotation(stored, RESTART_ANNOTATION) {
        let template = updated.spec.get_or_insert_default().template.metadata.get_or_insert_default();
        template.annotations.get_or_insert_default().insert(RESTART_ANNOTATION.into(), time.clone());
    }
    updated
}

/// `stored` with no replicas, or `None` if it has none.
pub fn scaled_to_zero(stored: &Deployment) -> Option<Deployment> {
    let spec = stored.spec.clone().filter(|spec| spec.replicas != Some(0))?;
    Some(Deployment { spec: Some(DeploymentSpec { replicas: Some(0), ..spec }), ..stored.clone() })
}

fn template_annotation<'a>(deployment: &'a Deployment, key: &str) -> Option<&'a String> {
    deployment.spec.as_ref()?.template.metadata.as_ref()?.annotations.as_ref()?.get(key)
}

fn default_resources() -> Resources {
    let quantity = |resource: &str, amount: &str| (resource.to_owned(), Scalar(amount.to_owned()));
    Resources {
        requests: BTreeMap::from([quantity("cpu", "20m"), quantity("memory", "48Mi")]),
        limits: BTreeMap::from([quantity("memory", "256Mi")]),
    }
}

fn probe(failures: i32) -> Probe {
    let get = HTTPGetAction {
        path: Some("/healthz".into()),
        port: IntOrString::String(PORT_NAME.into()),
        ..HTTPGetAction::default()
    };
    Probe {
        http_get: Some(get),
        period_seconds: Some(10),
        timeout_seconds: Some(10),
        failure_threshold: Some(failures),
        ..Probe::default()
    }
}
