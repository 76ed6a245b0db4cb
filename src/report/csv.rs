//! Runs as one CSV table: a row for the run, and for each stage, disruption, broker, partition, timeline event, time
//! sample and fact about a sandbox.
//!
//! Other programs read the column names and the values of `scope`, so those must not change.

use serde::Serialize;

use crate::api::{Latencies, Report, text};

#[derive(Clone, Default, Serialize)]
struct Row {
    test: String,
    run: u32,
    scope: &'static str,
    name: String,
    verdict: Option<String>,
    reason: Option<String>,
    at_seconds: Option<f64>,
    seconds: Option<f64>,
    acked: Option<u64>,
    verified: Option<u64>,
    lost: Option<u64>,
    errors: Option<u64>,
    lag: Option<u64>,
    records_per_second: Option<u64>,
    ack_p50_ms: Option<f64>,
    ack_p99_ms: Option<f64>,
    ack_max_ms: Option<f64>,
    end_to_end_p50_ms: Option<f64>,
    end_to_end_p99_ms: Option<f64>,
    stall_ms: Option<f64>,
    produce_stall_ms: Option<f64>,
    rpo_ms: Option<f64>,
    isr_recovery_ms: Option<u64>,
    message: String,
    time: Option<jiff::Timestamp>,
}

pub fn table(reports: &[Report]) -> anyhow::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in reports.iter().flat_map(rows) {
        writer.serialize(row)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// A leading apostrophe keeps a spreadsheet from evaluating the cell as a formula.
fn text_cell(content: &str) -> String {
    let line = text::line(content, 2_000);
    if line.starts_with(['=', '+', '-', '@']) { format!("'{line}") } else { line }
}

/// A row with the columns that every scope has.
fn base_row(report: &Report, scope: &'static str, name: &str, latency: Option<Latencies>) -> Row {
    let Latencies { ack, end_to_end, longest_stall_ms } = latency.unwrap_or_default();
    Row {
        test: text_cell(&report.test),
        run: report.run.number,
        scope,
        name: text_cell(name),
        ack_p50_ms: ack.map(|ack| ack.p50_ms),
        ack_p99_ms: ack.map(|ack| ack.p99_ms),
        ack_max_ms: ack.map(|ack| ack.max_ms),
        end_to_end_p50_ms: end_to_end.map(|end_to_end| end_to_end.p50_ms),
        end_to_end_p99_ms: end_to_end.map(|end_to_end| end_to_end.p99_ms),
        stall_ms: longest_stall_ms,
        ..Row::default()
    }
}

fn rows(report: &Report) -> Vec<Row> {
    let figures = &report.outcome.figures;
    let cause = &report.outcome.cause;
    let mut rows = vec![Row {
        verdict: Some(report.verdict.to_string()),
        reason: Some(cause.reason.to_string()),
        acked: figures.records.map(|records| records.acked),
        verified: figures.records.map(|records| records.verified),
        lost: figures.records.and_then(|records| records.known_lost()),
        errors: figures.records.map(|records| records.unknown),
        records_per_second: figures.throughput.map(|throughput| throughput.records_per_second),
        message: text_cell(&cause.message),
        ..base_row(report, "run", "", figures.latency)
    }];
    for (label, fact) in super::facts::sandbox(figures) {
        rows.push(Row { message: text_cell(&fact), ..base_row(report, "sandbox", label, None) });
    }
    for stage in &figures.stages {
        rows.push(Row {
            at_seconds: Some(stage.at_seconds),
            seconds: Some(stage.seconds),
            acked: Some(stage.acked),
            records_per_second: stage.throughput.map(|throughput| throughput.records_per_second),
            message: text_cell(stage.distress.as_deref().unwrap_or_default()),
            ..base_row(report, "stage", &stage.name, stage.latency)
        });
    }
    for injection in &figures.disruptions {
        let impact = &injection.impact;
        rows.push(Row {
            at_seconds: impact.at_seconds,
            seconds: impact.seconds,
            lag: impact.peak_lag,
            produce_stall_ms: impact.produce_stall_ms,
            rpo_ms: impact.rpo_ms,
            isr_recovery_ms: injection.isr_recovery_ms,
            message: text_cell(injection.proof.as_deref().unwrap_or_default()),
            ..base_row(report, "strike", &injection.title(), impact.during)
        });
    }
    for broker in &figures.brokers {
        let latency = Latencies { ack: broker.latency, ..Latencies::default() };
        rows.push(Row {
            acked: Some(broker.acked),
            errors: Some(broker.errors),
            ..base_row(report, "broker", &broker.id.to_string(), Some(latency))
        });
    }
    for offsets in &figures.offsets {
        rows.push(Row {
            acked: Some(offsets.acked),
            verified: Some(offsets.verified),
            ..base_row(report, "partition", &offsets.partition.to_string(), None)
        });
    }
    for entry in figures.timeline.iter().flat_map(|timeline| &timeline.entries) {
        let during = entry.during;
        rows.extend(entry.events.iter().map(|event| Row {
            at_seconds: during.map(|during| during.at_seconds),
            seconds: during.map(|during| during.seconds),
            errors: during.map(|during| during.failed_sends),
            records_per_second: during.and_then(|during| during.records_per_second),
            ack_p99_ms: during.and_then(|during| during.ack_p99_ms),
            ack_max_ms: during.and_then(|during| during.ack_max_ms),
            message: text_cell(&event.message),
            time: Some(event.at),
            ..base_row(report, "event", &format!("{:?}", event.kind), None)
        }));
    }
    let Some(details) = &figures.details else { return rows };
    for sample in &details.series {
        let latency = Latencies { ack: sample.ack, end_to_end: sample.end_to_end, longest_stall_ms: None };
        rows.push(Row {
            at_seconds: Some(sample.at_seconds),
            seconds: Some(details.sample_seconds),
            acked: Some(sample.acked),
            errors: Some(sample.errors),
            lag: Some(sample.lag),
            records_per_second: Some((sample.acked as f64 / details.sample_seconds).round() as u64),
            ..base_row(report, "moment", "", Some(latency))
        });
    }
    rows
}
