//! `cluster.strimzi`, on real listeners. Strimzi's own operator is not in the lab, so the test writes its resources.

use kafkatest::api::Reason;
use serde_json::{Value, json};

use crate::support::{
    BRIEF, Expect,
    canary_resource::CanaryResource,
    secured::{Listener, SECURED},
    space::{Space, await_established, kubectl},
    succeed,
};

fn install(space: &Space, version: &str) {
    for kind in ["Kafka", "KafkaUser"] {
        let (plural, schema) = (
            format!("{}s", kind.to_lowercase()),
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}),
        );
        let versions = ["v1beta2", "v1"].map(|name| json!({"name": name, "served": name == version, "storage": name == "v1", "schema": schema, "subresources": {"status": {}}}));
        let spec = json!({"group": "kafka.strimzi.io", "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions});
        let name = format!("{plural}.kafka.strimzi.io");
        space.kubectl_apply(&json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": name}, "spec": spec})).unwrap();
        await_established(&name);
    }
}

fn write(space: &Space, version: &str, (kind, name): (&str, &str), spec: Value, mut status: Value, observed: u32) {
    let resource = json!({"apiVersion": format!("kafka.strimzi.io/{version}"), "kind": kind, "metadata": {"name": name}, "spec": spec});
    crate::support::eventually("the new version to be served", || space.kubectl_apply(&resource).ok());
    (status["observedGeneration"], status["conditions"]) =
        (json!(observed), json!([{"type": "Ready", "status": "True"}]));
    succeed(
        space
            .kubectl(&format!("patch {kind}.{version}.kafka.strimzi.io {name} --subresource=status --type=merge -p"))
            .arg(json!({"status": status}).to_string()),
    );
}

#[test]
fn three_names_are_enough_and_a_run_waits_for_the_upgrade_to_end() {
    // Elsewhere it would replace a real Strimzi's CRDs.
    crate::support::needs::lab();
    let space = Space::new("");
    SECURED.copy_into(&space, "kafkatest-user");
    succeed(&mut kubectl("delete crd --ignore-not-found kafkas.kafka.strimzi.io kafkausers.kafka.strimzi.io"));
    let apply = |name: &str, listener, user| {
        space
            .apply(name, &format!("cluster: {{strimzi: {{kafka: main, listener: {listener}, user: {user}}}}}, {BRIEF}"))
    };
    let waits = |test: &crate::support::space::Test, words| {
        test.wait(words, |status| {
            status.reason == Some(Reason::WaitingForKafka) && status.message.as_ref().unwrap().contains(words)
        });
    };
    let roots = [std::fs::read_to_string(SECURED.secrets.join("kafkatest-lab/ca.crt")).unwrap()];
    let kafka = |api, release: &str, observed| {
        let declared = [("scram", "scram-sha-512"), ("mutual", "tls")]
            .map(|(name, kind)| json!({"name": name, "tls": true, "authentication": {"type": kind}}));
        let live = [("scram", Listener::Sasl), ("mutual", Listener::MutualTls)]
            .map(|(name, it)| json!({"name": name, "bootstrapServers": it.address(), "certificates": roots}));
        write(
            &space,
            api,
            ("Kafka", "main"),
            json!({"kafka": {"version": release, "listeners": declared}}),
            json!({"listeners": live, "kafkaVersion": release}),
            observed,
        );
    };
    let user = |api, name, kind, secret| {
        write(
            &space,
            api,
            ("KafkaUser", name),
            json!({"authentication": {"type": kind}}),
            json!({"username": "admin", "secret": secret}),
            1,
        );
    };

    let first = apply("first", "scram", "by-password");
    waits(&first, "Kafka main is not in");
    install(&space, "v1beta2");
    kafka("v1beta2", "4.3.0", 1);
    waits(&first, "KafkaUser by-password is not in");
    user("v1beta2", "by-password", "scram-sha-512", "kafkatest-user");
    assert_eq!(first.finished().expect_pass(600).run.as_ref().unwrap().kafka_version.as_deref(), Some("4.3.0"));

    install(&space, "v1");
    kafka("v1", "4.4.0", 1);
    user("v1", "by-certificate", "tls", "kafkatest-user");
    let second = apply("second", "mutual", "by-certificate");
    waits(&second, "generation 2");
    kafka("v1", "4.4.0", 2);
    assert_eq!(second.finished().expect_pass(600).run.as_ref().unwrap().kafka_version.as_deref(), Some("4.4.0"));

    // A canary goes on through the next upgrade.
    let spec = "cluster: {strimzi: {kafka: main, listener: mutual, user: by-certificate}}";
    let canary = CanaryResource::apply(&space, "prod", spec);
    let pod = canary.shows("Healthy").pod;
    kafka("v1", "4.5.0", 2);
    space.await_reconciles(2);
    assert_eq!(canary.shows("Healthy").pod, pod);

    kafka("v1", "4.5.0", 3);
    user("v1", "powerful", "tls", "powerful");
    apply("borrowed", "mutual", "powerful").finished().expect(Reason::InvalidSpec, "allowedSecrets");
    apply("misspelt", "mutaul", "powerful").finished().expect(Reason::InvalidSpec, "has only scram, mutual");
}
