//! A run's tables, for any format to lay out.

use std::ops::Range;

use crate::api::{
    Figures, Goal, Latencies, Percentiles, PlaceFigures,
    text::{self, count},
};

/// No cell holds a line break or an escape.
pub struct Table {
    pub title: &'static str,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The columns that are aligned right.
    pub numbers: Range<usize>,
}

impl Table {
    pub fn new(
        title: &'static str,
        header: &[&str],
        numbers: Range<usize>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let rows = rows.into_iter().map(|row| row.iter().map(|cell| text::line(cell, 300)).collect()).collect();
        Self { title, header: header.iter().map(|name| text::line(name, 300)).collect(), rows, numbers }
    }
}

pub fn ms(ms: Option<f64>) -> String {
    ms.map_or("-".into(), |ms| if ms < 1_000.0 { format!("{ms:.1}") } else { count(ms.round() as u64) })
}

/// Those that are short, and have rows.
pub fn main(figures: &Figures) -> Vec<Table> {
    [latencies, strikes, stages, ranking]
        .map(|table| table(figures))
        .into_iter()
        .filter(|table| !table.rows.is_empty())
        .collect()
}

fn latencies(figures: &Figures) -> Table {
    let latency = figures.latency.unwrap_or_default();
    let row = |(name, percentiles): (&str, Option<Percentiles>)| {
        let Percentiles { p50_ms, p95_ms, p99_ms, p999_ms, max_ms } = percentiles?;
        Some([name.to_owned()].into_iter().chain([p50_ms, p95_ms, p99_ms, p999_ms, max_ms].map(Some).map(ms)).collect())
    };
    let rows = [("ack", latency.ack), ("end to end", latency.end_to_end)].into_iter().filter_map(row);
    Table::new("Latency", &["latency, ms", "p50", "p95", "p99", "p99.9", "max"], 1..6, rows)
}

fn strikes(figures: &Figures) -> Table {
    let p99 = |latency: Option<Latencies>| ms(latency.and_then(|it| Some(it.ack?.p99_ms)));
    let rows = (1..).zip(&figures.disruptions).map(|(number, strike)| {
        let cost = &strike.cost;
        vec![
            format!("{number}. {}{}", strike.title(), strike.injected_at.map_or(", not carried out", |_| "")),
            ms(cost.produce_stall_ms),
            ms(cost.consume_stall_ms),
            ms(cost.rpo_ms),
            ms(strike.isr_recovery_ms.map(|it| it as f64)),
            cost.peak_lag.map_or("-".into(), count),
            p99(cost.before),
            p99(cost.during),
            p99(cost.after),
        ]
    });
    let header = [
        "strike; times in ms",
        "write stall",
        "read stall",
        "RPO",
        "to full ISR",
        "peak lag",
        "p99 before",
        "during",
        "after",
    ];
    Table::new("Disruptions", &header, 1..9, rows)
}

fn stages(figures: &Figures) -> Table {
    let rows = figures.stages.iter().filter(|_| figures.tune.is_none()).map(|stage| {
        let latency = stage.latency.unwrap_or_default();
        vec![
            text::line(&stage.name, 60),
            stage.rate.map_or("unlimited".into(), |rate| count(rate.round() as u64)),
            count(stage.throughput.unwrap_or_default().records_per_second),
            ms(latency.ack.map(|it| it.p50_ms)),
            ms(latency.ack.map(|it| it.p99_ms)),
            ms(latency.end_to_end.map(|it| it.p99_ms)),
            text::line(
                stage.distress.as_deref().or(stage.warm_up.map(|_| "warm-up, not counted")).unwrap_or_default(),
                80,
            ),
        ]
    });
    Table::new("Stages", &["stage", "asked/s", "acked/s", "ack p50", "ack p99", "end to end p99", ""], 1..6, rows)
}

fn ranking(figures: &Figures) -> Table {
    let is_rate = figures.tune.as_ref().is_some_and(|tune| tune.goal == Goal::Throughput);
    let shown = |score: f64| if is_rate { count(score as u64) } else { ms(Some(score)) };
    let rows = figures.tune.iter().flat_map(|tune| &tune.ranking).map(|entry| {
        let note =
            entry.missed.as_deref().or(entry.generator_limited.map(|_| "the runner was the limit")).unwrap_or_default();
        vec![
            entry.rank.to_string(),
            entry.settings.clone(),
            shown(entry.score),
            shown(entry.low),
            shown(entry.high),
            note.to_owned(),
        ]
    });
    Table::new(
        "Ranking",
        &["rank", "settings", if is_rate { "records/s" } else { "p99, ms" }, "low", "high", ""],
        2..5,
        rows,
    )
}

fn place(place: Option<&PlaceFigures>) -> [String; 3] {
    let latency = place.and_then(|it| it.latency);
    [place.map_or("-".into(), |it| count(it.errors)), ms(latency.map(|it| it.p50_ms)), ms(latency.map(|it| it.p99_ms))]
}

pub fn brokers(figures: &Figures) -> Table {
    let rows = figures.brokers.iter().map(|it| {
        let throttled = it.write_throttle_ms.into_iter().chain(it.read_throttle_ms).sum();
        [it.id.to_string(), count(it.acked)].into_iter().chain(place(Some(it))).chain([count(throttled)]).collect()
    });
    Table::new("Brokers", &["broker", "acked", "errors", "ack p50, ms", "ack p99, ms", "throttled, ms"], 0..6, rows)
}

/// Those that lack records come first.
pub fn partitions(figures: &Figures) -> Table {
    let places = figures.details.as_ref().map_or(&[][..], |it| &it.partitions);
    let mut offsets: Vec<_> = figures.offsets.iter().collect();
    offsets.sort_by_key(|it| (it.verified == it.acked, it.partition));
    let rows = offsets.into_iter().map(|it| {
        let own = [
            it.partition.to_string(),
            it.start.to_string(),
            it.end.map_or("-".into(), |end| end.to_string()),
            count(it.acked),
            count(it.verified),
        ];
        own.into_iter()
            .chain(place(places.binary_search_by_key(&it.partition, |place| place.id).ok().map(|index| &places[index])))
            .collect()
    });
    Table::new(
        "Partitions",
        &["partition", "start", "end", "acked", "verified", "errors", "ack p50, ms", "ack p99, ms"],
        0..8,
        rows,
    )
}
