//! A run's Jobs in the test's namespace: the one that runs the load, and the one that cleans up after it.

use jiff::Timestamp;
use k8s_openapi::{
    api::{batch::v1::Job, core::v1::TopologySpreadConstraint},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use kube::ResourceExt;

use super::{
    job::{self, WIND_DOWN},
    metadata::{self, RELEASED_ANNOTATION, RUN_LABEL},
    pod::{SandboxPod, Task},
};
use crate::{
    api::{Assignment, Client, Leftover, Run, SECRETS_FOLDER, events::digest},
    operator::{settings::Settings, test_object::Test},
    plan::{Plan, names},
};

pub fn name(test: &Test, run_number: u32) -> String {
    let uid = test.metadata.uid.as_deref().unwrap_or_default();
    format!("{}-{}-{run_number}", names::label(test.name(), 30), &digest(uid)[..8])
}

pub fn cleanup_name(job: &str) -> String {
    format!("{job}-cleanup")
}

/// The run's Job, suspended.
pub fn runner(test: &Test, run: &Run, plan: &Plan, settings: &Settings) -> Job {
    let deadline = settings.start_timeout + plan.timeout + WIND_DOWN;
    let metadata = metadata::owned(test, run, run.job.as_deref().unwrap_or_default());
    let task = Task { sandbox: sandbox_pod(plan, settings), ..task(test, run, plan, "runner") };
    let mut job = job::build(metadata, task, deadline, settings);
    let spec = job.spec.get_or_insert_default();
    spec.suspend = Some(true);
    if let Some(workers) = run.workers {
        spec.completion_mode = Some("Indexed".into());
        spec.completions = Some(workers as i32);
        spec.parallelism = Some(workers as i32);
        // With a limit for the whole Job, the first worker to die would take the others and their figures with it.
        spec.backoff_limit = None;
        spec.backoff_limit_per_index = Some(0);
        spec.template.spec.get_or_insert_default().topology_spread_constraints = Some(vec![spread_over_nodes(run)]);
    }
    job
}

/// Removes what the run could not. It does no harm if it runs twice, so it is not created suspended.
pub fn cleanup(test: &Test, run: &Run, plan: &Plan, settings: &Settings) -> Job {
    let deadline = settings.start_timeout + plan.consumer.session_timeout + WIND_DOWN;
    let metadata = metadata::owned(test, run, &cleanup_name(run.job.as_deref().unwrap_or_default()));
    job::build(metadata, task(test, run, plan, "cleanup"), deadline, settings)
}

/// The plan that the Job's pods run, however the test has been edited since.
pub fn plan_of(job: &Job) -> Option<Plan> {
    Plan::assigned(&serde_json::from_str(job::assignment(job)?).ok()?).ok()
}

pub fn released_at(job: &Job) -> Option<Timestamp> {
    job.annotations().get(RELEASED_ANNOTATION)?.parse().ok()
}

fn task<'a>(test: &Test, run: &Run, plan: &'a Plan, subcommand: &str) -> Task<'a> {
    let is_on_cluster = |leftover: &&Leftover| leftover.bootstrap_servers.as_ref() == Some(&plan.connection.servers);
    let inherited = test.status.leftovers.iter().filter(is_on_cluster);
    let leftovers = inherited.map(|leftover| Leftover { bootstrap_servers: None, ..leftover.clone() }).collect();
    let assignment = Assignment {
        secrets: Some(SECRETS_FOLDER.into()),
        baseline: test.status.baseline.clone(),
        ..Assignment::new(run, &test.spec, leftovers)
    };
    Task {
        arguments: vec![subcommand.into()],
        assignment: serde_json::json!(assignment),
        connections: plan.connections().collect(),
        pod: plan.pod.clone().unwrap_or_default(),
        memory_mib: memory_mib(plan),
        sandbox: None,
    }
}

/// The install allows the plan, so a sandbox has an image.
fn sandbox_pod<'a>(plan: &Plan, settings: &'a Settings) -> Option<SandboxPod<'a>> {
    let (sandbox, image) = plan.sandbox.as_ref().zip(settings.sandbox.image(plan).ok()?)?;
    Some(SandboxPod { image, nodes: sandbox.brokers + sandbox.controllers })
}

/// Each client has a queue, and each queue, fetch and buffer pool must hold the largest record.
fn memory_mib(plan: &Plan) -> u32 {
    let client_mib = if plan.client.kind == Client::Native { 24 } else { 64 };
    // The number of clients can grow with the cores and the partitions, which are not known here.
    let plan = plan.clone().on_cores(1 << 10, 1 << 10);
    let clients = plan.writers() + plan.consumer.groups * plan.consumer.count;
    let record_mib = (plan.load.record.largest() >> 20) as u32;
    384 + clients * (client_mib + 8 * record_mib)
}

fn spread_over_nodes(run: &Run) -> TopologySpreadConstraint {
    let match_labels = Some([(RUN_LABEL.into(), run.id.clone())].into());
    TopologySpreadConstraint {
        max_skew: 1,
        topology_key: "kubernetes.io/hostname".into(),
        when_unsatisfiable: "ScheduleAnyway".into(),
        label_selector: Some(LabelSelector { match_labels, match_expressions: None }),
        ..TopologySpreadConstraint::default()
    }
}
