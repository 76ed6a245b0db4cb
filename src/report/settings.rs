//! Which settings differ between runs, for `kafkatest compare`. Defaults count, so the runs' plans are compared.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::facts;
use crate::api::Report;

/// By the field's path, such as `load.rate`. `None` if the run does not set the field.
pub type Settings = BTreeMap<String, Option<String>>;

/// What a plan computes from its other fields.
const COMPUTED: [&str; 3] = ["writesAtMost", "writesAtMostBytes", "timeout"];
/// A field whose path has one of these may hold a credential.
const SECRET_WORDS: [&str; 9] =
    ["password", "secret", "token", "jaas", "credential", ".key.", "headers.", ".command", ".undo"];
const HIDDEN: &str = "(hidden)";

/// `None` if the report has neither its plan nor a valid spec.
pub fn of(report: &Report) -> Option<Settings> {
    let mut plan = facts::plan(report)?;
    plan.as_object_mut()?.retain(|field, _| !COMPUTED.contains(&field.as_str()));
    // A load of one stage was written without `stages`.
    if let Some(load) = plan["load"].as_object_mut()
        && let Some([Value::Object(stage)]) = load.get("stages").and_then(Value::as_array).cloned().as_deref()
    {
        load.remove("stages");
        load.extend(stage.clone().into_iter().filter(|(field, _)| field != "name"));
    }
    let mut settings = Settings::new();
    flatten(String::new(), &plan, &mut settings);
    if let Some(timeout) = report.spec.as_ref().and_then(|spec| spec.get("timeout")) {
        flatten("timeout".to_owned(), timeout, &mut settings);
    }
    for (name, value) in &report.run.labels {
        settings.insert(format!("label {name}"), Some(value.clone()));
    }
    Some(settings)
}

fn flatten(path: String, value: &Value, settings: &mut Settings) {
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            for (name, field) in fields {
                flatten(if path.is_empty() { name.clone() } else { format!("{path}.{name}") }, field, settings);
            }
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                flatten(format!("{path}[{index}]"), item, settings);
            }
        }
        Value::String(text) => _ = settings.insert(path, Some(text.clone())),
        other => _ = settings.insert(path, Some(other.to_string())),
    }
}

/// For each run, its value of every field on which the runs disagree. A run whose settings are unknown gets none.
pub fn differing(runs: &[Option<Settings>]) -> Vec<Settings> {
    let known: Vec<_> = runs.iter().flatten().collect();
    let mut fields: BTreeSet<_> = known.iter().flat_map(|settings| settings.keys()).collect();
    fields.retain(|&field| known.iter().any(|settings| settings.get(field) != known[0].get(field)));
    let of_run = |settings: &Settings| {
        let entry = |&field: &&String| {
            let is_secret = SECRET_WORDS.iter().any(|word| format!("{field}.").to_lowercase().contains(word));
            let value = settings.get(field).cloned().flatten();
            (field.clone(), value.map(|value| if is_secret { HIDDEN.to_owned() } else { value }))
        };
        fields.iter().map(entry).collect()
    };
    runs.iter().map(|settings| settings.as_ref().map(of_run).unwrap_or_default()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(mut spec: Value) -> Option<Settings> {
        spec["cluster"] = json!({"bootstrapServers": "k:1"});
        let report =
            json!({"test": "t", "run": {}, "verdict": "Passed", "reason": "Verified", "message": "", "spec": spec});
        of(&serde_json::from_value(report).unwrap())
    }

    #[test]
    fn settings_differ_by_field_with_both_values_and_no_secret() {
        let load = |rate, token| json!({"rate": rate, "records": 100, "headers": {"authorization": token}});
        let runs = [
            settings(json!({"load": load(50, "hunter2"), "rerun": 1})),
            None,
            settings(json!({"load": load(100, "hunter3"), "producer": {"config": {"compression.type": "zstd"}}})),
        ];
        let differing = json!(differing(&runs));
        assert_eq!([&differing[0]["load.rate"], &differing[2]["load.rate"]], ["50", "100"]);
        assert_eq!(differing[2]["producer.config.compression.type"], "zstd");
        assert_eq!(differing[0]["load.headers.authorization"], HIDDEN);
        assert_eq!(differing[1], json!({}));
        assert!(differing[0].get("load.records").is_none() && !differing.to_string().contains("hunter"), "{differing}");
    }
}
