//! The timeline in the HTML report: its list of entries, and their numbered marks in the charts.

use maud::{Markup, html};

use super::axis::Axis;
use crate::{
    api::{Details, EventKind, Figures, PeriodFigures, TimelineEntry},
    report::{
        timeline::{self, Measure, Times},
        units,
    },
};

/// A longer timeline shows this many entries, and the rest on a click.
const VISIBLE_ENTRIES: usize = 20;
/// The room that a mark needs, and more for each character, in percent of a phone's chart.
const MARK_WIDTH: f64 = 5.5;
const CHARACTER_WIDTH: f64 = 3.0;
const MAX_TOOLTIP_LINES: usize = 8;
const PERIODS: [&str; 3] = ["before", "during", "after"];

pub fn section(figures: &Figures) -> Markup {
    let Some(timeline) = figures.timeline.as_deref() else { return html! {} };
    let times = Times::of(timeline);
    let measures = timeline::measures(timeline);
    let list = |entries: &[TimelineEntry]| html! { @for entry in entries { (row(entry, &times, &measures)) } };
    let (shown, collapsed) = timeline.entries.split_at(timeline.entries.len().min(VISIBLE_ENTRIES));
    html! {
        section.timeline {
            .heading {
                h2 { "Timeline " small.dim { (times.zone()) } }
                @if !measures.is_empty() { table { tr { th {} @for period in PERIODS { th.n { (period) } } } } }
            }
            (list(shown))
            @if !collapsed.is_empty() { details { summary { (collapsed.len()) " more" } (list(collapsed)) } }
            @for remark in timeline::remarks(timeline, figures) { p.dim { (remark) } }
        }
    }
}

/// The entry's events, and beside them a small table of its figures.
fn row(entry: &TimelineEntry, times: &Times, measures: &[Measure]) -> Markup {
    let tooltip = |(name, period): (&&str, Option<PeriodFigures>)| {
        period.map(|period| format!("{name}, over {}", units::duration(Some(period.seconds * 1e3))))
    };
    let tooltips: Vec<_> = PERIODS.iter().zip([entry.before, entry.during, entry.after]).map(tooltip).collect();
    html! {
        .entry {
            span.badge { (entry.number) }
            .events {
                @for event in &entry.events {
                    .event.own[!event.kind.is_observed()] {
                        time.dim datetime=(event.at) { (times.show(event.at)) }
                        span { (timeline::describe(event)) }
                    }
                }
            }
            table {
                @for measure in measures.iter().filter(|_| entry.during.is_some()) {
                    tr {
                        th scope="row" { (measure.name) }
                        @for (value, tooltip) in measure.values(entry).iter().zip(&tooltips) { td.n title=[tooltip] { (value) } }
                    }
                }
            }
        }
    }
}

/// Entries that begin too close together for a label each share one, such as `3–5`.
struct Mark<'a> {
    left: f64,
    entries: Vec<&'a TimelineEntry>,
}

impl Mark<'_> {
    fn label(&self) -> String {
        match &self.entries[..] {
            [first, .., last] => format!("{}–{}", first.number, last.number),
            only => only[0].number.to_string(),
        }
    }

    fn tooltip(&self) -> String {
        let events = self.entries.iter().flat_map(|entry| &entry.events).take(MAX_TOOLTIP_LINES);
        events.map(timeline::describe).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Default)]
pub struct Marks {
    pub lines: Markup,
    pub labels: Markup,
    pub legend: Markup,
}

pub fn marks(figures: &Figures, details: &Details, time: &Axis) -> Marks {
    let (Some(timeline), Some(began_at)) = (&figures.timeline, details.began_at) else { return Marks::default() };
    let mut lines = Vec::new();
    let mut marks: Vec<Mark> = Vec::new();
    for entry in timeline.entries.iter().filter(|entry| entry.during.is_some()) {
        let Some(first) = entry.events.first() else { continue };
        let left = time.left(first.at.duration_since(began_at).as_secs_f64());
        // A disruption has its band already.
        if first.kind != EventKind::Disruption {
            lines.push(left);
        }
        match marks.last_mut() {
            Some(mark) if left - mark.left < MARK_WIDTH + CHARACTER_WIDTH * mark.label().chars().count() as f64 => {
                mark.entries.push(entry);
            }
            _ => marks.push(Mark { left, entries: vec![entry] }),
        }
    }
    Marks {
        lines: html! { @for left in lines { line.entry x1=(left) x2=(left) y1="-3" y2="100" {} } },
        labels: html! {
            .lane {
                @for mark in &marks { span.badge style={"margin-left:" (mark.left) "%"} title=(mark.tooltip()) { (mark.label()) } }
            }
        },
        legend: html! { @if !marks.is_empty() { span { i.entry { "┊ " } "timeline entry" } } },
    }
}
