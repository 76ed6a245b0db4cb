//! Charts that need no script. The lines stretch with the page and the labels do not, so they read well on a phone.

use maud::{Markup, html};

use crate::api::{Details, Figures, Sample, text};

/// A line's name and its points. `None` is a gap.
type Line = (&'static str, Vec<(f64, Option<f64>)>);

struct Axis {
    low: f64,
    high: f64,
    is_log: bool,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    fn linear(most: f64, label: fn(f64) -> String) -> Self {
        let rough = most.max(1e-3) / 4.0;
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0, 10.0].map(|it| it * power).into_iter().find(|&it| it >= rough).unwrap_or(power);
        let ticks: Vec<_> = (0..=(most / step).ceil().max(1.0) as u32).map(|it| f64::from(it) * step).collect();
        Self {
            low: 0.0,
            high: ticks[ticks.len() - 1],
            is_log: false,
            ticks: ticks.into_iter().map(|it| (it, label(it))).collect(),
        }
    }

    /// Milliseconds, in whole decades.
    fn latency(values: impl Iterator<Item = f64>) -> Self {
        let (least, most) = values.fold((f64::MAX, 0.01), |(least, most), it| (it.max(0.01).min(least), it.max(most)));
        let low = least.min(most).log10().floor() as i32;
        let high = (most.log10().ceil() as i32).max(low + 1);
        let label = |ms: f64| if ms < 1e3 { format!("{} ms", short(ms)) } else { format!("{} s", short(ms / 1e3)) };
        let ticks = (low..=high).map(|power| 10f64.powi(power)).map(|ms| (ms, label(ms))).collect();
        Self { low: 10f64.powi(low), high: 10f64.powi(high), is_log: true, ticks }
    }

    fn time(seconds: f64) -> Self {
        let (unit, name) = [(86_400.0, "d"), (3_600.0, "h"), (60.0, "min")]
            .into_iter()
            .find(|it| seconds > 3.0 * it.0)
            .unwrap_or((1.0, "s"));
        let ticks = Self::linear(seconds / unit, short)
            .ticks
            .into_iter()
            .map(|(at, label)| (at * unit, format!("{label} {name}")));
        Self { low: 0.0, high: seconds, is_log: false, ticks: ticks.filter(|(at, _)| *at <= seconds).collect() }
    }

    /// In percent of its length.
    fn at(&self, value: f64) -> f64 {
        let scale = |it: f64| if self.is_log { it.max(self.low).log10() } else { it };
        ((scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low)) * 1e4).round().clamp(0.0, 1e4) / 100.0
    }

    fn down(&self, value: f64) -> f64 {
        (1e4 - self.at(value) * 100.0).round() / 100.0
    }
}

fn short(number: f64) -> String {
    let (unit, name) = [(1e6, "M"), (1e3, "k")].into_iter().find(|it| number >= it.0).unwrap_or((1.0, ""));
    format!("{}{name}", (number / unit * 1e3).round() / 1e3)
}

/// Stages, strikes and faults: their shapes, their labels, and their part of the legend.
#[derive(Default)]
struct Marks([Markup; 3]);

fn marks(figures: &Figures, details: &Details, x: &Axis) -> Marks {
    let stages = figures.stages.iter().enumerate().map(|(index, it)| {
        (if index % 2 == 0 { "stage" } else { "stage odd" }, it.at_seconds, it.seconds, text::line(&it.name, 200))
    });
    let strikes = (1..).zip(&figures.disruptions).filter_map(|(number, it)| {
        Some(("strike", it.cost.at_seconds?, it.cost.seconds.unwrap_or(x.high), format!("{number}. {}", it.title())))
    });
    let spans: Vec<_> = stages
        .chain(strikes)
        .map(|(class, at, length, name)| (class, x.at(at), x.at(at + length) - x.at(at), name))
        .collect();
    let faults = figures.faults.iter().flat_map(|it| &it.log);
    let faults: Vec<_> =
        faults.filter_map(|it| Some((x.at(it.at.duration_since(details.began_at?).as_secs_f64()), it))).collect();
    Marks([
        html! {
            @for (class, left, width, name) in &spans { rect class=(class) x=(left) width=(width) height="100" { title { (name) } } }
            @for (left, fault) in &faults { line.fault x1=(left) x2=(left) y1="95" y2="100" { title { (fault) } } }
        },
        html! {
            @for (_, left, width, name) in spans.iter().filter(|span| span.2 >= 1.6 * span.3.chars().count().min(12) as f64) {
                span.tag style={"left:" (left) "%;max-width:" (width) "%"} title=(name) { (name) }
            }
        },
        html! {
            @if !figures.disruptions.is_empty() { span { i.mark { "▨ " } "a strike, until its recovery" } }
            @if !faults.is_empty() { span { i.mark { "╷ " } "a fault" } }
        },
    ])
}

fn chart(
    title: &str,
    (x, y): (&Axis, &Axis),
    Marks([shapes, labels, keys]): &Marks,
    lines: &[Line],
    more: Markup,
) -> Markup {
    let path = |points: &[(f64, Option<f64>)]| {
        let runs = points.split(|point| point.1.is_none()).filter(|run| !run.is_empty());
        let point = |&(at, value): &(f64, Option<f64>)| format!("{} {}", x.at(at), y.down(value.unwrap_or_default()));
        runs.map(|run| format!("M{}h0", run.iter().map(point).collect::<Vec<_>>().join("L"))).collect::<String>()
    };
    html! {
        section.chart {
            h2 { (title) }
            .plot {
                svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label=(title) {
                    @for (value, _) in &y.ticks { line x2="100" y1=(y.down(*value)) y2=(y.down(*value)) {} }
                    (more) (shapes)
                    @for (index, (_, points)) in lines.iter().enumerate().rev() { path class={"s" (index)} d=(path(points)) {} }
                }
                @for (value, label) in &y.ticks { span.y style={"top:" (y.down(*value)) "%"} { (label) } }
                @for (value, label) in &x.ticks { span.x style={"left:" (x.at(*value)) "%"} { (label) } }
                (labels)
            }
            .legend { @for (index, (name, _)) in lines.iter().enumerate() { span { i class={"s" (index)} { "━ " } (name) } } (keys) }
        }
    }
}

fn values(lines: &[Line]) -> impl Iterator<Item = f64> {
    lines.iter().flat_map(|(_, points)| points).filter_map(|point| point.1)
}

pub fn all(figures: &Figures) -> Markup {
    let Some(details) = figures.details.as_deref().filter(|it| !it.series.is_empty()) else { return html! {} };
    let (series, width) = (&details.series, details.sample_seconds);
    let time = Axis::time(series.len() as f64 * width);
    let marks = marks(figures, details, &time);
    // The load ends within the last sample, which would look like a fall.
    let whole = &series[..series.len() - usize::from(series.len() > 2)];
    let line = |name, samples: &[Sample], of: &dyn Fn(&Sample) -> Option<f64>| {
        (name, samples.iter().map(|it| (it.at_seconds + width / 2.0, of(it))).collect())
    };
    let rates = [
        line("acknowledged", whole, &|it| Some(it.acked as f64 / width)),
        line("read", whole, &|it| Some(it.delivered as f64 / width)),
    ];
    let latencies = [
        line("ack p99", series, &|it| Some(it.ack?.p99_ms)),
        line("end to end p99", series, &|it| Some(it.end_to_end?.p99_ms)),
        line("ack p50", series, &|it| Some(it.ack?.p50_ms)),
    ];
    html! {
        (chart("Records a second", (&time, &Axis::linear(values(&rates).fold(1.0, f64::max), short)), &marks, &rates, html! {}))
        (chart("Latency over time", (&time, &Axis::latency(values(&latencies))), &marks, &latencies, html! {}))
        (percentiles(details))
        (heat(details, &time, &marks))
    }
}

fn percentiles(details: &Details) -> Markup {
    let nines = |quantile: f64| -(1.0 - quantile).log10();
    let curve = |name: &str| details.curves.get(name).map_or(&[][..], Vec::as_slice);
    let deepest = curve("ack").iter().map(|it| nines(it.0)).filter(|it| it.is_finite()).fold(1.0, f64::max);
    let line = |key| curve(key).iter().map(|&(quantile, ms)| (nines(quantile).min(deepest), Some(ms))).collect();
    let lines = [("ack", line("ack")), ("end to end", line("endToEnd"))];
    let labels = (0..=deepest as usize)
        .step_by(1 + deepest as usize / 5)
        .map(|it| (it as f64, format!("{:.*}%", it.saturating_sub(2), 100.0 - 100.0 / 10f64.powi(it as i32))));
    let x = Axis { low: 0.0, high: deepest, is_log: false, ticks: labels.collect() };
    chart("Latency by percentile", (&x, &Axis::latency(values(&lines))), &Marks::default(), &lines, html! {})
}

fn heat(details: &Details, x: &Axis, marks: &Marks) -> Markup {
    let floor_ms = |band: u32| 2f64.powf(f64::from(band) / 2.0) / 1e3;
    let cells =
        || details.series.iter().flat_map(|it| it.bands.iter().map(|&(band, count)| (it.at_seconds, band, count)));
    let y = Axis::latency(cells().flat_map(|(_, band, _)| [floor_ms(band), floor_ms(band + 1)]));
    let most = cells().map(|(.., count)| count).max().unwrap_or(1) as f64;
    let cells = html! {
        g.heat { @for (at, band, count) in cells() {
            @let (left, top) = (x.at(at), y.down(floor_ms(band + 1)));
            rect x=(left) y=(top) width=(format!("{:.2}", x.at(at + details.sample_seconds) - left)) height=(format!("{:.2}", y.down(floor_ms(band)) - top))
                opacity=(format!("{:.2}", 0.1 + 0.9 * (count as f64 / most).sqrt())) {}
        } }
    };
    chart("Acknowledgements by latency: stronger is more", (x, &y), marks, &[], cells)
}
