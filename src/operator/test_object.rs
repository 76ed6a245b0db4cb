//! A KafkaTest as the operator reads it.

use kube::{Resource, api::ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::{KafkaTest, Status};

/// A KafkaTest's namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestName {
    pub namespace: String,
    pub name: String,
}

/// The spec is left undecoded, so that a test whose spec does not decode can still be given a status that says why.
#[derive(Clone, Debug, Default, Resource, Serialize, Deserialize)]
#[resource(inherit = KafkaTest)]
#[serde(rename_all = "camelCase", default)]
pub struct Test {
    pub api_version: String,
    pub kind: String,
    pub metadata: ObjectMeta,
    pub spec: Value,
    pub status: Status,
}

impl Test {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn full_name(&self) -> TestName {
        TestName { namespace: self.namespace().to_owned(), name: self.name().to_owned() }
    }
}
