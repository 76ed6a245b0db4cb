//! The charts of the HTML report.
//!
//! Lines are SVG that stretches with the page. Labels are HTML and keep their size, so they stay readable on a phone.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::{
    annotations::{self, Annotations},
    axis::{Axis, two_decimals},
    limits::{Limit, Limits},
};
use crate::api::{Details, Figures, Sample};

struct Line {
    name: &'static str,
    /// A point with no y value is a gap in the line.
    points: Vec<(f64, Option<f64>)>,
}

/// What is drawn between a chart's axes.
#[derive(Default)]
struct Plot<'a> {
    lines: &'a [Line],
    limits: &'a [Limit],
    background: Markup,
}

impl Plot<'_> {
    /// What the vertical axis must cover.
    fn y_values(&self) -> impl Iterator<Item = f64> {
        let measured = self.lines.iter().flat_map(|line| &line.points).filter_map(|&(_, y)| y);
        measured.chain(self.limits.iter().map(|limit| limit.value))
    }
}

pub fn all(figures: &Figures) -> Markup {
    let Some(details) = figures.details.as_deref().filter(|details| !details.series.is_empty()) else {
        return html! {};
    };
    let seconds = details.series.len() as f64 * details.sample_seconds;
    let time = details.began_at.map_or_else(|| Axis::elapsed(seconds), |began_at| Axis::clock(began_at, seconds));
    let annotations = annotations::of(figures, details, &time);
    let limits = Limits::of(&details.plan);
    html! {
        (throughput(details, &time, &annotations, &limits.throughput(&time)))
        (latency_over_time(details, &time, &annotations, &limits.latency_over_time(figures, &time)))
        (latency_by_percentile(details, &limits))
        (heatmap(details, &time, &annotations))
    }
}

/// A line with a point in the middle of each sample.
fn time_line(name: &'static str, samples: &[Sample], seconds: f64, value: impl Fn(&Sample) -> Option<f64>) -> Line {
    Line { name, points: samples.iter().map(|sample| (sample.at_seconds + seconds / 2.0, value(sample))).collect() }
}

fn throughput(details: &Details, time: &Axis, annotations: &Annotations, limits: &[Limit]) -> Markup {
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
    let plot = Plot { lines: &lines, limits, ..Plot::default() };
    let rate = Axis::linear(plot.y_values().fold(1.0, f64::max));
    chart("Throughput (records/s)", time, &rate, annotations, &plot)
}

fn latency_over_time(details: &Details, time: &Axis, annotations: &Annotations, limits: &[Limit]) -> Markup {
    let samples = &details.series;
    let seconds = details.sample_seconds;
    let lines = [
        time_line("ack p99", samples, seconds, |sample| Some(sample.ack?.p99_ms)),
        time_line("end-to-end p99", samples, seconds, |sample| Some(sample.end_to_end?.p99_ms)),
        time_line("ack p50", samples, seconds, |sample| Some(sample.ack?.p50_ms)),
    ];
    let plot = Plot { lines: &lines, limits, ..Plot::default() };
    chart("Latency over time", time, &Axis::latency(plot.y_values()), annotations, &plot)
}

fn latency_by_percentile(details: &Details, limits: &Limits) -> Markup {
    let nines = |quantile: f64| -(1.0 - quantile).log10();
    let curve = |key: &str| details.curves.get(key).into_iter().flatten();
    // The maximum is quantile 1, which has infinitely many nines. It is drawn at the right edge.
    let max_nines =
        curve("ack").map(|&(quantile, _)| nines(quantile)).filter(|nines| nines.is_finite()).fold(1.0, f64::max);
    let position = |quantile| nines(quantile).min(max_nines);
    let line = |name, key| {
        let points = curve(key).map(|&(quantile, millis)| (position(quantile), Some(millis))).collect();
        Line { name, points }
    };
    let lines = [line("ack", "ack"), line("end-to-end", "endToEnd")];
    let percentiles = Axis::percentiles(max_nines);
    let limits = limits.latency_by_percentile(&percentiles, position);
    let plot = Plot { lines: &lines, limits: &limits, ..Plot::default() };
    chart("Latency by percentile", &percentiles, &Axis::latency(plot.y_values()), &Annotations::default(), &plot)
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
    let plot = Plot { background: cells, ..Plot::default() };
    chart("Ack latency heatmap (deeper blue is more records)", time, &latency, annotations, &plot)
}

fn chart(title: &str, x: &Axis, y: &Axis, annotations: &Annotations, plot: &Plot) -> Markup {
    let Plot { lines, limits, background } = plot;
    let distinct_limits: BTreeSet<_> = limits.iter().map(|limit| (limit.line, &limit.label)).collect();
    html! {
        section.chart {
            h2 { (title) }
            .labels { (annotations.labels) }
            .plot {
                svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label=(title) {
                    @for tick in &y.ticks { line x2="100" y1=(y.top(tick.value)) y2=(y.top(tick.value)) {} }
                    (background)
                    (annotations.shapes)
                    // In reverse, so that the first line is on top.
                    @for (index, line) in lines.iter().enumerate().rev() {
                        path class={"s" (index)} d=(svg_path(line, x, y)) {}
                    }
                    @for Limit { line, value, span: (from, to), label } in *limits {
                        line class={"limit s" (line)} x1=(x.left(*from)) x2=(x.left(*to)) y1=(y.top(*value)) y2=(y.top(*value)) {
                            title { (label) }
                        }
                    }
                }
                @for tick in &y.ticks { span.y style={"top:" (y.top(tick.value)) "%"} { (tick.label) } }
                @for tick in &x.ticks { span.x style={"left:" (x.left(tick.value)) "%"} { (tick.label) } }
            }
            .legend {
                @for (index, line) in lines.iter().enumerate() { span { i class={"s" (index)} { "━ " } (line.name) } }
                @for (line, label) in distinct_limits { span { i class={"s" (line)} { "╍ " } (label) } }
                (annotations.legend)
                @if let Some(note) = x.note { span.note { (note) } }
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
