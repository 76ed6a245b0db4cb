//! Reads the KafkaTests or the KafkaCanaries in a file as `kubectl apply` would.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, bail, ensure};
use kube::Resource;
use serde_json::{Value, json};

use super::{input, process::print_stderr};
use crate::api::{KafkaTest, Scalar, text};

const TOP_LEVEL_FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata", "spec"];
/// Below this, an `f64` holds every integer exactly.
const MAX_EXACT_INTEGER: f64 = 9e15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Test,
    Canary,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Test => "KafkaTest",
            Self::Canary => "KafkaCanary",
        }
    }

    fn other(self) -> Self {
        if self == Self::Test { Self::Canary } else { Self::Test }
    }
}

/// A resource as it was written, with a name and no status.
#[derive(Debug)]
pub struct Manifest {
    pub name: String,
    pub resource: Value,
}

impl Manifest {
    /// A resource that sets no field. It still needs a cluster.
    pub fn empty(kind: Kind) -> Self {
        let name = "default".to_owned();
        let resource = json!({
            "apiVersion": KafkaTest::api_version(&()),
            "kind": kind.name(),
            "metadata": {"name": name},
            "spec": {},
        });
        Self { name, resource }
    }

    /// Kubernetes takes only strings as labels. A local run also takes numbers and booleans.
    pub fn labels(&self) -> BTreeMap<String, String> {
        let labels = self.resource["metadata"]["labels"].as_object().into_iter().flatten();
        labels.filter_map(|(name, value)| Some((name.clone(), Scalar::try_from(value.clone()).ok()?.0))).collect()
    }

    /// How an error message names this resource.
    pub fn title(&self) -> String {
        format!("{} {}", self.resource["kind"].as_str().unwrap_or_default(), text::line(&self.name, 300))
    }
}

/// `-` is standard input.
pub fn read(path: &Path, kind: Kind) -> anyhow::Result<Vec<Manifest>> {
    parse(&input::read(path)?, kind).with_context(|| input::name(path))
}

/// Every document in a YAML or JSON text.
pub fn documents(text: &str) -> anyhow::Result<Vec<Value>> {
    serde_saphyr::from_multiple(text)
        .map_err(|error| anyhow::anyhow!(error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))
}

pub fn parse(text: &str, kind: Kind) -> anyhow::Result<Vec<Manifest>> {
    let mut documents = documents(text)?;
    keep_versions_as_written(text, &mut documents);
    let resources = documents.into_iter().flat_map(list_items).filter(|resource| !resource.is_null());
    let mut manifests = Vec::new();
    for (number, resource) in (1..).zip(resources) {
        manifests.extend(manifest(resource, kind).with_context(|| format!("document {number}"))?);
    }
    ensure!(!manifests.is_empty(), "contains no {}", kind.name());
    Ok(manifests)
}

/// YAML reads `3.10` as the number 3.1, which is another release. This restores such a `rerun` or label.
fn keep_versions_as_written(text: &str, documents: &mut [Value]) {
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Written {
        metadata: Metadata,
        spec: Spec,
    }
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Metadata {
        labels: BTreeMap<String, String>,
    }
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Spec {
        rerun: Option<String>,
    }
    let restore = |parsed: Option<&mut Value>, written: String| {
        if let Some(parsed) = parsed.filter(|parsed| parsed.is_number())
            && parsed.as_f64().is_some_and(|number| number.to_string() != written)
        {
            *parsed = json!(written);
        }
    };
    // A file with a document of another shape is left as it was read.
    let all: Vec<Written> = serde_saphyr::from_multiple(text).unwrap_or_default();
    if all.len() != documents.len() {
        return;
    }
    for (document, Written { metadata, spec }) in documents.iter_mut().zip(all) {
        if let Some(rerun) = spec.rerun {
            restore(document.pointer_mut("/spec/rerun"), rerun);
        }
        for (name, value) in metadata.labels {
            restore(document.pointer_mut("/metadata/labels").and_then(|labels| labels.get_mut(&name)), value);
        }
    }
}

/// The items of a Kubernetes List, or else the document itself.
fn list_items(mut document: Value) -> Vec<Value> {
    match document.get_mut("items").map(Value::take) {
        Some(Value::Array(items)) => items,
        _ => vec![document],
    }
}

/// Returns `None` for any other kind of resource.
fn manifest(mut resource: Value, wanted: Kind) -> anyhow::Result<Option<Manifest>> {
    normalize(&mut resource, Nulls::Drop);
    let api_version = KafkaTest::api_version(&());
    let kind = wanted.name();
    let (Some(found_version), Some(found_kind)) = (resource["apiVersion"].as_str(), resource["kind"].as_str()) else {
        let is_kates = resource.get("scenarios").is_some() || resource.get("testRequest").is_some();
        ensure!(!is_kates, "is a Kates file: convert it with kafkatest import");
        bail!("needs \"apiVersion: {api_version}\" and \"kind: {kind}\"");
    };
    // A mistyped KafkaTest must be an error. Skipping it would pass a release that it should have stopped.
    let may_be_ours = found_version.to_lowercase().starts_with("kafkatest") || found_kind.eq_ignore_ascii_case(kind);
    if !may_be_ours || found_kind == wanted.other().name() {
        let hint = match found_kind {
            "KafkaTest" => ": kafkatest run takes it",
            "KafkaCanary" => ": kafkatest canary and kubectl apply take it",
            _ => "",
        };
        print_stderr(&format!("note: skipping a {found_kind:?}, which is not a {kind}{hint}"));
        return Ok(None);
    }
    ensure!(found_version == api_version, "apiVersion: must be {api_version}, not {found_version:?}");
    ensure!(found_kind == kind, "kind: must be {kind}, not {found_kind:?}");

    let fields = resource.as_object_mut().expect("only an object has a kind");
    fields.remove("status");
    if let Some(unknown) = fields.keys().find(|key| !TOP_LEVEL_FIELDS.contains(&key.as_str())) {
        bail!("{unknown}: unknown field at the top level; should it be indented under spec?");
    }
    ensure!(resource["spec"].is_object(), "spec: is required, with at least cluster.bootstrapServers");
    let name = ["name", "generateName"].iter().find_map(|key| resource["metadata"][key].as_str());
    let name = name.context("metadata.name: is required, and must be a string")?.to_owned();
    ensure!((1..=253).contains(&name.len()), "metadata.name: must have 1 to 253 characters");
    Ok(Some(Manifest { name, resource }))
}

#[derive(Clone, Copy, PartialEq)]
enum Nulls {
    Drop,
    Keep,
}

/// Changes values as kubectl and the API server do: null fields are dropped, and `1e6` becomes an integer.
/// Nulls under `thresholds` are kept, so that a blank threshold is refused.
fn normalize(value: &mut Value, nulls: Nulls) {
    match value {
        Value::Object(fields) => {
            if nulls == Nulls::Drop {
                fields.retain(|_, field| !field.is_null());
            }
            for (name, field) in fields {
                normalize(field, if name == "thresholds" { Nulls::Keep } else { nulls });
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| normalize(item, nulls)),
        Value::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or(f64::NAN);
            if float.fract() == 0.0 && float.abs() < MAX_EXACT_INTEGER {
                *value = json!(float as i64);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_looks_like_a_number_stays_as_it_was_written() {
        let read = |version: &str| {
            let head = "apiVersion: kafkatest.dev/v1alpha1\nkind: KafkaTest";
            let text = format!("{head}\nmetadata: {{name: a, labels: {{v: {version}}}}}\nspec: {{rerun: {version}}}");
            let manifest = parse(&text, Kind::Test).unwrap().remove(0);
            assert_eq!(manifest.labels()["v"], version);
            manifest.resource["spec"]["rerun"].clone()
        };
        assert_eq!(
            ["3.10", "4.0", "3.1", "7", "v2"].map(read),
            [json!("3.10"), json!("4.0"), json!(3.1), json!(7), json!("v2")]
        );
    }

    const HEAD: &str = "apiVersion: kafkatest.dev/v1alpha1\nkind: KafkaTest\nmetadata: {name: a}\n";

    #[test]
    fn values_arrive_as_they_would_through_kubectl() {
        let spec = "spec:\n  topic:\n  load: {records: 1e6, rate: 20_000, compressibility: 0.5}\n";
        let manifests =
            parse(&format!("---\n# nothing\n---\napiVersion: v1\nkind: Namespace\n---\n{HEAD}{spec}---\n"), Kind::Test)
                .unwrap();
        let load = json!({"records": 1_000_000, "rate": 20_000, "compressibility": 0.5});
        assert_eq!((manifests.len(), &manifests[0].resource["spec"]), (1, &json!({"load": load})));
    }

    #[test]
    fn a_file_may_hold_both_kinds() {
        let both = format!("{HEAD}spec: {{}}\n---\n{}spec: {{}}", HEAD.replace("KafkaTest", "KafkaCanary"));
        let titles = |kind| parse(&both, kind).unwrap().iter().map(Manifest::title).collect::<Vec<_>>();
        assert_eq!([Kind::Test, Kind::Canary].map(titles), [["KafkaTest a"], ["KafkaCanary a"]]);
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
            let error = format!("{:#}", parse(&format!("{good}---\n{bad}"), Kind::Test).unwrap_err());
            assert!(error.contains(names), "{error}");
        }
    }
}
