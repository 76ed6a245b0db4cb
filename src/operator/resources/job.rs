//! What all of our Jobs have in common.

use std::time::Duration;

use k8s_openapi::api::{
    batch::v1::{Job, JobSpec},
    core::v1::{DownwardAPIVolumeFile, DownwardAPIVolumeSource, ObjectFieldSelector, Volume},
};
use kube::api::ObjectMeta;

use super::pod::{self, CONTAINER, Task};
use crate::{
    api::{ASSIGNMENT_VARIABLE, COMMAND_ANNOTATION, COMMAND_FILE, COMMAND_FOLDER},
    operator::settings::Settings,
};

/// How long a runner may need past its timeout, to clean up and report.
pub const WIND_DOWN: Duration = Duration::from_secs(60);

/// These keep node autoscalers from evicting a pod, whose Job would not replace it.
const DO_NOT_EVICT: [(&str, &str); 2] =
    [("karpenter.sh/do-not-disrupt", "true"), ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")];

const COMMAND_VOLUME: &str = "command";

pub fn build(metadata: ObjectMeta, task: Task, deadline: Duration, settings: &Settings) -> Job {
    let mut template = pod::template(&metadata, task, settings);
    let annotations = template.metadata.get_or_insert_default().annotations.get_or_insert_default();
    for (key, value) in DO_NOT_EVICT {
        annotations.entry(key.into()).or_insert(value.into());
    }
    let pod = template.spec.get_or_insert_default();
    pod.restart_policy = Some("Never".into());
    pod.volumes.get_or_insert_default().insert(0, command_volume());
    pod.containers[0].volume_mounts.get_or_insert_default().insert(0, pod::mount(COMMAND_VOLUME, COMMAND_FOLDER));
    let spec = JobSpec {
        backoff_limit: Some(0),
        pod_replacement_policy: Some("Failed".into()),
        active_deadline_seconds: Some(deadline.as_secs() as i64),
        template,
        ..JobSpec::default()
    };
    Job { metadata, spec: Some(spec), status: None }
}

/// The assignment that [`build`] gave a Job.
pub fn assignment(job: &Job) -> Option<&str> {
    let containers = &job.spec.as_ref()?.template.spec.as_ref()?.containers;
    let variables = containers.iter().find(|container| container.name == CONTAINER)?.env.as_ref()?;
    variables.iter().find(|variable| variable.name == ASSIGNMENT_VARIABLE)?.value.as_deref()
}

/// Whether Kubernetes would replace a pod of this Job that fails.
pub fn retries(job: &Job) -> bool {
    !job.spec.as_ref().is_some_and(|spec| spec.backoff_limit == Some(0) || spec.backoff_limit_per_index == Some(0))
}

/// The reason of the first condition that is true and has one of these types.
pub fn condition<'a>(job: &'a Job, types: &[&str]) -> Option<&'a str> {
    let mut conditions = job.status.as_ref()?.conditions.iter().flatten();
    let found = conditions.find(|condition| types.contains(&condition.type_.as_str()) && condition.status == "True")?;
    Some(found.reason.as_deref().unwrap_or_default())
}

/// Shows the pod's command annotation to the runner as a file.
fn command_volume() -> Volume {
    let field_path = format!("metadata.annotations['{COMMAND_ANNOTATION}']");
    let file = DownwardAPIVolumeFile {
        path: COMMAND_FILE.into(),
        field_ref: Some(ObjectFieldSelector { field_path, api_version: None }),
        ..DownwardAPIVolumeFile::default()
    };
    let source = DownwardAPIVolumeSource { items: Some(vec![file]), ..DownwardAPIVolumeSource::default() };
    Volume { name: COMMAND_VOLUME.into(), downward_api: Some(source), ..Volume::default() }
}
