//! Resolves a `RUN` argument: `NAME`, `NAME@NUMBER`, or a saved `.json` report.

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::Value;

use super::{input, kubernetes::KubeOptions, test_handle::TestHandle};
use crate::{api::Report, report::Format};

const MAX_REPORT_MIB: u64 = 256;

pub enum RunSource {
    File(Vec<Report>),
    /// With no number, the test's latest run is meant.
    Cluster {
        test: Box<TestHandle>,
        number: Option<u32>,
    },
}

pub async fn open(options: &KubeOptions, argument: &str) -> anyhow::Result<RunSource> {
    let path = Path::new(argument);
    let format = Format::of_file(path);
    if argument == "-" || format == Some(Format::Json) {
        return Ok(RunSource::File(read_saved(path)?));
    }
    ensure!(
        format.is_none() || !path.is_file(),
        "{argument}: only a .json report can be read back; write one with --save FILE.json"
    );
    let (test, number) = open_in_cluster(options, argument).await.with_context(|| {
        format!("cannot open {argument} as a KafkaTest (for a local run, give the .json file of --save)")
    })?;
    Ok(RunSource::Cluster { test: Box::new(test), number })
}

/// Resolves `NAME` or `NAME@NUMBER`.
pub async fn open_in_cluster(options: &KubeOptions, argument: &str) -> anyhow::Result<(TestHandle, Option<u32>)> {
    let Some((name, number)) = argument.split_once('@') else {
        return Ok((TestHandle::open(options, argument).await?, None));
    };
    let number =
        number.parse().ok().with_context(|| format!("{argument:?} must be NAME or NAME@NUMBER, such as smoke@3"))?;
    Ok((TestHandle::open(options, name).await?, Some(number)))
}

fn read_saved(path: &Path) -> anyhow::Result<Vec<Report>> {
    let text = input::read_up_to(path, MAX_REPORT_MIB)?;
    let resources = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
    let reports = resources
        .map(|resource| report_of(resource?))
        .collect::<anyhow::Result<Vec<_>>>()
        .with_context(|| format!("{} is not a finished KafkaTest, as -o json prints it", input::name(path)))?;
    ensure!(!reports.is_empty(), "{} is empty", input::name(path));
    Ok(reports)
}

fn report_of(mut resource: Value) -> anyhow::Result<Report> {
    ensure!(resource["status"].is_object(), "it has no status");
    let status = serde_json::from_value(resource["status"].take())?;
    let spec = Some(resource["spec"].take()).filter(Value::is_object);
    let name = resource["metadata"]["name"].as_str().unwrap_or_default();
    Report::of_status(name, spec, status).context("it has no verdict")
}
