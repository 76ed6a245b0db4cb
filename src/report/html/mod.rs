//! Runs as one page that needs no network and runs no script.

mod charts;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    facts, reference,
    tables::{self, Table},
};
use crate::api::{
    Report, Verdict,
    text::{self, count},
};

/// The rest of a long list is folded away.
const OPEN_ROWS: usize = 12;
const OPEN_VIOLATIONS: usize = 5;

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
    let (figures, facts) = (&report.outcome.figures, facts::facts(report));
    let plan = figures.details.as_ref().map(|it| &it.plan).or(report.spec.as_ref());
    let (latency, telling): (Vec<_>, Vec<_>) = tables::main(figures).into_iter().partition(|it| it.title == "Latency");
    html! {
        article {
            (verdict(report))
            (violations(report))
            @for it in &telling { (table(it)) }
            (charts::all(figures))
            @if !facts.is_empty() { section { h2 { "The run" } dl { @for (label, fact) in &facts { dt { (label) } dd { (fact) } } } } }
            @for it in latency.iter().chain(&[tables::brokers(figures), tables::partitions(figures)]) { (table(it)) }
            @if let Some(yaml) = plan.and_then(|plan| serde_saphyr::to_string(plan).ok()) {
                section { h2 { "The spec, with its defaults" } pre { (yaml) } }
            }
        }
    }
}

fn verdict(report: &Report) -> Markup {
    let (figures, reason) = (&report.outcome.figures, report.outcome.cause.reason);
    let latency = figures.latency.unwrap_or_default();
    let p99 = |percentiles: Option<crate::api::Percentiles>| {
        percentiles.map(|it| format!("{} ms", tables::ms(Some(it.p99_ms))))
    };
    let tiles = [
        ("acknowledged", figures.records.map(|it| count(it.acked))),
        ("verified", figures.records.map(|it| count(it.verified))),
        ("lost", figures.records.map(|it| count(it.lost))),
        ("records a second", figures.throughput.map(|it| count(it.records_per_second))),
        ("ack p99", p99(latency.ack)),
        ("end to end p99", p99(latency.end_to_end)),
    ];
    let advice = reference::reasons().into_iter().find(|it| it.0 == reason && report.verdict != Verdict::Passed);
    html! {
        header style={"--verdict:var(--" (report.verdict) ")"} {
            .dim {
                (text::line(&report.test, 300)) ", run " (report.run.number)
                @if let Some(at) = report.run.finished_at { ", " (at.strftime("%Y-%m-%d %H:%M:%S UTC")) }
            }
            h1 { b { (report.verdict) } " " small { (reason) } }
            p.why { (facts::message(report)) }
            @if let Some((_, advice)) = advice {
                p.dim { @for (index, part) in advice.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
            }
            .tiles { @for (label, value) in tiles { @if let Some(value) = value { div { b { (value) } span.dim { (label) } } } } }
        }
    }
}

fn violations(report: &Report) -> Markup {
    let all = &report.outcome.figures.violations;
    let list = |violations: &[crate::api::Violation]| {
        html! { @for it in violations {
            .violation { (text::line(&it.to_string(), 1_000)) @if let Some(command) = facts::spot(report, it) { pre.command { (command) } } }
        } }
    };
    let (open, folded) = all.split_at(all.len().min(OPEN_VIOLATIONS));
    html! {
        @if !all.is_empty() {
            section {
                h2 { "Violations" }
                (list(open))
                @if !folded.is_empty() { details { summary { (count(folded.len() as u64)) " more" } (list(folded)) } }
            }
        }
    }
}

fn table(Table { title, header, rows, numbers }: &Table) -> Markup {
    let class = |column| numbers.contains(&column).then_some("n");
    // On a phone a row that has a name becomes a paragraph.
    let is_stacked = numbers.start > 0;
    let part = |rows: &[Vec<String>]| {
        html! { .scroll { table.stacked[is_stacked] {
            tr { @for (column, name) in header.iter().enumerate() { th class=[class(column)] { (name) } } }
            @for row in rows { tr { @for (column, cell) in row.iter().enumerate() { td class=[class(column)] data-name=[is_stacked.then(|| &header[column])] { (cell) } } } }
        } } }
    };
    let (open, folded) = rows.split_at(if rows.len() > 3 * OPEN_ROWS { OPEN_ROWS } else { rows.len() });
    html! {
        @if !rows.is_empty() {
            section {
                h2 { (title) }
                (part(open))
                @if !folded.is_empty() { details { summary { (count(folded.len() as u64)) " more" } (part(folded)) } }
            }
        }
    }
}
