//! `kafkatest report`: prints finished runs, from a cluster or from saved files.

use super::shared::{
    exit_code,
    kubernetes::KubeOptions,
    output::Output,
    process::print_stderr,
    run_source::{self, RunSource},
};

#[derive(clap::Args)]
pub struct Options {
    /// NAME for a test's latest finished run, NAME@NUMBER for another, or a .json file from -o json or --save
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    kube: KubeOptions,
}

/// The exit code does not depend on the verdicts.
pub async fn main(options: &Options) -> anyhow::Result<u8> {
    let mut reports = Vec::new();
    for argument in &options.runs {
        match run_source::open(&options.kube, argument).await? {
            RunSource::File(saved) => reports.extend(saved),
            RunSource::Cluster { test, number } => {
                let report = test.report(number).await?;
                if number.is_none() && test.status().verdict.is_none() {
                    let number = report.run.number;
                    print_stderr(&format!("note: this is run {number}, from before {} last changed", test.name));
                }
                reports.push(report);
            }
        }
    }
    options.output.all(reports)?;
    Ok(exit_code::SUCCESS)
}
