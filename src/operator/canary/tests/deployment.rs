use std::time::Duration;

use serde_json::json;

use super::world::{World, healthy, yaml};
use crate::operator::canary::deployment;

const STRIMZI: &str = "cluster: {strimzi: {kafka: main, listener: plain}}";
const REFUSED: &str = "InvalidSpec Ready=False Stalled=True Available=Unknown";

fn with_secret(name: &str) -> String {
    format!(
        "cluster: {{bootstrapServers: a, sasl: {{mechanism: PLAIN, username: a, password: {{secret: {name}, key: k}}}}}}"
    )
}

fn set_kafka(world: &mut World, status: &str) {
    let spec = yaml("kafka: {listeners: [{name: plain}]}");
    let kafka = json!({"metadata": {"generation": 1}, "spec": spec, "status": yaml(status)});
    world.observed.strimzi = Ok([(("Kafka", "main".to_owned()), kafka)].into());
}

fn set_ready_kafka(world: &mut World, servers: &str) {
    let listeners = format!("[{{name: plain, bootstrapServers: {servers}}}]");
    let conditions = "[{type: Ready, status: 'True'}]";
    set_kafka(world, &format!("{{observedGeneration: 1, conditions: {conditions}, listeners: {listeners}}}"));
}

#[test]
fn a_steady_canary_causes_no_write() {
    let mut world = World::running();
    world.now += Duration::from_secs(86_400);
    assert_eq!(world.reconcile(), 0);
}

#[test]
fn the_pod_has_no_token_may_be_evicted_and_keeps_our_labels() {
    let mut world = World::new("{cluster: {bootstrapServers: a}, pod: {labels: {kafkatest.dev/canary-id: x, a: b}}}");
    world.observed.canary.metadata.name = Some(format!("{}.b", "a".repeat(62)));
    world.reconcile();
    let spec = json!(world.deployment().spec);
    let (metadata, pod) = (&spec["template"]["metadata"], &spec["template"]["spec"]);
    assert_eq!(pod["automountServiceAccountToken"], false);
    assert_eq!(pod["containers"][0]["ports"], json!([{"name": "metrics", "containerPort": 8080}]));
    assert!(!metadata["annotations"].to_string().contains("evict"));
    assert_eq!(metadata["annotations"]["kafkatest.dev/canary"], world.observed.canary.name());
    assert_eq!(metadata["labels"]["kafkatest.dev/canary"], "a".repeat(62));
    assert_eq!(
        metadata["labels"]["kafkatest.dev/canary-id"],
        spec["selector"]["matchLabels"]["kafkatest.dev/canary-id"]
    );
}

#[test]
fn a_deleted_or_edited_deployment_is_put_back_and_a_rollout_restart_is_kept() {
    let mut world = World::running();
    let original = world.deployment().spec.clone();
    let spec = world.deployment().spec.as_mut().unwrap();
    spec.replicas = Some(2);
    spec.template.spec.as_mut().unwrap().containers[0].command = Some(vec!["other".into()]);
    world.deployment().metadata.generation = Some(2);
    world.reconcile();
    assert_eq!(world.deployment().spec, original);

    world.observed.deployment = None;
    world.reconcile();
    assert_eq!(world.deployment().spec, original);

    let template = world.deployment().spec.as_mut().unwrap().template.metadata.as_mut().unwrap();
    template.annotations.as_mut().unwrap().insert("kubectl.kubernetes.io/restartedAt".into(), "now".into());
    world.deployment().metadata.generation = Some(9);
    let restarted = world.deployment().spec.clone();
    world.reconcile();
    assert_eq!(world.deployment().spec, restarted);
    assert_eq!(world.reconcile(), 0);
}

#[test]
fn a_deployment_or_a_pod_of_another_owner_is_left_alone() {
    let mut world = World::running();
    world.deployment().metadata.owner_references.as_mut().unwrap()[0].uid = "other".into();
    let foreign = world.deployment().clone();
    world.edit("cluster: {bootstrapServers: other}");
    assert_eq!(world.deployment(), &foreign);
    assert!(world.message().contains("does not belong to this canary"), "{}", world.message());

    let mut pod = world.pod().pod.clone();
    assert!(deployment::has_made(&world.observed.canary, &pod));
    pod.metadata.owner_references.as_mut().unwrap()[0].kind = "Job".into();
    assert!(!deployment::has_made(&world.observed.canary, &pod));
}

#[test]
fn a_canary_that_is_no_longer_allowed_is_stopped_and_says_why() {
    for (spec, words) in [
        (with_secret("admin").as_str(), "allowedSecrets"),
        ("{cluster: {bootstrapServers: a}, pod: {serviceAccountName: admin}}", "allowedServiceAccounts"),
        ("{cluster: {bootstrapServers: a}, interval: 1h}", "spec.interval"),
    ] {
        let mut world = World::running();
        world.edit(spec);
        assert_eq!((world.replicas(), world.summary().as_str()), (0, REFUSED));
        assert!(world.message().contains(words), "{}", world.message());
        assert_eq!(world.reconcile(), 0);
        world.edit("cluster: {bootstrapServers: kafka}");
        assert_eq!(world.replicas(), 1);
    }

    let mut world = World::new(&with_secret("kafkatest-login"));
    world.start();
    world.settings.allowed_secrets.clear();
    world.reconcile();
    assert_eq!((world.replicas(), world.summary().as_str()), (0, REFUSED));
}

#[test]
fn a_strimzi_kafka_that_is_not_ready_delays_the_start_and_never_restarts_a_canary() {
    let mut world = World::new(STRIMZI);
    world.reconcile();
    assert_eq!(world.summary(), "WaitingForKafka Ready=Unknown Reconciling=True Available=Unknown");
    assert_eq!(world.observed.deployment, None);
    set_ready_kafka(&mut world, "first");
    world.start();

    set_kafka(&mut world, "{observedGeneration: 1, conditions: [{type: NotReady, status: 'True'}]}");
    assert_eq!(world.reconcile(), 0);
    world.observed.strimzi = Err("the conversion webhook is down".into());
    assert_eq!(world.reconcile(), 0);

    let original = world.deployment().spec.clone();
    world.observed.deployment = None;
    world.reconcile();
    assert_eq!(world.deployment().spec, original);

    set_ready_kafka(&mut world, "second");
    world.report(healthy());
    assert!(json!(world.deployment()).to_string().contains("second"));
}

#[test]
fn what_strimzi_gave_for_one_cluster_is_not_used_for_another() {
    let mut world = World::new(STRIMZI);
    set_ready_kafka(&mut world, "first");
    world.start();
    world.edit(&STRIMZI.replace("main", "other"));
    assert_eq!((world.replicas(), world.status().reason.as_deref()), (0, Some("WaitingForKafka")));
}
