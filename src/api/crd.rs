//! The CustomResourceDefinitions, derived from the Rust types.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use super::{KafkaCanary, KafkaTest, rules};

pub const SCHEMA_POINTER: &str = "/spec/versions/0/schema/openAPIV3Schema";

/// Why a resource's step may not have `action: Command`.
pub const NO_COMMANDS: &str = "Command is not for a resource: use kafkatest run --allow-commands";

/// The definition of KafkaTest.
pub fn definition() -> Value {
    let mut crd = json!(KafkaTest::crd());
    let fields = adapted_fields(&mut crd);
    rules::add_to_schema(&mut fields["spec"]);
    keep_blanks(&mut fields["spec"]["properties"]["thresholds"]);
    keep_blanks(&mut fields["spec"]["properties"]["disruptions"]["items"]["properties"]["thresholds"]);
    refuse_commands(&mut fields["spec"]["properties"]["disruptions"]["items"]);
    // For the printer column. No other field has a default: adding one later would change every test's hash.
    fields["spec"]["properties"]["type"]["default"] = json!("Integrity");
    crd
}

pub fn canary_definition() -> Value {
    let mut crd = json!(KafkaCanary::crd());
    let cluster = &mut adapted_fields(&mut crd)["spec"]["properties"]["cluster"];
    // The field stays in the schema, so that the rule can say why it is refused.
    cluster["properties"]["sandbox"] =
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "description": "Only for a KafkaTest."});
    let own_rules = [
        json!({
            "rule": "!has(self.sandbox)",
            "message": "is only for a KafkaTest: give bootstrapServers or strimzi",
            "fieldPath": ".sandbox",
        }),
        json!({
            "rule": "has(self.sandbox) || has(self.bootstrapServers) != has(self.strimzi)",
            "message": "set one of bootstrapServers and strimzi",
        }),
    ];
    cluster["x-kubernetes-validations"] = own_rules.into_iter().chain(rules::cluster_validations()).collect();
    crd
}

/// Adapts a derived CRD, and returns the schemas of its `spec` and `status`.
fn adapted_fields(crd: &mut Value) -> &mut Value {
    let schema = crd.pointer_mut(SCHEMA_POINTER).expect("the derived CRD has a schema");
    adapt(schema);
    let fields = &mut schema["properties"];
    // To kstatus, a resource with no status at all is healthy.
    fields["status"]["default"] = json!({"observedGeneration": -1});
    fields
}

/// Turns what schemars derives into what the API server takes.
fn adapt(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    // Without `nullable` the API server drops a null, so a key with nothing after it means what no key means.
    schema.retain(|key, value| !matches!(key.as_str(), "default" | "nullable") && *value != json!(false));
    if schema.get("format").and_then(Value::as_str).is_some_and(|format| format.starts_with("uint")) {
        schema["format"] = json!("int64");
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    for (key, value) in schema {
        match (key.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(adapt),
            ("items" | "additionalProperties", value) => adapt(value),
            _ => {}
        }
    }
}

/// The one rule that holds for a resource and not for a file that `kafkatest run` reads.
fn refuse_commands(step: &mut Value) {
    let rule = json!({"rule": "self.action != 'Command'", "message": NO_COMMANDS, "fieldPath": ".action"});
    step["x-kubernetes-validations"].as_array_mut().expect("a step has rules").push(rule);
}

/// A blank threshold must reach the operator, which refuses it, and not be dropped.
fn keep_blanks(schema: &mut Value) {
    for field in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(|fields| fields.values_mut())
    {
        field["nullable"] = json!(true);
        keep_blanks(field);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn untyped_descriptions(schema: &Value) -> Vec<&str> {
        let fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.values());
        let own = schema["description"].as_str().filter(|_| schema["type"].is_null());
        own.into_iter().chain(fields.chain(schema.get("items")).flat_map(untyped_descriptions)).collect()
    }

    /// `kubectl explain` shows such a field's type as `<Object>`.
    #[test]
    fn a_field_that_takes_a_number_or_a_string_says_so() {
        let crd = definition();
        let descriptions = untyped_descriptions(crd.pointer(SCHEMA_POINTER).unwrap());
        assert!(descriptions.len() > 3);
        for description in descriptions {
            assert!(description.starts_with("A number or a string: "), "{description}");
        }
    }

    #[test]
    fn the_latency_column_says_which_latency_it_shows() {
        let crd = definition();
        let columns = crd["spec"]["versions"][0]["additionalPrinterColumns"].as_array().unwrap();
        let latency = columns.iter().find(|column| column["jsonPath"] == ".status.latency.ack.p99Ms").unwrap();
        assert_eq!(latency["name"], "Ack-p99-ms");
    }
}
