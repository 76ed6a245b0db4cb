//! Steps of a resource that need no broker's pod, steps that overlap, and controllers in pods of their own.

use kafkatest::api::Reason;
use serde_json::json;

use crate::support::{Expect, broker_pods::BrokerPods, concurrency::heavy, short_or_full, space::Space, succeed};

const LOAD: &str = "rate: 300, recordSize: 100";

#[test]
fn maintenance_as_a_resource_needs_no_grant() {
    let actions = ["MoveLeaders", "Reassign", "AddPartitions, count: 2", "RestartConsumers"];
    let actions = short_or_full(&actions[..2], &actions);
    let steps = Vec::from_iter(actions.iter().map(|action| format!("{{after: 100ms, action: {action}}}"))).join(", ");
    let status = Space::new("").apply("maintenance", &format!("load: {{{LOAD}}}, disruptions: [{steps}]")).finished();
    let recovered = format!("recovered from {} disruptions", actions.len());
    status.expect_pass(status.records().sent).expect(Reason::Verified, &recovered);
    assert!(status.figures.disruptions.iter().all(|step| step.proof.is_some() && step.impact.during.is_some()));
}

#[test]
fn steps_on_pods_overlap_with_maintenance_and_hit_a_controllers_own_pod() {
    let _permit = heavy();
    let pods = BrokerPods::with_separate_controller();
    let install = |fields: &str| {
        let space = Space::empty();
        let selector = "statefulset.kubernetes.io/pod-name";
        let brokers = format!("selector: '{selector} in (kafka-0,kafka-1,kafka-2)', {fields}");
        let mut helm = space.helm_install(&format!("watchNamespaces={{{}}},crd.install=false,replicas=1", space.name));
        succeed(helm.arg("--set-json").arg(format!("disruptions={}", json!([pods.grant(&space, &brokers)]))));
        space
    };
    let run = |space: &Space, workers: u32, steps: &str| {
        let spec = format!("{}, load: {{{LOAD}, workers: {workers}}}, disruptions: [{steps}]", pods.cluster());
        space.apply("steps", &spec).settled()
    };
    let hold = "{action: Freeze, after: 1s, target: {broker: 2}, overlap: true}";
    let crash_controller = "{action: Crash, after: 1s, target: {controller: Active}}";

    let space = install("signals: node");
    run(&space, 1, crash_controller).expect(Reason::DisruptionRefused, "losing controller 3 would leave 0 of 1");
    run(&space, 1, &format!("{hold}, {{action: Crash, target: {{broker: 1}}}}"))
        .expect(Reason::DisruptionRefused, "brokers 1 and 2 with the held steps");
    assert!(!pods.is_frozen(2));
    let status =
        run(&space, 2, &format!("{hold}, {{action: MoveLeaders}}, {{action: AddPartitions, after: 1s, count: 3}}"));
    status.expect_pass(status.records().sent);
    let [held, moved, _] = &status.figures.disruptions[..] else { panic!("{:?}", status.figures.disruptions) };
    assert!(held.confirmed_at < moved.injected_at && moved.confirmed_at <= held.undone_at);
    drop(space);

    let space = install("allowOutage: true, maxBrokers: 2, controllerSelector: app=kafkatest-broker");
    let before = pods.lives();
    let status =
        run(&space, 1, &format!("{crash_controller}, {{action: Crash, after: 1s, target: {{brokers: [1, 2]}}}}"));
    status.expect_pass(status.records().sent);
    assert_eq!(status.figures.disruptions[0].title(), "Crash of controller 3 (active controller, pod kafka-3)");
    let restarts = pods.lives().iter().zip(&before).map(|(now, then)| now.1 - then.1).collect::<Vec<_>>();
    assert_eq!(restarts, [0, 1, 1, 1]);
}
