//! The timeline's words, which every format shares, and its layout as text and as a table.

use std::{collections::BTreeMap, time::Duration};

use jiff::{SignedDuration, Timestamp};

use super::{tables::Table, units};
use crate::{
    api::{
        EventKind, Figures, PeriodFigures, Timeline, TimelineEntry, TimelineEvent,
        text::{self, count, counted},
    },
    timeline::most_notable,
};

/// The most entries in the text and Markdown formats, apart from those of notes and disruptions.
const SUMMARY_ENTRIES: usize = 20;
const MESSAGE_LIMIT: usize = 600;
/// Polls are too far apart to time a shorter one.
const BRIEF_REASSIGNMENT: SignedDuration = SignedDuration::from_secs(5);

/// A figure of an entry, before, during and after it.
pub struct Measure {
    pub name: &'static str,
    of: fn(&PeriodFigures) -> String,
}

impl Measure {
    pub fn values(&self, entry: &TimelineEntry) -> [String; 3] {
        [entry.before, entry.during, entry.after]
            .map(|period| period.as_ref().map_or(units::NOT_MEASURED.into(), self.of))
    }

    fn joined(&self, entry: &TimelineEntry) -> String {
        self.values(entry).join(" → ")
    }
}

/// The figures that are worth a column. There are none if the run has no time series.
pub fn measures(timeline: &Timeline) -> Vec<Measure> {
    let periods = || timeline.entries.iter().flat_map(|entry| [entry.before, entry.during, entry.after]).flatten();
    if periods().next().is_none() {
        return Vec::new();
    }
    let mut measures = vec![
        Measure { name: "records/s", of: |period| units::count(period.records_per_second) },
        Measure { name: "ack p99", of: |period| units::duration(period.ack_p99_ms) },
        Measure { name: "slowest ack", of: |period| units::duration(period.ack_max_ms) },
    ];
    if periods().any(|period| period.failed_sends > 0) {
        measures.push(Measure { name: "failed sends", of: |period| count(period.failed_sends) });
    }
    measures
}

/// Prints a timeline's times, with their dates only if it spans several days.
pub struct Times {
    only_date: Option<String>,
}

impl Times {
    pub fn of(timeline: &Timeline) -> Self {
        let events = timeline.entries.iter().flat_map(|entry| &entry.events);
        let mut dates: Vec<_> = events.map(|event| event.at.strftime("%Y-%m-%d").to_string()).collect();
        dates.dedup();
        Self { only_date: dates.pop().filter(|_| dates.is_empty()) }
    }

    /// What a heading says about the times below it.
    pub fn zone(&self) -> String {
        self.only_date.as_ref().map_or("UTC".into(), |date| format!("{date}, UTC"))
    }

    pub fn show(&self, at: Timestamp) -> String {
        at.strftime(if self.only_date.is_some() { "%H:%M:%S" } else { "%Y-%m-%d %H:%M:%S" }).to_string()
    }
}

/// One line, with nothing in it that a terminal would act on.
pub fn describe(event: &TimelineEvent) -> String {
    let message = text::line(&event.message, MESSAGE_LIMIT);
    let length = |from: Timestamp, to: Timestamp| {
        text::duration(Duration::from_secs(to.duration_since(from).as_secs_f64().round().max(1.0) as u64))
    };
    let last_seen = event.until.unwrap_or(event.at);
    let long_since = event.since.filter(|&since| event.at.duration_since(since) > BRIEF_REASSIGNMENT);
    if let (EventKind::ReassignmentFinished, Some(since)) = (event.kind, long_since) {
        return format!("{message}, in about {}", length(since, last_seen));
    }
    match (event.kind, event.until) {
        (EventKind::Note, _) => format!("note: {message}"),
        (EventKind::Disruption, Some(until)) => format!("{message}, recovered after {}", length(event.at, until)),
        (_, Some(until)) => format!("{message}, over {}", length(event.at, until)),
        (_, None) => message,
    }
}

/// What a reader must know about the timeline as a whole: what it leaves out, and how coarse its figures are.
pub fn remarks(timeline: &Timeline, figures: &Figures) -> Vec<String> {
    let mut remarks = Vec::from_iter(omissions(&timeline.omitted));
    if let Some(details) = figures.details.as_ref().filter(|details| details.sample_seconds > 2.0) {
        let length = units::duration(Some(details.sample_seconds * 1e3));
        remarks.push(format!("The figures are of whole samples, each {length} long."));
    }
    if figures.details.is_some() && !figures.disruptions.is_empty() {
        remarks.push(
            "The timeline has periods of its own and estimates p99. Thresholds use the disruptions' table.".into(),
        );
    }
    remarks
}

fn omissions(omitted: &BTreeMap<EventKind, u64>) -> Option<String> {
    let kinds: Vec<_> = omitted.iter().map(|(kind, &number)| format!("{} {kind:?}", count(number))).collect();
    let total = counted(omitted.values().sum(), "more event");
    (!kinds.is_empty()).then(|| format!("Left out to keep the report small: {total} ({}).", kinds.join(", ")))
}

/// The part of a timeline that fits on a terminal or in a comment.
pub struct Summary<'a> {
    entries: Vec<&'a TimelineEntry>,
    measures: Vec<Measure>,
    times: Times,
    pub remarks: Vec<String>,
}

impl<'a> Summary<'a> {
    pub fn of(figures: &'a Figures) -> Option<Self> {
        let timeline = figures.timeline.as_deref()?;
        let (entries, others) = most_notable(&timeline.entries, SUMMARY_ENTRIES);
        let mut remarks = remarks(timeline, figures);
        if !others.is_empty() {
            let all = count(timeline.entries.len() as u64);
            remarks.insert(
                0,
                format!("These are {} of {all} entries. The HTML and JSON reports have all.", entries.len()),
            );
        }
        Some(Self { entries, measures: measures(timeline), times: Times::of(timeline), remarks })
    }

    pub fn heading(&self) -> String {
        let legend = if self.measures.is_empty() { "" } else { "; figures are before → during → after" };
        format!("({}{legend})", self.times.zone())
    }

    /// The figures go below their entry, so that no line is too wide for a terminal.
    pub fn text(&self) -> String {
        let mut text = format!("  timeline {}\n", self.heading());
        for entry in &self.entries {
            let mut number = entry.number.to_string();
            let mut indent = 0;
            for event in &entry.events {
                let start = format!("  {:>3}  {}  ", std::mem::take(&mut number), self.times.show(event.at));
                text += &format!("{start}{}\n", describe(event));
                indent = start.len();
            }
            if entry.during.is_some() {
                let figures = self.measures.iter().map(|measure| format!("{} {}", measure.name, measure.joined(entry)));
                text += &format!("{:indent$}  {}\n", "", figures.collect::<Vec<_>>().join("; "));
            }
        }
        for remark in &self.remarks {
            text += &format!("  {remark}\n");
        }
        text
    }

    /// A row for each event. An entry's first row has its number and its figures.
    pub fn table(&self) -> Table {
        let mut header = vec!["#", "time", "event"];
        header.extend(self.measures.iter().map(|measure| measure.name));
        let mut rows = Vec::new();
        for entry in &self.entries {
            for (index, event) in entry.events.iter().enumerate() {
                let if_first = |cell: String| if index == 0 { cell } else { String::new() };
                let mut row = vec![if_first(entry.number.to_string()), self.times.show(event.at), describe(event)];
                row.extend(self.measures.iter().map(|measure| if_first(measure.joined(entry))));
                rows.push(row);
            }
        }
        Table::new("Timeline", &header, 3..header.len(), rows)
    }
}
