//! Reads the fields of one object in a Kates file, and tracks which have not been read.
//!
//! Kates has two sets of field names, so most methods take all the names of a field.

use anyhow::{Context, bail, ensure};
use serde_json::{Map, Value};

pub const RATE_FIELDS: &[&str] = &["throughput", "targetThroughput"];
/// Below this, an `f64` holds every integer exactly.
const MAX_NUMBER: f64 = 1e15;

#[derive(Default)]
pub struct Fields {
    /// The object's path with a trailing dot, or empty for the root.
    path: String,
    unread: Map<String, Value>,
}

impl Fields {
    pub fn new(path: String, value: Value) -> anyhow::Result<Self> {
        match value {
            Value::Object(mut unread) => {
                unread.retain(|_, field| !field.is_null());
                Ok(Self { path, unread })
            }
            Value::Null => Ok(Self { path, unread: Map::new() }),
            _ => bail!(
                "{}: must have fields, such as `type: LOAD`; check its indentation",
                path.strip_suffix('.').unwrap_or("the file")
            ),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.unread.contains_key(name)
    }

    /// Removes a field, and returns its path and value. If it is set under two names, the values must be equal.
    fn take(&mut self, names: &[&str]) -> anyhow::Result<Option<(String, Value)>> {
        let mut found = Vec::new();
        for name in names {
            if let Some(value) = self.unread.remove(*name) {
                found.push((format!("{}{name}", self.path), value));
            }
        }
        if let [(first, first_value), (second, second_value), ..] = &found[..] {
            ensure!(first_value == second_value, "{first} and {second} are the same setting, and differ: remove one");
        }
        Ok(found.into_iter().next())
    }

    /// A nested object. It is empty if the field is absent.
    pub fn object(&mut self, names: &[&str]) -> anyhow::Result<Self> {
        match self.take(names)? {
            Some((path, value)) => Self::new(path + ".", value),
            None => Ok(Self::default()),
        }
    }

    /// A list of objects.
    pub fn objects(&mut self, name: &str) -> anyhow::Result<Vec<Self>> {
        let Some((path, value)) = self.take(&[name])? else { return Ok(Vec::new()) };
        let Value::Array(items) = value else { bail!("{path}: must be a list, with a dash before each entry") };
        items.into_iter().enumerate().map(|(index, item)| Self::new(format!("{path}[{index}]."), item)).collect()
    }

    /// Any scalar, as text. Blank text counts as absent.
    pub fn text(&mut self, names: &[&str]) -> anyhow::Result<Option<String>> {
        match self.take(names)? {
            None => Ok(None),
            Some((_, Value::String(text))) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
            Some((path, Value::Array(_) | Value::Object(_))) => bail!("{path}: must be a single value"),
            Some((_, scalar)) => Ok(Some(scalar.to_string())),
        }
    }

    /// An enum value in Kates' spelling: `round-trip` becomes `ROUND_TRIP`.
    pub fn constant(&mut self, name: &str) -> anyhow::Result<Option<String>> {
        Ok(self.text(&[name])?.map(|text| text.to_uppercase().replace(['-', ' '], "_")))
    }

    pub fn number(&mut self, names: &[&str]) -> anyhow::Result<Option<f64>> {
        let Some((path, value)) = self.take(names)? else { return Ok(None) };
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let number = number
            .filter(|number| number.abs() < MAX_NUMBER)
            .with_context(|| format!("{path}: must be a plain number with no unit or commas, not {value}"))?;
        Ok(Some(number))
    }

    /// Kates treats zero and negative numbers as not set.
    pub fn positive(&mut self, names: &[&str]) -> anyhow::Result<Option<f64>> {
        Ok(self.number(names)?.filter(|&number| number > 0.0))
    }

    pub fn integer(&mut self, names: &[&str]) -> anyhow::Result<Option<i64>> {
        let Some(number) = self.number(names)? else { return Ok(None) };
        ensure!(number.fract() == 0.0, "{}{}: must be a whole number", self.path, names.join(" or "));
        Ok(Some(number as i64))
    }

    pub fn boolean(&mut self, name: &str) -> anyhow::Result<Option<bool>> {
        match self.constant(name)?.as_deref() {
            None => Ok(None),
            Some("TRUE" | "YES" | "ON") => Ok(Some(true)),
            Some("FALSE" | "NO" | "OFF") => Ok(Some(false)),
            Some(_) => bail!("{}{name}: must be true or false", self.path),
        }
    }

    /// `durationMs` or `durationSeconds`, in milliseconds.
    pub fn duration_millis(&mut self) -> anyhow::Result<Option<f64>> {
        let in_millis = self.positive(&["durationMs"])?;
        let in_seconds = self.positive(&["durationSeconds"])?.map(|seconds| seconds * 1e3);
        if in_millis.is_some() && in_seconds.is_some() {
            ensure!(in_millis == in_seconds, "durationMs and durationSeconds differ: remove one");
        }
        Ok(in_millis.or(in_seconds))
    }

    /// Adds a note for each field that was not read.
    pub fn note_unread(self, notes: &mut Vec<String>) {
        for (name, value) in self.unread {
            notes.push(format!("{}{name}: {value} has no equivalent, and is left out", self.path));
        }
    }
}
