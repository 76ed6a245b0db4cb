//! A run's Jobs. Their pods meet Pod Security `restricted` and hold no Kubernetes credentials.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::{
    api::{batch::v1::Job, core::v1::Pod},
    apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use kube::{Resource, ResourceExt, api::ObjectMeta};
use serde_json::json;

use super::{Settings, observe::Test};
use crate::{
    api::{
        ASSIGNMENT_VARIABLE, Assignment, COMMAND_ANNOTATION, COMMAND_FILE, COMMAND_FOLDER, Client, Command, KafkaTest,
        Leftover, PodOptions, Run, SECRETS_FOLDER, events::digest,
    },
    plan::{Connection, Plan, connection::Source, names},
};

pub const CONTAINER: &str = "runner";
pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "kafkatest");
pub const RUN_LABEL: &str = "kafkatest.dev/run-id";
/// An annotation, since a test's name may be too long for a label.
pub const TEST_ANNOTATION: &str = "kafkatest.dev/test";
/// Set in the same write that lets a Job start, so that it is never started twice.
pub const RELEASED_ANNOTATION: &str = "kafkatest.dev/released-at";
/// What a runner may need past its timeout, to clean up and report.
pub const WIND_DOWN: Duration = Duration::from_secs(60);

pub fn name(test: &Test, number: u32) -> String {
    let uid = test.metadata.uid.as_deref().unwrap_or_default();
    format!("{}-{}-{number}", names::label(test.name(), 30), &digest(uid)[..8])
}

pub fn cleanup_name(job: &str) -> String {
    format!("{job}-cleanup")
}

/// For any object that belongs to the run.
pub fn child_metadata(test: &Test, run: &Run, name: &str) -> ObjectMeta {
    let owner = OwnerReference {
        api_version: KafkaTest::api_version(&()).into(),
        kind: KafkaTest::kind(&()).into(),
        name: test.name().to_owned(),
        uid: test.metadata.uid.clone().unwrap_or_default(),
        controller: Some(true),
        block_owner_deletion: None,
    };
    ObjectMeta {
        name: Some(name.to_owned()),
        namespace: test.metadata.namespace.clone(),
        labels: Some([(MANAGED_BY.0.into(), MANAGED_BY.1.into()), (RUN_LABEL.into(), run.id.clone())].into()),
        annotations: Some([(TEST_ANNOTATION.into(), test.name().to_owned())].into()),
        owner_references: Some(vec![owner]),
        ..ObjectMeta::default()
    }
}

/// The run's Job, suspended.
pub fn runner(test: &Test, run: &Run, plan: &Plan, settings: &Settings) -> Job {
    let deadline = settings.start_timeout + plan.timeout + WIND_DOWN;
    let metadata = child_metadata(test, run, run.job.as_deref().unwrap_or_default());
    let mut job = build(metadata, launch(test, run, plan, "runner", deadline), settings);
    let spec = job.spec.get_or_insert_default();
    spec.suspend = Some(true);
    if let Some(workers) = run.workers.map(|workers| workers as i32) {
        (spec.completion_mode, spec.completions, spec.parallelism) =
            (Some("Indexed".into()), Some(workers), Some(workers));
        // With a limit for the whole Job, the first worker to die would take the others and their figures with it.
        (spec.backoff_limit, spec.backoff_limit_per_index) = (None, Some(0));
        let spread = json!([{
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": {RUN_LABEL: run.id}},
        }]);
        spec.template.spec.get_or_insert_default().topology_spread_constraints =
            serde_json::from_value(spread).expect("these are constraints");
    }
    job
}

pub fn command_of(pod: &Pod) -> Option<Command> {
    Command::from_text(pod.annotations().get(COMMAND_ANNOTATION)?)
}

pub fn index_of(pod: &Pod) -> Option<u32> {
    pod.annotations().get("batch.kubernetes.io/job-completion-index")?.parse().ok()
}

/// The plan that its pods run, whatever has become of the test since.
pub fn plan_of(job: &Job) -> Option<Plan> {
    let containers = &job.spec.as_ref()?.template.spec.as_ref()?.containers;
    let variables = containers.iter().find(|container| container.name == CONTAINER)?.env.as_ref()?;
    let json = variables.iter().find(|variable| variable.name == ASSIGNMENT_VARIABLE)?.value.as_ref()?;
    Plan::assigned(&serde_json::from_str(json).ok()?).ok()
}

/// Each client has a queue, and each queue, fetch and pool must hold the largest record.
fn memory_mib(plan: &Plan) -> u32 {
    let each_mib = if plan.client.kind == Client::Native { 24 } else { 64 };
    let plan = &plan.clone().on_cores(1 << 10, 1 << 10);
    let (clients, record_mib) =
        (plan.writers() + plan.consumer.groups * plan.consumer.count, (plan.load.record.largest() >> 20) as u32);
    384 + clients * (each_mib + 8 * record_mib)
}

/// Removes what the run could not. It does no harm if it runs twice, so it is not created suspended.
pub fn cleanup(test: &Test, run: &Run, plan: &Plan, settings: &Settings) -> Job {
    let deadline = settings.start_timeout + plan.consumer.session_timeout + WIND_DOWN;
    let metadata = child_metadata(test, run, &cleanup_name(run.job.as_deref().unwrap_or_default()));
    build(metadata, launch(test, run, plan, "cleanup", deadline), settings)
}

pub fn released_at(job: &Job) -> Option<jiff::Timestamp> {
    job.annotations().get(RELEASED_ANNOTATION)?.parse().ok()
}

/// The reason of a condition that is true.
pub fn condition<'a>(job: &'a Job, kinds: &[&str]) -> Option<&'a str> {
    let mut conditions = job.status.as_ref()?.conditions.iter().flatten();
    let found = conditions.find(|condition| kinds.contains(&condition.type_.as_str()) && condition.status == "True")?;
    Some(found.reason.as_deref().unwrap_or_default())
}

/// What a pod is to do, and what it needs for that.
#[derive(Default)]
pub struct Launch<'a> {
    pub arguments: Vec<String>,
    pub assignment: serde_json::Value,
    pub connections: Vec<&'a Connection>,
    pub pod: PodOptions,
    pub memory_mib: u32,
    pub deadline: Duration,
}

fn launch<'a>(test: &Test, run: &Run, plan: &'a Plan, command: &str, deadline: Duration) -> Launch<'a> {
    let here = test
        .status
        .leftovers
        .iter()
        .filter(|leftover| leftover.bootstrap_servers.as_ref() == Some(&plan.connection.servers));
    let leftovers = here.map(|leftover| Leftover { bootstrap_servers: None, ..leftover.clone() }).collect();
    let assignment = Assignment {
        secrets: Some(SECRETS_FOLDER.into()),
        baseline: test.status.baseline.clone(),
        ..Assignment::new(run, &test.spec, leftovers)
    };
    Launch {
        arguments: vec![command.into()],
        assignment: json!(assignment),
        connections: plan.connections().collect(),
        pod: plan.pod.clone().unwrap_or_default(),
        memory_mib: memory_mib(plan),
        deadline,
    }
}

/// Only the keys that the test names. One that is missing is for the runner to report, at once.
fn secrets(connections: Vec<&Connection>) -> Vec<serde_json::Value> {
    let keys = connections.into_iter().flat_map(Connection::sources).filter_map(|(source, _)| match source {
        Source::Secret { name, key } => Some((name, key)),
        _ => None,
    });
    let source = |(name, key)| json!({"secret": {"name": name, "optional": true, "items": [{"key": key, "path": format!("{name}/{key}")}]}});
    keys.collect::<std::collections::BTreeSet<_>>().into_iter().map(source).collect()
}

pub fn build(metadata: ObjectMeta, launch: Launch, settings: &Settings) -> Job {
    let Launch { arguments, assignment, connections, pod, memory_mib, deadline } = launch;
    // The kubelet would expand `$(NAME)` in the user's text.
    let assignment = assignment.to_string().replace('$', "\\u0024");
    let merged = |users: &BTreeMap<String, String>, ours: &Option<BTreeMap<String, String>>| {
        users
            .iter()
            .chain(ours.iter().flatten())
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect::<BTreeMap<_, _>>()
    };
    let default_resources =
        json!({"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": format!("{memory_mib}Mi")}});
    let container = json!({
        "name": CONTAINER,
        "image": settings.runner_image,
        "imagePullPolicy": settings.pull_policy,
        "args": arguments,
        "env": [{"name": ASSIGNMENT_VARIABLE, "value": assignment},
            // The node's AWS role is no test's to use.
            {"name": "AWS_EC2_METADATA_DISABLED", "value": "true"},
        ],
        "resources": pod.resources.map_or(default_resources, |resources| json!(resources)),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [{"name": "command", "mountPath": COMMAND_FOLDER, "readOnly": true}, {"name": "secrets", "mountPath": SECRETS_FOLDER, "readOnly": true}],
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
    });
    let command_field = json!({"fieldPath": format!("metadata.annotations['{COMMAND_ANNOTATION}']")});
    let template = json!({
        "metadata": {
            "labels": merged(&pod.labels, &metadata.labels),
            "annotations": merged(&pod.annotations, &metadata.annotations),
        },
        "spec": {
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "serviceAccountName": pod.service_account_name,
            "nodeSelector": pod.node_selector,
            "tolerations": pod.tolerations,
            "affinity": pod.affinity,
            "imagePullSecrets": settings.pull_secrets.iter().map(|name| json!({"name": name})).collect::<Vec<_>>(),
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
            "volumes": [{"name": "command", "downwardAPI": {"items": [{"path": COMMAND_FILE, "fieldRef": command_field}]}},
                {"name": "secrets", "projected": {"sources": secrets(connections)}},
            ],
        },
    });
    let spec = json!({
        "backoffLimit": 0,
        "podReplacementPolicy": "Failed",
        "activeDeadlineSeconds": deadline.as_secs(),
        "template": template,
    });
    Job { metadata, spec: Some(serde_json::from_value(spec).expect("this is a JobSpec")), status: None }
}
