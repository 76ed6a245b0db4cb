//! Runs as one HTML page that needs no network and runs no script.

mod annotations;
mod axis;
mod charts;
mod limits;
mod timeline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    facts, reference, replay,
    tables::{self, Table},
    thresholds, units,
};
use crate::api::{
    Reason, Report, Verdict, Violation,
    text::{self, count},
};

/// A table with more rows than this shows only its first [`VISIBLE_ROWS`], and collapses the rest.
const LONG_TABLE_ROWS: usize = 36;
const VISIBLE_ROWS: usize = 12;
const VISIBLE_VIOLATIONS: usize = 5;

pub fn page(reports: &[Report]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (reports.iter().map(facts::headline).collect::<Vec<_>>().join("; ")) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { @for report in reports { (article(report)) } }
        }
    };
    page.into_string() + "\n"
}

fn article(report: &Report) -> Markup {
    let figures = &report.outcome.figures;
    let facts = facts::all(report);
    let spec = facts::effective_spec(report).and_then(|spec| serde_saphyr::to_string(spec).ok());
    html! {
        article {
            (header(report))
            (violations(report))
            (table(&tables::thresholds(figures)))
            (table(&tables::disruptions(figures)))
            (table(&tables::proofs(figures)))
            @if let Some(yaml) = replay::yaml(report) { section { h2 { (replay::TITLE) } pre { (yaml) } } }
            (table(&tables::commands(figures)))
            @for (title, run) in tables::command_runs(figures).filter(|(_, run)| !run.last_line().is_empty()) {
                section { h2 { "Output of " (title) } pre { (run.output) } }
            }
            (table(&tables::stages(figures)))
            (table(&tables::ranking(figures)))
            (charts::all(figures))
            (timeline::section(figures))
            @if !facts.is_empty() {
                section {
                    h2 { "Summary" }
                    dl { @for (label, fact) in &facts { dt { (label) } dd { (fact) } } }
                }
            }
            (table(&tables::latencies(figures)))
            (table(&tables::brokers(figures)))
            (table(&tables::partitions(figures)))
            @if let Some(sandbox) = figures.sandbox.as_ref().filter(|sandbox| !sandbox.warnings.is_empty()) {
                section { h2 { "Kafka's last warnings" } pre { (sandbox.warnings.join("\n")) } }
            }
            @if let Some(yaml) = spec { section { h2 { "Spec, with defaults" } pre { (yaml) } } }
        }
    }
}

fn header(report: &Report) -> Markup {
    html! {
        header style={"--verdict:var(--" (report.verdict) ")"} {
            .dim {
                (text::line(&report.test, 300)) ", run " (report.run.number)
                @for (event, at) in [("started", report.run.started_at), ("finished", report.run.finished_at)] {
                    @if let Some(at) = at { ", " (event) " " (units::time(at)) }
                }
            }
            h1 { b { (report.verdict) } " " small { (report.outcome.cause.reason) } }
            p.why { (facts::message(report)) }
            @if report.verdict != Verdict::Passed { p.dim { (explanation(report)) } }
            dl.release { @for (label, fact) in facts::release(report) { dt { (label) } dd { (fact) } } }
            .tiles { @for (label, value) in key_figures(report) { div { b { (value) } span.dim { (label) } } } }
        }
    }
}

/// What the reason means and what to do about it.
fn explanation(report: &Report) -> Markup {
    let reason = report.outcome.cause.reason;
    let violations = &report.outcome.figures.violations;
    let mut missed: Vec<_> = violations.iter().filter_map(|violation| violation.threshold.as_deref()).collect();
    missed.sort_unstable();
    missed.dedup();
    // For these reasons the reference only lists every threshold that could have been missed.
    let is_generic = matches!(
        reason,
        Reason::StallTooLong | Reason::ThroughputTooLow | Reason::AckLatencyTooHigh | Reason::EndToEndLatencyTooHigh
    );
    if is_generic && !missed.is_empty() {
        return html! { "Missed:" @for field in missed { " " code { (text::line(field, 200)) } } };
    }
    with_code_spans(&reference::meaning(reason).unwrap_or_default())
}

/// Turns Markdown's `code spans` into HTML.
fn with_code_spans(markdown: &str) -> Markup {
    let parts: Vec<_> = markdown.split('`').collect();
    html! {
        @for pair in parts.chunks(2) {
            (pair[0])
            @if let Some(span) = pair.get(1) { code { (span) } }
        }
    }
}

fn key_figures(report: &Report) -> Vec<facts::Fact> {
    let figures = &report.outcome.figures;
    let mut tiles = Vec::new();
    if let Some(records) = &figures.records {
        tiles.push(("acknowledged", count(records.acked)));
        tiles.push(("verified", count(records.verified)));
        tiles.extend(records.known_lost().map(|lost| ("lost", count(lost))));
    }
    if let Some(throughput) = figures.throughput {
        tiles.push(("records/s", count(throughput.records_per_second)));
    }
    let latency = figures.latency.unwrap_or_default();
    for (label, percentiles) in [("ack p99", latency.ack), ("end-to-end p99", latency.end_to_end)] {
        if let Some(percentiles) = percentiles {
            tiles.push((label, units::duration(Some(percentiles.p99_ms))));
        }
    }
    tiles
}

fn violations(report: &Report) -> Markup {
    let all = &report.outcome.figures.violations;
    if all.is_empty() {
        return html! {};
    }
    let list = |violations: &[Violation]| {
        html! {
            @for violation in violations {
                .violation {
                    (facts::violation_line(violation))
                    @if let Some(command) = facts::inspect_command(report, violation) { pre.command { (command) } }
                }
            }
        }
    };
    collapsible_section("Violations", all, VISIBLE_VIOLATIONS, list)
}

fn table(table: &Table) -> Markup {
    if table.rows.is_empty() {
        return html! {};
    }
    let class = |column| table.numeric_columns.contains(&column).then_some("n");
    let is_missed = |row: &[String]| row.last().is_some_and(|result| result == thresholds::MISSED);
    // On a phone, a row that starts with a name is laid out as a paragraph, and each cell repeats its column's header.
    let is_stacked = table.numeric_columns.start > 0;
    let layout = |rows: &[Vec<String>]| {
        html! {
            .scroll {
                table.stacked[is_stacked] {
                    tr { @for (column, name) in table.header.iter().enumerate() { th class=[class(column)] { (name) } } }
                    @for row in rows {
                        tr.missed[is_missed(row)] {
                            @for (column, cell) in row.iter().enumerate() {
                                td class=[class(column)] data-name=[is_stacked.then(|| &table.header[column])] { (cell) }
                            }
                        }
                    }
                }
            }
        }
    };
    let visible = if table.rows.len() > LONG_TABLE_ROWS { VISIBLE_ROWS } else { table.rows.len() };
    collapsible_section(table.title, &table.rows, visible, layout)
}

/// A section that shows its first `visible` items, and the rest on a click.
fn collapsible_section<T>(title: &str, items: &[T], visible: usize, layout: impl Fn(&[T]) -> Markup) -> Markup {
    let (shown, collapsed) = items.split_at(visible.min(items.len()));
    html! {
        section {
            h2 { (title) }
            (layout(shown))
            @if !collapsed.is_empty() {
                details { summary { (count(collapsed.len() as u64)) " more" } (layout(collapsed)) }
            }
        }
    }
}
