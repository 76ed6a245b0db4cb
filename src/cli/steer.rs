//! `kafkatest submit`, `rerun`, `finish` and `cancel`

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use kube::api::{Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use super::{
    cluster::{self, Handle, Place, plainly},
    manifest,
    output::Output,
};
use crate::{
    api::{FINISH_ANNOTATION, Reason, Report, Status, Verdict},
    plan::Plan,
};

#[derive(clap::Args)]
pub struct Submit {
    /// A YAML or JSON file with one or more KafkaTests; - reads standard input
    file: PathBuf,
    /// Run each test even if it has not changed, by setting spec.rerun
    #[arg(long)]
    again: bool,
    /// Wait for the verdicts, print them, and make them the exit code
    #[arg(long)]
    wait: bool,
    /// Wait only until records flow
    #[arg(long, conflicts_with = "wait")]
    until_producing: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
pub struct Steer {
    /// The KafkaTest
    name: String,
    /// Wait for the verdict, print it, and make it the exit code
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    place: Place,
}

fn fresh_rerun() -> Value {
    json!(format!("{:.3}", Timestamp::now()))
}

/// With neither a verdict nor a run on its way, a wait would last until the schedule or a person acts.
fn is_answered(status: &Status) -> bool {
    status.verdict.is_some() || matches!(status.reason, Some(Reason::Scheduled | Reason::Suspended))
}

/// The report of a test whose status is an answer.
async fn final_report(test: &mut Handle) -> anyhow::Result<Report> {
    let Status { verdict, message, .. } = test.status();
    ensure!(
        verdict.is_some(),
        "{} has no verdict, and no run is on its way: {}",
        test.name,
        message.unwrap_or_default()
    );
    let mut report = test.report(None).await?;
    test.await_cleanup(&mut report).await;
    Ok(report)
}

fn check_output(output: &Output, waits: bool) -> anyhow::Result<()> {
    ensure!(waits || output.is_default(), "--output and --save have no effect without --wait");
    Ok(())
}

pub async fn submit(options: &Submit) -> anyhow::Result<u8> {
    check_output(&options.output, options.wait)?;
    let manifests = manifest::read(&options.file)?;
    for manifest in &manifests {
        let (title, asked) = (manifest.title(), options.place.namespace.as_deref());
        Plan::new(&manifest.resource["spec"]).with_context(|| title.clone())?;
        let own = manifest.resource["metadata"]["namespace"].as_str();
        ensure!(
            own.zip(asked).is_none_or(|(own, asked)| own == asked),
            "{title} names another namespace than --namespace"
        );
    }
    let (client, mut handles) = (options.place.client().await?, Vec::new());
    for manifest::Manifest { name, mut resource } in manifests {
        let api =
            cluster::tests(&client, resource["metadata"]["namespace"].as_str().unwrap_or(client.default_namespace()));
        if options.again {
            resource["spec"]["rerun"] = fresh_rerun();
        }
        let written = match resource["metadata"]["name"].is_string() {
            true => {
                let (params, patch) =
                    (PatchParams::apply("kafkatest").force().validation_strict(), Patch::Apply(&resource));
                let merged = api.patch(&name, &params.clone().dry_run(), &patch).await.map_err(plainly)?;
                if let Some(field) = left_over("spec", &merged.data["spec"], &resource["spec"]) {
                    bail!(
                        "kafkatest/{name} would keep {field}, which another tool set and the file lacks: add it to the file, or remove it with kubectl edit"
                    );
                }
                api.patch(&name, &params, &patch).await
            }
            false => api.create(&PostParams::default(), &serde_json::from_value(resource)?).await,
        };
        let resource = written.map_err(plainly)?;
        let name = resource.metadata.name.clone().unwrap_or_default();
        let is_new = Some(cluster::status_of(&resource).observed_generation) != resource.metadata.generation;
        super::print_stderr(&format!(
            "kafkatest/{name} {}",
            if is_new { "submitted" } else { "is unchanged; --again runs it anew" }
        ));
        handles.push(Handle { api, name, resource });
    }
    let flows =
        |status: &Status| options.until_producing && status.figures.records.is_some_and(|records| records.acked > 0);
    let mut writer = options.output.writer();
    let mut any_ended = false;
    for mut handle in handles.into_iter().filter(|_| options.wait || options.until_producing) {
        match handle.wait(|status| is_answered(status) || flows(status)).await {
            Ok(status) if is_answered(&status) => {
                any_ended = true;
                writer.add(final_report(&mut handle).await);
            }
            Ok(_) => {}
            Err(error) => writer.add(Err(error)),
        }
    }
    let code = writer.finish()?;
    ensure!(
        code > 0 || !options.until_producing || !any_ended,
        "the run is over already: use --again, or a longer load"
    );
    Ok(code)
}

/// A field that would make the test another than the file describes. An apply removes only what it set itself.
fn left_over(path: &str, merged: &Value, typed: &Value) -> Option<String> {
    match merged {
        Value::Object(fields) if typed.is_object() || !fields.is_empty() => {
            fields.iter().find_map(|(name, value)| left_over(&format!("{path}.{name}"), value, &typed[name]))
        }
        _ if path == "spec.rerun" || path == "spec.type" && merged == "Integrity" => None,
        _ => (typed.is_null() && !merged.is_null()).then(|| path.to_owned()),
    }
}

pub async fn rerun(options: &Steer) -> anyhow::Result<u8> {
    check_output(&options.output, options.wait)?;
    let mut test = Handle::open(&options.place, &options.name).await?;
    let patch = Patch::Merge(json!({"spec": {"rerun": fresh_rerun()}}));
    test.resource = test.api.patch(&test.name, &PatchParams::default(), &patch).await.map_err(plainly)?;
    super::print_stderr(&format!("kafkatest/{}: another run is asked for", test.name));
    if !options.wait {
        return Ok(0);
    }
    test.wait(is_answered).await?;
    options.output.all([final_report(&mut test).await?])
}

/// Sets the finish or the cancel annotation for the run in progress.
pub async fn annotate(options: &Steer, annotation: &str) -> anyhow::Result<u8> {
    check_output(&options.output, options.wait)?;
    let mut test = Handle::open(&options.place, &options.name).await?;
    let is_current = |status: &Status| status.run.as_ref().is_some_and(|run| run.superseded.is_none());
    let run = test.wait(|status| is_answered(status) || is_current(status)).await?.run;
    // A load that ended by itself did not span whatever it was meant to, so its verdict must not speak for that.
    let run = run
        .filter(|run| run.finished_at.is_none())
        .with_context(|| format!("{0} has no run in progress; kafkatest report {0} shows its last", test.name))?;
    let patch = Patch::Merge(json!({"metadata": {"annotations": {annotation: run.id}}}));
    test.api.patch(&test.name, &PatchParams::default(), &patch).await.map_err(plainly)?;
    super::print_stderr(&format!("kafkatest/{}: run {} will end", test.name, run.number));
    let has_ended = |status: &Status| status.history.iter().any(|past| past.number >= run.number);
    if !options.wait {
        return Ok(0);
    }
    let status = test.wait(has_ended).await?;
    let ended_by_itself = status.verdict == Some(Verdict::Passed) && status.figures.finished_early.is_none();
    ensure!(
        annotation != FINISH_ANNOTATION || !ended_by_itself,
        "the load of {0} had ended by itself: give it a longer load.duration; kafkatest report {0} shows the run",
        test.name
    );
    options.output.all([final_report(&mut test).await?])
}
