//! A run's Jobs in the brokers' namespace: the health probe, and the Jobs that send signals. The test cannot own them,
//! so each ends and is removed by itself.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::{batch::v1::Job, core::v1::Toleration};

use super::{
    job::{self, WIND_DOWN},
    metadata,
    pod::Task,
};
use crate::{
    api::{PodOptions, Run, TargetBroker, survey::ProbeRequest},
    operator::{grant::Grant, settings::Settings},
    plan::{Connection, Plan, names},
};

/// Longer than a safety check stays valid, so that no signal Job is created twice.
const KEEP_SECONDS: i32 = 600;

pub fn probe_name(run: &Run) -> String {
    format!("kafkatest-{}-probe", run.id)
}

pub fn signal_name(run: &Run, injection: usize, broker: i32) -> String {
    format!("kafkatest-{}-{injection}-{broker}", run.id)
}

/// The test's author decides nothing in this Job, except the names that the probe looks up.
pub fn probe(grant: &Grant, run: &Run, plan: &Plan, settings: &Settings) -> Job {
    let subject = names::probe_subject(plan, &run.id, run.topic.as_deref().unwrap_or_default(), run.group.as_ref());
    let request = ProbeRequest { cluster: grant.cluster.clone(), subject };
    let connection = Connection::new("cluster", &grant.cluster).unwrap_or_default();
    let task = Task {
        sandbox: None,
        arguments: vec!["survey".into()],
        assignment: serde_json::json!(request),
        connections: vec![&connection],
        pod: grant.pod.clone(),
        memory_mib: 512,
    };
    let deadline = settings.start_timeout + plan.load.length().unwrap_or(plan.timeout);
    build(&probe_name(run), run, task, deadline, settings)
}

/// A signal to one broker, sent from its node.
pub struct Signal<'a> {
    /// The injection's number.
    pub injection: usize,
    pub target: &'a TargetBroker,
    pub node: &'a str,
    /// How long to pause the broker. With `None`, it is killed.
    pub pause: Option<Duration>,
    /// A pod that starts later than this sends no signal.
    pub not_after: Timestamp,
}

/// Unlike our other pods, this one runs as root, sees the node's processes, and may signal them.
pub fn signal(grant: &Grant, run: &Run, signal: Signal, settings: &Settings) -> Job {
    let Signal { injection, target, node, pause, not_after } = signal;
    let mut arguments = vec!["signal".into(), target.container.clone(), format!("--not-after={not_after}")];
    if let Some(pause) = pause {
        arguments.push(format!("--freeze={}", pause.as_millis()));
    }
    // The kubelet would reject the pod if the broker's node did not match these.
    let pod = PodOptions { node_selector: None, affinity: None, ..grant.pod.clone() };
    let deadline = pause.unwrap_or_default() + WIND_DOWN;
    let task = Task { arguments, pod, memory_mib: 128, ..Task::default() };
    let mut job = build(&signal_name(run, injection, target.broker), run, task, deadline, settings);

    // If the container dies during a freeze, it is restarted to end the freeze.
    let spec = job.spec.get_or_insert_default();
    spec.backoff_limit = Some(3);
    let pod = spec.template.spec.get_or_insert_default();
    pod.restart_policy = Some("OnFailure".into());

    pod.node_name = Some(node.to_owned());
    pod.tolerations = Some(vec![Toleration { operator: Some("Exists".into()), ..Toleration::default() }]);
    pod.host_pid = Some(true);
    pod.security_context.get_or_insert_default().run_as_non_root = Some(false);
    let security = pod.containers[0].security_context.get_or_insert_default();
    security.run_as_user = Some(0);
    security.capabilities.get_or_insert_default().add = Some(vec!["KILL".into()]);
    job
}

fn build(name: &str, run: &Run, task: Task, deadline: Duration, settings: &Settings) -> Job {
    let mut job = job::build(metadata::unowned(run, name), task, deadline, settings);
    job.spec.get_or_insert_default().ttl_seconds_after_finished = Some(KEEP_SECONDS);
    job
}
