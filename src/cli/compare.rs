//! `kafkatest compare`: shows several runs side by side, or the trend of one test.

use serde_json::json;

use super::shared::{
    exit_code,
    kubernetes::KubeOptions,
    process::print,
    run_source::{self, RunSource},
    test_handle::TestHandle,
};
use crate::{
    api::{PastRun, RegressionSpec, Report, text},
    judge::compare::assess,
    report::{
        self,
        comparison::{self, NamedRun},
        markdown, terminal,
    },
};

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
    let mut is_trend = false;
    for argument in &options.runs {
        match run_source::open(&options.kube, argument).await? {
            RunSource::File(reports) => {
                for report in &reports {
                    let name = if reports.len() > 1 { &report.test } else { argument };
                    runs.push(saved_run(name, report, &runs));
                }
            }
            RunSource::Cluster { test, number } => {
                let run = test.finished_run(number)?;
                is_trend = number.is_none() && options.runs.len() == 1;
                if is_trend {
                    runs.extend(test.status().history.iter().rev().map(|run| cluster_run(&test, run)));
                } else {
                    runs.push(cluster_run(&test, &run));
                }
            }
        }
    }

    let table = if is_trend { comparison::trend(&runs) } else { comparison::side_by_side(&runs) };
    let footnote = text::line(&comparison::footnote(&runs), 2_000);
    print(&match options.output {
        Format::Text => format!("{}\n  {footnote}\n", terminal::table(&table)),
        Format::Markdown => format!("{}\n{}\n", markdown::table(&table), markdown::escape(&footnote)),
        Format::Json => report::json(&json!(runs)),
    })?;
    Ok(exit_code::SUCCESS)
}

/// A saved report has no history, so its noise band comes from the runs before it on the command line.
fn saved_run(name: &str, report: &Report, earlier: &[NamedRun]) -> NamedRun {
    let history: Vec<_> = earlier.iter().rev().map(|named| named.assessment.run.clone()).collect();
    let assessment = assess(&report.past(), &history, None, RegressionSpec::default());
    NamedRun { name: name.to_owned(), assessment }
}

fn cluster_run(test: &TestHandle, run: &PastRun) -> NamedRun {
    NamedRun { name: format!("{}@{}", test.name, run.number), assessment: test.assess(run) }
}
