//! Runs as one table: a row for the run, and for each stage, strike, broker, partition and moment.

use serde::Serialize;

use crate::api::{Latencies, Percentiles, Report, text};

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
}

/// A spreadsheet takes what starts with an apostrophe as text.
fn cell(words: &str) -> String {
    let line = text::line(words, 2_000);
    if line.starts_with(['=', '+', '-', '@']) { format!("'{line}") } else { line }
}

fn rows(report: &Report) -> Vec<Row> {
    let row = |scope, name: &str, latency: Option<Latencies>| {
        let Latencies { ack, end_to_end, longest_stall_ms } = latency.unwrap_or_default();
        Row {
            test: cell(&report.test),
            run: report.run.number,
            scope,
            name: cell(name),
            ack_p50_ms: ack.map(|it| it.p50_ms),
            ack_p99_ms: ack.map(|it| it.p99_ms),
            ack_max_ms: ack.map(|it| it.max_ms),
            end_to_end_p50_ms: end_to_end.map(|it| it.p50_ms),
            end_to_end_p99_ms: end_to_end.map(|it| it.p99_ms),
            stall_ms: longest_stall_ms,
            ..Row::default()
        }
    };
    let pair = |ack: Option<Percentiles>, end_to_end| Some(Latencies { ack, end_to_end, longest_stall_ms: None });
    let (figures, cause) = (&report.outcome.figures, &report.outcome.cause);
    let mut rows = vec![Row {
        verdict: Some(report.verdict.to_string()),
        reason: Some(cause.reason.to_string()),
        acked: figures.records.map(|it| it.acked),
        verified: figures.records.map(|it| it.verified),
        lost: figures.records.map(|it| it.lost),
        errors: figures.records.map(|it| it.unknown),
        records_per_second: figures.throughput.map(|it| it.records_per_second),
        message: cell(&cause.message),
        ..row("run", "", figures.latency)
    }];
    rows.extend(figures.stages.iter().map(|it| Row {
        at_seconds: Some(it.at_seconds),
        seconds: Some(it.seconds),
        acked: Some(it.acked),
        records_per_second: it.throughput.map(|it| it.records_per_second),
        message: cell(it.distress.as_deref().unwrap_or_default()),
        ..row("stage", &it.name, it.latency)
    }));
    rows.extend(figures.disruptions.iter().map(|it| Row {
        at_seconds: it.cost.at_seconds,
        seconds: it.cost.seconds,
        lag: it.cost.peak_lag,
        produce_stall_ms: it.cost.produce_stall_ms,
        rpo_ms: it.cost.rpo_ms,
        isr_recovery_ms: it.isr_recovery_ms,
        message: cell(it.proof.as_deref().unwrap_or_default()),
        ..row("strike", &it.title(), it.cost.during)
    }));
    rows.extend(figures.brokers.iter().map(|it| Row {
        acked: Some(it.acked),
        errors: Some(it.errors),
        ..row("broker", &it.id.to_string(), pair(it.latency, None))
    }));
    rows.extend(figures.offsets.iter().map(|it| Row {
        acked: Some(it.acked),
        verified: Some(it.verified),
        ..row("partition", &it.partition.to_string(), None)
    }));
    if let Some(details) = &figures.details {
        rows.extend(details.series.iter().map(|it| Row {
            at_seconds: Some(it.at_seconds),
            seconds: Some(details.sample_seconds),
            acked: Some(it.acked),
            errors: Some(it.errors),
            lag: Some(it.lag),
            records_per_second: Some((it.acked as f64 / details.sample_seconds).round() as u64),
            ..row("moment", "", pair(it.ack, it.end_to_end))
        }));
    }
    rows
}

pub fn table(reports: &[Report]) -> anyhow::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    reports.iter().flat_map(rows).try_for_each(|row| writer.serialize(row))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}
