//! A run as plain text, for a terminal.

use comfy_table::{CellAlignment, presets};

use super::{
    facts, replay,
    tables::{self, Table},
    timeline,
};
use crate::api::Report;

pub fn summary(report: &Report) -> String {
    let figures = &report.outcome.figures;
    let mut lines = facts::with_release(report);
    let (violations, more) = facts::first_violations(report);
    lines.extend(violations.iter().map(|violation| ("violation", facts::violation_line(violation))));
    if more > 0 {
        let hint = if figures.violations_omitted.is_none() { "; -o json has them all" } else { "" };
        lines.push(("violation", format!("and {more} more{hint}")));
    }
    if let Some(command) = violations.first().and_then(|first| facts::inspect_command(report, first)) {
        lines.push(("inspect with", command));
    }

    let mut text = format!("{}\n  {}\n", facts::headline(report), facts::message(report));
    if !lines.is_empty() {
        text.push('\n');
    }
    for (label, line) in lines {
        text += &format!("  {label:<15}{line}\n");
    }
    for summary in tables::summaries(figures) {
        text += &format!("\n{}", table(&summary));
    }
    if let Some(timeline) = timeline::Summary::of(figures) {
        text += &format!("\n{}", timeline.text());
    }
    if let Some(yaml) = replay::yaml(report) {
        text += &format!("\n  {}:\n\n{yaml}", replay::TITLE);
    }
    text
}

pub fn table(table: &Table) -> String {
    let mut layout = comfy_table::Table::new();
    layout.load_style(presets::NOTHING).set_header(&table.header).add_rows(&table.rows);
    for column in layout.column_iter_mut() {
        if table.numeric_columns.contains(&column.index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    layout.lines().map(|line| format!(" {}\n", line.trim_end())).collect()
}
