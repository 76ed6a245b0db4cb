//! Where finished runs go: to standard output in one format, and to files in others.

use std::{fs, path::PathBuf};

use anyhow::Context;
use console::style;

use crate::{
    api::{Report, Verdict},
    report::Format,
};

#[derive(Default, clap::Args)]
pub struct Output {
    /// How to print the reports
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
    /// Also write them to this .html, .xml (JUnit), .md, .csv, .json, .yaml or .txt file; may be repeated
    #[arg(long, value_name = "FILE", value_parser = destination)]
    save: Vec<(PathBuf, Format)>,
}

/// It is checked now, since a run may take days.
fn destination(typed: &str) -> Result<(PathBuf, Format), &'static str> {
    let path = std::path::absolute(typed).map_err(|_| "must be the name of a file")?;
    let format = Format::of_file(&path).ok_or("must end in .html, .xml, .md, .csv, .json, .yaml or .txt")?;
    if path.parent().is_some_and(|folder| folder.is_dir()) && !path.is_dir() {
        Ok((path, format))
    } else {
        Err("must be a file in a folder that exists")
    }
}

impl Output {
    pub fn is_default(&self) -> bool {
        self.output == Format::Text && self.save.is_empty()
    }

    /// Prints the last of these now, if its format allows that.
    pub fn add(&self, reports: &[Report]) -> anyhow::Result<()> {
        let (Some(separator), [earlier @ .., last]) = (self.output.separator(), reports) else { return Ok(()) };
        let mut text = self.output.render(std::slice::from_ref(last))?;
        if let Some((headline, rest)) = text.split_once('\n').filter(|_| self.output == Format::Text) {
            let headline = match last.verdict {
                Verdict::Passed => style(headline).green(),
                Verdict::Failed => style(headline).red(),
                Verdict::Inconclusive => style(headline).yellow(),
            };
            text = format!("{}\n{rest}", headline.bold());
        }
        super::print(&format!("{}{text}", if earlier.is_empty() { "" } else { separator }))
    }

    /// Returns the exit code of the verdicts.
    pub fn finish(&self, reports: &[Report]) -> anyhow::Result<u8> {
        if self.output.separator().is_none() {
            super::print(&self.output.render(reports)?)?;
        }
        for (path, format) in &self.save {
            fs::write(path, format.render(reports)?).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(super::exit_code(reports.iter().map(|report| report.verdict)))
    }

    pub fn all(&self, reports: &[Report]) -> anyhow::Result<u8> {
        (1..=reports.len()).try_for_each(|count| self.add(&reports[..count]))?;
        self.finish(reports)
    }
}
