//! A run as Markdown, for a pull request comment.

use super::{
    facts, replay,
    tables::{self, Table},
    timeline,
};
use crate::api::{Report, Verdict};

/// U+2060, which is invisible. It keeps GitHub and GitLab from recognising a mention, an issue number or a URL.
const WORD_JOINER: &str = "&#8288;";

pub fn page(report: &Report) -> String {
    let icon = match report.verdict {
        Verdict::Passed => '✅',
        Verdict::Failed => '❌',
        Verdict::Inconclusive => '❔',
    };
    let mut page =
        format!("### {icon} {}\n\n{}\n\n", escape(&facts::headline(report)), escape(&facts::message(report)));
    for (label, fact) in facts::with_release(report) {
        page += &format!("- **{label}:** {}\n", escape(&fact));
    }

    let (violations, more) = facts::first_violations(report);
    for violation in violations {
        page += &format!("\n**Violation:** {}\n", escape(&facts::violation_line(violation)));
        if let Some(command) = facts::inspect_command(report, violation) {
            // Unlike a fenced code block, an indented one cannot be closed by its own content.
            page += &format!("\n    {command}\n");
        }
    }
    if more > 0 {
        page += &format!("\nAnd {more} more violations.\n");
    }
    for summary in tables::summaries(&report.outcome.figures) {
        page += &format!("\n{}", table(&summary));
    }
    if let Some(timeline) = timeline::Summary::of(&report.outcome.figures) {
        page += &format!("\n**Timeline** {}\n\n{}", timeline.heading(), table(&timeline.table()));
        for remark in &timeline.remarks {
            page += &format!("\n{remark}\n");
        }
    }
    if let Some(yaml) = replay::yaml(report) {
        page += &format!("\n{}:\n\n", replay::TITLE);
        page.extend(yaml.lines().map(|line| format!("    {line}\n")));
    }
    page
}

pub fn table(table: &Table) -> String {
    let line = |cells: &Vec<String>| {
        let cells: Vec<_> = cells.iter().map(|cell| escape(cell)).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let alignment = |column| if table.numeric_columns.contains(&column) { "--:|" } else { "---|" };
    let rule: String = (0..table.header.len()).map(alignment).collect();
    let body: String = table.rows.iter().map(line).collect();
    format!("{}|{rule}\n{body}", line(&table.header))
}

/// Escapes text so that it renders as it is, with no markup, mention or link.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut is_in_word = false;
    for character in text.chars() {
        match character {
            // As in `smoke@3`, which is no mention.
            '@' if is_in_word => escaped.push(character),
            '@' | '#' => escaped += &format!("\\{character}{WORD_JOINER}"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' | '!' => {
                escaped.extend(['\\', character]);
            }
            _ => escaped.push(character),
        }
        is_in_word = character.is_ascii_alphanumeric();
    }
    escaped.replace("://", &format!(":{WORD_JOINER}//")).replace("www.", &format!("www{WORD_JOINER}."))
}
