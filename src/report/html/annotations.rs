//! What is drawn around the lines of a chart over time: stages, disruptions, faults and the timeline's marks.
//!
//! A label is never cut. Labels are in the page's flow above the plot, so they wrap on a narrow screen.

use maud::{Markup, html};

use super::{
    axis::{Axis, two_decimals},
    timeline,
};
use crate::api::{Details, Figures, text};

/// The approximate width of a label's character, in percent of the chart's width.
const CHARACTER_WIDTH: f64 = 1.6;
/// With more disruptions than this, each is labelled only with its number in the table of disruptions.
const MAX_NAMED_DISRUPTIONS: usize = 6;
/// The room that such a number needs, in percent of the chart's width.
const NUMBER_WIDTH: f64 = 6.0;
/// So that a brief disruption can be seen.
const MIN_BAND_WIDTH: f64 = 0.4;

#[derive(Default)]
pub struct Annotations {
    /// SVG inside the plot.
    pub shapes: Markup,
    /// Rows above the plot.
    pub labels: Markup,
    pub legend: Markup,
}

/// A period of the load, in percent of the chart's width.
struct Band {
    left: f64,
    width: f64,
    name: String,
}

impl Band {
    fn new(time: &Axis, start_seconds: f64, seconds: f64, name: &str) -> Self {
        let left = time.left(start_seconds).min(100.0 - MIN_BAND_WIDTH);
        let width = two_decimals(time.left(start_seconds + seconds) - left).max(MIN_BAND_WIDTH);
        Self { left, width, name: text::line(name, 200) }
    }

    /// Whether the name fits on two lines.
    fn has_room_for_name(&self) -> bool {
        let longest_word = self.name.split(' ').map(|word| word.chars().count()).max().unwrap_or(0);
        self.width >= CHARACTER_WIDTH * longest_word.max(self.name.chars().count() / 2) as f64
    }

    fn shape(&self, class: &str) -> Markup {
        html! { rect class=(class) x=(self.left) width=(self.width) height="100" { title { (self.name) } } }
    }
}

pub fn of(figures: &Figures, details: &Details, time: &Axis) -> Annotations {
    let stages: Vec<_> =
        figures.stages.iter().map(|stage| Band::new(time, stage.at_seconds, stage.seconds, &stage.name)).collect();
    let mut disruptions = Vec::new();
    for (number, injection) in (1..).zip(&figures.disruptions) {
        let Some(start_seconds) = injection.impact.at_seconds else { continue };
        let seconds = injection.impact.seconds.unwrap_or(time.high);
        disruptions
            .push((number, Band::new(time, start_seconds, seconds, &format!("{number}. {}", injection.title()))));
    }
    let mut faults = Vec::new();
    if let (Some(fired), Some(began_at)) = (&figures.faults, details.began_at) {
        faults
            .extend(fired.log.iter().map(|fault| (time.left(fault.at.duration_since(began_at).as_secs_f64()), fault)));
    }

    let marks = timeline::marks(figures, details, time);
    let shapes = html! {
        @for (stage, class) in stages.iter().zip(["stage", "stage odd"].iter().cycle()) { (stage.shape(class)) }
        @for (_, disruption) in &disruptions { (disruption.shape("disruption")) }
        @for (left, fault) in &faults { line.fault x1=(left) x2=(left) y1="95" y2="100" { title { (fault) } } }
        (marks.lines)
    };
    let are_named = disruptions.len() <= MAX_NAMED_DISRUPTIONS;
    let labels = html! {
        @if are_named { @for (_, band) in &disruptions { (name_row(band)) } } @else { (number_rows(&disruptions)) }
        .lane {
            @for stage in stages.iter().filter(|stage| stage.has_room_for_name()) {
                span.tag style={"margin-left:" (stage.left) "%;width:" (stage.width) "%"} { (stage.name) }
            }
        }
        (marks.labels)
    };
    let legend = html! {
        @if !disruptions.is_empty() {
            span { i.mark { "▨ " } "disruption, until recovery" @if !are_named { ", numbered as in the table" } }
        }
        @if !faults.is_empty() { span { i.mark { "╷ " } "fault" } }
        (marks.legend)
    };
    Annotations { shapes, labels, legend }
}

/// The band's name, above a bar as wide as the band. The name begins further left if it would not fit.
fn name_row(band: &Band) -> Markup {
    html! {
        .name { i style={"flex-basis:" (band.left) "%"} {} span { (band.name) } }
        .bar style={"margin-left:" (band.left) "%;width:" (band.width) "%"} {}
    }
}

/// Each band's number, in the lowest row in which it does not touch the number before it.
fn number_rows(disruptions: &[(usize, Band)]) -> Markup {
    let mut rows: Vec<Vec<(f64, usize, &str)>> = Vec::new();
    for (number, band) in disruptions {
        let middle = two_decimals(band.left + band.width / 2.0);
        let label = (middle, *number, band.name.as_str());
        match rows.iter_mut().find(|row| row.last().is_some_and(|(before, ..)| middle - before >= NUMBER_WIDTH)) {
            Some(row) => row.push(label),
            None => rows.push(vec![label]),
        }
    }
    html! {
        @for row in rows.iter().rev() {
            .lane {
                @for (middle, number, name) in row {
                    span.number style={"margin-left:" (middle) "%"} title=(name) { (number) }
                }
            }
        }
    }
}
