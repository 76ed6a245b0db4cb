//! One row of the table of rules.

use serde_json::{Value, json};

use super::condition::Condition;

#[derive(Clone, Debug)]
pub struct Rule {
    pub scope: Scope,
    /// The field that the error names, from the scope. Empty for the scope itself.
    pub field: &'static str,
    pub(super) refuses: Condition,
    /// What is wrong with that field, and how to fix it.
    pub message: &'static str,
    pub why: Why,
    /// The fields of a spec that breaks the rule, as the inside of a YAML map. `cluster` is left out unless it matters.
    pub example: &'static str,
}

/// The part of a spec that a rule's paths start from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Spec,
    /// Both `cluster` and `readFrom.cluster`.
    Cluster,
    /// Each item of the list at this path.
    Each(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Why {
    /// Nothing would read the field, and a setting that is silently ignored misleads.
    NoEffect,
    /// The spec makes no sense, as this sentence explains.
    Contradiction(&'static str),
    /// The spec makes sense, and kafkatest cannot run it.
    NotBuilt,
}

impl Rule {
    /// `object` is the rule's scope, and `path` is where it is in the resource.
    pub(super) fn check(&self, path: &str, object: &Value) -> Result<(), String> {
        if !self.refuses.holds(object) {
            return Ok(());
        }
        let dot = if self.field.is_empty() { "" } else { "." };
        Err(format!("{path}{dot}{}: {}", self.field, self.message))
    }

    /// The rule as an entry of `x-kubernetes-validations`.
    pub(super) fn validation(&self) -> Value {
        let mut validation = json!({"rule": (!self.refuses.clone()).cel("self"), "message": self.message});
        if !self.field.is_empty() {
            validation["fieldPath"] = json!(format!(".{}", self.field));
        }
        validation
    }
}
