//! The commands against a mock API server, for a run with workers, whose topic a clean-up Job removes.

use std::{fs, future::IntoFuture};

use axum::{Router, routing::get};
use serde_json::{Value, json};

const TESTS: &str = include_str!("stored/260b633/kafkatests.json");
const CONFIG_MAPS: &str = include_str!("stored/260b633/configmaps.json");
const TOPIC: &str = "kafkatest-workers-d9fddb61e7c5c782-20270112T0955Z";

fn stored(list: &str, name: &str) -> Value {
    let list: Value = serde_json::from_str(list).unwrap();
    list["items"].as_array().unwrap().iter().find(|item| item["metadata"]["name"] == name).unwrap().clone()
}

fn cleaned_up() -> Value {
    stored(TESTS, "workers")
}

fn cleanup_failed() -> Value {
    let mut test = cleaned_up();
    test["status"]["leftovers"] = json!([{"kind": "Topic", "name": TOPIC, "bootstrapServers": "kafka.default:9092"}]);
    test
}

fn cleaning_up() -> Value {
    let mut test = cleanup_failed();
    test["status"]["run"]["cleanupDone"] = Value::Null;
    test["status"]["run"]["settled"] = Value::Null;
    test
}

/// What a command prints. The response to a patch shows the clean-up under way, and every read gives `test`.
async fn output_of(arguments: &[&str], test: Value) -> String {
    let respond = |body: Value| move || std::future::ready(body.to_string());
    let report = stored(CONFIG_MAPS, "workers-d10ec6ec-1-report");
    let routes = Router::new()
        .route(
            "/apis/kafkatest.dev/v1alpha1/namespaces/stored/kafkatests/workers",
            get(respond(test)).patch(respond(cleaning_up())),
        )
        .route("/api/v1/namespaces/stored/configmaps/workers-d10ec6ec-1-report", get(respond(report)));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let kubeconfig = json!({
        "current-context": "mock",
        "contexts": [{"name": "mock", "context": {"cluster": "mock", "namespace": "stored"}}],
        "clusters": [{"name": "mock", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
    });
    tokio::spawn(axum::serve(listener, routes).into_future());

    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, kubeconfig.to_string()).unwrap();
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_kafkatest"));
    // Without the environment, no proxy comes between the command and the mock.
    let output = command.env_clear().args(arguments).arg("--kubeconfig").arg(file.path()).output().await.unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("note:").count(), 0, "{output:?}");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn report_follows_the_cleanup() {
    let report = ["report", "workers"];
    assert!(output_of(&report, cleaning_up()).await.contains(&format!("{TOPIC} (removal is pending)")));
    assert!(output_of(&report, cleanup_failed()).await.contains(&format!("{TOPIC} (could not be removed)")));
    assert!(!output_of(&report, cleaned_up()).await.contains(&format!("Topic {TOPIC}")));
}

#[tokio::test]
async fn a_wait_lasts_until_the_cleanup_has_ended() {
    let rerun = ["rerun", "workers", "--wait"];
    assert!(output_of(&rerun, cleanup_failed()).await.contains(&format!("{TOPIC} (could not be removed)")));
    assert!(!output_of(&rerun, cleaned_up()).await.contains(&format!("Topic {TOPIC}")));
}
