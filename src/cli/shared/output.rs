//! `--output` and `--save`: writes reports to standard output in one format, and to files in others.

use std::path::PathBuf;

use anyhow::ensure;
use console::style;

use super::{atomic_file, exit_code, process};
use crate::{
    api::{Report, Verdict},
    report::Format,
};

#[derive(Default, clap::Args)]
pub struct Output {
    /// The format to print the reports in
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
    /// Also write the reports to this .html, .xml (JUnit), .md, .csv, .json, .yaml or .txt file; may be repeated
    #[arg(long, value_name = "FILE", value_parser = destination)]
    save: Vec<(PathBuf, Format)>,
}

/// Checks the path before any test starts, since a run may take days.
fn destination(argument: &str) -> Result<(PathBuf, Format), &'static str> {
    let path = std::path::absolute(argument).map_err(|_| "must be the name of a file")?;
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

    pub fn writer(&self) -> ReportWriter<'_> {
        ReportWriter { output: self, reports: Vec::new(), errors: Vec::new(), stdout_failed: false }
    }

    /// Writes these reports to every output, and returns the exit code of their verdicts.
    pub fn all(&self, reports: impl IntoIterator<Item = Report>) -> anyhow::Result<u8> {
        let mut writer = self.writer();
        for report in reports {
            writer.add(Ok(report));
        }
        writer.finish()
    }
}

/// Writes reports as they arrive. Errors are collected until the end, so that no error stops another test or output.
pub struct ReportWriter<'a> {
    output: &'a Output,
    reports: Vec<Report>,
    errors: Vec<anyhow::Error>,
    stdout_failed: bool,
}

impl ReportWriter<'_> {
    /// Takes a test's report, or the reason why it has none. The report is printed now if the format allows that.
    pub fn add(&mut self, report: anyhow::Result<Report>) {
        let report = match report {
            Ok(report) => report,
            Err(error) => return self.errors.push(error),
        };
        if let Some(separator) = self.output.output.separator() {
            let separator = if self.reports.is_empty() { "" } else { separator };
            let text = render_for_terminal(self.output.output, &report);
            self.print(text.map(|text| format!("{separator}{text}")));
        }
        self.reports.push(report);
    }

    /// Writes the remaining outputs. Returns the exit code of the verdicts, or an error that names every failure.
    pub fn finish(mut self) -> anyhow::Result<u8> {
        // A document with no report in it must not replace a saved one.
        if !self.reports.is_empty() {
            // The files come first, since standard output may be a pipe that blocks.
            for (path, format) in &self.output.save {
                let saved =
                    format.render(&self.reports).and_then(|text| Ok(atomic_file::write(path, text.as_bytes())?));
                if let Err(error) = saved {
                    self.errors.push(error.context(format!("cannot write {}", path.display())));
                }
            }
            if self.output.output.separator().is_none() {
                self.print(self.output.output.render(&self.reports));
            }
        }
        let messages: Vec<_> = self.errors.iter().map(|error| format!("{error:#}")).collect();
        ensure!(messages.is_empty(), "{}", messages.join("\nerror: "));
        Ok(exit_code::of_verdicts(self.reports.iter().map(|report| report.verdict)))
    }

    /// Nothing is printed after a failure, so that the output has no gap and the failure is named once.
    fn print(&mut self, text: anyhow::Result<String>) {
        if self.stdout_failed {
            return;
        }
        if let Err(error) = text.and_then(|text| process::print(&text)) {
            self.stdout_failed = true;
            self.errors.push(error);
        }
    }
}

/// In the text format, colours the headline by the verdict.
fn render_for_terminal(format: Format, report: &Report) -> anyhow::Result<String> {
    let text = format.render(std::slice::from_ref(report))?;
    if format != Format::Text {
        return Ok(text);
    }
    let Some((headline, rest)) = text.split_once('\n') else { return Ok(text) };
    let headline = match report.verdict {
        Verdict::Passed => style(headline).green(),
        Verdict::Failed => style(headline).red(),
        Verdict::Inconclusive => style(headline).yellow(),
    };
    Ok(format!("{}\n{rest}", headline.bold()))
}
