//! The charts of the HTML report.
//!
//! Lines are SVG that stretches with the page. Labels are HTML and keep their size, so they stay readable on a phone.

use maud::{Markup, html};

use super::axis::{Axis, two_decimals};
use crate::api::{Details, Figures, Sample, text};

/// The approximate width of a label's character, in percent of the chart's width.
const CHARACTER_WIDTH: f64 = 1.6;
/// A stage is labelled if its band has room for this much of its name.
const MIN_LABEL_CHARACTERS: usize = 12;

struct Line {
    name: &'static str,
    /// A point with no y value is a gap in the line.
    points: Vec<(f64, Option<f64>)>,
}

/// What is drawn around a chart's lines: stages, disruptions and faults.
#[derive(Default)]
struct Annotations {
    shapes: Markup,
    labels: Markup,
    legend: Markup,
}

/// A period of the load, in percent of the chart's width.
struct Band {
    left: f64,
    width: f64,
    name: String,
}

impl Band {
    fn new(time: &Axis, start_seconds: f64, seconds: f64, name: String) -> Self {
        let left = time.left(start_seconds);
        Self { left, width: two_decimals(time.left(start_seconds + seconds) - left), name }
    }

    fn has_room_for_name(&self) -> bool {
        self.width >= CHARACTER_WIDTH * self.name.chars().count().min(MIN_LABEL_CHARACTERS) as f64
    }

    fn shape(&self, class: &str) -> Markup {
        html! { rect class=(class) x=(self.left) width=(self.width) height="100" { title { (self.name) } } }
    }
}

pub fn all(figures: &Figures) -> Markup {
    let Some(details) = figures.details.as_deref().filter(|details| !details.series.is_empty()) else {
        return html! {};
    };
    let time = Axis::time(details.series.len() as f64 * details.sample_seconds);
    let annotations = annotations(figures, details, &time);
    html! {
        (throughput(details, &time, &annotations))
        (latency_over_time(details, &time, &annotations))
        (latency_by_percentile(details))
        (heatmap(details, &time, &annotations))
    }
}

fn annotations(figures: &Figures, details: &Details, time: &Axis) -> Annotations {
    let stages: Vec<_> = figures
        .stages
        .iter()
        .map(|stage| Band::new(time, stage.at_seconds, stage.seconds, text::line(&stage.name, 200)))
        .collect();
    let mut disruptions = Vec::new();
    for (number, injection) in (1..).zip(&figures.disruptions) {
        let Some(start_seconds) = injection.impact.at_seconds else { continue };
        let seconds = injection.impact.seconds.unwrap_or(time.high);
        let name = text::line(&format!("{number}. {}", injection.title()), 200);
        disruptions.push((number, Band::new(time, start_seconds, seconds, name)));
    }
    let mut faults = Vec::new();
    if let (Some(fired), Some(began_at)) = (&figures.faults, details.began_at) {
        faults
            .extend(fired.log.iter().map(|fault| (time.left(fault.at.duration_since(began_at).as_secs_f64()), fault)));
    }

    let shapes = html! {
        @for (stage, class) in stages.iter().zip(["stage", "stage odd"].iter().cycle()) { (stage.shape(class)) }
        @for (_, disruption) in &disruptions { (disruption.shape("disruption")) }
        @for (left, fault) in &faults { line.fault x1=(left) x2=(left) y1="95" y2="100" { title { (fault) } } }
    };
    // A disruption may be too brief for its name, so it is labelled with its number in the table of disruptions.
    let labels = html! {
        @for stage in stages.iter().filter(|stage| stage.has_room_for_name()) {
            span.tag style={"left:" (stage.left) "%;max-width:" (stage.width) "%"} title=(stage.name) { (stage.name) }
        }
        @for (number, band) in &disruptions {
            span.number style={"left:" (two_decimals(band.left + band.width / 2.0)) "%"} title=(band.name) { (number) }
        }
    };
    let legend = html! {
        @if !disruptions.is_empty() { span { i.mark { "▨ " } "disruption, until recovery" } }
        @if !faults.is_empty() { span { i.mark { "╷ " } "fault" } }
    };
    Annotations { shapes, labels, legend }
}

/// A line with a point in the middle of each sample.
fn time_line(name: &'static str, samples: &[Sample], seconds: f64, value: impl Fn(&Sample) -> Option<f64>) -> Line {
    Line { name, points: samples.iter().map(|sample| (sample.at_seconds + seconds / 2.0, value(sample))).collect() }
}

fn y_values(lines: &[Line]) -> impl Iterator<Item = f64> {
    lines.iter().flat_map(|line| &line.points).filter_map(|&(_, y)| y)
}

fn throughput(details: &Details, time: &Axis, annotations: &Annotations) -> Markup {
    let seconds = details.sample_seconds;
    // The load ends partway through the last sample, which would look like a drop in throughput.
    let samples = match details.series.split_last() {
        Some((_, complete)) if complete.len() >= 2 => complete,
        _ => &details.series,
    };
    let lines = [
        time_line("acknowledged", samples, seconds, |sample| Some(sample.acked as f64 / seconds)),
        time_line("consumed", samples, seconds, |sample| Some(sample.delivered as f64 / seconds)),
    ];
    let rate = Axis::linear(y_values(&lines).fold(1.0, f64::max));
    chart("Throughput (records/s)", time, &rate, annotations, &lines, html! {})
}

fn latency_over_time(details: &Details, time: &Axis, annotations: &Annotations) -> Markup {
    let samples = &details.series;
    let seconds = details.sample_seconds;
    let lines = [
        time_line("ack p99", samples, seconds, |sample| Some(sample.ack?.p99_ms)),
        time_line("end-to-end p99", samples, seconds, |sample| Some(sample.end_to_end?.p99_ms)),
        time_line("ack p50", samples, seconds, |sample| Some(sample.ack?.p50_ms)),
    ];
    chart("Latency over time", time, &Axis::latency(y_values(&lines)), annotations, &lines, html! {})
}

fn latency_by_percentile(details: &Details) -> Markup {
    let nines = |quantile: f64| -(1.0 - quantile).log10();
    let curve = |key: &str| details.curves.get(key).into_iter().flatten();
    // The maximum is quantile 1, which has infinitely many nines. It is drawn at the right edge.
    let max_nines =
        curve("ack").map(|&(quantile, _)| nines(quantile)).filter(|nines| nines.is_finite()).fold(1.0, f64::max);
    let line = |name, key| {
        let points = curve(key).map(|&(quantile, millis)| (nines(quantile).min(max_nines), Some(millis))).collect();
        Line { name, points }
    };
    let lines = [line("ack", "ack"), line("end-to-end", "endToEnd")];
    let latency = Axis::latency(y_values(&lines));
    chart("Latency by percentile", &Axis::percentiles(max_nines), &latency, &Annotations::default(), &lines, html! {})
}

fn heatmap(details: &Details, time: &Axis, annotations: &Annotations) -> Markup {
    let lower_bound_ms = |bucket: u32| 2f64.powf(f64::from(bucket) / 2.0) / 1e3;
    let buckets = || details.series.iter().flat_map(|sample| &sample.bands);
    let latency =
        Axis::latency(buckets().flat_map(|&(bucket, _)| [lower_bound_ms(bucket), lower_bound_ms(bucket + 1)]));
    let max_count = buckets().map(|&(_, count)| count).max().unwrap_or(1) as f64;
    let cell = |sample: &Sample, bucket: u32, count: u64| {
        let left = time.left(sample.at_seconds);
        let width = two_decimals(time.left(sample.at_seconds + details.sample_seconds) - left);
        let top = latency.top(lower_bound_ms(bucket + 1));
        let height = two_decimals(latency.top(lower_bound_ms(bucket)) - top);
        let opacity = two_decimals(0.1 + 0.9 * (count as f64 / max_count).sqrt());
        html! { rect x=(left) y=(top) width=(width) height=(height) opacity=(opacity) {} }
    };
    let cells = html! {
        g.heat {
            @for sample in &details.series {
                @for &(bucket, count) in &sample.bands { (cell(sample, bucket, count)) }
            }
        }
    };
    chart("Ack latency heatmap (deeper blue is more records)", time, &latency, annotations, &[], cells)
}

fn chart(title: &str, x: &Axis, y: &Axis, annotations: &Annotations, lines: &[Line], background: Markup) -> Markup {
    html! {
        section.chart {
            h2 { (title) }
            .plot {
                svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label=(title) {
                    @for tick in &y.ticks { line x2="100" y1=(y.top(tick.value)) y2=(y.top(tick.value)) {} }
                    (background)
                    (annotations.shapes)
                    // In reverse, so that the first line is on top.
                    @for (index, line) in lines.iter().enumerate().rev() {
                        path class={"s" (index)} d=(svg_path(line, x, y)) {}
                    }
                }
                @for tick in &y.ticks { span.y style={"top:" (y.top(tick.value)) "%"} { (tick.label) } }
                @for tick in &x.ticks { span.x style={"left:" (x.left(tick.value)) "%"} { (tick.label) } }
                (annotations.labels)
            }
            .legend {
                @for (index, line) in lines.iter().enumerate() { span { i class={"s" (index)} { "━ " } (line.name) } }
                (annotations.legend)
            }
        }
    }
}

fn svg_path(line: &Line, x: &Axis, y: &Axis) -> String {
    let mut path = String::new();
    for segment in line.points.split(|(_, value)| value.is_none()).filter(|segment| !segment.is_empty()) {
        let points: Vec<_> =
            segment.iter().filter_map(|&(at, value)| Some(format!("{} {}", x.left(at), y.top(value?)))).collect();
        // `h0` makes a segment of one point visible as a dot.
        path += &format!("M{}h0", points.join("L"));
    }
    path
}
