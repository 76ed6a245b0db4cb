//! The files in `config/gitops`, and the chart's monitoring.

use std::{fs, process::Command};

use kafkatest::api::Reason;
use serde_json::{Value, json};

use crate::support::{
    BRIEF, DOOMED, ENDLESS, Expect, ROOT, attempt, eventually,
    kafka::Kafka,
    manifest, setting,
    space::{Space, block_on},
    succeed, until, with_enough_time, yaml,
};

pub fn tool(name: &str) -> Command {
    let mut command = Command::new("e2e/lab/tool.sh");
    command.arg(name);
    command
}

pub fn file(text: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

/// An example's documents, for this cluster.
pub fn example(path: &str) -> Vec<Value> {
    let text = fs::read_to_string(format!("{ROOT}/config/{path}")).unwrap();
    let text =
        text.replace("kafka:9092", &Kafka::shared().servers).replace("kafkatest:0.1.0", &setting("KAFKATEST_IMAGE"));
    serde_saphyr::from_multiple(&text).unwrap()
}

fn lua(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Null => "nil".into(),
        Value::String(text) => format!("[=====[{text}]=====]"),
        Value::Array(items) => table(items.iter().map(lua).collect()),
        Value::Object(fields) => {
            table(fields.iter().map(|(key, value)| format!("[ {} ]={}", lua(&json!(key)), lua(value))).collect())
        }
        plain => plain.to_string(),
    }
}

/// As Argo CD runs it: with no standard library.
pub fn health(resource: &Value) -> String {
    let config = example("gitops/argocd/health.yaml").remove(0);
    let key = format!("resource.customizations.health.kafkatest.dev_{}", resource["kind"].as_str().unwrap());
    let script = config["data"][key].as_str().unwrap();
    let program = format!(
        "local obj = {}\nlocal out, string, table, math, os, io = io\nout.write((function() {script} end)().status)",
        lua(resource)
    );
    succeed(tool("lua").arg(file(&program).path()))
}

#[test]
fn the_argo_cd_health_check_follows_real_statuses() {
    let space = Space::empty();
    let health_of = |name| health(&json!(block_on(space.tests().get(name)).unwrap()));
    let specs = [
        ("pass", BRIEF),
        ("fail", DOOMED),
        ("running", ENDLESS),
        ("wrong", "topic: {name: __x}"),
        ("later", "schedule: '0 0 1 1 *'"),
        ("held", "suspend: true"),
    ];
    let [pass, fail, running, wrong, later, held] = specs.map(|(name, spec)| space.apply(name, spec));
    assert_eq!(health_of("pass"), "Progressing");
    let operator = space.local_operator("");
    pass.settled();
    running.producing();
    [fail, wrong].iter().for_each(|test| _ = test.finished());
    [later, held].iter().for_each(|test| _ = test.wait("a status", |_| true));
    assert_eq!(
        specs.map(|(name, _)| health_of(name)),
        ["Healthy", "Degraded", "Progressing", "Degraded", "Healthy", "Suspended"]
    );
    drop(operator);
    pass.patch(json!({"spec": {"rerun": 2}}));
    assert_eq!((health_of("pass"), health(&manifest("new", ""))), ("Progressing".into(), "Progressing".into()));
}

fn succeeds(space: &Space, job: &Value) -> bool {
    space.kubectl_apply(job).unwrap();
    eventually("the Job to end", || {
        let status = space.jobs().into_iter().find(|it| job["metadata"]["name"] == json!(it.metadata.name))?.status?;
        status.succeeded.or(status.failed).map(|_| status.succeeded.is_some())
    })
}

#[test]
fn the_hook_pair_spans_a_sync_and_the_rollouts_job_gives_a_verdict() {
    let space = Space::new("");
    let ([start, finish, rest @ ..], [analysis, test]) =
        (&example("gitops/argocd/upgrade-hooks.yaml")[..], &example("gitops/rollouts.yaml")[..])
    else {
        panic!("the examples have other documents")
    };
    let quick = yaml(&test.to_string().replace("type: RoundTrip", "load: {records: 10}").replace("p99: 1s", "p99: 1m"));
    rest.iter().chain([&quick]).for_each(|resource| drop(space.kubectl_apply(resource).unwrap()));
    assert!(succeeds(&space, start));
    space.test("upgrade-gate").producing();
    assert!(succeeds(&space, finish));
    space.test("upgrade-gate").finished().expect(Reason::Verified, "finished early");
    let late = attempt(&mut space.cli("finish upgrade-gate --wait"));
    assert!(late.as_ref().is_err_and(|error| error.contains("no run in progress")), "{late:?}");

    let spec = &analysis["spec"]["metrics"][0]["provider"]["job"]["spec"];
    assert!(succeeds(
        &space,
        &json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "analysis"}, "spec": spec})
    ));
}

#[test]
fn submit_and_rerun_exit_with_the_verdict() {
    let space = Space::new("");
    let code = |arguments: &str| space.cli(arguments).output().unwrap().status.code();
    for (spec, expected) in [(BRIEF, 0), (DOOMED, 1), ("suspend: true", 2), ("pod: {serviceAccountName: admin}", 3)] {
        let file = file(&manifest("gate", spec).to_string());
        assert_eq!(code(&format!("submit {} --wait", file.path().display())), Some(expected), "{spec}");
    }
    assert_eq!((code("rerun gate --wait"), code("rerun absent")), (Some(3), Some(2)));
    assert_eq!(space.test("gate").finished().history.len(), 4);

    space.test("gate").patch(json!({"spec": {"thresholds": {"maxLost": 100}}}));
    let stricter = file(&manifest("gate", BRIEF).to_string());
    let refusal = attempt(space.cli("submit --wait").arg(stricter.path())).unwrap_err();
    assert!(refusal.contains("would keep spec.thresholds.maxLost"), "{refusal}");
}

#[test]
fn a_finish_that_comes_during_the_audit_passes_no_gate() {
    let space = Space::new("");
    let finish_late = |seconds| {
        let fault = format!("{{fault: ReadError, operation: audit, duration: {seconds}s}}");
        let test = space.apply("late", &format!("{BRIEF}, faults: {{once: [{fault}]}}"));
        test.wait("the audit", |status| status.reason == Some(Reason::Auditing) || status.verdict.is_some());
        (test, attempt(&mut space.cli("finish late --wait")).unwrap_err())
    };
    let (test, refusal) =
        with_enough_time([15, 60], finish_late, |(_, refusal)| !refusal.contains("no run in progress"));
    assert!(refusal.contains("had ended by itself"), "{refusal}");
    assert_eq!(test.finished().expect_pass(600).figures.finished_early, None);
}

#[test]
fn every_sample_is_one_that_the_api_server_and_the_planner_take() {
    let space = Space::empty();
    let samples = fs::read_dir(format!("{ROOT}/config/samples")).unwrap().map(|entry| entry.unwrap().path());
    let samples = samples.filter(|path| path.is_file());
    for path in samples.chain([format!("{ROOT}/config/gitops/argocd/tracked.yaml").into()]) {
        succeed(space.kubectl("apply --dry-run=server -f").arg(&path));
        succeed(Command::new(crate::support::BINARY).args(["run", "--dry-run"]).arg(&path));
    }
}

#[test]
fn promtool_takes_the_metrics_and_the_rules_and_all_that_they_and_the_dashboard_name_exists() {
    let space = Space::new("monitoring.dashboard=true,networkPolicy.enabled=true,reaper.interval=1s");
    let stuck = space.apply("stuck", crate::support::NOWHERE);
    let test = space.apply("canary", &format!("{BRIEF}, schedule: '0 0 1 1 *'"));
    test.wait("the schedule", |_| true);
    test.patch(json!({"spec": {"rerun": 1}}));
    test.finished().expect_pass(600);
    stuck.stuck(Reason::Unschedulable, "");
    stuck.expire_start_timeout();
    stuck.finished();
    let metrics = eventually("the metrics", || {
        let latest = ["kafkatest_test_last_passed_timestamp_seconds{", "kafkatest_reaped_runs_total{"];
        Some(space.metrics()).filter(|it| latest.iter().all(|series| it.contains(series)))
    });
    succeed(tool("promtool").args(["check", "metrics"]).stdin(file(&metrics).reopen().unwrap()));

    let optional = "monitoring.rules=true,monitoring.serviceMonitor=true,monitoring.dashboard=true,userRoles.enabled=true,userRoles.aggregate=true";
    let rendered: Vec<Value> = serde_saphyr::from_multiple(&succeed(
        &mut space.helm(&format!("template charts/kafkatest --set crd.install=false,{optional}")),
    ))
    .unwrap();
    let of_kind = |kind: &str| rendered.iter().find(|resource| resource["kind"] == kind).unwrap();
    let (rules, dashboard) = (
        of_kind("PrometheusRule")["spec"].to_string(),
        of_kind("ConfigMap")["data"]["kafkatest.json"].as_str().unwrap(),
    );
    succeed(tool("promtool").args(["test", "rules", "e2e/tests/packaging/alerts.yaml"]));
    let panels = serde_json::from_str::<Value>(dashboard).unwrap()["panels"].take();
    let queries = panels.as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let as_rules: Vec<_> = queries
        .enumerate()
        .map(|(index, query)| json!({"record": format!("query:{index}"), "expr": query["expr"]}))
        .collect();
    for text in [rules.clone(), json!({"groups": [{"name": "dashboard", "rules": as_rules}]}).to_string()] {
        succeed(tool("promtool").args(["check", "rules"]).arg(file(&text).path()));
    }
    let words = [&rules, dashboard].into_iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let named: Vec<_> = words.filter(|word| word.starts_with("kafkatest_")).collect();
    assert!(named.len() > 15);
    for name in named {
        assert!(metrics.lines().any(|line| line.split(['{', ' ']).next() == Some(name)), "{name} is not in {metrics}");
    }
    test.delete();
    until("its series to go", || !space.metrics().contains("canary"));
}
