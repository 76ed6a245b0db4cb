//! A sandbox as a resource: its brokers run in the runner's pod, in a `restricted` namespace.

use std::process::Command;

use kafkatest::api::{Action, CANCEL_ANNOTATION, FINISH_ANNOTATION, Reason};
use serde_json::json;

use crate::support::{
    BINARY, Expect, ROOT,
    concurrency::heavy,
    needs,
    space::{Space, Test},
    succeed,
};

const LOAD: &str = "load: {rate: 300, recordSize: 100}";

fn install() -> Space {
    needs::lab();
    let mut build = Command::new(format!("{ROOT}/e2e/lab/lab.sh"));
    let image = succeed(build.args(["sandbox-image", BINARY, "3.9.1", "4.4.0"]));
    let space = Space::empty();
    let mut helm = space.helm_install(&format!("watchNamespaces={{{}}},crd.install=false,replicas=1", space.name));
    let images = json!({"3.9.1": image.trim(), "4.4.0": image.trim()});
    succeed(helm.arg("--set-json").arg(format!("sandbox.images={images}")));
    space
}

/// Annotates the test while a broker is frozen.
fn interrupt<'a>(space: &'a Space, name: &str, annotation: &str, rest: &str) -> Test<'a> {
    let steps = "disruptions: [{action: Freeze, after: 1s, duration: 10m}]";
    let test = space.apply(name, &format!("cluster: {{sandbox: {{}}}}, {LOAD}, {steps}, {rest}"));
    test.wait("the freeze", |status| status.verdict.is_some() || status.message.as_ref().unwrap().contains("Freeze"));
    test.annotate(annotation, "1");
    test
}

#[test]
fn a_sandbox_in_a_pod_is_upgraded_under_load_finished_and_cancelled() {
    let _permit = heavy();
    let space = install();
    let unlisted = space.apply("unlisted", "cluster: {sandbox: {version: 4.0.2}}").settled();
    unlisted.expect(Reason::InvalidSpec, "add \"4.0.2\" to the chart's sandbox.images");

    let cluster = "cluster: {sandbox: {version: 3.9.1, config: {min.insync.replicas: 2}}}";
    let steps = "disruptions: [{action: Upgrade, version: 4.4.0, after: 2s}]";
    // Brokers load a native library for each codec.
    let codecs = "producer: {config: {compression.type: snappy}}, topic: {config: {compression.type: zstd}}";
    let status = space.apply("upgrade", &format!("{cluster}, {LOAD}, {steps}, {codecs}")).settled();
    status.expect_pass(status.records().sent);
    let upgrades = &status.figures.disruptions;
    assert_eq!(upgrades.iter().map(|step| step.action).collect::<Vec<_>>(), [Action::Upgrade; 4]);
    assert!(upgrades.iter().all(|step| step.proof.as_ref().unwrap().contains("4.4.0")), "{upgrades:?}");
    assert_eq!(status.figures.sandbox.as_ref().unwrap().config["min.insync.replicas"], "2");
    assert!(space.report(&status).outcome.figures.timeline.is_some());

    let finished =
        interrupt(&space, "finished", FINISH_ANNOTATION, "topic: {config: {compression.type: lz4}}").settled();
    let records = finished.records();
    assert!(records.acked > 0 && records.verified == records.acked, "{:?}", finished.message);

    let cancelled = interrupt(&space, "cancelled", CANCEL_ANNOTATION, "").settled();
    cancelled.expect(Reason::Cancelled, "the cancel annotation");
    let warnings = space.report(&cancelled).outcome.figures.sandbox.unwrap().warnings;
    assert!(warnings.iter().any(|line| line.starts_with("node 101: ") && line.contains(" WARN ")), "{warnings:?}");
    assert!(cancelled.figures.sandbox.unwrap().warnings.is_empty());

    assert!(status.leftovers.is_empty() && finished.leftovers.is_empty() && cancelled.leftovers.is_empty());
    assert_eq!(space.pods_ever_made(), 3);
}
