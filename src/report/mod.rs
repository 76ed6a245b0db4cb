//! Text for people, and for their tools.

pub mod acls;
pub mod comparison;
mod csv;
mod facts;
mod html;
mod junit;
pub mod markdown;
pub mod reference;
pub mod tables;
pub mod terminal;
#[cfg(test)]
mod tests;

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
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "txt" => Some(Self::Text),
            "yml" => Some(Self::Yaml),
            "xml" => Some(Self::Junit),
            other => clap::ValueEnum::from_str(other, false).ok(),
        }
    }

    /// What stands between two runs, in a format that can be printed run by run.
    pub fn separator(self) -> Option<&'static str> {
        match self {
            Self::Text | Self::Markdown => Some("\n"),
            Self::Json => Some(""),
            Self::Yaml => Some("---\n"),
            Self::Junit | Self::Csv | Self::Html => None,
        }
    }

    pub fn render(self, reports: &[Report]) -> anyhow::Result<String> {
        let each = |one: fn(&Report) -> anyhow::Result<String>| {
            Ok(reports.iter().map(one).collect::<anyhow::Result<Vec<_>>>()?.join(self.separator().unwrap_or_default()))
        };
        match self {
            Self::Text => each(|report| Ok(terminal::summary(report))),
            Self::Json => each(|report| Ok(json(&report.resource()))),
            Self::Yaml => each(|report| Ok(serde_saphyr::to_string(&report.resource())?)),
            Self::Markdown => each(|report| Ok(markdown::page(report))),
            Self::Junit => junit::document(reports),
            Self::Csv => csv::table(reports),
            Self::Html => Ok(html::page(reports)),
        }
    }
}

/// JSON need not escape the controls above ASCII's, which a terminal would act on.
pub fn json(value: &serde_json::Value) -> String {
    escape_controls(&format!("{value:#}\n"))
}

pub fn escape_controls(json: &str) -> String {
    json.chars().fold(String::with_capacity(json.len()), |mut text, c| {
        if c.is_control() && c != '\n' {
            text += &format!("\\u{:04x}", u32::from(c))
        } else {
            text.push(c)
        }
        text
    })
}
