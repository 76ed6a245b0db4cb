//! What the administrator decides, and no test can.

use std::time::Duration;

use wildmatch::WildMatch;

use super::{grant::Grant, sandbox_settings::SandboxSettings};
use crate::{
    api::PodOptions,
    plan::{Connection, Invalid, Plan, connection::Source},
};

#[derive(Clone, Debug)]
pub struct Settings {
    pub runner_image: String,
    pub pull_policy: Option<String>,
    pub pull_secrets: Vec<String>,
    /// Patterns with `*` and `?`.
    pub allowed_service_accounts: Vec<String>,
    pub allowed_secrets: Vec<String>,
    /// How long a run waits for Strimzi's resources.
    pub kafka_timeout: Duration,
    pub start_timeout: Duration,
    pub silence_timeout: Duration,
    pub runs_per_cluster: usize,
    pub grants: Vec<Grant>,
    pub sandbox: SandboxSettings,
}

impl Settings {
    pub(super) fn grant(&self, name: &str) -> Option<&Grant> {
        self.grants.iter().find(|grant| grant.name == name)
    }

    /// The plan of a spec, if this install allows it to run.
    pub(super) fn allowed_plan(&self, spec: &serde_json::Value) -> Result<Plan, Invalid> {
        let plan = Plan::new(spec)?;
        self.sandbox.image(&plan)?;
        self.check_access(plan.pod.as_ref(), plan.connections())?;
        Ok(plan)
    }

    /// Whether this install allows a pod the service account and the credentials that a spec names.
    pub(super) fn check_access<'a>(
        &self,
        pod: Option<&PodOptions>,
        connections: impl IntoIterator<Item = &'a Connection>,
    ) -> Result<(), Invalid> {
        if let Some(account) = pod.and_then(|pod| pod.service_account_name.as_ref()) {
            let allowed = &self.allowed_service_accounts;
            check_allowed("spec.pod.serviceAccountName:", account, "allowedServiceAccounts", allowed)?;
        }
        for (source, is_root_certificate) in connections.into_iter().flat_map(Connection::sources) {
            match source {
                Source::Secret { name, .. } if !is_root_certificate => {
                    check_allowed("spec.cluster: Secret", name, "allowedSecrets", &self.allowed_secrets)?
                }
                Source::File(_) | Source::Variable(_) => {
                    return Err(Invalid("spec.cluster: a pod takes credentials only from Secrets".into()));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn check_allowed(field: &str, name: &str, chart_value: &str, patterns: &[String]) -> Result<(), Invalid> {
    if patterns.iter().any(|pattern| WildMatch::new(pattern).matches(name)) {
        return Ok(());
    }
    Err(Invalid(format!("{field} {name:?} is not among the install's {chart_value}, {patterns:?}")))
}
