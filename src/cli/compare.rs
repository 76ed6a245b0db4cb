//! `kafkatest compare`: shows several runs side by side, or the trend of one test.

use serde_json::json;

use super::shared::{
    exit_code,
    kubernetes::KubeOptions,
    process::{print, print_stderr},
    run_source::{self, RunSource},
    test_handle::TestHandle,
};
use crate::{
    api::{PastRun, RegressionSpec, Report, text},
    judge::compare::assess,
    report::{
        self,
        comparison::{self, NamedRun},
        markdown,
        settings::{self, Settings},
        tables::Table,
        terminal,
    },
};

/// The most workloads whose settings a trend shows.
const MAX_WORKLOADS: usize = 5;

#[derive(clap::Args)]
pub struct Options {
    /// One NAME for a test's trend, or several of NAME, NAME@NUMBER and FILE.json to compare
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
    /// The format to print the comparison in
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    kube: KubeOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

pub async fn main(options: &Options) -> anyhow::Result<u8> {
    let mut runs = Vec::new();
    // For each run, in the same order.
    let mut all_settings = Vec::new();
    let mut is_trend = false;
    for argument in &options.runs {
        match run_source::open(&options.kube, argument).await? {
            RunSource::File(reports) => {
                for report in &reports {
                    let name = if reports.len() > 1 { &report.test } else { argument };
                    runs.push(saved_run(name, report, &runs));
                    all_settings.push(settings::of(report));
                }
            }
            RunSource::Cluster { test, number } => {
                let run = test.finished_run(number)?;
                is_trend = number.is_none() && options.runs.len() == 1;
                if is_trend {
                    let history = test.status().history;
                    let shown = latest_of_each_workload(&history);
                    for run in history.iter().rev() {
                        runs.push(cluster_run(&test, run));
                        all_settings.push(if shown.contains(&run.number) {
                            settings_of(&test, run).await
                        } else {
                            None
                        });
                    }
                } else {
                    runs.push(cluster_run(&test, &run));
                    all_settings.push(settings_of(&test, &run).await);
                }
            }
        }
    }

    for (run, differing) in runs.iter_mut().zip(settings::differing(&all_settings)) {
        run.settings = differing;
    }
    let figures = if is_trend { comparison::trend(&runs) } else { comparison::side_by_side(&runs) };
    let mut tables = vec![figures, comparison::differing_settings(&runs)];
    tables.retain(|table| !table.rows.is_empty());
    let laid_out = |layout: fn(&Table) -> String| tables.iter().map(layout).collect::<Vec<_>>().join("\n");
    let footnote = text::line(&comparison::footnote(&runs), 2_000);
    print(&match options.output {
        Format::Text => format!("{}\n  {footnote}\n", laid_out(terminal::table)),
        Format::Markdown => format!("{}\n{}\n", laid_out(markdown::table), markdown::escape(&footnote)),
        Format::Json => report::json(&json!(runs)),
    })?;
    Ok(exit_code::SUCCESS)
}

/// A saved report has no history, so its noise band comes from the runs before it on the command line.
fn saved_run(name: &str, report: &Report, earlier: &[NamedRun]) -> NamedRun {
    let history: Vec<_> = earlier.iter().rev().map(|named| named.assessment.run.clone()).collect();
    let assessment = assess(&report.past(), &history, None, RegressionSpec::default());
    NamedRun { name: name.to_owned(), assessment, settings: Settings::new() }
}

fn cluster_run(test: &TestHandle, run: &PastRun) -> NamedRun {
    NamedRun { name: format!("{}@{}", test.name, run.number), assessment: test.assess(run), settings: Settings::new() }
}

/// The numbers of those runs. `history` is newest first.
fn latest_of_each_workload(history: &[PastRun]) -> Vec<u32> {
    let mut seen = std::collections::BTreeSet::new();
    let latest = history.iter().filter(|run| run.report.is_some() && seen.insert(&run.workload));
    latest.take(MAX_WORKLOADS).map(|run| run.number).collect()
}

async fn settings_of(test: &TestHandle, run: &PastRun) -> Option<Settings> {
    match test.report(Some(run.number)).await {
        Ok(report) => settings::of(&report),
        Err(error) => {
            print_stderr(&format!("note: the settings of a run are not compared: {error:#}"));
            None
        }
    }
}
