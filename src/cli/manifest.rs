//! Reads the KafkaTests in a file as `kubectl apply` would.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use kube::Resource;
use serde_json::{Value, json};

use super::input;
use crate::api::{KafkaTest, text};

/// A KafkaTest as it was written, with a name and no status.
#[derive(Debug)]
pub struct Manifest {
    pub name: String,
    pub resource: Value,
}

impl Manifest {
    /// For an error about it.
    pub fn title(&self) -> String {
        format!("KafkaTest {}", text::line(&self.name, 300))
    }
}

/// `-` is standard input.
pub fn read(path: &Path) -> anyhow::Result<Vec<Manifest>> {
    parse(&input::read(path)?).with_context(|| input::name(path))
}

/// YAML or JSON.
pub fn documents(text: &str) -> anyhow::Result<Vec<Value>> {
    serde_saphyr::from_multiple(text)
        .map_err(|error| anyhow::anyhow!(error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))
}

fn parse(text: &str) -> anyhow::Result<Vec<Manifest>> {
    let listed =
        documents(text)?.into_iter().flat_map(|mut document| match document.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => items,
            _ => vec![document],
        });
    let mut manifests = Vec::new();
    for (number, document) in (1..).zip(listed.filter(|document| !document.is_null())) {
        manifests.extend(manifest(document).with_context(|| format!("document {number}"))?);
    }
    ensure!(!manifests.is_empty(), "holds no KafkaTest");
    Ok(manifests)
}

/// `None` for someone else's kind of resource.
fn manifest(mut resource: Value) -> anyhow::Result<Option<Manifest>> {
    tidy(&mut resource, false);
    let (api_version, kind) = (KafkaTest::api_version(&()), KafkaTest::kind(&()));
    let (Some(their_version), Some(their_kind)) = (resource["apiVersion"].as_str(), resource["kind"].as_str()) else {
        ensure!(
            resource.get("scenarios").or(resource.get("testRequest")).is_none(),
            "is a Kates file: convert it with kafkatest import"
        );
        bail!("needs \"apiVersion: {api_version}\" and \"kind: {kind}\"");
    };
    // Skipping a mistyped test would pass a release that it should have stopped.
    if !their_version.to_lowercase().starts_with("kafkatest") && !their_kind.eq_ignore_ascii_case(&kind) {
        super::print_stderr(&format!("note: skipping a {their_kind:?}, which is not a KafkaTest"));
        return Ok(None);
    }
    ensure!(their_version == api_version, "apiVersion: must be {api_version}, not {their_version:?}");
    ensure!(their_kind == kind, "kind: must be {kind}, not {their_kind:?}");
    let fields = resource.as_object_mut().expect("it has a kind");
    fields.remove("status");
    if let Some(stray) = fields.keys().find(|key| !["apiVersion", "kind", "metadata", "spec"].contains(&key.as_str())) {
        bail!("{stray}: unknown field at the top level; should it be indented under spec?");
    }
    ensure!(resource["spec"].is_object(), "spec: is required, with at least cluster.bootstrapServers");
    let name = ["name", "generateName"].iter().find_map(|key| resource["metadata"][key].as_str());
    let name = name.context("metadata.name: is required, as text")?.to_owned();
    ensure!((1..=253).contains(&name.len()), "metadata.name: must have 1 to 253 characters");
    Ok(Some(Manifest { name, resource }))
}

/// What happens to a value on its way through kubectl and the API server: nulls go, and `1e6` is a whole number.
/// A blank threshold stays, to be refused.
fn tidy(value: &mut Value, in_thresholds: bool) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| in_thresholds || !field.is_null());
            fields.iter_mut().for_each(|(name, field)| tidy(field, in_thresholds || name == "thresholds"));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| tidy(item, in_thresholds)),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e15) {
                *value = json!(whole as i64);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "apiVersion: kafkatest.dev/v1alpha1\nkind: KafkaTest\nmetadata: {name: a}\n";

    #[test]
    fn values_arrive_as_they_would_through_kubectl() {
        let spec = "spec:\n  topic:\n  load: {records: 1e6, rate: 20_000, compressibility: 0.5}\n";
        let manifests =
            parse(&format!("---\n# nothing\n---\napiVersion: v1\nkind: Namespace\n---\n{HEAD}{spec}---\n")).unwrap();
        let load = json!({"records": 1_000_000, "rate": 20_000, "compressibility": 0.5});
        assert_eq!((manifests.len(), &manifests[0].resource["spec"]), (1, &json!({"load": load})));
    }

    #[test]
    fn a_mistyped_test_is_refused_and_not_skipped() {
        let good = format!("{HEAD}spec: {{}}\n");
        for (bad, names) in [
            (good.replace("KafkaTest", "Kafkatest"), "kind"),
            (good.replace("v1alpha1", "v1"), "apiVersion"),
            (format!("{good}thresholds: {{maxStall: 1s}}"), "thresholds"),
            (format!("{good}spec: {{}}"), "duplicate"),
        ] {
            let error = format!("{:#}", parse(&format!("{good}---\n{bad}")).unwrap_err());
            assert!(error.contains(names), "{error}");
        }
    }
}
