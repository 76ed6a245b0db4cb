//! A run's Jobs in the brokers' namespace. The test cannot own them, so each ends and is removed by itself.

use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use kube::api::ObjectMeta;
use serde_json::json;

use super::{Grant, LABEL};
use crate::{
    api::{Coordinator, Run, TargetBroker, survey::ProbeRequest},
    operator::{
        Settings,
        job::{self, Launch},
    },
    plan::{Connection, Plan, names},
};

/// Longer than an aim lasts, so that no signal's Job is made twice.
const KEEP_SECONDS: i32 = 600;

pub(super) fn probe_name(run: &Run) -> String {
    format!("kafkatest-{}-probe", run.id)
}

pub(super) fn signal_name(run: &Run, strike: usize, broker: i32) -> String {
    format!("kafkatest-{}-{strike}-{broker}", run.id)
}

fn build(name: String, run: &Run, launch: Launch, settings: &Settings) -> Job {
    let labels = [(job::MANAGED_BY.0.into(), job::MANAGED_BY.1.into()), (LABEL.into(), run.id.clone())];
    let mut job = job::build(
        ObjectMeta { name: Some(name), labels: Some(labels.into()), ..ObjectMeta::default() },
        launch,
        settings,
    );
    job.spec.get_or_insert_default().ttl_seconds_after_finished = Some(KEEP_SECONDS);
    job
}

/// Nothing in it is the author's but the names that it looks up.
pub fn probe(grant: &Grant, run: &Run, plan: &Plan, settings: &Settings) -> Job {
    let targets = || plan.disruptions.iter().flat_map(|it| &it.steps).map(|step| &step.target);
    let needs = |kind| targets().any(|target| target.coordinator == Some(kind));
    let inquiry = ProbeRequest {
        cluster: grant.cluster.clone(),
        topic: run.topic.clone().unwrap_or_default(),
        group: run.group.clone().filter(|_| needs(Coordinator::Group)),
        transactional_id: needs(Coordinator::Transaction).then(|| names::transactional_id(plan, &run.id, 0, 0)),
        partitions: targets().filter_map(|target| target.leader_of).collect(),
    };
    let connection = Connection::new("cluster", &grant.cluster).unwrap_or_default();
    let launch = Launch {
        arguments: vec!["survey".into()],
        assignment: json!(inquiry),
        connections: vec![&connection],
        memory_mib: 512,
        deadline: settings.start_timeout + plan.load.length().unwrap_or(plan.timeout),
        ..Launch::default()
    };
    build(probe_name(run), run, launch, settings)
}

/// It sees the node's processes, and may signal them. A `freeze` of zero is a kill.
pub fn signal(
    run: &Run,
    strike: usize,
    (victim, node): (&TargetBroker, &str),
    not_after: jiff::Timestamp,
    freeze: Duration,
    settings: &Settings,
) -> Job {
    let mut arguments = vec!["signal".into(), victim.container.clone(), format!("--not-after={not_after}")];
    arguments.extend((!freeze.is_zero()).then(|| format!("--freeze={}", freeze.as_millis())));
    let launch = Launch { arguments, memory_mib: 128, deadline: freeze + job::WIND_DOWN, ..Launch::default() };
    let mut job = json!(build(signal_name(run, strike, victim.broker), run, launch, settings));
    // If it dies during a freeze, it comes back to end that.
    job["spec"]["backoffLimit"] = json!(3);
    let pod = &mut job["spec"]["template"]["spec"];
    (pod["restartPolicy"], pod["nodeName"], pod["hostPID"]) = (json!("OnFailure"), json!(node), json!(true));
    (pod["tolerations"], pod["securityContext"]["runAsNonRoot"]) = (json!([{"operator": "Exists"}]), json!(false));
    let rights = &mut pod["containers"][0]["securityContext"];
    (rights["runAsUser"], rights["capabilities"]["add"]) = (json!(0), json!(["KILL"]));
    serde_json::from_value(job).expect("this is a Job")
}
