//! What all of our pods have in common. They meet Pod Security `restricted` and hold no Kubernetes credentials.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{
    api::core::v1::{
        Capabilities, Container, EmptyDirVolumeSource, EnvVar, KeyToPath, LocalObjectReference, PodSecurityContext,
        PodSpec, PodTemplateSpec, ProjectedVolumeSource, ResourceRequirements, SeccompProfile, SecretProjection,
        SecurityContext, Volume, VolumeMount, VolumeProjection,
    },
    apimachinery::pkg::api::resource::Quantity,
};
use kube::api::ObjectMeta;

use crate::{
    api::{ASSIGNMENT_VARIABLE, PodOptions, Properties, Resources, SECRETS_FOLDER},
    operator::settings::Settings,
    plan::{Connection, connection::Source},
};

pub const CONTAINER: &str = "runner";

const SECRETS_VOLUME: &str = "secrets";
const SCRATCH_VOLUME: &str = "scratch";
/// Where a sandbox keeps its nodes' data, and where Java keeps its temporary files.
const SCRATCH_FOLDER: &str = "/tmp";

const RUNNER_MILLICPUS: u32 = 100;
const RUNNER_REQUEST_MIB: u32 = 128;
/// For each of a sandbox's brokers and controllers.
const NODE_MILLICPUS: u32 = 200;
const NODE_REQUEST_MIB: u32 = 384;
const NODE_LIMIT_MIB: u32 = 640;

/// What a pod is to do, and what it needs for that.
#[derive(Default)]
pub struct Task<'a> {
    pub arguments: Vec<String>,
    /// The value of [`ASSIGNMENT_VARIABLE`].
    pub assignment: serde_json::Value,
    /// The pod mounts the Secrets that these name.
    pub connections: Vec<&'a Connection>,
    pub pod: PodOptions,
    pub memory_mib: u32,
    pub sandbox: Option<SandboxPod<'a>>,
}

/// What a pod needs to run Kafka beside the runner.
#[derive(Clone, Copy)]
pub struct SandboxPod<'a> {
    pub image: &'a str,
    /// Brokers and controllers.
    pub nodes: u32,
}

/// The pod gets the labels and annotations of `owner`.
pub fn template(owner: &ObjectMeta, task: Task, settings: &Settings) -> PodTemplateSpec {
    let metadata = ObjectMeta {
        labels: Some(merged(&task.pod.labels, &owner.labels)),
        annotations: Some(merged(&task.pod.annotations, &owner.annotations)),
        ..ObjectMeta::default()
    };
    PodTemplateSpec { metadata: Some(metadata), spec: Some(pod_spec(task, settings)) }
}

pub fn mount(volume: &str, path: &str) -> VolumeMount {
    VolumeMount { name: volume.into(), mount_path: path.into(), read_only: Some(true), ..VolumeMount::default() }
}

/// Our entries replace the user's.
fn merged(users: &BTreeMap<String, String>, ours: &Option<BTreeMap<String, String>>) -> BTreeMap<String, String> {
    users.clone().into_iter().chain(ours.clone().unwrap_or_default()).collect()
}

fn pod_spec(task: Task, settings: &Settings) -> PodSpec {
    let pull_secrets = settings.pull_secrets.iter().map(|name| LocalObjectReference { name: name.clone() });
    let mut volumes = vec![secrets_volume(&task.connections)];
    volumes.extend(task.sandbox.map(|_| scratch_volume(settings.sandbox.disk_limit_bytes)));
    PodSpec {
        containers: vec![container(&task, settings)],
        volumes: Some(volumes),
        automount_service_account_token: Some(false),
        enable_service_links: Some(false),
        service_account_name: task.pod.service_account_name,
        node_selector: task.pod.node_selector,
        tolerations: task.pod.tolerations,
        affinity: task.pod.affinity,
        image_pull_secrets: Some(pull_secrets.collect()),
        security_context: Some(PodSecurityContext {
            run_as_non_root: Some(true),
            seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
            ..PodSecurityContext::default()
        }),
        ..PodSpec::default()
    }
}

fn container(task: &Task, settings: &Settings) -> Container {
    let variable = |name: &str, value: String| EnvVar { name: name.into(), value: Some(value), value_from: None };
    let mut mounts = vec![mount(SECRETS_VOLUME, SECRETS_FOLDER)];
    mounts.extend(task.sandbox.map(|_| VolumeMount { read_only: None, ..mount(SCRATCH_VOLUME, SCRATCH_FOLDER) }));
    Container {
        name: CONTAINER.into(),
        image: Some(task.sandbox.map_or(settings.runner_image.as_str(), |sandbox| sandbox.image).into()),
        image_pull_policy: settings.pull_policy.clone(),
        args: Some(task.arguments.clone()),
        env: Some(vec![
            // The kubelet would expand `$(NAME)` in the user's text.
            variable(ASSIGNMENT_VARIABLE, task.assignment.to_string().replace('$', "\\u0024")),
            // A test must not use the node's AWS role.
            variable("AWS_EC2_METADATA_DISABLED", "true".into()),
        ]),
        resources: Some(task.pod.resources.as_ref().map_or_else(|| default_resources(task), resources)),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        volume_mounts: Some(mounts),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: Some(true),
            capabilities: Some(Capabilities { drop: Some(vec!["ALL".into()]), add: None }),
            ..SecurityContext::default()
        }),
        ..Container::default()
    }
}

fn resources(asked: &Resources) -> ResourceRequirements {
    let quantities = |properties: &Properties| {
        Some(properties.iter().map(|(resource, quantity)| (resource.clone(), Quantity(quantity.0.clone()))).collect())
    };
    ResourceRequirements {
        requests: quantities(&asked.requests),
        limits: quantities(&asked.limits),
        ..ResourceRequirements::default()
    }
}

fn default_resources(task: &Task) -> ResourceRequirements {
    let nodes = task.sandbox.map_or(0, |sandbox| sandbox.nodes);
    let cpu = |millicpus: u32| ("cpu".to_owned(), Quantity(format!("{millicpus}m")));
    let memory = |mib: u32| ("memory".to_owned(), Quantity(format!("{mib}Mi")));
    let requests =
        [cpu(RUNNER_MILLICPUS + nodes * NODE_MILLICPUS), memory(RUNNER_REQUEST_MIB + nodes * NODE_REQUEST_MIB)];
    ResourceRequirements {
        requests: Some(requests.into()),
        limits: Some([memory(task.memory_mib + nodes * NODE_LIMIT_MIB)].into()),
        ..ResourceRequirements::default()
    }
}

fn scratch_volume(limit_bytes: u64) -> Volume {
    let source = EmptyDirVolumeSource { size_limit: Some(Quantity(limit_bytes.to_string())), medium: None };
    Volume { name: SCRATCH_VOLUME.into(), empty_dir: Some(source), ..Volume::default() }
}

/// Holds only the keys that the spec names. Each is optional, so that the pod starts and can report a missing one.
fn secrets_volume(connections: &[&Connection]) -> Volume {
    let mut keys = BTreeSet::new();
    for (source, _) in connections.iter().flat_map(|connection| connection.sources()) {
        if let Source::Secret { name, key } = source {
            keys.insert((name, key));
        }
    }
    let project = |(name, key): (&String, &String)| {
        let item = KeyToPath { key: key.clone(), path: format!("{name}/{key}"), ..KeyToPath::default() };
        let secret = SecretProjection { name: name.clone(), optional: Some(true), items: Some(vec![item]) };
        VolumeProjection { secret: Some(secret), ..VolumeProjection::default() }
    };
    let sources = Some(keys.into_iter().map(project).collect());
    let source = ProjectedVolumeSource { sources, ..ProjectedVolumeSource::default() };
    Volume { name: SECRETS_VOLUME.into(), projected: Some(source), ..Volume::default() }
}
