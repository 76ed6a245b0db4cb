//! Which sandboxes an install can run. The administrator chooses the images, and a test only names versions.

use std::collections::BTreeMap;

use crate::{
    api::KafkaVersion,
    plan::{Invalid, Plan},
};

#[derive(Clone, Debug, Default)]
pub struct SandboxSettings {
    /// Each image holds this version of kafkatest, Java, and the jars of the versions that it is listed under.
    pub images: BTreeMap<KafkaVersion, String>,
    /// What all nodes of one sandbox may keep on disk.
    pub disk_limit_bytes: u64,
}

impl SandboxSettings {
    /// The image for the plan's sandbox, if it has one. A pod has one image, so that must hold every `Upgrade`'s version.
    pub(super) fn image(&self, plan: &Plan) -> Result<Option<&str>, Invalid> {
        let Some(sandbox) = &plan.sandbox else { return Ok(None) };
        let image = self.listed("spec.cluster.sandbox.version", sandbox.version)?;
        for step in plan.disruptions.iter().flat_map(|disruptions| &disruptions.steps) {
            let Some(version) = step.version else { continue };
            let field = format!("spec.disruptions[{}].version", step.index);
            if self.listed(&field, version)? != image {
                return Err(Invalid(format!(
                    "{field}: the chart's sandbox.images must list one image for both {} and {version}: build one \
                     that holds both",
                    sandbox.version
                )));
            }
        }
        Ok(Some(image))
    }

    fn listed(&self, field: &str, version: KafkaVersion) -> Result<&str, Invalid> {
        if let Some(image) = self.images.get(&version) {
            return Ok(image);
        }
        let versions: Vec<_> = self.images.keys().map(ToString::to_string).collect();
        let listed = if versions.is_empty() { "none".to_owned() } else { versions.join(", ") };
        Err(Invalid(format!(
            "{field}: the install has no image for Kafka {version}: an administrator must add \"{version}\" to the \
             chart's sandbox.images, which lists {listed}"
        )))
    }
}
