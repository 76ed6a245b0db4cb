//! Whether a canary may run, and the write that makes its Deployment agree. Pure.

use k8s_openapi::api::apps::v1::Deployment;
use serde_json::Value;

use super::{deployment, observed::Observed};
use crate::{
    api::{Cause, Reason, ResolvedCluster, StrimziSpec, events::digest},
    operator::{decide::strimzi, settings::Settings},
    plan::{CanaryPlan, Invalid},
};

/// A canary that may run. The alternative is the cause for which it may not.
#[derive(Clone, Debug)]
pub struct Desired {
    pub deployment: Deployment,
    pub connection: Option<ResolvedCluster>,
}

pub fn decide(observed: &Observed, settings: &Settings) -> Result<Desired, Cause> {
    let canary = &observed.canary;
    if observed.deployment.as_ref().is_some_and(|stored| !deployment::is_owned_by(stored, canary)) {
        let name = deployment::name(canary);
        return Err(Reason::NoPod.because(format!("Deployment {name} does not belong to this canary: delete it")));
    }
    let mut spec = canary.spec.clone();
    let mut plan = allowed_plan(&spec, settings)?;
    let mut connection = None;
    if let Some(reference) = &plan.connection.strimzi {
        let resolved = resolve_strimzi(observed, reference)?;
        spec["cluster"] = serde_json::from_str(&resolved.cluster).unwrap_or_default();
        plan = allowed_plan(&spec, settings)?;
        connection = Some(resolved);
    }
    Ok(Desired { deployment: deployment::build(canary, spec, &plan, settings), connection })
}

/// The Deployment to create or to replace, if any. One that may not run is scaled to zero, so that the operator needs
/// no permission to delete Deployments.
pub fn write(observed: &Observed, desired: &Result<Desired, Cause>) -> Option<Deployment> {
    let Some(stored) = &observed.deployment else {
        return desired.as_ref().ok().map(|desired| desired.deployment.clone());
    };
    if !deployment::is_owned_by(stored, &observed.canary) || stored.metadata.deletion_timestamp.is_some() {
        return None;
    }
    let Ok(Desired { deployment: wanted, .. }) = desired else { return deployment::scaled_to_zero(stored) };
    let is_as_written = observed.canary.status.deployment_hash == Some(deployment::fingerprint(wanted, stored));
    (!is_as_written).then(|| deployment::updated(stored, wanted))
}

/// What Strimzi last gave for the `spec.cluster` that the canary has now.
pub fn last_connection(observed: &Observed) -> Option<ResolvedCluster> {
    observed.canary.status.connection.clone().filter(|last| last.spec_hash == cluster_hash(&observed.canary.spec))
}

fn allowed_plan(spec: &Value, settings: &Settings) -> Result<CanaryPlan, Cause> {
    let invalid = |invalid: Invalid| Reason::InvalidSpec.because(invalid.0);
    let plan = CanaryPlan::new(spec).map_err(invalid)?;
    settings.check_access(plan.pod.as_ref(), [&plan.connection]).map_err(invalid)?;
    Ok(plan)
}

/// Strimzi's Kafka is not Ready in a roll or an outage, which is when a canary is needed most.
fn resolve_strimzi(observed: &Observed, reference: &StrimziSpec) -> Result<ResolvedCluster, Cause> {
    let spec = &observed.canary.spec;
    let mut cluster = spec["cluster"].clone();
    let resolved = match &observed.strimzi {
        Ok(resources) => strimzi::resolve(&mut cluster, reference, resources),
        Err(why) => Err(Reason::WaitingForKafka.because(format!("Strimzi's resources cannot be read: {why}"))),
    };
    match resolved {
        Ok(_) => Ok(ResolvedCluster { spec_hash: cluster_hash(spec), cluster: cluster.to_string() }),
        Err(cause) if cause.reason == Reason::WaitingForKafka => last_connection(observed).ok_or(cause),
        Err(cause) => Err(cause),
    }
}

fn cluster_hash(spec: &Value) -> String {
    digest(&spec["cluster"].to_string())
}
