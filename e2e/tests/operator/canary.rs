//! The KafkaCanary resource, with its real pod.

use k8s_openapi::api::apps::v1::Deployment;
use kafkatest::api::{
    CanaryStatus, Reason,
    rules::{RULES, Scope},
};
use kube::{
    ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::json;

use crate::{
    packaging::gitops::health,
    support::{
        BRIEF, Expect,
        canary_resource::{CanaryResource, canary_manifest},
        eventually,
        kafka::Kafka,
        secured::{MARKER, SECURED, login},
        space::{Space, block_on, kubectl},
        succeed, timeout_option, until,
    },
};

fn is_available(status: &CanaryStatus) -> bool {
    status.conditions.iter().any(|condition| condition.type_ == "Available" && condition.status == "True")
}

fn violations_metric(space: &Space, count: u32) -> String {
    format!("kafkatest_canary_unacknowledged_violations{{namespace=\"{}\",canary=\"prod\"}} {count}\n", space.name)
}

#[test]
fn a_canary_is_quiet_while_healthy_and_keeps_a_loss_that_its_pod_found_as_it_stopped() {
    let (space, kafka) = (Space::new(""), Kafka::shared());
    // The only audit is then the one at SIGTERM.
    let canary = CanaryResource::apply(&space, "prod", "auditInterval: 10m");
    succeed(space.kubectl("wait --for=condition=Ready kafkacanary/prod").arg(timeout_option()));
    let first = canary.shows("Healthy");
    // On a busy machine a broker can miss a probe, so each check of a healthy canary may be repeated.
    until("the printer columns", || {
        let table = succeed(&mut space.kubectl("get kafkacanaries"));
        let cells: Vec<_> = table.split_whitespace().collect();
        assert_eq!(cells[..6], ["NAME", "READY", "REASON", "BROKERS", "VIOLATIONS", "AGE"]);
        cells[6..].starts_with(&["prod", "True", "Healthy", "3/3", "0"])
    });
    until("Argo CD's health", || health(&json!(canary.object())) == "Healthy");

    let deployment = || space.list::<Deployment>("kafkatest.dev/canary").remove(0);
    let versions = || (canary.object().resource_version(), deployment().metadata.generation);
    until("three reconciles with no write", || {
        let before = versions();
        space.await_reconciles(3);
        versions() == before
    });

    succeed(space.kubectl("patch deployment").arg(deployment().name_any()).args(["-p", r#"{"spec":{"paused":true}}"#]));
    until("the edit to be undone", || deployment().spec.unwrap().paused != Some(true));

    let topic = first.topic.unwrap();
    let end = eventually("records to delete", || Some(kafka.ends(&topic)[0]).filter(|&end| end > 1));
    kafka.delete_records(&topic, end);
    succeed(space.kubectl("delete pod --wait=false").arg(first.pod.as_ref().unwrap()));
    until("the first pod to go", || canary.pods().iter().all(|pod| pod.metadata.name != first.pod));
    let status = canary.wait("the next pod", |status| status.pod != first.pod && is_available(status));
    assert_eq!(status.reason.as_deref(), Some("DataLoss"), "{status:?}");
    let [listed] = &status.violations[..] else { panic!("{status:?}") };
    assert_eq!((listed.found.violation.partition, &listed.found.topic), (Some(0), &topic));
    until("one Event for the loss", || canary.events("DataLoss").len() == 1);
    assert_eq!(health(&json!(canary.object())), "Degraded");
    until("the violation's metric", || space.metrics().contains(&violations_metric(&space, 1)));

    let message = status.message.unwrap();
    let (_, command) = message.split_once("kubectl ").unwrap();
    succeed(&mut kubectl(command));
    let topic = canary.shows("Healthy").topic.unwrap();
    until("the metric to clear", || space.metrics().contains(&violations_metric(&space, 0)));

    succeed(&mut space.kubectl("delete kafkacanary prod"));
    until("the pod and the topic to go", || canary.pods().is_empty() && !kafka.topics().contains(&topic));
    until("its series to go", || !space.metrics().contains("kafkatest_canary_info"));
}

#[test]
fn the_api_server_refuses_a_canary_that_breaks_a_rule_on_clusters() {
    let space = Space::empty();
    let params = PatchParams::apply("e2e").dry_run().validation_strict();
    let dry_run = |spec| block_on(space.canaries().patch("bad", &params, &Patch::Apply(canary_manifest("bad", spec))));
    dry_run("interval: 2s").unwrap();
    let shared = RULES.iter().filter(|rule| rule.scope == Scope::Cluster).map(|rule| (rule.example, rule.message));
    let own = [
        ("cluster: {sandbox: {brokers: 1}}", "is only for a KafkaTest"),
        ("cluster: {}", "set one of bootstrapServers and strimzi"),
        ("cluster: {bootstrapServers: a, tls: {ca: {file: /a}}}", "needs secret and key"),
        ("interval: '5'", "spec.interval"),
    ];
    for (spec, words) in shared.chain(own) {
        let error = dry_run(spec).unwrap_err().to_string();
        assert!(error.contains(words), "{spec}: {error}");
    }
}

#[test]
fn a_canary_takes_a_rotated_secret_without_a_restart_and_stops_when_its_spec_is_refused() {
    let space = Space::new("");
    SECURED.copy_into(&space, "kafkatest-lab");
    let spec = login("SCRAM-SHA-512", "admin", "rotated");
    let set_password = |password: &str| {
        let patch = json!({"stringData": {"rotated": password}});
        succeed(space.kubectl("patch secret kafkatest-lab -p").arg(patch.to_string()));
    };
    set_password("outdated");
    let canary = CanaryResource::apply(&space, "prod", &spec);
    let before = canary.shows(&Reason::AuthenticationFailed.to_string());
    set_password(MARKER);
    // The kubelet refreshes a pod's volumes when the pod changes, and otherwise about once a minute.
    succeed(space.kubectl("annotate pod").arg(before.pod.as_ref().unwrap()).arg("refresh=now"));
    let after = canary.shows("Healthy");
    assert_eq!((after.pod, after.restarts), (before.pod, Some(0)));

    for (refused, words) in [("serviceAccountName: admin", "allowedServiceAccounts"), ("labels: {a: '?'}", "spec.pod")]
    {
        CanaryResource::apply(&space, "prod", &format!("{spec}, pod: {{{refused}}}"));
        assert!(canary.shows("InvalidSpec").message.unwrap().contains(words));
        until("the pod to stop", || canary.pods().is_empty());
        CanaryResource::apply(&space, "prod", &spec).shows("Healthy");
    }
}

#[test]
fn an_operator_without_the_rbac_for_canaries_serves_tests_and_warns_once() {
    let space = Space::new("");
    let set_resources = |resources: &[&str]| {
        let patch = json!([{"op": "replace", "path": "/rules/0/resources", "value": resources}]);
        let role = format!("patch role kafkatest:{}:kafkatest --type=json -p", space.name);
        succeed(space.kubectl(&role).arg(patch.to_string()));
    };
    set_resources(&["kafkatests"]);
    succeed(&mut space.kubectl("delete pod -l app.kubernetes.io/name=kafkatest"));
    let canary = CanaryResource::apply(&space, "prod", "interval: 1h");
    space.apply("test", BRIEF).finished().expect_pass(600);
    succeed(space.kubectl("wait --for=condition=Ready pod -l app.kubernetes.io/name=kafkatest").arg(timeout_option()));
    assert_eq!(canary.object().data["status"]["observedGeneration"], -1);

    set_resources(&["kafkatests", "kafkacanaries"]);
    canary.shows("InvalidSpec");
    let log = succeed(&mut space.kubectl("logs deployment/kafkatest"));
    assert_eq!(log.matches("\"WARN\"").count(), 1, "{log}");
}
