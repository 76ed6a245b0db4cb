//! `--sandbox` and `--kafka-home`, which `run` and `check` share.

use std::path::Path;

use serde_json::{Value, json};

use super::process::print_stderr;
use crate::{
    api::KafkaVersion,
    plan::Plan,
    sandbox::{Installation, KafkaHome},
};

pub const WORKERS_NOTE: &str = "note: spec.load.workers is left out, so this one process sends the whole load";

#[derive(clap::Args)]
pub struct SandboxOptions {
    /// Start a disposable Apache Kafka for each test, whatever cluster the tests name [default version: the test's, or 4.4.0]
    #[arg(long, value_name = "VERSION", require_equals = true, conflicts_with_all = ["bootstrap_servers", "command_config"])]
    sandbox: Option<Option<KafkaVersion>>,
    /// Run a sandbox from this unpacked Kafka distribution, and not from jars that Maven fetches
    #[arg(long, value_name = "DIR", value_parser = |folder: &str| KafkaHome::open(Path::new(folder)))]
    kafka_home: Option<KafkaHome>,
}

impl SandboxOptions {
    pub fn replaces_cluster(&self) -> bool {
        self.sandbox.is_some()
    }

    /// Changes a spec as the flags ask. A field of the wrong type is left for the plan to report.
    pub fn apply(&self, spec: &mut Value) {
        if self.replaces_cluster() {
            if let Some(load) = spec.get_mut("load").and_then(Value::as_object_mut)
                && load.get("workers").and_then(Value::as_u64) > Some(1)
            {
                load.remove("workers");
                print_stderr(WORKERS_NOTE);
            }
            if spec["cluster"].is_null() {
                spec["cluster"] = json!({});
            }
            if let Some(cluster) = spec["cluster"].as_object_mut() {
                cluster.retain(|field, _| !["bootstrapServers", "strimzi", "tls", "sasl"].contains(&field.as_str()));
                cluster.entry("sandbox").or_insert(json!({}));
            }
        }
        let Some(sandbox) = spec.pointer_mut("/cluster/sandbox").and_then(Value::as_object_mut) else { return };
        if let Some(version) = self.sandbox.flatten() {
            sandbox.insert("version".into(), json!(version));
        }
        if let Some(home) = &self.kafka_home {
            sandbox.entry("version").or_insert(json!(home.version));
        }
    }

    /// Refuses a test that would not use `--kafka-home`, since its verdict would be taken for that distribution's.
    pub fn check_home(&self, plan: &Plan) -> anyhow::Result<()> {
        let Some(KafkaHome { version, .. }) = &self.kafka_home else { return Ok(()) };
        let Some(sandbox) = &plan.sandbox else {
            anyhow::bail!("--kafka-home has no effect without a sandbox: add --sandbox")
        };
        anyhow::ensure!(
            sandbox.versions().contains(version),
            "--kafka-home has Kafka {version}, and the sandbox is of {}: give --sandbox={version}",
            sandbox.version
        );
        Ok(())
    }

    /// `None` for a test with no sandbox. It also says which versions must be fetched first, since a log has no progress bar.
    pub fn installation(&self, plan: &Plan) -> anyhow::Result<Option<Installation>> {
        let Some(sandbox) = &plan.sandbox else { return Ok(None) };
        let installation = Installation::local(self.kafka_home.clone()).map_err(anyhow::Error::msg)?;
        for version in sandbox.versions() {
            let folder = installation.jars(version);
            if !folder.is_dir() {
                print_stderr(&format!("note: fetching Kafka {version} with Maven, once, into {}", folder.display()));
            }
        }
        Ok(Some(installation))
    }
}
