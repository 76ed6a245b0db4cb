//! The chart, the image and the main job.

use std::fs;

use k8s_openapi::api::{core::v1::ConfigMap, events::v1::Event};
use kafkatest::{
    api::{Reason, events::Body},
    operator::archive::Archive,
};

use crate::support::{
    BRIEF, DOOMED, Expect, ROOT, attempt, brokers,
    concurrency::heavy,
    kafka::Kafka,
    manifest,
    space::{Space, await_no_runners, kubectl},
    succeed, timeout_option, until,
};

#[test]
fn the_smallest_manifest_passes_under_the_charts_cluster_wide_operator() {
    let (space, kafka) = (Space::alone(), Kafka::shared());
    succeed(space.helm_install("replicas=1").args(["--wait", "--take-ownership", "--force-conflicts"]));
    let sample = fs::read_to_string(format!("{ROOT}/config/samples/smoke.yaml")).unwrap();
    space.kubectl_apply(&crate::support::yaml(&sample.replace("kafka:9092", &kafka.servers))).unwrap();
    let test = space.test("smoke");
    let status = test.settled();
    status.expect_pass(100_000);
    assert_eq!((status.figures.offsets.len(), status.figures.cluster.as_ref().unwrap().brokers), (6, 3));
    assert!(status.figures.latency.unwrap().end_to_end.is_some());
    kafka.expect_nothing_left(&status);
    await_no_runners(&space);

    let table = succeed(&mut space.kubectl("get kt"));
    let cells: Vec<_> = table.split_whitespace().collect();
    assert_eq!(cells[..9], ["NAME", "TYPE", "PHASE", "VERDICT", "REASON", "RECORDS", "LOST", "ACK-P99-MS", "AGE"]);
    assert_eq!(cells[9..16], ["smoke", "Integrity", "Finished", "Passed", "Verified", "100000", "0"]);

    let archive = Archive::from_config_map(&space.list::<ConfigMap>("kafkatest.dev/run-id")[0]).unwrap();
    assert!(archive.events.iter().map(|event| event.seq).eq(1..=archive.events.len() as u64));
    assert!(archive.events.len() > 3 && matches!(archive.events.last().unwrap().body, Body::Result(_)));
    assert_eq!(archive.report.unwrap().outcome.figures.for_status(), status.figures);
    let events: Vec<_> = space
        .list::<Event>("")
        .into_iter()
        .filter(|event| event.reporting_controller.as_deref() == Some("kafkatest"))
        .collect();
    assert_eq!(
        events.iter().map(|event| event.reason.as_deref().unwrap()).collect::<Vec<_>>(),
        ["Created", "Started", "Passed"]
    );

    let proxy = format!("get --raw /api/v1/namespaces/{}/services/kafkatest-metrics:8080/proxy", space.name);
    assert!(space.metrics().contains("kafkatest_runs_total{verdict=\"Passed\"} 1"));
    assert_eq!(succeed(&mut kubectl(&format!("{proxy}/healthz"))), "ok\n");
    let log = succeed(&mut space.kubectl("logs deployment/kafkatest"));
    assert!(
        log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["level"] == "INFO"),
        "{log}"
    );
    let account = format!("--as=system:serviceaccount:{}:operator-kafkatest", space.name);
    for forbidden in ["get secrets", "delete pods", "create pods", "update kafkatests"] {
        assert!(attempt(&mut space.kubectl(&format!("auth can-i {forbidden} {account}"))).is_err(), "{forbidden}");
    }

    // An upgrade restores the CRD, and an uninstall leaves it and its tests.
    let short_names = "get crd kafkatests.kafkatest.dev -o jsonpath={.spec.names.shortNames}";
    succeed(
        kubectl("patch crd kafkatests.kafkatest.dev --type=merge -p")
            .arg(r#"{"spec":{"names":{"shortNames":["old"]}}}"#),
    );
    succeed(space.helm_install("").arg("--force-conflicts"));
    assert_eq!(succeed(&mut kubectl(short_names)), r#"["kt"]"#);
    succeed(&mut space.helm("uninstall kafkatest --wait"));
    assert_eq!(test.status(), Some(status));
}

#[test]
fn the_offsets_in_the_status_are_those_that_kafkas_own_tool_reports() {
    let _permit = heavy();
    let (space, topic) = (Space::new(""), crate::support::unique("offsets"));
    let reported = || {
        let tool = [
            "tool",
            "org.apache.kafka.tools.GetOffsetShell",
            "--topic",
            &topic,
            "--bootstrap-server",
            &Kafka::shared().servers,
        ];
        let lines = succeed(brokers::script(0).args(tool));
        lines.lines().map(|line| line.rsplit(':').next().unwrap().parse().unwrap()).collect::<Vec<i64>>()
    };
    space.apply("first", &format!("topic: {{name: {topic}}}, load: {{records: 1001}}")).finished().expect_pass(1_001);
    let starts = reported();
    let status = space.apply("second", &format!("topic: {{name: {topic}}}")).finished();
    status.expect_pass(100_000);
    let offsets = &status.figures.offsets;
    assert_eq!(offsets.iter().map(|it| it.start).collect::<Vec<_>>(), starts);
    assert_eq!(offsets.iter().map(|it| it.end.unwrap()).collect::<Vec<_>>(), reported());
    assert!(offsets.iter().all(|it| it.verified == it.acked && it.acked as i64 == it.end.unwrap() - it.start));
}

fn expect_gate(space: &Space, passes: bool) {
    space.test("gate").status().unwrap().expect(if passes { Reason::Verified } else { Reason::AckLatencyTooHigh }, "");
}

#[test]
fn kubectl_wait_tells_pass_from_failure_even_just_after_an_edit() {
    let space = Space::new("");
    for (spec, passes) in [(BRIEF, true), (DOOMED, false), (BRIEF, true)] {
        space.kubectl_apply(&manifest("gate", spec)).unwrap();
        succeed(space.kubectl("wait --for=condition=Finished kafkatest/gate").arg(timeout_option()));
        assert_eq!(
            attempt(&mut space.kubectl("wait --for=condition=Ready kafkatest/gate --timeout=0")).is_ok(),
            passes
        );
        expect_gate(&space, passes);
    }
}

#[test]
fn helm_wait_tells_pass_from_failure_even_just_after_an_edit() {
    let (space, chart) = (Space::new(""), tempfile::tempdir().unwrap());
    fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: gate, version: 1.0.0}").unwrap();
    fs::create_dir(chart.path().join("templates")).unwrap();
    for (spec, passes) in [(BRIEF, true), (DOOMED, false), (BRIEF, true)] {
        fs::write(chart.path().join("templates/test.yaml"), serde_saphyr::to_string(&manifest("gate", spec)).unwrap())
            .unwrap();
        let installed = attempt(space.helm("upgrade --install --wait gate").arg(chart.path()).arg(timeout_option()));
        assert_eq!(installed.is_ok(), passes, "{installed:?}");
        expect_gate(&space, passes);
    }
}

#[test]
fn a_test_that_no_operator_has_seen_is_not_ready() {
    let space = Space::empty();
    space.apply("unseen", BRIEF);
    assert_eq!(succeed(&mut space.kubectl("get kt unseen -o jsonpath={.status.observedGeneration}")), "-1");
    let mut operator = space.local_operator("");
    until("the operator to start", || space.test("unseen").status().is_some());
    rustix::process::kill_process(rustix::process::Pid::from_child(&operator.0), rustix::process::Signal::TERM)
        .unwrap();
    assert!(crate::support::eventually("a clean shutdown", || operator.0.try_wait().unwrap()).success());
}

#[test]
fn the_chart_refuses_kubernetes_before_1_29_whatever_a_vendor_appends() {
    let renders = |version: &str| {
        let mut helm = std::process::Command::new("helm");
        attempt(helm.args(["template", "charts/kafkatest", "--set=crd.install=false", "--kube-version", version]))
            .is_ok()
    };
    assert_eq!(["v1.28.15", "v1.28.15-eks-036c24b"].map(renders), [false; 2]);
    assert_eq!(["v1.29.0-eks-036c24b", "v1.31.1-gke.1846000", "v1.34.3+k3s1"].map(renders), [true; 3]);
}
