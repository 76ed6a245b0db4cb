//! `kafkatest submit`: applies the tests in a file to a Kubernetes cluster, and optionally waits for them.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use kube::{
    Api, Client,
    api::{DynamicObject, Patch, PatchParams, PostParams},
};
use serde_json::Value;

use super::shared::{
    exit_code,
    kubernetes::{self, KubeOptions, readable_error},
    manifest::{self, Kind, Manifest},
    process::print_stderr,
    test_handle::{TestHandle, has_verdict_or_is_idle, new_rerun_value},
    test_options::WaitOptions,
};
use crate::{api::Status, plan::Plan};

#[derive(clap::Args)]
pub struct Options {
    /// A YAML or JSON file with one or more KafkaTests; - reads standard input
    file: PathBuf,
    /// Run each test even if it has not changed, by setting spec.rerun
    #[arg(long)]
    again: bool,
    /// Wait only until Kafka has acknowledged the first records
    #[arg(long, conflicts_with = "wait")]
    until_producing: bool,
    #[command(flatten)]
    verdict: WaitOptions,
    #[command(flatten)]
    kube: KubeOptions,
}

pub async fn main(options: &Options) -> anyhow::Result<u8> {
    options.verdict.validate()?;
    let manifests = manifest::read(&options.file, Kind::Test)?;
    for manifest in &manifests {
        validate(manifest, options.kube.namespace.as_deref())?;
    }

    let client = options.kube.client().await?;
    let mut tests = Vec::new();
    for mut manifest in manifests {
        if options.again {
            manifest.resource["spec"]["rerun"] = new_rerun_value(&manifest.resource["spec"], jiff::Timestamp::now());
        }
        tests.push(submit(&client, manifest).await?);
    }
    if options.verdict.wait || options.until_producing { wait(options, tests).await } else { Ok(exit_code::SUCCESS) }
}

fn validate(manifest: &Manifest, namespace_option: Option<&str>) -> anyhow::Result<()> {
    Plan::new(&manifest.resource["spec"]).with_context(|| manifest.title())?;
    if let (Some(in_file), Some(in_option)) = (manifest.resource["metadata"]["namespace"].as_str(), namespace_option) {
        ensure!(in_file == in_option, "{}: metadata.namespace differs from --namespace", manifest.title());
    }
    Ok(())
}

async fn submit(client: &Client, Manifest { name, resource }: Manifest) -> anyhow::Result<TestHandle> {
    let namespace = resource["metadata"]["namespace"].as_str().unwrap_or(client.default_namespace());
    let api = kubernetes::tests_api(client, namespace);
    let resource = if resource["metadata"]["name"].is_string() {
        apply(&api, &name, &resource).await?
    } else {
        // Server-side apply does not support `generateName`.
        api.create(&PostParams::default(), &serde_json::from_value(resource)?).await.map_err(readable_error)?
    };

    let name = resource.metadata.name.clone().unwrap_or_default();
    if resource.metadata.generation == Some(kubernetes::status_of(&resource).observed_generation) {
        print_stderr(&format!("kafkatest/{name} is unchanged; use --again to run it again"));
    } else {
        print_stderr(&format!("kafkatest/{name} submitted"));
    }
    Ok(TestHandle { api, name, resource })
}

/// Server-side apply keeps the fields that another tool has set, so the test that runs could differ from the file.
/// A dry run detects that first.
async fn apply(api: &Api<DynamicObject>, name: &str, resource: &Value) -> anyhow::Result<DynamicObject> {
    let params = PatchParams::apply("kafkatest").force().validation_strict();
    let patch = Patch::Apply(resource);
    let merged = api.patch(name, &params.clone().dry_run(), &patch).await.map_err(readable_error)?;
    if let Some(field) = extra_field("spec", &merged.data["spec"], &resource["spec"]) {
        bail!(
            "kafkatest/{name} would keep {field}, which another tool set and the file lacks: add it to the file, or remove it with kubectl edit"
        );
    }
    api.patch(name, &params, &patch).await.map_err(readable_error)
}

/// The path of the first field that is in `merged` and not in the file.
fn extra_field(path: &str, merged: &Value, in_file: &Value) -> Option<String> {
    if let Value::Object(fields) = merged
        && (in_file.is_object() || !fields.is_empty())
    {
        return fields.iter().find_map(|(name, value)| extra_field(&format!("{path}.{name}"), value, &in_file[name]));
    }
    // `rerun` does not change what is tested, and the API server fills in the default type.
    let is_harmless = path == "spec.rerun" || (path == "spec.type" && merged == "Integrity");
    let is_extra = in_file.is_null() && !merged.is_null();
    if is_extra && !is_harmless { Some(path.to_owned()) } else { None }
}

async fn wait(options: &Options, tests: Vec<TestHandle>) -> anyhow::Result<u8> {
    let is_producing = |status: &Status| status.figures.records.is_some_and(|records| records.acked > 0);
    let is_done = |status: &Status| has_verdict_or_is_idle(status) || (options.until_producing && is_producing(status));
    let mut writer = options.verdict.output.writer();
    let mut has_any_ended = false;
    for mut test in tests {
        match test.wait(is_done).await {
            Ok(status) if has_verdict_or_is_idle(&status) => {
                has_any_ended = true;
                writer.add(test.final_report().await);
            }
            Ok(_) => {}
            Err(error) => writer.add(Err(error)),
        }
    }
    let code = writer.finish()?;
    if options.until_producing && has_any_ended && code == exit_code::SUCCESS {
        bail!("the run has already ended: use --again, or a longer load");
    }
    Ok(code)
}
