//! The tables of `kafkatest compare`: several runs side by side, or one test's trend.

use bytesize::ByteSize;

use super::{
    settings::Settings,
    tables::Table,
    units::{self, NOT_MEASURED},
};
use crate::{
    api::PastRun,
    judge::compare::{Assessment, MEASURES, Measure, Rating},
};

const WRITE_STALL: &str = "longest write stall";

/// A run to compare, under the name that the table shows.
#[derive(serde::Serialize)]
pub struct NamedRun {
    pub name: String,
    pub assessment: Assessment,
    /// The run's value for each setting that is not the same in all of the runs.
    #[serde(rename = "differingSettings", skip_serializing_if = "Settings::is_empty")]
    pub settings: Settings,
}

/// One column for each run, then the change from the first run to the last, then the last run's noise band.
pub fn side_by_side(runs: &[NamedRun]) -> Table {
    let first = &runs[0].assessment;
    let last = &runs[runs.len() - 1].assessment;
    let row = |label: &str, cell: &dyn Fn(&Assessment) -> String, change_and_band: [String; 2]| {
        let mut row = vec![label.to_owned()];
        row.extend(runs.iter().map(|named| cell(&named.assessment)));
        row.extend(change_and_band);
        row
    };
    let mut rows = Vec::new();
    for (label, of_run) in release_columns(runs) {
        rows.push(row(
            label,
            &|assessment| of_run(&assessment.run).unwrap_or(NOT_MEASURED).to_owned(),
            Default::default(),
        ));
    }
    rows.extend([
        row("verdict", &|assessment| assessment.run.verdict.to_string(), Default::default()),
        row("reason", &|assessment| assessment.run.reason.to_string(), Default::default()),
        row("lost records", &|assessment| lost(&assessment.run), Default::default()),
    ]);
    for (measure, (label, _)) in MEASURES.iter().enumerate() {
        let change = percent_change(first.measures[measure].value, last.measures[measure].value);
        rows.push(row(label, &|assessment| marked_value(assessment, measure), [change, noise_band(last, measure)]));
    }
    let bytes = |assessment: &Assessment| assessment.run.throughput.map(|throughput| throughput.bytes_per_second);
    let change = percent_change(bytes(first).map(|rate| rate as f64), bytes(last).map(|rate| rate as f64));
    let size =
        |assessment: &Assessment| bytes(assessment).map_or(NOT_MEASURED.into(), |rate| ByteSize(rate).to_string());
    rows.push(row("bytes/s", &size, [change, NOT_MEASURED.into()]));
    if has_disruptions(runs) {
        let change = percent_change(first.run.produce_stall_ms, last.run.produce_stall_ms);
        let stall = |assessment: &Assessment| units::duration(assessment.run.produce_stall_ms);
        rows.push(row(WRITE_STALL, &stall, [change, NOT_MEASURED.into()]));
    }

    let mut header = vec![""];
    header.extend(runs.iter().map(|named| named.name.as_str()));
    header.extend(["change", "noise band"]);
    Table::new("Comparison", &header, 1..header.len(), rows)
}

/// One row for each run, oldest first, and a last row with the noise band.
pub fn trend(runs: &[NamedRun]) -> Table {
    let has_disruptions = has_disruptions(runs);
    let mut header = vec!["run", "finished", "verdict", "reason", "lost records"];
    header.extend(MEASURES.map(|(label, _)| label));
    if has_disruptions {
        header.push(WRITE_STALL);
    }

    let numeric_columns = 4..header.len();
    let release_columns = release_columns(runs);
    header.extend(release_columns.iter().map(|(label, _)| label));

    let mut rows = Vec::new();
    for NamedRun { assessment, .. } in runs {
        let run = &assessment.run;
        let finished_at = format!("{:.0}", run.finished_at);
        let mut row =
            vec![run.number.to_string(), finished_at, run.verdict.to_string(), run.reason.to_string(), lost(run)];
        row.extend((0..MEASURES.len()).map(|measure| marked_value(assessment, measure)));
        if has_disruptions {
            row.push(units::duration(run.produce_stall_ms));
        }
        row.extend(release_columns.iter().map(|(_, of_run)| of_run(run).unwrap_or(NOT_MEASURED).to_owned()));
        rows.push(row);
    }
    if let Some(last) = runs.last()
        && !last.assessment.band_runs.is_empty()
    {
        let mut row = ["", "noise band", "", "", ""].map(String::from).to_vec();
        row.extend((0..MEASURES.len()).map(|measure| noise_band(&last.assessment, measure)));
        row.resize(header.len(), String::new());
        rows.push(row);
    }
    Table::new("Trend", &header, numeric_columns, rows)
}

/// A row for each setting that differs, and a column for each run whose settings were read.
pub fn differing_settings(runs: &[NamedRun]) -> Table {
    let runs: Vec<_> = runs.iter().filter(|named| !named.settings.is_empty()).collect();
    let mut header = vec!["setting that differs"];
    header.extend(runs.iter().map(|named| named.name.as_str()));
    let row = |field: &String| {
        let values = runs.iter().map(|named| named.settings[field].as_deref().unwrap_or("not set"));
        [field.as_str()].into_iter().chain(values).map(str::to_owned).collect()
    };
    let fields = runs.first().into_iter().flat_map(|named| named.settings.keys());
    Table::new("Settings", &header, 0..0, fields.map(row))
}

type ReleaseColumn = (&'static str, fn(&PastRun) -> Option<&str>);

/// What says which release was tested, if any of the runs has it.
fn release_columns(runs: &[NamedRun]) -> Vec<ReleaseColumn> {
    let all: [ReleaseColumn; 2] =
        [("rerun", |run| run.rerun.as_deref()), ("Kafka", |run| run.kafka_version.as_deref())];
    all.into_iter().filter(|(_, of_run)| runs.iter().any(|named| of_run(&named.assessment.run).is_some())).collect()
}

/// The text below the table: where the noise band comes from, and which runs are not comparable.
pub fn footnote(runs: &[NamedRun]) -> String {
    let Some(NamedRun { name, assessment: last, .. }) = runs.last() else { return String::new() };
    let mut footnote = if last.band_runs.is_empty() {
        format!("{name} has no noise band, which needs three earlier Passed runs of the same workload.")
    } else {
        let numbers: Vec<_> = last.band_runs.iter().map(u32::to_string).collect();
        format!("The noise band is for {name}, and comes from runs {}.", numbers.join(", "))
    };
    let has_other_workload = |named: &&NamedRun| {
        let workload = &named.assessment.run.workload;
        workload.is_some() && *workload != last.run.workload
    };
    let others: Vec<_> = runs.iter().filter(has_other_workload).map(|named| named.name.as_str()).collect();
    if !others.is_empty() {
        footnote += &format!(" The workload was different in {}.", others.join(", "));
    }
    footnote
}

fn has_disruptions(runs: &[NamedRun]) -> bool {
    runs.iter().any(|named| named.assessment.run.produce_stall_ms.is_some())
}

fn format_measure(measure: usize, value: Option<f64>) -> String {
    match MEASURES[measure] {
        (_, Measure::Throughput) => units::count(value.map(|rate| rate.round() as u64)),
        (_, Measure::Latency(_)) => units::millis(value),
    }
}

/// The value, marked as better or worse if it is outside the noise band.
fn marked_value(assessment: &Assessment, measure: usize) -> String {
    let measured = &assessment.measures[measure];
    let mark = match measured.rating {
        Some(Rating::Worse) => "worse: ",
        Some(Rating::Better) => "better: ",
        Some(Rating::Within) | None => "",
    };
    format!("{mark}{}", format_measure(measure, measured.value))
}

fn noise_band(assessment: &Assessment, measure: usize) -> String {
    let Some((low, high)) = assessment.measures[measure].band else { return NOT_MEASURED.into() };
    format!("{} to {}", format_measure(measure, Some(low)), format_measure(measure, Some(high)))
}

fn lost(run: &PastRun) -> String {
    units::count(run.records.and_then(|records| records.known_lost()))
}

fn percent_change(from: Option<f64>, to: Option<f64>) -> String {
    match (from, to) {
        (Some(from), Some(to)) if from > 0.0 => format!("{:+.1}%", (to / from - 1.0) * 100.0),
        _ => NOT_MEASURED.into(),
    }
}
