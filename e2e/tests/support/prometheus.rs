//! A real Prometheus on loopback, which scrapes one canary.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{cli::CliRun, free_address, until};

/// It is killed when it is dropped.
pub struct Prometheus {
    _process: CliRun,
    _folder: TempDir,
    address: String,
}

impl Prometheus {
    /// The scrape is the one in docs/canary-metrics.md. `rules` is the spec of a PrometheusRule.
    pub fn start(rules: &Value, canary_address: &str) -> Self {
        let (folder, address) = (TempDir::new().unwrap(), free_address());
        let target = json!({"targets": [canary_address], "labels": {"canary": "prod"}});
        let config = json!({
            "rule_files": ["rules.json"],
            "scrape_configs": [{"job_name": "kafkatest-canary", "scrape_interval": "15s", "static_configs": [target]}],
        });
        fs::write(folder.path().join("rules.json"), rules.to_string()).unwrap();
        fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
        let mut command = Command::new("prometheus");
        command.current_dir(&folder).args(["--config.file=config.json", "--storage.tsdb.path=data"]);
        let process = CliRun::spawn(command.arg(format!("--web.listen-address={address}")));
        until("Prometheus to be ready", || ureq::get(format!("http://{address}/-/ready")).call().is_ok());
        Self { _process: process, _folder: folder, address }
    }

    /// The series of an instant query, each with its `metric` and `value`.
    pub fn query(&self, query: &str) -> Vec<Value> {
        let request = ureq::get(format!("http://{}/api/v1/query", self.address)).query("query", query);
        let mut response = request.call().unwrap_or_else(|error| panic!("{query}: {error}"));
        let response: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        response["data"]["result"].as_array().unwrap().clone()
    }

    /// The values that this label has in the query's series.
    pub fn label_values(&self, query: &str, label: &str) -> Vec<String> {
        self.query(query).iter().map(|series| series["metric"][label].as_str().unwrap().to_owned()).collect()
    }
}
