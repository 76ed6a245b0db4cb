//! `kafkatest note`: marks a moment in the run in progress.

use anyhow::bail;
use jiff::Timestamp;
use kube::{
    ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::json;

use super::shared::{
    exit_code,
    kubernetes::{KubeOptions, readable_error},
    process::print_stderr,
    test_handle::TestHandle,
};
use crate::timeline::notes;

/// A conflict means that another write got through, such as another note or the operator's status.
const ATTEMPTS: usize = 50;

#[derive(clap::Args)]
pub struct Options {
    /// The name of the KafkaTest
    name: String,
    /// What is happening, in up to 256 bytes. A run takes up to 100 notes
    text: String,
    #[command(flatten)]
    kube: KubeOptions,
}

/// It waits for nothing from the operator, which may be down.
pub async fn main(options: &Options) -> anyhow::Result<u8> {
    let at = Timestamp::now();
    let text = notes::checked_text(&options.text)?;
    let mut test = TestHandle::open(&options.kube, &options.name).await?;
    let name = test.name.clone();
    for _ in 0..ATTEMPTS {
        let Some(run) = test.status().run.filter(|run| run.admitted_at.is_some() && run.finished_at.is_none()) else {
            bail!(
                "{name} has no run in progress; kafkatest submit --until-producing starts one and waits for its load"
            );
        };
        let annotations = notes::add(test.resource.annotations(), &run.id, at, &text)?;
        // With the version, two notes cannot take the same annotation.
        let version = test.resource.resource_version();
        let patch = Patch::Merge(json!({"metadata": {"resourceVersion": version, "annotations": annotations}}));
        match test.api.patch(&name, &PatchParams::default(), &patch).await {
            Ok(_) => {
                print_stderr(&format!("kafkatest/{name}: noted in run {} at {at:.0}", run.number));
                return Ok(exit_code::SUCCESS);
            }
            Err(kube::Error::Api(status)) if status.is_conflict() => {}
            Err(error) => return Err(readable_error(error)),
        }
        test.resource = test.api.get(&name).await.map_err(readable_error)?;
    }
    bail!("the note was not added, because {name} was changed during each of {ATTEMPTS} attempts; try again")
}
