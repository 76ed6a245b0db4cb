//! Reads a part of a Kates file, and remembers what nobody asked for.

use anyhow::{Context, bail, ensure};
use serde_json::{Map, Value};

#[derive(Default)]
pub struct Fields {
    /// Ends in a dot, unless it is the top.
    path: String,
    rest: Map<String, Value>,
}

impl Fields {
    pub fn new(path: String, value: Value) -> anyhow::Result<Self> {
        match value {
            Value::Object(mut rest) => {
                rest.retain(|_, field| !field.is_null());
                Ok(Self { path, rest })
            }
            Value::Null => Ok(Self { path, rest: Map::new() }),
            _ => bail!(
                "{}: must have fields, such as `type: LOAD`; check its indentation",
                path.strip_suffix('.').unwrap_or("the file")
            ),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.rest.contains_key(name)
    }

    /// Under any of its names. They must not disagree.
    fn take(&mut self, names: &[&str]) -> anyhow::Result<Option<(String, Value)>> {
        let found: Vec<_> =
            names.iter().filter_map(|name| Some((format!("{}{name}", self.path), self.rest.remove(*name)?))).collect();
        if let [(first, value), (second, other), ..] = &found[..] {
            ensure!(value == other, "{first} and {second} are one setting, and differ: remove one");
        }
        Ok(found.into_iter().next())
    }

    pub fn part(&mut self, names: &[&str]) -> anyhow::Result<Self> {
        self.take(names)?.map_or(Ok(Self::default()), |(path, value)| Self::new(path + ".", value))
    }

    pub fn parts(&mut self, name: &str) -> anyhow::Result<Vec<Self>> {
        match self.take(&[name])? {
            Some((path, Value::Array(items))) => items
                .into_iter()
                .enumerate()
                .map(|(index, item)| Self::new(format!("{path}[{index}]."), item))
                .collect(),
            Some((path, _)) => bail!("{path}: must be a list, with a dash before each entry"),
            None => Ok(Vec::new()),
        }
    }

    pub fn text(&mut self, names: &[&str]) -> anyhow::Result<Option<String>> {
        match self.take(names)? {
            Some((_, Value::String(text))) => Ok(Some(text.trim().to_owned()).filter(|it| !it.is_empty())),
            Some((path, Value::Array(_) | Value::Object(_))) => bail!("{path}: must be one value"),
            other => Ok(other.map(|(_, value)| value.to_string())),
        }
    }

    /// As Kates spells its constants, however it was typed.
    pub fn word(&mut self, name: &str) -> anyhow::Result<Option<String>> {
        Ok(self.text(&[name])?.map(|word| word.to_uppercase().replace(['-', ' '], "_")))
    }

    pub fn number(&mut self, names: &[&str]) -> anyhow::Result<Option<f64>> {
        let number = |(path, value): (String, Value)| {
            let number =
                value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|it: &f64| it.abs() < 1e15);
            number.with_context(|| format!("{path}: must be a plain number with no unit or commas, not {value}"))
        };
        self.take(names)?.map(number).transpose()
    }

    /// To Kates, zero and below mean that it is not set.
    pub fn positive(&mut self, names: &[&str]) -> anyhow::Result<Option<f64>> {
        Ok(self.number(names)?.filter(|&it| it > 0.0))
    }

    pub fn whole(&mut self, names: &[&str]) -> anyhow::Result<Option<i64>> {
        let (path, number) = (self.path.clone(), self.number(names)?);
        ensure!(
            number.is_none_or(|it| it.fract() == 0.0),
            "{path}{}: must be a whole number, with no point in it",
            names.join(" or ")
        );
        Ok(number.map(|it| it as i64))
    }

    pub fn flag(&mut self, name: &str) -> anyhow::Result<Option<bool>> {
        match self.word(name)?.as_deref() {
            None => Ok(None),
            Some("TRUE" | "YES" | "ON") => Ok(Some(true)),
            Some("FALSE" | "NO" | "OFF") => Ok(Some(false)),
            Some(_) => bail!("{}{name}: must be true or false", self.path),
        }
    }

    /// A note for each field that was not taken.
    pub fn close(self, notes: &mut Vec<String>) {
        notes.extend(
            self.rest
                .into_iter()
                .map(|(name, value)| format!("{}{name}: {value} has no equivalent, and is left out", self.path)),
        );
    }
}
