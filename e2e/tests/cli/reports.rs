//! What people do with finished runs: reports, comparisons, the MCP server, and a way in from Kates.

use std::{fs, process::Command};

use rmcp::{ServiceExt, model::CallToolRequestParams};
use serde_json::{Value, json};

use crate::support::{
    BINARY, BRIEF, DOOMED, ROOT, attempt,
    kafka::Kafka,
    manifest,
    space::{Space, block_on},
    succeed,
};

/// The names of the server's tools, and the answers to these calls.
fn over_mcp(space: &Space, calls: &[(&'static str, Value)]) -> (Vec<String>, Vec<Result<Value, String>>) {
    block_on(async {
        let (mut server, piped) = (tokio::process::Command::from(space.cli("mcp")), std::process::Stdio::piped);
        let mut server = server.stdin(piped()).stdout(piped()).kill_on_drop(true).spawn().unwrap();
        let client = ().serve((server.stdout.take().unwrap(), server.stdin.take().unwrap())).await.unwrap();
        let tools = client.list_all_tools().await.unwrap();
        assert!(tools.iter().all(|tool| tool.annotations.as_ref().unwrap().read_only_hint == Some(true)));
        let mut answers = Vec::new();
        for (tool, arguments) in calls {
            let answer = client
                .call_tool(CallToolRequestParams::new(*tool).with_arguments(arguments.as_object().unwrap().clone()))
                .await
                .unwrap();
            let text = &answer.content[0].as_text().unwrap().text;
            answers.push(if answer.is_error == Some(true) {
                Err(text.clone())
            } else {
                Ok(serde_json::from_str(text).unwrap())
            });
        }
        (tools.iter().map(|tool| tool.name.to_string()).collect(), answers)
    })
}

#[test]
fn a_tests_runs_are_reported_compared_and_served() {
    let (space, folder) = (Space::new(""), tempfile::tempdir().unwrap());
    let file = |name: &str| folder.path().join(name);
    let submit = |spec, options: &str| {
        fs::write(file("test.json"), manifest("gate", spec).to_string()).unwrap();
        space
            .cli(&format!("submit test.json --again --wait {options}"))
            .current_dir(&folder)
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!([BRIEF; 4].map(|spec| submit(spec, "")), [Some(0); 4]);
    assert_eq!(
        submit(DOOMED, "--save r.json --save r.xml --save r.md --save r.csv --save r.html --save r.txt"),
        Some(1)
    );

    for (format, saved) in [
        ("json", "r.json"),
        ("junit", "r.xml"),
        ("markdown", "r.md"),
        ("csv", "r.csv"),
        ("html", "r.html"),
        ("text", "r.txt"),
    ] {
        let shown = succeed(&mut space.cli(&format!("report gate -o {format}")));
        assert!(shown.contains("AckLatencyTooHigh") && shown == fs::read_to_string(file(saved)).unwrap(), "{format}");
        assert_eq!(succeed(space.cli(&format!("report -o {format}")).arg(file("r.json"))), shown, "{format}");
    }
    let junit = quick_junit::Report::deserialize_from_str(&fs::read_to_string(file("r.xml")).unwrap()).unwrap();
    assert_eq!((junit.failures, junit.errors), (2, 0));
    assert!(succeed(&mut space.cli("report kt/gate@2")).starts_with("gate: Passed"));

    let (trend, pair) = (succeed(&mut space.cli("compare gate")), succeed(&mut space.cli("compare gate@1 gate@4")));
    assert!(trend.matches("Verified").count() == 4 && trend.contains("workload was different"), "{trend}");
    assert!(pair.contains("noise band") && pair.contains("from runs 1, 2, 3."), "{pair}");

    let calls = [
        ("list_runs", json!({})),
        ("get_run", json!({"test": "gate"})),
        ("assess_run", json!({"test": "gate", "run": 4})),
        ("get_run", json!({"test": "../secrets"})),
    ];
    let (tools, answers) = over_mcp(&space, &calls);
    assert_eq!(tools, ["assess_run", "get_run", "list_runs"]);
    let [Ok(list), Ok(run), Ok(assessment), Err(_)] = &answers[..] else { panic!("{answers:?}") };
    assert_eq!(
        (list["finished"].as_array().unwrap().len(), &run["report"]["verdict"], &assessment["bandRuns"]),
        (5, &json!("Failed"), &json!([1, 2, 3]))
    );

    std::os::unix::fs::symlink(BINARY, file("kubectl-kafkatest")).unwrap();
    let mut plugin = Command::new("kubectl");
    plugin.env("PATH", format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap()));
    assert!(succeed(plugin.args(["kafkatest", "report", "gate", "-n", &space.name])).starts_with("gate: Failed"));
    assert!(succeed(Command::new(BINARY).args(["completions", "bash"])).contains("--after"));
}

#[test]
fn a_kates_file_becomes_tests_that_run() {
    let (space, imported) = (Space::new(""), tempfile::NamedTempFile::new().unwrap());
    let import =
        |file| attempt(Command::new(BINARY).args(["import", file, "--bootstrap-servers", &Kafka::shared().servers]));
    fs::write(&imported, import("e2e/tests/cli/kates.yaml").unwrap()).unwrap();
    assert!(fs::read_to_string(&imported).unwrap().contains("# maxAvgLatencyMs: 500 is left out"));
    assert_eq!(succeed(space.cli("submit --wait").arg(imported.path())).matches(": Passed").count(), 2);
    assert!(import("config/samples/smoke.yaml").unwrap_err().contains("not a Kates file"));
}

#[test]
fn the_readmes_quick_start_gives_what_it_shows() {
    let (space, readme) = (Space::new(""), fs::read_to_string(format!("{ROOT}/README.md")).unwrap());
    let sample = tempfile::NamedTempFile::new().unwrap();
    let manifest = fs::read_to_string(format!("{ROOT}/config/samples/smoke.yaml")).unwrap();
    fs::write(&sample, manifest.replace("kafka:9092", &Kafka::shared().servers)).unwrap();
    let run = |line: &str| {
        let line = line.replace("config/samples/smoke.yaml", sample.path().to_str().unwrap());
        succeed(
            &mut line
                .strip_prefix("kubectl ")
                .map_or_else(|| space.cli(line.trim_start_matches("kafkatest ")), |rest| space.kubectl(rest)),
        )
    };
    let printed: String = readme.lines().filter_map(|line| line.strip_prefix("$ ")).map(run).collect();
    let row = |text: &str| {
        text.lines()
            .find(|line| line.starts_with("smoke  "))
            .unwrap()
            .split_whitespace()
            .take(7)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(row(&printed), row(&readme));
}
