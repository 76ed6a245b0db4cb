//! A finished run, in a few lines.

use std::fmt::Write;

use bytesize::ByteSize;
use comfy_table::{CellAlignment, Table, presets};

use crate::api::{
    Figures, Goal, Leftover, Percentiles, Records, Status, Transactions,
    text::{self, count, counted},
};

pub fn summary(name: &str, status: &Status) -> String {
    let shown = |value: Option<String>| value.unwrap_or_default();
    let (verdict, reason) =
        (shown(status.verdict.map(|it| it.to_string())), shown(status.reason.map(|it| it.to_string())));
    let mut lines = format!("{}: {verdict} ({reason})\n  {}\n", text::line(name, 300), shown(status.message.clone()));
    let facts = facts(status);
    if !facts.is_empty() {
        lines.push('\n');
    }
    for (label, fact) in facts {
        _ = writeln!(lines, "  {label:<14}{}", text::line(&fact, 1_000));
    }
    for mut table in [latencies, stages, ranking].into_iter().filter_map(|table| table(&status.figures)) {
        table.load_style(presets::NOTHING);
        _ = write!(
            lines,
            "\n{}\n",
            table.lines().map(|line| format!(" {}", line.trim_end())).collect::<Vec<_>>().join("\n")
        );
    }
    lines
}

fn facts(status: &Status) -> Vec<(&'static str, String)> {
    let figures = &status.figures;
    let mut facts = Vec::new();
    facts.extend(figures.cluster.as_ref().map(|cluster| match cluster.embedded {
        Some(true) => ("cluster", "the embedded broker, which says nothing about a real cluster".to_owned()),
        _ => ("cluster", format!("{}, {}", cluster.id, counted(cluster.brokers as u64, "broker"))),
    }));
    facts.extend(figures.client.map(|client| ("client", format!("{client:?}"))));
    let partitions = (figures.offsets.len() + figures.offsets_omitted.unwrap_or(0)) as u64;
    let topic = status.run.as_ref().and_then(|run| run.topic.as_ref()).filter(|_| partitions > 0);
    facts.extend(topic.map(|topic| ("topic", format!("{topic}, {}", counted(partitions, "partition")))));
    facts.extend(figures.records.map(|records| ("records", records_line(records))));
    facts.extend(figures.transactions.map(|Transactions { committed, aborted, unknown }| {
        (
            "transactions",
            format!("{} committed, {} aborted, {} unknown", count(committed), count(aborted), count(unknown)),
        )
    }));
    facts.extend(figures.model.map(|model| {
        (
            "model",
            format!("{}, compared {}", counted(model.operations, "operation"), counted(model.verifications, "time")),
        )
    }));
    facts.extend(figures.faults.as_ref().map(|faults| {
        let first = faults
            .log
            .iter()
            .take(3)
            .map(|fired| format!("{:?} at {} {}", fired.fault, fired.operation, fired.occurrence));
        let first = first
            .chain((faults.fired > 3).then(|| "…".to_owned()))
            .map(|fired| format!(", {fired}"))
            .collect::<String>();
        ("faults", format!("seed {}; {} fired{}", faults.seed, count(faults.fired), first.replacen(',', ":", 1)))
    }));
    facts.extend(figures.throughput.map(|throughput| {
        let (records, bytes) = (count(throughput.records_per_second), ByteSize(throughput.bytes_per_second));
        ("throughput", format!("{records} records/s, {bytes}/s"))
    }));
    facts.extend(
        figures.latency.and_then(|latency| latency.longest_stall_ms).map(|ms| ("stall", format!("at most {ms} ms"))),
    );
    facts.extend(figures.bottleneck.clone().map(|bottleneck| ("bottleneck", bottleneck)));
    facts.extend(figures.not_ruled_out.clone().map(|what| ("not ruled out", what)));
    for (label, found) in [("capacity", &figures.capacity), ("knee", &figures.knee)] {
        facts.extend(found.as_ref().map(|it| {
            let least = it.at_least.map_or("", |_| "at least ");
            (label, format!("{least}{} records/s, {}/s", count(it.records_per_second), ByteSize(it.bytes_per_second)))
        }));
    }
    facts.extend(figures.spike.map(|spike| {
        let recovery =
            spike.recovery_seconds.map_or("did not recover".to_owned(), |seconds| format!("recovered in {seconds} s"));
        ("spike", format!("{recovery}; the backlog peaked at {}", counted(spike.peak_backlog, "record")))
    }));
    facts.extend(figures.drift.map(|drift| {
        let parts = [
            ("throughput", Some(drift.throughput_percent)),
            ("ack p99", drift.ack_p99_percent),
            ("end-to-end p99", drift.end_to_end_p99_percent),
        ];
        (
            "drift",
            parts
                .into_iter()
                .filter_map(|(what, percent)| Some(format!("{what} {:+}%", percent?)))
                .collect::<Vec<_>>()
                .join(", "),
        )
    }));
    facts.extend(figures.catch_up.map(|it| {
        (
            "catch-up",
            format!(
                "{} behind, read in {} s at {}/s",
                counted(it.backlog, "record"),
                it.seconds,
                ByteSize(it.bytes_per_second)
            ),
        )
    }));
    for violation in &figures.violations {
        let mut line = format!("{}: {}", violation.invariant, violation.actual);
        line.extend(
            violation
                .partition
                .filter(|_| violation.count.is_some())
                .map(|partition| format!(" in partition {partition}")),
        );
        line.extend(violation.offsets.as_ref().map(|offsets| format!(", offsets {offsets}")));
        line.extend(
            violation.broker.zip(violation.acked_at).map(|(broker, at)| format!(", from broker {broker} at {at:.3}")),
        );
        facts.push(("violation", format!("{line} (expected: {})", violation.expected)));
    }
    facts
        .extend(figures.violations_omitted.map(|more| ("violation", format!("and {more} more; -o json has them all"))));
    for Leftover { kind, name, evidence, .. } in &status.leftovers {
        let why = if *evidence { "kept as evidence" } else { "could not be removed" };
        facts.push(("left", format!("{kind:?} {name} ({why})")));
    }
    facts
}

fn records_line(records: Records) -> String {
    let Records {
        sent,
        acked,
        unknown,
        aborted,
        verified,
        lost,
        duplicated,
        reordered,
        corrupted,
        superseded,
        expired,
        foreign,
    } = records;
    let always = [(sent, "sent"), (acked, "acknowledged"), (verified, "verified"), (lost, "lost")];
    let unusual = [
        (unknown, "unacknowledged"),
        (aborted, "aborted"),
        (superseded, "superseded"),
        (duplicated, "duplicated"),
        (reordered, "reordered"),
        (corrupted, "corrupted"),
        (expired, "expired"),
        (foreign, "of other writers"),
    ];
    let parts = always.into_iter().chain(unusual.into_iter().filter(|&(number, _)| number > 0));
    parts.map(|(number, what)| format!("{} {what}", count(number))).collect::<Vec<_>>().join(", ")
}

fn latencies(figures: &Figures) -> Option<Table> {
    let latency = figures.latency.filter(|latency| latency.ack.is_some() || latency.end_to_end.is_some())?;
    let mut table = Table::new();
    table.set_header(["latency, ms", "p50", "p95", "p99", "p99.9", "max"]);
    for (name, percentiles) in [("ack", latency.ack), ("end to end", latency.end_to_end)] {
        let Some(Percentiles { p50_ms, p95_ms, p99_ms, p999_ms, max_ms }) = percentiles else { continue };
        table.add_row(
            [name.to_owned()].into_iter().chain([p50_ms, p95_ms, p99_ms, p999_ms, max_ms].map(|ms| format!("{ms:.1}"))),
        );
    }
    Some(align_right(table, 1..6))
}

fn stages(figures: &Figures) -> Option<Table> {
    let mut table = Table::new();
    table.set_header(["stage", "asked/s", "acked/s", "ack p50", "ack p99", "end to end p99", ""]);
    for stage in figures.stages.iter().filter(|_| figures.tune.is_none()) {
        let (latency, ms) =
            (stage.latency.unwrap_or_default(), |ms: Option<f64>| ms.map_or("-".into(), |ms| format!("{ms:.1}")));
        table.add_row([
            text::line(&stage.name, 40),
            stage.rate.map_or("unlimited".into(), |rate| count(rate.round() as u64)),
            count(stage.throughput.unwrap_or_default().records_per_second),
            ms(latency.ack.map(|it| it.p50_ms)),
            ms(latency.ack.map(|it| it.p99_ms)),
            ms(latency.end_to_end.map(|it| it.p99_ms)),
            text::line(
                stage.distress.as_deref().or(stage.warm_up.map(|_| "warm-up, not counted")).unwrap_or_default(),
                50,
            ),
        ]);
    }
    (!table.is_empty()).then(|| align_right(table, 1..6))
}

fn ranking(figures: &Figures) -> Option<Table> {
    let (tune, mut table) = (figures.tune.as_ref()?, Table::new());
    let shown = |score: f64| if tune.goal == Goal::Throughput { count(score as u64) } else { format!("{score:.1}") };
    table.set_header([
        "rank",
        "settings",
        if tune.goal == Goal::Throughput { "records/s" } else { "p99, ms" },
        "low",
        "high",
        "",
    ]);
    for entry in &tune.ranking {
        let note =
            entry.missed.as_deref().or(entry.generator_limited.map(|_| "the runner was the limit")).unwrap_or_default();
        let (settings, note) = (text::line(&entry.settings, 200), text::line(note, 200));
        table.add_row([
            entry.rank.to_string(),
            settings,
            shown(entry.score),
            shown(entry.low),
            shown(entry.high),
            note,
        ]);
    }
    Some(align_right(table, 2..5))
}

fn align_right(mut table: Table, columns: std::ops::Range<usize>) -> Table {
    let numbers = table.column_iter_mut().filter(|column| columns.contains(&column.index));
    numbers.for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}
