//! The KafkaTest that is being built from one Kates scenario.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use crate::api::HumanDuration;

pub struct ImportedTest {
    pub name: String,
    pub spec: Value,
    /// One note for each setting that was left out or has another meaning here.
    pub notes: Vec<String>,
}

impl ImportedTest {
    /// Sets a field of the spec. The path is separated by slashes, since property names contain dots.
    pub(super) fn set(&mut self, path: &str, value: impl Serialize) {
        let field = path.split('/').fold(&mut self.spec, |parent, name| &mut parent[name]);
        *field = json!(value);
    }

    pub(super) fn set_if_some(&mut self, path: &str, value: Option<impl Serialize>) {
        if let Some(value) = value {
            self.set(path, value);
        }
    }

    /// A scenario can be named in several places, and the first name counts.
    pub(super) fn set_name_if_empty(&mut self, name: Option<String>) {
        if self.name.is_empty() {
            self.name = name.unwrap_or_default();
        }
    }

    pub(super) fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }
}

/// Milliseconds as a duration of the spec, such as `1m`.
pub fn spec_duration(millis: f64) -> String {
    HumanDuration(Duration::from_micros((millis * 1e3).round() as u64)).to_string()
}
