//! `kafkatest report` and `compare`: finished runs, from a cluster or from a file.

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::{
    cluster::{Handle, Place},
    input,
    output::Output,
};
use crate::{
    api::{PastRun, RegressionSpec, Report},
    judge::{self, compare::Assessment},
    report::{self, Format, comparison, markdown, terminal},
};

#[derive(clap::Args)]
pub struct Reports {
    /// NAME for a test's latest finished run, NAME@NUMBER for another, or a .json file that -o json or --save wrote
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
pub struct Comparison {
    /// One NAME for a test's trend, or several of NAME, NAME@NUMBER and FILE.json to set side by side
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
    /// How to print it
    #[arg(long, short, value_name = "FORMAT", default_value = "text", value_parser = ["text", "markdown", "json"])]
    output: String,
    #[command(flatten)]
    place: Place,
}

enum Source {
    File(Vec<Report>),
    Cluster(Box<Handle>, Option<u32>),
}

/// For `NAME` or `NAME@NUMBER`.
pub async fn open_run(place: &Place, typed: &str) -> anyhow::Result<(Handle, Option<u32>)> {
    let (name, number) = typed.split_once('@').map_or((typed, None), |(name, number)| (name, Some(number.parse())));
    let number =
        number.transpose().ok().with_context(|| format!("{typed:?} must be NAME or NAME@NUMBER, such as smoke@3"))?;
    Ok((Handle::open(place, name).await?, number))
}

async fn open(place: &Place, typed: &str) -> anyhow::Result<Source> {
    ensure!(
        Format::of_file(Path::new(typed)).is_none_or(|format| format == Format::Json) || !Path::new(typed).is_file(),
        "{typed}: of saved reports only .json can be read; write one with --save FILE.json"
    );
    if typed != "-" && Format::of_file(Path::new(typed)) != Some(Format::Json) {
        return open_run(place, typed).await.map(|(test, number)| Source::Cluster(Box::new(test), number));
    }
    let report = |resource: serde_json::Result<Value>| {
        let mut resource = resource?;
        ensure!(resource["status"].is_object(), "it has no status");
        let (spec, status) = (resource["spec"].take(), serde_json::from_value(resource["status"].take())?);
        Report::of_status(
            resource["metadata"]["name"].as_str().unwrap_or_default(),
            Some(spec).filter(Value::is_object),
            status,
        )
        .context("it has no verdict")
    };
    let text = input::read_up_to(Path::new(typed), 256)?;
    let reports = serde_json::Deserializer::from_str(&text).into_iter().map(report).collect::<anyhow::Result<Vec<_>>>();
    let reports = reports.with_context(|| format!("{typed} is not a finished KafkaTest, as -o json prints it"))?;
    ensure!(!reports.is_empty(), "{typed} is empty");
    Ok(Source::File(reports))
}

/// It exits 0 whatever the verdicts.
pub async fn report(options: &Reports) -> anyhow::Result<u8> {
    let mut reports = Vec::new();
    for typed in &options.runs {
        match open(&options.place, typed).await? {
            Source::File(more) => reports.extend(more),
            Source::Cluster(test, number) => {
                let report = test.report(number).await?;
                if number.is_none() && test.status().verdict.is_none() {
                    super::print_stderr(&format!(
                        "note: this is run {}, from before {} last changed",
                        report.run.number, test.name
                    ));
                }
                reports.push(report);
            }
        }
    }
    options.output.all(reports).map(|_| 0)
}

pub fn assess(test: &Handle, run: &PastRun) -> Assessment {
    let (status, gate) =
        (test.status(), serde_json::from_value(test.resource.data["spec"]["thresholds"]["regression"].clone()));
    judge::compare::assess(run, &status.history, status.baseline.as_ref(), gate.unwrap_or_default())
}

pub async fn compare(options: &Comparison) -> anyhow::Result<u8> {
    let (mut runs, mut is_trend) = (Vec::<(String, Assessment)>::new(), false);
    for typed in &options.runs {
        match open(&options.place, typed).await? {
            Source::File(reports) => {
                for report in &reports {
                    let earlier: Vec<_> = runs.iter().rev().map(|(_, it)| it.run.clone()).collect();
                    let name = if reports.len() > 1 { &report.test } else { typed };
                    runs.push((
                        name.clone(),
                        judge::compare::assess(&report.past(), &earlier, None, RegressionSpec::default()),
                    ));
                }
            }
            Source::Cluster(test, number) => {
                is_trend = number.is_none() && options.runs.len() == 1;
                let latest = test.past(number)?;
                let chosen = if is_trend { test.status().history } else { vec![latest] };
                runs.extend(
                    chosen.iter().rev().map(|run| (format!("{}@{}", test.name, run.number), assess(&test, run))),
                );
            }
        }
    }
    let table = if is_trend { comparison::trend(&runs) } else { comparison::side_by_side(&runs) };
    let remarks = comparison::remarks(&runs).join(" ");
    super::print(&match options.output.as_str() {
        "json" => report::json(&json!(
            runs.iter().map(|(name, it)| json!({"name": name, "assessment": it})).collect::<Vec<_>>()
        )),
        "markdown" => {
            format!("{}\n{}\n", markdown::table(&table), markdown::plain(&crate::api::text::line(&remarks, 2_000)))
        }
        _ => format!("{}\n  {}\n", terminal::table(&table), crate::api::text::line(&remarks, 2_000)),
    })?;
    Ok(0)
}
