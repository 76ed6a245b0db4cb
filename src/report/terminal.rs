//! A finished run, in a few lines.

use std::fmt::Write;

use bytesize::ByteSize;
use comfy_table::{CellAlignment, Table, presets};

use crate::api::{
    Figures, Leftover, Percentiles, Records, Status, Transactions,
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
    if let Some(table) = latencies(&status.figures) {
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
        let limit = if throughput.generator_limited.is_some() { "; the runner was the limit, not Kafka" } else { "" };
        let (records, bytes) = (count(throughput.records_per_second), ByteSize(throughput.bytes_per_second));
        ("throughput", format!("{records} records/s, {bytes}/s{limit}"))
    }));
    facts.extend(
        figures.latency.and_then(|latency| latency.longest_stall_ms).map(|ms| ("stall", format!("at most {ms} ms"))),
    );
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
    table.load_style(presets::NOTHING).set_header(["latency, ms", "p50", "p95", "p99", "p99.9", "max"]);
    for (name, percentiles) in [("ack", latency.ack), ("end to end", latency.end_to_end)] {
        let Some(Percentiles { p50_ms, p95_ms, p99_ms, p999_ms, max_ms }) = percentiles else { continue };
        table.add_row(
            [name.to_owned()].into_iter().chain([p50_ms, p95_ms, p99_ms, p999_ms, max_ms].map(|ms| format!("{ms:.1}"))),
        );
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    Some(table)
}
