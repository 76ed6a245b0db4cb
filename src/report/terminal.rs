//! A finished run, in a few lines.

use std::fmt::Write;

use comfy_table::{CellAlignment, presets};

use super::{facts, tables};
use crate::api::{Report, text};

pub fn summary(report: &Report) -> String {
    let (violations, more) = facts::violations(report);
    let (figures, mut facts) = (&report.outcome.figures, facts::facts(report));
    facts.extend(violations.iter().map(|it| ("violation", text::line(&it.to_string(), 1_000))));

    let place = if figures.violations_omitted.is_none() { "; -o json has them all" } else { "" };
    facts.extend((more > 0).then(|| ("violation", format!("and {more} more{place}"))));
    facts.extend(
        figures.violations.first().and_then(|first| facts::spot(report, first)).map(|command| ("see it", command)),
    );
    let mut lines = format!(
        "{}\n  {}\n{}",
        facts::headline(report),
        facts::message(report),
        if facts.is_empty() { "" } else { "\n" }
    );
    for (label, fact) in facts {
        _ = writeln!(lines, "  {label:<14}{fact}");
    }
    tables::main(figures).iter().for_each(|it| lines += &format!("\n{}", table(it)));
    lines
}

pub fn table(tables::Table { header, rows, numbers, .. }: &tables::Table) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    let numbers = table.column_iter_mut().filter(|column| numbers.contains(&column.index));
    numbers.for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.lines().map(|line| format!(" {}\n", line.trim_end())).collect()
}
