//! Renders finished runs as text, Markdown, HTML, JUnit, CSV, JSON or YAML.
//!
//! Names and messages come from specs and brokers, so every format escapes them.

pub mod acls;
pub mod comparison;
mod csv;
mod facts;
mod html;
mod junit;
pub mod markdown;
pub mod reference;
mod replay;
pub mod settings;
pub mod tables;
pub mod terminal;
#[cfg(test)]
mod tests;
mod thresholds;
pub mod timeline;
pub mod units;

use std::path::Path;

use crate::api::Report;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Yaml,
    Junit,
    #[value(alias = "md")]
    Markdown,
    Csv,
    Html,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "txt" => Some(Self::Text),
            "yml" => Some(Self::Yaml),
            "xml" => Some(Self::Junit),
            other => clap::ValueEnum::from_str(other, false).ok(),
        }
    }

    /// The text between two runs. `None` for a format that puts all runs in one document.
    pub fn separator(self) -> Option<&'static str> {
        match self {
            Self::Text | Self::Markdown => Some("\n"),
            Self::Json => Some(""),
            Self::Yaml => Some("---\n"),
            Self::Junit | Self::Csv | Self::Html => None,
        }
    }

    pub fn render(self, reports: &[Report]) -> anyhow::Result<String> {
        let join = |render_one: fn(&Report) -> anyhow::Result<String>| {
            let parts = reports.iter().map(render_one).collect::<anyhow::Result<Vec<_>>>()?;
            Ok(parts.join(self.separator().unwrap_or_default()))
        };
        match self {
            Self::Text => join(|report| Ok(terminal::summary(report))),
            Self::Json => join(|report| Ok(json(&report.resource()))),
            Self::Yaml => join(|report| Ok(serde_saphyr::to_string(&report.resource())?)),
            Self::Markdown => join(|report| Ok(markdown::page(report))),
            Self::Junit => junit::document(reports),
            Self::Csv => csv::table(reports),
            Self::Html => Ok(html::page(reports)),
        }
    }
}

/// Indented JSON that is safe to print on a terminal.
pub fn json(value: &serde_json::Value) -> String {
    escape_controls(&format!("{value:#}\n"))
}

/// JSON leaves DEL and the C1 control characters unescaped, and a terminal would act on them.
pub fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character.is_control() && character != '\n' {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
