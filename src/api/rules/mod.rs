//! The rules on fields that are each valid and cannot stand together.
//!
//! One table serves both `kubectl apply` and the command line: the CRD gets each rule as CEL, and a plan evaluates
//! the same rule with [`check`]. What CEL cannot decide is checked only by the plan, and listed in [`PLAN_ONLY`].
//!
//! The API server does not hold an unchanged spec against a new rule, so a stored test that breaks one still gets its
//! status, which says `InvalidSpec`.

mod cluster;
mod condition;
mod disruptions;
mod faults;
mod features;
mod load;
mod native;
mod plan_only;
mod random_schedule;
mod rule;
mod sandbox;
mod uses;

use std::sync::LazyLock;

use condition::{field, items};
pub use native::librdkafka_only_field;
pub use plan_only::{PLAN_ONLY, PlanOnlyRule};
pub use rule::{Rule, Scope, Why};
use serde_json::{Value, json};

use super::{ClusterSpec, Spec};

/// Where several rules are broken, the command line reports the first.
pub static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    [
        sandbox::rules(),
        load::rules(),
        features::rules(),
        native::rules(),
        faults::rules(),
        random_schedule::rules(),
        disruptions::rules(),
        cluster::rules(),
    ]
    .concat()
});

const CLUSTER_PATHS: [&str; 2] = ["cluster", "readFrom.cluster"];

/// The error is the first broken rule's field and message.
pub fn check(spec: &Spec) -> Result<(), String> {
    let spec = json!(spec);
    for rule in RULES.iter() {
        match rule.scope {
            Scope::Spec => rule.check("spec", &spec)?,
            Scope::Cluster => {
                for path in CLUSTER_PATHS {
                    rule.check(&format!("spec.{path}"), field(&spec, path))?;
                }
            }
            Scope::Each(list) => {
                for (index, item) in items(&spec, list).iter().enumerate() {
                    rule.check(&format!("spec.{list}[{index}]"), item)?;
                }
            }
        }
    }
    Ok(())
}

/// As [`check`], for a cluster that stands alone. `path` is where the error says that it is.
pub fn check_cluster(path: &str, cluster: &ClusterSpec) -> Result<(), String> {
    let cluster = json!(cluster);
    RULES.iter().filter(|rule| rule.scope == Scope::Cluster).try_for_each(|rule| rule.check(path, &cluster))
}

/// The rules on a cluster, as entries of `x-kubernetes-validations`.
pub(super) fn cluster_validations() -> impl Iterator<Item = Value> {
    RULES.iter().filter(|rule| rule.scope == Scope::Cluster).map(Rule::validation)
}

/// Adds every rule to the schema of `spec`.
pub(super) fn add_to_schema(spec: &mut Value) {
    let pointer = |path: &str| format!("/properties/{}", path.replace('.', "/properties/"));
    for rule in RULES.iter() {
        let pointers = match rule.scope {
            Scope::Spec => vec![String::new()],
            Scope::Cluster => CLUSTER_PATHS.map(pointer).to_vec(),
            Scope::Each(list) => vec![pointer(list) + "/items"],
        };
        for pointer in pointers {
            let schema = spec.pointer_mut(&pointer).expect("a rule's scope is in the schema");
            match &mut schema["x-kubernetes-validations"] {
                Value::Array(validations) => validations.push(rule.validation()),
                absent => *absent = json!([rule.validation()]),
            }
        }
    }
}
