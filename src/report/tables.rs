//! A run's tables as rows of text, which each format lays out in its own way.
//!
//! Every number has a unit, either in its cell or in its column's header.

use std::ops::Range;

use super::{
    thresholds,
    units::{self, NOT_MEASURED},
};
use crate::api::{
    CommandRun, Figures, Goal, Latencies, Percentiles, PlaceFigures,
    text::{self, count},
};

/// No cell holds a line break or a control character.
pub struct Table {
    pub title: &'static str,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// These columns are aligned right.
    pub numeric_columns: Range<usize>,
}

impl Table {
    pub fn new(
        title: &'static str,
        header: &[&str],
        numeric_columns: Range<usize>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let header = header.iter().map(|name| text::line(name, 300)).collect();
        let rows = rows.into_iter().map(|row| row.iter().map(|cell| text::line(cell, 300)).collect()).collect();
        Self { title, header, rows, numeric_columns }
    }
}

/// The tables that are short enough for every format. Empty tables are left out.
pub fn summaries(figures: &Figures) -> Vec<Table> {
    let mut tables = vec![
        thresholds(figures),
        latencies(figures),
        disruptions(figures),
        proofs(figures),
        commands(figures),
        stages(figures),
        ranking(figures),
    ];
    tables.retain(|table| !table.rows.is_empty());
    tables
}

/// Each threshold beside the value that the run measured.
pub fn thresholds(figures: &Figures) -> Table {
    let rows = figures.thresholds.iter().map(|row| thresholds::cells(row).into());
    Table::new("Thresholds", &["threshold", "limit", "measured", "result"], 1..3, rows)
}

pub fn latencies(figures: &Figures) -> Table {
    let latency = figures.latency.unwrap_or_default();
    let mut rows = Vec::new();
    for (name, percentiles) in [("ack", latency.ack), ("end-to-end", latency.end_to_end)] {
        let Some(Percentiles { p50_ms, p95_ms, p99_ms, p999_ms, max_ms }) = percentiles else { continue };
        let mut row = vec![name.to_owned()];
        row.extend([p50_ms, p95_ms, p99_ms, p999_ms, max_ms].map(|millis| units::millis(Some(millis))));
        rows.push(row);
    }
    Table::new("Latency", &["latency", "p50 (ms)", "p95 (ms)", "p99 (ms)", "p99.9 (ms)", "max (ms)"], 1..6, rows)
}

pub fn disruptions(figures: &Figures) -> Table {
    let ack_p99 = |latency: Option<Latencies>| units::duration(p99(latency.and_then(|latency| latency.ack)));
    let rows = (1..).zip(&figures.disruptions).map(|(number, injection)| {
        let impact = &injection.impact;
        let note = if injection.injected_at.is_none() { ", not carried out" } else { "" };
        vec![
            format!("{number}. {}{note}", injection.title()),
            units::duration(impact.produce_stall_ms),
            units::duration(impact.consume_stall_ms),
            units::duration(impact.rpo_ms),
            units::duration(injection.isr_recovery_ms.map(|millis| millis as f64)),
            units::count(impact.peak_lag),
            ack_p99(impact.before),
            ack_p99(impact.during),
            ack_p99(impact.after),
        ]
    });
    let header = [
        "disruption",
        "write stall",
        "read stall",
        "RPO",
        "ISR recovery",
        "peak lag (records)",
        "ack p99 before",
        "ack p99 during",
        "ack p99 after",
    ];
    Table::new("Disruptions", &header, 1..9, rows)
}

/// How each disruption is known to have taken effect.
pub fn proofs(figures: &Figures) -> Table {
    let rows = (1..).zip(&figures.disruptions).filter_map(|(number, injection)| {
        Some(vec![format!("{number}. {:?}", injection.action), injection.proof.clone()?])
    });
    Table::new("What the disruptions did", &["disruption", "confirmed effect"], 0..0, rows)
}

/// Each program that a `Command` step ran, with a title, such as `2. undo for broker 1`.
pub fn command_runs(figures: &Figures) -> impl Iterator<Item = (String, &CommandRun)> {
    (1..).zip(&figures.disruptions).flat_map(|(number, injection)| {
        injection.commands.iter().map(move |run| (format!("{number}. {} for broker {}", run.field(), run.broker), run))
    })
}

pub fn commands(figures: &Figures) -> Table {
    let rows = command_runs(figures).map(|(title, run)| {
        let result = run.failure.as_deref().unwrap_or("succeeded");
        vec![title, units::duration(Some(run.seconds * 1e3)), text::line(result, 80), text::line(run.last_line(), 80)]
    });
    Table::new("Commands", &["command", "took", "result", "last line of output"], 1..2, rows)
}

/// Empty for a Tune test, whose trials are in the ranking.
pub fn stages(figures: &Figures) -> Table {
    let stages = if figures.tune.is_some() { &[][..] } else { &figures.stages };
    let rows = stages.iter().map(|stage| {
        let latency = stage.latency.unwrap_or_default();
        let note = match &stage.distress {
            Some(failure) => failure,
            None if stage.warm_up.is_some() => "warm-up, not counted",
            None => "",
        };
        vec![
            text::line(&stage.name, 60),
            stage.rate.map_or("unlimited".into(), |rate| count(rate.round() as u64)),
            count(stage.throughput.unwrap_or_default().records_per_second),
            units::duration(p50(latency.ack)),
            units::duration(p99(latency.ack)),
            units::duration(p99(latency.end_to_end)),
            text::line(note, 80),
        ]
    });
    let header = ["stage", "target records/s", "acked records/s", "ack p50", "ack p99", "end-to-end p99", ""];
    Table::new("Stages", &header, 1..6, rows)
}

/// The combinations of a Tune test, best first.
pub fn ranking(figures: &Figures) -> Table {
    let is_by_throughput = figures.tune.as_ref().is_some_and(|tune| tune.goal == Goal::Throughput);
    let score = |score: f64| if is_by_throughput { count(score as u64) } else { units::duration(Some(score)) };
    let rows = figures.tune.iter().flat_map(|tune| &tune.ranking).map(|entry| {
        let note = match &entry.missed {
            Some(missed) => missed,
            None if entry.generator_limited.is_some() => "the runner was the bottleneck",
            None => "",
        };
        vec![
            entry.rank.to_string(),
            entry.settings.clone(),
            score(entry.score),
            score(entry.low),
            score(entry.high),
            note.to_owned(),
        ]
    });
    let measure = if is_by_throughput { "records/s" } else { "p99 latency" };
    Table::new("Ranking", &["rank", "settings", measure, "lowest", "highest", ""], 2..5, rows)
}

pub fn brokers(figures: &Figures) -> Table {
    let rows = figures.brokers.iter().map(|broker| {
        let throttled_ms = broker.write_throttle_ms.unwrap_or(0) + broker.read_throttle_ms.unwrap_or(0);
        let mut row = vec![broker.id.to_string(), count(broker.acked)];
        row.extend(errors_and_latency(Some(broker)));
        row.push(count(throttled_ms));
        row
    });
    let header = ["broker", "acked records", "errors", "ack p50 (ms)", "ack p99 (ms)", "throttled (ms)"];
    Table::new("Brokers", &header, 0..6, rows)
}

/// Partitions with unverified records come first.
pub fn partitions(figures: &Figures) -> Table {
    let measured = figures.details.as_ref().map_or(&[][..], |details| &details.partitions);
    let mut partitions: Vec<_> = figures.offsets.iter().collect();
    partitions.sort_by_key(|offsets| (offsets.verified == offsets.acked, offsets.partition));
    let rows = partitions.into_iter().map(|offsets| {
        let mut row = vec![
            offsets.partition.to_string(),
            offsets.start.to_string(),
            offsets.end.map_or(NOT_MEASURED.into(), |end| end.to_string()),
            count(offsets.acked),
            count(offsets.verified),
        ];
        let index = measured.binary_search_by_key(&offsets.partition, |partition| partition.id);
        row.extend(errors_and_latency(index.ok().map(|index| &measured[index])));
        row
    });
    let header = [
        "partition",
        "start offset",
        "end offset",
        "acked records",
        "verified records",
        "errors",
        "ack p50 (ms)",
        "ack p99 (ms)",
    ];
    Table::new("Partitions", &header, 0..8, rows)
}

/// The cells that a broker's row and a partition's row share.
fn errors_and_latency(figures: Option<&PlaceFigures>) -> [String; 3] {
    let latency = figures.and_then(|figures| figures.latency);
    [units::count(figures.map(|figures| figures.errors)), units::millis(p50(latency)), units::millis(p99(latency))]
}

fn p50(latency: Option<Percentiles>) -> Option<f64> {
    latency.map(|latency| latency.p50_ms)
}

fn p99(latency: Option<Percentiles>) -> Option<f64> {
    latency.map(|latency| latency.p99_ms)
}
