//! A run, for a pull request.

use super::{
    facts,
    tables::{self, Table},
};
use crate::api::{Report, Verdict, text};

pub fn page(report: &Report) -> String {
    let (violations, more) = facts::violations(report);
    let figures = &report.outcome.figures;
    let sign = match report.verdict {
        Verdict::Passed => '✅',
        Verdict::Failed => '❌',
        Verdict::Inconclusive => '❔',
    };
    let mut page = format!("### {sign} {}\n\n{}\n\n", plain(&facts::headline(report)), plain(&facts::message(report)));
    page.extend(facts::facts(report).iter().map(|(label, fact)| format!("- **{label}:** {}\n", plain(fact))));
    for violation in violations {
        page += &format!("\n**Violation:** {}\n", plain(&text::line(&violation.to_string(), 1_000)));
        // Nothing in an indented block can end it.
        page.extend(facts::spot(report, violation).map(|command| format!("\n    {command}\n")));
    }

    page.extend((more > 0).then(|| format!("\nAnd {more} more violations.\n")));
    page.extend(tables::main(figures).iter().map(|it| format!("\n{}", table(it))));
    page
}

pub fn table(Table { header, rows, numbers, .. }: &Table) -> String {
    let line =
        |cells: &Vec<String>| format!("| {} |\n", cells.iter().map(|cell| plain(cell)).collect::<Vec<_>>().join(" | "));
    let rule: String =
        (0..header.len()).map(|column| if numbers.contains(&column) { "--:|" } else { "---|" }).collect();
    format!("{}|{rule}\n{}", line(header), rows.iter().map(line).collect::<String>())
}

/// A word joiner keeps a forge from making a mention, a reference or a link of it.
pub fn plain(text: &str) -> String {
    let starts_word = |at: usize| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    let escaped = |(at, c)| match c {
        '@' | '#' if c == '#' || starts_word(at) => format!("\\{c}&#8288;"),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' | '!' => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.char_indices().map(escaped).collect::<String>().replace("://", ":&#8288;//").replace("www.", "www&#8288;.")
}
