//! `make overhead`: what the operator costs. These are timed, so they run alone, optimised, and outside CI.

use std::{
    fs,
    time::{Duration, Instant},
};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams, PostParams},
};
use serde_json::json;

use crate::support::{
    BRIEF, Expect, manifest, setting,
    space::{LocalProcess, Space, block_on, find_process},
    unique, until,
};

const ROUNDS: usize = 7;

fn median(mut measure: impl FnMut()) -> f64 {
    let time = |_| {
        let began = Instant::now();
        measure();
        let took = began.elapsed().as_secs_f64();
        // The kubelet works on a one-second cycle, and the next round must not fall into step with it.
        std::thread::sleep(Duration::from_millis(fastrand::u64(2_000..3_000)));
        took
    };
    let mut times: Vec<_> = (0..ROUNDS).map(time).collect();
    times.sort_by(f64::total_cmp);
    times[ROUNDS / 2]
}

fn apply_to_verdict(space: &Space) -> f64 {
    median(|| _ = space.apply(&unique("test"), BRIEF).finished().expect_pass(600))
}

#[test]
#[ignore = "timed"]
fn a_test_takes_at_most_a_second_longer_than_a_bare_job() {
    let space = Space::new("");
    let config = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "test"}, "data": {"test.yaml": manifest("bare", BRIEF).to_string()}});
    space.kubectl_apply(&config).unwrap();
    space.apply("warm-up", BRIEF).settled();
    let pod = json!({
        "restartPolicy": "Never",
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "volumes": [{"name": "test", "configMap": {"name": "test"}}],
        "containers": [{
            "name": "test", "image": setting("KAFKATEST_IMAGE"), "args": ["run", "/test/test.yaml"],
            "volumeMounts": [{"name": "test", "mountPath": "/test"}],
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        }],
    });
    let jobs = kube::Api::<k8s_openapi::api::batch::v1::Job>::namespaced(crate::support::space::client(), &space.name);
    let bare = median(|| {
        let name = unique("bare");
        let job =
            serde_json::from_value(json!({"metadata": {"name": name}, "spec": {"template": {"spec": pod}}})).unwrap();
        block_on(jobs.create(&PostParams::default(), &job)).unwrap();
        until("the Job", || block_on(jobs.get(&name)).unwrap().status.is_some_and(|status| status.succeeded.is_some()));
    });
    let ours = apply_to_verdict(&space);
    println!("apply to verdict: {ours:.1} s; a bare Job, until it has succeeded: {bare:.1} s");
    assert!(ours <= bare + 1.0);
}

#[test]
#[ignore = "timed"]
fn with_ten_tests_the_operators_pod_stays_under_20_mib() {
    let space = Space::new("resources.requests.memory=20Mi,resources.limits.memory=20Mi");
    let tests = [(); 10].map(|()| space.apply(&unique("test"), BRIEF));
    tests.iter().for_each(|test| _ = test.settled().expect_pass(600));
    let [pod] = &space.list::<Pod>("app.kubernetes.io/name=kafkatest")[..] else { panic!("there is one operator") };
    let container = &pod.status.as_ref().unwrap().container_statuses.as_ref().unwrap()[0];
    let process = find_process(&format!("HOSTNAME={}", pod.name_any()), |command| command.contains("operator"));
    let status = fs::read_to_string(process.join("status")).unwrap();
    let [own, code] = ["RssAnon:", "RssFile:"].map(|field| mib(&status, field));
    println!("10 tests under a limit of 20 MiB: {own} MiB of its own, and {code} MiB of files mapped");
    assert_eq!(container.restart_count, 0);
    assert!(own < 20);
}

fn mib(status: &str, field: &str) -> u64 {
    status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1024
}

fn peak_mib(operator: &LocalProcess) -> u64 {
    mib(&fs::read_to_string(format!("/proc/{}/status", operator.0.id())).unwrap(), "VmHWM:")
}

#[test]
#[ignore = "timed"]
fn five_thousand_finished_tests_cost_no_writes_little_memory_and_no_time() {
    let space = Space::empty();
    let operator = space.local_operator("");
    let few = apply_to_verdict(&space);
    let [.., finished] = [(); 3].map(|()| space.apply(&unique("test"), BRIEF).settled());
    println!("10 tests: {} MiB, {few:.1} s to a verdict", peak_mib(&operator));
    drop(operator);

    let tests = space.tests();
    let copy = async |number| {
        let test: DynamicObject = serde_json::from_value(manifest(&format!("old-{number}"), BRIEF)).unwrap();
        let mut test = tests.create(&PostParams::default(), &test).await.unwrap();
        test.data["status"] = json!(finished);
        tests.replace_status(&format!("old-{number}"), &PostParams::default(), &test).await.unwrap();
    };
    block_on(futures::stream::iter(0..5_000).for_each_concurrent(8, copy));
    let versions = || {
        let listed = block_on(tests.list_metadata(&ListParams::default())).unwrap();
        listed.items.into_iter().map(|test| test.metadata.resource_version).collect::<Vec<_>>()
    };
    let (before, operator) = (versions(), space.local_operator("--reaper-interval=1s --listen=127.0.0.1:29180"));
    std::thread::sleep(Duration::from_secs(30));
    let metrics =
        crate::support::succeed(std::process::Command::new("curl").args(["-s", "http://127.0.0.1:29180/metrics"]));
    assert!(
        versions() == before
            && metrics.contains("old-4999")
            && metrics.contains("kafkatest_reconcile_duration_seconds_count 0\n")
    );
    let many = apply_to_verdict(&space);
    println!(
        "5,000 tests: {} MiB, {many:.1} s to a verdict, and no call to the API server when idle",
        peak_mib(&operator)
    );
    assert!(peak_mib(&operator) < 100 && many <= few + 0.5);
}

#[test]
#[ignore = "timed"]
fn commands_answer_at_once_and_the_largest_report_renders_quickly() {
    let (space, file) = (Space::new(""), tempfile::Builder::new().suffix(".json").tempfile().unwrap());
    space.apply("test", "load: {rate: 2000, duration: 5s}").settled();
    let millis = |command: &str| {
        let time = |_| {
            let began = Instant::now();
            crate::support::succeed(&mut space.cli(command));
            began.elapsed().as_millis()
        };
        let slowest = (0..5).map(time).max().unwrap();
        println!("{command}: {slowest} ms");
        slowest
    };
    fs::write(&file, manifest("other", &format!("{BRIEF}, suspend: true")).to_string()).unwrap();
    let submit = format!("submit {}", file.path().display());
    for command in ["report test", "report test -o html", "compare test", "attach test", &submit, "rerun other"] {
        assert!(millis(command) < 200);
    }

    // However long a run is, its series has at most 600 samples.
    let mut large: serde_json::Value =
        serde_json::from_str(&crate::support::succeed(&mut space.cli("report test -o json"))).unwrap();
    for (list, key, count, step) in [
        ("/offsets", "partition", 10_000, 1),
        ("/details/partitions", "id", 10_000, 1),
        ("/details/series", "atSeconds", 600, 432),
    ] {
        let rows = large["status"].pointer_mut(list).unwrap();
        *rows = (0..count).map(|index| (rows[0][key] = json!(index * step), rows[0].clone()).1).collect();
    }
    large["status"]["details"]["sampleSeconds"] = json!(432);
    fs::write(&file, large.to_string()).unwrap();
    for format in ["text", "json", "yaml", "junit", "markdown", "csv", "html"] {
        assert!(millis(&format!("report {} -o {format}", file.path().display())) < 2_000);
    }
}
